"""Operations on datasets: make one, give it a semantic model, and query its metrics."""

import os
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any

from tabletrace.client.questions import WAIT_SECONDS, Json, Questions
from tabletrace.client.replies import Dataset, ModelReport, ModelVersion, Result, Source
from tabletrace.client.requesting import given, identity, segment
from tabletrace.client.steps import Operation, Steps
from tabletrace.client.tables import READING_SECONDS, Data, TableRef

DatasetRef = str | Dataset

_DATASETS = "/v1/datasets"


def _path(dataset: DatasetRef) -> str:
    return f"{_DATASETS}/{segment(dataset)}"


class Datasets(Questions):
    @Operation
    def create_dataset(self, /, name: str, tables: Sequence[Data | TableRef], **fields: object) -> Steps[Dataset]:
        """Makes a dataset of files, frames or stored tables. `fields` are those of POST /v1/datasets."""
        table_ids = []
        for table in tables:
            table_ids.append((yield from self._table_id(table)))
        body = {"name": name, "table_ids": table_ids, **fields}
        return Dataset.model_validate((yield from self._call("POST", _DATASETS, body=body)))

    @Operation
    def import_dataset(self, /, name: str, source: str | Source, **fields: object) -> Steps[Dataset]:
        """Makes a dataset of a source's `schema`, or of its `tables`. Needs an admin's key."""
        body = {"name": name, "source_id": identity(source), **fields}
        reply = yield from self._call("POST", _DATASETS, body=body, extra_seconds=READING_SECONDS)
        return Dataset.model_validate(reply)

    @Operation
    def live_dataset(self, /, name: str, source: str | Source, **fields: object) -> Steps[Dataset]:
        """The same, but the rows stay in the source, which runs every plan."""
        body = {"name": name, "source_id": identity(source), **fields, "mode": "live"}
        reply = yield from self._call("POST", _DATASETS, body=body, extra_seconds=READING_SECONDS)
        return Dataset.model_validate(reply)

    @Operation
    def dataset(self, dataset: DatasetRef) -> Steps[Dataset]:
        return Dataset.model_validate((yield from self._call("GET", _path(dataset))))

    @Operation
    def datasets(self) -> Steps[list[Dataset]]:
        return [Dataset.model_validate(item) for item in (yield from self._all(_DATASETS))]

    @Operation
    def edit_dataset(self, /, dataset: DatasetRef, **patch: object) -> Steps[Dataset]:
        """Edits its `name`, `table_ids`, `fiscal_year_start`, `time_zone` or `refresh_seconds`."""
        return Dataset.model_validate((yield from self._call("PATCH", _path(dataset), body=patch)))

    @Operation
    def refresh_dataset(self, dataset: DatasetRef) -> Steps[Dataset]:
        """Reads the tables that it imported again, from one snapshot."""
        path = f"{_path(dataset)}/refresh"
        reply = yield from self._call("POST", path, repeatable=True, extra_seconds=READING_SECONDS)
        return Dataset.model_validate(reply)

    @Operation
    def delete_dataset(self, dataset: DatasetRef, *, force: bool = False) -> Steps[None]:
        """Its tables stay. Without `force`, a saved question that depends on it raises `Conflict`."""
        yield from self._send("DELETE", _path(dataset), params=given(force=force or None))

    @Operation
    def semantic_model(self, dataset: DatasetRef, *, version: int | None = None) -> Steps[dict[str, Any]]:
        """While it declares nothing, and without a `version`, this is the draft."""
        path, params = f"{_path(dataset)}/semantic-model", given(version=version)
        model: dict[str, Any] = yield from self._call("GET", path, params=params, extra_seconds=READING_SECONDS)
        return model

    @Operation
    def draft_semantic_model(self, dataset: DatasetRef, *, row_filters: bool = True) -> Steps[dict[str, Any]]:
        """A model drafted from its tables, to review and to give to `put_semantic_model`. It changes nothing."""
        path, params = f"{_path(dataset)}/semantic-model/draft", {"row_filters": row_filters}
        model: dict[str, Any] = yield from self._call("GET", path, params=params, extra_seconds=READING_SECONDS)
        return model

    @Operation
    def put_semantic_model(
        self, dataset: DatasetRef, model: Json | str | os.PathLike[str], *, dry_run: bool = False
    ) -> Steps[ModelReport]:
        """Takes a model, or the path of its YAML or of dbt's semantic_manifest.json. `dry_run` only checks it."""
        body = Path(model).expanduser().read_bytes() if isinstance(model, str | os.PathLike) else model
        path, params = f"{_path(dataset)}/semantic-model", given(dry_run=dry_run or None)
        reply = yield from self._call("PUT", path, body=body, params=params, extra_seconds=READING_SECONDS)
        return ModelReport.model_validate(reply)

    @Operation
    def model_versions(self, dataset: DatasetRef) -> Steps[list[ModelVersion]]:
        """Newest first."""
        items = yield from self._all(f"{_path(dataset)}/semantic-model/versions")
        return [ModelVersion.model_validate(item) for item in items]

    @Operation
    def roll_back_model(self, dataset: DatasetRef, version: int) -> Steps[ModelReport]:
        path = f"{_path(dataset)}/semantic-model/rollback"
        reply = yield from self._call("POST", path, body={"version": version}, repeatable=True)
        return ModelReport.model_validate(reply)

    @Operation
    def suggested_queries(self, dataset: DatasetRef) -> Steps[dict[str, dict[str, Any]]]:
        """By their titles. Each holds arguments for `query_metrics`."""
        page = yield from self._call("GET", f"{_path(dataset)}/suggested-questions")
        return {item["question"]: item["metric_query"] for item in page["items"]}

    @Operation
    def query_metrics(
        self,
        dataset: DatasetRef,
        metrics: Sequence[str],
        *,
        group_by: Sequence[str] | None = None,
        where: Sequence[str] | None = None,
        start_time: date | str | None = None,
        end_time: date | str | None = None,
        order_by: Sequence[str] | None = None,
        limit: int | None = None,
        timeout: float | None = WAIT_SECONDS,
    ) -> Steps[Result]:
        """Exact figures, in MetricFlow's names and with no planner."""
        query = given(metrics=metrics, group_by=group_by, where=where, order_by=order_by, limit=limit)
        query |= given(start_time=start_time, end_time=end_time)
        return (
            yield from self._answer("/v1/jobs", {"dataset_id": identity(dataset), "metric_query": query}, None, timeout)
        )
