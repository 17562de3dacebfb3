"""What goes to a chat model, and what comes back."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Message(BaseModel):
    model_config = ConfigDict(frozen=True)

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Choice:
    text: str
    cut_off: bool = False
    """Whether the reply ran into the token limit, which servers report as a success."""


@dataclass(frozen=True)
class Completion:
    """The outcome of one call."""

    choices: tuple[Choice, ...]
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int


@dataclass(frozen=True)
class ServedModel:
    name: str
    context_length: int
    """The tokens that a prompt and its reply may take."""
    is_length_known: bool = True
