"""The top N of an ordering: the best one, the top five, the second worst."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from tabletrace.builtin.grammar.scaled_ratios import scales
from tabletrace.builtin.grammar.scope import SUPERLATIVES, Scope, once
from tabletrace.builtin.grammar.support import Support
from tabletrace.language.positions import Positions
from tabletrace.language.quantities import Quantity
from tabletrace.language.sentence import Cue
from tabletrace.query.tree import Output, Top

_DESCENDING = {"max": True, "more": True, "last": True, "min": False, "less": False, "first": False}
_DESCENDING |= {"descending": True, "ascending": False}


@dataclass(frozen=True, eq=False)
class TopN:
    descending: bool
    limit: int | None
    offset: int
    cue: str
    word: str
    support: Support

    @property
    def is_backward(self) -> bool:
        """Whether it goes against its word, as the "highest" rank is the smallest number."""
        return _DESCENDING.get(self.cue, self.descending) != self.descending

    def by(self, output: Output) -> Top:
        return Top(output, self.descending, self.limit, self.offset)


def _is_a_limit(scope: Scope, quantity: Quantity) -> bool:
    """The 10 of "at least 10 orders" is not that of a top 10."""
    before = scope.sentence.cue_before(quantity.start, ("at_least", "than", "more", "less"), 0)
    return bool(before or scope.sentence.cue_after(quantity.end, ("or_more", "or_less"), 0))


def _places(scope: Scope, name: str, cue: Cue) -> Iterator[tuple[int, int, Support]]:
    yield 1, 0, Support()
    for quantity in (quantity for quantity in scope.linking.quantities if quantity not in scales(scope)):
        gap = quantity.start - cue.end if quantity.start >= cue.end else quantity.end - cue.start - 1
        features = (
            f"{name}|{quantity.form}|gap={max(min(gap, 3), -5)}",
            *scope.context(f"{name} {quantity.form}", quantity.positions),
        )
        support = Support(quantity.positions, quantity.positions, features=features)
        if quantity.is_count and quantity.value > 1 and -9 <= gap <= 3 and not _is_a_limit(scope, quantity):
            yield int(quantity.value), 0, support
        elif quantity.form == "ordinal" and quantity.value > 1 and -3 <= gap < 0:
            yield 1, int(quantity.value) - 1, support
    if scope.sentence.word(cue.start) == "runner":
        yield 1, 1, Support(features=(f"{name}|runner-up",))
    if scope.sentence.word(cue.start - 1) == "next" or scope.sentence.texts[cue.start - 2 : cue.start] == [
        "next",
        "to",
    ]:
        yield 1, 1, Support(scope.at("after"), features=(f"{name}|next best",))


def top_ns(scope: Scope, name: str, cues: tuple[str, ...], bare_ordinals: bool = False) -> Iterator[TopN]:
    """Every top N that words with these cues may ask for, in both directions; then those such as "ranks third"."""
    found = [
        cue
        for cue in scope.sentence.named(*cues)
        if not cue.positions.overlaps(Positions.union(scope.relative_periods))
    ]
    # In "top 3 by lowest price" the later word sets the direction, and both belong to the top N.
    for cue in found[:2]:
        word = scope.sentence.texts[cue.start]
        kin = Positions.union(
            {c.positions for c in found if c.name == cue.name or scope.sentence.texts[c.start] == "top"}
            | {cue.positions}
        )
        for limit, offset, place in _places(scope, name, cue):
            for descending in (True, False):
                support = place.adding(
                    f"{name}|{descending}|{word}",
                    f"{name}|{descending}|{cue.name}|cues={min(len(found), 2)}|first={cue is found[0]}",
                    f"*{name}|{descending}",
                    f"{name}|{descending}|{word} {scope.form(cue.end)}",
                    covered=kin & scope.at(*cues),
                    anchors=cue.positions & Positions.union(period.positions for period in scope.linking.periods),
                )
                if limit > 1 and (restated := orderings(scope)):
                    # "The top 5, highest first" has one order.
                    support = support.adding(
                        f"{name}|ordered too", covered=restated[0].support.covered - scope.at("by")
                    )
                yield TopN(descending, limit, offset, cue.name, word, support)
    for quantity in scope.linking.quantities if bare_ordinals else ():
        if quantity.form == "ordinal" and (quantity.value > 1 or name != "end"):
            features = (f"{name}|nth", *scope.context(f"{name} nth", quantity.positions))
            support = Support(quantity.positions, quantity.positions, cost=0.2, features=features)
            yield TopN(name != "end", 1, int(quantity.value) - 1, "nth", "nth", support)


@once
def orderings(scope: Scope) -> list[TopN]:
    """Both ways to put everything in order, where the question may ask for that."""
    sentence = scope.sentence
    ends = sentence.named(*SUPERLATIVES, "first", "last", "more", "less", "comparative")
    # "from the cheapest to the dearest" and "newest first".
    spans = [(a, b) for a, b in pairwise(ends) if "to" in sentence.texts[a.end : b.start] and b.start - a.end < 4]
    spans += [(a, b) for a, b in pairwise(ends) if sentence.word(b.start) == "first" and b.start - a.end < 3]
    cues = (
        sentence.named("descending")
        or sentence.named("ascending")
        or [*(a for a, _ in spans), *sentence.named("order")]
    )
    if not cues:
        return []
    cue, words = cues[0], scope.at("order", "ascending", "descending")
    words |= Positions.union(end.positions for span in spans for end in span)
    word = sentence.word(cue.start)
    return [
        TopN(
            descending,
            None,
            0,
            cue.name,
            word,
            Support(
                words | scope.at("by"),
                cost=0.3 * (_DESCENDING.get(cue.name, descending) != descending),
                features=(f"*ordered|{descending}", f"ordered|{descending}|{cue.name}", f"ordered|{descending}|{word}"),
            ),
        )
        for descending in (True, False)
        if cue.name not in ("ascending", "descending") or _DESCENDING[cue.name] == descending
    ]
