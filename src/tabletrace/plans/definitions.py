"""Checking a user's definitions against their table: before they are stored, and against each later version."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tabletrace.plans.connection import Connection
from tabletrace.plans.errors import DefinitionError, StepError, shown, unknown
from tabletrace.plans.expressions import Walker
from tabletrace.plans.relation import MAX_NAME_LENGTH, Relation
from tabletrace.plans.scope import Scope
from tabletrace.plans.sources import read_source
from tabletrace.plans.terms import MOMENTS, NUMBERS, CheckedExpression, Source, SourceColumn
from tabletrace.semantics.model import TableModel
from tabletrace.tables.definitions import ColumnDefinition, Definitions, Key, Measure
from tabletrace.tables.table import ROW, Column, Schema, Table

_NOTHING = Definitions()
_TYPED = {"default_date_column": (MOMENTS, "a date"), "quantity_column": (NUMBERS, "a number")}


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


DefinitionField = Literal[
    "columns", "measures", "keys", "default_date_column", "grain", "entities", "quantity_column", "item_column"
]
Parents = Callable[[Key], Sequence[Schema] | None]
"""The tables that a key may mean, or None where that is not known."""


@dataclass(frozen=True)
class Misfit:
    """One definition that does not fit its table."""

    field: DefinitionField
    name: str | None
    """Of the column, the measure or the entity, or for a key its column."""
    entry: object
    detail: str = dataclasses.field(compare=False)
    lost: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    """The columns that it names and that the table lacks."""


def check_definitions(table: Table, definitions: Definitions) -> None:
    """Raises `DefinitionError` at the first thing that is wrong."""
    for misfit in find_misfits(table, definitions):
        raise DefinitionError(misfit.detail)


def find_misfits(table: Table, definitions: Definitions, parents: Parents = lambda _: None) -> Iterator[Misfit]:
    """It reads the table's schema, and no cells."""
    if definitions == _NOTHING:
        return
    columns = {column.name.casefold(): column for column in table.columns}
    for field, name, entry, named in _entries(definitions):
        if lost := tuple(each for each in named if each.casefold() not in columns):
            place = f"{field}.{name}" if field == "columns" and lost[0] != name else field
            yield Misfit(field, name, entry, f"{place}: {_no_column(lost[0], table.schema)}", lost)
        elif isinstance(entry, ColumnDefinition):
            if fault := _fault(columns[named[0].casefold()], entry, columns):
                yield Misfit(field, name, entry, f"columns.{name}: {fault}")
        elif isinstance(entry, Key):
            if fault := _key_fault(entry, parents(entry)):
                yield Misfit(field, name, entry, f"keys: {fault}")
        elif field in _TYPED:
            types, wanted = _TYPED[field]
            if (column := columns[named[0].casefold()]).type not in types:
                yield Misfit(
                    field, name, entry, f"{field}: {shown(column.name)} is of type {column.type}, not {wanted}"
                )
    if definitions.measures:
        yield from _measure_misfits(_relation(table, definitions), definitions.measures, {ROW, *columns})


def _entries(said: Definitions) -> Iterator[tuple[DefinitionField, str | None, object, list[str]]]:
    """Each definition but the measures, with the columns of its own table that it names."""
    yield from (("columns", name, each, [name, *each.named_columns()]) for name, each in said.columns.items())
    yield from (("keys", key.column, key, [key.column]) for key in said.keys)
    yield from (("entities", entity.name, entity, [entity.key]) for entity in said.entities or ())
    if said.grain:
        yield "grain", None, said.grain, said.grain.key
    fields: tuple[DefinitionField, ...] = ("default_date_column", "quantity_column", "item_column")
    yield from ((field, None, column, [column]) for field in fields if (column := getattr(said, field)))


def _no_column(name: str, schema: Schema) -> str:
    return unknown("column", name, (column.name for column in schema.columns)).message


def _key_fault(key: Key, parents: Sequence[Schema] | None) -> str | None:
    if parents is None or any(c.name.casefold() == key.references.casefold() for p in parents for c in p.columns):
        return None
    if not parents:
        return f"{shown(key.column)} refers to the table {shown(key.table)}, and there is none of that id or name"
    return f"{shown(key.column)} refers to {shown(parents[0].name)}, which has {_no_column(key.references, parents[0])}"


def _measure_misfits(relation: Relation, measures: Sequence[Measure], taken: set[str]) -> Iterator[Misfit]:
    for measure in measures:
        try:
            if not measure.name.strip() or not measure.name.isprintable() or len(measure.name) > MAX_NAME_LENGTH:
                raise DefinitionError(f"measures: a name must have 1 to {MAX_NAME_LENGTH} printable characters")
            if measure.name.casefold() in taken:
                raise DefinitionError(f"measures: {shown(measure.name)} is already the name of a column or a measure")
            taken.add(measure.name.casefold())
            _is_aggregate(relation, measure.name)
        except DefinitionError as error:
            yield Misfit("measures", measure.name, measure, str(error))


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
