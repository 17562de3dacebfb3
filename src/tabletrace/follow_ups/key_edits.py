"""Edits that add a breakdown, or group by something else."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from tabletrace.builtin.grammar.aggregations.dimensions import dimensions_of
from tabletrace.builtin.grammar.scope import SUPERLATIVES
from tabletrace.follow_ups.figure_edits import COUNT, shown
from tabletrace.follow_ups.formulas import text_of
from tabletrace.follow_ups.fragment import KEY, Edit, Setting
from tabletrace.follow_ups.outline import Outline, Part, Unclear
from tabletrace.follow_ups.periods import days_of, period_tests
from tabletrace.plans.parsing import parse
from tabletrace.views.fields import Attribute

_GRAIN_DAYS = {"year": 366, "half": 184, "quarter": 92, "month": 31}


def _fixed_by_filters(setting: Setting, outline: Outline, attribute: Attribute, view: str) -> list[str]:
    """The filters that would leave one group, as "in Germany" would "by country"."""
    if view in _GRAIN_DAYS:
        tests = [test for test in period_tests(setting, attribute) if test in outline.filters]
        days = days_of(tests)
        return tests if days and _GRAIN_DAYS[view] - 4 <= (days[1] - days[0]).days < _GRAIN_DAYS[view] else []
    column = setting.formulas.column(attribute.profile).sql
    return [
        t for t in outline.filters if isinstance(node := parse(t), exp.EQ) and text_of(node.this) == column and not view
    ]


def _with_year(setting: Setting, outline: Outline, attribute: Attribute, view: str) -> list[Part]:
    """A quarter needs its year beside it where the rows span several."""
    kind, _, grain = view.rpartition(" ")
    year = attribute.part(f"{kind} year".strip()) if grain in ("quarter", "half") else None
    column = {attribute.profile}
    days = days_of([test for test in outline.filters if setting.formulas.columns_in(test) == column])
    if not year or len(year.coded[1]) < 2 or (days and days[0].year == days[1].year):
        return []
    return [setting.formulas.part(year, setting.scope.view)]


def _grouped(setting: Setting, key: Part, attribute: Attribute, view: str, adds: bool, outline: Outline) -> Outline:
    scope, fragment = setting.scope, setting.fragment
    if setting.formulas.is_contrast(outline):
        raise Unclear("A comparison of two figures cannot be broken down.")
    if not outline.figures:
        if not scope.at("by") or fragment.says("sorts"):
            return shown(setting, key, outline)
        if outline.limit:
            raise Unclear("The built-in planner cannot rank within each group.")
        outline = replace(outline, figures=(COUNT,), cut=None, columns=(), distinct=False)
    is_new = outline.keys == setting.earlier.keys
    kept = outline.keys if not is_new or (adds and setting.earlier.limit != 1) else ()
    if adds and outline.picks:
        outline = outline.among_its_picks()
    fixed = [] if outline.matches and adds else _fixed_by_filters(setting, outline, attribute, view)
    fixed = [test for test in fixed if test in setting.earlier.filters]
    outline = replace(outline, filters=tuple(test for test in outline.filters if test not in fixed))
    keys = tuple({part.sql: part for part in (*kept, *_with_year(setting, outline, attribute, view), key)}.values())
    is_ranked = outline.cut and outline.cut.by.sql not in [old.sql for old in outline.keys]
    cut = outline.cut if is_ranked and not adds and (outline.limit or not outline.matches) else None
    shows = outline.shows if outline.picks or outline.shows == "shares" else "both"
    return replace(
        outline, keys=keys, cut=cut, shows=shows, summary=outline.summary if outline.summary != "count(*)" else None
    )


def keys(setting: Setting) -> Iterator[Edit]:
    """ "by month", "what about cities?", "split that by channel too"."""
    scope, fragment, earlier = setting.scope, setting.fragment, setting.earlier
    for key in dimensions_of(scope, "key"):
        field, support = key.fields[0], key.support
        attribute, said = field.attributes[0], support.anchors or support.named
        if (
            not said
            or not (support.anchors or setting.names(attribute) or said & fragment.word("who", "whom"))
            or said & fragment.periods
        ):
            continue
        is_adverb = scope.sentence.quote(said).lower().endswith("ly")
        is_cued = scope.at("by") | fragment.says("splits") or is_adverb
        is_asked = scope.at(*SUPERLATIVES) or fragment.says("lists")
        is_figure = attribute.is_numeric and attribute.kind in ("amount", "count", "percent", "time") and not field.part
        if not (is_cued or is_asked or earlier.keys or not earlier.figures) or (is_figure and not is_cued):
            continue
        if earlier.figures and not (is_cued or earlier.keys or scope.at(*SUPERLATIVES)):
            continue
        cost = support.cost + 0.1 * len(attribute.path) + (0.0 if is_cued else 0.15) + 0.6 * is_figure
        if support.anchors:
            is_chosen = setting.is_the_usual_date(attribute) or support.named & ~said & ~fragment.tables
            cost = 0.05 + 0.4 * (not is_chosen) + 0.3 * (field.part == "month name")
        elif (
            attribute.kind == "id"
            or (attribute.kind == "code" and scope.score(attribute) < 0.9)
            or (attribute.kind == "date" and not field.part and earlier.figures)
        ):
            cost += 0.3
        is_each_row = attribute.profile.unique and not attribute.path and attribute.kind in ("id", "code")
        if is_each_row and scope.at("average", "median"):
            # An average "per order" is over the rows as they are.
            yield Edit(KEY, said, lambda outline: outline, 0.0, support.covered | scope.at("by"))
        cost += 0.5 * (is_each_row and not scope.at(*SUPERLATIVES))
        # "What country are they in?" looks something up.
        cost += 0.5 * bool(earlier.picks and fragment.says("among") and not (is_cued or scope.at(*SUPERLATIVES)))
        part = setting.formulas.part(field, scope.view)
        notes = (
            ()
            if support.anchors or scope.score(attribute) >= 0.7
            else (f"Took {fragment.quote(said)} as the column {field.name}.",)
        )
        covers = support.covered | scope.at("by") | fragment.says("lists") * (not earlier.figures)
        if part.sql in [old.sql for old in earlier.keys] and earlier.keys and not is_cued:
            yield Edit(KEY, said, lambda outline: outline, 0.0, covers)
            continue
        if said & scope.at("count") << 1 and not is_adverb:
            continue  # "How many units" asks for a figure.
        splits = fragment.says("splits") and not fragment.says("swaps") and not fragment.dropped
        adds = bool(fragment.says("adds") or splits or (fragment.says("among") and earlier.picks))
        yield Edit(KEY, said, partial(_grouped, setting, part, attribute, field.part, adds), cost, covers, notes)
        if earlier.keys and not earlier.picks and adds and not fragment.says("adds"):
            yield Edit(
                KEY, said, partial(_grouped, setting, part, attribute, field.part, False), cost + 0.15, covers, notes
            )
