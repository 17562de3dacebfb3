"""One turn of a schedule makes one version, however many workers there are and whichever of them stall."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from tests.app.running import until

from tabletrace.settings import Settings
from tabletrace.sources.catalogue import Selection
from tabletrace.store.column_types import now
from tabletrace.store.errors import Conflict
from tabletrace.store.ids import new_id
from tabletrace.store.schema import imports
from tabletrace.store.store import Store
from tabletrace_migrations.upgrade import upgrade
from tabletrace_workers.importer import Importer
from tabletrace_workers.refreshing import refreshing

COUNTING = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c, goal WHERE n < last) SELECT max(n) FROM c"


@pytest.fixture(scope="module")
def settings(sqlite, module_database_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    return Settings(data_dir=folder, database_url=module_database_url, lease_seconds=600, **sqlite.allowed)


@pytest.fixture(scope="module")
def store(settings):
    with closing(Store(settings)) as opened:
        upgrade(opened.database)
        yield opened


@pytest.fixture
def importer(settings, store):
    return Importer(settings, store)


@pytest.fixture
def due(sqlite, store, importer):
    sqlite.run("DROP TABLE IF EXISTS goal", "CREATE TABLE goal AS SELECT 3 AS last")
    source_id = new_id("src")
    store.sources.create("default", source_id, "shop", importer.admit(source_id, sqlite.url))
    made = importer.create("default", source_id, Selection(query=COUNTING), "count", (3600, now()))
    sqlite.run("UPDATE goal SET last = 4")
    yield made
    store.sources.delete("default", source_id)


def version(store, due):
    return store.tables.get("default", due.table_id).content.version


def end_lease(store):
    with store.database.writing() as connection:
        connection.execute(imports.update().values(leased_until=now() - timedelta(seconds=1)))


def test_of_many_workers_one_refreshes(store, importer, due):
    def work(_):
        if held := store.imports.take_due():
            importer.refresh(held, importer.new_watch(), None, "schedule")
        return held is not None

    with ThreadPoolExecutor(8) as workers:
        assert sum(workers.map(work, range(32))) == 1

    assert version(store, due) == 2
    assert store.imports.get("default", due.id).next_refresh_at == due.next_refresh_at + timedelta(hours=1)


def test_a_worker_that_stalled_past_its_lease_stores_nothing(store, importer, due):
    stalled = store.imports.take_due()
    with pytest.raises(Conflict, match="already"):
        store.imports.take(due)
    end_lease(store)
    importer.refresh(store.imports.take_due(), importer.new_watch(), None, "schedule")

    with pytest.raises(Conflict, match="took its place"):
        importer.refresh(stalled, importer.new_watch(), None, "schedule")

    assert (version(store, due), store.imports.get("default", due.id).error) == (2, None)


def test_a_refresh_that_outlives_two_workers_waits_for_its_next_turn(store, due):
    for _ in range(2):
        assert store.imports.take_due()
        end_lease(store)

    assert store.imports.take_due() is None
    assert store.imports.get("default", due.id).error.code == "refresh_abandoned"


def test_a_worker_that_stops_hands_its_refresh_back(sqlite, settings, store, due):
    sqlite.run(f"UPDATE goal SET last = {10**15}")

    def state():
        return store.imports.get("default", due.id)

    async def stop_halfway():
        async with refreshing(settings, store):
            await asyncio.to_thread(until, lambda: state().is_refreshing)

    asyncio.run(stop_halfway())

    until(lambda: not state().is_refreshing)
    assert (version(store, due), state().error, state().next_refresh_at) == (1, None, due.next_refresh_at)
