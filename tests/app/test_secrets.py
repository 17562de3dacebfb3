"""Sources' URLs and webhook secrets are encrypted with no setting, and a wrong key loses none of them."""

import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa
from standardwebhooks import Webhook
from tests.app.receiver import Receiver
from tests.app.running import refused, serving, until
from tests.app.source_file import source_folder, source_url
from tests.workers.working import worker_of
from typer.testing import CliRunner

from tabletrace.settings import Settings
from tabletrace.store.column_types import now
from tabletrace.store.database import Database
from tabletrace.store.schema import sources, workspaces
from tabletrace.store.sealing import Seal
from tabletrace_app.cli import app

SECRET = "/v1/admin/webhooks/secret"
KEY, OTHER_KEY = "k" * 32, "o" * 32


@pytest.fixture
def start(tmp_path, database_url):
    shared = {"database_url": database_url, "source_folders": [source_folder()]}
    return lambda folder, **settings: serving(tmp_path / folder, **shared, **settings)


def add_source(client):
    reply = client.post("/v1/admin/sources", json={"name": "zoo", "url": source_url()})
    assert reply.json()["encrypted"]
    return reply.headers["location"]


def stored(database_url):
    with closing(Database(database_url)) as database, database.reading() as connection:
        columns = (sources.c.sealed_url, *workspaces.c["webhook_secret", "former_webhook_secret"])
        return [text for column in columns for text in connection.scalars(sa.select(column)) if text]


def test_secrets_in_the_clear_are_encrypted_at_start_and_follow_a_change_of_key(start, tmp_path, database_url):
    current, former = "whsec_" + "A" * 44, "whsec_" + "B" * 44
    with start("data") as client:
        source = add_source(client)
        # As 0.1.0 stored them with no key set.
        with client.store.database.writing() as connection:
            connection.execute(sources.update().values(sealed_url=f"plain:{source_url()}"))
            secrets = {"webhook_secret": current, "former_webhook_secret": former, "webhook_secret_changed_at": now()}
            connection.execute(workspaces.update().values(secrets))
    assert stat.S_IMODE((tmp_path / "data/secret.key").stat().st_mode) == 0o600

    for folder, keys in (("data", []), ("data", [KEY]), ("elsewhere", [OTHER_KEY, KEY]), ("elsewhere", [OTHER_KEY])):
        with start(folder, source_keys=keys) as client:
            assert client.get(f"{source}/tables").json()["items"][0]["name"] == "animals"
            assert client.store.deliveries.secrets("default") == [current, former]
        assert [text[:7] for text in stored(database_url)] == ["aesgcm:"] * 3
        for file in tmp_path.glob("tabletrace.db*"):
            assert not any(text.encode() in file.read_bytes() for text in (current, former, source_url()))
    assert not (tmp_path / "elsewhere/secret.key").exists()


def test_a_process_with_another_key_says_so_and_changes_nothing(start, tmp_path, database_url, caplog):
    with start("first") as client:
        source, secret = add_source(client), client.get(SECRET).json()
    before = stored(database_url)
    assert secret["secret"] not in str(before) and source_url() not in str(before)

    with start("second") as client:
        assert "secrets.key_missing unreadable=2" in caplog.text
        assert client.get("/readyz").json()["down"] == ["secret_key"]
        assert "TABLETRACE_KEY_FILE" in refused(client.get(f"{source}/tables"), 422, "source_key_missing")
        assert "TABLETRACE_KEY_FILE" in refused(client.get(SECRET), 422, "webhook_key_missing")
    assert stored(database_url) == before

    with start("second", key_file=tmp_path / "first/secret.key") as client:
        assert (client.get(SECRET).json(), client.get("/readyz").json()["down"]) == (secret, [])

    # The key is lost for good.
    with start("second") as client:
        assert client.patch(source, json={"url": source_url()}).is_success
        assert client.post(f"{SECRET}/rotate").json() == client.get(SECRET).json() != secret
        assert client.get(f"{source}/tables").is_success and client.get("/readyz").json()["down"] == []


def test_a_worker_with_another_key_leaves_a_webhook_to_one_that_can_sign_it(tmp_path, postgres_url, redis_url):
    shared = {"database_url": postgres_url, "redis_url": redis_url, "webhook_hosts": "127.0.0.1"}
    shared |= {"webhook_retry_seconds": [], "webhook_timeout_seconds": 2, "lease_seconds": 2}

    def deliveries():
        return gateway.get("/v1/admin/webhooks/deliveries").json()["items"]

    with Receiver() as receiver, serving(tmp_path / "gateway", **shared) as gateway:
        secret = gateway.get(SECRET).json()["secret"]
        with worker_of(tmp_path / "stranger", **shared):
            gateway.run(gateway.upload()["id"], webhook_url=receiver.url)
            [left] = until(lambda: [each for each in deliveries() if each["last_error"] and not each["attempts"]])
        assert (left["status"], receiver.received) == ("pending", []) and "TABLETRACE_KEY_FILE" in left["last_error"]

        with worker_of(tmp_path / "worker", key_file=tmp_path / "gateway/secret.key", **shared):
            [sent, *_] = until(lambda: receiver.received)
    assert Webhook(secret).verify(sent.body, sent.headers)["type"] == "job.succeeded"


def test_processes_that_start_together_agree_on_one_key(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        seals = list(pool.map(Seal.from_settings, [Settings(key_file=tmp_path / "keys/secret.key")] * 8))
    assert {seal.open("src_1", seals[0].close("src_1", "secret")) for seal in seals} == {"secret"}
    assert [path.name for path in (tmp_path / "keys").iterdir()] == ["secret.key"]


@pytest.mark.parametrize("content", ["", "short\n"])
def test_a_damaged_key_file_stops_the_start_and_is_left_as_it_is(tmp_path, content):
    (tmp_path / "secret.key").write_text(content)
    ran = CliRunner().invoke(app, ["migrate"], env={"TABLETRACE_DATA_DIR": str(tmp_path)})
    assert (ran.exit_code, (tmp_path / "secret.key").read_text()) == (1, content)
    assert f"the key file {tmp_path / 'secret.key'} must hold" in ran.stderr
