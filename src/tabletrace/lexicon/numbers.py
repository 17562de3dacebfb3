"""Words for numbers."""

_COUNTING = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty"
)
_ORDERING = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
CARDINALS = {word: value for value, word in enumerate(_COUNTING.split())} | {
    "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70, "eighty": 80, "ninety": 90,
    "hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9, "trillion": 10**12,
    "once": 1, "twice": 2, "dozen": 12,
}  # fmt: skip
"""Numbers as words, with their values."""
ORDINALS = {word: value for value, word in enumerate(_ORDERING.split())}
SCALES = {
    "hundred": 1e2, "k": 1e3, "thousand": 1e3, "grand": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "mil": 1e6,
    "million": 1e6, "b": 1e9, "bn": 1e9, "billion": 1e9, "t": 1e12, "trillion": 1e12,
}  # fmt: skip
"""What may follow a number to multiply it, as in "5 million" and "5m"."""
