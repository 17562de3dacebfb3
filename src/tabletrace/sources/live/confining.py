"""A live table with only some of its rows and columns, described as if the rest had never been there."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from tabletrace.plans.live.warehouse import Warehouses
from tabletrace.settings import Settings
from tabletrace.sources.live.profiling import Outline, profile
from tabletrace.sources.watch import Watch
from tabletrace.tables.live import Condition, LiveTable
from tabletrace.tables.table import Table

_REMEMBERED = 256
_profiles: OrderedDict[tuple[str, Path], Table] = OrderedDict()
_lock = threading.Lock()


def narrowed(live: LiveTable, conditions: Sequence[Condition]) -> LiveTable:
    """The parent of a `Matching`. It reads nothing."""
    return live.model_copy(update={"conditions": (*live.conditions, *conditions)})


def confined(
    table: Table,
    conditions: Sequence[Condition],
    hidden: Collection[str],
    warehouses: Warehouses,
    folder: Path,
    settings: Settings,
) -> Table:
    """The rows that meet all the conditions, without the `hidden` columns, which the conditions may still test.

    Every query of the new table has the conditions, so no plan can step round them. Its sample, its profile and its
    inferred model are read through them too, once for each version of `table` while the file stays in `folder`.
    It keeps `table`'s id and version, and has no definitions. Blocks, and raises `TableError`.
    """
    assert table.live is not None
    places = [place for place, column in enumerate(table.columns) if column.name not in hidden]
    key = tuple(map(places.index, table.live.key)) if set(table.live.key) <= set(places) else ()
    columns = tuple(table.live.columns[place] for place in places)
    live = narrowed(table.live, conditions).model_copy(update={"columns": columns, "key": key})
    known = sha256(f"{table.content_hash} {table.name} {live.model_dump_json()}".encode()).hexdigest(), folder
    with _lock:
        found = _profiles.get(known)
    if found is None or not found.path.exists():
        found = _profiled(table, live, places, warehouses, folder, settings)
    with _lock:
        _profiles[known] = found
        _profiles.move_to_end(known)
        if len(_profiles) > _REMEMBERED:
            _profiles.popitem(last=False)
    return replace(found, id=table.id, version=table.version)


def _profiled(
    table: Table, live: LiveTable, places: Sequence[int], warehouses: Warehouses, folder: Path, settings: Settings
) -> Table:
    kept = [table.columns[place] for place in places]
    collations = {place: column.collation for place, column in enumerate(kept) if column.collation}
    outline = Outline(table.name, live, dict(collations))
    watch = Watch(settings.source_timeout_seconds)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch, watch.running():
        found = profile(outline, warehouses(live.source_id), Path(scratch), settings, watch)
        return replace(found, path=found.path.replace(folder / f"{found.content_hash}.parquet"))
