"""One OpenAI-compatible chat server, with the differences between such servers evened out."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

import httpx
from pydantic import BaseModel, JsonValue, ValidationError

from tabletrace.llm import wire
from tabletrace.llm.chat import Choice, Completion, Message, ServedModel
from tabletrace.llm.errors import ModelError, ModelNotFound, ModelRejected, ModelUnavailable, PromptTooLong
from tabletrace.llm.tokens import estimate_prompt, estimate_tokens
from tabletrace.llm.transport import Reply, Silent, Transport, Unreachable

ASSUMED_CONTEXT_LENGTH = 4096
"""For a server that does not state one. Ollama is such a server, and silently cuts prompts that are too long."""

_CUT_PROMPT_SHARE = 0.5
"""A server that counts less than this share of our estimate has not read the whole prompt."""

_Body = TypeVar("_Body", bound=BaseModel)


class Away(ModelUnavailable):
    """One try has failed in a way that another try, or another server, may not."""

    def __init__(self, detail: str, *, retry_after: float | None = None, is_silent: bool = False) -> None:
        super().__init__(detail)
        self.retry_after = retry_after
        self.is_silent = is_silent


class ModelServer:
    """Each method tries once."""

    def __init__(
        self, url: str, model: str | None, api_key: str | None, read_timeout: float, context_length: int | None
    ) -> None:
        self._model = model or None
        self._api_key = api_key = (api_key or "").strip()
        if not (api_key.isascii() and api_key.isprintable()):
            raise ValueError("The model's API key may hold only printable ASCII characters.")
        self._read_timeout = read_timeout
        self._context_length = context_length
        self._served: ServedModel | None = None
        self._takes_n = True
        self._takes_template_options = True
        self._transport = Transport(_address(url), api_key, read_timeout)
        self.url = self._transport.url

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def describe(self) -> ServedModel:
        """Asks the server for the model's name and context length."""
        try:
            listed = self._parse(await self._send("GET", "/models"), wire.ModelList).data or []
        except ModelNotFound:
            # Some gateways have no model list, which matters only when no model was named.
            if self._model is None:
                raise
            listed = []
        chosen = self._choose(listed)
        length = self._context_length or chosen.context_length or ASSUMED_CONTEXT_LENGTH
        self._served = ServedModel(chosen.id, length)
        return self._served

    async def served(self) -> ServedModel:
        """As `describe`, but remembered until a call fails in a way that suggests another model was loaded."""
        return self._served or await self.describe()

    async def complete(
        self,
        messages: Sequence[Message],
        schema: Mapping[str, JsonValue] | None,
        n: int,
        temperature: float,
        max_tokens: int,
    ) -> Completion:
        body: dict[str, JsonValue] = {
            "model": (await self.served()).name,
            "messages": [message.model_dump() for message in messages],
            "temperature": temperature,
            "max_tokens": max_tokens,
        }
        if schema is not None:
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": dict(schema)}}
        try:
            # vLLM refuses several replies at temperature 0, where they would all be the same.
            response = await self._post_chat(body, n if temperature > 0 else 1)
        except (ModelNotFound, ModelUnavailable, PromptTooLong):
            self._served = None
            raise
        return _completion(self._parse(response, wire.ChatReply), messages, n)

    async def _post_chat(self, body: Mapping[str, JsonValue], n: int) -> Reply:
        """Sends the request, and learns which of its optional parts this server refuses."""
        extras: dict[str, JsonValue] = {}
        if n > 1 and self._takes_n:
            extras["n"] = n
        if self._takes_template_options:
            extras["chat_template_kwargs"] = {"enable_thinking": False}
        try:
            return await self._send("POST", "/chat/completions", {**body, **extras})
        except ModelRejected as error:
            if "chat_template_kwargs" in extras and "chat_template_kwargs" in error.detail:
                self._takes_template_options = False
                return await self._post_chat(body, n)
            if "n" not in extras:
                raise
        # llama-server refuses more replies than it has slots. If one reply is refused too, `n` was not the cause.
        response = await self._post_chat(body, 1)
        self._takes_n = False
        return response

    async def _send(self, method: str, path: str, body: Mapping[str, JsonValue] | None = None) -> Reply:
        subject = f"The model server at {self.url}"
        try:
            response = await self._transport.send(method, path, body)
        except Silent:
            raise Away(f"{subject} sent nothing for {self._read_timeout:g} seconds", is_silent=True) from None
        except Unreachable as error:
            raise Away(f"{subject} cannot be reached ({error})") from None
        if 200 <= response.status < 300:
            return response
        said = self._without_key(wire.complaint(response))
        if response.status not in (408, 429) and response.status < 500:
            raise wire.refusal(response, said)
        asked = response.retry_after
        raise Away(
            f"{subject} answered HTTP {response.status} ({said})",
            retry_after=float(asked) if asked.isdecimal() else None,
        )

    def _choose(self, listed: Sequence[wire.ListedModel]) -> wire.ListedModel:
        names = ", ".join(model.id for model in listed[:10]) or "none"
        if self._model is None:
            if len(listed) != 1:
                raise ModelNotFound(f"Set TABLETRACE_LLM_MODEL. The models at {self.url} are: {names}.")
            return listed[0]
        if not listed:
            return wire.ListedModel(id=self._model)
        # llama-server answers to any name, so a wrong one has to be caught here. Ollama lists "x" as "x:latest".
        for model in listed:
            if model.id in (self._model, f"{self._model}:latest"):
                return model
        raise ModelNotFound(f"The server at {self.url} has no model {self._model!r}. Its models are: {names}.")

    def _parse(self, response: Reply, shape: type[_Body]) -> _Body:
        try:
            return shape.model_validate_json(response.content)
        except ValidationError:
            said = self._without_key(wire.complaint(response))
            raise ModelError(f"The server at {self.url} does not answer in the OpenAI format: {said!r}") from None

    def _without_key(self, text: str) -> str:
        return text.replace(self._api_key, "***") if self._api_key else text


def _address(url: str) -> httpx.URL:
    problem = "The model URL must look like http://host:port/v1."
    try:
        address = httpx.URL(url.strip())
    except httpx.InvalidURL:
        raise ValueError(problem) from None
    if address.scheme not in ("http", "https") or not address.host:
        raise ValueError(problem)
    return address


def _completion(reply: wire.ChatReply, messages: Sequence[Message], n: int) -> Completion:
    choices = tuple(Choice(c.message.content or "", c.finish_reason == "length") for c in reply.choices[:n])
    usage = reply.usage or wire.ChatUsage()
    estimate = estimate_prompt(messages)
    # Text of digits or of other scripts can take far fewer tokens than estimated, but hardly 6 characters a token.
    least = min(estimate * _CUT_PROMPT_SHARE, sum(len(message.content) for message in messages) / 6)
    if usage.prompt_tokens and usage.prompt_tokens < least:
        raise PromptTooLong(
            f"The model server read {usage.prompt_tokens} tokens of a prompt of about {estimate}. "
            "Raise its context length, and set TABLETRACE_LLM_CONTEXT_LENGTH to match."
        )
    details = usage.prompt_tokens_details
    return Completion(
        choices,
        prompt_tokens=usage.prompt_tokens or estimate,
        cached_tokens=(details.cached_tokens if details else None) or 0,
        completion_tokens=usage.completion_tokens or sum(estimate_tokens(choice.text) for choice in choices),
    )
