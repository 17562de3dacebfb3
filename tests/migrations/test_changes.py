"""What was stored before versions had editions takes part in rollbacks, deletions and limits as it should."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from tabletrace.options import Options
from tabletrace.settings import Settings
from tabletrace.store.store import Store
from tabletrace.store.versions import remove_old_imports
from tabletrace.tables.table import Schema
from tabletrace_migrations.upgrade import upgrade

START = datetime(2026, 1, 1, tzinfo=UTC)
# The seconds at which each sheet got its versions. Only `orders` was in the second upload.
UPLOADS = {"orders": [0, 60, 120.01], "returns": [0.01, 120]}


def fill(connection):
    (old := sa.MetaData()).reflect(connection)

    def insert(table, **row):
        given = {"workspace_id": "default", "created_at": START, "updated_at": START, "definitions": "{}", **row}
        connection.execute(old.tables[table].insert(), {k: v for k, v in given.items() if k in old.tables[table].c})

    insert(
        "jobs",
        id="job_1",
        status="queued",
        question="?",
        task="answer",
        options=Options().model_dump_json(),
        metadata="{}",
        attempts=0,
        usage="{}",
    )
    for position, (name, seconds) in enumerate(UPLOADS.items()):
        insert("tables", id=name, family_id="orders", inline=False, name=name, version=len(seconds), revision=1)
        insert("job_tables", job_id="job_1", position=position, table_id=name, version=1, owned=False, name=name)
        for version, second in enumerate(seconds, 1):
            insert("files", id=f"{name} {version}", content_hash="", size=0)
            schema, moment = Schema(name=name, columns=[], row_count=version), START + timedelta(seconds=second)
            insert(
                "table_versions",
                table_id=name,
                version=version,
                file_id=f"{name} {version}",
                schema=schema.model_dump_json(),
                created_at=moment,
            )
    insert("audit_entries", id="aud_1", request="DELETE", action="delete_table", target="tbl_example_gone", status=204)


def test_an_earlier_workbook_rolls_back_together_and_keeps_its_versions(tmp_path, database_url):
    with closing(Store(Settings(data_dir=tmp_path, database_url=database_url))) as store:
        with store.database.writing() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "tabletrace_migrations:.")
            command.upgrade(config, "0011")
            fill(connection)
        upgrade(store.database)

        def files_at(version):
            return [each.after.file.id for each in store.tables.roll_back("default", "returns", version)[1]]

        assert files_at(1) == ["orders 1", "returns 1"]
        assert files_at(2) == ["orders 3", "returns 2"]
        assert store.tables.get("default", "orders", 2).content.age.read_at == START + timedelta(seconds=60)
        assert store.tables.loaded_examples() == {"tbl_example_gone"}
        with store.database.writing() as connection:
            assert remove_old_imports(connection, "orders", 1) == []
        store.tables.delete("default", "returns")
        assert [table.id for table in store.jobs.tables("job_1")] == ["orders"]
