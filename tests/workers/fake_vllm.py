"""Stands in for vLLM or llama-server. It has an engine process, and notes each start where FAKE_VLLM_NOTES says."""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

notes = Path(os.environ["FAKE_VLLM_NOTES"])


class Handler(BaseHTTPRequestHandler):
    error_message_format = "%(message)s"

    def do_GET(self) -> None:
        body = json.dumps({"data": [{"id": sys.argv[2]}]}).encode()
        self.send_response(500 if notes.with_name(f"sick-{os.getpid()}").exists() else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_error(400, "the stand-in has no model")

    def log_message(self, *_: object) -> None:
        pass


if "--no-gpu" in sys.argv:
    sys.exit(3)
server = HTTPServer(("127.0.0.1", int(sys.argv[-1].removeprefix("--port="))), Handler)
engine = subprocess.Popen(["sleep", "600"])
settings = [name for name in os.environ if name.startswith("TABLETRACE_")]
with notes.open("a") as file:
    print(json.dumps({"pids": [os.getpid(), engine.pid], "arguments": sys.argv[1:], "settings": settings}), file=file)
server.serve_forever()
