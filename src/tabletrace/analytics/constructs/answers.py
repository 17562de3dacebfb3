"""The kind of answer that a question asks for: a yes or a no, some names, a count of groups, or a figure in a unit."""

from tabletrace.analytics.counting import count_of, is_lasting, says_unit
from tabletrace.analytics.fields import field_for, reaches
from tabletrace.analytics.parse import HEADS, RANKING, SPREADS, Parse, Placed, Unfit
from tabletrace.query.analyses.tree import Calculation, Operator, Summary, Threshold, Top

_LEADING = ("value", "distinct", "now", "not")


def find_listing(parse: Parse) -> None:
    """ "Which of our clinics are in the north?", "which region is Reno in?". The figure only finds the rows."""
    opening = parse.links.frame.opening
    is_asked = parse.wants == "names" or parse.word(opening) in ("what", "whats", "show")
    is_of_rows = all(each.of and each.of.kind == "dimension" for each in parse.limits)
    if parse.figures or not (is_asked and is_of_rows) or parse.all(*HEADS, *RANKING, "count", "share", "sorted"):
        return
    subject = parse.after(opening + 1, ("entity", "dimension"), _LEADING)
    if subject is None or (parse.earlier and parse.wants != "names") or parse.says(*SPREADS, "counts", "totals"):
        return
    values = parse.all("value")
    homes = [each.options[0].model for each in (subject, *values, *parse.all("entity", "time"))]
    root = next((home for home in homes if all(reaches(parse, home, each) for each in (subject, *values))), None)
    is_plural = parse.word(subject.end - 1).endswith("s")
    if root is None or not (is_plural or values or parse.limits) or parse.all("average", "median", "percentile", "sum"):
        return
    parse.cost += 0.1 + 0.4 * bool(parse.all("period") and not parse.all("time"))
    parse.figures.append(Placed(count_of(parse.outline, root)))
    parse.cost += 0.3 * (root != subject.options[0].model and not values)
    parse.by.append(Placed(field_for(parse, subject, [root]).field, subject.positions))
    parse.shows = "labels"


def settle(parse: Parse, gap: Calculation, side: Operator | None) -> None:
    """What becomes of the gap between a figure and what it is compared with, where the words say which side."""
    is_named = parse.wants == "names" or any(parse.lead(each.positions.start) == "what" for each in parse.by)
    texts = parse.links.sentence.texts
    is_a_claim = "than" in texts and not {"how", "what", "percent", "percentage", "%", "count", "number"} & set(texts)
    is_a_claim &= not parse.earlier
    if "than" in texts and not is_a_claim and not parse.by and parse.says("where", "when", "whose", "with"):
        raise Unfit
    if parse.all(*RANKING):
        parse.top = Top(None, side not in ("<", "<="))
    elif side and parse.by and (is_named or parse.counted or parse.having):
        parse.having.append(Threshold(gap, side, 0))
        parse.shows = "all" if parse.take_all("with_figures") or parse.summary else "labels"
        if parse.counted:
            over = tuple(each.it for each in parse.by if each.positions.overlaps(parse.counted.positions))
            parse.summary, parse.shows, parse.counted = Summary("count", over), "all", None
    elif side and not parse.by and (parse.wants == "verdict" or (is_a_claim and not parse.all("entity", "grain"))):
        parse.having.append(Threshold(gap, side, 0))
        parse.shows = "verdict"
    elif side and is_a_claim:
        parse.doubts.append("This is the difference, where the question may ask which or whether.")


def take_units(parse: Parse) -> None:
    """ "How long", "how many days" and "in minutes" say nothing more of a figure that is such a time."""
    figure = parse.figures[0].it
    if is_lasting(parse, figure):
        parse.take_all("elapsed")
    for unit in parse.all("grain"):
        is_asked = parse.word(unit.start - 1) in ("many", "in", "of", "more", "fewer") or unit.name in (
            "hour",
            "minute",
        )
        if is_asked and parse.text(unit).endswith("s") and says_unit(parse, figure, unit.name):
            parse.take(unit)


def check_answer(parse: Parse) -> None:
    if parse.by and not parse.top and all(parse.text(each).startswith("compar") for each in parse.all("versus")):
        parse.take_all("versus")
    if parse.by and parse.take_all("with_figures"):
        parse.shows = "all"
    if parse.counted or (parse.having and not parse.by and parse.shows != "verdict"):
        raise Unfit
    if parse.why_since or parse.earlier:
        return
    if parse.wants == "verdict" and parse.shows != "verdict":
        is_a_choice = parse.says("or") or any("or" in parse.text(each).split() for each in parse.cover)
        if parse.says("any") and not parse.by and parse.outline.kind(figure := parse.figures[0].it) == "count":
            parse.having, parse.shows = [Threshold(figure, ">", 0)], "verdict"
        elif not (is_a_choice and (parse.top or isinstance(parse.figures[0].it, Calculation))):
            parse.doubts.append("The question may ask for a yes or a no, and this gives figures.")
    if (
        parse.wants == "names"
        and not parse.by
        and (parse.word(parse.links.frame.opening) != "list" or len(parse.figures) == 1)
    ):
        raise Unfit
    if parse.word(0) in ("every", "all") and parse.says("is", "are", "has", "have", "was", "were") and not parse.by:
        raise Unfit
    if parse.wants == "time" and not (parse.top and any(each.it.grain for each in parse.by)):
        raise Unfit
    is_picked = parse.top or parse.having or parse.shows == "labels" or parse.summary
    if parse.word(parse.links.frame.opening) in ("which", "who") and not is_picked:
        parse.cost += 0.4
        parse.doubts.append("The question asks which, and does not say how to choose.")
