"""Edits that take a filter, a grouping or a limit away, or turn a filter round."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from tabletrace.follow_ups.filter_edits import conditions_of, rivals
from tabletrace.follow_ups.filters import is_about_blanks, is_negative, negated, swapped, tests_of
from tabletrace.follow_ups.fragment import WIDEN, Edit, Setting
from tabletrace.follow_ups.outline import Outline
from tabletrace.lexicon.words import first_of, span, union

_REACH = 3


def _without(setting: Setting, tests: Sequence[str], outline: Outline) -> Outline:
    outline = swapped(outline, setting.formulas, set(tests), ())
    # What is left of "customers with an order in May" would still leave some out.
    emptied = [
        m for m in outline.matches if m.kind == "semi" and m.other == Outline(m.other.view, columns=m.other.columns)
    ]
    return replace(outline, matches=tuple(match for match in outline.matches if match not in emptied))


def _cue_before(setting: Setting, target: int, *cues: str) -> int:
    near = span(max(first_of(target) - _REACH, 0), first_of(target)) if target else 0
    return union(phrase for phrase in setting.fragment.phrases(*cues) if phrase & near)


def _dated(setting: Setting, tests: Sequence[str]) -> list[str]:
    return [test for test in tests if all(column.date for column in setting.formulas.columns_in(test))]


def by_column(setting: Setting) -> Iterator[Edit]:
    """ "for all countries", "drop the year filter", "regardless of status"."""
    fragment, formulas = setting.fragment, setting.formulas
    tests = tests_of(setting.earlier, formulas)
    covers = fragment.says("restriction") | setting.scope.at("sum") | fragment.word("across")
    targets = [
        (fragment.naming(column, 0.3), [test for test in tests if column in formulas.columns_in(test)])
        for column in sorted(formulas.columns_in(*tests), key=lambda column: column.name)
    ]
    for named, old in (*targets, (fragment.says("time") & ~fragment.periods, _dated(setting, tests))):
        if old and (cue := _cue_before(setting, named, "removes", "every", "includes", "replaces")):
            is_vague = not fragment.says("restriction") and cue == fragment.word("without", "no")
            also = _cue_before(setting, cue, "removes", "includes")
            yield Edit(WIDEN, named | cue, partial(_without, setting, old), 0.6 * is_vague, covers | also)


def by_value(setting: Setting) -> Iterator[Edit]:
    """ "not just Germany", "include the cancelled ones again", "women instead of members"."""
    fragment = setting.fragment
    for condition in conditions_of(setting.scope):
        said = condition.support.anchors
        if not condition.is_plain or condition.kind.startswith("not "):
            continue
        test = setting.formulas.adopted(condition.sql, setting.scope.view)
        old = rivals(setting, test)
        denied = [each for each in old if is_negative(each) and (len(old) == 1 or negated(each) == test)]
        covers = condition.support.covered | fragment.says("restriction")
        if said & fragment.dropped:
            if test in old and not fragment.cells & ~fragment.dropped & _cells_of(setting, condition.attribute.name):
                yield Edit(WIDEN, said, partial(_without, setting, [test]), -0.2)
        elif denied and (cue := fragment.says("includes", "adds")):
            yield Edit(WIDEN, said | cue, partial(_without, setting, denied), -0.2, covers)
        elif test in old and (cue := _cue_before(setting, said, "removes")):
            is_vague = not fragment.says("restriction") and cue == fragment.word("without", "no")
            yield Edit(WIDEN, said | cue, partial(_without, setting, [test]), 0.3 * is_vague - 0.1, covers)


def _cells_of(setting: Setting, column: str) -> int:
    links = (
        link for nodes, found in setting.scope.linking.cells.items() if nodes.column.name == column for link in found
    )
    return union(link.positions for link in links) | setting.fragment.periods


def _ungrouped(outline: Outline) -> Outline:
    return replace(outline, keys=(), havings=(), cut=None, shows="both", summary=None)


def _uncut(outline: Outline) -> Outline:
    cut = outline.cut and replace(outline.cut, limit=None, offset=0)
    return replace(outline, cut=cut, havings=(), shows="both" if outline.shows != "shares" else "shares", summary=None)


def wholesale(setting: Setting) -> Iterator[Edit]:
    """ "and overall?", "all time", "no filters", "show them all"."""
    fragment, earlier = setting.fragment, setting.earlier
    tests = [
        test for test in tests_of(earlier, setting.formulas) if not is_about_blanks(test) or len(earlier.filters) < 2
    ]
    dated = _dated(setting, tests)
    undated = [test for test in tests if test not in dated]
    all_rows = _cue_before(setting, fragment.tables | setting.scope.at("rows"), "every")
    no_filter = _cue_before(setting, fragment.says("restriction"), "removes")
    covers = fragment.says("restriction", "every") | setting.scope.at("sum")
    if dated and (cue := fragment.says("always")):
        yield Edit(WIDEN, cue, partial(_without, setting, dated), -0.1)
    if undated and (cue := fragment.says("everywhere")):
        yield Edit(WIDEN, cue, partial(_without, setting, undated), 0.0, covers)
    keyed = union(fragment.naming(column) for column in setting.formulas.columns_in(*(k.sql for k in earlier.keys)))
    all_groups = _cue_before(setting, keyed, "every")
    if earlier.picks and (cue := fragment.says("every") | no_filter):
        yield Edit(WIDEN, cue, _uncut, 0.1, covers | keyed | fragment.says("everything") * bool(fragment.word("them")))
    no_groups = _cue_before(setting, fragment.says("splits") | keyed, "removes")
    together = fragment.says("everything") | no_groups | (0 if earlier.picks else all_groups)
    if earlier.keys and together:
        yield Edit(WIDEN, together, _ungrouped, 0.3 * earlier.picks, covers | keyed)
    if tests and (cue := fragment.says("everything") | all_rows | no_filter):
        cost = 0.05 + 0.4 * bool(earlier.keys and together and not earlier.picks)
        cost += 0.3 * bool(earlier.picks and fragment.word("them"))
        is_plain = bool(fragment.word("filters", "unfiltered", "restrictions", "conditions")) or not (dated and undated)
        yield Edit(WIDEN, cue, partial(_without, setting, tests), cost + 0.1 * (not is_plain), covers)
        if not is_plain:
            yield Edit(WIDEN, cue, partial(_without, setting, undated), cost, covers)


def complements(setting: Setting) -> Iterator[Edit]:
    """ "and the rest?", "what about those who don't?"."""
    tests = tests_of(setting.earlier, setting.formulas)
    undated = [test for test in tests if test not in _dated(setting, tests)] or tests
    fragment = setting.fragment
    is_bare = not (fragment.cells | fragment.periods | fragment.linking.named & ~fragment.echoes)
    cue = fragment.says("others") or (
        setting.scope.at("not") & ~fragment.word("no", "but", "without") if is_bare else 0
    )
    for test in undated if cue else ():
        apply = partial(swapped, formulas=setting.formulas, old={test}, new=(setting.opposite(test),))
        yield Edit(WIDEN, cue, apply, 0.2 + 0.4 * bool(setting.earlier.cut))
