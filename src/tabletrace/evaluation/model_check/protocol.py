"""Tries what Tabletrace needs of a server, with two short calls."""

import json

from pydantic import BaseModel, JsonValue

from tabletrace.llm.chat import Choice, Message
from tabletrace.llm.client import ModelClient

_SAMPLES = 3
_LEAST_CONTEXT = 8192
_PROMPT = [Message(role="user", content="Name a colour.")]
# The prompt does not lead to this reply, so a model gives it only by way of the schema.
_REPLY = {"hue": "mauve 7"}
_SCHEMA: dict[str, JsonValue] = {
    "type": "object",
    "properties": {"hue": {"enum": [_REPLY["hue"]]}},
    "required": ["hue"],
    "additionalProperties": False,
}


class Finding(BaseModel):
    subject: str
    found: str
    is_sound: bool = True


async def try_protocol(model: ModelClient) -> list[Finding]:
    """Raises ModelError if the server cannot be used at all."""
    first = await model.complete(_PROMPT, _SCHEMA, max_tokens=40)
    sampled = await model.complete(_PROMPT, _SCHEMA, n=_SAMPLES, temperature=0.7, max_tokens=40)
    served, dialects = await model.served(), model.dialects
    refused = {name for dialect in dialects for name in dialect.refused}
    is_obeyed = all(map(_obeys, (*first.choices, *sampled.choices)))
    is_roomy = served.context_length >= _LEAST_CONTEXT
    context = f"{served.context_length:,} tokens" + ("" if is_roomy else ", so prompts show less of the tables")
    if not served.is_length_known:
        context += ", assumed: set TABLETRACE_LLM_CONTEXT_LENGTH"
    findings = [
        Finding(subject="Context", found=context, is_sound=is_roomy),
        Finding(subject="JSON schema", found="obeyed" if is_obeyed else "not obeyed", is_sound=is_obeyed),
        Finding(subject="Several samples", found="in a request each" if "n" in refused else "in one request"),
        Finding(subject="Thinking", found="on, and given room" if any(each.thinks for each in dialects) else "off"),
        Finding(subject="Fields that it refuses", found=", ".join(sorted(refused - {"n"})) or "none"),
    ]
    if len(model.urls) > 1:
        states = await model.probe()
        findings.append(Finding(subject="Servers", found=f"{sum(states)} of {len(states)} up", is_sound=all(states)))
    return findings


def _obeys(choice: Choice) -> bool:
    try:
        return bool(json.loads(choice.text) == _REPLY)
    except ValueError:
        return False
