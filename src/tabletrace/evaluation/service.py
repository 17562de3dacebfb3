"""The few routes of a Tabletrace service that an evaluation calls."""

import asyncio
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from tabletrace.evaluation.errors import EvaluationError
from tabletrace.evaluation.noisy_cases import TableFile
from tabletrace.result import Failure, Result, Usage
from tabletrace.trace import Trace

_ATTEMPTS = 4
_BUSY_ATTEMPTS = 20
_LONGEST_PAUSE_SECONDS = 60
_PARTING_SECONDS = 5

_Body = TypeVar("_Body", bound=BaseModel)


class Refused(Exception):
    """The service would not take one table or question."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.detail)
        self.failure = failure


class Job(BaseModel):
    id: str
    status: str
    error: Failure | None = None
    usage: Usage = Usage()
    result: Result | None = None


class Service:
    def __init__(self, http: httpx.AsyncClient, name: str, *, is_private: bool = False) -> None:
        self._http = http
        self.name = name
        self.is_private = is_private
        """Whether it exists for this run alone, so that nothing needs clearing away."""

    async def upload(self, file: TableFile) -> list[str]:
        """The ids of the file's tables. A question on the first can use them all."""
        hints = {"filename": file.name, **file.hints.model_dump(exclude_none=True)}
        headers = {"Content-Type": "application/octet-stream"}
        table = await self._call("POST", "/v1/tables", params=hints, content=file.content, headers=headers)
        return [table["id"], *table["siblings"]]

    async def create_dataset(self, name: str, table_ids: list[str]) -> str:
        return str((await self._call("POST", "/v1/datasets", json={"name": name, "table_ids": table_ids}))["id"])

    async def put_model(self, dataset_id: str, model: bytes) -> None:
        await self._call("PUT", f"/v1/datasets/{dataset_id}/semantic-model", content=model)

    async def discard(self, path: str) -> bool:
        """One try, since it also runs on the way out of a failure. False if the service did not answer."""
        try:
            await self._http.delete(path, timeout=_PARTING_SECONDS)
        except httpx.HTTPError:
            return False
        return True

    async def answer(self, request: Mapping[str, object]) -> Job:
        """The job, once it has ended. Cancelling this cancels the job."""
        # A short first wait, since a job cannot be cancelled before its id is known.
        once = {"Idempotency-Key": uuid.uuid4().hex}
        job = self._read(Job, await self._call("POST", "/v1/jobs", params={"wait": 1}, json=request, headers=once))
        try:
            while job.status in ("queued", "running"):
                job = self._read(Job, await self._call("GET", f"/v1/jobs/{job.id}", params={"wait": 30}))
        except asyncio.CancelledError:
            with suppress(httpx.HTTPError):
                await self._http.post(f"/v1/jobs/{job.id}/cancel", timeout=_PARTING_SECONDS)
            raise
        return job

    async def trace(self, job_id: str) -> Trace:
        return self._read(Trace, await self._call("GET", f"/v1/jobs/{job_id}/trace"))

    async def give_feedback(self, job_id: str, correct: bool) -> None:
        await self._call("POST", f"/v1/jobs/{job_id}/feedback", json={"correct": correct})

    async def lessons_waiting(self) -> int:
        return int((await self._call("GET", "/v1/admin/skills/stats"))["lessons_waiting"])

    def _read(self, shape: type[_Body], body: object) -> _Body:
        try:
            return shape.model_validate(body)
        except ValidationError:
            raise EvaluationError(f"{self.name} sent a reply that this version of Tabletrace cannot read.") from None

    async def _call(self, method: str, path: str, **request: Any) -> Any:
        reply = await self._send(method, path, request)
        try:
            body = reply.json()
            failure = None if reply.is_success else Failure.model_validate(body)
        except ValueError:
            raise EvaluationError(
                f"{self.name} does not answer as Tabletrace does: HTTP {reply.status_code} for {method} {path}."
            ) from None
        if failure is None:
            return body
        if reply.status_code in (401, 403):
            whose = "an admin's" if path.startswith("/v1/admin/") else "a member's"
            raise EvaluationError(f"{self.name} refused the run: {failure.detail} Give {whose} key with --key.")
        if reply.status_code == 429 or reply.is_server_error or failure.code == "not_found":
            raise EvaluationError(f"{self.name} answered HTTP {reply.status_code} to {method} {path}: {failure.detail}")
        raise Refused(failure)

    async def _send(self, method: str, path: str, request: Mapping[str, Any]) -> httpx.Response:
        lost = busy = 0
        while True:
            try:
                reply = await self._http.request(method, path, **request)
            except httpx.RequestError as error:
                lost += 1
                if lost == _ATTEMPTS:
                    raise EvaluationError(f"cannot reach {self.name}: {str(error) or type(error).__name__}.") from None
                await asyncio.sleep(0.25 * 2**lost)
                continue
            busy += 1
            if reply.status_code not in (429, 502, 503, 504) or busy == _BUSY_ATTEMPTS:
                return reply
            asked = reply.headers.get("Retry-After", "")
            await asyncio.sleep(min(int(asked), _LONGEST_PAUSE_SECONDS) if asked.isdecimal() else 2)
