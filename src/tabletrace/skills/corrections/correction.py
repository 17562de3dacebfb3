"""What one piece of feedback taught, as it is kept in a skill. Exports hold it too, so no field is ever renamed."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from tabletrace.lexicon.words import stems
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Plan
from tabletrace.query.analyses.tree import Analysis
from tabletrace.question import Task
from tabletrace.skills.corrections.template import QueryTemplate
from tabletrace.tables.table import Table

MOST_VALUES = 1000
LUCK_WARNING = "This plan gives the values that a user expected, but may do so by chance."


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class TaughtTable(_Value):
    id: str
    name: str
    content_hash: str
    columns: list[str]
    definitions_hash: str | None = None
    """Of those declared definitions that change what a query computes."""

    @classmethod
    def of(cls, table: Table) -> "TaughtTable":
        columns = [column.name for column in table.columns]
        measures = [(m.name, m.expression) for m in table.definitions.measures if m.origin == "declared"]
        facts = [(name, said) for name, each in table.definitions.columns.items() if (said := each.measure_facts())]
        return cls(
            id=table.id or table.name,
            name=table.name,
            content_hash=table.content_hash,
            columns=columns,
            definitions_hash=sha256(repr((measures, facts)).encode()).hexdigest()[:16],
        )

    def among(self, tables: Sequence[Table]) -> Table | None:
        """A table sent with its job has a new id each time, so it is known by its name and columns."""
        alike = (t for t in tables if (t.name, [column.name for column in t.columns]) == (self.name, self.columns))
        return next((table for table in tables if (table.id or table.name) == self.id), None) or next(alike, None)


class Term(_Value):
    """A taught definition: a phrase of the user's own for a column, a measure or a condition of one table."""

    phrase: str
    """Empty for the table's default date, which a question means by naming none."""
    table_id: str
    column: str | None = None
    expression: str | None = None

    @property
    def meaning(self) -> str:
        return self.expression or f"the column {quoted(self.column or '')}"

    @property
    def subject(self) -> str:
        return f'"{self.phrase}"' if self.phrase else "the date"

    def is_said(self, text: str) -> bool:
        phrase, said = stems(self.phrase), stems(text)
        return any(said[start : start + len(phrase)] == phrase for start in range(len(said)))


class Correction(_Value):
    format_version: Literal[1] = 1
    verdict: Literal["confirmed", "rejected"]
    tables: list[TaughtTable] = Field(min_length=1)
    question: str
    task: Task = "answer"
    template: QueryTemplate | None = None
    """None for a question that is too long to have one. Only the same text then matches."""
    plan: Plan
    """The plan as it ran."""
    values: list[JsonValue]
    """The first of the values that it gave."""
    spreads: bool = False
    """Whether the evidence is strong enough for other values in its slots, and for other versions of its tables."""
    by_luck: bool = False
    """Whether the plan was found by a search that could have hit the values by chance."""
    bypasses: list[str] = Field([], exclude_if=lambda value: not value)
    """How the plan went around its dataset's model when it was confirmed."""
    term: Term | None = None
    analysis: Analysis | None = Field(None, exclude_if=lambda value: value is None)
    """Where it is set, it is what this very question means, and it is compiled anew in place of the plan."""
