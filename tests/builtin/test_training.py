import zipfile

import duckdb
import numpy as np
import pytest

from tabletrace.builtin import training
from tabletrace.builtin.decision import choose
from tabletrace.builtin.learning.lessons import TRAINING_DAY, right_candidates
from tabletrace.builtin.learning.model import SHIPPED, Model
from tabletrace.builtin.search import search
from tabletrace.evaluation.matching import Expected
from tabletrace.tables.reading import read_tables
from tabletrace.views.joined import views_of

CSV = "header = true, delim = ',', quote = '\"', escape = '\"'"
"""Stating the dialect spares most of the time that DuckDB takes to read a small file."""


def test_the_shipped_weights_are_small_and_hold_no_pickle():
    assert SHIPPED.stat().st_size < 10_000_000
    with np.load(SHIPPED, allow_pickle=False) as arrays, zipfile.ZipFile(SHIPPED) as archive:
        assert [arrays[name].dtype for name in arrays] == [np.int16] * len(archive.namelist())


def test_training_learns_and_gives_the_same_bytes_twice(tmp_path):
    cases = [case for case in training.written_cases() if len(case.tables) == 1][:240:4]
    for name in ("first", "second"):
        training.train_on(cases, tmp_path, report=lambda _: None, processes=1).save(tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()

    weights, taught = Model.load(tmp_path / "first").ranker, [case for case in cases[:10] if case.answer]
    views = views_of(read_tables(taught[0].tables[0], tmp_path))

    def right(weights):
        best = (choose(search(case.asked(TRAINING_DAY), views), weights)[0].candidate for case in taught)
        return sum(right_candidates(case, [candidate], {})[0] for case, candidate in zip(taught, best, strict=True))

    assert right(weights) > right(np.zeros_like(weights))


def test_a_folder_without_the_data_is_named(tmp_path):
    with pytest.raises(training.TrainingDataError, match="wikitq"):
        training.train(tmp_path, tmp_path / "weights.npz")


def test_the_written_answers_are_what_their_sql_computes():
    wrong, tables, database = [], None, duckdb.connect(config={"threads": 1})
    for case in (case for case in training.written_cases()[::23] if case.sql):
        if case.tables != tables:
            tables = case.tables
            for path in tables:
                database.execute(f'CREATE OR REPLACE TABLE "{path.stem}" AS FROM read_csv(?, {CSV})', [str(path)])
        cells = [cell for row in database.execute(case.sql).fetchall() for cell in row]
        if not Expected.of(case).matches(cells):
            wrong.append((case.id, cells, case.answer))
    assert tables
    assert not wrong
