"""Finds the cheapest sets of edits that explain a follow-up's words, and the candidates that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Parts
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.measure_families import measures_of
from tabletrace.builtin.grammar.parts import conditions_of
from tabletrace.builtin.grammar.relations import relations
from tabletrace.builtin.grammar.row_measure_families import derived_terms
from tabletrace.builtin.grammar.rows import Rows, conjunctions
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.follow_ups.comparisons import comparisons
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit
from tabletrace.follow_ups.filters import filters, inclusions, ungrouped, widenings
from tabletrace.follow_ups.fragment import Fragment
from tabletrace.follow_ups.grain import at_grain, unrolled
from tabletrace.follow_ups.groups import dimensions, rankings
from tabletrace.follow_ups.measures import counted_entity, measures, statistics
from tabletrace.follow_ups.predicates import about
from tabletrace.follow_ups.showing import showings
from tabletrace.follow_ups.thresholds import thresholds
from tabletrace.language.positions import Positions
from tabletrace.query.editing import among_its_picks, on_rows_of
from tabletrace.query.tree import Aggregate, Compare, DatePart, During, Not, Output, Query
from tabletrace.query.walking import aggregates_in, columns_in, find
from tabletrace.question import Operation

_EDITS = (
    widenings,
    inclusions,
    filters,
    thresholds,
    measures,
    statistics,
    dimensions,
    rankings,
    comparisons,
    showings,
)
_BEAM = 40
_MOST_EDITS = 7
_EACH_EDIT = 0.02
_ANOTHER_TABLE = 0.2


def _are_rivals(one: Condition, other: Condition) -> bool:
    """Two values of one column are a list or a range, which a single condition stands for."""
    kinds = {one.kind, other.kind}
    return one.attribute is other.attribute and bool(
        kinds & {"cell", "either", "equal", "flag"} or kinds in ({"period"}, {"period", "dates"})
    )


class _Edited(Rows):
    def narrowing(self, query: Query) -> Query:
        """The edits have put their conditions in the query already."""
        return query


@dataclass(frozen=True, eq=False)
class Edits:
    """Edits that take different words."""

    setting: Setting
    grain: Output | None
    support: Support
    members: tuple[Edit, ...] = ()

    @cached_property
    def unexplained(self) -> Positions:
        fragment = self.setting.fragment
        covered = self.support.covered - fragment.values | self.support.anchors
        return fragment.sentence.everything - self.setting.needless - covered

    @cached_property
    def cost(self) -> float:
        return self.support.cost + len(self.unexplained) + _EACH_EDIT * len(self.members)

    def takes(self, edit: Edit) -> bool:
        is_a_second = edit.stage > Stage.THRESHOLD and any(each.stage == edit.stage for each in self.members)
        held = (each.condition for each in self.members if each.condition)
        is_a_second |= any(edit.condition and _are_rivals(edit.condition, each) for each in held)
        return not (is_a_second or edit.support.anchors.overlaps(self.support.anchors))

    def _settled(self) -> Query:
        """Where the words point at what the earlier answer picked, that choice is made first."""
        fragment, query = self.setting.fragment, self.setting.earlier
        stages = {edit.stage for edit in self.members}
        asks_of_them = stages - {Stage.WIDEN, Stage.FILTER, Stage.TOP, Stage.THRESHOLD} and not fragment.says("swaps")
        is_among = fragment.pronouns.overlaps(fragment.says("among"))
        # "Which are in Spain?" has left out its "of those".
        asking = self.setting.scope.at("count") | fragment.word("which")
        is_among |= (
            bool(query.limit) and fragment.word("are", "were").overlaps(asking.shifted(1)) and Stage.FILTER in stages
        )
        if not (query.picks and (is_among or (fragment.pronouns and asks_of_them))) or fragment.says("unlimited"):
            return query
        if query.having and not query.limit and stages <= {Stage.SHOW, Stage.THRESHOLD, Stage.TOP}:
            return query
        settled = among_its_picks(query, settled=True)
        if query.limit == 1 and query.dimensions:
            return ungrouped(settled)
        is_measured = stages & {Stage.MEASURE, Stage.DIMENSION} or self.setting.naming(query.measures)
        return replace(settled, shows="both") if query.dimensions and is_measured else settled

    def _doubt_of_entities(self, query: Query) -> str | None:
        """The customers who did not order in 2024 are not those of the orders outside 2024."""
        setting, fragment = self.setting, self.setting.fragment
        if not (entity := counted_entity(setting)):
            return None
        new = [t for t in query.predicates if t not in setting.earlier.predicates]
        new = [t for t in new if not all(each.graph is entity.graph and each.path for each in setting.attributes(t))]
        is_replaced = any(about(setting.earlier, test) for test in new)
        is_of_sets = fragment.pronouns or fragment.says("adds") or fragment.word("both")
        is_turned = any(isinstance(test, Not) and about(query, test) == (test,) for test in new)
        amounts = (a for test in new if isinstance(test, Compare) for a in setting.attributes(test))
        is_of_totals = any(a.additivity == "additive" for a in amounts) and not fragment.tables
        is_unclear = (is_replaced and (is_of_sets or is_turned)) or is_of_totals
        return f"Tested each row by itself, and not all the rows of each {entity.name}." if is_unclear else None

    def candidate(self) -> Candidate:
        """Raises Unfit."""
        scope, earlier = self.setting.scope, self.setting.earlier
        query = self._settled()
        if query.source != scope.view.source:
            if not any(edit.stage == Stage.MEASURE for edit in self.members):
                raise Unfit("The follow-up is about the rows of another table.")
            if not (moved := on_rows_of(scope.view.model, query, scope.view.source)):
                raise Unfit("The earlier question's filters do not apply to the table that has this measure.")
            query = moved
        query = reduce(lambda query, edit: edit.apply(query), sorted(self.members, key=lambda e: e.stage), query)
        if self.grain and query.source == earlier.source:
            query = at_grain(scope, query, self.grain)
        # What the earlier question settled, such as which date is meant, is no choice of this one.
        known = {column for each in find(earlier, Query, nested=True) for column in columns_in(each)}
        uses = tuple(use for use in self.support.uses if use.attribute.expression not in known)
        rows = _Edited(scope.view, tuple(edit.condition for edit in self.members if edit.condition), NOTHING)
        support = self.support._replace(uses=uses).doubting(None if self.grain else self._doubt_of_entities(query))
        return Candidate(scope, rows, Aggregation("follow-up", "follow-up", _operation(query), support, query))


def _operation(query: Query) -> Operation:
    if query.comparison and not query.limit:
        return "comparison"
    if query.limit or any(each.function in ("max", "min") for each in find(query.measures, Aggregate)):
        return "extremum"
    if query.transform or any([each.expression] != aggregates_in(each) for each in query.measures):
        return "arithmetic"
    return "aggregation" if query.measures else "lookup"


def _parts(fragment: Fragment, earlier: Query) -> list[Parts]:
    """For the earlier query's view, and then for each other table that the words speak of."""
    linking, scopes = fragment.linking, []
    timed = (each for kind in (During, DatePart) for each in find(earlier, kind, nested=True))
    read = columns_in(tuple(timed))
    for view in sorted(linking.views, key=lambda view: view.source != earlier.source):
        dates = [a.profile for column in read if (a := view.attribute_of(column)) and a.day]
        scope = Scope(linking, fragment.tokens, view, dates)
        is_spoken_of = scope.table_mention or any(
            scope.mentions[a] or a.profile.nodes in linking.cells for a in scope.own
        )
        if view.source == earlier.source or (view.form == "table" and (is_spoken_of or fragment.periods)):
            scopes.append(scope)
    terms = {scope: derived_terms(scope) for scope in scopes}
    own = {scope: conditions_of(scope, terms[scope]) for scope in scopes}
    found = []
    for scope in scopes:
        scope.others = [other for other in scopes if other is not scope]
        related = [c for child in scope.others for c in relations(scope, child, conjunctions(child, own[child]))]
        found.append(Parts(scope, [*own[scope], *related], terms[scope], measures_of(scope, terms[scope], own[scope])))
    return found


def _combinations(start: Edits, edits: Sequence[Edit]) -> Iterator[Edits]:
    beam = [(start, 0)]
    for _ in range(_MOST_EDITS):
        yield from (each for each, _ in beam)
        grown = [
            (replace(each, support=each.support.joined(edit.support), members=(*each.members, edit)), place + 1)
            for each, first in beam
            for place, edit in enumerate(edits[first:], first)
            if each.takes(edit)
        ]
        beam = sorted(grown, key=lambda entry: entry[0].cost)[:_BEAM]


def search(fragment: Fragment, earlier: Query) -> list[Edits]:
    """The cheapest first."""
    parts, found = _parts(fragment, earlier), []
    query, grain = unrolled(parts[0].scope.view, earlier)
    for each in parts:
        setting = Setting(fragment, each, query)
        edits = sorted((edit for family in _EDITS for edit in family(setting)), key=lambda edit: edit.support.anchors)
        is_another = each is not parts[0]
        # The customers of an earlier question about orders are those who placed them, and not all there are.
        is_reached = any(a.graph is each.scope.view.graph for a in parts[0].scope.attributes)
        start = Edits(setting, grain, Support(cost=_ANOTHER_TABLE * is_another * (1 + 2 * is_reached)))
        found += [
            e for e in _combinations(start, edits) if not is_another or any(m.stage == Stage.MEASURE for m in e.members)
        ]
    return sorted(found, key=lambda edits: edits.cost)
