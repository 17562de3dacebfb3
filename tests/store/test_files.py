import random
import tracemalloc
from datetime import timedelta

import pytest
import sqlalchemy as sa

from tabletrace.store import files, schema
from tabletrace.store.cache import TableCache
from tabletrace.store.errors import NotFound


def chunk_count(store):
    with store.database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(schema.file_chunks))


def cached(tmp_path):
    return {path.stem.removeprefix("hash-") for path in (tmp_path / "cache").glob("*")}


def test_a_large_file_goes_in_and_out_without_being_held_in_memory(store, sheet, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_BYTES", 2**17)
    content = random.Random(0).randbytes(2**23 + 1)
    table = sheet(content=content)

    tracemalloc.start()
    version = store.tables.create("default", [table]).content
    with store.cache.opened([version]) as (copy,):
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert copy.path.read_bytes() == content

    assert peak < len(content) / 2
    assert chunk_count(store) == 65
    store.tables.delete("default", version.id)
    assert chunk_count(store) == 0


def test_a_file_that_never_became_a_version_is_removed(store, sheet):
    kept = store.tables.create("default", [sheet("kept")]).content
    with pytest.raises(NotFound):
        store.tables.add_version("default", "tbl_none", [sheet()])
    assert chunk_count(store) == 1

    with store.files.staged("default", [sheet()]):
        store.tidy()
        assert chunk_count(store) == 2
        store.files.remove_abandoned(timedelta(0))
        assert chunk_count(store) == 1
    with store.cache.opened([kept]) as (table,):
        assert table.path.exists()


def test_the_cache_drops_the_least_recently_used_file_past_its_cap(store, sheet, tmp_path):
    versions = {name: store.tables.create("default", [sheet(name)]).content for name in "abc"}
    for name in "abac":
        with store.cache.opened([versions[name]]):
            pass
    assert cached(tmp_path) == {"a", "c"}


def test_a_file_in_use_is_not_dropped_by_another_user_of_the_folder(store, sheet, tmp_path):
    other = TableCache(store.files, store.tables, tmp_path / "cache", tmp_path / "scratch", cap_bytes=0)
    with store.cache.opened([store.tables.create("default", [sheet("a")]).content]):
        other.trim()
        assert cached(tmp_path) == {"a"}
    other.trim()
    assert cached(tmp_path) == set()


def test_a_damaged_copy_is_fetched_again_and_a_deleted_tables_is_dropped(store, sheet, tmp_path):
    version = store.tables.create("default", [sheet()]).content
    with store.cache.opened([version]) as (table,):
        table.path.write_bytes(b"cut short")
    with store.cache.opened([version]) as (table,):
        assert table.path.read_bytes() == b"x" * 100

    store.tables.delete("default", version.id)
    store.tidy()

    assert cached(tmp_path) == set()
    with pytest.raises(NotFound), store.cache.opened([version]):
        pass
