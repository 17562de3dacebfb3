"""A PostgreSQL and a Redis of our own, on free loopback ports, that can be crashed and started again."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import psycopg
import redis

PATIENCE = 300

_T = TypeVar("_T")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition: Callable[[], _T], what: str, seconds: float = PATIENCE) -> _T:
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"waited {seconds} seconds for {what}")
        time.sleep(0.1)
    return value


def postgres_tools() -> Path | None:
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).resolve().parent if found else None


class Postgres:
    """Commits are synced to disk, as in production."""

    def __init__(self, folder: Path) -> None:
        self._tools = postgres_tools() or sys.exit("This needs PostgreSQL's server programs (initdb, pg_ctl).")
        self._folder = folder
        self._port = free_port()
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        folder.mkdir()
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=tabletrace", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        self.start()

    def _run(self, tool: str, *arguments: str, check: bool = True) -> None:
        command = [self._tools / tool, f"--pgdata={self._folder / 'data'}", *arguments]
        subprocess.run(command, check=check, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        options = f"-p {self._port} -h 127.0.0.1 -c unix_socket_directories= -c max_connections=200"
        self._run("pg_ctl", "start", "--wait", f"--timeout={PATIENCE}", "--log=log", f"--options={options}")

    def crash(self) -> None:
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)

    def new_database(self, name: str) -> str:
        server = f"postgresql://tabletrace@127.0.0.1:{self._port}"
        query(f"{server}/postgres", f"CREATE DATABASE {name}")
        return f"{server}/{name}"


def query(url: str, statement: str, *parameters: object) -> list[tuple]:
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description else []


class Redis:
    """It keeps nothing on disk, so a restart loses everything."""

    def __init__(self, folder: Path) -> None:
        self._program = shutil.which("redis-server") or sys.exit("This needs redis-server.")
        self._folder = folder
        self._port = free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.start()

    def start(self) -> None:
        command = [self._program, "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        self._process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)
        until(self._answers, "Redis to start")

    def _answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.url) as connection:
                return connection.ping()
        except redis.ConnectionError:
            return False

    def flush(self) -> None:
        with redis.Redis.from_url(self.url) as connection:
            connection.flushall()

    def keys(self) -> int:
        with redis.Redis.from_url(self.url) as connection:
            return connection.dbsize()

    def crash(self) -> None:
        self._process.kill()
        self._process.wait()
