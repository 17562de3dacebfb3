"""Operations that a dashboard repeats: saved questions and exports."""

import os
import uuid
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from tabletrace.client.datasets import Datasets
from tabletrace.client.questions import WAIT_SECONDS, JobRef, Json, job_path
from tabletrace.client.replies import Result, ResultTable, SavedQuestion
from tabletrace.client.requesting import given, identity, segment
from tabletrace.client.steps import Operation, Steps
from tabletrace.client.tables import TableRef

SavedRef = str | SavedQuestion
Format = Literal["csv", "xlsx", "parquet", "json"]

_SAVED = "/v1/saved-questions"


class Dashboards(Datasets):
    @Operation
    def save(self, job: JobRef, name: str, *, fixed_dates: bool = False) -> Steps[SavedQuestion]:
        """Pins a result's plan, so that it can be run on later data with no planner."""
        body = {"job_id": identity(job, "job_id"), "name": name, "fixed_dates": fixed_dates}
        return SavedQuestion.model_validate((yield from self._call("POST", _SAVED, body=body)))

    @Operation
    def saved_questions(self) -> Steps[list[SavedQuestion]]:
        return [SavedQuestion.model_validate(item) for item in (yield from self._all(_SAVED))]

    @Operation
    def move_saved(self, saved: SavedRef, tables: Sequence[TableRef]) -> Steps[SavedQuestion]:
        """Makes it read other tables from now on, under the same id."""
        body = {"table_ids": [identity(table, "table_id") for table in tables]}
        return SavedQuestion.model_validate((yield from self._call("PATCH", f"{_SAVED}/{segment(saved)}", body=body)))

    @Operation
    def repair_saved(self, saved: SavedRef, job: JobRef) -> Steps[SavedQuestion]:
        """Saves a result's question in its place, under the same id."""
        body = {"job_id": identity(job, "job_id")}
        return SavedQuestion.model_validate((yield from self._call("PATCH", f"{_SAVED}/{segment(saved)}", body=body)))

    @Operation
    def delete_saved(self, saved: SavedRef) -> Steps[None]:
        yield from self._send("DELETE", f"{_SAVED}/{segment(saved)}")

    @Operation
    def run(
        self,
        saved: SavedRef,
        parameters: Json | None = None,
        *,
        tables: Sequence[TableRef] | None = None,
        today: date | None = None,
        idempotency_key: str | None = None,
        timeout: float | None = WAIT_SECONDS,
    ) -> Steps[Result]:
        """Runs a saved question on the latest versions of its tables, or on other tables."""
        table_ids = None if tables is None else [identity(table, "table_id") for table in tables]
        body = given(parameters=parameters, table_ids=table_ids, today=today)
        return (yield from self._answer(f"{_SAVED}/{segment(saved)}/runs", body, idempotency_key, timeout))

    @Operation
    def whole_table(
        self, of: JobRef | SavedRef, parameters: Json | None = None, *, today: date | None = None
    ) -> Steps[ResultTable]:
        """Every row of a result, or of a saved question's answer on the latest data. A reader's key is enough."""
        path, query = _whole(of, parameters, today)
        return ResultTable.model_validate(
            (yield from self._call("GET", path, params=query, extra_seconds=WAIT_SECONDS))
        )

    @Operation
    def export(
        self,
        of: JobRef | SavedRef,
        path: str | os.PathLike[str],
        parameters: Json | None = None,
        *,
        today: date | None = None,
        format: Format | None = None,
    ) -> Steps[Path]:
        """Streams the same rows to a file, by default in the format of its suffix. The file is whole or untouched."""
        target = Path(path).expanduser()
        route, query = _whole(of, parameters, today)
        query["format"] = format or target.suffix.removeprefix(".").lower()
        partial = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            with partial.open("wb") as sink:
                yield from self._send("GET", route, params=query, sink=sink, extra_seconds=WAIT_SECONDS)
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _whole(of: JobRef | SavedRef, parameters: Json | None, today: date | None) -> tuple[str, dict[str, Any]]:
    query = {name: _in_query(name, value) for name, value in given(**parameters or {}, today=today).items()}
    if isinstance(of, SavedQuestion) or (isinstance(of, str) and of.startswith("sq_")):
        return f"{_SAVED}/{segment(of)}/result", query
    if query:
        raise ValueError("Only a saved question takes `parameters` and `today`.")
    return f"{job_path(of)}/result", query


def _in_query(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        # It would vanish from the URL, and the parameter's default would answer in its place.
        if not value:
            raise ValueError(f"The parameter '{name}' needs at least one value.")
        return [_in_query(name, each) for each in value]
    return value.isoformat() if isinstance(value, date) else f"{value:f}" if isinstance(value, Decimal) else value
