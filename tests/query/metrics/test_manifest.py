"""A dbt manifest's metrics give MetricFlow's rows, or are refused."""

import json
from pathlib import Path

import duckdb
import pytest
import yaml
from tests.query.metrics import warehouse
from tests.query.metrics.warehouse import derived, given, label, measure, metric, simple

from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.reading import read_model
from tabletrace.semantics.declared import ModelError

RECORDED = [json.loads(line) for line in Path(__file__).with_name("metricflow_rows.jsonl").read_text().splitlines()]
"""The rows of MetricFlow 0.213, as `benchmarks/metric_queries.py --record` writes them."""


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: "+".join(case["query"]["metrics"]))
def test_a_query_gives_the_rows_of_metricflow(case, imported, bikes, execute):
    query = case["query"]
    result = execute(imported.model, bikes, **query)
    names = [column.name for column in result.columns]
    assert names == query["group_by"] + query["metrics"]
    rows, expected = result.rows, [[row[case["columns"].index(name)] for name in names] for row in case["rows"]]
    if "order_by" not in query:
        rows, expected = (
            sorted(each, key=lambda row: repr(row[: len(query["group_by"])])) for each in (rows, expected)
        )
    assert rows == [pytest.approx(row) for row in expected]


def test_every_metric_is_honoured_and_has_recorded_rows(imported):
    assert imported.unsupported == []
    assert {name for case in RECORDED for name in case["query"]["metrics"]} == set(imported.model.metrics)


def test_the_model_reads_back_from_its_own_form(imported, bikes):
    assert read_model(yaml.safe_dump(imported.model.document()), bikes).model == imported.model


def test_a_result_has_its_unit_explanation_evidence_and_sql(imported, bikes, execute, tmp_path):
    result = execute(imported.model, bikes, metrics=["revenue", "planned"], group_by=["metric_time__month"], limit=3)
    assert [column.unit for column in result.columns] == [None, "$", None]
    assert any("is_test is no and status_cd is DN" in sentence for sentence in result.explanation)
    assert {"fare_cents", "budget"} <= {cell.column for cell in result.evidence.cells}
    warehouse.write(tmp_path)
    with duckdb.connect() as plain:
        for name in ("trips", "budgets"):
            plain.execute(f"CREATE TABLE {name} AS FROM read_csv('{tmp_path}/tables/{name}.csv')")
        rows = [[str(month), *figures] for month, *figures in plain.execute(result.sql).fetchall()]
    assert rows == [pytest.approx(row) for row in result.rows]


@pytest.mark.parametrize(
    ("name", "grains"),
    [
        ("bikes_docked", ["year", "quarter"]),
        ("daily_rides", ["year", "quarter"]),
        ("monthly_change", ["year", "month"]),
    ],
)
def test_a_longer_period_beside_a_shorter_changes_no_figure(name, grains, imported, bikes, execute):
    both, short = ([f"metric_time__{grain}" for grain in each] for each in (grains, grains[1:]))
    rows = execute(imported.model, bikes, metrics=[name], group_by=both).rows
    assert [row[1:] for row in rows] == execute(imported.model, bikes, metrics=[name], group_by=short).rows


def test_bounds_choose_the_periods_of_an_earlier_running_total_and_not_its_rows(imported, bikes, execute):
    def total(name, day):
        return execute(imported.model, bikes, metrics=[name], group_by=["metric_time"], start_time=day, end_time=day)

    assert total("to_date_last_year", "2024-12-01").rows[0][1] == total("revenue_to_date", "2023-12-01").rows[0][1] > 0


def test_rows_with_no_valid_version_two_joins_away_still_count(imported, bikes, execute):
    by_tier = execute(imported.model, bikes, metrics=["distance"], group_by=["trip__rider__tier"]).rows
    assert [[sum(row[1] for row in by_tier)]] == execute(imported.model, bikes, metrics=["distance"]).rows


def test_what_cannot_be_honoured_is_listed_and_refused(bikes, execute):
    manifest = warehouse.manifest()
    trips = manifest["semantic_models"][0]
    rough = {"percentile": 0.5, "use_approximate_percentile": True}
    trips["measures"] += [measure("rough", "percentile", "minutes", agg_params=rough), measure("lost", "sum", "tip")]
    trips["dimensions"] += [label("age", "current_date - started_ts")]
    manifest["semantic_models"].append(warehouse.model("repairs", "repairs", [], []))
    reasons = {
        "roughly": (simple("roughly", "rough"), "approximate percentile"),
        "tips": (simple("tips", "lost"), "no column 'tip'"),
        "on_tips": (derived("on_tips", "2 * tips", "tips"), "no column 'tip'"),
        "old": (simple("old", "fares", "{{ Dimension('trip__age') }} > 3"), "trip__age"),
        "by_macro": (simple("by_macro", "fares", "{{ var('x') }} = 1"), "call Dimension"),
        "by_block": (simple("by_block", "fares", "{% if x %} true {% endif %}"), "Jinja"),
        "by_file": (simple("by_file", "fares", "read_text('a.txt') = ''"), "not allowed"),
        "fiscal": (warehouse.cumulative("fiscal", "fares", last="1 fiscal_quarter"), "fiscal_quarter"),
        "circle": (derived("circle", "circle + rides", "circle", "rides"), "defined by itself"),
        "novel": (metric("novel", "forecast"), "no kind of metric"),
    }
    manifest["metrics"] = [simple("rides", "trip_rows"), *(each for each, _ in reasons.values())]
    read = read_model(json.dumps(manifest), bikes)
    listed = {each.place: each.reason for each in read.unsupported}
    parts = [
        "models.repairs",
        "models.trips.dimensions.age",
        "models.trips.measures.rough",
        "models.trips.measures.lost",
    ]
    assert set(listed) == {*parts, *(f"metrics.{name}" for name in reasons)}
    kept = read_model(read.model.document(), bikes).model
    for name, (_, reason) in reasons.items():
        assert reason in listed[f"metrics.{name}"]
        with pytest.raises(QueryError, match=f"{name} is not supported"):
            execute(kept, bikes, metrics=[name])
    assert execute(kept, bikes, metrics=["rides"]).rows == [[400]]


def test_a_measure_may_be_written_into_its_metric(imported, bikes, execute):
    params = {"semantic_model": "trips", "agg": "sum"}
    inline = metric("fares_now", "simple", warehouse.REAL, expr="fare_cents / 100.0", metric_aggregation_params=params)
    to_date = {"metric": given("fares_now"), "grain_to_date": "year", "period_agg": "last"}
    metrics = [inline, metric("so_far", "cumulative", cumulative_type_params=to_date)]
    model = read_model(warehouse.manifest() | {"metrics": metrics}, bikes).model
    by = ["metric_time__quarter"]
    expected = execute(imported.model, bikes, metrics=["revenue_to_date"], group_by=by).rows
    assert execute(model, bikes, metrics=["so_far"], group_by=by).rows == expected


def test_synonyms_that_dbt_copied_from_a_model_are_not_its_parts(bikes):
    config = {"meta": {"synonyms": ["town"]}}
    cities = warehouse.model("cities", "cities", [], [label("city_nm", config=config)], config=config)
    model = read_model({"semantic_models": [cities]}, bikes).model.models["cities"]
    assert (model.synonyms, model.dimensions["city_nm"].synonyms) == (("town",), ())


def test_a_manifest_has_a_limit_on_metrics(bikes):
    metrics = [simple(f"m{number}", "fares") for number in range(2001)]
    with pytest.raises(ModelError, match="there are 2,001, and the limit is 2,000"):
        read_model(warehouse.manifest() | {"metrics": metrics}, bikes)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"metrics": ["revenu"]}, "No metric 'revenu'; nearest: 'revenue'"),
        ({"group_by": ["trip__statu"]}, "nearest: 'trip__status'"),
        ({"group_by": ["station_name"]}, "may mean origin__station_name or destination__station_name"),
        ({"metrics": ["members"], "group_by": ["trip__status"]}, "The rows of riders reach no"),
        ({"metrics": ["planned"], "group_by": ["metric_time__week"]}, "finer than the data, which is by month"),
        ({"group_by": ["metric_time__fortnight"]}, "No grain 'fortnight'"),
        ({"metrics": ["monthly_change"]}, "group by metric_time"),
        ({"metrics": ["rides_in_two_weeks"]}, "group by metric_time"),
        ({"metrics": ["all_members"], "where": ["metric_time > '2024-01-01'"]}, "group by metric_time"),
        ({"metrics": ["rides", "RIDES"]}, "asked for twice"),
        ({"order_by": ["-revenue"]}, "can only name what is asked for"),
        ({"where": ["{{ Dimension('trip__status') }}"]}, "needs a condition"),
        ({"where": ["{{ Dimension('trip__status').upper() }} = 'DONE'"]}, "call Dimension"),
        ({"where": ["true; select 1"]}, "exactly one expression"),
        ({"where": ["true) or (true"]}, "Cannot parse"),
        ({"where": ["(select max(age) from riders) > 3"]}, "subquery"),
        ({"where": ["fare_cents > 3"]}, "no dimension or entity 'fare_cents'"),
    ],
)
def test_a_query_that_has_no_answer_says_why(query, message, imported, bikes, execute):
    with pytest.raises(QueryError, match=message):
        execute(imported.model, bikes, **{"metrics": ["rides"]} | query)
