"""Lists, tables and the admin's pages."""

import re

from playwright.sync_api import expect
from tests.app.running import until
from tests.console.browsing import address, button, fill_in, link, region
from tests.console.conftest import ORDERS
from tests.reasoning.reviewing import QUESTION, plan_of, roles


def test_the_filters_on_jobs_survive_a_reload(visit, service, orders):
    service.run(orders, question="Hazel freight")
    service.run(orders, question="Hazel fault", plan={"steps": [{"operator": "select", "columns": ["none"]}]})
    page = visit(service, "jobs")
    questions = page.locator("tbody .main a")

    page.get_by_label("Search questions").fill("hazel")
    expect(questions).to_have_text(["Hazel fault", "Hazel freight"])
    page.get_by_label("Status").select_option("failed")
    page.reload()
    expect(questions).to_have_text(["Hazel fault"])
    questions.click()
    expect(page.get_by_text("no column 'none'")).to_be_visible()


def test_a_table_is_defined_renewed_and_deleted(visit, service):
    table_id = service.upload(ORDERS)["id"]
    service.upload(b"code,continent\nGermany,Europe\n", "countries.csv")
    page = visit(service, f"tables/{table_id}?tab=definitions")

    button(page, "Edit the column channel").click()
    fill_in(page, "Save", Description="How it came", Synonyms="route\nmotion", Coded_values="Web = Online")
    expect(region(page, "Columns")).to_contain_text("Also called route, motion")
    expect(button(page, "Edit the column channel")).to_be_focused()
    button(page, "Add a measure").click()
    fill_in(page, "Save", Name="postage", Expression="fraight * 2")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("fraight")
    fill_in(page, "Save", Expression="'freight' * 2")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text('write "freight"')
    page.get_by_label("Expression").fill("2 * ")
    button(page, "Insert").click()
    fill_in(page, "Save")
    expect(region(page, "Measures")).to_contain_text('2 * "freight"')
    button(page, "Add a key").click()
    page.get_by_role("dialog").get_by_label("Column", exact=True).select_option("country")
    fill_in(page, "Save", Other_table="countries", Its_column="code")
    expect(region(page, "Keys")).to_contain_text("countries.code")
    defined = service.get(f"/v1/tables/{table_id}").json()["definitions"]
    assert defined["columns"]["channel"]["labels"] == {"Web": "Online"}
    assert [measure["name"] for measure in defined["measures"]] == ["postage"]

    button(page, "New version").click()
    page.get_by_label("File").set_input_files(
        {"name": "new.csv", "mimeType": "text/csv", "buffer": ORDERS.replace(b"Spain", b"Peru")}
    )
    fill_in(page, "Upload")
    button(page, "Use it").click()
    expect(page.get_by_role("gridcell", name="Peru")).to_be_visible()
    page.get_by_label("Version", exact=True).select_option("1")
    expect(page.get_by_role("gridcell", name="Spain")).to_be_visible()

    button(page, "Delete").click()
    fill_in(page, "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Tables")
    page.goto(address(service, f"tables/{table_id}"))
    expect(page.get_by_role("alert")).to_contain_text("There is no table")


def test_a_skill_is_found_approved_edited_and_retrieved(visit, guarded):
    trigger = "Which depot ships the fewest crates?"
    skill = {
        "operation": "extremum",
        "polarity": "failed",
        "trigger": trigger,
        "rule": "Do not count rows.",
        "status": "pending",
    }
    guarded.post("/v1/admin/skills/import", json={"skills": [skill]}).raise_for_status()
    page = visit(guarded, "skills", key=guarded.key)

    link(page, "Extremum, failed: 1").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    button(page, "Approve").click()
    expect(page.locator("tbody tr")).to_contain_text("Active")
    link(page, trigger).click()
    button(page, "Edit").click()
    fill_in(page, "Save", Rule="Add the crates up first.")
    expect(region(page, "History")).to_contain_text(re.compile("Version 3.*Add the crates.*Version 1.*Do not count"))

    page.goto(address(guarded, "skills/search"))
    page.get_by_label("Question", exact=True).fill(trigger)
    page.keyboard.press("Enter")
    expect(region(page, "Failed skills")).to_contain_text(re.compile("Add the crates up first.*Retrieved"))


def test_a_learned_critique_is_removed_and_restored_and_the_queue_is_shown(visit, guarded, model):
    advice = "When a total is wanted, see that the aggregate adds values up."
    model.script = roles(curator={"advice": advice, "growth": "appended", "name": "", "name_for_rest": ""})
    table_id = guarded.upload(b"region,amount\nNorth,10\nNorth,30\n")["id"]
    guarded.run(
        table_id, question=QUESTION, plan=plan_of("avg(amount)").model_dump(), options={"critic": True, "hints": False}
    )
    until(lambda: guarded.get("/v1/admin/critiques").json()["version"])
    page = visit(guarded, "critiques", key=guarded.key)
    templates = page.locator(".template")

    expect(templates).to_have_count(3)
    button(page, "Remove").click()
    fill_in(page, "Remove")
    expect(templates).to_have_count(2)
    link(page, "Version 1").click()
    button(page, "Restore this version").click()
    expect(region(page, "History")).to_contain_text("Restored")
    expect(templates).to_have_count(3)

    link(page, "Queue").click()
    (worker,) = guarded.get("/v1/admin/queue").json()["workers"]
    expect(region(page, "Workers")).to_contain_text(worker["name"])


def test_a_version_and_a_deletion_say_first_what_they_would_break_and_a_saved_question_is_repaired(visit, service):
    table_id, later = (
        service.upload(b"country,freight\nSpain,2\nPeru,3\n", f"{name}.csv")["id"] for name in ("old", "later")
    )
    service.patch(f"/v1/tables/{table_id}", json={"columns": {"freight": {"unit": "EUR"}}})
    saved = service.post("/v1/saved-questions", json={"job_id": service.run(table_id)["id"], "name": "Haul"}).json()
    page = visit(service, f"tables/{table_id}")
    dialog = page.get_by_role("dialog")

    button(page, "New version").click()
    page.get_by_label("File").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": b"land,postage\nChad,4\n"}
    )
    fill_in(page, "Upload")
    page.get_by_label("Replace the rows even so").check()
    fill_in(page, "Upload")
    expect(dialog).to_contain_text(re.compile("freight is now postage.*Definition freight.*Saved question Haul"))
    assert service.get(f"/v1/tables/{table_id}").json()["version"] == 1
    button(page, "Use it anyway").click()
    button(page, "Move to another column").click()
    dialog.get_by_label("Column").select_option("postage")
    fill_in(page, "Save")
    expect(button(page, "Remove this definition")).to_have_count(0)
    assert service.get(f"/v1/tables/{table_id}").json()["columns"][1]["unit"] == "EUR"

    page.goto(address(service, f"tables/{table_id}?version=1"))
    button(page, "Roll back to this version").click()
    button(page, "Use it anyway").click()
    button(page, "Remove this definition").click()
    expect(button(page, "Remove this definition")).to_have_count(0)

    button(page, "Delete").click()
    expect(dialog).to_contain_text("Haul will stop until it is moved.")
    fill_in(page, "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Tables")
    link(page, "Saved questions").click()
    link(page.get_by_role("row", name="Cannot run"), "Haul").click()
    expect(page.get_by_role("alert")).to_contain_text(re.compile("This cannot run.*'old' has been deleted.Ask it anew"))
    button(page, "Ask it anew").click()
    dialog.get_by_label("Table").select_option(later)
    fill_in(page, "Ask", Question="total freight for Peru")
    button(page, "Save it").click()
    expect(page.get_by_label("Country")).to_be_visible()
    assert service.get(f"/v1/saved-questions/{saved['id']}/result").json()["values"] == [3]
