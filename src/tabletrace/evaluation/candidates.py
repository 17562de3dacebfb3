"""Which of the built-in planner's candidates give a case's answer."""

from collections.abc import Sequence
from datetime import date
from itertools import compress

import numpy as np

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.gold import agreement, lifted
from tabletrace.evaluation.matching import Expected
from tabletrace.tables.graph import Floats, Mask
from tabletrace.views.joined import JoinedView

TRAINING_DAY = date(2020, 6, 15)
"""Stands for today where a case names no day, so that training does not depend on when it is run."""
LEAST_AGREEMENT = 0.6


def typed_values(views: Sequence[JoinedView]) -> dict[str, str]:
    """The value of each typed cell, by its text."""
    return {
        text: ("yes" if value else "no") if isinstance(value, bool) else str(value)
        for view in views
        for attribute in view.attributes
        if attribute.profile.nodes.column.type != "text" and not attribute.path
        for text, value in zip(attribute.profile.nodes.texts, attribute.value.by_node, strict=True)
    }


def right_candidates(case: Case, candidates: Sequence[Candidate], typed: dict[str, str]) -> Mask:
    """Where there is no answer, a candidate is right if it looks for what was asked and finds no row."""
    if case.answer is None:
        lacks_column = "no-column" in case.tags
        return np.array([not (lacks_column or len(c.rows.indexes) or c.values) for c in candidates], np.bool_)
    expected = Expected.of(case, typed)
    return np.array([expected.matches(candidate.values) for candidate in candidates], np.bool_)


def agreements(case: Case, candidates: Sequence[Candidate]) -> Floats | None:
    """From 0 to 1, how much of the case's SQL each candidate's query has. None where there is no SQL to go by."""
    gold = lifted(case.sql) if case.sql else None
    return np.array([agreement(gold, candidate.query) for candidate in candidates]) if gold else None


def closest_to_sql(case: Case, candidates: Sequence[Candidate], right: Mask) -> Mask:
    """Of the right candidates, those that are most like the case's SQL; none, if all are right by luck.

    The city with the highest total often has the highest average too, and half of all wrong readings say yes.
    """
    scores = agreements(case, list(compress(candidates, right))) if right.any() else None
    if scores is None:
        return right
    closest = right.copy()
    closest[right] = scores >= max(scores.max(), LEAST_AGREEMENT)
    return closest
