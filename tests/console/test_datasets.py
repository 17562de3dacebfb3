"""From a database to a dataset that is reviewed, asked, mended and confined."""

import re
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect
from tests.app.running import PATIENCE, serving
from tests.app.test_datasets import CUSTOMERS, MODEL, ORDERS, Shop
from tests.console.browsing import address, assert_fits_and_is_named, button, fill_in, link, region, turn_to


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sources")


@pytest.fixture(scope="module")
def service(tmp_path_factory, folder):
    with serving(tmp_path_factory.mktemp("data"), source_folders=[folder]) as client:
        yield client


@pytest.fixture
def shop(service):
    return Shop(
        service, [service.upload(*each)["id"] for each in ((ORDERS, "orders.csv"), (CUSTOMERS, "customers.csv"))]
    )


def test_a_database_becomes_a_dataset_whose_draft_is_reviewed_and_whose_model_is_imported(visit, service, folder):
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript("""
            CREATE TABLE customers (customer_id INTEGER PRIMARY KEY, segment TEXT);
            CREATE TABLE orders (order_id INTEGER PRIMARY KEY, ordered_on DATE,
                customer_id INTEGER REFERENCES customers (customer_id), amount_cents INTEGER, is_test BOOLEAN);
            INSERT INTO customers VALUES (1, 'Retail'), (2, 'Trade');
            INSERT INTO orders VALUES (1, '2025-01-05', 1, 1000, 0),
                (2, '2025-01-20', 2, 2550, 0), (3, '2025-02-04', 2, 99900, 1);
        """)
    page = visit(service, "sources")
    button(page, "Connect a database").click()
    page.get_by_label("Kind").select_option("sqlite")
    fill_in(page, "Connect", Name="store", File=str(folder / "shop.db"))
    expect(page.get_by_text("2 of 2 chosen")).to_be_visible()
    button(page, "Make the dataset").click()

    link(page, "Review the draft").click()
    expect(region(page, "Rows left out")).to_contain_text("count only rows where order is not test")
    page.get_by_label("Keep Number of customers").uncheck()
    button(page, "Apply the draft").first.click()
    fill_in(page, "Apply")
    expect(region(page, "Metrics")).to_contain_text("Number of orders")
    expect(region(page, "Metrics")).not_to_contain_text("Number of customers")

    link(page, "Model").click()
    button(page, "Import from dbt").click()
    for model in (MODEL.replace("amount_cents", "cents"), MODEL):
        page.get_by_label("File").set_input_files({"name": "m.yml", "mimeType": "text/plain", "buffer": model.encode()})
        fill_in(page, "Continue")
        expect(page.get_by_role("dialog")).to_contain_text(
            "New metricsrevenue" if model == MODEL else "no column 'cents'"
        )
    fill_in(page, "Apply")
    expect(region(page, "Versions")).to_contain_text("Version 3")
    link(page.get_by_label("Sections"), "Tables").click()
    expect(region(page, "Relationships")).to_contain_text("orders · customer_idhas one customerCustomers")

    link(page, "Metrics").click()
    button(page, "Show").click()
    page.get_by_label("Broken down by").select_option(label="Customer segment")
    fill_in(page, "Show")
    expect(page.get_by_role("heading", level=1)).to_have_text("Revenue by customer segment")
    expect(region(page, "Answer")).to_contain_text("25.5")
    expect(page.locator("main")).not_to_contain_text(re.compile("__|100%"))


def test_a_missing_word_is_defined_and_a_change_shows_the_confirmed_answers_that_it_would_move(visit, service, shop):
    page = visit(service, f"ask?dataset={shop.id}&q=revenue")
    button(page, "Ask").click()
    button(page, "Confirm").click()
    expect(button(page, "Withdraw")).to_be_visible()
    shop.send(question="wombats in 2025")

    page.goto(address(service, f"review?dataset_id={shop.id}"))
    button(region(page, "“wombats”"), "Define it").click()
    page.get_by_label("Metric", exact=True).select_option("revenue")
    fill_in(page, "Continue")
    expect(page.get_by_role("dialog")).to_contain_text("The confirmed answer stays the same.")
    fill_in(page, "Apply")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"wombats in 2025.*39\.50Answered"))
    button(page, "Close").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()

    page.goto(address(service, f"datasets/{shop.id}"))
    button(page, "Edit Revenue").click()
    fill_in(page, "Continue", Only_where="amount_cents > 500")
    expect(page.get_by_role("dialog").get_by_role("cell")).to_have_text(["revenue", "39.50", "35.50"])
    assert service.get(shop.path).json()["model_version"] == 3
    fill_in(page, "Apply anyway")
    expect(region(page, "Metrics")).to_contain_text("where amount cents is over 500")


def test_a_rule_is_tried_as_a_user_and_every_page_of_a_dataset_fits_a_narrow_window(visit, service, shop):
    page = visit(service, f"datasets/{shop.id}?tab=access", width=380)
    button(page, "Limit rows").click()
    page.get_by_label("Table", exact=True).select_option("customers")
    page.get_by_label("Column", exact=True).select_option("segment")
    fill_in(page, "Save", **{"Must match the user's": "market"})
    page.get_by_label("Their market").fill("Trade")
    page.get_by_label("Question", exact=True).fill("revenue")
    button(page, "Ask as this user").click()
    expect(region(page, "What test user gets")).to_contain_text("25.50")
    expect(region(page, "What you get")).to_contain_text("39.50")
    assert_fits_and_is_named(page)

    shop.send(question="wombats by segment")
    parts = ("", "?tab=tables", "?tab=model", "?tab=tests", "/draft")
    for place in ("ask", "datasets", "datasets/new", "sources", "review", *(f"datasets/{shop.id}{p}" for p in parts)):
        turn_to(page, address(service, place))
        assert_fits_and_is_named(page)


def test_a_new_column_stays_hidden_through_an_edit_of_another_rule_until_it_is_shown(visit, service):
    table = service.upload(b"item,cost,price\nDesk,1,2\n", "goods.csv")["id"]
    dataset = service.post("/v1/datasets", json={"name": "goods", "table_ids": [table]}).json()["id"]
    path = f"/v1/datasets/{dataset}/policies"
    service.put(path, json={"hidden_columns": [{"table": "goods", "column": "cost"}]}).raise_for_status()

    def renew(added):
        content = f"item,cost,price,{added}\nDesk,1,2,{added}\n"
        service.put(f"/v1/tables/{table}?filename=goods.csv", content=content).raise_for_status()

    renew("maker")
    page = visit(service, f"datasets/{dataset}?tab=access")
    button(page, "Show new columns").click()
    fill_in(page, "Show")
    expect(page.get_by_text("Without cost.")).to_be_visible()

    renew("maker,outlay")
    button(page, "Hide a column").click()
    page.get_by_label("Column", exact=True).select_option("price")
    fill_in(page, "Save")
    expect(page.get_by_text("Without cost, price and outlay.")).to_be_visible()


def test_why_shows_what_each_value_added_to_the_change(visit, service):
    days = [date(2025, 4, 1) + timedelta(number) for number in range(61)]
    rows = [
        f"{day},{shop},{10 if shop == 'Leeds' and day.month == 5 else 100 + day.day % 3}"
        for day in days
        for shop in ("Leeds", "York", "Hull")
    ]
    table_id = service.upload("\n".join(["day,shop,revenue", *rows]).encode())["id"]
    body = {"table_ids": [table_id], "question": "why did revenue drop in May 2025"}
    page = visit(service, f"jobs/{service.post(f'/v1/jobs?wait={PATIENCE}', json=body).json()['id']}")

    expect(region(page, "Answer").get_by_role("heading")).to_have_text("Why it changed")
    cause = region(page, "Answer").get_by_role("row").nth(1)
    expect(cause).to_contain_text("Leeds")
    expect(cause.get_by_role("cell")).to_have_text(["3,030", "310", "−2,720", "108%"])
