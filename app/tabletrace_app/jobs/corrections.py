"""What feedback means for the answers that the gateway itself gives out: files and saved questions. Blocking."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from tabletrace.query.tree import Query
from tabletrace.result import Result
from tabletrace.skills.corrections.rejections import Rejections
from tabletrace.skills.corrections.taught import defined, taught_about
from tabletrace.skills.skill import Skill
from tabletrace.store.jobs import Job
from tabletrace.store.store import Store
from tabletrace.tables.table import Table
from tabletrace_app.problems import Refusal

_WHAT_NEXT = "Ask the question again, or withdraw the feedback."


def corrections_of(store: Store, workspace: str, tables: Sequence[Table], viewer_id: str | None = None) -> list[Skill]:
    return store.skills_for(workspace, tables, viewer_id).corrections([table.id for table in tables])


def with_taught(store: Store, workspace: str, tables: Sequence[Table], words: str, query: Query | None) -> list[Table]:
    """The tables with the taught definitions that some words or a query name."""
    return defined(tables, taught_about(tables, corrections_of(store, workspace, tables)), words, query)[0]


def refuse_rejected(skills: Sequence[Skill], tables: Sequence[Table], result: Result, words: str, today: date) -> None:
    """The tables must be open."""
    taught = taught_about(tables, skills)
    rejections = Rejections(defined(tables, taught, words, result.query)[0], taught, words, today)
    rejection = rejections.of(result.plan, result.query, result.values) if result.plan else None
    if rejection and rejection.is_same:
        skill = rejection.taught.skill
        raise Refusal(409, "answer_rejected", f"A user rejected this answer (skill '{skill.id}'). {_WHAT_NEXT}")


def refuse_rejected_job(store: Store, workspace: str, job: Job, viewer_id: str | None = None) -> None:
    """By feedback on it, or on another job with the same query. A token is told only of its own jobs."""
    if job.result is None or job.result.outcome != "answered":
        return
    if store.feedback.rejected([job.id]):
        raise Refusal(409, "answer_rejected", f"A user rejected the answer of job '{job.id}'. {_WHAT_NEXT}")
    # An inline table is known by its shape, and a deleted table has taken its corrections with it.
    latest = store.tables.latest(workspace, [pin.id for pin in job.tables])
    skills = corrections_of(store, workspace, store.cache.described(list(latest.values())), viewer_id)
    if len(latest) == len(job.tables) and any(skill.polarity == "failed" for skill in skills):
        with store.cache.opened(store.jobs.tables(job.id)) as tables:
            refuse_rejected(skills, tables, job.result, job.wording, job.today)


def without_rejected(store: Store, jobs: Sequence[Job]) -> list[Job]:
    """With no answer where feedback on the job has rejected it."""
    rejected = store.feedback.rejected([job.id for job in jobs])

    def withheld(result: Result) -> Result:
        return Result(outcome="ambiguous", answer="A user rejected this answer.", confidence=0, planner=result.planner)

    answered = {job.id: job.result for job in jobs if job.result and job.result.outcome == "answered"}
    return [
        replace(job, result=withheld(answered[job.id])) if job.id in rejected & answered.keys() else job for job in jobs
    ]
