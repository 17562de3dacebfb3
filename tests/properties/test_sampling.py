"""What the planner holds of a large table does not leave to chance the rows that decide how a question is read."""

import random

import numpy as np
import pytest
from tests.query.asking import ask, table_of

from tabletrace.tables.graph import FEW_ROWS, graph_of
from tabletrace.views.joined import views_of

ROWS = 30_000


@pytest.fixture(scope="module")
def flights(tmp_path_factory):
    draw = random.Random(3)
    rows = [
        [n, draw.choice(["ORD", "ATL", "LAX"]), draw.randrange(ROWS), draw.randrange(9000) / 100] for n in range(ROWS)
    ]
    for place, origin, delay in [(7001, "DEN", 10), (9002, "DEN", 10), (9903, "DEN", 10), (20_004, "SEA", 25)]:
        rows[place][1::2] = origin, delay
    rows[12_345][3] = 999.5
    folder = tmp_path_factory.mktemp("flights")
    return [
        table_of(folder, "flights", ["Flight ID", "Origin", "Pilot ID", "Delay"], rows),
        table_of(folder, "pilots", ["Pilot ID", "Base"], [[n, f"Base {n % 4}"] for n in range(ROWS)]),
    ]


def test_a_sample_has_the_rows_of_rare_values_and_of_extremes(flights):
    graph = graph_of(flights[0])
    _, origin, _, delay = graph.columns
    held = dict(zip(origin.texts, np.bincount(origin.edges).tolist(), strict=True))
    assert graph.sampled and graph.row_count < ROWS / 5
    assert (held["DEN"], held["SEA"]) == (3, 1) and held["ORD"] >= FEW_ROWS
    assert max(delay.values) == 999.5


def test_every_sampled_row_finds_its_row_in_a_sampled_parent(flights):
    base = next(each for each in views_of(flights)[0].attributes if each.name == "Base")
    assert base.graph.sampled and (base.edges >= 0).all()


@pytest.mark.parametrize(
    ("question", "values"),
    [
        ("Where is the average delay higher, DEN or SEA?", ["SEA"]),
        ("Where is the total delay higher, DEN or SEA?", ["DEN"]),
        ("How many flights had a delay over 500?", [1]),
        ("Which origins have at least 5000 flights?", ["ATL", "LAX", "ORD"]),
        ("What is the origin of flight 20004?", ["SEA"]),
    ],
)
def test_a_question_about_rare_rows_or_large_counts_is_read_as_on_a_small_table(flights, question, values):
    assert ask(question, flights[0], min_confidence=0).values == values
