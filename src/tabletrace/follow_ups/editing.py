"""Finds the sets of edits that explain a follow-up's words, and the plans that they make."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from tabletrace.builtin.grammar.scope import Scope
from tabletrace.follow_ups import (
    comparison_edits,
    cut_edits,
    display_edits,
    figure_edits,
    filter_edits,
    key_edits,
    periods,
    statistic_edits,
    threshold_edits,
    widening,
)
from tabletrace.follow_ups.filters import is_about_blanks, tests_of
from tabletrace.follow_ups.formulas import attribute_in
from tabletrace.follow_ups.fragment import CUT, FIGURE, FILTER, KEY, SHOW, WIDEN, Edit, Fragment, Setting
from tabletrace.follow_ups.outline import Outline, Unclear, Unsafe
from tabletrace.follow_ups.writing import formulas_of, plan_of
from tabletrace.language.positions import Positions
from tabletrace.lexicon.words import union
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Plan

_FAMILIES: tuple[Callable[[Setting], Iterator[Edit]], ...] = (
    widening.by_column,
    widening.by_value,
    widening.wholesale,
    widening.complements,
    filter_edits.conditions,
    filter_edits.exclusions,
    threshold_edits.thresholds,
    periods.neighbours,
    figure_edits.figures,
    figure_edits.columns,
    figure_edits.durations,
    statistic_edits.statistics,
    statistic_edits.counts,
    key_edits.keys,
    cut_edits.cuts,
    cut_edits.orders,
    display_edits.displays,
    comparison_edits.shares,
    comparison_edits.gaps,
)
_MOST_OF_A_STAGE = {WIDEN: 3, FILTER: 5, FIGURE: 1, KEY: 2, CUT: 1, SHOW: 1}
_MOST_VIEWS = 5
_BEAM = 60
_RIVALS = 5
_EDIT_COST = 0.02
_ECHO_COST = 0.45
_OTHER_FRAME_COST = 0.1
_WINDOW = 0.45


@dataclass(frozen=True)
class Attempt:
    """A set of edits, and how well it explains the words."""

    setting: Setting
    edits: tuple[Edit, ...]
    cost: float
    unexplained: int


@dataclass(frozen=True)
class Edited:
    attempt: Attempt
    outline: Outline
    plan: Plan


def _pruned(beam: list[Attempt]) -> list[Attempt]:
    """The best few for each set of words taken. One that has taken little looks poor, but has room for a later edit."""
    seen: Counter[int] = Counter()
    kept: list[Attempt] = []
    for attempt in sorted(beam, key=lambda each: each.cost):
        taken = union(edit.takes for edit in attempt.edits)
        seen[taken] += 1
        if seen[taken] <= _RIVALS and (len(kept) < _BEAM or len(attempt.edits) < 2):
            kept.append(attempt)
    return kept


def _attempts(setting: Setting, echoes: int) -> Iterator[Attempt]:
    fragment = setting.fragment
    edits = [edit for family in _FAMILIES for edit in family(setting)]
    edits = [edit for edit in edits if edit.stage == WIDEN or not edit.takes & fragment.dropped]
    edits.sort(key=lambda edit: edit.stage)
    needed = fragment.sentence.everything & ~fragment.idle

    def attempt(chosen: tuple[Edit, ...]) -> Attempt:
        explained = union(edit.takes | edit.covers for edit in chosen)
        whole = (cue.positions for cue in fragment.sentence.cues if cue.positions & explained)
        left = needed & ~explained & ~(union(whole) & fragment.sentence.common)
        cost = sum(edit.cost + _EDIT_COST for edit in chosen) + _OTHER_FRAME_COST * (
            setting.scope.view is not setting.earlier.view
        )
        # A phrase of several words is one loss, or a long cue would be worth any misreading.
        lost = (left & ~echoes).bit_count() + _ECHO_COST * len(fragment.sentence.phrases(Positions(left & echoes)))
        return Attempt(setting, chosen, cost + lost, left & ~echoes)

    beam = [attempt(())]
    for edit in edits:
        fitting = [
            each.edits
            for each in beam
            if not any(other.takes & edit.takes for other in each.edits)
            and sum(other.stage == edit.stage for other in each.edits) < _MOST_OF_A_STAGE[edit.stage]
        ]
        beam = _pruned([*beam, *(attempt((*chosen, edit)) for chosen in fitting)])
    is_own = setting.scope.view is setting.earlier.view
    yield from (each for each in beam if is_own or any(edit.stage == FIGURE or edit.crosses for edit in each.edits))


def _points_at_the_picks(attempt: Attempt) -> bool:
    """Whether it asks about what the earlier question picked out, and does not ask that question anew."""
    fragment, earlier = attempt.setting.fragment, attempt.setting.earlier
    stages = {edit.stage for edit in attempt.edits}
    if not earlier.picks or WIDEN in stages or fragment.word("instead") or not stages - {SHOW}:
        return False
    named = attempt.setting.keyed
    is_that_one = fragment.word("that", "this", "those", "these") << 1 & (
        named | fragment.tables | fragment.says("time")
    )
    asks = fragment.sentence.asks and not fragment.says("swaps", "opens") & ~fragment.word("and", "but")
    is_it = fragment.word("it", "that", "them", "those") & fragment.pronouns and asks and CUT not in stages
    wants_figure = earlier.limit and (FIGURE in stages or fragment.says("figures"))
    return bool(fragment.says("among") & fragment.pronouns or is_that_one or (is_it and wants_figure))


def _applied(attempt: Attempt) -> Outline:
    earlier, stages = attempt.setting.earlier, {edit.stage for edit in attempt.edits}
    is_among = _points_at_the_picks(attempt)
    outline = earlier.among_its_picks(settled=True) if is_among else earlier
    for edit in attempt.edits:
        outline = edit.apply(outline)
    if not (is_among and earlier.keys):
        return outline
    asks_figure = SHOW not in stages or outline.shows != "labels"
    is_one = earlier.limit == 1 or (attempt.setting.fragment.says("together") and not outline.summary)
    if is_one and outline.keys == earlier.keys and asks_figure and CUT not in stages:
        return replace(outline, keys=(), cut=None, shows="both", summary=None)
    if earlier.limit == 1 and KEY in stages and CUT in stages and outline.limit == 1:
        return replace(outline, shows="labels")
    return outline


def edited(fragment: Fragment, earlier: Outline) -> tuple[list[Edited], Attempt, str | None]:
    """The plans that explain the words about equally well, best first; the best attempt; and why it failed."""
    formulas = fragment.formulas
    used = formulas.columns_in(*formulas_of(earlier))
    echoes = fragment.echoes | union(fragment.naming(column) for column in used) & ~fragment.telling
    names = (
        a.profile for a in earlier.view.attributes if a.profile.unique and (a.is_label or a.kind in ("id", "code"))
    )
    echoes |= union(fragment.naming(profile) for profile in names) & ~fragment.telling
    own = earlier.view.attributes[0].profile
    related = (
        view
        for view in formulas.views
        if view.attributes and view.form == earlier.view.form == "table"
        if attribute_in(view, own) or attribute_in(earlier.view, view.attributes[0].profile)
    )
    views = list(dict.fromkeys([earlier.view, *related]))[:_MOST_VIEWS]
    periods_kept = (test for test in tests_of(earlier, formulas) if not is_about_blanks(test))
    dated = [c for c in formulas.columns_in(*periods_kept, *(key.sql for key in earlier.keys)) if c.date]
    settings = [Setting(fragment, Scope(fragment.linking, fragment.tokens, view, dated), earlier) for view in views]
    attempts = sorted((each for setting in settings for each in _attempts(setting, echoes)), key=lambda each: each.cost)
    found: dict[str, Edited] = {}
    problem, limit = None, float("inf")
    for attempt in attempts:
        if attempt.cost > limit or attempt.unexplained.bit_count() > attempts[0].unexplained.bit_count():
            continue
        try:
            outline = _applied(attempt)
            plan = plan_of(outline, formulas)
        except (Unclear, StepError) as error:
            if isinstance(error, Unsafe) and not found:
                return [], attempt, str(error)
            problem = problem or str(error)
            continue
        found.setdefault(plan.model_dump_json(), Edited(attempt, outline, plan))
        limit = min(limit, attempt.cost + _WINDOW)
    return list(found.values()), attempts[0], problem
