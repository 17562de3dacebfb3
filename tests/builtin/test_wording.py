from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabletrace.language.periods.finding import find_periods
from tabletrace.language.quantities import find_bounds, find_quantities
from tabletrace.language.sentence import Sentence

TODAY = date(2024, 4, 10)


def _periods(text, fiscal_start=1):
    sentence = Sentence(text)
    found = find_periods(sentence, find_quantities(sentence), TODAY, fiscal_start)
    return [(str(period.first), str(period.last)) for period in found if not period.is_part]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("in 2019", "2019-01-01", "2019-12-31"),
        ("February 2024", "2024-02-01", "2024-02-29"),
        ("2023-07", "2023-07-01", "2023-07-31"),
        ("Q3 2023", "2023-07-01", "2023-09-30"),
        ("the second half of 2022", "2022-07-01", "2022-12-31"),
        ("week 2 of 2024", "2024-01-08", "2024-01-14"),
        ("the week of Tuesday 12 March 2024", "2024-03-11", "2024-03-17"),
        ("last month", "2024-03-01", "2024-03-31"),
        ("last quarter", "2024-01-01", "2024-03-31"),
        ("last week", "2024-04-01", "2024-04-07"),
        ("the last 10 days", "2024-04-01", "2024-04-10"),
        ("YTD", "2024-01-01", "2024-04-10"),
        ("March last year", "2023-03-01", "2023-03-31"),
    ],
)
def test_a_period_has_its_first_and_last_day(text, first, last):
    assert _periods(text) == [(first, last)]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("the first half of March 2024", "2024-03-01", "2024-03-15"),
        ("the second half of March 2024", "2024-03-16", "2024-03-31"),
        ("the second half of 2023", "2023-07-01", "2023-12-31"),
        ("the last 2 weeks of May 2023", "2023-05-18", "2023-05-31"),
        ("the first two months of 2024", "2024-01-01", "2024-02-29"),
        ("the first week of last month", "2024-03-01", "2024-03-07"),
        ("in mid May 2023", "2023-05-11", "2023-05-20"),
        ("by the end of May 2023", "2023-05-01", "2023-05-31"),
        ("two months ago", "2024-02-01", "2024-02-29"),
        ("a week ago", "2024-04-01", "2024-04-07"),
        ("the day before yesterday", "2024-04-08", "2024-04-08"),
        ("since 25/3", "2000-03-25", "2000-03-25"),
    ],
)
def test_a_period_may_be_a_part_of_another_or_counted_back(text, first, last):
    assert _periods(text) == [(first, last)]


@pytest.mark.parametrize("text", ["more than 30 days ago", "over 1/5", "after 5.3"])
def test_some_words_only_look_like_a_period(text):
    assert _periods(text) == []


def test_a_fiscal_year_goes_by_the_year_in_which_it_ends():
    assert _periods("FY2024", fiscal_start=7) == [("2023-07-01", "2024-06-30")]
    assert _periods("Q1 FY24", fiscal_start=7) == [("2023-07-01", "2023-09-30")]
    assert _periods("last fiscal year", fiscal_start=4) == [("2023-04-01", "2024-03-31")]


def test_fiscal_quarters_and_the_year_to_date_count_from_the_fiscal_years_start():
    assert _periods("last fiscal quarter", fiscal_start=2) == [("2023-11-01", "2024-01-31")]
    assert _periods("fiscal ytd", fiscal_start=2) == [("2024-02-01", str(TODAY))]
    assert _periods("this fiscal year to date", fiscal_start=2) == [("2024-02-01", str(TODAY))]


def test_a_month_borrows_the_year_of_its_neighbour():
    assert _periods("from Jan to Feb 2019") == [("2019-01-01", "2019-01-31"), ("2019-02-01", "2019-02-28")]


def test_a_range_of_months_may_run_over_a_new_year():
    assert _periods("from Nov to Feb 2019") == [("2018-11-01", "2018-11-30"), ("2019-02-01", "2019-02-28")]
    assert _periods("Nov 2018 to Feb") == [("2018-11-01", "2018-11-30"), ("2019-02-01", "2019-02-28")]


def test_an_ambiguous_date_has_both_readings():
    assert _periods("on 03/04/2024") == [("2024-03-04", "2024-03-04"), ("2024-04-03", "2024-04-03")]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%B %d %Y", "%d-%b-%Y"]),
)
def test_a_written_day_is_read_back(day, spelling):
    assert _periods(f"orders on {day.strftime(spelling)}?") == [(str(day), str(day))]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [
                *[
                    "0",
                    "1",
                    "31",
                    "99",
                    "999",
                    "2024",
                    "1500",
                    "9999",
                    "q",
                    "h",
                    "fy",
                    "week",
                    "last",
                    "next",
                    "may",
                    "of",
                    "-",
                    "/",
                    ":",
                    ".",
                    "٣",
                    "²",
                    "years",
                    "pm",
                ]
            ]
        )
    )
)
def test_no_run_of_date_words_is_an_error(words):
    for text in (" ".join(words), "".join(words)):
        assert all(first <= last for first, last in _periods(text))


@pytest.mark.parametrize(
    ("text", "operator", "value"),
    [
        ("over $1,200.50", ">", 1200.5),
        ("at least three", ">=", 3),
        ("no more than 10k", "<=", 10_000),
        ("2.5 million or more", ">=", 2_500_000),
        ("over an hour", ">", 1),
        ("twenty-five or more", ">=", 25),
        ("under a hundred and fifty", "<", 150),
        ("over one thousand two hundred", ">", 1200),
        ("over two hundred thousand", ">", 200_000),
        ("over five million", ">", 5_000_000),
        ("more than two dozen", ">", 24),
        ("below -5", "<", -5),
        ("after 6pm", ">", 18 * 3600),
        ("between 20 and 30", "between", 20),
    ],
)
def test_a_number_takes_the_comparison_around_it(text, operator, value):
    sentence = Sentence(text)
    bounds = find_bounds(sentence, find_quantities(sentence))
    assert (operator, value) in [(bound.operator, bound.quantity.value) for bound in bounds]


def test_a_cue_inside_a_longer_one_is_ignored():
    assert not Sentence("at least five").at("min")
    assert Sentence("the least sales").at("min")


def test_a_mistyped_cue_still_counts():
    assert Sentence("avreage price").at("average")
