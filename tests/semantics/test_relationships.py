"""The keys that are found between tables."""

import pytest

from tabletrace.semantics.resolving import semantic_model

CUSTOMERS = "customer_id,Town\n1,Ely\n2,Rye\n3,Hay\n"
ORDERS = "order_id,ship_to_customer_id,bill_to_customer_id,Qty\n1,1,2,1\n2,3,2,2\n3,3,1,3\n4,1,1,1\n"
SALES = "Region,Amount\nNorth,1\nNorth,2\nSouth,3\nEast,4\nEast,5\nEast,6\n"
TARGETS = "Region,Target\nNorth,10\nSouth,20\nEast,30\nWest,40\n"


def keys(*tables):
    return [f"{k.table}.{k.column} > {k.parent}.{k.references}" for k in semantic_model(tables).relationships]


def test_every_role_is_kept_with_the_default_first_and_a_quantity_is_no_key(table):
    assert keys(table(ORDERS, "orders"), table(CUSTOMERS, "customers")) == [
        "orders.bill_to_customer_id > customers.customer_id",
        "orders.ship_to_customer_id > customers.customer_id",
    ]


@pytest.mark.parametrize(
    ("own", "theirs"), [("InvoiceId", "InvoiceLineId"), ("id", "id"), ("order_sk", "order_line_sk")]
)
def test_two_tables_own_row_ids_are_never_joined(table, own, theirs):
    reference = "invoice_id" if own == "id" else own
    invoices = table(f"{own},Total\n1,9\n2,8\n3,7\n", "invoices")
    lines = table(f"{theirs},{reference},Amount\n1,1,5\n2,1,4\n3,2,8\n", "invoice_lines")
    assert keys(invoices, lines) == [f"invoice_lines.{reference} > invoices.{own}"]


@pytest.mark.parametrize(
    ("header", "numbers", "is_a_key"),
    [
        ("Advisor", (1121, 7792, 4230, 1121), True),
        ("Advisor", (1121, 7792, 4231, 1121), False),
        ("Fee", (1121, 7792, 4230, 1121), False),
        ("Advisor", (1121, 1121, 1121, 1121), False),
    ],
)
def test_a_column_of_any_name_is_a_key_only_where_its_numbers_cannot_fit_by_chance(table, header, numbers, is_a_key):
    staff = table("staff_id,Room\n1121,A\n2192,B\n4230,C\n7792,D\n", "staff")
    pupils = table(f"Pupil,{header}\n" + "".join(f"P{at},{each}\n" for at, each in enumerate(numbers)), "pupils")
    assert keys(pupils, staff) == [f"pupils.{header} > staff.staff_id"] * is_a_key


def test_a_key_that_two_tables_share_is_one_to_one(table):
    found = semantic_model([table(CUSTOMERS, "customers"), table("customer_id,Score\n2,5\n1,7\n", "scores")])
    [key] = found.parents_of("scores")
    assert (key.parent, key.cardinality, key.is_complete) == ("customers", "one_to_one", True)


def test_a_declared_key_beats_those_inferred_in_either_direction(table):
    declared = {"column": "customer_id", "table": "tbl_orders", "references": "order_id", "origin": "catalogue"}
    tables = table(ORDERS, "orders"), table(CUSTOMERS, "customers", keys=[declared])
    assert keys(*tables) == ["customers.customer_id > orders.order_id"]
    assert semantic_model(tables).relationships[0].origin == "catalogue"
    assert keys(tables[0], table(CUSTOMERS, "customers", unrelated_tables=["Orders"])) == []


@pytest.mark.parametrize(
    ("more", "has_duplicates", "conflicts"),
    [("", False, []), ("North,10\n", True, []), ("North,15\n", False, ["North"])],
)
def test_repeated_rows_in_the_parent_keep_the_key(table, more, has_duplicates, conflicts):
    [key] = semantic_model([table(SALES, "sales"), table(TARGETS + more, "targets")]).relationships
    assert (key.table, key.has_duplicates, list(key.conflicts)) == ("sales", has_duplicates, conflicts)


def test_keys_may_match_without_regard_to_case(table):
    [key] = semantic_model([table(SALES + "NORTH,7\n", "sales"), table(TARGETS, "targets")]).relationships
    assert (key.ignores_case, key.is_complete) == (True, True)


def test_two_tables_of_facts_are_not_each_others_parents(table):
    refunds = table("Region,Refund\nNorth,1\nNorth,2\nSouth,3\nSouth,1\nEast,4\nEast,2\n", "refunds")
    assert keys(table(SALES, "sales"), refunds) == []


def test_a_key_that_is_declared_from_the_parent_is_turned_round(table):
    targets = table(TARGETS, "targets", keys=[{"column": "Region", "table": "sales", "references": "Region"}])
    assert keys(table(SALES, "sales"), targets) == ["sales.Region > targets.Region"]
