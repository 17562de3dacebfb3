"""Choices that a question's words leave open, so that no reading of it deserves to be called sure."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tabletrace.builtin.grammar.aggregations.memberships import listed_entities, varies
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.entities import CLASSES, FEW_KINDS, bare_verb
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Use
from tabletrace.language.linking.mentions import Mention
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.positions import Positions
from tabletrace.lexicon.lists import roles_of
from tabletrace.lexicon.words import name_words, stems
from tabletrace.query.tree import Compare
from tabletrace.query.walking import columns_in
from tabletrace.views.attributes import Attribute

_AS_WELL_NAMED = 0.05
_LISTED_RIVALS = 3
_ALIKE = 0.2
_OBJECTS = frozenset(
    stems(
        "vehicle car bike boat aircraft animal pet tree device machine appliance tool asset room building property "
        "ticket item drink meal"
    )
)
"""Things of which there are many to each kind, unlike countries and departments."""


def _is_the_rows_own_date(scope: Scope, attribute: Attribute) -> bool:
    """Whether it is plain Date, the user's default, or the Order Date of a table of orders."""
    table = attribute.graph.table
    keys = (a.profile for a in scope.attributes if a.graph is attribute.graph and "identifier" in a.profile.roles)
    subjects = {word.stem for word in name_words(table.name)} | {s for key in keys if key.unique for s in key.stems}
    is_default = attribute.name.lower() == (table.definitions.default_date_column or "").lower()
    return is_default or all(stem in subjects or "generic" in roles_of([stem]) for stem in attribute.profile.stems)


def _is_as_well_named(scope: Scope, other: Attribute, chosen: Attribute, mention: Mention) -> bool:
    """Whether the same words match it as closely, or say only what both headers have: the "amount" of Net Amount."""
    theirs = Positions.union(m.positions for m in scope.mentions[other])
    if any(m is not mention and not m.positions.overlaps(theirs) for m in scope.mentions[chosen]):
        return False  # Another word tells them apart, as "sold" does Kg Sold from Kg Wasted.
    if scope.likeness(chosen) >= max(scope.likeness(other) + _ALIKE, 2 * _ALIKE):
        return False  # So does one that is near in meaning, as "sell" is.
    said = {scope.linking.stems[at] for at in mention.positions - scope.at("sum")}
    if said and said < set(chosen.profile.stems) and said < set(other.profile.stems):
        return any("generic" not in roles_of([stem]) for stem in set(chosen.profile.stems) - said)
    wider = (m for m in scope.mentions[other] if mention.positions.within(m.positions))
    return any(m.score >= mention.score - _AS_WELL_NAMED for m in wider)


def _rivals(scope: Scope, use: Use) -> list[Attribute]:
    """The columns of the same sort that the question points at just as much."""
    chosen, mention = use.attribute, use.mention
    others = [a for a in scope.attributes if a.graph is chosen.graph and a.profile is not chosen.profile]
    # Nobody means a due date, a target or a price without saying so.
    others = [a for a in others if not (a.profile.roles - chosen.profile.roles) & {"deadline", "price"}]
    if chosen.kind == "date":
        if _is_the_rows_own_date(scope, chosen):
            return []
        others = [a for a in others if a.kind == "date"]
        if not mention:
            return others
    elif mention and use.role == "flag":
        # Posts with no "replies" may be those with none in Replies, or those that Is Reply denies.
        counts = (a for a in others if a.measure)
        return [a for a in counts if any(m.positions == mention.positions and m.score == 1 for m in scope.mentions[a])]
    elif mention and chosen.kind in ("amount", "count"):
        # "Money" is what moves, before it is a balance or an invoice's total; and a balance is a closing one.
        others = [a for a in others if a.kind in ("amount", "count") and not (a.measure and a.measure.is_opening)]
        others = [a for a in others if chosen.additivity != "additive" or a.additivity not in ("snapshot", "repeated")]
    elif (
        mention
        and mention.extent != "full"
        and use.role in ("tested key", "distinct")
        and CLASSES.intersection(chosen.profile.stems[-1:])
    ):
        # "Policies" are more likely those of Policy No than those of Policy Type.
        ids = (a for a in others if a.kind in ("id", "code"))
        return [a for a in ids if any(m.positions == mention.positions for m in scope.mentions[a])]
    else:
        return []
    return [other for other in others if _is_as_well_named(scope, other, chosen, mention)]


def _lookalikes(candidate: Candidate) -> Iterator[str]:
    used = {candidate.scope.view.attribute_of(column) for column in columns_in(candidate.query)}
    used |= {use.attribute for use in candidate.support.uses}
    for use in candidate.support.uses:
        if rivals := [rival.name for rival in _rivals(candidate.scope, use) if rival not in used]:
            yield f"The question could also mean {' or '.join(rivals[:_LISTED_RIVALS])}; used {use.attribute.name}."


def _count_or_list(candidate: Candidate) -> Iterator[str]:
    """A bare "unique customers" may ask for either."""
    sentence, shape = candidate.scope.sentence, candidate.aggregation.shape
    if (
        0 in sentence.at("distinct")
        and not sentence.at("count", "sum")
        and "list" not in sentence.texts
        and shape in ("distinct", "read")
    ):
        taken = "a count, and not a list" if shape == "distinct" else "a list, and not a count"
        yield f'Took "{sentence.quote(Positions.at(0))}" as asking for {taken}.'


def _narrowed_by_including(candidate: Candidate) -> Iterator[str]:
    sentence = candidate.scope.sentence
    for condition in (condition for condition in candidate.rows.conditions if condition.kind == "cell"):
        if sentence.word(sentence.before(condition.support.anchors.start)) in ("including", "incl"):
            yield f'Kept only the rows with "{sentence.quote(condition.support.anchors)}".'


def _mixed_units(candidate: Candidate) -> Iterator[str]:
    for use in candidate.support.uses:
        if use.field.part == "number" and use.attribute.profile.has_mixed_units:
            yield f"Took the first number in each cell of {use.attribute.name}, though they count different things."


def _blank_flags(candidate: Candidate) -> Iterator[str]:
    """A box that nobody ticked may well mean no."""
    for condition in candidate.rows.conditions:
        if condition.kind == "flag" and condition.label == "no" and condition.attribute.profile.nodes.column.null_count:
            yield f"Did not take a blank {condition.attribute.name} as no."


def notations_in(linking: SchemaLinking, positions: Positions) -> Iterator[tuple[str, bool]]:
    """How each date or number there, such as 3/4/2024 and 1.000, was read, and whether that is only a guess."""
    for period in linking.periods:
        if period.note and period.positions.overlaps(positions):
            yield period.note, period.is_unclear
    for quantity in linking.quantities:
        if quantity.assumption and quantity.positions.overlaps(positions):
            yield quantity.assumption, quantity.is_unclear


def notations(candidate: Candidate) -> Iterator[tuple[str, bool]]:
    """However many days "the end of June" has, a balance is read on the last of them."""
    linking, positions = candidate.scope.linking, candidate.covered
    read = map(candidate.scope.view.attribute_of, columns_in((candidate.query.measures, candidate.query.columns)))
    if any(attribute and attribute.additivity == "snapshot" for attribute in read):
        positions -= Positions.union(
            p.positions for p in linking.periods if "end" in linking.sentence.quote(p.positions).lower()
        )
    return notations_in(linking, positions)


def _unclear_notation(candidate: Candidate) -> Iterator[str]:
    return (note for note, is_unclear in notations(candidate) if is_unclear)


def denials(candidate: Candidate) -> Iterator[tuple[str, bool]]:
    """How each word such as "unpaid" was read, and whether it might mean only some of the other values."""
    sentence = candidate.scope.sentence
    for at in sentence.denials():
        for condition in (c for c in candidate.rows.conditions if at in c.support.anchors):
            is_unclear = len(condition.attribute.profile.nodes.texts) > 2 and not condition.attribute.profile.truth
            taken = f"any {condition.attribute.name} but" if is_unclear else "not"
            yield f'Took "{sentence.quote(Positions.at(at))}" as {taken} {sentence.word(at)}.', is_unclear


def _wide_denials(candidate: Candidate) -> Iterator[str]:
    return (note for note, is_unclear in denials(candidate) if is_unclear)


def _either_or_both(candidate: Candidate) -> Iterator[str]:
    """ "customers who bought desks and lamps" may mean those who bought both."""
    scope, agg = candidate.scope, candidate.aggregation
    named = [name for entity, name in listed_entities(scope) if entity is agg.subject]
    for condition in candidate.rows.conditions if named and agg.shape in ("read", "distinct") else ():
        anchors = condition.support.anchors
        is_joined = condition.kind == "either" and "and" in scope.sentence.texts[anchors.start : anchors.end]
        if is_joined and agg.subject and anchors.start >= named[0].end and varies(agg.subject, condition):
            yield f'Took "{scope.sentence.quote(anchors)}" as any of them. Say "both" for those with all of them.'


def _kinds_or_rows(candidate: Candidate) -> Iterator[str]:
    """A few words, such as Dog and Cat under Animal, may be kinds or may be names."""
    scope = candidate.scope
    for use in () if scope.at("distinct") or CLASSES.intersection(scope.linking.stems) else candidate.support.uses:
        profile = use.attribute.profile
        is_of_few = use.attribute.kind == "category" and len(profile.nodes.texts) <= FEW_KINDS
        if use.role == "distinct" and is_of_few and _OBJECTS.intersection(profile.stems[-1:]):
            yield f"Counted the different values of {use.field.name}, and not the rows."


def _count_or_amount(candidate: Candidate) -> Iterator[str]:
    """Rows were counted for "drove the most", though the verb may speak of a measure."""
    scope = candidate.scope
    if candidate.aggregation.shape == "top count" and (verb := bare_verb(scope)):
        amounts = (a for a in scope.own if a.kind in ("amount", "count", "level", "time") and a.number)
        best = max(amounts, key=lambda a: (scope.score(a), scope.likeness(a)), default=None)
        if best and (verb.overlaps(scope.at("verb")) or scope.score(best) or scope.likeness(best) >= _ALIKE):
            yield f'Counted the rows for "{scope.sentence.quote(verb)}", and did not add up {best.name}.'


def _average_snapshot(candidate: Candidate) -> Iterator[str]:
    """The average balance may be that of an account, or of each date's total."""
    scope, agg = candidate.scope, candidate.aggregation
    for use in agg.support.uses if agg.shape == "average" else ():
        measure = use.attribute.measure
        dated = next((a for a in scope.own if measure and a.name == measure.date), None)
        if measure and dated and measure.additivity == "snapshot" and measure.per is None and not scope.at("by"):
            dates = dated.edges[candidate.rows.indexes].tolist()
            if 1 < len(set(dates)) < len(dates):
                yield f"This is the average {use.field.name} of one row, and not of each {dated.name}'s total."


def _day_of_any_month(candidate: Candidate) -> Iterator[str]:
    conditions, sentence = candidate.rows.conditions, candidate.scope.sentence
    for condition in (c for c in conditions if c.kind == "day of month"):
        if "month" not in sentence.texts and not any(other.period for other in conditions):
            yield f'Took "{sentence.quote(condition.support.anchors)}" in every month of the table.'


def _twice(candidate: Candidate) -> Iterator[str]:
    scope = candidate.scope
    is_bounded = scope.at("at_least", "at_most", "more", "less", "or_more", "or_less", "equal")
    if "twice" in scope.sentence.texts and candidate.aggregation.shape == "having count" and not is_bounded:
        yield 'Took "twice" as at least twice.'


def _share_of_lines(candidate: Candidate) -> Iterator[str]:
    """In a table with a column for each period, a share is more likely to be of the amounts."""
    scope = candidate.scope
    is_wide = any(
        view.source.unpivoted and view.source.table == scope.view.source.table for view in scope.linking.views
    )
    if is_wide and candidate.aggregation.shape.endswith("share of count") and not scope.at("count", "rows"):
        yield "Took the share of the rows, and not of their amounts."


def _borrowed_date(candidate: Candidate) -> Iterator[str]:
    """Tickets per week are hardly by the week in which their client signed up."""
    own = [a.name for a in candidate.scope.dates if not a.path and a.kind == "date"]
    for use in candidate.support.uses if own else ():
        if use.attribute.kind == "date" and use.attribute.path and not use.mention:
            yield f"The question could also mean {own[0]}; used {use.attribute.name}."


def _whole_lists(candidate: Candidate) -> Iterator[str]:
    """The commonest tag is not the commonest list of tags."""
    for use in candidate.aggregation.support.uses:
        if use.attribute.profile.holds_lists and (use.role.endswith("key") or use.role == "distinct"):
            yield f"Took each list in {use.attribute.name} as one value, and not each of its items."


def _numbers_in_names(candidate: Candidate) -> Iterator[str]:
    """The 7 of "Press 7" is no amount."""
    for use in candidate.aggregation.support.uses if not candidate.aggregation.shape.endswith(("max", "min")) else ():
        if use.role == "measured" and use.attribute.kind.startswith("numbered") and use.field.part == "number":
            yield f"Took the number in each name in {use.attribute.name} as an amount."


def _both_for_either(candidate: Candidate) -> Iterator[str]:
    """An "or" between two conditions, where the plan demands both."""
    sentence = candidate.scope.sentence
    conditions = sorted(candidate.rows.conditions, key=lambda condition: condition.support.anchors.start)
    for first, second in pairwise(conditions):
        between = Positions.span(first.support.anchors.end, second.support.anchors.start) - candidate.covered
        is_denied = sentence.at("not").before(second.support.anchors.start)
        if "or" in map(sentence.word, between) and not is_denied:
            yield 'Took "or" as "and".'


def _empty_groups(candidate: Candidate) -> Iterator[str]:
    """The clinic with the fewest smokers may have none, and so no row among those that are counted."""
    agg, rows, top = candidate.aggregation, candidate.rows, candidate.query.top
    if agg.shape == "top count" and top and not top.descending and agg.subject and rows.view.is_long:
        edges = agg.subject.edges
        counted = [c for c in rows.conditions if not c.period and varies(agg.subject, c)]
        among = np.logical_and.reduce([edges >= 0, *(c.mask for c in rows.conditions if c not in counted)])
        if counted and not np.isin(edges[among], edges[rows.indexes]).all():
            yield f"Left out each {agg.subject.name} that has none."


def _rows_for_totals(candidate: Candidate) -> Iterator[str]:
    """Customers who "spent over 20,000" may have done so in all, where no single row comes near."""
    for condition in candidate.rows.conditions if candidate.aggregation.shape == "distinct" else ():
        is_a_floor = isinstance(condition.predicate, Compare) and ">" in condition.predicate.operator
        if is_a_floor and condition.attribute.additivity == "additive" and not condition.mask.any():
            yield f"Tested the {condition.attribute.name} of each row, and not its total."


def _label_for_a_number(candidate: Candidate) -> Iterator[str]:
    agg = candidate.aggregation
    is_of_labels = agg.family == "top" and agg.query.shows == "labels" and agg.subject and not agg.subject.is_numeric
    if is_of_labels and candidate.scope.sentence.asks == "how many":
        yield 'Answered "how many" with a name or a date.'


def doubts(candidate: Candidate) -> list[str]:
    """Each as the assumption that was made."""
    kinds = (
        _lookalikes,
        _count_or_list,
        _narrowed_by_including,
        _mixed_units,
        _blank_flags,
        _unclear_notation,
        _wide_denials,
        _either_or_both,
        _kinds_or_rows,
        _count_or_amount,
        _average_snapshot,
        _day_of_any_month,
        _twice,
        _share_of_lines,
        _borrowed_date,
        _whole_lists,
        _numbers_in_names,
        _both_for_either,
        _empty_groups,
        _rows_for_totals,
        _label_for_a_number,
    )
    return [*candidate.support.doubts, *(doubt for kind in kinds for doubt in kind(candidate))]
