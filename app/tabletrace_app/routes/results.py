"""A job's whole result, as a file."""

from anyio import to_thread
from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from tabletrace.plans.steps import Plan
from tabletrace.store.errors import NotFound
from tabletrace_app.backend import Backend, CurrentBackend, CurrentCaller
from tabletrace_app.exports.downloads import Download, Format, Held, Rerun, download, in_every_format
from tabletrace_app.jobs.corrections import refuse_rejected_job
from tabletrace_app.jobs.replies import no_result
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.results import WholeResult

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


@router.get(
    "/{job_id}/result",
    response_class=StreamingResponse,
    responses=in_every_format(WholeResult) | documented(404, 409, 410, 413, 502, 504),
)
async def get_job_result(
    job_id: str, backend: CurrentBackend, caller: CurrentCaller, held: Held, format_name: Format = "json"
) -> StreamingResponse:
    """The result's table with no row cut. Text that a spreadsheet would run as a formula stays text.

    JSON and CSV are sent as they are read, while XLSX and Parquet are finished first. A gateway prepares eight files
    at once, and further requests wait. In XLSX, integers past 15 digits, dates before March 1900 and negative
    durations are text. In Parquet, so is a whole column that has an odd cell or a number past 38 digits.
    """

    def prepare() -> StreamingResponse:
        job = backend.store.jobs.with_queries(caller.workspace, job_id)
        if job.result is None or job.result.table is None:
            raise no_result(job)
        refuse_rejected_job(backend.store, caller.workspace, job, caller.viewer_id)
        table, plan = job.result.table, job.result.plan
        head = WholeResult(columns=table.columns, row_count=table.row_count, truncated=False, rows=[])
        try:
            content = _replay(backend, held, job_id, plan) if table.truncated and plan else [table.rows]
        except NotFound as error:
            detail = f"{error.detail} Only the {len(table.rows):,} rows in the job itself are left."
            raise Refusal(410, error.code, detail) from None
        if isinstance(content, Rerun) and (now := content.run.fetch(content.plan)) != table.row_count:
            # A live source has moved on since the job.
            head = head.model_copy(update={"row_count": now})
        return download(backend.store, held, job_id, format_name, head, content)

    return await to_thread.run_sync(prepare, limiter=backend.export_slots)


def _replay(backend: Backend, held: Download, job_id: str, plan: Plan) -> Rerun:
    """A job stores only its first rows. Its plan and its tables' versions are fixed, so they give the rest.

    On live tables they give all the rows as they are now.
    """
    tables = held.enter_context(backend.store.cache.opened(backend.store.jobs.tables(job_id)))
    return Rerun(held.open_run(tables), plan)
