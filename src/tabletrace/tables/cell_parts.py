"""SQL that reads a value out of a text cell, such as the 3 in "3rd" or the 83.4 seconds in "1:23.4".

Plans and the built-in planner both use these, so a plan computes what the planner saw. Each function takes
the SQL of a VARCHAR, and gives null where the cell has no such part.
"""

from tabletrace.lexicon.calendar import ANY_YEAR, MONTHS, SHORT_MONTHS

_NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+"
_MONTH = rf"\b({'|'.join(MONTHS)})\b"


def number_in(text: str, position: int = 1) -> str:
    """The number at a position, from 1. Only a sign that opens the cell counts, since "3-1" is a score."""
    digits = f"TRY_CAST(replace(regexp_extract_all({text}, '{_NUMBER}')[{position}], ',', '') AS DOUBLE)"
    if position != 1:
        return digits
    return rf"({digits} * CASE WHEN regexp_matches({text}, '^\s*[-−–]\s?[$€£]?[\d.]') THEN -1 ELSE 1 END)"


def year_in(text: str) -> str:
    """The first four digits that can be a year."""
    return rf"TRY_CAST(regexp_extract({text}, '(?:^|\D)(1\d\d\d|20\d\d)(?:\D|$)', 1) AS INTEGER)"


def month_in(text: str) -> str:
    """The first month named in English, from 1 to 12."""
    names = ", ".join(f"'{month}'" for month in SHORT_MONTHS)
    return f"list_position([{names}], left(regexp_extract(lower({text}), '{_MONTH}', 1), 3))"


def date_in(text: str) -> str:
    """The first date with a named month, or a bare year. A missing day or month is 1, and a missing year 2000."""
    day = rf"TRY_CAST(regexp_extract({text}, '(?:^|\D)([0-3]?\d)(?:\D|$)', 1) AS INTEGER)"
    month, year = month_in(text), year_in(text)
    named = f"TRY_CAST(concat(coalesce({year}, {ANY_YEAR}), '-', {month}, '-', coalesce({day}, 1)) AS DATE)"
    return f"CASE WHEN {month} IS NOT NULL THEN {named} ELSE make_date({year}, 1, 1) END"


def seconds_in(text: str) -> str:
    """The first time written as h:mm:ss, m:ss or plain seconds, in seconds."""
    parts = rf"string_split(regexp_extract({text}, '\d+(?::\d+){{0,2}}(?:\.\d+)?'), ':')"
    seconds, minutes, hours = (f"TRY_CAST({parts}[{place}] AS DOUBLE)" for place in (-1, -2, -3))
    return f"({seconds} + 60 * coalesce({minutes}, 0) + 3600 * coalesce({hours}, 0))"


def folded(text: str) -> str:
    """The text without case, accents or runs of white space."""
    return rf"trim(regexp_replace(lower(strip_accents({text})), '[\s\x{{a0}}]+', ' ', 'g'))"
