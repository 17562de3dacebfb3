"""A saved question's answer, computed in the gateway. A dashboard that polls it makes no jobs and needs no worker."""

import hashlib
import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version

from tabletrace.analytics.catalogs import catalog_for
from tabletrace.caveats.adding import with_caveats
from tabletrace.caveats.age import with_age
from tabletrace.datasets.analysed import retold
from tabletrace.datasets.contents import Contents
from tabletrace.datasets.results import metric_result, reviewed
from tabletrace.datasets.setting import InDataset
from tabletrace.plans.errors import Interrupted, StepError
from tabletrace.plans.results import Execution
from tabletrace.plans.steps import Plan
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.reasoning.attempt import Executed
from tabletrace.reasoning.outcomes import result_of
from tabletrace.resources import PinnedTable
from tabletrace.result import Result
from tabletrace.saved.binding import Binding
from tabletrace.saved.replaying import as_replayed, prepare
from tabletrace.saved.template import SavedError
from tabletrace.skills.skill import Skill
from tabletrace.store.tables import TableVersion
from tabletrace.tables.table import Table
from tabletrace_app.backend import Backend
from tabletrace_app.exports.downloads import Content, Download, Rerun
from tabletrace_app.jobs.corrections import refuse_rejected
from tabletrace_app.problems import Refusal
from tabletrace_app.schemas.saved_questions import SavedResult

SECONDS = 300

_RELEASE = version("tabletrace")
_TAG = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Current:
    """All that a saved question's answer now depends on."""

    binding: Binding
    """For a metric query, with its plan as the model now compiles it."""
    versions: Sequence[TableVersion]
    skills: Sequence[Skill]
    dataset: Contents | None
    metric_query: MetricQuery | None

    @property
    def is_live(self) -> bool:
        """If so it depends on a source too, and nothing here can tell that it is unchanged."""
        return any(version.schema.live for version in self.versions)


def entity_tag(current: Current, format_name: str) -> str:
    """An unchanged reply is known by it without running the plan."""
    binding, versions, skills = current.binding, current.versions, current.skills
    tables = [(each.id, each.version, each.file.content_hash, each.definitions.model_dump_json()) for each in versions]
    parts = [
        _RELEASE,
        format_name,
        tables,
        current.dataset and current.dataset.model_version,
        [skill.id for skill in skills],
        binding.plan and binding.plan.model_dump_json(),
    ]
    parts.append([repr(each.age) for each in versions] if format_name == "json" else None)
    # Only JSON says which day is today, so the other formats of "last month" stay the same all month.
    parts.append(binding.replay.model_dump_json(exclude=None if format_name == "json" else {"assumptions", "today"}))
    return f'"{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]}"'


def is_unchanged(if_none_match: str | None, tag: str) -> bool:
    """A weak tag counts, since a proxy that compresses a reply weakens its tag."""
    return if_none_match is not None and (if_none_match.strip() == "*" or tag in _TAG.findall(if_none_match))


def compute(backend: Backend, held: Download, current: Current, today: date) -> tuple[SavedResult, Content]:
    """Blocks."""
    try:
        tables = held.enter_context(backend.store.cache.opened(current.versions))
        if current.metric_query and (plan := current.binding.plan):
            with held.open_run(tables, time.monotonic() + SECONDS) as run:
                execution = run.execute(plan)
            result = with_age(metric_result(current.metric_query, plan, execution), current.versions)
        else:
            plan, execution, result = _replayed(backend, held, current, tables, today)
    except SavedError as error:
        raise Refusal(409, error.code, error.detail) from None
    except StepError as error:
        detail = f"The plan was refused at step {error.step_index + 1}: {error.message}"
        raise Refusal(409, "plan_refused", detail) from None
    except Interrupted:
        raise Refusal(409, "timeout", f"No answer within {SECONDS} seconds. A run can be given longer.") from None
    head = SavedResult(
        columns=execution.columns,
        row_count=execution.row_count,
        truncated=False,
        rows=[],
        answer=result.answer,
        values=None if execution.truncated else result.values,
        parameters=current.binding.replay.parameters,
        tables=[PinnedTable(id=each.id, version=each.version) for each in current.versions],
        data_read_at=result.data_read_at,
        data=result.data,
        assumptions=result.assumptions,
        warnings=result.warnings,
    )
    if not execution.truncated:
        return head, [execution.rows]
    # With no deadline, since a slow client sets the pace from here on.
    rerun = Rerun(held.open_run(tables), plan)
    if current.is_live:
        head = head.model_copy(update={"row_count": rerun.run.fetch(plan)})
    return head, rerun


def _replayed(
    backend: Backend, held: Download, current: Current, tables: Sequence[Table], today: date
) -> tuple[Plan, Execution, Result]:
    binding, versions, model = current.binding, current.versions, current.dataset.model if current.dataset else None
    with held.open_run(tables, time.monotonic() + SECONDS) as run:
        prepared = prepare(run, tables, binding.plan, binding.replay, model)
        if prepared.obstacle or (plan := prepared.plan) is None:
            raise Refusal(409, "no_result", prepared.obstacle or "")
        execution = run.execute(plan)
        plain = result_of(Executed(plan, execution), "supplied", 1)
        if analysis := prepared.replay.analysis:
            plain = retold(plain, analysis, catalog_for(tables, model), tables, run, today)
    result = as_replayed(plain, prepared)
    is_given_plan = binding.plan is not None
    result = with_caveats(result, backend.store, backend.engine, versions, question=None, is_given_plan=is_given_plan)
    # A list with no rows today is an empty table to a dashboard. A figure that cannot be computed is not a blank.
    is_empty_list = execution.row_count == 0 and result.answer == plain.answer
    if result.outcome != "answered" and not is_empty_list:
        raise Refusal(409, "no_result", result.answer)
    refuse_rejected(current.skills, tables, result, binding.wording, today)
    if current.dataset and not analysis:
        result = reviewed(InDataset(current.dataset.model), binding.question, tables, result)
    return plan, execution, result
