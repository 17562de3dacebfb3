"""A saved analysis. Each run compiles it anew, so it follows its dataset's model or its tables' definitions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date

from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.analytics.linking.cells import cells_of
from tabletrace.lexicon.words import stems
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import shown
from tabletrace.plans.steps import Plan
from tabletrace.query.analyses.compiling import compile_analysis
from tabletrace.query.analyses.explaining import explain
from tabletrace.query.analyses.tree import ALL_TIME, Among, Analysis, Top
from tabletrace.query.errors import QueryError
from tabletrace.query.periods import Period
from tabletrace.query.walking import find, on_day, rewritten
from tabletrace.saved.parameters import fresh_name
from tabletrace.saved.template import Moving, ParameterSpec
from tabletrace.semantics.spellings import spelling_key
from tabletrace.tables.table import Table

_ENDS = ("start_time", "end_time")


def parameters_of(analysis: Analysis) -> list[ParameterSpec]:
    """The values that it names, its limit, and the ends of its period if it has just one."""
    found = [
        ParameterSpec(name=name, type="text", default=list(map(str, each.values)), many=True, column=each.field.name)
        for each, name in _named_values(analysis).items()
    ]
    if period := _only_period(analysis):
        for name, day, rule in zip(
            _ENDS, (period.first, period.last), (period.first_rule, period.last_rule), strict=True
        ):
            moving = Moving(phrase=period.phrase or "the period", day=rule) if rule else None
            at_most = _ENDS[1] if name == _ENDS[0] and period.last else None
            found += [ParameterSpec(name=name, type="date", default=[str(day)], moving=moving, at_most=at_most)] * bool(
                day
            )
    if analysis.top and (analysis.top.limit or 1) > 1:
        found.append(ParameterSpec(name="limit", type="integer", default=[str(analysis.top.limit)], minimum=1))
    return found


def bound_analysis(analysis: Analysis, values: Mapping[str, Sequence[str]], today: date) -> Analysis:
    """`values` has one for each of its parameters."""
    names, period = _named_values(analysis), _only_period(analysis)

    def bound(node: object) -> object:
        if isinstance(node, Among) and node in names:
            return replace(node, values=tuple(values[names[node]]))
        if isinstance(node, Top) and "limit" in values:
            return replace(node, limit=int(values["limit"][0]))
        if isinstance(node, Period) and node == period:
            first, last = (date.fromisoformat(values[name][0]) if name in values else None for name in _ENDS)
            moved = node.on(today)
            return moved if (moved.first, moved.last) == (first, last) else Period(first, last)
        return on_day(node, today) if isinstance(node, Period) else None

    return rewritten(analysis, bound)


def plan_of(analysis: Analysis, catalog: Catalog, tables: Sequence[Table], run: Run, today: date) -> Plan:
    """Raises QueryError. Blocks."""
    if analysis.why_since:
        return explain(analysis, catalog.outline, tables, run.rows).plan
    return compile_analysis(analysis, catalog.outline, tables, today).plan


def as_spelt(analysis: Analysis, given: set[str], catalog: Catalog, tables: Sequence[Table], run: Run) -> Analysis:
    """With the values that a caller gave as the data has them. One that it lacks would count as a sound zero."""
    homes = catalog.models_on(tables)

    def spelt(node: object) -> Among | None:
        if not isinstance(node, Among) or given.isdisjoint(node.values):
            return None
        model, name = node.field.model, node.field.name
        if model not in homes or name not in catalog.declared.models[model].dimensions:
            return None
        cells = cells_of(catalog.outline, model, name, homes[model], run)
        values: list[str] = []
        for value in map(str, node.values):
            found = cells.by_stems.get(stems(value), [])
            if not found and value in given and cells.is_whole:
                raise QueryError(f"The parameter {name} matches nothing. No value of it is {shown(value)}.")
            values += [each for each in found if spelling_key(each) == spelling_key(value)] or found or [value]
        return replace(node, values=tuple(values))

    return rewritten(analysis, spelt)


def _named_values(analysis: Analysis) -> dict[Among, str]:
    found: dict[Among, str] = {}
    for each in find(analysis, Among):
        if each not in found and each.values and all(isinstance(value, str) for value in each.values):
            found[each] = fresh_name(each.field.name, [*found.values(), *_ENDS, "limit"])
    return found


def _only_period(analysis: Analysis) -> Period | None:
    periods = set(find(analysis, Period)) - {ALL_TIME}
    return periods.pop() if len(periods) == 1 else None
