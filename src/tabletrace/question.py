"""A question, and what the built-in planner makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal

from pydantic import BaseModel, ConfigDict

from tabletrace.options import CONFIDENCE_IN_DOUBT
from tabletrace.plans.steps import Plan
from tabletrace.query.analyses.tree import Analysis
from tabletrace.query.compiling import compile_query
from tabletrace.query.tree import Query
from tabletrace.semantics.model import SemanticModel

Task = Literal["answer", "verify"]
Operation = Literal["lookup", "comparison", "extremum", "aggregation", "arithmetic"]


class Earlier(BaseModel):
    """What a follow-up follows."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    question: str
    plan: Plan | None = None
    query: Query | None = None
    """None where a model or a user wrote the plan."""
    analysis: Analysis | None = None
    """In its place, where the question was read against a declared or drafted model."""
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

    query: Query
    plan: Plan
    confidence: float
    operation: Operation
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """What it leaves out of the question, or chooses where the words do not. With any, it is no answer by default."""

    @classmethod
    def of(
        cls,
        query: Query,
        model: SemanticModel,
        confidence: float,
        operation: Operation,
        *,
        assumptions: Sequence[str] = (),
        warnings: Sequence[str] = (),
        doubts: Sequence[str] = (),
    ) -> "Reading":
        """Compiles the query. Raises QueryError where the data has no answer to it."""
        compiled = compile_query(query, model)
        assumed = tuple(dict.fromkeys((*assumptions, *compiled.assumptions)))
        reading = cls(query, compiled.plan, round(confidence, 3), operation, assumed, tuple(warnings))
        return reading.doubted(*doubts, *compiled.doubts)

    def doubted(self, *doubts: str) -> "Reading":
        confidence = min(self.confidence, CONFIDENCE_IN_DOUBT) if doubts else self.confidence
        return replace(self, confidence=confidence, doubts=tuple(dict.fromkeys((*self.doubts, *doubts))))


@dataclass(frozen=True)
class Proposal:
    """The best readings, best first, or a refusal that names what the tables lack."""

    readings: tuple[Reading, ...] = ()
    refusal: str | None = None
    refusal_confidence: float = 0.0
