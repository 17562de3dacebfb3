import pytest
from tests.query.asking import table_of
from tests.query.metrics import warehouse

from tabletrace.query.metrics.compiling import compile_metric_query
from tabletrace.query.metrics.reading import read_model
from tabletrace.query.metrics.request import MetricQuery


@pytest.fixture(scope="session")
def bikes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bikes")
    return [table_of(folder, name, header.split(), rows) for name, (header, rows) in warehouse.tables().items()]


@pytest.fixture(scope="session")
def imported(bikes):
    return read_model(warehouse.manifest(), bikes)


@pytest.fixture(scope="session")
def execute(engine):
    def execute(model, tables, **query):
        compiled = compile_metric_query(MetricQuery(**query), model, tables)
        with engine.open([table for table in tables if table.name in compiled.tables]) as run:
            return run.execute(compiled.plan)

    return execute
