"""One server's routes, with its failures turned into our errors."""

from collections.abc import Mapping
from typing import TypeVar

import httpx
from pydantic import BaseModel, JsonValue, ValidationError

from tabletrace.llm import wire
from tabletrace.llm.errors import ModelError, ModelUnavailable
from tabletrace.llm.transport import Silent, Transport, Unreachable

_Body = TypeVar("_Body", bound=BaseModel)


class Away(ModelUnavailable):
    """One try has failed in a way that another try, or another server, may not."""

    def __init__(self, detail: str, *, retry_after: float | None = None, is_silent: bool = False) -> None:
        super().__init__(detail)
        self.retry_after = retry_after
        self.is_silent = is_silent


class Endpoint:
    def __init__(self, url: str, api_key: str | None, read_timeout: float) -> None:
        self.api_key = (api_key or "").strip()
        if not (self.api_key.isascii() and self.api_key.isprintable()):
            raise ValueError("The model's API key may hold only printable ASCII characters.")
        self._read_timeout = read_timeout
        self._transport = Transport(_address(url), self.api_key, read_timeout)
        self.url = self._transport.url

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def call(
        self,
        path: str,
        shape: type[_Body],
        body: Mapping[str, JsonValue] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> _Body:
        """A POST if there is a body, and otherwise a GET. It tries once."""
        subject = f"The model server at {self.url}"
        try:
            response = await self._transport.send("GET" if body is None else "POST", path, body, headers)
        except Silent:
            raise Away(f"{subject} sent nothing for {self._read_timeout:g} seconds", is_silent=True) from None
        except Unreachable as error:
            raise Away(f"{subject} cannot be reached ({error})") from None
        if 200 <= response.status < 300:
            try:
                return shape.model_validate_json(response.content)
            except ValidationError:
                said = wire.complaint(response, self.api_key)
                raise ModelError(f"The server at {self.url} does not answer in the OpenAI format: {said!r}") from None
        said = wire.complaint(response, self.api_key)
        if not wire.may_pass(response):
            raise wire.refusal(response, said)
        asked = response.retry_after
        raise Away(
            f"{subject} answered HTTP {response.status} ({said})",
            retry_after=float(asked) if asked.isdecimal() else None,
        )


def _address(url: str) -> httpx.URL:
    problem = "The model URL must look like http://host:port/v1."
    try:
        address = httpx.URL(url.strip())
    except httpx.InvalidURL:
        raise ValueError(problem) from None
    if address.scheme not in ("http", "https") or not address.host:
        raise ValueError(problem)
    return address
