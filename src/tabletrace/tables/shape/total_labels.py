"""The labels of total rows. A label only makes a row a candidate: "Total Recall" has one too."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

WORDS = (
    "totals?|totale|totaal|totaux|totalt|totais|summe|gesamt|gesamtsumme|insgesamt|zwischensumme|gesamtergebnis|"
    "ergebnis|eindtotaal|summa|suma|somme|razem|celkem|yhteensä|toplam|итого?|всего|합계|소계|총계"
)
_UNSPACED_WORDS = "合計|合计|总计|総計|小計|小计|集計|汇总"
_STARS = r"\*(?: ?\*){0,7}"
_MEANS = "average|mean|avg"
_BALANCES = (
    r"(?:opening|closing|beginning|ending|previous) balance|(?:balance )?(?:(?:brought|carried) forward|[bc]/[fd])"
    "|net movement|übertrag|anfangssaldo|endsaldo"
)
_WORD = rf"(?:(?:grand|sub|sous|overall|page)[- ]?)?(?:{WORDS}|{_UNSPACED_WORDS})"
_PLAIN = re.compile(
    rf"[-*= ]*(?:{_WORD}(?: (?:general|général|geral|complessivo))?|(?:grand |sub-?)?sum|overall result)\W*", re.I
)
_NAMING = (
    re.compile(rf"[-*= ]*{_WORD}\W+(?:(?:for|of|für|de|du|pour|para|voor|per)\b\W*)?(?P<name>.+?)\)?:?", re.I),
    re.compile(rf"[-*= ]*(?P<name>.+?)(?:[-–:, ]+\(?{_WORD}|{_UNSPACED_WORDS}| (?:{_MEANS}|result))\W*", re.I),
    re.compile(rf"{_STARS} *(?P<name>[^*]*)"),
)
_OTHER = re.compile(r"(?:all|overall|career|combined)(?: [\w ]{1,20})?:?|result", re.I)
_BALANCE = re.compile(rf"(?:{_BALANCES})\b.{{0,30}}", re.I)
_STATISTIC = re.compile(
    rf"(?:{_MEANS}|(?:record )?count|min(?:imum)?|max(?:imum)?|median)[.:]?|.{{0,30}}(?:balance|count):", re.I
)
_HAS_WORD = re.compile(rf"{WORDS}|{_UNSPACED_WORDS}|^\*", re.I)
_IS_MEAN = re.compile(rf"(?:.* )?(?:{_MEANS})[.:]?", re.I)
_SUB_ACCOUNTS = re.compile(r" with sub-\w+$")

LONGEST = 200
STEMS = (
    *("tota", "sum", "somme", "gesamt", "ergebnis", "razem", "celkem", "yhteensä", "toplam", "итог", "всего"),
    *("합계", "소계", "총계", *_UNSPACED_WORDS.split("|"), "*", "all", "career", "combined", "result"),
    *(*_MEANS.split("|"), "balance", "forward", "b/", "c/", "movement", "übertrag", "saldo"),
    *("count", "min", "max", "median"),
)
"""Every label holds one of these, in lower case. Looking for them is far cheaper than matching the patterns."""
_STEM = re.compile("|".join(map(re.escape, STEMS)))


def has_total_label(row: Iterable[str]) -> bool:
    cells = list(filter(str.strip, islice(row, 40)))
    return bool(_STEM.search(" ".join(cells).lower())) and any(
        is_total_label(cell, is_first=not place) for place, cell in enumerate(cells)
    )


def is_total_label(cell: str, is_first: bool = True) -> bool:
    """Whether a cell may be the label of a total row. Stars mark one only at the start of a row."""
    cell = cell.strip() if is_first else cell.lstrip("* ").strip()
    if len(cell) > LONGEST or not _STEM.search(cell.lower()):
        return False
    return any(pattern.fullmatch(cell) for pattern in (_PLAIN, *_NAMING, _OTHER, _BALANCE, _STATISTIC))


def is_plain(label: str) -> bool:
    """Whether a label says "total" and nothing else."""
    return bool(_PLAIN.fullmatch(label))


def says_total(label: str) -> bool:
    return bool(_HAS_WORD.search(label))


def is_mean(label: str) -> bool:
    return bool(_IS_MEAN.fullmatch(label))


def is_statistic(label: str) -> bool:
    """Whether a label is such as "Count" or "Avg", whose row may follow a total."""
    return bool(_STATISTIC.fullmatch(label))


def is_balance(label: str) -> bool:
    """Whether a label is that of a ledger's line which is no transaction, such as "Opening balance"."""
    return bool(_BALANCE.fullmatch(label))


@lru_cache(maxsize=2**16)
def group_named(label: str) -> str:
    """The "North" of "Total for North", "North Total" and "* North"; empty when a label names no group."""
    found = None if is_plain(label) else next(filter(None, (pattern.fullmatch(label) for pattern in _NAMING)), None)
    if found is None:
        return ""
    name = found["name"].strip()
    return _SUB_ACCOUNTS.sub("", name + ")" * (name.count("(") > name.count(")")))
