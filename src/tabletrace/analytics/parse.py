"""One cover of a question while the constructs make an analysis of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from tabletrace.analytics.linking.links import Links
from tabletrace.analytics.linking.mention import Mention
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.analyses.tree import (
    Analysis,
    Field,
    Figure,
    Operator,
    Predicate,
    Summary,
    Threshold,
    Top,
    Transform,
)
from tabletrace.query.periods import Period

_T = TypeVar("_T")

HEADS = ("metric", "measure")
RANKING = ("most", "least", "best", "worst", "fastest")
_BARRIERS = frozenset({"by", "and", "or", "per", "each", "every", "but"})


class Unfit(Exception):
    """The mentions make no analysis. Any message is for the user, should no other cover make one."""


@dataclass(frozen=True)
class Placed(Generic[_T]):
    it: _T
    positions: Positions = NOWHERE


@dataclass(frozen=True)
class Limit:
    """A comparison with a number, before it is known whether it tests rows or groups."""

    operator: Operator
    value: float
    of: Mention | None
    positions: Positions
    unit: str | None = None
    """Of time, or `%`."""


@dataclass
class Parse:
    links: Links
    cover: Sequence[Mention]
    detour: int | None = None
    """Which of its choices takes the second best option."""
    earlier: Analysis | None = None
    """What a follow-up edits."""
    cost: float = 0.0
    gaps: list[float] = field(default_factory=list)
    """For each choice so far, how much more its second best option costs."""
    doubts: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    figures: list[Placed[Figure]] = field(default_factory=list)
    where: list[Placed[Predicate]] = field(default_factory=list)
    by: list[Placed[Field]] = field(default_factory=list)
    period: Period | None = None
    having: list[Threshold] = field(default_factory=list)
    transform: Transform | None = None
    summary: Summary | None = None
    top: Top | None = None
    shows: str = "all"
    why_since: Period | None = None

    def __post_init__(self) -> None:
        self.left = list(self.cover)
        self._at = {at: mention for mention in self.cover for at in mention.positions}

    @property
    def outline(self) -> Outline:
        return self.links.catalog.outline

    @property
    def roots(self) -> list[str]:
        """The models whose rows its figures are over."""
        figures = (*(each.it for each in self.figures), *(each.figure for each in self.having))
        return list(dict.fromkeys(root for figure in figures for root in self.outline.roots(figure)))

    def analysis(self) -> Analysis:
        return Analysis(
            tuple(dict.fromkeys(each.it for each in self.figures)),
            tuple(dict.fromkeys(each.it for each in self.by)),
            tuple(dict.fromkeys(each.it for each in self.where)),
            self.period,
            self.transform,
            tuple(self.having),
            self.summary,
            self.top,
            "labels" if self.shows == "labels" else "figures" if self.shows == "figures" else "all",
            self.why_since,
            self._direction() if self.why_since else None,
        )

    def _direction(self) -> Literal["up", "down"] | None:
        kinds = {each.kind for each in self.cover} & {"rise", "fall"}
        return "up" if kinds == {"rise"} else "down" if kinds == {"fall"} else None

    def all(self, *kinds: str) -> list[Mention]:
        """Those that no construct has taken."""
        return [each for each in self.left if each.kind in kinds]

    def first(self, *kinds: str) -> Mention | None:
        return next((each for each in self.left if each.kind in kinds), None)

    def take(self, *mentions: Mention | None) -> None:
        self.left = [each for each in self.left if each not in mentions]

    def take_all(self, *kinds: str) -> list[Mention]:
        self.take(*(found := self.all(*kinds)))
        return found

    def before(self, position: int, kinds: Sequence[str], through: Sequence[str] = ()) -> Mention | None:
        """The untaken mention that ends there, but for small words and mentions of the kinds `through`."""
        return self._next(range(position - 1, -1, -1), kinds, through)

    def after(self, position: int, kinds: Sequence[str], through: Sequence[str] = ()) -> Mention | None:
        return self._next(range(position, len(self.links.stems)), kinds, through)

    def _next(self, places: range, kinds: Sequence[str], through: Sequence[str]) -> Mention | None:
        for at in places:
            if (mention := self._at.get(at)) is None:
                if self.word(at) in _BARRIERS:
                    return None
            elif mention.kind in kinds and mention in self.left:
                return mention
            elif mention.kind not in through:
                return None
        return None

    def word(self, position: int) -> str:
        return self.links.sentence.word(position)

    def lead(self, position: int, through: Sequence[str] = ()) -> str:
        """The word before, past articles and mentions of the kinds `through`."""
        at = self.links.sentence.before(position)
        while at in self._at and self._at[at].kind in through:
            at = self.links.sentence.before(at)
        return self.word(at)

    def between(self, start: int, end: int) -> list[str]:
        """The words that no mention has, and a comma for each comma."""
        sentence = self.links.sentence
        marks = [","] * any(mark in sentence.gap(at) for at in range(start, end + 1) for mark in ",&/;")
        return [*(self.word(at) for at in range(start, end) if at not in self._at), *marks]

    def says(self, *words: str) -> bool:
        return any(text in words and at not in self._at for at, text in enumerate(self.links.sentence.texts))

    def text(self, mention: Mention) -> str:
        return " ".join(self.word(at) for at in mention.positions)

    def quote(self, positions: Positions) -> str:
        return f"“{self.links.sentence.quote(positions)}”"

    def choose(self, options: Sequence[tuple[float, _T]]) -> _T:
        """The cheapest. The reader comes back for the second where that is close."""
        ranked = sorted(options, key=lambda each: each[0])
        if len(ranked) > 1:
            self.gaps.append(ranked[1][0] - ranked[0][0])
            if len(self.gaps) - 1 == self.detour:
                self.cost += self.gaps[-1]
                return ranked[1][1]
        return ranked[0][1]
