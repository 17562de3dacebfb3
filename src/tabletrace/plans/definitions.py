"""Checking a user's definitions against their table, before they are stored."""

from dataclasses import replace

from tabletrace.plans.connection import Connection
from tabletrace.plans.errors import DefinitionError, StepError, shown, unknown
from tabletrace.plans.expressions import Walker
from tabletrace.plans.relation import MAX_NAME_LENGTH, Relation
from tabletrace.plans.scope import Scope
from tabletrace.plans.sources import read_source
from tabletrace.plans.terms import MOMENTS, Source, SourceColumn, Term
from tabletrace.semantics.model import TableModel
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.table import ROW, Table


class _NoPlan:
    """A measure belongs to its table, so it cannot read the steps of a plan."""

    name = "measure"

    @property
    def connection(self) -> Connection:
        raise StepError("a measure cannot use value()")

    def table(self, source: Source) -> Relation:
        raise StepError("a measure cannot use value()")

    def relation(self, name: str) -> Relation:
        raise StepError("a measure cannot use value()")

    def single_value(self, step: str, column: str | None) -> tuple[Relation, Term]:
        raise StepError("a measure cannot use value()")

    def spellings(self, column: SourceColumn) -> None:
        return None


def check_definitions(table: Table, definitions: Definitions) -> None:
    """Raises `DefinitionError` at the first thing that is wrong. It reads the table's schema, and no cells."""
    relation = _relation(table, definitions)
    named = [
        *(("columns", name) for name in definitions.columns),
        *(("keys", key.column) for key in definitions.keys),
        *([("default_date_column", definitions.default_date_column)] if definitions.default_date_column else []),
    ]
    columns = {column.name.casefold(): column for column in table.columns}
    for place, name in named:
        column = columns.get(name.casefold())
        if column is None:
            raise DefinitionError(f"{place}: {unknown('column', name, (column.name for column in table.columns))}")
        if place == "default_date_column" and column.type not in MOMENTS:
            raise DefinitionError(f"{place}: {shown(column.name)} is of type {column.type}, not a date")
    taken = {ROW, *columns}
    for measure in definitions.measures:
        if not measure.name.strip() or not measure.name.isprintable() or len(measure.name) > MAX_NAME_LENGTH:
            raise DefinitionError(f"measures: a name must have 1 to {MAX_NAME_LENGTH} printable characters")
        if measure.name.casefold() in taken:
            raise DefinitionError(f"measures: {shown(measure.name)} is already the name of a column or a measure")
        taken.add(measure.name.casefold())
    for measure in definitions.measures:
        _is_aggregate(relation, measure.name)


def is_aggregate_measure(table: Table, name: str) -> bool:
    """Whether a measure is over rows, and so goes in a group as it is, rather than per row."""
    return _is_aggregate(_relation(table, table.definitions), name)


def _relation(table: Table, definitions: Definitions) -> Relation:
    return read_source(Source(replace(table, definitions=definitions)), "the table", "", TableModel())


def _is_aggregate(relation: Relation, name: str) -> bool:
    errors = []
    for keys in (None, list[Term]()):
        try:
            Walker(Scope(_NoPlan(), relation, keys)).named(name)
        except StepError as error:
            errors.append(error.message)
        else:
            return keys is not None
    raise DefinitionError(errors[1] if "is an aggregate" in errors[0] else errors[0])
