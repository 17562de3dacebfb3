"""Conditions on numbers: against a number of the question, zero, the average, or another column."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from tabletrace.builtin.grammar.bounds import FAR_BEYOND, in_units_of
from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions.dates import years_of
from tabletrace.builtin.grammar.row_measures import RowMeasure
from tabletrace.builtin.grammar.scope import COMPARATIVES, Scope, runs_backward
from tabletrace.builtin.grammar.uses import polarity, support_for
from tabletrace.language.linking.period_columns import SURE
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import OPPOSITES, Bound
from tabletrace.lexicon.lists import units
from tabletrace.query.building import compare
from tabletrace.query.building import value as literal
from tabletrace.query.tree import Between, Expression
from tabletrace.views.attributes import Attribute, Variable

_MOST_UNNAMED = 3
_FAR_BELOW = 12
_TIMING = {"late": ">", "overdue": ">", "delayed": ">", "early": "<"}


def _names_something_else(scope: Scope, attribute: Attribute, bound: Bound) -> bool:
    """The 2017 of a table with a column for 2017 is no amount, and the 3 of "3 artists" is no artist's id."""
    if attribute.kind.startswith("period ") and bound.quantity.form == "year":
        headers = (found for profile, found in scope.linking.columns.items() if profile.kind == "period amount")
        return any(m.score >= SURE and m.positions.overlaps(bound.positions) for found in headers for m in found)
    plurals = (m for m in scope.mentions[attribute] if scope.sentence.word(m.end - 1).endswith("s"))
    return attribute.kind == "id" and any(m.start == bound.positions.end for m in plurals)


def _goes_against_age(field: Variable, word: str, operator: str) -> bool:
    """Older is a greater age, though it is an earlier year or date."""
    is_an_age = "age" in field.attributes[0].profile.roles and not field.kind.startswith(("year", "season", "date"))
    return is_an_age and (word, operator) in (("older", "<"), ("younger", ">"))


def compared(scope: Scope, term: RowMeasure, bound: Bound, named: bool) -> Iterator[Condition]:
    field, attribute = term.field, term.field.attributes[0]
    numbers = field.numbers
    present = numbers[~np.isnan(numbers)]
    if not len(present):
        return
    low, high = float(present.min()), float(present.max())
    is_sampled = attribute.graph.sampled and field is attribute.number and attribute.is_numeric
    low, high = attribute.profile.limits if is_sampled else (low, high)
    value = in_units_of(scope, field, bound, bound.quantity, high)
    upper = in_units_of(scope, field, bound, bound.upper, high) if bound.upper else None
    # A column may be in millions though its header does not say so, and "18:30" may be a running time.
    if is_rescaled := bound.quantity.unscaled is not None and value > high * FAR_BEYOND:
        value, upper = bound.quantity.unscaled or 0, (bound.upper.unscaled or upper) if bound.upper else None
    held = bool((present == value).any()) or (is_sampled and attribute.kind in ("id", "rank") and low <= value <= high)
    fit = "held" if held else "inside" if low <= value <= high else "outside"
    sampled_key = attribute.graph.sampled and attribute.kind in ("id", "rank")
    is_year = bound.quantity.form == "year" and attribute.kind in ("year", "season")
    if not (named or sampled_key or held or is_year or (fit == "inside" and bound.operator != "=")):
        return
    misplaced = (
        bound.quantity.form == "year"
        and attribute.kind not in ("year", "season")
        and bool(scope.dates)
        and not bound.cue
    )
    is_a_time = scope.sentence.word(bound.positions.start - 1) in ("in", "during")
    if misplaced and not held and (is_a_time or any(value in years_of(dated) for dated in scope.dates)):
        return
    if _names_something_else(scope, attribute, bound):
        return
    after = bound.positions.end
    unit_word = Positions.at(after).when(attribute.kind == "time" and scope.sentence.word(after) in units())
    nouns = scope.at("rows") | (scope.table_mention.positions if scope.table_mention else NOWHERE)
    counts_rows = bound.positions.end in nouns
    cue = scope.sentence.texts[bound.cue.start] if bound.cue else ""
    if _goes_against_age(field, cue, bound.operator):
        return
    backward = bound.cue & scope.at("more", "less") and runs_backward(field, cue)
    for operator in (bound.operator, OPPOSITES[bound.operator]) if backward and not bound.upper else (bound.operator,):
        if upper is not None:
            predicate: Expression = Between(field.expression, literal(value), literal(upper))
        else:
            predicate = compare(field.expression, operator, value)
        mask = scope.preview.mask(predicate)
        family = "equal" if operator == "=" else "compared"
        use = term.support_as(scope, family, bound.positions)
        support = use.adding(
            f"number|{operator}|cue={cue}",
            f"number|{operator}|cue={cue}|{attribute.kind}",
            f"number|{family}|{fit}|{bound.quantity.form}|named={named}",
            f"number|{family}|{fit}|{field.kind}",
            f"number|{bound.quantity.form}|{field.kind}",
            f"number|named={named}|counts rows={counts_rows}",
            f"number|{family}|of={scope.what_is_counted(bound.positions, use.named)}",
            f"number|{family}|keeps={'none' if not mask.any() else 'all' if mask.sum() == len(present) else 'some'}",
            *scope.context(f"number {operator}", bound.positions),
            covered=bound.cue | unit_word,
            anchors=bound.positions,
            cost=0.3 * (fit == "outside")
            + 0.2 * (operator != bound.operator)
            + 0.2 * (operator == "=" and not held)
            + 0.5 * misplaced,
        )
        if value != bound.quantity.value and bound.quantity.form != "clock":
            note = f'Took "{scope.sentence.quote(bound.quantity.positions)}" as {value:g} in {field.name}.'
            support = support.doubting(note) if is_rescaled else support.assuming(note)
        if family == "compared" and 0 < value * _FAR_BELOW < low and not bound.upper:
            # Nobody asks for a salary over 10, or for a year built over 50.
            support = support.doubting(f"Compared {field.name} with {value:g}, which is far below all of its cells.")
        yield Condition(family, predicate, mask, attribute, support, value if operator == "=" else None)


def _implicitness(condition: Condition) -> tuple[bool, int]:
    """People leave out the column of a year, an id, a place or an age before any other."""
    attribute = condition.attribute
    obvious = attribute.kind in ("year", "season", "id", "rank", "rank text") or "age" in attribute.profile.stems
    return not obvious, len(attribute.path)


def comparisons(scope: Scope, terms: list[RowMeasure]) -> Iterator[Condition]:
    """ "more than 15 minutes late", "order 10250", "between 20 and 30"."""
    for bound in scope.linking.bounds:
        if bound.quantity.form == "clock":
            fields = [a.time_of_day for a in scope.attributes if a.time_of_day]
        else:
            fields = [f for a in scope.attributes[:200] for f in (a.number, a.second_number) if f and a.kind != "flag"]
        unnamed: list[Condition] = []
        for field in fields:
            named = field.attributes[0] in scope.mentioned
            found = compared(scope, RowMeasure(field), bound, named)
            if named:
                yield from found
            else:
                unnamed.extend(found)
        for place, condition in enumerate(sorted(unnamed, key=_implicitness)[:_MOST_UNNAMED]):
            feature = f"number|unnamed|place={place}|obvious={not _implicitness(condition)[0]}"
            yield replace(condition, support=condition.support.adding(feature))
        for term in terms if bound.operator != "=" or bound.cue else ():
            yield from compared(scope, term, bound, True)


def _denials(scope: Scope, attribute: Attribute) -> Positions:
    """The negations that stand near enough to a column's name to say that it is zero."""
    near = Positions.union(Positions.span(max(m.start - 5, 0), m.end + 3) for m in scope.mentions[attribute])
    return Positions.union(cue.positions for cue in scope.sentence.named("not") if cue.positions.overlaps(near))


def signs(scope: Scope) -> Iterator[Condition]:
    """ "negative profit", "out of stock", "got a discount"."""
    for attribute in scope.mentioned[:5]:
        field = attribute.number
        if not field or attribute.kind in ("id", "year", "flag", "rank"):
            continue
        numbers = field.numbers
        zero, denials = scope.at("zero"), _denials(scope, attribute)
        # What is not free has a price.
        twice = (zero | denials).when((denials - zero).shifted(1).overlaps(zero))
        tests = [("<", scope.at("negative")), ("=", (zero | denials) - twice), (">", scope.at("positive") | twice)]
        for operator, cue in tests:
            predicate = compare(field.expression, operator, 0)
            mask = scope.preview.mask(predicate)
            if cue or (operator == ">" and (numbers <= 0).any()):
                support = support_for(scope, f"sign {operator}", field)
                mention = support.uses[0].mention
                assert mention
                support = support._replace(named=NOWHERE).adding(
                    f"sign|{operator}|cue {scope.distance(mention, cue)}|any={bool(mask.any())}",
                    covered=cue,
                    anchors=mention.positions,
                    cost=0.1 if cue else 0.3,
                )
                yield Condition("sign", predicate, mask, attribute, support)


def directions(scope: Scope, field: Variable, *cues: str) -> Iterator[tuple[str, Positions, tuple[str, ...]]]:
    """Each way that a comparing word may point in a field, with its positions and features for the pairing."""
    for cue in scope.sentence.named(*cues)[:2]:
        operators = {"at_least": (">=",), "at_most": ("<=",)}.get(cue.name, (">", "<"))
        word = scope.sentence.texts[cue.start]
        if cue.name in ("more", "less") and not runs_backward(field, word):
            operators = (">",) if cue.name == "more" else ("<",)
        for operator in (each for each in operators if not _goes_against_age(field, word, each)):
            yield operator, cue.positions, polarity(field, word, operator[0] == ">")


def _comparable(scope: Scope) -> Iterator[tuple[Attribute, Attribute]]:
    for first, second in combinations([a for a in scope.mentioned if a.number or a.day][:5], 2):
        if (
            first.order
            and second.order
            and bool(first.number) == bool(second.number)
            and "id" not in (first.kind, second.kind)
            and (first.kind == "year") == (second.kind == "year")
        ):
            yield (
                (first, second)
                if scope.mentions[first][0].start <= scope.mentions[second][0].start
                else (second, first)
            )
    # "over budget" names only the target.
    for second in scope.mentioned[:3]:
        follows = scope.sentence.cue_before(scope.mentions[second][0].start, (*COMPARATIVES, "same"), 1)
        if follows and second.is_numeric and second.kind != "id" and second.number:
            size = np.nanmean(np.abs(second.number.numbers)) if not np.isnan(second.number.numbers).all() else 0
            alike = (
                a
                for a in scope.own
                if a.is_numeric and a not in scope.mentioned and a.kind != "id" and a.profile.nodes.texts
            )
            yield from (
                (a, second)
                for a in alike
                if a.number and size / 8 < np.nansum(np.abs(a.number.numbers)) / len(a.edges) < size * 8
            )
    if scope.at("late"):
        for deadline in (a for a in scope.dates if "deadline" in a.profile.roles):
            yield from ((actual, deadline) for actual in scope.dates if actual is not deadline)


def between_columns(scope: Scope) -> Iterator[Condition]:
    """ "stock below the reorder level", "shipped late"."""
    cues = (*COMPARATIVES, "before", "after", "at_least", "at_most", "late", "change", "fall")
    for first, second in dict.fromkeys(_comparable(scope)) if scope.at(*cues, "same", "until") else ():
        left, right = first.order, second.order
        assert left
        assert right
        uses = support_for(scope, "left", left, unnamed_cost=0.1).joined(
            support_for(scope, "right", right, unnamed_cost=0.1)
        )
        pointers = list(directions(scope, left, *(cues if left.kind == "period amount" else cues[:-2])))
        pointers += [("=", scope.at("same"), ("columns|=",))] if scope.at("same") else []
        pointers += [("<=", scope.at("late", "until"), ("columns|on time",))] if scope.at("late", "until") else []
        for operator, cue, features in pointers:
            word = scope.sentence.word(cue.start)
            is_due = second.day and "deadline" in second.profile.roles and not scope.at("not")
            if is_due and not operator.startswith(_TIMING.get(word, "")):
                continue
            between = uses.named.overlaps(Positions.span(0, cue.start) | cue.since(cue.start + 1)) and uses.named > cue
            predicate = compare(left.expression, operator, right.expression)
            mask = scope.preview.mask(predicate)
            share = "none" if not mask.any() else "all" if mask.mean() > 0.97 else "some"
            support = uses.adding(
                *features,
                f"columns|between={between}|than={bool(scope.at('than'))}",
                f"columns|{left.kind}|{right.kind}",
                f"columns|keeps={share}",
                anchors=cue,
                cost=0.1,
            )
            yield Condition("columns", predicate, mask, first, support)


def alike_columns(scope: Scope) -> Iterator[Condition]:
    """ "shipped to the same city that it is billed to"."""
    texts = [a for a in scope.mentioned[:5] if a.kind == "category"] if scope.at("same", "distinct") else []
    for first, second in combinations(texts, 2):
        if not set(first.profile.nodes.texts).isdisjoint(second.profile.nodes.texts):
            uses = support_for(scope, "left", first.value).beside(support_for(scope, "right", second.value))
            for operator, cue in (("=", scope.at("same")), ("<>", scope.at("distinct"))):
                if cue:
                    support = uses.adding(f"*alike|{operator}", anchors=cue, cost=0.1)
                    predicate = compare(first.expression, operator, second.expression)
                    yield Condition.of(scope, "columns", predicate, first, support)


def results(scope: Scope) -> Iterator[Condition]:
    """ "games won", where a score is written 3-1."""
    for attribute in (a for a in scope.own if a.kind == "score" and a.number and a.second_number):
        ours, theirs = attribute.number, attribute.second_number
        assert ours
        assert theirs
        for cue, operator in (("won", ">"), ("lost", "<"), ("drawn", "=")):
            if scope.at(cue):
                support = support_for(scope, "result", ours, unnamed_cost=0.2).adding(
                    f"result|{cue}", anchors=scope.at(cue)
                )
                predicate = compare(ours.expression, operator, theirs.expression)
                yield Condition.of(scope, "result", predicate, attribute, support)
