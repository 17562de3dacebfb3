"""Turns feedback on one job into skills."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from tabletrace.plans.engine import Engine
from tabletrace.plans.steps import Plan
from tabletrace.question import Question
from tabletrace.result import Alternative, Result
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.skills.corrections.correction import LUCK_WARNING, MOST_VALUES
from tabletrace.skills.corrections.finding import weakness
from tabletrace.skills.corrections.lesson import CorrectionMaker, JudgedAnswer, Learned
from tabletrace.skills.corrections.target import Target
from tabletrace.skills.skill import Skill
from tabletrace.tables.table import Table

SEARCH_SECONDS = 30.0
_NOT_WHOLE = "A follow-up or a saved question teaches no answer. Ask the whole question, and send feedback there."

_Text = Annotated[str, StringConstraints(max_length=2000)]
_Whole = Annotated[int, Field(gt=-(10**38), lt=10**38)]


class Feedback(BaseModel):
    """What a user says of an answer."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    correct: bool = Field(strict=True)
    expected: list[bool | _Whole | float | _Text | None] | None = Field(
        None,
        min_length=1,
        max_length=MOST_VALUES,
        description="The right values, as `values` would hold them, with the rows in any order. A number may be text "
        "such as `$1,234.50`. It matches what rounds to it, so more digits are better evidence.",
    )
    plan: Plan | None = Field(None, description="A plan that gives the right answer. It is run before it is accepted.")
    alternative: int | None = Field(
        None, ge=0, strict=True, description="The place of the reading that is judged, among the job's `alternatives`."
    )
    comment: _Text | None = Field(None, description="It is stored, and plays no part in learning.")

    @model_validator(mode="after")
    def _corrects_only_a_wrong_answer(self) -> Self:
        if self.correct and (self.expected or self.plan):
            raise ValueError('`expected` and `plan` correct a wrong answer, so they go with "correct": false')
        return self


def learn(
    question: Question,
    tables: Sequence[Table],
    result: Result | None,
    feedback: Feedback,
    engine: Engine,
    search_seconds: float = SEARCH_SECONDS,
    *,
    skills: Sequence[Skill] = (),
    is_whole: bool = True,
    dataset_model: DeclaredModel | None = None,
) -> Learned:
    """Blocks. `result` is None for a job that failed, and `question.today` must be the day that the job used.

    `skills` are the corrections that the tables have already. Unless the question `is_whole` in its user's own
    words, as a follow-up is not, its answer can only be rejected.
    """
    answer = judged_answer(result, feedback)
    lesson = CorrectionMaker(question, tables, engine, skills, answer.query if answer else None, dataset_model)
    if feedback.correct and not is_whole:
        return Learned(False, False, _NOT_WHOLE)
    if is_whole and result and (meant := _meant_analysis(result, feedback)):
        learned = lesson.understood(meant)
        is_rejected = answer is not None and answer.was_served
        return (
            replace(learned, drafts=[lesson.rejection(answer), *learned.drafts]) if answer and is_rejected else learned
        )
    if feedback.correct:
        if answer is None or result is None:
            pick = " Name one of its readings in `alternative`." if result and result.alternatives else ""
            return Learned(False, False, f"The job gave no answer, so there is no plan to confirm.{pick}")
        if LUCK_WARNING in result.warnings:
            detail = "These are the values that were expected before, so they say no more about the plan."
            return Learned(True, False, detail, answer.plan, answer.values)
        looks_up = all(step.operator in ("filter", "join", "select") for step in answer.plan.steps)
        # A user who was shown a reading in words, and chose it, has judged more than its values.
        doubt = weakness(Target(answer.values[:MOST_VALUES]), looks_up) if answer.was_served else None
        return lesson.confirmed(answer.plan, answer.query, doubt, "The answer is confirmed.")
    target, served = Target(feedback.expected) if feedback.expected else None, bool(answer and answer.was_served)
    if target and answer and served and not feedback.plan and target.distance(answer.values) == 0:
        return Learned(False, False, "The expected values are the ones that the job gave, so nothing was learned.")
    if not is_whole:
        learned = Learned(False, False, _NOT_WHOLE)
    elif answer and served and feedback.plan == answer.plan:
        learned = Learned(False, False, "The plan is the one that gave the rejected answer.")
    elif feedback.plan:
        learned = lesson.confirmed(feedback.plan, None, None, "The plan ran, and is confirmed.", target)
    elif target:
        learned = lesson.searched(target, answer.values if answer and served else [], search_seconds)
    else:
        learned = Learned(False, False, "Send `expected` or `plan` to teach the right answer.")
    if answer is None or (learned.found and not served and learned.values == answer.values):
        return learned
    detail = learned.detail if learned.found else f"{learned.detail} The rejected answer will not be served again."
    return replace(learned, detail=detail, drafts=[lesson.rejection(answer), *learned.drafts])


def _meant_analysis(result: Result, feedback: Feedback) -> Alternative | None:
    """The reading of a model that was not served, and that the user picked or whose values they expected."""
    readings = result.alternatives
    if feedback.correct:
        is_picked = feedback.alternative is not None or (result.outcome == "ambiguous" and len(readings) == 1)
        readings = readings[feedback.alternative or 0 :][:1] if is_picked else []
    elif feedback.expected and not feedback.plan:
        readings = [each for each in readings if Target(feedback.expected).matches(each.values)]
    else:
        return None
    return readings[0] if len(readings) == 1 and readings[0].analysis else None


def judged_answer(result: Result | None, feedback: Feedback) -> JudgedAnswer | None:
    """The answer that was served or, of one that was withheld, the reading that the feedback is about."""
    if result is None:
        return None
    if result.outcome == "answered" and result.plan and feedback.alternative is None:
        return JudgedAnswer(result.plan, result.query, result.values, True)
    is_plain = result.outcome == "ambiguous" and (len(result.alternatives) == 1 or not feedback.correct)
    readings = result.alternatives[feedback.alternative or 0 :] if is_plain or feedback.alternative is not None else []
    return next((JudgedAnswer(each.plan, each.query, each.values, False) for each in readings), None)
