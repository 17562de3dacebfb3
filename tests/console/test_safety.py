"""Users' text stays text, numbers keep their digits, and the pages run nothing but their own files."""

import csv
import io

import pytest
from playwright.sync_api import Error, expect
from tests.app.running import refused, until
from tests.console.browsing import address, button, turn_to

HOSTILE = "<img src=x onerror=alert(1)><b id=planted>"


def test_markup_in_cells_headers_names_and_skills_is_shown_as_text(visit, tabs, service):
    content = io.StringIO()
    csv.writer(content).writerows([[HOSTILE, "__proto__"], [f"{HOSTILE}a", 1], [f"</svg>{HOSTILE}", 2]])
    table_id = service.upload(content.getvalue().encode(), name=HOSTILE, caption=HOSTILE)["id"]
    service.patch(f"/v1/tables/{table_id}", json={"description": HOSTILE}).raise_for_status()
    totals = {
        "operator": "group",
        "keys": [f'"{HOSTILE}"'],
        "aggregates": [{"name": "n", "expression": 'sum("__proto__")'}],
    }
    job = service.run(table_id, question=HOSTILE, plan={"steps": [totals]})
    assert job["result"]["chart"]
    skill = {"operation": "lookup", "polarity": "failed", "trigger": HOSTILE, "rule": HOSTILE, "pattern": HOSTILE}
    service.post("/v1/admin/skills/import", json={"skills": [skill]}).raise_for_status()
    (skill,) = service.get("/v1/admin/skills?origin=import").json()["items"]
    places = [f"ask?tables={table_id}", f"jobs/{job['id']}", "jobs", f"jobs/{job['id']}/trace", "tables"]
    places += [f"tables/{table_id}?tab=definitions", "skills", f"skills/{skill['id']}"]

    page = visit(service)
    for place in places:
        turn_to(page, address(service, place))
        expect(page.locator("main")).to_contain_text(HOSTILE)
        assert page.locator("main img, #planted").count() == 0, place

    assert tabs.faults == []
    with pytest.raises(Error, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")
    until(lambda: page.title() and "require-trusted-types-for" in tabs.faults)
    tabs.faults.clear()


def test_no_digit_is_rounded_away(visit, service):
    rows = [["9007199254740993", "12345678901234567.891", "0.00000012"], ["12", "1.5", "0.5"]]
    table_id = service.upload("\n".join(map(",".join, [["order_id", "amount", "rate"], *rows])).encode())["id"]
    job = service.run(table_id, plan={"steps": [{"operator": "derive", "name": "third", "expression": "2 / 3"}]})

    page = visit(service, f"jobs/{job['id']}", width=1600)
    cells = page.get_by_role("grid", name="Result").get_by_role("row").nth(1).get_by_role("gridcell")
    expect(cells).to_have_text(["9007199254740993", "12,345,678,901,234,567.891", "0.00000012", "0.6666…"])
    cells.last.click()
    expect(page.locator(".grid-value").first).to_contain_text("0.66666666666")

    page.goto(address(service, f"tables/{table_id}"))
    button(page, "As read").click()
    expect(page.get_by_role("row").nth(1).get_by_role("gridcell")).to_have_text(rows[0])


@pytest.mark.parametrize("path", ["/", "/docs", "/console/main.js", "/console/swagger/swagger-ui.css"])
def test_every_file_comes_with_the_policy_and_is_checked_on_each_load(service, path):
    reply = service.get(path)
    policy = reply.headers["content-security-policy"]

    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
    assert (reply.headers["x-content-type-options"], reply.headers["cache-control"]) == ("nosniff", "no-cache")
    assert service.get(path, headers={"If-None-Match": reply.headers["etag"]}).status_code == 304


@pytest.mark.parametrize("path", ["none.js", "%2e%2e/serving.py", "swagger/%2e%2e", "views", "a" * 300])
def test_nothing_else_is_served_from_the_console_s_folder(service, path):
    refused(service.get(f"/console/{path}"), 404)
