"""Definitions and models without what needs a hidden column, value or table. Nothing here reads a cell."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from tabletrace.language.linking.names import definition_of
from tabletrace.plans.definitions import Misfit, find_misfits
from tabletrace.plans.steps import Plan
from tabletrace.policies.masking import BROKEN, MASK, PROSE_FIELDS, SQL_FIELDS, Masker, phrases, rewritten, texts_in
from tabletrace.policies.restrictions import Restriction
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.compiling import compile_metric_query
from tabletrace.query.metrics.defining import names_of
from tabletrace.query.metrics.reading import sound_part
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.semantics.declared import DeclaredModel, Metric, Model, RefusedMetric
from tabletrace.semantics.relationships import is_named
from tabletrace.tables.definitions import ColumnDefinition, Definitions, Key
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
    """The hidden columns' names."""
    names: frozenset[str] = frozenset()
    """What a question may call the hidden columns, and the measures that need them."""
    values: frozenset[str] = frozenset()
    """The texts of the model and the definitions that only hidden cells hold."""
    masked: dict[str, str] = {}
    """What stands for each piece of the model's SQL that names one of those."""

    def applied_to(self, model: DeclaredModel) -> DeclaredModel:
        """An unavailable metric stays as a refusal, so that no raw column answers a question about it."""
        if self == Omissions():
            return model
        spines = [each for each in model.time_spines if f"time_spines.{each.table}" not in self.places]
        models = {n: self._model(n, each) for n, each in model.models.items() if f"models.{n}" not in self.places}
        metrics = {name: self._metric(name, each) for name, each in model.metrics.items()}
        kept = model.model_copy(update={"time_spines": tuple(spines), "models": models, "metrics": metrics})
        return self.undescribed(_with_sql(kept, self.masked))

    def for_queries(self, model: DeclaredModel) -> DeclaredModel:
        """Also without the refusals that are named after a hidden column, which a misspelt name would be offered."""
        seen = self.applied_to(model)
        unnamed = {
            n for n, each in seen.metrics.items() if isinstance(each, RefusedMetric) and mentions(n, self.columns)
        }
        return seen.model_copy(update={"metrics": {n: each for n, each in seen.metrics.items() if n not in unnamed}})

    def undescribed(self, part: _Part) -> _Part:
        """Without the descriptions and notes that name a hidden column or value."""

        def told(prose: str) -> str | None:
            is_hidden = mentions(prose, self.columns) or (self.values and not self.values.isdisjoint(phrases(prose)))
            return None if is_hidden else prose

        return rewritten(part, PROSE_FIELDS, told) if self.columns or self.values else part

    def _model(self, name: str, model: Model) -> Model:
        kept: dict[str, object] = {
            field: {
                key: part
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
        return model.model_copy(update=kept)

    def _metric(self, name: str, metric: Metric) -> Metric:
        if isinstance(metric, RefusedMetric) or f"metrics.{name}" in self.places:
            return RefusedMetric(label=metric.label, synonyms=metric.synonyms, refused=UNAVAILABLE)
        return metric


def _with_sql(model: DeclaredModel, masked: Mapping[str, str]) -> DeclaredModel:
    return rewritten(model, SQL_FIELDS, lambda sql: masked.get(sql, sql)) if masked else model


def omissions_of(model: DeclaredModel, tables: Sequence[Table], seen: Sequence[Table]) -> Omissions:
    """`seen` are the outlines of the tables that a token sees."""
    every, visible = ([column.name for table in each for column in table.columns] for each in (tables, seen))
    if len(every) == len(visible):
        return Omissions()
    kept = {table.name: {column.name for column in table.columns} for table in seen}
    hidden = {c.name for table in tables if table.name in kept for c in table.columns if c.name not in kept[table.name]}
    places = _unsound(model, tables, seen)
    names = {name for t in tables if t.name in kept for name in _called(t, hidden - kept[t.name], visible)}
    for home, each in model.models.items():
        lost = (entry for entry in each.measures.items() if f"models.{home}.measures.{entry[0]}" in places)
        names |= {name for entry in lost for name in names_of(*entry)}
    return Omissions(places=places, columns=frozenset(hidden - set(visible)), names=frozenset(names))


def _called(table: Table, columns: Collection[str], visible: Collection[str]) -> Iterator[str]:
    """Where another table shows a column of the same name, only that of its own table tells them apart."""
    for name in (column.name for column in table.columns if column.name in columns):
        yield from (f"{table.name} {name}" if name in visible else name, *definition_of(table, name).synonyms)


def with_values(
    omissions: Omissions,
    values: Collection[str],
    masker: Masker,
    model: DeclaredModel,
    tables: Sequence[Table],
    seen: Sequence[Table],
) -> Omissions:
    """For a token that may not be told those values."""
    masked = {sql: new for sql in texts_in(model, SQL_FIELDS) if (new := masker.masked(sql, values)) != sql}
    places = _unsound(_with_sql(model, masked), tables, seen) if BROKEN in masked.values() else frozenset()
    return omissions.model_copy(
        update={"places": omissions.places | places, "values": frozenset(values), "masked": masked}
    )


def _unsound(model: DeclaredModel, tables: Sequence[Table], seen: Sequence[Table]) -> frozenset[str]:
    sound = sound_part(model, seen)
    places = {fault.place for fault in sound.unsupported}
    places |= {f"time_spines.{each.table}" for each in model.time_spines if each not in sound.model.time_spines}
    # With one dimension gone, a short name in a filter may have come to mean another.
    places |= {f"metrics.{n}" for n in model.metrics if _plan(n, sound.model, seen) != _plan(n, model, tables)}
    return frozenset(places)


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
    return Omissions(columns=frozenset(hidden)).undescribed(_without(said, gone))


def masked_definitions(table: Table, omissions: Omissions, masker: Masker) -> Definitions:
    """Those of a table, with no hidden value. A measure that cannot do without one is left out."""
    said, values = omissions.undescribed(table.definitions), omissions.values
    if not values:
        return said
    masked = rewritten(said, SQL_FIELDS, lambda sql: masker.masked(sql, values))
    if any(measure.expression == BROKEN for measure in masked.measures):
        broken = list(find_misfits(table, masked.model_copy(update={"measures": said.measures})))
        masked = _without(masked, [each for each in find_misfits(table, masked) if each not in broken])
    if masker.is_live:
        return masked
    return masked.model_copy(update={"columns": {n: _unlisted(each, values) for n, each in masked.columns.items()}})


def _unlisted(column: ColumnDefinition, values: Collection[str]) -> ColumnDefinition:
    changes: dict[str, object] = {}
    if units := column.unit_column:
        factors = {cell: factor for cell, factor in units.factors.items() if cell not in values}
        changes["unit_column"] = units.model_copy(update={"factors": factors})
    if signs := column.sign_column:
        negative = [cell for cell in signs.negative if cell not in values]
        changes["sign_column"] = signs.model_copy(update={"negative": negative or [MASK]})
    return column.model_copy(update=changes)


def _without(said: Definitions, misfits: Iterable[Misfit]) -> Definitions:
    names = {(each.field, each.name) for each in misfits}

    def kept(field: str, parts: Iterable[_Part], named_by: str) -> list[_Part]:
        return [part for part in parts if (field, getattr(part, named_by)) not in names]

    changes: dict[str, object] = {
        "columns": {name: each for name, each in said.columns.items() if ("columns", name) not in names},
        "measures": kept("measures", said.measures, "name"),
        "keys": kept("keys", said.keys, "column"),
        "entities": said.entities and kept("entities", said.entities, "name"),
    }
    return said.model_copy(update=changes | {field: None for field, name in names if name is None})


def _plan(metric: str, model: DeclaredModel, tables: Sequence[Table]) -> Plan | None:
    try:
        return compile_metric_query(MetricQuery(metrics=[metric]), model, tables).plan
    except QueryError:
        return None
