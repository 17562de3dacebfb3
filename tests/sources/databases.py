"""A source of each kind, with its owner's hand on it, and a service's view of it."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from tabletrace.settings import Settings
from tabletrace.sources.addresses import allowed_address
from tabletrace.sources.catalogue import Selection
from tabletrace.sources.reading import read_source
from tabletrace.sources.watch import Watch
from tabletrace.tables.table import Table

_DRIVERS = {"postgresql": ("postgresql+psycopg", 5432), "mysql": ("mysql+pymysql", 3306), "trino": ("trino", 8080)}


@dataclass(frozen=True)
class Database:
    kind: str
    url: str

    @property
    def allowed(self) -> dict:
        """The settings that let it be a source."""
        url = sa.make_url(self.url)
        if self.kind == "sqlite":
            return {"source_folders": [Path(url.database).parent]}
        return {"source_hosts": [f"{url.host}:{url.port or _DRIVERS[self.kind][1]}"]}

    def run(self, *statements: str) -> list[tuple]:
        """As its owner. Returns the last statement's rows."""
        url = sa.make_url(self.url)
        if self.kind == "sqlite":
            connection = sqlite3.connect(url.database)
        else:
            connection = sa.create_engine(url.set(drivername=_DRIVERS[self.kind][0]), poolclass=sa.NullPool)
            connection = connection.raw_connection()
        with closing(connection):
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            rows = list(cursor.fetchall()) if cursor.description else []
            connection.commit()
            return rows

    def set_zone(self, zone: str) -> None:
        """Of a PostgreSQL database."""
        self.run(f"ALTER DATABASE {sa.make_url(self.url).database} SET TimeZone = '{zone}'")

    def read(self, folder: Path, table: str | None = None, query: str | None = None, **settings: object) -> Table:
        chosen = Settings(data_dir=folder, **self.allowed, **settings)
        address, watch = allowed_address(self.url, chosen), Watch(chosen.source_timeout_seconds)
        return read_source(address, Selection(table, query=query), None, folder, chosen, watch)[0]
