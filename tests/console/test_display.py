"""Big tables, the keyboard, narrow windows and themes."""

import duckdb
from playwright.sync_api import expect
from tests.console.browsing import address, assert_fits_and_is_named, button, link, region, turn_to

ROWS = 1_000_000


def test_a_million_rows_are_reached_by_bar_wheel_keys_and_number_with_few_in_the_page(visit, service, tmp_path):
    path = tmp_path / "long.parquet"
    duckdb.connect().sql(f"SELECT range + 1 AS line, -1 - range AS below FROM range({ROWS})").write_parquet(str(path))
    page = visit(service, f"tables/{service.upload(path.read_bytes(), path.name)['id']}")
    grid, active = page.get_by_role("grid"), page.get_by_role("gridcell", selected=True)
    first = grid.get_by_role("gridcell").first

    expect(first).to_have_text("1")
    grid.hover()
    page.mouse.wheel(0, 90)
    expect(first).to_have_text("4")
    grid.evaluate("(grid) => { grid.scrollTop = grid.scrollHeight }")
    expect(grid.get_by_role("gridcell").last).to_have_text(f"-{ROWS}")

    page.get_by_label("Go to row").fill("654321")
    page.keyboard.press("Enter")
    expect(active).to_have_text("654321")
    grid.press("ArrowDown")
    grid.press("ArrowRight")
    expect(active).to_have_text("-654322")
    grid.press("Control+Home")
    expect(active).to_have_text("1")
    assert grid.get_by_role("row").count() < 25


def test_three_hundred_columns_have_few_in_the_page(visit, service):
    lines = [",".join(f"{prefix}{column}" for column in range(300)) for prefix in ("part_", "", "-")]
    page = visit(service, f"tables/{service.upload(chr(10).join(lines).encode())['id']}")
    grid = page.get_by_role("grid")

    expect(grid.get_by_role("gridcell").first).to_have_text("0")
    grid.press("Control+End")
    expect(page.get_by_role("gridcell", selected=True)).to_have_text("-299")
    expect(grid.get_by_role("columnheader", name="part_299")).to_be_in_viewport()
    assert grid.get_by_role("gridcell").count() < 100


def test_rows_that_did_not_load_can_be_asked_for_again(visit, service, orders):
    def fail_once(page):
        page.route("**/rows?*", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), times=1)

    page = visit(service, f"tables/{orders}", prepare=fail_once)
    expect(page.get_by_role("alert")).to_have_text("The service answered with status 502.")
    button(page, "Try again").click()
    expect(page.get_by_role("gridcell", name="32.25")).to_be_visible()


def test_a_question_is_asked_and_its_sql_copied_with_the_keyboard_alone(visit, service):
    def tab_to(target):
        target.wait_for()
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("(element) => element === document.activeElement"):
                assert target.evaluate("(element) => getComputedStyle(element).outlineStyle") == "solid"
                return
        raise AssertionError("Tab never reached it")

    service.upload(name="parcels")
    page = visit(service)
    tab_to(button(page, "Skip to the content"))
    page.keyboard.press("Enter")
    tab_to(page.get_by_role("button", name="parcels"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    page.keyboard.type("total freight\n")

    tab_to(button(page, "Copy"))
    for key in ("Enter", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Copied the SQL")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == service.job(page.url.rpartition("/")[2])["result"]["sql"]
    tab_to(button(page, "Save"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_label("Name")).to_be_focused()
    page.keyboard.press("Escape")
    expect(button(page, "Save")).to_be_focused()


def test_every_view_fits_a_narrow_window_and_names_its_controls(visit, service, orders):
    job = service.ended(service.submit(orders, question="total freight by country"))
    places = [f"ask?tables={orders}", f"jobs/{job['id']}", f"jobs/{job['id']}/trace", "jobs", "saved", "tables"]
    places += [
        f"tables/{orders}",
        f"tables/{orders}?tab=definitions",
        "skills",
        "skills/search?q=total",
        "critiques",
        "keys",
        "queue",
    ]

    page = visit(service, width=380)
    for place in places:
        turn_to(page, address(service, place))
        assert_fits_and_is_named(page)

    turn_to(page, address(service, f"jobs/{job['id']}"))
    page.get_by_text("SQL", exact=True).click()
    assert page.locator("pre").text_content() == job["result"]["sql"]
    assert_fits_and_is_named(page)

    button(page, "Menu").click()
    link(page, "Keys").click()
    expect(region(page, "Audit log")).to_be_visible()
    expect(link(page, "History")).to_be_hidden()


def test_the_theme_follows_the_system_until_one_is_chosen(visit, service):
    def is_dark():
        return page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128")

    page = visit(service, "saved")
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    button(page, "Light theme").click()
    page.reload()
    assert not is_dark()
    button(page, "System theme").click()
    assert is_dark()
    page.emulate_media(color_scheme="light")
