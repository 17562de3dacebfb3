"""A skill: a rule learned from earlier answers, and what the answering code needs to find one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints

from tabletrace.question import Operation

MAX_TEXT_LENGTH = 2000

Polarity = Literal["successful", "failed"]
Status = Literal["active", "pending", "disabled", "suspended"]
Origin = Literal["starter", "warm", "plan", "mentor", "feedback", "import"]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT_LENGTH)]


class Draft(BaseModel):
    """A skill that the Manager has not seen yet."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    operation: Operation
    polarity: Polarity
    trigger: Text = Field(
        "",
        description="The kind of question that the skill is for, written as a question, which retrieval matches. "
        "Or a trap that a question may have, such as `Trap: snapshot`. The starter skills name every trap.",
    )
    rule: Text = Field(description="What to do, or what to avoid, in words.")
    pattern: Text = Field("", description="The plan's shape, with no cell values.")
    origin: Origin = "plan"
    correction: dict[str, JsonValue] | None = Field(
        None,
        description="What feedback taught about particular tables. A skill that has one is never merged, is not "
        "retrieved for prompts, and is erased with its job or with any of its tables.",
    )

    @property
    def search_text(self) -> str:
        """What a question is compared with."""
        return self.trigger or self.rule


class Skill(Draft):
    id: str
    version: int = 1
    status: Status = Field(
        "active",
        description="`pending` waits for an admin. `disabled` is not learned again, as a deleted one may be. "
        "`suspended` has had 3 rejections and more than acceptances, and if it is general, in a tenth of its uses.",
    )
    confirmed: bool = Field(False, description="Whether a user's feedback stands behind it.")
    job_id: str | None = Field(None, description="The job that it first came from.")
    table_ids: tuple[str, ...] = ()
    uses: int = Field(0, description="Finished jobs that used it.")
    answered: int = Field(0, description="Of those, the jobs that gave an answer.")
    accepted: int = Field(0, description="Of those, the answers that feedback called right.")
    rejected: int = Field(0, description="Of those, the answers that feedback called wrong.")
    embedding_model: str | None = Field(None, description="The model that made its vector, if it has one.")
    created_at: datetime | None = None
    updated_at: datetime | None = None


@dataclass(frozen=True)
class Match:
    """`score` is what the threshold applies to. `dense` is None when retrieval was lexical."""

    skill: Skill
    score: float
    dense: float | None = None
    lexical: float = 0.0


@dataclass(frozen=True)
class Retrieved:
    """The best skills of each polarity, best first."""

    successful: tuple[Match, ...] = ()
    failed: tuple[Match, ...] = ()


class SkillSource(Protocol):
    """One workspace's active skills. Both calls block, and are safe from any thread."""

    def retrieve(self, question: str, operation: Operation, traps: Sequence[str] = ()) -> Retrieved:
        """The general skills that suit a question, those for its traps first. Corrections are not among them."""
        ...

    def corrections(self, table_ids: Sequence[str]) -> list[Skill]:
        """The skills with a `correction` that were learned on any version of any of these tables, oldest first."""
        ...
