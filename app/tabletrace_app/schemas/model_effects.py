"""What a change to a semantic model would do."""

from pydantic import BaseModel, Field

from tabletrace.query.metrics.request import MetricQuery
from tabletrace.result import Outcome


class TestedAnswer(BaseModel):
    outcome: Outcome
    display: list[str] = Field([], description="Its first values, or the first of those that differ.")
    row_count: int = 0
    detail: str | None = Field(None, description="Why there is no answer.")


class AnswerChange(BaseModel):
    job_id: str = Field(description="The job that was confirmed.")
    question: str
    metric_query: MetricQuery | None
    before: TestedAnswer
    after: TestedAnswer


class AnswerTests(BaseModel):
    """The dataset's confirmed questions, each asked of today's rows with the model in force and with the new one."""

    tested: int
    untested: int = Field(description="Those that neither model answers, and those that there was no time for.")
    changes: list[AnswerChange]


class StoppedQuestion(BaseModel):
    id: str
    name: str
    detail: str


class ModelEffects(BaseModel):
    added: list[str] = Field(description="The names of metrics, as in the next two.")
    redefined: list[str] = Field(description="Those whose own definition or whose SQL differs.")
    removed: list[str]
    answers: AnswerTests
    saved_questions: list[StoppedQuestion] = Field(description="Those that run now, and would not.")
