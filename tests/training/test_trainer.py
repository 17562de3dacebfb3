import json
import subprocess
import zipfile
from datetime import datetime

import duckdb
import numpy as np
from tests.app.running import TABLETRACE

from tabletrace.builtin.learning.decision import choose
from tabletrace.builtin.learning.judge import Verdict
from tabletrace.builtin.learning.model import SHIPPED, Model
from tabletrace.builtin.search import search
from tabletrace.evaluation.candidates import TRAINING_DAY, right_candidates
from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.matching import Expected
from tabletrace.tables.reading import read_tables
from tabletrace.views.joined import views_of
from training import trainer
from training.arrays import save_model
from training.held_out import held_out_table
from training.lessons import Trial

CSV = "header = true, delim = ',', quote = '\"', escape = '\"'"
"""Stating the dialect spares most of the time that DuckDB takes to read a small file."""


def test_the_shipped_weights_are_small_and_hold_no_pickle():
    assert SHIPPED.stat().st_size < 10_000_000
    with np.load(SHIPPED, allow_pickle=False) as arrays, zipfile.ZipFile(SHIPPED) as archive:
        assert [arrays[name].dtype for name in arrays] == [np.int16] * len(archive.namelist())


def test_training_learns_and_gives_the_same_bytes_twice(tmp_path):
    cases = [case for case in trainer.written_cases() if len(case.tables) == 1][:240:4]
    said = []
    for name in ("first", "second"):
        save_model(trainer.train_on(cases, tmp_path, {"written": cases}, said.append, processes=1), tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert said[-1].splitlines()[-1].split()[:2] == ["written", "60"]

    weights, taught = Model.load(tmp_path / "first").ranker, [case for case in cases if case.answer][:40]
    views = {case.tables: views_of(read_tables(case.tables[0], tmp_path)) for case in taught[::4]}
    taught = [case for case in taught if case.tables in views]

    def right(weights):
        best = (choose(search(case.asked(TRAINING_DAY), views[case.tables]), weights)[0].candidate for case in taught)
        return sum(right_candidates(case, [candidate], {})[0] for case, candidate in zip(taught, best, strict=True))

    assert right(weights) > right(np.zeros_like(weights))


def test_a_folder_without_the_data_is_named(tmp_path):
    ran = subprocess.run([*TABLETRACE, "train", ".", "--out", "new.npz"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 1
    assert f"The data folder has no {tmp_path / 'wikitq'}" in ran.stderr


def test_spider_is_optional_and_each_database_is_held_out_whole(tmp_path):
    assert trainer.spider_cases(tmp_path) == []
    lines = [{"question": "How many?", "answer": 1, "tables": [f"tables/farm/{name}.csv"]} for name in "abcdefgh"]
    (tmp_path / "spider").mkdir()
    (tmp_path / "spider" / "train.jsonl").write_text("\n".join(map(json.dumps, lines)))

    cases = trainer.spider_cases(tmp_path)

    assert (len(cases), len(set(map(trainer.fold_of, cases)))) == (8, 1)


def test_an_answer_to_an_unanswerable_case_is_served_wrong_and_a_case_without_candidates_is_not_right():
    answers = [["1"], ["1"], None, ["1"], ["1"]]
    cases = [Case(id=str(at), tables=(), question="?", answer=answer) for at, answer in enumerate(answers)]
    verdicts = [(Verdict.RIGHT, 0.95), (Verdict.RIGHT, 0.6), (Verdict.UNANSWERABLE, 0.75), (Verdict.WRONG, 0.5)]
    rated = [(Trial(case, None, verdict), sure) for case, (verdict, sure) in zip(cases, verdicts, strict=False)]

    line = held_out_table({"written": cases, "spider": []}, rated).splitlines()[-1]

    assert " ".join(line.split()) == "written 5 50.0 40.0 / 40.0 40.0 / 20.0 20.0 / 20.0 20.0 / 0.0 20.0 / 0.0"


def test_the_written_answers_are_what_their_sql_computes():
    wrong, tables, database = [], None, duckdb.connect(config={"threads": 1})
    for case in (case for case in trainer.written_cases()[::61] if case.sql):
        if case.tables != tables:
            tables = case.tables
            for path in tables:
                # An untidy table has a twin with plain values, on which its SQL was run.
                path = clean if (clean := path.parent / "clean" / path.name).exists() else path
                database.execute(f'CREATE OR REPLACE TABLE "{path.stem}" AS FROM read_csv(?, {CSV})', [str(path)])
        cells = [cell for row in database.execute(case.sql).fetchall() for cell in row]
        cells = [cell.isoformat() if isinstance(cell, datetime) else cell for cell in cells]
        if not Expected.of(case).matches(cells):
            wrong.append((case.id, cells, case.answer))
    assert tables
    assert not wrong
