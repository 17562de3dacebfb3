"""Reading a source's table or query as a table."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa

from tabletrace.settings import Settings
from tabletrace.sources.addresses import Address
from tabletrace.sources.building import build_table
from tabletrace.sources.catalogue import Declaration, Selection, declare_table
from tabletrace.sources.collating import find_collations
from tabletrace.sources.dialects.dialect import Dialect
from tabletrace.sources.errors import query_refused
from tabletrace.sources.staging import stage
from tabletrace.sources.visiting import visit
from tabletrace.sources.watch import Watch
from tabletrace.tables.grid import Upload
from tabletrace.tables.options import NO_HINTS
from tabletrace.tables.table import Table

# Only the comments that all three databases end at the same place: PostgreSQL nests them, and ends a line at a CR.
_READS = re.compile(r"(?:[\s(]|--[^\r\n]*\r?\n|/\*(?:(?!/\*|\*/).)*\*/)*+(?:select|with|values)\b", re.I | re.S)


def read_source(
    address: Address, selection: Selection, name: str | None, folder: Path, settings: Settings, watch: Watch
) -> tuple[Table, Declaration]:
    """Writes the table's file in `folder`, with others that the caller removes. Blocks, and raises `TableError`."""
    return read_snapshot(address, [(selection, name)], folder, settings, watch)[0]


def read_snapshot(
    address: Address,
    wanted: Sequence[tuple[Selection, str | None]],
    folder: Path,
    settings: Settings,
    watch: Watch,
    *,
    in_utc: bool = False,
) -> list[tuple[Table, Declaration]]:
    """Several selections, each with its name, as they all were at one moment."""
    limits, paths = settings.upload, [folder / str(place) / "rows" for place in range(len(wanted))]
    with visit(address, settings, watch) as dialect:
        if in_utc:
            dialect.use_utc()
        inspector = sa.inspect(dialect.connection)
        declarations = [_declare(dialect, inspector, selection) for selection, _ in wanted]
        staged = []
        for declaration, path in zip(declarations, paths, strict=True):
            path.parent.mkdir(exist_ok=True)
            with dialect.rows(declaration.query, declaration.selection.table) as rows:
                staged.append(stage(rows, path, limits, watch))
        # After all the rows, since a source that refuses this question may end the transaction.
        collations = [
            find_collations(dialect, declaration.query, each.columns)
            for declaration, each in zip(declarations, staged, strict=True)
        ]
        watch.check()
    read = []
    for place, ((_, given), declaration, path) in enumerate(zip(wanted, declarations, paths, strict=True)):
        name = " ".join((given or declaration.selection.table or "").split()) or "query"
        upload = Upload(path, name, path.parent, NO_HINTS, limits, time.monotonic() + limits.max_seconds)
        read.append((build_table(staged[place], collations[place], name, declaration.notes, upload), declaration))
    return read


def _declare(dialect: Dialect, inspector: sa.Inspector, selection: Selection) -> Declaration:
    if selection.table is not None:
        return declare_table(dialect, inspector, selection.table, selection.schema)
    query = selection.query or ""
    if not _READS.match(query) or "\0" in query:
        raise query_refused("A query must be one statement that begins with SELECT, WITH or VALUES.")
    dialect.check(query)
    return Declaration(selection, query)
