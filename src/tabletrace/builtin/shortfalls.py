"""Calculations that a question asks for, and that its best plan does not make."""

import re
from collections.abc import Iterator
from itertools import combinations, pairwise

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.entities import named_document, named_grain
from tabletrace.builtin.grammar.grain import grain_words
from tabletrace.builtin.grammar.targets import unmet_target
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence
from tabletrace.query.tree import Arithmetic, Metric
from tabletrace.query.walking import columns_in, find

_BEYOND_REACH = re.compile(
    r"\b(?:(?:moving|rolling|trailing)(?: \w+){0,2} (?:average|avg|mean|median)|weighted|run rate"
    r"|percentiles?|quartiles?|deciles?|correlat\w+|cagr|annuali[sz]ed|yoy|mom|qoq"
    r"|(year|quarter|month|week|day) (?:over|on) \1)\b"
)
_FOR_ALL = re.compile(r"(?<=\w )(?:who|that|which) (?:\w+ ){1,4}(every|all) \w+")
_ONE_OF_EACH = re.compile(r"\b(?:first|last|latest|earliest)(?: \w+){1,2} (?:of|for|in) (?:each|every)\b")
_OWN_AVERAGE = re.compile(r"\b(?:their|its)(?: own)? \w+(?: s)? (?:average|mean|median)\b")
_MULTIPLE = re.compile(
    r"\b(?:twice|double|triple|(?:[\d.]+|two|three|four|five|ten) times) (?:the|their|its|his|her|our|as|that|what) \w+"
)
_WITH_AND_WITHOUT = re.compile(r"\bwith (?:(?:and|vs|versus) without\b|.+ (?:and|vs|versus)(?: those)? without$)")
_TIME_BETWEEN = re.compile(r"\b(?:time|days|weeks|months|gap) between\b")


def _found(sentence: Sentence, pattern: re.Pattern[str]) -> list[Positions]:
    text = " ".join(sentence.texts)
    matches = pattern.finditer(text)
    return [Positions.span(text.count(" ", 0, match.start()), text.count(" ", 0, match.end()) + 1) for match in matches]


def beyond_reach(candidate: Candidate) -> Positions:
    """Words such as "moving average", where neither a column nor a step of the plan stands for them."""
    linking, sentence = candidate.scope.linking, candidate.scope.sentence
    held = linking.captioned | linking.named | candidate.support.named | candidate.support.anchors
    if candidate.aggregation.family == "breakdown" and (running := sentence.at("running") - candidate.covered - held):
        return running
    phrases, explained = _found(sentence, _BEYOND_REACH), candidate.covered | held
    # The "month" of "month over month" may be a grouping, and the "average" of "moving average" an average.
    return next((phrase for phrase in phrases if phrase - explained - sentence.at("filler")), NOWHERE)


def _unmet(candidate: Candidate) -> Iterator[Positions]:
    scope, sentence, agg = candidate.scope, candidate.scope.sentence, candidate.aggregation
    unused = sentence.everything - candidate.covered - scope.linking.captioned - scope.linking.named
    uses = candidate.support.uses
    is_dated = any(use.attribute.day for use in uses)
    if (grain := named_grain(scope)) and candidate.query.measures and not grain_words(scope, candidate.query):
        yield grain[1].when(grain[1].end - 1 in unused)
    yield Positions.of(at for at, text in enumerate(sentence.texts) if text in ("onward", "onwards")) & unused
    if agg.family == "read" and sentence.texts[-1:] == ["rank"] and not candidate.rows.move:
        yield Positions.at(len(sentence.texts) - 1) - Positions.union(m.positions for m in scope.linking.all_mentions)
    yield sentence.at("streak") & unused if candidate.rows.view.is_long else NOWHERE
    if agg.family == "breakdown" and agg.shape.endswith((" sum", " count")) and not candidate.rows.move:
        yield from _found(sentence, _ONE_OF_EACH)
    if agg.family == "top" or (candidate.rows.move and agg.family == "read"):
        # One ranking of everything, where each group was to have its own.
        groups = (scope.linking.named | scope.support.covered) - candidate.aggregation.support.named
        groups -= candidate.rows.support.covered | candidate.aggregation.support.covered
        leads = (at for at, text in enumerate(sentence.texts) if text in ("per", "each"))
        yield from (Positions.span(at, at + 2) for at in leads if at + 1 in groups)
        for key in (use.attribute for use in uses if use.role == "ranked key"):
            # Or the groups themselves are what is ranked.
            said = [mention.start - 1 for mention in scope.mentions.get(key, ())]
            if said and all(sentence.word(at) in ("per", "each") for at in said):
                yield Positions.span(said[0], said[0] + 2)
    if agg.shape == "sum" and not candidate.rows.conditions:
        pers = (at for at in unused if sentence.word(at) == "per" and at + 1 in scope.support.covered)
        yield from (Positions.span(at, at + 2) for at in pers)
    query = candidate.query
    is_bare_metric = any(isinstance(each.expression, Metric) for each in query.measures)
    if is_bare_metric and not (query.transform or query.comparison or any(u.attribute.kind == "percent" for u in uses)):
        shares = sentence.at("percent", "share") - scope.linking.named
        yield Positions.of(at for at in shares if sentence.word(at + 1) == "of")
    if agg.shape.endswith("count") and not is_dated:
        yield from _found(sentence, _TIME_BETWEEN)
    if agg.family == "breakdown":
        yield from _found(sentence, _FOR_ALL)
        yield Positions.of(at for at, text in enumerate(sentence.texts) if text in ("change", "changes")) & unused
        if not any(use.role in ("dated", "contrasted") for use in uses):
            relative = (
                p.positions for p in scope.linking.periods if p.positions.overlaps(sentence.at("last", "before"))
            )
            yield from (words for words in relative if not words.overlaps(candidate.rows.support.anchors))
        is_one_key = sum(use.role == "key" for use in uses) == 1 and agg.shape.endswith((" count", " sum"))
        if is_one_key and "by" in sentence.texts and "per" in sentence.texts and "share" not in agg.shape:
            at = sentence.texts.index("per")
            is_used = any(use.mention and use.mention.positions.overlaps(Positions.span(at, at + 2)) for use in uses)
            yield NOWHERE if is_used or is_dated else Positions.span(at, at + 2) & sentence.everything


def _unmet_comparisons(candidate: Candidate) -> Iterator[Positions]:
    scope, sentence = candidate.scope, candidate.scope.sentence
    periods = [period for period in scope.linking.periods if not period.is_part]
    if scope.at("more", "less") and not any(use.role == "than row" for use in candidate.support.uses):
        yield from _found(sentence, _OWN_AVERAGE)
    if len(periods) == 1 and periods[0].is_matched and scope.at("than", "change", "fall"):
        yield periods[0].positions  # What it is to be set against is not said.
    if candidate.aggregation.shape.startswith("stated") and scope.dates:
        # In "within its budget for 2024", the year is no amount to check.
        is_of_years = any(use.attribute.day for use in candidate.aggregation.support.uses)
        led = (p.positions for p in periods if sentence.word(p.positions.start - 1) in ("for", "in", "during"))
        yield from (words for words in led if words.overlaps(candidate.aggregation.support.anchors) and not is_of_years)
    if not (candidate.query.comparison or candidate.query.dimensions):
        yield from _found(sentence, _WITH_AND_WITHOUT)
    # In "desks in 2023 and lamps in 2024", each value has a period of its own.
    lists = [condition.support.anchors for condition in candidate.rows.conditions if condition.kind == "either"]
    for listed in lists:
        # In "revenue for desks and orders for lamps", each value has a measure of its own.
        earlier = set(scope.linking.stems[: listed.start])
        inside = Positions.span(listed.start, listed.end) - listed - sentence.common
        own = Positions.union(c.support.covered for c in candidate.rows.conditions)
        nouns = scope.linking.named | scope.support.covered | scope.at("rows", "sum", "count", "average", "median")
        nouns &= inside - own
        yield Positions.span(listed.start, listed.end).when(any(scope.linking.stems[at] not in earlier for at in nouns))
        is_both = candidate.aggregation.family == "having" and sentence.word(listed.start - 1) == "both"
        yield Positions.span(listed.start - 1, listed.end) if is_both else NOWHERE
    for one, other in combinations(lists, 2):
        if one.start < other.end and other.start < one.end:
            yield one | other


def _unmet_multiples(candidate: Candidate) -> Iterator[Positions]:
    """The words of "twice the rent" and "3 times their fee", where the query multiplies nothing."""
    if not any(each.operator in "*/" for each in find(candidate.query, Arithmetic)):
        yield from _found(candidate.scope.sentence, _MULTIPLE)


def _unmet_quantifiers(candidate: Candidate) -> Iterator[Positions]:
    """The words of "does every vet treat cats", where the verdict is on rows and a vet has many."""
    scope, used = candidate.scope, {use.attribute for use in candidate.support.uses}
    if candidate.aggregation.family == "claim" and scope.view.is_long:
        entities = (a for a in scope.mentioned if a.kind == "category" and a not in used)
        for mention in (m for a in entities for m in scope.mentions[a] if m.quality == "full exact"):
            is_quantified = scope.sentence.word(mention.start - 1) in ("every", "each", "all", "any")
            is_its_noun = mention.end not in scope.linking.named | scope.support.covered | scope.at("rows")
            is_of_one_row = candidate.aggregation.shape.startswith("exists")
            yield (
                Positions.span(mention.start - 1, mention.end)
                if is_quantified and is_its_noun and not is_of_one_row
                else NOWHERE
            )


def _second_measure(candidate: Candidate) -> Positions:
    """The words of "revenue and revenue per unit", where the query has one measure."""
    scope, sentence, query = candidate.scope, candidate.scope.sentence, candidate.query
    if len(query.measures) != 1 or query.comparison or query.having or query.top or scope.at("between", "difference"):
        return NOWHERE
    functions = scope.at("sum", "average", "median") - scope.linking.named - candidate.rows.support.covered
    repeated = Positions.of(at for at in functions if sentence.word(sentence.before(at)) == "and")
    if repeated and functions.before(repeated.start - 2) and len(set(columns_in(query.measures))) == 1:
        return Positions.span(functions.start, repeated.start + 2) & sentence.everything
    for use in (use for use in candidate.aggregation.support.uses if use.attribute.measure):
        named = sorted(m.positions for m in scope.mentions[use.attribute] if m.quality == "full exact")
        for first, second in pairwise(named):
            lead = Positions.span(first.end, second.start) - scope.at("sum", "average", "median", "max", "min")
            if sentence.word(lead.end - 1) == "and" and not candidate.rows.support.named.overlaps(first | second):
                return Positions.span(first.start, second.end)
    return NOWHERE


def _ranks_lines(candidate: Candidate) -> Positions:
    """The "3 latest orders", where the plan keeps the 3 latest lines."""
    move, document = candidate.rows.move, named_document(candidate.scope)
    is_of_lines = candidate.query.top and not candidate.query.measures and not candidate.scope.line_words
    return document[1].when(is_of_lines and move and move.top_n and move.top_n.limit != 1) if document else NOWHERE


def shortfalls(candidate: Candidate) -> list[str]:
    """Why the answer may be to a simpler question than was asked."""
    sentence, today = candidate.scope.sentence, candidate.scope.linking.question.today
    unmet = (*_unmet(candidate), *_unmet_comparisons(candidate), unmet_target(candidate.scope, candidate.support))
    unmet += (*_unmet_multiples(candidate), *_unmet_quantifiers(candidate))
    unmet += (_second_measure(candidate), _ranks_lines(candidate))
    found = [f'The plan does not work out "{sentence.quote(words)}".' for words in unmet if words]
    if "will" in sentence.texts and sentence.texts.index("will") not in sentence.capitalised:
        days = (use.attribute.day for use in candidate.support.uses if use.role == "dated")
        if any(day and not (day.numbers[candidate.rows.indexes] > today.toordinal()).any() for day in days):
            found.append("This is a figure of the past, and not a forecast.")
    return found
