"""Parquet files in the database, in chunks, so that no more than a chunk is ever in memory.

Each chunk is written or removed in a transaction of its own, since on SQLite one long write would hold up every job.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from typing import BinaryIO

import sqlalchemy as sa
from pydantic import JsonValue

from tabletrace.semantics.resolving import stored_form
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.errors import NotFound
from tabletrace.store.ids import new_id
from tabletrace.store.schema import file_chunks, files, table_versions
from tabletrace.tables.table import Schema, Table

CHUNK_BYTES = 4 * 2**20

_UNUSED = ~sa.exists().where(table_versions.c.file_id == files.c.id)


@dataclass(frozen=True)
class StoredFile:
    id: str
    content_hash: str
    size: int


@dataclass(frozen=True)
class Staged:
    """A table whose file is in the database, and which no version uses yet."""

    schema: Schema
    file: StoredFile
    inferred: dict[str, JsonValue]


class Files:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def staged(self, workspace: str, tables: Sequence[Table]) -> Iterator[list[Staged]]:
        """Stores the tables' files, and afterwards removes those that the block did not make into versions."""
        staged = [
            Staged(
                table.schema,
                StoredFile(new_id("file"), table.content_hash, table.path.stat().st_size),
                stored_form(table),
            )
            for table in tables
        ]
        try:
            for table, entry in zip(tables, staged, strict=True):
                with table.path.open("rb") as source:
                    self._write(workspace, entry.file, source)
            yield staged
        finally:
            self.remove_unused([entry.file.id for entry in staged])

    def _write(self, workspace: str, file: StoredFile, source: BinaryIO) -> None:
        for position, data in enumerate(iter(lambda: source.read(CHUNK_BYTES), b"")):
            with self._database.writing() as connection:
                if position == 0:
                    connection.execute(files.insert(), {**vars(file), "workspace_id": workspace, "created_at": now()})
                chunk = {"file_id": file.id, "position": position, "workspace_id": workspace, "data": data}
                connection.execute(file_chunks.insert(), chunk)

    def copy(self, file: StoredFile, target: BinaryIO) -> None:
        copied = 0
        for position in count():
            if copied >= file.size:
                return
            with self._database.reading() as connection:
                data = connection.scalar(sa.select(file_chunks.c.data).filter_by(file_id=file.id, position=position))
            if data is None:
                raise NotFound("table_deleted", "The table was deleted while it was being read.")
            copied += target.write(data)

    def remove_unused(self, ids: Collection[str]) -> list[str]:
        """Returns the content hashes of the files that it removed."""
        return self._remove(files.c.id.in_(ids)) if ids else []

    def remove_abandoned(self, age: timedelta) -> None:
        """Removes what a process left when it died between storing a file and using it."""
        self._remove(files.c.created_at < now() - age)

    def _remove(self, condition: sa.ColumnElement[bool]) -> list[str]:
        with self._database.reading() as connection:
            unused = connection.execute(sa.select(files).where(condition, _UNUSED)).all()
        for file in unused:
            with self._database.making_room():
                for position in range(1, math.ceil(file.size / CHUNK_BYTES)):
                    with self._database.writing() as connection:
                        connection.execute(file_chunks.delete().filter_by(file_id=file.id, position=position))
                with self._database.writing() as connection:
                    connection.execute(files.delete().filter_by(id=file.id))
        return [file.content_hash for file in unused]

    def held_among(self, content_hashes: Sequence[str]) -> set[str]:
        held: set[str] = set()
        with self._database.reading() as connection:
            for start in range(0, len(content_hashes), 500):
                batch = content_hashes[start : start + 500]
                held.update(connection.scalars(sa.select(files.c.content_hash).where(files.c.content_hash.in_(batch))))
        return held
