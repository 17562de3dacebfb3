"""A full disk: how it shows in errors, and the room that is kept back for getting out of it."""

import errno
import os
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

# Deleting a chunk of a file logs it twice, as zeros and as the pages that move into its place, and the log may hold
# two more chunks that are still to be copied into the database.
_RESERVE_BYTES = 24 * 2**20
_STEP_BYTES = 2**20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POSTGRES_DISK_FULL = "53100"


def is_disk_full(error: BaseException) -> bool:
    cause = error.orig if isinstance(error, sa.exc.DBAPIError) else error
    if isinstance(cause, OSError):
        return cause.errno in _NO_ROOM
    if isinstance(cause, sqlite3.Error):
        return getattr(cause, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
    if isinstance(error, sa.exc.DBAPIError):
        return getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
    # DuckDB and a reader's process pass on only the system's words.
    return any(os.strerror(number) in str(error) for number in _NO_ROOM)


def is_nearly_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < _STEP_BYTES


class Reserve:
    """A file that holds room beside a SQLite database, which needs some even to delete. A quota defeats it."""

    def __init__(self, database_file: Path) -> None:
        self._path = database_file.with_name(f"{database_file.name}-reserve")
        self._lock = threading.Lock()
        self._borrowers = 0
        self._is_owed = False

    def fill(self) -> bool:
        """Takes as much of its room as there is, and returns whether the disk has more."""
        with self._lock:
            if self._borrowers and self._is_owed:
                return False
            self._is_owed = False
            try:
                with self._path.open("ab", buffering=0) as file:
                    while (missing := self._size() - file.tell()) > 0:
                        # Zeros would take no room where the file system compresses.
                        file.write(os.urandom(min(missing, _STEP_BYTES)))
            except OSError as error:
                if not is_disk_full(error):
                    raise
                return False
        return not is_nearly_full(self._path.parent)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Gives up its room during the block, if the disk is short of it."""
        with self._lock, suppress(FileNotFoundError):
            self._borrowers += 1
            if shutil.disk_usage(self._path.parent).free < self._size():
                self._is_owed = True
                self._path.unlink()
        try:
            yield
        finally:
            with self._lock:
                self._borrowers -= 1
            if self._is_owed:
                self.fill()

    def _size(self) -> int:
        return min(_RESERVE_BYTES, shutil.disk_usage(self._path.parent).total // 4)
