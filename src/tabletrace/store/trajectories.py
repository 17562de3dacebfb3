"""Stored trajectories, with their rewards and their job's feedback, as examples for post-training."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field, JsonValue

from tabletrace.llm.chat import Message
from tabletrace.question import Task
from tabletrace.skills.verdict import Verdict
from tabletrace.store.database import Database
from tabletrace.store.errors import NotFound
from tabletrace.store.schema import feedback, job_tables, jobs, traces, workspaces
from tabletrace.trace import ModelCall, Role, Trace, Trajectory

_JOBS_AT_ONCE = 50
_WRITING_ROLES: tuple[Role, ...] = ("step", "planner", "executor", "refiner")


class TableUsed(BaseModel):
    id: str
    version: int
    name: str


class TrainingTurn(BaseModel):
    """One model call that wrote a part of the trajectory, in TRL's conversational format."""

    role: Role
    prompt: list[Message]
    completion: list[Message]


class Example(Trajectory):
    format_version: Literal[1] = 1
    job_id: str
    trajectory: int = Field(description="Its place in the job's trace.")
    created_at: datetime
    question: str
    task: Task
    tables: list[TableUsed]
    model: str | None
    feedback: Verdict | None = Field(description="On the job's answer, which is that of the selected trajectory.")
    correct: bool | None = Field(description="What the feedback implies for this trajectory; null if nothing.")
    turns: list[TrainingTurn]


def examples(
    database: Database, workspace: str, *, only_judged: bool = False, with_unlearned: bool = False
) -> Iterator[Example]:
    """Oldest first, a few jobs at a time. Jobs with `learn: false`, as an evaluation's are, only when asked for."""
    with database.reading() as connection:
        if connection.scalar(sa.select(workspaces.c.id).filter_by(id=workspace)) is None:
            raise NotFound("workspace_not_found", f"There is no workspace '{workspace}'.")
    fields = (
        *jobs.c["id", "created_at", "question", "task", "options", "result", "thread"],
        traces.c.trace,
        feedback.c.verdict,
    )
    source = jobs.join(traces, traces.c.job_id == jobs.c.id).join(
        feedback, feedback.c.job_id == jobs.c.id, isouter=not only_judged
    )
    query = sa.select(*fields).select_from(source).where(jobs.c.workspace_id == workspace).order_by(jobs.c.id)
    last = ""
    while True:
        with database.reading() as connection:
            rows = connection.execute(query.where(jobs.c.id > last).limit(_JOBS_AT_ONCE)).all()
            of_these = job_tables.c.job_id.in_([row.id for row in rows])
            pins = connection.execute(sa.select(job_tables).where(of_these).order_by("position")).all()
        if not rows:
            return
        for job in rows:
            if not ((job.options.learn and not job.thread) or with_unlearned):
                continue
            tables = [TableUsed(id=p.table_id, version=p.version, name=p.name) for p in pins if p.job_id == job.id]
            for place, trajectory in enumerate(job.trace.trajectories):
                yield Example(
                    **dict(trajectory),
                    job_id=job.id,
                    trajectory=place,
                    created_at=job.created_at,
                    question=job.question,
                    task=job.task,
                    tables=tables,
                    model=job.trace.model,
                    feedback=job.verdict,
                    correct=_correct(trajectory, job.result.values if job.result else [], job.verdict),
                    turns=list(_turns(job.trace, place)),
                )
        last = rows[-1].id


def _correct(trajectory: Trajectory, answer: Sequence[JsonValue], verdict: Verdict | None) -> bool | None:
    if verdict is None:
        return None
    # An answer that was held back as too unsure is not what the user judged.
    if trajectory.values == answer and (answer or trajectory.selected):
        return verdict.correct
    if trajectory.values and not verdict.correct and trajectory.values in (verdict.expected, verdict.values):
        return True
    return None


def _turns(trace: Trace, place: int) -> Iterator[TrainingTurn]:
    for call in trace.model_calls:
        if call.role in _WRITING_ROLES and place in call.trajectories:
            # Replies come in the order of the trajectories. A server may give fewer, and is then asked again.
            reply = call.trajectories.index(place)
            if reply < len(call.replies):
                completion = [Message(role="assistant", content=call.replies[reply])]
                yield TrainingTurn(role=call.role, prompt=_prompt(call, trace), completion=completion)


def _prompt(call: ModelCall, trace: Trace) -> list[Message]:
    opening = [] if call.continues is None else _prompt(trace.model_calls[call.continues], trace)
    return [*opening, *call.messages]
