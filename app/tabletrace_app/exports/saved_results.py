"""A saved question's answer, computed in the gateway. A dashboard that polls it makes no jobs and needs no worker."""

import hashlib
import json
import re
import time
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version

from tabletrace.caveats.adding import with_caveats
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.reasoning.attempt import Executed
from tabletrace.reasoning.outcomes import result_of
from tabletrace.resources import PinnedTable
from tabletrace.saved.binding import Binding
from tabletrace.saved.replaying import as_replayed, prepare
from tabletrace.saved.template import SavedError
from tabletrace.skills.skill import Skill
from tabletrace.store.tables import TableVersion
from tabletrace_app.backend import Backend
from tabletrace_app.exports.downloads import Content, Download, Rerun
from tabletrace_app.jobs.corrections import refuse_rejected
from tabletrace_app.problems import Refusal
from tabletrace_app.schemas.saved_questions import SavedResult

SECONDS = 300

_RELEASE = version("tabletrace")
_TAG = re.compile(r'"[^"]*"')


def entity_tag(binding: Binding, versions: Sequence[TableVersion], skills: Sequence[Skill], format_name: str) -> str:
    """Of all that the reply depends on, so that an unchanged one is known without running the plan."""
    tables = [(each.id, each.version, each.file.content_hash, each.definitions.model_dump_json()) for each in versions]
    parts = [
        _RELEASE,
        format_name,
        tables,
        [skill.id for skill in skills],
        binding.plan and binding.plan.model_dump_json(),
    ]
    parts.append([repr(each.age) for each in versions] if format_name == "json" else None)
    # Only JSON says which day is today, so the other formats of "last month" stay the same all month.
    parts.append(binding.replay.model_dump_json(exclude=None if format_name == "json" else {"assumptions"}))
    return f'"{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]}"'


def is_unchanged(if_none_match: str | None, tag: str) -> bool:
    """A weak tag counts, since a proxy that compresses a reply weakens its tag."""
    return if_none_match is not None and (if_none_match.strip() == "*" or tag in _TAG.findall(if_none_match))


def compute(
    backend: Backend,
    held: Download,
    binding: Binding,
    versions: Sequence[TableVersion],
    skills: Sequence[Skill],
    today: date,
) -> tuple[SavedResult, Content]:
    """Blocks."""
    try:
        return _compute(backend, held, binding, versions, skills, today)
    except SavedError as error:
        raise Refusal(409, error.code, error.detail) from None
    except StepError as error:
        detail = f"The plan was refused at step {error.step_index + 1}: {error.message}"
        raise Refusal(409, "plan_refused", detail) from None
    except Interrupted:
        raise Refusal(409, "timeout", f"No answer within {SECONDS} seconds. A run can be given longer.") from None


def _compute(
    backend: Backend,
    held: Download,
    binding: Binding,
    versions: Sequence[TableVersion],
    skills: Sequence[Skill],
    today: date,
) -> tuple[SavedResult, Content]:
    tables = held.enter_context(backend.store.cache.opened(versions))
    with held.open_run(tables, time.monotonic() + SECONDS) as run:
        prepared = prepare(run, tables, binding.plan, binding.replay)
        if prepared.obstacle or (plan := prepared.plan) is None:
            raise Refusal(409, "no_result", prepared.obstacle or "")
        execution = run.execute(plan)
    plain = result_of(Executed(plan, execution), "supplied", 1)
    result = as_replayed(plain, prepared)
    is_given_plan = binding.plan is not None
    result = with_caveats(result, backend.store, backend.engine, versions, question=None, is_given_plan=is_given_plan)
    # A list with no rows today is an empty table to a dashboard. A figure that cannot be computed is not a blank.
    is_empty_list = execution.row_count == 0 and result.answer == plain.answer
    if result.outcome != "answered" and not is_empty_list:
        raise Refusal(409, "no_result", result.answer)
    refuse_rejected(skills, tables, result, binding.wording, today)
    head = SavedResult(
        columns=execution.columns,
        row_count=execution.row_count,
        truncated=False,
        rows=[],
        answer=result.answer,
        values=None if execution.truncated else result.values,
        parameters=binding.replay.parameters,
        tables=[PinnedTable(id=each.id, version=each.version) for each in versions],
        data_read_at=result.data_read_at,
        data=result.data,
        assumptions=result.assumptions,
        warnings=result.warnings,
    )
    if not execution.truncated:
        return head, [execution.rows]
    # With no deadline, since a slow client sets the pace from here on.
    return head, Rerun(held.open_run(tables), plan)
