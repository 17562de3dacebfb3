"""How a question is to be answered."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from tabletrace.tables.formats import DEFAULT_FORMAT, TableFormat

Planner = Literal["builtin", "llm", "auto"]
Effort = Literal["fast", "standard", "thorough"]
Selection = Literal["vote", "reward"]
Executor = Literal["joint", "separate"]

SURE_ENOUGH = 0.7
"""By default, an answer with less confidence is withheld."""
CONFIDENCE_IN_DOUBT = 0.5
"""The most for a reading that leaves out a part of its question, or goes against the semantic model."""


class Options(BaseModel):
    """A job's options."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    planner: Planner | None = Field(
        None,
        description="By default `llm` when a model is set, else `builtin`. "
        "`auto` takes a confident built-in answer, and sends the rest to the model.",
    )
    effort: Effort = Field(
        "standard",
        description="`fast` plans once. `standard` adds skills, and compares and reviews plans when there is doubt. "
        "`thorough` plans step by step, and always samples and reviews. They sample up to 3, 5 and 9 trajectories.",
    )
    learn: bool = Field(
        True, description="Whether the job, or feedback on it, may change what the service has learned."
    )
    min_confidence: float = Field(
        SURE_ENOUGH,
        ge=0,
        le=1,
        description="Below this confidence the outcome is `ambiguous`. With 0, the best reading is always answered.",
    )
    timeout_seconds: float = Field(300, gt=0, le=86_400, description="The time allowed once the job has started.")
    today: date | None = Field(
        None, description="The day from which 'last month' is counted. By default the current one."
    )
    table_format: TableFormat = Field(DEFAULT_FORMAT, description="How rows are written in prompts.")
    selection: Selection = Field(
        "vote",
        description="`vote` takes the answer that most trajectories reach, weighted by reward. "
        "`reward` takes the trajectory with the highest discounted reward.",
    )
    samples: int | None = Field(
        None,
        ge=1,
        le=32,
        description="How many trajectories to sample, whatever the effort. Agreement stops them early.",
    )
    reward_feedback: bool = Field(True, description="Whether the model is shown the reward of each state.")
    skills: bool | None = Field(
        None,
        description="Whether skills and corrections are used. By default both are, but at `fast` effort the model is "
        "shown no skills.",
    )
    reasoner: bool | None = Field(
        None,
        description="Whether the model checks its plan's answer against the cells, at the cost of one more call. "
        "By default never at `fast` effort, when there is doubt at `standard`, and always at `thorough`.",
    )
    executor: Executor = Field(
        "joint",
        description="`separate` plans step by step, and asks for each step's operator and its arguments in two calls.",
    )
    critic: bool | None = Field(
        None,
        description="Whether the model's plan is reviewed, and repaired if it is wrong. By default never at `fast` "
        "effort, when there is doubt at `standard`, and always at `thorough`. `true` also reviews a supplied plan.",
    )
    critic_rounds: int = Field(5, ge=1, le=5, description="How many repairs a review may try.")
    critic_templates: bool = Field(
        True, description="Whether the Critic is shown the templates that the workspace has learned."
    )
    hints: bool = Field(
        True,
        description="Whether the model's answer is checked against the built-in planner's, which it never sees.",
    )
    auto_confidence: float = Field(
        0.87, ge=0, le=1, description="`auto` takes a built-in answer that reaches both this and `min_confidence`."
    )
