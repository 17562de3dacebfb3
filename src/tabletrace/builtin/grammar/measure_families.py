"""The families that propose measures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.durations import day_number
from tabletrace.builtin.grammar.entities import holds_kinds, named_document
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.other_tables import across_tables
from tabletrace.builtin.grammar.row_measure_families import formula_support, named_pairs, pair_features
from tabletrace.builtin.grammar.row_measures import RowMeasure
from tabletrace.builtin.grammar.scaled_ratios import scaled_measures
from tabletrace.builtin.grammar.scope import COMPARATIVES, SUPERLATIVES, Scope, runs_backward
from tabletrace.builtin.grammar.support import Support, compatible, in_turn
from tabletrace.builtin.grammar.targets import attainments, gap_totals
from tabletrace.builtin.grammar.uses import polarity, support_for, support_for_date
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import arithmetic
from tabletrace.query.tree import Function
from tabletrace.views.attributes import Attribute, Variable
from tabletrace.views.profile import MEASURE_KINDS

_MOST_SHARES = 6
_EXTREMES: tuple[Function, ...] = ("max", "min")
_ADDED_UP = (*MEASURE_KINDS, "period amount", "period value")
_PERIODS = ("day", "week", "month", "quarter", "year", "rows")


def _counted(scope: Scope) -> Iterator[tuple[Attribute, str]]:
    """The columns that are named where the thing counted would stand, each with how near it is to the cue."""
    numbers = Positions.union(bound.positions for bound in scope.linking.bounds if bound.cue)
    cues = scope.at("count", "distinct", *SUPERLATIVES, *COMPARATIVES, "percent", "share", "average") | numbers
    for attribute in scope.mentioned[:6]:
        places = [scope.distance(mention, scope.at("count") or cues) for mention in scope.mentions[attribute]]
        near = [place for place in ("follows 0", "follows 1", "precedes 0", "follows 2", "same") if place in places]
        if near and attribute.kind not in ("flag", "percent"):
            yield attribute, near[0]


def counts(scope: Scope) -> Iterator[Measure]:
    """ "how many orders", "how many different customers"."""
    cue, table = scope.at("count"), scope.table_mention
    covered = cue | scope.at("rows") | scope.at("sum")
    features = [
        f"count|table {scope.distance(table, cue or scope.at(*SUPERLATIVES, *COMPARATIVES)) if table else None}"
    ]
    for found in scope.sentence.named("count")[:1] or scope.sentence.named(*SUPERLATIVES, *COMPARATIVES)[:1]:
        features += [
            f"count|of={scope.form(found.end)}",
            f"count|{found.name}|of={scope.shape(found.end)} {scope.shape(found.end + 1)}",
        ]
    if named_document(scope):
        features.append(f"*count|documents|cue={bool(cue)}")
    if scope.view.is_series:
        features.append(f"count|series|cue={bool(cue)}|of periods={bool(scope.at(*_PERIODS))}")
    counted, nouns = list(_counted(scope)), NOWHERE
    for attribute, near in counted[:2]:
        mention, one_each = scope.mentions[attribute][0], attribute.profile.unique and not attribute.path
        features.append(f"count|{near}|{attribute.kind}|one each={one_each}|clear={mention.score >= 0.7}")
        # In a long table, rows are seldom what is meant by the name of a column that repeats.
        is_a_kind = attribute.kind == "category" and mention.score == 1 and scope.view.graph.row_count > 100
        if attribute.kind not in _ADDED_UP and near != "follows 2" and not is_a_kind and mention.quality != "part hint":
            nouns |= mention.positions
    nouns |= Positions.union(
        m.positions for a in scope.own if a.kind in ("id", "code") and a.profile.unique for m in scope.mentions[a][:1]
    )
    nouns |= (named_document(scope) or (None, NOWHERE))[1]
    yield Measure("count", Support(covered | nouns, cost=0.0 if cue else 0.15, features=tuple(features)))
    named = [(attribute, "asked") for attribute in scope.mentioned[:2] if scope.at("distinct")]
    if scope.at("distinct") and scope.strays and not counted:
        kinds = (a for a in scope.own if a.is_text and not a.profile.unique and a not in scope.mentioned)
        named += [(attribute, "stray") for attribute in sorted(kinds, key=scope.remoteness)[:4]]
    for attribute, near in dict([*named, *counted]).items():
        repeats = (not attribute.is_numeric or attribute.kind in ("id", "year")) and (
            attribute.profile.nodes.counts.max(initial=0) > 1 or not attribute.profile.unique or attribute.path
        )
        if (repeats and not holds_kinds(scope, attribute)) or scope.at("distinct"):
            support = support_for(scope, "distinct", attribute.value).adding(
                f"distinct|{near}", covered=covered | scope.at("distinct")
            )
            yield Measure.of("distinct", support, attribute.value)


def day_counts(scope: Scope) -> Iterator[Measure]:
    """ "on how many different days"."""
    days = scope.at("day") - scope.linking.named
    for attribute in scope.dates[:2] if scope.at("count") and days.since(scope.at("count").start) else ():
        if attribute.day and attribute.kind == "date":
            support = support_for_date(scope, "distinct", attribute.day, days).adding(
                "*distinct days", *scope.context("days", days), covered=scope.at("count", "distinct") | days
            )
            yield Measure.of("distinct", support, attribute.day)


def _names_a_holder(scope: Scope, position: int) -> bool:
    """Whether a text column is named here, as the page is in "most visited page": then no figure is asked for."""
    named = (
        scope.mentions[a][0] for a in scope.mentioned if not a.is_numeric and a.kind != "number text" and not a.day
    )
    return any(m.start == position and m.score >= 0.7 and m.end not in scope.linking.best_cells for m in named)


def _flow_words(scope: Scope) -> Positions:
    """In "net inflow" and "net, credits less debits", the sides are what is netted."""
    sides = scope.linking.role_words("inflow") | scope.linking.role_words("outflow") | scope.at("difference", "less")
    return sides.when(scope.at("net"))


def _present(scope: Scope) -> Positions:
    return Positions.of(at for at, text in enumerate(scope.sentence.texts) if text in ("today", "now"))


def _as_it_adds_up(scope: Scope, function: Any, support: Support, field: Variable, cue: Positions) -> Measure:
    if function == "range":
        return Measure.range(support, field)
    if document := named_document(scope):
        support = support.adding(covered=document[1])
    measure, additivity = Measure.of(function, support, field), field.attributes[0].additivity
    if len(field.attributes) > 1:
        return measure
    if field.attributes[0].is_signed and function == "sum":
        return replace(measure, support=support.adding(covered=scope.at("net") | _flow_words(scope)))
    if additivity == "snapshot" and function == "sum":
        return replace(measure, support=support.adding(covered=scope.at("first", "last") | _present(scope)))
    if additivity == "ratio" and (function == "sum" or (function == "average" and (not cue or scope.at("sum")))):
        # Unless its mean is asked for, a rate of many rows is the ratio of their totals.
        overall = replace(Measure.of("sum", support, field).output, name=field.name)
        return replace(measure, output=overall, support=support.adding(covered=scope.at("sum")))
    return measure


def _reaching_over(support: Support, cue: Positions, others: Positions) -> Support:
    """A function's word mostly belongs to the first measure that is named after it."""
    earlier = cue.before(support.named.start) if support.named else NOWHERE
    is_skipped = earlier and others.overlaps(Positions.span(earlier.end, support.named.start))
    return support.adding("measure|skips another", cost=0.3) if is_skipped else support


def aggregates(scope: Scope, terms: Sequence[RowMeasure]) -> Iterator[Measure]:
    """ "total freight", "average age", "the worst delay"."""
    extremes = scope.at(*SUPERLATIVES, "first", "last")
    cues: dict[Any, Positions] = {
        "sum": scope.at("sum", "count"),
        "average": scope.at("average"),
        "median": scope.at("median"),
        "deviation": scope.at("deviation"),
        "range": (scope.at("spread") or (extremes and scope.at("difference")))
        and scope.at("spread", "difference") | extremes,
    }
    for term in (*map(RowMeasure, scope.measure_fields(3 + 2 * bool(scope.strays))), *terms):
        use, kind = term.support_as(scope, "measured"), term.field.kind
        holder = _names_a_holder(scope, use.named.end)
        mention = use.uses[0].mention if term.support is None else None
        others = Positions.union(m.positions for a in scope.mentioned if a.is_numeric for m in scope.mentions[a])
        others &= scope.linking.named - use.covered - scope.support.covered
        # The litres per 100 km of many trips is a ratio of totals, and no total or average of ratios.
        adds_up = not (term.field.is_repeated or kind == "id" or (kind == "ratio" and use.settles))
        for function, cue in cues.items() if adds_up else ():
            if (
                cue
                or function == "sum"
                or (function == "average" and (use.named or term.support) and not scope.at("count", "median"))
            ):
                near = scope.distance(mention, cue) if mention else None
                stems = term.field.attributes[0].profile.stems[:3] if term.support is None else ()
                support = use.adding(
                    f"{function}|{kind}|cue={bool(cue)}",
                    f"{function}|cue {near}",
                    f"{function}|series={scope.view.is_series}|count={bool(scope.at('count'))}|{kind}",
                    *(f"{function}|header={stem}|cue={bool(cue)}" for stem in stems),
                    covered=cue,
                    cost=0.0 if cue else 0.1 if function == "sum" else 0.3,
                )
                yield _as_it_adds_up(scope, function, _reaching_over(support, cue, others), term.field, cue)
        is_meant = use.named or term.support or not any(a.is_numeric for a in scope.mentioned)
        for cue_found in scope.sentence.named(*SUPERLATIVES)[:3] if is_meant else ():
            word = scope.sentence.texts[cue_found.start]
            for function in _EXTREMES:
                near = scope.distance(mention, cue_found.positions) if mention else None
                features = (
                    f"extreme|{near}",
                    f"extreme|{kind}",
                    *polarity(term.field, word, function == "max"),
                    *scope.context("extreme", cue_found.positions),
                )
                backward = cue_found.name not in (function, "extreme")
                if (backward and not runs_backward(term.field, word)) or (holder and cue_found.end in use.named):
                    continue
                support = use.adding(*features, anchors=cue_found.positions, cost=0.1 + 0.4 * backward)
                yield Measure.of(function, _reaching_over(support, cue_found.positions, others), term.field)


def date_spans(scope: Scope) -> Iterator[Measure]:
    """ "days between the first and the last order"."""
    texts, first, last = (
        scope.sentence.texts,
        scope.at("first"),
        scope.at("last") - Positions.union(scope.relative_periods),
    )
    if not (first and last and ("days" in texts or scope.sentence.asks == "how long") and scope.at("between")):
        return
    for attribute in (a for a in scope.dates[:3] if a.kind in ("date", "date text")):
        assert attribute.day
        days = replace(day_number(attribute.day), name=attribute.name, unit="days")
        support = support_for_date(scope, "measured", attribute.day).settling(first | last)
        yield Measure.range(support.adding(covered=scope.at("elapsed", "between", "count", "difference")), days)


def defined(scope: Scope) -> Iterator[Measure]:
    """A user's measure over rows, such as `sum(profit) / sum(sales)`."""
    for attribute in scope.view.attributes:
        if attribute.profile.is_aggregate and scope.mentions[attribute]:
            support = support_for(scope, "measured", attribute.value).adding(
                "sum|amount|cue=True", covered=scope.at("sum", "average", "percent")
            )
            yield Measure("defined", support, attribute.value.output, (attribute.value,))


def ratios(scope: Scope) -> Iterator[Measure]:
    """ "impressions divided by visits", "tax as a percentage of sales"."""
    cues = {"ratio": scope.at("ratio"), "percentage": scope.at("percent", "share", "rate")}
    for top, bottom, pair in named_pairs(scope) if any(cues.values()) else ():
        for function, cue in cues.items():
            if cue and not (top.is_repeated or bottom.is_repeated):
                support = pair.adding(*pair_features(scope, f"total {function}", pair), covered=cue | scope.at("sum"))
                yield Measure.ratio(support, top, bottom, unit="%" if function == "percentage" else None)


def known_ratios(scope: Scope) -> Iterator[Measure]:
    """ "click-through rate", where the table has clicks and impressions."""
    for found in scope.formulas:
        support = formula_support(scope, found).adding(covered=scope.at("sum", "average"))
        yield Measure.ratio(support, found.top, found.bottom, unit="%" if found.is_percentage else None)


def shares(scope: Scope, conditions: Sequence[Condition], wholes: Sequence[Measure]) -> Iterator[Measure]:
    """ "what percent of revenue comes from members", "attrition rate"."""
    cue = scope.at("percent", "share", "rate")
    parts = [c for c in conditions if (c.is_plain or c.kind == "average") and c.support.anchors - cue]
    # "percent of revenue" is a share of an amount, where "percent of orders" is one of rows.
    amounts = (m for a in scope.mentioned if a.kind in _ADDED_UP for m in scope.mentions[a])
    measures = Positions.union(m.positions for m in amounts if scope.distance(m, cue) in ("follows 1", "follows 2"))
    measures -= scope.support.covered
    parts = in_turn(scope.likeliest(parts), lambda part: part.support.anchors)
    for part in parts[:_MOST_SHARES] if cue else ():
        anchors = part.support.anchors
        later = sum(
            1 for c in parts[:_MOST_SHARES] if c.support.anchors > anchors and not c.support.anchors.overlaps(anchors)
        )
        support = part.support.adding(
            f"share|{part.kind}|last={later == 0}|after cue={anchors > cue}",
            *scope.context("share part", anchors),
            covered=cue,
        )
        names_one_row = part.kind == "cell" and part.attribute.profile.unique and part.mask.sum() == 1
        of_money = (measures - support.covered).overlaps(scope.linking.role_words("income"))
        is_rate = cue == scope.at("rate")
        for whole in (w for w in wholes if (not is_rate if w.function == "sum" else not (names_one_row or of_money))):
            is_apart = not whole.support.named.overlaps(support.covered)
            fits = {"count": True, "distinct": is_apart, "sum": is_apart and whole.support.cost < 0.6}
            if fits.get(whole.function) and compatible(support, whole.support):
                about = f"share|{whole.function}|of a figure={bool(measures - support.covered)}"
                yield whole.share(part, support.joined(whole.support).adding(about))


def with_operands(scope: Scope, wholes: Sequence[Measure]) -> Iterator[Measure]:
    """ "revenue times 1.2"."""
    for operator, number, words in scope.operands if len(scope.operands) == 1 else ():
        for whole in (whole for whole in wholes if whole.support.named and whole.support.named.end <= words.start):
            name, expression = (
                f"{whole.output.name} {operator} {number:g}",
                arithmetic(whole.expression, operator, number),
            )
            output = replace(whole.output, name=name, expression=expression)
            yield replace(whole, output=output, support=whole.support.settling(words))


def measures_of(scope: Scope, terms: Sequence[RowMeasure], conditions: Sequence[Condition]) -> list[Measure]:
    plain = [*counts(scope), *aggregates(scope, terms)]
    return [
        *plain,
        *day_counts(scope),
        *defined(scope),
        *date_spans(scope),
        *ratios(scope),
        *known_ratios(scope),
        *scaled_measures(scope),
        *gap_totals(scope),
        *attainments(scope),
        *across_tables(scope),
        *with_operands(scope, plain),
        *shares(scope, conditions, plain),
    ]
