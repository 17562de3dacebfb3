"""One case's answer under one variant."""

from typing import Literal

from pydantic import Field, JsonValue

from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.journal import JournalEntry
from tabletrace.result import Outcome, Usage
from tabletrace.skills.operations import classify

MOST_VALUES = 200


class Record(JournalEntry):
    variant: str
    case: str
    question: str
    operation: str
    tags: list[str] = Field([])
    expected: list[str] | None
    right: bool = False
    outcome: Outcome | Literal["failed"] = "failed"
    answer: str = ""
    values: list[JsonValue] = Field([], description=f"The first {MOST_VALUES}. All were graded.")
    explanation: list[str] = Field([], description="The plan in words, or a baseline's reasoning or SQL.")
    confidence: float | None = Field(None, description="Null for a baseline, and for a failure.")
    raw_confidence: float | None = None
    calibrated: bool = False
    planner: str | None = None
    model: str | None = None
    job_id: str | None = None
    usage: Usage = Usage()
    call_errors: list[str] = Field([], description="Why each model call that got no reply did not.")
    right_before_review: bool | None = Field(None, description="Null where the critic did not review it.")
    table_cut: bool = Field(False, description="Whether a baseline's prompt had no room for all the rows.")


def blank_record(case: Case, variant: str) -> Record:
    """The operation type comes from the case and never from its answer, so every variant groups cases alike."""
    operation = case.kind or ("verification" if case.task == "verify" else classify(case.question))
    return Record(
        variant=variant, case=case.id, question=case.question, operation=operation, tags=case.tags, expected=case.answer
    )
