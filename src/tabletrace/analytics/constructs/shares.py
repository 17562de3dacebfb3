"""A part of a whole, a running total and a moving average."""

from dataclasses import replace
from itertools import pairwise

from tabletrace.analytics.counting import are_alike, count_of, counted_by
from tabletrace.analytics.linking.calendars import in_time_order
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.analytics.parse import Parse, Placed, Unfit
from tabletrace.query.analyses.compiling import grain_of
from tabletrace.query.analyses.describing import field_name
from tabletrace.query.analyses.tree import Among, Calculation, Defined, Field, Predicate, Transform, scoped

_LINKS = frozenset({"is", "are", "was", "were", "that", "have", "had", "has", "did", "do", "does", "get", "got"})


def find_share(parse: Parse) -> None:
    if not (cues := parse.take_all("share", "rate")):
        return
    cue, figure, outline = cues[0], parse.figures[0], parse.outline
    if len(parse.figures) == 2:
        # "refunds as a share of revenue", but "what share of orders were cancelled orders".
        some, every = parse.figures if figure.positions.start < cue.start else parse.figures[::-1]
        if parse.word(cue.end) != "of" and not parse.are_listed:
            raise Unfit
        if not are_alike(parse, some.it, every.it) or cue.kind == "rate":
            raise Unfit
        parse.figures = [Placed(Calculation("percentage", some.it, every.it), some.positions | every.positions)]
    elif outline.kind(figure.it) == "other":
        if cue.kind == "rate" and outline.unit(figure.it) != "%":
            parse.cost += 0.3
        elif outline.unit(figure.it) != "%":
            parse.doubts.append("The metric is not known to be a percentage.")
    # A "no-show rate" is of no-shows among all the rows, whatever else narrows those.
    elif not _is_a_rate_of_it(parse, cue) and (part := _part(parse, cue.start)):
        parse.where = [each for each in parse.where if each not in part]
        field = getattr(part[0].it, "field", None)
        # In "the share of cart sessions that reach checkout", the one value stands in the place of the other.
        base = [each for each in parse.where if field and getattr(each.it, "field", None) == field]
        parse.where = [each for each in parse.where if each not in base]
        is_a_part = parse.word(cue.end) == "of" or _opens_with_the_whole(parse)
        if base and field and outline.adds_up(figure.it) and cue.kind == "share" and is_a_part:
            parse.doubts.append(
                f"No row has both values of {field_name(field, outline)}, so this is a ratio of two groups."
            )
        sides = scoped(figure.it, *(each.it for each in part)), scoped(figure.it, *(each.it for each in base))
        parse.figures[0] = replace(figure, it=Calculation("percentage", *sides))
        parse.cost += 0.3 * (cue.kind == "rate")
    elif parse.by and cue.kind == "share" and outline.adds_up(figure.it):
        parse.transform = Transform("share")
        if parse.word(cue.end) == "of" and any(parse.links.stems[at] in stems_of("target") for at in figure.positions):
            parse.doubts.append("This is each group's share of the target, and not how much of its own it reached.")
        parse.cost += 0.2 * (cue.start == figure.positions.end and parse.text(cue) not in ("share", "mix"))
    elif isinstance(figure.it, Defined) and counted_by(outline, figure.it.metric) == "":
        whole = count_of(outline, outline.roots(figure.it)[0])
        if whole == figure.it or not _includes(parse, whole, figure.it):
            raise Unfit
        parse.cost += 0.3
        parse.figures[0] = replace(figure, it=Calculation("percentage", figure.it, whole))
    else:
        raise Unfit


def _opens_with_the_whole(parse: Parse) -> bool:
    """As in "of those who toured, what percent leased?"."""
    return any(
        parse.word(clause.start + (parse.word(clause.start) == "out")) in ("of", "among")
        for clause in parse.links.sentence.clauses
    )


def check_share(parse: Parse) -> None:
    """A percentage of a whole is no growth, though "ended up" has a word for a rise."""
    is_growth = any(isinstance(each.it, Calculation) and each.it.operation == "growth" for each in parse.figures)
    is_asked = any(each.kind == "share" and parse.word(each.start - 1) == "what" for each in parse.cover)
    if is_growth and is_asked and _opens_with_the_whole(parse) and not parse.summary:
        parse.cost += 0.6
        parse.doubts.append("The question asks for a part of a whole, and this is a growth.")


def _is_a_rate_of_it(parse: Parse, cue: Mention) -> bool:
    return cue.kind == "rate" and bool(parse.figures[0].positions) and parse.figures[0].positions.end == cue.start


def _includes(parse: Parse, whole: object, part: Defined) -> bool:
    """Whether the part has all the filters that the whole has."""
    usual = parse.outline.usual_tests(parse.outline.roots(part)[0])
    own = {(test.names, test.values, test.is_denied) for test in parse.outline.tests_of(part.metric)}
    return all((test.names, test.values, test.is_denied) in own for test in usual)


def _part(parse: Parse, cue: int) -> list[Placed[Predicate]]:
    """The predicates that set the part off. The others say what the whole is."""
    where = sorted((each for each in parse.where if each.positions), key=lambda each: each.positions.start)
    # "From cart to checkout".
    for one, other in pairwise(where):
        is_one_field = isinstance(one.it, Among) and isinstance(other.it, Among) and one.it.field == other.it.field
        if is_one_field and "to" in parse.between(one.positions.end, other.positions.start):
            return [other]
    # A term or a season says what the whole is, as a period does, unless it is all that there is to set off.
    undated = [each for each in where if not (isinstance(each.it, Among) and in_time_order(each.it.values))]
    where = [
        each
        for each in where
        if each in undated or (not undated and each.positions.start > parse.figures[0].positions.start)
    ]
    head = max(parse.figures[0].positions.start, cue)
    is_spread = any(not each.it.grain for each in parse.by)
    verbs = [at for at in range(head, len(parse.links.stems)) if parse.word(at) in _LINKS or at in parse.links.neutral]
    # "Mobile sessions as a share of all sessions".
    if parse.word(cue - 1) == "as" or parse.word(cue - 2) == "as":
        return [each for each in where if each.positions.start < cue][-1:] if not is_spread else []
    for verb in verbs:
        if later := [each for each in where if each.positions.start > verb]:
            run = later[:1]
            run += [each for each in later[1:] if each.positions.start == run[-1].positions.end]
            return run
    # In "what share of online revenue came from each region?", what precedes the verb says what the whole is.
    groups = [each.positions.start for each in parse.by if not each.it.grain]
    if any(verb > where[-1].positions.start and any(verb < at for at in groups) for verb in verbs if where):
        return []
    # "Of the undergraduates, what percentage live on campus?"
    said = [each for each in where if each.positions.start > cue == head][:1]
    if said and parse.lead(said[0].positions.start) not in ("in", "for", "within", "at", "of", "among", "on"):
        return said
    if before := [each for each in where if each.positions.start < cue]:
        return before[-1:]
    # In "what share of subprime applications were declined", the metric is the part.
    inside = [
        e
        for e in where
        if e.positions.start < head
        and _LINKS.isdisjoint(parse.between(e.positions.end, parse.figures[0].positions.end))
    ]
    after = [each for each in where if each.positions.start > head]
    if is_spread and (not where or (not inside and parse.lead(after[0].positions.start) in ("in", "for", "within"))):
        return []
    if inside and after and parse.lead(after[0].positions.start) in ("in", "for", "within", "at"):
        return inside[-1:]
    return after[:1] or inside[-1:]


def find_window(parse: Parse) -> None:
    """ "3-month moving average", "the trailing three-month average", "rolling 12-month revenue by month"."""
    if not (cue := parse.first("moving")):
        return
    size = next((each for each in parse.all("number") if parse.after(each.end, ("grain",))), None)
    unit = size and parse.after(size.end, ("grain",))
    if not (size and unit and size.quantity and size.quantity.is_count and size.quantity.value > 1):
        raise Unfit("The question does not say over how many periods to average." * (len(cue.positions) > 1))
    average = parse.first("average")
    is_average = average is not None or len(cue.positions) > 1
    if unit.name not in ("day", "week", "month", "quarter", "year"):
        raise Unfit
    parse.take(cue, size, unit, average)
    parse.by.append(Placed(Field(grain=unit.name), unit.positions))
    parse.transform = Transform("moving" if is_average else "trailing", int(size.quantity.value))


def find_transform(parse: Parse) -> None:
    cue, figure = parse.first("running"), parse.figures[0].it
    is_a_total = parse.outline.adds_up(figure) and parse.outline.kind(figure) != "snapshot"
    if (cue or parse.transform) and len(parse.figures) > 1:
        raise Unfit
    if not is_a_total and (cue or (parse.transform and parse.transform.function == "trailing")):
        raise Unfit
    if cue and not parse.transform:
        parse.take(cue)
        parse.transform = Transform("running")


def check_transform(parse: Parse) -> None:
    times = {each.it for each in parse.by if each.it.grain}
    if parse.transform and parse.transform.function != "share" and len(times) != 1:
        raise Unfit
    if parse.transform and parse.transform.size > 1:
        is_one = parse.period is not None and grain_of(parse.period) == next(iter(times)).grain
        parse.shows = "figures" if is_one and len({each.it for each in parse.by}) == 1 else parse.shows
        if parse.period is None and len([each for each in parse.cover if each.kind in ("grain", "trend")]) == 1:
            parse.doubts += ["The question may ask for the latest total alone."] * (
                parse.transform.function == "trailing"
            )
