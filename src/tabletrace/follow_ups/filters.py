"""Edits of the rows that a query keeps: another value, one more filter, or one fewer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions.cells import flags, named_cells
from tabletrace.builtin.grammar.measures import share_of
from tabletrace.follow_ups.conditions import named_conditions, related_test
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.periods import dated_by
from tabletrace.follow_ups.predicates import (
    Predicates,
    about,
    affirmed,
    are_apart,
    check_one_sided,
    exchanged,
    narrowed,
    predicates_in,
    subject_of,
    without,
)
from tabletrace.language.positions import Positions
from tabletrace.query.building import any_of, conjuncts, negated
from tabletrace.query.tree import Among, AnyOf, Between, Compare, During, Expression, Not, OneOf, Query
from tabletrace.query.walking import columns_in, find, rewritten
from tabletrace.views.attributes import Attribute


def _settles(one: Attribute, other: Attribute) -> bool:
    """Whether each value of one goes with a single value of the other, as a city does with its country."""
    (first, labels), (second, others) = one.value.coded, other.value.coded
    known = (first < len(labels)) & (second < len(others))
    return len(np.unique(first[known] * (len(others) + 1) + second[known])) == len(np.unique(first[known]))


def _displaced(setting: Setting, query: Query, condition: Condition) -> Iterator[Expression]:
    """Tests of another column that no row can meet along with the condition: Berlin, for "and France?"."""
    for test in (test for test in query.predicates if isinstance(test, OneOf) and condition.kind == "cell"):
        held, new = setting.scope.view.attribute_of(test.subject), condition.attribute
        is_kin = held and held is not new and (_settles(held, new) or _settles(new, held))
        if is_kin and not (setting.scope.preview.mask(test) & condition.mask).any():
            yield test


def replaced(setting: Setting, old: Predicates, new: Expression) -> Predicates:
    """Those of the predicates on its subject that a new one takes the place of."""
    fragment = setting.fragment
    is_narrowing = fragment.says("narrows") and not fragment.says("swaps")
    if isinstance(new, Not) and isinstance(new.predicate, Compare):
        return () if is_narrowing else old
    if isinstance(new, Not):
        if fragment.says("swaps") and all(isinstance(test, Not) for test in old):
            return old
        # Nothing of Tampa is in Denver, so "except Denver" is about all the cities.
        return tuple(test for test in old if are_apart(test, new.predicate))
    if isinstance(new, Compare) and is_narrowing:
        kept = [test for test in old if not isinstance(test, Compare) or test.operator[0] != new.operator[0]]
        return tuple(test for test in old if test not in kept or are_apart(test, new))
    if isinstance(new, During):
        is_open = not (new.period.first and new.period.last)
        kept = [test for test in old if isinstance(test, Not) or (is_open and is_narrowing)]
        kept += [
            test for test in old if any(each.period.has_year != new.period.has_year for each in find(test, During))
        ]
        return tuple(test for test in old if test not in kept)
    return old


def _undropped(setting: Setting, test: Expression) -> list[Expression]:
    """What stays of a list of values or periods, where the words name some that are to go: "instead of France"."""
    members = list(test.predicates) if isinstance(test, AnyOf) else []
    members += [replace(test, values=(each,)) for each in test.values] if isinstance(test, OneOf) else []
    named = (c for c in setting.parts.conditions if c.support.anchors.overlaps(setting.fragment.dropped))
    dropped = {dated_by(test, affirmed(condition.predicate)) for condition in named}
    return [each for each in members if each not in dropped] if dropped.intersection(members) else []


def refiltered(setting: Setting, new: Expression, displaced: Predicates, query: Query) -> Query:
    """With a new predicate, in the place of those that it stands in for."""
    check_one_sided(query, new)
    old = tuple(t for test in conjuncts(new) for t in replaced(setting, about(query, test), test))
    old = tuple(test for test in old if test in predicates_in(setting.earlier))
    is_added = setting.fragment.says("adds", "together")
    is_denied = any(isinstance(test, Not) and test.predicate == new for test in about(query, new))
    if is_added and (
        is_denied or (isinstance(new, Not) and not new.keeps_blanks and new.predicate in query.predicates)
    ):
        return exchanged(query, about(query, new))  # The paid ones too, after the unpaid, are all.
    if is_added and len(old) == 1 and all(isinstance(test, OneOf | During | AnyOf) for test in (*old, new)):
        new = any_of((old[0], new))
    elif len(old) == 1 and (rest := _undropped(setting, old[0])):
        new = any_of((*rest, new))
    if isinstance(new, Not) and new.predicate in about(query, new):
        old = (new.predicate,)
    old += displaced
    return exchanged(query, old, conjuncts(new)) if old else narrowed(query, conjuncts(new))


def _filtered(setting: Setting, condition: Condition, query: Query) -> Query:
    fragment, new = setting.fragment, condition.predicate
    if (related := related_test(query, new)) and isinstance(new, Among):
        kept = without(related.query, partial(about, new.query))
        merged = replace(related, query=narrowed(kept, dated_by(related.query, new.query.predicates)))
        return rewritten(query, lambda node: merged if node == related else None)
    is_grouped = [each.expression for each in query.dimensions] == [condition.attribute.expression]
    if is_grouped and query.transform == "share" and isinstance(new, OneOf):
        if len(new.values) > 1 or query.summary:
            raise Unfit("The shares of some groups may be of their own total, or of that of all the groups.")
        return replace(ungrouped(query), measures=(share_of(query.measures[0], new),))
    displaced = () if fragment.says("narrows") or query.shift else tuple(_displaced(setting, query, condition))
    query = refiltered(setting, new, displaced, query)
    if is_grouped and query.limit and isinstance(new, OneOf) and len(new.values) == 1:
        return replace(query, dimensions=(), top=None, shows="both")
    return query


def filters(setting: Setting) -> Iterator[Edit]:
    """ "and for France?", "only 2024", "leave Spain out", "phone instead of Germany"."""
    fragment = setting.fragment
    out = fragment.says("excludes") | fragment.word("leave", "take", "filter", "out").when(fragment.word("out"))
    is_filtered = not all(map(setting.is_timed, setting.earlier.predicates))
    instead = (fragment.word("instead") - fragment.says("replaces")).when(is_filtered)
    for condition in named_conditions(setting):
        support, predicate = condition.support, condition.predicate
        is_held = affirmed(predicate) in about(setting.earlier, predicate)
        if support.anchors.overlaps(fragment.dropped):
            if is_held and not isinstance(predicate, Not):
                yield Edit(Stage.SHOW, taking(support.anchors, cost=-0.1), partial(exchanged, old=(predicate,)))
            continue
        if is_held and (words := fragment.says("removes")) and not isinstance(predicate, Not):
            covered = fragment.says("restriction")
            yield Edit(
                Stage.WIDEN,
                support.adding(anchors=words, covered=covered, cost=-0.05),
                partial(exchanged, old=(predicate,)),
            )
        is_turned = condition.kind == "cell" and any(isinstance(t, Not) for t in about(setting.earlier, predicate))
        is_alone = fragment.says("narrows", "swaps") - fragment.says("adds") - fragment.word("instead")
        if Not(predicate) in setting.earlier.predicates and not fragment.word("with") | fragment.says("adds"):
            is_turned = False
        if is_turned and not is_alone:
            support = support.doubting(
                f"Kept only {fragment.quote(support.anchors)}, though the earlier question left values out."
            )
        is_another = not (condition.period or about(setting.earlier, predicate)) and support.covered.end in instead
        if is_another and not any(_displaced(setting, setting.earlier, condition)):
            support = support.doubting("Kept the earlier filters too.")
        if not fragment.says("includes").before(support.anchors.start):
            yield Edit(Stage.FILTER, support, partial(_filtered, setting, condition), condition)
        if out and not isinstance(predicate, Not) and support.anchors.end not in fragment.says("restriction"):
            others = replace(condition, kind="not", predicate=Not(predicate))
            yield Edit(Stage.FILTER, support.adding(anchors=out), partial(_filtered, setting, others), others)


def _included(new: Expression, query: Query) -> Query:
    for test in about(query, new):
        inner = affirmed(test)
        if not (isinstance(inner, OneOf) and isinstance(new, OneOf)):
            query = exchanged(query, (test,))
        elif isinstance(test, Not):
            rest = tuple(each for each in inner.values if each not in new.values)
            query = exchanged(query, (test,), (Not(replace(inner, values=rest)),) if rest else ())
        else:
            query = exchanged(query, (test,), (any_of((test, new)),))
    return query


def inclusions(setting: Setting) -> Iterator[Edit]:
    """ "include the returned ones again"."""
    fragment = setting.fragment
    if cue := fragment.says("includes") | fragment.linking.waived:
        for condition in (*named_cells(setting.scope), *flags(setting.scope)):
            support = condition.support.adding(anchors=condition.support.named, covered=cue, cost=-0.1)
            yield Edit(Stage.WIDEN, support, partial(_included, condition.predicate))


def untimed(setting: Setting, tests: Predicates) -> Predicates:
    """Those that are no periods, if there are any. A period is the usual backdrop of a share or of "the rest"."""
    return tuple(test for test in tests if not setting.is_timed(test)) or tests


def _the_rest(setting: Setting, query: Query) -> Query:
    if len(tests := untimed(setting, query.predicates)) != 1 or query.picks:
        raise Unfit("It is not clear which rows are the rest.")
    return exchanged(query, tests, (negated(tests[0]),))


def ungrouped(query: Query) -> Query:
    return replace(query, dimensions=(), transform=None, having=(), top=None, shows="both", summary=None)


def _overall(setting: Setting, query: Query) -> Query:
    keys = [each.expression for each in query.dimensions]
    if of_groups := tuple(t for t in query.predicates if isinstance(t, OneOf) and t.subject in keys):
        return exchanged(query, of_groups)
    if query.dimensions and not query.picks:
        return ungrouped(query)
    if not query.predicates:
        return ungrouped(query) if query.dimensions else query
    return exchanged(query, untimed(setting, query.predicates))


def _lifted(columns: set[object], is_removed: bool, query: Query) -> Query:
    wider = without(query, lambda test: columns & set(columns_in(test)))
    kept = tuple(dimension for dimension in query.dimensions if not columns & set(columns_in(dimension)))
    if kept == query.dimensions or (wider != query and not is_removed):
        return wider
    return replace(query, dimensions=kept) if kept else ungrouped(query)


def widenings(setting: Setting) -> Iterator[Edit]:
    """ "across all countries", "drop the year filter", "and overall?", "and the rest?"."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    tests, noun = tuple(predicates_in(earlier)), fragment.says("restriction")
    cue = fragment.says("every", "removes")
    for part in (*tests, *earlier.dimensions) if cue or fragment.says("always") else ():
        words = setting.naming(part) - fragment.tables.when(any(a.day for a in setting.attributes(part)))
        if setting.is_timed(part):
            words |= fragment.says("time", "always") - fragment.periods
        elif not words and (kin := [a for a in scope.mentioned for b in setting.attributes(part) if _settles(b, a)]):
            words = setting.naming(kin[0].expression)
        # "Without media" and "no discount" are filters of their own.
        is_a_denial = cue == fragment.word("no", "without") and not (
            noun or setting.is_timed(part) or part in earlier.dimensions
        )
        if words and not is_a_denial and (cue or words.overlaps(fragment.says("always"))):
            is_removed = bool(fragment.says("removes") and not noun and part in earlier.dimensions)
            apply = partial(_lifted, set(columns_in(part)), is_removed)
            support = taking(
                words, cue | noun | scope.at("by"), 0.2 * bool(fragment.word("whole", "entire", "full")) - 0.1
            )
            if (
                isinstance(part, During)
                and part.period.has_year
                and (part.period.months % 12 or not part.period.months or not scope.at("year"))
            ):
                is_a_unit = words.overlaps(scope.at("year", "quarter", "month", "week"))
                support = support.doubting(
                    "Dropped the whole period, and not only a part of it." if is_a_unit else None
                )
            yield Edit(Stage.WIDEN, support, apply)
    if cue and noun:
        is_one = len({subject_of(test) for test in tests}) == 1 or fragment.says("every") or fragment.word("filters")
        limits = [test for test in tests if any(find(test, Compare)) or isinstance(test, Between)]
        gone = tests if is_one else tuple(limits) if fragment.word("threshold", "cutoff", "limit") else ()
        yield Edit(Stage.WIDEN, taking(cue | noun, cost=0.1), lambda q: exchanged(replace(q, having=()), gone))
    if words := fragment.says("ungroups"):
        yield Edit(Stage.WIDEN, taking(words), ungrouped)
    if words := fragment.says("everything").when(not scope.at("not")):
        yield Edit(Stage.WIDEN, taking(words, cost=0.05), partial(_overall, setting))
    denial = scope.at("not") & Positions.at(len(fragment.tokens) - 1)
    other = fragment.word("other") & setting.naming(earlier.predicates).shifted(-1)
    if words := fragment.says("others") | denial | other | setting.naming(earlier.predicates).when(other):
        yield Edit(Stage.WIDEN, taking(words), partial(_the_rest, setting))
