"""The planner's conditions that a follow-up's words speak for, and how likely and how sure each is."""

from collections.abc import Iterator
from dataclasses import replace

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.conditions.dates import years_of
from tabletrace.follow_ups.bounds import fullest_bounds, is_in_unit, may_be_of, unit_of
from tabletrace.follow_ups.edit import Setting
from tabletrace.follow_ups.periods import in_context, relative_periods
from tabletrace.follow_ups.predicates import (
    about,
    affirmed,
)
from tabletrace.language.positions import Positions
from tabletrace.query.describing import words_for
from tabletrace.query.tree import Among, Between, Compare, Expression, IsBlank, OneOf, Query

_OF_OTHER_ROWS = ("listed", "than row", "same")


def related_test(query: Query, new: Expression) -> Among | None:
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
    bounds = [bound for bound in fullest_bounds(scope) if bound.positions.overlaps(words)]
    is_unnamed = kind.endswith(("equal", "compared")) and not condition.support.named - fragment.tables.since(words.end)
    if is_unnamed and not any(may_be_of(setting, bound, condition.attribute) for bound in bounds):
        return False
    if kind.endswith(("columns", "average")) and any(words.overlaps(bound.cue) for bound in scope.linking.bounds):
        return False  # In "over 20 kg", nothing is over the weight.
    if kind.startswith("not ") and words & scope.at("not") == fragment.word("but"):
        return bool(fragment.says("every", "everything") | fragment.word("anyone", "anybody", "anywhere"))
    if kind == "not sign" and isinstance(affirmed(condition.predicate), OneOf) and words.overlaps(fragment.word("no")):
        return False  # The one "no" of "no discount" cannot both mean zero and deny it.
    if kind == "sign" and condition.support.covered.overlaps(fragment.says("every")):
        return not about(setting.earlier, condition.predicate)
    # "Over the last year" and "within 2024" are during it.
    if kind.endswith("dates") and condition.support.covered.overlaps(fragment.word("over", "within")):
        return False
    if condition.period and any(unit_of(scope.sentence, b.quantity) for b in bounds if b.positions == words):
        return False
    if condition.period and words.start - 1 in fragment.word("over", "under", "above", "below", "than"):
        return not condition.period.has_year or condition.period.first.year in years_of(condition.attribute)
    said = condition.support.covered if kind == "anti" else words
    return not said.within(fragment.idle - fragment.dropped | scope.at("count", "not") - fragment.cells)


def _cost(setting: Setting, condition: Condition, words: Positions) -> float:
    """One on a column that the query tests already is the likelier, and one on a column that no word names less so."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    kind, support, attribute = condition.kind, condition.support, condition.attribute
    is_tested = about(earlier, condition.predicate) or attribute in setting.attributes(earlier.comparison)
    cost = -0.2 if is_tested else 0.1 * len(attribute.path)
    cost += 0.5 * (IsBlank(attribute.expression) in earlier.predicates)
    cost -= 0.5 * bool(related_test(earlier, condition.predicate) and words.overlaps(fragment.periods))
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
    """After "between 30 and 60", "over 40" may move one end or stand for both. "30-60k" may start at 30,000."""
    for low, high in ((bound.quantity, bound.upper) for bound in fullest_bounds(setting.scope) if bound.upper):
        if isinstance(new, Between) and high.form == "scaled" != low.form and low.value < (high.unscaled or 0):
            return f"Did not take {setting.fragment.quote(low.positions)} on the scale of the range's other end."
    old = about(setting.earlier, new)
    is_a_range = any(isinstance(test, Between) for test in old) or sum(isinstance(test, Compare) for test in old) > 1
    is_unclear = is_a_range and isinstance(new, Compare) and not setting.fragment.says("narrows", "swaps")
    return "Replaced both ends of the earlier range." if is_unclear else None


def _doubt(setting: Setting, condition: Condition, words: Positions) -> str | None:
    """Where the column or the test is more than the words say."""
    scope, attribute, support = setting.scope, condition.attribute, condition.support
    known = setting.attributes((setting.earlier.predicates, setting.earlier.measures, setting.earlier.top))
    are_years = all(q.form == "year" for q in scope.linking.quantities if q.positions.overlaps(words))
    for use in (use for use in support.uses if use.role in ("equal", "compared", "against average")):
        is_revenue = "revenue" in use.attribute.profile.roles and use.attribute.additivity == "additive"
        is_usual = is_revenue or use.attribute.kind == "id" or (use.attribute.kind in ("year", "season") and are_years)
        is_stated = all(is_in_unit(scope, b, use.attribute) for b in fullest_bounds(scope) if b.positions == words)
        if not (use.mention or is_usual or use.attribute in known) or not is_stated:
            return f"Took {setting.fragment.quote(words)} to be about {use.attribute.name}."
    if condition.kind == "average" and setting.earlier.predicates and not setting.fragment.says("everything"):
        return f"Compared {attribute.name} with that of all the rows, and not only the earlier ones."
    fragment, kind = setting.fragment, condition.kind.removeprefix("not ")
    said = [use.mention for use in support.uses if use.mention]
    loose = Positions.union(mention.positions for mention in said if mention.how != "exact")
    exact = {mention.start for mention in scope.mentions.get(attribute, ()) if mention.score >= 0.7}
    is_a_guess = {
        # "Only losses", "spent over 100", "less the fee", "still employed", "paid and unpaid", "M1 to M3"
        "sign": loose and not support.covered.overlaps(scope.at("negative", "zero", "positive", "not")),
        "compared": loose.overlaps(scope.at("verb")),
        "columns": words.overlaps(fragment.word("less")) and not scope.at("than"),
        "blank": not (said or support.settles) or not (condition.mask.any() or fragment.word("missing", "blank")),
        "flag": any(at in fragment.word("and") for at in range(min(exact, default=0), max(exact, default=0))),
        "either": fragment.word("to", "through").overlaps(Positions.span(words.start, words.end) - words),
        "cell": support.assumptions and not words.overlaps(fragment.cells | fragment.periods),
        "text": not said and (condition.mask.all() or not condition.mask.any()),
        # "By March", "from March", "next March"
        "period": words.start - 1 in fragment.word("by") or (words.start == 1 and 0 in fragment.word("from")),
        "dates": support.covered.overlaps(fragment.word("next")),
    }
    if is_a_guess.get(kind):
        return f"Took {fragment.quote(support.covered)} as {words_for(condition.predicate)}."
    return doubt_of_a_range(setting, condition.predicate)


def named_conditions(setting: Setting) -> Iterator[Condition]:
    """The planner's conditions that the words speak for, with periods as the earlier question makes them."""
    relative = list(relative_periods(setting))
    shifted = Positions.union(each.support.anchors for each in relative)
    for condition in setting.parts.conditions:
        words = condition.support.anchors or condition.support.named
        if _is_meant(setting, condition, words) and not words.within(shifted):
            support = condition.support.adding(anchors=words, cost=_cost(setting, condition, words))
            yield from in_context(
                setting, replace(condition, support=support.doubting(_doubt(setting, condition, words)))
            )
    yield from relative
