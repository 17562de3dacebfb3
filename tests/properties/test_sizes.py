"""An answer means the same on a table that the planner holds whole and on one that it samples, and equals SQL."""

import os
import random
import sqlite3
from contextlib import closing

import pytest
from tests.properties.businesses import BUSINESSES
from tests.query.asking import ask, table_of

SIZES = (2_000, 60_000)
SEEDS = range(int(os.environ.get("TABLETRACE_TEST_SEEDS", "1")))


def by_sqlite(business):
    with closing(sqlite3.connect(":memory:")) as database:
        for name, (header, rows) in business.tables.items():
            columns = ", ".join(f'"{column}" NUMERIC' for column in header)
            database.execute(f"CREATE TABLE {name} ({columns})")
            database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(header))})", map(_texts, rows))
        return {question: sql and database.execute(sql).fetchall() for question, sql in business.questions.items()}


def _texts(row):
    return list(map(str, row))


def _in_order(rows):
    lowered = ([cell.lower() if isinstance(cell, str) else cell for cell in row] for row in rows)
    return sorted(lowered, key=lambda row: [cell for cell in row if isinstance(cell, str)])


def agree(values, rows):
    """Whether flat values are those rows, in any order."""
    width = len(rows[0])
    ours, rows = _in_order(values[at : at + width] for at in range(0, len(values), width)), _in_order(rows)
    return len(ours) == len(rows) and all(a == pytest.approx(b, abs=0.006) for a, b in zip(ours, rows, strict=True))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("generate", BUSINESSES)
def test_an_answer_means_the_same_at_any_size_and_equals_sql(generate, seed, tmp_path_factory):
    meanings, served = {}, set()
    for size in SIZES:
        business, folder = generate(random.Random(seed), size), tmp_path_factory.mktemp("sizes")
        tables = [
            table_of(folder, name, *table, business.definitions.get(name)) for name, table in business.tables.items()
        ]
        for question, rows in by_sqlite(business).items():
            result = ask(question, *tables)
            if rows is None:
                assert result.outcome != "answered", (size, question, result.answer)
                continue
            # A reading that is withheld costs the user a choice, but it must be among those offered.
            readings = [result] if result.outcome == "answered" else result.alternatives
            right = [reading.query for reading in readings if agree(reading.values, rows)]
            assert right, (size, question, result.answer, rows[:5])
            meanings[question] = meanings.get(question, set(right)) & set(right)
            assert meanings[question], (question, result.answer)
            served |= {(size, question)} if result.outcome == "answered" else set()
    assert len(served) >= 0.7 * len(SIZES) * len(meanings)
