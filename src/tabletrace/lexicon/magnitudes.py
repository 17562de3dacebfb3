"""The power of a thousand in which a header says that its numbers are written."""

import re

_SIZES = {"0": 1e3, "k": 1e3, "t": 1e3, "m": 1e6, "b": 1e9}
_CURRENCY = r"(?:[$€£¥₹]|\b(?:usd|eur|gbp))"
_SPELT = re.compile(r"(?<!per )(?<!per 1[,. ])(?<![a-z0-9,])(thousands?|millions?|billions?|mn|mln|bn|000s?)\b")
_BESIDE_A_CURRENCY = re.compile(rf"{_CURRENCY} ?(k|mm?|b)\b|\b(k|mm?|b) ?(?:[$€£¥₹]|(?:usd|eur|gbp)\b)")
_CLOSING = re.compile(r"[ (](k|m)\)?$")


def header_magnitude(header: str, is_money: bool = False) -> float | None:
    """A closing K or M counts only for money, since it may also be a unit.

    >>> [header_magnitude(each) for each in ("GDP ($bn)", "Sales '000", "budget_usd_m", "Cases per million")]
    [1000000000.0, 1000.0, 1000000.0, None]
    >>> header_magnitude("Height (m)"), header_magnitude("Revenue (m)", is_money=True)
    (None, 1000000.0)
    """
    text = header.lower().replace("_", " ")
    found = _SPELT.search(text) or _BESIDE_A_CURRENCY.search(text) or (_CLOSING.search(text) if is_money else None)
    return _SIZES[found[found.lastindex or 0][0]] if found else None
