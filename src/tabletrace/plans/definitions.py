"""Checking a user's definitions against their table, before they are stored."""

from dataclasses import replace

from tabletrace.plans.connection import Connection
from tabletrace.plans.errors import DefinitionError, StepError, shown, unknown
from tabletrace.plans.expressions import Walker
from tabletrace.plans.relation import MAX_NAME_LENGTH, Relation
from tabletrace.plans.scope import Scope
from tabletrace.plans.sources import read_source
from tabletrace.plans.terms import MOMENTS, NUMBERS, CheckedExpression, Source, SourceColumn
from tabletrace.semantics.model import TableModel
from tabletrace.tables.definitions import ColumnDefinition, Definitions
from tabletrace.tables.table import ROW, Column, Table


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

    def single_value(self, step: str, column: str | None) -> tuple[Relation, CheckedExpression]:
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
        *((f"columns.{own}", name) for own, said in definitions.columns.items() for name in said.named_columns()),
        *(("grain", name) for name in (definitions.grain.key if definitions.grain else ())),
        *(("entities", entity.key) for entity in definitions.entities or ()),
        *((place, name) for place in ("quantity_column", "item_column") if (name := getattr(definitions, place))),
    ]
    columns = {column.name.casefold(): column for column in table.columns}
    for place, name in named:
        column = columns.get(name.casefold())
        if column is None:
            raise DefinitionError(f"{place}: {unknown('column', name, (column.name for column in table.columns))}")
        if place == "default_date_column" and column.type not in MOMENTS:
            raise DefinitionError(f"{place}: {shown(column.name)} is of type {column.type}, not a date")
        if place == "quantity_column" and column.type not in NUMBERS:
            raise DefinitionError(f"{place}: {shown(column.name)} is of type {column.type}, not a number")
    for name, said in definitions.columns.items():
        if fault := _fault(columns[name.casefold()], said, columns):
            raise DefinitionError(f"columns.{name}: {fault}")
    taken = {ROW, *columns}
    for measure in definitions.measures:
        if not measure.name.strip() or not measure.name.isprintable() or len(measure.name) > MAX_NAME_LENGTH:
            raise DefinitionError(f"measures: a name must have 1 to {MAX_NAME_LENGTH} printable characters")
        if measure.name.casefold() in taken:
            raise DefinitionError(f"measures: {shown(measure.name)} is already the name of a column or a measure")
        taken.add(measure.name.casefold())
    for measure in definitions.measures:
        _is_aggregate(relation, measure.name)


def _fault(column: Column, said: ColumnDefinition, columns: dict[str, Column]) -> str | None:
    """What is wrong with the facts that a column is given."""
    implied = {
        "snapshot": bool(said.date) or isinstance(said.per, list),
        "repeated": bool(said.entity),
        "ratio": bool(said.parts),
    }
    additivity = said.additivity or said.implied_additivity()
    parts = [said.parts.numerator, said.parts.denominator, said.parts.less] if said.parts else []
    is_dated = any(each.type in MOMENTS for each in columns.values())
    faults = {
        f"it is of type {column.type}, and only a number can be a measure": column.type not in NUMBERS
        and (said.is_measure or said.measure_facts()),
        f"it is of type {column.type}, and only text has spellings": column.type != "text" and said.spellings,
        "it cannot be defined by itself": column.name.casefold() in map(str.casefold, said.named_columns()),
        "`date` and `per` are for a snapshot, `entity` for a repeated measure and `parts` for a ratio": any(
            is_given and kind != additivity for kind, is_given in implied.items()
        ),
        "a snapshot needs a `date` or a `per`": additivity == "snapshot" and not (implied["snapshot"] or is_dated),
        "a repeated measure needs an `entity`": additivity == "repeated" and not said.entity,
        "a ratio needs its `parts`": additivity == "ratio" and not said.parts,
        "the `parts` of a ratio must be numbers": any(columns[p.casefold()].type not in NUMBERS for p in parts if p),
    }
    return next((message for message, is_found in faults.items() if is_found), None)


def is_aggregate_measure(table: Table, name: str) -> bool:
    """Whether a measure is over rows, and so goes in a group as it is, rather than per row."""
    return _is_aggregate(_relation(table, table.definitions), name)


def _relation(table: Table, definitions: Definitions) -> Relation:
    return read_source(Source(replace(table, definitions=definitions)), "the table", "", TableModel())


def _is_aggregate(relation: Relation, name: str) -> bool:
    errors = []
    for keys in (None, list[CheckedExpression]()):
        try:
            Walker(Scope(_NoPlan(), relation, keys)).named(name)
        except StepError as error:
            errors.append(error.message)
        else:
            return keys is not None
    raise DefinitionError(errors[1] if "is an aggregate" in errors[0] else errors[0])
