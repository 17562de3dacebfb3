"""A job that has a metric query. The gateway compiled its plan, so it needs no planner."""

import asyncio
import time
from collections.abc import Sequence

from tabletrace.answering import Answer
from tabletrace.datasets.results import metric_result
from tabletrace.plans.engine import Engine
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.plans.steps import Plan
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.reasoning.engine_thread import EngineThread
from tabletrace.result import Usage
from tabletrace.tables.table import Table
from tabletrace.trace import Trace, TracedStep, Trajectory
from tabletrace_workers.replay import failed


async def queried(engine: Engine, tables: Sequence[Table], query: MetricQuery, plan: Plan, seconds: float) -> Answer:
    started = time.monotonic()
    try:
        with EngineThread(engine, tables, started + seconds) as thread:
            async with asyncio.timeout(seconds):
                result = await thread.do(lambda run: metric_result(query, plan, run.execute(plan)))
    except StepError as error:
        return failed("metric_query_refused", error.message)
    except (TimeoutError, Interrupted):
        return failed("timeout", f"No answer within {seconds:g} seconds (the option timeout_seconds).")
    steps = [TracedStep(step=step) for step in plan.steps]
    trace = Trace(trajectories=[Trajectory(planner="supplied", selected=True, values=result.values, steps=steps)])
    return Answer(result, None, trace, Usage(seconds=round(time.monotonic() - started, 4)))
