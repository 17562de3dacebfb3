"""Checks that need no model: has the plan used all of the question, and nothing that came from nowhere?"""

import math
import re
from collections.abc import Iterator

from tabletrace.plans.steps import Filter, Join, Shift
from tabletrace.reasoning.doubt import MISFITS, ONLY_LISTS, TYPED_IN, Doubt
from tabletrace.reasoning.omissions import omissions
from tabletrace.reasoning.quoting import one_line
from tabletrace.reasoning.step_parts import expressions, made_columns, pieces
from tabletrace.reasoning.subject import WORD_LISTS, Subject, asked_numbers, numbers_in

_WANTS_WORK = re.compile(rf"\b({WORD_LISTS['wants_work']})\b")
_WANTS_VALUES = re.compile(rf"\b({WORD_LISTS['wants_values']})\b")
_READS_ROWS = frozenset({"count", "sum", "value", "_row", "row_number", "rank", "dense_rank"})
_SMALL = 12
"""Whole numbers up to this are positions, months and decimal places more often than they are data."""


def find_doubts(subject: Subject) -> list[Doubt]:
    return list(dict.fromkeys(doubt for check in _CHECKS for doubt in check(subject)))


def _ungrounded_numbers(subject: Subject) -> Iterator[Doubt]:
    year = subject.question.today.year
    measures = " ".join(measure.expression for table in subject.tables for measure in table.definitions.measures)
    sources = {form for _, forms in asked_numbers(subject.question.text) for form in forms}
    sources |= {source + step for source in sources for step in (-1, 1, 9, 10, 99, 100) if source.is_integer()}
    sources |= {*WORD_LISTS["conversions"], *WORD_LISTS["scales"].values(), year - 1, year, year + 1}
    sources |= {
        n for word, numbers in WORD_LISTS["implied"].items() if word in subject.question.text.lower() for n in numbers
    }
    sources |= numbers_in(f"{subject.seen} {measures}")
    for number in dict.fromkeys(subject.parts.numbers):
        is_small = number.is_integer() and number <= _SMALL
        if not is_small and not any(math.isclose(number, source) for source in sources):
            message = f"The plan uses {number:.15g}, which is in neither the question nor the cells shown."
            yield Doubt(message, MISFITS, is_heuristic=True)


def _typed_in_answer(subject: Subject) -> Iterator[Doubt]:
    real = {column.name.lower() for table in subject.tables for column in table.columns}
    typed_in: set[str] = set()
    for step in subject.plan.steps:
        for name, expression in made_columns(step).items():
            parts = pieces(expression)
            read = {word.lower() for word in (*parts.quoted, *parts.words)} - typed_in
            is_joined = any("." in word for word in read)
            if expression and not read & (real | _READS_ROWS) and not is_joined:
                typed_in.add(name.lower())
            else:
                typed_in.discard(name.lower())
                real.add(name.lower())
    for column in subject.answer_columns:
        if column.lower() in typed_in:
            yield Doubt(f'The model typed in "{one_line(column, 60)}"; it is not computed from the table.', TYPED_IN)


def _no_work(subject: Subject) -> Iterator[Doubt]:
    """A plan that only copies columns answers little more than "list the ..."."""
    steps = subject.plan.steps
    copies = not any(expressions(step) or isinstance(step, Filter | Join | Shift) for step in steps)
    has_rows = any(table.schema.row_count > 1 for table in subject.tables)
    if copies and has_rows and _WANTS_WORK.search(subject.question.text.lower()):
        yield Doubt("The plan only lists columns, though the question asks for a figure or a choice.", ONLY_LISTS)


def _whole_rows(subject: Subject) -> Iterator[Doubt]:
    answered = set(subject.answer_columns)
    is_whole = any(len(t.columns) > 2 and answered >= {c.name for c in t.columns} for t in subject.tables)
    if is_whole and _WANTS_VALUES.search(subject.question.text.lower()):
        yield Doubt("The answer is whole rows, though the question asks for less.", ONLY_LISTS)


_CHECKS = (omissions, _ungrounded_numbers, _typed_in_answer, _no_work, _whole_rows)
