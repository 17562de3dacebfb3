"""One OpenAI-compatible chat server, with the differences between such servers evened out."""

import asyncio
from dataclasses import replace

from tabletrace.llm import wire
from tabletrace.llm.chat import Choice, Completion, ServedModel
from tabletrace.llm.cuts import Cuts
from tabletrace.llm.dialect import Chat, Dialect, Request, is_about_schema
from tabletrace.llm.endpoint import Endpoint
from tabletrace.llm.errors import KeyRefused, ModelNotFound, ModelRejected, ModelUnavailable, PromptTooLong
from tabletrace.llm.listing import Listed, Listing
from tabletrace.llm.thinking import after_thinking
from tabletrace.llm.tokens import estimate_prompt, estimate_tokens

ASSUMED_CONTEXT_LENGTH = 16_384
"""For a server that does not state one."""
OLLAMA_CONTEXT_LENGTH = 4096
"""Its least default, assumed until it has loaded the model."""
THINKING_TOKENS = 16_000
"""Added to the limit of a reply if the model thinks, as far as the context has room."""

_THINKING_SHARE = 0.25
"""Of a context whose length is known, prompts leave this much to a model that thinks."""


class ModelServer:
    """No method tries again after an outage."""

    def __init__(
        self, url: str, model: str | None, api_key: str | None, read_timeout: float, context_length: int | None
    ) -> None:
        self._endpoint = Endpoint(url, api_key, read_timeout)
        self._listing = Listing(self._endpoint, model)
        self._configured_length = context_length
        self._listed: Listed | None = None
        self._last_name: str | None = None
        self._cuts = Cuts()
        self.dialect = Dialect()
        self.url = self._endpoint.url

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    async def describe(self) -> ServedModel:
        """Asks the server for the model's name and context length."""
        return self._served(await self._find())

    async def served(self) -> ServedModel:
        """As `describe`, but remembered until a call fails in a way that suggests another model was loaded."""
        return self._served(self._listed or await self._find())

    async def complete(self, chat: Chat) -> Completion:
        listed = self._listed or await self._find()
        try:
            return await self._all_replies(listed, chat)
        except (ModelNotFound, ModelUnavailable, PromptTooLong):
            self._listed = None
            raise

    async def _find(self) -> Listed:
        self._listed = listed = await self._listing.find()
        if self._last_name not in (None, listed.name):
            self.dialect, self._cuts = Dialect(), Cuts()
        self._last_name = listed.name
        return listed

    def _served(self, listed: Listed) -> ServedModel:
        if (length := self._length(listed)) is None:
            return ServedModel(listed.name, ASSUMED_CONTEXT_LENGTH, is_length_known=False)
        kept = min(THINKING_TOKENS, int(length * _THINKING_SHARE)) if self.dialect.thinks else 0
        return ServedModel(listed.name, length - kept)

    def _length(self, listed: Listed) -> int | None:
        configured, stated = self._configured_length, listed.context_length
        if listed.is_ollama:
            # A longer setting than it runs with would have it cut prompts.
            return min(filter(None, (configured, stated)), default=OLLAMA_CONTEXT_LENGTH)
        return configured or stated

    async def _all_replies(self, listed: Listed, chat: Chat) -> Completion:
        """From one request where the server allows, and otherwise from several side by side."""
        parts = [] if "n" in self.dialect.refused and chat.n > 1 else [await self._some_replies(listed, chat)]
        if missing := chat.n - sum(len(part.choices) for part in parts):
            self.dialect.refused.add("n")
            calls = [asyncio.create_task(self._some_replies(listed, replace(chat, n=1))) for _ in range(missing)]
            try:
                parts += await asyncio.gather(*calls)
            finally:
                for call in calls:
                    call.cancel()
        return Completion(
            tuple(choice for part in parts for choice in part.choices),
            prompt_tokens=sum(part.prompt_tokens for part in parts),
            cached_tokens=sum(part.cached_tokens for part in parts),
            completion_tokens=sum(part.completion_tokens for part in parts),
        )

    async def _some_replies(self, listed: Listed, chat: Chat) -> Completion:
        """Sends the request again for as long as each refusal shows how to mend it."""
        dialect, refused_schema = self.dialect.on_trial(), None
        if chat.schema is not None and not dialect.takes_schema(chat):
            chat = chat.with_schema_in_prompt()
        while True:
            self._check_fit(listed, chat)
            room = self._room_to_think(listed, chat, dialect)
            request = dialect.request(listed.name, chat, room, listed.is_ollama)
            try:
                reply = await self._endpoint.call("/chat/completions", wire.ChatReply, request.body)
            except KeyRefused:
                raise
            except ModelRejected as error:
                if dialect.learns(request, error.detail):
                    continue
                if is_about_schema(request, error.detail):
                    refused_schema, chat = chat, chat.with_schema_in_prompt()
                elif "n" in request.body:
                    # Servers word this in many ways. If one reply is refused too, `n` was not the cause.
                    chat = replace(chat, n=1)
                else:
                    raise
                continue
            if refused_schema or chat.schema is not None:
                dialect.note_schema(refused_schema or chat, is_taken=refused_schema is None)
                refused_schema = None
            dialect.thinks |= reply.shows_thinking
            self.dialect.adopt(dialect)
            if listed.is_ollama and listed.context_length is None:
                # It has loaded the model now, and so can say whether the prompt did fit.
                listed = await self._find()
                self._check_fit(listed, chat)
            completion = self._completion(listed, chat, request, reply)
            is_cut_off = any(choice.cut_off for choice in completion.choices)
            if not (is_cut_off and self._room_to_think(listed, chat, dialect) > room):
                return completion

    def _room_to_think(self, listed: Listed, chat: Chat, dialect: Dialect) -> int:
        if not dialect.thinks:
            return 0
        if (length := self._length(listed)) is None:
            return THINKING_TOKENS
        return max(0, min(THINKING_TOKENS, length - estimate_prompt(chat.messages) - chat.max_tokens))

    def _check_fit(self, listed: Listed, chat: Chat) -> None:
        if listed.is_ollama and (length := self._length(listed)) and estimate_prompt(chat.messages) > length:
            raise PromptTooLong(f"Ollama cuts prompts to {length} tokens. Raise its OLLAMA_CONTEXT_LENGTH.")

    def _completion(self, listed: Listed, chat: Chat, request: Request, reply: wire.ChatReply) -> Completion:
        usage, estimate = reply.usage or wire.ChatUsage(), estimate_prompt(chat.messages)
        if usage.prompt_tokens and self._cuts.is_cut(chat.messages, usage.prompt_tokens, listed):
            raise PromptTooLong(
                f"The model server read {usage.prompt_tokens} tokens of a prompt of about {estimate}. "
                "Raise its context length, and set TABLETRACE_LLM_CONTEXT_LENGTH to match."
            )
        choices = []
        for choice in reply.choices[: chat.n]:
            text = after_thinking(choice.text)
            choices.append(Choice(request.strict.restored(text) if request.strict else text, choice.is_cut_off))
        details = usage.prompt_tokens_details
        written = (usage.completion_tokens or 0) + usage.unlisted_tokens
        return Completion(
            tuple(choices),
            prompt_tokens=usage.prompt_tokens or estimate,
            cached_tokens=(details.cached_tokens if details else None) or 0,
            completion_tokens=written or sum(estimate_tokens(choice.text) for choice in reply.choices),
        )
