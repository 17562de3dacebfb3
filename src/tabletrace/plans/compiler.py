"""Compiling steps to relations, each step once for all the plans of a run that begin the same way."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tabletrace.plans.connection import Connection
from tabletrace.plans.errors import StepError, shown, unknown
from tabletrace.plans.grouping import compile_group
from tabletrace.plans.relation import Origin, Relation, RelationColumn
from tabletrace.plans.repeating_steps import check_counted_once, compile_join, compile_unpivot
from tabletrace.plans.row_steps import compile_derive, compile_filter, compile_rank, compile_select, compile_shift
from tabletrace.plans.scope import Scope
from tabletrace.plans.sources import days_of, read_source
from tabletrace.plans.spellings import spelling_table
from tabletrace.plans.sql import Names, quoted
from tabletrace.plans.steps import Derive, Group, Rank, Select, Step
from tabletrace.plans.terms import CheckedExpression, Source, SourceColumn
from tabletrace.semantics.model import DimensionColumn
from tabletrace.semantics.resolving import model_of
from tabletrace.tables.table import Table

MAX_STEPS = 200
MAX_STEP_LENGTH = 100_000
_MAX_SCANS = 8

_OPERATORS: dict[str, Callable[[Any, Scope], Relation]] = {
    "filter": compile_filter,
    "derive": compile_derive,
    "select": compile_select,
    "group": compile_group,
    "rank": compile_rank,
    "shift": compile_shift,
    "join": compile_join,
    "unpivot": compile_unpivot,
}


class Compiler:
    def __init__(self, tables: Sequence[Table], connection: Connection) -> None:
        self.connection = connection
        self._sources = [Source(table) for table in tables]
        self._sources += [Source(table, totals=True) for table in tables if table.schema.total_row_count]
        self._names = Names(quoted(table.name) for table in tables)
        self._tables: dict[Source, Relation] = {}
        self._spellings: dict[SourceColumn, Relation] = {}
        self._days: dict[Relation, Relation] = {}
        self._compiled: dict[tuple[Relation | None, str], Relation] = {}

    def compile(self, steps: Sequence[Step]) -> list[Relation]:
        """The state after each step."""
        if len(steps) > MAX_STEPS:
            raise StepError(f"a plan may have at most {MAX_STEPS} steps", MAX_STEPS)
        relations: list[Relation] = []
        for index, step in enumerate(steps):
            self.connection.check()
            key = (relations[-1] if relations else None, repr(step))
            if key not in self._compiled:
                try:
                    if len(key[1]) > MAX_STEP_LENGTH:
                        raise StepError(f"a step may have at most {MAX_STEP_LENGTH:,} characters")
                    self._compiled[key] = self._compile(step, StepPlace(self, steps[:index], tuple(relations)))
                except StepError as error:
                    raise type(error)(error.message, index) from None
            relations.append(self._compiled[key])
        return relations

    def table(self, source: Source) -> Relation:
        """The state of a table before any step."""
        if source not in self._tables:
            query_name = self._names.fresh(source.name if source.totals else f"{source.name} rows")
            stored = self.connection.table_name(source.table)
            self._tables[source] = read_source(source, query_name, stored, model_of(source.table))
        return self._tables[source]

    def spellings(self, column: SourceColumn) -> tuple[Relation, DimensionColumn] | None:
        """The table of a column's spellings, where a value has several."""
        dimension = model_of(column.source.table).dimension(column.profile.name)
        if dimension and column not in self._spellings:
            name = self._names.fresh(f"spellings of {column.profile.name}")
            self._spellings[column] = spelling_table(self.table(column.source), column, dimension, name)
            self.connection.store(self._spellings[column])
        return (self._spellings[column], dimension) if dimension else None

    def days(self, span: Relation) -> Relation:
        if span not in self._days:
            self._days[span] = days_of(span, self._names.fresh(f"{span.name} days"))
            self.connection.store(self._days[span])
        return self._days[span]

    def given_table(self, place: int = 0) -> Relation:
        """The same, by its place among the run's tables."""
        return self.table(self._sources[place])

    @property
    def has_several_tables(self) -> bool:
        return sum(not source.totals for source in self._sources) > 1

    def table_names(self) -> list[str]:
        return [source.name for source in self._sources]

    def find(self, name: str) -> Source | None:
        exact = [s for s in self._sources if name == s.name or (name and name == s.table.id and not s.totals)]
        found = exact or [s for s in self._sources if name.strip('" ').casefold() == s.name.casefold()]
        if len({source.table.content_hash for source in found}) > 1:
            raise StepError(f"several tables are called {shown(name)}; name the one that you mean by its id")
        return found[0] if found else None

    def _compile(self, step: Step, place: "StepPlace") -> Relation:
        if not isinstance(step, Select) and step.output:
            raise StepError("only the last step may have output; to keep some columns here, add a select step")
        before = place.earlier[-1] if place.earlier and not step.source else None
        scope = Scope(place, before or (place.relation(step.source) if step.source else self.given_table()))
        relation = scope.finish(_OPERATORS[step.operator](step, scope))
        self.connection.accept(relation)
        check_counted_once(scope)
        relation.notes += tuple(note for note in scope.notes if note not in relation.notes)
        relation.step_index = len(place.earlier)
        if relation.grouping:
            carried = relation.grouping.carried
            relation.origins, relation.counts_pairs = (Origin(relation.row, relation, cells=carried),), False
        cut = isinstance(step, Rank) and not relation.keeps_rows
        if relation.grouping or cut or _scans(relation) > _MAX_SCANS:
            self.connection.store(relation)
        return relation


def _scans(relation: Relation) -> int:
    """How many times a query of the relation reads a table. Steps that read a state twice would double it each."""
    return (
        1
        if relation.stored or not relation.inputs
        else sum(_scans(each) for each in relation.inputs if not each.is_lookup)
    )


@dataclass(frozen=True)
class StepPlace:
    """The place of one step in its plan."""

    compiler: Compiler
    steps: Sequence[Step]
    earlier: Sequence[Relation]

    @property
    def name(self) -> str:
        return f"s{len(self.earlier) + 1}"

    @property
    def connection(self) -> Connection:
        return self.compiler.connection

    def table(self, source: Source) -> Relation:
        return self.compiler.table(source)

    def spellings(self, column: SourceColumn) -> tuple[Relation, DimensionColumn] | None:
        return self.compiler.spellings(column)

    def relation(self, name: str) -> Relation:
        step = re.fullmatch(r"[sS](\d{1,9})", name.strip())
        if step and 1 <= int(step[1]) <= len(self.earlier):
            return self.earlier[int(step[1]) - 1]
        if source := self.compiler.find(name):
            return self.table(source)
        if span := re.fullmatch(r"([sS]\d{1,9}) days", name.strip()):
            return self.compiler.days(self.relation(span[1]))
        known = [*self.compiler.table_names(), *(relation.name for relation in self.earlier)]
        if step:
            raise StepError(f"{self.name} can read only what comes before it: {', '.join(map(shown, known))}")
        raise unknown("table or step", name, known)

    def value_field(self, step: str, column: str | None) -> tuple[Relation, RelationColumn]:
        """What `value(step, column)` reads. Without a column, that is the step's only one, or the one that it made."""
        relation = self.relation(step)
        if column is None and len(relation.fields) > 1 and relation.step_index is not None:
            made = self.steps[relation.step_index]
            if isinstance(made, Derive):
                column = made.name
            elif isinstance(made, Group) and len(made.aggregates) == 1:
                column = made.aggregates[0].name
        if column is None and len(relation.fields) > 1:
            example = relation.fields[-1].term.sql
            raise StepError(f"{step} has {len(relation.fields)} columns; name one, as in value({step}, {example})")
        return relation, relation.fields[0] if column is None else relation.field(column)

    def single_value(self, step: str, column: str | None) -> tuple[Relation, CheckedExpression]:
        relation, field = self.value_field(step, column)
        term = field.term
        rows = self.connection.row_count(relation)
        if rows > 1:
            final = f"SELECT DISTINCT {term.sql} FROM {relation.name} LIMIT 2"
            if len(self.connection.select(final, relation)) > 1:
                raise StepError(
                    f"value({step}) needs a single value, but {step} has {rows:,} rows that differ in "
                    f"{shown(field.name)}; filter, rank or group it to one row, or use a join"
                )
        if rows <= 10_000 and not relation.source:
            self.connection.store(relation)

        def read(name: str) -> str:
            return f"(SELECT {name if rows <= 1 else f'min({name})'} FROM {relation.name})"

        text = term.text and read(term.text)
        term = replace(term, column=None, respelt=None, grain=frozenset(), weight=1)
        return relation, replace(term, sql=read(term.sql), text=text)
