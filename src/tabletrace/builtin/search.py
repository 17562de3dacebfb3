"""From a question and views to its candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

from tabletrace.builtin.grammar.candidates import Candidate, list_candidates
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.linking.tokens import Token, classify
from tabletrace.question import Question
from tabletrace.views.joined import JoinedView


@dataclass(frozen=True)
class Search:
    linking: SchemaLinking
    tokens: list[Token]
    candidates: list[Candidate]


def search(question: Question, views: Sequence[JoinedView]) -> Search:
    linking = SchemaLinking(question, views)
    tokens = classify(linking)
    candidates = list_candidates(linking, tokens) if tokens else []
    for at in linking.sentence.denials():
        # No reading takes the "paid" of "unpaid" without its "un".
        candidates = [c for c in candidates if at - 1 in c.covered or at not in c.covered]
    return Search(linking, tokens, candidates)
