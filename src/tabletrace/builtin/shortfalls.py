"""Calculations that a question asks for, and that its best plan does not make."""

import re
from collections.abc import Iterator
from itertools import combinations

from tabletrace.builtin.amendments.pairs import missing_figure
from tabletrace.builtin.amendments.regrouping import unused_grain
from tabletrace.builtin.amendments.snapshots import level_across_dates
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.words import first_of, span, union

_BEYOND_REACH = re.compile(
    r"\b(?:(?:moving|rolling|trailing)(?: \w+){0,2} (?:average|avg|mean|median)|weighted|run rate"
    r"|percentiles?|quartiles?|deciles?|correlat\w+|cagr|annuali[sz]ed|yoy|mom|qoq"
    r"|(year|quarter|month|week|day) (?:over|on) \1)\b"
)
_RUNNING = re.compile(r"\b(?:cumulative(?:ly)?|running (?:total|sum|count)|rolling)\b")
_FOR_ALL = re.compile(r"(?<=\w )(?:who|that|which) (?:\w+ ){1,4}(every|all) \w+")
_ONE_OF_EACH = re.compile(r"\b(?:first|last|latest|earliest)(?: \w+){1,2} (?:of|for|in) (?:each|every)\b")
_OWN_AVERAGE = re.compile(r"\b(?:their|its)(?: own)? \w+(?: s)? (?:average|mean|median)\b")
_TIME_BETWEEN = re.compile(r"\b(?:time|days|weeks|months|gap) between\b")


def _found(sentence: Sentence, pattern: re.Pattern[str]) -> list[int]:
    text = " ".join(sentence.texts)
    matches = pattern.finditer(text)
    return [span(text.count(" ", 0, match.start()), text.count(" ", 0, match.end()) + 1) for match in matches]


def beyond_reach(candidate: Candidate) -> int:
    """Words such as "moving average", where neither a column nor a step of the plan stands for them."""
    grounding, sentence = candidate.scope.grounding, candidate.scope.sentence
    held = grounding.captioned | grounding.named | candidate.support.named | candidate.support.anchors
    for phrase in _found(sentence, _RUNNING) if candidate.finish.family == "breakdown" else ():
        if not phrase & held:
            return phrase
    phrases, explained = _found(sentence, _BEYOND_REACH), candidate.covered | held
    # The "month" of "month over month" may be a grouping, and the "average" of "moving average" an average.
    return next((phrase for phrase in phrases if phrase & ~explained & ~sentence.at("filler")), 0)


def _unmet(candidate: Candidate) -> Iterator[int]:
    scope, sentence, finish = candidate.scope, candidate.scope.sentence, candidate.finish
    unused = sentence.everything & ~candidate.covered & ~scope.grounding.captioned & ~scope.grounding.named
    uses = candidate.support.uses
    is_dated = any(use.attribute.day for use in uses)
    if grain := unused_grain(candidate):
        yield grain[1]
    yield union(1 << at for at, text in enumerate(sentence.texts) if text in ("onward", "onwards")) & unused
    if finish.family == "read" and sentence.texts[-1:] == ["rank"] and not candidate.rows.move:
        yield 1 << len(sentence.texts) - 1 & ~union(m.positions for m in scope.grounding.all_mentions)
    yield sentence.at("streak") & unused if candidate.rows.frame.is_long else 0
    if finish.family == "breakdown" and finish.shape.endswith((" sum", " count")) and not candidate.rows.move:
        yield from _found(sentence, _ONE_OF_EACH)
    if finish.family == "top" or (candidate.rows.move and finish.family == "read"):
        # One ranking of everything, where each group was to have its own.
        groups = (scope.grounding.named | scope.support.covered) & ~candidate.finish.support.named
        groups &= ~candidate.rows.support.covered & ~candidate.finish.support.covered
        leads = (at for at, text in enumerate(sentence.texts) if text in ("per", "each"))
        yield from (span(at, at + 2) for at in leads if groups >> (at + 1) & 1)
    if finish.shape.endswith("count") and not is_dated:
        yield from _found(sentence, _TIME_BETWEEN)
    if finish.family == "breakdown":
        yield from _found(sentence, _FOR_ALL)
        yield union(1 << at for at, text in enumerate(sentence.texts) if text in ("change", "changes")) & unused
        if not any(use.role in ("dated", "contrasted") for use in uses):
            relative = (p.positions for p in scope.grounding.periods if p.positions & sentence.at("last", "before"))
            yield from (words for words in relative if not words & candidate.rows.support.anchors)
        is_one_key = sum(use.role == "key" for use in uses) == 1 and finish.shape.endswith((" count", " sum"))
        if is_one_key and "by" in sentence.texts and "per" in sentence.texts and "share" not in finish.shape:
            at = sentence.texts.index("per")
            is_used = any(use.mention and use.mention.positions & 3 << at for use in uses)
            yield 0 if is_used or is_dated else span(at, at + 2) & sentence.everything


def _unmet_comparisons(candidate: Candidate) -> Iterator[int]:
    scope, sentence = candidate.scope, candidate.scope.sentence
    periods = [period for period in scope.grounding.periods if not period.is_part]
    if scope.at("more", "less") and not any(use.role == "than row" for use in candidate.support.uses):
        yield from _found(sentence, _OWN_AVERAGE)
    if len(periods) == 1 and periods[0].is_matched and scope.at("than", "change", "fall"):
        yield periods[0].positions  # What it is to be set against is not said.
    if candidate.finish.shape.startswith("stated") and scope.dates:
        # In "within its budget for 2024", the year is no amount to check.
        is_of_years = any(use.attribute.day for use in candidate.finish.support.uses)
        led = (p.positions for p in periods if sentence.word(first_of(p.positions) - 1) in ("for", "in", "during"))
        yield from (words for words in led if words & candidate.finish.support.anchors and not is_of_years)
    # In "desks in 2023 and lamps in 2024", each value has a period of its own.
    lists = [condition.support.anchors for condition in candidate.rows.conditions if condition.kind == "either"]
    for one, other in combinations(lists, 2):
        if first_of(one) < other.bit_length() and first_of(other) < one.bit_length():
            yield one | other


def shortfalls(candidate: Candidate) -> list[str]:
    """Why the answer may be to a simpler question than was asked."""
    sentence, today = candidate.scope.sentence, candidate.scope.grounding.question.today
    unmet = (*_unmet(candidate), *_unmet_comparisons(candidate), missing_figure(candidate))
    found = [f'The plan does not work out "{sentence.quote(words)}".' for words in unmet if words]
    if "will" in sentence.texts and not sentence.capitalised >> sentence.texts.index("will") & 1:
        days = (use.attribute.day for use in candidate.support.uses if use.role == "dated")
        if any(day and not (day.numbers[candidate.rows.indexes] > today.toordinal()).any() for day in days):
            found.append("This is a figure of the past, and not a forecast.")
    return [*found, *filter(None, [level_across_dates(candidate)])]
