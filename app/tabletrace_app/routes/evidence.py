"""Every row that a job's answer rests on."""

import time
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.plans.results import ResultColumn
from tabletrace.store.errors import NotFound
from tabletrace.store.tables import no_table
from tabletrace_app.backend import Backend, CurrentBackend, Workspace
from tabletrace_app.jobs.corrections import with_taught
from tabletrace_app.jobs.replies import no_result
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.pages import Cursor, bad_cursor

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_PAGE_CELLS = 200_000
_SECONDS = 60


class EvidenceRow(BaseModel):
    row: int | None = Field(description="Zero-based, in that version, with total rows last. Null in a live table.")
    cells: list[str | None] = Field(description="As they were written, in the order of `columns`.")
    read: list[int] = Field(description="The places in `cells` of those that the plan read.")


class EvidencePage(BaseModel):
    items: list[EvidenceRow]
    next_cursor: str | None = Field(description="Null on the last page.")
    table_id: str
    version: int
    columns: list[ResultColumn] = Field(description="All the table's, those that the answer was computed from first.")
    row_count: int = Field(description="How many of the table's rows the answer rests on.")
    table_row_count: int


@router.get("/{job_id}/evidence", responses=documented(404, 409, 410, 413, 502, 504))
async def list_evidence(
    job_id: str,
    backend: CurrentBackend,
    workspace: Workspace,
    table_id: Annotated[str | None, Query(description="By default that of the result's first evidence cell.")] = None,
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most rows on a page.")] = 100,
    offset: Annotated[int, Query(ge=0, lt=10**15, description="The row to begin at, when there is no cursor.")] = 0,
    cursor: Cursor = None,
) -> EvidencePage:
    """The rows of one table that the answer rests on. Each page runs the plan again, on the pinned versions.

    A live table's are read from its source as they are now.
    """
    if cursor and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 16):
        raise bad_cursor()
    wanted = (table_id, int(cursor) if cursor else offset, limit)
    return await to_thread.run_sync(_page, backend, workspace, job_id, *wanted, limiter=backend.export_slots)


def _page(backend: Backend, workspace: str, job_id: str, table_id: str | None, offset: int, limit: int) -> EvidencePage:
    store = backend.store
    job = store.jobs.with_queries(workspace, job_id)
    if job.result is None or job.result.table is None or job.result.plan is None:
        raise no_result(job)
    table_id = table_id or next((cell.table_id for cell in job.result.evidence.cells), job.tables[0].id)
    if table_id not in [pin.id for pin in job.tables]:
        raise no_table(table_id)
    try:
        versions = store.jobs.tables(job_id)
    except NotFound as error:
        raise Refusal(410, error.code, f"{error.detail} Only the cells in the job itself are left.") from None
    with store.cache.opened(versions) as declared:
        tables = with_taught(store, workspace, declared, job.wording, job.result.query)
        table = next(each for each in tables if each.id == table_id)
        limit = min(limit, max(1, _PAGE_CELLS // len(table.columns)))
        try:
            with backend.engine.open(tables, time.monotonic() + _SECONDS) as run:
                found = run.evidence(job.result.plan, table, offset, limit)
        except Interrupted:
            raise Refusal(409, "timeout", f"The rows could not be found within {_SECONDS} seconds.") from None
        except StepError as error:
            raise Refusal(409, "plan_refused", f"The plan no longer runs: {error.message}") from None
    end, columns = offset + len(found.rows), [table.columns[index] for index in found.columns]
    return EvidencePage(
        items=[EvidenceRow(**vars(row)) for row in found.rows],
        next_cursor=str(end) if end < found.row_count else None,
        table_id=table_id,
        version=table.version,
        columns=[ResultColumn(name=each.name, type=each.type, unit=each.unit) for each in columns],
        row_count=found.row_count,
        table_row_count=table.schema.whole_row_count,
    )
