"""A question seen from one view: which of its columns are named, and what speaks for using each in a role."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cached_property, wraps
from typing import Any, Protocol, TypeVar

from tabletrace.builtin.grammar.naming import needs_no_join, settle_documents, settle_measures, takings_of
from tabletrace.builtin.grammar.support import Support, Use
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
        self._uses: dict[tuple[str, Variable, Positions], Support] = {}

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

    def _own_table_words(self, attribute: Attribute) -> Positions:
        return Positions.union(m.positions for m in self.linking.table_mentions[attribute.graph.table.name])

    def _is_of_another_table(self, attribute: Attribute, mention: Mention) -> bool:
        """Whether another table's name stands with it: "the album title", "the title of each album"."""
        if len(self.linking.tables) == 1:
            return False
        after = (self.sentence.everything - self.sentence.common - self.at("all")).since(mention.end).start
        beside = mention.positions | mention.positions.shifted(-1)
        beside |= Positions.at(after) if after > 0 and self.sentence.word(mention.end) == "of" else NOWHERE
        return self.table_names.overlaps(beside - mention.positions) and not self._own_table_words(attribute).overlaps(
            beside
        )

    @cached_property
    def _cell_words(self) -> Positions:
        return Positions.of(at for at, link in self.linking.best_cells.items() if link.spelling == "exact")

    def _choose(self, attribute: Attribute, near: Positions) -> Mention | None:
        def merit(mention: Mention) -> float:
            gap = min(abs(mention.start - near.end), abs(near.start - mention.end)) if near else 0
            return (
                mention.score
                - 0.06 * gap
                - 0.3 * (self.is_outshone(mention) or self._is_of_another_table(attribute, mention))
            )

        # In "Spain or Italy", neither is the other's word for Country.
        cells = self._cell_words.when(near)
        usable = (m for m in self.mentions[attribute] if m.positions - near - cells.when(m.how == "near"))
        return max(usable, key=merit, default=None)

    def use(self, role: str, field: Variable, near: Positions = NOWHERE, unnamed_cost: float = 0.6) -> Support:
        """The support for a column in a role. `near` holds the value that it is compared with, if any."""
        key = (role, field, near)
        if key not in self._uses:
            self._uses[key] = self.use_as(role, field, self._choose(field.attributes[0], near), near)
        support = self._uses[key]
        return (
            support
            if support.named or field.kind == "period value"
            else support._replace(cost=support.cost + unnamed_cost)
        )

    def use_as(self, role: str, field: Variable, mention: Mention | None, near: Positions = NOWHERE) -> Support:
        """The support for a column in a role, by one of its mentions."""
        attribute = field.attributes[0]
        profile = attribute.profile
        said = mention.quality if mention else "unnamed"
        clear = bool(mention and mention.score >= 0.7)
        features = [
            f"{role}|{said}",
            f"{role}|{field.kind}|named={clear}|{profile.order}",
            f"*{role}|{field.kind}",
            f"{role}|{field.kind}|{self.sentence.asks if role == 'read' else ''}",
            f"*{role}|named={bucket(mention.score, 0.45, 0.85) if mention else None}",
            f"{role}|label={attribute.is_label}|unique={profile.unique}|named={clear}",
            f"{role}|place={min(attribute.index, 3)}|joins={len(attribute.path)}|named={clear}",
            *(f"{role}|is {name}|named={clear}" for name in sorted(profile.roles - {"generic"})),
            *(f"{'' if clear else '*'}{role}|header={stem}" for stem in profile.stems[:3]),
        ]
        if attribute.measure and (attribute.additivity != "additive" or attribute.measure.is_money):
            features.append(f"*{role}|{'money' if attribute.additivity == 'additive' else attribute.additivity}")
            features.append(
                f"{role}|{attribute.additivity}|named={clear}|lines={self.view.meaning.grain.kind == 'line'}"
            )
        elif attribute.name == self.view.meaning.quantity:
            features.append(f"*{role}|the quantity")
        if attribute.is_label and not clear:
            features.append(f"*{role}|label")
        covered, likeness = self.table_words(attribute) | self._unit_words(attribute), self.likeness(attribute)
        features += self._echo_features(role, attribute, mention)
        if role != "cell":
            nearest = likeness > 0.15 and likeness >= max(map(self.likeness, self.attributes), default=0)
            level = bucket(likeness, 0.15, 0.25, 0.35, 0.5)
            features += [
                f"like|{level}|nearest={nearest}|named={bool(mention)} {clear}",
                f"{role}|like={level}|named={clear}",
            ]
        if not mention:
            features += self._stray_features(role, profile) if role != "cell" else ()
            cost = 0.05 * len(attribute.path) - 0.4 * likeness * (role != "cell")
            return Support(covered, NOWHERE, NOWHERE, cost, tuple(features), (Use(role, field, None),))
        outshone = self.is_outshone(mention)
        earlier = len({m.start for m in self.linking.all_mentions if m.score >= 0.7 and m.end <= mention.start})
        features += [
            f"any|{said}|outshone={outshone}",
            f"any|{said}|common={mention.positions.within(self.sentence.cued)}",
            f"{role}|score={bucket(mention.score, 0.2, 0.35, 0.5, 0.7, 0.9)}|outshone={outshone}",
            f"{role}|earlier names={min(earlier, 2)}",
            f"{role}|wh {self.distance(mention, self.at('wh'))}",
            f"{role}|superlative {self.distance(mention, self.at(*SUPERLATIVES, *COMPARATIVES))}",
            f"{role}|value {self.distance(mention, near)}",
            *self.context(role, mention.positions),
        ]
        misplaced = self._is_of_another_table(attribute, mention)
        if len(self.linking.tables) > 1:
            own = self.distance(mention, self._own_table_words(attribute))
            features += [f"owner|{own}|{mention.extent}", f"owner|another={misplaced}|outshone={outshone}"]
        for other in self.mentions[attribute]:
            covered |= other.positions if other is mention or not self.is_outshone(other) else NOWHERE
        cost = 0.3 * (1 - mention.score) + 0.3 * outshone + 0.2 * misplaced + 0.05 * len(attribute.path)
        return Support(covered, NOWHERE, mention.positions, cost, tuple(features), (Use(role, field, mention),))

    def _echo_features(self, role: str, attribute: Attribute, mention: Mention | None) -> tuple[str, ...]:
        """How much of its header the whole question has, beside the headers that the same words might mean."""
        rivals = (
            (a for a in self.mentioned if any(m.positions.overlaps(mention.positions) for m in self.mentions[a]))
            if mention
            else (a for a in self.own if not self.mentions[a])
        )
        alike = (a for a in rivals if a.is_numeric == attribute.is_numeric and a.profile is not attribute.profile)
        echoes = self.linking.echoes
        echo, best = echoes.get(attribute.name, 0.0), max((echoes.get(a.name, 0.0) for a in alike), default=None)
        lead = None if best is None else bucket(echo - best, -0.2, -0.08, -0.01, 0.01, 0.08, 0.2)
        about = f"{mention.extent if mention else 'unnamed'}|cell={role == 'cell'}"
        return (
            f"echo|{bucket(echo, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9)}|{about}",
            f"echo|lead={lead}|{about}",
            f"{role}|echo lead={lead and lead // 3}|named={bool(mention)}",
        )

    def _stray_features(self, role: str, profile: Profile) -> tuple[str, ...]:
        """Where the word stands that is nearest in meaning to a column which nothing names."""
        strays = list(self.strays)
        if not strays or not len(profile.meanings):
            return (f"{role}|no stray word",)
        nearness = (self.sentence.meanings[strays] @ profile.meanings.T).max(axis=1)
        at, level = strays[int(nearness.argmax())], bucket(float(nearness.max()), 0.1, 0.2, 0.3, 0.4)
        lead = self.shape(self.sentence.before(at))
        return (
            f"stray|{level}",
            f"{role}|stray={level > 1}|before={lead}",
            f"{role}|stray={level > 1}|after={self.shape(at + 1)}",
            *(f"stray|{self.form(each)}|for {stem}" for each in strays[:4] for stem in profile.stems[:3]),
        )

    @cached_property
    def _units(self) -> dict[int, tuple[str, float]]:
        return {at: units()[text] for at, text in enumerate(self.sentence.texts) if text in units()}

    def _unit_words(self, attribute: Attribute) -> Positions:
        """The words for the unit that a measure is in. Cents are answered in their major unit, whichever it is."""
        if not (measure := attribute.measure) or not (said := self._units):
            return NOWHERE
        if measure.scale != 1 and measure.is_money and not measure.unit:
            return Positions.of(at for at, (family, _) in said.items() if family == "money")
        return Positions.of(at for at, unit in said.items() if unit == attribute.profile.unit)

    def polarity(self, field: Variable | None, word: str, high: bool) -> tuple[str, ...]:
        """Features for a word such as "worst" or "older" meaning the high or the low end of a field."""
        if field is None:
            return (f"polarity|{word}|{high}|count",)
        profile = field.attributes[0].profile
        about = (field.kind, *sorted(profile.roles & {"bad", "good", "lasting", "speed", "age"}), *profile.stems[:2])
        return (f"polarity|{word}|{high}", *(f"polarity|{word}|{high}|{each}" for each in about))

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

    def date_use(self, role: str, field: Variable, near: Positions = NOWHERE) -> Support:
        attribute = field.attributes[0]
        place = min(self.dates.index(attribute), 2) if attribute in self.dates else 2
        support = self.use(role, field, near, unnamed_cost=0.1 + 0.1 * place)
        return support.adding(f"{role}|date place={place}|named={bool(support.named)}")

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
