"""Which word a function, a denial, a unit or a bound belongs to, with the shipped weights and against SQL."""

import csv
import random
from datetime import date, timedelta

import duckdb
import pytest
from tests.builtin.shop import tidy
from tests.in_memory import table_from_rows

from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.options import SURE_ENOUGH
from tabletrace.question import Question
from tabletrace.tables.reading import read_tables

TODAY = date(2025, 9, 20)
HEADER = "Load ID,Date,Depot,Cargo,Miles,wt_lbs,price_lbs,Fee,Discount,Duration (min),Late,Insured,has_crane,avg_speed"
DEPOTS = ("Tulsa", "Omaha", "Reno", "Boise")


def _rows():
    chance = random.Random(4)
    for at in range(160):
        depot = chance.choices(DEPOTS, (8, 5, 3, 2))[0]
        yield (
            f"L{500 + at}",
            date(2024, 10, 1) + timedelta(days=2 * at),
            depot,
            chance.choices(("Grain", "Steel", "Timber"), (9, 7, 4))[0],
            chance.randint(40, 900),
            chance.choice((28_000, 30_000, 31_500, 33_000)),
            chance.randint(10, 40) / 100,
            0 if at % 23 == 0 else chance.randint(20_000, 90_000) / 100,
            chance.choice((0, 0.05, 0.1, 0.2)) * (depot != "Reno"),
            chance.choices((30, 45, 90, 200), (2, 6, 3, 1))[0],
            "Y" if chance.random() < 0.3 else "N",
            "Yes" if depot != "Boise" and chance.random() < 0.6 else "No",
            "Yes" if chance.random() < 0.4 else "No",
            chance.randint(400, 600) / 10,
        )


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("scope") / "loads.csv"
    with path.open("w", newline="") as out:
        csv.writer(out).writerows([HEADER.split(","), *_rows()])
    return path


@pytest.fixture(scope="module")
def tables(file):
    return read_tables(file, file.parent / "stored")


def _propose(tables, text):
    return BuiltinPlanner().propose(Question(text, today=TODAY), tables)


READ = [
    ("total miles and average fee by depot", "depot, sum(miles), avg(fee) FROM loads GROUP BY 1"),
    ("average miles and average fee by cargo", "cargo, avg(miles), avg(fee) FROM loads GROUP BY 1"),
    ("total fee and average fee by depot", "depot, sum(fee), avg(fee) FROM loads GROUP BY 1"),
    ("how many loads were on time", "count(*) FROM loads WHERE late = 'N'"),
    ("how many loads were not on time", "count(*) FROM loads WHERE late = 'Y'"),
    ("how many loads are insured but have no crane", "count(*) FROM loads WHERE insured AND NOT has_crane"),
    ("how many insured loads are Steel", "count(*) FROM loads WHERE insured AND cargo = 'Steel'"),
    ("which depot is never insured", "'Boise'"),
    ("how many loads had a fee that is not zero", "count(*) FROM loads WHERE fee > 0"),
    ("how many loads weighed over 30,000 lbs", "count(*) FROM loads WHERE wt_lbs > 30000"),
    ("how many loads had a fee no lower than 500", "count(*) FROM loads WHERE fee >= 500"),
    ("which depots have an average discount above 5%", "depot FROM loads GROUP BY 1 HAVING avg(discount) > 0.05"),
    ("is the average discount at least 2%", "true"),
    ("how many loads have a wt_lbs between 29 and 32k", "count(*) FROM loads WHERE wt_lbs BETWEEN 29000 AND 32000"),
    ("is the average duration over 1 hour", "avg(duration_min) > 60 FROM loads"),
    ("how many loads within the last 3 months", "count(*) FROM loads WHERE date > '2025-06-20'"),
    ("how many loads within the last year", "count(*) FROM loads WHERE date > '2024-09-20'"),
    ("total fee over the last 3 months", "sum(fee) FROM loads WHERE date > '2025-06-20'"),
    ("what is the most common duration", "45"),
    ("sum of the 5 highest fees", "sum(fee) FROM (FROM loads ORDER BY fee DESC LIMIT 5)"),
    ("the 2 highest distinct durations", "unnest([200, 90])"),
    ("what are the counts of the 2 most common depots", "count(*) FROM loads GROUP BY depot ORDER BY 1 DESC LIMIT 2"),
    ("are most loads Grain", "avg((cargo = 'Grain')::INT) > 0.5 FROM loads"),
    (
        "how many Grain loads were late or over 800 miles",
        "count(*) FROM loads WHERE cargo = 'Grain' AND (late = 'Y' OR miles > 800)",
    ),
]
NEVER_WRONG = [
    ("how many loads arrived early", None),
    ("how many loads have a wt_lbs over 10", None),
    ("how many loads have a fee of more than twice their miles", "count(*) FROM loads WHERE fee > 2 * miles"),
    ("does every depot carry Steel", "true"),
    ("average fee with and without a crane", "has_crane, avg(fee) FROM loads GROUP BY 1"),
    ("average fee of insured and uninsured loads", "insured, avg(fee) FROM loads GROUP BY 1"),
    ("total fee for Tulsa and number of Omaha", None),
    ("number of loads and pallets by depot", None),
    ("which depot has the fewest insured loads", "'Boise'"),
    ("which month had the biggest drop in fee", None),
    ("total avg_speed", None),
    ("how many loads lasted more than half an hour", "count(*) FROM loads WHERE duration_min > 30"),
    (
        "how many depots made over 20000 in fees",
        "count(*) FROM (SELECT 1 FROM loads GROUP BY depot HAVING sum(fee) > 20000)",
    ),
    ("total fee since March", "sum(fee) FROM loads WHERE date >= '2025-03-01'"),
    (
        "how many loads were there in the year to June 2025",
        "count(*) FROM loads WHERE date <= '2025-06-30'",
    ),
]


def _values(engine, tables, reading):
    with engine.open(tables) as run:
        return sorted(map(str, tidy(run.execute(reading.plan).values)))


def _expected(file, sql):
    with duckdb.connect() as database:
        database.execute("CREATE TABLE loads AS FROM read_csv(?, normalize_names = true)", [str(file)])
        return sorted(map(str, tidy(cell for row in database.execute(f"SELECT {sql}").fetchall() for cell in row)))


@pytest.mark.parametrize(("text", "sql"), READ, ids=[text for text, _ in READ])
def test_the_best_reading_is_the_right_one(file, tables, engine, text, sql):
    proposal = _propose(tables, text)
    assert proposal.readings, proposal.refusal
    assert _values(engine, tables, proposal.readings[0]) == _expected(file, sql)


@pytest.mark.parametrize(("text", "sql"), NEVER_WRONG, ids=[text for text, _ in NEVER_WRONG])
def test_a_simpler_question_is_not_answered_in_its_place(file, tables, engine, text, sql):
    proposal = _propose(tables, text)
    served = [] if proposal.refusal else [each for each in proposal.readings[:1] if each.confidence >= SURE_ENOUGH]
    assert [_values(engine, tables, each) for each in served] in ([], [sql and _expected(file, sql)])


@pytest.mark.parametrize(
    ("header", "bound", "count"),
    [
        ("Budget ($bn)", "over 1 trillion", 1),
        ("Budget ($bn)", "over 90,000 million", 3),
        ("Budget (millions)", "under 100,000,000", 2),
        ("Budget £000", "over 0.3 million", 2),
    ],
)
def test_a_bound_is_read_in_the_scale_that_the_header_states(tmp_path, engine, header, bound, count):
    rows = [["Norland", 420], ["Estara", 1400], ["Quill", 250], ["Varo", 90], ["Umber", 12]]
    tables = [table_from_rows("nations", ["Nation", header], rows, tmp_path)]
    reading = _propose(tables, f"how many nations have a budget {bound}").readings[0]
    assert _values(engine, tables, reading) == [str(float(count))]


def test_a_scale_that_no_header_states_is_only_a_guess(tables):
    reading = _propose(tables, "how many loads had a fee over 1 million").readings[0]
    assert reading.doubts == ('Took "1 million" as 1 in Fee.',)


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    states = ("Open", "On Hold", "Resolved", "Resolved")
    rows = [[f"T-{100 + at}", states[at % 4], "N" if at % 5 == 0 else "Y", f"{at % 50}%"] for at in range(60)]
    header = ["Ticket", "Status", "SLA Met", "Margin %"]
    return [table_from_rows("tickets", header, rows, tmp_path_factory.mktemp("tickets"))]


@pytest.mark.parametrize("verb", ["missed", "breached"])
def test_the_opposite_of_a_flags_word_asks_for_its_no(tickets, engine, verb):
    reading = _propose(tickets, f"how many tickets {verb} the SLA").readings[0]
    assert _values(engine, tickets, reading) == ["12.0"]


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("how many tickets blew the SLA", 'No column is "blew the SLA"'),
        ("how many unresolved tickets", "as no other Status"),
        ("total margin", "rates have no total"),
    ],
)
def test_a_reading_that_guesses_at_a_state_or_adds_up_rates_says_so(tickets, text, doubt):
    assert doubt in " ".join(_propose(tickets, text).readings[0].doubts)


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (("UK", "U.K.", "France"), "UK"),
        (("UK", "United Kingdom", "France"), "UK"),
        (("USA", "United States", "France"), "United States"),
        (("E-Wallet", "EWallet", "Cash"), "E-Wallet"),
    ],
)
def test_one_spelling_of_a_value_is_not_served_for_all_of_them(tmp_path, engine, cells, said):
    rows = [[f"S{100 + at}", cells[at % 3]] for at in range(60)]
    tables = [table_from_rows("sales", ["Sale", "Kind"], rows, tmp_path)]
    reading = _propose(tables, f"how many sales are {said}").readings[0]
    assert "spellings" in " ".join(reading.doubts) or _values(engine, tables, reading) == ["40.0"]


@pytest.mark.parametrize(
    ("cells", "said"),
    [(("A+", "A-", "B+"), "A+"), (("A+", "A-", "A"), "A-"), (("Closed", "Resolved", "Open"), "Closed")],
)
def test_values_that_are_only_alike_stay_apart(tmp_path, engine, cells, said):
    rows = [[f"S{100 + at}", cells[at % 3]] for at in range(60)]
    tables = [table_from_rows("sales", ["Sale", "Kind"], rows, tmp_path)]
    reading = _propose(tables, f"how many sales are {said}").readings[0]
    assert (reading.doubts, _values(engine, tables, reading)) == ((), ["20.0"])


def test_a_profit_that_leaves_out_one_of_the_costs_says_so(tmp_path):
    rows = [[f"Shop {'ABCDEF'[at]}", 900 + at, 300 + at, 50 + at] for at in range(6)]
    tables = [table_from_rows("shops", ["Shop", "Sales", "Food Cost", "Marketing Spend"], rows, tmp_path)]
    assert "The profit takes no account of Marketing Spend." in _propose(tables, "total profit").readings[0].doubts
