"""What in a question speaks for a part of a candidate."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

from tabletrace.language.linking.mentions import Mention
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.views.attributes import Attribute, Variable

_Part = TypeVar("_Part")


class Use(NamedTuple):
    """A column in a role, such as the one to sort by."""

    role: str
    field: Variable
    mention: Mention | None

    @property
    def attribute(self) -> Attribute:
        return self.field.attributes[0]


class Support(NamedTuple):
    """A feature that starts with a star is also crossed with the question's words."""

    covered: Positions = NOWHERE
    """The words that the part accounts for."""
    anchors: Positions = NOWHERE
    """The words that it takes as values, which no other part may take too."""
    named: Positions = NOWHERE
    """The words that it takes as names of columns."""
    cost: float = 0.0
    """A rough prior, which only decides what is worth ranking."""
    features: tuple[str, ...] = ()
    uses: tuple[Use, ...] = ()
    assumptions: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """Choices that the words leave open."""
    settles: Positions = NOWHERE
    """The words of a phrase that can be read in no other way, so that readings which do not are dropped."""

    def joined(self, other: "Support") -> "Support":
        clash = clashes(self, other)
        return Support(
            self.covered | other.covered,
            self.anchors | other.anchors,
            self.named | other.named,
            self.cost + other.cost + 0.3 * len(clash),
            self.features + other.features + clash,
            self.uses + other.uses,
            self.assumptions + other.assumptions,
            self.doubts + other.doubts,
            self.settles | other.settles,
        )

    def beside(self, other: "Support") -> "Support":
        """Joined as the items of a list are, which may share a word: "first and last name"."""
        return self.joined(other._replace(named=NOWHERE, anchors=NOWHERE))._replace(
            named=self.named | other.named, anchors=self.anchors | other.anchors
        )

    def adding(
        self, *features: str, covered: Positions = NOWHERE, anchors: Positions = NOWHERE, cost: float = 0.0
    ) -> "Support":
        return Support(
            self.covered | covered | anchors,
            self.anchors | anchors,
            self.named,
            self.cost + cost,
            self.features + features,
            self.uses,
            self.assumptions,
            self.doubts,
            self.settles,
        )

    def settling(self, words: Positions) -> "Support":
        return self.adding(anchors=words)._replace(settles=self.settles | words)

    def doubting(self, doubt: str | None) -> "Support":
        return self._replace(doubts=(*self.doubts, doubt)) if doubt else self

    def assuming(self, assumption: str | None) -> "Support":
        return self._replace(assumptions=(*self.assumptions, assumption)) if assumption else self


def clashes(first: Support, second: Support) -> tuple[str, ...]:
    """Features for words that two parts read in different ways."""
    found: tuple[str, ...] = ()
    if first.named.overlaps(second.anchors) or second.named.overlaps(first.anchors):
        found += ("clash|name and value",)
    if first.named.overlaps(second.named):
        for a in first.uses:
            for b in second.uses:
                if a.mention and b.mention and a.mention.positions.overlaps(b.mention.positions):
                    same = a.attribute is b.attribute
                    found += (f"clash|one name|same={same}", f"clash|{a.role}|{b.role}|same={same}")
    return found


NOTHING = Support()


def compatible(*supports: Support) -> bool:
    """Whether no two of them take the same words as values."""
    taken = NOWHERE
    for support in supports:
        if taken.overlaps(support.anchors):
            return False
        taken |= support.anchors
    return True


def in_turn(parts: Sequence[_Part], words: Callable[[_Part], Hashable]) -> list[_Part]:
    """The first reading of each set of words, then the second of each, so that no words crowd out the others."""
    seen: Counter[Hashable] = Counter()
    turns = []
    for part in parts:
        seen[words(part)] += 1
        turns.append(seen[words(part)])
    return [parts[place] for place in sorted(range(len(parts)), key=turns.__getitem__)]
