"""How one server wants its chat requests, as learned from what it refuses."""

import json
import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from tabletrace.llm.chat import Message
from tabletrace.llm.strict import StrictSchema

logger = logging.getLogger(__name__)

_OPTIONAL_FIELDS = {
    "chat_template_kwargs": re.compile(r"chat_template_kwargs"),
    "reasoning_effort": re.compile(r"reasoning|think", re.I),
    "temperature": re.compile(r"temperature", re.I),
}
"""Each with the words that refuse it."""
_ABOUT_SCHEMA = re.compile(r"schema|response_format|grammar|contains an invalid argument", re.I)
_SCHEMA_REFUSALS = 3
"""One refusal may come of one table's column names. After this many in a row, a kind of schema is no longer sent."""


@dataclass(frozen=True)
class Chat:
    """What a caller wants of the model."""

    messages: Sequence[Message]
    schema: Mapping[str, JsonValue] | None
    n: int
    temperature: float
    max_tokens: int

    @property
    def kind(self) -> tuple[str, ...]:
        """The schema's outermost fields, which are the same for all tables."""
        fields = (self.schema or {}).get("properties")
        return tuple(fields) if isinstance(fields, dict) else ()

    def with_schema_in_prompt(self) -> "Chat":
        *earlier, last = self.messages
        schema = json.dumps(self.schema, ensure_ascii=False, separators=(",", ":"))
        told = last.model_copy(update={"content": f"{last.content}\n\nReply with JSON that fits this schema: {schema}"})
        return Chat([*earlier, told], None, self.n, self.temperature, self.max_tokens)


@dataclass(frozen=True)
class Request:
    body: dict[str, JsonValue]
    strict: StrictSchema | None


@dataclass
class Dialect:
    """It starts as vLLM's."""

    refused: set[str] = field(default_factory=set)
    """The fields of a request that are left out. `n` is among them if the server only ignores it."""
    is_strict: bool = False
    thinks: bool = False
    """Whether the model thinks although it was asked not to."""
    _schema_refusals: Counter[tuple[str, ...]] = field(default_factory=Counter)

    def request(self, model: str, chat: Chat, thinking_tokens: int, is_ollama: bool) -> Request:
        limit = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        body: dict[str, JsonValue] = {
            "model": model,
            "messages": [message.model_dump() for message in chat.messages],
            "temperature": chat.temperature,
            limit: chat.max_tokens + thinking_tokens,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        if is_ollama:
            body["reasoning_effort"] = "none"
        if chat.n > 1:
            body["n"] = chat.n
        strict = StrictSchema(chat.schema) if chat.schema is not None and self.is_strict else None
        if chat.schema is not None:
            form: dict[str, JsonValue] = (
                {"schema": strict.schema, "strict": True} if strict else {"schema": dict(chat.schema)}
            )
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", **form}}
        return Request({name: value for name, value in body.items() if name not in self.refused}, strict)

    def learns(self, request: Request, complaint: str) -> bool:
        """Whether the next request will differ in what the server complained of."""
        if is_about_schema(request, complaint) and "chat_template_kwargs" not in complaint:
            wants_strict = not self.is_strict and "strict" in complaint
            self.is_strict |= wants_strict
            return wants_strict
        if "max_tokens" in request.body and "max_completion_tokens" in complaint:
            self.thinks = True
            self.refused.add("max_tokens")
            return True
        for name, refusal in _OPTIONAL_FIELDS.items():
            if name in request.body and refusal.search(complaint):
                # A server that refuses vLLM's own field is a hosted one, where a loose schema is only advice.
                self.is_strict |= name == "chat_template_kwargs"
                self.refused.add(name)
                return True
        return False

    def on_trial(self) -> "Dialect":
        """A copy to learn in. An error may only quote the request, so a lesson counts once a reply has borne it out."""
        return replace(self, refused=set(self.refused))

    def adopt(self, trial: "Dialect") -> None:
        if names := trial.refused - self.refused:
            logger.info("model.fields_left_out fields=%s", ",".join(sorted(names)))
        self.refused |= names
        self.is_strict |= trial.is_strict
        self.thinks |= trial.thinks

    def takes_schema(self, chat: Chat) -> bool:
        return self._schema_refusals[chat.kind] < _SCHEMA_REFUSALS

    def note_schema(self, chat: Chat, *, is_taken: bool) -> None:
        self._schema_refusals[chat.kind] = 0 if is_taken else self._schema_refusals[chat.kind] + 1


def is_about_schema(request: Request, complaint: str) -> bool:
    return "response_format" in request.body and bool(_ABOUT_SCHEMA.search(complaint))
