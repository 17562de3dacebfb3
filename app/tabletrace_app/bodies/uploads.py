"""An upload on its way from the request to a file on disk."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from anyio import to_thread
from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from tabletrace_app.bodies.limits import limited
from tabletrace_app.problems import Refusal

_BATCH_BYTES = 2**20
_FORM_OVERHEAD_BYTES = 2**16


@dataclass(frozen=True)
class ReceivedFile:
    path: Path
    filename: str | None
    is_json: bool = False
    fields: dict[str, str] = field(default_factory=dict)


async def receive(request: Request, folder: Path, limit: int) -> ReceivedFile:
    """Streams a raw body, or a form's `file`, into the folder."""
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    too_large = Refusal(413, "upload_too_large", f"The upload is larger than the limit of {limit:,} bytes.")
    path = folder / "upload"
    with path.open("wb") as target:
        is_form = media_type.lower() == b"multipart/form-data"
        form = _Form(parameters.get(b"boundary"), target, limit, too_large) if is_form else None
        sink = form or target
        batch = bytearray()
        async for chunk in limited(request, limit + _FORM_OVERHEAD_BYTES * is_form, too_large):
            batch += chunk
            if len(batch) >= _BATCH_BYTES:
                await to_thread.run_sync(sink.write, bytes(batch))
                batch.clear()
        await to_thread.run_sync(sink.write, bytes(batch))
    return form.upload(path) if form else ReceivedFile(path, None, is_json=media_type.lower().endswith(b"json"))


def _malformed(cause: str) -> Refusal:
    return Refusal(422, "malformed_form", f"The multipart body {cause}.")


class _Form:
    """Writes the part called `file` to disk as it arrives, and keeps the other fields."""

    def __init__(self, boundary: bytes | None, target: BinaryIO, limit: int, too_large: Refusal) -> None:
        if not boundary:
            raise _malformed("has no boundary in its Content-Type")
        self._target = target
        self._limit = limit
        self._too_large = too_large
        self._header = bytearray()
        self._value = bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._field: bytearray | None = None
        self._fields: dict[str, bytearray] = {}
        self._field_bytes = 0
        self._filename: str | None = None
        self._has_file = False
        self._ended = False
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._on_header_name,
                    "on_header_value": self._on_header_value,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_part,
                    "on_part_data": self._on_data,
                    "on_end": self._on_end,
                },
            )
        except FormParserError as error:
            raise _malformed(f"cannot be read: {error}") from None

    def write(self, data: bytes) -> int:
        try:
            return self._parser.write(data)
        except FormParserError as error:
            raise _malformed(f"cannot be read: {error}") from None

    def upload(self, path: Path) -> ReceivedFile:
        if not self._ended:
            raise _malformed("ends before its closing boundary")
        if not self._has_file:
            raise _malformed("has no part called 'file'")
        fields = {name: _decoded(value) for name, value in self._fields.items() if value}
        return ReceivedFile(path, self._filename, fields=fields)

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._value))[1]
        self._header.clear()
        self._value.clear()

    def _on_part(self) -> None:
        disposition, self._disposition = self._disposition, {}
        name = _decoded(disposition.get(b"name", b""))
        if name != "file":
            if b"filename" in disposition:
                raise _malformed(f"has its file in the part '{name}'; call that part 'file'")
            self._count_field(len(name) + 1)
            self._field = self._fields[name] = bytearray()
        elif self._has_file:
            raise _malformed("has more than one file; upload each by itself")
        else:
            self._has_file, self._field = True, None
            self._filename = _decoded(disposition.get(b"filename", b"")) or None

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._field is not None:
            self._count_field(end - start)
            self._field += data[start:end]
        elif self._target.tell() + end - start > self._limit:
            raise self._too_large
        else:
            self._target.write(data[start:end])

    def _count_field(self, size: int) -> None:
        self._field_bytes += size
        if self._field_bytes > _FORM_OVERHEAD_BYTES:
            raise _malformed(f"has more than {_FORM_OVERHEAD_BYTES:,} bytes outside the part called 'file'")

    def _on_end(self) -> None:
        self._ended = True


def _decoded(text: bytes | bytearray) -> str:
    return text.decode(errors="replace").replace("\0", "\ufffd")
