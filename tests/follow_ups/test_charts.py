import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

from tabletrace.charts import MOST_BARS, SCHEMA, chart_of
from tabletrace.plans.results import ResultColumn
from tabletrace.plans.steps import Aggregate, Group, Order, Plan, Rank
from tabletrace.result import ResultTable


@pytest.fixture(scope="module")
def validator():
    """Vega-Lite's own schema, as Altair ships it. Importing Altair would take seconds."""
    major = SCHEMA.rpartition("/")[2].removesuffix(".json")
    path = Path(find_spec("altair").origin).parent / "vegalite" / major / "schema" / "vega-lite-schema.json"
    return Draft7Validator(json.loads(path.read_text(encoding="utf-8")))


def chart(columns, rows, keys=1, *, ranked=False, truncated=False):
    described = [ResultColumn(name=name, type=kind) for name, kind in columns.items()]
    steps = [Group(keys=list(columns)[:keys], aggregates=[Aggregate(name="n", expression="count(*)")])]
    steps += [Rank(by=[Order(expression="n")], limit=3)] * ranked
    table = ResultTable(columns=described, rows=rows, row_count=len(rows), truncated=truncated)
    return chart_of(table, Plan(steps=steps))


def drawn(spec):
    mark = spec["mark"] if isinstance(spec["mark"], str) else spec["mark"]["type"]
    return mark, {name: (c["field"], c["type"]) for name, c in spec["encoding"].items() if name != "tooltip"}


N = ("n", "quantitative")
MONTHS = [["2024-01", 1], ["2024-02", None], ["2024-03", 2]]


@pytest.mark.parametrize(
    ("spec", "mark", "channels"),
    [
        (chart({"city": "text", "n": "integer"}, [["a", 1], [None, 2]]), "bar", {"x": ("city", "nominal"), "y": N}),
        (
            chart({"level": "integer", "n": "integer"}, [[n, n] for n in range(13)]),
            "bar",
            {"y": ("level", "nominal"), "x": N},
        ),
        (chart({"month": "text", "n": "integer"}, MONTHS), "line", {"x": ("month", "temporal"), "y": N}),
        (chart({"month": "text", "n": "integer"}, MONTHS, ranked=True), "bar", {"x": ("month", "nominal"), "y": N}),
        (
            chart({"on": "date", "n": "decimal"}, [["2024-01-01", 1.5], ["2024-01-02", 2]]),
            "line",
            {"x": ("on", "temporal"), "y": N},
        ),
        (
            chart({"year": "integer", "n": "integer"}, [[2023, 1], [2024, 2]]),
            "line",
            {"x": ("year", "ordinal"), "y": N},
        ),
        (
            chart({"month": "text", "city": "text", "n": "integer"}, [["2024-01", "a", 1], ["2024-02", "b", 2]], 2),
            "line",
            {"x": ("month", "temporal"), "y": N, "color": ("city", "nominal")},
        ),
        (
            chart({"size": "text", "city": "text", "n": "integer"}, [["s", "a", 1], ["s", "b", 2]], 2),
            "bar",
            {"x": ("city", "nominal"), "y": N, "color": ("size", "nominal"), "xOffset": ("size", "nominal")},
        ),
        (
            chart({"products.name": "text", "size [cm]": "decimal"}, [["a", 1], ["b", 2]]),
            "bar",
            {"x": (r"products\.name", "nominal"), "y": (r"size \[cm\]", "quantitative")},
        ),
    ],
)
def test_each_shape_has_its_valid_chart(validator, spec, mark, channels):
    assert drawn(spec) == (mark, channels)
    assert validator.is_valid(spec)


def test_several_figures_get_a_panel_each_and_the_schema_can_say_no(validator):
    spec = chart({"owner's \\city": "text", "n": "integer", "sales": "decimal"}, [["a", 1, 9.5], ["b", 2, 3]])
    assert [drawn(panel)[1]["y"][0] for panel in spec["vconcat"]] == ["n", "sales"]
    axis = spec["vconcat"][0]["encoding"]["x"]
    assert (spec["data"]["values"][0][axis["field"]], axis["title"]) == ("a", "owner's \\city")
    assert validator.is_valid(spec)
    axis["type"] = "wordy"
    assert not validator.is_valid(spec)


@pytest.mark.parametrize(
    "spec",
    [
        chart({"city": "text", "n": "integer"}, [["a", 1]]),
        chart({"city": "text"}, [["a"], ["b"]]),
        chart({"city": "text", "n": "integer"}, [["a", 1], ["a", 2]], 0),
        chart({"city": "text", "order_id": "integer"}, [["a", 1], ["b", 2]], 0),
        chart({"city": "text", "n": "integer"}, [["a", 1], ["b", "DNF"]]),
        chart({"city": "text", "n": "integer"}, [["a", 1], ["b", 2]], truncated=True),
        chart({"city": "text", "n": "integer"}, [[f"c{n}", n] for n in range(MOST_BARS + 1)]),
    ],
)
def test_a_table_that_would_mislead_or_show_nothing_has_no_chart(spec):
    assert spec is None


def test_an_answer_carries_the_chart_of_its_table(ask, validator):
    result = ask("total revenue by month")
    assert [list(point.values()) for point in result.chart["data"]["values"]] == result.table.rows
    assert drawn(result.chart)[0] == "line"
    assert validator.is_valid(result.chart)
    assert ask("total revenue").chart is None


@pytest.mark.parametrize(
    ("name", "labels"),
    [("season", ["2023-24", "2024-25"]), ("fiscal year", ["2009-10", "2010-11"]), ("week", ["2024-01", "2024-02"])],
)
def test_a_season_or_a_week_is_not_drawn_as_a_month(name, labels):
    _, channels = drawn(chart({name: "text", "n": "integer"}, [[label, 1] for label in labels]))
    assert channels["x"][1] != "temporal"


@pytest.mark.parametrize(
    ("part", "early", "late", "axis"),
    [
        ("quarter", 1, 4, ["2023 Q4", "2024 Q1", "2024 Q4"]),
        ("month", "Feb", "November", ["2023-11", "2024-02", "2024-11"]),
        ("week", 9, 10, ["2023 W10", "2024 W09", "2024 W10"]),
    ],
)
def test_a_year_and_its_part_make_one_time_axis(validator, part, early, late, axis):
    rows = [[2024, late, "a", 3], [2023, late, "a", 1], [2024, early, "b", 2]]
    spec = chart({"year": "integer", part: "text", "city": "text", "n": "integer"}, rows, 3)
    mark, channels = drawn(spec)
    assert (mark, channels["color"][0]) == ("line", "city")
    assert [(point[channels["x"][0]], point["n"]) for point in spec["data"]["values"]] == list(
        zip(axis, (1, 2, 3), strict=True)
    )
    assert validator.is_valid(spec)
