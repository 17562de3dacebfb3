"""Runs the manual's examples as a reader would, and compares what they print with what the page shows."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout

import pytest
from tests.app.running import PATIENCE, serving
from tests.docs.pages import PAGES, README, ROOT

from tabletrace.settings import Settings
from tabletrace_app.startup.examples import load_example_dataset, load_examples

ADDRESS = re.compile(r"(localhost|127\.0\.0\.1):8000")
SHOWING = [page for page in PAGES if any(example.output for example in page.examples)]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A folder with what the examples use of a clone."""
    folder = tmp_path_factory.mktemp("clone")
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / ".venv").symlink_to(sys.prefix)
    (folder / ".curlrc").write_text("fail-with-body\nnoproxy = *\n")
    return folder


@pytest.fixture(scope="module")
def address(clone):
    """Of a service with the example tables. It runs in this process, which spares a second one its imports."""
    with serving(clone / ".data") as service:
        table_ids = load_examples(clone / "examples", Settings(data_dir=clone / ".data"), service.store)
        load_example_dataset(clone / "examples", table_ids, service.store)
        yield service.base_url.netloc.decode()


class Terminal:
    """Runs one page's blocks in turn. A shell variable lasts from one to the next."""

    def __init__(self, folder, config):
        self.folder, self.config, self.variables = folder, config, {}

    def sh(self, code):
        for program in ("curl", "jq"):
            if program in code and not shutil.which(program):
                (pytest.fail if self.config.getoption("--require-services") else pytest.skip)(f"install {program}")
        names = re.findall(r"^(\w+)=", code, re.MULTILINE)
        script = code + "".join(f'printf %s "${name}" > .{name}\n' for name in names)
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            env={**os.environ, **self.variables, "CURL_HOME": str(self.folder)},
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )
        if done.returncode == 0:
            self.variables |= {name: (self.folder / f".{name}").read_text() for name in names}
        return done.returncode, done.stdout, done.stderr

    def python(self, code):
        with redirect_stdout(io.StringIO()) as printed:
            exec(code, {})
        return 0, printed.getvalue(), ""


def shortened(real, shown):
    """The real value, less what the shown one leaves out: other fields, and the text behind each `…`."""
    if isinstance(real, dict) and isinstance(shown, dict):
        return {name: shortened(real[name], shown[name]) for name in shown if name in real}
    if isinstance(real, list) and isinstance(shown, list) and len(real) == len(shown):
        return list(map(shortened, real, shown))
    if isinstance(real, str) and isinstance(shown, str):
        return shown if re.fullmatch(".*".join(map(re.escape, shown.split("…"))), real, re.DOTALL) else real
    return real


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


@pytest.mark.parametrize("page", SHOWING, ids=str)
def test_the_examples_print_what_the_page_shows(page, clone, address, monkeypatch, pytestconfig):
    monkeypatch.chdir(clone)
    terminal = Terminal(clone, pytestconfig)
    for example in page.examples:
        if not (example.output or ("curl" in example.code and ADDRESS.search(example.code))):
            continue
        status, printed, complaint = getattr(terminal, example.language)(ADDRESS.sub(address, example.code))
        shows_an_error = '"code":' in (example.output or "")
        assert (status != 0) == shows_an_error, f"{example.code}\n{printed}\n{complaint}"
        if example.output:
            read = json.loads if example.output_language == "json" else str.strip
            shown = read(example.output)
            assert shortened(read(printed), shown) == shown, example.code
