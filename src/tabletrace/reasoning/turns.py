"""What the model is asked for next, and what comes of its reply."""

from dataclasses import replace

from pydantic import JsonValue

from tabletrace.llm.chat import Choice
from tabletrace.plans.engine import Run
from tabletrace.reasoning.attempt import Attempt
from tabletrace.reasoning.draft import OpenTrajectory
from tabletrace.reasoning.query_turns import QueryTurn
from tabletrace.reasoning.quoting import inert
from tabletrace.reasoning.replies import (
    BadReply,
    PlanReply,
    operator_schema,
    plan_schema,
    read_operator,
    read_plan_or_step,
    reply_schema,
    without_thinking,
)
from tabletrace.reasoning.single_steps import StepTurn
from tabletrace.reasoning.stepping import Stepper
from tabletrace.reasoning.whole_plans import PlanTurn
from tabletrace.trace import Role

_SAID_CHARACTERS = 6000
_UNREAD_CHARACTERS = 200


def role_of(stepper: Stepper, draft: OpenTrajectory) -> Role:
    if not stepper.prompts.separates_executor:
        return "step"
    return "executor" if draft.operator else "planner"


def schema_of(stepper: Stepper, draft: OpenTrajectory) -> dict[str, JsonValue]:
    prompts, may_query = stepper.prompts, stepper.prompts.takes_queries
    if not prompts.is_stepwise:
        return plan_schema(
            may_keep=bool(draft.states), may_describe=prompts.hides_columns or may_query, may_query=may_query
        )
    if role_of(stepper, draft) == "planner":
        return operator_schema(closing=draft.stop is not None, may_query=may_query)
    tables = [view.table for view in stepper.views]
    columns = [*(column.name for table in tables for column in table.columns), *draft.columns]
    sources = [table.name for table in tables]
    sources += [f"{table.name} totals" for table in tables if table.schema.total_row_count]
    sources += [f"s{number}" for number in range(1, len(draft.states) + 1)]
    return reply_schema(columns, sources, closing=draft.stop is not None, only=draft.operator, may_query=may_query)


def move_of(choice: Choice, role: Role) -> str:
    """The same for replies that differ only in their thoughts."""
    try:
        if role == "planner":
            return read_operator(choice)
        return read_plan_or_step(choice).model_dump_json(exclude={"thought"})
    except BadReply as error:
        return str(error)


def advance(run: Run, stepper: Stepper, draft: OpenTrajectory, choice: Choice) -> OpenTrajectory | Attempt:
    """The trajectory after one more reply: still under way, or finished. Blocking.

    A server that enforces no schema may let a model give a step where a plan was asked for, or the reverse.
    """
    role, planned, draft = role_of(stepper, draft), draft.operator, replace(draft, operator=None)
    said = inert(without_thinking(choice.text), _SAID_CHARACTERS)
    try:
        if role == "planner":
            return StepTurn(stepper, run, said).handed_to_executor(draft, read_operator(choice))
        reply = read_plan_or_step(choice)
        given = "a whole plan" if isinstance(reply, PlanReply) else reply.step.operator
        if planned and given != planned:
            raise BadReply(f"the Planner chose {planned}, not {given}")
    except BadReply as error:
        turn = StepTurn if stepper.prompts.is_stepwise else PlanTurn
        return turn(stepper, run, inert(choice.text, _UNREAD_CHARACTERS) or "{}").refused(draft, str(error))
    if reply.query:
        return QueryTurn(stepper, run, said).after(draft, reply.query, reply.assumption)
    if isinstance(reply, PlanReply):
        return PlanTurn(stepper, run, said).after(draft, reply)
    return StepTurn(stepper, run, said).after(draft, reply)
