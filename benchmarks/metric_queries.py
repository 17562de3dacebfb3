"""Metric queries against MetricFlow itself: python benchmarks/metric_queries.py FOLDER PYTHON [--count 300] [--seed 1]

FOLDER has `semantic_manifest.json` and `tables/*.csv`. PYTHON is that of an environment with `metricflow` and `duckdb`.
Generated queries go to both, and each difference is printed. With `--time`, the queries of the folder's
`metric_queries.jsonl` are checked against its rows, and timed warm in CPU time, each side on one DuckDB thread.
"""

import argparse
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from tabletrace.plans.engine import Engine
from tabletrace.plans.errors import StepError
from tabletrace.plans.sql import string
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.compiling import compile_metric_query, new_writer
from tabletrace.query.metrics.formulas import Calculated, Formulas, Shifted, measured_in, roots_of
from tabletrace.query.metrics.reach import Reach, fineness
from tabletrace.query.metrics.reading import read_model
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.query.metrics.templates import reference_to, template
from tabletrace.semantics.declared import RefusedMetric, SimpleMetric, Window
from tabletrace.tables.reading import read_tables

GRAINS = ["day", "week", "month", "month", "quarter", "year"]


class Ours:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.tables = [read_tables(path, scratch)[0] for path in sorted((folder / "tables").glob("*.csv"))]
        read = read_model((folder / "semantic_manifest.json").read_bytes(), self.tables)
        self.model, self.engine = read.model, Engine(threads=1)
        for each in read.unsupported:
            print(f"unsupported: {each.place}: {each.reason}")

    def ask(self, query: dict, *, evidence: bool | None = None) -> dict:
        """With `evidence`, true or false, it also makes the SQL, the explanation and the warnings."""
        start = time.process_time()
        try:
            compiled = compile_metric_query(MetricQuery(**query), self.model, self.tables)
            with self.engine.open([table for table in self.tables if table.name in compiled.tables]) as run:
                plan = compiled.plan
                rows = list(run.rows(plan)) if evidence is None else run.execute(plan, evidence=evidence).rows
        except (QueryError, StepError) as error:
            return {"error": str(error)}
        columns = [*query.get("group_by", []), *query["metrics"]]
        return {"columns": columns, "rows": rows, "seconds": time.process_time() - start}


class Theirs:
    def __init__(self, folder: Path, python: str) -> None:
        command = [python, str(Path(__file__).parent / "oracles/metricflow_rows.py"), str(folder)]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, query: dict) -> dict:
        print(json.dumps(query), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def generated(ours: Ours, pick: random.Random) -> Iterator[dict]:
    model, reach = ours.model, Reach(ours.model)
    metrics = [name for name, metric in model.metrics.items() if not isinstance(metric, RefusedMetric)]
    names = {
        name: {"__".join((*links, item.name)): item for links, item in reach.items(name) if len(item.path) <= 2}
        for name in model.models
    }

    def is_timed(item, start: str) -> bool:
        return item.kind == "dimension" and bool(
            model.models[item.path[-1].model if item.path else start].dimensions[item.name].grain
        )

    def values(metric: str, name: str) -> list:
        return [
            row[0]
            for row in ours.ask({"metrics": [metric], "group_by": [name], "limit": 400}).get("rows", [])
            if row[0] is not None
        ]

    while True:
        asked = pick.sample(metrics, pick.choice([1, 1, 1, 2, 2, 3]))
        roots = [root for metric in asked for root in roots_of(reach, metric)]
        start = roots[0].model
        shared = {n: i for n, i in names[start].items() if all(n in names[root.model] for root in roots)}
        grains = [g for g in GRAINS if all(fineness(g) >= fineness(reach.grain_of(root)) for root in roots)]
        grains += list(reach.spine_grains) * (grains[0] == "day")
        plain = next(
            m for m in metrics if isinstance(model.metrics[m], SimpleMetric) and roots_of(reach, m)[0].model == start
        )
        group_by = [f"metric_time__{grain}" for grain in set(pick.choices(grains, k=pick.choice([0, 1, 1, 1, 1, 2])))]
        group_by.sort()
        for name in pick.sample(sorted(shared), min(len(shared), pick.choice([0, 0, 1, 1, 2]))):
            if is_timed(shared[name], start):
                group_by.append(f"{name}__{pick.choice(['month', 'quarter', 'year'])}")
            elif shared[name].kind == "dimension" or len(values(plain, name)) < 50:
                group_by.append(name)
        where = []
        labels = sorted(n for n, item in shared.items() if item.kind == "dimension" and not is_timed(item, start))
        if labels and pick.random() < 0.35 and (found := values(plain, name := pick.choice(labels))):
            literal = string(value) if isinstance(value := pick.choice(found), str) else str(value)
            *path, entity, dimension = name.split("__")
            call = f"Dimension('{entity}__{dimension}', entity_path={path})"
            where.append(f"{{{{ {call} }}}} {pick.choice(['=', '!='])} {literal}")
        months = [date.fromisoformat(month) for month in values(plain, "metric_time__month")]
        if pick.random() < 0.2:
            grain = pick.choice([grain for grain in grains if grain in GRAINS])
            where.append(
                f"{{{{ TimeDimension('metric_time', '{grain}') }}}} {pick.choice(['>=', '<'])} '{pick.choice(months)}'"
            )
        query = {"metrics": asked, "group_by": group_by, "where": where}
        if pick.random() < 0.5:
            first = pick.choice(months) + timedelta(pick.choice([0, pick.randrange(28)]))
            query |= {"start_time": str(first), "end_time": str(first + timedelta(pick.randrange(200)))}
        if group_by and pick.random() < 0.25:
            query |= {"order_by": [pick.choice(["", "-"]) + name for name in group_by], "limit": pick.randrange(1, 30)}
        yield query


def same_value(ours: object, theirs: object) -> bool:
    if isinstance(ours, int | float) and isinstance(theirs, int | float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-7)
    return ours == theirs


def difference(query: dict, ours: dict, theirs: dict) -> str | None:
    places = [theirs["columns"].index(name) for name in ours["columns"]]
    sides = [ours["rows"], [[row[place] for place in places] for row in theirs["rows"]]]
    if not query.get("order_by"):
        sides = [sorted(rows, key=lambda row: repr(row[: len(query["group_by"])])) for rows in sides]
    for mine, other in zip(*sides, strict=False):
        if not all(map(same_value, mine, other)):
            return f"{mine} against {other}, in {len(sides[0])} rows against {len(sides[1])}"
    return None if len(sides[0]) == len(sides[1]) else f"{len(sides[0])} rows against {len(sides[1])}"


def stated(query: dict, ours: Ours, theirs: dict) -> str | None:
    """The difference in docs/metrics.md that a query may show."""
    reach = Reach(ours.model)
    formulas = [Formulas(new_writer(reach, ours.tables)).of(name) for name in query["metrics"]]
    for formula in formulas:
        formulas += dict(formula.inputs).values() if isinstance(formula, Calculated) else ()
    parts = [each.aggregation for formula in formulas for each in measured_in(formula)]
    is_nested = any(isinstance(formula, Shifted) for formula in formulas)
    is_moved = is_nested or any(each.offset or each.accumulation or each.on_every_period for each in parts)
    names = [name.split("__") for name in query["group_by"]]
    own = [name for name in names if len(name) == 3 and any(name[1] == each.root.time for each in parts)]
    grains = {name[-1] for name in names if name[0] == "metric_time" or name in own}
    overlap = len(grains) > 1 and ("week" in grains or bool(grains & set(reach.spine_grains))) and "day" not in grains
    filtered = {str(hole) for each in query["where"] for hole in template(each).holes}
    root = roots_of(reach, query["metrics"][0])[0]
    items = [reach.item(reference_to(name), root) for name in (*query["group_by"], *filtered)]
    times = [
        [cell for name, cell in zip(theirs["columns"], row, strict=True) if "metric_time" in name]
        for row in theirs["rows"]
    ]
    dimensions = (
        ours.model.models[root.model].dimensions[i.name] for i in items if i.kind == "dimension" and not i.path
    )
    has_window = any(each.expr and template(each.expr).has_window for each in dimensions)
    is_cumulative = any(each.accumulation for each in parts)
    cases = {
        "a snapshot by several grains": len(grains) > 1 and any(each.measure.snapshot for each in parts),
        "the spine by grains that overlap": overlap and is_moved,
        "a cumulative metric at an offset, between times": query.get("start_time")
        and any(each.accumulation and each.offset for each in parts),
        "a cumulative metric filtered to several times": is_cumulative
        and not grains
        and any("metric_time" in name for name in filtered),
        "a slowly changing dimension two joins away": any(
            len(item.path) > 1 and ours.model.models[item.path[-1].model].validity for item in items
        ),
        "an offset in a fiscal grain": any(None in row for row in times)
        and any(isinstance(each.offset, Window) and not each.offset.is_of_calendar for each in parts),
        "a window in a dimension, between times": query.get("start_time") and has_window,
        "a measure's own time dimension": is_moved and own,
        "a filter on a calculation at an offset": is_nested and filtered - set(query["group_by"]),
    }
    return next((case for case, applies in cases.items() if applies), None)


def compare(ours: Ours, theirs: Theirs, count: int, seed: int, record: Path | None) -> int:
    outcomes, agreed = Counter(), []
    for _, query in zip(range(count), generated(ours, random.Random(seed)), strict=False):
        mine, other = ours.ask(query), theirs.ask(query)
        if "error" in other:
            outcomes["both refuse" if "error" in mine else "only MetricFlow refuses"] += 1
            if "error" not in mine:
                print(f"only MetricFlow refuses: {json.dumps(query)}\n    {other['error']}")
        elif found := mine.get("error") or difference(query, mine, other):
            outcomes[kind := f"as stated, {case}" if (case := stated(query, ours, other)) else "different"] += 1
            print(f"{kind}: {json.dumps(query)}\n    {found}")
        else:
            outcomes["same"] += 1
            agreed.append({"query": query, "columns": other["columns"], "rows": other["rows"]})
    if record:
        record.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in agreed))
    print(dict(outcomes))
    return outcomes["different"]


def timed(ours: Ours, theirs: Theirs, path: Path) -> int:
    cases = [json.loads(line) for line in path.read_text().splitlines()]
    with ours.engine.open(ours.tables) as run:
        for place in range(len(ours.tables)):
            run.state([], table=place)
    kinds = {"the whole result, as a job has": True, "without evidence": False, "rows alone": None}
    first: dict[str, list[float]] = {name: [] for name in ("MetricFlow", "the whole result, as a job has")}
    again: dict[str, list[float]] = {name: [] for name in ("MetricFlow", *kinds)}
    wrong = 0
    for case in cases:
        query = {field: case[field] for field in MetricQuery.model_fields}
        runs = [(theirs.ask(query), *(ours.ask(query, evidence=each) for each in kinds.values())) for _ in range(4)]
        for times, reply in zip(first.values(), runs[0], strict=False):
            times.append(reply["seconds"])
        for times, replies in zip(again.values(), zip(*runs[1:], strict=True), strict=True):
            times.append(statistics.median(reply["seconds"] for reply in replies))
        if found := difference(query, runs[0][1], case):
            wrong += 1
            print(f"{case['id']}: {found}")
    print(f"{len(cases) - wrong} of {len(cases)} give the file's rows.")
    for title, seconds in (("a new query on loaded tables", first), ("the same query again", again)):
        print(f"Medians of {title}:")
        medians = {name: statistics.median(times) for name, times in seconds.items()}
        for name, median in medians.items():
            print(f"  {name}: {1000 * median:.1f} ms, {median / medians['MetricFlow']:.2f}")
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("python")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--time", action="store_true")
    parser.add_argument("--record", type=Path, help="write MetricFlow's rows for the queries on which both agree")
    given = parser.parse_args()
    theirs = Theirs(given.folder, given.python)
    with tempfile.TemporaryDirectory() as scratch, theirs.process:
        ours = Ours(given.folder, Path(scratch))
        if given.time:
            sys.exit(bool(timed(ours, theirs, given.folder / "metric_queries.jsonl")))
        sys.exit(bool(compare(ours, theirs, given.count, given.seed, given.record)))


if __name__ == "__main__":
    main()
