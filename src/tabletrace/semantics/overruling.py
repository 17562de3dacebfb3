"""Definitions laid over an inferred model."""

from typing import Any

from tabletrace.semantics.inference.panels import period_of
from tabletrace.semantics.model import DimensionColumn, Entity, Grain, MeasureColumn, TableModel, Time
from tabletrace.semantics.spellings import spelling_key
from tabletrace.tables.definitions import ColumnDefinition, Definitions
from tabletrace.tables.table import Column, Table

_OF_ONE_ADDITIVITY = ("date", "year", "date_order", "per", "newest_first", "is_opening", "entity", "period", "parts")


class _Names:
    """Spells a column's name as the table does. Definitions outlive versions, so a column may have gone."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._names = {column.name.casefold(): column.name for column in table.columns}

    def __call__(self, name: str) -> str:
        return self._names.get(name.casefold(), name)

    def has(self, *names: str) -> bool:
        return all(name.casefold() in self._names for name in names)


def overruled(model: TableModel, table: Table) -> TableModel:
    said, names = table.definitions, _Names(table)
    if said == Definitions():
        return model
    defined = {names(name): definition for name, definition in said.columns.items()}
    inferred = {measure.column: measure for measure in model.measures}
    columns = [(column, defined.get(column.name, ColumnDefinition())) for column in table.columns]
    time = _time(model.time, said, names)
    measures = [_measure(inferred.get(c.name), c, definition, names, time) for c, definition in columns]
    dimensions = [_dimension(model.dimension(c.name), c, definition) for c, definition in columns]
    facts: dict[str, object] = {
        "measures": list(filter(None, measures)),
        "dimensions": list(filter(None, dimensions)),
        "time": time,
    }
    if said.entities is not None:
        once = {entity.key: entity.stated_once for entity in model.entities}
        entities = [
            Entity(
                origin="declared",
                name=entity.name,
                key=names(entity.key),
                is_document=entity.is_document,
                stated_once=once.get(names(entity.key), []),
            )
            for entity in said.entities
            if names.has(entity.key)
        ]
        facts["entities"] = entities
        if (has_lines := any(entity.is_document for entity in entities)) != (model.grain.kind == "line"):
            facts["grain"] = Grain(origin="declared", kind="line" if has_lines else "event")
    if said.grain and names.has(*said.grain.key):
        facts["grain"] = Grain(origin="declared", kind=said.grain.kind, key=list(map(names, said.grain.key)))
    for fact, name in (("quantity", said.quantity_column), ("item", said.item_column)):
        if name is False or (name and names.has(name)):
            facts[fact] = names(name) if name else None
    return model.model_copy(update=facts)


def _time(time: Time, said: Definitions, names: _Names) -> Time:
    facts: dict[str, object] = {}
    if said.default_date_column and names.has(said.default_date_column):
        facts["default_date"] = names(said.default_date_column)
    if said.fiscal_year_start:
        facts["fiscal_year_start"] = said.fiscal_year_start
    if said.use_fiscal_columns is False:
        facts |= {"fiscal_columns": None, "fiscal_year_start": said.fiscal_year_start}
    return time.model_copy(update={**facts, "origin": "declared"}) if facts else time


def _measure(
    inferred: MeasureColumn | None, column: Column, said: ColumnDefinition, names: _Names, time: Time
) -> MeasureColumn | None:
    if said.is_measure is False or column.type not in ("integer", "decimal", "duration"):
        return None
    stated = said.measure_facts()
    if not names.has(*said.named_columns()):
        return inferred
    if not stated and not said.is_measure:
        return inferred and inferred.model_copy(update={"unit": said.unit or inferred.unit})
    facts: dict[str, Any] = dict(inferred or MeasureColumn(column=column.name, unit=column.unit))
    additivity = said.additivity or said.implied_additivity() or facts["additivity"]
    if additivity != facts["additivity"]:
        facts = {name: value for name, value in facts.items() if name not in _OF_ONE_ADDITIVITY}
    if "date" in stated and names(stated["date"]) != facts.get("date"):
        facts |= {"year": None, "date_order": None}
    if "entity" in stated and _respelt(stated["entity"], names) != facts.get("entity"):
        facts["period"] = None
    if ("scale" in stated or "unit_column" in stated) and not said.unit:
        facts["unit"] = column.unit
    facts |= {name: _respelt(value, names) for name, value in stated.items() if name != "additivity"}
    facts |= {name: None for name in ("per", "unit_column", "sign_column") if stated.get(name) is False}
    if additivity == "snapshot" and not facts.get("date"):
        facts["date"] = time.default_date
    if facts.get("date") and not facts.get("date_order"):
        period = period_of(names.table, facts["date"])
        facts |= {"date_order": period.expression, "year": period.year and period.year.name}
    return MeasureColumn(**facts | {"origin": "declared", "additivity": additivity, "unit": said.unit or facts["unit"]})


def _respelt(value: object, names: _Names) -> object:
    """A fact with the columns in it spelt as the table spells them."""
    if isinstance(value, dict):
        return {key: names(part) if isinstance(part, str) else part for key, part in value.items()}
    return list(map(names, value)) if isinstance(value, list) else names(value) if isinstance(value, str) else value


def _dimension(inferred: DimensionColumn | None, column: Column, said: ColumnDefinition) -> DimensionColumn | None:
    if said.spellings is None or column.type != "text":
        return inferred
    if said.spellings is False:
        return None
    stated = {} if said.spellings is True else {spelling_key(cell): usual for cell, usual in said.spellings.items()}
    stated = {spelling_key(usual): usual for usual in stated.values()} | stated
    return DimensionColumn(
        origin="declared",
        column=column.name,
        spellings=(inferred.spellings if inferred else {}) | stated,
        declared=(inferred.declared if inferred else {}) | stated,
        # Where the column was taken for case-sensitive codes, its spellings were not listed.
        is_partial=inferred.is_partial if inferred else True,
    )
