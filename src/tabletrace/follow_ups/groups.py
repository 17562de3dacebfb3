"""Edits of what a query groups by, and of which of its groups or rows come first."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.aggregations.dimensions import Dimension, dimension_pairs, dimensions_of
from tabletrace.builtin.grammar.aggregations.groups import group_top_ns
from tabletrace.builtin.grammar.entities import named_document
from tabletrace.builtin.grammar.scope import runs_backward
from tabletrace.builtin.grammar.top_n import TopN, top_ns
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.predicates import exchanged
from tabletrace.query.building import MEASURED
from tabletrace.query.tree import Case, Column, OneOf, Output, Query, RowNumber, Scalar, Top
from tabletrace.query.walking import find
from tabletrace.views.attributes import Attribute


def named_dimensions(setting: Setting) -> list[Dimension]:
    """The planner's dimensions that the words name, each holding its words as anchors."""
    fragment, document, found = setting.fragment, named_document(setting.scope), []
    # After a test of Fiscal Year, a quarter is that of Fiscal Quarter, and not of the date.
    listed = (test for test in setting.earlier.predicates if isinstance(test, OneOf))
    is_by_columns = any(isinstance(test.subject, Column) and setting.is_timed(test) for test in listed)
    for dimension in dimensions_of(setting.scope, "key"):
        support, attribute = dimension.support, dimension.fields[0].attributes[0]
        if support.anchors or (support.named and setting.is_named(attribute)):
            words = support.anchors or support.named
            is_a_number = attribute.kind in ("amount", "count", "level", "percent", "time") and not support.anchors
            is_a_key = any(a.path and a.path[-1].child is attribute.profile for a in setting.scope.mentioned)
            is_a_key |= attribute.kind == "id" and not attribute.is_label and not document
            cost = 0.5 * is_a_number + 0.25 * is_a_key + 0.3 * (attribute.kind == "date" and not support.anchors)
            cost += 0.2 * (dimension.fields[0].part == "month name") + 0.4 * bool(is_by_columns and support.anchors)
            # The average per order is one number, which the grain sees to.
            is_a_grain = document and document[0] is attribute and setting.scope.at("average", "median")
            portion = fragment.word("half") & setting.scope.at("max", "min").shifted(1)
            is_monthly = "month" in (attribute.kind, attribute.profile.nodes.column.grain)
            if is_monthly and (finer := words & setting.scope.at("day", "week") - fragment.word("date", "dates")):
                support = support.doubting(
                    f"{attribute.name} has only months, and nothing for {fragment.quote(finer)}."
                )
            if words.start - 1 in fragment.word("a") and not setting.scope.at("average", "median"):
                support = support.doubting(f"Grouped by {attribute.name} for {fragment.quote(words)}.")
            is_unasked = is_a_number and words.start - 1 in fragment.word("of") and setting.scope.at("percent", "share")
            if not (words.overlaps(fragment.dropped | setting.scope.at("lines") | portion) or is_a_grain or is_unasked):
                found.append(replace(dimension, support=support.adding(anchors=words, cost=cost)))
    return found


def _kept(setting: Setting, new: tuple[Output, ...], query: Query) -> tuple[Output, ...]:
    """The earlier dimensions that stay beside the new ones."""
    fragment, old = setting.fragment, query.dimensions
    if gone := [each for each in old if setting.naming(each).overlaps(fragment.dropped)]:
        return tuple(each for each in old if each not in gone)
    is_timed = setting.is_timed(new[0])
    if fragment.says("adds", "splits") and not fragment.says("swaps"):
        return old
    unlike = tuple(each for each in old if setting.is_timed(each) != is_timed)
    sides = tuple(each for each in old if isinstance(each.expression, Case))
    return sides or (unlike if len(old) - len(unlike) == len(new) else ())


def _grouped(setting: Setting, dimension: Dimension, query: Query) -> Query:
    new = tuple(field.output for field in dimension.fields)
    if not query.measures:
        raise Unfit("The earlier answer is a list, so there is nothing to work out for each group.")
    if query.summary or any(find(query.measures, Scalar)):
        raise Unfit("The earlier answer sums up its groups, and cannot be split further.")
    subjects = [each.expression for each in new]
    if not query.limit and not setting.fragment.says("splits", "narrows"):
        single = (t for t in query.predicates if isinstance(t, OneOf) and t.subject in subjects and len(t.values) == 1)
        query = exchanged(query, tuple(single))
    dimensions = tuple(dict.fromkeys((*_kept(setting, new, query), *new)))
    if query.transform == "running total" and not any(setting.is_timed(d) for d in dimensions):
        dimensions = (*new, *query.dimensions)
    top = query.top if query.top and query.top.by not in query.dimensions else None
    return replace(query, dimensions=dimensions, top=top, shows=query.shows if query.picks else "both")


def dimensions(setting: Setting) -> Iterator[Edit]:
    """ "by month", "by status too", "what about cities?"."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    found, cue = named_dimensions(setting), scope.at("by") | fragment.says("splits")
    is_asked = cue or scope.at("max", "min", "extreme") or (earlier.dimensions and not fragment.says("every"))
    for dimension in (*found, *dimension_pairs(scope, found)):
        support = dimension.support.adding(covered=cue | scope.at("all").when(cue))
        is_adverb = scope.sentence.word(support.anchors.start).endswith("ly")
        is_definite = scope.sentence.word(support.anchors.start - 1) == "the"
        is_another = fragment.says("swaps") or scope.at("max", "min", "extreme") or not (cue or is_definite)
        if earlier.limit and earlier.dimensions and not is_another and not fragment.pronouns:
            support = support.doubting("Ranked the new groups in the place of the earlier ones.")
        is_held = all(field.output in earlier.dimensions for field in dimension.fields)
        attribute = dimension.fields[0].attributes[0]
        is_by_day = attribute.kind == "date" and not dimension.fields[0].part
        if is_by_day and not scope.at("day") and scope.score(attribute) < 0.9:
            support = support.doubting(f"Grouped by {attribute.name} for {fragment.quote(support.anchors)}.")
        is_of_rows = attribute.profile.unique and not attribute.path and fragment.says("narrows")
        is_counted = support.anchors.start == scope.at("count").end > 0 and not is_adverb
        if (is_asked or is_adverb) and (cue or not (is_held or is_of_rows)) and not is_counted:
            yield Edit(Stage.DIMENSION, support, partial(_grouped, setting, dimension))


def _order(query: Query) -> Top:
    """The query's own order, or else that of its measure."""
    if query.summary:
        raise Unfit("The earlier answer is one value, so there is nothing to rank.")
    if query.top and query.top.by.expression != RowNumber() and query.top.by not in query.dimensions:
        return query.top
    if query.dimensions and query.transform != "running total":
        return Top(MEASURED, True)
    raise Unfit("The earlier answer has nothing to rank by.")


def _ranked(setting: Setting, query: Query, *, descending: bool | None, limit: int | None, offset: int = 0) -> Query:
    if query.start and query.start.top and not query.dimensions:
        return replace(query, start=_ranked(setting, query.start, descending=descending, limit=limit, offset=offset))
    order = _order(query)
    top = Top(order.by, order.descending if descending is None else descending, limit, offset)
    is_named_only = limit and query.dimensions and not (query.limit or query.transform or query.measures[1:])
    return replace(query, top=top, shows="labels" if is_named_only else query.shows)


def _is_better_low(attribute: Attribute) -> bool:
    """A rank, a time or a count of faults is, but a rating is not."""
    return runs_backward(attribute.value, "best") and (attribute.kind != "level" or "bad" in attribute.profile.roles)


def _top_n(setting: Setting, top_n: TopN, query: Query) -> Query:
    fragment, limit, descending = setting.fragment, top_n.limit, top_n.descending
    if limit == 1 and not top_n.offset and not fragment.pronouns and not fragment.word("which", "who", "one"):
        limit = query.limit or 1
    if top_n.word in ("best", "worst"):
        by = query.measures[0] if query.measures else _order(query).by
        descending ^= any(map(_is_better_low, setting.attributes(by)))
    if top_n.cue in ("first", "last"):
        timed = [d for d in query.dimensions if setting.is_timed(d)]
        if timed and not query.top:
            return replace(query, top=Top(timed[0], descending, limit, top_n.offset))
        if not query.top:
            raise Unfit("The earlier answer has no order.")
        descending ^= query.top.descending
    return _ranked(setting, query, descending=descending, limit=limit, offset=top_n.offset)


def rankings(setting: Setting) -> Iterator[Edit]:
    """ "top 3", "and the lowest?", "who came second?", "make it 10", "sort from low to high"."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    ranked, sorts = partial(_ranked, setting), fragment.says("sorts", "upward", "downward")
    order = earlier.top or (earlier.start and earlier.start.top)
    for top_n in () if sorts else (*group_top_ns(scope), *top_ns(scope, "top", ("first", "last"))):
        is_against = top_n.is_backward or (top_n.word == "worst" and top_n.descending)
        if not is_against and top_n.cue != "nth" and not top_n.support.covered.overlaps(fragment.dropped):
            words = top_n.support.covered
            is_loose = top_n.cue in ("more", "less") or fragment.says("statistic") or words.overlaps(fragment.periods)
            support = top_n.support.adding(anchors=words, cost=0.3 * bool(is_loose))
            is_in_time = top_n.cue in ("first", "last") and any(map(setting.is_timed, earlier.dimensions))
            if top_n.cue == "first" and not is_in_time and words.end in fragment.says("time"):
                support = support.doubting(f"Took {fragment.quote(words)} as the earliest period of the table.")
            if not is_in_time:
                support = support.doubting(setting.doubt_of_a_superlative(words))
            judged = (*setting.attributes((earlier.measures, earlier.top)), *scope.mentioned)
            lasting = [
                a.name for a in judged if a.profile.roles & {"lasting", "bad"} == {"lasting"} and a.kind != "time"
            ]
            if top_n.word in ("best", "worst") and lasting:
                support = support.doubting(f"Took less {lasting[0]} to be better.")
            if top_n.cue == "last" and (earlier.limit or 0) > 1 and not fragment.pronouns:
                support = support.doubting("Took the last of all, and not the last of the earlier answer.")
            yield Edit(Stage.TOP, support, partial(_top_n, setting, top_n))
    for quantity in scope.linking.quantities:
        support, number = taking(quantity.positions, fragment.word("place"), 0.05), int(quantity.value)
        if quantity.form == "ordinal" and quantity.end not in fragment.says("time"):
            yield Edit(Stage.TOP, support, partial(ranked, descending=None, limit=1, offset=number - 1))
        elif quantity.is_count and order and quantity.positions - fragment.word("one"):
            yield Edit(Stage.TOP, support.adding(cost=-0.1), partial(ranked, descending=None, limit=number))
    if order and order.limit and (words := fragment.word("next")):
        count = next((q for q in scope.linking.quantities if q.is_count and q.start == words.end), None)
        limit, words = (int(count.value), words | count.positions) if count else (order.limit, words)
        apply = partial(ranked, descending=None, limit=limit, offset=order.offset + order.limit)
        yield Edit(Stage.TOP, taking(words), apply)
    if order and (words := fragment.says("reverse")):
        yield Edit(
            Stage.TOP, taking(words, cost=-0.1), partial(ranked, descending=not order.descending, limit=order.limit)
        )
    if (words := fragment.says("alphabetical")) and earlier.dimensions and not earlier.limit:
        top = Top(earlier.dimensions[0], bool(fragment.says("downward")))
        yield Edit(Stage.TOP, taking(words | sorts), partial(replace, top=top))
    elif sorts and not words:
        support = taking(sorts, scope.at("order", "between"))
        yield Edit(Stage.TOP, support, partial(ranked, descending=not fragment.says("upward"), limit=earlier.limit))
