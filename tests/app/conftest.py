from collections.abc import Iterator
from pathlib import Path

import pytest
from tests.app.running import Client, serving
from tests.app.source_file import source_folder


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory: pytest.TempPathFactory, module_database_url: str) -> Path:
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def service(data_dir: Path, module_database_url: str) -> Iterator[Client]:
    """An embedded service on each kind of database, which the tests of one module share."""
    with serving(data_dir, database_url=module_database_url, source_folders=[source_folder()]) as client:
        yield client
