"""The bodies that vLLM, llama-server and Ollama send, reduced to the parts that we read."""

import json
import re

from pydantic import BaseModel, Field

from tabletrace.llm.errors import ModelError, ModelNotFound, ModelRejected, PromptTooLong
from tabletrace.llm.transport import Reply

_TOO_LONG = re.compile(
    r"exceed_context_size|context_length_exceeded|maximum (context|model|input) length|context (size|window)", re.I
)
_QUOTED_CHARACTERS = 300


class _Meta(BaseModel):
    n_ctx: int | None = None


class ListedModel(BaseModel):
    id: str
    max_model_len: int | None = None
    meta: _Meta | None = None

    @property
    def context_length(self) -> int | None:
        return self.max_model_len or (self.meta.n_ctx if self.meta else None)


class ModelList(BaseModel):
    data: list[ListedModel] | None


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _PromptDetails(BaseModel):
    cached_tokens: int | None = None


class ChatUsage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None


class ChatReply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: ChatUsage | None = None


def complaint(response: Reply) -> str:
    """The server's own words for an error, on one short line."""
    try:
        body = json.loads(response.content)
    except ValueError:
        body = response.text
    for key in ("error", "message", "detail"):
        if isinstance(body, dict) and body.get(key):
            body = body[key]
    return " ".join(str(body).split())[:_QUOTED_CHARACTERS]


def refusal(response: Reply, said: str) -> ModelError:
    """The error for a response that a retry would not change."""
    status = response.status
    if status in (401, 403):
        return ModelRejected(f"The model server refused the API key (HTTP {status}). Check TABLETRACE_LLM_API_KEY.")
    if status == 404:
        return ModelNotFound(
            f"The model server answered 404: {said} "
            "Check TABLETRACE_LLM_MODEL, and that TABLETRACE_LLM_URL ends in /v1."
        )
    if status == 413 or _TOO_LONG.search(response.text):
        return PromptTooLong(f"The prompt does not fit the model's context: {said}")
    return ModelRejected(f"The model server refused the request (HTTP {status}): {said}")
