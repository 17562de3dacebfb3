import random

import pytest
from tests.plans.writing import derive, group, select, top, where

from tabletrace.plans.aggregates import AGGREGATES
from tabletrace.plans.cells import without_dust
from tabletrace.plans.errors import StepError
from tabletrace.plans.functions import FUNCTIONS
from tabletrace.plans.steps import Aggregate, Group


def first_row(ask, expression, on="sales"):
    return ask(derive("x", expression), where("_row = 0"), select("x"), on=on)


@pytest.mark.parametrize(
    ("expression", "value", "unit"),
    [
        ("price * QUANTITY", 2401, "$"),
        ("Price * Discount", 120.05, "$"),
        ("Price * Discount / 100", 120.05, "$"),
        ("Price * (Discount / 100)", 120.05, "$"),
        ("Price * Discount * 0.01", 120.05, "$"),
        ("Price * (1 - Discount)", 1080.45, "$"),
        ("Price * (Discount + 1)", 1320.55, "$"),
        ("Price * (1 - Discount - Discount)", 960.4, "$"),
        ("Price * (1 - Discount / 100)", 1080.45, "$"),
        ("Price * (100 - Discount) / 100", 1080.45, "$"),
        ("Discount - 1", 9, "%"),
        ("Price / Quantity", 600.25, "$"),
        ("Price / (Quantity - 2)", None, "$"),
        ("Quantity // 0", None, None),
        ("Quantity % 0", None, None),
        ("sqrt(-Quantity)", None, None),
        ("ln(Quantity - 2)", None, None),
        ("Quantity - (1 - 5)", 6, None),
        ("- -Quantity", 2, None),
        ("7 / 2", 3.5, None),
        ("7.5 // 2", 3, None),
        ("100000 * 100000", 10**10, None),
        ("Price * 99999999999999 * 1000", "120049999999998799500", "$"),
        ("CAST(0.1 AS DOUBLE) + CAST(0.2 AS DOUBLE)", 0.3, None),
        ("round(Price / 7, 1)", 171.5, None),
        ("CAST('x' AS INTEGER)", None, None),
        ("coalesce(NULL, Price, 0)", 1200.5, "$"),
        ("CASE Country WHEN 'Germany' THEN 'DE' ELSE 0 END", "DE", None),
        ("if(Paid, 1, 0.5)", 1, None),
        ("upper(left(Country, 3)) || '-' || \"Order\"", "GER-1", None),
        ("regexp_extract(Country, '(m.)', 1)", "ma", None),
        ("substring(Country FROM 2 FOR 2)", "er", None),
        ("text(Price)", "$1,200.50", None),
        ("dayname(Day)", "Sunday", None),
        ("monthname(Day)", "January", None),
        ("quarter(Day) + isodow(Day) + week(Day) + extract(year FROM Day)", 1 + 7 + 2 + 2023, None),
        ("date_trunc('month', Day)", "2023-01", None),
        ("Day + INTERVAL 1 MONTH", "2023-02-15", None),
        ("Day + INTERVAL '36 hours'", "2023-01-16T12:00:00", None),
        ("Day - DATE '2023-01-01'", 14, "days"),
        ("date_diff('month', Day, '2023-06-01')", 5, "months"),
        ("TIMESTAMP '2023-01-15 01:30:00' - Day", "PT1H30M", None),
        ("strftime(Day, '%d.%m.')", "15.01.", None),
        ("make_date(2023, 2, 30)", None, None),
        ("lead(Price) OVER ()", 0.1, "$"),
        ("rank() OVER (PARTITION BY Country ORDER BY Price)", 2, None),
        ("sum(Quantity) OVER (ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING)", 3, None),
        ("100 * Quantity / sum(Quantity) OVER ()", 28.5714285714286, "%"),
    ],
)
def test_an_expression_gives_its_value_and_unit(ask, expression, value, unit):
    result = first_row(ask, expression)
    assert (result.rows, result.columns[0].unit) == ([[value]], unit)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("number(Score) - number(Score, 2)", 2),
        ("number('83.4 s') - number('83.1 s')", 0.3),
        ("seconds('1:23.4')", 83.4),
        ("part(Runner, ' ', -1)", "Voss"),
        ("year_in(Born) + month_in(Born)", 1995),
        ("date_in(Born)", "1990-05-04"),
        ("has(Club, 'KOLN ac')", True),
        ("folded(Club) = 'Köln AC'", True),
    ],
)
def test_parts_of_a_cell_can_be_read(ask, expression, value):
    assert first_row(ask, expression, on="race").values == [value]


@pytest.mark.parametrize(
    ("condition", "orders"),
    [
        ("Paid", [1, 3, 4, 6]),
        ("Paid = 'no'", [2, 5]),
        ("Price = '$1,000'", [5]),
        ("Day = 2024", [5, 6]),
        ("Day = '2023-02'", [2, 3]),
        ("Day > '2023'", [5, 6]),
        ("Day BETWEEN '2023-02' AND '2023-12'", [2, 3, 4]),
        ("Day IN ('2023-01', '2024-01-01')", [1, 5]),
        ("Day LIKE '2024-%'", [5, 6]),
        ("lower(Country) = 'SPAIN'", [4]),
        ("Country NOT IN ('Spain', 'France')", [1, 3]),
        ("Country NOT ILIKE 'g%' AND NOT (Paid OR Quantity > 2)", [2]),
        ("Country IS DISTINCT FROM 'France' AND Quantity IS NOT NULL", [1, 3, 6]),
        ("sales.Price > avg(Price) OVER ()", [1, 5]),
    ],
)
def test_a_condition_keeps_the_rows_that_it_means(ask, condition, orders):
    assert ask(where(condition), select("Order")).values == orders


def test_a_day_includes_all_of_its_times_and_a_time_of_day_is_hours_and_minutes(ask, read):
    calls = read("calls", "Id,At,Start time\n1,2024-01-31 23:10:00,13:08\n2,2024-02-01 00:00:00,09:30\n")
    for condition in ("\"At\" <= '2024-01-31'", "\"Start time\" > '1 pm'", 'hour("Start time") = 13'):
        assert ask(where(condition), select("Id"), on=[calls]).values == [1]


@pytest.mark.parametrize(
    ("expression", "value", "unit"),
    [
        ("sum(Price) FILTER (WHERE Product = 'Ball')", 0.3, "$"),
        ("median(Price) FILTER (WHERE Product = 'Ball')", 0.15, "$"),
        ("percentile_cont(0.25) WITHIN GROUP (ORDER BY Quantity)", 1, None),
        ("max(Price) - min(Price)", 1200.4, "$"),
        ("avg(Discount)", 14.1666666666667, "%"),
        ("100 * avg(Paid)", 66.6666666666667, "%"),
        ("100.0 * count_if(Paid) / count(*)", 66.6666666666667, "%"),
        ("count(DISTINCT Country)", 3, None),
        ("mode(Quantity)", 1, None),
        ("variance(Quantity)", 1.3, None),
        ("corr(Quantity, 0 * Price)", None, None),
        ("arg_min(Product, Price)", "Ball", None),
        ("last(Product ORDER BY Price)", "Kite", None),
        ("bool_or(Quantity > 2) AND NOT bool_and(Paid)", True, None),
    ],
)
def test_an_aggregate_gives_its_value_and_unit(ask, expression, value, unit):
    result = ask(group(expression))
    assert (result.rows, result.columns[0].unit) == ([[value]], unit)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (where("Cuntry = 'x'"), "no column 'Cuntry'; nearest: 'Country'"),
        (where('Country = "Spain"'), "use single quotes"),
        (where("Country = 'x"), "close every quote"),
        (where("Unit price > 3"), "double quotes"),
        (where("Price"), "needs a condition"),
        (where("Country = NULL"), "IS NULL"),
        (where("Country > 3"), 'use number("Country")'),
        (where("'Price' > 3"), 'for the column, write "Price"'),
        (where("Day > '15 January'"), "write a date as '2024-01-31'"),
        (where("Price > avg(Price)"), "put it in a group step"),
        (where("Price > (SELECT 1)"), "subqueries are not allowed"),
        (where("Day < current_date"), "write the date out"),
        (where("true; DROP TABLE sales"), "exactly one expression"),
        (where("true", source="sails"), "nearest: 'sales'"),
        (where("true", source="s2"), "only what comes before it"),
        (where("Price > value(s1)"), "name one"),
        (where("Price > value(s1, Price)"), "needs a single value"),
        (derive("x", "random()"), "'random' is not allowed"),
        (derive("x", "repeat('x', 600000000)"), "'repeat' is not allowed"),
        (derive("x", "read_text('notes.txt')"), "not allowed"),
        (derive("x", "current_setting('threads')"), "not allowed"),
        (derive("x", "COLUMNS('.*')"), "not allowed"),
        (derive("x", "?"), "not allowed"),
        (derive("x", "lpad(Country, 999999999, 'x')"), "at most 100"),
        (derive("x", "replace(" * 3 + "Country" + ", 'a', 'aaaaaaaa')" * 3), "times as long as a cell"),
        (derive("x", "date_in(" * 8 + "Country" + ") || 'x'" * 8), "too large"),
        (derive("x", "(" * 2000 + "1" + ")" * 2000), "cannot parse"),
        (derive("x", "1" + " + 1" * 500), "nest at most"),
        (derive("x", "1" + " " * 9000), "at most 8,000 characters"),
        (derive("x", "'\0'"), "NUL"),
        (derive("x", "year(Country)"), 'year_in("Country")'),
        (derive("x", "round()"), "takes 1 to 2 arguments"),
        (derive("x", "lag(Price)"), "needs a window"),
        (derive("_row", "1"), "reserved"),
        (derive(" ", "1"), "printable characters"),
        (group("Price"), "must be one of the keys"),
        (group("sum(Country)"), 'number("Country")'),
        (group("sum('Price' * Quantity)"), "a column's name goes in double quotes"),
        (group("max(sum(Price))"), "cannot be inside max()"),
        (group("string_agg(Country, ',')"), "use a select step"),
        (Group(aggregates=[Aggregate(name="x", expression="avg(Paid)", unit="%")]), "multiply it by 100"),
        (Group(keys=["Day"], aggregates=[Aggregate(name="day", expression="count(*)")]), "two columns"),
        (top("'Country'"), "constant"),
    ],
)
def test_a_refused_step_says_what_to_do(ask, step, message):
    with pytest.raises(StepError) as refusal:
        ask(where("true"), step)
    assert message in refusal.value.message
    assert refusal.value.step_index == 1


def test_a_year_that_names_a_column_is_not_summed_as_a_number(ask):
    with pytest.raises(StepError, match='write "2023"'):
        ask(group("sum(2023)"), on="yields")


def test_a_column_that_an_earlier_step_dropped_is_pointed_to(ask):
    with pytest.raises(StepError, match="it is in 'sales'"):
        ask(group("count(*)"), select("Country"))


@pytest.mark.parametrize("doubling", ["x || x", "x + x"])
def test_derived_columns_cannot_double_without_end(ask, doubling):
    with pytest.raises(StepError, match=r"too large|times as long"):
        ask(derive("x", "Quantity"), *[derive("x", doubling)] * 30)


def test_a_plan_has_a_limit_on_steps(ask):
    assert ask(*[top("Price", 3)] * 200).row_count == 4
    with pytest.raises(StepError, match="at most 200 steps"):
        ask(*[where("true")] * 201)


def test_an_error_in_duckdb_is_blamed_on_its_own_step(ask):
    with pytest.raises(StepError, match=r"missing \)") as refusal:
        ask(where("true"), derive("x", "regexp_extract(Country, '(')"), group("count(x)"))
    assert refusal.value.step_index == 1


@pytest.mark.parametrize(
    ("number", "clean"),
    [
        (0.1 + 0.2, 0.3),
        (100.3 - 100.1, 0.2),
        (1 / 3, 0.333333333333333),
        (1234567890.0001, 1234567890.0001),
        (1.00000000000001, 1.00000000000001),
        (123456789012345.67, 123456789012345.67),
        (1e-20 / 3, 3.33333333333333e-21),
    ],
)
def test_dust_goes_and_real_digits_stay(number, clean):
    assert without_dust(number) == clean


ATOMS = ["Price", "Quantity", "Discount", "Day", "Country", "Paid", "_row", "0", "1", "-2.5", "NULL", "TRUE", "''"]
ATOMS += ["'2023-01'", "'month'", "'%'", "*", "INTERVAL 1 DAY", "1e400", "value(s1)", '"', "'{0}'"]
SHAPES = [f"{{}} {sign} {{}}" for sign in ("+", "-", "*", "/", "%", "||", "=", "<", "AND", "LIKE", "IS", "IN", "^")]
SHAPES += ["NOT {}", "({})", "{} BETWEEN {} AND {}", "CASE WHEN {} THEN {} ELSE {} END", "{} IN ({}, {})", "{}::DATE"]
SHAPES += ["sum({}) OVER (ORDER BY {})", "count({}) FILTER (WHERE {})", "lag({}, {}) OVER ()", "INTERVAL ({}) DAY"]


def random_expression(chance, names, depth):
    if depth == 0 or chance.random() < 0.25:
        return chance.choice(ATOMS)
    parts = [random_expression(chance, names, depth - 1) for _ in range(3)]
    if chance.random() < 0.5:
        return f"{chance.choice(names)}({', '.join(parts[: chance.choice([0, 1, 1, 1, 2, 2, 3])])})"
    return chance.choice(SHAPES).format(*parts)


def test_any_expression_either_runs_or_is_refused(ask):
    chance, names, ran = random.Random(1), sorted({*FUNCTIONS, *AGGREGATES}), 0
    for _ in range(400):
        expression = random_expression(chance, names, 2)
        step = chance.choice([lambda e: derive("x", e), lambda e: derive("x", e), where, group, top])(expression)
        try:
            result = ask(group("max(Price)"), step.model_copy(update={"source": "sales"}))
        except StepError as error:
            assert error.step_index == 1
        else:
            assert result.summary
            ran += 1
    assert ran > 40


def test_compound_growth_can_be_worked_out_from_earlier_values(ask):
    steps = [group("min(Quantity) + 4", "max(Quantity) * 3"), group("power(value(s1, x2) / value(s1, x), 1 / 2) - 1")]
    assert ask(*steps).values == [0.5]


def test_a_length_of_time_is_compared_in_the_way_that_its_column_writes_it(ask, read):
    shifts = [read("shifts", "Who,Hours,Lap\nAda,7:30,7:30\nBo,8:15,8:15\n")]
    for name in ("Hours", "Lap"):
        assert ask(where(f"{name} > '7:45'"), select("Who"), on=shifts).rows == [["Bo"]]
        mean = group(f"avg({name})", by=["Who"])
        assert ask(mean, where("x < '7:45'"), select("Who"), on=shifts).rows == [["Ada"]]
