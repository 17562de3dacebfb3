from dataclasses import replace

import pytest

from tabletrace.tables.definitions import Definitions
from tabletrace.tables.reading import read_tables


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """A table from the lines of a CSV file, with definitions as keywords."""

    def table(lines, name="table", **definitions):
        path = tmp_path_factory.mktemp("semantics") / f"{name}.csv"
        path.write_text(lines if isinstance(lines, str) else "\n".join(lines), encoding="utf-8")
        return replace(read_tables(path, path.parent)[0], id=f"tbl_{name}", definitions=Definitions(**definitions))

    return table
