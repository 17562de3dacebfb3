"""Edits by a number that names no column of its own: "over 200?", "only those above 50,000"."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.conditions.numbers import directions
from tabletrace.builtin.grammar.entities import named_document
from tabletrace.builtin.grammar.support import Support
from tabletrace.follow_ups.bounds import as_held, columns_beside, fullest_bounds, may_be_of, unit_of, words_beside
from tabletrace.follow_ups.conditions import doubt_of_a_range
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.filters import refiltered, replaced
from tabletrace.follow_ups.measures import STATISTICS, words_for_rows
from tabletrace.follow_ups.predicates import affirmed, predicates_in
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import Bound, find_quantities
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import MEASURED_FAMILIES, units
from tabletrace.query.building import compare, value
from tabletrace.query.describing import words_for
from tabletrace.query.tree import (
    Aggregate,
    Between,
    Compare,
    Expression,
    GroupAverage,
    Measured,
    Not,
    OneOf,
    Query,
    Value,
)
from tabletrace.query.walking import find, rewritten
from tabletrace.views.attributes import Attribute

_FAR_BEYOND = 3
"""A number that is this many times beyond all of a column's is hardly one of them."""


def _subject(test: Expression) -> Expression | None:
    """What a predicate sets against a number."""
    match affirmed(test):
        case Compare(_, subject, Value("number")) | Between(subject, Value("number")):
            return subject
        case OneOf(subject, (Value("number"), *_)):
            return subject
    return None


def _column(setting: Setting, subject: Expression) -> Attribute | None:
    """The column whose unit it has."""
    if isinstance(subject, Aggregate) and subject.of and subject.function in STATISTICS:
        subject = subject.of
    return setting.scope.view.attribute_of(subject)


def _doubt(setting: Setting, bound: Bound, subject: Expression, held: float) -> str | None:
    """Where the number may be of something else, or in another unit."""
    fragment, sentence, attribute = setting.fragment, setting.scope.sentence, _column(setting, subject)
    earlier = fragment.linking.question.earlier
    before = Sentence(earlier.question if earlier else "")
    own = setting.naming(subject) | fragment.word(*before.texts)
    unit = unit_of(sentence, bound.upper or bound.quantity)
    is_unclear = bool(words_beside(setting, bound) & (bound.cue | sentence.at("verb", "year", "month", "week")) - own)
    if attribute and not unit:
        # After "more than 2 hours" of a column of minutes, "3" could be either.
        said, kept = (unit_of(before, each) for each in find_quantities(before)), attribute.profile.unit
        is_unclear |= any(each and kept and each[0] == kept[0] in MEASURED_FAMILIES and each != kept for each in said)
    is_plain = columns_beside(setting, bound) or (unit and attribute in setting.attributes(setting.earlier.predicates))
    if attribute and not isinstance(subject, Aggregate) and not is_plain:
        low, high = attribute.profile.limits
        is_unclear |= 0 < _FAR_BEYOND * high < held or 0 < _FAR_BEYOND * held < low
    return f"Took {fragment.quote(bound.positions)} as {held:g} in {words_for(subject)}." if is_unclear else None


def _tests(
    setting: Setting, bound: Bound, subject: Expression, old: Expression | None
) -> Iterator[tuple[Expression, Support]]:
    """The bound as a test of the subject, where it can be one. A number alone keeps the old test's comparison."""
    scope, attribute = setting.scope, _column(setting, subject)
    field = attribute and attribute.number if bound.cue.overlaps(scope.at("comparative")) else None
    if field and bound.operator not in (each[0] for each in directions(scope, field, "comparative")):
        return
    low, is_alone = as_held(scope, bound, bound.quantity, attribute), bound.operator == "=" and not bound.cue
    if bound.upper:
        test: Expression = Between(subject, value(low), value(as_held(scope, bound, bound.upper, attribute)))
    elif is_alone and not isinstance(old, Compare | OneOf):
        return
    else:
        test = compare(subject, old.operator if is_alone and isinstance(old, Compare) else bound.operator, low)
    denial = scope.sentence.cue_before((bound.positions | bound.cue).start, ("not",), 0)
    denied = denial.positions.when(denial.positions != setting.fragment.word("but")) if denial else NOWHERE
    unit = Positions.at(bound.positions.end).when(scope.sentence.word(bound.positions.end) in units())
    support = taking(bound.positions | bound.cue | unit | denied)
    support = support.adding(covered=setting.naming(subject)).doubting(_doubt(setting, bound, subject, low))
    if low != bound.quantity.value:
        support = support.assuming(f"Took {setting.fragment.quote(support.anchors - bound.cue)} as {low:g}.")
    yield Not(test) if denied else test, support


def _having(setting: Setting, new: Expression, query: Query) -> Query:
    if not query.dimensions or query.transform:
        raise Unfit("The earlier answer has no groups whose measure could be tested.")
    new = _of_the_measure(query, new)
    old = (test for test in setting.earlier.having if _subject(_of_the_measure(query, test)) == _subject(new))
    gone = replaced(setting, tuple(old), new)
    return replace(query, having=(*(test for test in query.having if test not in gone), new))


def _of_the_measure(query: Query, test: Expression) -> Expression:
    return rewritten(test, lambda node: Measured() if node == query.measures[0].expression else None)


def _of_groups(setting: Setting, bound: Bound) -> Iterator[Edit]:
    """ "over 500", "with more than 10 orders", "with an average fee over 50"."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    old = next((test for test in reversed(earlier.having) if _subject(test)), None)
    subject = old and _subject(old)
    subject = subject if subject and subject != Measured() else earlier.measures[0].expression
    beside, words, doubt = columns_beside(setting, bound), words_for_rows(setting) & bound.positions.shifted(1), None
    said = [name for name in STATISTICS[:3] if scope.at(name).before(bound.positions.start) - scope.linking.named]
    is_of_groups = fragment.pronouns or setting.naming(earlier.dimensions)
    column = beside[0] if beside and _column(setting, subject) not in beside else _column(setting, subject)
    if words and not beside:
        document, column = named_document(scope), None
        is_counted = isinstance(subject, Aggregate) and subject.function in ("count", "distinct")
        rows = Aggregate("distinct", document[0].expression) if document else Aggregate("count")
        subject = subject if is_counted else rows
    elif column and (said or (is_of_groups and column is not _column(setting, subject))):
        subject = Aggregate(said[0] if said else "sum", column.expression)
        words = scope.at(*said) | setting.naming(subject)
        doubt = None if said else f"Tested each group's total {column.name}, and not each row's."
    elif beside and not (is_of_groups or old or scope.at("sum") or unit_of(scope.sentence, bound.quantity)):
        doubt = f"Tested each group's {earlier.measures[0].name}, and not each row's {beside[0].name}."
    if earlier.limit and bound.upper and bound.upper.is_count and not (words or beside):
        doubt = f"Took {fragment.quote(bound.positions)} as amounts, and not as places."
    is_a_percent = (bound.upper or bound.quantity).form == "percent" and earlier.measures[0].unit == "%"
    if not (may_be_of(setting, bound, _column(setting, subject)) or (is_a_percent and not beside)):
        return
    is_of_rows = not words and ((fragment.tables | scope.at("lines")) - setting.naming(earlier.dimensions)).before(
        bound.positions.start
    )
    is_held = any(map(_subject, predicates_in(earlier))) and not (old or is_of_groups or words)
    for test, support in _tests(setting, bound, subject, old):
        support = support.adding(anchors=words, cost=0.5 * bool(is_of_rows) + 0.15 * is_held - 0.25)
        yield Edit(Stage.THRESHOLD, support.doubting(doubt), partial(_having, setting, test))


def _of_rows(setting: Setting, bound: Bound) -> Iterator[Edit]:
    """Of what the query tests already; or else of a column in the bound's unit; or else of its measure's column."""
    scope, earlier = setting.scope, setting.earlier
    held = {subject: test for test in predicates_in(earlier) if (subject := _subject(test))}
    unit, measure = unit_of(scope.sentence, bound.upper or bound.quantity), earlier.measures[:1]
    others: list[Expression] = [a.expression for a in scope.own if a.is_numeric and unit and unit[0] != "money"]
    others += [each.of for each in find(measure, Aggregate) if each.of and each.function != "distinct"]
    is_counted = words_for_rows(setting) & bound.positions.shifted(1) and not columns_beside(setting, bound)
    for subject in () if is_counted else dict.fromkeys((*held, *others)):
        attribute, old = _column(setting, subject), held.get(subject)
        if isinstance(old, OneOf) and not (attribute and attribute.kind in ("count", "amount", "level", "percent")):
            continue
        is_derived = old and not attribute and not set(columns_beside(setting, bound)) - {*setting.attributes(subject)}
        if may_be_of(setting, bound, attribute) or (is_derived and unit in (None, ("money", 0), ("time", 86400))):
            for test, support in _tests(setting, bound, subject, old):
                support = support.adding(cost=-0.22 if old else 0.2).doubting(doubt_of_a_range(setting, test))
                yield Edit(Stage.THRESHOLD, support, partial(refiltered, setting, test, ()))


def thresholds(setting: Setting) -> Iterator[Edit]:
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    bounds = [bound for bound in fullest_bounds(scope) if not bound.positions.overlaps(fragment.dropped)]
    for bound in bounds:
        is_a_place = bound.quantity.form == "ordinal" or bound.cue.overlaps(fragment.word("top", "first", "next"))
        is_dated = scope.linking.is_a_time(bound) or (bound.quantity.form == "year" and not bound.cue)
        is_dated = is_dated and not unit_of(scope.sentence, bound.quantity)
        is_listed = bound.operator == "=" and not bound.cue and sum(each.operator == "=" for each in bounds) > 1
        if not (is_a_place or is_dated or is_listed or bound.quantity.form == "clock"):
            yield from _of_groups(setting, bound) if earlier.dimensions else ()
            yield from _of_rows(setting, bound)
    for cue in scope.sentence.named("average") if earlier.dimensions and not earlier.transform else ():
        if side := scope.sentence.cue_before(cue.start, ("more", "less"), 2):
            test_of_groups = compare(Measured(), ">" if side.name == "more" else "<", GroupAverage(Measured()))
            support = taking(cue.positions | side.positions, cost=-0.25)
            yield Edit(Stage.THRESHOLD, support, partial(replace, having=(test_of_groups,)))
