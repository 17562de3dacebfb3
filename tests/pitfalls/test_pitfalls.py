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


def test_an_ambiguous_layout_withholds_only_the_answers_that_rest_on_it(service):
    costs = b"Item,Cost\nStaff,900\n  of which overtime,120\nRent,400\n  of which parking,30\nFuel,70\n"
    table = service.upload(costs, "costs.csv")["id"]
    total = service.ended(service.submit(table, question="What is the total cost?"))["result"]
    assert (total["outcome"], total["values"]) == ("ambiguous", [])
    assert "'Staff', 'Rent' may be subtotals" in total["answer"] and "flatten=true" in total["answer"]
    assert service.ended(service.submit(table, question="What is the cost of Fuel?"))["result"]["values"] == [70]


def test_a_guessed_order_of_dates_withholds_only_the_answers_that_it_changes(service):
    visits = b"Date,Shop,Amount\n03/04/2024,A,10\n01/02/2024,B,20\n07/03/2025,A,5\n02/11/2024,C,8\n"
    table = service.upload(visits, "visits.csv")["id"]
    march = service.ended(service.submit(table, question="What is the total amount in March 2024?"))["result"]
    assert (march["outcome"], march["values"]) == ("ambiguous", []) and "day_first=true" in march["answer"]
    assert service.ended(service.submit(table, question="What is the total amount in 2024?"))["result"]["values"] == [
        38
    ]


def test_a_target_for_each_region_and_product_is_counted_once(service):
    targets = {"North,Desk": 500, "North,Lamp": 200, "South,Desk": 700, "South,Lamp": 100}
    rows = [f"{owner},{n * 7 + len(owner)},{target}" for n in range(4) for owner, target in targets.items()]
    table = service.upload("\n".join(["Region,Product,Sales,Target", *rows]).encode(), "sales.csv")["id"]
    result = service.ended(service.submit(table, question="What is the total target?"))["result"]
    assert result["values"] == [1500]


def test_what_is_left_to_pay_on_open_invoices_adds_up(service):
    invoices = (
        "Date,Num,Customer,Amount,Open Balance\n2025-01-04,1,Ash,300,150\n2025-01-09,2,Elm,280,280\n"
        "2025-01-15,3,Ash,260,260\n2025-02-02,4,Elm,440,40\n2025-02-11,5,Oak,120,120\n2025-02-20,6,Ash,90,90\n"
    )
    table = service.upload(invoices.encode(), "aging.csv")["id"]
    assert service.ended(service.submit(table, question="What is the total Open Balance?"))["result"]["values"] == [940]
