"""What an import takes from the server itself: its time zone, and its certificate."""

import ssl
import subprocess
from dataclasses import replace

import pytest
from tests.app.running import refused, serving
from tests.conftest import _do_without
from tests.sources.asking import answer, imported
from tests.sources.own_servers import issue, own_server, program


@pytest.fixture(scope="module", params=["postgresql", "mysql"])
def server(request, pytestconfig):
    needed = {"postgresql": "postgres", "mysql": "mariadbd"}[request.param]
    if not program(needed):
        _do_without(pytestconfig, f"install {needed}")
    with own_server(request.param) as found:
        yield found


@pytest.fixture(scope="module")
def service(server, tmp_path_factory):
    [host] = server[0].allowed["source_hosts"]
    with serving(
        tmp_path_factory.mktemp("data"), source_hosts=[host, host.replace("localhost", "127.0.0.1")]
    ) as client:
        yield client


def test_an_import_uses_the_databases_own_time_zone(server, service):
    database = server[0]
    database.run(
        f"CREATE TABLE sales (sold_at {'timestamptz' if database.kind == 'postgresql' else 'TIMESTAMP'}, amount INT)",
        "INSERT INTO sales VALUES ('2024-01-15 12:00', 1), ('2024-01-31 23:30', 100), ('2024-07-31 23:30:00', 1000)",
    )
    query = "SELECT CAST(sold_at AS DATE) AS day, amount FROM sales WHERE sold_at < '2024-02-01' ORDER BY 1"

    table = imported(service, database, table="sales")
    queried = imported(service, database, query=query, name="january")

    assert answer(service, "What is the total amount in January 2024?", table) == [101]
    assert answer(service, "What is the total amount in July 2024?", table) == [1000]
    assert service.get(f"/v1/tables/{queried}/rows").json()["items"] == [["2024-01-15", 1], ["2024-01-31", 100]]
    [note] = service.get(f"/v1/tables/{table}").json()["notes"]
    assert note["message"].endswith(("America/Los_Angeles.", "PST.", "PDT."))


def register(service, database, mode="verify-full"):
    return service.post("/v1/admin/sources", json={"name": "shop", "url": f"{database.url}?sslmode={mode}"})


@pytest.fixture
def trust(server, monkeypatch):
    """Stands a file or a folder in for the system's certificates."""

    def install(cafile=None, capath=None):
        if server[0].kind == "postgresql":
            # Not through the environment, which the OpenSSL in psycopg's wheel would read by itself.
            paths = ssl.get_default_verify_paths()._replace(cafile=cafile, capath=capath)
            monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
        else:
            monkeypatch.setenv("SSL_CERT_FILE", str(cafile or "/nowhere"))
            monkeypatch.setenv("SSL_CERT_DIR", str(capath or "/nowhere"))

    return install


def test_verify_full_finds_the_systems_file_of_certificates(server, service, trust):
    database, authority = server
    trust(cafile=authority)

    assert register(service, database).status_code == 201
    by_address = replace(database, url=database.url.replace("localhost", "127.0.0.1"))
    assert "match" in refused(register(service, by_address), 502, "source_unreachable")


def test_verify_full_finds_the_systems_folder_of_certificates(server, service, trust, tmp_path, pytestconfig):
    database, authority = server
    openssl = program("openssl") or _do_without(pytestconfig, "install openssl")
    (tmp_path / "ours.pem").write_bytes(authority.read_bytes())
    subprocess.run([openssl, "rehash", tmp_path], check=True)
    trust(capath=tmp_path)

    assert register(service, database).status_code == 201


def test_verify_full_refuses_another_authority(server, service, trust, tmp_path):
    trust(cafile=issue(tmp_path))

    assert "certificate verify failed" in refused(register(service, server[0]), 502, "source_unreachable")
    assert register(service, server[0], "require").status_code == 201


@pytest.mark.parametrize("mode", ["verify-ca", "verify-full"])
def test_the_operators_file_takes_the_place_of_the_systems(server, trust, tmp_path, mode):
    database, authority = server
    trust(cafile=issue(tmp_path))

    table = replace(database, url=f"{database.url}?sslmode={mode}").read(
        tmp_path, query="SELECT 1", source_ca_file=authority
    )

    assert table.schema.row_count == 1
