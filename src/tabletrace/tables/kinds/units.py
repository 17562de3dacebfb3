"""The signs and words that may stand beside a number."""

import re

from tabletrace.lexicon.calendar import MONTHS, SHORT_MONTHS

_CODES = "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|RMB|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|HKD|SGD|KRW|RUB|TRY|AED"
CURRENCY = rf"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[€£¥￥₹₩₽₺₪₫₱₦฿]|Rs\.?|kr\.?|zł|Kč|{_CODES}"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_POWERS = {
    3: "k K thousand Thousand",
    6: "m M MM mn Mn Mio Mio. million Million millions",
    9: "b B bn Bn Mrd Mrd. billion Billion billions",
    12: "T tn trillion Trillion",
}
MAGNITUDES = {word: power for power, words in _POWERS.items() for word in words.split()}

_MEASURES = _words(
    "% ‰ ° °c °f mm cm km ft yd mi nm m² m³ km² ha mg kg lb lbs oz ml cl cc ms sec secs min mins hr hrs hz khz mhz ghz "
    "kb mb gb tb kw mw gw kwh mwh gwh kv hp bhp mph km/h kph m/s rpm psi kpa kcal pts pcs px db ppm bps 円 元"
) | {"sq mi", "sq ft", "sq km", "fl oz"}
_SMALL_LETTERS = _words("g l s h x t")
_SPACED_LETTERS = _words("W V L")
_NOT_UNITS = re.compile(
    rf"(?:{'|'.join(SHORT_MONTHS)})\.|{'|'.join(MONTHS)}"
    r"|st|nd|rd|th|am|pm|bc|ad|bce|ce|and|or|to|of|the|present"
)


def is_measure(word: str) -> bool:
    """Whether a word is the symbol of a unit, as "kg" is and "seats" is not."""
    return word.lower() in _MEASURES or word in _SMALL_LETTERS


def is_unit(word: str, spaced: bool) -> bool:
    """Whether a word after a number is its unit, as in "3 kg" and "12 seats" but not "3rd" or "5 May"."""
    if is_measure(word) or re.fullmatch(CURRENCY, word):
        return True
    if not spaced:
        return False
    return word in _SPACED_LETTERS or (bool(re.fullmatch("[a-z]{2,}", word)) and not _NOT_UNITS.fullmatch(word))


def same_unit(one: str, other: str) -> bool:
    return one == other or (min(len(one), len(other)) > 1 and one.removesuffix("s") == other.removesuffix("s"))


def unit_in_header(header: str) -> str | None:
    """The unit of a header such as "Diameter (km)"."""
    if found := re.search(r"[(\[]\s*(?:in )?([^()\[\]]{1,8}?)\s*[)\]]\s*$", header):
        word = found[1]
        if word == "m" or word == "g" or word.lower() in _MEASURES or re.fullmatch(CURRENCY, word):
            return word
    return None
