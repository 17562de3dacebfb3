"""Where a source is, and whether the operator allows it.

A URL is taken apart here and never reaches a driver, whose options could name another host, a socket or a file.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from tabletrace.settings import Settings
from tabletrace.sources.errors import SourceError, own_database

SourceKind = Literal["postgresql", "mysql", "sqlite", "trino"]

_KINDS: dict[str, SourceKind] = {
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
    "trino": "trino",
}
_PORTS = {"postgresql": 5432, "mysql": 3306, "trino": 8080}
_SSL_MODES = ("disable", "prefer", "require", "verify-ca", "verify-full")
_HOST = re.compile(r"[a-z0-9_.:-]+")
_FORM = (
    "Should look like postgresql://user:password@host:5432/database, mysql://user:password@host/database, "
    "trino://user@host:8080/catalog or sqlite:////folder/file.db. Escape any sign in a password, as in %40 for @."
)


@dataclass(frozen=True)
class Server:
    kind: SourceKind
    host: str
    port: int
    database: str
    ssl_mode: str
    user: str = field(repr=False)
    password: str = field(repr=False)

    @property
    def place(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def location(self) -> str:
        return f"{self.place}/{self.database}"

    def without_credentials(self, message: str) -> str:
        for quote in "\"'":
            message = message.replace(f"{quote}{self.user}{quote}", "…")
        return message.replace(self.password, "…") if self.password else message


@dataclass(frozen=True)
class File:
    path: Path
    kind: SourceKind = "sqlite"

    @property
    def location(self) -> str:
        return str(self.path)

    def without_credentials(self, message: str) -> str:
        return message


Address = Server | File


def allowed_address(text: str, settings: Settings) -> Address:
    """Raises `SourceError`, which never quotes a URL that could not be read: any part of it may be a password."""
    if not settings.source_hosts and not settings.source_folders:
        raise _not_allowed(
            "Database sources are off. The operator turns them on with TABLETRACE_SOURCE_HOSTS or "
            "TABLETRACE_SOURCE_FOLDERS."
        )
    try:
        url = sa.make_url(text)
        kind = _KINDS[url.get_backend_name()]
    except (sa.exc.ArgumentError, ValueError, KeyError):
        raise _invalid(_FORM) from None
    if not all(str(part or "").isprintable() for part in (text, url.username, url.password, url.database)):
        raise _invalid("Should hold no control character.")
    if kind == "sqlite":
        return _file(url, settings)
    if text.count("@") != 1:
        raise _invalid(_FORM)
    return _server(kind, url, settings)


def _server(kind: SourceKind, url: sa.URL, settings: Settings) -> Server:
    host, port = (url.host or "").lower(), _PORTS[kind] if url.port is None else url.port
    # A driver would fill a missing part from the service's own environment.
    if not (_HOST.fullmatch(host) and 0 < port < 2**16 and url.username and url.database):
        raise _invalid(_FORM)
    ssl_mode = url.query.get("sslmode", "prefer")
    if set(url.query) - {"sslmode"} or ssl_mode not in _SSL_MODES:
        raise _invalid(f"The only option is `sslmode`, which is one of {', '.join(_SSL_MODES)}.")
    server = Server(kind, host, port, url.database, ssl_mode, url.username, url.password or "")
    names = {server.place, server.place.removesuffix(f":{_PORTS[kind]}")}
    if names.isdisjoint(settings.source_hosts):
        raise _not_allowed(f"'{server.place}' is not among the operator's TABLETRACE_SOURCE_HOSTS.")
    return server


def _file(url: sa.URL, settings: Settings) -> File:
    given = Path(url.database or "")
    if url.query or url.host or url.username or not given.is_absolute():
        raise _invalid("Should be a whole path with no options, as in sqlite:////folder/file.db.")
    try:
        path = given.resolve()
        # Before it is looked for, so that the reply does not tell which files exist elsewhere.
        if not any(path.is_relative_to(folder.expanduser().resolve()) for folder in settings.source_folders):
            raise _not_allowed("The file is not within the operator's TABLETRACE_SOURCE_FOLDERS.")
        exists = path.is_file()
    except (OSError, RuntimeError):
        exists = False
    if not exists:
        raise SourceError("source_file_missing", f"There is no readable file at '{given}'.")
    # Opened by a hard link, it would lack its log, and so perhaps the tables that give it away.
    with suppress(OSError):
        if path.samefile(_own_file(settings)):
            raise own_database()
    return File(path)


def _own_file(settings: Settings) -> Path:
    if settings.database_url is not None:
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() == "sqlite":
            return Path(url.database or "")
    return settings.data_dir / "tabletrace.db"


def _invalid(detail: str) -> SourceError:
    return SourceError("invalid_source_url", f"url: {detail}")


def _not_allowed(detail: str) -> SourceError:
    return SourceError("source_not_allowed", detail)
