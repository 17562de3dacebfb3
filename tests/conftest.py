"""Real databases and a real Redis for the tests that need them."""

import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import pytest

_POSTGRES = "TABLETRACE_TEST_POSTGRES_URL"
_MYSQL = "TABLETRACE_TEST_MYSQL_URL"
_REDIS = "TABLETRACE_TEST_REDIS_URL"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--require-services", action="store_true", help="fail where a missing server would skip a test")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Starts the longest tests first, so that no core idles at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_faults.py", "test_wheel.py", "test_training.py"))


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings() -> Iterator[None]:
    """Keeps the tests away from the database and the model that a developer's shell names, and from downloads."""
    from tabletrace.settings import Settings

    names = tuple(f"TABLETRACE_{name.upper()}" for name in Settings.model_fields)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.upper().startswith(names)]:
            patch.delenv(name)
        patch.setenv("TABLETRACE_EMBEDDINGS_MODEL", "none")
        patch.setenv("TABLETRACE_SKILL_STARTER", "false")
        yield


def _do_without(config: pytest.Config, advice: str) -> NoReturn:
    if config.getoption("--require-services"):
        pytest.fail(advice)
    pytest.skip(advice)


def _service_url(config: pytest.Config, variable: str) -> str:
    return os.environ.get(variable) or _do_without(config, f"set {variable}, or run .ci/run")


def _new_postgres_database(config: pytest.Config) -> Iterator[str]:
    from tests.postgres import new_database

    with new_database(_service_url(config, _POSTGRES)) as url:
        yield url


def _new_database(request: pytest.FixtureRequest, folder: Path) -> Iterator[str]:
    if request.param == "sqlite":
        yield f"sqlite:///{folder / 'tabletrace.db'}"
    else:
        yield from _new_postgres_database(request.config)


@pytest.fixture
def postgres_url(pytestconfig: pytest.Config) -> Iterator[str]:
    yield from _new_postgres_database(pytestconfig)


@pytest.fixture(scope="module")
def module_postgres_url(pytestconfig: pytest.Config) -> Iterator[str]:
    yield from _new_postgres_database(pytestconfig)


@pytest.fixture(scope="module")
def module_mysql_url(pytestconfig: pytest.Config) -> Iterator[str]:
    """An empty database on MariaDB or MySQL, which the tests of one module share."""
    import sqlalchemy as sa

    server, name = sa.make_url(_service_url(pytestconfig, _MYSQL)), f"tabletrace_test_{secrets.token_hex(6)}"
    with sa.create_engine(server.set(drivername="mysql+pymysql"), poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        yield server.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name}")


@pytest.fixture(scope="session")
def npm(pytestconfig: pytest.Config) -> str:
    return shutil.which("npm") or _do_without(pytestconfig, "install Node.js, with npm")


@pytest.fixture(scope="session")
def chromium(pytestconfig: pytest.Config) -> str:
    return shutil.which("chromium") or _do_without(pytestconfig, "install Chromium, as `chromium` on the PATH")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[str]:
    """An empty database of each kind."""
    yield from _new_database(request, tmp_path)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def module_database_url(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """A database of each kind, which the tests of one module share."""
    yield from _new_database(request, tmp_path_factory.mktemp("database"))


@pytest.fixture(scope="session")
def _redis_server(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The tests may empty only the database that was named, so each further xdist worker starts a server of its own."""
    import redis
    from redis.backoff import ConstantBackoff
    from redis.retry import Retry

    url = _service_url(pytestconfig, _REDIS)
    if os.environ.get("PYTEST_XDIST_WORKER", "gw0") == "gw0":
        yield url
        return
    if shutil.which("redis-server") is None:
        _do_without(pytestconfig, "parallel tests need redis-server on the PATH; or pass -n0")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path_factory.mktemp("redis"), stdout=subprocess.DEVNULL) as server:
        try:
            with redis.Redis("127.0.0.1", port, retry=Retry(ConstantBackoff(0.05), 1200)) as connection:
                connection.ping()
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.kill()


@pytest.fixture
def redis_url(_redis_server: str) -> str:
    """A Redis database, emptied."""
    import redis

    with redis.Redis.from_url(_redis_server) as connection:
        connection.flushdb()
    return _redis_server
