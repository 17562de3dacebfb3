"""A figure beside another period, another value or a target: both figures, their difference or the growth."""

from dataclasses import replace
from datetime import timedelta

from tabletrace.analytics.constructs.filters import note_period
from tabletrace.analytics.constructs.groupings import is_bad
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.analytics.parse import RANKING, Parse, Placed, Unfit
from tabletrace.query.analyses.compiling import grain_of, shifted
from tabletrace.query.analyses.describing import during_words
from tabletrace.query.analyses.tree import Among, Calculation, Defined, Field, Figure, Threshold, Top, scoped
from tabletrace.query.periods import UNITS, Period, RelativeDay

CHANGES = ("growth", "change", "rise", "fall", "improved", "worsened")
_SIDES = {"over": ">", "under": "<", "at_least": ">="}


def compare_periods(parse: Parse) -> None:
    periods, earlier = parse.all("period"), parse.first("before")
    series = next((each.it for each in parse.by if each.it.grain and not each.it.model), None)
    is_change = bool(parse.all(*CHANGES)) and not _has_two_sides(parse)
    for each in periods:
        note_period(parse, each)
    found = [each.period for each in periods if each.period]
    if len(periods) == 1 and periods[0].ends and (is_change or parse.all("why")) and not (series or earlier):
        found = list(periods[0].ends)
    elif len(periods) == 1 and periods[0].name == "end":
        found = [_up_to_its_end(parse, found[0])]
    if not found and parse.earlier and (earlier or is_change or parse.all("why", "versus")):
        found = [parse.earlier.period] if parse.earlier.period else []
    elif len(found) == 1 and parse.earlier and parse.earlier.period and not earlier and parse.all("versus"):
        found = [parse.earlier.period, *found]
    if len(found) > 2 or (len(found) == 2 and earlier and not _says_only_how(parse, earlier)):
        raise Unfit
    parse.period = found[0] if found else parse.period
    if len(found) == 2:
        parse.take(earlier)
        _two_periods(parse, found[0], _beside(parse, found[0], found[1], periods[-1]), series, earlier)
    elif earlier or is_change or parse.all("why"):
        parse.take(earlier, *parse.all("alike"))
        _with_the_one_before(parse, earlier, series)


def _has_two_sides(parse: Parse) -> bool:
    """Whether a difference is one between two figures or two values, and not over time."""
    has_two = len(parse.figures) == 2 or _two_values(parse) is not None
    return has_two and not parse.all("before", "growth", "why") and len(parse.all("period")) < 2


def _says_only_how(parse: Parse, earlier: Mention) -> bool:
    return len(earlier.positions) != 2


def _up_to_its_end(parse: Parse, period: Period) -> Period:
    """A level is read at the end of a period. Things that are counted by their first day are all those until then."""
    outline, figure = parse.outline, parse.figures[0].it
    is_timed = isinstance(figure, Defined) and outline.timing(figure.metric)
    snapshots = (each.snapshot for root in parse.roots for each in outline.declared.models[root].measures.values())
    if is_timed or any(snapshots):
        return period
    parse.doubts.append(f"The metric is not a level, so this is its total {during_words(period.bounding('<='))}.")
    return period.bounding("<=")


def _beside(parse: Parse, first: Period, second: Period, mention: Mention) -> Period:
    """Beside a part of this year, "last year" is the same part of it."""
    is_a_year = (
        second.months == 12 and first.months != 12 and first.first and first.last and second.first and second.last
    )
    if not (is_a_year or parse.take_all("alike")) or not (first.last and second.last):
        return second
    parse.take_all("alike")
    years = next((n for n in range(1, 30) if (first.shifted(months=-12 * n).last or first.last) <= second.last), 1)
    same = _same_stretch(parse, first).shifted(months=-12 * years)
    parse.assumptions = [each for each in parse.assumptions if each != mention.note]
    parse.assumptions.append(f"Took {parse.quote(mention.positions)} as {same.first} to {same.last}.")
    return same


def _same_stretch(parse: Parse, period: Period) -> Period:
    """The part of a period that has gone by."""
    today = parse.links.today
    if period.first and period.last and period.first <= today < period.last:
        return replace(period, last=today, last_rule=RelativeDay("day") if period.is_relative else None)
    return period


def _two_periods(parse: Parse, first: Period, second: Period, series: Field | None, cue: Mention | None) -> None:
    old, new = sorted((first, second), key=lambda each: each.first or each.last or parse.links.today)
    if old == new:
        raise Unfit
    if parse.take_all("why"):
        _why(parse, new, old)
    elif series and not parse.all("versus", *CHANGES):
        if not (old.last and new.first == old.last + timedelta(1)):
            raise Unfit
        parse.period = replace(old, last=new.last, last_rule=new.last_rule)
    elif series:
        if old.shifted(months=12).first != new.first:
            raise Unfit
        parse.period = new
        _compared(parse, [(each.it, scoped(each.it, offset=(1, "year"))) for each in parse.figures], cue)
    else:
        parse.period = new
        _compared(parse, [(each.it, scoped(each.it, period=old)) for each in parse.figures], cue, first != new)


def _with_the_one_before(parse: Parse, cue: Mention | None, series: Field | None) -> None:
    unit, period = cue.name if cue and cue.name != "period" else None, parse.period
    is_why = bool(parse.take_all("why"))
    is_series = cue is not None and not _is_a_period(parse, cue)
    if cue and not is_series and not (parse.all("versus", *CHANGES) or is_why or parse.says("and", "from")):
        raise Unfit
    if not series and not is_why and is_series and unit and (not period or _spans_several(period, unit)):
        series = Field(grain=unit)
        parse.by.append(Placed(series))
        parse.cost += 0.1
    if series and not is_why:
        grain = (series.grain or "").removeprefix("fiscal_")
        if (unit or grain) not in UNITS:
            raise Unfit
        _compared(parse, [(each.it, scoped(each.it, offset=(1, unit or grain))) for each in parse.figures], cue)
        return
    if not (period and period.first and period.last):
        raise Unfit("The question does not say which periods to compare.")
    is_alike = any(each.kind == "alike" for each in parse.cover) or is_series
    current = _same_stretch(parse, period) if is_alike else period
    old = shifted(current, -1, unit) if unit else _previous(period)
    if not cue and not is_why and not (period.months or grain_of(period)):
        parse.doubts.append("The question does not say what to compare with.")
    parse.assumptions.append(f"Compared with {old.first} to {old.last}.")
    if is_why:
        _why(parse, period, old)
    else:
        _compared(parse, [(each.it, scoped(each.it, period=old)) for each in parse.figures], cue)


def _is_a_period(parse: Parse, cue: Mention) -> bool:
    """ "the year before" is one, where "year over year" says how to compare."""
    words = parse.text(cue).split()
    return words[0] in ("ly", "py") or (len(words) > 1 and words[0] != words[-1])


def _spans_several(period: Period, unit: str) -> bool:
    days = ((period.last or period.first) - (period.first or period.last)).days  # type: ignore[operator]
    return days > {"day": 0, "week": 6, "month": 31, "quarter": 92, "year": 366}[unit]


def _previous(period: Period) -> Period:
    assert period.first and period.last
    return (
        period.shifted(months=-period.months)
        if period.months
        else period.shifted(days=(period.first - period.last).days - 1)
    )


def _why(parse: Parse, new: Period, old: Period) -> None:
    if len(parse.figures) > 1:
        raise Unfit
    parse.take_all("versus", "most", *CHANGES)
    parse.period, parse.why_since = new, old


def _compared(parse: Parse, pairs: list[tuple[Figure, Figure]], cue: Mention | None, is_reversed: bool = False) -> None:
    """Each pair is the figure and what it is compared with."""
    changes, is_versus = parse.take_all(*CHANGES), bool(parse.take_all("versus"))
    kinds, outline = {each.kind for each in changes}, parse.outline
    is_percent, is_absolute = bool(parse.take_all("share", "rate")), bool(parse.take_all("absolute"))
    is_absolute |= any(each.kind == "money" for each in parse.cover)
    is_how = cue is not None and not _is_a_period(parse, cue)
    positions = parse.figures[0].positions
    if not (kinds or is_percent or is_absolute or (is_how and not is_versus)):
        parse.figures = [Placed(each, positions) for pair in pairs for each in (pair[::-1] if is_reversed else pair)]
        return
    is_ranked = bool(parse.all(*RANKING))
    is_growth = "growth" in kinds and not (is_ranked and parse.text(changes[0]) in ("grew", "grow", "grown"))
    is_growth |= bool(parse.all("fastest")) or (is_how and not is_ranked and outline.unit(pairs[0][0]) != "%")
    operation = "growth" if (is_percent or is_growth) and not is_absolute else "difference"
    parse.figures = [Placed(Calculation(operation, *pair), positions) for pair in pairs]  # type: ignore[arg-type]
    falls = bool(kinds & {"fall"})
    if kinds & {"improved", "worsened"}:
        falls = ("worsened" in kinds) != is_bad(parse, pairs[0][0])
    groups = [each for each in parse.by if parse.lead(each.positions.start) in ("which", "what")]
    if is_ranked:
        parse.top = Top(None, not falls)
    elif groups and kinds - {"change"}:
        parse.having.append(Threshold(parse.figures[0].it, "<" if falls else ">", 0))
        parse.shows = "labels"
    elif parse.word(0) in ("did", "is", "was", "has", "have", "are", "were"):
        parse.doubts.append("This is the change itself, where the question asks for a yes or a no.")


def _two_values(parse: Parse) -> Placed[Among] | None:
    listed = (Placed(e.it, e.positions) for e in parse.where if isinstance(e.it, Among) and not e.it.is_denied)
    return next((each for each in listed if len(each.it.values) > 1 and _is_a_list(parse, each)), None)


def _is_a_list(parse: Parse, predicate: Placed[Among]) -> bool:
    return sum(each.kind == "value" and each.positions.within(predicate.positions) for each in parse.cover) > 1


def compare_values(parse: Parse) -> None:
    """ "Retail vs online" is a breakdown of the two, and "the difference between" them one figure."""
    if (listed := _two_values(parse)) is None:
        _compare_with_a_flag(parse)
        return
    field, values = listed.it.field, listed.it.values
    if len(values) == 2 and (parse.all("change", "rise", "fall", "minus", "ratio")) and not parse.says("which"):
        one, other = (scoped(parse.figures[0].it, Among(field, (each,))) for each in values)
        parse.where = [each for each in parse.where if each.it != listed.it]
        is_less = bool(parse.all("fall"))
        operation = "ratio" if parse.all("ratio") else "growth" if parse.take_all("share") else "difference"
        parse.take_all("change", "rise", "fall", "minus", "ratio", "versus")
        sides = (other, one) if is_less and operation == "difference" else (one, other)
        parse.figures[0] = replace(parse.figures[0], it=Calculation(operation, *sides))  # type: ignore[arg-type]
    elif (parse.all("versus") and len(parse.figures) == 1) or (parse.says("which", "who") and not parse.by):
        parse.take_all("versus")
        if all(each.it != field for each in parse.by):
            parse.by.append(Placed(field, listed.positions))
        if more := parse.take_all("rise", "fall"):
            parse.top, parse.shows = Top(1, more[0].kind == "rise"), "labels"
    parse.take_all("plus")


def _compare_with_a_flag(parse: Parse) -> None:
    """ "Members vs non-members"."""
    for one, other in zip(parse.where, parse.where[1:], strict=False):
        if isinstance(one.it, Among) and other.it == replace(one.it, is_denied=not one.it.is_denied):
            parse.take_all("versus")
            parse.where = [each for each in parse.where if each not in (one, other)]
            parse.figures = [replace(f, it=scoped(f.it, side.it)) for f in parse.figures for side in (one, other)]
            return


def compare_figures(parse: Parse) -> None:
    """ "Revenue vs target", "variance to budget", "which regions missed their target"."""
    if len(parse.figures) == 1 and parse.all("versus", "change", *_SIDES) and (actual := _actual(parse)):
        parse.figures.insert(0, Placed(actual))
    if len(parse.figures) != 2:
        return
    left, right = parse.figures
    parse.take_all("versus")
    cue = parse.first("change", "rise", "fall", *_SIDES)
    if cue is None:
        return
    if parse.outline.unit(left.it) != parse.outline.unit(right.it):
        raise Unfit
    parse.take(cue)
    gap = Calculation("growth" if parse.take_all("share") else "difference", left.it, right.it)
    parse.figures = [Placed(gap, left.positions | right.positions)]
    side = _SIDES.get(cue.kind) or {"rise": ">", "fall": "<"}.get(cue.kind)
    if parse.all(*RANKING):
        parse.top = Top(None, side != "<")
    elif side and parse.by and parse.says("which", "what", "who"):
        parse.having.append(Threshold(gap, side, 0))  # type: ignore[arg-type]
        parse.shows = "labels"
    elif side:
        parse.doubts.append("This is the difference, where the question may ask for a yes or a no.")


def _actual(parse: Parse) -> Figure | None:
    """The metric that a target is for: "revenue" for "revenue target"."""
    figure, catalog = parse.figures[0].it, parse.links.catalog
    words = catalog.words_of[Entry("metric", "", figure.metric)] if isinstance(figure, Defined) else set()
    if words.isdisjoint(stems_of("target")):
        return None
    rest = words - stems_of("target")
    names = (name for word in sorted(rest) for name in catalog.by_stem[word] if name.entry.kind == "metric")
    found = next((name.entry.name for name in names if set(name.stems) <= rest), None)
    return Defined(found) if found else None
