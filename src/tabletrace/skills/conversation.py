"""How the Mentor and the Curator talk to the model, and the check on the rules that it writes."""

import re
from importlib.resources import files
from string import Template
from typing import TypeVar

from pydantic import BaseModel, JsonValue

from tabletrace.lexicon.words import stems
from tabletrace.llm.chat import Message
from tabletrace.llm.client import ModelClient
from tabletrace.reasoning.quoting import inert
from tabletrace.reasoning.replies import BadReply, object_of, read_json

RULE_CHARACTERS = 480

_Reply = TypeVar("_Reply", bound=BaseModel)
_REPLY_TOKENS = 400
_LEAST_RULE_WORDS = 6
_PLACEHOLDER = re.compile(r"\b(?:text|number|date|duration|flag|new|value|table)_\d")


class StagedChat:
    """Each stage appends to the last, so a server's prefix cache covers all but the newest request."""

    def __init__(self, model: ModelClient, system: str) -> None:
        self._model = model
        self._messages = [Message(role="system", content=system)]

    @property
    def asked(self) -> str:
        return "\n".join(message.content for message in self._messages if message.role != "assistant")

    async def ask(self, request: str, shape: type[_Reply], fields: dict[str, JsonValue]) -> _Reply:
        self._messages.append(Message(role="user", content=request))
        completion = await self._model.complete(self._messages, object_of(fields, [*fields]), max_tokens=_REPLY_TOKENS)
        reply = read_json(completion.choices[0], shape, "what was asked for")
        self._messages.append(Message(role="assistant", content=inert(reply.model_dump_json(), 2000)))
        return reply


def fill(template: str, **values: object) -> str:
    text = files("tabletrace.skills").joinpath("prompts", f"{template}.txt").read_text(encoding="utf-8")
    return Template(text.rstrip("\n")).substitute(values)


def checked_rule(rule: str, prompts: str, most: int = RULE_CHARACTERS) -> str:
    """Small models often hand back a piece of their prompt."""
    if len(stems(rule)) < _LEAST_RULE_WORDS or _PLACEHOLDER.search(rule):
        raise BadReply("the rule says too little without its attempt")
    phrases = _phrases(rule)
    if 2 * len(phrases & _phrases(prompts)) > len(phrases):
        raise BadReply("the rule repeats the prompt")
    return inert(rule, most)


def _phrases(text: str) -> set[tuple[str, ...]]:
    said = stems(text)
    return {said[start : start + 4] for start in range(len(said) - 3)}
