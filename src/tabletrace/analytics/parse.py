"""One cover of a question while the constructs make an analysis of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from tabletrace.analytics.linking.links import Links
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import phrases
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.analyses.tree import (
    Among,
    Analysis,
    Field,
    Figure,
    Operator,
    Predicate,
    Shows,
    Summary,
    Threshold,
    Top,
    Transform,
)
from tabletrace.query.periods import Period

_T = TypeVar("_T")

A_GUESS = 0.62
"""Words that cost more as a name are not known to mean it."""
FISCAL = frozenset({"fy", "fiscal", "financial", "fytd", "fq", "fqtd"})
MODIFIERS = ("value", "period", "grain", "distinct", "not", "now", "before", "entity", "weighted", "running")
HEADS = ("metric", "measure")
RANKING = ("most", "least", "best", "worst", "fastest", "slowest")
CHANGES = ("growth", "change", "rise", "fall", "improved", "worsened")
SPREADS = ("mix", "split", "breakdown", "distribution")
"""These ask for a figure by each value of the dimension before them."""
POINTING = ("this", "last", "next", "previous", "prior")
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
    """Of time, `%` or `$`."""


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
    outcome: Among | None = None
    """A value that stands as the period's verb, as in "loans paid off in May"."""
    limits: list[Limit] = field(default_factory=list)
    figures: list[Placed[Figure]] = field(default_factory=list)
    where: list[Placed[Predicate]] = field(default_factory=list)
    by: list[Placed[Field]] = field(default_factory=list)
    period: Period | None = None
    having: list[Threshold] = field(default_factory=list)
    transform: Transform | None = None
    summary: Summary | None = None
    top: Top | None = None
    shows: Shows = "all"
    are_listed: bool = True
    """Whether its figures were joined by commas or the like, and so may be shown side by side."""
    counted: Mention | None = None
    """The groups that "how many" counts, until a comparison has picked some."""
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

    @property
    def wants(self) -> str:
        return self.links.frame.wants

    @property
    def periods(self) -> list[Period]:
        """All that the cover names, with each end of a range."""
        return [period for each in self.cover if each.period for period in each.ends or [each.period]]

    def deeds(self, subject: Mention) -> Positions:
        """The verbs that no mention has, and that say what some entities did."""
        texts, found = self.links.sentence.texts, NOWHERE
        for at in (at for at in range(subject.end, len(texts)) if at not in self._at):
            is_ours = "we" in texts[max(subject.end, at - 4) : at]
            is_passive = self.lead(at) in ("were", "was", "been", "be") and texts[at] not in ("active", "seen")
            found |= Positions.at(at).when((texts[at],) in phrases("deeds") and not (is_ours or is_passive))
        return found - self.links.frame.background

    def kind_of(self, dimension: Mention) -> str:
        cells = self.links.dimensions.get((dimension.options[0].model, dimension.options[0].name))
        return cells.kind if cells else "text"

    def is_a_number(self, dimension: Mention) -> bool:
        return self.kind_of(dimension) == "number"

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
            self.shows,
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
        said = self.links.sentence.everything - self.links.frame.background
        return any(self.word(at) in words and at not in self._at for at in said)

    def text(self, mention: Mention) -> str:
        return " ".join(self.word(at) for at in mention.positions)

    def quote(self, positions: Positions) -> str:
        return f"“{self.links.sentence.quote(positions)}”"

    def doubt(self, mention: Mention) -> None:
        self.doubts.append(f"It is a guess what {self.quote(mention.positions)} means.")

    def choose(self, options: Sequence[tuple[float, _T]]) -> _T:
        """The cheapest. The reader comes back for the second where that is close."""
        if not options:
            raise Unfit
        ranked = sorted(options, key=lambda each: each[0])
        if len(ranked) > 1:
            self.gaps.append(ranked[1][0] - ranked[0][0])
            if len(self.gaps) - 1 == self.detour:
                self.cost += self.gaps[-1]
                return ranked[1][1]
        return ranked[0][1]
