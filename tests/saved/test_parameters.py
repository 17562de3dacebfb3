from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

from tabletrace.plans.parsing import parse
from tabletrace.saved.binding import bind
from tabletrace.saved.replaying import prepare
from tabletrace.saved.template import SavedError

TODAY = date(2025, 12, 25)
COUNT = {"operator": "group", "aggregates": [{"name": "orders", "expression": "count(*)"}]}


def figure(expression):
    return {"operator": "group", "aggregates": [{"name": "figure", "expression": expression}]}


def test_literals_become_named_and_typed_parameters(save):
    template = save(
        "country IN ('France', 'Spain') AND freight>-5 AND 2 <= qty AND paid = 'yes' AND month(day) = 11",
        "day BETWEEN DATE '2025-01-01' AND '2025-12-31' AND has(note, 'ir') AND round(freight / 100, 1) <> 0",
        {"operator": "rank", "by": [{"expression": "freight"}], "limit": 3},
        question="in 2025",
    )

    assert bind(template, {}, TODAY).replay.parameters == {
        "country": ["France", "Spain"],
        "freight_above": -5,
        "qty_min": 2,
        "paid": True,
        "day_month": 11,
        "day_from": "2025-01-01",
        "day_to": "2025-12-31",
        "note": "ir",
        "limit": 3,
    }


def test_given_values_take_the_literals_places(save, run):
    rank = {"operator": "rank", "by": [{"expression": "freight"}], "limit": 3}
    template = save("country IN ('Spain', 'Germany') AND freight>5 AND paid = 'yes'", rank, figure("sum(freight)"))
    values = {"country": ["Germany", "France", "Spain"], "FREIGHT_above": "-1", "paid": False, "limit": 1}
    assert run.execute(bind(template, values, TODAY).plan).values == [10]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["'", '"', "\\", "--", "/*", " OR 1=1", ")", "$$", "\n", "é", ";"]), min_size=1).map(
        "".join
    )
)
def test_any_text_stays_one_literal(save, text):
    condition = bind(save("country = 'Spain' AND qty > 1"), {"country": text}, TODAY).plan.steps[0].condition
    assert sorted(literal.name for literal in parse(condition).find_all(exp.Literal)) == sorted([text, "1"])


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"qty_above": "1 OR TRUE"}, "whole number"),
        ({"qty_above": 1.5}, "whole number"),
        ({"qty_above": True}, "whole number"),
        ({"day_from": "2025-02-30"}, "a date"),
        ({"day_from": "2026-01-01"}, "past day_to"),
        ({"day_month": 13}, "from 1 to 12"),
        ({"country": ["a", "b"]}, "one value"),
        ({"country": ""}, "text of 1 to"),
        ({"contry": "France"}, "Its parameters are: country, "),
    ],
)
def test_a_value_that_does_not_fit_is_refused(save, values, named):
    template = save("country = 'Spain' AND qty > 1 AND day BETWEEN '2025-01-01' AND '2025-12-01' AND month(day) = 1")
    with pytest.raises(SavedError, match=named):
        bind(template, values, TODAY)


@pytest.mark.parametrize(
    "condition",
    [
        "NOT (country = 'Spain' OR country <> 'France') OR note NOT LIKE 'f%'",
        "(freight - 1) * -2 < -30 AND -(freight - (1 - qty)) / 2 / 3 < -1",
        "note IS DISTINCT FROM 'third' AND (paid = 'yes') IS NOT TRUE",
        "CAST(freight > 5 AS INTEGER) + qty % 2 = 2 OR country || note = 'Germanyfirst'",
        "day + INTERVAL 1 MONTH >= '2026-01' OR extract(day FROM day) = 31",
        "CASE country WHEN 'Spain' THEN 1 ELSE 2 END = 2 AND position('r' IN note) > 2",
        "freight > avg(freight) FILTER (qty < 4) OVER (ORDER BY day ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)",
    ],
)
def test_an_expression_means_the_same_once_a_value_in_it_is_given(save, run, condition):
    def steps(least):
        return [
            {"operator": "derive", "name": "met", "expression": f"_row >= 0 AND freight > {least} AND ({condition})"}
        ]

    given = bind(save(*steps(7777)), {"freight_above": 1}, TODAY).plan
    assert run.execute(given).rows == run.execute(save(*steps(1)).plan).rows


def test_an_expression_too_deep_to_be_read_back_is_not_saved(save):
    with pytest.raises(SavedError, match="too deep"):
        save(f"{'abs(-' * 34}qty{')' * 34}{' + 1' * 28} > 1")


def test_a_value_that_the_plan_repeats_changes_everywhere(save, run):
    sides = [f"sum(freight) FILTER (country = '{name}')" for name in ("Germany", "France")]
    choice = figure(f"CASE WHEN {sides[0]} > {sides[1]} THEN 'Germany' ELSE 'France' END")
    template = save("country IN ('Germany', 'France')", choice, question="Germany or France?")

    binding = bind(template, {"country_2": "Spain"}, TODAY)

    assert (binding.question, run.execute(binding.plan).values) == ("Germany or Spain?", ["Spain"])


def test_a_value_that_a_label_describes_is_no_parameter(save):
    band = {"operator": "derive", "name": "band", "expression": "CASE WHEN qty < 3 THEN 'under 3' ELSE 'more' END"}
    assert [parameter.name for parameter in save("country = 'Spain'", band).parameters] == ["country"]


@pytest.mark.parametrize(
    ("steps", "held", "absent"),
    [
        (["country <> 'Spain'", COUNT], "France", "Frnace"),
        (["country IN ('Spain')", COUNT], ["France"], ["France", "Peru"]),
        (["lower(country) = 'spain'", figure("count(*) > 0")], "France", "Peru"),
        ([figure("count(*) FILTER (has(note, 'late'))")], "FIFTH", "sixth"),
        (["qty = 1", COUNT], 5, 99),
    ],
)
def test_a_value_that_no_cell_holds_leaves_the_question_unanswerable(save, run, orders, steps, held, absent):
    template = save(*steps)
    [name] = (parameter.name for parameter in template.parameters)
    sound, unsound = (bind(template, {name: value}, TODAY) for value in (held, absent))

    assert prepare(run, orders, sound.plan, sound.replay).obstacle is None
    assert f"{name} matches nothing" in prepare(run, orders, unsound.plan, unsound.replay).obstacle
