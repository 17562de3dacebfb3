"""Fills a template's parameters for one run."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import count

from pydantic import JsonValue

from tabletrace.plans.errors import shown
from tabletrace.plans.steps import Filter, Plan, Step
from tabletrace.reasoning.step_parts import rewrite_expressions
from tabletrace.saved.days import in_form
from tabletrace.saved.template import Lookup, Parameter, Place, Replay, SavedError, Template
from tabletrace.saved.values import EXPECTED, as_json, as_literal, read_value

MAX_LIST = 100


@dataclass(frozen=True)
class Binding:
    question: str
    """The saved question, reworded where a value was given."""
    wording: str
    plan: Plan
    replay: Replay


def default_of(parameter: Parameter, today: date) -> list[str]:
    if (moving := parameter.moving) is None:
        return parameter.default
    try:
        return [in_form(moving.day.on(today), moving.form) + moving.suffix]
    except (ValueError, OverflowError):
        raise _invalid("today", f'From {today}, "{moving.phrase}" is outside the calendar') from None


def shown_value(parameter: Parameter, values: Sequence[str]) -> JsonValue:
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
        lookups=[_lookup(p, value) for p in changed for value in values[p.name] if p.probe or p.type == "text"],
        assumptions=assumptions,
        confidence=template.confidence,
        calibrated=template.calibrated,
        operation=template.operation,
        listings=[listing for listing in template.listings if listing.column not in settled],
    )
    question, wording = (_reworded(text, changed, values) for text in (template.question, template.wording))
    return Binding(question, wording, _filled(template, values), replay)


def _invalid(name: str, message: str) -> SavedError:
    return SavedError("invalid_parameter", f"{name}: {message}.")


def _listed(values: Sequence[str]) -> str:
    return ", ".join(map(shown, values))


def _plain(parameter: Parameter, values: Sequence[str]) -> list[str | None]:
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


def _checked(parameter: Parameter, item: JsonValue) -> str:
    value, low, high = read_value(parameter.type, item), parameter.minimum, parameter.maximum
    if value is None:
        raise _invalid(parameter.name, f"Should be {EXPECTED[parameter.type]}, and is {shown(str(item))}")
    if low is not None and not low <= int(value) <= (high or int(value)):
        raise _invalid(parameter.name, f"Should be from {low} to {high}" if high else f"Should be at least {low}")
    return value


def _check_range(parameter: Parameter, values: Mapping[str, Sequence[str]]) -> None:
    """A range that runs backwards holds no rows, and would be counted as a sound zero."""
    if parameter.at_most is None:
        return
    low, high = (read_value(parameter.type, values[name][0]) or "" for name in (parameter.name, parameter.at_most))
    if Decimal(low) > Decimal(high) if parameter.type in ("integer", "decimal") else low > high:
        raise _invalid(parameter.name, f"Is {low}, which is past {parameter.at_most}, {high}")


def _lookup(parameter: Parameter, value: str) -> Lookup:
    rows = None
    if probe := parameter.probe:
        literal = as_literal(value, parameter.places[0].quoted)
        rows = Filter(source=probe.table, condition=f"{probe.before}{literal}{probe.after}")
    return Lookup(parameter=parameter.name, value=value, column=parameter.column, rows=rows)


def _filled(template: Template, values: Mapping[str, list[str]]) -> Plan:
    edits: dict[int, list[tuple[Place, list[str]]]] = defaultdict(list)
    for parameter in template.parameters:
        for place in parameter.places if values[parameter.name] != parameter.default else ():
            edits[place.step].append((place, values[parameter.name]))
    return Plan(steps=[_edited(step, edits[number]) for number, step in enumerate(template.plan.steps)])


def _edited(step: Step, edits: Sequence[tuple[Place, list[str]]]) -> Step:
    positions = count()

    def rewrite(expression: str) -> str:
        position = next(positions)
        # From the end, so that the places still to come stay where they were.
        for place, values in sorted(edits, key=lambda edit: -edit[0].start):
            if place.expression == position:
                literals = ", ".join(as_literal(value, place.quoted) for value in values)
                expression = expression[: place.start] + literals + expression[place.end :]
        return expression

    limits = [int(values[0]) for place, values in edits if place.expression is None]
    return rewrite_expressions(step, rewrite).model_copy(update={"limit": limits[0]} if limits else {})


def _reworded(question: str, changed: Sequence[Parameter], values: Mapping[str, list[str]]) -> str:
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
