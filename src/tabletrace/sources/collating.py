"""Asks a source which letters a column takes for equal.

A collation's name does not tell: one that ignores accents may still keep Å from A, or й from и. So the letters are put
in the column's place, in a query that reads no row, and the source groups them. That works for views and queries too.
"""

import re
import unicodedata
from collections.abc import Sequence
from string import ascii_letters, punctuation

from tabletrace.sources.dialects.dialect import Dialect
from tabletrace.sources.staging import StagedColumn
from tabletrace.sources.visiting import DRIVER_ERRORS
from tabletrace.tables.collation import LOWER_CASE, Collation
from tabletrace.tables.database import literal

_LIGATURES = ("ae", "oe", "ue", "ss", "th", "ij")
_MARKS = " " + punctuation.replace("\\", "")
"""Those that a collation may ignore. Engines differ on how a backslash is written."""
_LAST_LATIN = "\u024f"
_LETTERS_AT_ONCE = 80
"""SQLite allows 500 terms in a UNION."""
_ENDING = re.compile(r";(?:[\s;]|--[^\r\n]*+|/\*(?:(?!\*/).)*+\*/)*+\Z", re.S)


def find_collations(dialect: Dialect, query: str, columns: Sequence[StagedColumn]) -> dict[int, Collation | None]:
    """By its index, that of each text column which ignores something. None where the source would not say."""
    found: dict[int, Collation | None] = {}
    for index, column in enumerate(columns):
        if column.field.may_fold and not column.is_binary and (str in column.types or column.field.family == "text"):
            try:
                if collation := _collation(dialect, query, len(columns), index, column.characters):
                    found[index] = collation
            except DRIVER_ERRORS:
                found[index] = None
    return found


def _collation(dialect: Dialect, query: str, width: int, index: int, characters: set[str]) -> Collation | None:
    letters = sorted(each for each in characters if each.isalpha() and (each <= _LAST_LATIN or _kin(each) != {each}))
    equals: dict[str, str] = {}
    for start in range(0, len(letters) or 1, _LETTERS_AT_ONCE):
        some = letters[start : start + _LETTERS_AT_ONCE]
        # The first of a group stands for it, so the order must not depend on which column is asked about.
        texts = sorted(
            {*ascii_letters, *_LIGATURES, *(f"{mark}a" for mark in _MARKS)}.union(*map(_kin, some)),
            key=lambda text: (not text.isalpha(), not text.islower(), text),
        )
        with dialect.rows(_grouping(query, width, index, texts), None) as rows:
            while batch := rows.fetch(len(texts)):
                equals |= {texts[int(place)]: texts[int(first)] for place, first in batch}
    ignores_case = equals["A"] == "a"
    usual = LOWER_CASE if ignores_case else {}
    others = {text: equal for text, equal in equals.items() if len(text) == 1 and equal != usual.get(text, text)}
    others |= {mark: "" for mark in _MARKS if equals[f"{mark}a"] == "a"}
    if not (ignores_case or others):
        return None
    return Collation(ignores_case=ignores_case, letters=dict(sorted(others.items())), is_ascii=not characters)


def _kin(letter: str) -> set[str]:
    """A letter, with and without its case and its accents."""
    plain = unicodedata.normalize("NFD", letter)[0] if letter.lower() != letter.upper() else letter
    kin = {letter, letter.lower()[0], plain, plain.lower()[0]}
    # The capital of µ or ƒ is not in the column's character set, and the source would refuse it.
    capital = letter.upper()
    return {*kin, capital} if len(capital) == 1 and letter not in "µƒÿ" else kin


def _grouping(query: str, width: int, index: int, texts: list[str]) -> str:
    """For the place of each text, which must have no backslash, the first place with an equal one."""
    names = ", ".join(f"c{place}" for place in range(width))
    given = "".join(f" UNION ALL SELECT {literal(text)}, {place}" for place, text in enumerate(texts))
    return (
        f"WITH tabletrace_rows ({names}) AS (\n{_ENDING.sub('', query)}\n) SELECT n, min(n) OVER (PARTITION BY v) "
        f"FROM (SELECT v, 0 AS n FROM (SELECT c{index} AS v FROM tabletrace_rows LIMIT 0) AS typed{given}) AS texts"
    )
