"""Tells the question itself from what people say around it: a greeting, who wants to know, and what for.

Such background may hold words that the model does not know. A value or a period in it still counts, as in "I run
Harbour Point. What were my sales?", and a metric counts where the question names none.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import phrases, spans_of
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence

_BREAK = re.compile(r"[?!;]|[.:]\s|\s[-–]\s|—")
_SHORTENED = re.compile(r"\w|vs|dr|st|mt|mr|mrs|ms|no|inc|co|ltd|excl|incl|avg|approx|jan|feb|aug|sept?|oct|nov|dec")
AUXILIARIES = frozenset({"is", "are", "was", "were", "do", "does", "did", "has", "have", "had", "am"})
_WH = frozenset({"what", "whats", "which", "who", "whos", "whose", "how", "hows", "why", "when", "where", "whatre"})
_PURPOSE = re.compile(r"\b(?:so (?:that )?(?:i|we|they) (?:can|could|know|have)|because|since (?:i|im|we need))\b.*")
_FROM_AFAR = 0.3
"""What a figure costs that only the background names."""


@dataclass(frozen=True)
class Frame:
    background: Positions = NOWHERE
    opening: int = 0
    """The position of the word that asks, such as "which"."""
    wants: str = ""
    """`verdict` for a yes or a no, `names`, `time`, or nothing in particular."""


def framed(sentence: Sentence, mentions: Sequence[Mention], today: date) -> tuple[Frame, list[Mention]]:
    """The frame, and the mentions that count."""
    named = Positions.union(m.positions for m in mentions if m.kind in ("metric", "entity", "value") and m.cost < 0.1)
    clauses = _clauses(sentence)
    openings = {clause: at for clause in clauses if (at := _opening(sentence, clause)) is not None}
    asked = [each for each in openings if "?" in sentence.gap(each.end)] or list(openings)
    asked = asked or [each for each in clauses if not _is_a_remark(sentence, each)] or clauses
    asked = [each for each in asked if each.overlaps(named)] or asked
    asked += [
        each for each in openings if each.overlaps(Positions.union(m.positions for m in mentions if m.kind == "why"))
    ]
    if not asked:
        return Frame(), list(mentions)
    background = Positions.union(_purposes(sentence, named))
    for clause in clauses:
        is_further = clause in openings and (sentence.word(clause.start) in _WH or "?" in sentence.gap(clause.end))
        if clause in asked or (is_further and clause.overlaps(named)):
            background |= _preamble(sentence, clause, openings.get(clause, clause.start), named)
        elif _is_a_remark(sentence, clause) and not _binds(sentence, clause, mentions):
            background |= clause
    opening = openings.get(asked[0], asked[0].start)
    # In "Claims jumped in May. Why?", the remark is the question.
    if any(each.kind == "why" for each in mentions) and not named.overlaps(Positions.union(asked) - background):
        background -= Positions.union(each for each in clauses if each.overlaps(named))
    inside = [each for each in mentions if not each.positions.overlaps(background)]
    outside = [each for each in mentions if each.positions.within(background)]
    binding = [each for each in outside if _counts(sentence, each, inside, today)]
    background -= Positions.union(each.positions for each in binding)
    optional = [each for each in outside if each.kind in ("metric", "entity") and each.cost < 0.5]
    kept = [*inside, *binding, *(replace(each, cost=each.cost + _FROM_AFAR) for each in optional)]
    return Frame(background, opening, _wants(sentence, opening)), kept


def _clauses(sentence: Sentence) -> list[Positions]:
    def is_a_start(at: int) -> bool:
        gap = sentence.gap(at)
        is_short = gap.startswith(".") and _SHORTENED.fullmatch(sentence.word(at - 1)) and sentence.word(at) not in _WH
        is_a_range = "-" in gap.replace("–", "-") and sentence.words[at].is_number
        return bool(_BREAK.search(gap)) and not (is_a_range or (is_short and not sentence.words[at - 1].is_number))

    starts = [at for at in range(len(sentence.words)) if at == 0 or is_a_start(at)]
    return [Positions.span(*ends) for ends in pairwise((*starts, len(sentence.words)))]


def _opening(sentence: Sentence, clause: Positions) -> int | None:
    """Where it begins to ask. After a request such as "could you tell me", that is the word which follows."""
    requests = {start: end for start, end in spans_of("requests", sentence.texts) if start in clause}
    is_question, found = "?" in sentence.gap(clause.end), None
    at = clause.start
    while at < clause.end:
        word, before = sentence.word(at), sentence.word(at - 1)
        is_fresh = at == clause.start or "," in sentence.gap(at) or before in ("so", "and", "but") or at == found
        if at in requests and (found is None or at <= found + 1) and before not in ("that", "who", "which"):
            at = found = requests[at]
            continue
        if word in _WH and (is_fresh or (word not in ("who", "whose", "when", "where") and found is None)):
            return at
        is_inverted = (
            word in AUXILIARIES and (is_question or at == 0) and "’" not in (typed := sentence.quote(Positions.at(at)))
        )
        if is_fresh and found is None and ((is_inverted and "'" not in typed) or (word,) in phrases("orders")):
            return at
        at += 1
    return found if found is None or found < clause.end else None


def _preamble(sentence: Sentence, clause: Positions, opening: int, named: Positions) -> Positions:
    """What comes before the asking, unless it begins to say which rows are meant, as "Of the new patients" does."""
    before = clause.before(opening)
    requests = [Positions.span(*ends) for ends in spans_of("requests", sentence.texts)]
    polite = Positions.union(each for each in requests if each.within(before))
    rest = before - polite
    if not rest or (sentence.word(rest.start),) in phrases("scoping"):
        return polite
    is_set_off = "," in sentence.gap(opening) or sentence.word(opening - 1) in ("so", "and", "but")
    is_a_remark = polite or (is_set_off and _is_a_remark(sentence, rest))
    is_binding = any(start in rest for start, _ in spans_of("binding", sentence.texts)) or _has_a_limit(sentence, rest)
    # In "orders that we shipped late, how many?", nothing else says what is asked about.
    is_binding |= bool(named & rest) and len(clause.since(opening)) <= 3 and not named & clause.since(opening)
    return before if is_a_remark and not is_binding else polite


def _is_a_remark(sentence: Sentence, clause: Positions) -> bool:
    """Whether it is a sentence that states something, or a greeting."""
    marks = spans_of("remarks", sentence.texts)
    first = (sentence.word(clause.start),)
    is_an_order = first in phrases("orders") or first in phrases("scoping")
    return not is_an_order and any(start in clause for start, _ in marks)


def _binds(sentence: Sentence, clause: Positions, mentions: Sequence[Mention]) -> bool:
    """As in "I only mean online" and "I'd like it by month"."""
    shaping = (each for each in mentions if each.kind in ("dimension", "entity", "grain", "share", "money"))
    is_shaping = any(m.start in clause and sentence.word(m.start - 1) in ("by", "per", "each") for m in shaping)
    return (
        is_shaping
        or _has_a_limit(sentence, clause)
        or any(start in clause for start, _ in spans_of("binding", sentence.texts))
    )


def _has_a_limit(sentence: Sentence, clause: Positions) -> bool:
    """As in "I'm after the orders over 500"."""
    spans = (span for kind in ("over", "under", "at_least", "at_most") for span in spans_of(kind, sentence.texts))
    return any(start in clause and end in clause and sentence.words[end].is_number for start, end in spans)


def _purposes(sentence: Sentence, named: Positions) -> Iterator[Positions]:
    """ "for the board pack", "so I can plan"."""
    texts = sentence.texts
    for start, end in spans_of("occasions", texts):
        leads = [at for at in range(max(start - 5, 0), start) if texts[at] in ("for", "before", "ahead")]
        is_closed = end == len(texts) or sentence.gap(end).strip() or texts[end] in ("please", "tomorrow", "today")
        is_closed = is_closed or (0 in leads and texts[end] in ("i", "we", "id"))
        if leads and is_closed and not named.overlaps(Positions.span(start, end)):
            is_dated = sentence.word(end) in ("tomorrow", "today")
            yield Positions.span(leads[-1], end + is_dated)
    if match := _PURPOSE.search(joined := " ".join(texts)):
        start = len(joined[: match.start()].split())
        is_a_cause = sentence.word(start + 1) == "of" or (texts[start] == "because" and "," not in sentence.gap(start))
        if not is_a_cause:
            yield next(each for each in _clauses(sentence) if start in each).since(start)


def _counts(sentence: Sentence, mention: Mention, inside: Sequence[Mention], today: date) -> bool:
    if mention.kind == "value":
        is_the_asker = (sentence.word(mention.end),) in phrases("askers") and len(mention.positions) == 1
        own = {
            (option.model, option.name)
            for each in inside
            if each.kind == "value" and each.cost < 0.1
            for option in each.options
        }
        is_said_anew = any((option.model, option.name) in own for option in mention.options)
        return (
            mention.cost < 0.35
            and not (is_the_asker or is_said_anew)
            and (mention.cost < 0.1 or _is_a_name(sentence, mention))
        )
    if mention.period is None or (mention.period.first or date.min) >= today:
        return False
    periods = {each.period for each in inside if each.period}
    is_compared = any(each.kind in ("versus", "why") for each in inside)
    is_open = not periods or (is_compared and len(periods) == 1 and not any(each.kind == "before" for each in inside))
    return is_open and mention.period not in periods


def _is_a_name(sentence: Sentence, mention: Mention) -> bool:
    return mention.start in sentence.capitalised and not _BREAK.search(sentence.gap(mention.start))


def _wants(sentence: Sentence, opening: int) -> str:
    first = sentence.word(opening)
    if first in AUXILIARIES or first in ("whether", "if", "any"):
        return "verdict"
    if first == "when":
        return "time"
    return "names" if first in ("which", "who", "whos", "list", "name") else ""
