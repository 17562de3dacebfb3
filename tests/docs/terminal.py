"""A reader's terminal, in which the manual's examples are run."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import redirect_stdout

import pytest
from tests.app.running import PATIENCE
from tests.docs.pages import ROOT

ADDRESS = re.compile(r"(localhost|127\.0\.0\.1):8000")


def make_clone(folder):
    """Gives a folder what the examples use of a clone."""
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / ".venv").symlink_to(sys.prefix)
    (folder / ".curlrc").write_text("fail-with-body\nnoproxy = *\n")
    return folder


class Terminal:
    """Runs one page's blocks in turn, with the virtual environment active. A variable lasts from one to the next."""

    def __init__(self, folder, monkeypatch, config):
        self.folder, self.config, self.export, self.address = folder, config, monkeypatch.setenv, None
        monkeypatch.chdir(folder)
        monkeypatch.delenv("TABLETRACE_API_KEY", raising=False)
        self.export("CURL_HOME", str(folder))
        self.export("TABLETRACE_DATA_DIR", str(folder / ".data"))
        self.export("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    def use_service(self, address):
        """It takes the place of the one at port 8000."""
        self.address = address
        self.export("TABLETRACE_URL", f"http://{address}")

    def check(self, example):
        code = ADDRESS.sub(lambda _: self.address, example.code)
        status, printed, complaint = getattr(self, example.language)(code)
        shows_an_error = '"code":' in (example.output or "")
        assert (status != 0) == shows_an_error, f"{code}\n{printed}\n{complaint}"
        if example.output:
            read = json.loads if example.output_language == "json" else str.strip
            shown = read(example.output)
            assert shortened(read(printed), shown) == shown, f"{code}\n{printed}"

    def sh(self, code):
        for program in ("curl", "jq"):
            if program in code and not shutil.which(program):
                (pytest.fail if self.config.getoption("--require-services") else pytest.skip)(f"install {program}")
        names = re.findall(r"^(?:export )?(\w+)=", code, re.MULTILINE)
        script = code + "".join(f'printf %s "${name}" > .{name}\n' for name in names)
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )
        if done.returncode == 0:
            for name in names:
                self.export(name, (self.folder / f".{name}").read_text())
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
