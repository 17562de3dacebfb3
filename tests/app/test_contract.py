"""Schemathesis sends generated requests to every route: none gets a 5xx, and no reply breaks the OpenAPI document.

With TABLETRACE_TEST_EXAMPLES=100 the run is longer, takes fresh cases, and adds the boundary and stateful phases.
"""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

from tests.app.fixtures import make_fixtures
from tests.app.receiver import Receiver
from tests.app.running import serving
from tests.app.source_file import source_folder

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
)


def configuration(ids):
    """Most requests name things that exist, so that they get past the 404."""
    lines = ["auth.auto-signup = false", "analysis.constants.enabled = false"]
    lines += [f"dictionaries.{name}.values = {json.dumps([value])}" for name, value in ids.items()]
    bound = {**{f"path.{name}": name for name in ids}, "body.table_ids[*]": "table_id"}
    lines += [f'parameters."{place}" = {{dictionary = "{name}", probability = 0.8}}' for place, name in bound.items()]
    # It would otherwise find its own key in the list and revoke it, and meet only 401s from then on.
    lines += ["[[operations]]", 'include-operation-id = "revoke_key"', f'parameters.key_id = "{ids["key_id"]}"']
    return "\n".join(lines)


def test_no_generated_request_gets_a_server_error_or_a_reply_that_breaks_the_schema(tmp_path, postgres_url):
    if examples := os.environ.get("TABLETRACE_TEST_EXAMPLES"):
        extent = ["--max-examples", examples, "--continue-on-failure"]
    else:
        extent = ["--max-examples", "3", "--seed", "7", "--phases", "fuzzing", "--no-shrink"]
    with (
        Receiver() as receiver,
        serving(
            tmp_path,
            database_url=postgres_url,
            webhook_hosts=f"127.0.0.1:{receiver.server_port}",
            source_folders=[source_folder()],
        ) as service,
    ):
        admin = service.acting_as("default")
        (tmp_path / "schemathesis.toml").write_text(configuration(make_fixtures(admin, service, receiver.url)))
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.base_url}/openapi.json", *extent]
        command += ["--checks", ",".join(CHECKS), "--header", f"Authorization: {admin.headers['Authorization']}"]
        command += ["--suppress-health-check", "all", "--request-timeout", "90", "--report-junit-path", "report.xml"]

        run = subprocess.run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"})

        assert run.returncode == 0
        assert admin.get("/v1/me").status_code == 200
        paths = service.get("/openapi.json").json()["paths"]
    tried = {case.get("name") for case in ElementTree.parse(tmp_path / "report.xml").iter("testcase") if not len(case)}
    assert tried >= {f"{method.upper()} {path}" for path in paths for method in paths[path]}
