"""A saved query is compiled anew for each run, by what the tables mean then."""

from dataclasses import replace
from datetime import date

import pytest

from tabletrace.plans.engine import Engine
from tabletrace.query.building import COUNT, MEASURED, compare, one_of, value
from tabletrace.query.compiling import compile_query
from tabletrace.query.periods import Period, RelativeDay
from tabletrace.query.tree import (
    Aggregate,
    Column,
    Comparison,
    During,
    Measured,
    Metric,
    Output,
    Query,
    Source,
    Today,
    Top,
)
from tabletrace.result import Result
from tabletrace.saved.binding import bind
from tabletrace.saved.replaying import prepare
from tabletrace.saved.saving import make_template
from tabletrace.saved.template import SavedError
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.reading import read_tables

SAVED_ON, LATER = date(2025, 12, 25), date(2026, 1, 20)
ORDERS = """day,city,freight,qty
2025-11-01,York,10,2
2025-11-30,Leeds,200,3
2025-12-01,Hull,3000,4
2026-01-15,York,40000,5
"""
DAY, CITY = Column("t", "day"), Column("t", "city")
LAST_MONTH = Period(
    date(2025, 11, 1), date(2025, 11, 30), True, RelativeDay("month", -1), RelativeDay("month", 0, -1), "last month"
)


def total(*predicates, of="freight", **parts):
    of = Column("t", of) if isinstance(of, str) else of
    return Query(Source("t"), predicates=predicates, measures=(Output("total", Aggregate("sum", of)),), **parts)


@pytest.fixture(scope="module")
def engine():
    engine = Engine()
    yield engine
    engine.close()


@pytest.fixture
def table(tmp_path):
    def table(text=ORDERS, **measures):
        (tmp_path / "t.csv").write_text(text)
        defined = Definitions(measures=[{"name": name, "expression": sql} for name, sql in measures.items()])
        return [replace(read_tables(tmp_path / "t.csv", tmp_path)[0], id="tbl_t", definitions=defined)]

    return table


@pytest.fixture
def save(engine, table):
    def save(query, tables=None, question="?", today=SAVED_ON):
        tables = tables or table()
        plan = compile_query(query, semantic_model(tables)).plan
        result = Result(outcome="answered", answer="", confidence=1, planner="builtin", plan=plan, query=query)
        with engine.open(tables) as run:
            return make_template(run, tables, result, question, question, today)

    return save


@pytest.fixture
def rows(engine, table):
    """The rows of a run, or why it has none."""

    def rows(template, tables=None, today=SAVED_ON, **given):
        tables, binding = tables or table(), bind(template, given, today)
        with engine.open(tables) as run:
            prepared = prepare(run, tables, binding.plan, binding.replay)
            return prepared.obstacle or run.execute(prepared.plan).rows

    return rows


def test_its_literals_periods_and_limit_are_parameters_and_bind_back_to_the_same_query(save, rows):
    query = total(
        one_of(CITY, ["York", "Leeds"]),
        During(DAY, LAST_MONTH),
        During(DAY, Period(date(2000, 11, 1), date(2000, 11, 30), has_year=False)),
        compare(Column("t", "qty"), "=", 2),
        dimensions=(Output("city", CITY),),
        having=(compare(Measured(), ">", 5),),
        top=Top(MEASURED, True, 2),
        shows="labels",
    )
    template = save(query)
    replay = bind(template, {}, SAVED_ON).replay

    assert replay.query == query
    assert replay.parameters == {
        "city": ["York", "Leeds"],
        "day_from": "2025-11-01",
        "day_to": "2025-11-30",
        "day_month": 11,
        "qty": 2,
        "total_above": 5,
        "limit": 2,
    }
    assert rows(template, city=["Hull"], day_to="2026-01-01", day_month=12, qty=4, limit=1) == [["Hull", 3000]]
    assert "qty matches nothing" in rows(template, qty=77)


def test_a_period_moves_by_its_own_rule_until_it_is_given_or_fixed(save, rows):
    query = total(During(DAY, LAST_MONTH))
    template = save(query)

    assert bind(template, {}, LATER).replay.query == total(During(DAY, LAST_MONTH.on(LATER)))
    assert rows(template, today=LATER) == [[3000]]
    assert rows(save(query, today=None), today=LATER) == [[210]]
    period = bind(template, {"day_from": "2025-01-01"}, LATER).replay.query.predicates[0].period
    assert (period.first, period.first_rule, period.last_rule) == (date(2025, 1, 1), None, LAST_MONTH.last_rule)


def test_today_moves(save, rows):
    query = total(compare(DAY, "<", Today(SAVED_ON)))
    assert rows(save(query), today=LATER) == [[43210]]
    assert rows(save(query), day_before="2025-11-02") == [[10]]
    assert rows(save(query, today=None), today=LATER) == [[3210]]


def test_a_year_in_a_column_of_its_own_moves_too(save, rows, table):
    years = table("year,freight\n2024,1\n2025,20\n")
    template = save(total(compare(Column("t", "year"), "=", 2024)), years, "freight last year")
    assert rows(template, years, LATER) == [[20]]


def test_the_answer_to_a_choice_changes_with_its_side(save, rows):
    sides = one_of(CITY, ["York"]), one_of(CITY, ["Leeds"])
    template = save(total(comparison=Comparison("choice", *sides, (value("York"), value("Leeds")))))
    assert (rows(template), rows(template, city="Hull")) == ([["York"]], [["Hull"]])


def test_a_balance_is_read_on_the_new_last_date(save, rows, table):
    def balances(months):
        cells = (f"2025-{m:02}-01,{name},{size * (100 + m)}" for m in months for size, name in enumerate("ABC", 1))
        return table("\n".join(["date,account,balance", *cells]))

    template = save(total(of="balance"), balances([1]))
    assert rows(template, balances(range(1, 7))) == [[6 * 106]]


def test_new_spellings_are_one_value_and_a_header_may_change_its_case(save, rows, table):
    template = save(total(one_of(CITY, ["York"])), question="freight for York")
    respelt = table(ORDERS.replace("freight", "Freight") + "2026-01-16,YORK,1,1\n" * 3 + "2026-01-17,leeds,2,1\n")

    assert rows(template, respelt) == [[40013]]
    assert rows(template, respelt, city="LEEDS") == [[202]]


def test_a_named_measure_follows_its_definition(save, rows, table):
    template = save(total(of=Metric("t", "cost")), table(cost="freight * 2"))

    assert rows(template, table("qty\n2\n3\n", cost="qty * 10")) == [[50]]
    assert rows(template, table(cost="max(qty)")) == [[5]]
    with pytest.raises(SavedError, match="The measure 'cost' is no longer defined"):
        rows(template)
    with pytest.raises(SavedError, match="The column 'freight' is not in"):
        rows(template, table("qty\n2\n", cost="freight * 2"))


def test_a_measure_that_is_no_longer_over_rows_is_not_added_up(save, rows, table):
    query = Query(Source("t"), measures=(Output("rate", Metric("t", "rate", True)), COUNT))
    template = save(query, table(rate="sum(freight) / sum(qty)"))
    with pytest.raises(SavedError, match="now for each row"):
        rows(template, table(rate="freight / qty"))


def test_a_second_currency_leaves_no_total(save, rows, table):
    one = "order,amount,currency\nA1,10.5,EUR\nA2,20.5,EUR\n"
    template = save(total(of="amount"), table(one))

    assert rows(template, table(one + "A3,1.5,EUR\n")) == [[32.5]]
    assert "currenc" in rows(template, table(one + "A3,1.5,USD\n"))
