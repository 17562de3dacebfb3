"""A follow-up as an edit of the earlier analysis: "and by region?", "same for last year", "why?"."""

import re

from tabletrace.analytics.composing import Candidate, candidates
from tabletrace.analytics.linking.links import Links
from tabletrace.query.analyses.tree import Analysis

_LEANING = re.compile(
    r"^(and|now|but|ok|what about|how about|same|just|only|why)\b|\b(that|those|these|it|them|instead|too|as well)$"
    r"|\b(same for|(split|break|broken|show|of|for|compare) (that|those|it|them))\b"
)


def as_follow_up(links: Links, earlier: Analysis, alone: list[Candidate]) -> tuple[list[Candidate], str | None] | None:
    """The edits, and any obstacle. None for a question of its own: one that names a figure, and leans on nothing."""
    leans = bool(_LEANING.search(" ".join(links.sentence.texts)))
    is_long = len(links.sentence.texts) > 2
    if alone and not leans and is_long and any(each.positions for each in alone[0].parse.figures):
        return None
    edits, obstacle = candidates(links, earlier)
    for each in edits:
        if each.analysis == earlier:
            each.parse.doubts.append("This is the earlier question again: the follow-up changed nothing.")
    return edits, obstacle
