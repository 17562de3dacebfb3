"""A result owns up to old data and to broken definitions, and every change is on record."""

import pytest
from tests.app.running import PATIENCE, refused
from tests.app.test_dependents import save, total
from tests.app.test_refreshing import Loads
from tests.app.test_tables import put
from tests.app.test_versions import CUSTOMERS, MORE_ORDERS, ORDERS, RETURNS, page_of

SALES = """booked,shipped,region,revenue,freight,paid,units
2024-12-30,2025-01-02,North,100,10,1000,3
2025-02-01,2025-02-03,South,50,5,200,4
"""


def result(client, table_id, question):
    """Whatever its confidence."""
    return client.ended(client.submit(table_id, question=question, options={"min_confidence": 0}))["result"]


def test_a_result_says_when_its_data_was_read_and_warns_until_a_refresh_succeeds(service):
    loads = Loads(service)
    job, read_at = service.run(loads.id), service.get(loads.path).json()["read_at"]
    saved = f"/v1/saved-questions/{save(service, job)}/result"
    fresh = service.get(saved)
    assert (job["result"]["data_read_at"], job["result"]["warnings"]) == (read_at, [])
    assert fresh.json()["data_read_at"] == fresh.headers["tabletrace-data-read-at"] == read_at

    refused(loads.refresh("ALTER TABLE loads RENAME TO gone"), 422)

    stale = service.get(saved, headers={"If-None-Match": fresh.headers["etag"]}).json()
    for each in (stale, service.run(loads.id)["result"], result(service, loads.id, "total shelf life of badgers")):
        assert each["data_read_at"] == read_at < each["data"][0]["refresh_failed_at"]
        assert each["warnings"][0].startswith("The refresh of 'loads' failed at ")
    assert service.get(f"{saved}?format=csv").headers["tabletrace-stale"] == "refresh_failed"

    loads.refresh("ALTER TABLE gone RENAME TO loads")
    again = service.run(loads.id)["result"]
    assert again["warnings"] == [] and again["data_read_at"] > read_at


def test_an_answer_from_last_months_sheet_says_so(service):
    first = service.upload(page_of(Orders=ORDERS, Returns=RETURNS, Customers=CUSTOMERS), "january.md")
    saved = save(service, service.run(first["id"], plan=total("sum(refund)", "Returns")))
    renewed = put(service, first["id"], page_of(Orders=MORE_ORDERS, Customers=CUSTOMERS), "february.md").json()

    old, new = (result(service, first["id"], f"total {column}") for column in ("refund", "freight"))

    assert (new["values"], new["warnings"], new["data_read_at"]) == ([35], [], renewed["read_at"])
    assert old["values"] == [7] and old["data_read_at"] < renewed["read_at"]
    assert old["warnings"][0].startswith("'Returns' was not in the same upload as the other sheets.")
    assert service.get(f"/v1/saved-questions/{saved}/result").headers["tabletrace-stale"] == "sheet_left_behind"


@pytest.mark.parametrize(
    ("definitions", "rename", "before", "after"),
    [
        (
            {"measures": {"net revenue": {"expression": "revenue - freight"}}},
            ("freight", "postage"),
            "total net revenue",
            None,
        ),
        ({"columns": {"paid": {"scale": 0.01}}}, ("paid", "settled"), "total paid", "total settled"),
        ({"columns": {"freight": {"synonyms": ["revenue lost"]}}}, ("freight", "postage"), "total revenue lost", None),
        ({"default_date_column": "shipped"}, ("shipped", "sent"), "total revenue in 2025", None),
    ],
)
def test_an_answer_that_a_broken_definition_had_a_say_in_is_withheld(service, definitions, rename, before, after):
    table_id = service.upload(SALES.encode(), "sales.csv")["id"]
    service.patch(f"/v1/tables/{table_id}", json=definitions).raise_for_status()
    right = result(service, table_id, before)["values"]

    put(service, table_id, SALES.replace(*rename).encode()).raise_for_status()

    withheld, other = result(service, table_id, after or before), result(service, table_id, "total units")
    assert (withheld["outcome"], withheld["values"], withheld["alternatives"]) == ("unanswerable", [], [])
    assert f"no column '{rename[0]}'" in withheld["answer"]
    assert other["values"] == [7] and "no longer fits" in other["warnings"][-1]
    service.post(f"/v1/tables/{table_id}/rollback", json={"version": 1})
    assert result(service, table_id, before)["values"] == right != []


def test_a_saved_query_does_not_bypass_a_broken_definition(service):
    table_id = service.upload(SALES.encode(), "sales.csv")["id"]
    service.patch(f"/v1/tables/{table_id}", json={"columns": {"units": {"date": "shipped"}}}).raise_for_status()
    job = service.ended(service.submit(table_id, question="total units", options={"min_confidence": 0}))
    path = f"/v1/saved-questions/{save(service, job)}"
    assert service.get(f"{path}/result").json()["values"] == [4]

    put(service, table_id, SALES.replace("shipped", "sent").encode())

    assert "shipped" in refused(service.get(f"{path}/result"), 409)
    run = service.post(f"{path}/runs?wait={PATIENCE}").json()
    assert run["error"] or run["result"]["outcome"] == "unanswerable"


def test_a_broken_key_withholds_the_join_and_not_the_rest(service):
    first = service.upload(page_of(Orders=ORDERS, Customers=CUSTOMERS), "shop.md")
    key = {"customer_id": {"table": "Customers", "references": "customer_id"}}
    service.patch(f"/v1/tables/{first['id']}", json={"keys": key}).raise_for_status()
    assert result(service, first["id"], "total freight for Bonn")["values"] == [10]

    put(service, first["id"], page_of(Orders=ORDERS, Customers=[["id", "name", "city"], *CUSTOMERS[1:]]), "shop.md")

    assert "no longer fits" in result(service, first["id"], "total freight for Bonn")["answer"]
    assert result(service, first["id"], "total freight")["values"] == [30]


def test_changes_to_a_table_are_audited_without_their_values(service):
    table_id = service.upload()["id"]
    path = f"/v1/tables/{table_id}"
    service.patch(path, json={"caption": "Quokka", "measures": {"quokka": {"expression": "freight"}}, "keys": []})
    service.patch(path, json={"default_date_column": "quokka"})
    put(service, table_id, b"country,freight\nSpain,1\n")
    service.post(f"{path}/rollback", json={"version": 1})

    log = service.get("/v1/admin/audit?limit=4")

    assert [(each["action"], each["target"], each["status"], each["changed"]) for each in log.json()["items"]] == [
        ("roll_back_table", table_id, 200, None),
        ("replace_table", table_id, 200, None),
        ("edit_table", table_id, 422, None),
        ("edit_table", table_id, 200, ["caption", "measures"]),
    ]
    assert "quokka" not in log.text.lower()


def test_a_taught_definition_that_broke_withholds_its_answers_until_it_is_taught_again(service):
    table_id, question = service.upload(SALES.encode(), "sales.csv")["id"], "What is the total net revenue?"

    def teach(expression):
        job_id = service.ended(service.submit(table_id, question=question))["id"]
        assert service.post(f"/v1/jobs/{job_id}/feedback", json={"correct": False, "plan": total(expression)}).json()[
            "term"
        ]

    teach("sum(revenue - freight)")
    put(service, table_id, SALES.replace("freight", "postage").encode())

    assert "what feedback taught" in result(service, table_id, "net revenue for North")["answer"]
    assert result(service, table_id, "total revenue")["values"] == [150]
    teach("sum(revenue - postage)")
    assert result(service, table_id, "net revenue for North")["values"] == [90]
