"""A whole result as a reply, in the format that was asked for. Memory holds one batch of rows at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from tabletrace.store.store import Store
from tabletrace_app.exports.parquet import write_parquet
from tabletrace_app.exports.text import Rows, WholeResult, write_csv, write_json
from tabletrace_app.exports.xlsx import write_xlsx
from tabletrace_app.problems import Refusal, documented

FormatName = Literal["json", "csv", "xlsx", "parquet"]
Format = Annotated[FormatName, Query(alias="format")]

MEDIA_TYPES: dict[FormatName, str] = {
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}

_STREAMED = {"json": write_json, "csv": write_csv}
# These are finished on disk first, so that a cell which does not fit is refused before the reply has begun.
_SPOOLED: dict[str, Callable[[WholeResult, Iterable[Rows], Path], None]] = {
    "xlsx": write_xlsx,
    "parquet": write_parquet,
}
_CHUNK_BYTES = 2**18


def _held() -> Iterator[ExitStack]:
    with ExitStack() as held:
        yield held


Held = Annotated[ExitStack, Depends(_held)]
"""What a reply reads from. It is let go when the reply has ended, even if the client leaves halfway."""


def in_every_format(as_json: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    """A download, for the OpenAPI document."""
    schemas: dict[str, dict[str, str]] = {name: {"type": "string", "format": "binary"} for name in _SPOOLED}
    schemas |= {"json": {"$ref": f"#/components/schemas/{as_json.__name__}"}, "csv": {"type": "string"}}
    content = {kind: {"schema": schemas[name]} for name, kind in MEDIA_TYPES.items()}
    return {200: {"content": content}, **documented(507)}


def download(
    store: Store,
    held: ExitStack,
    name: str,
    format_name: FormatName,
    head: WholeResult,
    batches: Iterable[Rows],
    headers: Mapping[str, str] | None = None,
) -> StreamingResponse:
    """Blocks. `name` goes into a header, so it must be an id and not a user's text."""
    headers = {**(headers or {}), "X-Content-Type-Options": "nosniff"}
    if format_name != "json":
        headers["Content-Disposition"] = f'attachment; filename="{name}.{format_name}"'
    if format_name in _STREAMED:
        content = _STREAMED[format_name](head, batches)
    else:
        try:
            path = Path(held.enter_context(store.scratch())) / f"result.{format_name}"
            _SPOOLED[format_name](head, batches, path)
        except OSError as error:
            raise Refusal(507, "storage_full", f"The data folder has no room for the file: {error.strerror}.") from None
        headers["Content-Length"] = str(path.stat().st_size)
        content = iter(partial(held.enter_context(path.open("rb")).read, _CHUNK_BYTES), b"")
    return StreamingResponse(content, media_type=MEDIA_TYPES[format_name], headers=headers)
