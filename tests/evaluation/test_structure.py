import json
from random import Random
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.scripted_model import ScriptedModel

from tabletrace.evaluation.noise import NOISE, TextTable
from tabletrace.evaluation.structure.replies import read_table
from tabletrace.evaluation.structure.tasks import TASKS, Transformation, written
from tabletrace.tables.formats import TableFormat

FORMATS = get_args(TableFormat)
SHEET = TextTable(
    ["name", "n", "x"], [['A, "a" | <b>', "7", "1.50"], ["Bo", "7", ""], ["Cy", "9", "2.25"]], ["0", "1", "2"]
)


@pytest.mark.parametrize("format", FORMATS)
def test_a_right_transformation_scores_one_in_every_format_under_every_noise(format):
    for sheet in (SHEET, *(noise(SHEET, Random(0)) for noise in NOISE.values())):
        for task in ("reconstruction", "transpose", "reorder"):
            item = TASKS[task](sheet, format, Random(0))
            table = written(item.wanted, format)
            assert item.score(table) == item.score(f"Here it is:\n```text\n{table}\n```\nDone.") == 1
            assert item.score("I cannot do that") == 0


def test_cell_f1_counts_cells_by_their_place():
    item = Transformation("", TextTable(["a", "b"], [["1", "x"], ["2", "y"]], ["0", "1"]), "csv")
    assert item.score("a,b\n1.0,x\n2,y") == 1
    assert item.score(",a,b\n0,1,x") == pytest.approx(2 / 3)
    assert item.score(",b,a\n0,x,1\n1,y,2") == 0


def test_a_lookup_takes_any_place_that_holds_the_value():
    sheet = TextTable(["a", "b"], [["7", "7"], ["7", ""]], ["0", "1"])
    rows, columns = (TASKS[task](sheet, "csv", Random(0)) for task in ("row_lookup", "column_lookup"))
    assert [rows.score(reply) for reply in ("0", '"1".', "2", "0 or 2")] == [1, 1, 0, 0]
    assert [columns.score(reply) for reply in ("a", "`B`", "c")] == [1, 1, 0]


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [(["1", "-2"], "int64"), (["1", ""], "float64"), (["True", "false"], "bool"), (["1", "007"], "object")],
)
def test_the_data_type_is_the_one_that_pandas_would_give(cells, dtype):
    sheet = TextTable(["a"], [[cell] for cell in cells], ["0", "1"])
    assert TASKS["data_type"](sheet, "json", Random(0)).accepted == [dtype]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*"{}[]\"',:|\t\n\r\0\\-1a", "<tr>", "<td>", "```", "None", '"a": ', "9" * 5000])))
def test_any_reply_is_read_without_an_error(pieces):
    for format in FORMATS:
        assert all(isinstance(cell, str) for row in read_table(format, "".join(pieces)) for cell in row)


def test_the_study_covers_every_format_noise_and_task_and_names_the_best(tabletrace, depots, tmp_path):
    def script(request, _):
        return "object" if request.text.startswith("{") else "no idea"

    with ScriptedModel(script) as model:
        run = tabletrace("formats", depots, "--tests", 1, "--rows", 3, "--concurrency", 4, llm_url=model.url)
    assert "does best with table_format=json" in run.stdout
    assert not any("response_format" in request.body for request in model.requests)
    cells = json.loads((tmp_path / "tabletrace-formats/report.json").read_text())["cells"]
    assert len({(cell["format"], cell["noise"], cell["task"]) for cell in cells}) == len(model.requests) == 8 * 9 * 7
    assert {(cell["format"], cell["task"]) for cell in cells if cell["score"]["percent"]} == {("json", "data_type")}
    assert "<svg" in (tmp_path / "tabletrace-formats/report.html").read_text()
