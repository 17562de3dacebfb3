"""Runs a bundled question's SQL in SQLite, which shares nothing with the engine that answers it."""

import csv
import sqlite3
from contextlib import closing


def computed(paths, sql):
    with closing(sqlite3.connect(":memory:")) as database:
        for path in paths:
            header, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
            database.execute(f"CREATE TABLE {path.stem} ({', '.join(f'{name} NUMERIC' for name in header)})")
            cells = [[cell or None for cell in row] for row in rows]
            database.executemany(f"INSERT INTO {path.stem} VALUES ({', '.join('?' * len(header))})", cells)
        return database.execute(sql).fetchall()
