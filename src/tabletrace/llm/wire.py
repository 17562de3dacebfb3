"""The bodies that servers send, reduced to the parts that we read."""

import json
import re

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from tabletrace.llm.errors import KeyRefused, ModelError, ModelNotFound, ModelRejected, PromptTooLong
from tabletrace.llm.thinking import after_thinking
from tabletrace.llm.transport import Reply

_TOO_LONG = re.compile(
    r"exceed_context_size|context_length_exceeded|context (size|window|length)|maximum (model|input|prompt) length"
    r"|exceeds the maximum (allowed length|number of tokens)|prompt is too long",
    re.I,
)
_QUOTED_CHARACTERS = 300


class ListedModel(BaseModel):
    id: str
    running_length: int | None = Field(None, validation_alias=AliasChoices("max_model_len", AliasPath("meta", "n_ctx")))
    """From vLLM, SGLang and llama-server."""
    offered_length: int | None = Field(
        None, validation_alias=AliasChoices("max_input_tokens", "context_length", "context_window")
    )
    """From some hosted services."""

    @property
    def context_length(self) -> int | None:
        return self.running_length or self.offered_length or None

    @property
    def is_self_hosted(self) -> bool:
        return self.running_length is not None


class ModelList(BaseModel):
    data: list[ListedModel] | None


class _LoadedModel(BaseModel):
    name: str
    context_length: int | None = None


class LoadedModels(BaseModel):
    """Ollama's /api/ps."""

    models: list[_LoadedModel] | None


class _Message(BaseModel):
    content: str | None = None
    reasoning: object = None
    reasoning_content: object = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None

    @property
    def text(self) -> str:
        return self.message.content or ""

    @property
    def is_cut_off(self) -> bool:
        return self.finish_reason == "length"

    @property
    def shows_thinking(self) -> bool:
        is_apart = bool(self.message.reasoning or self.message.reasoning_content)
        return is_apart or after_thinking(self.text) != self.text or (self.is_cut_off and not self.text)


class _PromptDetails(BaseModel):
    cached_tokens: int | None = None


class _CompletionDetails(BaseModel):
    reasoning_tokens: int | None = None


class ChatUsage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    completion_tokens_details: _CompletionDetails | None = None

    @property
    def unlisted_tokens(self) -> int:
        """Gemini counts its thinking only in the total."""
        if not (self.total_tokens and self.prompt_tokens):
            return 0
        return max(0, self.total_tokens - self.prompt_tokens - (self.completion_tokens or 0))

    @property
    def shows_thinking(self) -> bool:
        details = self.completion_tokens_details
        return bool(self.unlisted_tokens or (details and details.reasoning_tokens))


class ChatReply(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: ChatUsage | None = None

    @property
    def shows_thinking(self) -> bool:
        return any(choice.shows_thinking for choice in self.choices) or bool(self.usage and self.usage.shows_thinking)


def complaint(response: Reply, api_key: str) -> str:
    """The server's own words for an error, on one short line and without the key."""
    try:
        body = json.loads(response.content)
    except ValueError:
        body = response.text
    if isinstance(body, list) and len(body) == 1:
        # Gemini's errors come in a list.
        (body,) = body
    for key in ("error", "message", "detail"):
        if isinstance(body, dict) and body.get(key):
            body = body[key]
    said = str(body).replace(api_key, "***") if api_key else str(body)
    return " ".join(said.split())[:_QUOTED_CHARACTERS]


def may_pass(response: Reply) -> bool:
    """Whether the same request may succeed later. OpenAI answers 429 for an account with no credit, too."""
    is_busy = response.status in (408, 429) or response.status >= 500
    return is_busy and "insufficient_quota" not in response.text


def refusal(response: Reply, said: str) -> ModelError:
    """The error for a response that a retry would not change."""
    status = response.status
    if status in (401, 403):
        return KeyRefused(status)
    if status == 404:
        return ModelNotFound(
            f"The model server answered 404: {said} "
            "Check TABLETRACE_LLM_MODEL, and that TABLETRACE_LLM_URL ends in /v1."
        )
    if status == 413 or _TOO_LONG.search(response.text):
        return PromptTooLong(f"The prompt does not fit the model's context: {said}")
    return ModelRejected(f"The model server refused the request (HTTP {status}): {said}")
