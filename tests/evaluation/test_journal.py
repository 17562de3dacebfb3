import asyncio
from functools import partial

import pytest

from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.journal import Journal, JournalEntry
from tabletrace.result import Failure


class Done(JournalEntry):
    name: str


def run(path, names, *, stop_at=None, error=None, fresh=False, finish=False):
    """The names that were worked on."""
    worked = []

    async def work(name):
        if name == stop_at:
            raise asyncio.CancelledError
        worked.append(name)
        return Done(name=name, error=error)

    with Journal(path, Done, fresh=fresh) as journal:
        entries = asyncio.run(journal.complete({name: partial(work, name) for name in names}, 1, lambda *_: None))
        assert [entry.name for entry in entries] == list(names)
        if finish:
            journal.finish()
    return "".join(worked)


def test_a_run_goes_on_after_an_interruption_and_a_torn_line(tmp_path):
    path = tmp_path / "journal"
    with pytest.raises(asyncio.CancelledError):
        run(path, "abcd", stop_at="c")
    path.write_bytes(path.read_bytes()[:-5])
    assert run(path, "abcd") == "bcd"
    assert run(path, "abcd") == ""
    assert run(path, "abcd", fresh=True) == "abcd"


def test_a_finished_run_is_never_resumed(tmp_path):
    assert [run(tmp_path / "journal", "ab", finish=True) for _ in range(2)] == ["ab", "ab"]


def test_a_lasting_outage_stops_the_run(tmp_path):
    with pytest.raises(EvaluationError, match="The server is away"):
        run(tmp_path / "journal", "abcdefghijk", error=Failure(code="model_unavailable", detail="The server is away."))
