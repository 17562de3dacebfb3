"""The same tables imported and live, and what it means for their answers to agree."""

import math
import random
import re
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from tests.sources.databases import Database

from tabletrace.plans.engine import Engine
from tabletrace.plans.sql import quoted, string
from tabletrace.plans.steps import Plan
from tabletrace.settings import Settings
from tabletrace.sources.addresses import allowed_address
from tabletrace.sources.catalogue import Selection
from tabletrace.sources.live.outlining import read_live
from tabletrace.sources.live.pool import Pools
from tabletrace.sources.reading import read_snapshot
from tabletrace.sources.watch import Watch
from tabletrace.tables.values import to_json

_pick = random.Random(11)


def _some(*choices):
    return _pick.choice(choices)


def _sale(number):
    day = _some(date(2020, 12, 31), date(2021, 1, 3), date(2024, 2, 29), date(2024, 3, 31), None, *[0] * 6)
    day = date(2023, 10, 1) + timedelta(_pick.randrange(500)) if day == 0 else day
    time = datetime(2023, 12, 25) + timedelta(minutes=_pick.randrange(150_000), seconds=_some(0, 7, 59))
    return [
        *(number, _some(1, 2, 3, 4, 5, 9, None), _some(-7, -1, 0, 1, 2, 2, 3, 12, 2_000_000_000, None)),
        Decimal(_some("0.50", "2.50", "-2.50", "19.99", "19.99", "1250.05", "0.00")) if number % 9 else None,
        _some(0.5, 2.5, -1.5, 1 / 3, 2.675, 100.0, _pick.random() * 50, None),
        _some("apple", "Apple pie", "Zebra", "éclair", "Ünï", "a_b%c", "it's", "back\\slash", "", " pad ", None),
        _some("3-1", "1,200.5 kg", "4 May 1990", "1:23.4", "2024-02-30", "2024-03-05", "12", "-2.5", "yes", None),
        *(day, time if number % 11 else None, time + timedelta(hours=_some(0, 30, -800)), _some(True, False, None)),
    ]


SHOP = {
    "sales": (
        "id INTEGER PRIMARY KEY, store_id INTEGER, n INTEGER, price DECIMAL(10, 2), weight DOUBLE PRECISION, "
        "item VARCHAR, memo VARCHAR, sold DATE, paid TIMESTAMP(6) WITH TIME ZONE, sent TIMESTAMP(6), gift BOOLEAN",
        [_sale(number) for number in range(1, 61)],
    ),
    "stores": (
        "store_id BIGINT PRIMARY KEY, city VARCHAR, area INTEGER",
        [[1, "York", 10], [2, "york", 20], [3, "Ærø", 20], [4, None, None], [5, "York", 5], [6, "Bath", 1]],
    ),
    "calls": ("store_id INTEGER, guests INTEGER", [[_some(1, 2, 2, 7, None), _some(1, 1, 4)] for _ in range(12)]),
}
"""By name, each table's columns and rows."""


def _literal(cell, type):
    if cell is None:
        return "NULL"
    return f"CAST({string(str(cell) + ' UTC' * ('ZONE' in type))} AS {re.sub(' (PRIMARY|COLLATE) .*', '', type)})"


def create(database: Database, tables: dict, schema: str = "") -> None:
    for name, (columns, rows) in tables.items():
        types = [each.strip().partition(" ")[2] for each in columns.replace(", 2)", ",2)").split(", ")]
        declared = columns.replace(" PRIMARY KEY", "") if database.kind == "trino" else columns
        values = ", ".join(f"({', '.join(map(_literal, row, types))})" for row in rows)
        table = f"{schema}.{quoted(name)}" if schema else quoted(name)
        database.run(f"CREATE TABLE {table} ({declared})", f"INSERT INTO {table} VALUES {values}")


class Both:
    def __init__(self, database: Database, tables: dict, folder: Path, **settings: object) -> None:
        """A table with no columns and rows is in the database already."""
        create(database, {name: each for name, each in tables.items() if each})
        self.database, self.folder = database, folder
        self.settings = chosen = Settings(data_dir=folder, **database.allowed, **settings)
        address, wanted = allowed_address(database.url, chosen), [(Selection(name), None) for name in tables]
        self.engine = Engine(warehouses=Pools(chosen, lambda _: address))
        (folder / "live").mkdir()
        imported = read_snapshot(address, wanted, folder, chosen, Watch(300), in_utc=True)
        live = read_live("src", address, self.engine.warehouses("src"), wanted, folder / "live", chosen, Watch(300))
        self.imported, self.live = ([replace(t, id=f"tbl_{t.name}") for t, _ in each] for each in (imported, live))

    def close(self) -> None:
        self.engine.close()
        self.engine.warehouses.close()

    def execute(self, tables, plan: Plan, **options):
        with self.engine.open(tables) as run:
            return run.execute(plan, **options)

    def differences(self, plan: Plan, *, in_order: bool = False) -> list[str]:
        """Between the imported answer, the live one, and what the live one's `sql` gives in the source."""
        imported, live = self.execute(self.imported, plan, evidence=False), self.execute(self.live, plan)
        kinds = [column.type for column in live.columns]
        as_is = [list(map(to_json, row, kinds)) for row in self.database.run(live.sql)]
        found = [] if imported.columns == live.columns else [f"columns: {imported.columns} against {live.columns}"]
        if (imported.empty, imported.violations) != (live.empty, live.violations):
            found.append(f"{imported.summary} {imported.violations} against {live.summary} {live.violations}")
        for way, rows in (("live", live.rows), ("sql", as_is)):
            sides = [each if in_order else sorted(each, key=_roughly) for each in (imported.rows, rows)]
            if len(rows) != len(imported.rows):
                found.append(f"{way}: {len(imported.rows)} rows against {len(rows)}")
                continue
            for place, column in enumerate(live.columns):
                pairs = ((one[place], other[place]) for one, other in zip(*sides, strict=True))
                if wrong := next((pair for pair in pairs if not _agree(*pair)), None):
                    found.append(f"{way}: {column.name}: {wrong[0]!r} against {wrong[1]!r}")
        return found


def _number(cell):
    """A long number is a string in a result."""
    is_long = isinstance(cell, str) and len(cell) > 15 and cell.lstrip("-").replace(".", "", 1).isdigit()
    return float(cell) if is_long or type(cell) in (int, float) else None


def _roughly(row):
    return [repr(cell) if (number := _number(cell)) is None else f"{number + 0.0:.6e}" for cell in row]


def _agree(one, other) -> bool:
    numbers = _number(one), _number(other)
    return one == other if None in numbers else math.isclose(*numbers, rel_tol=1e-9, abs_tol=1e-9)
