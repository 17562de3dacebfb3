"""The starter bank: its plans give the right figures, and its skills come with their traps and not otherwise."""

from pathlib import Path

import pytest
from tests.plans.writing import group, top
from tests.skills.labelled import read_labelled

from tabletrace.plans.engine import Engine
from tabletrace.plans.steps import Plan
from tabletrace.question import Question
from tabletrace.skills.outlines import Outliner
from tabletrace.skills.starter import starter_advice, starter_drafts
from tabletrace.skills.traps.finding import TRAPS, TRIGGERS, find_traps
from tabletrace.tables.reading import read_tables

TABLES = {
    "orders": """customer_id,day,channel,status,city,sales,profit,rating
1,2023-03-05,Web,Paid,York,100,10,5
1,2024-03-09,Web,Cancelled,YORK,300,90,5
1,2024-04-01,Shop,,York,50,5,
2,2024-03-20,Shop,Paid,Ely,550,55,2
""",
    "customers": "id,name,budget\n1,Ada,700\n2,Bo,700\n3,Cy,40\n",
    "stock": "day,depot,stock\n2024-01-31,N,5\n2024-01-31,S,6\n2024-02-29,N,7\n2024-02-29,S,9\n",
    "statement": "day,account,balance\n2024-01-02,A,10\n2024-01-03,B,5\n2024-01-09,A,17\n2024-01-09,A,13\n",
    "lines": "invoice,item,invoice_total\nI-1,Pen,10\nI-1,Ink,10\nI-2,Pen,10\n",
    "charges": "currency,cents\nUSD,150\nUSD,250\nEUR,900\n",
    "ledger": "side,amount\nDR,10\nCR,30\nDR,5\n",
}
ANSWERS = {
    "absence": ("orders customers", [["Bo"], ["Cy"]]),
    "both": ("orders", [[1]]),
    "window before filter": ("orders", [[40]]),
    "growth": ("orders", [[800]]),
    "ratio of sums": ("orders", [["Shop", 10], ["Web", 25]]),
    "average of totals": ("orders", [[500]]),
    "distinct count": ("orders", [[2]]),
    "blanks in a negation": (
        "orders",
        [
            [1, "2023-03-05", "Web", "Paid", "York", 100, 10, 5],
            [1, "2024-04-01", "Shop", None, "York", 50, 5, None],
            [2, "2024-03-20", "Shop", "Paid", "Ely", 550, 55, 2],
        ],
    ),
    "blanks in a figure": ("orders", [[4, 1]]),
    "top in group": ("orders", [["Shop", 2, 550], ["Web", 1, 400]]),
    "ties": ("orders", [[2]]),
    "periods": ("orders", [["2023-03", 100], ["2024-03", 850], ["2024-04", 50]]),
    "snapshot": ("stock", [[16]]),
    "running balance": ("statement", [[18]]),
    "two facts": ("orders customers", [["Ada", 700, 450], ["Bo", 700, 550], ["Cy", 40, 0]]),
    "fan-out": ("orders customers", [[700]]),
    "repeated measure": ("lines", [[20]]),
    "units": ("charges", [["EUR", 9], ["USD", 4]]),
    "signs": ("ledger", [[15]]),
    "spellings": ("orders", [["Ely", 1], ["York", 3]]),
}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter")
    for name, text in TABLES.items():
        (folder / f"{name}.csv").write_text(text)
    return {name: read_tables(folder / f"{name}.csv", folder)[0] for name in TABLES}


@pytest.fixture(scope="module")
def engine():
    engine = Engine()
    yield engine
    engine.close()


@pytest.mark.parametrize("trap", [trap for trap, advice in starter_advice().items() if advice.steps])
def test_the_plan_that_a_skill_shows_gives_the_right_rows_and_violates_nothing(engine, tables, trap):
    names, rows = ANSWERS[trap]
    with engine.open([tables[name] for name in names.split()]) as run:
        result = run.execute(Plan(steps=starter_advice()[trap].steps))
    assert (result.rows, result.violations) == (rows, [])


def test_each_trap_has_a_short_skill_of_each_polarity():
    drafts = starter_drafts()
    assert sorted((draft.trigger, draft.polarity) for draft in drafts) == [
        (trigger, polarity) for trigger in sorted(TRIGGERS) for polarity in ("failed", "successful")
    ]
    assert max(len(f"{draft.rule} {draft.pattern}".split()) for draft in drafts) <= 50


def test_a_question_gets_the_traps_that_it_has_and_no_others(tmp_path):
    labelled = list(read_labelled(Path(__file__).with_name("traps") / "development.txt", tmp_path))
    assert {trap for each in labelled for trap in each.traps} == set(TRAPS)
    found = {each.question.text: set(find_traps(each.question, each.tables)) for each in labelled}
    assert found == {each.question.text: set(each.traps) for each in labelled}


@pytest.mark.parametrize(
    ("question", "trap", "with_it", "without"),
    [
        ("How many are not paid?", "blanks in a negation", "n,state\n1,Paid\n2,\n3,Due\n", "n,state\n1,Paid\n3,Due\n"),
        ("Who has the top score?", "ties", "name,score\nAl,19\nBo,19\nCy,3\n", "name,score\nAl,19\nBo,3\nCy,3\n"),
        (
            "Sales by month",
            "periods",
            "day,sales\n2023-03-05,1\n2024-03-09,2\n",
            "day,sales\n2024-01-05,1\n2024-03-09,2\n",
        ),
        ("Total fee", "units", "fee,currency\n5,USD\n7,EUR\n9,EUR\n", "fee,currency\n5,EUR\n7,EUR\n9,EUR\n"),
    ],
)
def test_the_data_decides_where_the_words_cannot(tmp_path, question, trap, with_it, without):
    for text, traps in ((with_it, [trap]), (without, [])):
        (tmp_path / "t.csv").write_text(text)
        assert find_traps(Question(question), read_tables(tmp_path / "t.csv", tmp_path)) == traps


@pytest.mark.parametrize("question", ["???", "not", "per", "\0 most", "top sales in each " * 400])
def test_any_text_can_be_searched_for_traps(tables, question):
    assert set(find_traps(Question(question), list(tables.values()))) <= set(TRAPS)


def test_a_learned_pattern_keeps_a_short_plans_shape_and_none_of_its_text(tables):
    steps = [
        group("sum(sales)", by=["city = 'York' AS local"]),
        top("x", partition=["local"], output=["x * 7 AS week"]),
    ]
    assert Outliner([tables["orders"]]).pattern(Plan(steps=steps).steps) == (
        "group sum(number_1) AS new_2 by text_1 = 'value_1' AS new_1; rank by new_2 DESC limit 1 partition new_1; "
        "select new_2 * value_2 AS new_3"
    )
