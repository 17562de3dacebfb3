"""Finished work, written as it comes, so that a run can go on after an interruption."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Generic, Protocol, Self, TypeVar

from pydantic import BaseModel

from tabletrace.evaluation.errors import EvaluationError
from tabletrace.result import Failure

OUTAGES = frozenset({"model_unavailable", "model_not_found", "too_many_attempts"})
"""Failures that say nothing about the question. The next run asks again."""

_OUTAGES_IN_A_ROW = 10


class JournalEntry(BaseModel):
    error: Failure | None = None

    @property
    def met_outage(self) -> bool:
        return self.error is not None and self.error.code in OUTAGES


_Entry = TypeVar("_Entry", bound=JournalEntry)


class ProgressCallback(Protocol):
    def __call__(self, done: int, total: int) -> None: ...


def key_of(*parts: object) -> str:
    """Names a piece of work by all that its result depends on."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


class Journal(Generic[_Entry]):
    """The file lasts only while its run is unfinished, so a finished run's answers are never taken for new ones."""

    def __init__(self, path: Path, shape: type[_Entry], *, fresh: bool = False) -> None:
        self._path = path
        self._entries: dict[str, _Entry] = {}
        self.resumed = 0
        """How many results came from an earlier run."""
        self.outages = 0
        if fresh:
            path.unlink(missing_ok=True)
        self._file = path.open("a+b")
        self._file.seek(0)
        line = b"\n"
        for line in self._file:
            try:
                key, fields = json.loads(line)
                self._entries[key] = shape.model_validate(fields)
            except (ValueError, TypeError):
                # A killed run leaves half a line. That work is done again.
                continue
        if not line.endswith(b"\n"):
            self._file.write(b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def is_empty(self) -> bool:
        return not self._entries

    def finish(self) -> None:
        """Ends the run, unless an outage left work for the next."""
        self._file.close()
        if not self.outages:
            self._path.unlink(missing_ok=True)

    async def complete(
        self, work: Mapping[str, Callable[[], Awaitable[_Entry]]], concurrency: int, progress: ProgressCallback
    ) -> list[_Entry]:
        """Does the work that has no entry yet, and gives every entry in the work's order."""
        done = {key: self._entries[key] for key in work if key in self._entries}
        self.resumed += len(done)
        waiting = iter([key for key in work if key not in done])
        in_a_row = 0

        async def take_turns() -> None:
            nonlocal in_a_row
            for key in waiting:
                done[key] = entry = await work[key]()
                if entry.met_outage and entry.error:
                    self.outages += 1
                    in_a_row += 1
                    if in_a_row >= _OUTAGES_IN_A_ROW:
                        raise EvaluationError(f"{entry.error.detail} The same command goes on from here.")
                else:
                    in_a_row = 0
                    self._write(key, entry)
                progress(len(done), len(work))

        progress(len(done), len(work))
        lanes = [asyncio.create_task(take_turns()) for _ in range(concurrency)]
        try:
            await asyncio.gather(*lanes)
        except Exception:
            for lane in lanes:
                lane.cancel()
            raise
        finally:
            await asyncio.wait(lanes)
        return [done[key] for key in work]

    def _write(self, key: str, entry: _Entry) -> None:
        self._entries[key] = entry
        self._file.write(json.dumps([key, entry.model_dump(mode="json")]).encode() + b"\n")
        self._file.flush()
