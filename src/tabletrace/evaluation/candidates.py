"""Which of the built-in planner's candidates give a case's answer."""

from collections.abc import Sequence
from datetime import date

import numpy as np

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.matching import Expected
from tabletrace.plans.tokens import tokens
from tabletrace.tables.graph import Mask
from tabletrace.views.joined import JoinedView

TRAINING_DAY = date(2020, 6, 15)
"""Stands for today where a case names no day, so that training does not depend on when it is run."""
_FUNCTIONS = ("sum", "average", "count", "distinct", "min", "max", "median")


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


def closest_to_sql(case: Case, candidates: Sequence[Candidate], right: Mask) -> Mask:
    """Of the right candidates, those that use the same columns and functions as the case's SQL.

    The city with the highest total often has the highest average too, and the ranker should not learn from luck.
    """
    if not case.sql or right.sum() < 2:
        return right
    said = [token.text.lower() for token in tokens(case.sql) if token.kind != "text"]
    wanted = {
        "distinct" if first == "distinct" else "average" if name == "avg" else name
        for name, opening, first in zip(said, said[1:], said[2:], strict=False)
        if opening == "(" and name in ("sum", "avg", "count", "min", "max", "median")
    }

    def agreement(candidate: Candidate) -> float:
        used = {use.attribute.name.lower() for use in candidate.support.uses}
        columns = sum(1 if name in said else -1 for name in used)
        function = candidate.aggregation.shape.rpartition(" ")[2]
        if candidate.aggregation.family == "claim" and function not in _FUNCTIONS:
            return columns + 0.5
        return columns + (0.5 * (not wanted) if function not in _FUNCTIONS else 0.5 if function in wanted else -0.5)

    scores = np.array([agreement(c) if is_right else -np.inf for c, is_right in zip(candidates, right, strict=True)])
    return scores == scores.max()  # type: ignore[no-any-return]
