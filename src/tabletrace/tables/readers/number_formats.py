"""A spreadsheet's number formats, and the text that they give a number."""

import re
from dataclasses import dataclass
from decimal import Decimal

from tabletrace.tables.grid import Figure, PointedFigure
from tabletrace.tables.kinds.units import CURRENCY

_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_DIGITS = re.compile(r"(?P<whole>[#0?]+(?:,[#0?]+)*)(?:\.(?P<zeros>0*)[#?]*)?")
_MOST_PLACES = 8


@dataclass(frozen=True)
class NumberFormat:
    percent: bool = False
    currency: str = ""
    currency_last: bool = False
    digits: int = 0
    """Pads with zeros to this width, as a format for postcodes does."""
    places: int = 0
    grouped: bool = False

    def written(self, number: Decimal) -> Figure:
        """As the spreadsheet shows it, but never rounded: the value is read from this text."""
        number = number.scaleb(2) if self.percent else number
        sign, size = "-" * number.is_signed(), number.copy_abs()
        if abs(number.adjusted()) < 20:
            places = max(self.places, len(f"{size:f}".partition(".")[2]))
            text = f"{size:{',' * self.grouped}.{places}f}".zfill(self.digits)
        else:
            text = str(size)
        if self.percent:
            text += "%"
        elif self.currency_last:
            text += f" {self.currency}"
        else:
            text = self.currency + " " * self.currency[-1:].isalpha() + text
        return (PointedFigure if self.grouped else Figure)(sign + text)


GENERAL = NumberFormat()


def number_format(code: str) -> NumberFormat | None:
    """None for a format code that adds nothing to the number."""
    code = code.partition(";")[0]
    if re.fullmatch("0{2,20}", code):
        return NumberFormat(digits=len(code))
    bare = _LITERALS.sub("", code)
    # Dates, fractions, exponents and thousands that are scaled away do not match.
    digits = _DIGITS.fullmatch(re.sub(rf"{CURRENCY}|[%+() ]", "", bare))
    places = min(len(digits["zeros"] or ""), _MOST_PLACES) if digits else 0
    grouped = digits is not None and "," in digits["whole"]
    if "%" in bare:
        return NumberFormat(percent=True, places=places, grouped=grouped)
    shown = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r"\1", re.sub(r"_.|\[[^$][^\]]*\]", "", code))
    currency = re.search(CURRENCY, shown)
    is_last = currency is not None and re.search("[#0]", shown[: currency.start()]) is not None
    found = NumberFormat(
        currency=currency[0] if currency else "", currency_last=is_last, places=places, grouped=grouped
    )
    return None if found == GENERAL else found
