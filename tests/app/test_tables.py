import io
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest
from tests.app.running import ORDERS, refused

ROWS = [["Germany", 11.5], ["France", 32.25], ["Germany", 4]]
COLUMNS = ["country", "freight"]
BODIES = {
    "multipart": {"files": {"file": ("orders.csv", ORDERS)}},
    "raw": {"content": ORDERS, "params": {"filename": "orders.csv"}},
    "columns": {"json": {"name": "orders", "columns": COLUMNS, "rows": ROWS}},
    "records": {"json": {"name": "orders", "records": [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]}},
}


def workbook(**sheets: list[list]) -> bytes:
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def rows(service, table_id, **params):
    return service.get(f"/v1/tables/{table_id}/rows", params=params).json()


def put(service, table_id, content, filename="next.csv", **hints):
    return service.put(f"/v1/tables/{table_id}", content=content, params={"filename": filename, **hints})


@pytest.mark.parametrize("form", BODIES)
def test_every_form_of_body_gives_the_same_table(service, form):
    reply = service.post("/v1/tables", **BODIES[form])

    assert reply.status_code == 201
    table = reply.json()
    assert (table["name"], table["version"], table["row_count"], table["siblings"]) == ("orders", 1, 3, [])
    assert [(column["name"], column["type"]) for column in table["columns"]] == [
        ("country", "text"),
        ("freight", "decimal"),
    ]
    assert service.get(reply.headers["location"]).json() == table
    assert rows(service, table["id"])["items"] == ROWS
    assert service.put(reply.headers["location"], **BODIES[form]).json()["version"] == 2


def test_hints_reach_the_reader(service):
    content = "skip me\nday#städte#amount\n01/02/2024#Köln#1.250\n".encode("cp1252")
    hints = {"delimiter": "#", "encoding": "cp1252", "header_row": 2, "locale": "de", "day_first": True}

    table = service.upload(content, name="visits", caption="Visits by city", **hints)

    assert (table["name"], table["caption"]) == ("visits", "Visits by city")
    assert rows(service, table["id"])["items"] == [["2024-02-01", "Köln", 1250]]


def test_hints_can_be_fields_of_a_form(service):
    reply = service.post("/v1/tables", files={"file": ("a.csv", ORDERS)}, data={"name": "from the form"})
    assert reply.json()["name"] == "from the form"


def test_a_misspelt_hint_is_refused_by_name(service):
    reply = service.post("/v1/tables?delimeter=;", content=ORDERS)
    assert "delimeter" in refused(reply, 422, "invalid_request")


def test_the_list_is_newest_first_and_its_pages_miss_nothing(service):
    made = [service.upload()["id"] for _ in range(3)]
    whole = [table["id"] for table in service.get("/v1/tables?limit=1000").json()["items"]]

    paged, cursor = [], ""
    while cursor is not None:
        page = service.get("/v1/tables", params={"limit": 2, "cursor": cursor}).json()
        paged += [table["id"] for table in page["items"]]
        cursor = page["next_cursor"]

    assert whole[:3] == made[::-1]
    assert paged == whole
    refused(service.get("/v1/tables?cursor=nonsense"), 422, "invalid_cursor")


def test_a_cursor_over_rows_stays_on_its_version(service):
    table_id = service.upload()["id"]
    first = rows(service, table_id, limit=2)
    put(service, table_id, b"country,freight\nSpain,1.5\n")

    second = rows(service, table_id, limit=2, cursor=first["next_cursor"])

    assert first["items"] + second["items"] == ROWS
    assert second["next_cursor"] is None
    assert rows(service, table_id)["items"] == [["Spain", 1.5]]
    assert rows(service, table_id, version=1, offset=1, limit=1)["items"] == [ROWS[1]]
    assert rows(service, table_id, offset=99)["items"] == []
    assert "latest is 2" in refused(service.get(f"/v1/tables/{table_id}/rows?version=3"), 404, "version_not_found")


def test_written_rows_keep_odd_cells_and_end_with_the_total_rows(service):
    lines = [f"item {number},${number}.50" for number in range(20)]
    table_id = service.upload("\n".join(["item,price", *lines, "gift,ask us", "Total,$200.00"]).encode())["id"]

    first = rows(service, table_id, written=True, offset=19, limit=2)
    last = rows(service, table_id, written=True, cursor=first["next_cursor"])

    assert rows(service, table_id, offset=19)["items"] == [["item 19", 19.5], ["gift", None]]
    assert first["items"] + last["items"] == [["item 19", "$19.50"], ["gift", "ask us"], ["Total", "$200.00"]]
    assert (last["row_count"], last["next_cursor"]) == (21, None)


def test_tables_are_found_by_the_words_of_their_name_and_caption(service):
    table_id = service.upload(name="Quince 100%", caption="Harvest")["id"]
    service.upload(name="Quince 1000")

    def found(words):
        return [table["id"] for table in service.get("/v1/tables", params={"q": words}).json()["items"]]

    assert found("harvest QUINCE") == found("100%") == [table_id]


def test_a_failed_upload_keeps_the_old_version(service):
    table = service.upload()
    refused(put(service, table["id"], b""), 422)
    assert service.get(f"/v1/tables/{table['id']}").json() == table


def test_versions_uploaded_together_get_different_numbers(service):
    table_id = service.upload()["id"]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: put(service, table_id, ORDERS), range(4)))
    assert sorted(reply.json()["version"] for reply in replies) == [2, 3, 4, 5]


def test_a_deleted_table_is_gone_and_its_twin_is_not(service, data_dir):
    content = b"only,here\n1,2\n3,4\n"
    cached = set((data_dir / "cache").glob("*"))
    first, twin = service.upload(content)["id"], service.upload(content)["id"]

    assert service.delete(f"/v1/tables/{first}").status_code == 204

    for method, path in [("GET", ""), ("GET", "/rows"), ("DELETE", ""), ("PUT", ""), ("PATCH", "")]:
        refused(service.request(method, f"/v1/tables/{first}{path}", json={}), 404, "table_not_found")
    assert rows(service, twin)["items"] == [[1, 2], [3, 4]]
    service.delete(f"/v1/tables/{twin}")
    assert set((data_dir / "cache").glob("*")) <= cached


def test_sheets_are_siblings_and_a_job_on_one_can_use_them_all(service):
    cities = service.upload(workbook(cities=[["city", "size"], ["Bonn", 3]], orders=[COLUMNS, *ROWS]), "book.xlsx")
    [orders_id] = cities["siblings"]
    orders = service.get(f"/v1/tables/{orders_id}").json()
    total = {"operator": "group", "source": orders["name"], "aggregates": [{"name": "t", "expression": "sum(freight)"}]}

    job = service.run(cities["id"], plan={"steps": [total]})

    assert orders["siblings"] == [cities["id"]]
    assert job["tables"] == [{"id": cities["id"], "version": 1}, {"id": orders_id, "version": 1}]
    assert job["result"]["values"] == [47.75]


def test_a_new_workbook_renews_each_sheet_by_its_name(service):
    def sheet(number):
        return [["city", "size"], ["Bonn", number]]

    first = service.upload(workbook(a=sheet(1), b=sheet(2)), "book.xlsx")

    renewed = put(service, first["id"], workbook(c=sheet(30), b=sheet(20), a=sheet(10)), "other.xlsx").json()

    family = [renewed["id"], *renewed["siblings"]]
    assert renewed["siblings"][0] == first["siblings"][0]
    assert [rows(service, member)["items"][0][1] for member in family] == [10, 20, 30]
    refused(put(service, first["id"], workbook(x=sheet(1), y=sheet(2)), "book.xlsx"), 422, "sheet_not_matched")


def test_a_patch_merges_and_null_removes(service):
    path = f"/v1/tables/{service.upload(caption='Old')['id']}"
    service.patch(path, json={"description": "Orders", "columns": {"freight": {"synonyms": ["postage"], "unit": "$"}}})

    table = service.patch(
        path, json={"name": "sales", "description": None, "columns": {"freight": {"unit": "EUR"}}}
    ).json()

    assert (table["name"], table["caption"], table["version"]) == ("sales", "Old", 1)
    assert table["definitions"]["description"] is None
    assert table["definitions"]["columns"]["freight"]["synonyms"] == ["postage"]
    assert table["columns"][1]["unit"] == "EUR"
    cleared = service.patch(path, json={"caption": None, "columns": {"freight": None}}).json()
    assert (cleared["caption"], cleared["definitions"]["columns"]) == (None, {})


def test_a_column_has_one_definition_however_its_name_is_cased(service):
    path = f"/v1/tables/{service.upload()['id']}"
    service.patch(path, json={"columns": {"Freight": {"unit": "EUR"}}})

    changed = service.patch(path, json={"columns": {"freight": {"unit": "USD"}}}).json()
    cleared = service.patch(path, json={"columns": {"FREIGHT": None}}).json()

    assert [each["unit"] for each in changed["definitions"]["columns"].values()] == ["USD"]
    assert cleared["definitions"]["columns"] == {}


def test_patches_made_together_all_take_effect(service):
    path = f"/v1/tables/{service.upload()['id']}"
    patches = [{"columns": {"country": {"labels": {f"code {number}": "a place"}}}} for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda patch: service.patch(path, json=patch), patches))
    assert len(service.get(path).json()["definitions"]["columns"]["country"]["labels"]) == 6


@pytest.mark.parametrize(
    "patch", [{"columns": {"fraight": {"unit": "EUR"}}}, {"measures": [{"name": "m", "expression": "sum(fraight)"}]}]
)
def test_definitions_that_do_not_fit_are_refused_and_change_nothing(service, patch):
    table = service.upload()
    path = f"/v1/tables/{table['id']}"
    assert "fraight" in refused(service.patch(path, json={"name": "other", **patch}), 422, "invalid_definitions")
    assert service.get(path).json() == table


def test_the_name_and_definitions_carry_over_with_a_note_once_they_no_longer_fit(service):
    table_id = service.upload()["id"]
    measures = [{"name": "double", "expression": "freight * 2"}]
    defined = service.patch(f"/v1/tables/{table_id}", json={"measures": measures}).json()["definitions"]

    fitting = put(service, table_id, ORDERS).json()
    unfitting = put(service, table_id, b"country,weight\nSpain,2\n").json()

    assert (fitting["name"], fitting["definitions"], fitting["notes"]) == ("orders", defined, [])
    assert unfitting["definitions"] == defined
    assert unfitting["notes"][-1]["code"] == "definitions_outdated"
