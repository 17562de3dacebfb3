"""Feedback on a job's answer: give, read and withdraw, and approve or reject a token's."""

from anyio import to_thread
from fastapi import APIRouter

from tabletrace.question import Question
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.skills.corrections.learning import Feedback, learn
from tabletrace.skills.verdict import Verdict
from tabletrace.store.feedback import StoredFeedback
from tabletrace.store.jobs import Job
from tabletrace.store.store import Store
from tabletrace_app.backend import Backend, CurrentBackend, CurrentCaller, Workspace
from tabletrace_app.jobs.corrections import corrections_of
from tabletrace_app.jobs.replies import no_result
from tabletrace_app.json_route import JsonRoute
from tabletrace_app.problems import Refusal, documented
from tabletrace_app.schemas.feedback import JobFeedback, PendingFeedback, PendingFeedbackPage
from tabletrace_app.schemas.pages import Cursor, Limit, last_seen

router = APIRouter(prefix="/v1", tags=["feedback"], route_class=JsonRoute)

_NOT_LEARNED = "The job has `learn: false`, so nothing was learned. Ask again without it, and send the feedback there."
_DEFINED = "A metric query computes what the semantic model defines, so nothing was learned. Mend the model."
_MODELLED = "It follows the dataset's model, and is tested before any change to that."
_DEFINE_THE_WORDS = "To have the first wording answered at once, define its words in the model."
_PENDING = "It takes effect once an admin has approved it."
_AWAITS_APPROVAL = "What was learned takes effect once an admin has approved it."


@router.post("/jobs/{job_id}/feedback", responses=documented(404, 409, 413))
async def give_feedback(job_id: str, body: Feedback, backend: CurrentBackend, caller: CurrentCaller) -> JobFeedback:
    """Confirms, rejects or corrects an answer, in place of any earlier feedback on the job. A token's waits.

    On a withheld answer, `false` rejects the first reading, and `true` confirms it only if there is no other.
    """
    if caller.viewer:
        return await to_thread.run_sync(_hold, backend.store, caller.workspace, job_id, body)
    stored = await to_thread.run_sync(_give, backend, caller.workspace, job_id, body, limiter=backend.feedback_slots)
    return JobFeedback.of(job_id, stored)


@router.get("/jobs/{job_id}/feedback", responses=documented(404))
def get_feedback(job_id: str, backend: CurrentBackend, workspace: Workspace) -> JobFeedback:
    return JobFeedback.of(job_id, backend.store.feedback.get(workspace, job_id))


@router.delete("/jobs/{job_id}/feedback", status_code=204, responses=documented(404))
def withdraw_feedback(job_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Takes back the feedback, with what it taught and what it counted against other skills."""
    backend.store.feedback.withdraw(workspace, job_id)


@router.get("/admin/feedback")
def list_pending_feedback(
    backend: CurrentBackend, workspace: Workspace, limit: Limit = 50, cursor: Cursor = None
) -> PendingFeedbackPage:
    """The feedback of tokens that waits for approval."""
    found = backend.store.pending_feedback.page(workspace, limit + 1, last_seen(cursor, "fbk"))
    return PendingFeedbackPage.of([PendingFeedback(**vars(each)) for each in found], limit)


@router.post("/admin/feedback/{feedback_id}/approve", responses=documented(404, 409))
async def approve_feedback(feedback_id: str, backend: CurrentBackend, workspace: Workspace) -> JobFeedback:
    """Gives it as a key would. It is checked against the rows that the token saw."""
    waiting = backend.store.pending_feedback
    pending = await to_thread.run_sync(waiting.get, workspace, feedback_id)
    given = (backend, workspace, pending.job_id, pending.feedback)
    stored = await to_thread.run_sync(_give, *given, limiter=backend.feedback_slots)
    await to_thread.run_sync(waiting.remove, pending)
    return JobFeedback.of(pending.job_id, stored)


@router.post("/admin/feedback/{feedback_id}/reject", status_code=204, responses=documented(404))
def reject_feedback(feedback_id: str, backend: CurrentBackend, workspace: Workspace) -> None:
    """Deletes it, and nothing is learned."""
    waiting = backend.store.pending_feedback
    waiting.remove(waiting.get(workspace, feedback_id))


def _hold(store: Store, workspace: str, job_id: str, feedback: Feedback) -> JobFeedback:
    _judged_job(store, workspace, job_id, feedback)
    created_at = store.pending_feedback.hold(workspace, job_id, feedback)
    verdict = Verdict.model_validate(_said(feedback) | {"heeded": False, "detail": _PENDING})
    return JobFeedback(**dict(verdict), job_id=job_id, skill_ids=[], pending=True, created_at=created_at)


def _said(feedback: Feedback) -> dict[str, object]:
    return {name: getattr(feedback, name) for name in ("correct", "expected", "alternative", "comment")}


def _judged_job(store: Store, workspace: str, job_id: str, feedback: Feedback) -> Job:
    job = store.jobs.with_queries(workspace, job_id)
    if not job.ended or job.status == "cancelled":
        raise no_result(job)
    if feedback.alternative is not None and feedback.alternative >= len(job.result.alternatives if job.result else ()):
        raise Refusal(
            422, "no_such_alternative", f"alternative: Job '{job_id}' has none in that place, counted from 0."
        )
    return job


def _model_of(store: Store, job: Job) -> DeclaredModel | None:
    return store.datasets.model(job.dataset_id, job.model_version) if job.dataset_id and job.model_version else None


def _is_modelled(store: Store, job: Job) -> bool:
    """Whether the answer is of a declared model's metrics, whose definitions a confirmed plan would outlive."""
    return bool(job.result and job.result.analysis and (model := _model_of(store, job)) and model.models)


def _give(backend: Backend, workspace: str, job_id: str, feedback: Feedback) -> StoredFeedback:
    store, said = backend.store, _said(feedback)
    job = _judged_job(store, workspace, job_id, feedback)
    if job.metric_query:
        return store.feedback.give(workspace, job_id, Verdict.model_validate(said | {"detail": _DEFINED}), [])
    is_served = job.result is not None and job.result.outcome == "answered" and feedback.alternative is None
    if feedback.correct and is_served and _is_modelled(store, job):
        is_read = job.result and job.result.planner != "supplied"
        detail = _MODELLED if is_read else f"{_MODELLED} {_DEFINE_THE_WORDS}"
        return store.feedback.give(workspace, job_id, Verdict.model_validate(said | {"detail": detail}), [])
    if not (job.options.learn or job.saved_question_id):
        return store.feedback.give(workspace, job_id, Verdict.model_validate(said | {"detail": _NOT_LEARNED}), [])
    is_whole = job.wording == job.question and not job.saved_question_id
    text = job.question if is_whole or not job.result else job.result.understood_as or job.question
    question = Question(text, job.task, job.today)
    with store.cache.opened(store.jobs.tables(job_id)) as tables:
        skills = [skill for skill in corrections_of(store, workspace, tables, job.viewer_id) if skill.job_id != job_id]
        learned = learn(
            question,
            tables,
            job.result,
            feedback,
            backend.engine,
            skills=skills,
            is_whole=is_whole,
            dataset_model=_model_of(store, job),
        )
    if learned.refusal is not None:
        raise Refusal(422, "plan_refused", learned.refusal)
    # An answer that is called wrong is rejected, unless the correction turns out to be that same answer.
    is_answered = job.result is not None and job.result.outcome == "answered"
    heeded = feedback.correct or bool(learned.drafts) or not is_answered
    waits = backend.settings.skill_approval and learned.drafts
    found = {name: getattr(learned, name) for name in ("found", "trusted", "plan", "values", "explanation", "term")}
    detail = f"{learned.detail} {_AWAITS_APPROVAL}" if waits else learned.detail
    verdict = Verdict.model_validate(said | found | {"detail": detail, "heeded": heeded})
    return store.feedback.give(workspace, job_id, verdict, learned.drafts)
