"""SQL without the values of hidden rows gives the same on the rows that are seen."""

import random

import duckdb
import pytest

from tabletrace.policies.masking import BROKEN, Masker, phrases
from tabletrace.semantics.declared import DeclaredModel

SEEN, HIDDEN = ["Alder", "Birch", "O'Hara"], ["Quokka", "D'Arcy", "17"]
DIMENSIONS = {"buyer": "customer", "initial": "left(customer, 1)", "letter": "initial"}
MASKER = Masker.of(DeclaredModel.model_validate({"models": {"customers": {"dimensions": DIMENSIONS}}}), [])


def condition(rng, depth=2):
    def text():
        return "'{}'".format(rng.choice(SEEN + HIDDEN).replace("'", "''"))

    cell = rng.choice(["customer", "trim(customer)", f"coalesce(customer, '{SEEN[0]}')"])
    if not depth:
        listed = ", ".join(text() for _ in range(rng.randint(1, 3)))
        tests = [f"= {text()}", f"<> {text()}", f"IS DISTINCT FROM {text()}", f"IN ({listed})", f"NOT IN ({listed})"]
        return f"{cell} {rng.choice(tests)}"
    a, b = condition(rng, depth - 1), condition(rng, depth - 1)
    return rng.choice(
        [
            f"({a} AND {b})",
            f"({a} OR NOT {b})",
            f"(CASE WHEN {a} THEN 'x' WHEN {b} THEN 'y' ELSE 'z' END <> 'y')",
            f"(CASE {cell} WHEN {text()} THEN 1 WHEN {text()} THEN 2 END = 2)",
        ]
    )


def test_masked_sql_names_no_hidden_value_and_gives_the_same_on_visible_rows():
    rng = random.Random(0)
    with duckdb.connect() as database:
        database.execute("CREATE TABLE seen AS SELECT unnest(?) AS customer", [[*SEEN, None]])
        for _ in range(100):
            masked = MASKER.masked(sql := condition(rng), HIDDEN)
            assert not [each for each in ("Quokka", "Arcy", "17") if each in masked], sql
            assert not database.execute(f"FROM seen WHERE ({sql}) IS DISTINCT FROM ({masked})").fetchall(), sql


def test_jinja_stays_as_it_was_written():
    sql = "{{ Dimension('order__buyer') }} IN ('Quokka', 'Alder')"
    assert MASKER.masked(sql, HIDDEN) == "{{ Dimension('order__buyer') }} IN ('Alder')"


@pytest.mark.parametrize(
    "sql",
    [
        "customer LIKE '%Quokka%'",
        "customer < 'Quokka'",
        "contains(customer, 'Quokka')",
        "letter = '17'",
        "{{ Dimension('order__initial') }} = '17'",
        "{{ TimeDimension('order__placed', 'day') }} = '17'",
        "CAST(shop_no AS VARCHAR) IN ('17', 'Alder')",
    ],
)
def test_a_test_that_visible_rows_might_pass_is_not_masked_but_given_up(sql):
    assert MASKER.masked(sql, HIDDEN) == BROKEN


def test_the_phrases_of_a_description_include_names_codes_and_addresses():
    found = phrases("Not in LAX: Acme & Sons Ltd. (ask jo@acme.com).")
    assert {"LAX", "Acme & Sons Ltd.", "Acme & Sons Ltd", "jo@acme.com"} <= found and "in" not in found
