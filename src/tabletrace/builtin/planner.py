"""The built-in planner: a question in, its best readings out."""

from collections.abc import Sequence
from dataclasses import replace

from tabletrace.builtin import remarks
from tabletrace.builtin.amendments.amending import amended
from tabletrace.builtin.amendments.arithmetic import with_operand
from tabletrace.builtin.decision import Choice, choose
from tabletrace.builtin.doubts import doubts
from tabletrace.builtin.learning.judge import Verdict, signs_of
from tabletrace.builtin.learning.model import Model, shipped_model
from tabletrace.builtin.qualifiers import dropped_qualifiers, opposite_measure
from tabletrace.builtin.search import Search, search
from tabletrace.builtin.shortfalls import beyond_reach, shortfalls
from tabletrace.builtin.unmatched import UnmatchedWords, missing_change, missing_ratio, unmatched_words
from tabletrace.language.sentence import MOST_WORDS
from tabletrace.lexicon.words import words
from tabletrace.question import Proposal, Question, Reading
from tabletrace.tables.table import Note, Table
from tabletrace.views.cache import cached_views

_MOST_CONFIDENCE = 0.99
_CONFIDENCE_WITH_UNMATCHED_WORDS = 0.6
"""The most that a reading gets when it leaves out a value, a negation or a qualifier of the question."""
_CONFIDENCE_IN_DOUBT = 0.7
"""The most that a reading gets when the question's words leave one of its choices open."""
_CONFIDENCE_WITH_A_SHORTFALL = 0.4
"""The most that a reading gets when it answers a simpler question than was asked."""
_GUESS_BELOW = 0.5
_GUESS = Note(code="guess", message="This answer is a guess. Check that the plan does what you meant.")
_REFUSE_BELOW = 0.1
_REFUSE_ABOVE = 0.17
"""Well under a half, since a made-up number costs a user far more than a refusal does."""
_ODDS_TO_ANSWER = 2.5
_REFUSE_A_CONCEPT_ABOVE = 0.13
"""The bar where an unmatched word is one that tables often have as a header, such as "profit"."""
_RELATED = 0.3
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
        return decide(found, self._model or shipped_model())


def _reading(choice: Choice, confidence: float, doubts_the_unknown: bool) -> Reading:
    candidate = amended(choice.candidate)
    unmatched, unmet = unmatched_words(candidate), shortfalls(candidate)
    most = _CONFIDENCE_IN_DOUBT if doubts(candidate) or candidate is not choice.candidate else _MOST_CONFIDENCE
    qualifiers = dropped_qualifiers(candidate, unmatched.unknown) - unmatched.values
    most = _CONFIDENCE_WITH_UNMATCHED_WORDS if unmatched.values or unmatched.negations or qualifiers else most
    confidence = round(min(confidence, _CONFIDENCE_WITH_A_SHORTFALL if unmet else most), 3)
    warnings = tuple(remarks.warnings(candidate.scope.linking, unmatched, qualifiers, doubts_the_unknown))
    warnings += tuple(Note(code="simpler_question", message=message) for message in unmet)
    return Reading(
        candidate.plan(),
        confidence,
        candidate.operation,
        remarks.assumptions(candidate),
        (*warnings, _GUESS) if confidence < _GUESS_BELOW else warnings,
    )


def _uses_a_stand_in(choice: Choice, unmatched: UnmatchedWords) -> bool:
    """Whether the question names a thing that no column holds, and the plan takes its measure from an unrelated one."""
    scope = choice.candidate.scope
    measures = (use for use in choice.candidate.support.uses if use.role in ("measured", "sorted") and not use.mention)
    return bool(unmatched.concepts) and any(scope.likeness(use.attribute) < _RELATED for use in measures)


def decide(found: Search, model: Model) -> Proposal:
    choices = choose(found, model.ranker)
    if not choices:
        return Proposal(refusal=remarks.refusal(found.linking, None, None), refusal_confidence=0.5)
    best = choices[0]
    # The 1.2 of "revenue times 1.2" is used by an amendment, so it is no sign of something that the table lacks.
    judged = replace(best, candidate=with_operand(best.candidate) or best.candidate)
    unmatched = unmatched_words(judged.candidate)
    verdicts = model.judge.verdicts(signs_of([judged, *choices[1:]], unmatched))
    right, wrong, unanswerable = (float(verdicts[verdict]) for verdict in Verdict)
    if asked := beyond_reach(best.candidate):
        return Proposal(refusal=remarks.cannot_work_out(found.linking, asked), refusal_confidence=0.5)
    finds_nothing = not len(best.candidate.rows.indexes) and not best.candidate.values
    if finds_nothing and not unmatched.unknown:
        # The engine says best which value or period is absent.
        return Proposal((_reading(best, right + unanswerable, False),))
    if change := missing_change(best.candidate):
        return Proposal(refusal=remarks.no_change(found.linking, change), refusal_confidence=0.5)
    explains_nothing = best.candidate.covered.within(found.linking.sentence.common)
    lacks_something = unanswerable > _REFUSE_ABOVE and right < _ODDS_TO_ANSWER * unanswerable
    lacks_something |= bool(unmatched.concepts) and unanswerable > _REFUSE_A_CONCEPT_ABOVE
    if missing_ratio(best.candidate) or opposite_measure(best.candidate):
        lacks_something, unanswerable = True, max(unanswerable, 0.5)
    if lacks_something or explains_nothing or (right < 0.5 and _uses_a_stand_in(best, unmatched)):
        return Proposal(
            refusal=remarks.refusal(found.linking, best.candidate, unmatched),
            refusal_confidence=round(min(unanswerable, _MOST_CONFIDENCE), 3),
        )
    is_wary = unanswerable > _DOUBT_ABOVE or bool(
        unmatched.concepts or unmatched.unknown.overlaps(found.linking.sentence.capitalised)
    )
    close = [choice for choice in choices[1:_MOST_READINGS] if choice.probability >= _CLOSE_READING]
    others = (_reading(c, min(wrong * c.probability / (1 - best.probability + 0.1), right), is_wary) for c in close)
    readings = (_reading(best, right, is_wary), *others)
    if right < _REFUSE_BELOW:
        return Proposal(readings[: _MOST_READINGS - 1], remarks.too_unsure(found.linking), round(unanswerable, 3))
    return Proposal(readings)
