"""Spells out the short and idiomatic names of periods, so that the forms in `language.periods` can read them.

>>> spelt_out("Orders 1st to 14th December vs L30D")
'Orders 1st December to 14th December vs last 30 days'
"""

import re

from tabletrace.lexicon.calendar import MONTHS

_MONTH = f"(?:{'|'.join(sorted(MONTHS, key=len, reverse=True))})"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_LINK = r"(?: ?[-–] ?| (?:to|through|thru|until|till) )"
_UNIT = r"(?:week|month|quarter|year|(?:fiscal|financial) (?:year|quarter))"
_PART = r"(?:start|beginning|close|half|quarter|months|weeks|days)"
_STEP = r"(this|last|next|prior|previous|current)"
_FORMS = (
    (rf"{_STEP} wk", r"\1 week"),
    (rf"{_STEP} (?:mo|mth|mon)", r"\1 month"),
    (rf"{_STEP} (?:qtr|q)(?! ?\d)", r"\1 quarter"),
    (rf"{_STEP} yr", r"\1 year"),
    (rf"{_STEP} fq", r"\1 fiscal quarter"),
    (r"(this|current) calendar (year|quarter|month)", r"\1 \2"),
    (r"calendar (ytd|year to date)", r"\1"),
    (rf"(?:this past|the most recent|the latest|most recent) ({_UNIT})", r"last \1"),
    (rf"(this ({_UNIT}) (?:vs\.?|versus|against|than|over|compared (?:to|with)) last)(?=\W*$)", r"\1 \2"),
    (r"(since .{1,40}?) (?:until|till|to|through|up to) (?:today|now|date)", r"\1"),
    (rf"(in|for|during|of) (?:the )?month of ({_MONTH})", r"\1 \2"),
    (rf"(in|for|during|of) ({_MONTH}) month(?![ -](?:end|on|over|to|by))", r"\1 \2"),
    (r"(in|for|during|of) (?:the )?(?:calendar )?year (20\d\d)", r"\1 \2"),
    (r"(first|second|third|fourth|1st|2nd|3rd|4th) calendar (quarter|half)", r"\1 \2"),
    (r"w/o", "without"),
    (r"last night|yday|yest", "yesterday"),
    (r"(last|past) fortnight", r"\1 14 days"),
    (r"(?:the )?fortnight (from|of)", r"\1"),
    (r"(?:the )?(week|month|quarter|year) before last", r"2 \1s ago"),
    (rf"the ({_UNIT}) so far", r"this \1 so far"),
    (
        rf"(so far in|{_PART} of) the ({_UNIT})(?! (?:end|before|to|of))",
        r"\1 this \2",
    ),
    (rf"(?:the )?year to ({_MONTH})", r"this year through \1"),
    (r"[lt](\d{1,3})d", r"last \1 days"),
    (r"[lt](\d{1,2})w", r"last \1 full weeks"),
    (r"[lt](\d{1,2})m", r"last \1 full months"),
    (r"cy ?(?:20)?(\d\d)", r"20\1"),
    (r"([1-4])([qh]) ?(?:20)?(\d\d)", r"\2\1 20\3"),
    (r"([1-4])(q)", r"\2\1"),
    (r"(fy|fiscal|financial year|fiscal year) ?(?:20)?\d\d ?[/-] ?(?:20)?(\d\d)", r"\1 20\2"),
    (r"fq ?([1-4])", r"fiscal q\1"),
    (r"(?:fiscal|financial) (first|second|third|fourth) quarter", r"\1 fiscal quarter"),
    (r"w/c", "week commencing"),
    (r"w/e", "week ending"),
    (rf"({_MONTH}) ({_DAY})({_LINK})({_DAY})(?! {_MONTH})(?![\d,.]\d)", r"\1 \2 to \1 \4"),
    (rf"({_DAY}){_LINK}(?:the )?({_DAY}) (?:of )?({_MONTH})", r"\1 \3 to \2 \3"),
    (rf"between (?:the )?({_DAY}) and (?:the )?({_DAY}) (?:of )?({_MONTH})", r"between \1 \3 and \2 \3"),
    (rf"between ({_MONTH}) ({_DAY}) and ({_DAY})(?! {_MONTH})", r"between \1 \2 and \1 \3"),
    (rf"({_MONTH})[ -](?:on|over)[ -]\1", r"\1 year on year"),
)
_COMPILED = [(re.compile(rf"(?<![\w$£€.,/-])(?:{pattern})(?![\w/])", re.IGNORECASE), text) for pattern, text in _FORMS]


def spelt_out(text: str) -> str:
    for pattern, replacement in _COMPILED:
        text = pattern.sub(replacement, text)
    return text
