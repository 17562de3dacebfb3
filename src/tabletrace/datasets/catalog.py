"""What can be asked of a dataset, said briefly enough for a language model's context."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel, Field

from tabletrace.datasets.contents import Contents
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.codes import labels_in
from tabletrace.query.metrics.defining import column_named, models_by_table
from tabletrace.query.metrics.formulas import roots_of
from tabletrace.query.metrics.reach import METRIC_TIME, Reach
from tabletrace.query.metrics.templates import parsed
from tabletrace.semantics.declared import Dimension, RefusedMetric
from tabletrace.tables.table import Table

_MOST_METRICS = 100
_MOST_TABLES = 50
_MOST_NAMES = 100
_LONGEST_VALUE = 80


class CatalogMetric(BaseModel):
    name: str
    description: str | None = None
    unit: str | None = None
    of: list[str] = Field(description="Keys of `dimensions`. It is grouped and filtered by the names that all have.")


class Catalog(BaseModel):
    id: str
    name: str
    notes: str | None = None
    metrics: list[CatalogMetric]
    dimensions: dict[str, list[str]] = Field(description="By the rows that metrics measure, the nearest first.")
    values: dict[str, list[str]] = Field(description="All those of each dimension that has few, by its name's end.")
    tables: dict[str, list[str]] = Field(description="The names of each one's columns.")
    truncated: bool = Field(description="Whether any list was cut. Narrow it with `q`.")


def catalog_of(contents: Contents, name: str, words: str | None = None) -> Catalog:
    """With `words`, only the metrics and tables whose names or descriptions hold them all. Blocks."""
    model, wanted = contents.model, (words or "").casefold().split()
    reach, homes = Reach(model), models_by_table(model, contents.tables)

    def is_wanted(*texts: str | None) -> bool:
        return all(word in " ".join(filter(None, texts)).casefold() for word in wanted)

    metrics = []
    for key, each in model.metrics.items():
        if not isinstance(each, RefusedMetric) and is_wanted(key, each.label, each.description, *each.synonyms):
            with suppress(QueryError):
                of = list(dict.fromkeys(root.model for root in roots_of(reach, key)))
                metrics.append(CatalogMetric(name=key, description=each.description, unit=each.unit, of=of))
    dimensions, values = dict[str, list[str]](), dict[str, list[str]]()
    for root in dict.fromkeys(root for metric in metrics[:_MOST_METRICS] for root in metric.of):
        dimensions[root] = [METRIC_TIME] * bool(model.models[root].time)
        for parts, home in _dimensions(reach, root):
            dimensions[root].append("__".join(parts))
            if home in homes and (few := _values(homes[home], parts[-1], model.models[home].dimensions[parts[-1]])):
                values["__".join(parts[-2:])] = few
    tables = {t.name: [c.name for c in t.columns] for t in contents.tables}
    tables = {table: columns for table, columns in tables.items() if is_wanted(table, *columns)}
    is_cut = any(len(names) > _MOST_NAMES for names in (*dimensions.values(), *tables.values()))
    return Catalog(
        id=contents.dataset_id,
        name=name,
        notes=model.notes,
        metrics=metrics[:_MOST_METRICS],
        dimensions={root: names[:_MOST_NAMES] for root, names in dimensions.items()},
        values=values,
        tables={table: tables[table][:_MOST_NAMES] for table in list(tables)[:_MOST_TABLES]},
        truncated=is_cut or len(metrics) > _MOST_METRICS or len(tables) > _MOST_TABLES,
    )


def _dimensions(reach: Reach, root: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """The parts of each one's name, and its model."""
    for links, item in reach.items(root):
        if item.kind == "dimension":
            yield (*links, item.name), item.path[-1].model if item.path else root


def _values(table: Table, name: str, dimension: Dimension) -> list[str]:
    """Those that its cells hold, if the profile has them all."""
    coded = labels_in(parsed(dimension.expr)) if dimension.expr else None
    column = column_named(table, coded[0].name, None) if coded else column_named(table, name, dimension.expr)
    if column is None or column.type != "text" or column.distinct_count > len(column.examples):
        return []
    cells = {coded[1][cell] for cell in column.examples if cell in coded[1]} if coded else column.examples
    return sorted(cells) if all(len(cell) <= _LONGEST_VALUE for cell in cells) else []
