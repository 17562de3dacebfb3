"""Operations on jobs: ask, follow up, wait, and give feedback."""

import math
import time
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from tabletrace.client.errors import JobFailed, WaitTimeout
from tabletrace.client.replies import Dataset, Feedback, Job, Result
from tabletrace.client.requesting import given, identity, segment
from tabletrace.client.steps import Operation, Pause, Steps
from tabletrace.client.tables import Data, TableRef, Tables, is_dataset, is_stored

JobRef = str | Job | Result
Subject = Dataset | Data | TableRef | Sequence[Data | TableRef]
Json = Mapping[str, Any]

WAIT_SECONDS = 600
# Under the idle timeout of most proxies.
_POLL_SECONDS = 25
_PAUSE_SECONDS = 0.1


def job_path(job: JobRef) -> str:
    return f"/v1/jobs/{segment(job, 'job_id')}"


class Questions(Tables):
    @Operation
    def ask(
        self,
        data: Subject,
        question: str,
        *,
        task: Literal["answer", "verify"] | None = None,
        plan: Json | None = None,
        options: Json | None = None,
        metadata: Json | None = None,
        idempotency_key: str | None = None,
        timeout: float | None = WAIT_SECONDS,
    ) -> Steps[Result]:
        """Answers a question about a file, a frame, a stored table, a list of those, or a dataset.

        A file or a frame is uploaded, and stays as the table in `result.tables`. Look at `result.outcome`: a question
        that cannot be answered is no error.
        """
        fields = given(question=question, task=task, plan=plan, options=options, metadata=metadata)
        body = yield from self._about(data, fields, idempotency_key)
        return (yield from self._answer("/v1/jobs", body, idempotency_key, timeout))

    @Operation
    def submit(
        self, /, data: Subject, question: str, *, idempotency_key: str | None = None, **fields: object
    ) -> Steps[Job]:
        """Starts a job and does not wait. `fields` are those of POST /v1/jobs, such as `webhook_url`.

        To make no second job when your program starts again, `upload` first and give your own `idempotency_key`.
        """
        body = yield from self._about(data, {"question": question, **fields}, idempotency_key)
        key = idempotency_key or uuid.uuid4().hex
        return Job.model_validate((yield from self._call("POST", "/v1/jobs", body=body, key=key)))

    @Operation
    def follow_up(
        self, earlier: JobRef, question: str, *, options: Json | None = None, timeout: float | None = WAIT_SECONDS
    ) -> Steps[Result]:
        """Asks something like "and for France?". `understood_as` then holds the whole question."""
        body = given(follows=identity(earlier, "job_id"), question=question, options=options)
        return (yield from self._answer("/v1/jobs", body, None, timeout))

    @Operation
    def choose(self, earlier: JobRef, alternative: int, *, timeout: float | None = WAIT_SECONDS) -> Steps[Result]:
        """Takes one of a result's `alternatives`, counted from 0."""
        body = {"follows": identity(earlier, "job_id"), "alternative": alternative}
        return (yield from self._answer("/v1/jobs", body, None, timeout))

    @Operation
    def job(self, job: JobRef) -> Steps[Job]:
        return Job.model_validate((yield from self._call("GET", job_path(job))))

    @Operation
    def wait(self, job: JobRef, *, timeout: float | None = WAIT_SECONDS) -> Steps[Result]:
        deadline = _deadline(timeout)
        return (yield from self._result((yield from self._poll("GET", job_path(job), deadline)), deadline))

    @Operation
    def cancel(self, job: JobRef) -> Steps[Job]:
        return Job.model_validate((yield from self._call("POST", f"{job_path(job)}/cancel", repeatable=True)))

    @Operation
    def feedback(
        self,
        job: JobRef,
        correct: bool,
        *,
        expected: Sequence[object] | None = None,
        plan: Json | None = None,
        comment: str | None = None,
        alternative: int | None = None,
    ) -> Steps[Feedback]:
        """Confirms an answer, or rejects it, perhaps with the right values or the right plan.

        `alternative` is the place of one of its other readings, to judge that instead.
        """
        body = given(correct=correct, expected=expected, plan=plan, comment=comment, alternative=alternative)
        reply = yield from self._call("POST", f"{job_path(job)}/feedback", body=body, repeatable=True)
        return Feedback.model_validate(reply)

    def _about(self, data: Any, fields: Json, key: str | None) -> Steps[Json]:
        if is_dataset(data):
            return {**fields, "dataset_id": identity(data)}
        parts = data if isinstance(data, Sequence) and not isinstance(data, str) else [data]
        if key is not None and not all(map(is_stored, parts)):
            raise ValueError("With your own idempotency key, `upload` first: each upload would make it another job.")
        table_ids = []
        for part in parts:
            table_ids.append((yield from self._table_id(part)))
        return {**fields, "table_ids": table_ids}

    def _answer(self, path: str, body: Json, key: str | None, timeout: float | None) -> Steps[Result]:
        deadline = _deadline(timeout)
        job = yield from self._poll("POST", path, deadline, body=body, key=key or uuid.uuid4().hex)
        return (yield from self._result(job, deadline))

    def _poll(self, method: str, path: str, deadline: float, **how: Any) -> Steps[Job]:
        seconds = round(max(0, min(_POLL_SECONDS, deadline - time.monotonic())), 3)
        return Job.model_validate(
            (yield from self._call(method, path, params={"wait": seconds}, extra_seconds=seconds, **how))
        )

    def _result(self, job: Job, deadline: float) -> Steps[Result]:
        while job.finished_at is None:
            if time.monotonic() >= deadline:
                raise WaitTimeout(job.id)
            # A gateway that is stopping answers at once.
            yield Pause(_PAUSE_SECONDS)
            job = yield from self._poll("GET", job_path(job), deadline)
        if job.error is not None:
            raise JobFailed(job.id, job.error.code, job.error.detail)
        if job.result is None:
            raise JobFailed(job.id, job.status, f"Job '{job.id}' ended as {job.status}.")
        return job.result


def _deadline(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout
