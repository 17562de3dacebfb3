"""Edits that add a filter, or put one in the place of another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from sqlglot import exp

from tabletrace.builtin.grammar.conditions import cells, composites, dates, numbers
from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.term_families import derived_terms
from tabletrace.follow_ups.filters import Tests, either, is_about_blanks, is_negative, negated, swapped, tests_of
from tabletrace.follow_ups.formulas import attribute_in, conjuncts, text_of
from tabletrace.follow_ups.fragment import FILTER, Edit, Setting
from tabletrace.follow_ups.outline import Match, Outline, Part, Unclear, Unsafe
from tabletrace.follow_ups.periods import days_of, in_context, is_recurring
from tabletrace.follow_ups.scaffold import LOOKED_UP
from tabletrace.lexicon.words import first_of
from tabletrace.plans.parsing import bare, parse
from tabletrace.views.fields import Attribute

_FAMILIES = (
    cells.named_cells, cells.text_matches, cells.flags, cells.blanks, dates.periods, dates.weekdays, numbers.signs,
    numbers.against_average, numbers.between_columns,
)  # fmt: skip
_MOST_CONDITIONS = 24
_WHOLES = ("all", "anything", "everything", "everyone", "everywhere")
SIGNS: dict[type, str] = {exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<=", exp.EQ: "="}


def conditions_of(scope: Scope) -> list[Condition]:
    found = [*(c for family in _FAMILIES for c in family(scope)), *numbers.comparisons(scope, derived_terms(scope))]
    found = scope.likeliest(c for c in found if not _is_a_guess(c))[:_MOST_CONDITIONS]
    # "June to August" is a range, and not a choice of two.
    ranges = [c.support.anchors for c in found if c.period and c.period.grain == "range"]
    found += [c for c in composites.alternatives(scope, found) if c.support.anchors not in ranges]
    # A follow-up's "but" only leads on, except in "all but".
    texts = scope.sentence.texts
    buts = sum(1 << at for at, text in enumerate(texts) if text == "but" and texts[at - 1] not in _WHOLES)
    return [*found, *(c for c in composites.negations(scope, found) if not c.support.anchors & buts)]


def _is_a_guess(condition: Condition) -> bool:
    """With no ranker to weigh them, an equal number or a blank needs a column that the words name."""
    uses, attribute = condition.support.uses, condition.attribute
    is_obvious = attribute.kind in ("year", "season") or "age" in attribute.profile.stems
    is_named = any(use.mention and use.mention.score >= 0.4 for use in uses)
    if condition.kind == "blank" and not attribute.profile.nodes.column.null_count:
        return not any(use.mention and use.mention.how == "exact" for use in uses)
    if condition.kind == "columns":
        return not all(use.mention for use in uses)
    if condition.kind == "compared":
        # Such a column is one whose range holds the number. It is dear, and so gets a low confidence.
        return not is_named and attribute.kind in ("id", "rank")
    return condition.kind in ("equal", "blank", "sign", "flag") and not (is_named or is_obvious)


def _sql(setting: Setting, condition: Condition) -> str:
    formulas, view, sql = setting.formulas, setting.scope.view, condition.sql
    if lookup := condition.lookup:
        figure = Part(lookup.name, formulas.adopted(lookup.aggregate, view))
        sql = sql.replace(LOOKED_UP, formulas.value(Outline(view, figures=(figure,))))
    return formulas.adopted(sql, view)


def _goes_with(one: Attribute, other: Attribute) -> bool:
    """Whether one column settles the other, as a city does its country."""
    known = (one.edges >= 0) & (other.edges >= 0)
    sizes = [len(np.unique(attribute.edges[known])) for attribute in (one, other)]
    pairs = len(np.unique(one.edges[known] * (other.edges.max(initial=0) + 1) + other.edges[known]))
    return min(sizes) > 1 and pairs == max(sizes)


def rivals(setting: Setting, test: str) -> list[str]:
    """The earlier tests that speak of the same thing."""
    formulas, columns = setting.formulas, setting.formulas.columns_in(test)
    same = (old for old in tests_of(setting.earlier, formulas) if formulas.columns_in(old) == columns)
    return [
        old for old in same if (is_recurring(old), is_about_blanks(old)) == (is_recurring(test), is_about_blanks(test))
    ]


def leaves_a_range(old: list[str], test: str) -> bool:
    """Whether two bounds face each other, as "over 10" and "under 50" do."""
    nodes = [bare(parse(each)) for each in (*old, test)]
    ends = {SIGNS.get(type(node), "=")[0]: text_of(node.expression) for node in nodes if type(node) in SIGNS}
    if len(nodes) != 2 or set(ends) != {">", "<"}:
        return False
    try:
        return float(ends[">"]) < float(ends["<"])
    except ValueError:
        return ends[">"] < ends["<"]


def _placings(setting: Setting, condition: Condition, test: str) -> Iterator[tuple[list[str], Tests, float]]:
    """The tests that a new one may push out, with what takes their place and the cost of that reading."""
    fragment, formulas, old = setting.fragment, setting.formulas, rivals(setting, test)
    kept = [each for each in old if is_negative(each) and condition.kind not in ("flag", "blank", "filled")]
    chosen = [each for each in old if each not in kept]
    swaps, narrows = fragment.says("swaps"), fragment.says("narrows")
    # The "including" of "and France, including returned orders" does not add France.
    elsewhere = 0 if condition.support.anchors & fragment.linking.waived else fragment.linking.waived
    if condition.kind.startswith("not "):
        # "Not Germany" after "Germany" would otherwise leave nothing.
        is_reversal = [negated(test)] == old
        yield (old if is_reversal else kept if swaps else []), (test,), 0.0
    elif (
        chosen
        and fragment.says("adds", "includes") & ~elsewhere
        and condition.kind in ("cell", "either", "period", "weekday", "equal")
    ):
        yield chosen, (either(tuple(chosen), test),), 0.0
    elif leaves_a_range(old, test):
        yield old, (test,), 0.0 if swaps else 0.2
        yield [], (test,), 0.2 if swaps else 0.0
    elif (
        (old and condition.kind in ("dates", "compared") and narrows and not swaps and _cuts_into(old, test))
        or (
            condition.period
            and not condition.period.has_year
            and old
            and _is_yearless(test)
            and not any(map(_is_yearless, old))
        )
        or (condition.period and condition.period.grain == "year" and old and all(map(_is_yearless, old)))
    ):
        yield [], (test,), 0.0
    elif old or condition.kind not in ("cell", "either"):
        yield old, (test,), 0.0
    else:
        named = [t for t in tests_of(setting.earlier, formulas) if _names_cells(setting, t)]
        others = {t: attribute_in(setting.scope.view, formulas.columns_in(t).pop()) for t in named}
        akin = [t for t, other in others.items() if other and _goes_with(condition.attribute, other)]
        if akin and not narrows:
            yield akin, (test,), 0.0
            return
        is_instead = bool(fragment.word("instead")) and not fragment.dropped and len(named) == 1
        yield from [(named, (test,), 0.0)] if is_instead else []
        yield [], (test,), 0.15 * is_instead


def _cuts_into(old: list[str], test: str) -> bool:
    """Whether the old tests keep a range, and the new one leaves some of it."""
    if days_of(old):
        return bool(days_of([*old, test])) or _is_yearless(test)
    return any(isinstance(parse(each), exp.Between) for each in old)


def _is_yearless(test: str) -> bool:
    return test.lower().startswith(("month(", "quarter(", "monthname(")) or "'%m-%d'" in test


def _names_cells(setting: Setting, test: str) -> bool:
    columns = setting.formulas.columns_in(test)
    is_text = len(columns) == 1 and next(iter(columns)).nodes.column.type == "text"
    return is_text and isinstance(parse(test), exp.EQ | exp.In)


def filtered(setting: Setting, old: list[str], new: Tests, outline: Outline) -> Outline:
    formulas, columns = setting.formulas, setting.formulas.columns_in(*new)
    if not old:
        compared = (p for figure in outline.figures for p in parse(figure.sql).find_all(exp.EQ, exp.In))
        if not is_negative(new[0]) and any(formulas.columns_in(text_of(p)) == columns for p in compared):
            raise Unsafe("The earlier figure tests that column itself.")
    added = set(tests_of(outline, formulas)) - set(tests_of(setting.earlier, formulas))
    taken = [
        test
        for test in added
        if formulas.columns_in(test) == columns and not is_negative(test) and not is_recurring(test)
    ]
    if old and taken and not leaves_a_range(taken, new[0]):
        raise Unclear("The follow-up gives one column two values.")
    outline = swapped(outline, formulas, set(old), tuple(each for test in new for each in conjuncts(parse(test))))
    node = parse(new[0])
    if outline.limit and isinstance(node, exp.EQ) and [key.sql for key in outline.keys] == [text_of(node.this)]:
        # After "which country sold most", "and France?" asks for France's figure.
        return replace(outline, keys=(), cut=None, havings=(), shows="both", summary=None)
    return outline


def _through_children(setting: Setting, condition: Condition, test: str) -> Iterator[Edit]:
    """A condition on a table that refers to the outline's: "only those with seafood", of orders."""
    formulas, view, support = setting.formulas, setting.scope.view, condition.support
    links = (link for a in view.attributes for link in a.path if link.parent_graph is setting.earlier.view.graph)
    if link := next(links, None):
        other = Outline(view, filters=(test,), columns=(formulas.column(link.child),))
        match = Match((formulas.column(link.parent),), other)
        note = f"Kept the rows of {setting.earlier.view.source} that have such a row in {view.source}."

        def apply(outline: Outline) -> Outline:
            if outline.view is view or formulas.is_contrast(outline):
                raise Unclear("That condition does not fit the earlier question.")
            return replace(outline, matches=(*outline.matches, match))

        yield Edit(
            FILTER, support.anchors, apply, support.cost + 0.4, support.covered, (*support.assumptions, note), True
        )


def _cost(setting: Setting, condition: Condition, is_known: bool) -> float:
    support, fragment = condition.support, setting.fragment
    is_uncued = condition.kind in ("sign", "filled") and not support.covered & ~support.anchors
    is_uncued &= not fragment.word("with", "have", "has", "had", "only", "got")
    is_denial = condition.kind == "flag" and support.cost >= 0.3 and condition.label == "no"
    cost = support.cost + 0.5 * (is_uncued or is_denial) + 0.15 * len(condition.attribute.path)
    if condition.kind == "compared" and not support.named:
        cost -= (
            0.25
            if "age" in condition.attribute.profile.stems
            else 0.1 * ("income" in condition.attribute.profile.roles)
        )
        is_known = False
    filtered = setting.formulas.columns_in(*tests_of(setting.earlier, setting.formulas))
    links = (link for profile in filtered for link in fragment.linking.cells.get(profile.nodes, ()))
    is_taken = any(link.extent == "whole" and link.positions & support.anchors for link in links)
    is_amount = bool(support.covered & ~support.anchors & setting.scope.at("more", "less"))
    if condition.period:
        is_chosen = setting.is_the_usual_date(condition.attribute)
        # "Orders from 2024" are of that year, unless the words go on with "onwards".
        is_source = (
            condition.kind == "dates"
            and support.covered & fragment.word("from")
            and condition.period.grain not in ("day", "range")
        )
        is_source = is_source and not fragment.word("on", "onward", "onwards")
        return (
            (0.1 if is_chosen else 0.2 if support.named & ~fragment.tables else 0.6)
            + 0.3 * bool(is_source)
            + 0.8 * is_amount
        )
    if (
        support.anchors & fragment.periods
        and not is_amount
        and not condition.attribute.day
        and condition.kind in ("equal", "compared")
    ):
        cost += 0.0 if setting.names(condition.attribute) and condition.attribute.kind != "id" else 0.6
    return max(cost - 0.3, 0.0) if is_known else cost + 0.15 + 0.2 * is_taken


def _subtracts(setting: Setting, old: list[str]) -> int:
    """After Germany, "minus France" takes one figure from another, since there are no such rows to leave out."""
    return setting.fragment.word("minus") * any(isinstance(parse(test), exp.EQ) for test in old)


def conditions(setting: Setting) -> Iterator[Edit]:
    """ "and for France?", "only 2024", "not the cancelled ones", "add Spain"."""
    fragment = setting.fragment
    for condition in conditions_of(setting.scope):
        support, sql = condition.support, _sql(setting, condition)
        if support.anchors & fragment.dropped or support.covered & ~support.anchors & fragment.word("top", "first"):
            continue
        old = rivals(setting, sql)
        if not old and support.anchors & fragment.linking.waived:
            yield Edit(FILTER, support.anchors, lambda outline: outline, 0.0, fragment.linking.waived)
            continue
        if support.anchors & _subtracts(setting, old):
            continue
        if not old and not attribute_in(setting.earlier.view, condition.attribute.profile):
            yield from _through_children(setting, condition, sql)
        cost = _cost(setting, condition, bool(old))
        covers = support.covered | fragment.says("includes") * bool(old)
        covers |= (fragment.says("every") | fragment.word("year")) if condition.period else 0
        readings = in_context(setting, condition) if condition.period else [(sql, 0.0, support.assumptions)]
        for test, extra, notes in readings:
            for out, new, more in _placings(setting, condition, test):
                apply = partial(filtered, setting, out, new)
                yield Edit(FILTER, support.anchors, apply, cost + extra + more, covers, notes)


def exclusions(setting: Setting) -> Iterator[Edit]:
    """ "take out the returns", "leave France out": words for removing, about rows and not about a filter."""
    fragment = setting.fragment
    cue = fragment.says("excludes") or fragment.word("take", "leave", "strip", "filter", "cut", "keep", "throw")
    cue = cue if fragment.says("excludes") else cue and fragment.word("out") and cue | fragment.word("out")
    for condition in conditions_of(setting.scope) if cue else ():
        support, test = condition.support, _sql(setting, condition)
        is_object = 0 < first_of(support.anchors) - first_of(cue) <= 6
        is_object &= not _subtracts(setting, rivals(setting, test))
        if is_object and not condition.kind.startswith("not ") and rivals(setting, test) != [test]:
            readings = in_context(setting, condition) if condition.period else [(test, 0.0, support.assumptions)]
            sql, _, notes = next(iter(readings))
            apply = partial(filtered, setting, [], (setting.opposite(sql),))
            cost = _cost(setting, condition, bool(rivals(setting, test))) - 0.2
            yield Edit(FILTER, support.anchors | cue, apply, cost, support.covered, notes)
