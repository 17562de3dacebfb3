"""The time zones of a Parquet file's columns.

Parquet itself holds only instants. pandas, Polars and other users of Arrow put each column's zone in the file's
`ARROW:schema`, which is a FlatBuffers message. The numbers of its fields are those of Arrow's Schema.fbs.
"""

import base64
import re
import struct
from collections.abc import Collection
from dataclasses import dataclass

from tabletrace.tables.database import Connection, literal

ColumnPath = tuple[str, ...]
"""A column's name, after those of the structs that it is in."""

_CONTINUATION = b"\xff" * 4
_MESSAGE_HEADER, _SCHEMA_FIELDS, _TIMESTAMP_ZONE = 2, 1, 1
_FIELD_NAME, _FIELD_TYPE, _FIELD_CHILDREN = 0, 3, 5
_OFFSET = re.compile("([-+])([0-9]{2}):?([0-9]{2})?")


def local_times(connection: Connection, file: str, instants: Collection[ColumnPath]) -> dict[ColumnPath, str]:
    """For each column of instants, SQL for `{}` as the time in the zone that it was written in, or else in UTC."""
    if not instants:
        return {}
    stored = connection.execute(f"SELECT value FROM parquet_kv_metadata({file}) WHERE key = 'ARROW:schema'").fetchall()
    zones = _zones(stored[0][0], instants) if stored else {}
    known = {name for (name,) in connection.execute("SELECT name FROM pg_timezone_names()").fetchall()} if zones else ()

    def local(zone: str) -> str:
        if offset := _OFFSET.fullmatch(zone):
            minutes = 60 * int(offset[2]) + int(offset[3] or 0)
            return f"(timezone('UTC', {{}}) {offset[1]} to_minutes({minutes}))"
        return f"timezone({literal(zone if zone in known else 'UTC')}, {{}})"

    return {path: local(zones.get(path, "UTC")) for path in instants}


def with_offset(instant: str, local: str) -> str:
    """SQL for an instant's local time and its offset, such as 2024-01-31 23:30:00-08:00."""
    minutes = offset_minutes(instant, local)
    sign = f"CASE WHEN {minutes} < 0 THEN '-' ELSE '+' END"
    return f"{local}::VARCHAR || {sign} || printf('%02d:%02d', abs({minutes}) // 60, abs({minutes}) % 60)"


def offset_minutes(instant: str, local: str) -> str:
    return f"date_sub('minute', timezone('UTC', {instant}), {local})"


def _zones(encoded: bytes, instants: Collection[ColumnPath]) -> dict[ColumnPath, str]:
    """Empty where the schema is damaged, as the rows can be read without it."""
    try:
        message = base64.b64decode(encoded).removeprefix(_CONTINUATION)[4:]
        schema = _Table(message, 0).followed(0).table(_MESSAGE_HEADER)
        levels: dict[ColumnPath, dict[str, _Table]] = {(): schema.tables(_SCHEMA_FIELDS)}

        def field(path: ColumnPath) -> _Table:
            if (parent := path[:-1]) not in levels:
                levels[parent] = field(parent).tables(_FIELD_CHILDREN)
            return levels[parent][path[-1]]

        return {path: field(path).table(_FIELD_TYPE).text(_TIMESTAMP_ZONE) for path in instants}
    except (ValueError, KeyError, struct.error):
        return {}


@dataclass(frozen=True)
class _Table:
    """A place in a FlatBuffers message."""

    message: bytes
    at: int

    def number(self, form: str, at: int) -> int:
        return int(struct.unpack_from(form, self.message, at)[0])

    def followed(self, at: int) -> "_Table":
        return _Table(self.message, at + self.number("<I", at))

    def find(self, field: int) -> "_Table | None":
        layout, slot = self.at - self.number("<i", self.at), 4 + 2 * field
        offset = self.number("<H", layout + slot) if slot < self.number("<H", layout) else 0
        return self.followed(self.at + offset) if offset else None

    def table(self, field: int) -> "_Table":
        if found := self.find(field):
            return found
        raise KeyError(field)

    def text(self, field: int) -> str:
        found = self.find(field)
        return self.message[found.at + 4 : found.at + 4 + self.number("<I", found.at)].decode() if found else ""

    def tables(self, field: int) -> "dict[str, _Table]":
        """A vector of Arrow's fields, by their names."""
        start = self.table(field).at
        fields = (self.followed(start + 4 + 4 * index) for index in range(self.number("<I", start)))
        return {each.text(_FIELD_NAME): each for each in fields}
