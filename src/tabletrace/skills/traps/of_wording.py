"""Traps that lie in what is asked: the plan that first comes to mind answers another question."""

from itertools import combinations

from tabletrace.language.linking.formulas import named_ratios
from tabletrace.language.positions import Positions
from tabletrace.lexicon.lists import runs, thesaurus
from tabletrace.skills.traps.subject import LinkedQuestion

_PERIODS = ("year", "quarter", "month", "week", "day")
_EACH = ("each", "every", "per", "within")
_BEFORE_A_NOUN = frozenset({"which", "what", "whose", "many", "much", "the", "our", "of", "by", "per", "each"})
_FORMATS = ("yyyy", "iso")
_HEADS = ("method", "methods", "mode", "modes", "letter", "bill", "bills", "figure", "figures")
_BEYOND_DATA = frozenset({"why", "predict", "will", "would", "should"})


def _said(asked: LinkedQuestion, *words: str) -> Positions:
    return Positions.of(at for at, text in enumerate(asked.sentence.texts) if text in words)


def _groups(asked: LinkedQuestion, *openers: str) -> Positions:
    """The things and periods that come after a word such as "per"."""
    entities = Positions.union(each.positions for each in asked.labels) | asked.cues(*_PERIODS)
    entities |= Positions.union(map(asked.table_words, asked.model.tables))
    return entities & _said(asked, *openers).shifted(1)


def _is_narrowed(asked: LinkedQuestion) -> bool:
    return bool(asked.cells or asked.linking.periods)


def absence(asked: LinkedQuestion) -> bool:
    """Things that have no row of some kind, in another table or among their own."""
    if not (denial := asked.cues("not", "zero")):
        return False
    at = denial.start
    for table in asked.model.tables:
        if asked.words_about(table).before(at) and any(
            asked.words_about(t).since(at) for t in asked.descendants(table)
        ):
            return True
    entities = (each for each in asked.labels if each.positions.end <= at and not each.profile.unique)
    has_rows = any(not each.positions.overlaps(asked.table_words(each.table)) for each in entities)
    return has_rows and bool(_said(asked, "never", "no", "any")) and _is_narrowed(asked)


def both(asked: LinkedQuestion) -> bool:
    """Things that have a row with one value of a column, and another row with another."""
    pairs = combinations(asked.cells, 2)
    has_two = any(a.profile is b.profile and not a.positions.overlaps(b.positions) for a, b in pairs)
    return has_two and bool(_said(asked, "both", "also"))


def top_in_group(asked: LinkedQuestion) -> bool:
    averaged = asked.cues("average") and not _said(asked, "each", "every")
    return bool(asked.ranks and _groups(asked, *_EACH)) and not averaged


def window_before_filter(asked: LinkedQuestion) -> bool:
    """A share, a place, a running total or a change, of only some of the rows that it is worked out from."""
    is_placed = asked.cues("order") and asked.cells and (_said(asked, "where", "position", "place", "rank"))
    is_previous = _said(asked, "previous", "prior", "preceding") or asked.cues("change", "fall")
    is_share = _asks_for_a_share(asked) and asked.measures and not (ratio_of_sums(asked) or growth(asked))
    is_relative = (
        is_previous
        and not _said(asked, *_BEYOND_DATA)
        and len({p.positions for p in asked.linking.periods if not p.is_part}) == 1
    )
    return bool(is_placed or is_relative or (_is_narrowed(asked) and (is_share or asked.cues("running"))))


def _asks_for_a_share(asked: LinkedQuestion) -> bool:
    """The sign of "below 2%" asks for none."""
    return bool(asked.cues("share", "percent") - Positions.union(each.positions for each in asked.linking.quantities))


def growth(asked: LinkedQuestion) -> bool:
    return bool(asked.cues("change", "fall")) and (_asks_for_a_share(asked) or bool(_said(asked, "growth")))


def ratio_of_sums(asked: LinkedQuestion) -> bool:
    if asked.picks_one_row:
        return False
    if any(measure.additivity == "ratio" for _, measure in asked.measures):
        return not asked.ranks or any(not each.profile.unique for each in asked.labels)
    added = {each.positions for each, measure in asked.measures if measure.additivity == "additive"}
    divides = any(asked.follows(each, "ratio", "share", "percent", reach=2) for each in added)
    is_margin = bool(_said(asked, "margin", "markup") - asked.linking.named)
    has_parts = any(profile.measure for profile in asked.profiles)
    return (len(added) > 1 and divides) or (has_parts and (any(named_ratios(asked.linking)) or is_margin))


def average_of_totals(asked: LinkedQuestion) -> bool:
    """As "average revenue per customer" is, where a customer has several rows."""
    if not asked.cues("average", "median"):
        return False
    rows = Positions.union(asked.table_words(each.table) for each, _ in asked.measures)
    is_added = all(measure.additivity == "additive" for _, measure in asked.measures)
    per_period = _said(asked, "daily", "weekly", "monthly", "quarterly", "yearly", "annual") - asked.linking.named
    return is_added and bool((_groups(asked, "per", "a") - rows) | per_period)


def near_miss(asked: LinkedQuestion) -> bool:
    """A measure with a word before it that the tables do not know, as in "shipping cost" beside Cost."""
    return bool(_qualifiers(asked))


def _qualifiers(asked: LinkedQuestion) -> Positions:
    measures = (profile for profile in asked.profiles if profile.measure)
    said = (m for profile in measures for m in asked.linking.columns[profile] if m.how == "exact")
    return asked.unknown & Positions.of(m.start - 1 for m in said if m.start and asked.sentence.gap(m.start) == " ")


def missing(asked: LinkedQuestion) -> bool:
    """A noun that nothing in the tables stands for, a period outside their dates, a cause or a forecast."""
    sentence, unknown = asked.sentence, asked.unknown - _qualifiers(asked) - _said(asked, *_FORMATS)
    # The "method" of "payment method" asks for nothing beyond Payment.
    heads = _said(asked, *_HEADS) & Positions.union(each.positions for each in asked.columns).shifted(1)
    unknown -= _said(asked, *(sentence.word(at) for at in heads))
    nouns = (_said(asked, *_BEFORE_A_NOUN) | asked.cues("sum", "average")).shifted(1) | sentence.capitalised
    concepts = (Positions.span(a, b) for a, b, run in runs(asked.linking.stems) if run in thesaurus().by_name)
    return bool(unknown & (nouns | Positions.union(concepts)) or _said(asked, *_BEYOND_DATA) or _is_outside(asked))


def _is_outside(asked: LinkedQuestion) -> bool:
    columns = (profile.nodes.column for profile in asked.profiles)
    spans = [(c.minimum, c.maximum) for c in columns if c.type in ("date", "datetime") and c.minimum and c.maximum]
    return bool(spans) and any(
        all(str(period.last) < first[:10] or str(period.first)[: len(last)] > last for first, last in spans)
        for period in asked.linking.periods
        # "A distance of more than 2,000" names no year.
        if period.has_year and not (period.grain == "year" and f"{period.first.year:,}" in asked.sentence.text)
    )
