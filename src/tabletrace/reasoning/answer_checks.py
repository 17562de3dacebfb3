"""Checks that need no model, on what a plan computed: violations, its kind, and total rows in the data. Blocking."""

import re
from collections.abc import Iterator

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.results import Execution
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Filter, Group, Plan, Rank
from tabletrace.question import Question
from tabletrace.reasoning.attempt import Attempt, Executed
from tabletrace.reasoning.doubt import MISFITS, VIOLATES, Doubt
from tabletrace.reasoning.quoting import one_line
from tabletrace.reasoning.step_parts import expressions, pieces
from tabletrace.reasoning.subject import WORD_LISTS

_WANTS_FIGURE = re.compile(WORD_LISTS["wants_figure"])
_WANTS_VERDICT = re.compile(WORD_LISTS["wants_verdict"])
_WANTS_THING = re.compile(WORD_LISTS["wants_thing"])
_WANTS_PERSON = re.compile(WORD_LISTS["wants_person"])
_TOTAL_LABEL = WORD_LISTS["total_label"]
_LABEL_COLUMNS = 3


def answer_doubts(run: Run, question: Question, executed: Executed) -> list[Doubt]:
    if executed.execution.empty:
        return []
    doubts = [Doubt(violation.message, VIOLATES) for violation in executed.execution.violations]
    doubts += kind_doubts(question, executed)
    if label := next(_total_labels(run, executed.plan), None):
        doubts.append(Doubt(f'The plan takes in the row "{one_line(label, 60)}", which looks like a total.', MISFITS))
    return doubts


def kind_doubts(question: Question, executed: Executed) -> list[Doubt]:
    messages = () if executed.execution.empty else _wrong_kind(question, executed.execution)
    return [Doubt(message, MISFITS, is_heuristic=True) for message in messages]


def empty_states(attempt: Attempt) -> list[str]:
    """A reason for a review but not a doubt, since a count of nothing is often right, and is warned of already."""
    steps = enumerate(attempt.trajectory.steps, 1)
    first = next((number for number, step in steps if step.row_count == 0), None)
    if first is not None:
        return [f"s{first} matches no rows."]
    return ["The result is empty."] if attempt.trajectory.ending == "empty" else []


def _wrong_kind(question: Question, execution: Execution) -> Iterator[str]:
    text, types = question.text.lower().strip(), {column.type for column in execution.columns[: execution.width]}
    is_verdict = types == {"boolean"} or {shown.lower() for shown in execution.display} <= {"yes", "no"}
    if question.task == "verify" or _WANTS_VERDICT.search(text):
        if not is_verdict:
            yield "The question asks for yes or no, but the answer is neither."
    elif _WANTS_FIGURE.search(text):
        if not any(character.isdigit() for value in execution.values for character in str(value)):
            yield "The question asks for a figure, but the answer has none."
    elif _WANTS_THING.search(text) and types == {"boolean"}:
        yield "The question asks for a value, but the answer is yes or no."
    elif _WANTS_PERSON.search(text) and types <= {"decimal", "boolean", "date", "datetime", "duration"}:
        yield "The question asks who, but the answer has no name."


def _total_labels(run: Run, plan: Plan) -> Iterator[str]:
    """Total rows that the reader left among the data, where a step adds them up or ranks them with other rows."""
    named = pieces(*(expression for step in plan.steps for expression in expressions(step))).texts
    if any("total" in text.lower() for text in named):
        return
    for place, step in enumerate(plan.steps):
        if not (isinstance(step, Group) and not step.keys) and not (isinstance(step, Rank) and step.limit):
            continue
        before = plan.steps[:place]
        try:
            read = run.state([*before, Filter(source=step.source, condition="true")] if step.source else before, 0)
            texts = [column.name for column in read.columns if column.type == "text"][:_LABEL_COLUMNS]
            if not texts or read.row_count < 2:
                continue
            condition = " OR ".join(f"regexp_matches(lower({quoted(text)}), '{_TOTAL_LABEL}')" for text in texts)
            totals = run.state([*before, Filter(source=step.source, condition=condition)], window=1)
        except StepError:
            continue  # The plan is already as long as a plan may be.
        if 0 < totals.row_count < read.row_count:
            yield from (cell for cell in totals.rows[0] if cell and re.search(_TOTAL_LABEL, cell.lower()))
