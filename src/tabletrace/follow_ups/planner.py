"""What a follow-up means: an edit of the earlier query, a new question, or nothing that can be answered."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from tabletrace.builtin import remarks
from tabletrace.builtin.doubts import doubts
from tabletrace.builtin.stand_ins import stand_ins
from tabletrace.follow_ups.edit import Edit, Stage, Unfit
from tabletrace.follow_ups.fragment import Fragment
from tabletrace.follow_ups.search import Edits, search
from tabletrace.follow_ups.wholeness import BEFORE_A_NAME, is_whole
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import MOST_WORDS
from tabletrace.lexicon.words import words
from tabletrace.options import CONFIDENCE_IN_DOUBT
from tabletrace.query.compiling import compile_query
from tabletrace.query.errors import QueryError
from tabletrace.query.lifting import lift
from tabletrace.query.tree import Query
from tabletrace.question import Earlier, Proposal, Question, Reading
from tabletrace.semantics.model import SemanticModel
from tabletrace.tables.table import Table
from tabletrace.views.cache import cached_views

_MOST_CONFIDENCE = 0.95
_CONFIDENCE_WITHOUT_CONTEXT = 0.75
_TEMPERATURE = 0.06
"""A rival that costs this much more is e times less likely."""
_RIVALS_WITHIN = 0.25
_FALLBACK_WITHIN = 0.6
"""Where the likeliest edits do not fit the query, how much more those that stand in may cost."""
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
    earlier, alone = question.earlier, FollowUp(new_question=question.text)
    assert earlier
    if not 0 < len(words(question.text)) <= MOST_WORDS:
        return alone
    fragment = Fragment(question, cached_views(tables))
    sentence = fragment.sentence
    end = Positions.union(phrase for phrase in fragment.phrases("fresh") if phrase.start < 3).end
    if end and len(sentence.words) - end > 1 and sentence.gap(end).strip():
        return FollowUp(new_question=sentence.text[sentence.words[end].start :])
    if sentence.is_tagged:
        return (
            FollowUp(_refusal("A follow-up cannot check a claim about the earlier answer."))
            if fragment.leans_back
            else alone
        )
    stands_alone = is_whole(fragment)
    try:
        query = _query_of(earlier, fragment.linking.model)
    except QueryError as error:
        return alone if stands_alone else FollowUp(_refusal(f"The earlier question cannot be followed up. {error}"))
    if stands_alone and not fragment.leans_back and (not query.predicates or fragment.cells | fragment.periods):
        return alone
    proposal = _proposal(fragment, query, earlier)
    if not stands_alone or (fragment.leans_back and not proposal.refusal):
        return FollowUp(proposal)
    return (
        FollowUp(_without_context(propose(question.text), proposal, fragment), question.text)
        if query.predicates
        else alone
    )


def _query_of(earlier: Earlier, model: SemanticModel) -> Query:
    """Raises QueryError where there is none, or where the tables no longer have what it needs."""
    if not (query := earlier.query or (earlier.plan and lift(earlier.plan, model))):
        raise QueryError("It was not answered.")
    if query.source.table not in model.tables:
        raise QueryError(f"The table {query.source.table} is not among this job's.")
    compile_query(query, model)
    return query


def _without_context(alone: Proposal, in_context: Proposal, fragment: Fragment) -> Proposal:
    """A question that is whole, but may yet have been meant of the earlier rows."""
    if alone.refusal or not alone.readings:
        return alone
    best, note = alone.readings[0], "Took this as a new question, without the earlier one's filters."
    if fragment.leans_back:
        best = best.doubted(note)
    else:
        most = _CONFIDENCE_WITHOUT_CONTEXT if in_context.readings else 1
        best = replace(best, confidence=min(best.confidence, most), assumptions=(*best.assumptions, note))
    most = round(min(1 - best.confidence, best.confidence), 3)
    rivals = (replace(each, confidence=min(each.confidence, most)) for each in in_context.readings[:1])
    return Proposal((best, *rivals, *alone.readings[1:2]))


def _refusal(reason: str) -> Proposal:
    return Proposal(refusal=f"{reason} {_ASK_IN_FULL}", refusal_confidence=0.5)


def _lacks(fragment: Fragment, left: Positions) -> Proposal:
    if unknown := left - fragment.linking.named - fragment.telling - fragment.sentence.cued:
        return Proposal(refusal=remarks.lacks(fragment.linking, unknown), refusal_confidence=0.7)
    return _refusal(f"It is not clear how {fragment.quote(left)} changes the earlier question.")


def _is_small_talk(fragment: Fragment, left: Positions) -> bool:
    """Whether the one word left over looks like talk, and not like the name of something."""
    sentence, at = fragment.sentence, left.start
    names = fragment.telling | fragment.linking.named
    is_placed = sentence.word(sentence.before(at)) in (*BEFORE_A_NAME, "which", "what", "each")
    is_a_name = at in sentence.capitalised or at not in sentence.real or any(at + step in names for step in (-1, 0, 1))
    return len(left) == 1 and not (is_placed or is_a_name)


def _proposal(fragment: Fragment, query: Query, earlier: Earlier) -> Proposal:
    found, problem = search(fragment, query), None
    readings: dict[Query, tuple[float, Reading]] = {}
    failed: list[list[Stage]] = []
    chosen: set[Edit] = set()
    closest, most = found[0], found[0].cost + _FALLBACK_WITHIN
    if closest.unexplained and not _is_small_talk(fragment, closest.unexplained):
        return _lacks(fragment, closest.unexplained)
    for edits in (each for each in found if each.cost <= most and each.unexplained.within(closest.unexplained)):
        if chosen and set(edits.members) < chosen:
            continue  # It only does without some words that had a use.
        # Where the likeliest filter does not fit, a filter on a less likely column is no better.
        if (stages := sorted(edit.stage for edit in edits.members)) in failed and not readings:
            continue
        try:
            reading = _reading(edits)
        except (Unfit, QueryError) as error:
            problem = problem or str(error)
            reading = None
        if reading and reading.query != query:
            most, chosen = min(most, edits.cost + _RIVALS_WITHIN), chosen or set(edits.members)
            in_any_order = replace(reading.query, predicates=tuple(sorted(reading.query.predicates, key=repr)))
            readings.setdefault(in_any_order, (edits.cost, reading))
        elif reading and not readings and {Stage.WIDEN, Stage.FILTER} & set(stages):
            break
        elif stages != [Stage.SHOW]:
            failed.append(stages)
    if not readings:
        unchanged = "The follow-up changes nothing in the earlier question."
        return _lacks(fragment, closest.unexplained) if closest.unexplained else _refusal(problem or unchanged)
    weights = [(math.exp((most - cost) / _TEMPERATURE), reading) for cost, reading in readings.values()]
    total = sum(weight for weight, _ in weights)
    doubted = [f"This builds on an answer whose confidence was only {earlier.confidence:.2g}."]
    return Proposal(
        tuple(
            replace(reading, confidence=round(min(reading.confidence * weight / total, earlier.confidence), 3)).doubted(
                *doubted if earlier.confidence <= CONFIDENCE_IN_DOUBT else ()
            )
            for weight, reading in weights[:_MOST_READINGS]
        )
    )


def _reading(edits: Edits) -> Reading:
    """Raises Unfit or QueryError."""
    candidate, fragment = edits.candidate(), edits.setting.fragment
    # The words' own period is not the one that was used where it was counted from the earlier question's.
    unused = {period.note for period in fragment.linking.periods if period.is_matched}
    unused -= {each.period.note for each in candidate.rows.conditions if each.period}
    unsure = [doubt for doubt in (*doubts(candidate), *stand_ins(candidate)) if doubt not in unused]
    if edits.unexplained:
        unsure.append(f"The plan does not use {fragment.quote(edits.unexplained)} from the follow-up.")
    assumptions = [note for note in remarks.assumptions(candidate) if note not in unused]
    model = fragment.linking.model
    return Reading.of(
        candidate.query, model, _MOST_CONFIDENCE, candidate.operation, assumptions=assumptions, doubts=unsure
    )
