"""Which column of a wide table a question names, however it words that period."""

from collections.abc import Sequence

from tabletrace.language.linking.mentions import Mention
from tabletrace.language.periods.period import PeriodMention
from tabletrace.lexicon.words import name_words
from tabletrace.views.period_headers import period_header
from tabletrace.views.profile import Profile

SURE = 0.9
"""The least score of a mention that names a period's column."""


def period_mentions(profile: Profile, found: list[Mention], periods: Sequence[PeriodMention]) -> list[Mention]:
    """2025-03 is named by "March 2025", and not by the 2025 of "May 2025"."""
    if profile.kind != "period amount" or not (header := period_header(profile.name)):
        return found
    grain, year, month = header.grain, header.year, header.first_month
    said = [period for period in periods if period.grain == grain and not period.is_part]
    if not said:
        return found
    same = [p for p in said if p.first.month == month and (year is None or not p.has_year or p.first.year == year)]
    is_digits = not any(word.text.isalpha() for word in name_words(profile.name))
    spelt_out = [
        mention for mention in found if mention.score >= SURE and (grain == "year" or (same and not is_digits))
    ]
    if spelt_out:
        return spelt_out
    return [Mention(p.positions, 1.0 if is_digits else SURE, "full" if is_digits else "core", "exact") for p in same]
