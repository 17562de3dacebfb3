"""Edits of the rows that a query keeps: another value, one more filter, or one fewer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions.cells import flags, named_cells
from tabletrace.builtin.grammar.conditions.dates import years_of
from tabletrace.builtin.grammar.measures import share_of
from tabletrace.follow_ups.bounds import fullest_bounds, is_in_unit, may_be_of
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.periods import dated_by, in_context, relative_periods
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
from tabletrace.query.describing import words_for
from tabletrace.query.tree import Among, AnyOf, Between, Compare, During, Expression, IsBlank, Not, OneOf, Query
from tabletrace.query.walking import columns_in, find, rewritten
from tabletrace.views.attributes import Attribute

_OF_OTHER_ROWS = ("listed", "than row", "same")


def _related(query: Query, new: Expression) -> Among | None:
    """The query's own test of another table's rows, where a new predicate is about those too."""
    held = (test for test in map(affirmed, query.predicates) if isinstance(test, Among) and not test.is_settled)
    return next((test for test in held if isinstance(new, Among) and test.query.source == new.query.source), None)


def _is_meant(setting: Setting, condition: Condition, words: Positions) -> bool:
    """Whether the words are a filter at all, and not the 3 of "top 3" or the table of "how many deals"."""
    fragment, scope, kind = setting.fragment, setting.scope, condition.kind
    places = Positions.union(q.positions for q in scope.linking.quantities if q.form == "ordinal")
    places |= fragment.word("top", "bottom", "first", "last", "next").shifted(1)
    if kind in _OF_OTHER_ROWS or (kind.endswith(("equal", "compared")) and words.overlaps(places)):
        return False
    if kind == "semi" and words.within(fragment.tables):
        return bool(fragment.word("with", "have", "has"))
    bounds = [bound for bound in scope.linking.bounds if bound.positions.overlaps(words)]
    if kind.endswith(("equal", "compared")) and not condition.support.named:
        if not any(may_be_of(setting, bound, condition.attribute) for bound in bounds):
            return False
    if kind.endswith(("columns", "average")) and any(words.overlaps(bound.cue) for bound in scope.linking.bounds):
        return False  # In "over 20 kg", nothing is over the weight.
    if kind.startswith("not ") and words & scope.at("not") == fragment.word("but"):
        return bool(fragment.says("every", "everything") | fragment.word("anyone", "anybody", "anywhere"))
    if kind == "sign" and condition.support.covered.overlaps(fragment.says("every")):
        return not about(setting.earlier, condition.predicate)
    # "Over the last year" and "within 2024" are during it.
    if kind.endswith("dates") and condition.support.covered.overlaps(fragment.word("over", "within")):
        return False
    if condition.period and words.start - 1 in fragment.word("over", "under", "above", "below"):
        return condition.period.first.year in years_of(condition.attribute)
    said = condition.support.covered if kind == "anti" else words
    return not said.within(fragment.idle - fragment.dropped | scope.at("count", "not") - fragment.cells)


def _cost(setting: Setting, condition: Condition, words: Positions) -> float:
    """One on a column that the query tests already is the likelier, and one on a column that no word names less so."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    kind, support, attribute = condition.kind, condition.support, condition.attribute
    cost = -0.2 if about(earlier, condition.predicate) else 0.1 * len(attribute.path)
    cost += 0.5 * (IsBlank(attribute.expression) in earlier.predicates)
    cost -= 0.5 * bool(_related(earlier, condition.predicate) and words.overlaps(fragment.periods))
    cost += 0.4 * (kind.endswith(("cell", "either")) and not words.overlaps(fragment.cells | fragment.periods))
    # "June to August" is a range, and the "as of" of a column As Of is no bound.
    cost += 0.3 * bool(kind.endswith("either") and fragment.word("to", "through", "until", "between"))
    cost += 0.2 * (kind == "dates" and (support.covered - words).within(scope.linking.named))
    is_whole = any(bound.operator == "=" and bound.positions == words for bound in fullest_bounds(scope))
    cost += 0.3 * (kind == "equal" and not is_whole and attribute.kind not in ("year", "season", "id"))
    is_a_guess = kind.endswith(("equal", "compared")) and not support.named - scope.at("count")
    if is_a_guess and attribute.kind not in ("year", "season"):
        cost += 0.3 * (kind == "equal") + 0.4 * (not condition.mask.any())
        cost += 0.2 * ("revenue" not in attribute.profile.roles)
    return cost


def doubt_of_a_range(setting: Setting, new: Expression) -> str | None:
    """After "between 30 and 60", "over 40" may move one end or stand for both."""
    old = about(setting.earlier, new)
    is_a_range = any(isinstance(test, Between) for test in old) or sum(isinstance(test, Compare) for test in old) > 1
    is_unclear = is_a_range and isinstance(new, Compare) and not setting.fragment.says("narrows", "swaps")
    return "Replaced both ends of the earlier range." if is_unclear else None


def _doubt(setting: Setting, condition: Condition, words: Positions) -> str | None:
    """Where the column or the test is more than the words say."""
    scope, attribute, support = setting.scope, condition.attribute, condition.support
    known = setting.attributes((setting.earlier.predicates, setting.earlier.measures, setting.earlier.top))
    for use in (use for use in support.uses if use.role in ("equal", "compared", "against average")):
        is_usual = use.attribute.kind in ("year", "season", "id") or "revenue" in use.attribute.profile.roles
        is_stated = all(is_in_unit(scope, b, use.attribute) for b in fullest_bounds(scope) if b.positions == words)
        if not (use.mention or is_usual or use.attribute in known) or not is_stated:
            return f"Took {setting.fragment.quote(words)} to be about {use.attribute.name}."
    if condition.kind == "average" and setting.earlier.predicates and not setting.fragment.says("everything"):
        return f"Compared {attribute.name} with that of all the rows, and not only the earlier ones."
    if condition.period and words.start - 1 in setting.fragment.word("by"):
        return f"Took {setting.fragment.quote(words)} as that period alone, and not as the time up to it."
    is_loose = any(use.mention and use.mention.how != "exact" for use in support.uses)
    is_a_guess = {
        "sign": is_loose and not support.covered.overlaps(scope.at("negative", "zero", "positive", "not")),
        "blank": not (condition.mask.any() or support.covered.overlaps(setting.fragment.word("missing", "blank")))
        or not (support.settles or any(use.mention for use in support.uses)),
        "columns": words.overlaps(setting.fragment.word("less")) and not scope.at("than"),
    }
    if is_a_guess.get(condition.kind):
        return f"Took {setting.fragment.quote(words)} as {words_for(condition.predicate)}."
    return doubt_of_a_range(setting, condition.predicate)


def named_conditions(setting: Setting) -> Iterator[Condition]:
    """The planner's conditions that the words speak for, with periods as the earlier question makes them."""
    relative = list(relative_periods(setting))
    shifted = Positions.union(each.support.anchors for each in relative)
    for condition in setting.parts.conditions:
        words = condition.support.anchors or condition.support.named
        if _is_meant(setting, condition, words) and not words.within(shifted):
            support = condition.support.adding(anchors=words, cost=_cost(setting, condition, words))
            yield from in_context(setting, replace(condition, support=support.doubting(_doubt(setting, condition, words))))
    yield from relative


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
        kept += [test for test in old if any(each.period.has_year != new.period.has_year for each in find(test, During))]
        return tuple(test for test in old if test not in kept)
    return old


def refiltered(setting: Setting, new: Expression, displaced: Predicates, query: Query) -> Query:
    """With a new predicate, in the place of those that it stands in for."""
    check_one_sided(query, new)
    old = tuple(t for test in conjuncts(new) for t in replaced(setting, about(query, test), test))
    old = tuple(test for test in old if test in predicates_in(setting.earlier))
    is_added = setting.fragment.says("adds", "together")
    is_denied = any(isinstance(test, Not) and test.predicate == new for test in about(query, new))
    if is_added and (is_denied or (isinstance(new, Not) and not new.keeps_blanks and new.predicate in query.predicates)):
        return exchanged(query, about(query, new))  # The paid ones too, after the unpaid, are all.
    if is_added and len(old) == 1 and all(isinstance(test, OneOf | During | AnyOf) for test in (*old, new)):
        new = any_of((old[0], new))
    if isinstance(new, Not) and new.predicate in about(query, new):
        old = (new.predicate,)
    old += displaced
    return exchanged(query, old, conjuncts(new)) if old else narrowed(query, conjuncts(new))


def _filtered(setting: Setting, condition: Condition, query: Query) -> Query:
    fragment, new = setting.fragment, condition.predicate
    if (related := _related(query, new)) and isinstance(new, Among):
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
        if is_turned and not fragment.says("narrows", "swaps") - fragment.says("adds") and Not(predicate) not in setting.earlier.predicates:
            support = support.doubting(f"Kept only {fragment.quote(support.anchors)}, and did not leave it out too.")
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
    if len(tests := untimed(setting, query.predicates)) != 1:
        raise Unfit("It is not clear which rows are the rest.")
    return exchanged(query, tests, (negated(tests[0]),))


def ungrouped(query: Query) -> Query:
    return replace(query, dimensions=(), transform=None, having=(), top=None, shows="both", summary=None)


def _overall(setting: Setting, query: Query) -> Query:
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
        if words and (cue or words.overlaps(fragment.says("always"))):
            is_removed = bool(fragment.says("removes") and not noun and part in earlier.dimensions)
            apply = partial(_lifted, set(columns_in(part)), is_removed)
            support = taking(words, cue | noun | scope.at("by"), 0.2 * bool(fragment.word("whole", "entire", "full")) - 0.1)
            if isinstance(part, During) and part.period.has_year and (part.period.months % 12 or not part.period.months or not scope.at("year")):
                is_a_unit = words.overlaps(scope.at("year", "quarter", "month", "week"))
                support = support.doubting("Dropped the whole period, and not only a part of it." if is_a_unit else None)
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
