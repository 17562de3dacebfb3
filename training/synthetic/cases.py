"""Writes invented tables and a `cases.jsonl` of questions about them, each answered by running its SQL."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import cycle, islice
from pathlib import Path
from random import Random

import duckdb

from tabletrace.plans.sql import quoted
from training.synthetic import noise, sentences, tables
from training.synthetic.families.catalogue import FAMILIES, Family
from training.synthetic.phrases import Unsuitable
from training.synthetic.scene import Scene, require
from training.synthetic.schema import TEMPORAL, domains
from training.synthetic.tables import Instance
from training.synthetic.views import View, literal, view_of

CASES_PER_TABLE = 68
CASES_PER_JOIN = 12
CASES_PER_TINY_TABLE = 36
CASES_PER_BARE_TABLE = 6
BARE_SHARE = 0.8
"""Of the single tables, those that are asked about once more with only a column or two of numbers."""
TINY_SHARE = 0.1
"""Of the single-table domains that are not always tiny."""
TRAPS = {"": 88, "no-column": 6, "no-entity": 6}
MOST_ROWS = 60
TRIES = 6
"""Draws of one family before another is tried."""


@dataclass(frozen=True)
class Case:
    id: str
    tables: Sequence[str]
    question: str
    answer: Sequence[str] | None
    kind: str
    tags: Sequence[str]
    width: int
    task: str
    today: str | None
    domain: str
    family: str
    sql: str | None


def write_cases(folder: Path, seed: int, count: int) -> Path:
    """Writes `count` cases, the same ones for the same seed, and returns the path of their file."""
    if count < 1:
        raise ValueError(f"count must be at least 1, not {count}")
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "cases.jsonl"
    with path.open("w", encoding="utf-8") as file, duckdb.connect(config={"threads": 1}) as database:
        # On a few hundred rows the optimizer takes longer than the query.
        database.execute("PRAGMA disable_optimizer")
        for case in islice(_all_cases(folder, seed, database), count):
            fields = {name: value for name, value in vars(case).items() if value or name != "today"}
            file.write(json.dumps(fields, ensure_ascii=False) + "\n")
    return path


def _all_cases(folder: Path, seed: int, database: duckdb.DuckDBPyConnection) -> Iterator[Case]:
    order = Random(seed).sample(domains(), len(domains()))
    for number, domain in enumerate(cycle(order)):
        rng = Random(f"{seed}/{number}")
        is_tiny = domain.spec.has("tiny") or (len(domain.tables) == 1 and rng.random() < TINY_SHARE)
        instance = tables.invent(rng, domain, is_tiny=is_tiny)
        files = _store(instance, folder / "tables" / f"{number:04}", database)
        paths = [file.relative_to(folder).as_posix() for file in files]
        count = CASES_PER_TINY_TABLE if is_tiny else CASES_PER_TABLE + CASES_PER_JOIN * (len(files) - 1)
        yield from islice(_cases(rng, instance, database, paths, f"synthetic-{number:04}"), count)
        if len(files) == 1 and rng.random() < BARE_SHARE and (bare := tables.only_figures(rng, instance)):
            (file,) = _store(bare, folder / "tables" / f"{number:04}-bare", database)
            cases = _cases(rng, bare, database, [file.relative_to(folder).as_posix()], f"synthetic-{number:04}-bare")
            yield from islice(cases, CASES_PER_BARE_TABLE)


def _store(instance: Instance, folder: Path, database: duckdb.DuckDBPyConnection) -> list[Path]:
    """Answers come from the files as written, not from the cells that they were written from."""
    files = []
    for sheet in instance.sheets.values():
        files.append(tables.write_csv(sheet, instance.style, folder))
        types = ", ".join(f"{literal(c.header)}: '{tables.sql_type(c, instance.style)}'" for c in sheet.columns)
        dates = instance.style.dates if any(c.spec.kind == "date" for c in sheet.columns) else "%Y-%m-%d"
        database.execute(
            f"CREATE OR REPLACE TABLE {quoted(sheet.name)} AS FROM read_csv({literal(str(files[-1]))}, "
            f"header = true, auto_detect = false, dateformat = '{dates}', columns = {{{types}}})"
        )
    return files


def _today(rng: Random, views: Sequence[View]) -> date:
    dated = [f for view in views for f in view.fields if f.kind in TEMPORAL and not f.spec.has("after")]
    days = [cell for field in dated for cell in field.values if isinstance(cell, date)]
    return max(days, default=date(2025, 6, 1)) + timedelta(rng.choice([1, 1, 2, 3, 6, 12]))


def _cases(
    rng: Random, instance: Instance, database: duckdb.DuckDBPyConnection, paths: Sequence[str], prefix: str
) -> Iterator[Case]:
    views = [view_of(instance, sheet) for sheet in instance.sheets.values()]
    odds = [1 + 3 * len(view.joins) for view in views]
    today, asked = _today(rng, views), set[str]()
    failures = Counter[str]()
    while True:
        trap = rng.choices(list(TRAPS), list(TRAPS.values()))[0]
        family = rng.choices(FAMILIES, [family.weight for family in FAMILIES])[0]
        for _ in range(TRIES if failures[family.name] < 4 else 1):
            scene = Scene(rng, rng.choices(views, odds)[0], views, database, today, trap)
            try:
                case = _case(scene, family, paths, f"{prefix}-{len(asked):02}")
            except Unsuitable:
                continue
            if case.question.lower() not in asked:
                asked.add(case.question.lower())
                failures[family.name] = 0
                yield case
                break
        else:
            failures[family.name] += 1


def _case(scene: Scene, family: Family, paths: Sequence[str], case_id: str) -> Case:
    draft = family.draft(scene)
    require(bool(scene.trap) == bool(scene.bait))
    is_join = " JOIN " in draft.sql or "join" in scene.tags
    require(is_join or not scene.view.joins or scene.chance(0.4))
    rows = scene.run(draft.sql)
    require(0 < len(rows) <= MOST_ROWS and not any(None in row for row in rows))
    question = noise.roughen(scene, sentences.compose(scene, draft).text, is_claim=draft.is_claim)
    require(" " in question and scene.bait.lower()[:-1] in question.lower())
    tags = set(scene.tags)
    if scene.trap:
        tags = {scene.trap} | (tags & {"relative-date"})
    else:
        is_simple = len(scene.used) < 4 and tags.isdisjoint(_ADVANCED) and not is_join and not draft.is_claim
        marks = {"everyday": family.is_everyday and is_simple, "ordered": draft.ordered, "join": is_join}
        tags |= {tag for tag, holds in marks.items() if holds}
    return Case(
        id=case_id,
        tables=paths,
        question=question,
        answer=None if scene.trap else [_text(cell) for row in rows for cell in row],
        kind="unanswerable" if scene.trap else "claim" if draft.is_claim else family.kind,
        tags=sorted(tags),
        width=1 if scene.trap else len(rows[0]),
        task="verify" if draft.is_claim else "answer",
        today=str(scene.today) if "relative-date" in tags else None,
        domain=scene.view.instance.domain.spec.key,
        family=family.name,
        sql=None if scene.trap else draft.sql,
    )


_ADVANCED = frozenset({"derived", "ratio", "column-comparison", "above-average", "row-comparison"})


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return f"{round(float(cell), 9):.14g}" if isinstance(cell, float | Decimal) else str(cell)
