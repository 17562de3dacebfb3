"""An edit of a query, and the setting that edits are proposed from."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from tabletrace.builtin.grammar.aggregations.aggregation import Parts
from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.entities import named_document
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.follow_ups.fragment import Fragment
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.meaning import is_a_period
from tabletrace.query.tree import Aggregate, DatePart, Expression, Output, Query
from tabletrace.query.walking import columns_in, find
from tabletrace.views.attributes import Attribute

_OF_ANY_MEASURE = (
    "highest",
    "lowest",
    "largest",
    "biggest",
    "greatest",
    "smallest",
    "fewest",
    "best",
    "strongest",
    "weakest",
)


class Unfit(Exception):
    """An edit does not fit the query. The message is for the user."""


class Stage(IntEnum):
    """The order in which edits are applied. A follow-up has at most one of each stage after `THRESHOLD`."""

    WIDEN = 0
    FILTER = 1
    THRESHOLD = 2
    MEASURE = 3
    DIMENSION = 4
    TOP = 5
    SHOW = 6


@dataclass(frozen=True, eq=False)
class Edit:
    """One change that some of a follow-up's words ask for."""

    stage: Stage
    support: Support
    """Its anchors are the words that no other edit may take. Leaving a word unexplained costs 1."""
    apply: Callable[[Query], Query]
    condition: Condition | None = None


def taking(words: Positions, covered: Positions = NOWHERE, cost: float = 0.0) -> Support:
    return Support(words | covered, words, cost=cost)


@dataclass(frozen=True)
class Setting:
    """The follow-up's words, what the planner's constructs make of them in one view, and the query to change."""

    fragment: Fragment
    parts: Parts
    earlier: Query

    @property
    def scope(self) -> Scope:
        return self.parts.scope

    def attributes(self, root: object) -> list[Attribute]:
        return [found for column in columns_in(root) if (found := self.scope.view.attribute_of(column))]

    def is_timed(self, part: Expression | Output) -> bool:
        return is_a_period(self.scope.view.model, part.expression if isinstance(part, Output) else part)

    def naming(self, root: object) -> Positions:
        """The words that name the columns and the date parts of an expression."""
        scope, attributes = self.scope, self.attributes(root)
        named = (m.positions for a in attributes for m in scope.mentions[a] if not scope.is_outshone(m))
        grains = (scope.at(part.grain.removesuffix(" name")) for part in find(root, DatePart))
        return Positions.union(
            [*named, *grains, *(scope.table_words(a) for a in attributes if a.profile.unique or a.is_label)]
        )

    def is_named(self, attribute: Attribute) -> bool:
        """Whether the words name a column. A loose match does not count where its words have another use."""
        fragment, scope = self.fragment, self.scope
        busy = fragment.telling | fragment.tables | fragment.idle | scope.at("by", "sum")
        verbs = scope.at("verb") - fragment.tables
        # "Orders" is the table, or its id, and not its order date.
        tables = fragment.tables.when(not attribute.is_label and attribute.kind not in ("id", "code"))
        if attribute.kind in ("amount", "count"):
            tables = Positions.of(at for at in tables if scope.sentence.word(at).endswith("s"))
        if (document := named_document(scope)) and document[0] is not attribute:
            tables |= document[1]
        # Nor is the "no" of "no minimum" a Load No, or "remove" short for Rev.
        tables |= scope.at("not") | fragment.says("removes", "excludes")
        found = (m for m in scope.mentions[attribute] if m.positions - tables or m.quality == "full exact")
        return any(
            m.score >= 0.7 or (m.score >= 0.4 and m.positions - (busy - verbs.when(m.how == "exact")))
            for m in found
            if m.positions - fragment.dropped
        )

    def doubt_of_a_superlative(self, words: Positions) -> str | None:
        """ "The cheapest" is not the one with the lowest score."""
        scope, earlier = self.scope, self.fragment.linking.question.earlier
        said = earlier.question.lower().split() if earlier else []
        graded = Positions.of(at for at in words if scope.sentence.word(at).endswith("est"))
        graded -= self.fragment.word(*_OF_ANY_MEASURE, *said)
        held = self.attributes((self.earlier.measures, self.earlier.top, self.earlier.start))
        named = (m for a in scope.mentioned if a.is_numeric for m in scope.mentions[a] if a in held or m.how == "exact")
        is_unclear = graded and any(a.is_numeric for a in held) and not any(named)
        return f"Took {self.fragment.quote(graded)} to be about {held[0].name}." if is_unclear else None

    @cached_property
    def needless(self) -> Positions:
        """The words that ask for nothing, or only say again what the query has."""
        fragment, query, linking = self.fragment, self.earlier, self.fragment.linking
        again = self.naming((query.measures, query.dimensions, query.columns, query.top))
        tables = {query.source.table, self.scope.view.source.table}
        tables |= {column.table for each in find(query, Query, nested=True) for column in columns_in(each)}
        others = (found for name, found in linking.table_mentions.items() if name not in tables)
        foreign = Positions.union(m.positions for found in others for m in found if m.extent != "part")
        # In "the Berlin customers", the table only says whose city it is.
        foreign -= (fragment.cells | fragment.periods).shifted(1)
        again |= (fragment.tables | linking.captioned - linking.named) - foreign | self.scope.at("by")
        again |= fragment.says("things", "events") & (fragment.cells | fragment.periods | linking.named).shifted(1)
        if all(each.function in ("sum", "count", "distinct") for each in find(query.measures, Aggregate)):
            again |= self.scope.at("sum") - fragment.says("everything")
        earlier = linking.question.earlier
        if document := named_document(self.scope):
            again |= document[1].when(fragment.word("per", "average", "median"))
        said = set(earlier.question.lower().replace("?", " ").replace(",", " ").split()) if earlier else set()
        again |= fragment.word(*said) - linking.named - fragment.sentence.cued
        # The plural of a hyphenated cell, such as "walk-ins", is linked only as far as its hyphen.
        for at, link in linking.best_cells.items():
            rest = f"-{fragment.sentence.word(at + 1).removesuffix('s')}"
            again |= Positions.at(at + 1).when(all(text.lower().endswith(rest) for text in link.texts))
        return fragment.idle | again - fragment.telling
