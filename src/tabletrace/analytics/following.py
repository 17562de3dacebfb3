"""A follow-up as an edit of the earlier analysis: "and by region?", "same for last year", "why?"."""

import re

from tabletrace.analytics.composing import Candidate, candidates
from tabletrace.analytics.linking.links import Links
from tabletrace.analytics.parse import HEADS
from tabletrace.query.analyses.tree import Analysis

_LEANING = re.compile(
    r"^(and|now|but|ok|what about|how about|same|just|only|add|also|include|remove|drop|with|without|excluding)\b"
    r"|\b(instead|as well|same for|same thing)\b|\b(that|those|these|it|them|too)$"
    r"|\b(split|break|broken|show|of|for|compare|is|was|did|does|sort) (that|those|it|them)\b(?! (?:take|cost))"
)


def as_follow_up(links: Links, earlier: Analysis, alone: list[Candidate]) -> tuple[list[Candidate], str | None] | None:
    """The edits, and any obstacle. None for a question of its own: one that names a figure, and leans on nothing."""
    if _stands_alone(links, alone):
        return None
    edits, obstacle = candidates(links, earlier)
    for each in edits:
        if each.analysis == earlier:
            each.parse.doubts.append("This is the earlier question again: the follow-up changed nothing.")
    return edits, obstacle


def _stands_alone(links: Links, alone: list[Candidate]) -> bool:
    texts = links.sentence.texts
    if len(texts) < 3 or _LEANING.search(" ".join(texts)):
        return False
    if not alone:
        return len(texts) > 5 and texts[links.frame.opening] in ("what", "which", "who", "when", "how")
    parse = alone[0].parse
    named = [each for each in parse.cover if each.kind in (*HEADS, "entity") and each.cost < 0.5]
    is_named = any(each.positions.overlaps(figure.positions) for each in named for figure in parse.figures)
    is_bare_why = parse.why_since is None and any(each.kind == "why" for each in links.mentions)
    is_a_listing = parse.wants == "names" and not parse.top
    return (is_named or is_a_listing) and not is_bare_why
