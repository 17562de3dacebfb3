"""Columns and cells that a reading uses in the place of something else which the question names."""

import re
from collections.abc import Iterator

import numpy as np

from tabletrace.builtin.grammar.aggregations.memberships import varies
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.condition import tests_its_cells
from tabletrace.builtin.grammar.support import Use
from tabletrace.language.linking.cell_index import index_of, letters_of
from tabletrace.language.positions import Positions
from tabletrace.lexicon.lists import cue_phrases, roles_of, thesaurus, units
from tabletrace.lexicon.opposites import without_denial
from tabletrace.lexicon.words import fold, name_words, stems, words
from tabletrace.query.tree import Value
from tabletrace.query.walking import find
from tabletrace.tables.graph import CellNodes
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
_WHOLE = 101
"""In percent, with room for rounding."""
_SIGNS = re.compile(r"[+#*]|-$")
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
    for use in candidate.support.uses if candidate.aggregation.shape.endswith("sum") else ():
        is_named = use.mention and use.mention.how not in ("hint", "near")
        if use.role == "measured" and not is_named and use.field.attributes == (use.attribute,):
            is_listed = scope.view.meaning.grain.kind == "entity" and use.attribute.additivity == "non_additive"
            if is_listed and len(candidate.rows.indexes) > 1:
                yield f"Added up {use.attribute.name}, which is for one item, and which the question does not name."
    for use in _measured(candidate):
        is_a_price = use.field.attributes == (use.attribute,) and use.attribute.additivity == "non_additive"
        if is_a_price and scope.view.meaning.quantity and not (use.mention and use.mention.how == "exact"):
            yield f"Added up {use.attribute.name}, which is for one item, without regard to the quantity."


def _total_of_averages(candidate: Candidate) -> Iterator[str]:
    for use in _measured(candidate):
        is_a_mean = any("average" in cue_phrases().get((word.text,), ()) for word in name_words(use.attribute.name))
        # Percentages add up only where they are the shares of one whole.
        is_a_rate = use.attribute.kind == "percent" and use.attribute.additivity == "non_additive"
        is_a_rate = is_a_rate and float(np.nansum(use.field.numbers[candidate.rows.indexes])) > _WHOLE
        if (is_a_mean or is_a_rate) and len(use.field.attributes) == 1 and len(candidate.rows.indexes) > 1:
            yield f"Added up {use.attribute.name}, though {'averages' if is_a_mean else 'rates'} have no total."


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
    if scope.table_mention and scope.table_mention.how == "exact" and noun.within(scope.table_mention.positions):
        return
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
    """What is approved need not be "completed", nor what is late "early", though the words are related."""
    for use in (use for use in candidate.support.uses if use.role == "flag"):
        if use.mention and use.mention.extent != "part" and use.mention.how in ("near", "hint"):
            said = tuple(candidate.scope.linking.stems[at] for at in use.mention.positions)
            if use.mention.how == "hint" and max(thesaurus().by_hint.get(said, [-1])) >= thesaurus().first_value:
                continue  # The hints of a state, as "quit" is of churned, say which way they point.
            yield f'No column is "{candidate.scope.sentence.quote(use.mention.positions)}"; used {use.attribute.name}.'


def _other_state(candidate: Candidate) -> Iterator[str]:
    """To have "blown the SLA" is not SLA Met: the word that says which way the column points was left out."""
    sentence = candidate.scope.sentence
    for use in (use for use in candidate.support.uses if use.role == "flag"):
        if use.mention and use.mention.extent == "part":
            beside = Positions.of(at for at in (sentence.before(use.mention.start), use.mention.end) if at >= 0)
            if other := (beside & sentence.everything) - candidate.covered - sentence.cued - sentence.common:
                yield f'No column is "{sentence.quote(other | use.mention.positions)}"; used {use.attribute.name}.'


def _one_of_the_rest(candidate: Candidate) -> Iterator[str]:
    """What is "unresolved" is not only Open, where Resolved is one of several other values."""
    linking = candidate.scope.linking
    for condition in (condition for condition in candidate.rows.conditions if condition.kind == "cell"):
        said, cells = linking.sentence.quote(condition.support.anchors), condition.attribute.profile.folded
        if len(cells) > 2 and without_denial(said.lower()) in cells and said.lower() not in cells:
            yield f'Took "{said}" as {condition.label}, and as no other {condition.attribute.name}.'


def _spellings_of(text: str, nodes: CellNodes) -> set[str]:
    """The cells that differ from it only in punctuation, or that are its short or long name. A+ is not A-."""
    index, known = index_of(nodes), thesaurus()
    concepts = (each for each in known.by_name.get(stems(text), ()) if each >= known.first_value)
    names = {letters_of(name) for concept in concepts for name in known.names[concept]}
    alike = {nodes.texts[cell] for cell in index.by_whole.get(letters_of(text), ())}
    alike = {each for each in alike if _SIGNS.findall(each) == _SIGNS.findall(text) and not any(map(str.isdigit, each))}
    named = {nodes.texts[cell] for name in names for cell in index.by_whole.get(name, ())}
    return alike | {each for each in named if each.isupper() != text.isupper()}


def _other_spellings(candidate: Candidate) -> Iterator[str]:
    """The orders to the "UK" are not all of them, where others went to "U.K." or the "United Kingdom"."""
    for condition in (c for c in candidate.rows.conditions if c.attribute.is_text and tests_its_cells(c)):
        named = {each.text for each in find(condition.predicate, Value)}
        spellings = {other for text in named for other in _spellings_of(text, condition.attribute.profile.nodes)}
        if others := sorted(each for each in spellings if fold(each) not in map(fold, named)):
            yield f"{condition.attribute.name} also has {others[0]}. Define its spellings if that is the same."


def stand_ins(candidate: Candidate) -> list[str]:
    kinds = (
        _other_concept,
        _total_of_prices,
        _total_of_averages,
        _other_kind,
        _other_currency,
        _made_up_measure,
        _other_value,
        _other_flag,
        _other_state,
        _one_of_the_rest,
        _other_spellings,
        _state_of_another,
        _rows_for_other_things,
        _rows_of_snapshots,
    )
    return [doubt for kind in kinds for doubt in kind(candidate)]
