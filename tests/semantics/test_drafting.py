"""Drafted models, judged by the figures that their metrics give."""

import random
from dataclasses import replace

import pytest

from tabletrace.plans.engine import Engine
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.compiling import compile_metric_query
from tabletrace.query.metrics.reading import read_model
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.semantics.declared import MAX_METRICS
from tabletrace.semantics.drafting import draft_model
from tabletrace.semantics.resolving import stored_form

ORDERS = """order_sk,cust_sk,bill_to_geo_sk,ship_to_geo_sk,ord_dt,net_amt_cents,is_test
1,1,1,2,2025-01-05,1000,false
2,2,2,2,2025-01-20,2550,false
3,1,1,1,2025-02-03,400,false
4,2,1,2,2025-02-04,99900,true
"""
LINES = "order_line_sk,order_sk,qty\n11,1,2\n12,1,3\n13,2,1\n14,3,4\n15,4,50\n"
CUSTOMERS = "cust_sk,cust_nm,is_deleted\n1,Ash,false\n2,Birch,true\n3,Cedar,false\n"
PLACES = "geo_sk,ctry_nm\n1,France\n2,Spain\n"


@pytest.fixture(scope="module")
def figures():
    """The rows of a query of the tables' draft, which must pass the checks of any other model."""

    def figures(tables, metric, *group_by, row_filters=True):
        model = read_model(draft_model(tables, row_filters=row_filters).document(), tables).model
        compiled = compile_metric_query(MetricQuery(metrics=[metric], group_by=list(group_by)), model, tables)
        with engine.open(tables) as run:
            found = run.execute(compiled.plan, evidence=False)
        assert not found.violations
        return found.rows

    engine = Engine()
    yield figures
    engine.close()


@pytest.fixture(scope="module")
def shop(table):
    files = {"fct_orders": ORDERS, "fct_order_lines": LINES, "dim_cust": CUSTOMERS, "dim_geo": PLACES}
    return [table(lines, name) for name, lines in files.items()]


def test_cents_are_scaled_and_flagged_rows_are_left_out_unless_that_is_switched_off(shop, figures):
    assert figures(shop, "net_amount", "customer_name") == [["Ash", 14], ["Birch", 25.5]]
    assert figures(shop, "net_amount", row_filters=False) == [[1038.5]]
    assert figures(shop, "customer_count") == [[2]]
    model = draft_model(shop)
    assert "is_test" in model.models["orders"].description
    assert model.models["customer"].dimensions["customer_name"].label == "Customer name"
    measures = [each for one in model.models.values() for each in one.measures.values()]
    assert not [each for each in measures if each.agg == "sum" and "_sk" in each.expr]


def test_two_keys_to_one_table_are_two_roles_and_the_usual_one_is_the_default(shop, figures, table):
    assert figures(shop, "order_count", "country_name") == [["France", 2], ["Spain", 1]]
    assert figures(shop, "order_count", "ship_to_geography__country_name") == [["France", 1], ["Spain", 2]]
    trips = [table("trip_id,from_geo_sk,to_geo_sk\n7,1,2\n8,2,1\n9,1,2\n", "trips"), shop[-1]]
    with pytest.raises(QueryError, match="default role"):
        figures(trips, "trip_count", "country_name")


def test_lines_take_the_date_and_the_flags_of_their_order(shop, figures):
    assert figures(shop, "quantity", "metric_time__month") == [["2025-01-01", 6], ["2025-02-01", 4]]


@pytest.mark.parametrize(
    ("lines", "query", "expected"),
    [
        ("Day,Product,On hand\n2024-01-31,A,5\n2024-01-31,B,7\n2024-02-29,A,4\n2024-02-29,B,9", ["on_hand"], [[13]]),
        ("Item,Unit Price (€)\nA,2\nB,4", ["average_unit_price"], [[3]]),
        ("Ad,Clicks,Views,CTR\nA,10,100,10%\nB,90,300,30%\nC,5,100,5%\nD,20,500,4%", ["ctr"], [[12.5]]),
        ("Amount,Currency\n5,USD\n7,EUR\n1,usd", ["amount_in_usd"], [[6]]),
        ("Amount,Type\n5,Debit\n7,Credit\n1,Credit", ["net_amount"], [[3]]),
        ("Weight,Unit\n2,kg\n500,g\n1,kg", ["weight"], [[3.5]]),
        ("City,Sales\nYork,1\nYork,2\nYORK,4\nHull,8", ["sales", "city"], [["Hull", 8], ["York", 7]]),
        ("Year,Month,Sales\n2024,Dec,1\n2025,Jan,2\n2025,Feb,4", ["sales", "metric_time__year"],
         [["2024-01-01", 1], ["2025-01-01", 6]]),
        ("Status,Sales\n1,5\n2,6\n1,7", ["sales", "status"], [[1, 12], [2, 6]]),
    ],
)  # fmt: skip
def test_each_measure_is_aggregated_as_its_meaning_allows(table, figures, lines, query, expected):
    assert figures([table(lines)], *query) == expected


@pytest.mark.parametrize(
    ("lines", "column"),
    [
        ("Amount,Currency\n5,USD\n7,EUR", "Amount"),
        ("Year,Sales\n2024,5\n2025,7", "Year"),
        ("Item,Unit Price\nA,2\nB,4", "Unit Price"),
        ("Order No,Item,Amount,Order Total\n1,A,2,5\n1,B,3,5\n2,A,4,10\n2,B,6,10", "Order Total"),
        ("Date,Amount,Balance\n2025-01-01,5,5\n2025-01-01,2,7\n2025-01-02,4,11\n2025-01-03,1,12", "Balance"),
    ],
)
def test_what_does_not_add_up_has_no_plain_sum(table, lines, column):
    [model] = draft_model([table(lines)]).models.values()
    assert model.measures
    assert not [each for each in model.measures.values() if (each.agg, each.expr) == ("sum", f'"{column}"')]


def test_a_parent_whose_rows_disagree_is_not_joined(table, shop):
    model = draft_model([shop[0], table(CUSTOMERS + "1,Other,false\n", "dim_cust")])
    assert "several rows for one cust_sk" in model.notes
    assert [each.type for each in model.models["orders"].entities.values()] == ["primary"]


@pytest.mark.parametrize("header", ["test_passed", "is_active", "latest"])
def test_other_flags_filter_nothing(table, header):
    assert not draft_model([table(f"Sales,{header}\n5,true\n7,false")]).models["table"].filter


def test_definitions_win_and_those_that_a_model_would_change_are_left_out(table, figures):
    measures = [
        {"name": "Sales", "expression": "price * qty", "synonyms": ["turnover"]},
        {"name": "Big share", "expression": "sum(Sales) FILTER (WHERE qty > 1) / sum(Sales)"},
        {"name": "Net", "expression": "price * (1 - off)"},
    ]
    columns = {"fee_cents": {"scale": 1}}
    tables = [table("price,qty,off,fee_cents\n2,3,10%,5\n4,1,20%,7", measures=measures, columns=columns)]
    assert [figures(tables, name) for name in ("sales", "big_share", "fee_cents")] == [[[10]], [[0.6]], [[12]]]
    model = draft_model(tables)
    assert (model.metrics["sales"].synonyms, "Net of table" in model.notes) == (("turnover",), True)


@pytest.mark.parametrize("seed", range(6))
def test_any_headers_give_a_model_whose_totals_are_those_of_the_rows(table, figures, seed):
    rng = random.Random(seed)
    odd = [
        "売上",
        "select",
        "a.b",
        'say "x"',
        "it's",
        "2024",
        "metric_time",
        "x__y",
        "X Y",
        "x_y",
        "€",
        "{0}",
        "z" * 150,
    ]
    headers = rng.sample(odd, 6)
    rows = [[f"{rng.uniform(2, 90):.2f}" for _ in range(3)] + rng.choices("abc", k=3) for _ in range(8)]
    lines = [",".join('"{}"'.format(each.replace('"', '""')) for each in headers), *map(",".join, rows)]
    one = table(lines, rng.choice(["売上", "order", "2024 data"]))
    first = next(iter(draft_model([one]).metrics))
    assert figures([one], first) == [[pytest.approx(sum(float(row[0]) for row in rows))]]


def test_many_tables_stay_within_the_limits_and_keep_their_keys(table, shop):
    wide = table([",".join(f"sales {n}" for n in range(40)), ",".join(["2.5"] * 40), ",".join(["3.5"] * 40)])
    wide = replace(wide, inferred=stored_form(wide))
    copies = [replace(wide, schema=wide.schema.model_copy(update={"name": f"extract {n}"})) for n in range(55)]
    model = draft_model([*shop, *copies])
    assert (len(model.metrics), "metrics were left out" in model.notes) == (MAX_METRICS, True)
    assert {"customer", "bill_to_geography"} <= set(model.models["orders"].entities)


def test_comments_and_a_warehouses_habits_of_naming_tell_cents_and_snapshots(table, shop, figures):
    lines = "row_id,snap_dt,site,open_ct,cost_ct,amt_ct\n1,2025-01-31,A,100,1,1\n2,2025-02-28,A,300,2,2"
    assert figures([table(lines, "dues"), shop[-1]], "open") == [[3]]
    assert figures([table(lines, "dues")], "open_ct") == [[400]]
    commented = table("item,net\nA,150\nB,250", columns={"net": {"description": "After discount, in US cents"}})
    assert figures([commented], "net") == [[4]]


def test_a_key_is_never_added_up_whatever_it_is_called(table, shop):
    keys = [{"column": "home", "table": "dim_geo", "references": "geo_sk"}]
    assert "home" not in draft_model([table("who,home\nA,2\nB,2\nC,1", keys=keys), shop[-1]]).metrics
