"""What one piece of feedback taught, as it is kept in a skill."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from tabletrace.lexicon.words import stems
from tabletrace.plans.steps import Plan
from tabletrace.question import Task
from tabletrace.skills.corrections.template import Template
from tabletrace.tables.table import Table

MOST_VALUES = 1000
LUCK_WARNING = "This plan gives the values that a user expected, but may do so by chance."

Verdict = Literal["confirmed", "rejected"]


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class TaughtTable(_Value):
    id: str
    name: str
    content_hash: str
    columns: list[str]

    @classmethod
    def of(cls, table: Table) -> "TaughtTable":
        columns = [column.name for column in table.columns]
        return cls(id=table.id or table.name, name=table.name, content_hash=table.content_hash, columns=columns)

    def among(self, tables: Sequence[Table]) -> Table | None:
        """A table sent with its job has a new id each time, so it is known by its name and columns."""
        known = [(table, self.of(table)) for table in tables]
        alike = (table for table, new in known if (new.name, new.columns) == (self.name, self.columns))
        return next((table for table, new in known if new.id == self.id), None) or next(alike, None)


class Term(_Value):
    """A word of the user's own, and what it stands for in one table."""

    phrase: str
    table_id: str
    column: str | None = None
    expression: str | None = None
    """A measure or a condition, where the phrase is not just another name for a column."""

    @property
    def stems(self) -> tuple[str, ...]:
        return stems(self.phrase)

    def is_of(self, table: Table) -> bool:
        return self.table_id == (table.id or table.name)


class Correction(_Value):
    format_version: Literal[1] = 1
    verdict: Verdict
    tables: list[TaughtTable]
    question: str
    task: Task = "answer"
    template: Template | None = None
    """None for a question that is too long to have one. Only the same text then matches."""
    plan: Plan
    """The plan as it ran."""
    values: list[JsonValue]
    """The first of the values that it gave."""
    spreads: bool = False
    """Whether the evidence is strong enough for other values in its slots, and for other versions of its tables."""
    by_luck: bool = False
    """Whether the plan was found by a search that could have hit the values by chance."""
    term: Term | None = None
