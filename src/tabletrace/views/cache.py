"""Keeps the views of the tables that were asked about last, for all the threads of a process."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

from tabletrace.tables.table import Table
from tabletrace.views.joined import JoinedView, views_of

_MOST_TABLE_SETS = 256
_MOST_CELLS = 5_000_000

_views: OrderedDict[tuple[str, ...], list[JoinedView]] = OrderedDict()
_lock = threading.Lock()


def _key(table: Table) -> str:
    stored = f"{table.id} {table.content_hash} {table.path} {[(c.name, c.type, c.unit) for c in table.columns]}"
    return f"{stored} {table.name} {table.schema.caption} {table.definitions.model_dump_json()}"


def _cells() -> int:
    return sum(view.graph.row_count * len(view.attributes) for views in _views.values() for view in views)


def cached_views(tables: Sequence[Table]) -> list[JoinedView]:
    key = tuple(map(_key, tables))
    with _lock:
        views = _views.get(key)
    views = views or views_of(tables)
    with _lock:
        _views[key] = views
        _views.move_to_end(key)
        while len(_views) > 1 and (len(_views) > _MOST_TABLE_SETS or _cells() > _MOST_CELLS):
            _views.popitem(last=False)
    return views
