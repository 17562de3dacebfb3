"""A run of a saved question: its checks, and then its plan."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from tabletrace.answering import Answer
from tabletrace.plans.engine import Engine
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.plans.steps import Plan
from tabletrace.question import Earlier
from tabletrace.reasoning.engine_thread import EngineThread
from tabletrace.result import Failure, Usage
from tabletrace.saved.replaying import as_replayed, prepare, unanswerable
from tabletrace.saved.template import Replay, SavedError
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.tables.table import Table
from tabletrace.trace import Trace, Trajectory


async def replayed(
    engine: Engine,
    tables: Sequence[Table],
    plan: Plan | None,
    replay: Replay,
    model: DeclaredModel | None,
    seconds: float,
    run_plan: Callable[..., Awaitable[Answer]],
) -> Answer:
    try:
        with EngineThread(engine, tables, time.monotonic() + seconds) as thread:
            prepared = await thread.do(lambda run: prepare(run, tables, plan, replay, model))
    except SavedError as error:
        return failed(error.code, error.detail)
    except StepError as error:
        return failed("plan_refused", f"The plan was refused: {error.message}")
    except Interrupted:
        return failed("timeout", f"No answer within {seconds:g} seconds.")
    if reason := prepared.obstacle:
        trajectory = Trajectory(planner="supplied", selected=True, ending="declined", detail=reason)
        return Answer(unanswerable(reason, prepared), None, Trace(trajectories=[trajectory]), Usage())
    analysis = prepared.replay.analysis
    origin = Earlier(question="", plan=prepared.plan, analysis=analysis) if analysis else None
    answer = await run_plan(plan=prepared.plan, follows=origin)
    if answer.result is None or answer.result.outcome == "ambiguous":
        return answer
    return replace(answer, result=as_replayed(answer.result, prepared))


def failed(code: str, detail: str) -> Answer:
    trajectory = Trajectory(planner="supplied", ending="failed", detail=detail)
    return Answer(None, Failure(code=code, detail=detail), Trace(trajectories=[trajectory]), Usage())
