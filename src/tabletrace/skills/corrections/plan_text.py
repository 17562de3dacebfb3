"""Rewrites the expressions and names in a plan, token by token, so that text inside quotes is never touched."""

import re
from collections.abc import Callable, Mapping

from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Derive, Group, Join, Plan, Select, Step
from tabletrace.reasoning import step_parts

NAME = r'"(?:[^"]|"")*"|[^\W\d]\w*+(?!\s*[(\'])'
TEXT = r"'(?:[^']|'')*'"
TOKEN = re.compile(rf"(?P<text>{TEXT})|(?P<name>{NAME})|[^\W\d]\w*|(?P<hole>\$\d+)|(?P<number>\d+(?:\.\d+)?)")


def unquoted(token: str) -> str:
    mark = token[0]
    return token[1:-1].replace(mark * 2, mark) if mark in "'\"" else token


def expressions(plan: Plan) -> list[str]:
    return [expression for step in plan.steps for expression in step_parts.expressions(step)]


def rewritten(plan: Plan, rewrite: Callable[[str], str]) -> Plan:
    return Plan(steps=[step_parts.rewrite_expressions(step, rewrite) for step in plan.steps])


def names_in(expression: str) -> list[str]:
    """Column names, and any keywords."""
    return [unquoted(token["name"]) for token in TOKEN.finditer(expression) if token["name"]]


def substituted(plan: Plan, name: str, sql: str) -> Plan:
    """The plan with an expression in place of a column. A step that lists the column derives it first."""

    def replace(token: re.Match[str]) -> str:
        return sql if token["name"] and unquoted(token["name"]).lower() == name.lower() else token[0]

    steps = list(plan.steps)
    for place, step in enumerate(steps):
        steps[place] = step_parts.rewrite_expressions(step, lambda expression: TOKEN.sub(replace, expression))
        if name in step_parts.listed_columns(step):
            order = [*range(1, place + 1), len(steps) + 1, *range(place + 1, len(steps) + 1)]
            steps[place] = steps[place].model_copy(update={"source": f"s{len(steps) + 1}"})
            source = step.source or (f"s{place}" if place else None)
            return Plan(steps=step_parts.keep_steps([*steps, Derive(source=source, name=name, expression=sql)], order))
    return Plan(steps=steps)


def made_names(plan: Plan) -> list[str]:
    """The columns that the plan adds."""
    derived = [step.name for step in plan.steps if isinstance(step, Derive)]
    return derived + [part.name for step in plan.steps if isinstance(step, Group) for part in step.aggregates]


def renamed(plan: Plan, old: str, new: str) -> Plan:
    """The plan with another name for a column, wherever it is made or read."""

    def name(text: str) -> str:
        return new if text.lower() == old.lower() else text

    def replace(token: re.Match[str]) -> str:
        return quoted(new) if token["name"] and unquoted(token["name"]).lower() == old.lower() else token[0]

    steps: list[Step] = []
    for step in rewritten(plan, lambda expression: TOKEN.sub(replace, expression)).steps:
        changes: dict[str, object] = {}
        if isinstance(step, Derive):
            changes = {"name": name(step.name)}
        elif isinstance(step, Select):
            changes = {"columns": [name(column) for column in step.columns]}
        elif isinstance(step, Group):
            aggregates = [part.model_copy(update={"name": name(part.name)}) for part in step.aggregates]
            changes = {"keys": [name(key) for key in step.keys], "aggregates": aggregates}
        steps.append(step.model_copy(update=changes))
    return Plan(steps=steps)


def on_tables(plan: Plan, names: Mapping[str, str], first: str) -> Plan:
    """The plan with its tables under their present names. `first` is what a first step reads by default."""
    present = {old.lower(): new for old, new in names.items()}
    steps: list[Step] = []
    for step in plan.steps:
        source = step.source or (None if steps else first)
        changes = {"source": source and present.get(source.lower(), source)}
        if isinstance(step, Join):
            changes["right"] = present.get(step.right.lower(), step.right)
        steps.append(step.model_copy(update=changes))
    return Plan(steps=steps)
