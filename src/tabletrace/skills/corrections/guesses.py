"""The queries that a question could have meant, in rounds from the likeliest to the most far-fetched."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.learning.decision import beam
from tabletrace.builtin.learning.features import encode
from tabletrace.builtin.learning.model import shipped_model
from tabletrace.builtin.learning.ranker import score
from tabletrace.builtin.search import search
from tabletrace.builtin.unmatched import unmatched_words
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.query.describing import name_of
from tabletrace.query.errors import QueryError
from tabletrace.query.tree import Column, Expression, Opaque, Output, Query, Source
from tabletrace.query.walking import columns_in, find, rewritten
from tabletrace.question import Question
from tabletrace.skills.corrections import measures
from tabletrace.skills.corrections.measures import Guess, MeasureSearch
from tabletrace.skills.corrections.running import values_of
from tabletrace.skills.corrections.target import Target
from tabletrace.skills.corrections.terms import own_phrases
from tabletrace.skills.corrections.wording import Parsed
from tabletrace.tables.graph import graph_of

_MOST_CANDIDATES = 240
_RUN_ON_LARGE_TABLES = 24
_MOST_ROW_SETS = 2
_MOST_REWORDINGS = 30
_SEEDS = 3


class Guesser:
    def __init__(self, run: Run, parsed: Parsed, target: Target) -> None:
        self._run, self._parsed, self._target = run, parsed, target
        self._linking, self._model = parsed.linking, parsed.linking.model
        self._named = [p.name for p, found in self._linking.columns.items() if any(m.score >= 0.7 for m in found)]
        self._candidates = self._ranked(self._linking.question)

    def rounds(self) -> Iterator[Iterator[Guess]]:
        yield self._of_candidates(self._candidates)
        bases = self._bases()
        on_other_dates = [other for base in bases for other in self._on_other_dates(base)]
        yield self._swept(bases, MeasureSearch.from_totals)
        yield self._swept(bases, MeasureSearch.others)
        yield self._swept(on_other_dates, MeasureSearch.from_totals)
        # A question that compares periods or cells is seldom one measure under one more filter.
        compares = self._linking.sentence.at("than", "difference", "change")
        yield self._with_other_amounts() if compares else self._swept(bases, _restricted)
        names = [column.name for table in self._linking.tables for column in table.columns]
        questions = islice((question for name in names for question in self._reworded(name)), _MOST_REWORDINGS)
        yield (guess for question in questions for guess in self._of_candidates(self._ranked(question)[:_SEEDS]))
        yield self._swept(bases, _restricted) if compares else self._with_other_amounts()
        yield self._with_other_rows()
        yield self._swept(on_other_dates, MeasureSearch.others)
        yield self._swept(on_other_dates, _restricted)

    def _ranked(self, question: Question) -> list[Candidate]:
        """The planner's candidates, best first, without those that leave out more of the question than they must."""
        found, weights = search(question, self._linking.views), shipped_model().ranker
        if not (candidates := beam(found, weights, _MOST_CANDIDATES)):
            return []
        scores = score(weights, encode(found, candidates, outcomes=False))
        ranked = [candidates[place] for place in np.argsort(-scores, kind="stable")]
        left_out = [len(words.values | words.negations) for words in map(unmatched_words, ranked)]
        return [candidate for candidate, count in zip(ranked, left_out, strict=True) if count <= left_out[0]]

    def _ran(self, query: Query, condition: Expression | None = None) -> Guess:
        guess = Guess((), query, condition=condition)
        return replace(guess, values=values_of(self._run, self._model, guess.query, len(self._target.wanted)))

    def _of_candidates(self, candidates: Sequence[Candidate]) -> Iterator[Guess]:
        for place, candidate in enumerate(candidates):
            with suppress(QueryError):
                if not candidate.rows.view.sampled:
                    yield Guess(candidate.values, candidate.query)
                elif place < _RUN_ON_LARGE_TABLES:
                    yield self._ran(candidate.query)

    def _bases(self) -> list[Query]:
        """The rows that the question's own conditions keep, by a column that holds the expected labels."""
        sentence, found = self._linking.sentence, list[Query]()
        in_slots = sentence.everything - self._parsed.open_words - sentence.cued
        for candidate in self._candidates if self._target.is_figure or self._target.is_breakdown else ():
            view, rows = candidate.rows.view, candidate.rows
            if view.form == "table" and not rows.move and not candidate.aggregation.support.anchors & in_slots:
                base = rows.narrowing(Query(Source(view.source.table)))
                if not any(base in (other, *self._on_other_dates(other)) for other in found):
                    found.append(base)
            if len(found) == _MOST_ROW_SETS:
                break
        if self._target.is_figure:
            return found
        label = Target([self._target.wanted[0].text])
        texts = ((t, n) for t in self._linking.tables for n in graph_of(t).columns if n.column.type == "text")
        keys = [Column(t.name, n.column.name) for t, n in texts if any(label.matches([text]) for text in n.texts)]
        return [replace(base, dimensions=(Output(key.name, key),)) for base in found for key in keys[:2]]

    def _swept(self, bases: Sequence[Query], guesses: Callable[[MeasureSearch], Iterator[Guess]]) -> Iterator[Guess]:
        for base in bases:
            with suppress(QueryError, StepError):
                yield from guesses(MeasureSearch(self._run, self._model, base, self._named))

    def _on_other_dates(self, query: Query) -> list[Query]:
        dates = measures.dates_of(self._model.tables[query.source.table])
        used = [date for date in dates if date in columns_in(query)]
        return [_swapped(query, used[0], other) for other in dates if other not in used] if len(used) == 1 else []

    def _reworded(self, name: str) -> Iterator[Question]:
        """The question with a column's name in place of words that it may stand for."""
        sentence = self._linking.sentence
        for phrase in own_phrases(self._parsed)[:2]:
            start, end = sentence.words[phrase.start].start, sentence.words[phrase.end - 1].end
            yield replace(self._linking.question, text=f"{sentence.text[:start]}{name}{sentence.text[end:]}")

    def _with_other_amounts(self) -> Iterator[Guess]:
        """Queries of the question's own shape, such as a ranking or a growth rate, with each amount in turn."""
        for table in self._linking.tables[:2]:
            unnamed = [column for column in measures.numbers_of(table) if column.name not in self._named]
            for column in sorted(unnamed, key=lambda column: column.type != "decimal")[:1]:
                seeds = (c.query for question in self._reworded(column.name) for c in self._ranked(question)[:_SEEDS])
                shaped = (seed for seed in seeds if len(self._ran(seed).values) == len(self._target.wanted))
                for seed in islice(shaped, 2):
                    for amount in measures.amounts_of(table, self._named):
                        yield self._ran(_swapped(seed, Column(table.name, column.name), amount))

    def _with_other_rows(self) -> Iterator[Guess]:
        """The planner's best readings, on another date or under one more condition."""
        for candidate in self._candidates[:2]:
            query, graph = candidate.query, candidate.rows.view.graph
            yield from map(self._ran, self._on_other_dates(query))
            cells = {Column(graph.table.name, nodes.column.name): nodes.values for nodes in graph.columns}
            for split in measures.splits_of(graph.table):
                values = cells.get(split, ()) if isinstance(split, Column) else ()
                for condition, _ in measures.conditions_on(split, list(dict.fromkeys(values))):
                    yield self._ran(query, condition)


def _restricted(sweep: MeasureSearch) -> Iterator[Guess]:
    spoken_for = set(find(sweep.base, Column))
    for split in measures.splits_of(sweep.table):
        if not spoken_for & set(find(split, Column)):
            yield from sweep.from_totals(split)


def _swapped(query: Query, column: Column, other: Expression) -> Query:
    inner = [part for opaque in find(query, Opaque, nested=True) for part in opaque.names]

    def swap(node: object) -> object:
        if isinstance(node, Output) and column in columns_in(node) and column.name in node.name and node not in inner:
            return Output(name_of(swapped := rewritten(node.expression, swap)), swapped)
        return other if node == column else None

    return rewritten(query, swap)
