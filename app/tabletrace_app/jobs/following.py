"""Jobs that build on an earlier one: a follow-up, a pick among its alternatives, or its plan with edits."""

from dataclasses import replace

from tabletrace.plans.steps import Plan
from tabletrace.result import Result
from tabletrace.saved.periods import is_relative
from tabletrace.store.jobs import Submission
from tabletrace.store.pins import Alias
from tabletrace.store.store import Store
from tabletrace_app.jobs.replies import no_result
from tabletrace_app.problems import Refusal
from tabletrace_app.schemas.jobs import JobRequest

_THREAD_CHARACTERS = 8000


def following(store: Store, workspace: str, body: JobRequest, submission: Submission) -> Submission:
    """The submission with all that it takes from the job that it follows. Blocks."""
    assert body.follows is not None
    job = store.jobs.get(workspace, body.follows)
    plan = submission.plan
    # A plan that was refused is the very one that a user would edit.
    if job.result is None and (plan is None or not job.ended):
        raise no_result(job)
    if job.result is not None and body.alternative is not None:
        plan = _alternative(job.id, job.result, body.alternative)
    earlier = job.result.as_earlier(job.question) if job.result else None
    # The earlier plan's dates were counted from its day. But "and yesterday?" is read on the day that it is said.
    is_new_day = plan is None and job.options.today is None and is_relative(submission.question)
    today = submission.options.today or (None if is_new_day else job.today)
    names = store.jobs.table_names(job.id)
    return replace(
        submission,
        question=body.question or (earlier.question if earlier else job.question),
        table_ids=submission.table_ids or ([] if body.table else list(names)),
        aliases={table_id: Alias(name) for table_id, name in names.items()},
        task=body.task if "task" in body.model_fields_set or plan is None else job.task,
        # "And for France?" means something else after every question, so nothing may be learned under those words.
        options=submission.options.model_copy(update={"learn": False, "today": today}),
        plan=plan,
        follows=job.id,
        earlier=earlier,
        thread=f"{job.wording}; {body.question}"[-_THREAD_CHARACTERS:] if body.question else job.wording,
    )


def _alternative(job_id: str, result: Result, place: int) -> Plan:
    if place >= len(result.alternatives):
        count = len(result.alternatives)
        raise Refusal(
            422, "no_such_alternative", f"alternative: Job '{job_id}' has {count or 'none'}; they are counted from 0."
        )
    return result.alternatives[place].plan
