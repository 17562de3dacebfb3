"""Edits of what a query works out: another column, another statistic, or one measure more."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.aggregations.grouping import OUTER
from tabletrace.builtin.grammar.entities import counted_items, named_document
from tabletrace.builtin.grammar.measures import Measure, statistic
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.groups import named_dimensions
from tabletrace.follow_ups.predicates import narrowed
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import MEASURED, conjuncts
from tabletrace.query.describing import name_of
from tabletrace.query.tree import Aggregate, Column, Expression, Function, Measured, Output, Query, Top
from tabletrace.query.walking import find, rewritten

STATISTICS: tuple[Function, ...] = ("sum", "average", "median", "deviation", "max", "min")


def _basis(measure: Output) -> Aggregate | None:
    """The one aggregate that a measure is made of, though perhaps over different rows, as a share is."""
    found = {replace(each, where=None) for each in find(measure, Aggregate)}
    return found.pop() if len(found) == 1 else None


def with_measure(query: Query, new: Output) -> Query:
    """A test of the groups stays on the old measure. Their order follows the new one."""
    if not query.measures:
        start = replace(query, columns=(), distinct=False) if query.limit or query.shift else None
        return Query(query.source, start or query.start, () if start else query.predicates, measures=(new,))
    old = query.measures[0].expression
    having = rewritten(query.having, lambda node: old if isinstance(node, Measured) else None)
    top = replace(query.top, by=MEASURED) if query.top and query.top.by.expression == old else query.top
    summary = query.summary
    if summary and isinstance(over := summary.expression, Aggregate) and over.of == Measured():
        summary = statistic(over.function, replace(new, expression=Measured()))
    shows = query.shows if query.limit else "both"
    return replace(query, measures=(new,), having=having, top=top, summary=summary, shows=shows)


def _measured(setting: Setting, measure: Measure, is_bare: bool, query: Query) -> Query:
    """`is_bare` where the words name only its column, so that the earlier statistic holds."""
    fragment, new = setting.fragment, measure.output
    is_moved = query.source != setting.earlier.source
    if not query.measures and is_bare and (field := measure.field) and not fragment.says("together"):
        is_ranked = fragment.word("by") or fragment.says("sorts") or setting.scope.at("max", "min", "extreme")
        if is_ranked or (query.top and fragment.says("swaps")):
            return replace(query, top=replace(query.top or Top(field.output, True), by=field.output), distinct=False)
        kept = query.columns if fragment.says("adds") or fragment.word("with") else ()
        return replace(query, columns=(*kept, field.output), distinct=False)
    if not query.measures:
        return with_measure(query, new)
    if is_moved and fragment.says("adds"):
        raise Unfit("A follow-up cannot put the measures of two tables side by side.")
    old = query.measures[0]
    basis = _basis(old)
    held = _basis(setting.earlier.measures[0]) if setting.earlier.measures else None
    if is_bare and held and measure.field and held.function in STATISTICS[1:]:
        new = statistic(held.function, measure.field.output)
    if fragment.says("adds") and not fragment.says("swaps") and not query.comparison and not query.summary:
        return replace(query, measures=tuple(dict.fromkeys((*query.measures, new))), shows="both")
    parts = [each.where for each in find(old, Aggregate) if each.where]
    if parts and basis and isinstance(inner := new.expression, Aggregate):
        if fragment.pronouns and len(set(parts)) == 1:
            return with_measure(narrowed(query, conjuncts(parts[0])), new)
        expression = rewritten(
            old.expression, lambda n: replace(inner, where=n.where) if isinstance(n, Aggregate) else None
        )
        new = Output(name_of(expression), expression, old.unit if old.unit == "%" else new.unit)
    if query.summary and query.summary.expression == Aggregate("count"):
        query = replace(query, summary=None)
    return with_measure(query, new)


def _was_counted(setting: Setting) -> bool:
    return any(each.function in ("count", "distinct") for each in find(setting.earlier.measures, Aggregate))


def _counts(setting: Setting, count: Measure) -> Iterator[Edit]:
    """ "how many orders is that?", "which has the most orders?", "what about orders?"."""
    fragment, scope, document = setting.fragment, setting.scope, named_document(setting.scope)
    cue = scope.at("count") - fragment.dropped
    keys = (
        m for a in scope.own if a.profile.unique and a.kind in ("id", "code", "name") for m in scope.mentions[a][:1]
    )
    is_another = scope.view.source != setting.earlier.source
    named = [*scope.linking.table_mentions[scope.view.source.table], *(() if is_another else keys)]
    nouns = (
        Positions.union(m.positions for m in named if m.how == "exact" or not is_another) - fragment.amounts
        | scope.line_words
    )
    nouns |= document[1] if document else NOWHERE
    unlinked = fragment.says("events") - Positions.union(m.positions for m in scope.linking.all_mentions)
    nouns = (nouns | unlinked & cue.shifted(1)) - fragment.dropped
    plurals = Positions.of(at for at in nouns if scope.sentence.word(at).endswith("s"))
    is_ranked = plurals.overlaps((scope.at("max", "min") | fragment.word("by")).shifted(1))
    others = [
        a for a in scope.mentioned if not (a.profile.unique and not a.path) and not (document and a is document[0])
    ]
    # "How many accounts" counts the different ones, and "how many of those" the groups.
    is_of_others = any(
        cue.end in m.positions and m.score >= 0.7
        for a in others
        for m in scope.mentions[a]
        if a.kind in ("id", "code") and not a.path
    )
    is_of_others |= cue.end in fragment.tables - nouns

    is_of_others |= bool(setting.earlier.dimensions and not (nouns or fragment.says("swaps") or fragment.word("count")))
    if plurals or (cue and (nouns or not is_another)):
        cost = 0.4 * is_of_others + 0.2 * (not cue) - 0.3 * is_ranked - 0.1 * bool(counted_items(scope))
        words = cue | nouns.when(not cue or cue.end in nouns)
        support, quantity = taking(words, nouns | scope.at("sum"), cost), scope.view.meaning.quantity
        if quantity and cue.end not in nouns and scope.at("verb") - fragment.cells - fragment.says("chat"):
            support = support.doubting(
                f"Counted the rows, and did not add up {quantity}." * (not _was_counted(setting))
            )
        yield Edit(Stage.MEASURE, support, partial(_measured, setting, count, False))


def measures(setting: Setting) -> Iterator[Edit]:
    """ "and the freight?", "average quantity instead", "how many different customers?"."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    said: dict[str, Positions] = {name: scope.at(name) - fragment.dropped - scope.linking.named for name in STATISTICS}
    said["sum"] |= scope.at("count") | fragment.says("together")
    said["max"] = said["min"] = scope.at("max", "min", "extreme") - fragment.dropped
    was_counted = _was_counted(setting)
    found = [measure for measure in setting.parts.measures if not measure.part]
    for attribute in (a for a in scope.mentioned if was_counted and not (earlier.dimensions or a.is_numeric or a.day)):
        if not scope.at("by", "count") and not fragment.word("which", "who") and not fragment.cells:
            found.append(
                Measure.of("distinct", scope.use("distinct", attribute.value).adding(cost=0.1), attribute.value)
            )
    for measure in found:
        support, function = measure.support, measure.function
        if function == "count":
            yield from _counts(setting, measure)
        used = [use.attribute for use in support.uses if use.mention or use is support.uses[0]]
        if function == "count" or not (used and all(map(setting.is_named, used))):
            continue
        attribute = used[0]
        cue = said.get(function, support.anchors | support.named)
        is_a_mean = attribute.kind in ("level", "percent") and attribute.additivity != "ratio"
        is_bare = not cue and function == ("average" if is_a_mean else "sum")
        cost = 0.5 * (function != "distinct" and attribute.kind in ("year", "month", "rank", "id")) - 0.2 * (
            is_bare and is_a_mean
        )
        if function == "distinct":
            cost += (
                0.2 * (attribute.profile.unique and not attribute.path)
                + 0.1 * (not scope.at("count"))
                + 0.3 * bool(attribute.day)
                + 0.2 * len(attribute.path)
            )
        elif function in ("max", "min") and (earlier.dimensions or earlier.columns or fragment.word("which", "who")):
            cost += -0.2 if fragment.says("statistic") else 0.4
        if cue or is_bare:
            words = support.named | cue.when(function in STATISTICS[1:4])
            yield Edit(
                Stage.MEASURE, support.adding(anchors=words, cost=cost), partial(_measured, setting, measure, is_bare)
            )


def _restated(function: Function, query: Query) -> Query:
    over = query.summary.expression if query.summary else None
    if isinstance(over, Aggregate) and over.function in OUTER:
        return replace(query, summary=statistic(function, replace(query.measures[0], expression=Measured())))
    listed = [column for column in query.columns if len(query.columns) == 1]
    basis = query.measures[0].expression if query.measures else None
    if not isinstance(basis, Aggregate) or not basis.of or basis.function == "distinct":
        subject = query.top.by if query.top and not query.measures else next(iter(listed), None)
        if not subject:
            raise Unfit("The earlier answer has no column of numbers to take that of. Name one.")
        return with_measure(replace(query, top=None) if query.limit == 1 else query, statistic(function, subject))
    name = basis.of.name if isinstance(basis.of, Column) else name_of(basis.of)
    new = statistic(function, Output(name, basis.of, query.measures[0].unit))
    expression: Expression = replace(basis, function=function)
    return with_measure(
        replace(query, transform=query.transform if function == "sum" else None), replace(new, expression=expression)
    )


def statistics(setting: Setting) -> Iterator[Edit]:
    """ "and the average?", "the maximum instead"."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    for function in STATISTICS:
        cue = scope.at(function) - fragment.dropped - scope.linking.named
        if function == "sum":
            cue -= scope.at("running") | fragment.says("everything", "together", "figures")
        asks_for_one = fragment.word("which", "who") or any(
            cue.end in d.support.anchors for d in named_dimensions(setting)
        )
        is_a_rank = function in ("max", "min") and (earlier.dimensions or earlier.top or asks_for_one)
        if cue and not (is_a_rank and (earlier.limit or not fragment.says("statistic")) and not earlier.summary):
            support = taking(cue, fragment.says("statistic"), cost=0.15 if function == "sum" else -0.05)
            yield Edit(Stage.MEASURE, support, partial(_restated, function))
