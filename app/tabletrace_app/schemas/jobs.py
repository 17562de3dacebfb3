"""Jobs in requests and replies."""

import json
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tabletrace.options import Options
from tabletrace.plans.steps import Plan
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.question import Task
from tabletrace.resources import Job
from tabletrace.store import jobs as stored
from tabletrace_app.schemas.pages import Page
from tabletrace_app.schemas.tables import JsonTable

MAX_QUESTION_CHARACTERS = 4000
MAX_TABLES = 50
MAX_METADATA_BYTES = 2**16
MAX_URL_CHARACTERS = 2000


def _small(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(json.dumps(metadata, ensure_ascii=False).encode()) > MAX_METADATA_BYTES:
        raise ValueError(f"Should take at most {MAX_METADATA_BYTES:,} bytes as JSON")
    return metadata


NULL_IS_EMPTY = BeforeValidator(lambda value: {} if value is None else value)

QuestionText = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_QUESTION_CHARACTERS)
]
Id = Annotated[str, StringConstraints(max_length=100)]
TableIds = Annotated[list[Id], Field(max_length=MAX_TABLES)]
Metadata = Annotated[dict[str, JsonValue], AfterValidator(_small), NULL_IS_EMPTY]
GivenOptions = Annotated[Options, NULL_IS_EMPTY]
WebhookUrl = Annotated[str, StringConstraints(max_length=MAX_URL_CHARACTERS)] | None


def check_metric_query(dataset_id: str | None, *rivals: object) -> None:
    if dataset_id is None or any(rivals):
        raise ValueError("A `metric_query` needs `dataset_id`, and takes no `question`, `plan`, `follows` or claim")


class JobRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [
                {"question": "total freight for orders to Germany", "table_ids": ["tbl_…"]},
                {"dataset_id": "ds_…", "metric_query": {"metrics": ["revenue"], "group_by": ["metric_time__month"]}},
                {"question": "and for France?", "follows": "job_…"},
                {"follows": "job_…", "alternative": 0},
            ]
        },
    )

    table_ids: TableIds | None = None
    dataset_id: Id | None = Field(None, description="In place of `table_ids`. The service finds the tables in it.")
    metric_query: MetricQuery | None = Field(None, description="On a dataset, in place of `question`.")
    table: JsonTable | None = Field(
        None, description="In place of `table_ids`: a table that is not listed, and lasts as long as this job."
    )
    task: Task = Field("answer", description="`verify` treats the question as a claim.")
    plan: Plan | None = Field(None, description="A plan to run as it is, such as an earlier result's.")
    follows: Id | None = Field(
        None,
        description="An ended job to build on, with its tables by default. Only a `plan` follows a failed one.",
    )
    alternative: int | None = Field(None, ge=0, description="Runs that one of the followed job's `alternatives`.")
    # After the fields that its check reads.
    question: QuestionText | None = Field(
        None,
        validate_default=True,
        description="Required, but for a `metric_query`, or `follows` with `alternative` or `plan`.",
    )
    webhook_url: WebhookUrl = Field(None, description="Called when the job has ended, if the operator allows its host.")
    metadata: Metadata = Field({}, description="Yours; it is returned with the job.")
    options: GivenOptions = Options()

    @field_validator("question")
    @classmethod
    def _given_or_inherited(cls, question: str | None, info: ValidationInfo) -> str | None:
        has_plan = info.data.get("plan") is not None or info.data.get("alternative") is not None
        # One that is not valid is absent here, and has its own error.
        is_metric_query = info.data.get("metric_query", True) is not None
        if question is None and not is_metric_query and not (info.data.get("follows") is not None and has_plan):
            raise ValueError("Field required")
        return question

    @model_validator(mode="after")
    def _has_tables(self) -> Self:
        scopes = [bool(self.table_ids), self.table is not None, self.dataset_id is not None]
        if sum(scopes) > 1 or not (any(scopes) or self.follows is not None):
            raise ValueError("Give either `table_ids`, an inline `table` or `dataset_id`")
        if self.metric_query:
            check_metric_query(self.dataset_id, self.question, self.plan, self.follows, self.task == "verify")
        if self.alternative is not None and (self.follows is None or self.plan is not None):
            raise ValueError("`alternative` needs `follows`, and takes the place of `plan`")
        return self

    def submission(self) -> stored.Submission:
        """Less any inline table and any job that it follows, which have yet to be read."""
        return stored.Submission(
            question=self.question or "",
            table_ids=self.table_ids or [],
            task=self.task,
            options=self.options,
            plan=self.plan,
            metadata=self.metadata,
            webhook_url=self.webhook_url,
            dataset_id=self.dataset_id,
            metric_query=self.metric_query,
        )


class JobState(BaseModel):
    status: stored.Status
    attempts: int


class JobPage(Page[Job]):
    pass
