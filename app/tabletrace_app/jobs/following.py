"""Jobs that build on an earlier one: a follow-up, a pick among its alternatives, or its plan with edits."""

from dataclasses import replace

from tabletrace.plans.steps import Plan
from tabletrace.question import Earlier
from tabletrace.result import Alternative, Result
from tabletrace.saved.periods import is_relative
from tabletrace.store.errors import no_job
from tabletrace.store.jobs import Job, Submission
from tabletrace.store.pins import Alias, tables_to_follow
from tabletrace.store.store import Store
from tabletrace_app.access.callers import Caller
from tabletrace_app.jobs.replies import no_result
from tabletrace_app.problems import Refusal
from tabletrace_app.schemas.jobs import JobRequest

_THREAD_CHARACTERS = 8000


def following(store: Store, caller: Caller, body: JobRequest, submission: Submission) -> Submission:
    """The submission with all that it takes from the job that it follows. Blocks."""
    assert body.follows is not None
    if caller.viewer and not store.jobs.seen_by(caller.viewer.id, [body.follows]):
        raise no_job(body.follows)
    job = store.jobs.with_queries(caller.workspace, body.follows)
    plan = submission.plan
    if job.metric_query and plan is None:
        raise Refusal(422, "invalid_request", f"follows: Job '{job.id}' is a metric query. Send another in its place.")
    # A plan that was refused is the very one that a user would edit.
    if job.result is None and (plan is None or not job.ended):
        raise no_result(job)
    if job.result is not None and body.alternative is not None:
        plan = _alternative(job.id, job.result, body.alternative)
    question = (job.result and job.result.understood_as) or job.question
    earlier = _earlier(store, job, question, plan)
    # The earlier plan's dates were counted from its day. But "and yesterday?" is read on the day that it is said.
    is_new_day = plan is None and job.options.today is None and is_relative(submission.question)
    today = submission.options.today or (None if is_new_day else job.today)
    names = store.jobs.table_names(job.id)
    with store.database.reading() as connection:
        table_ids = tables_to_follow(connection, job.id)
    is_elsewhere = bool(body.table_ids or body.table or body.dataset_id)
    if job.dataset_id and job.result and plan is None:
        # Otherwise a long conversation would gather every table that was ever found for it.
        read = {each.table_id for each in job.result.data}
        table_ids = [table_id for table_id in table_ids if table_id in read]
    return replace(
        submission,
        dataset_id=submission.dataset_id if is_elsewhere else job.dataset_id,
        question=body.question or question,
        table_ids=submission.table_ids or ([] if body.table else table_ids),
        aliases={table_id: Alias(name) for table_id, name in names.items()},
        task=body.task if "task" in body.model_fields_set or plan is None else job.task,
        options=submission.options.model_copy(update={"today": today}),
        plan=plan,
        follows=job.id,
        earlier=earlier,
        thread=f"{job.wording}; {body.question}"[-_THREAD_CHARACTERS:] if body.question else job.wording,
    )


def _earlier(store: Store, job: Job, question: str, plan: Plan | None) -> Earlier | None:
    """What a follow-up goes on from, or the reading that a supplied plan came from, whose query it then keeps."""
    if job.result is None:
        return None
    if plan is not None:
        readings: list[Result | Alternative] = [job.result, *job.result.alternatives]
        same = next((each for each in readings if each.plan == plan), None)
        said = {"query": same.query, "analysis": same.analysis} if same else {}
        return Earlier.model_validate({"question": question, "plan": plan, **said})
    earlier = job.result.as_earlier(job.question)
    before = store.jobs.earlier(job.id)
    # A follow-up that was withheld for changing nothing must not pass its doubt on to the rest of the conversation.
    is_idle = before and job.result.outcome == "ambiguous" and earlier.plan == before.plan
    return before if before and (is_idle or not earlier.plan) else earlier


def _alternative(job_id: str, result: Result, place: int) -> Plan:
    if place >= len(result.alternatives):
        count = len(result.alternatives)
        raise Refusal(
            422, "no_such_alternative", f"alternative: Job '{job_id}' has {count or 'none'}; they are counted from 0."
        )
    return result.alternatives[place].plan
