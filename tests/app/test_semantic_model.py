import pytest
from tests.app.running import refused
from tests.app.test_tables import workbook

STOCK = b"Date,Product,Stock\n2024-01-31,Desk,5\n2024-01-31,Lamp,7\n2024-02-29,Desk,4\n2024-02-29,Lamp,9\n"
TOTAL = {"steps": [{"operator": "group", "aggregates": [{"name": "total", "expression": "sum(Stock)"}]}]}


def model(service, table_id, **params):
    return service.get(f"/v1/tables/{table_id}/semantic-model", params=params).json()


def test_a_supplied_plan_is_warned_of_a_fact_until_a_definition_overrules_it(service):
    table_id = service.upload(STOCK, "stock.csv")["id"]
    [stock] = model(service, table_id)["measures"]
    assert (stock["additivity"], stock["date"], stock["origin"]) == ("snapshot", "Date", "inferred")
    result = service.run(table_id, plan=TOTAL)["result"]
    assert result["values"] == [25] and "Stock is stated anew for each Date" in result["warnings"][0]

    service.patch(f"/v1/tables/{table_id}", json={"columns": {"stock": {"additivity": "additive"}}})
    [stock] = model(service, table_id)["measures"]
    assert (stock["additivity"], stock["date"], stock["origin"]) == ("additive", None, "declared")
    assert service.run(table_id, plan=TOTAL)["result"]["warnings"] == []

    service.patch(f"/v1/tables/{table_id}", json={"columns": {"stock": {"additivity": None}}})
    assert model(service, table_id)["measures"][0]["additivity"] == "snapshot"


def test_keys_are_shown_with_siblings_and_with_tables_that_are_named(service):
    sheets = workbook(
        Sales=[["Product", "Qty"], ["Desk", 1], ["Desk", 2], ["Lamp", 3]],
        Products=[["Product", "Cost"], ["Desk", 90], ["Lamp", 15]],
    )
    sales, stock = service.upload(sheets, "shop.xlsx"), service.upload(STOCK, "stock.csv")["id"]
    found = model(service, sales["id"])
    assert [(key["column"], found["tables"][key["parent"]]) for key in found["relationships"]] == [
        ("Product", sales["siblings"][0])
    ]
    assert model(service, stock)["relationships"] == []
    assert [key["parent"] for key in model(service, stock, beside=sales["siblings"])["relationships"]] == ["Products"]
    refused(service.get(f"/v1/tables/{stock}/semantic-model", params={"beside": "tbl_none"}), 404)


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        ({"columns": {"Stock": {"date": "Day"}}}, "no column"),
        ({"columns": {"Product": {"scale": 0.01}}}, "only a number"),
        ({"columns": {"Stock": {"additivity": "repeated"}}}, "needs an `entity`"),
        ({"columns": {"Stock": {"additivity": "additive", "entity": "Product"}}}, "for a repeated measure"),
        ({"columns": {"Stock": {"parts": {"numerator": "Product", "denominator": "Date"}}}}, "must be numbers"),
        ({"entities": [{"name": "order", "key": "Order"}]}, "no column"),
        ({"quantity_column": "Product"}, "not a number"),
    ],
)
def test_a_fact_that_does_not_fit_the_table_is_refused(service, patch, said):
    table_id = service.upload(STOCK, "stock.csv")["id"]
    assert said in refused(service.patch(f"/v1/tables/{table_id}", json=patch), 422, "invalid_definitions")
