import json

import typer
from typer.testing import CliRunner

from tabletrace_app.commands.inspect import inspect


def run(*arguments):
    app = typer.Typer()
    app.command()(inspect)
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_inspect_shows_columns_and_notes_with_cells_as_plain_text(tmp_path):
    path = tmp_path / "permits.csv"
    path.write_text("Permit,Issued\n[red]\x1b[2J,01/02/2024\nP2,03/04/2024\n")
    output = run(path).output
    assert "permits: 2 rows, 2 columns" in output and "day_first=true" in output
    assert "[red]" in output and "\x1b[2J" not in output
    described = json.loads(run(path, "--json", "--day-first").stdout)
    assert (described["rows"][1], described["notes"]) == (["P2", "2024-04-03"], [])


def test_inspect_names_the_cause_of_a_failure(tmp_path):
    (tmp_path / "empty.csv").touch()
    for name, cause in (("empty.csv", "The file is empty"), ("absent.csv", "cannot read")):
        result = run(tmp_path / name)
        assert result.exit_code == 1 and cause in result.stderr


def test_inspect_says_what_the_data_means(tmp_path):
    path = tmp_path / "charges.csv"
    path.write_text("Amount,Currency\n5.00,USD\n7.50,EUR\n")
    assert "Amount is in the currency that Currency names" in run(path).output
    assert json.loads(run(path, "--json").stdout)["semantic_model"]["measures"][0]["is_money"]
