"""Finds the model on a server, and the length of its context."""

from collections.abc import Sequence
from dataclasses import dataclass

from tabletrace.llm import wire
from tabletrace.llm.endpoint import Away, Endpoint
from tabletrace.llm.errors import KeyRefused, ModelError, ModelNotFound, ModelRejected

_ANTHROPIC_VERSION = "2023-06-01"


@dataclass(frozen=True)
class Listed:
    name: str
    context_length: int | None
    is_ollama: bool = False


class Listing:
    def __init__(self, endpoint: Endpoint, name: str | None) -> None:
        self._endpoint = endpoint
        self._name = name or None
        self._headers: dict[str, str] = {}
        self._may_be_ollama = True

    async def find(self) -> Listed:
        try:
            models = await self._models()
        except (ModelNotFound, ModelRejected) as error:
            # A gateway may have no list, and a key no right to read it. That matters only if no model was named.
            if self._name is None or (isinstance(error, KeyRefused) and error.status == 401):
                raise
            models = []
        model = self._chosen(models)
        # Every name on Ollama has a tag.
        if model.context_length is None and ":" in model.id and self._may_be_ollama:
            return await self._on_ollama(model.id)
        return Listed(model.id, model.context_length)

    async def _models(self) -> list[wire.ListedModel]:
        sent = self._headers  # Another call may learn better ones while this one waits.
        try:
            return (await self._endpoint.call("/models", wire.ModelList, headers=sent)).data or []
        except ModelRejected:
            if sent or not self._endpoint.api_key:
                raise
        # Anthropic takes a bearer token for chat, but wants its own headers here.
        headers = {"x-api-key": self._endpoint.api_key, "anthropic-version": _ANTHROPIC_VERSION}
        listed = await self._endpoint.call("/models", wire.ModelList, headers=headers)
        self._headers = headers
        return listed.data or []

    def _chosen(self, models: Sequence[wire.ListedModel]) -> wire.ListedModel:
        name, url = self._name, self._endpoint.url
        names = ", ".join(model.id for model in models[:10]) or "none"
        if name is None:
            if len(models) != 1:
                raise ModelNotFound(f"Set TABLETRACE_LLM_MODEL. The models at {url} are: {names}.")
            return models[0]
        by_id = {model.id: model for model in models}
        # As given, as Ollama lists it, and as Gemini does.
        for spelling in (name, f"{name}:latest", f"models/{name}"):
            if spelling in by_id:
                return by_id[spelling]
        # llama-server and SGLang answer to any name, so a wrong one has to be caught here. A hosted service's list
        # lacks its aliases and deployments, and it refuses a wrong name itself.
        if len(models) == 1 or any(model.is_self_hosted for model in models):
            raise ModelNotFound(f"The server at {url} has no model {name!r}. Its models are: {names}.")
        return wire.ListedModel(id=name)

    async def _on_ollama(self, name: str) -> Listed:
        """Ollama states a context length only in its own API, and only for a model that it has loaded."""
        try:
            loaded = await self._endpoint.call("/../api/ps", wire.LoadedModels)
        except ModelError as error:
            self._may_be_ollama = isinstance(error, Away)
            return Listed(name, None)
        lengths = {model.name.removesuffix(":latest"): model.context_length for model in loaded.models or []}
        return Listed(name, lengths.get(name.removesuffix(":latest")) or None, is_ollama=True)
