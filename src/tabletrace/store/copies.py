"""Confined copies in the cache of tables. They share its folder and its cap, and one that is missing is made."""

import hashlib
import json
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from pydantic import JsonValue

from tabletrace.plans.live.warehouse import Warehouses
from tabletrace.policies.conditions import live_conditions
from tabletrace.policies.confinement import Confinement, digest
from tabletrace.policies.copying import confined_copy
from tabletrace.semantics.scanning import connected, data_rows
from tabletrace.settings import Settings
from tabletrace.sources.live.confining import confined_profile
from tabletrace.store.cache import TableCache, open_shared, remove_if_idle
from tabletrace.store.errors import Conflict
from tabletrace.store.files import Files, StoredFile
from tabletrace.store.tables import Tables, TableVersion
from tabletrace.tables.database import file_literal, light_connection, literal
from tabletrace.tables.grid import Upload
from tabletrace.tables.options import NO_HINTS
from tabletrace.tables.table import Schema, Table

_FORMAT = 1
"""Raise it when copies are made in another way, so that those on disk are not used."""
_REMEMBERED_FOOTERS = 1_024
_MARK = "-"
"""In a copy's name, it follows the content hash of its table."""
_MAKING = "~"
"""A live table's profile may come out otherwise when it is made again, so what follows this tells them apart."""


@dataclass(frozen=True)
class _CopyFile(StoredFile):
    """A file that no database holds, with all that it takes to make it."""

    workspace: str
    name: str
    confinement: Confinement = field(compare=False)


class ConfiningCache(TableCache):
    def __init__(self, files: Files, tables: Tables, scratch: Path, warehouses: Warehouses, settings: Settings) -> None:
        super().__init__(files, tables, settings.data_dir / "cache", scratch, settings.cache_bytes)
        self.warehouses, self._settings = warehouses, settings
        self._making = [threading.Lock() for _ in range(64)]
        self._footer = lru_cache(_REMEMBERED_FOOTERS)(self._read_footer)

    def confined(self, workspace: str, version: TableVersion, confinement: Confinement) -> TableVersion:
        """What a token has in place of that version. It opens as any other does.

        Every table that a token reads comes through here. A `Restriction` says which rows and columns, and reads none.
        """
        seen = (
            name for name, each in confinement.tables.items() if each.id == version.id and not each.restriction.closed
        )
        if (name := next(seen, None)) is None or confinement.tables[name].content_hash != version.file.content_hash:
            raise Conflict("table_changed", "A table changed while the request was being accepted. Ask again.")
        if confinement.tables[name].restriction.is_whole:
            if live := version.schema.live:
                return replace(version, schema=version.schema.model_copy(update={"live": live.narrowed([])}))
            return version
        needed = confinement.of([name])
        parts = {each: table.model_dump(exclude={"id", "version"}) for each, table in needed.tables.items()}
        content_hash = f"{version.file.content_hash}{_MARK}{digest(_FORMAT, name, parts, needed.attributes)}"
        file = _CopyFile("", content_hash, 0, workspace, name, needed)
        if version.schema.live:
            with self._hold(file) as held:
                file = replace(file, content_hash=f"{content_hash}{_MAKING}{_stamp(held)}")
        schema, inferred = self._footer(file)
        return replace(version, schema=schema, file=file, inferred=inferred).called(version.schema.name)

    def _path(self, content_hash: str) -> Path:
        return super()._path(content_hash.partition(_MAKING)[0])

    def _read_footer(self, file: _CopyFile) -> tuple[Schema, dict[str, JsonValue]]:
        with self._hold(file), light_connection() as connection:
            footer = f"parquet_kv_metadata({file_literal(self._path(file.content_hash))})"
            kept = dict(connection.execute(f"SELECT decode(key), decode(value) FROM {footer}").fetchall())
        return Schema.model_validate_json(kept["schema"]), json.loads(kept["inferred"])

    def forget_deleted(self, among: Sequence[str] | None = None) -> None:
        """A copy goes with the version that it was made from."""
        names = [path.stem for path in self._folder.glob("*.parquet")] if among is None or among else []
        origins = {name: name.partition(_MARK)[0] for name in names}
        wanted = list({*origins.values()} if among is None else among)
        gone = set(wanted) - self._files.held_among(wanted)
        for name in (name for name, origin in origins.items() if origin in gone):
            remove_if_idle(self._path(name))

    def _hold(self, file: StoredFile) -> BinaryIO:
        if not isinstance(file, _CopyFile):
            return super()._hold(file)
        path, handle = self._path(file.content_hash), None
        with self._making[hash(path) % len(self._making)]:
            while handle is None:
                if not path.exists():
                    self._make(file, path)
                with suppress(FileNotFoundError):
                    handle = open_shared(path, path.stat().st_size)
        self._trim_if_due()
        return handle

    def _make(self, file: _CopyFile, path: Path) -> None:
        pins = file.confinement.tables
        versions = [self._tables.get(file.workspace, each.id, each.version).content for each in pins.values()]
        self._scratch.mkdir(parents=True, exist_ok=True)
        with self.opened(versions) as tables, tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            limits, named = self._settings.upload, dict(zip(pins, tables, strict=True))
            deadline = time.monotonic() + limits.max_seconds
            upload = Upload(tables[0].path, file.name, Path(folder), NO_HINTS, limits, deadline)
            if (table := named[file.name]).live:
                conditions, hidden = (
                    live_conditions(file.name, file.confinement, named),
                    pins[file.name].restriction.hidden,
                )
                copy = confined_profile(table, conditions, hidden, self.warehouses, upload.scratch, self._settings)
            else:
                copy = confined_copy(file.name, file.confinement, named, upload)
            _write_with_footer(copy, target := upload.new_path())
            self._added_bytes += target.stat().st_size
            shutil.move(target, path)


def _stamp(file: BinaryIO) -> str:
    """A hash of its end, where Parquet keeps the footer, which sums up the rest."""
    file.seek(-8, os.SEEK_END)
    file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
    return hashlib.sha256(file.read()).hexdigest()[:16]


def _write_with_footer(copy: Table, target: Path) -> None:
    """Its schema and its inferred model go in the file, so that they are dropped and erased with its cells."""
    footer = f"{{schema: {literal(copy.schema.model_dump_json())}, inferred: {literal(json.dumps(copy.inferred))}}}"
    rows = f"SELECT {', '.join(copy.fields)} {data_rows(copy)}"
    with connected([copy]) as connection:
        options = f"FORMAT parquet, PARQUET_VERSION v2, KV_METADATA {footer}"
        connection.execute(f"COPY ({rows}) TO {literal(target)} ({options})")
