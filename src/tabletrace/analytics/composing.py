"""The readings of a question: each cover of its words, taken through the constructs in their order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tabletrace.analytics.accounting import UNMATCHED, account
from tabletrace.analytics.constructs.answers import check_answer, find_listing, take_units
from tabletrace.analytics.constructs.arithmetic import check_lists, combine_figures
from tabletrace.analytics.constructs.checks import check_both, check_count, check_figure, check_ranking, check_roles
from tabletrace.analytics.constructs.comparisons import compare_periods
from tabletrace.analytics.constructs.contrasts import compare_figures, compare_values
from tabletrace.analytics.constructs.edits import find_removals, keep_groups, keep_the_rest
from tabletrace.analytics.constructs.figures import find_figures
from tabletrace.analytics.constructs.filters import check_filters, find_dates, find_filters
from tabletrace.analytics.constructs.groupings import find_groupings, find_top, take_context
from tabletrace.analytics.constructs.limits import apply_limits, find_limits
from tabletrace.analytics.constructs.sets import find_set, find_survival
from tabletrace.analytics.constructs.shares import check_share, check_transform, find_share, find_transform, find_window
from tabletrace.analytics.linking.links import EACH_MENTION, NEUTRAL, Links
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.names import MISSING
from tabletrace.analytics.parse import Parse, Unfit
from tabletrace.language.positions import Positions
from tabletrace.query.analyses.tree import Analysis, Defined
from tabletrace.query.errors import QueryError


def _take_now(parse: Parse) -> None:
    """ "Now" says nothing more of a level or a count, which with no period is the latest."""
    if parse.take_all("now") and not parse.period and parse.outline.kind(parse.figures[0].it) == "sum":
        parse.cost += 0.3


_CONSTRUCTS: tuple[Callable[[Parse], None], ...] = (
    find_removals, find_window, find_limits, find_set, find_listing, find_figures, combine_figures, take_units,
    apply_limits, find_survival, find_transform, find_filters, find_groupings, find_dates, keep_groups,
    compare_periods, compare_values, compare_figures, find_share, find_top, take_context, keep_the_rest, _take_now,
    check_lists, check_filters, check_transform, check_count, check_figure, check_ranking, check_roles, check_share,
    check_both, check_answer,
)  # fmt: skip
_FAR = 0.45
"""A reading that costs this much more than the best is not worth offering."""


@dataclass(frozen=True)
class Candidate:
    analysis: Analysis
    cost: float
    unmatched: Positions
    parse: Parse


def candidates(links: Links, earlier: Analysis | None = None) -> tuple[list[Candidate], str | None]:
    """The cheapest first, and why a still cheaper cover made none."""
    best: dict[Analysis, Candidate] = {}
    least, obstacle, obstacle_floor = 99.0, None, 99.0
    for cover in links.covers():
        if _floor(links, cover) > least + _FAR:
            continue
        detours: list[int | None] = [None]
        for detour in detours:
            parse = Parse(links, cover, detour, earlier)
            try:
                found = _composed(parse)
            except (Unfit, QueryError) as error:
                if str(error) and (cost := _cost_of_failed(links, cover)) < obstacle_floor:
                    obstacle, obstacle_floor = str(error), cost
                continue
            if detour is None and found.cost < least + _FAR:
                detours += [place for place, gap in enumerate(parse.gaps) if gap < _FAR]
            least = min(least, found.cost)
            if found.analysis not in best or found.cost < best[found.analysis].cost:
                best[found.analysis] = found
    ranked = sorted((each for each in best.values() if each.cost <= least + _FAR), key=lambda each: each.cost)
    is_plain = (
        bool(ranked)
        and not ranked[0].unmatched
        and all(each.cost < 0.4 or _is_a_kind_of_it(links, each) for each in ranked[0].parse.cover)
    )
    return ranked, obstacle if obstacle_floor + 0.6 < least and not is_plain else None


def _is_a_kind_of_it(links: Links, mention: Mention) -> bool:
    """Whether it is a count that lacks only a word before its noun, as "loans" does of the open loans."""
    if mention.kind != "metric" or len(mention.missing) != 1 or mention.cost > MISSING:
        return False
    names = (each for each in links.catalog.by_stem[links.stems[mention.end - 1]] if each.entry.name == mention.name)
    is_its_noun = any(each.stems == (*mention.missing, links.stems[mention.end - 1]) for each in names)
    return is_its_noun and links.catalog.outline.kind(Defined(mention.name)) == "snapshot"


def _floor(links: Links, cover: Sequence[Mention]) -> float:
    """About the least that a cover can cost."""
    skipped = links.sentence.everything - links.filler - Positions.union(each.positions for each in cover)
    return sum(each.cost - 0.3 * bool(each.missing and each.cost > 0.4) + EACH_MENTION for each in cover) + 0.22 * len(
        skipped
    )


def _cost_of_failed(links: Links, cover: Sequence[Mention]) -> float:
    """With no reading, nothing explains a word away."""
    skipped = links.sentence.everything - links.filler - Positions.union(each.positions for each in cover)
    return sum(e.cost + EACH_MENTION for e in cover) + sum(
        NEUTRAL if at in links.neutral else UNMATCHED for at in skipped
    )


def _composed(parse: Parse) -> Candidate:
    for construct in _CONSTRUCTS:
        construct(parse)
    if parse.left:
        raise Unfit
    analysis = parse.analysis()
    unmatched = account(parse, analysis)
    return Candidate(analysis, parse.cost, unmatched, parse)
