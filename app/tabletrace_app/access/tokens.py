"""The routes that are open to a token. Any other is closed to it, and so is a new one until it is listed here."""

from anyio import to_thread
from starlette.routing import compile_path

from tabletrace.policies.confinement import Viewer
from tabletrace.store.datasets import no_dataset
from tabletrace.store.errors import no_job
from tabletrace.store.jobs import Jobs
from tabletrace_app.access.roles import MCP_PATH
from tabletrace_app.problems import Refusal

_OPEN = (
    "GET /v1/me",
    "GET /v1/datasets/{dataset_id}/catalog",
    "POST /v1/jobs",
    "GET /v1/jobs",
    "GET /v1/jobs/{job_id}",
    "GET /v1/jobs/{job_id}/events",
    "GET /v1/jobs/{job_id}/result",
    "GET /v1/jobs/{job_id}/trace",
    "POST /v1/jobs/{job_id}/cancel",
    "POST /v1/jobs/{job_id}/feedback",
    "POST /v1/saved-questions/{saved_question_id}/runs",
    "GET /v1/saved-questions/{saved_question_id}/result",
)
_PATTERNS = [(method, compile_path(path)[0]) for method, path in map(str.split, _OPEN)]


def not_for_tokens(detail: str) -> Refusal:
    return Refusal(403, "token_not_allowed", detail)


def opening(method: str, path: str) -> dict[str, str] | None:
    """The ids in the path, if the route is open to tokens."""
    if path == MCP_PATH:
        return {}
    matches = (pattern.fullmatch(path) for own, pattern in _PATTERNS if own == method)
    return next((match.groupdict() for match in matches if match), None)


async def check_token(viewer: Viewer, method: str, path: str, jobs: Jobs) -> None:
    """Another's job and another dataset are not found, as another workspace's are not."""
    if (ids := opening(method, path)) is None:
        raise not_for_tokens(
            "A token may only ask, run saved questions and export on its dataset, and see its own jobs."
        )
    if "dataset_id" in ids and ids["dataset_id"] != viewer.dataset_id:
        raise no_dataset(ids["dataset_id"])
    if "job_id" in ids and not await to_thread.run_sync(jobs.seen_by, viewer.id, [ids["job_id"]]):
        raise no_job(ids["job_id"])
