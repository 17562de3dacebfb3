"""Operations for checking answers: all their evidence, the confirmed ones, and those that were missed."""

from typing import Any

from tabletrace.client.datasets import DatasetRef
from tabletrace.client.policies import Policies
from tabletrace.client.questions import WAIT_SECONDS, JobRef, job_path
from tabletrace.client.replies import Job
from tabletrace.client.requesting import given, identity, segment
from tabletrace.client.steps import Operation, Steps
from tabletrace.client.tables import TableRef


class Reviewing(Policies):
    @Operation
    def evidence(
        self, job: JobRef, table: TableRef | None = None, *, offset: int = 0, limit: int = 1000
    ) -> Steps[dict[str, Any]]:
        """A page of the rows of one table that an answer rests on, with their `columns` and their `row_count`."""
        params = given(table_id=table and identity(table, "table_id"), offset=offset, limit=limit)
        path = f"{job_path(job)}/evidence"
        page: dict[str, Any] = yield from self._call("GET", path, params=params, extra_seconds=WAIT_SECONDS)
        return page

    @Operation
    def confirmed_answers(self, dataset: DatasetRef) -> Steps[list[Job]]:
        """The jobs that a dry run of `put_semantic_model` asks again."""
        items = yield from self._all(f"/v1/datasets/{segment(dataset)}/confirmed-answers")
        return [Job.model_validate(item) for item in items]

    @Operation
    def misses(self, dataset: DatasetRef | None = None, *, days: int | None = None) -> Steps[list[dict[str, Any]]]:
        """What was withheld, refused or marked wrong, by the `word` that was missing. Needs an admin's key."""
        params = given(dataset_id=dataset and identity(dataset), days=days, limit=1000)
        items: list[dict[str, Any]] = (yield from self._call("GET", "/v1/admin/misses", params=params))["items"]
        return items
