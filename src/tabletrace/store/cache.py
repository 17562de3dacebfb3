"""Tables' files on local disk, by content hash. Several processes can share the folder."""

import os
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from tabletrace.semantics.resolving import stored_form
from tabletrace.store.files import Files, StoredFile
from tabletrace.store.tables import Tables, TableVersion
from tabletrace.tables.table import Table

if sys.platform != "win32":
    import fcntl


class TableCache:
    """Past its cap it drops the files that were used longest ago, but never one that is in use."""

    def __init__(self, files: Files, tables: Tables, folder: Path, scratch: Path, cap_bytes: int) -> None:
        self._files = files
        self._tables = tables
        self._folder = folder
        self._scratch = scratch
        self._cap_bytes = cap_bytes
        self._added_bytes = 0
        # Jobs that want the same large file wait for one copy, and other files are seldom held up.
        self._fetching = [threading.Lock() for _ in range(64)]

    @contextmanager
    def opened(self, versions: Sequence[TableVersion]) -> Iterator[list[Table]]:
        """The tables, with their files on disk until the block ends."""
        with ExitStack() as held:
            for version in versions:
                held.enter_context(self._hold(version.file))
            yield self.described([self._with_model(version) for version in versions])

    def _with_model(self, version: TableVersion) -> TableVersion:
        if version.inferred is None:
            version = replace(version, inferred=stored_form(*self.described([version])))
            self._tables.keep_inferred(version)
        return version

    def described(self, versions: Sequence[TableVersion]) -> list[Table]:
        """The tables, for work that needs only their schemas: their files may not be on disk."""
        return [version.at(self._path(version.file.content_hash)) for version in versions]

    def keep(self, tables: Sequence[Table]) -> None:
        """Takes over files that have just been stored, to spare reading them back."""
        for table in tables:
            target = self._path(table.content_hash)
            # The upload has succeeded by now, and a file that is missing here is fetched when it is needed.
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                if not target.exists():
                    self._added_bytes += table.path.rename(target).stat().st_size
        self._trim_if_due()

    def _trim_if_due(self) -> None:
        """Trimming looks at every file, so it waits until this process has added a hundredth of the cap."""
        if self._added_bytes > self._cap_bytes // 100:
            self.trim()

    def trim(self) -> None:
        self._added_bytes = 0
        entries = []
        for path in self._folder.glob("*.parquet"):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        excess = sum(size for _, size, _ in entries) - self._cap_bytes
        for _, size, path in sorted(entries):
            if excess <= 0:
                return
            if remove_if_idle(path):
                excess -= size

    def forget_deleted(self, among: Sequence[str] | None = None) -> None:
        """Drops the files that the database no longer has: all of them, or those with these content hashes."""
        if among is None:
            among = [path.stem for path in self._folder.glob("*.parquet")]
        for content_hash in set(among) - self._files.held_among(among):
            remove_if_idle(self._path(content_hash))

    def _path(self, content_hash: str) -> Path:
        return self._folder / f"{content_hash}.parquet"

    def _hold(self, file: StoredFile) -> BinaryIO:
        path = self._path(file.content_hash)
        fetched = False
        with self._fetching[hash(file.content_hash) % len(self._fetching)]:
            while (handle := open_shared(path, file.size)) is None:
                self._fetch(file, path)
                fetched = True
        if fetched:
            self._added_bytes += file.size
            self._trim_if_due()
        return handle

    def _fetch(self, file: StoredFile, path: Path) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            partial = Path(folder) / path.name
            with partial.open("wb") as target:
                self._files.copy(file, target)
            shutil.move(partial, path)


def open_shared(path: Path, size: int) -> BinaryIO | None:
    """Opens a file so that no process drops it; None if it is missing or is not whole."""
    with ExitStack() as on_failure, suppress(FileNotFoundError):
        handle = on_failure.enter_context(path.open("rb"))
        if sys.platform != "win32":
            fcntl.flock(handle, fcntl.LOCK_SH)
        status = os.fstat(handle.fileno())
        # It may have been dropped between the opening and the lock.
        if status.st_size == size and os.path.samestat(status, path.stat()):
            os.utime(path, ns=(time.time_ns(),) * 2)
            on_failure.pop_all()
            return handle
    return None


def remove_if_idle(path: Path) -> bool:
    try:
        if sys.platform == "win32":
            # Windows itself refuses to delete an open file.
            path.unlink()
        else:
            with path.open("rb") as handle:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
    except OSError:
        return False
    return True
