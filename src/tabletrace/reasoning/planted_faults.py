"""Ways to make one step of a plan wrong: for the decoy of a blind comparison, and for the benchmarks."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from tabletrace.plans.steps import Filter, Group, Plan, Rank, Select, Shift, Step
from tabletrace.reasoning.step_parts import expressions, listed_columns, pieces, rewrite_expressions
from tabletrace.tables.table import Table

Fault = Callable[[Step, Sequence[Table]], Iterator[Step]]


def _replacing(step: Step, pattern: str, replacement: str) -> Iterator[Step]:
    changed = rewrite_expressions(step, lambda text: re.sub(pattern, lambda _: replacement, text, count=1, flags=re.I))
    if changed != step:
        yield changed


def _quoted(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, mark * 2) + mark


def wrong_value(step: Step, tables: Sequence[Table]) -> Iterator[Step]:
    parts = pieces(*expressions(step))
    named = {name.lower() for name in (*parts.quoted, *parts.words)}
    cells = [cell for t in tables for c in t.columns if c.name.lower() in named for cell in c.examples]
    for text in parts.texts:
        for cell in cells:
            yield from _replacing(step, re.escape(_quoted(text, "'")), _quoted(cell, "'"))
    for number in parts.numbers:
        if number.is_integer():
            for other in (number - 1, number + 1):
                yield from _replacing(step, rf"(?<=[=<>] ){number:.0f}\b", f"{other:.0f}")


def wrong_column(step: Step, tables: Sequence[Table]) -> Iterator[Step]:
    """Another column of the same type."""
    pairs = [(a.name, b.name) for t in tables for a in t.columns for b in t.columns if a != b and a.type == b.type]
    for right, wrong in pairs:
        yield from _replacing(
            step, rf"{re.escape(_quoted(right))}|(?<![\w\"']){re.escape(right)}(?![\w\"'(])", _quoted(wrong)
        )
        if isinstance(step, Select | Group) and right in listed_columns(step):
            names = [wrong if name == right else name for name in listed_columns(step)]
            yield step.model_copy(update={"columns" if isinstance(step, Select) else "keys": names})


def wrong_comparison(step: Step, tables: Sequence[Table]) -> Iterator[Step]:
    signs = {">": ("<", ">="), "<": (">", "<="), ">=": ("<=", ">"), "<=": (">=", "<"), "=": ("<>",), "<>": ("=",)}
    for sign, others in signs.items():
        for other in others:
            yield from _replacing(step, f" {sign} ", f" {other} ")
    yield from _replacing(step, " AND ", " OR ")


def wrong_calculation(step: Step, tables: Sequence[Table]) -> Iterator[Step]:
    swaps = [("sum", "avg"), ("sum", "count"), ("avg", "sum"), ("avg", "median"), ("max", "min"), ("min", "max")]
    for right, wrong in swaps:
        yield from _replacing(step, rf"\b{right}\(", f"{wrong}(")
    for right, wrong in [(r"\(DISTINCT ", "("), (" - ", " + "), (" / ", " * ")]:
        yield from _replacing(step, right, wrong)


def wrong_direction(step: Step, tables: Sequence[Table]) -> Iterator[Step]:
    if isinstance(step, Rank):
        first, *rest = step.by
        yield step.model_copy(update={"by": [first.model_copy(update={"descending": not first.descending}), *rest]})
        yield step.model_copy(update={"offset": 0 if step.offset else 1})
    elif isinstance(step, Shift):
        yield step.model_copy(update={"direction": "before" if step.direction == "after" else "after"})


def dropped_condition(step: Step, tables: Sequence[Table]) -> Iterator[Step]:
    if isinstance(step, Filter) and len(terms := step.condition.split(" AND ")) > 1:
        for place in range(len(terms)):
            yield step.model_copy(update={"condition": " AND ".join(terms[:place] + terms[place + 1 :])})


FAULTS: tuple[Fault, ...] = (
    wrong_calculation,
    wrong_direction,
    wrong_value,
    dropped_condition,
    wrong_comparison,
    wrong_column,
)


def with_faults(plan: Plan, tables: Sequence[Table]) -> Iterator[Plan]:
    """The plan with one step made wrong, in two ways at most for each fault and step."""
    steps = plan.steps
    for fault in FAULTS:
        for place, step in enumerate(steps):
            for wrong in islice(fault(step, tables), 2):
                yield Plan(steps=[*steps[:place], wrong, *steps[place + 1 :]])
