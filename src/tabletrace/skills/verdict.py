"""A user's feedback on a job, as it is kept."""

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from tabletrace.plans.steps import Plan
from tabletrace.skills.corrections.correction import Term


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    correct: bool
    expected: list[JsonValue] | None = None
    alternative: int | None = None
    comment: str | None = None
    heeded: bool = Field(
        True,
        description="False for a job with `learn: false`, for self-contradicting feedback, and while it is disabled.",
    )
    found: bool = Field(False, description="Whether the question now has a confirmed plan.")
    trusted: bool = Field(
        False,
        description="Whether that plan will also answer the question about other values, periods and versions. One "
        "that may fit by chance does not: its values say little, many plans come near them, or another gives them too.",
    )
    detail: str = Field("", description="What was learned, or why nothing was.")
    plan: Plan | None = Field(None, description="The plan that was found, supplied or confirmed.")
    values: list[JsonValue] = Field([], description="What that plan gives.")
    explanation: list[str] = Field([], description="That plan in words.")
    term: Term | None = Field(None, description="The definition that it taught, if the plan showed one.")
