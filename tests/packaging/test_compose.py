"""docker-compose.yml as Compose itself renders it, which needs no Docker engine."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from tests.conftest import _do_without

from tabletrace.settings import Settings

ROOT = Path(__file__).parents[2]
OURS = ("gateway", "worker")


@pytest.fixture
def render(pytestconfig, tmp_path):
    def works(command):
        return shutil.which(command[0]) and not subprocess.run([*command, "version"], capture_output=True).returncode

    compose = next(filter(works, (["docker", "compose"], ["docker-compose"])), None)
    compose = compose or _do_without(pytestconfig, "install Docker Compose")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)

    def render(dot_env):
        """With no flag and no variable of the shell's, as in the manual's command for an upgrade."""
        if dot_env:
            (tmp_path / ".env").write_text(dot_env)
        shell = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        rendered = subprocess.check_output([*compose, "config", "--format", "json"], cwd=tmp_path, env=shell)
        return json.loads(rendered)["services"]

    return render


def test_the_urls_in_dot_env_reach_the_gateway_and_the_workers(render):
    urls = {
        "TABLETRACE_DATABASE_URL": "postgresql://shop:p%40ss@db.example.com/shop?sslmode=require",
        "TABLETRACE_REDIS_URL": "rediss://cache.example.com:6380/2",
        "TABLETRACE_LLM_URL": "http://one.example.com/v1,http://two.example.com/v1",
    }
    services = render("".join(f"{name}={url}\n" for name, url in urls.items()))
    assert [{name: services[each]["environment"][name] for name in urls} for each in OURS] == [urls] * 2


@pytest.mark.parametrize("dot_env", ["", "TABLETRACE_DATABASE_URL=\nTABLETRACE_REDIS_URL=\n"])
def test_by_default_they_use_the_servers_beside_them_and_share_one_lasting_key_file(render, dot_env):
    services = render(dot_env)
    assert "vllm" not in services
    for each in OURS:
        environment = services[each]["environment"]
        assert environment["TABLETRACE_DATABASE_URL"] == "postgresql://tabletrace@postgres/tabletrace"
        assert environment["TABLETRACE_REDIS_URL"] == "redis://redis:6379/0"
        folder = str(Path(environment["TABLETRACE_KEY_FILE"]).parent)
        assert [volume["source"] for volume in services[each]["volumes"] if volume["target"] == folder] == ["keys"]
        # A new volume takes its owner from the image's folder.
        assert re.search(rf"install -d -o tabletrace .* {folder}\b", (ROOT / "docker/Dockerfile").read_text())


def test_the_manuals_dot_env_keeps_vllm_with_as_many_sequences_as_the_workers_expect(render):
    manual = (ROOT / "docs/deploying.md").read_text(encoding="utf-8")
    [dot_env] = re.findall(r"```ini\n(COMPOSE_PROFILES.*?)```", manual, re.DOTALL)

    services = render(dot_env)
    assert services["worker"]["environment"]["TABLETRACE_LLM_URL"] == "http://vllm:8000/v1"
    assert f"--max-num-seqs={Settings().llm_slots}" in services["vllm"]["command"]

    services = render(dot_env + "TABLETRACE_LLM_SLOTS=8\n")
    assert services["worker"]["environment"]["TABLETRACE_LLM_SLOTS"] == "8"
    assert "--max-num-seqs=8" in services["vllm"]["command"]
