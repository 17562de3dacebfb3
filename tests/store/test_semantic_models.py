import sqlalchemy as sa
from tests.in_memory import table_from_rows

from tabletrace.store.schema import table_versions


def test_a_version_without_a_stored_model_gets_one_when_it_is_first_opened(store, tmp_path):
    table = table_from_rows("fees", ["amount_cents"], [[150], [275]], tmp_path)
    stored = store.tables.create("default", [table]).content
    assert stored.inferred["measures"][0]["scale"] == 0.01
    with store.database.writing() as connection:
        connection.execute(sa.update(table_versions).values(inferred=None))
    with store.cache.opened([store.tables.get("default", stored.id).content]):
        assert store.tables.get("default", stored.id).content.inferred == stored.inferred
