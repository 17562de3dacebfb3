"""Edits that set the earlier figure against another: a share, a gap, or two figures side by side."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

from sqlglot import exp

from tabletrace.follow_ups import filter_edits, periods
from tabletrace.follow_ups.cut_edits import cuts
from tabletrace.follow_ups.figure_edits import COUNT
from tabletrace.follow_ups.filters import either, tests_of
from tabletrace.follow_ups.formulas import GROUP_FIGURE, all_of, is_count, statistic_of, text_of
from tabletrace.follow_ups.fragment import SHOW, Edit, Setting
from tabletrace.follow_ups.outline import Outline, Part, Unclear
from tabletrace.language.positions import Positions
from tabletrace.lexicon.lists import cue_phrases
from tabletrace.lexicon.words import span, union
from tabletrace.plans.parsing import parse


def _single(outline: Outline) -> Outline:
    """The outline as one figure."""
    if outline.figures and outline.keys and outline.limit == 1:
        return replace(outline, figures=outline.figures[:1], shows="figures")
    if len(outline.figures) == 1 and (not outline.keys or outline.summary):
        return outline
    if not outline.figures and len(outline.columns) == 1:
        return replace(outline, columns=(outline.cut.by,)) if outline.cut and outline.limit == 1 else outline
    raise Unclear("The earlier answer is not one figure.")


def _share(setting: Setting, part: list[str], outline: Outline) -> Outline:
    if not outline.figures and not outline.limit:
        outline = replace(outline, figures=(COUNT,), cut=None, columns=(), distinct=False)
    figure = outline.figures[0] if outline.figures else None
    if not figure or not (is_count(figure) or (statistic_of(figure) or ("",))[0] == "sum"):
        raise Unclear("Only a total or a count has a share.")
    if outline.keys:
        if (
            outline.limit == 1
            or outline.summary
            or (outline.limit and setting.fragment.word("they", "together", "combined"))
        ):
            return replace(outline, shows="shares", summary=f"sum({GROUP_FIGURE})")
        return replace(outline, shows="shares")
    part = [test for test in part if test in outline.filters]
    if not part:
        raise Unclear("The earlier figure is of all the rows.")
    plain = statistic_of(figure)
    whole = f"sum({plain[1]})" if plain else figure.sql
    sql = text_of(parse(f"100 * {whole} FILTER (WHERE {all_of(part)}) / {whole}"))
    rest = tuple(test for test in outline.filters if test not in part)
    return replace(outline, filters=rest, figures=(Part("share", sql, "%"),))


def shares(setting: Setting) -> Iterator[Edit]:
    """ "as a percentage", "what share of the total is that?"."""
    scope, fragment, earlier, formulas = setting.scope, setting.fragment, setting.earlier, setting.formulas
    if not (
        cue := scope.at("percent", "share") & ~fragment.linking.named
        | fragment.word("percent", "percentage", "percentages")
    ):
        return
    named = union(fragment.naming(column) for column in formulas.columns_in(*(f.sql for f in earlier.figures)))
    covers = (
        named
        | scope.at("sum")
        | fragment.says("every", "everything", "everywhere")
        | fragment.word("represent", "represents", "shares")
    )
    tests = list(earlier.filters)
    # The whole keeps the filters that the follow-up names again: "what share of all 2024 sales is that?"
    said = {
        formulas.adopted(c.sql, scope.view): c.support.anchors for c in filter_edits.conditions_of(scope) if c.is_plain
    }
    if kept := [test for test in tests if test in said]:
        words = union(said[test] for test in kept)
        yield Edit(SHOW, cue | words, partial(_share, setting, [t for t in tests if t not in kept]), -0.1, covers)
    undated = [test for test in tests if not all(column.date for column in formulas.columns_in(test))]
    readings = [undated, tests, undated[-1:]] if not earlier.keys else [tests]
    for place, part in enumerate(dict.fromkeys(tuple(each) for each in readings if each or earlier.keys)):
        yield Edit(
            SHOW,
            cue,
            partial(_share, setting, list(part)),
            0.05 + 0.12 * bool(place),
            covers | fragment.word("year", "years"),
        )


def _side(edit: Edit | None, outline: Outline) -> Outline:
    """One side of a gap. Of a breakdown, a filter on the key picks out one group."""
    side = edit.apply(outline) if edit else outline
    fixed = {text_of(node.this) for test in side.filters if isinstance(node := parse(test), exp.EQ)}
    is_dated = (
        edit is not None
        and periods.days_of(side.filters[-1:])
        and [key.name for key in side.keys] in (["year"], ["month"], ["quarter"])
    )
    if side.keys and not side.picks and ({key.sql for key in side.keys} <= fixed or is_dated):
        side = replace(side, keys=(), cut=None, shows="both")
    return _single(side)


def _gap(setting: Setting, first: Edit | None, second: Edit, outline: Outline) -> Outline:
    scope, formulas, fragment = setting.scope, setting.formulas, setting.fragment
    ours, theirs = (formulas.value(_side(edit, outline)) for edit in (first, second))
    # "How much more" is one cue, which hides its "more".
    ways = {cue for word in scope.sentence.texts for cue in cue_phrases().get((word,), ())}
    if ours == theirs:
        raise Unclear("Both sides of the comparison are the same.")
    is_start = bool(first) or not fragment.word("from", "since")
    if scope.at("change", "fall") and is_start and not scope.at("than"):
        ours, theirs = theirs, ours
    if scope.at("percent"):
        sign = "-" if "less" in ways or scope.at("fall") else ""
        figure = Part("change", f"{sign}100 * ({ours} - {theirs}) / {theirs}", "%")
    elif "more" in ways or scope.at("change") or fragment.word("minus"):
        figure = Part("difference", f"{ours} - {theirs}")
    elif "less" in ways or scope.at("fall"):
        figure = Part("difference", f"{theirs} - {ours}")
    else:
        figure = Part("difference", f"abs({ours} - {theirs})")
    return Outline(outline.view, figures=(figure,))


def _side_by_side(setting: Setting, other: Edit, outline: Outline) -> Outline:
    formulas = setting.formulas
    before, after = (tests_of(each, formulas) for each in (outline, other.apply(outline)))
    old, new = [test for test in before if test not in after], [test for test in after if test not in before]
    if not (outline.figures and len(new) == 1 and old and set(old) <= set(outline.filters)) or outline.picks:
        raise Unclear("The earlier question has no such value to compare with.")
    node, days = parse(new[0]), periods.days_of(new)
    column = next(iter(formulas.columns_in(new[0])))
    if days and column.kind == "date":
        is_year = (days[1] - days[0]).days >= 364
        if not is_year and (days[1] - days[0]).days > 31:
            raise Unclear("Only years and months can be set side by side.")
        sql = formulas.column(column).sql
        key = Part("year", f"year({sql})") if is_year else Part("month", f"strftime({sql}, '%Y-%m')")
    elif isinstance(node, exp.EQ | exp.In):
        key = formulas.column(column)
    else:
        raise Unclear("Only named values can be set side by side.")
    filters = (*(test for test in outline.filters if test not in old), either(tuple(old), new[0]))
    return replace(outline, filters=filters, keys=(*outline.keys, key))


def _spread(outline: Outline) -> Outline:
    if outline.keys and outline.limit != 1:
        return replace(outline, summary=f"max({GROUP_FIGURE}) - min({GROUP_FIGURE})", shows="both")
    raise Unclear("The earlier answer has no two figures to take from each other.")


def _whole_spread(outline: Outline) -> Outline:
    plain = statistic_of(outline.figures[0]) if outline.figures and not outline.keys else None
    if plain and plain[0] in ("max", "min"):
        return replace(outline, figures=(Part("range", f"max({plain[1]}) - min({plain[1]})"),))
    return _spread(replace(outline, cut=None) if outline.limit == 1 else outline)


def gaps(setting: Setting) -> Iterator[Edit]:
    """ "how much more is that than France?", "compare with 2023", "the gap between the highest and the lowest"."""
    scope, fragment, earlier = setting.scope, setting.fragment, setting.earlier
    cue = fragment.says("gap") & ~fragment.linking.named | scope.at("difference", "change", "fall") & ~fragment.says(
        "chat"
    )
    cue |= fragment.word("minus")
    is_measured = fragment.says("figures") or scope.at("percent", "count")
    cue |= scope.at("more", "less") if is_measured and (scope.at("than") or cue) else 0
    covers = scope.at("percent", "count", "sum", "between", "than", "since", "more", "less") | fragment.says(
        "figures", "compares"
    )
    covers |= fragment.word("two", "both")
    others = (
        [*filter_edits.conditions(setting), *periods.neighbours(setting)] if cue or fragment.says("compares") else []
    )
    for other in (other for other in others if not other.takes & cue):
        said, extra, notes = other.takes | cue, other.covers | covers, other.assumptions
        if cue:
            yield Edit(
                SHOW,
                said,
                partial(_gap, setting, None, other),
                other.cost + 0.3 * (len(scope.sentence.phrases(Positions(other.takes))) > 1),
                extra,
                notes,
            )
        else:
            yield Edit(SHOW, said, partial(_side_by_side, setting, other), other.cost, extra, notes)
    cheapest = sorted(others, key=lambda other: other.cost)[:8] if cue else []
    for first, second in combinations(sorted(cheapest, key=lambda other: other.takes), 2):
        between = span(first.takes.bit_length(), second.takes.bit_length()) if first.takes < second.takes else 0
        if not first.takes & second.takes and between & (fragment.word("and", "to") | scope.at("than", "or")):
            said, extra = first.takes | second.takes | cue, first.covers | second.covers | covers
            yield Edit(
                SHOW,
                said,
                partial(_gap, setting, first, second),
                (first.cost + second.cost) / 2 - 0.2,
                extra,
                first.assumptions + second.assumptions,
            )
    for other in cuts(setting) if cue and earlier.limit == 1 else ():
        yield Edit(SHOW, other.takes | cue, partial(_gap, setting, None, other), other.cost, other.covers | covers)
    if cue and not scope.at("percent", "change", "fall"):
        if scope.at("max") and scope.at("min", "extreme"):
            yield Edit(SHOW, cue | scope.at("max", "min", "extreme"), _whole_spread, 0.0, covers)
        elif earlier.limit == 2 or _has_two_groups(setting):
            yield Edit(SHOW, cue, _spread, 0.1, covers)


def _has_two_groups(setting: Setting) -> bool:
    earlier = setting.earlier
    if len(earlier.keys) != 1 or earlier.picks:
        return False
    key = earlier.keys[0].sql
    lists = (node for test in earlier.filters if isinstance(node := parse(test), exp.In) and text_of(node.this) == key)
    sizes = [len(column.nodes.texts) for column in setting.formulas.columns_in(key)]
    return any(len(node.expressions) == 2 for node in lists) or sizes == [2]
