"""Definitions and models without what needs a hidden column or a closed table. Nothing here reads a cell."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from tabletrace.plans.definitions import find_misfits
from tabletrace.plans.steps import Plan
from tabletrace.policies.restrictions import Restriction
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.compiling import compile_metric_query
from tabletrace.query.metrics.reading import sound_part
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.semantics.declared import DeclaredModel, Metric, Model, RefusedMetric
from tabletrace.semantics.relationships import is_named
from tabletrace.tables.definitions import Definitions, Key
from tabletrace.tables.table import Column, Schema, Table

UNAVAILABLE = "it needs data that this token may not see"

_OF_ITS_TYPE = {
    "name",
    "type",
    "unit",
    "header",
    "sql_type",
    "is_code",
    "grain",
    "is_clock",
    "hours_first",
    "collation",
}
_Part = TypeVar("_Part", bound=BaseModel)


def mentions(text: str | None, names: Collection[str]) -> bool:
    """Whether it holds any of the names as whole words, of which an underscore ends one."""
    if not text or not names:
        return False
    return re.search(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, names))})(?![^\W_])", text, re.IGNORECASE) is not None


class Omissions(BaseModel):
    """What a token's model lacks."""

    model_config = ConfigDict(frozen=True)

    places: frozenset[str] = frozenset()
    """Such as `metrics.margin` or `models.customers.dimensions.email`."""
    columns: frozenset[str] = frozenset()
    """The hidden columns' names. A description that holds one is left out."""

    def applied_to(self, model: DeclaredModel) -> DeclaredModel:
        """An unavailable metric stays as a refusal, so that no raw column answers a question about it."""
        if not self.places and not self.columns:
            return model
        spines = [each for each in model.time_spines if f"time_spines.{each.table}" not in self.places]
        models = {n: self._model(n, each) for n, each in model.models.items() if f"models.{n}" not in self.places}
        metrics = {name: self._metric(name, each) for name, each in model.metrics.items()}
        unnamed = {n for n, each in metrics.items() if isinstance(each, RefusedMetric) and mentions(n, self.columns)}
        kept = {
            "notes": None if mentions(model.notes, self.columns) else model.notes,
            "time_spines": tuple(spines),
            "models": models,
            "metrics": {name: each for name, each in metrics.items() if name not in unnamed},
        }
        return model.model_copy(update=kept)

    def _model(self, name: str, model: Model) -> Model:
        kept: dict[str, object] = {
            field: {
                key: _undescribed(part, self.columns)
                for key, part in getattr(model, field).items()
                if f"models.{name}.{field}.{key}" not in self.places
            }
            for field in ("entities", "dimensions", "measures")
        }
        if f"models.{name}.dimensions.{model.time}" in self.places:
            kept["time"] = None
        if f"models.{name}.filter" in self.places:
            # No plan meets this filter, so a count of the table's rows is still withheld.
            kept["filter"] = ("FALSE",)
        return _undescribed(model.model_copy(update=kept), self.columns)

    def _metric(self, name: str, metric: Metric) -> Metric:
        if isinstance(metric, RefusedMetric) or f"metrics.{name}" in self.places:
            return RefusedMetric(label=metric.label, synonyms=metric.synonyms, refused=UNAVAILABLE)
        return _undescribed(metric, self.columns)


def omissions_of(model: DeclaredModel, tables: Sequence[Table], seen: Sequence[Table]) -> Omissions:
    """`seen` are the outlines of the tables that a token sees."""
    every, visible = ([column.name for table in each for column in table.columns] for each in (tables, seen))
    if len(every) == len(visible):
        return Omissions()
    sound = sound_part(model, seen)
    places = {fault.place for fault in sound.unsupported}
    places |= {f"time_spines.{each.table}" for each in model.time_spines if each not in sound.model.time_spines}
    # With one dimension gone, a short name in a filter may have come to mean another.
    places |= {f"metrics.{n}" for n in model.metrics if _plan(n, sound.model, seen) != _plan(n, model, tables)}
    kept = {table.name: {column.name for column in table.columns} for table in seen}
    hidden = {c.name for table in tables if table.name in kept for c in table.columns if c.name not in kept[table.name]}
    return Omissions(places=frozenset(places), columns=frozenset(hidden - set(visible)))


def outline_of(table: Table, restriction: Restriction) -> Table:
    """The columns that a token sees, with their types and nothing that was found in their cells. It has no file."""
    if restriction.is_whole:
        return table
    columns = [Column(**c.model_dump(include=_OF_ITS_TYPE)) for c in table.columns if c.name not in restriction.hidden]
    schema = Schema(name=table.name, columns=columns, row_count=0)
    return replace(table, schema=schema, content_hash=f"outline of {table.content_hash}", inferred={})


def visible_definitions(table: Table, tables: Sequence[Table], restrictions: Mapping[str, Restriction]) -> Definitions:
    """Those of one of a dataset's tables. One that was broken anyway stays, since it must still withhold answers."""
    said, restriction = table.definitions, restrictions[table.name]

    def is_hidden(key: Key) -> bool:
        parents = (restrictions[each.name] for each in tables if is_named(each, key.table))
        return any(each.closed or key.references.casefold() in map(str.casefold, each.hidden) for each in parents)

    said = said.model_copy(update={"keys": [key for key in said.keys if not is_hidden(key)]})
    if not (hidden := restriction.hidden):
        return said
    broken = list(find_misfits(table, said))
    misfits = find_misfits(outline_of(table, restriction), said)
    gone = [each for each in misfits if each not in broken or mentions(f"{each.entry} {each.detail}", hidden)]
    names = {(each.field, each.name) for each in gone}

    def kept(field: str, parts: Iterable[_Part], named_by: str) -> list[_Part]:
        return [_undescribed(part, hidden) for part in parts if (field, getattr(part, named_by)) not in names]

    changes: dict[str, object] = {
        "columns": {n: _undescribed(each, hidden) for n, each in said.columns.items() if ("columns", n) not in names},
        "measures": kept("measures", said.measures, "name"),
        "keys": kept("keys", said.keys, "column"),
        "entities": said.entities and kept("entities", said.entities, "name"),
    }
    return _undescribed(
        said.model_copy(update=changes | {field: None for field, name in names if name is None}), hidden
    )


def _undescribed(part: _Part, hidden: Collection[str]) -> _Part:
    return (
        part.model_copy(update={"description": None}) if mentions(getattr(part, "description", None), hidden) else part
    )


def _plan(metric: str, model: DeclaredModel, tables: Sequence[Table]) -> Plan | None:
    try:
        return compile_metric_query(MetricQuery(metrics=[metric]), model, tables).plan
    except QueryError:
        return None
