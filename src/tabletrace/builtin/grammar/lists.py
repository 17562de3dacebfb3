"""Lists of things to show, composed one item at a time with a beam: "name, city and age", "lowest and mean price"."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.scope import SUPERLATIVES, Scope, once
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.uses import support_by_mention, support_for
from tabletrace.language.linking.tokens import bucket
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.views.attributes import Attribute, Variable

_Item = TypeVar("_Item")

_BEAM = 11
_LONGEST = 6
_LEAST_NAMED = 0.3
_FUNCTIONS = ("sum", "average", "median", "deviation")
_UNJOINED, _LOOSELY_JOINED = 0.45, 0.15


@dataclass(frozen=True, eq=False)
class Listed(Generic[_Item]):
    items: tuple[_Item, ...]
    support: Support
    words: Positions
    """Those that ask for its last item."""


def _between(before: Positions, after: Positions) -> Positions:
    return Positions.span(before.start, after.end) - before - after if before else NOWHERE


def _joint(scope: Scope, name: str, before: Positions, after: Positions) -> tuple[tuple[str, ...], float]:
    """The features and the cost of what stands between two items."""
    sentence = scope.sentence
    if not before:
        return (f"{name}|opens unnamed",), 0.0
    start, end = (before.end, after.start) if before.end <= after.start else (before.start + 1, after.end - 1)
    between = Positions.span(start, end) - before - after
    marks = "".join(map(sentence.gap, range(start, end + 1)))
    joiners = {
        "stop": not set(marks).isdisjoint(".?;"),
        "and": between.overlaps(scope.at("plus")),
        "comma": not set(marks).isdisjoint(",/&"),
        "with": between.overlaps(scope.at("amounts", "by")),
    }
    joiner = next((joiner for joiner, holds in joiners.items() if holds), "none")
    telling = len(between - sentence.common - scope.table_names)
    features = (
        f"{name}|{joiner}|gap={bucket(telling, 0, 1, 3)}|shares={before.overlaps(after)}",
        f"{name}|{joiner}|from={scope.form(start)}",
        f"{name}|{joiner}|to={scope.form(sentence.before(end))}",
    )
    return features, _UNJOINED if joiner == "none" else _LOOSELY_JOINED * bool(telling)


def _vagueness(support: Support) -> float:
    return sum(0.5 * (1 - use.mention.score) for use in support.uses if use.mention)


def _composed(
    scope: Scope, name: str, firsts: Sequence[Listed[_Item]], others: Sequence[Listed[_Item]]
) -> list[Listed[_Item]]:
    """The likeliest lists of each length. Items keep the question's order, and each has a word of its own."""
    found: list[Listed[_Item]] = []
    level = [(first, first.words) for first in firsts]
    for _ in range(_LONGEST - 1):
        grown = []
        for listed, said in level:
            for other in others:
                is_later = (other.words.start, other.words.end) > (listed.words.start, listed.words.end)
                is_apart = listed.words - other.words or scope.at("plus").overlaps(_between(listed.words, other.words))
                is_new = (other.words - said and is_apart) or not listed.words
                if is_later and is_new and not any(item in listed.items for item in other.items):
                    features, cost = _joint(scope, name, listed.words, other.words)
                    # An item that only a loose reading names would explain more words than it should.
                    vagueness = sum(map(_vagueness, (listed.support, other.support)))
                    merit = scope.weight(listed.support.covered | other.support.covered) - cost - vagueness
                    grown.append(
                        (merit - listed.support.cost - other.support.cost, listed, said, other, features, cost)
                    )
        grown.sort(key=lambda entry: -entry[0])
        level = [
            (
                Listed(
                    (*listed.items, *other.items),
                    listed.support.beside(other.support).adding(*features, cost=cost),
                    other.words,
                ),
                said | other.words,
            )
            for _, listed, said, other, features, cost in grown[:_BEAM]
        ]
        found += [listed for listed, _ in level]
    return found


def _full_names(scope: Scope, role: str) -> Iterator[Listed[Variable]]:
    """A person's name, where it is kept in two columns."""
    given, family = ([a for a in scope.attributes if part in a.profile.roles] for part in ("given", "family"))
    words = scope.at("names") if given and family else NOWHERE
    for first, last in ((a, b) for a in given for b in family if a.path == b.path and (words or scope.at("wh"))):
        support = support_for(scope, role, first.value, unnamed_cost=0.1).beside(
            support_for(scope, "read too", last.value, unnamed_cost=0)
        )
        said = Positions.at(words.start) if words else NOWHERE
        features = ("*full name", *scope.context("full name", said))
        support = support.adding(*features, covered=words | said.shifted(-1) & scope.sentence.common)
        yield Listed((first.value, last.value), support, said)


def _columns(scope: Scope, role: str, attributes: Iterable[Attribute]) -> Iterator[Listed[Variable]]:
    """Each column by each of its mentions, since "the id and name of the shop" names Shop ID twice."""
    for attribute in attributes:
        mentions = [m for m in scope.mentions[attribute] if m.score >= _LEAST_NAMED][:3]
        for mention in mentions or (None,):
            support = support_by_mention(scope, role, attribute.value, mention).adding(cost=0.25 * (not mention))
            yield Listed((attribute.value,), support, support.named)


@once
def column_lists(scope: Scope) -> list[Listed[Variable]]:
    """ "the name, price and stock of", "products with their suppliers"."""
    names = list(_full_names(scope, "read"))
    if not (scope.at("plus", "amounts", "with_figures", "by") or set(scope.sentence.text) & set(",/&")):
        return names
    named = [a for a in scope.mentioned if scope.score(a) >= _LEAST_NAMED]
    labels = [a for a in scope.own if a.is_label and a not in named]
    firsts = [*names, *_columns(scope, "read", (*labels, *named))]
    others = [*_full_names(scope, "read too"), *_columns(scope, "read too", named)]
    for at in list(scope.strays)[:3] if named else ():
        # "with their customer and height", where no header says customer.
        if scope.sentence.before(at) in scope.at("plus", "amounts") or scope.sentence.opens_a_clause(at):
            said = scope.sentence.meanings[at]
            unnamed = (a for a in scope.own if a not in named and not a.is_label)
            for attribute in sorted(unnamed, key=lambda a: -(a.profile.meanings @ said).max(initial=0))[:2]:
                others.append(
                    Listed((attribute.value,), support_for(scope, "read too", attribute.value), Positions.at(at))
                )
    return [*names, *_composed(scope, "columns", firsts, [other for other in others if other.words])]


def measure_words(scope: Scope, measure: Measure) -> Positions:
    """Its column's name, with the nearest word for its function."""
    support = measure.support
    cues = support.anchors or scope.at("spread" if measure.function == "range" else measure.function) & support.covered
    if measure.function == "distinct":
        cues |= scope.at("count")
    phrases = scope.sentence.phrases(cues)
    near = min(phrases, key=lambda cue: abs(cue.end - support.named.start) + 2 * (cue > support.named), default=NOWHERE)
    return near | support.named


def _lead_of(scope: Scope, name: Positions) -> Positions:
    """The words for functions that stand before a name, as in "the lowest and the average of"."""
    sentence, functions = scope.sentence, scope.at(*_FUNCTIONS, *SUPERLATIVES) - scope.linking.named
    at = sentence.before(name.start) if name else -1
    at = sentence.before(at) if sentence.word(at) == "of" else at
    lead = NOWHERE
    while at in functions or (lead and at in scope.at("plus", "filler")):
        lead, at = lead | Positions.at(at) & functions, at - 1
    return lead


def _is_led_otherwise(scope: Scope, measure: Measure) -> bool:
    """Whether its name follows the word for another function: "total miles and average weight" has no mean of miles."""
    if measure.function not in (*_FUNCTIONS, "min", "max"):
        return False
    own = scope.at(*SUPERLATIVES) if measure.function in ("min", "max") else scope.at(measure.function)
    again = [m.positions for use in measure.support.uses[:1] for m in scope.mentions[use.attribute] if m.score >= 0.7]
    lead = _lead_of(scope, measure.support.named)
    return bool(lead) and not any(_lead_of(scope, name).overlaps(own) for name in (measure.support.named, *again))


def _as_an_item(scope: Scope, measure: Measure) -> Support:
    """An item with no word for its function mostly has that of the one before, as in "the highest price and score"."""
    cue = scope.sentence.cue_before(measure.support.named.start, (*_FUNCTIONS, "count", *SUPERLATIVES), _LONGEST)
    return measure.support.adding(f"item|{measure.function}|after {cue and cue.name}")


def measure_lists(scope: Scope, measures: Sequence[Measure]) -> list[Listed[Measure]]:
    """ "the average, lowest and highest price", "number of orders and total freight"."""
    if not (scope.at("plus", "amounts") or set(scope.sentence.text) & set(",/&")):
        return []
    plain = (m for m in measures if not m.part and (m.support.named or not m.fields) and m.function != "ratio")
    plain = (m for m in plain if not _is_led_otherwise(scope, m))
    items = [Listed((m,), _as_an_item(scope, m), words) for m in plain if (words := measure_words(scope, m))]
    lists = _composed(scope, "measures", items, items)
    return [each for each in lists if len({measure.expression for measure in each.items}) == len(each.items)]
