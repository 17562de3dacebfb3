import asyncio

import pytest
from tests.analytics import gyms
from tests.query.asking import table_of

from tabletrace.answering import Answerer
from tabletrace.datasets.contents import Contents
from tabletrace.datasets.setting import InDataset
from tabletrace.options import Options
from tabletrace.query.metrics.reading import read_model
from tabletrace.question import Question
from tabletrace.semantics.declared import DeclaredModel


@pytest.fixture(scope="session")
def rows():
    return gyms.tables()


@pytest.fixture(scope="session")
def tables(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("gyms")
    return [table_of(folder, name, [*each[0]], [[*row.values()] for row in each]) for name, each in rows.items()]


@pytest.fixture(scope="session")
def declared(tables):
    return Contents("ds_gyms", 1, read_model(gyms.MODEL, tables).model, tables)


@pytest.fixture(scope="session")
def undefined(tables):
    return Contents("ds_bare", 1, DeclaredModel(), tables)


@pytest.fixture(scope="session")
def ask(declared):
    """Of a dataset, or of a list of plain tables."""
    answerer = Answerer()

    def ask(text, of=declared, follows=None):
        tables, dataset = of, None
        if isinstance(of, Contents):
            names = of.finder.find(text).names
            tables, dataset = (
                [of.defined[name] for name in names],
                InDataset(of.model, None, of.beside(names, text, None)),
            )
        earlier = follows and follows.as_earlier("")
        asked = answerer.answer(Question(text), tables, Options(today=gyms.TODAY), dataset=dataset, follows=earlier)
        answer = asyncio.run(asked)
        assert answer.result, answer.error
        return answer.result

    return ask


@pytest.fixture(autouse=True)
def _no_crash(caplog):
    """A fault in the reader is only logged, and would pass for a question that is withheld."""
    yield
    assert "analysis.crashed" not in [record.message for record in caplog.get_records("call")]
