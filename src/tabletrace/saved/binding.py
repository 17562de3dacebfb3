"""Fills a template's parameters for one run."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import count

from pydantic import JsonValue

from tabletrace.plans.errors import shown
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Filter, Plan, Step
from tabletrace.query.parameters import bound, literals_of
from tabletrace.query.sql import operand, sql_of
from tabletrace.query.tree import Column, Expression, Parameter
from tabletrace.query.walking import find
from tabletrace.reasoning.step_parts import rewrite_expressions
from tabletrace.saved.analyses import bound_analysis
from tabletrace.saved.template import Lookup, ParameterSpec, Replay, SavedError, StepParameters, Template
from tabletrace.saved.values import EXPECTED, as_json, in_form, read_value

MAX_LIST = 100


@dataclass(frozen=True)
class Binding:
    question: str
    """The saved question, reworded where a value was given."""
    wording: str
    plan: Plan | None
    """None for a query or an analysis, which is compiled when its tables are open."""
    replay: Replay


def default_of(parameter: ParameterSpec, today: date) -> list[str]:
    if (moving := parameter.moving) is None:
        return parameter.default
    try:
        return [in_form(moving.day.on(today), moving.form) + moving.suffix]
    except (ValueError, OverflowError):
        raise _invalid("today", f'From {today}, "{moving.phrase}" is outside the calendar') from None


def shown_value(parameter: ParameterSpec, values: Sequence[str]) -> JsonValue:
    typed = [as_json(parameter.type, value) for value in values]
    return typed if parameter.many else typed[0]


def bind(template: Template, given: Mapping[str, JsonValue], today: date) -> Binding:
    """Raises SavedError for a name or a value that does not fit. Null stands for the default."""
    defaults = {parameter.name: default_of(parameter, today) for parameter in template.parameters}
    chosen = dict(_read(template, given))
    changed = [p for p in template.parameters if p.name in chosen and chosen[p.name] != _plain(p, defaults[p.name])]
    values = defaults | {parameter.name: chosen[parameter.name] for parameter in changed}
    for parameter in template.parameters:
        if {parameter.name, parameter.at_most} & set(chosen):
            _check_range(parameter, values)
    moved = [p for p in template.parameters if p.moving and p.settable and p not in changed]
    assumptions = [f"Took {p.name} as {_listed(values[p.name])}, in place of {_listed(p.default)}." for p in changed]
    assumptions += [
        f'Took {p.name} as {values[p.name][0]} for "{p.moving.phrase}", since today is {today}.'
        for p in moved
        if p.moving
    ]
    # A caller who names the cells has said which are meant.
    settled = {p.column for p in template.parameters if p.name in chosen}
    replay = Replay(
        parameters={p.name: shown_value(p, values[p.name]) for p in template.parameters if p.settable},
        tables=template.read_tables,
        lookups=[_lookup(p, value, today) for p in changed for value in values[p.name] if p.probe or p.type == "text"],
        assumptions=assumptions,
        confidence=template.confidence,
        calibrated=template.calibrated,
        operation=template.operation,
        violations=template.violations,
        bypasses=template.bypasses,
        question=template.question,
        listings=[listing for listing in template.listings if listing.column not in settled],
        query=template.query and bound(template.query, values, today),
        analysis=template.analysis and bound_analysis(template.analysis, values, today),
        today=today if template.analysis else None,
    )
    question, wording = (_reworded(text, changed, values) for text in (template.question, template.wording))
    return Binding(
        question, wording, None if template.query or template.analysis else _filled(template, values, today), replay
    )


def _invalid(name: str, message: str) -> SavedError:
    return SavedError("invalid_parameter", f"{name}: {message}.")


def _listed(values: Sequence[str]) -> str:
    return ", ".join(map(shown, values))


def _plain(parameter: ParameterSpec, values: Sequence[str]) -> list[str | None]:
    return [read_value(parameter.type, value) for value in values]


def _read(template: Template, given: Mapping[str, JsonValue]) -> Iterator[tuple[str, list[str]]]:
    known = {parameter.name.casefold(): parameter for parameter in template.parameters if parameter.settable}
    seen = set()
    for name, value in given.items():
        if (parameter := known.get(name.casefold())) is None:
            names = ", ".join(each.name for each in known.values())
            have = f"Its parameters are: {names}." if names else "It has none."
            raise SavedError("unknown_parameter", f"The saved question has no parameter {shown(name)}. {have}")
        if parameter.name in seen:
            raise _invalid(parameter.name, "Is given twice")
        seen.add(parameter.name)
        if value is not None:
            items = value if isinstance(value, list) else [value]
            if not 1 <= len(items) <= (MAX_LIST if parameter.many else 1):
                raise _invalid(parameter.name, f"Takes 1 to {MAX_LIST} values" if parameter.many else "Takes one value")
            yield parameter.name, [_checked(parameter, item) for item in items]


def _checked(parameter: ParameterSpec, item: JsonValue) -> str:
    value, low, high = read_value(parameter.type, item), parameter.minimum, parameter.maximum
    if value is None:
        raise _invalid(parameter.name, f"Should be {EXPECTED[parameter.type]}, and is {shown(str(item))}")
    if low is not None and not low <= int(value) <= (high or int(value)):
        raise _invalid(parameter.name, f"Should be from {low} to {high}" if high else f"Should be at least {low}")
    return value


def _check_range(parameter: ParameterSpec, values: Mapping[str, Sequence[str]]) -> None:
    """A range that runs backwards holds no rows, and would be counted as a sound zero."""
    if parameter.at_most is None:
        return
    low, high = (read_value(parameter.type, values[name][0]) or "" for name in (parameter.name, parameter.at_most))
    if Decimal(low) > Decimal(high) if parameter.type in ("integer", "decimal") else low > high:
        raise _invalid(parameter.name, f"Is {low}, which is past {parameter.at_most}, {high}")


def _sql(expression: Expression, values: Mapping[str, Sequence[str]], today: date) -> str:
    def resolve(node: Expression) -> str | None:
        if isinstance(node, Parameter):
            return ", ".join(operand(each, resolve) for each in literals_of(node, values[node.name], today))
        return quoted(node.name) if isinstance(node, Column) else None

    return sql_of(expression, resolve)


def _lookup(parameter: ParameterSpec, value: str, today: date) -> Lookup:
    probe = parameter.probe
    rows = Filter(source=probe.table, condition=_sql(probe.test, {parameter.name: [value]}, today)) if probe else None
    return Lookup(parameter=parameter.name, value=value, column=parameter.column, rows=rows)


def _filled(template: Template, values: Mapping[str, list[str]], today: date) -> Plan:
    """An expression whose parameters have the values that it was saved with stays as it was written."""
    changed = {each.name for each in template.parameters if values[each.name] != each.default}

    def filled(step: Step, held: StepParameters) -> Step:
        nodes = map(held.expressions.get, count())

        def rewrite(sql: str) -> str:
            node = next(nodes)
            return _sql(node, values, today) if node and changed & {p.name for p in find(node, Parameter)} else sql

        limit = {"limit": int(values[held.limit][0])} if held.limit else {}
        return rewrite_expressions(step, rewrite).model_copy(update=limit)

    return Plan(steps=[filled(*pair) for pair in zip(template.plan.steps, template.steps, strict=True)])


def _reworded(question: str, changed: Sequence[ParameterSpec], values: Mapping[str, list[str]]) -> str:
    """A follow-up is read against this text, so it must not go on naming the old value alone."""
    swaps: dict[tuple[int, int], str] = {}
    rest = []
    for parameter in changed:
        old, new = parameter.default[0], values[parameter.name]
        found = list(re.finditer(rf"(?<![\w.-]){re.escape(old)}(?!\w|[.-]\w)", question, re.IGNORECASE))
        is_free = not any(start < match.end() and match.start() < end for match in found for start, end in swaps)
        if len(found) == 1 and is_free and not parameter.many:
            swaps[found[0].span()] = new[0]
        else:
            rest.append(f"{parameter.name} = {_listed(new)}")
    for (start, end), text in sorted(swaps.items(), reverse=True):
        question = question[:start] + text + question[end:]
    return f"{question} (with {'; '.join(rest)})" if rest else question
