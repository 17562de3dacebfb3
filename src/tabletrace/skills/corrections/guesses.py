"""The plans that a question could have meant, in rounds from the likeliest to the most far-fetched."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.learning.features import encode
from tabletrace.builtin.learning.model import shipped_model
from tabletrace.builtin.learning.ranker import score
from tabletrace.builtin.search import search
from tabletrace.builtin.unmatched import unmatched_words
from tabletrace.lexicon.words import first_of
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Filter, Plan
from tabletrace.question import Question
from tabletrace.skills.corrections import figures, plan_text
from tabletrace.skills.corrections.figures import Amount, Figure, Rows
from tabletrace.skills.corrections.glossary import unknown_phrases
from tabletrace.skills.corrections.scaffold import Writer
from tabletrace.skills.corrections.target import Target
from tabletrace.skills.corrections.wording import Parsed
from tabletrace.tables.graph import graph_of
from tabletrace.tables.table import Table

_RUN_ON_LARGE_TABLES = 24
_MOST_ROW_SETS = 2
_MOST_REWORDINGS = 30
_SEEDS = 3


@dataclass(frozen=True)
class Guess:
    values: Sequence[object]
    """What it is thought to give. Only the engine's run of its plan settles that."""
    plan: Callable[[], Plan]
    adds_a_filter: bool = False
    parts: int = 0
    """How many columns it had to guess."""


def values_of(run: Run, plan: Plan, most: int) -> list[object]:
    """A plan's first values, with no evidence or explanation; none if it is refused."""
    try:
        rows = list(islice(run.rows(plan), most + 1))
    except StepError:
        return []
    return [cell for row in rows for cell in row if cell is not None or len(row) > 1]


class Guesser:
    def __init__(self, run: Run, parsed: Parsed, target: Target) -> None:
        self._run, self._parsed, self._target = run, parsed, target
        self._grounding = linking = parsed.linking
        self._named = [profile.name for profile, found in linking.columns.items() if any(m.score >= 0.7 for m in found)]
        self._candidates = self._ranked(linking.question)

    def rounds(self) -> Iterator[Iterator[Guess]]:
        yield self._of_candidates(self._candidates)
        other_dates = [other for rows in self._row_sets for other in _on_other_dates(rows)]
        yield self._swept(self._row_sets, figures.plain_figures)
        yield self._swept(self._row_sets, figures.other_figures)
        yield self._swept(other_dates, figures.plain_figures)
        yield self._restricted(self._row_sets)
        yield self._of_rewordings()
        yield self._with_other_amounts()
        yield self._with_other_rows()
        yield self._swept(other_dates, figures.other_figures)
        yield self._restricted(other_dates)

    def _ranked(self, question: Question) -> list[Candidate]:
        """The planner's candidates, best first, without those that leave out more of the question than they must."""
        found = search(question, self._grounding.views)
        if not found.candidates:
            return []
        scores = score(shipped_model().ranker, encode(found.linking, found.tokens, found.candidates, outcomes=False))
        ranked = [found.candidates[place] for place in np.argsort(-scores, kind="stable")]
        left_out = [(ends.values | ends.negations).bit_count() for ends in map(unmatched_words, ranked)]
        allowed = max(min(left_out), left_out[0])
        return [candidate for candidate, count in zip(ranked, left_out, strict=True) if count <= allowed]

    def _ran(self, plan: Plan, adds_a_filter: bool = False) -> Guess:
        return Guess(values_of(self._run, plan, len(self._target.wanted)), lambda: plan, adds_a_filter)

    def _of_candidates(self, candidates: Sequence[Candidate]) -> Iterator[Guess]:
        for place, candidate in enumerate(candidates):
            if not candidate.rows.view.sampled:
                yield Guess(candidate.values, candidate.plan)
            elif place < _RUN_ON_LARGE_TABLES:
                yield self._ran(candidate.plan())

    @cached_property
    def _row_sets(self) -> list[Rows]:
        found: list[Rows] = []
        for candidate in self._candidates if self._target.is_figure or self._target.is_breakdown else ():
            view, conditions = candidate.rows.view, candidate.rows.conditions
            if view.form != "table" or candidate.aggregation.support.anchors & self._slot_words:
                continue
            writer = Writer(view, (use.attribute for use in candidate.rows.support.uses))
            writer.keep(conditions)
            rows = Rows(view.graph.table, tuple(writer.steps))
            if rows not in found and not any(rows in _on_other_dates(other) for other in found):
                found.append(rows)
            if len(found) == _MOST_ROW_SETS:
                break
        if self._target.is_figure:
            return found
        label = self._target.wanted[0].text
        return [replace(rows, key=key) for rows in found for key in _holders(rows.table, label)]

    @cached_property
    def _slot_words(self) -> int:
        return self._grounding.sentence.everything & ~self._parsed.open_words & ~self._grounding.sentence.cued

    def _swept(
        self, row_sets: Sequence[Rows], sweep: Callable[[Run, Rows, Sequence[Amount]], Iterator[Figure]]
    ) -> Iterator[Guess]:
        for rows in row_sets:
            with suppress(StepError):
                for figure in sweep(self._run, rows, figures.amounts_of(rows.table, self._named)):
                    plan = partial(rows.plan, [figure.sql], figure.restriction)
                    yield Guess(figure.values, plan, parts=figure.parts)

    def _restricted(self, row_sets: Sequence[Rows]) -> Iterator[Guess]:
        spoken_for = {name for slot in self._parsed.wording.slots for name in slot.cells}
        for rows in row_sets:
            for column in figures.categories_of(rows.table):
                if column.name not in (*spoken_for, rows.key):
                    yield from self._swept([rows], partial(figures.restricted_figures, column=column))
            for column in figures.with_blanks(rows.table):
                if column.name not in (*spoken_for, rows.key):
                    yield from self._swept([rows], partial(figures.blank_figures, column=column))

    def _reworded(self, name: str) -> Iterator[Question]:
        """The question with a column's name in place of words that it may stand for."""
        question, sentence = self._grounding.question, self._grounding.sentence
        for phrase in unknown_phrases(self._parsed)[:2]:
            start, end = sentence.words[first_of(phrase)].start, sentence.words[phrase.bit_length() - 1].end
            yield replace(question, text=f"{sentence.text[:start]}{name}{sentence.text[end:]}")

    def _of_rewordings(self) -> Iterator[Guess]:
        names = [column.name for table in self._grounding.tables for column in table.columns]
        for question in islice((q for name in names for q in self._reworded(name)), _MOST_REWORDINGS):
            yield from self._of_candidates(self._ranked(question)[:_SEEDS])

    @cached_property
    def _seeds(self) -> list[tuple[Table, str, Plan]]:
        """Plans of the question's own shape, such as a ranking or a growth rate, with one column as the amount."""
        found = []
        for table in self._grounding.tables[:2]:
            unnamed = [column for column in figures.numbers_of(table, ()) if column.name not in self._named]
            for column in sorted(unnamed, key=lambda column: column.type != "decimal")[:1]:
                plans = [c.plan() for q in self._reworded(column.name) for c in self._ranked(q)[:_SEEDS]]
                found += [(table, column.name, plan) for plan in plans if self._has_the_shape(plan)][:2]
        return found

    def _has_the_shape(self, plan: Plan) -> bool:
        return len(self._ran(plan).values) == len(self._target.wanted)

    def _with_other_amounts(self) -> Iterator[Guess]:
        for table, name, plan in self._seeds:
            for amount in figures.amounts_of(table, self._named):
                yield self._ran(plan_text.substituted(plan, name, f"({amount.sql})"))

    def _with_other_rows(self) -> Iterator[Guess]:
        """The planner's best readings, on another date or under one more condition."""
        for candidate in self._candidates[:2]:
            plan, graph = candidate.plan(), candidate.rows.view.graph
            yield from (self._ran(other) for other in _with_other_dates(plan, graph.table))
            categories = figures.categories_of(graph.table)
            for nodes in (nodes for nodes in graph.columns if nodes.column in categories):
                for restriction, _ in figures.restrictions_of(nodes.column, list(dict.fromkeys(nodes.values))):
                    yield self._ran(_restricted_plan(plan, graph.table, restriction), adds_a_filter=True)


def _holders(table: Table, label: str) -> list[str]:
    wanted = Target([label])
    texts = (nodes for nodes in graph_of(table).columns if nodes.column.type == "text")
    return [nodes.column.name for nodes in texts if any(wanted.matches([text]) for text in nodes.texts)][:2]


def _with_other_dates(plan: Plan, table: Table) -> Iterator[Plan]:
    dates = [column.name for column in figures.dates_of(table)]
    used = {name for sql in plan_text.expressions(plan) for name in plan_text.names_in(sql) if name in dates}
    if len(used) == 1:
        yield from (plan_text.renamed(plan, next(iter(used)), name) for name in dates if name not in used)


def _on_other_dates(rows: Rows) -> list[Rows]:
    plans = _with_other_dates(Plan(steps=list(rows.steps)), rows.table) if rows.steps else ()
    return [replace(rows, steps=tuple(plan.steps)) for plan in plans]


def _restricted_plan(plan: Plan, table: Table, restriction: str) -> Plan:
    first, *rest = plan.steps
    if isinstance(first, Filter):
        return Plan(steps=[first.model_copy(update={"condition": f"({first.condition}) AND {restriction}"}), *rest])
    # A step in front would renumber the others, and a plan with no filter seldom refers to them.
    unsourced = first.model_copy(update={"source": None})
    return Plan(steps=[Filter(source=table.name, condition=restriction), unsourced, *rest])
