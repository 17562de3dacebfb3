"""A figure beside itself in another period: both figures, their difference, the growth, or why it changed."""

from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise

from tabletrace.analytics.constructs.answers import settle
from tabletrace.analytics.constructs.contrasts import has_two_sides, is_a_shortfall
from tabletrace.analytics.constructs.filters import note_period
from tabletrace.analytics.counting import count_of, is_bad
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.analytics.parse import CHANGES, FISCAL, RANKING, Parse, Placed, Unfit
from tabletrace.language.positions import Positions
from tabletrace.query.analyses.compiling import grain_of, previous, shifted
from tabletrace.query.analyses.describing import during_words
from tabletrace.query.analyses.tree import Calculation, Defined, Field, Figure, Operator, Top, scoped
from tabletrace.query.periods import UNITS, Period, RelativeDay

_SIDES = ("over", "under")
_LOOSE = (
    "up",
    "down",
    "more",
    "less",
    "high",
    "low",
    "lost",
    "lose",
    "move",
    "moved",
    "extra",
    "add",
    "added",
    "additional",
    "off",
    "soft",
    "weak",
)


def compare_periods(parse: Parse) -> None:
    periods, earlier = list({(parse.text(e), e.period): e for e in parse.all("period")}.values()), parse.first("before")
    for each in parse.all("period"):
        note_period(parse, each)
    _in_fiscal_quarters(parse, periods)
    series = next((each.it for each in parse.by if each.it.grain and not each.it.model), None)
    if len(periods) < 2 and not (earlier or parse.all("why", "versus")) and _is_a_change(parse):
        parse.take_all("growth", "change")
    is_change = bool(parse.all(*CHANGES)) and (len(periods) > 1 or not has_two_sides(parse))
    found = _periods(parse, periods, is_change and not series, earlier)
    is_a_list = len(found) > 2 or (len(found) == 2 and parse.lead(periods[0].start - 1) == "each")
    found = (
        [_in_whole_periods(parse, periods[0], found[0], series)]
        if series and len(found) == len(periods) == 1
        else found
    )
    if (
        len(periods) == 2
        and "or" in parse.between(periods[0].end, periods[1].start)
        and (parse.wants or parse.all(*CHANGES))
    ):
        _choose_a_period(parse, found)
        return
    is_plain = len(found) == 2 and not earlier and not parse.all("versus", "why", "share", *CHANGES, *_SIDES)
    if is_a_list or (is_plain and (series or (_is_one_total(parse) and _are_in_a_row(found)))):
        series, found = _listed(parse, found, series)
    if len(found) == 2 and earlier and _is_a_period(parse, earlier):
        raise Unfit
    if any(each.first == each.last for each in found) and _is_a_level(parse):
        parse.assumptions.append("On one day, a level is that of the latest snapshot until then.")
    if is_plain and len(found) == 2 and "between" in (parse.lead(periods[0].start), parse.word(periods[0].start)):
        raise Unfit
    parse.period = found[0] if found else parse.period
    if len(found) == 2:
        parse.take(earlier)
        # In "ahead of last year, year to date", the first is what the second is compared with.
        if (
            len(periods) == 2
            and parse.before(periods[0].start, ("versus", "rise", "fall", *_SIDES))
            and parse.lead(periods[0].start) in ("of", "than", "vs", "versus", "against", "behind")
        ):
            found.reverse()
            periods.reverse()
        other = _beside(parse, found[0], found[1], periods[-1])
        _two_periods(parse, found[0] if other == found[1] else _same_stretch(parse, found[0]), other, series, earlier)
    elif earlier or is_change or parse.all("why"):
        # In "up on last year", that year is what is compared with.
        is_the_base = len(periods) == 1 and parse.word(periods[0].start - 1) in ("on", "from") and not periods[0].ends
        parse.cost += 0.4 * bool(is_the_base and not earlier and parse.before(periods[0].start, CHANGES))
        parse.take(earlier, *parse.all("alike"))
        _with_the_one_before(parse, earlier, series)


def _is_a_change(parse: Parse) -> bool:
    """Whether the metric itself compares two periods, so that "growth" only describes it."""
    figures = (each.it for each in parse.figures)
    return all(isinstance(each, Defined) and parse.outline.timing(each.metric) == "offset" for each in figures)


def _choose_a_period(parse: Parse, found: list[Period]) -> None:
    """ "Was it better in October or November?"."""
    kinds, grain = {each.kind for each in parse.take_all(*CHANGES)}, grain_of(found[0])
    parse.by = [each for each in parse.by if each.it != Field(grain=grain)]
    if parse.by or not (_are_in_a_row(found) and grain and grain == grain_of(found[1])):
        raise Unfit
    parse.by.append(Placed(series := Field(grain=grain), Positions.at(0)))
    parse.period = _listed(parse, found, series)[1][0]
    if side := _side(parse, kinds, parse.figures[0].it):
        parse.top, parse.shows = Top(1, side == ">"), "labels"


def _periods(parse: Parse, periods: list[Mention], is_change: bool, earlier: Mention | None) -> list[Period]:
    """A change over a range is from its start to its end, and a follow-up compares with the earlier question's."""
    found, one = [each.period for each in periods if each.period], periods[0] if len(periods) == 1 else None
    if one and len(one.ends) == 2 and (is_change or parse.all("why")) and not earlier:
        return list(one.ends)
    if one and len(one.ends) == 1 and is_change and not earlier and _is_a_level(parse):
        is_from_its_start = "start" in parse.text(one) or "beginning" in parse.text(one)
        return [previous(one.ends[0]) if is_from_its_start else one.ends[0], found[0]]
    figure = parse.figures[0].it
    if (
        one
        and parse.lead(one.start) in ("in", "during")
        and isinstance(figure, Defined)
        and parse.outline.is_all_time(figure.metric)
    ):
        parse.cost += 0.3
    if one and one.name == "end":
        return [_up_to_its_end(parse, found[0])]
    before = parse.earlier.period if parse.earlier else None
    if before and not found and (earlier or is_change or parse.all("why", "versus")):
        return [before]
    return [before, *found] if before and one and not earlier and parse.all("versus") else found


def _in_whole_periods(parse: Parse, mention: Mention, period: Period, series: Field) -> Period:
    """By month, "the last 6 months" are whole ones, since a part of one would look like a fall."""
    *lead, unit = parse.text(mention).split()
    is_rolling = len(lead) == 2 and lead[0] in ("last", "past") and period.last == parse.links.today
    size = next(
        (e.quantity for e in parse.links.mentions if e.quantity and e.positions.within(mention.positions)), None
    )
    if not (is_rolling and size and unit == f"{series.grain}s" != "days"):
        return period
    start = RelativeDay(UNITS[unit[:-1]])
    opening = shifted(Period(start.on(parse.links.today), None, True, start), -int(size.value), unit[:-1])
    whole = replace(opening, last=start.moved(days=-1).on(parse.links.today), last_rule=start.moved(days=-1))
    parse.assumptions = [each for each in parse.assumptions if each != mention.note]
    parse.assumptions.append(f"Took {parse.quote(mention.positions)} as {whole.first} to {whole.last}.")
    return whole


def _in_fiscal_quarters(parse: Parse, periods: list[Mention]) -> None:
    """The quarters of a fiscal year are fiscal ones."""
    is_fiscal = any(FISCAL & set(parse.text(each).split()) for each in periods)
    if is_fiscal and (parse.outline.declared.fiscal_year_start or 1) != 1 and not parse.summary:
        quarters = [each for each in parse.by if each.it.grain == "quarter"]
        parse.by = [replace(e, it=replace(e.it, grain="fiscal_quarter")) if e in quarters else e for e in parse.by]


def _listed(parse: Parse, found: list[Period], series: Field | None) -> tuple[Field | None, list[Period]]:
    """Periods in a row make a series, and any others a figure each."""
    parse.take_all("versus")
    ordered, grains = sorted(found, key=lambda each: each.first or date.min), set(map(grain_of, found))
    if not _are_in_a_row(found):
        if series or parse.all(*CHANGES, *RANKING, "before", "why"):
            raise Unfit
        parse.figures = [replace(each, it=scoped(each.it, period=one)) for each in parse.figures for one in found]
        return None, []
    if not series and not _is_one_total(parse) and not parse.all("why") and not (parse.all(*RANKING) and parse.by):
        if len(grains) > 1 or None in grains:
            raise Unfit
        parse.by.append(Placed(series := Field(grain=grains.pop())))
    return series, [replace(ordered[0], last=ordered[-1].last, last_rule=ordered[-1].last_rule)]


def _are_in_a_row(periods: list[Period]) -> bool:
    ordered = sorted(periods, key=lambda each: each.first or date.min)
    return all(old.last and new.first == old.last + timedelta(1) for old, new in pairwise(ordered))


def _is_one_total(parse: Parse) -> bool:
    """ "July and August together", "how many in July and August"."""
    is_added = parse.says("together", "across", "over") or any(each.kind in ("sum", "count") for each in parse.cover)
    return is_added and not parse.says("each", "respectively", "separately") and not _is_a_level(parse)


def _is_a_level(parse: Parse) -> bool:
    outline, figure = parse.outline, parse.figures[0].it
    snapshots = (each.snapshot for root in parse.roots for each in outline.declared.models[root].measures.values())
    return bool(isinstance(figure, Defined) and outline.timing(figure.metric)) or any(snapshots)


def _is_a_base(parse: Parse) -> bool:
    """Whether it counts entities such as customers, which stay once they have joined."""
    root, catalog = parse.roots[0], parse.links.catalog
    times = (Entry("time", root, name) for name, each in catalog.declared.models[root].dimensions.items() if each.grain)
    has_an_end = any(catalog.words_of[each] & stems_of("ending") for each in times)
    return root in catalog.parties and parse.figures[0].it == count_of(parse.outline, root) and not has_an_end


def _up_to_its_end(parse: Parse, period: Period) -> Period:
    """A level is read at the end of a period. Entities that are counted by their first day are all those until then."""
    if _is_a_level(parse):
        return period
    if _is_a_base(parse):
        return period.bounding("<=")
    parse.cost += 0.3
    parse.doubts.append(f"The metric is not a level, so this is its total {during_words(period.bounding('<='))}.")
    return period.bounding("<=")


def _beside(parse: Parse, first: Period, second: Period, mention: Mention) -> Period:
    """Beside a part of this year, "last year" is the same part of it."""
    if (
        (unit := grain_of(second)) in ("week", "month", "quarter")
        and first.last
        and second.last
        and second.last < first.last
        and parse.take_all("alike")
    ):
        parse.assumptions = [each for each in parse.assumptions if each != mention.note]
        same = shifted(_same_stretch(parse, first), -1, unit or "")
        if same.first != second.first:
            raise Unfit
        parse.assumptions.append(f"Took {parse.quote(mention.positions)} as {same.first} to {same.last}.")
        return same
    is_a_part = second.months == 12 and first.months != 12 and first.first and not _is_a_level(parse)
    if not (parse.take_all("alike") or is_a_part or (second.months == 12 != first.months and second.is_relative)):
        return second
    if not (first.last and second.last) or first.last <= second.last:
        return second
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
    old, new = sorted((first, second), key=lambda each: each.last or parse.links.today)
    if old == new:
        raise Unfit
    if parse.take_all("why"):
        _why(parse, new, old)
    elif series:
        if old.shifted(months=12).first != new.first:
            raise Unfit
        parse.period = new
        _compared(parse, [(each.it, scoped(each.it, offset=(1, "year"))) for each in parse.figures], cue, first != new)
    else:
        # "More in May than in June" measures May against June, whichever came first.
        is_against = (
            "than" in parse.links.sentence.texts
            or parse.all(*_SIDES)
            or (parse.wants == "verdict" and not {"from", "since", "between"} & set(parse.links.sentence.texts))
        )
        parse.period, other = (first, second) if is_against else (new, old)
        _warn_of_a_part(parse, new, old)
        if (new.first, new.last) == (old.first, old.last):
            raise Unfit
        pairs = [(each.it, scoped(each.it, period=other)) for each in parse.figures]
        _compared(parse, pairs, cue, first != parse.period)


def _warn_of_a_part(parse: Parse, new: Period, old: Period) -> None:
    if _same_stretch(parse, new) != new and old.months and not _is_a_level(parse):
        parse.warnings.append(f"The period that ends on {new.last} is not over, and is compared with a whole one.")


def _with_the_one_before(parse: Parse, cue: Mention | None, series: Field | None) -> None:
    unit, period = cue.name if cue and cue.name != "period" else None, parse.period
    is_why = bool(parse.take_all("why"))
    is_how = cue is not None and not _is_a_period(parse, cue)
    if cue and not is_how and not (parse.all("versus", *CHANGES, *_SIDES) or is_why or parse.says("and", "from")):
        raise Unfit
    parse.cost += 0.15 * bool(cue and parse.word(cue.start) == "last")
    if not series and not is_why and is_how and unit and (not period or _spans_several(parse, period, unit)):
        parse.by.append(Placed(series := Field(grain=unit)))
        parse.cost += 0.1
    if series and not is_why:
        grain = (series.grain or "").removeprefix("fiscal_")
        if (unit or grain) not in UNITS:
            raise Unfit
        _compared(parse, [(each.it, scoped(each.it, offset=(1, unit or grain))) for each in parse.figures], cue)
        return
    is_alike = is_how or any(each.kind == "alike" for each in parse.cover)
    if (
        period is None
        and cue
        and unit
        and not is_how
        and parse.before(cue.start, ("versus", *CHANGES, *_SIDES), ("alike",))
    ):
        parse.period = period = _under_way(parse, cue, unit)
        is_alike = True
    if not (period and period.first and period.last):
        raise Unfit("The question does not say which periods to compare.")
    if is_alike and unit and not is_why:
        parse.period = period = _same_stretch(parse, period)
    old = shifted(period, -1, unit) if unit else previous(period)
    if cue and cue.quantity and not _is_as_long(parse, cue, period):
        raise Unfit
    if not cue and not is_why and not (period.months or grain_of(period)) and not _is_a_level(parse):
        parse.doubts.append("The question does not say what to compare with.")
    parse.assumptions.append(f"Compared with {old.first} to {old.last}.")
    _warn_of_a_part(parse, period, old)
    if is_why:
        _why(parse, period, old)
    else:
        _compared(parse, [(each.it, scoped(each.it, period=old)) for each in parse.figures], cue)


def _under_way(parse: Parse, cue: Mention, unit: str) -> Period:
    """What "against last year" is said of, where nothing else is: this year so far."""
    is_fiscal = FISCAL & set(parse.text(cue).split())
    first = RelativeDay(UNITS[unit], first_month=(is_fiscal and parse.outline.declared.fiscal_year_start) or 1)
    period = Period(first.on(parse.links.today), parse.links.today, True, first, RelativeDay("day"))
    parse.cost += 0.3
    parse.assumptions.append(f"Took {period.first} to {period.last}, since the question names no period.")
    return period


def _is_as_long(parse: Parse, cue: Mention, period: Period) -> bool:
    """Whether "the 30 days before" are as many as the period has."""
    assert cue.quantity and period.first and period.last
    days = {"days": 1, "weeks": 7, "months": 30.44, "quarters": 91.3}.get(parse.word(cue.quantity.end), 0)
    return abs((period.last - period.first).days + 1 - days * cue.quantity.value) <= days / 10


def _is_a_period(parse: Parse, cue: Mention) -> bool:
    """ "the year before" is one, where "year over year" says how to compare."""
    words = parse.text(cue).split()
    return words[0] in ("ly", "py", "sply", "stly", "pytd", "lytd") or (len(words) > 1 and words[0] != words[-1])


def _spans_several(parse: Parse, period: Period, unit: str) -> bool:
    days = ((period.last or parse.links.today) - period.first).days if period.first else 999
    return days > {"day": 0, "week": 6, "month": 31, "quarter": 92, "year": 366}[unit]


def _why(parse: Parse, new: Period, old: Period) -> None:
    if len(parse.figures) > 1:
        raise Unfit
    parse.take_all("versus", "most", "why", *CHANGES)
    parse.period, parse.why_since = new, old


def _compared(parse: Parse, pairs: list[tuple[Figure, Figure]], cue: Mention | None, is_reversed: bool = False) -> None:
    """Each pair is the figure and what it is compared with."""
    if cue and _is_a_change(parse):
        parse.cost += 0.6
        parse.doubts.append("The metric already compares two periods, and this compares it again.")
    changes, is_versus = parse.take_all(*CHANGES, *_SIDES), bool(parse.take_all("versus"))
    kinds, is_a_rate = {each.kind for each in changes}, parse.outline.unit(pairs[0][0]) == "%"
    is_percent, is_absolute = bool(parse.take_all("share", "rate")), bool(parse.take_all("absolute"))
    is_absolute |= any(each.kind == "money" for each in parse.cover)
    is_how, positions = cue is not None and not _is_a_period(parse, cue), parse.figures[0].positions
    if (
        kinds
        and kinds <= set(_SIDES)
        and not (is_percent or parse.wants or parse.counted or parse.word(parse.links.frame.opening) == "how")
    ):
        raise Unfit
    if is_versus and not (cue or parse.earlier) and len(parse.periods) < 2:
        raise Unfit
    if is_percent and not (kinds or is_versus or cue):
        raise Unfit
    if not (kinds or is_percent or is_absolute or (is_how and not is_versus)):
        parse.figures = [Placed(each, positions) for pair in pairs for each in (pair[::-1] if is_reversed else pair)]
        return
    if not (cue or is_versus or len(parse.periods) > 1):
        _doubt_a_bare_change(parse, changes)
    is_ranked, says_amount = bool(parse.all(*RANKING)), any(each.kind == "count" for each in parse.cover)
    is_growth = "growth" in kinds and not (is_ranked and parse.text(changes[0]) in ("grew", "grow", "grown"))
    is_growth |= bool(parse.all("fastest", "slowest")) or (is_how and not is_ranked and not is_a_rate)
    is_growth = (is_percent or (is_growth and not says_amount)) and not is_absolute
    pairs = [pair[::-1] for pair in pairs] if not is_growth and is_a_shortfall(parse, changes) else pairs
    gaps = [Calculation("growth" if is_growth else "difference", *pair) for pair in pairs]
    parse.figures = [Placed(each, positions) for each in gaps]
    if len(gaps) > 1 and (parse.wants == "verdict" or is_ranked):
        raise Unfit
    settle(parse, gaps[0], _side(parse, kinds, pairs[0][0]))


def _doubt_a_bare_change(parse: Parse, changes: list[Mention]) -> None:
    """With nothing to compare with, "how many did we lose?" counts those that left, and "down" may be a state."""
    if any(each.kind in _SIDES for each in changes):
        raise Unfit
    if _is_a_base(parse) and not any(each in ("new", "signup", "sign") for each in parse.links.stems):
        parse.doubts.append("This is the change in those that joined, where the question may mean all of them.")
    parse.cost += 0.4 * all(parse.text(each) in _LOOSE for each in changes)
    if any(each.kind == "count" for each in parse.cover) and not _is_a_level(parse):
        parse.cost += 0.6
        parse.doubts.append("The question may ask for a count, and this is a change.")
    elif all(parse.text(each) in _LOOSE[2:] for each in changes) and not _is_a_level(parse):
        parse.doubts.append("The question does not say what to compare with.")


def _side(parse: Parse, kinds: set[str], figure: Figure) -> Operator | None:
    if kinds & {"improved", "worsened"}:
        return "<" if ("worsened" in kinds) != is_bad(parse, figure) else ">"
    return "<" if kinds & {"fall", "under"} else ">" if kinds & {"rise", "growth", "over"} else None
