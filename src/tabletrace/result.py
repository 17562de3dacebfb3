"""What a user gets back: the answer, how it was computed, and how far to trust it."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, JsonValue
from pydantic.json_schema import SkipJsonSchema

from tabletrace.plans.results import Evidence, ResultColumn
from tabletrace.plans.steps import Plan
from tabletrace.query.analyses.tree import Analysis
from tabletrace.query.tree import Query
from tabletrace.question import Earlier, Operation

Outcome = Literal["answered", "unanswerable", "ambiguous"]
Author = Literal["builtin", "llm", "supplied", "skill"]

_ANY = GetPydanticSchema(lambda _, schema_of: schema_of(Any))
_Unlisted = Annotated[Query | None, _ANY, SkipJsonSchema(), Field(exclude=True)]
_UnlistedAnalysis = Annotated[Analysis | None, _ANY, SkipJsonSchema(), Field(exclude=True)]
"""A query is in no reply, and its types are not in the OpenAPI document."""
# FastAPI documents every model that an annotation names, even that of a field which is left out.
if TYPE_CHECKING:
    _Followed = Earlier | None
else:
    _Followed = Any


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True)


class ResultTable(_Value):
    """The final state."""

    columns: list[ResultColumn]
    rows: list[list[JsonValue]]
    row_count: int
    truncated: bool = False


class Alternative(_Value):
    """Another reading of the question, with a different answer."""

    reading: str | None = Field(None, description="The question that it answers, in plain words.")
    answer: str
    values: list[JsonValue]
    confidence: float
    explanation: list[str]
    plan: Plan
    query: _Unlisted = None
    analysis: _UnlistedAnalysis = None


class ConfirmedSkill(_Value):
    """The skill, learned from a user's feedback, whose plan gave the answer."""

    id: str
    version: int


class DataRead(_Value):
    """A stored table that a result rests on."""

    table_id: str
    name: str
    version: int
    read_at: datetime = Field(description="When its rows were uploaded, or last read from their source.")
    refresh_failed_at: datetime | None = Field(description="When a refresh failed, if none has succeeded since.")
    left_behind: bool = Field(description="Whether it is a sheet that the latest upload of its workbook lacked.")


class Result(_Value):
    outcome: Outcome
    answer: str = Field(description="The answer on one line; for `unanswerable`, what the table lacks.")
    values: list[JsonValue] = Field(
        [], description="Just what was asked for, row by row and unrounded. A single column leaves out its blanks."
    )
    display: list[str] = Field(
        [], description="The values as text: a cell as it was written, and most computed money to two decimals."
    )
    table: ResultTable | None = None
    confidence: float = Field(ge=0, le=1)
    calibrated: bool = Field(True, description="False where `confidence` orders answers but is not a probability.")
    raw_confidence: float | None = Field(
        None, description="Where a model planned the answer, its confidence before any calibration."
    )
    planner: Author = Field(
        description="What wrote the plan: `supplied` when it came with the job, `skill` when feedback confirmed it."
    )
    confirmed_skill: ConfirmedSkill | None = None
    metrics: list[str] = Field([], description="The metrics of a dataset's semantic model that it used.")
    operation: Operation | None = None
    plan: Plan | None = None
    query: _Unlisted = None
    analysis: _UnlistedAnalysis = None
    """One of the two is what the plan was compiled from. It is stored beside the result."""
    followed: Annotated[_Followed, _ANY, SkipJsonSchema(), Field(exclude=True)] = None
    """For a follow-up that was refused, what it followed."""
    explanation: list[str] = Field([], description="Rendered from the plan that ran, never written by a model.")
    sql: str | None = Field(
        None,
        description="For DuckDB, or a live table's source. On typed rows it gives the same figures, unless the plan "
        "reads cells as they were written. On `read_csv` of the file they can differ where the file is untidy. "
        "Durations come in seconds, and doubles are not rounded.",
    )
    evidence: Evidence = Evidence()
    assumptions: list[str] = []
    warnings: list[str] = []
    data_read_at: datetime | None = Field(None, description="The oldest `read_at` in `data`.")
    data: list[DataRead] = Field([], description="The tables that its plan reads; with no plan, all of the job's.")
    alternatives: list[Alternative] = Field(
        [], description="Other readings, with other values. In an `ambiguous` result the first is the withheld answer."
    )
    understood_as: str | None = Field(
        None, description="The full question that was answered, for a follow-up or a question about metrics."
    )
    chart: dict[str, JsonValue] | None = Field(
        None,
        description="A Vega-Lite 6 specification with its data, in whose keys quotes and backslashes become `_`. Null "
        "for one row, repeated labels or a truncated table, and past 2,000 points, 200 bars or 20 series.",
    )

    def as_earlier(self, question: str) -> Earlier:
        """What a follow-up needs of this result, given the question that was asked.

        A withheld answer is followed by its first reading, and a refused follow-up by what it followed itself.
        """
        question = self.understood_as or question
        best = self.alternatives[0] if self.outcome == "ambiguous" and self.alternatives else self
        if best.plan is None and self.followed:
            return self.followed
        return Earlier(
            question=question, plan=best.plan, query=best.query, analysis=best.analysis, confidence=best.confidence
        )

    @property
    def queries(self) -> list[Query | Analysis | None]:
        """Its own, and then those of its alternatives."""
        return [self.query or self.analysis, *(each.query or each.analysis for each in self.alternatives)]

    def with_queries(self, queries: list[Query | Analysis | None]) -> "Result":
        own, *others = ({"analysis" if isinstance(each, Analysis) else "query": each} for each in queries)
        alternatives = [each.model_copy(update=query) for each, query in zip(self.alternatives, others, strict=True)]
        return self.model_copy(update={**own, "alternatives": alternatives})


class Usage(_Value):
    model_calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = Field(0, description="The prompt tokens that the model server took from its prefix cache.")
    completion_tokens: int = 0
    seconds: float = 0.0


class Failure(_Value):
    """Why a job has no result, or a refresh failed. Its `code` may also be that of a `Problem`."""

    code: str
    detail: str
