"""Runs the manual's examples as a reader would, and compares what they print with what the page shows."""

import pytest
from tests.app.running import serving
from tests.docs.pages import PAGES, README, WALKS
from tests.docs.terminal import ADDRESS, Terminal, make_clone, shortened

from tabletrace.settings import Settings
from tabletrace_app.startup.examples import load_example_dataset, load_examples

SHOWING = [page for page in PAGES if page not in WALKS.values() and any(example.output for example in page.examples)]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return make_clone(tmp_path_factory.mktemp("clone"))


@pytest.fixture(scope="module")
def address(clone):
    """Of a service with the example tables. It runs in this process, which spares a second one its imports."""
    with serving(clone / ".data") as service:
        table_ids = load_examples(clone / "examples", Settings(data_dir=clone / ".data"), service.store)
        load_example_dataset(clone / "examples", table_ids, service.store)
        yield service.base_url.netloc.decode()


def test_a_shown_reply_may_leave_things_out_but_not_change_them():
    real = {"id": "job_1", "values": [1, 2], "more": True}
    shown = {"id": "job_…", "values": [1, 2]}
    assert shortened(real, shown) == shown
    for wrong in ({"id": "tbl_…"}, {"id": "job"}, {"values": [1]}, {"values": [1, 3]}, {"other": None}):
        assert shortened(real, wrong) != wrong


def test_the_readme_shows_the_output_of_a_request_and_of_a_command():
    assert [example.code.split()[0] for example in README.examples if example.output] == [
        "curl",
        ".venv/bin/tabletrace",
    ]


@pytest.mark.parametrize("page", [*SHOWING, WALKS["spreadsheet"]], ids=str)
def test_the_examples_print_what_the_page_shows(page, clone, address, monkeypatch, pytestconfig):
    terminal = Terminal(clone, monkeypatch, pytestconfig)
    terminal.use_service(address)
    for example in page.examples:
        if page in WALKS.values() or example.output or ("curl" in example.code and ADDRESS.search(example.code)):
            terminal.check(example)
