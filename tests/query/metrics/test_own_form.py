"""A model in our own YAML, and what it says that dbt cannot."""

import pytest
import yaml
from tests.query.asking import table_of

from tabletrace.plans.errors import StepError
from tabletrace.query.metrics.reading import read_model
from tabletrace.semantics.declared import ModelError

MODEL = """
models:
  sales:
    filter: NOT is_test
    time: sold_at
    entities:
      sale: {type: primary, expr: id}
      bill_to: {expr: billed, default: true}
      ship_to: shipped
    dimensions:
      sold_at: {expr: at_ts, grain: hour}
    measures:
      amount:
      discounted: amount * rate
  billing: &place
    table: places
    entities: {bill_to: {type: primary, expr: code}}
    dimensions: {country: }
  shipping:
    <<: *place
    entities: {ship_to: {type: primary, expr: code}}
metrics:
  revenue: {measure: amount, unit: €, grain: month}
  discounted: discounted
  large: {measure: amount, filter: "amount > 15 AND country = 'France'"}
  filled: {measure: amount, fill_nulls_with: 0, join_to_timespine: true}
  running: {measure: amount, cumulative: {}}
  growth: {expr: revenue - earlier, inputs: {earlier: {metric: revenue, offset: 1 month}}}
"""
SALES = [
    [1, "2024-01-31 23:30:00", "F", "S", 10, "10%", False],
    [2, "2024-02-04 12:00:00", "F", "F", 20, "50%", False],
    [3, "2024-02-05 12:00:00", "S", "S", 40, "0%", False],
    [4, "2024-02-05 13:00:00", "S", "F", 999, "0%", True],
    [5, "2024-04-10 08:00:00", "S", "S", 80, "0%", False],
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    return [
        table_of(folder, "sales", ["id", "at_ts", "billed", "shipped", "amount", "rate", "is_test"], SALES),
        table_of(folder, "places", ["code", "country"], [["F", "France"], ["S", "Spain"]]),
        table_of(folder, "twice", ["code", "country"], [["F", "France"], ["F", "France"], ["S", "Spain"]]),
    ]


@pytest.fixture
def rows(shop, execute):
    def rows(metric, *group_by, text=MODEL, **query):
        return execute(read_model(text, shop).model, shop, metrics=[metric], group_by=list(group_by), **query).rows

    return rows


def test_the_default_filter_applies_to_every_measure(rows):
    assert rows("revenue") == [[150]]


def test_a_short_name_takes_the_default_role(rows):
    assert rows("revenue", "country") == [["France", 30], ["Spain", 120]]
    assert rows("revenue", "ship_to__country") == [["France", 20], ["Spain", 130]]
    assert rows("large") == [[20]]


def test_days_are_counted_in_the_time_zone(rows):
    assert rows("revenue", "metric_time")[:2] == [["2024-01-01", 10], ["2024-02-01", 60]]
    assert rows("revenue", "metric_time", text=MODEL + "time_zone: Europe/Paris")[0] == ["2024-02-01", 70]
    assert rows("revenue", end_time="2024-01-31", text=MODEL + "time_zone: Europe/Paris") == [[None]]
    local = MODEL + "time_zone: Europe/Paris\nstored_time_zone: Europe/Paris"
    assert rows("revenue", end_time="2024-01-31", text=local) == [[10]]


def test_weeks_and_their_bounds_start_on_the_declared_day(rows):
    day = {"start_time": "2024-02-05", "end_time": "2024-02-05"}
    assert rows("revenue", "metric_time__week", **day) == [["2024-02-05", 40]]
    assert rows("revenue", "metric_time__week", text=MODEL + "week_start: sunday", **day) == [["2024-02-04", 60]]


def test_fiscal_grains_follow_from_the_first_month(rows):
    found = rows(
        "revenue", "metric_time__fiscal_year", "metric_time__fiscal_quarter", text=MODEL + "fiscal_year_start: 2"
    )
    assert found == [[2024, 4, 10], [2025, 1, 140]]


def test_without_a_time_spine_the_days_of_the_data_and_the_query_serve(rows):
    assert [row[1] for row in rows("filled", "metric_time__month")] == [10, 60, 0, 80]
    assert [row[1] for row in rows("running", "metric_time__month", end_time="2024-05-31")] == [10, 70, 70, 150, 150]
    assert [row[1] for row in rows("growth", "metric_time__month")] == [None, 50, None, None]
    assert rows("running", end_time="2024-02-04") == [[30]]


def test_expressions_mean_what_they_do_in_sql(rows):
    assert rows("discounted") == [[10 * 10 + 20 * 50]]
    assert rows("revenue", where=["{{ TimeDimension('metric_time', 'hour') }} > '2024-02-05'"]) == [[120]]


def test_a_limit_is_exact_and_keeps_blanks_last(rows):
    assert rows("growth", "metric_time__month", order_by=["-growth"], limit=2) == [
        ["2024-02-01", 50],
        ["2024-01-01", None],
    ]


def test_a_primary_key_that_repeats_is_refused_and_not_counted_twice(rows):
    with pytest.raises(StepError, match="more than once"):
        rows("revenue", "country", text=MODEL.replace("table: places", "table: twice"))


def test_it_reads_back_as_json_and_yaml(shop):
    model = read_model(MODEL + "notes: Ask finance.\nweek_start: sunday", shop).model
    assert read_model(model.document(), shop).model == read_model(yaml.safe_dump(model.document()), shop).model == model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("unit: €", "units: €", "metrics.revenue.units: there is no such field"),
        ("{measure: amount, unit", "{measure: amout, unit", "metrics.revenue: no measure 'amout'; nearest: 'amount'"),
        ("amount * rate", "amount * rat", "models.sales.measures.discounted: sales has no column 'rat'"),
        ("NOT is_test", "NOT is_tst", "models.sales.filter: the rows of sales reach no dimension or entity 'is_tst'"),
        ("table: places", "table: place", "models.billing: no table 'place'; nearest: 'places'"),
        ("expr: at_ts", "expr: billed", r"models.sales.dimensions.sold_at: date_trunc\(\) needs a date"),
        ("time: sold_at", "time: sold", "no time dimension 'sold'"),
        ("1 month", "1 moon", "metrics.growth: for revenue, no grain to count an offset in 'moon'"),
        ("discounted: discounted", "discounted: {unit: x}", "metrics.discounted: a metric needs a `measure`"),
        ("discounted: discounted", "revenue: discounted", "line 24: revenue is given twice"),
        ("discounted: discounted", "Big One: discounted", "metrics.Big One: a name has"),
        ("metrics:", "time_zone: Mars\nmetrics:", "time_zone: there is no time zone 'Mars'"),
        ("metrics:", "metrics: [", r"line \d+: this is neither JSON nor YAML"),
        ("metrics:", "notes: !!python/name:os.getcwd\nmetrics:", "could not determine a constructor"),
        ("metrics:", "notes: &a [*a]\nmetrics:", "with its aliases written out"),
        (MODEL, "- 1", "a model is an object"),
    ],
)
def test_an_error_names_its_place_and_cause(old, new, message, shop):
    with pytest.raises(ModelError, match=message):
        read_model(MODEL.replace(old, new), shop)


def test_a_rows_own_key_leads_to_that_row_though_another_model_has_the_key_too(rows):
    large = """
  large_sales:
    table: sales
    filter: amount > 50
    entities: {large_sale: {type: primary, expr: id}, sale: {type: unique, expr: id}, bill_to: billed}
metrics:"""
    text = MODEL.replace("\nmetrics:", large)
    assert rows("revenue", "sale__bill_to__country", text=text) == [["France", 30], ["Spain", 120]]
