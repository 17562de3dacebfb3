"""The model as tables' definitions, and the review of plans that were written on them."""

import pytest

from tabletrace.plans.steps import Plan
from tabletrace.query.metrics.defining import defined_tables
from tabletrace.query.metrics.reading import read_model
from tabletrace.query.metrics.reviewing import review_plan


@pytest.fixture(scope="module")
def defined(imported, bikes):
    return {
        table.name: table for table in defined_tables(imported.model.model_copy(update={"fiscal_year_start": 4}), bikes)
    }


def total(expression, source=None, keys=()):
    return {
        "operator": "group",
        "source": source,
        "keys": keys,
        "aggregates": [{"name": "x", "expression": expression}],
    }


def where(condition, source="trips"):
    return {"operator": "filter", "source": source, "condition": condition}


def by_station(key):
    join = {"operator": "join", "source": "trips", "right": "stations", "on": [{"left": key, "right": "station_id"}]}
    return [join, total("revenue", keys=["station_nm"])]


def test_tables_get_the_models_facts(defined):
    trips, docks = defined["trips"].definitions, defined["docks"].definitions
    assert {(key.column, key.table) for key in trips.keys} == {
        ("rider_id", "riders"),
        ("from_id", "stations"),
        ("to_id", "stations"),
    }
    assert (trips.default_date_column, trips.fiscal_year_start) == ("started_ts", 4)
    assert trips.columns["status_cd"].labels == {"DN": "done", "AB": "abandoned"}
    assert (trips.columns["fare_cents"].scale, trips.columns["fare_cents"].unit) == (0.01, "$")
    assert (docks.columns["docked"].additivity, docks.columns["docked"].date) == ("snapshot", "count_dt")


def test_only_metrics_that_one_table_gives_exactly_become_its_measures(defined, imported, bikes, engine, execute):
    held = {measure.name: table for table in defined.values() for measure in table.definitions.measures}
    assert {"revenue", "fare per ride", "percent of revenue", "slow trip"} <= set(held)
    assert not {"gold rides", "distance", "attainment", "bikes docked", "monthly change", "all members"} & set(held)
    for name, table in held.items():
        with engine.open([table]) as run:
            rows = list(run.rows(Plan(steps=[total(name)])))
        assert rows == execute(imported.model, bikes, metrics=[name.replace(" ", "_")]).rows, name


@pytest.mark.parametrize(
    ("question", "steps", "metrics"),
    [
        ("takings in 2024", [where("year(started_ts) = 2024"), total("revenue")], ["revenue"]),
        ("fare per ride", [total("fare per ride", "trips")], ["fare_per_ride"]),
        ("how many rides", [where("is_test = false"), total("count(*)")], ["rides"]),
        ("bikes docked", [where("count_dt = '2023-10-01'", "docks"), total("sum(docked)")], ["bikes_docked"]),
        ("revenue by destination", by_station("to_id"), ["revenue"]),
        ("revenue starting at each station", by_station("from_id"), ["revenue"]),
        ("the average age", [total("avg(age)", "riders")], []),
    ],
)
def test_a_plan_that_follows_the_model_names_its_metrics(question, steps, metrics, imported, defined):
    review = review_plan(question, Plan(steps=steps), imported.model, list(defined.values()))
    assert (review.doubts, list(review.metrics)) == ((), metrics)


@pytest.mark.parametrize(
    ("question", "steps", "doubt"),
    [
        ("takings", [total("rides", "trips")], "names the metric revenue"),
        ("takings", [where("NOT is_test AND status_cd = 'DN'"), total("sum(fare_cents)")], "names the metric revenue"),
        ("gold rides", [total("rides", "trips")], "names the metric gold_rides"),
        ("journeys", [total("count(*)", "trips")], "counts the rows of trips without the filter"),
        ("journeys", [where("NOT is_test OR minutes > 9"), total("count(*)")], "counts the rows of trips without"),
        ("all fares", [total("sum(fare_cents)", "trips")], "aggregates a column of trips without the filter"),
        ("all metres", [total("sum(metres)", "legs")], "aggregates a column of legs without the filter"),
        ("long journeys", [where("minutes > 80")], "lists the rows of trips without the filter"),
        ("revenue by station", by_station("from_id"), "can be reached as origin or destination"),
        ("revenue by destination", by_station("from_id"), "does not settle"),
        ("returns in 2024", [where("year(started_ts) = 2024"), total("returns")], "is dated by ended at"),
    ],
)
def test_a_plan_that_may_go_around_the_model_is_doubted(question, steps, doubt, imported, defined):
    review = review_plan(question, Plan(steps=steps), imported.model, list(defined.values()))
    assert any(doubt in each for each in review.doubts), review


def test_what_only_our_own_form_declares_is_heeded(imported, bikes):
    document = imported.model.document() | {"time_zone": "Asia/Tokyo", "week_start": "sunday"}
    document["metrics"] = {"revenue": "fares"}
    document["models"]["trips"]["entities"]["destination"]["default"] = True
    document["models"]["riders"]["filter"] = "age >= 21"
    model = read_model(document, bikes).model
    tables = defined_tables(model, bikes)

    def doubts(question, *steps):
        return " ".join(review_plan(question, Plan(steps=steps), model, tables).doubts)

    assert doubts("revenue by station", *by_station("to_id")) == ""
    assert "does not settle" in doubts("revenue by station", *by_station("from_id"))
    assert "the filter that the model gives all its measures" in doubts("average age", total("avg(age)", "riders"))
    assert doubts("average age", where("age >= 21", "riders"), total("avg(age)")) == ""
    weekly = doubts("weekly revenue", total("revenue", "trips", ["week(started_ts) AS week"]))
    assert "Asia/Tokyo" in weekly and "start on Sunday" in weekly
