"""A live table with only some of its rows and columns, described as if the rest had never been there."""

from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path

from tabletrace.plans.live.tables import DIALECTS, among, reading, rows_of
from tabletrace.plans.live.warehouse import Warehouses, discreetly
from tabletrace.semantics.spellings import key_sql, spelling_key
from tabletrace.settings import Settings
from tabletrace.sources.live.profiling import Outline, profile
from tabletrace.sources.watch import Watch
from tabletrace.tables.live import CELL, Condition, LiveTable
from tabletrace.tables.table import Table


def confined_profile(
    table: Table,
    conditions: Sequence[Condition],
    hidden: Collection[str],
    warehouses: Warehouses,
    folder: Path,
    settings: Settings,
) -> Table:
    """The rows that meet all the conditions, without the `hidden` columns, which the conditions may still test.

    Every query of the new table has the conditions, so no plan can step round them. Its sample, which is written in
    `folder`, and its inferred model are read through them too. Blocks, and raises `TableError`.
    """
    assert table.live is not None
    places = [place for place, column in enumerate(table.columns) if column.name not in hidden]
    key = tuple(map(places.index, table.live.key)) if set(table.live.key) <= set(places) else ()
    columns = tuple(table.live.columns[place] for place in places)
    live = table.live.narrowed(conditions).model_copy(update={"columns": columns, "key": key})
    collations = {new: collation for new, old in enumerate(places) if (collation := table.columns[old].collation)}
    watch = Watch(settings.source_timeout_seconds)
    with discreetly(), watch.running():
        return profile(Outline(table.name, live, dict(collations)), warehouses(live.source_id), folder, settings, watch)


def texts_beyond_profile(warehouses: Warehouses, live: LiveTable, texts: frozenset[str]) -> set[str]:
    """Those that the source has, whatever their case and spacing, in a column whose values are not all known."""
    dialect, found = DIALECTS[live.engine], set[str | None]()
    varied = [each for each in live.columns if not each.has_all_values and reading(dialect, each).kind == "text"]
    for column in varied if texts else ():
        cell = reading(dialect, column, sql=key_sql(CELL))
        sql = f"SELECT DISTINCT {cell.text} FROM {rows_of(live)} WHERE {among(dialect, cell, map(spelling_key, texts))}"
        with (
            discreetly(),
            warehouses(live.source_id).session(lambda: None) as session,
            closing(session.rows(sql, None)) as batches,
        ):
            found |= {key for batch in batches for (key,) in batch}
    return {text for text in texts if spelling_key(text) in found}
