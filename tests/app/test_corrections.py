"""What feedback teaches, and what it forbids, over HTTP."""

import io
from datetime import date, timedelta

import pytest
from openpyxl import Workbook
from tests.app.running import refused
from tests.app.test_skills import SKILLS, listed, settled

COLUMNS = ["order_date", "settled", "region", "channel", "status", "units", "price", "freight"]
REGIONS, CHANNELS = ("North", "South", "West"), ("Web", "Store")
GMV = "What was the GMV for North in 2023?"
FREIGHT = "What is the total freight for North?"


def orders(count=240):
    days = (date(2023, 1, 3) + timedelta(3 * n) for n in range(count))
    return [
        [
            *(str(day), str(day + timedelta(45)), REGIONS[n % 3], CHANNELS[n % 5 % 2]),
            *("Void" if n % 7 == 0 else "Done", 1 + n * n % 11, 10.25 + n * 37 % 83, 2.5 + n * 13 % 29),
        ]
        for n, day in enumerate(days)
    ]


def total(amount, count=240, **wanted):
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in orders(count)]
    return sum(amount(row) for row in rows if all(row[name].startswith(start) for name, start in wanted.items()))


def gmv(row):
    return row["units"] * row["price"]


def freight(row):
    return row["freight"]


def workbook(**sheets):
    book, file = Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


class Desk:
    def __init__(self, service, table_id):
        self.service, self.table_id = service, table_id

    def job(self, question=None, **body):
        body = body | ({"question": question} if question else {})
        body = body if "follows" in body else {"table_ids": [self.table_id]} | body
        return self.service.post("/v1/jobs?wait=60", json=body).raise_for_status().json()

    def values(self, question, **body):
        return self.job(question, **body)["result"]["values"]

    def tell(self, job, correct=False, **feedback):
        reply = self.service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": correct, **feedback})
        return reply.raise_for_status().json()

    def teach_gmv(self):
        reply = self.tell(self.job(GMV), expected=[total(gmv, region="North", order_date="2023")])
        assert reply["term"]["phrase"] == "GMV", reply
        return f"{SKILLS}/{reply['skill_ids'][-1]}"

    def save(self, job):
        return self.service.post("/v1/saved-questions", json={"job_id": job["id"], "name": "Saved"})

    def saved(self, job):
        return f"/v1/saved-questions/{self.save(job).raise_for_status().json()['id']}"

    def run(self, address, **parameters):
        return self.service.post(f"{address}/runs?wait=60", json={"parameters": parameters}).json()


@pytest.fixture
def desk(service):
    table = service.upload(workbook(orders=[COLUMNS, *orders()], notes=[["topic", "pages"], ["Tax", 3]]), "shop.xlsx")
    yield Desk(service, table["id"])
    for each in service.get("/v1/tables").json()["items"]:
        service.delete(f"/v1/tables/{each['id']}?force=true")


def test_a_taught_measure_holds_in_breakdowns_filters_and_follow_ups(desk):
    desk.teach_gmv()
    by_channel = [cell for name in sorted(CHANNELS) for cell in (name, total(gmv, channel=name))]
    assert desk.values("GMV by channel") == by_channel
    assert desk.values("GMV for South on Web in 2024") == [total(gmv, region="South", channel="Web", order_date="2024")]
    first = desk.job(GMV)
    assert first["result"]["planner"] == "skill"
    second = desk.job("and for West?", follows=first["id"])
    assert second["result"]["values"] == [total(gmv, region="West", order_date="2023")]
    assert desk.values("only Web", follows=second["id"]) == [
        total(gmv, region="West", order_date="2023", channel="Web")
    ]
    assert desk.values("and the GMV?", follows=desk.job(FREIGHT)["id"]) == [total(gmv, region="North")]


def test_it_holds_beside_other_tables_and_as_sheets_come_and_go(desk, service):
    desk.teach_gmv()
    [notes] = service.get(f"/v1/tables/{desk.table_id}").json()["siblings"]
    other = service.upload(b"region,manager\nNorth,Imani\nSouth,Joris\nWest,Joris\n", "regions.csv")["id"]
    both = [other, desk.table_id]
    assert desk.values("What is the GMV for Imani?", table_ids=both) == [total(gmv, region="North")]
    assert desk.job(GMV, table_ids=both)["result"]["planner"] == "skill"

    service.delete(f"/v1/tables/{notes}").raise_for_status()
    assert desk.values("GMV for Store") == [total(gmv, channel="Store")]
    content = workbook(orders=[COLUMNS, *orders(300)], staff=[["name", "age"], ["Ada", 31]])
    service.put(f"/v1/tables/{desk.table_id}?filename=shop.xlsx", content=content).raise_for_status()
    assert desk.values("GMV for Store") == [total(gmv, 300, channel="Store")]


def test_a_condition_another_name_and_a_default_date_are_taught_too(desk):
    firm = desk.tell(desk.job("Firm freight for North"), expected=[total(freight, region="North", status="Done")])
    assert firm["term"]["phrase"] == "Firm"
    assert desk.values("How many firm orders are there?") == [total(lambda _: 1, status="Done")]

    named = desk.tell(desk.job("What is the wheels bill for West?"), expected=[total(freight, region="West")])
    assert named["term"]["column"] == "freight"
    assert desk.values("Average wheels bill") == [pytest.approx(total(freight) / 240, abs=0.001)]

    dated = desk.tell(desk.job("Total freight in 2023"), expected=[total(freight, settled="2023")])
    assert (dated["term"]["phrase"], dated["term"]["column"]) == ("", "settled")
    assert desk.values("Total freight for West in 2024") == [total(freight, region="West", settled="2024")]


def test_an_edit_changes_every_answer_and_saved_question_that_rests_on_it(desk, service):
    address = desk.teach_gmv()
    saved = desk.saved(desk.job("GMV for Web"))
    assert desk.run(saved)["result"]["values"] == [total(gmv, channel="Web")]

    def edit(**term):
        return service.patch(address, json={"correction": {"term": term}})

    def net(row):
        return gmv(row) - row["freight"]

    edited = edit(expression="units * price - freight").json()
    assert (edited["version"], "- freight" in edited["rule"]) == (2, True)
    assert desk.values(GMV) == [total(net, region="North", order_date="2023")]
    assert desk.values("GMV for Store") == [total(net, channel="Store")]
    assert service.get(f"{saved}/result").json()["values"] == [total(net, channel="Web")]

    assert "prise" in refused(edit(expression="units * prise"), 422, "definition_refused")
    assert "turnover" in refused(edit(phrase="turnover"), 422, "definition_refused")
    refused(edit(column="units", expression="price"), 422, "invalid_request")
    refused(service.patch(address, json={"rule": "Anything."}), 409, "correction_not_editable")

    kept = {"operator": "filter", "condition": "region = 'North' AND year(order_date) = 2023"}
    summed = {"operator": "group", "aggregates": [{"name": "GMV", "expression": "sum(2 * price)"}]}
    service.patch(address, json={"correction": {"plan": {"steps": [kept, summed]}}}).raise_for_status()
    assert desk.run(saved)["result"]["values"] == [total(lambda row: 2 * row["price"], channel="Web")]

    service.patch(f"/v1/tables/{desk.table_id}", json={"measures": [{"name": "GMV", "expression": "freight"}]})
    assert desk.values(GMV) == [total(freight, region="North", order_date="2023")]
    assert desk.run(saved)["result"]["values"] == [total(freight, channel="Web")]


def test_disabling_or_deleting_a_correction_undoes_its_whole_feedback(desk, service):
    def taught():
        settled(service)
        return [skill["id"] for skill in listed(service, origin="feedback", status="active")]

    job, firm = desk.job(FREIGHT), [total(freight, region="North", status="Done")]
    rejection, confirmation = desk.tell(job, expected=firm)["skill_ids"]
    export, given = (f"/v1/jobs/{job['id']}/{name}" for name in ("result", "feedback"))
    count = len(taught())
    assert (desk.values(FREIGHT), count > 2) == (firm, True)

    service.patch(f"{SKILLS}/{confirmation}", json={"status": "disabled"}).raise_for_status()
    assert (taught(), desk.values(FREIGHT)) == ([], job["result"]["values"])
    assert service.get(export).is_success

    service.patch(f"{SKILLS}/{rejection}", json={"status": "active"}).raise_for_status()
    settled(service)
    assert (len(service.get(given).json()["skill_ids"]), desk.values(FREIGHT)) == (count, firm)
    refused(service.get(export), 409, "answer_rejected")

    service.delete(f"{SKILLS}/{confirmation}").raise_for_status()
    assert (taught(), desk.values(FREIGHT)) == ([], job["result"]["values"])
    refused(service.get(given), 404, "feedback_not_found")


def test_a_rejected_answer_is_served_by_no_route(desk, service):
    south, twin, job = desk.job("Total freight for South"), desk.job("Sum of freight in North"), desk.job(FREIGHT)
    saved, wrong = desk.saved(south), job["result"]["values"]
    tag = service.get(f"{saved}/result?region=North").headers["etag"]
    desk.tell(job)

    followed = desk.job("and for North?", follows=south["id"], options={"min_confidence": 0})
    for again in (desk.job(FREIGHT), followed, desk.run(saved, region="North")):
        assert wrong not in [each["values"] for each in (again["result"], *again["result"]["alternatives"])]
    refused(service.get(f"{saved}/result?region=North", headers={"If-None-Match": tag}), 409, "answer_rejected")
    for each in (job, twin):
        refused(service.get(f"/v1/jobs/{each['id']}/result?format=csv"), 409, "answer_rejected")
        refused(desk.save(each), 409, "answer_rejected")
    assert desk.run(saved)["result"]["values"] == south["result"]["values"]
    insisted = desk.job(FREIGHT, plan=job["result"]["plan"])["result"]
    assert (insisted["values"], insisted["warnings"][0]) == (wrong, "A user rejected this answer.")

    service.delete(f"/v1/jobs/{job['id']}/feedback")
    assert desk.run(saved, region="North")["result"]["values"] == wrong


def test_a_saved_question_whose_own_answer_was_rejected_is_refused_for_other_values_until_repaired(desk, service):
    job = desk.job(FREIGHT)
    saved = desk.saved(job)
    desk.tell(job)

    refused(service.get(f"{saved}/result?region=South"), 409, "answer_rejected")
    refused(service.post(f"{saved}/runs", json={"parameters": {"region": "South"}}), 409, "answer_rejected")

    service.patch(saved, json={"job_id": desk.job("Total units for North")["id"]}).raise_for_status()
    assert desk.run(saved, region="South")["result"]["values"] == [total(lambda row: row["units"], region="South")]


def test_a_follow_up_a_run_and_a_batchs_job_can_be_rejected(desk, service):
    south = desk.job("Total freight for South")
    saved, followed = desk.saved(south), desk.job("and for North?", follows=south["id"])
    assert desk.tell(followed)["heeded"]
    assert desk.values(FREIGHT, options={"min_confidence": 0}) != followed["result"]["values"]
    desk.tell(desk.run(saved, region="West"))
    assert desk.run(saved, region="West")["result"]["outcome"] == "ambiguous"

    body = {"table_ids": [desk.table_id], "questions": ["How many orders are there?"]}
    batch = service.post("/v1/batches?wait=60", json=body).json()
    [job] = service.get("/v1/jobs", params={"batch_id": batch["id"]}).json()["items"]
    desk.tell(service.ended(job["id"]))
    [exported] = service.get(f"/v1/batches/{batch['id']}/result").json()["items"]
    assert exported["result"]["values"] == []


def test_a_misread_word_does_not_forbid_the_question_that_it_was_taken_for(desk):
    job = desk.job("What is the total shipping for North?", options={"min_confidence": 0})
    assert job["result"]["values"] == [total(freight, region="North")]
    desk.tell(job)
    assert desk.values(FREIGHT) == job["result"]["values"]


def test_a_rejected_query_is_served_once_its_definition_is_put_right(desk, service):
    def define(expression):
        service.patch(f"/v1/tables/{desk.table_id}", json={"measures": [{"name": "GMV", "expression": expression}]})

    define("units + price")
    desk.tell(desk.job(GMV))
    define("units * price")
    assert desk.values(GMV) == [total(gmv, region="North", order_date="2023")]


@pytest.mark.parametrize("by_picking", [False, True])
def test_confirming_a_withheld_reading_answers_the_question_from_then_on(desk, by_picking):
    question = "What is the total net freight for North?"
    job = desk.job(question)
    assert job["result"]["outcome"] == "ambiguous"
    reply = (
        desk.tell(desk.job(follows=job["id"], alternative=0), True)
        if by_picking
        else desk.tell(job, True, alternative=0)
    )
    assert reply["trusted"]
    assert desk.values(question.replace("North", "West")) == [total(freight, region="West")]
    unknown = desk.service.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": True, "alternative": 9})
    refused(unknown, 422, "no_such_alternative")


def test_a_relative_period_in_a_confirmed_plan_moves_with_today(desk):
    question = "Drag last month"
    kept = {"operator": "filter", "condition": "settled BETWEEN '2024-03-01' AND '2024-03-31' AND units > 3"}
    summed = {"operator": "group", "aggregates": [{"name": "drag", "expression": "sum(freight)"}]}
    desk.tell(desk.job(question, options={"today": "2024-04-10"}), plan={"steps": [kept, summed]})
    later = desk.job(question, options={"today": "2024-07-02"})
    assert later["result"]["values"] == [total(lambda row: row["freight"] * (row["units"] > 3), settled="2024-06")]
    run = desk.service.get(f"{desk.saved(later)}/result?today=2024-09-01").json()
    assert run["values"] == [total(lambda row: row["freight"] * (row["units"] > 3), settled="2024-08")]


def test_a_follow_up_teaches_no_general_skill_and_nothing_if_it_may_not_learn(desk, service):
    first = desk.job(FREIGHT, options={"learn": False})
    assert not desk.tell(desk.job("and for West?", follows=first["id"], options={"learn": False}))["skill_ids"]
    [rejection] = desk.tell(desk.job("and for South?", follows=first["id"]), expected=[1])["skill_ids"]
    settled(service)
    assert [skill["id"] for skill in listed(service)] == [rejection]
