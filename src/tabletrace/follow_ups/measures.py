"""Edits of what a query works out: another column, another statistic, or one measure more."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.aggregations.grouping import OUTER
from tabletrace.builtin.grammar.entities import counted_items, named_document
from tabletrace.builtin.grammar.measures import Measure, statistic
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.predicates import narrowed
from tabletrace.language.positions import Positions
from tabletrace.query.building import MEASURED, conjuncts
from tabletrace.query.describing import name_of
from tabletrace.query.tree import Aggregate, Column, Expression, Function, Measured, Output, Query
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
    if not query.measures:
        if is_bare and (field := measure.field):
            if query.top and fragment.word("by") | fragment.says("swaps") and not fragment.pronouns:
                return replace(query, top=replace(query.top, by=field.output))
            if (
                not fragment.says("together")
                and setting.attributes(field.output)[0].graph.table.name == setting.earlier.source.table
            ):
                kept = query.columns if fragment.says("adds") else ()
                return replace(query, columns=(*kept, field.output), distinct=False)
        return with_measure(query, new)
    old = query.measures[0]
    basis = _basis(old)
    if is_bare and basis and measure.field and basis.function in STATISTICS[1:]:
        new = statistic(basis.function, measure.field.output)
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


def measures(setting: Setting) -> Iterator[Edit]:
    """ "and the freight?", "average quantity instead", "how many different customers?"."""
    fragment, scope = setting.fragment, setting.scope
    said = {function: scope.at(function) - fragment.dropped - scope.linking.named for function in STATISTICS}
    said["sum"] |= scope.at("count") | fragment.says("together")
    said["max"] = said["min"] = scope.at("max", "min", "extreme") - fragment.dropped
    document = named_document(scope)
    for measure in (m for m in setting.parts.measures if not m.part):
        support, function = measure.support, measure.function
        if function == "count":
            nouns = fragment.tables.when(scope.table_mention or len(scope.linking.tables) == 1) | scope.line_words
            nouns = (
                nouns | support.covered - scope.at("count", "sum", "rows") | (document[1] if document else nouns)
            ) - fragment.dropped
            cue = scope.at("count") - fragment.dropped
            # "How many of those" counts the groups, and "the most orders" the rows.
            is_of_groups = (
                setting.earlier.dimensions and not nouns and not fragment.says("swaps") and not fragment.word("count")
            )
            is_ranked = nouns.overlaps(scope.at("max", "min", "by").shifted(1) | fragment.word("by").shifted(1))
            after = Positions.at(cue.end).when(cue and cue.end not in fragment.cells and fragment.word("how"))
            if cue or nouns:
                cost = 0.3 * bool(is_of_groups) + 0.2 * (not cue) - 0.3 * is_ranked - 0.1 * bool(counted_items(scope))
                words = cue | nouns.when(is_ranked or not cue or nouns.overlaps(after | cue.shifted(1)))
                support = support._replace(
                    cost=cost,
                    anchors=words,
                    covered=support.covered
                    | nouns
                    | (after & fragment.says("events"))
                    - Positions.union(m.positions for m in scope.linking.all_mentions),
                )
                yield Edit(Stage.MEASURE, support, partial(_measured, setting, measure, False))
            continue
        if not support.uses or not all(setting.is_named(use.attribute) for use in support.uses[:1]):
            continue
        cue = next((words for name, words in said.items() if name == function), support.anchors | support.named)
        attribute = support.uses[0].attribute
        is_a_mean = attribute.additivity not in (
            None,
            "additive",
            "snapshot",
            "repeated",
            "ratio",
        ) or attribute.kind in ("level", "percent")
        is_a_mean &= attribute.additivity != "ratio" and "price" not in attribute.profile.roles
        is_bare = not cue and function == ("average" if is_a_mean else "sum")
        if function == "distinct":
            cue = scope.at("count", "distinct") | scope.at("max", "min") & support.named.shifted(-1)
            is_of_rows = attribute.profile.unique and not attribute.path
            support = support.adding(cost=0.2 * is_of_rows + 0.1 * (not scope.at("count")))
        elif function in ("max", "min") and (setting.earlier.dimensions or fragment.word("which", "who")):
            support = support.adding(cost=-0.2 if fragment.says("statistic") else 0.4)
        if cue or is_bare:
            words = (support.named | cue.when(function in STATISTICS[1:4])) - fragment.dropped
            support = support.adding(
                anchors=words, cost=0.5 * (attribute.kind in ("year", "month", "rank")) - 0.2 * (is_bare and is_a_mean)
            )
            yield Edit(Stage.MEASURE, support, partial(_measured, setting, measure, is_bare))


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
        return with_measure(query, statistic(function, subject))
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
        is_a_rank = function in ("max", "min") and (earlier.dimensions or earlier.top or fragment.word("which", "who"))
        if cue and not (is_a_rank and (earlier.limit or not fragment.says("statistic")) and not earlier.summary):
            support = taking(cue, fragment.says("statistic"), cost=0.15 if function == "sum" else -0.05)
            yield Edit(Stage.MEASURE, support, partial(_restated, function))
