"""Reading a file in a process of its own.

Some parsers hold the interpreter's lock for seconds, and some allocate whatever a file asks for. In a child process
they block nobody, and the operating system holds them to the limits on memory and time.
"""

import json
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from tabletrace.tables.errors import TableError, TableTooLarge
from tabletrace.tables.grid import Upload
from tabletrace.tables.options import Hints, Limits
from tabletrace.tables.parsing import parse
from tabletrace.tables.table import Schema, Table

_INTERPRETER_BYTES = 512 * 2**20


class _Request(BaseModel):
    path: Path
    filename: str
    scratch: Path
    hints: Hints
    limits: Limits
    seconds: float


def parse_in_child(upload: Upload) -> list[Table]:
    seconds = max(upload.deadline - time.monotonic(), 0)
    request = {
        "path": str(upload.path),
        "filename": upload.filename,
        "scratch": str(upload.scratch),
        "hints": upload.hints.model_dump(),
        "limits": upload.limits.model_dump(),
        "seconds": seconds,
    }
    request_path, log_path = upload.new_path(), upload.new_path()
    request_path.write_text(json.dumps(request), encoding="ascii")
    # -P keeps the working folder, which may hold uploads, off the import path.
    command = [sys.executable, "-P", "-m", __name__, str(request_path)]
    tables = []
    last_words = ""
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log) as child,
    ):
        timer = threading.Timer(seconds, child.kill)
        timer.start()
        try:
            assert child.stdout
            for line in child.stdout:
                match json.loads(line) if line.endswith(b"\n") else None:
                    case ["progress", doing, share]:
                        upload.report(doing, share)
                    case ["table", schema, path, digest]:
                        tables.append(Table(Schema.model_validate(schema), Path(path), digest))
                    case ["error", status, code, detail]:
                        raise (TableTooLarge if status == TableTooLarge.status else TableError)(code, detail)
                    case ["crash", message]:
                        last_words = message
                    case ["done"]:
                        return tables
            child.wait()
        finally:
            timer.cancel()
            child.kill()
    if time.monotonic() >= upload.deadline:
        raise upload.too_slow()
    last_words = log_path.read_text(encoding="utf-8", errors="replace") + last_words
    if child.returncode == -signal.SIGKILL or "alloc" in last_words or "MemoryError" in last_words:
        raise upload.too_heavy()
    if child.returncode < 0:
        raise TableError("truncated_file", "The file is damaged: its parser crashed on it.")
    raise RuntimeError(f"The reader's process failed:\n{last_words[-2000:]}")


def _say(*message: object) -> None:
    # One write, because progress is reported from another thread.
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()


def _confine(request: _Request) -> None:
    if sys.platform == "win32":
        return
    import resource

    # The alarm ends this process even when its parent has died.
    signal.alarm(int(request.seconds) + 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        wanted = request.limits.max_memory_bytes + _INTERPRETER_BYTES
        resource.setrlimit(resource.RLIMIT_DATA, (wanted if hard < 0 else min(wanted, hard), hard))


def _main() -> None:
    request = _Request.model_validate(json.loads(Path(sys.argv[1]).read_bytes()))
    _confine(request)
    deadline = time.monotonic() + request.seconds
    upload = Upload(request.path, request.filename, request.scratch, request.hints, request.limits, deadline)
    try:
        tables = parse(replace(upload, progress=lambda doing, share: _say("progress", doing, share)), isolated=True)
    except TableError as error:
        _say("error", error.status, error.code, error.detail)
        return
    except Exception as error:
        # On a full disk, the log cannot take it.
        _say("crash", str(error)[:1000])
        raise
    for table in tables:
        _say("table", table.schema.model_dump(mode="json"), str(table.path), table.content_hash)
    _say("done")


if __name__ == "__main__":
    _main()
