"""What rows may be grouped by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from tabletrace.builtin.grammar.lists import Listed, column_lists
from tabletrace.builtin.grammar.scope import Scope, once
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.uses import support_for, support_for_date
from tabletrace.language.linking.tokens import bucket
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.tree import Expression, Output
from tabletrace.views.attributes import Attribute, Variable

_GRAINS = ("year", "half", "quarter", "month", "month name", "week", "weekday", "day", "hour")
_FOR_A_STRAY = 3
_MOST_DESCRIBED = 7


@dataclass(frozen=True, eq=False)
class Dimension:
    fields: tuple[Variable, ...]
    support: Support
    predicates: tuple[Expression, ...] = ()
    """Where it has a value for only some rows, what keeps those."""
    key: Variable | None = None
    """What makes a group, where the fields only describe it."""

    @property
    def outputs(self) -> tuple[Output, ...]:
        hidden = (replace(self.key.output, is_shown=False),) if self.key else ()
        return (*(field.output for field in self.fields), *hidden)


def _trend(scope: Scope) -> Positions:
    """ "Over time" and "trend" are by month, where no other period is named."""
    dated = Positions.union(period.positions for period in scope.linking.periods)
    has_a_grain = scope.at(*(grain for grain in _GRAINS if grain != "month name")) - dated
    return (scope.at("trend") - scope.linking.named).when(not has_a_grain)


def _date_dimensions(scope: Scope, role: str) -> Iterator[Dimension]:
    for attribute in scope.dates[:3]:
        profile = attribute.profile
        for grain in _GRAINS if attribute.kind in ("date", "date text", "season") else ():
            cue = scope.at(grain.removesuffix(" name"))
            if grain == "month name":
                usable = (
                    profile.spells_months
                    or "calendar" in scope.sentence.texts
                    or bool(scope.at("year") and scope.at("month"))
                )
            else:
                usable = profile.has_years and (attribute.kind != "season" or grain == "year")
            fiscal = scope.at("fiscal") if grain in ("year", "half", "quarter") else NOWHERE
            fiscal -= Positions.union(period.positions for period in scope.linking.periods).when(grain == "year")
            if fiscal and scope.view.model.models[attribute.expression.table].time.fiscal_columns:
                continue
            trend = _trend(scope).when(grain == "month" and attribute.kind == "date")
            cue = cue or trend or fiscal.when(grain == "year")
            if cue and usable and (field := attribute.part(f"fiscal {grain}" if fiscal else grain)):
                support = support_for_date(scope, role, field, cue).adding(
                    *scope.context(f"{role} grain", cue),
                    f"{role}|{grain}|spelt={profile.spells_months}",
                    covered=fiscal,
                    anchors=cue,
                )
                if trend:
                    support = support.settling(trend).assuming(f'Took "{scope.sentence.quote(trend)}" as by month.')
                if fiscal and scope.view.model.models[attribute.expression.table].time.fiscal_year_start is None:
                    support = support.doubting("The table does not say when its fiscal year starts.")
                yield Dimension((field,), support)
    for attribute in (a for a in scope.own if a.kind == "time" and scope.at("hour")):
        if field := attribute.part("hour"):
            yield Dimension(
                (field,), support_for(scope, role, field, unnamed_cost=0.1).adding(anchors=scope.at("hour"))
            )


def _repeats(attribute: Attribute) -> bool:
    return attribute.kind in ("category", "numbered category", "code", "id") and not attribute.profile.unique


def dimensions_of(scope: Scope, role: str, unnamed: int = 0) -> list[Dimension]:
    """What the rows may be grouped by, the likeliest first."""
    named = [a for a in scope.mentioned if a.kind not in ("amount", "long") or not a.profile.unique]
    others = [a for a in scope.attributes if a not in scope.mentioned and (a.is_label if a.path else _repeats(a))]
    listed = [a for a in others if len(scope.linking.cells.get(a.profile.nodes, ())) > 1]
    rest = sorted((a for a in others if a not in listed), key=lambda a: (scope.remoteness(a), not a.is_label))
    others = [*listed, *rest[: unnamed + _FOR_A_STRAY * bool(scope.strays)]]
    found = [
        Dimension((a.value,), support_for(scope, role, a.value, unnamed_cost=0.2 if a in listed else 0.6))
        for a in (*named, *others)
    ]
    found += _date_dimensions(scope, role)
    found += [
        Dimension((part,), support_for(scope, role, part))
        for a in (*named, *others)
        for name in a.profile.more
        if (part := a.part(name))
    ]
    for index, dimension in enumerate(found):
        size = bucket(len(dimension.fields[0].coded[1]), 1, 12, 60)
        found[index] = Dimension(dimension.fields, dimension.support.adding(f"{role}|groups={size}"))
    return scope.likeliest(found)[:8]


def dimension_pairs(scope: Scope, dimensions: Sequence[Dimension]) -> Iterator[Dimension]:
    def start(dimension: Dimension) -> Positions:
        return dimension.support.anchors or dimension.support.named

    for first, second in combinations(
        sorted((dimension for dimension in dimensions[:5] if start(dimension)), key=start), 2
    ):
        is_one = first.fields[0].expression == second.fields[0].expression
        if not (is_one or start(first).overlaps(start(second))):
            between = [scope.form(at) for at in range(start(first).end, start(second).end - 1)]
            features = (
                "two keys",
                f"two keys|gap={min(len(between), 4)}",
                *(f"two keys|{word}" for word in between[:3]),
            )
            yield Dimension(
                first.fields + second.fields, first.support.joined(second.support).adding(*features, cost=0.1)
            )


def determines(key: Attribute, attribute: Attribute) -> bool:
    """Whether rows that agree in one column agree in another, as a customer's do in its city."""
    codes, labels = key.value.coded
    theirs = attribute.value.coded[0][codes < len(labels)]
    codes = codes[codes < len(labels)]
    last = np.zeros(len(labels), np.intp)
    last[codes] = theirs
    return bool((last[codes] == theirs).all())


def _entities(scope: Scope) -> Iterator[tuple[Attribute, Support]]:
    """The keys of what has several rows each: a table that the rows refer to, or a column that repeats."""
    for key in (a for a in scope.view.attributes if a.path and a.profile is a.path[-1].parent and a.is_repeated):
        named = (m for m in scope.linking.table_mentions[key.graph.table.name] if m.extent != "part")
        mention = next(named, None)
        features = scope.context("entity", mention.positions) if mention else ("entity|unnamed",)
        yield key, Support(scope.table_words(key), cost=0.1 * (not mention), features=features)
    for key in [a for a in scope.mentioned if _repeats(a) and not a.path and scope.score(a) >= 0.6][:3]:
        yield key, support_for(scope, "entity", key.value)


def _describes(field: Variable, key: Attribute) -> bool:
    attribute = field.attributes[0]
    if not key.path:
        return not attribute.path and attribute is not key and determines(key, attribute)
    return attribute.path[: len(key.path)] == key.path or attribute.profile is key.path[-1].child


@once
def described_entities(scope: Scope) -> list[Dimension]:
    """Groups that are shown by what the question asks about them: "the name and city of the customer with ..."."""
    singles = (
        Listed((a.value,), support_for(scope, "read", a.value), NOWHERE)
        for a in scope.mentioned
        if scope.score(a) >= 0.5
    )
    lists, found = [*column_lists(scope), *singles], []
    for key, named in _entities(scope):
        for listed in (each for each in lists if all(_describes(field, key) for field in each.items)):
            only = listed.items[0].attributes[0]
            if listed.items[1:] or (
                not (only.profile.unique and only.path == key.path) and only.is_repeated == key.is_repeated
            ):
                features = (f"described|columns={min(len(listed.items), 3)}|joined={bool(key.path)}", "*described")
                support = listed.support.joined(named).adding(*features)
                found.append(Dimension(listed.items, support, key=key.value))
    return scope.likeliest(found)[:_MOST_DESCRIBED]
