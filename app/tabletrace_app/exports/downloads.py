"""A whole result as a reply, in the format that was asked for. Memory holds one batch of rows at a time."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, TypeVar

from anyio import CancelScope, to_thread
from fastapi import Depends, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from tabletrace.plans.engine import Engine, Run
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.plans.steps import Plan
from tabletrace.plans.whole import WholeTable
from tabletrace.store.store import Store
from tabletrace.tables.table import Table
from tabletrace_app.backend import CurrentBackend
from tabletrace_app.exports.parquet import write_parquet
from tabletrace_app.exports.text import Rows, json_batches, write_csv, write_json
from tabletrace_app.exports.typed import given_cell
from tabletrace_app.exports.xlsx import write_xlsx
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.results import WholeResult

_T = TypeVar("_T")

FormatName = Literal["json", "csv", "xlsx", "parquet"]
Format = Annotated[FormatName, Query(alias="format")]

MEDIA_TYPES: dict[FormatName, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}


@dataclass(frozen=True)
class Rerun:
    run: Run
    plan: Plan


Content = Rerun | Iterable[Rows]
"""A plan that gives the rows, or batches of rows that are at hand."""

_SHORT_ROWS = 1_000
"""The engine takes about as long to plan a column's text as Python takes to write this many cells."""
_STREAMED = {"json": write_json, "csv": write_csv}
_CHUNK_BYTES = 2**20


class Download(ExitStack):
    """What a reply reads from. It is let go when the reply has ended, and its work stops if the client leaves."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.is_abandoned = False
        self._engine = engine
        self._runs: list[Run] = []

    def open_run(self, tables: Sequence[Table], deadline: float | None = None) -> Run:
        run = self.enter_context(self._engine.open(tables, deadline) if tables else self._engine.open_empty())
        self._runs.append(run)
        if self.is_abandoned:
            run.interrupt()
        return run

    def abandon(self) -> None:
        self.is_abandoned = True
        for run in self._runs:
            run.interrupt()

    def while_wanted(self, items: Iterable[_T]) -> Iterator[_T]:
        for item in items:
            if self.is_abandoned:
                raise Interrupted("the client has left")
            yield item


async def _download(request: Request, backend: CurrentBackend) -> AsyncIterator[Download]:
    held = Download(backend.engine)

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        held.abandon()

    watching = asyncio.create_task(watch())
    try:
        yield held
    except (Interrupted, Refusal):
        if not held.is_abandoned:
            raise
        raise ClientDisconnect from None
    except StepError as error:
        raise Refusal(409, "plan_refused", f"The plan fails on rows past the first: {error.message}") from None
    finally:
        watching.cancel()
        with CancelScope(shield=True):
            await to_thread.run_sync(held.close)


Held = Annotated[Download, Depends(_download)]


def in_every_format(as_json: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """A download, for the OpenAPI document."""
    schemas = {name: {"type": "string", "format": "binary"} for name in ("xlsx", "parquet")}
    schemas |= {"json": {"$ref": f"#/components/schemas/{as_json.__name__}"}, "csv": {"type": "string"}}
    content = {kind: {"schema": schemas[name]} for name, kind in MEDIA_TYPES.items()}
    return {200: {"content": content}, **documented(507)}


def download(
    store: Store,
    held: Download,
    name: str,
    format_name: FormatName,
    head: WholeResult,
    content: Content,
    headers: Mapping[str, str] | None = None,
) -> StreamingResponse:
    """Blocks. `name` goes into a header, so it must be an id and not a user's text."""
    headers = {**(headers or {}), "X-Content-Type-Options": "nosniff"}
    if format_name != "json":
        headers["Content-Disposition"] = f'attachment; filename="{name}.{format_name}"'
    if format_name in _STREAMED:
        chunks = _begun(_STREAMED[format_name](head, _rows(head, content)))
    else:
        # These are finished on disk first, so that a cell which does not fit is refused before the reply has begun.
        try:
            file = held.enter_context(_finished(store, held, format_name, head, content))
        except OSError as error:
            raise Refusal(507, "storage_full", f"The disk has no room for the file: {error.strerror}.") from None
        headers["Content-Length"] = str(os.fstat(file.fileno()).st_size)
        chunks = iter(partial(file.read, _CHUNK_BYTES), b"")
    return StreamingResponse(_until_abandoned(held, chunks), media_type=MEDIA_TYPES[format_name], headers=headers)


def _finished(store: Store, held: Download, format_name: FormatName, head: WholeResult, content: Content) -> BinaryIO:
    if format_name == "parquet":
        return write_parquet(head, _in_engine(held, head, content))
    path = Path(held.enter_context(store.scratch())) / "result.xlsx"
    rows = _rows(head, content)
    batches = map(json.loads, json_batches(rows)) if isinstance(rows, WholeTable) else rows
    write_xlsx(head, held.while_wanted(batches), path)
    return path.open("rb")


def _rows(head: WholeResult, content: Content) -> WholeTable | Iterable[Rows]:
    if not isinstance(content, Rerun):
        return content
    return content.run.whole(content.plan) if head.row_count > _SHORT_ROWS else content.run.stream(content.plan)


def _in_engine(held: Download, head: WholeResult, content: Content) -> WholeTable:
    if isinstance(content, Rerun):
        return content.run.whole(content.plan)
    kinds = [column.type for column in head.columns]
    cells = ([list(map(given_cell, row, kinds)) for row in batch] for batch in content)
    return held.open_run([]).whole_of(len(kinds), cells)


def _begun(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The head and the first rows are made now, since an error can be reported only before the reply has begun."""
    return chain([b"".join(islice(chunks, 2))], chunks)


def _until_abandoned(held: Download, chunks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        yield from held.while_wanted(chunks)
    except Interrupted:
        if not held.is_abandoned:
            raise
