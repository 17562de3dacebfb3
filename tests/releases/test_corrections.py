"""Corrections that release 0.1.0 learned on a workbook, and exported."""

import json
from importlib import import_module
from pathlib import Path

from alembic.migration import MigrationContext
from alembic.operations import Operations
from tests.app.running import serving
from tests.app.test_corrections import COLUMNS, FREIGHT, Desk, freight, gmv, orders, total, workbook
from tests.app.test_skills import SKILLS, listed

EXPORTED = Path(__file__).with_name("corrections_of_a_workbook.json")
MIGRATION = import_module("tabletrace_migrations.versions.0011_corrections_by_table")


def test_they_teach_reject_and_can_be_edited_after_a_sheet_has_gone(tmp_path, database_url):
    with serving(tmp_path, database_url=database_url, skill_starter=False) as service:
        table = service.upload(workbook(orders=[COLUMNS, *orders()], notes=[["topic", "pages"], ["Tax", 3]]), "s.xlsx")
        desk, [notes] = Desk(service, table["id"]), table["siblings"]
        text = EXPORTED.read_text(encoding="utf-8").replace("tbl_orders", table["id"]).replace("tbl_notes", notes)
        assert service.post(f"{SKILLS}/import", json={"skills": json.loads(text)}).json()["added"] == 3
        with service.store.database.writing() as connection, Operations.context(MigrationContext.configure(connection)):
            MIGRATION.upgrade()
        service.delete(f"/v1/tables/{notes}").raise_for_status()

        sibling = desk.job("What was the GMV for West in 2024?")["result"]
        assert (sibling["planner"], sibling["values"]) == ("skill", [total(gmv, region="West", order_date="2024")])
        assert desk.values("GMV on Web") == [total(gmv, channel="Web")]
        drag = total(lambda row: row["freight"] * (row["units"] > 3), settled="2024-06")
        assert desk.values("Drag last month", options={"today": "2024-07-02"}) == [drag]
        assert desk.values(FREIGHT, options={"min_confidence": 0}) != [total(freight, region="North")]

        [taught] = listed(service, q="GMV")
        edit = {"correction": {"term": {"column": "freight"}}}
        service.patch(f"{SKILLS}/{taught['id']}", json=edit).raise_for_status()
        assert desk.values("Total GMV on Web") == [total(freight, channel="Web")]
        service.delete(f"/v1/tables/{table['id']}").raise_for_status()
        assert listed(service) == []
