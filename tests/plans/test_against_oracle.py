"""Random plans on random tables give what the oracle gives: the same rows, in the same order, on the same evidence."""

import operator
import random
from collections import Counter
from dataclasses import replace
from decimal import Decimal

import duckdb
import pytest
from tests.in_memory import table_from_rows
from tests.plans import oracle
from tests.plans.writing import derive, group, join, select, where

from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Order, Plan, Rank, Shift, Unpivot

LEFT, RIGHT = ["team", "a", "b", "cost"], ["label", "c"]
TEAMS = ["red", "blue", "green", "it's", None]
SIGNS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, ">=": operator.ge}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
OPERATORS = ["filter", "derive", "select", "group", "rank", "shift", "join", "unpivot"]


class Writer:
    """Writes a random plan, and follows it in the oracle."""

    def __init__(self, chance, left, right):
        self.chance, self.left, self.right = chance, left, right
        self.rows, self.steps = left, []
        self.texts, self.numbers = ["team"], ["a", "b", "cost"]
        self.done = set()

    def add(self, name):
        if self.numbers and (step := getattr(self, name)()):
            self.steps.append(step)
            self.done.add(name)

    def filter(self):
        column, sign = self.chance.choice(self.numbers), self.chance.choice(list(SIGNS))
        bound, or_blank = self.chance.randint(0, 3), self.chance.random() < 0.3
        self.rows = oracle.keep(self.rows, lambda c: or_blank if c[column] is None else SIGNS[sign](c[column], bound))
        return where(f"{column} {sign} {bound}" + f" OR {column} IS NULL" * or_blank)

    def derive(self):
        if "group" in self.done:
            return None
        return derive(*self.computed())

    def computed(self):
        """The name and the expression of a new column, which the oracle's rows now have."""
        a, b = self.chance.choices(self.numbers, k=2)
        sign, name = self.chance.choice(list(ARITHMETIC)), f"d{len(self.steps)}"
        self.rows = oracle.add(
            self.rows, name, lambda c: None if None in (c[a], c[b]) else ARITHMETIC[sign](c[a], c[b])
        )
        self.numbers.append(name)
        return name, f"{a.upper()} {sign} {b}"

    def items(self):
        """Half of the time, a column that is to be computed in the list that names it."""
        if "group" in self.done or self.chance.random() < 0.5:
            return {}
        name, expression = self.computed()
        return {name: f"{expression} AS {name}"}

    def select(self):
        old, items = list(self.numbers), self.items()
        self.numbers = [*self.chance.sample(old, self.chance.randint(1, len(old))), *items]
        distinct = self.chance.random() < 0.6
        self.done |= {"merged"} if distinct else set()
        self.rows = oracle.select(self.rows, self.numbers + self.texts, distinct)
        return select(*(items.get(name, name) for name in self.numbers), *self.texts, distinct=distinct)

    def group(self):
        repeats = self.done & {"join", "unpivot"}
        figures = ["count(DISTINCT {})", "min({})", "max({})"] if repeats else list(oracle.FIGURES)
        figure, column = self.chance.choice(figures), self.chance.choice(self.numbers)
        choices = [name for name in self.texts + self.numbers if name != "x"]
        keys = self.chance.sample(choices, self.chance.randint(0, min(2, len(choices))))
        items = self.items()
        keys += items
        self.rows = oracle.group(self.rows, keys, figure, column)
        self.texts = [key for key in keys if key in self.texts]
        self.numbers = [key for key in keys if key in self.numbers] + ["x"]
        self.done.add("merged")
        return group(figure.format(column), by=[items.get(key, key) for key in keys])

    def rank(self):
        columns = self.texts + self.numbers
        by = [
            (c, self.chance.random() < 0.5)
            for c in self.chance.sample(columns, min(len(columns), self.chance.randint(1, 2)))
        ]
        limit, offset = self.chance.choice([None, 1, 1, 2, 4]), self.chance.choice([0, 0, 1, 2])
        partition = self.chance.sample(columns, min(len(columns), self.chance.choice([0, 0, 1, 1, 2])))
        self.rows = oracle.rank_within(self.rows, partition, by, limit, offset)
        order = [Order(expression=c, descending=d) for c, d in by]
        return Rank(by=order, limit=limit, offset=offset, partition=partition)

    def output(self):
        """Gives the last step some columns to end with."""
        if self.numbers and self.steps[-1].operator != "select":
            items = self.items()
            names = list(dict.fromkeys([self.chance.choice(self.texts + self.numbers), *items]))
            self.rows = oracle.select(self.rows, names, distinct=False)
            self.steps[-1] = self.steps[-1].model_copy(update={"output": [items.get(name, name) for name in names]})

    def shift(self):
        if self.done & {"merged", "join", "shift"}:
            return None
        after, distance = self.chance.random() < 0.5, self.chance.choice([1, 1, 2, None])
        self.rows = oracle.shift(self.rows, self.left, after, distance)
        self.texts, self.numbers = ["team"], ["a", "b", "cost"]
        return Shift(direction="after" if after else "before", distance=distance)

    def join(self):
        if "join" in self.done:
            return None
        key, right_key = ("team", "label") if "team" in self.texts else (self.numbers[0], "c")
        kind = self.chance.choice(["inner", "left", "semi", "anti"])
        self.rows = oracle.join(self.rows, self.right, RIGHT, key, right_key, kind)
        if kind in ("inner", "left"):
            self.texts, self.numbers = [*self.texts, "label"], [*self.numbers, "c"]
        self.done |= {"semi"} if kind == "semi" else set()
        return join("right", key, right_key, kind)

    def unpivot(self):
        if self.done & {"unpivot", "group"}:
            return None
        columns = self.chance.sample(self.numbers, min(2, len(self.numbers)))
        self.rows = oracle.unpivot(self.rows, columns)
        self.texts, self.numbers = [*self.texts, "name"], [n for n in self.numbers if n not in columns] + ["value"]
        return Unpivot(columns=columns)


def random_rows(chance):
    def number():
        return chance.choice([None, -1, 0, 1, 2, 2, 3, 3])

    left = [["red", 1, 2, Decimal("1.25")]] + [
        [chance.choice(TEAMS), number(), chance.randint(0, 3), Decimal(chance.randint(0, 12) * 35) / 100]
        for _ in range(chance.randint(5, 14))
    ]
    labels = chance.sample(TEAMS, 3) + chance.choices(TEAMS, k=chance.choice([0, 3]))
    return left, [["pink", 5], *([label, chance.randint(0, 3)] for label in labels)]


@pytest.fixture(scope="module")
def worlds(folder):
    worlds = []
    for seed in range(6):
        left, right = random_rows(random.Random(seed))
        plain = duckdb.connect()
        plain.execute('CREATE TABLE "left" (team TEXT, a INT, b INT, cost DECIMAL(9, 2))')
        plain.execute('CREATE TABLE "right" (label TEXT, c INT)')
        plain.executemany('INSERT INTO "left" VALUES (?, ?, ?, ?)', left)
        plain.executemany('INSERT INTO "right" VALUES (?, ?)', right)
        parts = (("left", LEFT, left), ("right", RIGHT, right))
        tables = [replace(table_from_rows(*part, folder), id=part[0]) for part in parts]
        worlds.append((tables, [oracle.table(*part) for part in parts], plain))
    return worlds


def comparable(rows):
    return [[v if v is None or isinstance(v, str) else round(float(v), 7) for v in row] for row in rows]


@pytest.mark.parametrize("last", OPERATORS)
def test_random_plans_agree_with_the_oracle_and_with_their_own_sql(engine, worlds, last):
    answered = 0
    for seed in range(30):
        chance = random.Random(f"{last} {seed}")
        tables, (left, right), plain = chance.choice(worlds)
        writer = Writer(chance, left, right)
        for name in [*chance.choices(OPERATORS, k=chance.randint(0, 3)), last]:
            writer.add(name)
        if chance.random() < 0.3:
            writer.output()
        with engine.open(tables) as run:
            result = run.execute(Plan(steps=writer.steps))
        expected = comparable(row.cells.values() for row in writer.rows)
        assert comparable(result.rows) == expected, writer.steps
        assert comparable(plain.execute(result.sql).fetchall()) == expected, result.sql
        answered += bool(expected)

        evidence = frozenset().union(*(row.evidence for row in writer.rows))
        cited = {(cell.table_id, cell.row) for cell in result.evidence.cells}
        if writer.done & {"semi", "shift"}:
            # These cite every row that they looked at, though a later step may drop what it led to.
            assert result.evidence.truncated or cited >= evidence, writer.steps
        else:
            assert result.evidence.row_count == len(evidence), writer.steps
            assert cited <= evidence if result.evidence.truncated else cited == evidence, writer.steps
    assert answered >= 15


@pytest.mark.parametrize("column", ["b", "c"])
def test_a_sum_after_a_join_is_refused_exactly_when_it_would_count_a_row_twice(engine, worlds, column):
    outcomes = set()
    for tables, (left, right), _ in worlds:
        for bound in range(4):
            rows = oracle.keep(
                oracle.join(left, right, RIGHT, "team", "label", "inner"), lambda c, n=bound: c["b"] == n
            )
            side = "left" if column == "b" else "right"
            uses = Counter(source for row in rows for source in row.evidence if source[0] == side)
            plan = Plan(steps=[join("right", "team", "label"), where(f"b = {bound}"), group(f"sum({column})")])
            repeated = max(uses.values(), default=0) > 1
            outcomes.add(repeated)
            with engine.open(tables) as run:
                if repeated:
                    with pytest.raises(StepError, match="more than once"):
                        run.execute(plan)
                else:
                    assert run.execute(plan).rows == [[sum(row.cells[column] for row in rows) if rows else None]]
    assert outcomes == {True, False}
