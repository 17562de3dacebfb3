"""From a file to an answer, and what can be done with the answer."""

import json
import re
import subprocess

import openpyxl
from playwright.sync_api import expect
from tests.app.running import TOTAL
from tests.console.browsing import address, button, choose, copied, fill_in, link, region, turn_to
from tests.console.conftest import ORDERS


def group(*keys, **aggregates):
    figures = [{"name": name, "expression": expression} for name, expression in aggregates.items()]
    return {"operator": "group", "keys": keys, "aggregates": figures}


def drop(page, name, content):
    make = "([name, text]) => { const d = new DataTransfer(); d.items.add(new File([text], name)); return d }"
    files = page.evaluate_handle(make, [name, content.decode()])
    page.get_by_text("Drop a file here").dispatch_event("drop", {"dataTransfer": files})


def test_a_dropped_file_is_previewed_asked_followed_up_exported_and_saved(visit, tabs, service):
    page = visit(service)
    drop(page, "shipments.csv", ORDERS.replace(b",", b";"))
    expect(page.get_by_role("columnheader", name="freight decimal")).to_be_visible()
    expect(page.get_by_role("gridcell", name="11.50")).to_be_visible()
    expect(page.get_by_label("The reader's notes")).to_contain_text("separated by ';'")

    page.get_by_label("Question", exact=True).fill("What is the total freight for Germany?")
    page.keyboard.press("Enter")
    expect(region(page, "Answer")).to_contain_text(re.compile(r"\d+% confidence.*15\.50"))
    expect(region(page, "How it was computed")).to_contain_text("country is Germany")
    expect(page.locator("mark")).to_have_text(["11.50", "Germany", "4.00", "Germany"])

    page.get_by_label("Follow-up").fill("and for Narnia?")
    button(page, "Ask").click()
    expect(region(page, "Answer")).to_contain_text("cannot be answered")
    page.get_by_label("Follow-up").fill("and for France?")
    button(page, "Ask").click()
    expect(region(page, "Answer")).to_contain_text(re.compile("Understood as.*France.*32.25"))
    expect(button(page, "Confirm")).to_be_visible()
    assert tabs.refusals == []
    page.reload()
    earlier = page.get_by_label("Earlier in the conversation").get_by_role("listitem")
    expect(earlier).to_have_text([re.compile(r"Germany\?Answered.*15\.50"), re.compile(r"Narnia\?Refused")])
    with page.expect_download() as download:
        choose(page, "Export", "CSV")
    assert download.value.path().read_text().splitlines()[1] == "32.25"
    assert re.fullmatch(r"[a-z-]*freight[a-z-]*-france-\d{4}-\d\d-\d\d\.csv", download.value.suggested_filename)

    button(page, "Save").click()
    fill_in(page, "Save", Name="Shipping")
    page.get_by_label("Country").fill("spain")
    button(page, "Run").click()
    expect(region(page, "Answer")).to_contain_text("7.10")

    link(page, "The saved question").click()
    expect(region(page, "Runs")).to_contain_text("7.10")
    button(page, "Rename").click()
    fill_in(page, "Save", Name="Postage")
    expect(page.get_by_role("heading", level=1)).to_have_text("Postage")
    button(page, "Delete").click()
    fill_in(page, "Delete")
    expect(page.get_by_text("No saved questions yet")).to_be_visible()


def test_a_file_that_cannot_be_read_keeps_its_form_open_with_the_reason(visit, service):
    reason = service.post("/v1/tables?filename=empty.csv", content=b"").json()["detail"]
    page = visit(service)
    drop(page, "empty.csv", b"")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(reason)
    expect(page.get_by_label("Delimiter")).to_be_visible()


def test_a_suggestion_a_claim_and_a_question_with_no_answer(visit, service, orders):
    page = visit(service, f"ask?tables={orders}")
    page.get_by_label("Suggested questions").get_by_role("button").first.click()
    expect(region(page, "Evidence")).to_be_visible()

    page.go_back()
    page.get_by_label("Question", exact=True).fill("Germany has the highest total freight")
    button(page, "Options").click()
    page.get_by_label("Verify it as a claim").check()
    button(page, "Ask").click()
    expect(page.get_by_text("Claim", exact=True)).to_be_visible()
    job = service.ended(page.url.rpartition("/")[2])
    assert (job["task"], job["result"]["values"]) == ("verify", [False])

    page.goto(address(service, f"jobs/{service.submit(orders, question='What is the average salary?')}"))
    expect(region(page, "Answer")).to_contain_text(re.compile("cannot be answered.*salary"))
    expect(button(page, "Save")).to_have_count(0)


def test_an_ambiguous_answer_offers_readings_that_can_be_run_confirmed_and_corrected(visit, service):
    table_id, question = service.upload(ORDERS)["id"], "What is the total freight for Germany?"
    unsure = service.ended(service.submit(table_id, question=question, options={"min_confidence": 1}))
    page = visit(service, f"jobs/{unsure['id']}")
    expect(page.get_by_label("Readings")).to_contain_text("What is the total freight where country is Germany?")
    expect(region(page, "Answer")).not_to_contain_text(re.compile(r"15\.5|confidence|%"))
    page.get_by_label("Readings").get_by_role("button").first.click()
    expect(region(page, "Answer")).to_contain_text(re.compile("^AnswerThe reading that you chose[^%]*15.50"))

    job_id = service.submit(table_id, question=question)
    page.goto(address(service, f"jobs/{job_id}"))
    expect(page.get_by_label("Earlier in the conversation")).to_have_count(0)
    button(page, "Confirm").click()
    button(page, "Withdraw").click()
    button(page, "Correct it").click()
    page.get_by_text("Or edit the plan").click()
    fill_in(page, "Send", Plan='{"steps": [{"operator": "filter"}]}')
    expect(page.get_by_role("dialog").get_by_role("alert")).to_have_text(re.compile("^Plan, step 1, .*is missing.$"))
    fill_in(page, "Send", Plan="")
    expect(page.get_by_label("Feedback")).to_contain_text(re.compile("Marked as wrong[^`]*enter it[^`]*$"))
    expect(button(page, "Export")).to_have_count(0)
    page.goto(address(service, f"jobs?table_id={table_id}"))
    expect(page.get_by_role("row", name="Marked wrong").locator(".struck")).to_contain_text("15.50")
    page.go_back()
    button(page, "Edit the correction").click()
    fill_in(page, "Send", The_right_answer="7.75")
    expect(page.get_by_label("Feedback")).to_contain_text(re.compile("are what you meant:1Keep the 2 rows"))
    assert service.get(f"/v1/jobs/{job_id}/feedback").json()["values"] == [7.75]
    button(page, "Ask again").click()
    expect(page.locator(".answer-text")).to_have_text("7.75")


def test_an_unsure_answer_asks_for_a_check_or_is_shown_as_a_guess(visit, service, orders):
    job = service.run(orders)
    page = visit(service, "saved")
    page.route(f"**/v1/jobs/{job['id']}", lambda route: route.fulfill(json=job))
    for confidence, heading, state, caution in [
        (0.8, "Answer", "Answered", []),
        (0.79, "Likely answer", "Worth a check", [re.compile("Check this")]),
        (0.5, "Likely answer", "Worth a check", [re.compile("Check this")]),
        (0.49, "Best guess", "A guess", [re.compile("only a guess")]),
    ]:
        job["result"]["confidence"] = confidence
        turn_to(page, address(service, f"jobs/{job['id']}?{confidence}"))
        assert region(page, "Answer").get_by_role("heading").text_content() == heading
        assert page.locator(".about .badge").text_content() == state
        expect(region(page, "Answer").locator(".notice strong")).to_have_text(caution)


def test_a_workbook_offers_its_sheets_and_a_note_offers_the_hint_that_settles_it(visit, service, tmp_path):
    path, book = tmp_path / "book.xlsx", openpyxl.Workbook()
    book.active.title = "Sales"
    for sheet, day in ((book.active, "2025-01-03"), (book.create_sheet("Targets"), "01/02/2025")):
        sheet.append(["day", "amount"])
        sheet.append([day, 5])
    book.save(path)
    page = visit(service)
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_label("Sheets").get_by_role("button")).to_have_text(["Sales", "Targets"])

    page.get_by_label("Question", exact=True).fill("total amount")
    button(page, "Targets").click()
    expect(page.get_by_label("The reader's notes")).to_contain_text("“Dates: Day first”")
    expect(page.get_by_label("Question", exact=True)).to_have_value("total amount")
    button(page, "Upload again with a hint").click()
    page.get_by_label("File").set_input_files(path)
    page.get_by_label("Dates").select_option(label="Day first")
    fill_in(page, "Upload")
    button(page, "Use it").click()
    expect(button(page, "Upload again with a hint")).to_have_count(0)
    button(page, "As read").click()
    expect(page.get_by_role("gridcell").first).to_have_text("2025-02-01")
    link(page, "Tables").click()
    expect(page.get_by_role("row", name="Targets")).to_contain_text("A sheet of book.xlsx")


def test_each_kind_of_chart_is_drawn_to_scale(visit, service, orders):
    def show(*steps):
        page.goto(address(service, f"jobs/{service.run(orders, plan={'steps': steps})['id']}"))

    page = visit(service)
    bars = page.locator(".chart rect")
    show(group("country", **{"a.b [c]": "sum(freight)"}))
    expect(bars).to_have_count(3)
    heights = sorted(float(bar.get_attribute("height")) for bar in bars.all())
    assert [round(height / heights[-1] * 32.25, 2) for height in heights] == [7.1, 15.5, 32.25]
    bars.first.hover()
    expect(page.locator(".chart-tip")).to_contain_text("a.b [c]")

    show(group("day", "channel", total="sum(freight)"))
    expect(page.locator(".chart circle")).to_have_count(4)
    expect(page.locator(".chart-legend span")).to_have_text(["Web", "Phone"])

    show(group("country", total="sum(freight)", orders="count(*)"))
    expect(page.get_by_role("img", name="Bar chart")).to_have_count(2)
    button(page, "Table").click()
    expect(page.get_by_role("grid", name="Result").get_by_role("gridcell", name="15.50")).to_be_visible()


def test_a_chart_leaves_a_gap_for_a_missing_month_rounds_its_labels_and_tells_long_names_apart(visit, service):
    firm = "International Consolidated Office Furniture and Fittings Holdings of the {} Counties and Islands Limited"
    rows = [
        f"2025-0{month},{firm.format(side)},{1000 / month}"
        for month, side in ((1, "North"), (2, "North"), (3, "West"), (7, "South"))
    ]
    table_id = service.upload("\n".join(["month,firm,amount", *rows]).encode())["id"]
    by_month, by_firm = (
        service.run(table_id, plan={"steps": [group(key, total="sum(amount)")]}) for key in ("month", "firm")
    )

    page = visit(service, f"jobs/{by_month['id']}")
    expect(page.locator(".chart path")).to_have_attribute("d", re.compile("^M[^M]*L[^M]*L[^M]*M[^L]*$"))
    page.goto(address(service, f"jobs/{by_firm['id']}"))
    expect(page.locator(".chart g text")).to_have_text(["1,500", "143", "333"])
    expect(page.locator(".chart svg > text")).to_have_text(
        [re.compile(f"^Inter.*…{side}") for side in ("North", "South", "West")]
    )


def test_evidence_is_whole_stays_on_the_pinned_version_and_outlives_its_table(visit, service):
    lines = [f"{'Peru' if row % 3 == 2 else 'Chad'},{row}.25" for row in range(900)]
    table_id = service.upload("\n".join(["country,freight", *lines]).encode())["id"]
    job = service.run(
        table_id, plan={"steps": [{"operator": "filter", "condition": "country = 'Peru'"}, *TOTAL["steps"]]}
    )
    service.put(f"/v1/tables/{table_id}?filename=orders.csv", content=ORDERS).raise_for_status()

    page = visit(service, f"jobs/{job['id']}")
    expect(page.locator("mark").first).to_have_text("2.25")
    region(page, "Evidence").get_by_role("grid").press("Control+ArrowDown")
    region(page, "Evidence").get_by_role("grid").press("Control+ArrowDown")
    expect(page.get_by_role("gridcell", selected=True)).to_have_text("899.25")
    expect(region(page, "Evidence")).to_contain_text(re.compile("300 of 900 rows.*Row 900 · freight"))

    service.delete(f"/v1/tables/{table_id}").raise_for_status()
    page.reload()
    expect(region(page, "Evidence")).to_contain_text("The table has been deleted")
    expect(page.locator("mark").first).to_have_text("2.25")


def test_the_copied_command_runs_in_a_shell_and_holds_no_key(visit, guarded, tmp_path):
    question = """it's "$(touch spoiled)" `touch spoiled` \\ '; touch spoiled #"""
    job = guarded.run(guarded.upload()["id"], question=question)
    page = visit(guarded, f"jobs/{job['id']}", key=guarded.key)
    choose(page, "Copy", "As curl")
    command = copied(page)

    environment = {"KEY": guarded.key, "PATH": "/usr/bin:/bin"}
    again = json.loads(subprocess.check_output(["sh", "-c", command], cwd=tmp_path, env=environment))

    assert guarded.key not in command
    assert (again["question"], again["result"]["values"]) == (question, [47.75])
    assert list(tmp_path.iterdir()) == []
