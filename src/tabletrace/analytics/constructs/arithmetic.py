"""Two figures made one: "revenue per order", "sales minus refunds", "the ratio of one to the other"."""

from itertools import pairwise

from tabletrace.analytics.constructs.edits import plain
from tabletrace.analytics.counting import are_alike, figure_of
from tabletrace.analytics.parse import RANKING, Parse, Placed, Unfit
from tabletrace.query.analyses.tree import Aggregate, Calculation, Operation

_OPERATIONS: dict[str, Operation] = {"minus": "difference", "plus": "sum", "ratio": "ratio"}


def combine_figures(parse: Parse) -> None:
    _per_row(parse)
    at = 0
    while at + 1 < len(parse.figures):
        left, right = parse.figures[at : at + 2]
        start, end = left.positions.end, right.positions.start
        cue = next(
            (each for each in parse.all(*_OPERATIONS) if start <= each.start < end or each.kind == "ratio"), None
        )
        # In "revenue less fuel and wages", both are taken off.
        is_further = isinstance(left.it, Calculation) and left.it.operation == "difference" and parse.lead(end) == "and"
        if cue or is_further or parse.lead(end, ("value",)) == "per":
            operation = _OPERATIONS[cue.kind] if cue else "difference" if is_further else "ratio"
            kinds = {parse.outline.kind(each.it) == "count" for each in (left, right)}
            if operation != "ratio" and (len(kinds) > 1 or not are_alike(parse, left.it, right.it)):
                raise Unfit
            is_a_statistic = isinstance(left.it, Aggregate) and parse.outline.kind(left.it) == "other"
            if operation == "ratio" and (is_a_statistic or (not cue and parse.outline.kind(right.it) == "other")):
                raise Unfit
            parse.take(cue)
            parse.cost += 0.05
            both = Calculation(operation, left.it, right.it)
            parse.figures[at : at + 2] = [Placed(both, left.positions | right.positions)]
        else:
            at += 1
    parse.are_listed = _are_listed(parse) or not parse.figures[0].positions


def _per_row(parse: Parse) -> None:
    """ "per order" divides by the count of orders, unless the figure is an average already."""
    for entity in parse.all("entity"):
        if parse.word(entity.start - 1) != "per" or not parse.figures[-1].positions:
            continue
        is_own = entity.options[0].model in parse.roots
        if parse.outline.kind(parse.figures[-1].it) == "other":
            parse.take(entity if is_own else None)
        elif is_own or (
            not parse.all(*RANKING) and not parse.outline.paths_to(parse.roots[0], entity.options[0].model)
        ):
            parse.take(entity)
            parse.figures.append(Placed(figure_of(parse, entity), entity.positions))


def _are_listed(parse: Parse) -> bool:
    for left, right in pairwise(parse.figures):
        start, end = left.positions.end, right.positions.start
        kinds = ("versus", "plus", "change", "over", "under")
        numbers = {each.start for each in parse.cover if each.kind == "number"}
        is_compared = any(e.kind in kinds and start <= e.start < end and e.end not in numbers for e in parse.cover)
        words = parse.between(start, end)
        is_apart = any(
            start <= each.start < end and each.kind in ("period", "dimension", "entity", "grain")
            for each in parse.cover
        )
        values = [
            each for each in parse.cover if start <= each.start < end and each.kind in ("value", "day_name", "period")
        ]
        taken = sum(
            parse.word(one.end) == "and" and other.start == one.end + 1 and one.kind == other.kind
            for one, other in pairwise(values)
        )
        is_joined = words.count("and") > taken or ("," in words and not is_apart)
        if not (
            is_compared
            or is_joined
            or ("with" in words and {"along", "together", "their", "its"} & set(words))
            or "well" in words
        ):
            return False
    return True


def check_lists(parse: Parse) -> None:
    """Figures that are shown side by side must have been listed, since "order revenue" is not two of them."""
    if not parse.are_listed and len({plain(each.it) for each in parse.figures}) > 1:
        raise Unfit
