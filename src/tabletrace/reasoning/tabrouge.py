"""TabROUGE, the reward of RE-TAB ("Enhancing Table Reasoning with Deterministic Table-State Rewards")."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence

DISCOUNT = 0.9

_TOKEN = re.compile(r"[^\W_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_ASCII_FOLDED = {code: chr(code).lower() if chr(code).isalnum() else " " for code in range(128)}
_UNMATCHABLE = ""


def tokenize(text: str) -> list[str]:
    """Runs of letters and digits, without case or accents."""
    if text.isascii():
        return text.translate(_ASCII_FOLDED).split()
    return _TOKEN.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold())


def lcs_length(short: Sequence[str], long: Iterable[str]) -> int:
    """The length of the longest common subsequence, by Hyyrö's bit-parallel method: one pass over `long`."""
    places: dict[str, int] = {}
    for place, token in enumerate(short):
        places[token] = places.get(token, 0) | 1 << place
    unmatched = everything = (1 << len(short)) - 1
    for token in filter(places.__contains__, long):
        if matched := unmatched & places[token]:
            unmatched = ((unmatched + matched) | (unmatched - matched)) & everything
    return len(short) - unmatched.bit_count()


def tabrouge(
    question: str,
    columns: Sequence[str],
    rows: Sequence[Sequence[str | None]],
    *,
    row_count: int | None = None,
    made_columns: Collection[str] = (),
    literals: Iterable[str] = (),
) -> float:
    """LCS(question, Enc(state)) / |Enc(state)|, where Enc writes each cell as "header is value", row by row.

    `rows` may be the first of `row_count` rows. The LCS is then taken over them and the length is scaled up, which
    is off by less than |question| / |Enc(rows)|, since both figures lie between 0 and that.

    A plan could earn reward by copying the question into a header or a cell. So in `made_columns`, which the plan
    named, the header and the words of the plan's `literals` add to the length but match nothing.
    """
    echoes = {token for literal in literals for token in tokenize(literal)}
    encoded = list(_encode(columns, rows, made_columns, echoes))
    if not encoded:
        return 0.0
    length = len(encoded) * max(row_count or 0, len(rows)) / len(rows)
    return lcs_length(tokenize(question), encoded) / length


def discounted(rewards: Iterable[float]) -> float:
    """A trajectory's reward in RE-TAB: the sum of DISCOUNT^t * r_t, from t = 0."""
    return sum((DISCOUNT**place * reward for place, reward in enumerate(rewards)), 0.0)


def _encode(
    columns: Sequence[str], rows: Sequence[Sequence[str | None]], made_columns: Collection[str], echoes: Collection[str]
) -> Iterator[str]:
    made = [name in made_columns for name in columns]
    headers = [[*tokenize(name), "is"] for name in columns]
    if not any(made):
        yield from tokenize(
            " ".join([f"{n} is {cell or ''}" for row in rows for n, cell in zip(columns, row, strict=True)])
        )
        return
    for row in rows:
        for is_made, header, cell in zip(made, headers, row, strict=True):
            value = tokenize(cell) if cell else []
            if is_made:
                yield from [_UNMATCHABLE] * len(header)
                yield from (_UNMATCHABLE if token in echoes else token for token in value)
            else:
                yield from header
                yield from value
