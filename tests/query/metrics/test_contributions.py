"""Explaining a metric's change from February to March."""

import random
from datetime import date, timedelta

import pytest
from tests.query.asking import table_of
from tests.query.metrics import incidents
from tests.query.metrics.incidents import FEBRUARY, MARCH

from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.contributions import explain_change
from tabletrace.query.metrics.reading import read_model
from tabletrace.query.periods import Period
from tabletrace.semantics.drafting import draft_model

MODEL = """
models:
  visits:
    time: day
    dimensions: {day: {grain: day}, source: , shop: , status: , name_of_month: monthname(day)}
    measures:
      rows: 1
      spent:
      mean: {agg: average, expr: spent}
      middle: {agg: median, expr: spent}
      people: {agg: count_distinct, expr: person}
      level: {expr: spent, snapshot: day}
metrics:
  visits: rows
  spent: spent
  mean: mean
  middle: middle
  people: people
  level: level
  orders: {measure: rows, filter: status = 'ordered'}
  rate: {expr: "100 * orders / nullif(visits, 0)", unit: '%'}
  lost: {expr: 1 - rate / 100}
  squared: {expr: visits * visits}
  running: {measure: rows, cumulative: {}}
  growth: {expr: visits - prior, inputs: {prior: {metric: visits, offset: 1 month}}}
"""


@pytest.fixture(scope="module")
def explain(engine):
    def explain(table, metric, model=None, where=(), periods=(MARCH, FEBRUARY), **asked):
        with engine.open([table]) as run:
            change = explain_change(model or draft_model([table]), [table], metric, where, *periods, run.rows, **asked)
            return change, run.execute(change.plan, evidence=False)

    return explain


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    """In March, three times as many come from ads. They order and spend less, as they always did."""
    rng, rows = random.Random(1), []
    for day in (FEBRUARY.first + timedelta(n) for n in range(59)):
        for source, count, chance in (("ads", 6 + 12 * (day.month == 3), 0.05), ("mail", 8, 0.6), ("web", 8, 0.6)):
            for _ in range(count):
                status = "ordered" if rng.random() < chance else "left"
                spent = rng.randint(1, 5) * (1 if source == "ads" else 10)
                rows.append([day, source, rng.choice("AB"), status, rng.randrange(400), spent])
    header = ["day", "source", "shop", "status", "person", "spent"]
    table = table_of(tmp_path_factory.mktemp("visits"), "visits", header, rows)
    return table, read_model(MODEL, [table]).model


@pytest.mark.parametrize("seed", range(6))
def test_a_planted_incident_is_named_and_neither_a_wider_nor_a_narrower_value(tmp_path, explain, seed):
    column, value = incidents.planted(seed)
    change, result = explain(incidents.orders(tmp_path, seed, (column, value), each_day=40), "sales")
    assert (change.finding, change.label, result.values) == ("explained", column, [value])
    assert [row[1] for row in result.rows] == [each.value for each in change.contributions]
    assert sum(each.change for each in change.contributions) == pytest.approx(change.after - change.before)


@pytest.mark.parametrize(("seed", "loss"), [(0, 0), (1, 0), (2, 0.4), (3, 0.4)])
def test_nothing_stands_out_in_noise_or_in_a_fall_of_everything(tmp_path, explain, seed, loss):
    change, result = explain(incidents.orders(tmp_path, seed, loss=loss), "sales")
    assert (change.finding, change.contributions) == ("nothing_stands_out", ())
    assert result.values == pytest.approx([change.before, change.after, change.after - change.before])


@pytest.mark.parametrize("metric", ["rate", "lost", "mean"])
def test_a_ratio_is_split_into_mix_and_rate_and_never_explained_by_its_own_definition(visits, explain, metric):
    change, result = explain(visits[0], metric, visits[1])
    first = change.contributions[0]
    assert (result.values, abs(first.mix) > 5 * abs(first.rate)) == (["ads"], True)
    assert sum(each.mix + each.rate for each in change.contributions) == pytest.approx(change.after - change.before)


def test_a_snapshot_is_compared_on_the_last_day_of_each_period(tmp_path, explain):
    days = [date(2026, 2, 14), date(2026, 2, 28), date(2026, 3, 14), date(2026, 3, 31)]
    levels = {"Leeds": (90, 100, 500, 40), "York": (300, 300, 0, 296), "Hull": (80, 80, 80, 82)}
    rows = [[day, site, each[at]] for at, day in enumerate(days) for site, each in levels.items()]
    change, result = explain(table_of(tmp_path, "stock", ["Day", "Warehouse", "On hand"], rows), "on_hand")
    assert (change.before, change.after, result.values) == (480, 418, ["Leeds"])


def test_one_huge_order_is_named_by_its_narrowest_dimension(tmp_path, explain):
    rng = random.Random(2)
    rows = [[FEBRUARY.first + timedelta(n // 5), f"Shop {n}", rng.choice("AB"), rng.randint(5, 15)] for n in range(295)]
    rows[40][3] = 2000
    assert explain(table_of(tmp_path, "sales", ["Day", "Shop", "Team", "Sales"], rows), "sales")[1].values == [
        "Shop 40"
    ]


def test_it_says_when_the_metric_moved_the_other_way_or_not_at_all(visits, explain):
    table, model = visits
    assert explain(table, "visits", model, direction="down")[0].finding == "contrary"
    weeks = Period(date(2026, 2, 9), date(2026, 2, 15)), Period(date(2026, 2, 2), date(2026, 2, 8))
    assert explain(table, "visits", model, periods=weeks)[0].finding == "unchanged"
    change, _ = explain(table, "visits", model, where=["source <> 'ads'"])
    assert (change.finding, change.before, change.days) == ("nothing_stands_out", 16 * 28, (28, 31))


@pytest.mark.parametrize(
    ("metric", "reason"),
    [
        ("middle", "median"),
        ("people", "overlap"),
        ("squared", "formula"),
        ("running", "accumulates"),
        ("growth", "compares periods"),
    ],
)
def test_a_change_that_cannot_be_shared_out_is_refused(visits, explain, metric, reason):
    with pytest.raises(QueryError, match=reason):
        explain(visits[0], metric, visits[1])


def test_a_period_with_no_rows_is_refused(visits, explain):
    with pytest.raises(QueryError, match="2026-01-01 to 2026-01-31"):
        explain(visits[0], "visits", visits[1], periods=(FEBRUARY, FEBRUARY.shifted(months=-1)))


def test_a_dimension_that_is_asked_for_gives_its_largest_contribution(visits, explain):
    table, model = visits
    change, result = explain(table, "visits", model, dimension="status")
    assert (change.tried, result.values) == (("status",), ["left"])
