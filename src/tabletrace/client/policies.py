"""Operations for asking on someone else's behalf: policies, tokens, and the feedback that tokens give."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from tabletrace.client.dashboards import Dashboards
from tabletrace.client.datasets import DatasetRef
from tabletrace.client.questions import Json
from tabletrace.client.replies import Feedback
from tabletrace.client.requesting import given, identity, segment
from tabletrace.client.steps import Operation, Steps

_PENDING = "/v1/admin/feedback"


class Token(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    token: str = Field(repr=False, description="Give it to a client as its `key`.")
    dataset_id: str
    subject: str
    expires_at: datetime


class Policies(Dashboards):
    @Operation
    def put_policies(
        self,
        dataset: DatasetRef,
        *,
        rows: Sequence[Json] = (),
        hidden_columns: Sequence[Json] = (),
        roles: Sequence[Json] = (),
        open_tables: Sequence[str] = (),
    ) -> Steps[dict[str, Any]]:
        """Replaces them all, and returns what `policies` does. Needs an admin's key."""
        body = {"rows": rows, "hidden_columns": hidden_columns, "roles": roles, "open_tables": open_tables}
        report: dict[str, Any] = yield from self._call("PUT", f"/v1/datasets/{segment(dataset)}/policies", body=body)
        return report

    @Operation
    def policies(self, dataset: DatasetRef) -> Steps[dict[str, Any]]:
        """With `tables`, which says what a token sees of each."""
        report: dict[str, Any] = yield from self._call("GET", f"/v1/datasets/{segment(dataset)}/policies")
        return report

    @Operation
    def create_token(
        self,
        dataset: DatasetRef,
        subject: str,
        attributes: Mapping[str, object] | None = None,
        *,
        expires_in: int | None = None,
    ) -> Steps[Token]:
        """A short-lived token for one end user, to which the dataset's policies apply."""
        body = given(dataset_id=identity(dataset), subject=subject, attributes=attributes, expires_in=expires_in)
        return Token.model_validate((yield from self._call("POST", "/v1/tokens", body=body, repeatable=True)))

    @Operation
    def pending_feedback(self) -> Steps[list[dict[str, Any]]]:
        """The feedback of tokens that waits for an admin, newest first."""
        return (yield from self._all(_PENDING))

    @Operation
    def approve_feedback(self, feedback_id: str) -> Steps[Feedback]:
        return Feedback.model_validate((yield from self._call("POST", f"{_PENDING}/{segment(feedback_id)}/approve")))

    @Operation
    def reject_feedback(self, feedback_id: str) -> Steps[None]:
        yield from self._send("POST", f"{_PENDING}/{segment(feedback_id)}/reject")
