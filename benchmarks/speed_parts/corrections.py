"""Asking about a table that has many corrections."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from .bench import Bench
from .measuring import Row, in_turns

_ROWS = 5_000
_ASKED = {
    "an unrelated question": "How many orders are in the West region?",
    "one like the confirmed": "What is the total amount for Product 499?",
    "one like the rejected": "What is the average price for Product 499?",
}


def corrections(bench: Bench) -> Iterator[Row]:
    service, few, many = bench.service, max(3, bench.scaled(50)), max(6, bench.scaled(500))
    table_ids = [_corrected(bench, count) for count in (many, few)]
    asks = {"HTTP": service.ask, "client": service.client.ask}
    for (kind, text), (interface, ask) in product(_ASKED.items(), asks.items()):
        ours, theirs = in_turns(bench.scaled(15), *(partial(ask, table_id, text) for table_id in table_ids))
        yield Row(f"With {many} corrections, {kind}", interface, ours, f"{few} corrections", theirs, 1)

    def confirm(job_id: str) -> None:
        service.client.feedback(job_id, True)

    job_ids = [service.ask(table_id, _ASKED["an unrelated question"])["id"] for table_id in table_ids]
    ours, theirs = in_turns(bench.scaled(10), *(partial(confirm, job_id) for job_id in job_ids))
    yield Row(f"With {many} corrections, feedback", "client", ours, f"{few} corrections", theirs)


def _corrected(bench: Bench, count: int) -> str:
    """A table whose corrections confirm an answer, reject one and teach a word, in turn."""
    service = bench.service
    table_id = service.upload(bench.sales_file(_ROWS, f"sales{count}"))["id"]
    for number in range(count):
        word = "zor" + "".join("bdfgklmnpt"[int(digit)] + "a" for digit in str(number))
        total = {"operator": "group", "aggregates": [{"name": "total", "expression": f"sum(amount * {number + 2})"}]}
        text, feedback = (
            (f"What is the total amount for Product {number}?", {"correct": True}),
            (f"What is the average price for Product {number}?", {"correct": False}),
            (f"What is the total {word}?", {"correct": False, "plan": {"steps": [total]}}),
        )[number % 3]
        service.call("POST", f"/v1/jobs/{service.ask(table_id, text)['id']}/feedback", json=feedback)
    skills = service.call("GET", "/v1/admin/skills/export")["skills"]
    stored = sum(table_id in skill["table_ids"] for skill in skills if skill["correction"])
    bench.notes.append(f"{count} pieces of feedback stored {stored} corrections")
    return table_id
