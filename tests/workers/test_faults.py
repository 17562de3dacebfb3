import re
import subprocess
import sys
from pathlib import Path

import pytest
from benchmarks.cluster.servers import postgres_tools


def test_no_job_is_lost_or_ended_twice_while_each_fault_strikes(_redis_server):
    """The run starts servers of its own. The fixture only makes it skip along with the other cluster tests."""
    if postgres_tools() is None:
        pytest.skip("PostgreSQL's server programs are not installed")
    run = Path(__file__).parents[2] / "benchmarks/faults.py"
    ended = subprocess.run([sys.executable, run, "--short"], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    # More are sent while a worker has none.
    [accepted] = re.findall(r"Cluster: (\d+) accepted: 0 lost, 0 ended twice", ended.stdout)
    assert int(accepted) >= 145
