"""A question, and what the built-in planner makes of it."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict

from tabletrace.plans.steps import Plan
from tabletrace.query.tree import Query
from tabletrace.tables.table import Note

Task = Literal["answer", "verify"]
Operation = Literal["lookup", "comparison", "extremum", "aggregation", "arithmetic"]


class Earlier(BaseModel):
    """What a follow-up follows."""

    model_config = ConfigDict(frozen=True)

    question: str
    plan: Plan | None = None
    query: Query | None = None
    """None where a model or a user wrote the plan."""
    confidence: float = 1.0


@dataclass(frozen=True)
class Question:
    text: str
    task: Task = "answer"
    today: date = field(default_factory=date.today)
    earlier: Earlier | None = None

    @property
    def in_context(self) -> str:
        """All the words that its plan may draw on."""
        return f"{self.earlier.question} {self.text}" if self.earlier else self.text


@dataclass(frozen=True)
class Reading:
    """One way to understand a question."""

    plan: Plan
    confidence: float
    operation: Operation
    assumptions: tuple[Note, ...] = ()
    warnings: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Proposal:
    """The best readings, best first, or a refusal that names what the tables lack."""

    readings: tuple[Reading, ...] = ()
    refusal: str | None = None
    refusal_confidence: float = 0.0
