"""The store, brought up to the current schema, as the commands that need it start with it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy.exc import ArgumentError, DBAPIError

from tabletrace.settings import Settings
from tabletrace.store.sealing import KeyFileError
from tabletrace.store.store import Store
from tabletrace_app.terminal.messages import fail
from tabletrace_migrations.upgrade import NewerSchema, upgrade


@contextmanager
def migrated_store(settings: Settings) -> Iterator[Store]:
    try:
        store = Store(settings)
    except OSError as error:
        fail(f"cannot use the data folder {settings.data_dir}: {error.strerror}. Set TABLETRACE_DATA_DIR to another.")
    except KeyFileError as error:
        fail(f"{error}.")
    except (ArgumentError, ValueError):
        fail("TABLETRACE_DATABASE_URL is not a valid URL.", 2)
    with closing(store):
        try:
            with store.database.making_room():
                upgrade(store.database)
        except DBAPIError as error:
            fail(f"cannot use the database {store.database.description}: {str(error.orig).splitlines()[0]}")
        except NewerSchema as error:
            fail(f"{error}. Upgrade Tabletrace.")
        yield store
