"""Runs every block of the walks that start a service of their own. test_examples.py has the spreadsheet's."""

import os
import shutil
import sys
import sysconfig
from contextlib import ExitStack
from dataclasses import replace

import pytest
from benchmarks.cluster.servers import free_port
from tests.app.running import Process
from tests.docs.pages import ROOT, WALKS
from tests.docs.terminal import Terminal, make_clone
from tests.sources.databases import Database


@pytest.fixture
def walk(tmp_path, monkeypatch, pytestconfig):
    """Runs a page with some of its text replaced. A block that ends in `&` starts the service, on a free port."""

    def run(page, replacements):
        assert [old for old in replacements if old not in page.text] == []
        terminal = Terminal(make_clone(tmp_path), monkeypatch, pytestconfig)
        with ExitStack() as running:
            for example in page.examples:
                code = example.code
                for old, new in replacements.items():
                    code = code.replace(old, new)
                if code.endswith("&\n"):
                    script = f"cd '{tmp_path}' && exec env {code[:-2]} --port 0"
                    service = running.enter_context(Process(command=("bash", "-c", script)))
                    running.callback(service.terminate)
                    terminal.use_service(running.enter_context(service.client()).base_url.netloc.decode())
                else:
                    terminal.check(replace(example, code=code))

    return run


def test_the_warehouse_walk_runs_on_postgresql(walk, postgres_url):
    [host] = Database("postgresql", postgres_url).allowed["source_hosts"]
    replacements = {"postgresql://$USER@127.0.0.1:5432/shop": postgres_url, "=127.0.0.1:5432": f"={host}"}
    walk(WALKS["warehouse"], replacements)


def test_the_gpu_walk_runs_with_a_scripted_model(walk, tmp_path, monkeypatch):
    if shutil.which("vllm", path=sysconfig.get_path("scripts")):
        pytest.skip("this environment's real vLLM would be started")
    programs = {
        "nvidia-smi": "echo GPU 0: scripted",
        "vllm": f'cd "{ROOT}" && exec "{sys.executable}" -m tests.docs.scripted_vllm "$@"',
    }
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    port = free_port()
    replacements = {
        "tabletrace serve": f"tabletrace serve --model-port {port}",
        # Too few questions to store a calibration, which would withhold all that this model says.
        "tabletrace check-model": f"tabletrace check-model --url http://127.0.0.1:{port}/v1 --questions 2",
    }
    walk(WALKS["gpu"], replacements)
