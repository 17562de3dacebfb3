"""From a question and frames to its candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

from tabletrace.builtin.grammar.candidates import Candidate, list_candidates
from tabletrace.language.linking.grounding import Grounding
from tabletrace.language.linking.tokens import Token, classify
from tabletrace.question import Question
from tabletrace.views.frame import Frame


@dataclass(frozen=True)
class Search:
    grounding: Grounding
    tokens: list[Token]
    candidates: list[Candidate]


def search(question: Question, frames: Sequence[Frame]) -> Search:
    grounding = Grounding(question, frames)
    tokens = classify(grounding)
    candidates = list_candidates(grounding, tokens) if tokens else []
    for at in grounding.sentence.denials():
        # No reading takes the "paid" of "unpaid" without its "un".
        candidates = [c for c in candidates if c.covered >> (at - 1) & 1 or not c.covered >> at & 1]
    return Search(grounding, tokens, candidates)
