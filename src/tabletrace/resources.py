"""Jobs and batches as their users see them, in a reply of the API and in a webhook alike."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, Field, JsonValue

from tabletrace.options import Options
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.question import Task
from tabletrace.result import Failure, Result, Usage
from tabletrace.store import batches, jobs


class Resource(BaseModel):
    id: str


class PinnedTable(BaseModel):
    id: str
    version: int


class Job(Resource):
    status: jobs.Status
    question: str
    task: Task
    tables: list[PinnedTable] = Field(description="The versions that it was accepted with, siblings included.")
    dataset_id: str | None = Field(None, description="With one, `tables` are those that were found in it.")
    model_version: int | None = Field(None, description="The version of the dataset's semantic model that it pinned.")
    metric_query: MetricQuery | None = None
    subject: str | None = Field(None, description="For a token's job, whom it was asked for.")
    batch_id: str | None
    batch_position: int | None = Field(description="Its question's place in the batch, from 0.")
    follows: str | None
    saved_question_id: str | None = Field(description="The saved question that it is a run of.")
    parameters: dict[str, JsonValue] | None = Field(description="For such a run, the value that each parameter had.")
    options: Options
    metadata: dict[str, JsonValue]
    attempts: int = Field(description="How many times a worker has started it.")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: Failure | None
    usage: Usage
    result: Result | None
    verdict: jobs.Verdict | None = Field(None, description="What its feedback says, if it has any.")

    @classmethod
    def of(cls, job: jobs.Job) -> Self:
        tables = [PinnedTable(id=pin.id, version=pin.version) for pin in job.tables]
        return cls(**vars(job) | {"tables": tables, "parameters": job.parameters})


class BatchSummary(Resource):
    status: batches.BatchStatus = Field(description="`completed` once every job has ended, whether or not it failed.")
    progress: batches.Progress
    metadata: dict[str, JsonValue]
    created_at: datetime
    finished_at: datetime | None
