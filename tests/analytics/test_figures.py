"""Answers on a dataset, against the same figures worked out from its rows."""

import statistics
from collections import Counter
from datetime import date

import pytest
from pytest import approx
from tests.analytics.gyms import CLUBS
from tests.query.asking import table_of

from tabletrace.datasets.contents import Contents
from tabletrace.lexicon.calendar import add_months
from tabletrace.semantics.declared import DeclaredModel


@pytest.fixture(scope="module")
def paid(rows):
    def paid(first="2000", last="2999", **equal):
        real = (each for each in rows["sales"] if each["status_cd"] == "P" and not each["is_test"])
        dated = (each for each in real if first <= str(each["sold_on"]) and str(each["sold_on"])[: len(last)] <= last)
        return [each for each in dated if all(each[name] == value for name, value in equal.items())]

    return paid


@pytest.fixture(scope="module")
def revenue(paid):
    return lambda first, last=None, **equal: sum(e["amount_cents"] for e in paid(first, last or first, **equal)) / 100


def test_a_metric_keeps_its_filters_and_is_named(ask, revenue):
    result = ask("Morning! I'm writing the board pack. What were our takings last month?")
    assert (result.values, result.metrics) == (approx([revenue("2025-11")]), ["revenue"])
    assert result.understood_as == "Revenue in November 2025"


def test_periods_are_compared(ask, revenue):
    now, then = revenue("2025-11"), revenue("2024-11")
    assert ask("November revenue vs the same month last year").values == approx([now, then])
    assert ask("yoy revenue growth in November").values == approx([100 * (now - then) / then])
    assert ask("Did revenue go up from November 2024 to November 2025?").values == [now > then]
    to_date = [revenue("2025", "2025-12-10"), revenue("2024", "2024-12-09")]
    assert ask("revenue year to date against last year").values == approx(to_date)


def test_the_fiscal_year_is_the_models(ask, revenue):
    assert ask("revenue in Q2 of FY26").values == approx([revenue("2025-07", "2025-09")])
    assert ask("revenue fiscal ytd").values == approx([revenue("2025-04", "2025-12-10")])
    assert ask("revenue for the year ending 30 June 2025").values == approx([revenue("2024-07", "2025-06")])


def test_a_series_reads_the_periods_before_its_first(ask, revenue):
    july, august, september = (revenue(f"2025-0{month}") for month in (7, 8, 9))
    growth = ["2025-08", approx(100 * (august / july - 1)), "2025-09", approx(100 * (september / august - 1))]
    assert ask("month over month revenue growth from August to September").values == growth
    assert ask("3-month moving average of revenue for September").values == approx([(july + august + september) / 3])


def test_actuals_are_held_against_targets(ask, revenue):
    short = sorted(name for club, (name, _) in CLUBS.items() if revenue("2025-10", club_id=club) < 2200)
    assert ask("Which gyms missed their target in October?").values == short
    assert ask("How many gyms missed their target in October?").values == [len(short)]
    assert ask("How far short of target was Quay in October?").values == approx([2200 - revenue("2025-10", club_id=1)])


def test_the_top_is_within_each_group(ask, revenue):
    best = [max(clubs, key=lambda club: revenue("2024", club_id=club)) for clubs in ((1, 2), (3, 4))]
    values = ask("In each region, which gym had the highest revenue in 2024?").values
    assert sorted(zip(values[1::2], values[::2], strict=True)) == sorted(CLUBS[club] for club in best)


def test_a_statistic_counts_the_rows_that_the_metric_does(ask, paid):
    amounts, passes = ([each[name] for each in paid("2024", "2024")] for name in ("amount_cents", "passes"))
    assert ask("median basket in 2024").values == approx([statistics.median(amounts) / 100])
    ninetieth = statistics.quantiles(amounts, n=10, method="inclusive")[-1]
    assert ask("90th percentile of revenue in 2024").values == approx([ninetieth / 100])
    weighted = statistics.fmean(amounts, passes)
    assert ask("average revenue weighted by passes sold in 2024").values == approx([weighted / 100])


def test_members_are_chosen_by_what_they_did(ask, paid):
    before, after = ({each["member_id"] for each in paid(year, year)} for year in ("2024", "2025"))
    assert ask("How many members bought in 2024 but not in 2025?").values == [len(before - after)]
    assert ask("member retention from 2024 to 2025").values == approx([100 * len(before & after) / len(before)])
    counts = Counter(each["member_id"] for each in paid("2025-11", "2025-11"))
    assert ask("how many members purchased at least twice last month").values == [sum(n > 1 for n in counts.values())]


def test_a_cohort_lasts_or_has_left(ask, rows):
    cohort = [each for each in rows["members"] if each["joined_on"].year == 2024]
    lasted = sum((each["left_on"] or date.max) > add_months(each["joined_on"], 6) for each in cohort)
    result = ask("What % of members who joined in 2024 were still with us 6 months later?")
    assert result.values == approx([100 * lasted / len(cohort)])


def test_a_snapshot_is_read_on_one_date(ask, rows):
    heads = sum(each["heads"] for each in rows["staffing"] if str(each["counted_on"]) == "2025-06-30")
    assert ask("how many staff did we have at the end of June").values == [heads]
    assert ask("headcount on 12 July").values == [heads]


def test_why_names_the_narrowest_cause_with_its_contributions_and_a_chart(ask, revenue):
    result = ask("Revenue fell in October. What's behind it?")
    assert result.values == ["Quay"] and "Quay accounts for" in result.answer
    change = revenue("2025-10", club_id=1) - revenue("2025-09", club_id=1)
    assert result.chart["data"]["values"][0] == {"value": "Quay", "part": "contribution", "change": approx(change)}
    assert "not what the question says" in ask("why did revenue rise in October?").answer


def test_a_plain_table_is_asked_why_and_so_is_a_general_answer(ask, tables):
    sales = [tables[0]]
    assert ask("why did passes drop in October 2025?", sales).analysis.why_since.first == date(2025, 9, 1)
    general = ask("total passes in October 2025", sales)
    assert general.analysis is None
    earlier = general.model_copy(update={"understood_as": "total passes in October 2025"})
    assert ask("why?", sales, follows=earlier).analysis.why_since.first == date(2025, 9, 1)


def test_with_no_model_flagged_rows_are_left_out_and_that_is_said(ask, undefined, rows):
    real = [each for each in rows["sales"] if not each["is_test"] and each["sold_on"].year == 2024]
    result = ask("total passes in 2024", undefined)
    assert (result.values, result.metrics) == ([sum(each["passes"] for each in real)], [])
    assert any("is_test" in each for each in result.assumptions)


def test_with_no_model_a_state_is_not_taken_for_the_date_it_resembles(ask, tmp_path):
    faults = [
        [n, "Urgent" if n % 2 else "Minor", f"2025-03-{n:02}", None if n % 3 == 0 else f"2025-04-{n:02}"]
        for n in range(1, 25)
    ]
    table = table_of(tmp_path, "faults", ["fault_id", "severity", "opened_on", "closed_on"], faults)
    dataset = Contents("ds_faults", 1, DeclaredModel(), [table])
    result = ask("how many open urgent faults", dataset)
    assert result.outcome == "ambiguous" or result.values == [4]
    assert ask("how many faults did we open in March 2025", dataset).values == [24]


@pytest.mark.parametrize("text", ["revenue FY25", "revenue last fiscal quarter", "revenue fiscal ytd"])
def test_a_fiscal_period_is_withheld_until_the_year_has_a_start(ask, declared, tables, text):
    unsaid = Contents("ds_unsaid", 1, declared.model.model_copy(update={"fiscal_year_start": None}), tables)
    result = ask(text, unsaid)
    assert (ask(text).outcome, result.outcome) == ("answered", "ambiguous")
    assert "fiscal_year_start" in result.answer


@pytest.mark.parametrize("void", ["Cancelled", "CXL"])
def test_with_no_model_a_total_that_turns_on_cancelled_rows_has_both_readings(ask, tmp_path, void):
    hires = [[n, void if n % 4 == 0 else "Returned", f"2025-03-{n:02}", 10] for n in range(1, 25)]
    table = table_of(tmp_path, "hires", ["hire_id", "status", "hired_on", "fee"], hires)
    dataset = Contents("ds_hires", 1, DeclaredModel(), [table])
    result = ask("total fee in March 2025", dataset)
    assert (result.outcome, [each.values for each in result.alternatives]) == ("ambiguous", [[240], [180]])
    assert ask("total fee of returned hires", dataset).values == [180]
    assert ask("total fee on 3 March 2025", dataset).values == [10]
    assert ask("total fee in March 2025", [table]).values == [240]


def test_periods_to_date_are_as_long_as_each_other_where_today_has_no_rows(ask, rows):
    def passes(year):
        days = (date(year, 1, 1), date(year, 12, 9))
        paid = (each for each in rows["sales"] if each["status_cd"] == "P" and not each["is_test"])
        return sum(each["passes"] for each in paid if days[0] <= each["sold_on"] <= days[1])

    assert ask("change in passes sold, ytd vs the same period last year").values == [passes(2025) - passes(2024)]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    orders = [[n, "Cancelled" if n % 4 == 0 else "Sent", f"2025-03-{n:02}", f"N-{n}", n] for n in range(1, 25)]
    lines = [[n, n % 24 + 1, 2] for n in range(48)]
    targets = [[f"2025-{n:02}-01", 900 + n] for n in range(1, 13)]
    tables = [
        table_of(folder, "orders", ["order_id", "status", "ordered_on", "note", "freight"], orders),
        table_of(folder, "order_lines", ["line_id", "order_id", "quantity"], lines),
        table_of(folder, "targets", ["month", "revenue"], targets),
    ]
    return Contents("ds_shop", 1, DeclaredModel(), tables)


def test_with_no_model_the_general_planners_total_is_withheld_where_cancelled_rows_change_it(ask, shop):
    result = ask("total freight where the note contains 2", shop)
    assert (result.analysis, result.outcome) == (None, "ambiguous")
    assert [each.values for each in result.alternatives] == [[124], [68]]
    assert "cancelled" not in ask("total freight where the note contains 3", shop).answer


def test_with_no_model_the_lines_of_a_cancelled_order_are_in_doubt_too(ask, shop):
    assert [each.values for each in ask("total quantity", shop).alternatives] == [[96], [72]]


def test_with_no_model_a_target_is_not_added_up_for_what_happened(ask, shop):
    assert "holds targets" in ask("total revenue in 2025", shop).answer
    assert ask("total revenue target in 2025", shop).values == [10878]
