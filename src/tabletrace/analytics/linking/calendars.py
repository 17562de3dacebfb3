"""Values that are periods of a model's own calendar, such as the term "Fall 2026" and the season "2025-26"."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from tabletrace.analytics.linking.cells import Dimensions
from tabletrace.analytics.linking.mention import Mention, Option
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.query.analyses.tree import Value

_OPENS_IN = {"winter": 1, "spring": 1, "summer": 6, "fall": 8, "autumn": 8}
"""About when each season's term starts. A calendar with both of the first two is not told apart."""
_SEASON = re.compile(rf"({'|'.join(_OPENS_IN)})\W*(20\d\d)|(20\d\d)\W*({'|'.join(_OPENS_IN)})", re.IGNORECASE)
_YEARS = re.compile(r"(?:[a-z]{2} ?)?(20\d\d)(?:[-/–](?:20)?\d\d)?", re.IGNORECASE)


def _opening(value: Value) -> tuple[int, int] | None:
    """Its year and month."""
    if match := _SEASON.fullmatch(str(value)):
        return int(match[2] or match[3]), _OPENS_IN[(match[1] or match[4]).lower()]
    return (int(match[1]), 0) if (match := _YEARS.fullmatch(str(value))) else None


def in_time_order(values: Sequence[Value]) -> list[Value]:
    """The earliest first, or none unless all are periods."""
    openings = {opening: value for value in values if (opening := _opening(value))}
    return [openings[each] for each in sorted(openings)] if len(openings) == len(values) else []


def season_mentions(sentence: Sentence, dimensions: Dimensions, today: date) -> Iterator[Mention]:
    """ "this fall", "last spring", "this semester"."""
    for at, text in enumerate(sentence.texts):
        is_named, step = text in _OPENS_IN and text != "winter", sentence.word(at - 1)
        if step not in ("this", "current", "last") or not (is_named or text in ("term", "semester")):
            continue
        options = []
        for (model, name), cells in dimensions.items():
            terms = in_time_order(cells.values) if not _OPENS_IN.keys().isdisjoint(cells.by_word) else []
            openings = {opening: each for each in terms if (opening := _opening(each))}
            if is_named:
                is_over = today.month > _OPENS_IN[text] + 4
                wanted = [(today.year - (step == "last" and not is_over), _OPENS_IN[text])]
            else:
                begun = [each for each in openings if each <= (today.year, today.month)]
                is_on = bool(begun) and begun[-1][0] == today.year and today.month <= begun[-1][1] + 4
                wanted = begun[: len(begun) - (step == "last")][-1:] if is_on else []
            options += [Option(model, name, values=(openings[each],)) for each in wanted if each in openings]
        if options:
            yield Mention("value", Positions.span(at - 1, at + 1), 0.04, options=tuple(options))
