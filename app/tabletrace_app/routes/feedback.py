"""Feedback on a job's answer: give, read and withdraw."""

from anyio import to_thread
from fastapi import APIRouter

from tabletrace.question import Question
from tabletrace.skills.corrections.learning import Feedback, learn
from tabletrace.skills.verdict import Verdict
from tabletrace.store.feedback import StoredFeedback
from tabletrace_app.backend import Backend, CurrentBackend, Workspace
from tabletrace_app.bodies.json_route import JsonRoute
from tabletrace_app.jobs.replies import no_result
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.feedback import JobFeedback

router = APIRouter(prefix="/v1/jobs", tags=["feedback"], route_class=JsonRoute)

_NOT_LEARNED = "The job has `learn: false`, so nothing was learned. Ask again without it, and send the feedback there."
_NOT_ITS_OWN = "Nothing is learned from a follow-up or a saved question. Ask the whole question, and send it there."
_AWAITS_APPROVAL = "What was learned takes effect once an admin has approved it."


@router.post("/{job_id}/feedback", responses=documented(404, 409, 413))
async def give_feedback(job_id: str, body: Feedback, backend: CurrentBackend, workspace: Workspace) -> JobFeedback:
    """Confirms, rejects or corrects an answer, in place of any earlier feedback on the job."""
    stored = await to_thread.run_sync(_give, backend, workspace, job_id, body, limiter=backend.feedback_slots)
    return JobFeedback.of(job_id, stored)


@router.get("/{job_id}/feedback", responses=documented(404))
def get_feedback(job_id: str, backend: CurrentBackend, workspace: Workspace) -> JobFeedback:
    return JobFeedback.of(job_id, backend.store.feedback.get(workspace, job_id))


@router.delete("/{job_id}/feedback", status_code=204, responses=documented(404))
def withdraw_feedback(job_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Takes back the feedback, with what it taught and what it counted against other skills."""
    backend.store.feedback.withdraw(workspace, job_id)


def _give(backend: Backend, workspace: str, job_id: str, feedback: Feedback) -> StoredFeedback:
    store = backend.store
    job = store.jobs.get(workspace, job_id)
    if not job.ended or job.status == "cancelled":
        raise no_result(job)
    said = {"correct": feedback.correct, "expected": feedback.expected, "comment": feedback.comment}
    if not job.options.learn:
        why = _NOT_ITS_OWN if job.follows or job.saved_question_id else _NOT_LEARNED
        return store.feedback.give(workspace, job_id, Verdict.model_validate(said | {"detail": why}), [])
    question = Question(job.question, job.task, job.today)
    with store.cache.opened(store.jobs.tables(job_id)) as tables:
        learned = learn(question, tables, job.result, feedback, backend.engine)
    if learned.refusal is not None:
        raise Refusal(422, "plan_refused", learned.refusal)
    # An answer that is called wrong is rejected, unless the correction turns out to be that same answer.
    is_answered = job.result is not None and job.result.outcome == "answered"
    heeded = feedback.correct or bool(learned.drafts) or not is_answered
    waits = backend.settings.skill_approval and learned.drafts
    found = {name: getattr(learned, name) for name in ("found", "trusted", "plan", "values")}
    detail = f"{learned.detail} {_AWAITS_APPROVAL}" if waits else learned.detail
    verdict = Verdict.model_validate(said | found | {"detail": detail, "heeded": heeded})
    return store.feedback.give(workspace, job_id, verdict, learned.drafts)
