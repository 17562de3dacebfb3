"""What a follow-up keeps of the earlier analysis: whatever it does not say anew."""

from dataclasses import replace

from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.parse import Parse, Placed, Unfit
from tabletrace.language.positions import Positions
from tabletrace.query.analyses.compiling import previous, shifted
from tabletrace.query.analyses.tree import (
    ALL_TIME,
    Among,
    Analysis,
    Calculation,
    Field,
    Figure,
    leaves,
    leaves_of,
    scoped,
)
from tabletrace.query.periods import Period
from tabletrace.query.walking import find, rewritten

_ADDING = ("also", "too", "well", "add", "further", "then", "that", "it", "those", "them")


def find_removals(parse: Parse) -> None:
    """ "Remove the region filter", "for all channels", "drop Germany" where Germany is what was kept."""
    for cue in parse.all("remove") if parse.earlier else ():
        assert parse.earlier
        what = parse.after(cue.end, ("dimension", "entity", "value", "grain"))
        if what is None or (what.kind == "value" and parse.text(cue) in ("all", "every", "without", "no")):
            continue

        def is_meant(field: Field, what: Mention = what) -> bool:
            is_of = (each.model == field.model and each.name in ("", field.name) for each in what.options)
            return any(is_of) or (what.kind == "grain" and field.grain == what.name)

        earlier = parse.earlier
        where = tuple(each for each in earlier.where if not any(map(is_meant, find(each, Field))))
        is_a_filter = where != earlier.where
        by = earlier.by if is_a_filter or what.kind == "value" else tuple(e for e in earlier.by if not is_meant(e))
        if is_a_filter or by != earlier.by:
            parse.take(cue, what)
            parse.earlier = replace(earlier, where=where, by=by, top=earlier.top if by == earlier.by else None)


def keep_groups(parse: Parse) -> None:
    """A new grouping replaces the earlier one, unless it is added to it, as in "split that by region"."""
    if (earlier := parse.earlier) is None:
        return
    new = [each.it for each in parse.by]
    is_added = any(word in _ADDING for word in parse.links.sentence.texts) and not parse.says("instead")
    pinned = {each.it.field for each in parse.where if isinstance(each.it, Among) and len(each.it.values) == 1}
    over = earlier.summary.over if earlier.summary else ()
    if parse.all("why") or earlier.why_since or parse.says("overall"):
        kept = []
    elif not new:
        kept = [each for each in earlier.by if each not in pinned or each in over]
    else:
        is_series = any(each.grain for each in new)
        kept = [
            each
            for each in earlier.by
            if each in over or (is_added and not earlier.top and not (each.grain and is_series))
        ]
    parse.by = [*(Placed(each) for each in kept if each not in new), *parse.by]
    parse.take_all("again")
    # "As a share of the total" sets off what was kept before.
    if parse.all("share") and not (parse.where or parse.by) and earlier.where and len(parse.figures) == 1:
        parse.where.append(Placed(earlier.where[-1], parse.all("share")[0].positions.shifted(-1) or Positions.at(0)))


def keep_the_rest(parse: Parse) -> None:
    if (earlier := parse.earlier) is None:
        return
    said = (*(each.it for each in parse.where), *(each.it for each in parse.by if each.positions))
    scopes = tuple(leaf.scope for each in parse.figures for leaf in leaves(each.it))
    named = {field.name for field in find((said, scopes), Field)}
    kept = (each for each in earlier.where if named.isdisjoint(field.name for field in find(each, Field)))
    parse.where = [*map(Placed, kept), *parse.where]
    is_same = tuple(each.it for each in parse.figures) == earlier.figures
    if is_same and parse.period and parse.period != earlier.period and not parse.why_since:
        parse.figures = [Placed(_moved(each, earlier, parse.period)) for each in earlier.figures]
        if any(leaf.scope.period for each in earlier.having for leaf in leaves(each.figure)):
            raise Unfit
        parse.why_since = earlier.why_since and _as_far_before(earlier.why_since, earlier.period, parse.period)
    elif any(each.positions for each in parse.figures):
        _in_place_of_the_figure(parse, earlier)
    parse.period = parse.period or earlier.period
    if earlier.why_since and not parse.why_since:
        parse.why_since = earlier.why_since
    if not parse.by or parse.why_since:
        return
    parse.transform, parse.summary = parse.transform or earlier.transform, parse.summary or earlier.summary
    parse.having = parse.having or list(earlier.having)
    fields = {each.it for each in parse.by}
    is_regrouped = any(each.positions for each in parse.by)
    if not parse.top and not is_regrouped and earlier.top and fields > set(earlier.top.within):
        parse.top = earlier.top
    if not is_regrouped and len(parse.figures) == 1 and (parse.top == earlier.top and parse.shows == "all"):
        parse.shows = "all" if parse.take_all("with_figures") else earlier.shows


def _in_place_of_the_figure(parse: Parse, earlier: Analysis) -> None:
    """ "What about orders?" keeps the comparison, and "add orders" the other figures."""
    if any(word in _ADDING[:4] for word in parse.links.sentence.texts):
        parse.figures = [*map(Placed, earlier.figures), *parse.figures]
        return
    old, new = {plain(leaf) for leaf in leaves_of(earlier)}, parse.figures[0].it
    if len(old) == 1 and len(parse.figures) == 1 and not any(leaf.scope != type(leaf.scope)() for leaf in leaves(new)):

        def swapped(node: object) -> Figure | None:
            scope = getattr(node, "scope", None)
            return scope and scoped(new, *scope.where, period=scope.period, offset=scope.offset)

        parse.figures = [Placed(each) for each in rewritten(earlier.figures, swapped)]


def plain(figure: Figure) -> Figure:
    """The figure without what compares it with another period or with a whole."""
    if isinstance(figure, Calculation):
        left, right = plain(figure.left), plain(figure.right)
        return left if left == right else figure
    return replace(figure, scope=type(figure.scope)())


def _moved(figure: Figure, earlier: Analysis, period: Period) -> Figure:
    def moved(node: object) -> Period | None:
        return _as_far_before(node, earlier.period, period) if isinstance(node, Period) and node != ALL_TIME else None

    return rewritten(figure, moved)


def _as_far_before(other: Period, old: Period | None, new: Period) -> Period:
    """What is to the new period as the other was to the old."""
    if not (old and old.first and other.first and new.first and new.last):
        raise Unfit
    if old.shifted(months=-12).first == other.first:
        return shifted(new, -1, "year")
    return previous(new)
