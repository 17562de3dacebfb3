"""Reading a source's table or query as a table."""

import re
import time
from pathlib import Path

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
    limits, path = settings.upload, folder / "rows"
    with visit(address, settings, watch) as dialect:
        declaration = _declare(dialect, selection)
        with dialect.rows(declaration.query, declaration.selection.table) as rows:
            staged = stage(rows, path, limits, watch)
        collations = find_collations(dialect, declaration.query, staged.columns)
        watch.check()
    name = " ".join((name or declaration.selection.table or "").split()) or "query"
    upload = Upload(path, name, folder, NO_HINTS, limits, time.monotonic() + limits.max_seconds)
    return build_table(staged, collations, name, declaration.notes, upload), declaration


def _declare(dialect: Dialect, selection: Selection) -> Declaration:
    if selection.table is not None:
        return declare_table(dialect.connection, selection.table, selection.schema)
    query = selection.query or ""
    if not _READS.match(query) or "\0" in query:
        raise query_refused("A query must be one statement that begins with SELECT, WITH or VALUES.")
    dialect.check(query)
    return Declaration(selection, query)
