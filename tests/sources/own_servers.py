"""Servers of a test module's own, for settings that belong to a whole server: its certificate and its time zone."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
import pymysql
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from tests.app.running import until
from tests.sources.databases import Database

ZONE = "America/Los_Angeles"

# PostgreSQL refuses to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


def program(name: str) -> str | None:
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders))


def issue(folder: Path) -> Path:
    """Writes a new authority's certificate, which it returns, and one from it for `localhost`, with its key."""
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("authority", "localhost")}
    names = {name: x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]) for name in keys}
    now, signer = datetime.now(UTC), keys["authority"]
    for name, key in keys.items():
        is_authority = key is signer
        usage = x509.KeyUsage(True, False, False, False, False, is_authority, is_authority, False, False)
        certificate = (
            x509.CertificateBuilder(names["authority"], names[name], key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=1))
            .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
            .add_extension(usage, critical=True)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
            .sign(signer, hashes.SHA256())
        )
        (folder / f"{name}.pem").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (folder / "key.pem").touch(0o600)
    (folder / "key.pem").write_bytes(keys["localhost"].private_bytes(*form))
    return folder / "authority.pem"


@contextmanager
def own_server(kind: str) -> Iterator[tuple[Database, Path]]:
    """An empty database at `localhost`, in `ZONE` and with TLS, and the certificate of its authority."""
    with tempfile.TemporaryDirectory() as name:
        folder, data = Path(name), Path(name, "data")
        authority = issue(folder)
        data.mkdir(0o700)
        for path in (folder, *folder.iterdir()) if _USER else ():
            shutil.chown(path, _USER)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        options = {"user": _USER, "cwd": folder, "env": {**os.environ, "TZ": ZONE}, "stdout": subprocess.DEVNULL}
        if kind == "postgresql":
            initdb = [program("initdb"), data, "--username=owner", "--auth=trust", "--encoding=UTF8", "--locale=C"]
            subprocess.run([*initdb, "--no-sync"], check=True, **options)
            command = [program("postgres"), "-D", data, "-p", str(port), "-h", "127.0.0.1", "-k", folder, "--fsync=off"]
            command += ["--ssl=on", f"--ssl_cert_file={folder}/localhost.pem", f"--ssl_key_file={folder}/key.pem"]
            first = "postgres"
        else:
            command = [program("mariadbd"), "--no-defaults", f"--datadir={data}", f"--socket={folder}/socket"]
            command += ["--bind-address=127.0.0.1", f"--port={port}", "--skip-grant-tables"]
            command += [
                "--innodb-log-file-size=8M",
                f"--ssl-cert={folder}/localhost.pem",
                f"--ssl-key={folder}/key.pem",
            ]
            first = "information_schema"
        server_url = f"{kind}://owner@localhost:{port}"
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as server:

            def is_ready() -> bool:
                assert server.poll() is None, "the server did not start"
                with suppress(psycopg.OperationalError, pymysql.OperationalError):
                    return bool(Database(kind, f"{server_url}/{first}").run("SELECT 1"))
                return False

            try:
                until(is_ready)
                if kind == "mysql":
                    Database(kind, f"{server_url}/{first}").run("CREATE DATABASE shop")
                yield Database(kind, f"{server_url}/{'shop' if kind == 'mysql' else first}"), authority
            finally:
                server.terminate()
