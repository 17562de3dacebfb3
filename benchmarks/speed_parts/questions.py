"""Asking, in each of its forms."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice

from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.question import Question
from tabletrace.tables.reading import read_tables

from .bench import SMALL_ROWS, WAIT, Bench, Sales, Service
from .measuring import Row, Work, cpu_of_ended_children, in_turns, timed

GERMANY = "What is the total amount for Germany?"
QUESTIONS = {
    GERMANY: "SELECT sum(amount) FROM sales WHERE country = 'Germany'",
    "How many orders are in the West region?": "SELECT count(*) FROM sales WHERE region = 'West'",
    "What is the total amount by region?": "SELECT region, sum(amount) FROM sales GROUP BY 1 ORDER BY 1",
    "What is the average price in 2022?": "SELECT avg(price) FROM sales WHERE year(order_date) = 2022",
    "Which customer has the highest total amount?": (
        "SELECT customer FROM sales GROUP BY 1 ORDER BY sum(amount) DESC LIMIT 1"
    ),
}
_FRANCE = QUESTIONS[GERMANY].replace("Germany", "France")
_BARE_ASK = "import duckdb, sys; duckdb.read_csv(sys.argv[1]).query('sales', sys.argv[2]).fetchall()"


def _check(sales: Sales, values: list, sql: str) -> None:
    def rounded(cells: list) -> list[str]:
        return sorted(cell if isinstance(cell, str) else f"{float(cell):.8g}" for cell in cells)

    assert rounded(values) == rounded([cell for row in sales.sql(sql) for cell in row]), (values, sql)


def _against_sql(work: str, sales: Sales, ways: dict[str, Work], statements: list[str]) -> Iterator[Row]:
    rounds = max(2, sales.rounds // len(statements))
    *seconds, theirs = in_turns(rounds, *ways.values(), lambda: list(map(sales.sql, statements)))
    for interface, ours in zip(ways, seconds, strict=True):
        yield Row(f"{work}, {sales.label}", interface, ours / len(statements), "SQL", theirs / len(statements))


def _each(ask: partial, texts: list[str]) -> Work:
    return lambda: list(map(ask, texts))


def question(bench: Bench) -> Iterator[Row]:
    service = bench.service
    for sales in bench.both_sizes():
        for text, sql in QUESTIONS.items():
            _check(sales, service.ask(sales.id, text)["result"]["values"], sql)
        asks = {"HTTP": service.ask, "client": service.client.ask}
        ways = {name: _each(partial(ask, sales.id), [*QUESTIONS]) for name, ask in asks.items()}
        yield from _against_sql("Question", sales, ways, [*QUESTIONS.values()])


def follow_up(bench: Bench) -> Iterator[Row]:
    service = bench.service
    for sales in bench.both_sizes():
        first = service.ask(sales.id, GERMANY)["id"]
        ways = {
            "HTTP": partial(service.job, question="and for France?", follows=first),
            "client": partial(service.client.follow_up, first, "and for France?"),
        }
        _check(sales, ways["client"]().values, _FRANCE)
        yield from _against_sql("Follow-up", sales, ways, [_FRANCE])


def batch(bench: Bench) -> Iterator[Row]:
    texts = list(islice(cycle(QUESTIONS), 5 * bench.scaled(4)))

    def run(table_id: str) -> None:
        done = bench.service.call(
            "POST", "/v1/batches", params=WAIT, json={"questions": texts, "table_ids": [table_id]}
        )
        assert done["progress"]["succeeded"] == len(texts), done

    for sales in bench.both_sizes():
        work, statements = f"Question in a batch of {len(texts)}", [QUESTIONS[text] for text in texts]
        yield from _against_sql(work, sales, {"HTTP": partial(run, sales.id)}, statements)


def saved(bench: Bench) -> Iterator[Row]:
    service, given = bench.service, {"country": "France"}
    for sales in bench.both_sizes():
        saved_id = service.client.save(service.ask(sales.id, GERMANY)["id"], sales.label).id
        path = f"/v1/saved-questions/{saved_id}"
        runs = {
            "HTTP": partial(service.call, "POST", f"{path}/runs", params=WAIT, json={"parameters": given}),
            "client": partial(service.client.run, saved_id, given),
        }
        results = {
            "HTTP": partial(service.call, "GET", f"{path}/result", params=given),
            "client": partial(service.client.whole_table, saved_id, given),
        }
        _check(sales, runs["client"]().values, _FRANCE)
        _check(sales, results["HTTP"]()["values"], _FRANCE)
        yield from _against_sql("Saved question's run", sales, runs, [_FRANCE])
        yield from _against_sql("Saved question's result", sales, results, [_FRANCE])


def suggestions(bench: Bench) -> Iterator[Row]:
    service = bench.service
    for sales in bench.both_sizes():
        *seconds, theirs = in_turns(
            bench.scaled(3),
            partial(service.call, "GET", f"/v1/tables/{sales.id}/suggested-questions"),
            partial(service.client.suggested_questions, sales.id),
            partial(service.ask, sales.id, GERMANY),
        )
        for interface, ours in zip(("HTTP", "client"), seconds, strict=True):
            yield Row(f"Eight suggestions, {sales.label}", interface, ours, "one question", theirs)


def overhead(bench: Bench) -> Iterator[Row]:
    """All the CPU that the service spends on a question, less what the planner alone takes for it in this process.

    No question is asked twice, so that no cache of results could flatter it. They come back to back, so most of the
    learning that an idle worker does afterwards is left out.
    """
    path, rounds, size = bench.sales_file(SMALL_ROWS), bench.scaled(8), 25
    forms = ("What is the total amount for {} in {}?", "How many orders are from {} in {}?")
    pairs = "SELECT DISTINCT country, strftime(order_date, '%B %Y') FROM read_csv(?) ORDER BY 2, 1"
    texts = [form.format(*pair) for form, pair in zip(cycle(forms), bench.duck.execute(pairs, [str(path)]).fetchall())]
    services = [bench.new_service(checkout) for checkout in dict.fromkeys([None, bench.earlier])]
    asks = [partial(service.ask, service.upload(path)["id"]) for service in services]
    planner, tables = BuiltinPlanner(), read_tables(path, path.parent)
    plan = partial(lambda text: planner.propose(Question(text), tables))

    def cpu(service: Service | None, ask: partial, asked: list[str]) -> float:
        return timed(_each(ask, asked), service.cpu_seconds if service else time.process_time)

    sides = [(None, plan), *zip(services, asks, strict=True)]
    spent = [[cpu(*side, texts[size * n : size * (n + 1)]) for side in sides] for n in range(rounds + 1)][1:]
    planning, ours, *earlier = (sum(each) / (rounds * size) for each in zip(*spent, strict=True))
    yield Row("CPU around the planner", "HTTP", ours - planning, "the planner's", planning)
    for theirs in earlier:
        yield Row("CPU around the planner", "HTTP", ours - planning, "the earlier checkout", theirs - planning, 0.5)


def ask(bench: Bench) -> Iterator[Row]:
    for rows in (SMALL_ROWS, bench.large_rows):
        path, is_small = bench.sales_file(rows), rows == SMALL_ROWS
        checkouts = dict.fromkeys([None, bench.earlier if is_small else None])
        ours, *earlier, bare = in_turns(
            bench.scaled(5 if is_small else 1),
            *(partial(bench.program(checkout).run, "ask", path, GERMANY) for checkout in checkouts),
            partial(subprocess.run, [sys.executable, "-c", _BARE_ASK, path, QUESTIONS[GERMANY]], check=True),
            clock=cpu_of_ended_children,
        )
        work = f"CPU of a question, {rows:,} rows"
        yield Row(work, "`ask`", ours, "a DuckDB script", bare)
        yield from (Row(work, "`ask`", ours, "the earlier checkout", theirs, 0.5) for theirs in earlier)
