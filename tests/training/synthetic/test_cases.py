import csv
import json
import re
from collections import Counter
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import pytest

from training.synthetic.cases import write_cases
from training.synthetic.families.catalogue import FAMILIES

COUNT = 2500


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("synthetic"), seed=5, count=COUNT).parent


@pytest.fixture(scope="module")
def cases(folder):
    return [json.loads(line) for line in (folder / "cases.jsonl").read_text(encoding="utf-8").splitlines()]


def contents(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def records(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_seed_decides_every_byte(tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        write_cases(tmp_path / name, seed, 90)
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")


def test_a_count_below_one_is_refused(tmp_path):
    with pytest.raises(ValueError, match="at least 1"):
        write_cases(tmp_path, 1, 0)


def test_there_are_as_many_cases_as_asked_each_with_its_own_id(cases):
    assert len(cases) == len({case["id"] for case in cases}) == COUNT


def test_answers_are_what_the_sql_gives_on_the_files_with_detected_types(folder, cases):
    database, loaded = duckdb.connect(config={"threads": 1}), None
    for case in (case for case in cases[::4] if case["sql"]):
        if case["tables"] != loaded:
            loaded = case["tables"]
            for table in loaded:
                database.execute(
                    f'CREATE OR REPLACE TABLE "{Path(table).stem}" AS FROM read_csv(?, header = true)',
                    [str(folder / table)],
                )
        rows = database.execute(case["sql"]).fetchall()
        assert {len(row) for row in rows} == {case["width"]}
        width, answer = case["width"], case["answer"]
        expected = [answer[start : start + width] for start in range(0, len(answer), width)]
        got = [[as_text(cell) for cell in row] for row in rows]
        expected = [[as_text(cell) for cell in row] for row in expected]
        assert got == expected if "ordered" in case["tags"] else sorted(got) == sorted(expected), case


def as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    is_number = isinstance(cell, int | float | Decimal) or re.fullmatch(r"-?[\d.]+(e[-+]\d+)?", str(cell))
    return f"{round(float(str(cell)), 7) + 0:.7g}" if is_number else str(cell)


def test_counts_under_one_filter_agree_with_counting_by_hand(folder, cases):
    checked = 0
    for case in cases:
        if found := re.fullmatch(r"""SELECT count\(\*\) FROM "\w+" WHERE "([^"]+)" = '([^']+)'""", case["sql"] or ""):
            rows = records(folder / case["tables"][0])
            assert case["answer"] == [str(sum(row[found[1]] == found[2] for row in rows))]
            checked += 1
    assert checked > 20


def test_a_top_row_is_never_tied(folder, cases):
    checked = 0
    for case in cases:
        if found := re.fullmatch(
            r'SELECT "[^"]+" FROM "\w+" ORDER BY "([^"]+)" DESC NULLS LAST LIMIT 1', case["sql"] or ""
        ):
            cells = [row[found[1]] for row in records(folder / case["tables"][0])]
            numbers = sorted(float(cell) for cell in cells if re.fullmatch(r"-?[\d.]+", cell))
            if numbers:
                assert numbers[-1] > numbers[-2]
                checked += 1
    assert checked > 10


def test_no_template_syntax_is_left_in_a_question(cases):
    leftovers = re.compile(r"[{}\[\]|~^]|<\w+>|\bNone\b|  ")
    assert [case["question"] for case in cases if leftovers.search(case["question"])] == []


def test_the_mix_is_about_half_everyday_and_a_tenth_unanswerable(cases):
    tags = Counter(tag for case in cases for tag in case["tags"])
    assert 0.45 < tags["everyday"] / COUNT < 0.62
    assert 0.03 < tags["no-column"] / COUNT < 0.07
    assert 0.03 < tags["no-entity"] / COUNT < 0.07
    assert sum(case["answer"] is None for case in cases) == tags["no-column"] + tags["no-entity"]


def test_claims_are_about_half_true(cases):
    verdicts = Counter(case["answer"][0] for case in cases if case["task"] == "verify")
    assert set(verdicts) == {"yes", "no"}
    assert 0.35 < verdicts["yes"] / verdicts.total() < 0.65


def test_every_family_is_asked(cases):
    assert {case["family"] for case in cases} == {family.name for family in FAMILIES}


def test_a_relative_date_comes_with_today(cases):
    relative = [case for case in cases if re.search(r"\b(last|this) (month|quarter|year)\b", case["question"])]
    assert relative
    assert all(date.fromisoformat(case["today"]) for case in relative)


def test_some_tables_are_small_enough_to_paste(folder, cases):
    tables = [records(folder / table) for table in {case["tables"][0] for case in cases if len(case["tables"]) == 1}]
    assert 0.05 < sum(len(rows) <= 25 and len(rows[0]) <= 5 for rows in tables) / len(tables) < 0.4
