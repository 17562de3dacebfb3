"""Registers sources, and imports and refreshes their tables, for the gateway and the workers. Everything blocks."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from tabletrace.result import Failure
from tabletrace.settings import Settings
from tabletrace.sources.addresses import Address, allowed_address
from tabletrace.sources.catalogue import Declaration, Selection, readable_tables
from tabletrace.sources.errors import Interrupted
from tabletrace.sources.live.outlining import read_live
from tabletrace.sources.reading import read_snapshot, read_source
from tabletrace.sources.visiting import visit
from tabletrace.sources.watch import Watch
from tabletrace.store.database import OUTAGE
from tabletrace.store.errors import NotFound, StoreError
from tabletrace.store.ids import new_id
from tabletrace.store.imports import KEPT_VERSIONS, Arrival, Import, ImportOrigin, Reread
from tabletrace.store.sources import Access
from tabletrace.store.store import Store
from tabletrace.store.tables import no_table
from tabletrace.tables.errors import TableError
from tabletrace.tables.table import Table
from tabletrace_workers.imported_definitions import add_comments, link_keys, with_declared

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 30
_UNEXPECTED = Failure(code="internal_error", detail="An unexpected error ended the refresh. The log has the cause.")


class Importer:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store

    def new_watch(self) -> Watch:
        return Watch(self._settings.source_timeout_seconds)

    def brief_watch(self) -> Watch:
        return Watch(min(self._settings.source_timeout_seconds, _LOOK_SECONDS))

    def admit(self, source_id: str, url: str) -> Access:
        """Connects once, so that a URL which does not work is never stored."""
        address = allowed_address(url, self._settings)
        with visit(address, self._settings, self.brief_watch()):
            return Access(address.kind, address.location, self._store.sources.sealed(source_id, url))

    def address(self, workspace: str, source_id: str) -> Address:
        """Judged at each use: the operator may have withdrawn a host, or a link may lead elsewhere by now."""
        return allowed_address(self._store.sources.url(workspace, source_id), self._settings)

    def create(
        self,
        workspace: str,
        source_id: str,
        selection: Selection,
        name: str | None,
        schedule: tuple[int | None, datetime | None],
        keep_versions: int | None = KEPT_VERSIONS,
    ) -> Import:
        store, address = self._store, self.address(workspace, source_id)
        with store.scratch() as folder:
            table, declared = read_source(address, selection, name, Path(folder), self._settings, self.new_watch())
            made = store.imports.create(workspace, _origin(source_id, declared), table, *schedule, keep_versions)
            store.cache.keep([table])
        add_comments(store, made, declared)
        link_keys(store, made, made.foreign_keys, inward=True)
        logger.info("source.imported table=%s rows=%d", made.table_id, table.schema.row_count)
        return made

    def tables_of(self, workspace: str, source_id: str, schema: str | None) -> list[str]:
        """The names of the tables and views that a schema has now, and that the account may read."""
        with visit(self.address(workspace, source_id), self._settings, self.brief_watch()) as dialect:
            return readable_tables(dialect, schema)

    @contextmanager
    def snapshot(
        self, workspace: str, source_id: str, schema: str | None, names: Sequence[str], *, is_live: bool
    ) -> Iterator[list[Arrival]]:
        """Those tables as they all were at one moment, or with `is_live` their profiles, for the block to store.

        Instants are in UTC, which is what a semantic model takes stored times to be.
        """
        wanted = [(Selection(name, schema), None) for name in names]
        with self._store.scratch() as folder:
            read = self._read(
                workspace, source_id, wanted, Path(folder), self.new_watch(), in_utc=True, is_live=is_live
            )
            arrivals = [Arrival(new_id("tbl"), _origin(source_id, declared), table) for table, declared in read]
            yield with_declared(arrivals, [declared for _, declared in read])
            self._store.cache.keep([table for table, _ in read])
        logger.info("source.imported tables=%d rows=%d", len(read), sum(table.schema.row_count for table, _ in read))

    def _read(
        self,
        workspace: str,
        source_id: str,
        wanted: Sequence[tuple[Selection, str | None]],
        folder: Path,
        watch: Watch,
        *,
        in_utc: bool,
        is_live: bool,
    ) -> list[tuple[Table, Declaration]]:
        address, settings = self.address(workspace, source_id), self._settings
        if is_live:
            warehouse = self._store.warehouses(source_id)
            return read_live(source_id, address, warehouse, wanted, folder, settings, watch)
        return read_snapshot(address, wanted, folder, settings, watch, in_utc=in_utc)

    def refresh(self, held: Import, watch: Watch, key_id: str | None, request: str) -> None:
        """Ends the lease, with its tables up to date or with the reason why they are not, which it also raises."""
        store, status = self._store, 500
        what = ("refresh_dataset", held.dataset_id) if held.dataset_id else ("refresh_table", held.table_id)
        entry_id = store.audit.add(held.workspace_id, key_id, request, *what)
        try:
            with self._keeping_lease(held, watch):
                self._refresh(held, watch)
            status = 200
        except Interrupted as error:
            status = error.status
            store.imports.release(held)
            raise
        except (TableError, StoreError) as error:
            status = getattr(error, "status", 404 if isinstance(error, NotFound) else 409)
            logger.warning("source.refresh_failed table=%s code=%s", held.table_id, error.code)
            store.imports.fail(held, Failure(code=error.code, detail=error.detail))
            raise
        except Exception:
            store.imports.fail(held, _UNEXPECTED)
            raise
        finally:
            store.audit.complete(entry_id, *what, status)

    def _refresh(self, held: Import, watch: Watch) -> None:
        store = self._store
        together = store.imports.held_with(held)
        names = store.tables.latest(held.workspace_id, [each.table_id for each in together])
        if gone := next((each for each in together if each.table_id not in names), None):
            raise no_table(gone.table_id)
        wanted = [
            (Selection(each.source_table, each.source_schema, each.query), names[each.table_id].schema.name)
            for each in together
        ]
        is_live = any(each.schema.live for each in names.values())
        is_of_dataset = held.dataset_id is not None
        with store.scratch() as folder:
            read = self._read(
                held.workspace_id, held.source_id, wanted, Path(folder), watch, in_utc=is_of_dataset, is_live=is_live
            )
            rereads = [
                Reread(each, table, declared.foreign_keys)
                for each, (table, declared) in zip(together, read, strict=True)
            ]
            removed = store.imports.succeed(held.workspace_id, rereads)
            store.cache.keep([each.table for each in rereads])
        store.cache.forget_deleted(removed)
        for each in rereads:
            # Only the new ones, so that a key which a user removed stays removed.
            if new_keys := [key for key in each.foreign_keys if key not in each.held.foreign_keys]:
                link_keys(store, each.held, new_keys, inward=False)
            logger.info("source.refreshed table=%s rows=%d", each.held.table_id, each.table.schema.row_count)

    @contextmanager
    def _keeping_lease(self, held: Import, watch: Watch) -> Iterator[None]:
        imports, done = self._store.imports, threading.Event()

        def renew() -> None:
            while not done.wait(imports.lease.total_seconds() / 4):
                with suppress(*OUTAGE):
                    if not imports.renew(held):
                        watch.end(Interrupted("refresh_superseded", "The import was deleted, or its lease ran out."))
                        return

        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            done.set()
            renewer.join()


def _origin(source_id: str, declared: Declaration) -> ImportOrigin:
    found = declared.selection
    return ImportOrigin(source_id, found.schema, found.table, found.query, declared.foreign_keys)
