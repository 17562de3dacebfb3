from random import Random

import pytest
from tests.tables.files import read

from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.noise import NOISE, TextTable
from tabletrace.evaluation.noisy_cases import clean_sheets, keeps_answer, noisy_file
from tabletrace.tables.options import NO_HINTS

SHEET = TextTable(["a", "b"], [["1", "x"], ["2", "y"]], ["0", "1"])


@pytest.mark.parametrize(
    ("noise", "noisy"),
    [
        ("shuffle_rows", TextTable(["a", "b"], [["2", "y"], ["1", "x"]], ["1", "0"])),
        ("shuffle_columns", TextTable(["b", "a"], [["x", "1"], ["y", "2"]], ["0", "1"])),
        ("transpose", TextTable(["0", "1"], [["1", "2"], ["x", "y"]], ["a", "b"])),
        ("sequential_names", TextTable(["col_0", "col_1"], SHEET.rows, SHEET.labels)),
        ("shuffle_names", TextTable(["b", "a"], SHEET.rows, SHEET.labels)),
        ("serialise_rows", TextTable(["row"], [["a: 1, b: x"], ["a: 2, b: y"]], SHEET.labels)),
        ("merge_columns", TextTable(["a-----b"], [["1-----x"], ["2-----y"]], SHEET.labels)),
    ],
)
def test_each_operation_does_what_the_paper_describes(noise, noisy):
    assert all(NOISE[noise](SHEET, Random(seed)) == noisy for seed in range(5))


def test_arbitrary_names_depend_on_the_seed_alone():
    one, again, other = (NOISE["arbitrary_names"](SHEET, Random(seed)) for seed in (1, 1, 2))
    assert one == again and one.rows == SHEET.rows and not set(one.columns) & {*other.columns, *SHEET.columns}


@pytest.mark.parametrize(
    ("noise", "note"),
    [("transpose", "transposed"), ("serialise_rows", "rows_unserialised"), ("merge_columns", "columns_unmerged")],
)
def test_the_reader_undoes_a_noisy_file(depots, tmp_path, noise, note):
    file = noisy_file(*clean_sheets(depots, NO_HINTS)[0], noise, 0)
    clean, seen = read(tmp_path, depots.read_bytes()), read(tmp_path, file.content)
    assert (seen.names, seen.rows, file.hints.name) == (clean.names, clean.rows, "depots") and note in seen.notes


def test_a_question_about_row_order_is_not_asked_of_shuffled_rows():
    def kept(noise, question, *tags):
        return keeps_answer(noise, Case(id="", tables=(), question=question, answer=None, tags=list(tags)))

    assert kept("shuffle_rows", "Who won most?") and kept("transpose", "Who is next after Ada?")
    assert not kept("shuffle_rows", "Who is next after Ada?") and not kept("shuffle_rows", "Who opens?", "positional")
