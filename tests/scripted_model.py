"""An OpenAI-compatible model server on loopback whose replies come from a script.

with ScriptedModel([step("filter", condition="region = 'North'"), step("select", columns=["rep"], last=True)]) as model:
    client = ModelClient(model.url)
"""

import json
import select
import socket
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Http:
    """A whole response, in place of a completion."""

    status: int
    body: Any = ""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CutOff:
    """A completion that ran into the token limit."""

    text: str


@dataclass(frozen=True)
class Stall:
    """No response, until the client hangs up or the server closes."""


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    headers: dict[str, str]

    @property
    def messages(self) -> list[dict[str, str]]:
        return self.body["messages"]

    @property
    def replies(self) -> list[str]:
        """What the model has said so far in this conversation."""
        return [message["content"] for message in self.messages if message["role"] == "assistant"]

    @property
    def text(self) -> str:
        return "\n".join(message["content"] for message in self.messages)


Reply = str | dict[str, Any] | Http | CutOff | Stall
Script = Sequence[Reply] | Callable[[Request, int], Reply]


def step(operator: str, *, last: bool = False, assumption: str | None = None, **arguments: Any) -> dict[str, Any]:
    """A reply that proposes one step."""
    reply = {"step": {"operator": operator, **arguments}, "last": last}
    return reply if assumption is None else {**reply, "assumption": assumption}


def plan(*steps: dict[str, Any], **fields: Any) -> dict[str, Any]:
    """A reply that proposes a whole plan, made of replies that `step` gave."""
    return {**fields, "steps": [each["step"] for each in steps]}


def decline(lacks: str) -> dict[str, Any]:
    return step("decline", lacks=lacks, last=True)


def in_order(*replies: Reply) -> Script:
    """A script that gives its replies one after another whatever is asked, and then repeats the last."""
    waiting = list(replies)
    return lambda request, sample: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class ScriptedModel:
    """A list scripts one conversation: the reply is chosen by how many turns have passed, and the last repeats.

    A function gets the request and the sample's place among the `n` that were asked for.
    """

    def __init__(self, script: Script, *, models: Any = None, ignores_n: bool = False, port: int = 0) -> None:
        self.script = script
        self.models = models or {"data": [{"id": "scripted", "max_model_len": 32768}]}
        self.ignores_n = ignores_n
        self.requests: list[Request] = []
        self.stalled = threading.Event()
        self.hung_up = threading.Event()
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def respond(self, request: Request) -> Http | Stall:
        with self._lock:
            self.requests.append(request)
            choices = []
            for sample in range(1 if self.ignores_n else request.body.get("n", 1)):
                reply = self._next(request, sample)
                if isinstance(reply, Http | Stall):
                    return reply
                choices.append(_choice(reply, sample))
        written = sum(len(choice["message"]["content"]) for choice in choices)
        usage = {"prompt_tokens": len(request.text) // 4, "completion_tokens": written // 4}
        return Http(200, {"object": "chat.completion", "choices": choices, "usage": usage})

    def stall(self, connection: socket.socket) -> None:
        self.stalled.set()
        while not self._closing.is_set():
            if select.select([connection], [], [], 0.02)[0]:
                self.hung_up.set()
                return

    def _next(self, request: Request, sample: int) -> Reply:
        if callable(self.script):
            return self.script(request, sample)
        return self.script[min(len(request.replies), len(self.script) - 1)]


def _choice(reply: str | dict[str, Any] | CutOff, index: int) -> dict[str, Any]:
    text = reply.text if isinstance(reply, CutOff) else reply if isinstance(reply, str) else json.dumps(reply)
    reason = "length" if isinstance(reply, CutOff) else "stop"
    return {"index": index, "message": {"role": "assistant", "content": text}, "finish_reason": reason}


def _handler(model: ScriptedModel) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path == "/health":
                self._send(Http(200))
            elif urlsplit(self.path).path != "/v1/models":
                self._send(Http(404, {"detail": "Not Found"}))
            else:
                self._send(model.models if isinstance(model.models, Http) else Http(200, model.models))

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if urlsplit(self.path).path != "/v1/chat/completions":
                self._send(Http(404, {"detail": "Not Found"}))
            elif isinstance(response := model.respond(Request(body, dict(self.headers))), Stall):
                model.stall(self.connection)
            else:
                self._send(response)

        def _send(self, response: Http) -> None:
            data = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
            try:
                self.send_response(response.status)
                for name, value in {"Content-Type": "application/json", **response.headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)
            except ConnectionError:
                model.hung_up.set()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    return Handler
