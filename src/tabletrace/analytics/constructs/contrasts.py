"""A figure beside another value's, another figure or its target."""

from dataclasses import replace
from itertools import pairwise

from tabletrace.analytics.constructs.answers import settle
from tabletrace.analytics.constructs.edits import plain
from tabletrace.analytics.counting import is_money
from tabletrace.analytics.linking.calendars import in_time_order
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.analytics.parse import RANKING, Parse, Placed, Unfit
from tabletrace.language.positions import Positions
from tabletrace.query.analyses.describing import figure_name
from tabletrace.query.analyses.tree import Among, Calculation, Defined, Figure, Operation, Operator, Top, scoped
from tabletrace.query.metrics.formulas import inputs_of

_SIDES: dict[str, Operator] = {"over": ">", "rise": ">", "under": "<", "fall": "<", "at_least": ">=", "at_most": "<="}
_SHORT = frozenset(
    {"fewer", "less", "lower", "short", "below", "behind", "under", "shy", "shortfall", "miss", "missed"}
)


def has_two_sides(parse: Parse) -> bool:
    """Whether a difference is one between two figures or two values, and not over time."""
    listed = _two_values(parse)
    has_two = len(parse.figures) == 2 or listed is not None or _is_a_target(parse, parse.figures[0].it)
    is_of_periods = bool(listed and in_time_order(listed.it.values))
    return (
        has_two and not parse.all("before", "why") and (is_of_periods or bool(parse.earlier) or not parse.all("growth"))
    )


def is_a_shortfall(parse: Parse, cues: list[Mention]) -> bool:
    """ "How many fewer" and "how far short" ask for the gap the other way round."""
    opening = parse.links.frame.opening
    is_asked = (
        parse.word(opening) == "how" and parse.word(opening + 1) in ("many", "much", "far")
    ) or "shortfall" in parse.links.sentence.texts
    said = {word for cue in cues for word in parse.text(cue).split()}
    is_asked = is_asked and (parse.word(opening + 1) != "many" or any(cue.start <= opening + 4 for cue in cues))
    is_short = not said.isdisjoint(_SHORT) or ("more" in said and parse.says("need", "needs", "must"))
    return is_asked and is_short and "or" not in said and not (parse.counted or parse.all(*RANKING))


def _two_values(parse: Parse) -> Placed[Among] | None:
    for each in parse.where:
        mentions = sum(one.kind in _LISTED and one.positions.within(each.positions) for one in parse.cover)
        if isinstance(each.it, Among) and not each.it.is_denied and len(each.it.values) > 1 and mentions > 1:
            return Placed(each.it, each.positions)
    return None


_LISTED = ("value", "day_name")


def compare_values(parse: Parse) -> None:
    """ "Retail vs online" is a breakdown of the two, and "the difference between" them one figure."""
    if (listed := _two_values(parse)) is None:
        _compare_with_the_rest(parse)
        return
    field, values = listed.it.field, listed.it.values
    is_a_choice = parse.word(parse.links.frame.opening) in ("which", "who") or (
        parse.says("or") and bool(parse.wants or parse.all("rise", "fall", *RANKING))
    )
    dated = in_time_order(values)
    cues = parse.all("change", "minus", "ratio", *_SIDES, *(("growth",) if dated else ()))
    # Two values that are only listed are one group, unless some word sets them against each other.
    is_parted = parse.between(listed.positions.start, listed.positions.end) != ["and"] or parse.says("between")
    if (
        cues
        and not (is_parted or dated or parse.all("versus", "ratio"))
        and not any(map(_is_a_gap, map(parse.text, cues)))
    ):
        raise Unfit
    is_ranked = bool(dated and cues and parse.by and parse.all(*RANKING))
    if len(values) == 2 and cues and (is_ranked or not is_a_choice) and len(parse.figures) == 1:
        parse.where = [each for each in parse.where if each.it != listed.it]
        is_over_time = "than" not in parse.links.sentence.texts and not parse.all("minus", "ratio", "over", "under")
        sides = dated[::-1] if dated and is_over_time else values
        one, other = (scoped(parse.figures[0].it, Among(field, (each,))) for each in sides)
        _as_a_gap(parse, one, other, cues)
    elif (
        parse.all("versus")
        and parse.all("share")
        and [parse.outline.kind(e.it) != "other" for e in parse.figures] == [True]
    ):
        parse.where = [each for each in parse.where if each.it != listed.it]
        whole = parse.figures[0]
        shares = (Calculation("percentage", scoped(whole.it, Among(field, (each,))), whole.it) for each in values)
        parse.figures = [replace(whole, it=each) for each in shares]
        parse.take_all("versus", "share")
    elif dated and parse.all("versus") and not (is_a_choice or _is_against_a_target(parse, listed.positions)):
        parse.take_all("versus")
        parse.where = [each for each in parse.where if each.it != listed.it]
        parse.figures = [replace(f, it=scoped(f.it, Among(field, (each,)))) for f in parse.figures for each in values]
    elif (parse.all("versus") and not _is_against_a_target(parse, listed.positions)) or (is_a_choice and not parse.by):
        parse.take_all("versus")
        if all(each.it != field for each in parse.by):
            parse.by.append(Placed(field, listed.positions))
        if more := parse.take_all("rise", "fall"):
            parse.top, parse.shows = Top(1, more[0].kind == "rise"), "labels"
    elif not parse.by and (parse.says("each", "respectively", "separately")):
        parse.by.append(Placed(field, listed.positions))
    parse.take_all("plus")


def _is_a_gap(said: str) -> bool:
    return said.startswith(("diff", "gap", "delta", "spread", "varian"))


def _is_against_a_target(parse: Parse, values: Positions) -> bool:
    """In "Coast vs Inland target", it is the values that are compared."""
    is_apart = any(not values.start < each.start < values.end for each in parse.all("versus"))
    return is_apart and any(_is_a_target(parse, each.it) for each in parse.figures)


def _compare_with_the_rest(parse: Parse) -> None:
    """ "Members vs non-members", "online vs the rest"."""
    if (rest := parse.first("rest")) and parse.all("versus"):
        values = (e.it for e in reversed(parse.where) if isinstance(e.it, Among) and e.positions.end <= rest.start)
        if last := next(values, None):
            parse.take(rest)
            at = next(at for at, each in enumerate(parse.where) if each.it == last)
            parse.where.insert(at + 1, Placed(replace(last, is_denied=not last.is_denied), rest.positions))
    for one, other in pairwise(parse.where):
        if isinstance(one.it, Among) and other.it == replace(one.it, is_denied=not one.it.is_denied):
            parse.where = [each for each in parse.where if each not in (one, other)]
            parse.figures = [replace(f, it=scoped(f.it, side.it)) for f in parse.figures for side in (one, other)]
            return


def compare_figures(parse: Parse) -> None:
    """ "Revenue vs target", "variance to budget", "which regions missed their target"."""
    is_compared = parse.all("versus", "change", *_SIDES) or (parse.all("share") and not parse.where[1:])
    if len(parse.figures) == 1 and is_compared and (actual := _actual(parse, parse.figures[0].it)):
        parse.figures.insert(0, Placed(actual))
    if len(parse.figures) != 2:
        return
    left, right = sorted(parse.figures, key=lambda each: _is_a_target(parse, each.it))
    _check_pair(parse, left.it, right.it)
    parse.take_all("versus")
    share, cues = parse.first("share"), parse.all("change", *_SIDES)
    if share and _is_a_target(parse, right.it) and parse.word(share.end) in ("of", "to"):
        parse.take(share, *parse.all("at_least"))
        parse.figures = [Placed(Calculation("percentage", left.it, right.it), left.positions | right.positions)]
    elif parse.earlier and plain(left.it) == plain(right.it) and parse.take_all("share", "growth"):
        parse.take(*cues)
        parse.figures = [Placed(Calculation("growth", left.it, right.it))]
    elif cues:
        kinds = {(parse.outline.kind(each.it), parse.outline.unit(each.it)) for each in (left, right)}
        is_loose = all(each.kind in ("rise", "fall") for each in cues) and "than" not in parse.links.sentence.texts
        if (len(kinds) > 1 or is_loose) and not _is_a_target(parse, right.it):
            raise Unfit
        _as_a_gap(parse, left.it, right.it, cues)


def _check_pair(parse: Parse, left: Figure, right: Figure) -> None:
    """A target is for one metric, and no metric is held against a ratio that is made from it."""
    outline = parse.outline
    if not (parse.all("versus", "change", "share", *_SIDES) and isinstance(right, Defined)):
        return
    if isinstance(left, Defined) and left.metric in {
        e.metric for e in inputs_of(outline.declared.metrics[right.metric]).values()
    }:
        parse.cost += 0.3 * (outline.kind(right) == "other")
    # "Against goal" may be taken for the percentage of a goal, which is no less that of one metric.
    inputs = (Defined(each.metric) for each in inputs_of(outline.declared.metrics[right.metric]).values())
    right = next((each for each in inputs if _is_a_target(parse, each)), right)
    if _is_a_target(parse, right) and not _is_a_target(parse, left):
        actual = _actual(parse, right)
        is_another = (
            actual is not None and outline.measure_of(actual) != outline.measure_of(left) and actual != plain(left)
        )
        if is_another and (is_money(parse, left) != is_money(parse, right) or not _is_named_for(parse, right, left)):
            parse.cost += 0.3
            assert actual
            parse.doubts.append(
                f"The target is for {figure_name(actual, outline)}, and not for {figure_name(left, outline)}."
            )


def _is_named_for(parse: Parse, target: Defined, figure: Figure) -> bool:
    """As the sales target is for net sales."""
    words = parse.links.catalog.words_of
    own = words[Entry("metric", "", figure.metric)] if isinstance(figure, Defined) else set()
    return bool(own & words[Entry("metric", "", target.metric)] - stems_of("generic"))


def _as_a_gap(parse: Parse, one: Figure, other: Figure, cues: list[Mention]) -> None:
    if one == other:
        raise Unfit
    kinds = {each.kind for each in cues}
    parse.take(*cues, *parse.all("versus", "absolute"))
    operation: Operation = "ratio" if "ratio" in kinds else "growth" if parse.take_all("share") else "difference"
    operation = "growth" if "growth" in kinds and not parse.all(*RANKING) else operation
    is_reversed = operation == "difference" and is_a_shortfall(parse, cues)
    gap = Calculation(operation, *((other, one) if is_reversed else (one, other)))
    parse.figures = [Placed(gap, parse.figures[0].positions | parse.figures[-1].positions)]
    sides = {_SIDES[kind] for kind in kinds if kind in _SIDES}
    side = sides.pop() if len(sides) == 1 else None
    if side and (denial := parse.first("not")) and parse.wants != "verdict":
        parse.take(denial)
        side = {">": "<=", "<": ">=", ">=": "<", "<=": ">"}[side]  # type: ignore[assignment]
    settle(parse, gap, side)
    # "Make" and "reach" compare only where the answer is a yes or a no, or some groups.
    if kinds == {"at_least"} and not (parse.having or parse.top):
        raise Unfit


def _is_a_target(parse: Parse, figure: Figure) -> bool:
    if not isinstance(figure, Defined) or parse.outline.kind(figure) == "other":
        return False
    return not parse.links.catalog.words_of[Entry("metric", "", figure.metric)].isdisjoint(stems_of("target"))


def _actual(parse: Parse, figure: Figure) -> Figure | None:
    """The metric that a target is for: the one that the model holds against it, or "revenue" for "revenue target"."""
    catalog = parse.links.catalog
    if not (isinstance(figure, Defined) and _is_a_target(parse, figure)):
        return None
    for metric in catalog.declared.metrics.values():
        inputs = {each.metric for each in inputs_of(metric).values()}
        if len(inputs) == 2 and figure.metric in inputs:
            return Defined((inputs - {figure.metric}).pop())
    rest = catalog.words_of[Entry("metric", "", figure.metric)] - stems_of("target")
    names = (name for word in sorted(rest) for name in catalog.by_stem[word] if name.entry.kind == "metric")
    found = next((name.entry.name for name in names if set(name.stems) <= rest), None)
    return Defined(found) if found else None
