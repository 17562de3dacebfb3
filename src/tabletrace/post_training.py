"""Reward functions for training a model to write plans, with the signature that TRL's `GRPOTrainer` calls.

TabROUGE rewards short states that echo the question, right or wrong, so weight it lightly: `reward_weights=[1.0, 0.2]`.
Thinking that never ends earns 0 if the completion or a text prompt opened it. Where only the chat template did, have
the trainer mask truncated completions.
"""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from pydantic import TypeAdapter

from tabletrace.evaluation.cases import Case, case_of
from tabletrace.evaluation.grading import is_right
from tabletrace.llm.chat import Choice
from tabletrace.llm.thinking import OPENING, after_thinking
from tabletrace.plans.engine import Engine, Run
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.plans.steps import Plan, Step
from tabletrace.reasoning.queries.reply import QueryReply
from tabletrace.reasoning.replies import BadReply, Decline, Describe, Finish, PlanReply, read_plan_or_step
from tabletrace.reasoning.rewards import trace_plan
from tabletrace.reasoning.step_parts import state_number
from tabletrace.reasoning.tabrouge import discounted
from tabletrace.store.names import distinct_names
from tabletrace.tables.reading import read_tables
from tabletrace.tables.table import Table

__all__ = ["answer_reward", "tabrouge_reward"]

_Text = str | Sequence[Mapping[str, object]]
_Files = str | Sequence[str]
_Value = str | float | bool

_SECONDS = 10
_STEPS: TypeAdapter[list[Step]] = TypeAdapter(list[Step])


def tabrouge_reward(
    completions: Sequence[_Text],
    *,
    question: Sequence[str],
    tables: Sequence[_Files],
    steps: Sequence[str | None] | None = None,
    **columns: object,
) -> list[float]:
    """RE-TAB's reward for each completion: the sum of 0.9^t * TabROUGE(state t) over the states that it adds.

    A completion is a plan, `{"steps": [...]}`, or one step as the planner's loop asks for it, `{"step": {...}}`. The
    other arguments are columns of the data set: the question, the paths of its tables and, as JSON text, any steps
    that came before. A completion that cannot be read or run earns 0, and so does a state that was reached before.
    """
    rewards = []
    replies = _replies(completions, columns.get("prompts"))
    for reply, asked, files, before in zip(replies, question, tables, _earlier(steps, tables), strict=True):
        added = _proposed(reply)
        with _opened(files) as run:
            try:
                traced = trace_plan(run, asked, [*before, *added]) if isinstance(added, list) else []
            except (StepError, Interrupted):
                traced = []
        states = [(step.row_count, step.preview) for step in traced]
        earned = [0.0 if states[t] in states[:t] else step.reward or 0.0 for t, step in enumerate(traced)]
        rewards.append(discounted(earned[len(before) :]))
    return rewards


def answer_reward(
    completions: Sequence[_Text],
    *,
    tables: Sequence[_Files],
    answer: Sequence[_Value | Sequence[_Value] | None],
    steps: Sequence[str | None] | None = None,
    **columns: object,
) -> list[float]:
    """1 where the completion's plan computes the answer, or declines a question that has none. Otherwise 0.

    The columns `answer`, `width`, `tags`, `rules` and `canon` mean what they do in a cases file, and a faulty one
    raises ValueError.
    """
    rewards = []
    replies = _replies(completions, columns.get("prompts"))
    for row, (reply, files, before) in enumerate(zip(replies, tables, _earlier(steps, tables), strict=True)):
        rules = {
            name: column[row]
            for name in ("width", "tags", "rules", "canon")
            if isinstance(column := columns.get(name), Sequence) and column[row] is not None
        }
        case = case_of({"id": "", "tables": (), "question": "", "answer": answer[row], **rules})
        match _proposed(reply):
            case list(added):
                earned = _computes(case, files, [*before, *added])
            case Finish(source=source):
                last = len(before) if source is None else state_number(source) or 0
                earned = 0 < last <= len(before) and _computes(case, files, before[:last])
            case other:
                earned = isinstance(other, Decline) and case.answer is None
        rewards.append(float(earned))
    return rewards


def _computes(case: Case, files: _Files, steps: list[Step]) -> bool:
    with _opened(files) as run:
        try:
            execution = run.execute(Plan(steps=steps))
        except (StepError, Interrupted, ValueError):
            return False
    return is_right(case, "unanswerable" if execution.empty else "answered", execution.values, execution.display)


def _earlier(steps: Sequence[str | None] | None, rows: Sequence[object]) -> list[list[Step]]:
    return [_STEPS.validate_json(text or "[]") for text in steps or [None] * len(rows)]


def _replies(completions: Sequence[_Text], prompts: object) -> list[Choice]:
    """Each completion without its thinking, where a draft must earn nothing. The prompt may have opened that."""
    given = prompts if isinstance(prompts, Sequence) else [""] * len(completions)
    return [
        Choice(after_thinking(_last_text(completion), is_opened=_last_text(prompt).rstrip().endswith(OPENING)))
        for completion, prompt in zip(completions, given, strict=True)
    ]


def _last_text(turns: _Text) -> str:
    text = turns if isinstance(turns, str) else turns[-1].get("content") if turns else ""
    return text if isinstance(text, str) else ""


def _proposed(choice: Choice) -> list[Step] | Finish | Decline | None:
    """The steps that a reply adds, or how it ends the plan; None if it cannot be read."""
    try:
        reply = read_plan_or_step(choice)
    except BadReply:
        return None
    moves = reply.moves if isinstance(reply, PlanReply) else [reply.step]
    steps = [move for move in moves if not isinstance(move, Finish | Decline | Describe | QueryReply)]
    return steps or next((move for move in moves if isinstance(move, Finish | Decline)), None)


@contextmanager
def _opened(files: _Files) -> Iterator[Run]:
    paths = [Path(file).absolute() for file in ([files] if isinstance(files, str) else files)]
    tables = [table for path in paths for table in _read(path, path.stat().st_mtime_ns, os.getpid())]
    names = distinct_names([table.name for table in tables])
    named = [
        replace(table, id=name, schema=table.schema.model_copy(update={"name": name}))
        for table, name in zip(tables, names, strict=True)
    ]
    engine, _ = _workbench(os.getpid())
    with engine.open(named, time.monotonic() + _SECONDS) as run:
        yield run


@cache
def _workbench(_process_id: int) -> "tuple[Engine, tempfile.TemporaryDirectory[str]]":
    # Keyed by process, because a database does not survive a fork.
    return Engine(threads=2), tempfile.TemporaryDirectory(prefix="tabletrace-rewards-", ignore_cleanup_errors=True)


@lru_cache(maxsize=4096)
def _read(path: Path, _changed: int, process_id: int) -> list[Table]:
    _, folder = _workbench(process_id)
    return read_tables(path, Path(folder.name))
