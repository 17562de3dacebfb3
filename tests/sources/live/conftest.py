"""A small shop in PostgreSQL, and in Trino if TABLETRACE_TEST_TRINO_URL names a catalog that may be written to."""

import os
import secrets
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa
from tests.sources.databases import Database
from tests.sources.live.shop import SHOP, Both


@pytest.fixture(scope="module")
def foreign(module_postgres_url):
    """A database whose collation and time zone are not ours."""
    url = sa.make_url(module_postgres_url)
    name = f"{url.database}_icu"
    with psycopg.connect(module_postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
        connection.execute(f"ALTER DATABASE {name} SET TimeZone = 'Asia/Tokyo'")
        yield Database("postgresql", url.set(database=name).render_as_string(hide_password=False))
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="module")
def trino():
    if not (url := os.environ.get("TABLETRACE_TEST_TRINO_URL")):
        pytest.skip("Trino's tests are opt-in: set TABLETRACE_TEST_TRINO_URL")
    schema = f"tabletrace_test_{secrets.token_hex(6)}"
    Database("trino", url).run(f"CREATE SCHEMA {schema}")
    database = Database("trino", f"{url}/{schema}")
    yield database
    for (name,) in database.run(f"SHOW SCHEMAS LIKE '{schema}%'"):
        tables = database.run(f"SHOW TABLES FROM {name}")
        database.run(*(f"DROP TABLE {name}.{table}" for (table,) in tables), f"DROP SCHEMA {name}")


@pytest.fixture(scope="module", params=["foreign", "trino"])
def warehouse(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def shop(warehouse, tmp_path_factory):
    with closing(Both(warehouse, SHOP, tmp_path_factory.mktemp("shop"), source_sample_rows=40)) as both:
        yield both
