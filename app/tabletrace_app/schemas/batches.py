"""Batches in requests and replies."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from tabletrace.options import Options
from tabletrace.plans.steps import Plan
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.question import Task
from tabletrace.resources import BatchSummary, Job
from tabletrace.store.jobs import Submission
from tabletrace_app.schemas.jobs import (
    GivenOptions,
    Id,
    Metadata,
    QuestionText,
    TableIds,
    WebhookUrl,
    check_metric_query,
)
from tabletrace_app.schemas.pages import Page

MAX_QUESTIONS = 1000


class BatchQuestion(BaseModel):
    """What it leaves out is the batch's."""

    model_config = ConfigDict(extra="forbid")

    question: QuestionText | None = Field(None, description="Required, unless there is a `metric_query`.")
    metric_query: MetricQuery | None = None
    table_ids: TableIds | None = None
    dataset_id: Id | None = None
    task: Task | None = None
    plan: Plan | None = None
    metadata: Metadata = Field({}, description="Yours; it is returned with the job, and in the export.")


class BatchRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"questions": ["total freight", "how many orders"], "table_ids": ["tbl_…"]}]},
    )

    questions: Annotated[list[BatchQuestion], Field(min_length=1, max_length=MAX_QUESTIONS)]
    table_ids: TableIds | None = None
    dataset_id: Id | None = Field(None, description="In place of `table_ids`.")
    task: Task = "answer"
    options: GivenOptions = Options()
    webhook_url: WebhookUrl = Field(None, description="Called once, when the whole batch has ended.")
    metadata: Metadata = Field({}, description="Yours; it is returned with the batch.")

    @field_validator(
        "questions",
        mode="before",
        json_schema_input_type=Annotated[
            list[QuestionText | BatchQuestion], Field(min_length=1, max_length=MAX_QUESTIONS)
        ],
    )
    @classmethod
    def _text_is_a_question(cls, questions: object) -> object:
        if not isinstance(questions, list):
            return questions
        return [{"question": each} if isinstance(each, str) else each for each in questions]

    @model_validator(mode="after")
    def _has_tables(self) -> Self:
        for position, each in enumerate(self.questions):
            scope = self._scope(each)
            if bool(scope.table_ids) == (scope.dataset_id is not None):
                raise ValueError(f"Give either `table_ids` or `dataset_id`, for the batch or for question {position}")
            if each.metric_query:
                check_metric_query(scope.dataset_id, each.question, each.plan, (each.task or self.task) == "verify")
            elif each.question is None:
                raise ValueError(f"Give `question` or `metric_query` for question {position}")
        return self

    def _scope(self, each: BatchQuestion) -> "BatchQuestion | BatchRequest":
        return each if each.table_ids or each.dataset_id is not None else self

    def submissions(self) -> list[Submission]:
        return [
            Submission(
                question=each.question or "",
                table_ids=self._scope(each).table_ids or [],
                dataset_id=self._scope(each).dataset_id,
                metric_query=each.metric_query,
                task=each.task or self.task,
                options=self.options,
                plan=each.plan,
                metadata=each.metadata,
            )
            for each in self.questions
        ]


class Batch(BatchSummary):
    job_ids: list[str] = Field(description="In the order of the questions.")


class BatchPage(Page[BatchSummary]):
    pass


class BatchExport(BaseModel):
    batch_id: str
    items: list[Job] = Field(description="In the order of the questions.")
