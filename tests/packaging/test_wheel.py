import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import pytest
from tests.app.running import ORDERS, Process, environment

ROOT = Path(__file__).parents[2]
SOURCES = ("src", "app", "workers", "migrations")


def uv(*arguments, cwd=ROOT):
    program = shutil.which("uv", path=os.pathsep.join([str(ROOT / ".tools" / "bin"), os.environ["PATH"]]))
    assert program, "these tests need uv, which `make install` puts in .tools"
    subprocess.run([program, "--quiet", *map(str, arguments)], cwd=cwd, check=True, timeout=600)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder)
    return next(folder.glob("*.whl"))


def test_the_wheel_has_every_file_of_the_packages(wheel):
    expected = {
        path.relative_to(ROOT / source).as_posix()
        for source in SOURCES
        for path in (ROOT / source).glob("tabletrace*/**/*")
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert expected - set(archive.namelist()) == set()
    assert "tabletrace_app/console/static/index.html" in expected


def test_the_wheel_leaves_out_the_trainer_and_its_cases(wheel):
    with zipfile.ZipFile(wheel) as archive:
        paths = [Path(name) for name in archive.namelist()]
        code = "".join(archive.read(path.as_posix()).decode() for path in paths if path.suffix == ".py")
    cases = [path for path in paths if {"training", "synthetic", "written", "cases.jsonl"} & set(path.parts)]
    assert cases == [Path("tabletrace/evaluation/model_check/bundled/cases.jsonl")], "only those of check-model"
    assert re.findall(r"def (?:fit_judge|lessons_of|save_arrays|build_vectors)\b|from training\b", code) == []


def test_the_wheel_asks_and_serves_outside_the_checkout_without_the_development_tools(wheel, tmp_path):
    uv("export", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes", "--output-file", tmp_path / "locked.txt")
    uv("venv", "--python", sys.executable, "env", cwd=tmp_path)
    uv("pip", "install", "--python", "env", "--constraints", "locked.txt", wheel, cwd=tmp_path)
    command = str(tmp_path / "env" / "bin" / "tabletrace")
    (tmp_path / "orders.csv").write_bytes(ORDERS)
    question = "What is the total freight for Germany?"

    asked = subprocess.run([command, "ask", "orders.csv", question, "--json"], cwd=tmp_path, stdout=subprocess.PIPE)
    with Process("serve", "--port", "0", command=(command,), data_dir=tmp_path) as server, server.client() as client:
        job = client.ended(client.submit(client.upload()["id"], question=question))
        console = [client.get(path) for path in ("/", "/console/main.js", "/console/swagger/swagger-ui-bundle.js")]

    assert json.loads(asked.stdout)["values"] == job["result"]["values"] == [15.5]
    assert [reply.status_code for reply in console] == [200] * 3

    (tmp_path / "cases.jsonl").write_text(json.dumps({"tables": ["orders.csv"], "question": question, "answer": 15.5}))
    run = partial(subprocess.run, cwd=tmp_path, env=environment(data_dir=tmp_path), capture_output=True, text=True)
    warmed, trained = run([command, "skills", "warm", "cases.jsonl"]), run([command, "train", "."])

    assert "Found a plan for 1 of 1 cases" in warmed.stdout + warmed.stderr
    assert (trained.returncode, "checkout" in trained.stderr) == (1, True)


def test_the_lock_file_names_only_the_public_index():
    hosts = set(re.findall(r"\w+://[^/\"]*", (ROOT / "uv.lock").read_text(encoding="utf-8")))
    assert hosts == {"https://pypi.org", "https://files.pythonhosted.org"}
