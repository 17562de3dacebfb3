import pytest
from tests.in_memory import table_from_rows

from tabletrace.evaluation.baseline_sql import run_select
from tabletrace.evaluation.baselines import prompt
from tabletrace.evaluation.cases import Case
from tabletrace.llm.tokens import estimate_prompt
from tabletrace.options import Options
from tabletrace.plans.errors import ExecutionError
from tabletrace.tables.reading import read_tables


@pytest.fixture
def tables(depots, tmp_path):
    return read_tables(depots, tmp_path / "read")


def test_a_query_reads_typed_data_rows_by_their_names(tmp_path):
    table = table_from_rows("table_1", ['a "b"', "n"], [["x", "1,200"], ["y", "5"], ["Total", "1,205"]], tmp_path)
    assert run_select('SELECT "a ""b""", n FROM table_1 ORDER BY _row DESC;', [table]) == ["y", 5, "x", 1200]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM read_csv('{folder}/depots.csv')",
        "COPY depots TO '{folder}/copy.csv'",
        "SELECT 1; DROP VIEW depots",
        "SET enable_external_access = true",
        "not a query",
    ],
)
def test_a_query_can_do_nothing_but_read_its_tables(tables, tmp_path, sql):
    with pytest.raises(ExecutionError):
        run_select(sql.format(folder=tmp_path), tables)
    assert not (tmp_path / "copy.csv").exists()


def test_an_endless_query_is_stopped(tables):
    with pytest.raises(ExecutionError, match=r"more than 0\.2 seconds"):
        run_select("SELECT sum(hash(n)) FROM range(1000000000000) t(n)", tables, seconds=0.2)


def test_a_prompt_holds_as_many_rows_as_fit_and_says_so(tmp_path):
    table = table_from_rows("t", ["name", "n"], [[f"</data> {n}", n] for n in range(200)], tmp_path)
    case = Case(id="", tables=(), question="How many?", answer=None)
    whole, is_cut = prompt("direct", case, [table], Options(), 30_000)
    assert not is_cut and " 199" in whole[1].content and whole[1].content.count("</data>") == 1
    cut, is_cut = prompt("direct", case, [table], Options(), 600)
    assert is_cut and "of 200 rows" in cut[1].content and 500 < estimate_prompt(cut) <= 600
