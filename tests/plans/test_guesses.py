"""An answer is doubted exactly where the other reading of a guessed column would change it."""

import pytest
from tests.plans.writing import derive, group, select, top, where

FILES = {
    "visits": "Date,Shop,Amount\n03/04/2024,A,10\n01/02/2024,B,20\n07/03/2025,A,5\n02/11/2024,C,8\n",
    "calls": "Time,Shop\n03/04/2024 09:30,A\n01/02/2024 17:00,B\n",
    "merged": "Date,Amount\n25/03/2024,1\n03/25/2024,2\n26/03/2024,3\n04/03/2024,4\n",
    "gifts": "Donor,Amount\nA,100\nB,approx. 500\nC,900\nD,40\nE,60\nF,70\nG,80\n",
    "laps": "Runner,Laps\nA,10\nB,DNF\nC,9\nD,#DIV/0!\n" + "E,4\n" * 12,
    "fees": "Paid,Fee\nMarch 2023,9\n2023-05,8\n" + "".join(f"2024-01-{day},{day}\n" for day in range(10, 24)),
    "bank": "Details,Amount\nSalary,2400.00 CR\nRent,3950.00 DR\nFood,80.00 DR\nRefund,15.00 CR\n",
    "jobs": "Job,Time\nA,3:45\nB,1:10\nC,0:50\n",
    "lager": "Artikel;Menge\nA;1.234\nB;2.517\nC;12\n",
}


@pytest.fixture(scope="module")
def doubts(ask, read):
    tables = {name: read(name, text) for name, text in FILES.items()}
    return lambda on, *steps: [each.message for each in ask(*steps, on=[tables[on]]).violations]


@pytest.mark.parametrize(
    ("on", "steps", "hint"),
    [
        ("visits", [where("month(Date) = 3"), group("sum(Amount)")], "day_first"),
        ("visits", [where("month(Date) = 4"), group("count(*)")], "day_first"),
        ("visits", [where("Shop = 'B'"), select("Date")], "day_first"),
        ("visits", [where("year(Date) = 2024"), top("Date"), select("Shop")], "day_first"),
        ("visits", [group("sum(Amount)", by=["month(Date)"])], "day_first"),
        ("calls", [group("max(Time)")], "day_first"),
        ("merged", [where("month(Date) = 3"), group("sum(Amount)")], "day_first"),
        ("gifts", [group("sum(Amount)")], "approx. 500"),
        ("gifts", [where("Amount > 200"), select("Donor")], "approx. 500"),
        ("fees", [where("Paid = '2023-03'"), group("count(*)")], "March 2023"),
        ("fees", [where("Paid = '2023-05'"), group("count(*)")], "2023-05"),
        ("bank", [top("Amount"), select("Details")], "in size"),
        ("jobs", [group("sum(Time)")], "h:mm"),
        ("jobs", [where("seconds(Time) > 3600"), group("count(*)")], "h:mm"),
        ("lager", [group("sum(Menge)")], "locale"),
        ("lager", [top("Menge"), select("Artikel")], "locale"),
        ("lager", [where("Menge > 100"), group("count(*)")], "locale"),
    ],
)
def test_an_answer_that_the_other_reading_changes_names_the_hint(doubts, on, steps, hint):
    assert hint in doubts(on, *steps)[0]


@pytest.mark.parametrize(
    ("on", "steps"),
    [
        ("visits", [group("sum(Amount)")]),
        ("visits", [where("year(Date) = 2024"), group("sum(Amount)")]),
        ("visits", [where("Date >= DATE '2025-01-01'"), group("count(*)")]),
        ("visits", [group("sum(Amount)", by=["year(Date)"])]),
        ("visits", [group("count(DISTINCT Date)")]),
        ("visits", [top("Date"), select("Shop", beside=["Date"])]),
        ("visits", [group("max(Date)"), where("Date = value(s1)", source="visits"), select("Amount")]),
        ("gifts", [top("Amount"), select("Donor")]),
        ("gifts", [where("Donor = 'B'"), select("Amount")]),
        ("gifts", [group("sum(number(Amount))")]),
        ("gifts", [group("count(*)", by=["Amount"])]),
        ("bank", [group("sum(Amount)")]),
        ("bank", [where("Details <> 'Rent'"), group("max(Amount)")]),
        ("laps", [group("avg(Laps)")]),
        ("jobs", [top("Time"), select("Job")]),
        ("jobs", [where("Job = 'B'"), select("Time")]),
        ("fees", [where("year(Paid) = 2024"), group("sum(Fee)")]),
        ("calls", [derive("h", "hour(Time)"), select("h")]),
        ("lager", [where("Artikel = 'C'"), select("Menge")]),
        ("lager", [where("Artikel <> 'C'"), top("Menge"), select("Artikel")]),
    ],
)
def test_an_answer_that_is_the_same_either_way_is_not_doubted(doubts, on, steps):
    assert doubts(on, *steps) == []


def test_that_no_row_matches_is_said_with_the_guess_that_it_rests_on(ask, read):
    visits = read("visits", FILES["visits"])
    april, other_year = (
        ask(where(f"Date = '{month}'"), select("Shop"), on=[visits]) for month in ("2024-04", "2020-04")
    )
    assert april.empty and "day_first" in april.summary
    assert other_year.empty and "day_first" not in other_year.summary
