"""Records this version as a release that later ones must keep faith with: python -m tests.releases.record

TABLETRACE_TEST_POSTGRES_URL must be set, for the source of a live dataset. The record keeps that URL, so use one with
no password.
"""

import json
import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from tests.app.source_file import source_folder
from tests.postgres import new_database
from tests.releases import interface, stored

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/interface.txt"))


def record(folder: Path, server_url: str) -> None:
    with tempfile.TemporaryDirectory() as data_dir, new_database(server_url) as warehouse_url:
        database, account = stored.make(Path(data_dir), warehouse_url)
    replies = ",\n".join(f"{json.dumps(path)}:{_compact(reply)}" for path, reply in account.pop("replies").items())
    texts = {
        "interface.txt": interface.written(interface.current()),
        "database.sql": database,
        "account.json": json.dumps(account, indent=1, ensure_ascii=False) + "\n",
        "replies.json": f"{{\n{replies}\n}}\n",
    }
    folder.mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_text(text.replace(str(source_folder().resolve()), "/sources"), encoding="utf-8")


def _compact(reply: object) -> str:
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def main() -> None:
    release = version("tabletrace")
    if subprocess.check_output(["git", "tag", "--list", f"v{release}"], cwd=HERE):
        sys.exit(f"{release} has been released, so its record stays as it is. Raise the version in pyproject.toml.")
    if not (server_url := os.environ.get("TABLETRACE_TEST_POSTGRES_URL")):
        sys.exit("Set TABLETRACE_TEST_POSTGRES_URL, for the source of a live dataset.")
    # The shell's settings could name a real database or model.
    for name in [name for name in os.environ if name.upper().startswith("TABLETRACE_")]:
        del os.environ[name]
    os.environ |= {"TABLETRACE_EMBEDDINGS_MODEL": "none", "TABLETRACE_SKILL_STARTER": "false"}
    record(HERE / release, server_url)
    print(f"Wrote {HERE / release}.")


if __name__ == "__main__":
    main()
