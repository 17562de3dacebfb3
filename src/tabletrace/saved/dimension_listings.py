"""The values that a saved analysis lists of its dimensions. A run takes in their new spellings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.plans.engine import Run
from tabletrace.plans.parsing import bare
from tabletrace.plans.steps import Select, Step
from tabletrace.query.analyses.tree import Among, Analysis
from tabletrace.query.metrics.compiling import new_writer
from tabletrace.query.metrics.reach import Item, Root
from tabletrace.query.metrics.rows import Rows
from tabletrace.query.metrics.templates import parsed
from tabletrace.query.metrics.writing import column_sql
from tabletrace.query.walking import find, rewritten
from tabletrace.saved.listings import MOST_OMITTED, listings_of, omitted_cells, outgrown
from tabletrace.saved.template import Listing
from tabletrace.semantics.spellings import spelling_key
from tabletrace.tables.table import Table


def find_dimension_listings(
    run: Run, analysis: Analysis, catalog: Catalog, tables: Sequence[Table], question: str
) -> Iterator[Listing]:
    """Each has a model and a dimension in place of a table and a column. Blocks."""
    lists = defaultdict(list)
    for each in find(analysis, Among):
        if each.values and all(isinstance(value, str) for value in each.values):
            lists[each.field.model, each.field.name].append(tuple(map(str, each.values)))
    for (model, name), listed in lists.items():
        if cells := _cells(catalog, tables, model, name):
            yield from listings_of(run, cells, model, name, listed, question)


def with_new_spellings(
    run: Run, analysis: Analysis, catalog: Catalog, tables: Sequence[Table], listings: Sequence[Listing]
) -> Analysis:
    """Raises SavedError for any other new value that belongs in one of its lists. Blocks."""
    added: dict[tuple[object, ...], list[str]] = {}
    for listing in listings:
        cells = _cells(catalog, tables, listing.table, listing.column)
        new, keys = omitted_cells(run, cells, listing) if cells else [], set(map(spelling_key, listing.values))
        if (others := [cell for cell in new if spelling_key(cell) not in keys]) or len(new) == MOST_OMITTED:
            raise outgrown(listing, others or new)
        added[listing.table, listing.column, *listing.values] = new

    def widened(node: object) -> Among | None:
        if isinstance(node, Among) and (new := added.get((node.field.model, node.field.name, *node.values))):
            return replace(node, values=(*node.values, *new))
        return None

    return rewritten(analysis, widened)


def _cells(catalog: Catalog, tables: Sequence[Table], model: str, name: str) -> list[Step]:
    """The steps that give a dimension's values. There are none where its own CASE says what those are."""
    table = catalog.models_on(tables).get(model)
    dimension = table and catalog.declared.models[model].dimensions.get(name)
    if not dimension or dimension.grain or (dimension.expr and isinstance(bare(parsed(dimension.expr)), exp.Case)):
        return []
    writer = new_writer(catalog.outline.reach, tables)
    rows = Rows.of(writer, Root(model))
    rows.then(Select(columns=[column_sql(rows.sql(Item("dimension", name)), name)], distinct=True))
    return writer.steps
