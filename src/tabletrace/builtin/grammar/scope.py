"""A question seen from one view: which of its columns are named, and which of its words are free."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cached_property, wraps
from typing import Any, Protocol, TypeVar

from tabletrace.builtin.grammar.naming import needs_no_join, settle_documents, settle_measures, takings_of
from tabletrace.builtin.grammar.support import Support
from tabletrace.language.linking.formulas import Formula, find_formulas
from tabletrace.language.linking.mentions import Mention
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.linking.tokens import Token, bucket
from tabletrace.language.operands import Operand, find_operands
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.lists import units
from tabletrace.lexicon.vectors import vectors
from tabletrace.views.attributes import Attribute, Variable
from tabletrace.views.joined import JoinedView
from tabletrace.views.preview import Preview
from tabletrace.views.profile import Profile

PERIOD_CUES = ("hour", "day", "week", "month", "quarter", "year")
SUPERLATIVES = ("max", "min", "extreme")
COMPARATIVES = ("more", "less", "comparative")
_PRAISE = ("best", "better", "top", "bottom", "beat", "ahead", "behind", "leading", "winner")
_CONTAINERS = ("sheet", "worksheet", "tab", "table", "file")
_MOST_MENTIONED = 12
_FAINT = 0.2


def runs_backward(field: Variable | None, word: str) -> bool:
    """Whether the word may mean the smaller number, as "higher" does of a rank and "best" of a time or a cost."""
    if field is None:
        return False
    is_judged = field.kind.startswith(("time", "level", "date", "year", "season")) or field.attributes[
        0
    ].profile.roles & {"bad", "lasting"}
    return field.kind.startswith(("rank", "position")) or bool(is_judged and word in _PRAISE)


class _Supported(Protocol):
    @property
    def support(self) -> Support: ...


_Part = TypeVar("_Part", bound=_Supported)


class Scope:
    def __init__(
        self, linking: SchemaLinking, tokens: list[Token], view: JoinedView, dates_in_use: Collection[Profile] = ()
    ) -> None:
        self.linking, self.tokens, self.view = linking, tokens, view
        self.dates_in_use = dates_in_use
        """For a follow-up, the dates that the earlier plan keeps a period of, or groups by."""
        self.sentence = linking.sentence
        named_here = settle_measures(linking, {a: self._mentions_of(a) for a in view.attributes})
        self.mentions = defaultdict[Attribute, list[Mention]](list, settle_documents(linking, named_here))
        by_row = [
            a for a in view.attributes if not a.profile.is_defined or (self.mentions[a] and not a.profile.is_aggregate)
        ]
        self.own = [attribute for attribute in by_row if not attribute.path]
        self.attributes = [a for a in by_row if not (a.path and needs_no_join(linking, self.mentions, a, self.own))]
        """The columns that have a value in each row."""
        named = (attribute for attribute in self.attributes if self.mentions[attribute])
        self.mentioned = sorted(named, key=lambda a: -self.mentions[a][0].score + 0.01 * len(a.path))[:_MOST_MENTIONED]
        self.preview = Preview(view, linking.views)
        self.others: Sequence[Scope] = ()
        """The same question seen from other tables."""
        self.memo: dict[Hashable, Any] = {}
        self._weights: dict[Positions, float] = {}

    def _mentions_of(self, attribute: Attribute) -> list[Mention]:
        found = self.linking.columns[attribute.profile]
        if attribute.is_label and attribute.profile.unique:
            of_table = self.linking.table_mentions[attribute.graph.table.name]
            stand_ins = [Mention(m.positions, 0.7 * m.score, "table", m.how) for m in of_table if m.extent != "part"]
            found = sorted([*found, *stand_ins], key=lambda mention: -mention.score)
        return found

    def at(self, *cues: str) -> Positions:
        return self.sentence.at(*cues)

    def form(self, position: int) -> str:
        return self.tokens[position].form if 0 <= position < len(self.tokens) else ""

    def shape(self, position: int) -> str:
        return self.tokens[position].shape if 0 <= position < len(self.tokens) else ""

    def context(self, name: str, positions: Positions) -> tuple[str, ...]:
        """Features for the words around some positions."""
        before, after = self.sentence.before(positions.start), positions.end
        return (
            f"{name}|before={self.form(before)}",
            f"{name}|before={self.shape(self.sentence.before(before))} {self.shape(before)}",
            f"{name}|after={self.form(after)}",
            f"{name}|after={self.shape(after)} {self.shape(after + 1)}",
        )

    def what_is_counted(self, number: Positions, name: Positions) -> str:
        """What the word after a number is, for a measure that `name` names: the "orders" of "over 5 orders"."""
        after = number.end
        word = self.sentence.word(after)
        if after in name or word in units():
            return "its own"
        return "other things" if word.endswith("s") and after not in self.sentence.common else "nothing"

    def weight(self, positions: Positions) -> float:
        """What it would cost to leave these words unexplained."""
        if positions not in self._weights:
            self._weights[positions] = sum(self.tokens[at].cost for at in positions.before(len(self.tokens)))
        return self._weights[positions]

    def likeliest(self, parts: Iterable[_Part]) -> list[_Part]:
        """Parts in the order of how much they explain for what they cost."""
        return sorted(parts, key=lambda part: part.support.cost - self.weight(part.support.covered))

    def is_outshone(self, mention: Mention) -> bool:
        """Whether the same words, or more, name another column better."""
        return any(
            mention.positions.within(other.positions)
            and (other.score > mention.score + 0.05 or (other.positions != mention.positions and other.score >= 0.7))
            for other in self.linking.all_mentions
        )

    def score(self, attribute: Attribute) -> float:
        return self.mentions[attribute][0].score if self.mentions[attribute] else 0.0

    def likeness(self, attribute: Attribute) -> float:
        return self.linking.likeness.get(attribute.profile, 0.0)

    def remoteness(self, attribute: Attribute) -> float:
        """For sorting: the columns that are near some word in meaning come first, and the rest tie."""
        return -max(self.likeness(attribute), _FAINT)

    @cached_property
    def strays(self) -> Positions:
        """Words that mean something and are linked to nothing, so that they may stand for any column."""
        words = Positions.of(at for at in self.linking.open_words if self.tokens[at].cost < 0.3)
        return words - self.sentence.cued - self.linking.side_remarks - self.support.covered

    def distance(self, mention: Mention, positions: Positions) -> str:
        """How far a mention lies from the nearest of some positions, and on which side."""
        if not positions:
            return "none"
        if positions.overlaps(mention.positions):
            return "same"
        earlier, later = positions.before(mention.start), positions.since(mention.end)
        back = mention.start - earlier.end if earlier else 99
        ahead = later.start - mention.end if later else 99
        return f"follows {bucket(back, 0, 1, 2, 4)}" if back <= ahead else f"precedes {bucket(ahead, 0, 1, 2, 4)}"

    def table_words(self, attribute: Attribute) -> Positions:
        """The words that name the tables and keys on the way to a column."""
        positions = NOWHERE
        for link in attribute.path:
            for mention in (
                *self.linking.table_mentions[link.parent_graph.table.name],
                *self.linking.columns[link.child],
            ):
                positions |= mention.positions if mention.extent != "part" else NOWHERE
        return positions

    def speaks_of_rows(self, taken: Positions) -> bool:
        """Whether words other than these name single rows: the table, "entries", or a column that never repeats."""
        repeating = Positions.union(
            m.positions for a in self.mentioned if not a.profile.unique for m in self.mentions[a]
        )
        labels = (a for a in self.own if a.profile.unique and a.kind in ("name", "numbered name", "code", "id"))
        named = Positions.union(m.positions for a in labels for m in self.mentions[a] if m.how != "hint")
        named |= Positions.of(at for at, text in enumerate(self.sentence.texts) if text in ("often", "times"))
        return bool((self.support.covered | named | self.at("rows", "one_row")) - taken - repeating)

    @cached_property
    def line_words(self) -> Positions:
        """Words for single rows, where an order has several."""
        return self.at("lines") - self.linking.named

    @cached_property
    def relative_periods(self) -> list[Positions]:
        """The words of each period such as "last year", but not of "the last year", which may be the table's last."""
        periods = (p.positions for p in self.linking.periods if p.assumption and p.grain != "day")
        periods = (words for words in periods if self.sentence.word(words.start) in ("last", "this"))
        return [words for words in periods if self.sentence.before(words.start) == words.start - 1]

    @cached_property
    def operands(self) -> list[Operand]:
        measures = Positions.union(m.positions for a in self.mentioned if a.is_numeric for m in self.mentions[a])
        return list(find_operands(self.sentence, self.linking.quantities, measures))

    @cached_property
    def formulas(self) -> list[Formula]:
        return list(find_formulas(self.linking, self.attributes))

    @cached_property
    def table_mention(self) -> Mention | None:
        return next(iter(self.linking.table_mentions[self.view.graph.table.name]), None)

    @cached_property
    def denials(self) -> list[int]:
        return self.sentence.denials()

    @cached_property
    def table_names(self) -> Positions:
        """The words that name any table."""
        return Positions.union(m.positions for found in self.linking.table_mentions.values() for m in found)

    @cached_property
    def named_sheet(self) -> Positions:
        """The words of "the Returns sheet", which leave no doubt about the table."""
        name = self.table_mention
        is_said = name and name.quality == "full exact" and self.sentence.word(name.end) in _CONTAINERS
        return Positions.span(name.start, name.end + 1) if name and is_said else NOWHERE

    @cached_property
    def support(self) -> Support:
        """The support for reading the question from this view."""
        view, mention = self.view, self.table_mention
        covered = self.named_sheet
        for each in self.linking.table_mentions[view.graph.table.name]:
            covered |= each.positions - self.at("share", "percent").when(each.how != "exact")
        if len(self.linking.views) == 1:
            return Support(covered)
        features = [f"frame|{view.form}", f"*frame|{view.form}"]
        if len(self.linking.tables) > 1:
            features.append(f"frame|{mention.quality if mention else 'unnamed'}")
            features += self.context("frame", mention.positions) if mention else ()
            clear = (found[0] for found in self.linking.table_mentions.values() if found and found[0].score >= 0.7)
            earlier = len({each.start for each in clear if not mention or each.start < mention.start})
            echo = bucket(self.linking.echoes.get(view.graph.table.name, 0.0), 0.3, 0.55, 0.8)
            parents = len({attribute.path[0] for attribute in view.attributes if attribute.path})
            features += [
                f"frame|earlier tables={min(earlier, 2)}|named={bool(mention)}",
                f"frame|echo={echo}|parents={min(parents, 2)}",
                f"frame|outshone={mention and self.is_outshone(mention)}",
            ]
        return Support(covered, cost=0.3 * (view.form == "totals"), features=tuple(features))

    def undone(self, attribute: Attribute) -> Positions:
        """The word that names a column by its lack, as "unrefunded" does Refund Date."""
        for at in Positions.union(mention.positions for mention in self.mentions[attribute]):
            said = self.sentence.word(at)
            is_in_header = any(stem.startswith(said[:4]) for stem in attribute.profile.stems)
            if said.startswith("un") and len(said) > 5 and vectors().of([said[2:]]).any() and not is_in_header:
                return Positions.at(at)
        return NOWHERE

    @cached_property
    def dates(self) -> list[Attribute]:
        """The columns that a period may apply to, the likeliest first."""
        default = (self.view.graph.table.definitions.default_date_column or "").lower()
        dated = (attribute for attribute in self.attributes if attribute.day and not self.undone(attribute))
        in_use = self.dates_in_use
        ordered = sorted(dated, key=lambda a: (a.profile not in in_use, a.name.lower() != default, len(a.path)))[:5]
        if ordered and ordered[0].name.lower() == default:
            # The user has chosen, so another column has to be named, and by words that do not name this one too.
            said = Positions.union(mention.positions for mention in self.mentions[ordered[0]])
            return [
                ordered[0],
                *(a for a in ordered[1:] if any(m.score >= 0.5 and m.positions - said for m in self.mentions[a])),
            ]
        return ordered

    def is_a_measure(self, attribute: Attribute) -> bool:
        """Text that only begins with a number is no measure, unless the question names it in full."""
        return bool(attribute.number) and (not attribute.profile.has_mixed_units or self.score(attribute) >= 0.9)

    def measure_fields(self, most_unnamed: int = 5) -> list[Variable]:
        """The numbers in the columns that are named, then those in the likeliest other columns."""

        def likelihood(attribute: Attribute) -> tuple[float, ...]:
            plain = attribute.kind in ("amount", "count", "number text", "score", "time", "period value")
            return (
                self.remoteness(attribute),
                len(attribute.path),
                not attribute.profile.roles & {"revenue", "quantity"},
                not plain,
            )

        others = [
            a
            for a in self.attributes
            if self.is_a_measure(a) and a not in self.mentioned and a.kind not in ("id", "period amount")
        ]
        if self.view.meaning.grain.kind == "line":
            # The size of an order is what its lines come to, and not its shipping or its unit prices.
            takings = takings_of(self.own)
            others = [a for a in others if not takings or a is takings or a.name == self.view.meaning.quantity]
        chosen = [*self.mentioned, *sorted(others, key=likelihood)[:most_unnamed]]
        scores = [a.second_number for a in chosen if a.second_number and a.kind == "score"]
        return [
            *(attribute.number for attribute in chosen if attribute.number and self.is_a_measure(attribute)),
            *scores,
        ]


_Found = TypeVar("_Found")


def once(find: Callable[[Scope], _Found]) -> Callable[[Scope], _Found]:
    """Makes a function of a scope one that is worked out once for it."""

    @wraps(find)
    def remembered(scope: Scope) -> _Found:
        if find not in scope.memo:
            scope.memo[find] = find(scope)
        return scope.memo[find]  # type: ignore[no-any-return]

    return remembered
