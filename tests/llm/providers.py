"""Stand-ins on loopback for the servers that the tests cannot run.

Each keeps to its provider's documentation, and refuses in the words that the provider's users have reported. None of
this was recorded from a provider.
"""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

KEY = "sesame"
THINKING = 900
"""The tokens that a thinking model spends before its reply."""


class Refusal(Exception):
    def __init__(self, status, body):
        self.status, self.body = status, body


def openai_error(message, param=None, code=None, status=400):
    return Refusal(
        status, {"error": {"message": message, "type": "invalid_request_error", "param": param, "code": code}}
    )


def parts_of(schema):
    yield schema
    for keyword in ("properties", "$defs"):
        for part in schema.get(keyword, {}).values():
            yield from parts_of(part)
    for part in [*schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])]:
        yield from parts_of(part)


def strict_fault(schema, forbidden=()):
    for part in parts_of(schema):
        if not part.keys() & {"type", "anyOf", "$ref"}:
            return "schema must have a 'type' key"
        if "$ref" in part and len(part) > 1:
            return "$ref cannot have keywords"
        if refused := part.keys() & {"oneOf", "allOf", "default", "uniqueItems", *forbidden}:
            return f"'{min(refused)}' is not permitted"
        if "properties" in part and part.get("additionalProperties") is not False:
            return "'additionalProperties' is required to be supplied and to be false"
        if set(part.get("properties", ())) != set(part.get("required", ())):
            return "'required' is required to be supplied and to be an array including every key in properties"
    return None


class Provider:
    """`reply` gives the model's words for a request's body."""

    base, name, context = "/v1", "", 8000

    def __init__(self, reply: Callable[[dict], str]):
        self.reply = reply
        self.accepted, self.refused = [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}{self.base}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def get(self, path, headers):
        if path != f"{self.base.rstrip('/')}/models":
            raise Refusal(404, {"error": {"code": "404", "message": "Resource not found"}})
        return {"object": "list", "data": self.models(headers)}

    def authorise(self, headers):
        if headers.get("Authorization") != f"Bearer {KEY}":
            raise openai_error("Incorrect API key provided.", code="invalid_api_key", status=401)

    def tokens(self, body):
        return sum(len(message["content"]) for message in body["messages"]) // 4

    def completion(self, body, *, n=None, thinking=0, field=None):
        limit = body.get("max_completion_tokens") or body["max_tokens"]
        is_cut = limit <= thinking
        choices = [
            {
                "message": {"content": "" if is_cut else self.reply(body)} | ({field: "Hmm."} if field else {}),
                "finish_reason": "length" if is_cut else "stop",
            }
            for _ in range(n or body.get("n", 1))
        ]
        usage = {"prompt_tokens": self.tokens(body), "completion_tokens": min(limit, thinking + 20) * len(choices)}
        return {"choices": choices, "usage": usage}


class OpenAi(Provider):
    """A reasoning model."""

    name, forbidden = "gpt-5-mini", ()

    def models(self, headers):
        self.authorise(headers)
        return [{"id": name, "owned_by": "system"} for name in ("gpt-4.1", "gpt-5-mini", "whisper-1")]

    def check_name(self, name):
        if name != self.name:
            message = f"The model `{name}` does not exist or you do not have access to it."
            raise openai_error(message, code="model_not_found", status=404)

    def chat(self, body, headers):
        self.authorise(headers)
        self.check_name(body["model"])
        if "chat_template_kwargs" in body:
            message = "Unknown parameter: 'chat_template_kwargs'."
            raise openai_error(message, "chat_template_kwargs", "unknown_parameter")
        if "max_tokens" in body:
            message = "Unsupported parameter: 'max_tokens' is not supported with this model. "
            raise openai_error(f"{message}Use 'max_completion_tokens' instead.", "max_tokens", "unsupported_parameter")
        if body.get("temperature", 1) != 1:
            message = f"Unsupported value: 'temperature' does not support {body['temperature']} with this model. "
            raise openai_error(f"{message}Only the default (1) value is supported.", "temperature", "unsupported_value")
        form = body.get("response_format", {}).get("json_schema", {})
        if form.get("strict") and (fault := strict_fault(form["schema"], self.forbidden)):
            raise openai_error(f"Invalid schema for response_format 'reply': {fault}.", "response_format")
        if self.tokens(body) > self.context:
            message = f"Input tokens exceed the configured limit of {self.context} tokens."
            raise openai_error(message, "messages", "context_length_exceeded")
        reply = self.completion(body, thinking=THINKING)
        reply["usage"]["completion_tokens_details"] = {"reasoning_tokens": THINKING}
        return reply


class Azure(OpenAi):
    """Its list has the models on offer, and not the deployments."""

    base, name = "/openai/v1/", "analyst-prod"
    forbidden = ("minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum")

    def check_name(self, name):
        if name != self.name:
            message = "The API deployment for this resource does not exist."
            raise Refusal(404, {"error": {"code": "DeploymentNotFound", "message": message}})


class AzureDeployment(Azure):
    """The older route, with its address as the portal shows it."""

    base = "/openai/deployments/analyst-prod/chat/completions?api-version=2025-01-01-preview"

    def authorise(self, headers):
        if headers.get("api-key") != KEY:
            raise Refusal(401, {"error": {"code": "401", "message": "Access denied due to invalid subscription key."}})


class Anthropic(Provider):
    base, name = "/v1/", "claude-sonnet-5"

    def error(self, message, status=400):
        kind = {400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error"}[status]
        return Refusal(status, {"type": "error", "error": {"type": kind, "message": message}})

    def models(self, headers):
        if headers.get("x-api-key") != KEY:
            raise self.error("Invalid bearer token", 401)
        if "anthropic-version" not in headers:
            raise self.error("anthropic-version: header is required")
        return [{"id": name, "max_input_tokens": self.context} for name in (self.name, "claude-haiku-4-5-20251001")]

    def chat(self, body, headers):
        self.authorise(headers)
        if body["model"] not in (self.name, "claude-haiku-4-5"):
            raise self.error(f"model: {body['model']}", 404)
        if body.get("n", 1) != 1:
            raise self.error("n: Input should be 1")
        if "temperature" in body:
            raise self.error("`temperature` is deprecated for this model.")
        if form := body.get("response_format", {}).get("json_schema"):
            if "strict" not in form:
                raise self.error("response_format.json_schema.strict: Field required")
            if fault := strict_fault(form["schema"], Azure.forbidden):
                raise self.error(f"response_format.json_schema.schema: {fault}")
            if (unions := sum("anyOf" in part for part in parts_of(form["schema"]))) > 16:
                raise self.error(f"Schemas contains too many parameters with union types ({unions} parameters).")
        if self.tokens(body) > self.context:
            raise self.error(f"prompt is too long: {self.tokens(body)} tokens > {self.context} maximum")
        return self.completion(body)


class Gemini(Provider):
    base, name = "/v1beta/openai/", "gemini-2.5-flash"

    def error(self, message, status=400):
        return Refusal(status, [{"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}])

    def models(self, headers):
        return [{"id": f"models/{name}", "owned_by": "google"} for name in (self.name, "gemini-2.5-pro")]

    def chat(self, body, headers):
        if headers.get("Authorization") != f"Bearer {KEY}":
            raise self.error("API key not valid. Please pass a valid API key.")
        if "chat_template_kwargs" in body:
            raise self.error('Invalid JSON payload received. Unknown name "chat_template_kwargs": Cannot find field.')
        if body["model"].removeprefix("models/") != self.name:
            raise self.error(f"models/{body['model']} is not found for API version v1main", 404)
        if (count := self.tokens(body)) > self.context:
            raise self.error(f"The input token count ({count}) exceeds the maximum number of tokens allowed (8000).")
        reply = self.completion(body, thinking=THINKING)
        usage = reply["usage"]
        usage |= {"total_tokens": count + usage["completion_tokens"], "completion_tokens": 0}
        return reply


class Ollama(Provider):
    """It ignores the key, `n` and `chat_template_kwargs`, thinks unless told not to, and cuts prompts silently."""

    name, is_loaded = "qwen3", False

    def get(self, path, headers):
        if path == "/api/ps":
            return {"models": [{"name": "qwen3:latest", "context_length": self.context}] if self.is_loaded else []}
        return super().get(path, headers)

    def models(self, headers):
        return [{"id": name, "owned_by": "library"} for name in ("qwen3:latest", "gemma3:4b")]

    def tokens(self, body):
        return min(super().tokens(body), self.context)

    def thinks(self, body):
        return body.get("reasoning_effort") != "none"

    def chat(self, body, headers):
        if body["model"] != "qwen3:latest":
            raise openai_error(f"model '{body['model']}' not found", status=404)
        self.is_loaded = True
        return self.completion(body, n=1, **({"thinking": THINKING, "field": "reasoning"} if self.thinks(body) else {}))


class OllamaAlwaysThinking(Ollama):
    def thinks(self, body):
        return True


class Sglang(Provider):
    """With a model that always thinks. It answers to any name."""

    name = "Qwen/Qwen3-4B-Thinking-2507"

    def models(self, headers):
        return [{"id": self.name, "owned_by": "sglang", "max_model_len": self.context}]

    def chat(self, body, headers):
        count, limit = self.tokens(body), f"context length ({self.context} tokens)."
        if count + body["max_tokens"] > self.context:
            message = f"Requested token count exceeds the model's maximum context length of {self.context} tokens."
            message = (
                f"The input ({count} tokens) is longer than the model's {limit}" if count > self.context else message
            )
            raise Refusal(400, {"object": "error", "message": message, "type": "BadRequestError", "code": 400})
        return self.completion(body, thinking=THINKING, field="reasoning_content")


PROVIDERS = [OpenAi, Azure, AzureDeployment, Anthropic, Gemini, Ollama, OllamaAlwaysThinking, Sglang]


def _handler(provider):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self._send(lambda: provider.get(urlsplit(self.path).path, self.headers))

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            route = provider.base if "?" in provider.base else f"{provider.base.rstrip('/')}/chat/completions"

            def chat():
                try:
                    if self.path != route:
                        raise Refusal(404, "404 page not found")
                    reply = provider.chat(body, self.headers)
                except Refusal:
                    provider.refused.append(body)
                    raise
                provider.accepted.append(body)
                return reply

            self._send(chat)

        def _send(self, respond):
            try:
                status, body = 200, respond()
            except Refusal as refusal:
                status, body = refusal.status, refusal.body
            data = json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    return Handler
