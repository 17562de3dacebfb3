"""Turns cases into lessons: each question's candidates, and which of them give the expected answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.learning.decision import beam, choose
from tabletrace.builtin.learning.features import encode, encode_pool
from tabletrace.builtin.learning.judge import Signs, Verdict, signs_of
from tabletrace.builtin.learning.ranker import Weights
from tabletrace.builtin.search import Search, search
from tabletrace.builtin.unmatched import unmatched_words
from tabletrace.evaluation.candidates import TRAINING_DAY, closest_to_sql, right_candidates, typed_values
from tabletrace.evaluation.cases import Case
from tabletrace.tables.errors import TableError
from tabletrace.tables.reading import read_tables
from tabletrace.views.joined import views_of
from training.ranker import Lesson


def _searches(cases: Sequence[Case], scratch: Path) -> Iterator[tuple[Case, Search, dict[str, str]]]:
    """The cases must all be about the same tables."""
    try:
        views = views_of(
            [table for path in cases[0].tables for table in read_tables(path, scratch, hints=cases[0].hints)]
        )
    except TableError:
        return
    typed = typed_values(views)
    for case in cases:
        if len((found := search(case.asked(TRAINING_DAY), views)).pool.costs):
            yield case, found, typed


def _taught(case: Case, candidates: Sequence[Candidate], typed: dict[str, str]) -> list[Candidate]:
    """Those that give the expected answer, and not by luck."""
    return list(compress(candidates, closest_to_sql(case, candidates, right_candidates(case, candidates, typed))))


def beam_lessons_of(cases: Sequence[Case], scratch: Path) -> list[Lesson]:
    """Only the likeliest pairings by the prior are tried, and the rest count as wrong."""
    return [
        Lesson(encode_pool(found), found.pool.marks(set(right)), case.weight)
        for case, found, typed in _searches(cases, scratch)
        if (right := _taught(case, found.candidates, typed))
    ]


def lessons_of(cases: Sequence[Case], scratch: Path, beam_file: Path) -> list[Lesson]:
    lessons, weights = [], np.load(beam_file, mmap_mode="r")
    for case, found, typed in _searches(cases, scratch):
        candidates = beam(found, weights)
        if right := _taught(case, candidates, typed):
            lessons.append(Lesson(encode(found, candidates), np.array([c in right for c in candidates]), case.weight))
    return lessons


@dataclass(frozen=True)
class Trial:
    """What the confidence model sees of a ranker's choice, and how that choice turned out."""

    case: Case
    signs: Signs
    verdict: Verdict


def trial(case: Case, found: Search, typed: dict[str, str], weights: Weights) -> Trial:
    choices = choose(found, weights)
    best = choices[0].candidate
    verdict = Verdict.RIGHT if right_candidates(case, [best], typed)[0] else Verdict.WRONG
    return Trial(
        case, signs_of(choices, unmatched_words(best)), Verdict.UNANSWERABLE if case.answer is None else verdict
    )


def trials_of(cases: Sequence[Case], scratch: Path, weights_file: Path) -> list[Trial]:
    weights = np.load(weights_file, mmap_mode="r")
    return [trial(case, found, typed, weights) for case, found, typed in _searches(cases, scratch)]
