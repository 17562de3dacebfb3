"""Which rows and columns of each table a policy leaves, on the shapes of warehouse that make that hard."""

import time
from dataclasses import replace

import pytest

from tabletrace.policies.confinement import Confinement, RestrictedTable
from tabletrace.policies.copying import confined_copy, of_its_cells
from tabletrace.policies.hiding import omissions_of, outline_of, visible_definitions
from tabletrace.policies.links import present_links
from tabletrace.policies.policy import Policies
from tabletrace.policies.restrictions import restrictions_of
from tabletrace.semantics.declared import DeclaredModel, RefusedMetric
from tabletrace.tables.definitions import Definitions
from tabletrace.tables.grid import Upload
from tabletrace.tables.options import DEFAULT_LIMITS, NO_HINTS
from tabletrace.tables.reading import read_tables
from tabletrace.tables.rows import read_rows

PLACES = "place_id,region\n1,EMEA\n2,APAC\n3,\n"
TRIPS = "trip_id,start_id,end_id,fare\n11,1,1,5\n12,1,2,6\n13,2,1,7\n14,1,,8\n15,,,9\n16,1,3,4\n17,1,99,3\n"
RULE = {"table": "places", "column": "region", "attribute": "region"}


def keyed(table, *keys, **said):
    listed = [dict(zip(("column", "table", "references"), key.split(), strict=True)) for key in keys]
    return replace(table, definitions=Definitions(keys=listed, **said))


class Warehouse:
    def __init__(self, folder):
        self.folder = folder

    def table(self, name, text):
        (path := self.folder / f"{name}.csv").write_text(text)
        return replace(read_tables(path, self.folder)[0], id=f"tbl_{name}")

    def restrict(self, tables, model=None, pinned=None, **policies):
        declared = DeclaredModel.model_validate(model or {})
        links = present_links(declared, pinned or tables)
        return restrictions_of(Policies.model_validate({"rows": [RULE]} | policies), links, None, declared, tables)

    def copy(self, name, tables, attributes=None, **how):
        pins = {
            each: RestrictedTable(id=each, version=1, content_hash="", restriction=restriction)
            for each, restriction in self.restrict(tables, **how).items()
        }
        assert pins[name].restriction.closed is None
        confinement = Confinement(attributes=attributes or {"region": ["EMEA"]}, tables=pins)
        upload = Upload(self.folder, name, self.folder, NO_HINTS, DEFAULT_LIMITS, time.monotonic() + 600)
        return confined_copy(name, confinement, {table.name: table for table in tables}, upload)

    def ids(self, *arguments, **how):
        return [row[0] for row in read_rows(self.copy(*arguments, **how), 0, 100)]


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    return Warehouse(tmp_path_factory.mktemp("tables"))


@pytest.fixture(scope="module")
def places(house):
    return house.table("places", PLACES)


@pytest.fixture(scope="module")
def trips(house):
    return keyed(house.table("trips", TRIPS), "start_id places place_id", "end_id places place_id")


def roles_model(**start):
    place = {"table": "places", "dimensions": {"region": None}}
    return {
        "models": {
            "trips": {
                "entities": {"start": {"expr": "start_id", **start}, "end": "end_id"},
                "measures": {"fare": None},
            },
            **{
                f"{role}s": place | {"entities": {role: {"type": "primary", "expr": "place_id"}}}
                for role in ("start", "end")
            },
        }
    }


def test_with_several_roles_every_key_that_is_filled_must_lead_to_a_visible_row(house, places, trips):
    assert house.ids("trips", [places, trips]) == [11, 14]


def test_the_policys_role_decides_and_otherwise_the_models_default(house, places, trips):
    model = roles_model(default=True)
    assert house.ids("trips", [places, trips], model=model) == [11, 12, 14, 16, 17]
    assert house.ids("trips", [places, trips], model=model, roles=[{"table": "trips", "column": "end_id"}]) == [11, 13]


def test_bill_to_is_taken_before_ship_to_as_the_planners_take_it(house, places):
    orders = house.table("orders", "order_id,ship_to_id,bill_to_id,amount\n1,1,2,5\n2,2,1,6\n")
    assert house.ids("orders", [places, keyed(orders, "ship_to_id places place_id", "bill_to_id places place_id")]) == [
        2
    ]


def test_a_rule_reaches_through_a_subquery_and_any_number_of_keys(house, places, trips):
    tips = house.table("tips", "tip_id,ride,tip\n1,11,1\n2,13,2\n3,14,3\n")
    fare = "(select t.fare from trips t where t.trip_id = ride)"
    model = {"models": {"tips": {"dimensions": {"fare": fare}, "measures": {"tip": None}}}}
    chain = [places, trips, tips]
    for name in ("a", "b", "c"):
        table = house.table(name, f"{name}_no,above\n1,1\n2,2\n3,3\n")
        chain.append(keyed(table, f"above {chain[-1].name} {chain[-1].columns[0].name}"))
    assert house.ids("c", chain, model=model) == [1, 3]


def test_a_key_that_a_hidden_row_shares_shows_nothing(house):
    moved = house.table("places", "place_id,region\n1,EMEA\n1,APAC\n2,EMEA\n2,EMEA\n")
    visits = keyed(house.table("visits", "visit_id,place_id\n7,1\n8,2\n9,1\n"), "place_id places place_id")
    assert house.ids("visits", [moved, visits]) == [8]


def test_keys_in_a_circle_lead_towards_the_rule(house):
    places = keyed(
        house.table("places", "place_id,region,boss\n1,EMEA,22\n2,APAC,21\n3,AMER,21\n"), "boss staff staff_id"
    )
    staff = keyed(house.table("staff", "staff_id,place_id\n21,1\n22,2\n23,2\n"), "place_id places place_id")
    assert (house.ids("places", [places, staff]), house.ids("staff", [places, staff])) == ([1], [21])


def test_a_fact_must_reach_each_attribute_by_some_rule(house, places, trips):
    goals = house.table("goals", "goal_id,area,brand,amount\n1,EMEA,7,5\n2,EMEA,8,6\n3,APAC,7,7\n")
    rows = [
        RULE,
        RULE | {"table": "goals", "column": "area"},
        {"table": "goals", "column": "brand", "attribute": "brand"},
    ]
    tables, attributes = [places, trips, goals], {"region": ["EMEA"], "brand": ["7"]}
    assert house.ids("goals", tables, attributes, rows=rows) == [1]
    assert "'brand'" in house.restrict(tables, rows=rows)["trips"].closed
    assert house.ids("trips", tables, attributes, rows=rows, open_tables=["trips"]) == [11, 14]


def test_a_key_that_is_lost_or_cannot_be_followed_closes_even_an_opened_dimension(house, places):
    shops = house.table("shops", "shop_id,shop,place_id\nS1,Alder,1\nS2,Birch,2\nS3,Cedar,1\n")
    sales = house.table("sales", "sale_id,shop_id,amount\n1,S1,5\n2,S2,6\n3,S1,7\n")
    assert house.ids("sales", [places, shops, sales]) == [1, 3]

    renamed = house.table("shops", "shop_id,shop,zone\nS1,Alder,1\nS2,Birch,2\nS3,Cedar,1\n")
    found = house.restrict([places, renamed, sales], pinned=[places, shops, sales], open_tables=["shops", "sales"])
    assert [name for name in found if found[name].closed] == ["shops", "sales"]

    model = roles_model()
    model["models"]["trips"]["entities"]["end"] = "end_id + 0"
    assert "not one column" in house.restrict([places, house.table("trips", TRIPS)], model)["trips"].closed


def test_a_copy_is_described_by_its_own_cells_and_keeps_doubts_without_their_words(house):
    rows = [f"{n},{'EMEA' if n < 3 else 'APAC'},{n}.50,0{n}/02/2025\n" for n in range(1, 10)]
    table = house.table("places", f"place_id,region,fee,opened\n{''.join(rows)}10,APAC,secret,09/02/2025\n")
    assert "secret" in table.schema.model_dump_json()

    copy = house.copy("places", [table])

    fee = copy.columns[2]
    assert (fee.type, fee.maximum, fee.odd_count, fee.examples) == ("decimal", "2.50", 0, ["1.50", "2.50"])
    assert [(note.code, note.affects_answers) for note in copy.schema.notes] == [("date_order_assumed", True)]
    assert "secret" not in copy.schema.model_dump_json() and "APAC" not in copy.schema.model_dump_json()
    labelled = keyed(copy, columns={"region": {"labels": {"EMEA": "Europe", "APAC": "Asia"}}})
    assert of_its_cells(labelled).columns["region"].labels == {"EMEA": "Europe"}


def test_definitions_and_columns_that_need_a_hidden_column_go_with_it(house):
    said = {
        "description": "Sales, with their cost.",
        "columns": {"price": {"unit_column": {"column": "money"}}, "cost": {"synonyms": ["outlay"]}},
        "measures": [{"name": "gain", "expression": "units - cost"}, {"name": "twice", "expression": "gain * 2"}],
    }
    said["measures"].append({"name": "pairs", "expression": "units / 2"})
    sales = keyed(house.table("sales", "units,price,money,cost\n1,5,EUR,3\n2,6,USD,4\n"), **said)
    found = house.restrict(
        [sales], rows=[], hidden_columns=[{"table": "sales", "column": c} for c in ("money", "cost")]
    )

    assert found["sales"].hidden == ("price", "money", "cost")
    assert visible_definitions(sales, [sales], found) == Definitions(measures=said["measures"][2:])


def test_a_metric_is_unavailable_if_hiding_a_key_would_give_its_filter_another_role(house, places, trips):
    metrics = {"fares": "fare", "home_fares": {"measure": "fare", "filter": "region = 'EMEA'"}}
    model, tables = DeclaredModel.model_validate(roles_model(default=True) | {"metrics": metrics}), [places, trips]
    found = house.restrict(tables, rows=[], hidden_columns=[{"table": "trips", "column": "start_id"}])

    seen = omissions_of(model, tables, [outline_of(table, found[table.name]) for table in tables]).applied_to(model)

    assert [name for name, each in seen.metrics.items() if isinstance(each, RefusedMetric)] == ["home_fares"]
    assert "start_id" not in seen.model_dump_json()
