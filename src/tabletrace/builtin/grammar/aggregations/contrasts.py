"""Aggregations that set two entities or periods against each other."""

from collections.abc import Callable, Iterator

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Parts
from tabletrace.builtin.grammar.aggregations.pairs import (
    CLAIMS,
    DIFFERENCES,
    EQUAL,
    IN_TIME,
    PERCENTS,
    RATIOS,
    Form,
    Pair,
    pairs,
)
from tabletrace.builtin.grammar.durations import day_number
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope, runs_backward
from tabletrace.builtin.grammar.support import Support, compatible
from tabletrace.builtin.grammar.uses import polarity, support_for_date
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import call, compare, value
from tabletrace.query.comparisons import CHOICE
from tabletrace.query.tree import Comparison, Measured, Output, Query, RowNumber
from tabletrace.question import Operation
from tabletrace.views.attributes import Variable

_ORDERING = (*COMPARATIVES, *SUPERLATIVES, "first", "last", "before", "after", "won", "change", "fall")


def _contrast(parts: Parts, pair: Pair, measure: Measure, form: Form) -> Query:
    name = CHOICE if form.labels else form.name if form.gap is None else "gap"
    comparison = Comparison(name, pair.first.predicate, pair.second.predicate, tuple(map(value, form.labels)))
    claim = None if form.gap is None else Output("answer", compare(call("round", Measured(), 6), "=", form.gap))
    return parts.query(measures=(measure.output,), comparison=comparison, summary=claim)


def _orders(scope: Scope) -> Iterator[Measure]:
    """Which comes first: by the table's order, or by a date."""
    if scope.view.form == "table":
        position = Variable(
            "position", RowNumber(), "position", (scope.own[0],), "position", scope.view.everything.astype(float)
        )
        yield Measure.of("min", Support(cost=0.4, features=("contrast|position", "*contrast|position")), position)
    for attribute in scope.dates[:2]:
        if attribute.day and not attribute.number:
            support = support_for_date(scope, "contrasted", attribute.day).adding(covered=scope.at("elapsed"), cost=0.1)
            yield Measure.of("min", support, day_number(attribute.day))


def _sense(form: Form, pair: Pair) -> bool | None:
    """Whether the form looks for the higher figure; "from May to June" speaks of June."""
    if form in CLAIMS:
        return (form is CLAIMS[0]) != (pair.link == "to" and pair.order == "rising")
    return {"higher": True, "lower": False}.get(form.name)


def _plain_direction(scope: Scope, pair: Pair) -> bool | None:
    """Whether the question speaks of the higher figure, where one word settles that."""
    cues = scope.sentence.named(*_ORDERING)
    if len(cues) != 1 or scope.at("not") - pair.support.anchors:
        return None
    if cues[0].name in ("change", "fall") and pair.link == "to" and pair.order == "rising":
        return None if scope.sentence.word(cues[0].start).startswith(("chang", "improv")) else cues[0].name == "change"
    return {"more": True, "max": True, "less": False, "min": False}.get(cues[0].name)


def _as_a_part(scope: Scope, pair: Pair) -> Positions:
    """The "percent" of "York as a percent of Leeds", which can only divide the first by the second."""
    sentence = scope.sentence
    return Positions.union(
        said.positions
        for said in sentence.named("percent")
        if (sentence.word(sentence.before(said.start)), sentence.word(said.end)) == ("as", "of")
        and pair.first.attribute is pair.second.attribute
        and (pair.first.support.anchors < said.positions < pair.second.support.anchors)
    )


def _contrasts(
    parts: Parts, family: str, forms: Callable[[Pair], Iterator[tuple[Form, Positions]]]
) -> Iterator[Aggregation]:
    scope = parts.scope
    found = pairs(parts)
    measures = [m for m in parts.likeliest_measures(10) if m.function not in ("range", "deviation")] if found else []
    orders = list(_orders(scope))
    words = [scope.sentence.texts[cue.start] for cue in scope.sentence.named(*_ORDERING)[:2]]
    for pair in found:
        direction = _plain_direction(scope, pair)
        single = max(pair.first.mask.sum(), pair.second.mask.sum()) <= 1
        if scope.view.graph.sampled:
            single &= all(
                c.is_all_in_the_sample or (c.attribute.profile.unique and not c.attribute.path)
                for c in (pair.first, pair.second)
            )
        for measure in (*measures, *orders):
            if not compatible(pair.support, measure.support) or (
                single and measure.function in ("average", "max", "distinct")
            ):
                continue
            both = pair.support.joined(measure.support)
            for form, cue in forms(pair):
                if (form.unit or form in RATIOS) and measure in orders:
                    continue
                sense = _sense(form, pair)
                if None not in (sense, direction) and sense != direction and not runs_backward(measure.field, words[0]):
                    continue
                name = IN_TIME.get((form.name, pair.order), form.name)
                support = both.adding(
                    f"*contrast|{name}",
                    f"contrast|{name}|{pair.order}|{pair.link}",
                    f"contrast|{measure.shape}|single={single}",
                    *(f"contrast|{name}|{word}|{pair.link}" for word in words),
                    *(polarity(measure.field, words[0], sense) if words and sense is not None else ()),
                    covered=cue,
                )
                support = support.settling(_as_a_part(scope, pair)) if form.name == "percentage" else support
                query = _contrast(parts, pair, measure, form)
                operation: Operation = "arithmetic" if form.unit or form in RATIOS else "comparison"
                yield Aggregation(
                    family,
                    f"{family} {measure.shape}",
                    operation,
                    support,
                    query,
                    subject=pair.first.attribute,
                )


def choices(parts: Parts) -> Iterator[Aggregation]:
    """ "which has the larger EBITDA, Walmart or Costco", "did he finish before or after Edwards"."""
    scope = parts.scope
    opposites = scope.sentence.opposites()
    cue = scope.at(*_ORDERING) | (scope.at("or_less", "or_more") if opposites else NOWHERE)

    def forms(pair: Pair) -> Iterator[tuple[Form, Positions]]:
        first, second = pair.first.label, pair.second.label
        if first is not None and second is not None:
            yield from ((Form("higher", (first, second)), cue), (Form("lower", (second, first)), cue))
        for one, other in opposites:
            yield from ((Form(f"{one} is higher", (one, other)), cue), (Form(f"{other} is higher", (other, one)), cue))

    yield from (
        _contrasts(parts, "choice", forms)
        if scope.at("or", "between") or opposites or (cue and scope.at("plus"))
        else ()
    )


def differences(parts: Parts) -> Iterator[Aggregation]:
    """ "how much more does Ikura cost than Tofu", "growth from 2017 to 2018"."""
    scope = parts.scope
    cue = (
        scope.at("difference", "change", "fall")
        | scope.at("subtracted") & scope.at("less").when(not scope.at("than"))
        | scope.at(*COMPARATIVES, "before", "after").when(scope.at("count", "sum", "percent", "elapsed"))
    )
    cue |= scope.at("between").when(scope.at("elapsed", "count"))
    percent = scope.at("percent", "rate") | scope.at("change").when("growth" in scope.sentence.texts)

    def forms(_: Pair) -> Iterator[tuple[Form, Positions]]:
        yield from (
            (form, cue | scope.at("count", "sum"))
            for form in (DIFFERENCES[:1] if "minus" in scope.sentence.texts else DIFFERENCES)
            if cue
        )
        yield from ((form, cue | percent) for form in PERCENTS if percent)
        yield from ((form, cue | scope.at("ratio", "product")) for form in RATIOS if scope.at("ratio", "product"))

    yield from _contrasts(parts, "difference", forms) if cue or percent or scope.at("ratio", "product") else ()


def contrast_claims(parts: Parts) -> Iterator[Aggregation]:
    """ "were there more flights in January than in March", "Peru has 2 more medals than Chile"."""
    scope = parts.scope
    cue = scope.at(*_ORDERING)
    gaps = [
        q
        for q in scope.linking.quantities
        if q.form != "year" and (scope.at("difference") or scope.sentence.cue_after(q.end, _ORDERING, 2))
    ]

    def forms(pair: Pair) -> Iterator[tuple[Form, Positions]]:
        yield from ((form, cue) for form in CLAIMS if cue)
        if scope.at("same"):
            yield EQUAL, scope.at("same")
        for gap in (gap for gap in gaps[:2] if not gap.positions.overlaps(pair.support.anchors)):
            yield Form("is the gap", gap=gap.value), cue | scope.at("difference") | gap.positions

    yield from _contrasts(parts, "contrast claim", forms) if cue or scope.at("same", "difference") else ()
