"""Keeps the drafted questions that the built-in planner answers confidently and rightly."""

from collections.abc import Callable

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Order, Plan, Rank
from tabletrace.question import Proposal
from tabletrace.suggestions.drafts import CandidateQuestion, drafts_of
from tabletrace.suggestions.suggestion import Suggestion
from tabletrace.tables.table import Table
from tabletrace.views.cache import cached_views

LEAST_CONFIDENCE = 0.8

_TRIES = 3
"""How many drafts of a kind may fail in a row before the kind is given up."""
_MOST_ROWS = 200
_FIRST_ROWS = Rank(by=[Order(expression="_row")], limit=_MOST_ROWS + 1)


def suggestions_for(run: Run, table: Table, propose: Callable[[str], Proposal], limit: int) -> list[Suggestion]:
    """One of each kind in turn. Blocking."""
    kinds = drafts_of(cached_views([table])[0]) if table.schema.row_count else []
    found: list[Suggestion] = []
    while kinds and len(found) < limit:
        drafts = kinds.pop(0)
        for _, draft in zip(range(_TRIES), drafts, strict=False):
            if plan := _checked(run, table, draft, propose(draft.question)):
                found.append(Suggestion(question=draft.question, kind=draft.kind, plan=plan))
                kinds.append(drafts)
                break
    return found


def _checked(run: Run, table: Table, draft: CandidateQuestion, proposal: Proposal) -> Plan | None:
    reading = proposal.readings[0] if proposal.readings and not proposal.refusal else None
    if not reading or reading.confidence < LEAST_CONFIDENCE or reading.warnings or reading.doubts:
        return None
    try:
        got, wanted = (_rows(run, plan) for plan in (reading.plan, draft.plan(table.name)))
    except StepError:
        return None
    is_telling = len(wanted) > 1 if draft.kind in ("breakdown", "trend") else bool(wanted)
    # A ranking may come with its figures.
    got = [row[:1] for row in got] if draft.kind == "ranking" else got
    return reading.plan if is_telling and len(wanted) <= _MOST_ROWS and sorted(got) == sorted(wanted) else None


def _rows(run: Run, plan: Plan) -> list[list[str]]:
    """Without the evidence and the warnings of a whole answer, which cost scans of their own."""
    rows = list(run.rows(Plan(steps=[*plan.steps, _FIRST_ROWS])))
    return [[f"{cell:.9g}" if isinstance(cell, float | int) else str(cell) for cell in row] for row in rows]
