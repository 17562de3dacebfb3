"""What the expressions of one step may name, and what they turned out to use."""

from dataclasses import dataclass, field, replace
from typing import Protocol

from tabletrace.plans.aggregates import AggregateCall
from tabletrace.plans.connection import Connection
from tabletrace.plans.errors import StepError, shown, unknown
from tabletrace.plans.relation import NamedValue, Relation, RelationColumn, ancestry, no_row_order
from tabletrace.plans.terms import CheckedExpression, Source, SourceColumn
from tabletrace.semantics.model import DimensionColumn
from tabletrace.tables.table import ROW, Note


class Context(Protocol):
    """The place of one step in its plan."""

    @property
    def name(self) -> str:
        """What later steps call this one."""

    @property
    def connection(self) -> Connection: ...

    def table(self, source: Source) -> Relation: ...

    def relation(self, name: str) -> Relation:
        """A table or an earlier step."""

    def single_value(self, step: str, column: str | None) -> tuple[Relation, CheckedExpression]:
        """An earlier step, and a term that gives its only value."""

    def spellings(self, column: SourceColumn) -> tuple[Relation, DimensionColumn] | None:
        """The table of a column's spellings, where a value has several."""


@dataclass
class Scope:
    context: Context
    relation: Relation
    keys: list[CheckedExpression] | None = None
    """In a group, what its rows are grouped by."""

    reads: set[SourceColumn] = field(default_factory=set)
    values: list[Relation] = field(default_factory=list)
    """The other relations that the expressions read: steps that give one value, and tables of spellings."""
    calls: list[AggregateCall] = field(default_factory=list)
    mentions: list[NamedValue] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def has_window(self) -> bool:
        return any(call.over for call in self.calls)

    def column(self, name: str, home: Source | None = None, *, names_rows: bool = False) -> RelationColumn | None:
        """A column by name. A measure means the columns of its `home`, whatever a join has renamed them to."""
        found = (home and self.relation.find(f"{home.name}.{name}")) or self.relation.find(name)
        if found is None and name.casefold() == ROW:
            if self.relation.live and not names_rows:
                raise no_row_order(ROW)
            row = self.relation.row
            return RelationColumn(
                ROW, CheckedExpression(row, "integer", digits=10, is_label=True, grain=frozenset({row}))
            )
        if found:
            self.reads |= found.term.sources
        return found

    def missing(self, name: str) -> StepError:
        """The error for a name that is neither a column nor a measure."""
        relation = self.relation
        for earlier in reversed(ancestry([relation])[:-1]):
            if earlier.find(name):
                origin = earlier.source.name if earlier.source else earlier.name
                left = ", ".join(shown(field.name) for field in relation.fields[:20])
                return StepError(
                    f"no column {shown(name)} in {relation.name}, which has {left}; "
                    f"it is in {shown(origin)}, so use that as the source or keep the column"
                )
        for item in relation.fields:
            if item.term.column and item.term.type == "text" and name in item.term.column.profile.examples:
                return StepError(f"no column {shown(name)}; for the value in {shown(item.name)}, use single quotes")
        measures = [measure.name for source in relation.tables for measure in source.table.definitions.measures]
        return unknown("column", name, [*(field.name for field in relation.fields), *measures])

    def finish(self, result: Relation) -> Relation:
        """Records on a step's relation what its expressions used."""
        read = tuple(dict.fromkeys(self.values))
        values = tuple(relation for relation in read if not relation.is_lookup)
        windowed = [self.relation] if self.has_window else []
        return replace(
            result,
            inputs=(*result.inputs, *read),
            values=values,
            supports=tuple(dict.fromkeys([*result.supports, *values, *windowed])),
            in_order=result.in_order and not windowed and not read,
            reads=frozenset(self.reads),
            mentions=tuple(dict.fromkeys(self.mentions)),
            calls=tuple(self.calls),
            notes=(*result.notes, *self.notes),
        )
