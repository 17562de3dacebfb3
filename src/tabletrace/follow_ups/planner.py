"""What a follow-up means: an edit of the earlier plan, a new question, or nothing that can be answered."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from tabletrace.builtin.doubts import notations_in
from tabletrace.builtin.remarks import lacks
from tabletrace.follow_ups.editing import Attempt, Edited, edited
from tabletrace.follow_ups.formulas import Formulas
from tabletrace.follow_ups.fragment import FIGURE, SHOW, Fragment
from tabletrace.follow_ups.levels import level_across_dates
from tabletrace.follow_ups.lifting import outline_of
from tabletrace.follow_ups.outline import Outline, Unclear
from tabletrace.follow_ups.wholeness import BEFORE_A_NAME, is_whole
from tabletrace.follow_ups.writing import plan_of
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import MOST_WORDS
from tabletrace.lexicon.words import each_of, first_of, union, words
from tabletrace.question import Earlier, Operation, Proposal, Question, Reading
from tabletrace.tables.table import Note, Table
from tabletrace.views.cache import cached_views

_MOST_CONFIDENCE = 0.93
_CONFIDENCE_WITH_LOOSE_ENDS = 0.4
_CONFIDENCE_IN_DOUBT = 0.7
_CONFIDENCE_WITHOUT_CONTEXT = 0.75
_WELL_NAMED = 0.7
_TEMPERATURE = 0.08
"""A rival that costs this much more is e times less likely."""
_FREE_COST = 0.3
_MOST_FALLBACK = 0.6
"""Where the likeliest edits do not fit the plan, how much less likely those that stand in may be."""
_MOST_READINGS = 3
_ASK_IN_FULL = "Ask the question in full."


@dataclass(frozen=True)
class FollowUp:
    proposal: Proposal | None = None
    """None for a new question that has no need of the earlier one."""
    new_question: str | None = None
    """The question that stands alone, without any "new question:" before it."""


def read_follow_up(question: Question, tables: Sequence[Table], propose: Callable[[str], Proposal]) -> FollowUp:
    """`propose` reads a complete question. Blocking."""
    earlier = question.earlier
    assert earlier
    if not 0 < len(words(question.text)) <= MOST_WORDS:
        return FollowUp(new_question=question.text)
    fragment = Fragment(question, Formulas(cached_views(tables)))
    fresh = union(phrase for phrase in fragment.phrases("fresh") if first_of(phrase) < 3)
    if fresh and len(fragment.tokens) - fresh.bit_length() > 1 and fragment.sentence.gap(fresh.bit_length()).strip():
        return FollowUp(new_question=fragment.sentence.text[fragment.sentence.words[fresh.bit_length()].start :])
    if fragment.sentence.is_tagged:
        # No edit gives a yes or a no.
        if fragment.leans_back:
            return FollowUp(_refusal(f"A follow-up cannot check a claim about the earlier answer. {_ASK_IN_FULL}"))
        return FollowUp(new_question=question.text)
    stands_alone = is_whole(fragment)
    try:
        outline = _outline(earlier, fragment.formulas)
    except Unclear as error:
        if stands_alone:
            return FollowUp(new_question=question.text)
        return FollowUp(_refusal(f"The earlier question cannot be followed up. {error} {_ASK_IN_FULL}"))
    proposal = _edits(fragment, outline, earlier)
    if not stands_alone or (fragment.leans_back and not proposal.refusal):
        return FollowUp(proposal)
    if not (outline.filters or outline.matches) or (fragment.cells | fragment.periods and not fragment.leans_back):
        return FollowUp(new_question=question.text)
    return FollowUp(_without_context(propose(question.text), proposal, fragment), question.text)


def _outline(earlier: Earlier, formulas: Formulas) -> Outline:
    if earlier.plan is None:
        raise Unclear("It was not answered.")
    outline = outline_of(earlier.plan, formulas)
    plan_of(outline, formulas)
    return outline


def _without_context(alone: Proposal, in_context: Proposal, fragment: Fragment) -> Proposal:
    """A question that is whole, but may yet have been meant of the earlier rows."""
    if alone.refusal or not alone.readings:
        return alone
    best = alone.readings[0]
    note = Note(code="new_question", message="Took this as a new question, without the earlier one's filters.")
    if fragment.leans_back:
        best = replace(
            best, confidence=min(best.confidence, _CONFIDENCE_WITH_LOOSE_ENDS), warnings=(*best.warnings, note)
        )
    else:
        most = _CONFIDENCE_WITHOUT_CONTEXT if in_context.readings else 1
        best = replace(best, confidence=min(best.confidence, most), assumptions=(*best.assumptions, note))
    rivals = (
        replace(r, confidence=round(min(r.confidence, 1 - best.confidence, best.confidence), 3))
        for r in in_context.readings[:1]
    )
    return Proposal((best, *rivals, *alone.readings[1:2]))


def _refusal(reason: str, confidence: float = 0.5) -> Proposal:
    return Proposal(refusal=reason, refusal_confidence=confidence)


def _lacks(fragment: Fragment, positions: int) -> Proposal:
    linking = fragment.linking
    if positions & ~(linking.named | fragment.telling | fragment.sentence.cued):
        return _refusal(lacks(linking, Positions(positions)), 0.7)
    return _refusal(
        f"It is not clear how {fragment.quote(Positions(positions))} changes the earlier question. {_ASK_IN_FULL}"
    )


def _may_pass(fragment: Fragment, attempt: Attempt) -> bool:
    """Whether the one word left over looks like talk, and not like the name of something."""
    sentence, left = fragment.sentence, attempt.unexplained
    names = fragment.telling | fragment.linking.named | sentence.capitalised | ~sentence.real
    is_placed = any(
        sentence.word(sentence.before(at)) in (*BEFORE_A_NAME, "which", "what", "each") for at in each_of(left)
    )
    is_next_to_a_name = (left << 1 | left >> 1) & (fragment.cells | fragment.linking.named | fragment.telling)
    return left.bit_count() == 1 and not (left & names or is_placed or is_next_to_a_name)


def _edits(fragment: Fragment, outline: Outline, earlier: Earlier) -> Proposal:
    found, closest, problem = edited(fragment, outline)
    if not found:
        return _lacks(fragment, closest.unexplained) if closest.unexplained else _refusal(f"{problem} {_ASK_IN_FULL}")
    unchanged = plan_of(outline, fragment.formulas)
    # Words such as "who" may seem to ask only for what was shown already.
    is_idle = found[0].plan == unchanged and all(edit.stage == SHOW for edit in found[0].attempt.edits)
    found = found[1:] if is_idle and found[1:] else found
    best = found[0]
    if best.attempt.unexplained and not _may_pass(fragment, best.attempt):
        return _lacks(fragment, best.attempt.unexplained)
    if best.plan == unchanged or best.attempt.cost > closest.cost + _MOST_FALLBACK:
        if best.attempt.unexplained:
            return _lacks(fragment, best.attempt.unexplained)
        reason = problem or "The follow-up changes nothing in the earlier question."
        return _refusal(f"{reason} {_ASK_IN_FULL}")
    found = [each for each in found if each.plan != unchanged]
    weights = [math.exp((best.attempt.cost - each.attempt.cost) / _TEMPERATURE) for each in found]
    readings = (
        _reading(fragment, each, min(_MOST_CONFIDENCE * weight / sum(weights), earlier.confidence), earlier)
        for each, weight in list(zip(found, weights, strict=True))[:_MOST_READINGS]
        if each is best or weight >= 0.1
    )
    return Proposal(tuple(readings))


def _loosely_named(fragment: Fragment, found: Edited) -> Iterator[str]:
    """An assumption for each figure whose column the follow-up names only by a related word."""
    taken = union(edit.takes for edit in found.attempt.edits if edit.stage == FIGURE)
    for column in fragment.formulas.columns_in(*(figure.sql for figure in found.outline.figures)):
        mentions = [mention for mention in fragment.linking.columns[column] if mention.positions & taken]
        if mentions and all(mention.how != "exact" and mention.score < _WELL_NAMED for mention in mentions):
            yield f"Took {fragment.quote(mentions[0].positions)} as the column {column.name}."


def _reading(fragment: Fragment, found: Edited, confidence: float, earlier: Earlier) -> Reading:
    attempt, warnings = found.attempt, []
    confidence *= 1 - min(max(max((edit.cost for edit in attempt.edits), default=0) - _FREE_COST, 0), 0.7)
    if attempt.unexplained:
        confidence = min(confidence, _CONFIDENCE_WITH_LOOSE_ENDS)
        message = f"The plan does not use {fragment.quote(attempt.unexplained)} from the follow-up."
        warnings.append(Note(code="unknown_words", message=message))
    if mixed := level_across_dates(found.outline, fragment.formulas):
        confidence = min(confidence, _CONFIDENCE_WITH_LOOSE_ENDS)
        warnings.append(Note(code="simpler_question", message=mixed))
    if earlier.confidence <= 0.6:
        message = f"This builds on an answer whose confidence was only {earlier.confidence:.2g}."
        warnings.append(Note(code="doubtful_earlier", message=message))
    taken = union(edit.takes | edit.covers for edit in attempt.edits)
    assumed = [note for edit in attempt.edits for note in edit.assumptions]
    # "The same period last year" may have been counted from the earlier question's, and not from today.
    taken &= ~union(p.positions for p in fragment.linking.periods if p.is_matched and p.note not in assumed)
    read = dict(notations_in(fragment.linking, Positions(taken)))
    read |= dict.fromkeys(_loosely_named(fragment, found), True)
    confidence = min(confidence, _CONFIDENCE_IN_DOUBT) if any(read.values()) else confidence
    assumptions = (Note(code="assumed", message=note) for note in dict.fromkeys([*assumed, *read]))
    return Reading(found.plan, round(confidence, 3), _operation(found.outline), tuple(assumptions), tuple(warnings))


def _operation(outline: Outline) -> Operation:
    sql = " ".join([*(figure.sql for figure in outline.figures), outline.summary or ""])
    if outline.shows == "shares" or " / " in sql or " - " in sql:
        return "arithmetic"
    if outline.limit or sql.startswith(("max(", "min(")):
        return "extremum"
    return "aggregation" if outline.figures else "lookup"
