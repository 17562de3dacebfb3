"""Definitions are repaired one at a time, and edits that are made together lose nothing."""

from concurrent.futures import ThreadPoolExecutor

from tests.app.running import refused
from tests.app.test_tables import put
from tests.app.test_versions import CUSTOMERS, ORDERS, page_of

DEFINED = {
    "columns": {"freight": {"unit": "EUR"}},
    "measures": [{"name": "twice", "expression": "freight * 2"}, {"name": "half", "expression": "freight / 2"}],
}


def broken(reply):
    assert reply.status_code == 200, reply.text
    return [(each["field"], each["name"]) for each in reply.json()["broken_definitions"]]


def test_what_a_rename_broke_is_repaired_one_at_a_time(service):
    table_id = service.upload()["id"]
    path = f"/v1/tables/{table_id}"
    service.patch(path, json=DEFINED).raise_for_status()
    everything = [("columns", "freight"), ("measures", "twice"), ("measures", "half")]
    assert broken(put(service, table_id, b"country,postage\nSpain,2.5\n")) == everything

    assert broken(service.patch(path, json={"description": "Orders"})) == everything
    misspelt = service.patch(path, json={"measures": {"twice": {"expression": "postag * 2"}}})
    assert "postag" in refused(misspelt, 422, "invalid_definitions")
    assert (
        broken(service.patch(path, json={"columns": {"freight": None, "postage": {"unit": "EUR"}}})) == everything[1:]
    )
    whole_list = [{"name": "twice", "expression": "postage * 2"}, DEFINED["measures"][1]]
    assert broken(service.patch(path, json={"measures": whole_list})) == everything[2:]
    assert [note["code"] for note in service.get(path).json()["notes"]] == ["definitions_outdated"]
    mended = service.patch(path, json={"measures": {"Half": {"expression": "postage / 2"}}})
    assert (broken(mended), mended.json()["notes"]) == ([], [])


def test_a_key_needs_its_table_and_its_column_and_follows_a_rename(service):
    path, rates = f"/v1/tables/{service.upload()['id']}", service.upload(b"land,rate\nSpain,1\n", "tolls.csv")["id"]

    def keyed(table, references):
        return service.patch(path, json={"keys": [{"column": "country", "table": table, "references": references}]})

    assert "'tols'" in refused(keyed("tols", "land"), 422, "invalid_definitions")
    assert "'tbl_1'" in refused(keyed("tbl_1", "land"), 422, "invalid_definitions")
    assert "nearest: 'land'" in refused(keyed(rates, "lands"), 422, "invalid_definitions")
    assert broken(keyed("Tolls", "land")) == []

    service.patch(f"/v1/tables/{rates}", json={"name": "fees"})
    assert service.get(path).json()["definitions"]["keys"][0]["table"] == rates
    service.delete(f"/v1/tables/{rates}?force=true")
    assert broken(service.get(path)) == [("keys", "country")]
    assert broken(service.patch(path, json={"keys": {"country": None}})) == []


def test_measures_that_are_added_together_are_all_kept(service):
    path = f"/v1/tables/{service.upload()['id']}"
    patches = [{"measures": {f"m{number}": {"expression": f"freight * {number}"}}} for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda patch: service.patch(path, json=patch), patches))

    assert sorted(each["name"] for each in service.get(path).json()["definitions"]["measures"]) == [
        f"m{n}" for n in range(6)
    ]
    assert "expression" in refused(
        service.patch(path, json={"measures": {"new": {"unit": "kg"}}}), 422, "invalid_request"
    )


def test_of_two_edits_of_one_revision_the_second_is_refused(service):
    path = f"/v1/tables/{service.upload()['id']}"
    read = {"If-Match": service.get(path).headers["etag"]}
    with ThreadPoolExecutor(2) as pool:
        replies = list(
            pool.map(lambda each: service.patch(path, json={"measures": [each]}, headers=read), DEFINED["measures"])
        )

    kept, late = sorted(replies, key=lambda reply: reply.status_code)
    refused(late, 412, "table_changed")
    assert service.get(path).json() == kept.json()
    assert service.patch(path, json={"description": "x"}, headers={"If-Match": f"W/{kept.headers['etag']}"}).is_success


def test_renames_uploads_rollbacks_and_edits_of_one_workbook_all_succeed_together(service):
    first = service.upload(page_of(Orders=ORDERS, Customers=CUSTOMERS), "shop.md")
    orders, customers = (f"/v1/tables/{each}" for each in (first["id"], *first["siblings"]))
    key = {"keys": {"customer_id": {"table": "Customers", "references": "customer_id"}}}
    service.patch(orders, json=key).raise_for_status()
    changes = [
        lambda n: service.patch(customers, json={"name": f"Clients {n}"}),
        lambda n: service.post(f"{customers}/rollback", json={"version": 1}),
        lambda n: service.patch(orders, json={"measures": {f"m{n}": {"expression": "freight"}}}),
        lambda n: service.put(orders, json={"columns": ORDERS[0], "rows": [[n, "a", "Peru", 1]]}),
    ]

    with ThreadPoolExecutor(8) as pool:
        statuses = set(pool.map(lambda n: changes[n % 4](n).status_code, range(24)))

    table = service.get(orders).json()
    assert (statuses, len(table["definitions"]["measures"]), table["broken_definitions"]) == ({200}, 6, [])
