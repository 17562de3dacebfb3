"""A plan spells out the columns and cells of its day. Data that has outgrown them must stop it."""

from dataclasses import replace
from datetime import date

import pytest
from tests.in_memory import table_from_rows

from tabletrace.plans.engine import Engine
from tabletrace.plans.steps import Filter, Plan, Unpivot
from tabletrace.result import Result
from tabletrace.saved.binding import bind
from tabletrace.saved.replaying import prepare
from tabletrace.saved.saving import make_template
from tabletrace.saved.template import SavedError


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    """Saves a step on one table and checks it against another, each a header and rows. Gives the refusal, if any."""
    folder, engine = tmp_path_factory.mktemp("new"), Engine()

    def replay(question, step, before, after, given=None):
        old, new = ([replace(table_from_rows("t", rows[0], rows[1:], folder), id="tbl_t")] for rows in (before, after))
        result = Result(outcome="answered", answer="", confidence=1, planner="llm", plan=Plan(steps=[step]))
        with engine.open(old) as run:
            binding = bind(make_template(run, old, result, question, question, None), given or {}, date(2026, 1, 1))
        with engine.open(new) as run:
            try:
                return prepare(run, new, binding.plan, binding.replay).obstacle
            except SavedError as error:
                assert error.code == "column_changed"
                return error.detail

    yield replay
    engine.close()


def column(*cells, name="item"):
    return [[name], *([cell] for cell in cells)]


@pytest.mark.parametrize(
    ("question", "columns", "read", "new", "is_refused"),
    [
        ("total sales", "Jan,Feb,Mar", "Jan,Feb,Mar", "April", True),
        ("latest sales", "Sales 2024,Sales 2023", "Sales 2024", "Sales 2025", True),
        ("sales in 2024", "Q1 2024,Q2 2024", "Q1 2024,Q2 2024", "Q3 2024", True),
        ("sales in 2024", "Q3 2024,Q4 2024", "Q3 2024,Q4 2024", "Q1 2025", False),
        ("sales from January to March", "Jan,Feb,Mar", "Jan,Feb,Mar", "Apr", False),
        ("sales in the first two months", "Jan,Feb,Mar", "Jan,Feb", "Apr", False),
        ("total sales in Q1", "Jan,Feb,Mar", "Jan,Feb,Mar", "April", False),
        ("first quarter sales", "Jan 2024,Feb 2024,Mar 2024", "Jan 2024,Feb 2024,Mar 2024", "Apr 2024", False),
        ("first quarter sales", "Jan 2024,Feb 2024,Mar 2024", "Jan 2024,Feb 2024,Mar 2024", "Jan 2025", True),
        ("total sales in Q1", "Jan,Feb", "Jan,Feb", "Mar", True),
        ("total sales in H1", "Jan,Feb,Mar", "Jan,Feb,Mar", "April", True),
        ("sales since Q1", "Jan,Feb,Mar", "Jan,Feb,Mar", "April", True),
        ("Q1's share of sales", "Jan,Feb,Mar", "Jan,Feb,Mar", "April", True),
        ("total sales", "Jan,Feb,Mar", "Jan,Feb,Mar", "Target", False),
    ],
)
def test_a_new_column_in_a_series_that_the_plan_reads_to_its_end(replay, question, columns, read, new, is_refused):
    before, after = ([names, [7] * len(names)] for names in (columns.split(","), [*columns.split(","), new]))
    refusal = replay(question, Unpivot(columns=read.split(",")), before, after)
    assert f"leave out '{new}'" in refusal if is_refused else refusal is None


@pytest.mark.parametrize(
    ("question", "condition", "cells", "new", "is_refused"),
    [
        ("kites", "item IN ('Red Kite', 'Blue Kite')", ["Red Kite", "Blue Kite"], "Green kites", True),
        ("all but kites", "item <> 'Red Kite'", ["Red Kite", "Ball"], "Green Kite", True),
        ("in Q1", "item = 'Q1 2024'", ["Q1 2024", "Q2 2024"], "Q1 2025", True),
        ("paid orders", "item = 'Paid'", ["Paid", "Open"], "PAID", True),
        ("in the UK", "item = 'UK'", ["UK", "France"], "United Kingdom", True),
        ("in the UK", "item = 'UK'", ["UK", "France"], "U.K.", True),
        ("refunded orders", "item = 'Returned'", ["Returned", "Open"], "Refunded", True),
        ("by e-wallet", "item = 'E-Wallet'", ["E-Wallet", "Cash"], "EWallet", True),
        ("for Zoe", "item = 'Zoe'", ["Zoe", *(f"guest {n}" for n in range(50_001))], "Zoë", True),
        ("with grade A", "item = 'A'", ["A", "B"], "A-", False),
        ("in the UK", "item = 'UK'", ["UK", "France"], "Ukraine", False),
        ("in Q1", "item = 'Q1 2024'", ["Q1 2024", "Q2 2024"], "Q2 2021", False),
        ("balls", "item = 'Red Ball'", ["Red Ball", "Kite"], "Football", False),
        ("paid orders", "item = 'Paid'", ["Paid", "Open"], "Partly paid", False),
        ("the kite", "item = 'Red Kite'", ["Red Kite", "Kite string"], "Kite bag", False),
    ],
)
def test_a_new_cell_that_belongs_in_a_list_of_the_plan(replay, question, condition, cells, new, is_refused):
    refusal = replay(question, Filter(condition=condition), column(*cells), column(*cells, new))
    assert f"leave out '{new}'" in refusal if is_refused else refusal is None


def test_a_caller_who_names_the_cells_is_not_stopped_by_others(replay):
    step, before, after = Filter(condition="item = 'Red Kite'"), column("Red Kite"), column("Red Kite", "Green Kite")
    assert replay("kites", step, before, after)
    assert replay("kites", step, before, after, {"item": "Red Kite"}) is None


@pytest.mark.parametrize(
    ("condition", "before", "after", "now"),
    [
        ("item >= '2024-01-15'", ["2024-01-20", "2024-02-03"], ["2024-01", "2024-02"], "is month"),
        ("item > 300", ["4:10", "5:30"], ["14:10", "15:30"], "is duration in hours and minutes"),
    ],
)
def test_a_column_whose_cells_mean_something_else_under_the_same_type(replay, condition, before, after, now):
    assert now in replay("?", Filter(condition=condition), column(*before), column(*after))
