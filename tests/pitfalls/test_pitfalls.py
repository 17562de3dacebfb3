"""Faults that users meet in other table assistants. Each case is asked over HTTP, as a user would ask it."""

from pathlib import Path

import pytest
from tests.app.running import serving

from tabletrace.evaluation.cases import read_cases
from tabletrace.evaluation.matching import Expected

CASES = [case for path in sorted(Path(__file__).parent.rglob("cases.jsonl")) for case in read_cases(path)]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data")) as client:
        yield client


@pytest.mark.parametrize("case", CASES, ids=[case.id for case in CASES])
def test_the_pitfall_is_avoided(service, case):
    ids = [service.upload(path.read_bytes(), path.name)["id"] for path in case.tables]
    result = service.ended(service.submit(*ids, question=case.question))["result"]
    if case.answer is None:
        assert result["outcome"] in ("unanswerable", "ambiguous")
        assert not result["values"]
    else:
        assert result["outcome"] == "answered"
        assert Expected.of(case).matches(result["values"]), result["answer"]
