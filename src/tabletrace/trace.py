"""The record of how an answer was reached: every trajectory, state, reward and model call."""

from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from tabletrace.llm.chat import Message
from tabletrace.plans.steps import Plan, Step
from tabletrace.question import Operation
from tabletrace.result import Author

Ending = Literal["answered", "declined", "empty", "stalled", "drifted", "budget", "stuck", "outvoted", "failed"]
Role = Literal["step", "planner", "executor", "reasoner", "judge", "router", "critic", "refiner"]
Verdict = Literal["agrees", "disagrees", "ungrounded", "unusable"]
Rival = Literal["builtin", "trajectory", "repair", "decoy"]
ReviewEnding = Literal[
    "approved",
    "unusable",
    "no_fault",
    "no_repair",
    "repeated",
    "still_wrong",
    "more_doubts",
    "not_preferred",
    "accepted",
    "interrupted",
]


class Preview(BaseModel):
    """The first rows of a state, as text."""

    columns: list[str]
    rows: list[list[str | None]]
    truncated: bool = Field(False, description="Whether rows, columns or the ends of long cells were left out.")


class TracedStep(BaseModel):
    step: Step
    row_count: int | None = Field(
        None, description="Null for a refused step, and for one that stayed in a live source."
    )
    preview: Preview | None = None
    reward: float | None = Field(None, description="The TabROUGE of the state; null for a refused step.")
    error: str | None = Field(None, description="Why the step was refused.")


class Trajectory(BaseModel):
    """One attempt at the question."""

    planner: Author
    selected: bool = False
    ending: Ending = Field(
        "answered",
        description="`declined`: the tables cannot answer. `empty`: nothing matched. `outvoted`: it was stopped when "
        "most others agreed. It was told to finish when its reward fell three times running (`drifted`), four steps "
        "brought no new best (`stalled`), its replies kept being refused (`stuck`), or it had used its replies or the "
        "job its tokens (`budget`).",
    )
    detail: str | None = Field(None, description="What the table lacks, or why the trajectory has no answer.")
    reward: float = Field(0.0, description="The discounted sum of its steps' rewards.")
    values: list[JsonValue] = []
    query: str | None = Field(None, description="In words, the query of metrics that a model gave in place of steps.")
    steps: list[TracedStep] = Field([], description="The steps of its plan.")
    discarded: list[TracedStep] = Field([], description="Steps that were refused, or that it went back on.")


class StepEvent(TracedStep):
    """A step that has just been run or refused, while its job is under way."""

    planner: Author
    trajectories: list[int] = Field(description="The trajectories that took it, by their place in the trace.")
    number: int = Field(description="Its place among their states, from 1. Dead ends count.")


class ModelCall(BaseModel):
    """One request to the model server."""

    role: Role = Field("step", description="`step` is the Planner and the Executor in one call.")
    trajectories: list[int] = Field([], description="The trajectories that it served, by their place in the trace.")
    round: int | None = Field(None, description="From 1. Calls of one round did not wait for each other.")
    continues: int | None = Field(None, description="The earlier call whose prompt opens this one's.")
    messages: list[Message] = Field([], description="The prompt, less that of the call which it continues.")
    replies: list[str] = []
    error: str | None = None
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0


class SkillUse(BaseModel):
    """A skill that the model was shown, or a correction that was applied."""

    id: str
    version: int
    operation: Operation
    polarity: Literal["successful", "failed"]
    score: float | None = Field(None, description="How well it matched the question, where it was retrieved.")


class Triple(BaseModel):
    """An edge of the table's graph, as the Reasoner cited it."""

    row: str = Field(description="`r0` is the first row of the first table, `t2.r0` that of the second.")
    column: str
    value: str
    in_table: bool = Field(False, description="Whether the table has that value in that cell.")


class Reasoning(BaseModel):
    """The Reasoner's reading of one plan's evidence. Its answer is never returned as a result."""

    trajectory: int = Field(description="The trajectory that it checked, by its place in the trace.")
    verdict: Verdict = Field(description="`ungrounded` is a disagreement whose path is not in the table.")
    path: list[Triple] = []
    thought: str = ""
    answer: list[str] = []
    fault: str | None = Field(None, description="What it found wrong with the plan.")
    repair: int | None = Field(None, description="The trajectory that was started because it disagreed.")


class Hint(BaseModel):
    """A reading of the built-in planner that the model's answer was checked against."""

    plan: Plan
    confidence: float
    values: list[JsonValue]


class Judgement(BaseModel):
    """The Judge's view of one trajectory."""

    verdict: Literal["correct", "incorrect", "unusable"]
    analysis: str = ""
    findings: list[str] = Field([], description="What the checks before it had found, which it was told.")


class Comparison(BaseModel):
    """The Judge's blind choice between two plans, which it is shown in both orders."""

    trajectory: int = Field(description="The trajectory whose answer was at stake, by its place in the trace.")
    rival: Rival = Field(description="Where the other plan came from. A `decoy` is the first with a fault put in.")
    rival_plan: Plan | None = Field(None, description="Null where the rival declined the question.")
    winner: Literal["answer", "rival", "neither"] = Field(description="`neither` unless both orders gave one winner.")
    analyses: list[str] = Field([], description="The Judge's reasons, with the answer as plan A and then as plan B.")


class Review(BaseModel):
    """One round of Table-Critic. The job's answer changes only in a last round that ends as `accepted`."""

    round: int = Field(description="From 1.")
    trajectory: int = Field(description="The trajectory under review, by its place in the trace.")
    ending: ReviewEnding = Field(
        "interrupted",
        description="`approved`: the Judge passed the plan. `no_fault`: the Critic found every step right. "
        "`no_repair`, `repeated`: the Refiner gave no plan that runs, or one that had been tried. `still_wrong`: the "
        "Judge rejected the repair, and the next round starts from it. `more_doubts`: the checks trust it less. "
        "`not_preferred`: it did not win the blind comparison. `unusable`: a reply could not be read. `interrupted`: "
        "the model failed, the time ran out or the job was cancelled.",
    )
    judgement: Judgement | None = Field(None, description="After the first round, that of the last round's repair.")
    route: list[str] = Field([], description="The leaf of the template tree that the fault was put under.")
    tree_version: int | None = None
    templates: list[str] = Field([], description="The ids of the templates that the Critic was shown.")
    wrong_step: int | None = Field(None, description="The first wrong step, from 1. The steps before it are kept.")
    critique: str | None = None
    repair: int | None = Field(None, description="The Refiner's trajectory, by its place in the trace.")
    repair_judgement: Judgement | None = None
    comparison: str | None = Field(None, description="Why the Judge chose as it did between the answer and the repair.")
    values_before: list[JsonValue] = Field([], description="The job's answer before the round; empty for a refusal.")
    display_before: list[str] = []
    values_after: list[JsonValue] = Field([], description="The job's answer after the round; empty for a refusal.")
    display_after: list[str] = []


class Trace(BaseModel):
    job_id: str | None = None
    format_version: Literal[1] = 1
    model: str | None = None
    skills: list[SkillUse] = []
    reasonings: list[Reasoning] = []
    hints: list[Hint] = []
    reviews: list[Review] = []
    comparisons: list[Comparison] = []
    model_calls: list[ModelCall] = []
    trajectories: list[Trajectory] = []
