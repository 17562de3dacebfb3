"""Edits for a number that comes with no column."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from tabletrace.follow_ups.filter_edits import SIGNS, filtered, leaves_a_range
from tabletrace.follow_ups.filters import tests_of
from tabletrace.follow_ups.formulas import GROUP_FIGURE, statistic_of, text_of
from tabletrace.follow_ups.fragment import CUT, FILTER, Edit, Setting
from tabletrace.follow_ups.outline import Having, Outline, Unclear
from tabletrace.follow_ups.scaffold import literal
from tabletrace.language.quantities import Bound
from tabletrace.lexicon.words import union
from tabletrace.plans.parsing import parse


def _compared(operand: str, bound: Bound, sign: str) -> str:
    low = literal(bound.quantity.value)
    test = f"BETWEEN {low} AND {literal(bound.upper.value)}" if bound.upper else f"{sign} {low}"
    return text_of(parse(f"{operand} {test}"))


def _having(bound: Bound, outline: Outline) -> Outline:
    if not outline.keys or outline.shows == "shares":
        raise Unclear("The earlier question has no groups to test.")
    if not outline.havings:
        return replace(outline, havings=(Having(outline.figures[0], _compared(GROUP_FIGURE, bound, bound.operator)),))
    *others, last = outline.havings
    sign = bound.operator if bound.cue else SIGNS.get(type(parse(last.test)), "=")
    return replace(outline, havings=(*others, replace(last, test=_compared(GROUP_FIGURE, bound, sign))))


def thresholds(setting: Setting) -> Iterator[Edit]:
    """ "over 200?", "make it 50": a number with no column is about what the earlier question compared or measured."""
    formulas, earlier, fragment = setting.formulas, setting.earlier, setting.fragment
    nodes = {test: parse(test) for test in tests_of(earlier, formulas)}
    tested = {t: n for t, n in nodes.items() if (n.args.get("low") or n.args.get("expression") or exp.Null()).is_number}
    tested = {t: n for t, n in tested.items() if not any(c.date for c in formulas.columns_in(t))}
    statistic = statistic_of(earlier.figures[0]) if earlier.figures else None
    measured = statistic[1] if statistic else earlier.cut.by.sql if earlier.cut and not earlier.figures else None
    for bound in fragment.bounds:
        said = bound.positions | bound.cue
        if bound.quantity.form in ("ordinal", "clock", "percent") or said & fragment.dropped:
            continue
        doubt = 0.6 * bool(bound.positions & fragment.periods and not bound.cue & setting.scope.at("more", "less"))
        is_comparison = bool(bound.cue or bound.upper)
        if earlier.havings or (earlier.keys and is_comparison):
            figure = (earlier.havings[-1].figure if earlier.havings else earlier.figures[0]).sql
            named = union(fragment.naming(profile, 0.3) for profile in formulas.columns_in(figure))
            covers = named | setting.scope.at("sum", "average") if statistic else named
            yield Edit(CUT, said, partial(_having, bound), doubt + 0.1 * bool(tested and not earlier.havings), covers)
        for operand in dict.fromkeys(text_of(node.this) for node in tested.values()):
            old = [test for test, node in tested.items() if text_of(node.this) == operand]
            sign = bound.operator if is_comparison else SIGNS.get(type(tested[old[0]]), "=")
            test = _compared(operand, bound, sign)
            out = [] if leaves_a_range(old, test) and not fragment.says("swaps") else old
            is_odd = (sign == "=") != isinstance(tested[old[0]], exp.EQ) or bool(earlier.havings)
            yield Edit(FILTER, said, partial(filtered, setting, out, (test,)), doubt + 0.1 + 0.3 * is_odd)
        if measured and is_comparison and not earlier.keys:
            note = f"Compared {formulas.name_of(measured)} with {fragment.quote(bound.positions)}."
            apply = partial(filtered, setting, [], (_compared(measured, bound, bound.operator),))
            yield Edit(FILTER, said, apply, doubt + 0.35, assumptions=(note,))
