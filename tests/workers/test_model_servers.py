"""Choosing and supervising a model server, with a stand-in for it."""

import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from benchmarks.cluster.servers import free_port
from tests.app.running import Process, until
from typer.testing import CliRunner

from tabletrace_app.cli import app
from tabletrace_workers.model_servers import LlamaServer, StartFailed, Vllm, server_for
from tabletrace_workers.supervisor import supervising


def install(program, script):
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)


@pytest.fixture
def starts(tmp_path, monkeypatch):
    """Puts the stand-in on the PATH, and gives what it has noted."""
    notes = tmp_path / "notes"
    for name in ("vllm", "llama-server"):
        install(tmp_path / name, f'exec "{sys.executable}" "{Path(__file__).with_name("fake_vllm.py")}" "$@"')
    notes.touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("FAKE_VLLM_NOTES", str(notes))
    return lambda: [json.loads(line) for line in notes.read_text().splitlines()]


def have_ended(start) -> bool:
    listed = subprocess.run(["ps", "-o", "stat=", "-p", ",".join(map(str, start["pids"]))], capture_output=True)
    return all(state.startswith(b"Z") for state in listed.stdout.split())


def supervise(vllm, meanwhile=lambda: None):
    async def main():
        async with supervising(vllm) as ready:
            await ready
            await asyncio.to_thread(meanwhile)

    asyncio.run(main())


def test_a_server_that_falls_silent_or_dies_is_started_again_and_none_is_left_behind(starts, tmp_path):
    def strike():
        (tmp_path / f"sick-{starts()[0]['pids'][0]}").touch()
        until(lambda: len(starts()) == 2)
        os.kill(starts()[1]["pids"][0], signal.SIGKILL)
        until(lambda: len(starts()) == 3)

    supervise(Vllm(port=free_port(), silent_seconds=0.2, look_seconds=0.02), strike)
    until(lambda: all(map(have_ended, starts())))


def test_a_server_that_cannot_start_is_reported_and_not_retried(starts):
    with pytest.raises(StartFailed, match="exited with status 3 before it was ready"):
        supervise(Vllm(port=free_port(), arguments=("--no-gpu",), look_seconds=0.02))


def test_a_taken_port_is_not_mistaken_for_our_server(starts):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(StartFailed, match="--vllm-port"):
        supervise(Vllm(port=taken.getsockname()[1]))


def test_without_vllm_the_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(StartFailed, match=r"\[gpu\]"):
        Vllm().command()


def test_compose_starts_vllm_as_a_worker_does(starts):
    compose = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", (Path(__file__).parents[2] / "docker-compose.yml").read_text())
    assert [argument for argument in Vllm().command()[2:-2] if argument not in compose] == []


def test_a_worker_uses_its_own_server_and_takes_it_along_when_killed(starts, tmp_path, redis_url):
    port = free_port()
    options = ("--metrics-port=0", "--vllm", "--vllm-model=tiny", f"--vllm-port={port}", "--", "--dtype", "half")
    with Process("worker", *options, data_dir=tmp_path, redis_url=redis_url, worker_slots=1) as worker:
        metrics = re.search(r"http://\S+", worker.greeting)[0]
        is_up = f'tabletrace_model_up{{url="http://127.0.0.1:{port}/v1"}} 1.0'
        until(lambda: is_up in httpx.get(metrics, trust_env=False).text)
        assert "tabletrace_workers " not in httpx.get(metrics, trust_env=False).text

    (start,) = starts()
    until(lambda: have_ended(start))
    assert start["arguments"][:2] == ["serve", "tiny"]
    assert start["arguments"][-4:] == ["--dtype", "half", "--host=127.0.0.1", f"--port={port}"]
    assert start["settings"] == []


@pytest.mark.parametrize(
    ("programs", "model", "outcome"),
    [
        (["nvidia-smi", "vllm", "llama-server"], "Qwen/Qwen3.5-9B", Vllm),
        (["nvidia-smi", "vllm", "llama-server"], "someone/Qwen3.5-9B-GGUF:Q4_K_M", LlamaServer),
        (["nvidia-smi", "llama-server"], "someone/model", LlamaServer),
        (["vllm", "llama-server"], "someone/model", LlamaServer),
        (["nvidia-smi"], "someone/model", r"has a GPU.*\[gpu\]"),
        (["vllm"], "someone/model", "no GPU.*install llama.cpp"),
        ([], "someone/model-GGUF", "no llama-server.*install llama.cpp"),
        (["llama-server"], "lost.gguf", "lost.gguf is not a file"),
    ],
)
def test_the_server_suits_the_host_and_the_model_or_what_is_missing_is_named(
    monkeypatch, tmp_path, programs, model, outcome
):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in programs:
        install(tmp_path / name, "echo GPU 0: a stand-in")
    if isinstance(outcome, str):
        with pytest.raises(StartFailed, match=outcome):
            server_for(model)(model).command()
    else:
        assert server_for(model) is outcome
        assert model in outcome(model).command()


def test_vllm_is_never_left_to_choose_how_many_sequences_it_runs(starts):
    assert "--max-num-seqs=32" in Vllm().command()
    assert "--max-num-seqs=8" in Vllm("another/model", slots=8).command()


def test_serve_starts_a_model_answers_with_it_and_stops_it(starts, tmp_path):
    weights = tmp_path / "tiny.gguf"
    weights.touch()
    options = ("--port=0", f"--model={weights}", f"--model-port={free_port()}", "--", "--threads", "1")
    with Process("serve", *options, data_dir=tmp_path / "data") as service, service.client() as client:
        job = client.ended(client.submit(client.upload()["id"]))
        assert "the stand-in has no model" in job["error"]["detail"]
        assert service.terminate() == 0
    (start,) = starts()
    assert have_ended(start)
    assert start["arguments"][:4] == ["--model", str(weights), "--alias", "tiny.gguf"]
    assert start["arguments"][-6:-2] == ["--threads", "1", "--host", "127.0.0.1"]


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        (["--model=a/b-GGUF", "--", "--no-gpu"], {}, "llama-server exited with status 3"),
        (["--model=a/b-GGUF"], {"TABLETRACE_LLM_URL": "http://model.invalid/v1"}, "only one of them"),
        (["--model=a/b-GGUF"], {"TABLETRACE_REDIS_URL": "redis://queue.invalid"}, "worker --vllm"),
        (["a/b-GGUF"], {}, "need --model"),
    ],
)
def test_serve_says_why_it_cannot_run_a_model(starts, tmp_path, monkeypatch, arguments, settings, message):
    monkeypatch.setattr("tabletrace_app.monitoring.logs.start_log", lambda _: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    command = ["serve", "--port=0", f"--model-port={free_port()}", *arguments]
    outcome = CliRunner().invoke(app, command, env={"TABLETRACE_DATA_DIR": str(tmp_path), **settings})
    assert outcome.exit_code and message in outcome.stderr
