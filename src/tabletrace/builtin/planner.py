"""The built-in planner: a question in, its best readings out."""

from collections.abc import Sequence
from contextlib import suppress

from tabletrace.builtin import remarks
from tabletrace.builtin.doubts import doubts
from tabletrace.builtin.learning.decision import Choice, choose
from tabletrace.builtin.learning.judge import Verdict, signs_of
from tabletrace.builtin.learning.model import Model, shipped_model
from tabletrace.builtin.qualifiers import opposite_measure
from tabletrace.builtin.search import Search, search
from tabletrace.builtin.shortfalls import beyond_reach, shortfalls
from tabletrace.builtin.stand_ins import stand_ins
from tabletrace.builtin.unmatched import UnmatchedWords, missing_change, missing_ratio, unmatched_words
from tabletrace.language.sentence import MOST_WORDS
from tabletrace.lexicon.words import words
from tabletrace.query.errors import QueryError
from tabletrace.question import Proposal, Question, Reading
from tabletrace.tables.table import Table
from tabletrace.views.cache import cached_views

_MOST_CONFIDENCE = 0.99
_REFUSE_BELOW = 0.1
_REFUSE_ABOVE = 0.4
"""A reading that is less likely than this to lack something is offered, and withheld if it is unsure."""
_ODDS_TO_ANSWER = 2.5
_REFUSE_A_CONCEPT_ABOVE = 0.2
"""The bar where an unmatched word is one that tables often have as a header, such as "profit"."""
_REFUSE_A_GUESS_ABOVE = 0.2
"""The bar where no reading is likely to be right."""
_DOUBT_ABOVE = 0.05
_CLOSE_READING = 0.1
_MOST_READINGS = 3


class BuiltinPlanner:
    """Needs no model server. One serves a whole process, from any number of threads."""

    def __init__(self, model: Model | None = None) -> None:
        self._model = model

    def propose(self, question: Question, tables: Sequence[Table]) -> Proposal:
        if len(words(question.text)) > MOST_WORDS:
            return Proposal(
                refusal=f"The built-in planner reads questions of at most {MOST_WORDS} words.",
                refusal_confidence=_MOST_CONFIDENCE,
            )
        found = search(question, cached_views(tables))
        try:
            return decide(found, self._model or shipped_model())
        except QueryError as error:
            return Proposal(refusal=str(error), refusal_confidence=0.5)


def _reading(choice: Choice, unmatched: UnmatchedWords, confidence: float, doubts_the_unknown: bool) -> Reading:
    """Raises QueryError where the data has no answer to the candidate's query."""
    candidate = choice.candidate
    linking = candidate.scope.linking
    qualifiers = unmatched.qualifiers - unmatched.values
    left_out = remarks.left_out(linking, unmatched, qualifiers)
    return Reading.of(
        candidate.query,
        linking.model,
        min(confidence, _MOST_CONFIDENCE),
        candidate.operation,
        assumptions=remarks.assumptions(candidate),
        warnings=remarks.passed_over(linking, unmatched, qualifiers, doubts_the_unknown),
        doubts=[*left_out, *stand_ins(candidate), *shortfalls(candidate), *doubts(candidate)],
    )


def decide(found: Search, model: Model) -> Proposal:
    choices = choose(found, model.ranker)
    if not choices:
        return Proposal(refusal=remarks.refusal(found.linking, None, None), refusal_confidence=0.5)
    best = choices[0]
    unmatched = unmatched_words(best.candidate)
    verdicts = model.judge.verdicts(signs_of(choices, unmatched))
    right, wrong, unanswerable = (float(verdicts[verdict]) for verdict in Verdict)
    if asked := beyond_reach(best.candidate):
        return Proposal(refusal=remarks.cannot_work_out(found.linking, asked), refusal_confidence=0.5)
    rows = best.candidate.rows
    # A count of no rows is a true 0 in an empty table or period, where for a value it may mean that there is none such.
    finds_nothing = not len(rows.indexes) and (not best.candidate.values or all(c.period for c in rows.conditions))
    if finds_nothing and not unmatched.unknown:
        # The engine says best which value or period is absent.
        confidence = max(right + unanswerable, best.probability if best.candidate.values else 0)
        return Proposal((_reading(best, unmatched, confidence, False),))
    if change := missing_change(best.candidate):
        return Proposal(refusal=remarks.no_change(found.linking, change), refusal_confidence=0.5)
    explains_nothing = best.candidate.covered.within(found.linking.sentence.common)
    lacks_something = unanswerable > _REFUSE_ABOVE and right < _ODDS_TO_ANSWER * unanswerable
    lacks_something |= bool(unmatched.concepts) and unanswerable > _REFUSE_A_CONCEPT_ABOVE
    if missing_ratio(best.candidate) or opposite_measure(best.candidate):
        lacks_something, unanswerable = True, max(unanswerable, 0.5)
    if lacks_something or explains_nothing:
        return Proposal(
            refusal=remarks.refusal(found.linking, best.candidate, unmatched),
            refusal_confidence=round(min(unanswerable, _MOST_CONFIDENCE), 3),
        )
    is_wary = unanswerable > _DOUBT_ABOVE or bool(
        unmatched.concepts or unmatched.unknown.overlaps(found.linking.sentence.capitalised)
    )
    close = [choice for choice in choices[1:_MOST_READINGS] if choice.probability >= _CLOSE_READING]
    readings = [_reading(best, unmatched, right, is_wary)]
    for choice in close:
        with suppress(QueryError):
            confidence = min(wrong * choice.probability / (1 - best.probability + 0.1), readings[0].confidence)
            readings.append(_reading(choice, unmatched_words(choice.candidate), confidence, is_wary))
    if right < _REFUSE_BELOW and unanswerable > _REFUSE_A_GUESS_ABOVE:
        return Proposal(
            tuple(readings[: _MOST_READINGS - 1]), remarks.too_unsure(found.linking), round(unanswerable, 3)
        )
    return Proposal(tuple(readings))
