import subprocess
import sys


def test_asking_with_no_model_loads_no_server_client_or_store(tmp_path):
    (tmp_path / "orders.csv").write_text("country,freight\nGermany,11.50\nFrance,32.25\n")
    command = [sys.executable, "-X", "importtime", "-m", "tabletrace_app", "ask", "orders.csv", "total freight"]

    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    loaded = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "43.75" in ran.stdout
    assert "duckdb" in loaded
    assert not loaded & {"httpx", "aiohttp", "fastapi", "sqlalchemy", "onnxruntime", "tabletrace.skills.skill"}
