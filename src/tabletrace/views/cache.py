"""Keeps the frames of the tables that were asked about last, for all the threads of a process."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from tabletrace.tables.table import Table
from tabletrace.views.frame import Frame, frames_of

_MOST_TABLE_SETS = 256
_MOST_CELLS = 5_000_000

_frames: OrderedDict[tuple[str, ...], list[Frame]] = OrderedDict()
_lock = threading.Lock()


def _key(table: Table) -> str:
    stored = f"{table.id} {table.content_hash} {table.path} {[(c.name, c.type, c.unit) for c in table.columns]}"
    return f"{stored} {table.name} {table.schema.caption} {table.definitions.model_dump_json()}"


def _cells() -> int:
    return sum(frame.graph.row_count * len(frame.attributes) for frames in _frames.values() for frame in frames)


def cached_frames(tables: Sequence[Table]) -> list[Frame]:
    key = tuple(map(_key, tables))
    with _lock:
        frames = _frames.get(key)
    frames = frames or frames_of(tables)
    with _lock:
        _frames[key] = frames
        _frames.move_to_end(key)
        while len(_frames) > 1 and (len(_frames) > _MOST_TABLE_SETS or _cells() > _MOST_CELLS):
            _frames.popitem(last=False)
    return frames
