"""From a question and views to its candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.parts import parts_of
from tabletrace.builtin.grammar.pool import Pool, pool_of
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.linking.tokens import Token, classify, question_features, unused_features
from tabletrace.question import Question
from tabletrace.views.joined import JoinedView

_MOST_CANDIDATES = 320


@dataclass(frozen=True)
class Search:
    linking: SchemaLinking
    tokens: list[Token]
    pool: Pool

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The likeliest by the prior alone, from which the beam is first trained."""
        return self.pool.best(-self.pool.costs, _MOST_CANDIDATES)

    @cached_property
    def question_features(self) -> list[str]:
        return question_features(self.linking, self.tokens)

    @cached_property
    def unused_features(self) -> list[tuple[str, ...]]:
        """By position."""
        return [unused_features(self.linking, self.tokens, at) for at in range(len(self.tokens))]


def search(question: Question, views: Sequence[JoinedView]) -> Search:
    linking = SchemaLinking(question, views)
    tokens = classify(linking)
    return Search(linking, tokens, pool_of(list(parts_of(linking, tokens)) if tokens else []))
