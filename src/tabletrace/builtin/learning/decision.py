"""Ranks a question's candidates and pools those that give the same answer."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.learning.features import encode, encode_pool
from tabletrace.builtin.learning.ranker import Weights, score, softmax
from tabletrace.builtin.search import Search
from tabletrace.views.grounds import grounds

_BEAM = 100
_FINALISTS = 32


@dataclass
class Choice:
    """One answer, with the best candidate that gives it."""

    candidate: Candidate
    probability: float
    """Of all the candidates that give this answer."""
    own_probability: float
    score: float


def _answer_key(candidate: Candidate) -> Hashable:
    """Values that agree on a sample may not on the whole table, so there the grounds for them must agree too."""
    values = tuple(round(value, 6) if isinstance(value, float) else repr(value) for value in candidate.values)
    if not (rows := candidate.rows).view.sampled:
        return values
    # The sample cannot tell what these conditions do.
    untested = frozenset(c.predicate for c in rows.conditions if rows.stands_in or c.mask.all())
    return values, untested, grounds(candidate.scope.preview, rows.view, candidate.query)


def beam(found: Search, weights: Weights, width: int = _BEAM) -> list[Candidate]:
    """The candidates whose parts rank best."""
    pool = found.pool
    return pool.best(score(weights, encode_pool(found)), width) if len(pool.costs) else []


def choose(found: Search, weights: Weights) -> list[Choice]:
    """The answers, likeliest first. Only the candidates that rank well without their answers are computed."""
    finalists = beam(found, weights)
    if len(finalists) > _FINALISTS:
        first_scores = score(weights, encode(found, finalists, outcomes=False))
        finalists = [finalists[place] for place in np.argsort(-first_scores, kind="stable")[:_FINALISTS]]
    if not finalists:
        return []
    scores = score(weights, encode(found, finalists))
    probabilities = softmax(scores)
    choices: dict[Hashable, Choice] = {}
    for place in np.argsort(-scores, kind="stable"):
        candidate, probability = finalists[place], float(probabilities[place])
        if probability > 0.002:
            choice = choices.setdefault(
                _answer_key(candidate), Choice(candidate, 0.0, probability, float(scores[place]))
            )
            choice.probability += probability
    return sorted(choices.values(), key=lambda choice: -choice.probability)
