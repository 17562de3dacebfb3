"""The short and idiomatic names of periods, which every planner reads."""

from datetime import date

import pytest

from tabletrace.language.periods.finding import find_periods
from tabletrace.language.quantities import find_quantities
from tabletrace.language.sentence import Sentence

TODAY = date(2024, 4, 10)


def found(text, *, is_current=False):
    """With a fiscal year that starts in July."""
    sentence = Sentence(text)
    periods = find_periods(sentence, find_quantities(sentence), TODAY, 7, is_current=is_current)
    return "; ".join(f"{sentence.quote(p.positions)}: {p.first} {p.last}" for p in periods if not p.is_part)


@pytest.mark.parametrize(
    "expected",
    [
        "last wk: 2024-04-01 2024-04-07",
        "last years: 2023-01-01 2023-12-31",
        "prior mo: 2024-03-01 2024-03-31",
        "last Q: 2024-01-01 2024-03-31",
        "March last yr: 2023-03-01 2023-03-31",
        "this FQ: 2024-04-01 2024-06-30",
        "prior fiscal year: 2022-07-01 2023-06-30",
        "this calendar year: 2024-01-01 2024-12-31",
        "calendar YTD: 2024-01-01 2024-04-10",
        "FYTD: 2023-07-01 2024-04-10",
        "this financial year so far: 2023-07-01 2024-04-10",
        "fiscal quarter to date: 2024-04-01 2024-04-10",
        "WTD: 2024-04-08 2024-04-10",
        "the month so far: 2024-04-01 2024-04-10",
        "this past month: 2024-03-01 2024-03-31",
        "month before last: 2024-02-01 2024-02-29",
        "last night: 2024-04-09 2024-04-09",
        "last Friday: 2024-04-05 2024-04-05",
        "last weekend: 2024-04-06 2024-04-07",
        "past fortnight: 2024-03-28 2024-04-10",
        "trailing 2 weeks: 2024-03-28 2024-04-10",
        "L30D: 2024-03-12 2024-04-10",
        "L2W: 2024-03-25 2024-04-07",
        "T3M: 2024-01-01 2024-03-31",
        "CY23: 2023-01-01 2023-12-31",
        "Q2 CY23: 2023-04-01 2023-06-30",
        "3Q23: 2023-07-01 2023-09-30",
        "2H 2023: 2023-07-01 2023-12-31",
        "second calendar quarter of 2023: 2023-04-01 2023-06-30",
        "FY22/23: 2022-07-01 2023-06-30",
        "H1 FY24: 2023-07-01 2023-12-31",
        "FY24 Q2: 2023-10-01 2023-12-31",
        "FQ2 2024: 2023-10-01 2023-12-31",
        "fiscal second quarter of last year: 2022-10-01 2022-12-31",
        "w/c 4 March 2024: 2024-03-04 2024-03-10",
        "w/e 10 March 2024: 2024-03-04 2024-03-10",
        "28 days ending 31 March 2024: 2024-03-04 2024-03-31",
        "quarter ended 31 March 2024: 2024-01-01 2024-03-31",
        "six months to February 2024: 2023-09-01 2024-02-29",
    ],
)
def test_a_short_name_is_one_period(expected):
    assert found(f"sales {expected.split(':')[0]}") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1st to 14th March 2024", "1st: 2024-03-01 2024-03-01; 14th March 2024: 2024-03-14 2024-03-14"),
        ("March 1-14, 2024", "March 1: 2024-03-01 2024-03-01; 14, 2024: 2024-03-14 2024-03-14"),
        ("between the 2nd and 9th of May 2023", "2nd: 2023-05-02 2023-05-02; 9th of May 2023: 2023-05-09 2023-05-09"),
        ("this month vs last", "this month: 2024-04-01 2024-04-30; last: 2024-03-01 2024-03-31"),
        ("in the month of May 2023", "month of May 2023: 2023-05-01 2023-05-31"),
        ("for calendar year 2023", "calendar year 2023: 2023-01-01 2023-12-31"),
        ("by week ending 10 March 2024", "10 March 2024: 2024-03-10 2024-03-10"),
    ],
)
def test_a_period_is_completed_by_the_words_around_it(text, expected):
    assert found(text) == expected


@pytest.mark.parametrize("text", ["longer than 1h30", "size L 30 D", "the last Friday", "who came last"])
def test_some_short_words_are_no_period(text):
    assert found(text) == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the latest month", "latest month: 2024-03-01 2024-03-31"),
        ("since the start of the year", "the year: 2024-01-01 2024-12-31"),
        ("FQ2", "FQ2: 2023-10-01 2023-12-31"),
    ],
)
def test_some_periods_count_from_today_only_in_data_that_is_kept_up_to_date(text, expected):
    assert (found(text), found(text, is_current=True)) == ("", expected)
