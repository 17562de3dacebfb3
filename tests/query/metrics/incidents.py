"""Seeded orders over two months, with or without an incident in the second."""

import random
from datetime import date, timedelta

from tests.query.asking import table_of

from tabletrace.query.periods import Period

MARCH = Period(date(2026, 3, 1), date(2026, 3, 31))
FEBRUARY = MARCH.shifted(months=-1)
HEADER = ["Day", "Channel", "Plan", "Country", "Region", "Customer", "Sales"]
_SHARES = {
    "Channel": {"Search": 34, "Direct": 28, "Social": 22, "Mail": 16},
    "Plan": {"Basic": 80, "Plus": 20},
    "Country": {"France": 30, "Spain": 20, "Japan": 28, "Korea": 22},
}
_REGIONS = {"France": "Europe", "Spain": "Europe", "Japan": "Asia", "Korea": "Asia"}


def planted(seed):
    """A column and the value of it that an incident befalls."""
    values = [(column, value) for column, shares in _SHARES.items() for value in shares]
    return random.Random(seed).choice([*values, ("Region", "Europe"), ("Region", "Asia")])


def orders(folder, seed, incident=None, *, loss=0.8, each_day=25):
    """March loses a share of the incident's orders, or with none, of all orders."""
    rng, rows = random.Random(seed), []
    for day in (FEBRUARY.first + timedelta(n) for n in range(59)):
        for _ in range(round(each_day * rng.uniform(0.7, 1.3))):
            row = {name: rng.choices(list(shares), list(shares.values()))[0] for name, shares in _SHARES.items()}
            row |= {"Day": day, "Region": _REGIONS[row["Country"]], "Customer": f"Shop {rng.randrange(300)}"}
            row["Sales"] = round(rng.lognormvariate(4, 0.8), 2)
            is_hit = day >= MARCH.first and (not incident or row[incident[0]] == incident[1])
            if not (is_hit and rng.random() < loss):
                rows.append([row[name] for name in HEADER])
    return table_of(folder, f"orders {seed}", HEADER, rows)
