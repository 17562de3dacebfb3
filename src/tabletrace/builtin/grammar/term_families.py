"""The families that propose derived terms."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import permutations

import numpy as np

from tabletrace.builtin.grammar.durations import elapsed, years_between
from tabletrace.builtin.grammar.lateness import days_late
from tabletrace.builtin.grammar.scaled_ratios import scaled_terms
from tabletrace.builtin.grammar.scope import COMPARATIVES, Scope
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.support import Support, Use
from tabletrace.builtin.grammar.targets import gap_sizes
from tabletrace.builtin.grammar.term import Term, derived
from tabletrace.language.linking.formulas import Formula
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.lists import units
from tabletrace.tables.graph import Floats
from tabletrace.views.fields import Field

_NOT_MEASURES = ("id", "flag", "month")
_PERCENT = frozenset({"pct", "percent", "percentag", "%"})
_ADDABLE = ("amount", "count", "level", "period amount")


def _times(first: Field, second: Field) -> tuple[str, Floats]:
    """The engine scales a percentage when it multiplies, but not one that only its header calls a percentage."""
    sql, numbers = f"{first.sql} * {second.sql}", first.numbers * second.numbers
    for field in (first, second):
        profile = field.attributes[0].profile
        if profile.nodes.column.unit == "%":
            numbers = numbers / 100
        elif _PERCENT & set(profile.stems) and np.nanmax(field.numbers, initial=0) > 1:
            sql, numbers = f"{sql} / 100", numbers / 100
    return sql, numbers


def _with_role(scope: Scope, role: str) -> list[Field]:
    found = [a for a in scope.attributes if role in a.profile.roles and a.is_numeric and a.kind not in _NOT_MEASURES]
    found = [a for a in found if role != "quantity" or not a.profile.roles & {"price", "cost", "discount"}]
    found = [a for a in found if not a.path or scope.score(a) > 0.7 or all(other.path for other in found)]
    return [a.value for a in sorted(found, key=lambda a: (len(a.path), -scope.score(a)))[:2]]


def _discounted(scope: Scope, gross: Term) -> Iterator[Term]:
    assert gross.support
    for discount in _with_role(scope, "discount")[:1]:
        column, highest = discount.attributes[0].profile.nodes.column, np.nanmax(discount.numbers, initial=0)
        if column.unit != "%" and highest > 1 and not _PERCENT & set(discount.attributes[0].profile.stems):
            continue
        scale = 100 if column.unit == "%" or highest > 1 else 1
        share = f"coalesce({discount.sql}, 0)" if column.null_count else discount.sql
        sql = f"{gross.field.sql} * (1 - {share}{' / 100' if scale == 100 and column.unit != '%' else ''})"
        support = gross.support.joined(scope.use("discount", discount, unnamed_cost=0.1))
        support = support.adding(
            f"net|cue={bool(scope.at('net'))}|gross={bool(scope.at('gross'))}", covered=scope.at("net")
        )
        support = support.assuming(None if scope.at("net") else f"Took the amount after {discount.name}.")
        yield derived(
            "net amount",
            "net amount",
            sql,
            gross.field.numbers * (1 - np.nan_to_num(discount.numbers) / scale),
            support,
        )


def amounts(scope: Scope) -> Iterator[Term]:
    """ "revenue", where the table has a price and a quantity."""
    said = scope.linking.role_words("revenue") | scope.at("net", "gross")
    ready = any("income" in a.profile.roles and "price" not in a.profile.roles and a.is_numeric for a in scope.own)
    pairs = [(p, q) for p in _with_role(scope, "price") for q in _with_role(scope, "quantity")]
    for price, quantity in pairs if said or scope.at("product") else ():
        if price.attributes[0].path and quantity.attributes[0].path:
            continue
        support = scope.use("price", price, unnamed_cost=0.05).joined(
            scope.use("quantity", quantity, unnamed_cost=0.05)
        )
        support = support.adding(
            f"*amount|has own={ready}", covered=said - scope.at("net") | scope.at("product"), cost=0.2 * ready
        )
        support = support.assuming(
            None if scope.at("product") else f"Computed the amount as {price.name} × {quantity.name}."
        )
        gross = derived("amount", "amount", *_times(price, quantity), support)
        assert gross.support
        yield from _discounted(scope, gross)
        before = scope.sentence.named("gross")
        yield Term(
            gross.field,
            gross.support.adding(
                covered=scope.at("gross") | (scope.linking.role_words("discount") if before else NOWHERE)
            ),
        )


def named_pairs(scope: Scope) -> Iterator[tuple[Field, Field, Support]]:
    """Two named number columns in either order, with features for the words between them."""
    named = [
        a
        for a in scope.mentioned
        if scope.is_a_measure(a)
        and a.kind not in _NOT_MEASURES
        and not a.kind.startswith("numbered")
        and scope.score(a) >= 0.3
    ][:4]
    for first, second in permutations(named, 2):
        assert first.number
        assert second.number
        left, right = scope.use("first term", first.number), scope.use("second term", second.number)
        if left.named & right.named in (left.named, right.named):
            continue
        yield first.number, second.number, left.joined(right)


def pair_features(scope: Scope, name: str, support: Support) -> tuple[str, ...]:
    left, right = (use.mention for use in support.uses[:2])
    assert left
    assert right
    forward = left.start < right.start
    between = range(min(left.end, right.end), max(left.start, right.start))
    words = [f"{name}|forward={forward}|between={scope.form(at)}" for at in between if len(between) <= 4]
    return (f"*{name}|forward={forward}", f"{name}|gap={min(len(between), 5)}", *words)


def _against_the_trend(scope: Scope, first: Field, second: Field) -> bool:
    """Whether the difference is growth, where the question ranks by the biggest drop between two period columns."""
    is_growth = first.kind == second.kind == "period amount" and first.attributes[0].index > second.attributes[0].index
    return is_growth and bool(scope.at("fall") and scope.at("max"))


def _added(fields: Sequence[Field]) -> tuple[str, Floats]:
    """A blank adds nothing, where in SQL it would make the row's whole sum blank."""
    parts = (f"coalesce({f.sql}, 0)" if f.attributes[0].profile.nodes.column.null_count else f.sql for f in fields)
    return f"({' + '.join(parts)})", np.nansum([field.numbers for field in fields], axis=0)


def arithmetic(scope: Scope) -> Iterator[Term]:
    """ "price times quantity", "budget minus actual", "market cap to EBITDA", "percent below the high"."""
    minus = scope.at("difference", "change", "fall", "subtracted") or scope.at(*COMPARATIVES).when(
        scope.at("wh", "percent")
    )
    percent = scope.at("percent", "share", "rate")
    relative = percent | minus if percent and minus else NOWHERE
    above, below = relative.when(not scope.at("less")), relative.when(not scope.at("more", "change"))
    with np.errstate(all="ignore"):
        for a, b, pair in named_pairs(scope):
            x, y, first = a.numbers, b.numbers, pair.uses[0].mention
            is_forward = bool(first and first.start == pair.named.start)
            inside = Positions.span(pair.named.start, pair.named.end).when(is_forward)
            forms = (
                ("product", "×", scope.at("product") & inside, *_times(a, b)),
                ("sum", "+", scope.at("plus") & inside, *_added((a, b))),
                ("difference", "−", minus.when(not _against_the_trend(scope, a, b)), f"({a.sql} - {b.sql})", x - y),
                ("ratio", "/", scope.at("ratio"), f"({a.sql} / {b.sql})", x / y),
                ("percentage", "as % of", percent, f"(100 * {a.sql} / {b.sql})", 100 * x / y),
                ("percent above", "% above", above, f"(100 * ({a.sql} - {b.sql}) / {b.sql})", 100 * (x - y) / y),
                ("percent below", "% below", below, f"(100 * ({b.sql} - {a.sql}) / {b.sql})", 100 * (y - x) / y),
            )
            for kind, sign, cue, sql, numbers in forms:
                if cue:
                    support = pair.adding(*pair_features(scope, kind, pair), covered=cue, cost=0.15)
                    unit = "%" if kind.startswith("percent") else None
                    yield derived(kind, f"{a.name} {sign} {b.name}", sql, numbers, support, unit)


def long_sums(scope: Scope) -> Iterator[Term]:
    """ "fares, tips and tolls together"."""
    named = [a for a in scope.mentioned if a.is_numeric and a.kind in _ADDABLE and scope.score(a) >= 0.7]
    uses = [scope.use("second term", attribute.value) for attribute in named]
    said = Positions.union(use.named for use in uses)
    if len(named) > 2 and scope.at("plus") and len(said) == sum(len(use.named) for use in uses):
        support = reduce(Support.joined, uses[1:], scope.use("first term", named[0].value))
        support = support.adding("*sum|forward=True", covered=scope.at("plus"), cost=0.15)
        sql, numbers = _added([attribute.value for attribute in named])
        yield derived("sum", " + ".join(attribute.name for attribute in named), sql, numbers, support)


def formula_support(scope: Scope, formula: Formula) -> Support:
    top, bottom = formula.top, formula.bottom
    uses = scope.use("first term", top, unnamed_cost=0).joined(scope.use("second term", bottom, unnamed_cost=0))
    said = scope.sentence.quote(formula.positions)
    support = Support(uses.covered | scope.at("percent", "ratio"), features=("formula",), uses=uses.uses)
    return support.adding(anchors=formula.positions).assuming(f'Computed "{said}" as {top.name} / {bottom.name}.')


def known_ratios(scope: Scope) -> Iterator[Term]:
    """ "the campaign with the best click-through rate"."""
    for formula in scope.formulas:
        top, bottom = formula.top, formula.bottom
        kind, scale, unit = ("percentage", 100, "%") if formula.is_percentage else ("ratio", 1, None)
        sql = f"({'100 * ' * formula.is_percentage}{top.sql} / {bottom.sql})"
        numbers = scale * top.numbers / np.where(bottom.numbers == 0, np.nan, bottom.numbers)
        yield derived(
            kind, scope.sentence.quote(formula.positions), sql, numbers, formula_support(scope, formula), unit
        )


def conversions(scope: Scope) -> Iterator[Term]:
    """ "the length in minutes", where it is kept in seconds."""
    for at, text in enumerate(scope.sentence.texts):
        family, size = units().get(text, ("", 0))
        if family not in ("time", "length", "mass") or scope.sentence.word(at - 1) != "in":
            continue
        measures = [f for f in scope.measure_fields() if (unit := f.attributes[0].profile.unit) and unit[0] == family]
        kept = {field: field.attributes[0].profile.unit[1] for field in measures if field.attributes[0].profile.unit}
        for field, own in kept.items() if size not in kept.values() else ():
            if field.attributes[0].kind != "time":
                support = scope.use("measured", field).adding(anchors=Positions.at(at))
                support = support.assuming(f"Converted {field.name} to {text}.")
                sql = f"({field.sql} * {literal(own)} / {literal(size)})"
                yield derived("converted", f"{field.name} in {text}", sql, field.numbers * own / size, support, text)


def profits(scope: Scope) -> Iterator[Term]:
    """ "profit", where the table has takings and costs."""
    said = scope.linking.role_words("profit")
    if not said or any("profit" in a.profile.roles for a in scope.attributes):
        return
    for cost in _with_role(scope, "cost")[:1]:
        for income in (f for f in _with_role(scope, "income") if "cost" not in f.attributes[0].profile.roles):
            support = scope.use("income", income, unnamed_cost=0.05).joined(scope.use("cost", cost, unnamed_cost=0.05))
            name, sql, numbers = cost.name, cost.sql, cost.numbers
            if "unit" in cost.attributes[0].profile.stems and "price" not in income.attributes[0].profile.roles:
                # The takings are those of the whole row, so the cost must be too.
                if not (quantity := next(iter(_with_role(scope, "quantity")), None)):
                    continue
                support = support._replace(uses=(*support.uses, Use("quantity", quantity, None)))
                name, (sql, numbers) = f"{cost.name} × {quantity.name}", _times(cost, quantity)
            support = support.adding(covered=said).assuming(f"Computed the profit as {income.name} − {name}.")
            yield derived("profit", "profit", f"({income.sql} - {sql})", income.numbers - numbers, support)


def margins(scope: Scope) -> Iterator[Term]:
    """ "won by the most points", where a score is written 3-1."""
    cue = scope.at("difference", "spread") | scope.at("by").when(scope.at("won", "lost"))
    for attribute in (a for a in scope.own if a.kind in ("score", "season")):
        first, second = attribute.number, attribute.second_number
        if first and second:
            use = scope.use("paired", first, unnamed_cost=0.2)
            if cue or (attribute.kind == "season" and scope.at("elapsed", "max", "min", "year")):
                sql, numbers = f"abs({first.sql} - {second.sql})", np.abs(first.numbers - second.numbers)
                yield derived(
                    f"{attribute.kind} gap", f"gap in {attribute.name}", sql, numbers, use.adding(covered=cue)
                )
            if attribute.kind == "score" and (attribute in scope.mentioned or scope.at("sum")):
                sql, numbers = f"({first.sql} + {second.sql})", first.numbers + second.numbers
                yield derived("score total", f"total of {attribute.name}", sql, numbers, use.adding(cost=0.2))


_FAMILIES = (
    amounts,
    arithmetic,
    long_sums,
    known_ratios,
    conversions,
    profits,
    elapsed,
    years_between,
    margins,
    days_late,
    gap_sizes,
    scaled_terms,
)


def derived_terms(scope: Scope) -> list[Term]:
    return [term for family in _FAMILIES for term in family(scope)]
