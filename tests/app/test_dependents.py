"""Deleting a table says first what depends on it, and takes nothing of another table's."""

from contextlib import closing

import pytest
import sqlalchemy as sa
from tests.app.running import PATIENCE, TOTAL, refused, serving, until
from tests.app.test_versions import ORDERS, RETURNS, page_of
from tests.scripted_model import ScriptedModel, step

from tabletrace.settings import Settings
from tabletrace.store.errors import NotFound
from tabletrace.store.jobs import Submission
from tabletrace.store.schema import metadata
from tabletrace.store.store import Store
from tabletrace.tables.reading import read_tables
from tabletrace_app.startup.examples import load_examples
from tabletrace_migrations.upgrade import upgrade

HAULAGE = "What is the total haulage?"


def total(expression, source=None):
    return {"steps": [{"operator": "group", "source": source, "aggregates": [{"name": "t", "expression": expression}]}]}


def ask(service, table_id, question):
    return service.ended(service.submit(table_id, question=question))


def save(service, job, name="Freight"):
    return service.post("/v1/saved-questions", json={"job_id": job["id"], "name": name}).raise_for_status().json()["id"]


def holders(service, text):
    with service.store.database.reading() as connection:
        rows = {name: connection.execute(sa.text(f"SELECT * FROM {name}")).all() for name in metadata.tables}
    return {name for name in rows if any(text in str(cell) for row in rows[name] for cell in row)}


@pytest.mark.parametrize("jobs", [False, True])
def test_deleting_one_sheet_leaves_the_jobs_and_corrections_of_the_others(service, jobs):
    first = service.upload(page_of(Returns=RETURNS, Orders=ORDERS), "shop.md")
    returns, (orders,) = first["id"], first["siblings"]
    corrected = ask(service, orders, HAULAGE)
    feedback = {"correct": False, "plan": total("sum(freight)", "Orders")}
    service.post(f"/v1/jobs/{corrected['id']}/feedback", json=feedback).raise_for_status()
    # A workbook is asked by the id of its first sheet, which this job does not read.
    kept, gone = ask(service, returns, "total freight for Germany"), service.run(returns, plan=total("sum(refund)"))
    until(lambda: not service.get("/v1/admin/skills/stats").json()["lessons_waiting"])
    taught = service.get(f"/v1/jobs/{corrected['id']}/feedback").json()
    dependents = service.get(f"/v1/tables/{returns}/dependents").json()
    # The feedback also rejected the planner's guess, which may have read the other sheet.
    taught["skill_ids"] = [each for each in taught["skill_ids"] if each not in dependents["correction_ids"]]
    assert dependents["job_count"] == 1 and len(taught["skill_ids"]) > 1

    service.delete(f"/v1/tables/{returns}", params={"jobs": jobs}).raise_for_status()

    assert service.get(f"/v1/jobs/{gone['id']}").status_code == (404 if jobs else 200)
    assert service.job(kept["id"]) == kept
    assert service.get(f"/v1/jobs/{corrected['id']}/feedback").json() == taught
    assert ask(service, orders, HAULAGE)["result"]["planner"] == "skill"
    follow_up = service.post(f"/v1/jobs?wait={PATIENCE}", json={"follows": kept["id"], "question": "and for France?"})
    assert follow_up.json()["result"]["values"] == [20]
    assert service.get(f"/v1/saved-questions/{save(service, kept)}/result").json()["values"] == [10]
    assert service.post(f"/v1/jobs/{kept['id']}/feedback", json={"correct": True}).is_success


def test_a_job_that_stays_keeps_no_cell_of_the_deleted_sheet(service):
    refunds = [RETURNS[0], ["late", 40.25], ["broken", 3.5]]
    first = service.upload(page_of(Returns=refunds, Orders=ORDERS), "shop.md")
    job = ask(service, first["siblings"][0], "What is the total amount?")
    feedback = {"correct": False, "plan": total("sum(refund)", "Returns")}
    service.post(f"/v1/jobs/{job['id']}/feedback", json=feedback).raise_for_status()
    assert {"jobs", "feedback"} <= holders(service, "[43.75]")

    service.delete(f"/v1/tables/{first['id']}?jobs=true").raise_for_status()

    assert [each["values"] for each in service.job(job["id"])["result"]["alternatives"]] == [[30]]
    assert holders(service, "[43.75]") == set()


def test_a_job_that_stays_loses_the_prompt_that_showed_the_deleted_sheet(tmp_path, database_url):
    script = [step("group", aggregates=[{"name": "total", "expression": "sum(freight)"}], last=True)]
    with ScriptedModel(script) as model, serving(tmp_path, database_url=database_url, llm_url=model.url) as service:
        first = service.upload(page_of(Orders=ORDERS, Returns=[*RETURNS, ["quokka", 1]]), "a.md")
        job = service.ended(service.submit(first["id"], options={"effort": "fast", "learn": False}))
        assert "traces" in holders(service, "quokka")

        service.delete(f"/v1/tables/{first['siblings'][0]}?jobs=true").raise_for_status()

        assert (service.job(job["id"])["result"]["values"], holders(service, "quokka")) == ([30], set())
        refused(service.get(f"/v1/jobs/{job['id']}/trace"), 410, "trace_expired")


def test_a_withheld_answer_takes_feedback_after_a_sheet_that_it_guessed_at_has_gone(service):
    first = service.upload(page_of(Returns=RETURNS, Orders=ORDERS), "shop.md")
    job = ask(service, first["siblings"][0], vague := "What is the total sum?")
    at = next(at for at, each in enumerate(job["result"]["alternatives"]) if "Returns" in str(each["plan"]))
    service.delete(f"/v1/tables/{first['id']}").raise_for_status()

    for feedback in ({"correct": False}, {"correct": True, "alternative": at}, {"correct": False, "expected": [30]}):
        assert service.post(f"/v1/jobs/{job['id']}/feedback", json=feedback).status_code in (200, 422)
    assert ask(service, first["siblings"][0], vague)["result"]["values"] == [30]


def test_a_waiting_job_needs_the_sheets_that_it_named_and_no_other(tmp_path, database_url):
    (tmp_path / "shop.md").write_bytes(page_of(Orders=ORDERS, Returns=RETURNS))
    with closing(Store(Settings(data_dir=tmp_path, database_url=database_url))) as store:
        upgrade(store.database)
        made = store.tables.create("default", read_tables(tmp_path / "shop.md", tmp_path))
        both = [made.content.id, *made.siblings]
        one, named = (store.jobs.accept("default", Submission("total?", ids)) for ids in (both[:1], both))

        store.tables.delete("default", both[1])

        assert [table.id for table in store.jobs.tables(one.id)] == both[:1]
        with pytest.raises(NotFound, match="has been deleted"):
            store.jobs.tables(named.id)


def test_what_depends_on_a_table_is_named_before_it_goes(service):
    orders, other = service.upload()["id"], service.upload(b"land,rate\nSpain,1\n", "rates.csv")["id"]
    service.patch(f"/v1/tables/{other}", json={"keys": {"land": {"table": orders, "references": "country"}}})
    saved = save(service, service.run(orders))
    job_id = ask(service, orders, HAULAGE)["id"]
    service.post(f"/v1/jobs/{job_id}/feedback", json={"correct": False, "plan": TOTAL})

    found = service.get(f"/v1/tables/{orders}/dependents").json()
    detail = refused(service.delete(f"/v1/tables/{orders}?jobs=true"), 409, "table_in_use")

    assert found["saved_questions"] == [{"id": saved, "name": "Freight"}]
    assert found["keys"] == [{"table_id": other, "table_name": "rates", "column": "land", "references": "country"}]
    assert (len(found["correction_ids"]), found["job_count"], found["import_id"]) == (1, 2, None)
    assert all(each in detail for each in (saved, other, *found["correction_ids"]))
    assert service.get(f"/v1/tables/{orders}/dependents").json() == found
    assert service.delete(f"/v1/tables/{other}").status_code == 204


def test_a_saved_question_moves_with_its_measure_even_after_its_table_has_gone(service):
    old, new = service.upload()["id"], service.upload(b"country,freight\nSpain,50\n", "later.csv")["id"]
    service.patch(f"/v1/tables/{old}", json={"measures": [{"name": "gross", "expression": "freight * 2"}]})
    path = f"/v1/saved-questions/{save(service, ask(service, old, 'total gross'))}"
    service.delete(f"/v1/tables/{old}?force=true")
    refused(service.get(f"{path}/result"), 404, "table_deleted")

    unfit = service.upload(b"country,weight\nSpain,1\n")["id"]
    assert "freight" in refused(service.patch(path, json={"table_ids": [unfit], "name": "x"}), 422, "column_missing")
    refused(service.patch(path, json={"table_ids": ["tbl_1"]}), 404, "table_not_found")
    moved = service.patch(path, json={"table_ids": [new]}).json()

    assert (moved["name"], moved["table_ids"]) == ("Freight", [new])
    assert [each["id"] for each in service.get(f"/v1/saved-questions?table_id={new}").json()["items"]] == [moved["id"]]
    service.patch(f"/v1/tables/{new}", json={"description": "Later orders"})
    assert service.get(f"{path}/result").json()["values"] == [100]
    service.patch(f"/v1/tables/{new}", json={"measures": [{"name": "gross", "expression": "freight * 3"}]})
    assert service.post(f"{path}/runs?wait={PATIENCE}").json()["result"]["values"] == [150]


def test_a_table_takes_its_batches_metadata_and_its_feedbacks_comments(service):
    table_id, other = service.upload()["id"], service.upload()["id"]

    def batch(about, owner):
        body = {"questions": [HAULAGE], "table_ids": [about], "metadata": {"for": owner}}
        return service.post(f"/v1/batches?wait={PATIENCE}", json=body).json()

    batch_id, kept = batch(table_id, "Ms Quokka")["id"], batch(other, "Mr Wombat")
    [job] = service.get(f"/v1/jobs?batch_id={batch_id}").json()["items"]
    service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": False, "plan": TOTAL, "comment": "Ask Ms Quokka"})
    assert holders(service, "Quokka") == {"batches", "feedback"}

    service.delete(f"/v1/tables/{table_id}?jobs=true").raise_for_status()

    assert holders(service, "Quokka") == set()
    assert service.get(f"/v1/batches/{kept['id']}").json()["metadata"] == {"for": "Mr Wombat"}


def test_a_deleted_example_stays_deleted_and_a_new_one_is_loaded(service, tmp_path):
    def load(name):
        (tmp_path / f"{name}.csv").write_text("a,b\n1,2\n")
        return load_examples(tmp_path, Settings(), service.store)

    assert load("first") == ["tbl_example_first"]
    service.delete("/v1/tables/tbl_example_first").raise_for_status()
    assert load("second") == ["tbl_example_second"]
    refused(service.get("/v1/tables/tbl_example_first"), 404)
