from contextlib import closing

import pytest
import sqlalchemy as sa
from tests.app.running import until

from tabletrace.store.database import OUTAGE, Database


def test_a_transaction_left_idle_loses_its_locks_and_learns_of_it_as_an_outage(postgres_url):
    def is_free() -> bool:
        with database.writing() as other:
            return other.scalar(sa.text("SELECT pg_try_advisory_xact_lock(1)"))

    with closing(Database(postgres_url)) as database:
        with pytest.raises(OUTAGE), database.writing() as frozen:
            assert frozen.scalar(sa.text("SHOW idle_in_transaction_session_timeout")) == "30s"
            frozen.execute(
                sa.text("SELECT pg_advisory_xact_lock(1), set_config(:name, '50', true)"),
                {"name": "idle_in_transaction_session_timeout"},
            )
            until(is_free)
            frozen.execute(sa.select(1))
        database.ping()


def test_a_transaction_still_rolls_back_on_a_connection_that_was_used_for_reading(database_url):
    with closing(Database(database_url)) as database:
        with database.writing() as connection:
            connection.execute(sa.text("CREATE TABLE notes (n integer)"))
        database.ping()
        with pytest.raises(ZeroDivisionError), database.writing() as connection:
            connection.execute(sa.text("INSERT INTO notes VALUES (1)"))
            raise ZeroDivisionError
        with database.reading() as connection:
            assert connection.scalar(sa.text("SELECT count(*) FROM notes")) == 0


def test_a_connection_that_the_server_has_just_ended_is_replaced_unnoticed(postgres_url):
    with closing(Database(postgres_url)) as database, closing(Database(postgres_url)) as other:
        with database.reading() as connection:
            ended = connection.scalar(sa.text("SELECT pg_backend_pid()"))
        with other.reading() as connection:
            assert connection.scalar(sa.text("SELECT pg_terminate_backend(:pid, 10000)"), {"pid": ended})
        with database.reading() as connection:
            assert connection.scalar(sa.text("SELECT pg_backend_pid()")) != ended
