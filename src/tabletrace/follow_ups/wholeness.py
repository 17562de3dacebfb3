"""Tells a complete question from a fragment."""

from tabletrace.follow_ups.fragment import Fragment
from tabletrace.lexicon.words import first_of, union

BEFORE_A_NAME = ("for", "in", "by", "per", "about", "only", "just", "from", "to", "at", "on", "with", "of", "and", "or")


def is_whole(fragment: Fragment) -> bool:
    """Whether it could be asked of someone who had not heard the earlier question."""
    sentence, linking = fragment.sentence, fragment.linking
    if (
        fragment.pronouns
        or fragment.dropped
        or fragment.says("swaps")
        or fragment.word("only", "just", "same", "also") & 7
    ):
        return False
    figures = union(fragment.naming(p, 0.4) for p in linking.columns if p.number and p.kind not in ("id", "year"))
    figures &= ~sentence.at("sum", "rows") & ~sentence.common & ~(sentence.cued & ~linking.named & ~sentence.at("verb"))
    figures &= ~fragment.says("chat", "excludes")
    things = (linking.named & ~figures | fragment.tables) & ~sentence.at("sum") & ~sentence.common
    opening = first_of(sentence.everything & ~(fragment.says("chat") & ~fragment.word("which", "give")) or 1)
    asks = bool((sentence.at("wh", "asks") | fragment.word("count")) >> opening & 1)
    ranks = sentence.at("max", "min", "extreme", "first", "last")
    is_counted = (sentence.at("count") | fragment.word("most", "fewest", "least")) << 1
    unknown = sentence.everything & ~(fragment.idle | fragment.telling | sentence.cued)
    counts = (is_counted | is_counted << 1) & (things | unknown)
    is_split = fragment.says("splits", "sorts") or fragment.word("by", "per") >> opening & 1
    if linking.waived & 1:
        return False
    if sentence.word(0) in BEFORE_A_NAME and not fragment.cells | fragment.periods:
        return False
    # "How many were late?" and "how many in each?" leave out what they are about.
    amounts = sentence.at("count", "percent", "share")
    if (
        amounts << 1
        & ~amounts
        & ~things
        & (sentence.at("asks", "verb") | fragment.word("in", "came", "went", "more", "fewer"))
    ) or sentence.texts[-1] in ("each", "one", "ones"):
        return False
    if asks:
        return (
            len(fragment.tokens) > 3
            and not is_split
            and bool(figures or counts or (things and not ranks and fragment.telling))
        )
    is_set = fragment.cells | fragment.periods or (things and (sentence.at("by") or ranks))
    opens_a_phrase = (
        sentence.word(opening) in BEFORE_A_NAME or fragment.says("excludes") or sentence.at("not") >> opening & 1
    )
    return bool((figures or counts) and is_set and not (is_split or opens_a_phrase or fragment.leans_back))
