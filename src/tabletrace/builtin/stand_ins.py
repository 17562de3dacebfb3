"""Columns and cells that a reading uses in the place of something else which the question names."""

import re
from collections.abc import Iterator

from tabletrace.builtin.grammar.aggregations.memberships import varies
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.support import Use
from tabletrace.language.positions import Positions
from tabletrace.lexicon.lists import roles_of, thesaurus, units
from tabletrace.lexicon.words import stems, words
from tabletrace.views.attributes import Attribute

_SUFFIXES = frozenset(
    word.text
    for word in words("s es n an ian ean ese ish i ern ed d ing er ers or al ial ic ly y ment ion ation ance ence")
)
_KINDS = {
    "money": frozenset(stems("cost fee price bill revenue charge")),
    "time": frozenset(stems("time duration hours days")),
    "score": frozenset(stems("score rating")),
}
_PERIODS = ("day", "week", "month", "quarter", "year")
_CURRENCIES = {"$": "usd", "€": "eur", "£": "gbp"}
_MONEY_ROLES = frozenset({"cost", "profit"})


def _measured(candidate: Candidate) -> Iterator[Use]:
    """The measures that are added up over several rows."""
    if not candidate.aggregation.shape.endswith("sum") or candidate.scope.view.meaning.grain.kind == "entity":
        return iter(())
    return (use for use in candidate.support.uses if use.role == "measured" and use.attribute.is_numeric)


def _other_concept(candidate: Candidate) -> Iterator[str]:
    """ "Expenses" hints at Shipping, but is the name of something else."""
    linking, sentence = candidate.scope.linking, candidate.scope.sentence
    for use in _measured(candidate):
        if use.mention and use.mention.quality == "full hint" and len(use.field.attributes) == 1:
            said = [linking.stems[at] for at in use.mention.positions]
            is_a_name = any(
                sentence.quote(use.mention.positions).lower() in thesaurus().names[concept]
                for concept in thesaurus().by_name.get(tuple(said), ())
            )
            is_specific = any("generic" not in roles_of([stem]) for stem in use.attribute.profile.stems)
            if is_a_name and is_specific and (roles_of(said) & _MONEY_ROLES) - use.attribute.profile.roles:
                yield f'No column is "{sentence.quote(use.mention.positions)}"; used {use.attribute.name}.'


def _total_of_prices(candidate: Candidate) -> Iterator[str]:
    """Where rows have a quantity, their prices have no total."""
    scope = candidate.scope
    for use in _measured(candidate):
        is_a_price = use.field.attributes == (use.attribute,) and use.attribute.additivity == "non_additive"
        if is_a_price and scope.view.meaning.quantity and not (use.mention and use.mention.how == "exact"):
            yield f"Added up {use.attribute.name}, which is for one item, without regard to the quantity."


def _kind_named(stem: str) -> str | None:
    return next((kind for kind, names in _KINDS.items() if stem in names), None)


def _may_hold(attribute: Attribute, kind: str) -> bool:
    profile, family = attribute.profile, (attribute.profile.unit or ("",))[0]
    if kind in map(_kind_named, profile.stems):
        return True
    is_money = family == "money" or bool(attribute.measure and attribute.measure.is_money)
    if kind == "money":
        return is_money or not (family or attribute.kind in ("count", "date", "year", "percent"))
    return not is_money and (family == "time" or not family) and (kind == "time" or attribute.kind != "count")


def _other_kind(candidate: Candidate) -> Iterator[str]:
    """ "Shipping time" is a time, where Shipping is money, and "diesel cost" is money, where Diesel is in litres."""
    linking, sentence = candidate.scope.linking, candidate.scope.sentence
    for use in candidate.support.uses:
        if not use.mention or use.role not in ("measured", "read") or len(use.field.attributes) > 1:
            continue
        at = use.mention.end
        is_its_head = at < len(sentence.words) and sentence.gap(at).isspace() and at not in candidate.support.anchors
        is_its_head = is_its_head and at not in candidate.support.named and use.attribute.is_numeric
        if is_its_head and (kind := _kind_named(linking.stems[at])) and not _may_hold(use.attribute, kind):
            said = sentence.quote(use.mention.positions | Positions.at(at))
            yield f'No column is "{said}"; used {use.attribute.name}.'


def _is_derived(word: str, other: str) -> bool:
    """Whether one is the other with a suffix, as "Brazilian" and "Canadian" are, and "Northeast" is not."""
    short, long = sorted((word, other), key=len)
    return any(long.startswith(root) and long[len(root) :] in _SUFFIXES for root in (short, short[:-1]))


def _other_value(candidate: Candidate) -> Iterator[str]:
    scope, sentence = candidate.scope, candidate.scope.sentence
    cells = (use for use in candidate.support.uses if use.role == "cell")
    for link in (link for use in cells for link in scope.linking.cells.get(use.attribute.profile.nodes, ())):
        if link.spelling != "prefix" or not link.positions.within(candidate.support.anchors):
            continue
        held = link.texts[0].lower().split()
        whole_words = (sentence.word(at) for at in link.positions & sentence.real if len(sentence.word(at)) > 4)
        if any(not any(word == each or _is_derived(word, each) for each in held) for word in whole_words):
            yield f'No {link.nodes.column.name} is "{sentence.quote(link.positions)}"; used {link.texts[0]}.'


def _state_of_another(candidate: Candidate) -> Iterator[str]:
    """A customer with a Cancelled invoice has not churned: the cell is a state of some of its rows."""
    scope = candidate.scope
    counted = [use.attribute for use in candidate.support.uses if use.role == "distinct"]
    for condition in (c for c in candidate.rows.conditions if c.kind == "cell" and counted):
        links = scope.linking.cells.get(condition.attribute.profile.nodes, ())
        is_loose = any(link.spelling == "synonym" and link.positions == condition.support.anchors for link in links)
        is_a_state = scope.sentence.word(condition.support.anchors.end - 1).endswith("ed")
        if is_loose and is_a_state and varies(counted[0], condition):
            said = scope.sentence.quote(condition.support.anchors)
            yield f'No column says which {counted[0].name} is "{said}"; used the rows that are {condition.label}.'


def _rows_for_other_things(candidate: Candidate) -> Iterator[str]:
    """ "How many employees" of a table of sales is not the number of its rows."""
    scope = candidate.scope
    cue = next(iter(scope.sentence.named("count")), None)
    if candidate.aggregation.shape != "count" or not cue or not scope.view.is_long:
        return
    noun = Positions.at(cue.end)
    if scope.speaks_of_rows(scope.sentence.everything - noun) or noun.overlaps(
        candidate.support.anchors | scope.at("rows")
    ):
        return
    for attribute in (a for a in scope.mentioned if a.kind == "category" and a.profile.roles.isdisjoint({"generic"})):
        if any(m.positions == noun and m.how in ("hint", "synonym") for m in scope.mentions[attribute]):
            yield f'Counted the rows for "{scope.sentence.quote(noun)}", which may be the different {attribute.name}.'


def _rows_of_snapshots(candidate: Candidate) -> Iterator[str]:
    """Where each thing has a row on every date, the number of rows is no number of things."""
    scope = candidate.scope
    level = next((a for a in scope.own if a.additivity == "snapshot" and a.measure and a.measure.per is None), None)
    if not (level and level.measure and candidate.aggregation.shape.endswith("count")) or scope.at(*_PERIODS):
        return
    if {"rows", "records", "entries", "snapshots", "times"}.intersection(scope.sentence.texts):
        return
    dated = next((a for a in scope.own if a.name == level.measure.date), None)
    is_timed = any(use.attribute is dated for use in candidate.aggregation.support.uses)
    if (
        dated
        and not is_timed
        and candidate.query.start is None
        and len(set(dated.edges[candidate.rows.indexes].tolist())) > 1
    ):
        yield f"Counted the rows, though each thing has one for every {dated.name}."


def _made_up_measure(candidate: Candidate) -> Iterator[str]:
    """ "Unique clicks" and "net revenue" are measures of their own, and cannot be had from Clicks and Revenue."""
    scope, uses = candidate.scope, candidate.aggregation.support.uses
    for use in (use for use in uses if use.mention and use.attribute.additivity == "additive"):
        assert use.mention
        lead = use.mention.positions.shifted(-1) - use.mention.positions
        is_unique = use.role == "distinct" and scope.sentence.word(lead.start) == "unique"
        is_loose = any(u.role.endswith("term") and not (u.mention and u.mention.how == "exact") for u in uses)
        if is_unique or (use.role.endswith("term") and is_loose and lead.overlaps(scope.at("net"))):
            yield f'No column is "{scope.sentence.quote(lead | use.mention.positions)}".'


def _other_currency(candidate: Candidate) -> Iterator[str]:
    """A currency's sign is no word, so "in €" is not among the unmatched ones."""
    amounts = [use.attribute for use in candidate.aggregation.support.uses if use.attribute.measure]
    for sign in re.findall(r"\bin ([$€£¥₹])(?! ?\d)", candidate.scope.sentence.text) if amounts else ():
        size = units().get(_CURRENCIES.get(sign, ""))
        if not any(
            sign in (a.profile.nodes.column.unit or "") + a.name or (size and a.profile.unit == size) for a in amounts
        ):
            yield f"The table does not say that {amounts[0].name} is in {sign}."


def _other_flag(candidate: Candidate) -> Iterator[str]:
    """What is approved need not be "completed", though the words are near in meaning."""
    for use in candidate.support.uses:
        if use.role == "flag" and use.mention and use.mention.quality == "full near":
            yield f'No column is "{candidate.scope.sentence.quote(use.mention.positions)}"; used {use.attribute.name}.'


def stand_ins(candidate: Candidate) -> list[str]:
    kinds = (
        _other_concept,
        _total_of_prices,
        _other_kind,
        _other_currency,
        _made_up_measure,
        _other_value,
        _other_flag,
        _state_of_another,
        _rows_for_other_things,
        _rows_of_snapshots,
    )
    return [doubt for kind in kinds for doubt in kind(candidate)]
