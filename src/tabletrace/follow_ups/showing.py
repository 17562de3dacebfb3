"""Edits of what is shown of the earlier rows or groups: their share, their count, their names, their figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.aggregations.grouping import OUTER
from tabletrace.builtin.grammar.aggregations.series import running_words
from tabletrace.builtin.grammar.measures import share_of, statistic
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.filters import ungrouped, untimed
from tabletrace.follow_ups.groups import named_dimensions
from tabletrace.follow_ups.predicates import exchanged, subject_of
from tabletrace.language.positions import Positions
from tabletrace.query.building import COUNT, all_of, arithmetic
from tabletrace.query.tree import Aggregate, Among, AnyOf, Function, Measured, Output, Query, Top
from tabletrace.query.walking import find


def _total(query: Query, purpose: str) -> Aggregate:
    total = query.measures[0].expression if query.measures else None
    if not isinstance(total, Aggregate) or total.function not in ("sum", "count", "distinct") or query.comparison:
        raise Unfit(f"Only a total or a count has {purpose}.")
    return total


def _share(setting: Setting, query: Query) -> Query:
    """Of the rows that the follow-up picks out; or else of each group; or else of the earlier rows among all."""
    query = query if query.measures else replace(query, columns=(), distinct=False, measures=(COUNT,))
    total, before = _total(query, "a share"), next(find(setting.earlier.measures, Aggregate), None)
    is_another = before and before.function == total.function == "sum" and before.of != total.of
    if is_another and not (setting.fragment.word("by") or setting.fragment.says("swaps")):
        raise Unfit("A follow-up cannot take one measure as a share of another.")
    new = tuple(t for t in query.predicates if t not in setting.earlier.predicates and not isinstance(t, Among))
    if query.dimensions and not (
        new and untimed(setting, (*new, *query.predicates))[0] in new and not setting.is_timed(new[0])
    ):
        if any(isinstance(test, Among) and test.is_settled for test in query.predicates):
            query = replace(setting.earlier, measures=query.measures)
        together = Output("combined share", Aggregate("sum", Measured()), "%")
        is_one = query.picks and setting.fragment.pronouns and not setting.fragment.word("each", "as")
        return replace(query, transform="share", shows="both", summary=together if is_one else None)
    # "Of all regions" has lifted the filter that makes the part.
    lifted = tuple(test for test in setting.earlier.predicates if test not in query.predicates)
    if not (part := untimed(setting, new or lifted or query.predicates)):
        raise Unfit("The earlier answer is about all the rows, so it is no share of anything.")
    return replace(exchanged(query, part), measures=(share_of(query.measures[0], all_of(part)),))


def _doubt_of_a_share(setting: Setting, whole: Positions) -> str | None:
    """Where the words leave open what it is a share of."""
    fragment, earlier = setting.fragment, setting.earlier
    has_a_part = (
        fragment.cells | fragment.periods | fragment.linking.named - setting.naming(earlier.measures)
        or fragment.linking.quantities
    )
    tests = [test for test in earlier.predicates if not setting.is_timed(test)]
    if (
        earlier.dimensions
        and tests
        and not (has_a_part or earlier.picks)
        and fragment.word("their", "its", "own", "each")
    ):
        return "Took each group's share of all the groups, and not of its own rows."
    if not earlier.dimensions and len(set(map(subject_of, tests))) > 1 and not (has_a_part or whole):
        return "Took the share of all the rows, and not of those that some of the filters keep."
    is_of_periods = any(isinstance(test, AnyOf) and setting.is_timed(test) for test in earlier.predicates)
    if is_of_periods and earlier.dimensions and not (has_a_part or setting.scope.at("share")):
        return "Took each period's share of their total, and not the change between them."
    is_summed = any(each.function == "sum" for each in find(earlier.measures, Aggregate))
    if has_a_part and is_summed and fragment.word("are", "were") and not setting.naming(earlier.measures):
        return f"Took the share of the {earlier.measures[0].name}, and not of the rows."
    return None


def _running(setting: Setting, query: Query) -> Query:
    _total(query, "a running total")
    timed = [each for each in query.dimensions if setting.is_timed(each)]
    if not timed or query.picks or query.summary:
        raise Unfit('A running total needs every period in turn, as in "by month".')
    others = (each for each in query.dimensions if each not in timed)
    return replace(query, dimensions=(*others, *timed), transform="running total", top=None, shows="both")


def _over_groups(function: Function, query: Query) -> Query:
    if not query.dimensions or query.transform == "running total":
        raise Unfit("The earlier answer has no groups to sum up.")
    if function == "sum":
        _total(query, "a combined figure")
        return (
            ungrouped(query) if not (query.picks or query.transform) else replace(query, summary=_summary("sum", query))
        )
    return replace(query, summary=COUNT if function == "count" else _summary(function, query))


def _summary(function: Function, query: Query) -> Output:
    return statistic(function, replace(query.measures[0], expression=Measured()))


def _per(setting: Setting, function: Function, key: Output, query: Query) -> Query:
    """The statistic of each period's total."""
    total = query.measures[0].expression if query.measures else None
    if isinstance(total, Aggregate) and total.of and total.function in OUTER:
        if any(
            each.kind in ("level", "percent") or each.additivity == "non_additive" for each in setting.attributes(total)
        ):
            raise Unfit(f"{query.measures[0].name.capitalize()} has no total for each {key.name}.")
        query = replace(query, measures=(Output("total", replace(total, function="sum"), query.measures[0].unit),))
    total = _total(query, f"a figure per {key.name}")
    others = tuple(each for each in query.dimensions if each != key)
    if not others:
        return replace(ungrouped(query), dimensions=(key,), summary=_summary(function, query))
    if function != "average":
        raise Unfit(f"Only an average can be taken per {key.name} within each group.")
    mean = arithmetic(total, "/", Aggregate("distinct", key.expression))
    return replace(query, dimensions=others, measures=(Output(f"{query.measures[0].name} per {key.name}", mean),))


def _listed(setting: Setting, column: Output | None, query: Query) -> Query:
    """The names of the groups or rows, or a column of the rows."""
    if query.dimensions and column in (None, *query.dimensions):
        return replace(query, shows="labels", summary=None)
    basis = query.measures[0].expression if query.measures else None
    if not column and isinstance(basis, Aggregate) and basis.function == "distinct" and basis.of:
        column = setting.attributes(basis)[0].value.output
    own = sorted(setting.scope.own, key=lambda a: (not a.profile.unique, not a.is_label, a.kind not in ("id", "code")))
    column, top = column or own[0].value.output, None if query.measures else query.top
    if query.dimensions and not any(isinstance(test, Among) and test.is_settled for test in query.predicates):
        raise Unfit(f"The earlier answer has groups, and no single {column.name}.")
    if isinstance(basis, Aggregate) and basis.function in ("max", "min") and basis.of and not query.dimensions:
        top = Top(replace(query.measures[0], expression=basis.of), basis.function == "max", 1)
    is_each = all(attribute.profile.unique and not attribute.path for attribute in setting.attributes(column))
    kept = query.columns if setting.fragment.says("adds") or setting.fragment.word("with") else ()
    columns, distinct = (*kept, column), not (is_each or top or query.start or kept)
    return Query(query.source, query.start, query.predicates, query.shift, columns, distinct, top=top)


def _figures(setting: Setting, query: Query) -> Query:
    if not query.measures and (top := query.top or (query.start and query.start.top)):
        return replace(query, columns=(*query.columns[: (top.limit != 1) * len(query.columns)], top.by))
    return replace(query, shows="both", transform=None if setting.earlier.shows == "both" else query.transform)


def _unlimited(query: Query) -> Query:
    return replace(query, top=query.top and replace(query.top, limit=None, offset=0), having=(), shows="both")


def showings(setting: Setting) -> Iterator[Edit]:
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    free = scope.sentence.everything - fragment.dropped - scope.linking.named
    if words := scope.at("percent", "share") & free:
        whole = scope.at("sum") | fragment.says("everything", "every")
        if whole or not words.overlaps(fragment.word("out")):  # Not "out of how many?", nor "out of stock".
            yield Edit(
                Stage.SHOW, taking(words, whole).doubting(_doubt_of_a_share(setting, whole)), partial(_share, setting)
            )
    if words := running_words(scope):
        yield Edit(Stage.SHOW, taking(words, scope.at("sum"), cost=-0.1), partial(_running, setting))
    if earlier.dimensions and (words := scope.at("count") & free):
        keyed = setting.naming(earlier.dimensions).when(words.end in setting.naming(earlier.dimensions))
        if keyed or words.end not in fragment.tables | scope.linking.named | fragment.says("events"):
            yield Edit(Stage.SHOW, taking(words, keyed, cost=0.1 - 0.3 * bool(keyed)), partial(_over_groups, "count"))
    if earlier.dimensions and (
        words := fragment.says("together")
        | scope.at("sum").when(fragment.pronouns and earlier.picks) & fragment.word("total", "sum")
    ):
        yield Edit(Stage.SHOW, taking(words, cost=-0.2), partial(_over_groups, "sum"))
    periods = [d for d in named_dimensions(setting) if d.fields[0].attributes[0].day and not fragment.word("by")]
    for function in (name for name in OUTER if scope.at(name) & free and not fragment.word("which", "who")):
        words = scope.at(function) & free
        if earlier.dimensions and function in OUTER[:2] and fragment.says("among") & fragment.word("of", "across"):
            yield Edit(Stage.SHOW, taking(words, cost=-0.3), partial(_over_groups, function))
        for dimension in periods:
            support = dimension.support.adding(anchors=words, covered=scope.at("by", "ratio"), cost=-0.3)
            if function in OUTER[:2] or not earlier.dimensions:
                yield Edit(Stage.SHOW, support, partial(_per, setting, function, dimension.fields[0].output))
    if words := fragment.says("figures") & free | scope.at("with_figures"):
        yield Edit(Stage.SHOW, taking(words, fragment.word("absolute", "raw"), cost=-0.05), partial(_figures, setting))
    if earlier.picks and (words := fragment.says("unlimited")):
        yield Edit(Stage.SHOW, taking(words, cost=-0.2), _unlimited)
    if earlier.dimensions and (words := fragment.word("total")):
        yield Edit(Stage.SHOW, taking(words, cost=0.3), partial(_over_groups, "sum"))
    if words := scope.at("lines") & fragment.word("per", "by").shifted(1):
        yield Edit(Stage.SHOW, taking(words, cost=-0.1), lambda query: query)
    asked = fragment.says("lists") - fragment.says("swaps", "alphabetical")
    if asked and not scope.at("max", "min", "extreme"):
        yield Edit(Stage.SHOW, taking(asked, cost=-0.05), partial(_listed, setting, None))
    is_a_question = asked or ((fragment.pronouns or not earlier.measures) and not scope.at("by"))
    for attribute in (a for a in scope.mentioned if is_a_question and setting.is_named(a)):
        if not attribute.is_numeric or attribute.kind in ("id", "year"):
            support = support_for(scope, "read", attribute.value)
            is_ranked = scope.at("max", "min").before(support.named.start) and not attribute.profile.unique
            if is_ranked and not earlier.measures:
                support = support.doubting(f"Ranked the rows, and not each {attribute.name}.")
            cost = 0.2 * (attribute.kind == "id" and bool(attribute.path or not attribute.profile.unique)) + 0.3 * bool(
                scope.at("max", "min", "count")
            )
            support = support.adding(anchors=support.named, covered=asked, cost=cost - 0.15 * bool(fragment.pronouns))
            yield Edit(Stage.SHOW, support, partial(_listed, setting, attribute.value.output))
