"""Tells a complete question from a fragment."""

from tabletrace.follow_ups.fragment import Fragment
from tabletrace.language.positions import Positions

BEFORE_A_NAME = ("for", "in", "by", "per", "about", "only", "just", "from", "to", "at", "on", "with", "of", "and", "or")


def is_whole(fragment: Fragment) -> bool:
    """Whether it could be asked of someone who had not heard the earlier question."""
    sentence, linking, values = fragment.sentence, fragment.linking, fragment.cells | fragment.periods
    leans = fragment.pronouns | fragment.dropped | fragment.says("swaps", "echoes")
    leans |= fragment.word("only", "just", "same", "also").before(3)
    if leans or 0 in linking.waived or (sentence.word(0) in BEFORE_A_NAME and not values):
        return False
    numeric = (found for p, found in linking.columns.items() if p.number and p.kind not in ("id", "year"))
    measures = Positions.union(m.positions for found in numeric for m in found if m.score >= 0.4)
    measures -= sentence.at("sum", "rows") | sentence.common | fragment.says("chat", "excludes")
    measures -= sentence.cued - linking.named
    entities = (linking.named - measures | fragment.tables) - sentence.at("sum") - sentence.common
    # "How many were late?" and "how many in each?" leave out what they are about.
    amounts = sentence.at("count", "percent", "share") | fragment.word("which")
    goes_on = sentence.at("asks", "verb") | fragment.word("in", "came", "went", "more", "fewer")
    if goes_on.overlaps(amounts.shifted(1) - amounts - entities) or sentence.texts[-1] in ("each", "one", "ones"):
        return False
    opening = max((sentence.everything - (fragment.says("chat") - fragment.word("which", "give"))).start, 0)
    ranks = sentence.at("max", "min", "extreme", "first", "last")
    counted = (sentence.at("count") | fragment.word("most", "fewest", "least")).shifted(1)
    unknown = sentence.everything - fragment.idle - fragment.telling - sentence.cued
    has_a_measure = measures or (counted | counted.shifted(1)).overlaps(entities | unknown)
    if fragment.says("splits", "sorts") or opening in fragment.word("by", "per"):
        return False
    if opening in sentence.at("wh", "asks") | fragment.word("count"):
        return len(fragment.tokens) > 3 and bool(has_a_measure or (entities and not ranks and fragment.telling))
    opens_a_phrase = sentence.word(opening) in BEFORE_A_NAME or opening in sentence.at("not")
    is_set = values or (entities and (sentence.at("by") or ranks))
    return bool(has_a_measure and is_set and not (opens_a_phrase or fragment.says("excludes") or fragment.leans_back))
