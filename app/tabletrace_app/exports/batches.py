"""A batch's answers in one file: whole jobs in JSON, and a row for each in the other formats."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence

from fastapi.responses import StreamingResponse
from pydantic import JsonValue

from tabletrace.plans.results import ResultColumn
from tabletrace.resources import Job
from tabletrace.store import batches, jobs
from tabletrace.store.store import Store
from tabletrace.tables.table import ColumnType
from tabletrace_app.exports.downloads import MEDIA_TYPES, Download, FormatName, download
from tabletrace_app.jobs.corrections import without_rejected
from tabletrace_app.schemas.batches import BatchExport
from tabletrace_app.schemas.results import WholeResult


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


_COLUMNS: list[tuple[str, ColumnType, Callable[[jobs.Job], JsonValue]]] = [
    ("position", "integer", lambda job: job.batch_position),
    ("job_id", "text", lambda job: job.id),
    ("question", "text", lambda job: job.question),
    ("status", "text", lambda job: job.status),
    ("outcome", "text", lambda job: job.result.outcome if job.result else None),
    ("answer", "text", lambda job: job.result.answer if job.result else None),
    ("values", "text", lambda job: _as_json(job.result.values) if job.result else None),
    ("truncated", "boolean", lambda job: job.result.table.truncated if job.result and job.result.table else None),
    ("confidence", "decimal", lambda job: job.result.confidence if job.result else None),
    ("assumptions", "text", lambda job: " ".join(job.result.assumptions) if job.result else None),
    ("warnings", "text", lambda job: " ".join(job.result.warnings) if job.result else None),
    ("error_code", "text", lambda job: job.error.code if job.error else None),
    ("error_detail", "text", lambda job: job.error.detail if job.error else None),
    ("metadata", "text", lambda job: _as_json(job.metadata) if job.metadata else None),
]


def download_batch(store: Store, held: Download, batch: batches.Batch, format_name: FormatName) -> StreamingResponse:
    """Blocks."""
    groups = (without_rejected(store, group) for group in store.batches.jobs(batch.id))
    if format_name == "json":
        return StreamingResponse(_whole_jobs(batch.id, groups), media_type=MEDIA_TYPES["json"])
    columns = [ResultColumn(name=name, type=kind) for name, kind, _ in _COLUMNS]
    row_count = batch.progress.total - batch.progress.deleted
    head = WholeResult(columns=columns, row_count=row_count, truncated=False, rows=[])
    rows = ([[cell(job) for _, _, cell in _COLUMNS] for job in group] for group in groups)
    return download(store, held, batch.id, format_name, head, rows)


def _whole_jobs(batch_id: str, groups: Iterable[Sequence[jobs.Job]]) -> Iterator[bytes]:
    yield BatchExport(batch_id=batch_id, items=[]).model_dump_json().removesuffix("]}").encode()
    separator = ""
    for group in groups:
        yield (separator + ",".join(Job.of(job).model_dump_json() for job in group)).encode()
        separator = ","
    yield b"]}"
