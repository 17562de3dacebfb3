"""Follow-ups that are easily taken for something else: each gives the right figure, or is not answered."""

import asyncio
from datetime import date, timedelta
from functools import cache

import duckdb
import pytest
from tests.follow_ups.conftest import tidy

from tabletrace.options import Options
from tabletrace.question import Question
from tabletrace.tables.reading import read_tables

HEADER = "visit_id,visit_date,owner,species,vet,weight_kg,duration_min,fee,discount,rating,insured,parts_cost"
LONG = "How many visits have a duration over 30 minutes?"
DISCOUNTED = "What is the total fee for visits with a discount over 10%?"
DOGS = "What is the total fee for dogs?"
PETS = "What is the total fee for dogs and cats?"
MARCH = "What was the total fee in March 2025?"
YEAR = "What was the total fee in 2025?"
BY_VET = "What is the total fee by vet?"
UNINSURED = "What is the total fee for uninsured visits?"
OWNERS = "How many different owners had a visit in 2024?"
TOP = "Which 2 vets have the highest total fee?"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    species, vets = ["Dog", "Cat", "Rabbit", "Parrot"], ["Amin", "Costello", "Dunn", "Eze", "Farah"]
    rows = [
        [
            f"V{1000 + n}",
            date(2024, 1, 2) + timedelta(2 * n),
            f"Owner {chr(65 + n * n % 23)}{chr(97 + n // 100)}",
            species[n % 4],
            vets[n % 7 % 5],
            1.5 + n % 37,
            5 + n * 7 % 150,
            20.25 + n * 13 % 300,
            n % 6 / 20,
            1 + (n % 7 + n % 2) % 5,
            "No" if n % 3 else "Yes",
            3.5 + n % 41,
        ]
        for n in range(340)
    ]
    path = tmp_path_factory.mktemp("visits") / "visits.csv"
    path.write_text("\n".join([HEADER, *(",".join(map(str, row)) for row in rows)]))
    return path


@pytest.fixture(scope="module")
def converse(answerer, path):
    tables = read_tables(path, path.parent)

    @cache
    def converse(*said):
        earlier = converse(*said[:-1]) if said[1:] else None
        assert not earlier or earlier.outcome == "answered", earlier.answer
        question, follows = Question(said[-1], today=date(2025, 11, 20)), earlier and earlier.as_earlier(said[-2])
        return asyncio.run(answerer.answer(question, tables, Options(), follows=follows)).result

    return converse


def between(first, last):
    return f"sum(fee) from t where visit_date between '{first}' and '{last}'"


@pytest.mark.parametrize(
    ("first", "then", "sql"),
    [
        (LONG, "more than 2 hours", "count(*) from t where duration_min > 120"),
        (LONG, "over 90 seconds", "count(*) from t where duration_min > 1.5"),
        (LONG, "20 to 40 minutes", "count(*) from t where duration_min between 20 and 40"),
        (LONG, "54+", "count(*) from t where duration_min >= 54"),
        (LONG, "no longer than 20 minutes", "count(*) from t where duration_min <= 20"),
        (LONG, "over 10 kg", "count(*) from t where duration_min > 30 and weight_kg > 10"),
        (LONG, "heavier than 20", "count(*) from t where duration_min > 30 and weight_kg > 20"),
        (LONG, "fee over 100", "count(*) from t where duration_min > 30 and fee > 100"),
        (DISCOUNTED, "what about 15%", "sum(fee) from t where discount > 0.15"),
        (DISCOUNTED, "with no discount", "sum(fee) from t where discount = 0"),
        (DISCOUNTED, "over 20", "sum(fee) from t where discount > 0.2"),
        (DISCOUNTED, "not over 20%", "sum(fee) from t where discount <= 0.2"),
        (DISCOUNTED, "only those over $200", "sum(fee) from t where discount > 0.1 and fee > 200"),
        (BY_VET, "with more than 60 visits", "vet, sum(fee) from t group by 1 having count(*) > 60"),
        (BY_VET, "with an average weight over 19", "vet, sum(fee) from t group by 1 having avg(weight_kg) > 19"),
        (BY_VET, "as percentages > only Amin", "100 * sum(fee) filter (vet = 'Amin') / sum(fee) from t"),
        (BY_VET, "only Amin > everyone", "vet, sum(fee) from t group by 1"),
        (DOGS, "except cats", "sum(fee) from t where species <> 'Cat'"),
        (DOGS, "discounted", "sum(fee) from t where species = 'Dog' and discount > 0"),
        (DOGS, "by rating", "rating, sum(fee) from t where species = 'Dog' group by 1"),
        (DOGS, "over the last 3 months", between("2025-08-21", "2025-11-20") + " and species = 'Dog'"),
        (
            DOGS,
            "cats as a percent of that",
            "100 * sum(fee) filter (species = 'Cat') / sum(fee) filter (species = 'Dog') from t",
        ),
        (PETS, "rabbits instead of cats", "sum(fee) from t where species in ('Dog', 'Rabbit')"),
        (PETS, "swap cats for rabbits", "sum(fee) from t where species in ('Dog', 'Rabbit')"),
        (UNINSURED, "insured too", "sum(fee) from t"),
        (MARCH, "within the past year", between("2024-11-21", "2025-11-20")),
        (MARCH, "two months earlier", between("2025-01-01", "2025-01-31")),
        (MARCH, "the previous 3 months", between("2024-12-01", "2025-02-28")),
        (MARCH, "the previous quarter", between("2024-10-01", "2024-12-31")),
        (MARCH, "the whole quarter", between("2025-01-01", "2025-03-31")),
        (MARCH, "April too > and May too", between("2025-03-01", "2025-05-31")),
        (YEAR, "before June", between("2025-01-01", "2025-05-31")),
        (YEAR, "up from 2024?", "sum(if(year(visit_date) = 2025, fee, -fee)) from t"),
        ("What is the highest fee?", "and its weight?", "weight_kg from t where fee = (select max(fee) from t)"),
        ("What is the average rating by vet?", "which is worst?", "vet from t group by 1 order by avg(rating) limit 1"),
    ],
)
def test_it_gives_the_figure_of_the_full_question(converse, path, first, then, sql):
    result = converse(first, *then.split(" > "))
    assert result.outcome == "answered", result.answer
    expected = duckdb.read_csv(str(path)).query("t", f"select {sql}").fetchall()
    assert sorted(tidy(row[: len(expected[0])] for row in result.table.rows)) == sorted(tidy(expected)), result.answer


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (LONG, "over 5000"),
        (LONG, "plus 10%"),
        (LONG, "out of how many?"),
        (LONG, "between 20 and 40 > over 30"),
        (LONG, "for dogs > as a percentage"),
        ("How many visits have a duration over 2 hours?", "what about 1?"),
        (DOGS, "or cats"),
        (DOGS, "Amin instead"),
        (DOGS, "per kg"),
        (DOGS, "since March"),
        (DOGS, "by March 2025"),
        (DOGS, "parts cost as a percent of that"),
        (DOGS, "less parts cost"),
        (UNINSURED, "insured and uninsured"),
        (UNINSURED, "insured or not"),
        (MARCH, "from November to February"),
        (MARCH, "all months"),
        (YEAR, "the previous week"),
        ("What was the total fee before 2025?", "what about 2024?"),
        ("What was the total fee in the last 30 days?", "and 2024?"),
        (OWNERS, "but not in 2025"),
        (OWNERS, "how many of them in 2025?"),
        (TOP, "3 to 4"),
        (TOP, "and the heaviest?"),
        (DOGS, "fee from 1 to 2k"),
        (TOP, "in 2024 > everyone else"),
    ],
)
def test_what_could_mean_something_else_is_not_answered(converse, first, then):
    result = converse(first, *then.split(" > "))
    assert result.outcome != "answered", result.understood_as
