"""The families that propose derived terms."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import permutations

from tabletrace.builtin.grammar.condition import MIDDLES, looked_up
from tabletrace.builtin.grammar.durations import elapsed, years_between
from tabletrace.builtin.grammar.entities import named_document
from tabletrace.builtin.grammar.lateness import days_late
from tabletrace.builtin.grammar.row_measures import RowMeasure, derived
from tabletrace.builtin.grammar.scaled_ratios import scaled_terms
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope
from tabletrace.builtin.grammar.support import Support, Use
from tabletrace.builtin.grammar.targets import gap_sizes
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.language.linking.formulas import Formula
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.lists import MEASURED_FAMILIES, unit_called, units
from tabletrace.query.building import added, arithmetic, call, percent_change, percentage, value
from tabletrace.query.tree import Expression
from tabletrace.views.attributes import Variable
from tabletrace.views.period_headers import period_header

_NOT_MEASURES = ("id", "flag", "month")
_PERCENT = frozenset({"pct", "percent", "percentag", "%"})
_ADDABLE = ("amount", "count", "level", "period amount")


def _times(first: Variable, second: Variable) -> Expression:
    """The engine scales a percentage when it multiplies, but not one that only its header calls a percentage."""
    product = arithmetic(first.expression, "*", second.expression)
    for field in (first, second):
        profile = field.attributes[0].profile
        if profile.nodes.column.unit != "%" and _PERCENT & set(profile.stems) and field.highest > 1:
            product = arithmetic(product, "/", 100)
    return product


def _or_zero(field: Variable) -> Expression:
    """A blank adds or takes away nothing, where in SQL it would make the row's whole result blank."""
    has_blanks = field.attributes[0].profile.nodes.column.null_count
    return call("coalesce", field.expression, 0) if has_blanks else field.expression


def _with_role(scope: Scope, role: str) -> list[Variable]:
    found = [a for a in scope.attributes if role in a.profile.roles and a.is_numeric and a.kind not in _NOT_MEASURES]
    found = [a for a in found if role != "quantity" or not a.profile.roles & {"price", "cost", "discount"}]
    found = [a for a in found if not a.path or scope.score(a) > 0.7 or all(other.path for other in found)]
    return [a.value for a in sorted(found, key=lambda a: (len(a.path), -scope.score(a)))[:2]]


def _discounted(scope: Scope, gross: RowMeasure) -> Iterator[RowMeasure]:
    assert gross.support
    for discount in _with_role(scope, "discount")[:1]:
        column, highest = discount.attributes[0].profile.nodes.column, discount.highest
        if column.unit != "%" and highest > 1 and not _PERCENT & set(discount.attributes[0].profile.stems):
            continue
        share = arithmetic(_or_zero(discount), "/", 100) if highest > 1 and column.unit != "%" else _or_zero(discount)
        net = arithmetic(gross.field.expression, "*", arithmetic(1, "-", share))
        support = gross.support.joined(support_for(scope, "discount", discount, unnamed_cost=0.1))
        support = support.adding(
            f"net|cue={bool(scope.at('net'))}|gross={bool(scope.at('gross'))}", covered=scope.at("net")
        )
        support = support.assuming(None if scope.at("net") else f"Took the amount after {discount.name}.")
        yield derived(scope, "net amount", "net amount", net, support)


def amounts(scope: Scope) -> Iterator[RowMeasure]:
    """ "revenue", where the table has a price and a quantity."""
    said = scope.linking.role_words("revenue") | scope.at("net", "gross")
    ready = any("income" in a.profile.roles and "price" not in a.profile.roles and a.is_numeric for a in scope.own)
    pairs = [(p, q) for p in _with_role(scope, "price") for q in _with_role(scope, "quantity")]
    is_sized = not ready and named_document(scope) and scope.at(*SUPERLATIVES, "average")
    for price, quantity in pairs if said or is_sized or scope.at("product") else ():
        if price.attributes[0].path and quantity.attributes[0].path:
            continue
        support = support_for(scope, "price", price, unnamed_cost=0.05).joined(
            support_for(scope, "quantity", quantity, unnamed_cost=0.05)
        )
        support = support.adding(
            f"*amount|has own={ready}", covered=said - scope.at("net") | scope.at("product"), cost=0.2 * ready
        )
        support = support.assuming(
            None if scope.at("product") else f"Computed the amount as {price.name} × {quantity.name}."
        )
        # A unit cost has no total of its own, so "total cost" is that of the units.
        is_total_cost = price.is_repeated and scope.at("sum") and support.uses[0].mention
        support = (
            support.settling(support.uses[0].mention.positions)
            if is_total_cost and support.uses[0].mention
            else support
        )
        gross = derived(
            scope,
            "amount",
            "cost" if "cost" in price.attributes[0].profile.roles else "amount",
            _times(price, quantity),
            support,
        )
        assert gross.support
        yield from _discounted(scope, gross)
        before = scope.sentence.named("gross")
        yield RowMeasure(
            gross.field,
            gross.support.adding(
                covered=scope.at("gross") | (scope.linking.role_words("discount") if before else NOWHERE)
            ),
        )


def named_pairs(scope: Scope) -> Iterator[tuple[Variable, Variable, Support]]:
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
        left, right = support_for(scope, "first term", first.number), support_for(scope, "second term", second.number)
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


def _against_the_trend(scope: Scope, first: Variable, second: Variable) -> bool:
    """Whether the difference is growth, where the question ranks by the biggest drop between two period columns."""
    is_growth = first.kind == second.kind == "period amount" and first.attributes[0].index > second.attributes[0].index
    return is_growth and bool(scope.at("fall") and scope.at("max"))


def two_columns(scope: Scope) -> Iterator[RowMeasure]:
    """ "price times quantity", "budget minus actual", "market cap to EBITDA", "percent below the high"."""
    minus = scope.at("difference", "change", "fall", "subtracted") or scope.at(*COMPARATIVES).when(
        scope.at("wh", "percent")
    )
    percent = scope.at("percent", "share", "rate")
    relative = percent | minus if percent and minus else NOWHERE
    above, below = relative.when(not scope.at("less")), relative.when(not scope.at("more", "change"))
    for a, b, pair in named_pairs(scope):
        x, y, first = a.expression, b.expression, pair.uses[0].mention
        is_forward = bool(first and first.start == pair.named.start)
        inside = Positions.span(pair.named.start, pair.named.end).when(is_forward)
        # Between the columns of two periods, a percent change is from the earlier one.
        periods = [period_header(field.name) for field in (a, b)]
        is_growth = all(periods) and a.attributes[0].index > b.attributes[0].index and scope.at("change") and percent
        forms = (
            ("product", "×", scope.at("product") & inside, _times(a, b)),
            ("sum", "+", scope.at("plus") & inside, added(map(_or_zero, (a, b)))),
            ("difference", "−", minus.when(not _against_the_trend(scope, a, b)), arithmetic(x, "-", y)),
            ("ratio", "/", scope.at("ratio"), arithmetic(x, "/", y)),
            ("percentage", "as % of", percent, percentage(x, y)),
            ("percent above", "% above", above, percent_change(y, x)),
            ("percent below", "% below", below, percentage(arithmetic(y, "-", x), call("abs", y))),
        )
        for kind, sign, cue, expression in (form for form in forms if form[2]):
            support = pair.adding(*pair_features(scope, kind, pair), covered=cue, cost=0.15)
            support = support.settling(percent) if is_growth and kind == "percent above" else support
            unit = "%" if kind.startswith("percent") else None
            yield derived(scope, kind, f"{a.name} {sign} {b.name}", expression, support, unit)


def long_sums(scope: Scope) -> Iterator[RowMeasure]:
    """ "fares, tips and tolls together"."""
    named = [a for a in scope.mentioned if a.is_numeric and a.kind in _ADDABLE and scope.score(a) >= 0.7]
    uses = [support_for(scope, "second term", attribute.value) for attribute in named]
    said = Positions.union(use.named for use in uses)
    if len(named) > 2 and scope.at("plus") and len(said) == sum(len(use.named) for use in uses):
        support = reduce(Support.joined, uses[1:], support_for(scope, "first term", named[0].value))
        support = support.adding("*sum|forward=True", covered=scope.at("plus"), cost=0.15)
        total = added(_or_zero(attribute.value) for attribute in named)
        yield derived(scope, "sum", " + ".join(attribute.name for attribute in named), total, support)


def formula_support(scope: Scope, formula: Formula) -> Support:
    top, bottom = formula.top, formula.bottom
    uses = support_for(scope, "first term", top, unnamed_cost=0).joined(
        support_for(scope, "second term", bottom, unnamed_cost=0)
    )
    said = scope.sentence.quote(formula.positions)
    support = Support(uses.covered | scope.at("percent", "ratio"), features=("formula",), uses=uses.uses)
    return support.adding(anchors=formula.positions).assuming(f'Computed "{said}" as {top.name} / {bottom.name}.')


def known_ratios(scope: Scope) -> Iterator[RowMeasure]:
    """ "the campaign with the best click-through rate"."""
    for formula in scope.formulas:
        top, bottom = formula.top.expression, formula.bottom.expression
        kind, unit = ("percentage", "%") if formula.is_percentage else ("ratio", None)
        ratio = percentage(top, bottom) if unit else arithmetic(top, "/", bottom)
        yield derived(
            scope, kind, scope.sentence.quote(formula.positions), ratio, formula_support(scope, formula), unit
        )


def conversions(scope: Scope) -> Iterator[RowMeasure]:
    """ "the length in minutes", where it is kept in seconds."""
    for at, text in enumerate(scope.sentence.texts):
        family, size = (unit_called if scope.sentence.word(at - 1) == "in" else units().get)(text) or ("", 0)
        is_a_name = any(
            m.start == at for a in scope.mentioned if a.measure and a.measure.unit_column for m in scope.mentions[a]
        )
        is_sure = scope.sentence.word(at - 1) in ("in", "many") or is_a_name
        is_of_a_number = any(quantity.end == at for quantity in scope.linking.quantities)
        if family not in MEASURED_FAMILIES or is_of_a_number or not (is_sure or text.endswith("s")):
            continue
        measures = [f for f in scope.measure_fields() if (unit := f.attributes[0].profile.unit) and unit[0] == family]
        kept = {field: field.attributes[0].profile.unit[1] for field in measures if field.attributes[0].profile.unit}
        is_at_hand = [field for field, own in kept.items() if own == size]
        for field, own in kept.items():
            is_better_named = all(scope.score(field.attributes[0]) > scope.score(f.attributes[0]) for f in is_at_hand)
            if field.attributes[0].kind != "time" and is_better_named:
                context = scope.context("unit", Positions.at(at))
                support = support_for(scope, "measured", field).adding(*context, anchors=Positions.at(at))
                support = support.assuming(f"Converted {field.name} to {text}.")
                converted = arithmetic(arithmetic(field.expression, "*", own), "/", size)
                yield derived(
                    scope,
                    "converted" if is_sure else "perhaps converted",
                    f"{field.name} in {text}",
                    converted,
                    support,
                    text,
                )


def profits(scope: Scope) -> Iterator[RowMeasure]:
    """ "profit", where the table has takings and costs."""
    said = scope.linking.role_words("profit")
    if not said or any("profit" in a.profile.roles for a in scope.attributes):
        return
    costs = _with_role(scope, "cost")
    for cost in costs[:1]:
        others = [each.name for each in costs[1:] if not each.attributes[0].path]
        for income in (f for f in _with_role(scope, "income") if "cost" not in f.attributes[0].profile.roles):
            support = support_for(scope, "income", income, unnamed_cost=0.05).joined(
                support_for(scope, "cost", cost, unnamed_cost=0.05)
            )
            name, spent = cost.name, cost.expression
            if "unit" in cost.attributes[0].profile.stems and "price" not in income.attributes[0].profile.roles:
                # The takings are those of the whole row, so the cost must be too.
                if not (quantity := next(iter(_with_role(scope, "quantity")), None)):
                    continue
                support = support._replace(uses=(*support.uses, Use("quantity", quantity, None)))
                name, spent = f"{cost.name} × {quantity.name}", _times(cost, quantity)
            support = support.adding(covered=said).assuming(f"Computed the profit as {income.name} − {name}.")
            support = support.doubting(f"The profit takes no account of {others[0]}." if others else None)
            yield derived(scope, "profit", "profit", arithmetic(income.expression, "-", spent), support)


def margins(scope: Scope) -> Iterator[RowMeasure]:
    """ "won by the most points", where a score is written 3-1."""
    cue = scope.at("difference", "spread") | scope.at("by").when(scope.at("won", "lost"))
    for attribute in (a for a in scope.own if a.kind in ("score", "season")):
        first, second = attribute.number, attribute.second_number
        if first and second:
            use = support_for(scope, "paired", first, unnamed_cost=0.2)
            if cue or (attribute.kind == "season" and scope.at("elapsed", "max", "min", "year")):
                gap = call("abs", arithmetic(first.expression, "-", second.expression))
                yield derived(scope, f"{attribute.kind} gap", f"gap in {attribute.name}", gap, use.adding(covered=cue))
            if attribute.kind == "score" and (attribute in scope.mentioned or scope.at("sum")):
                total = added((first.expression, second.expression))
                yield derived(scope, "score total", f"total of {attribute.name}", total, use.adding(cost=0.2))


def sizes(scope: Scope) -> Iterator[RowMeasure]:
    """ "the longest title", "reviews of over 50 words", "how many tags"."""
    prose = [a for a in scope.own if a.kind == "long" and a not in scope.mentioned][:2]
    for attribute in (
        a for a in (*scope.mentioned[:6], *prose) if a.is_text and not (a.profile.date or a.profile.truth)
    ):
        is_worded = attribute.kind in ("long", "name", "category", "code", "numbered name", "numbered category")
        counts = scope.at(
            "count", "rows", *SUPERLATIVES, *COMPARATIVES, "at_least", "at_most", "equal", "average", "only"
        )
        cues = {
            "items": counts.when(attribute.profile.holds_lists),
            "words": (scope.at("words") - scope.linking.named).when(is_worded),
            "characters": (scope.at("characters") - scope.linking.named).when(is_worded),
        }
        for unit, cue in ((unit, cue) for unit, cue in cues.items() if cue):
            field = attribute.size(unit)
            covered = (cue - scope.at(*SUPERLATIVES, *COMPARATIVES)).when(unit != "items") | scope.at("count")
            support = support_for(scope, "sized", field).adding(
                f"*size|{unit}", f"size|{unit}|{attribute.kind}", covered=covered
            )
            yield RowMeasure(replace(field, kind=unit), support.adding(cost=0.1))


def distances(scope: Scope) -> Iterator[RowMeasure]:
    """ "the price closest to 20", "nearest the average age"."""
    for cue in [cue for cue in scope.sentence.named("nearest") if cue.start not in scope.linking.named][:1]:
        later = [q for q in scope.linking.quantities if 0 <= q.start - cue.end <= 4][:1]
        for field in scope.measure_fields(0)[:3]:
            marks: list[tuple[Expression, Positions]] = [(value(q.value), q.positions) for q in later]
            for function in (each for each in MIDDLES if scope.at(each).since(cue.end)):
                marks.append((looked_up(scope, function, field.output), scope.at(function)))
            for mark, words in marks:
                gap = call("abs", arithmetic(field.expression, "-", mark))
                support = support_for(scope, "sorted", field).adding("nearest").settling(words)
                yield derived(
                    scope, "distance", f"distance of {field.name} from {scope.sentence.quote(words)}", gap, support
                )


_FAMILIES = (
    sizes,
    distances,
    amounts,
    two_columns,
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


def derived_terms(scope: Scope) -> list[RowMeasure]:
    return [term for family in _FAMILIES for term in family(scope)]
