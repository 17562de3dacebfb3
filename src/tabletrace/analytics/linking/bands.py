"""Values that are bands of numbers, such as "18-34" and "65+", and the limits that name them: "aged 65 and over"."""

import math
import re
from collections.abc import Iterator

from tabletrace.analytics.linking.cells import Dimensions
from tabletrace.analytics.linking.mention import Option
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence

_MOST_BANDS = 20
_ABOVE = r"(?:and|or) (?:over|older|above|up|more|higher|longer)|plus"
_BELOW = r"(?:and|or) (?:under|younger|below|less|fewer|lower)"
_LIMIT = re.compile(
    rf"\b(?:(?:between |from )?(?P<low>\d+) (?:(?:to|and|through) )?(?P<high>\d+)"
    rf"|(?P<least>\d+) (?:(?:years|days) )?(?:{_ABOVE})|(?P<most>\d+) (?:(?:years|days) )?(?:{_BELOW})"
    r"|(?:over|above|older than|more than|>) (?P<over>\d+)|(?:under|below|younger than|less than|<) (?P<under>\d+))\b"
)


def band_options(sentence: Sentence, dimensions: Dimensions) -> Iterator[tuple[Positions, Option]]:
    """Only where the limit falls on the ends of bands, so that they give it exactly."""
    for positions, low, high in _limits(sentence):
        for (model, name), cells in dimensions.items():
            values = set(cells.values) if cells.count <= _MOST_BANDS else ()
            bands = {value: band for value in sorted(values) if (band := _band(value))}
            inside = {value: band for value, band in bands.items() if low - 1 <= band[0] and band[1] <= high}
            if len(bands) < 2 or not inside:
                continue
            first, last = min(band[0] for band in inside.values()), max(band[1] for band in inside.values())
            if low in (first, -math.inf) and high in (last, math.inf) and (low > -math.inf or high < math.inf):
                yield positions, Option(model, name, 0.1, tuple(inside))


def _limits(sentence: Sentence) -> Iterator[tuple[Positions, float, float]]:
    joined = " ".join(sentence.texts)
    for match in _LIMIT.finditer(joined):
        start = len(joined[: match.start()].split())
        yield Positions.span(start, start + len(match[0].split())), *_ends(match)
    for at, text in enumerate(sentence.texts):
        if text.isdecimal() and sentence.gap(at + 1).startswith("+"):
            yield Positions.at(at), int(text), math.inf


def _ends(match: re.Match[str]) -> tuple[float, float]:
    low, high = match["low"] or match["least"], match["high"] or match["most"]
    first = int(low) if low else int(match["over"]) + 1 if match["over"] else -math.inf
    return first, int(high) if high else int(match["under"]) - 1 if match["under"] else math.inf


def _band(value: str) -> tuple[float, float] | None:
    text = " ".join(re.findall(r"\d+|[a-z]+|[<>]", value.lower().replace(",", "").replace("+", " plus")))
    return (
        _ends(match)
        if (match := _LIMIT.search(re.sub(r"^([<>]) ", lambda m: "under " if m[1] == "<" else "over ", text)))
        else None
    )
