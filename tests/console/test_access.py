"""Keys, roles, and the places from which the console can be served."""

import re
from pathlib import Path

from playwright.sync_api import expect
from tests.app.running import refused, serving
from tests.console.browsing import address, button, choose, fill_in, link, region, settle

MAKEFILE = Path(__file__).parents[2] / "Makefile"


def test_a_wrong_key_is_explained_and_a_right_one_lasts_until_it_is_revoked(visit, guarded):
    issued = guarded.store.keys.create("default", "member")
    page = visit(guarded, "tables")
    data_dir = re.search(r"TABLETRACE_DATA_DIR=\S+", MAKEFILE.read_text())[0].replace("$$", "$")
    expect(page.locator("pre")).to_contain_text(f"{data_dir} .venv/bin/tabletrace keys create")

    for key, expected in (("tt_wrong", "not one of this service's"), (issued.secret, "Signed in as member")):
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text(expected)).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Tables")
    expect(link(page, "SkillBank")).to_have_count(0)
    assert issued.secret not in page.evaluate("JSON.stringify(localStorage) + document.cookie + location.href")

    settle(page)
    guarded.delete(f"/v1/admin/keys/{issued.key.id}").raise_for_status()
    link(page, "History").click()
    expect(page.get_by_role("alert")).to_have_text("The API key has been revoked.")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_reader_sees_and_exports_but_is_offered_no_change(visit, guarded):
    job = guarded.run(guarded.upload()["id"])
    guarded.post(f"/v1/jobs/{job['id']}/feedback", json={"correct": True}).raise_for_status()
    saved = guarded.post("/v1/saved-questions", json={"job_id": job["id"], "name": "Freight"}).json()
    page = visit(guarded, f"jobs/{job['id']}", key=guarded.store.keys.create("default", "reader").secret)

    with page.expect_download() as download:
        choose(page, "Export", "CSV")
    assert "47.75" in download.value.path().read_text()
    expect(page.get_by_label("Feedback")).to_contain_text("Confirmed")
    for name in ("Save", "Withdraw", "Ask", "Delete this question"):
        expect(button(page, name)).to_have_count(0)
    expect(link(page, "Ask")).to_have_count(0)

    page.goto(address(guarded, f"saved/{saved['id']}"))
    button(page, "Run").click()
    expect(region(page, "Run on the latest data")).to_contain_text("47.75")
    page.goto(address(guarded, "keys"))
    expect(page.get_by_text("This needs the role admin")).to_be_visible()
    button(page, "Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()


def test_the_first_key_signs_its_maker_in_and_a_later_one_can_be_revoked(visit, tmp_path):
    def create(name):
        button(page, "Create a key").click()
        fill_in(page, "Create", Name=name)
        key = page.get_by_role("dialog").locator("pre").inner_text()
        button(page, "Close").click()
        expect(region(page, "Keys")).to_contain_text(name)
        return service.with_key(key)

    with serving(tmp_path) as service:
        page = visit(service, "keys")
        create("laptop")
        expect(page.get_by_text("Signed in as admin")).to_be_visible()
        member = create("dashboard")
        assert member.get("/v1/me").json()["role"] == "member"

        row = region(page, "Keys").get_by_role("row", name="dashboard")
        button(row, "Revoke").click()
        fill_in(page, "Revoke")
        expect(row).to_contain_text("Revoked")
        refused(member.get("/v1/me"), 401, "key_revoked")
        expect(region(page, "Audit log").get_by_role("row").nth(1)).to_contain_text(
            re.compile("Revoked a key: dashboard.*laptop")
        )
        settle(page)

    button(page, "Create a key").click()
    fill_in(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_the_console_and_the_reference_work_under_a_path_prefix(visit, service, orders):
    root = address(service).removesuffix("#/")
    prefix, outside = f"{root}tools/tabletrace/", []

    def proxy(route):
        if not route.request.url.startswith(prefix):
            outside.append(route.request.url)
        route.continue_(url=route.request.url.replace(prefix, root))

    start = f"{prefix}#/ask?tables={orders}&q=total freight"
    page = visit(service, url=start, prepare=lambda page: page.route("**", proxy))
    button(page, "Ask").click()
    expect(page.locator("mark").first).to_have_text("11.50")

    page.goto(f"{prefix}docs#/access/get_identity")
    # By class, since a search by role takes seconds on so large a page.
    page.locator(".try-out__btn").click()
    page.locator(".execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"default"')
    assert outside == []
