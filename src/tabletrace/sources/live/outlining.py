"""Live tables from a source's catalogue."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import sqlalchemy as sa

from tabletrace.plans.live.warehouse import Warehouse
from tabletrace.settings import Settings
from tabletrace.sources.addresses import Address
from tabletrace.sources.catalogue import Declaration, Selection, declare_table
from tabletrace.sources.collating import find_collations
from tabletrace.sources.dialects.dialect import Dialect, LiveDialect
from tabletrace.sources.errors import not_live
from tabletrace.sources.live.profiling import Outline, profile
from tabletrace.sources.staging import stage
from tabletrace.sources.visiting import visit
from tabletrace.sources.watch import Watch
from tabletrace.tables.collation import Collation
from tabletrace.tables.live import LiveEngine, LiveTable
from tabletrace.tables.table import Table

_LATIN_1 = frozenset(map(chr, range(0xC0, 0x100)))


def read_live(
    source_id: str,
    address: Address,
    warehouse: Warehouse,
    wanted: Sequence[tuple[Selection, str | None]],
    folder: Path,
    settings: Settings,
    watch: Watch,
) -> list[tuple[Table, Declaration]]:
    """As `read_snapshot`, but each table's file has only a sample. Blocks, and raises `TableError`."""
    if address.kind not in get_args(LiveEngine):
        raise not_live(address.kind)
    declared, outlines = [], []
    with visit(address, settings, watch) as dialect:
        assert isinstance(dialect, LiveDialect)
        inspector = sa.inspect(dialect.connection)
        for selection, name in wanted:
            declared.append(each := declare_table(dialect, inspector, selection.table or "", selection.schema))
            table = each.selection.table or ""
            path, columns = dialect.describe(each.selection.schema, table)
            places = {column.name: place for place, column in enumerate(columns)}
            key = tuple(places[column] for column in each.key) if places.keys() >= set(each.key) else ()
            live = LiveTable(source_id=source_id, engine=address.kind, path=path, columns=tuple(columns), key=key)
            collations = _collations(dialect, each, live, folder, settings, watch)
            outlines.append(Outline(" ".join((name or table).split()), live, collations, each.notes))
    with watch.running():
        tables = [profile(each, warehouse, folder / str(place), settings, watch) for place, each in enumerate(outlines)]
    return list(zip(tables, declared, strict=True))


def _collations(
    dialect: Dialect, declared: Declaration, live: LiveTable, folder: Path, settings: Settings, watch: Watch
) -> dict[int, Collation | None]:
    """Found as an import finds them, for the letters of the first rows and the commonest that other rows may have."""
    if not any(column.has_own_collation or column.type == "citext" for column in live.columns):
        return {}
    query = declared.reading([column.name for column in live.columns])
    with dialect.rows(f"{query} LIMIT {settings.source_sample_rows}", None) as rows:
        staged = stage(rows, folder / "letters", settings.upload, watch)
    met = find_collations(dialect, query, staged.columns)
    for column in staged.columns:
        column.characters.update(_LATIN_1)
    # Where only case is ignored, SQL that lowers all letters needs no list of them.
    wider = find_collations(dialect, query, staged.columns)
    return met | {place: each for place, each in wider.items() if each and _ignores_more_than_case(each)}


def _ignores_more_than_case(collation: Collation) -> bool:
    return any(letter.lower() != equal for letter, equal in collation.letters.items())
