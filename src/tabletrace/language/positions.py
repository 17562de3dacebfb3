"""Sets of word positions in a question."""

from collections.abc import Iterable, Iterator

_and, _or, _xor = int.__and__, int.__or__, int.__xor__


class Positions(int):
    """An immutable set of word positions, counted from 0.

    In "total sales in March 2024" the period is `Positions.span(3, 5)`: its `start` is 3, its `end` 5, and it holds 4.
    `|`, `&` and `-` are union, intersection and difference, and an empty set is false. But `<` is no test of subsets,
    which is `within`: sets are ordered as their last words are, so that they sort in the order of the question.

    It is an integer with a bit for each word, since a question's candidates combine many thousands of these.
    """

    __slots__ = ()

    @staticmethod
    def at(position: int) -> "Positions":
        return Positions(1 << position)

    @staticmethod
    def span(start: int, end: int) -> "Positions":
        """The positions from `start` up to, and without, `end`."""
        return Positions((1 << end) - (1 << start)) if start < end else NOWHERE

    @staticmethod
    def of(positions: Iterable[int]) -> "Positions":
        bits = 0
        for position in positions:
            bits |= 1 << position
        return Positions(bits)

    @staticmethod
    def union(sets: Iterable["Positions"]) -> "Positions":
        bits = 0
        for each in sets:
            bits = _or(bits, each)
        return Positions(bits)

    @property
    def start(self) -> int:
        """The first position, or -1 if there is none."""
        return _and(self, -self).bit_length() - 1

    @property
    def end(self) -> int:
        """The position after the last, or 0 if there is none."""
        return self.bit_length()

    @property
    def bits(self) -> int:
        """A plain integer with the bit `1 << position` for each position, for NumPy."""
        return int(self)

    def overlaps(self, other: "Positions") -> bool:
        return _and(self, other) != 0

    def within(self, other: "Positions") -> bool:
        """Whether `other` has every one of these positions."""
        return _and(self, other) == self

    def before(self, position: int) -> "Positions":
        """Those that are less than a position."""
        return Positions(_and(self, (1 << position) - 1))

    def since(self, position: int) -> "Positions":
        """Those that are at a position or after it."""
        return Positions(self >> position << position)

    def shifted(self, words: int) -> "Positions":
        """Each position moved on by some words, or back if that is negative. Those that pass the start are lost."""
        return Positions(self << words if words >= 0 else self >> -words)

    def when(self, condition: object) -> "Positions":
        """These positions if the condition is true, and otherwise none."""
        return self if condition else NOWHERE

    def __or__(self, other: "Positions") -> "Positions":  # type: ignore[override]
        return Positions(_or(self, other)) if other else self

    def __and__(self, other: "Positions") -> "Positions":  # type: ignore[override]
        return Positions(bits) if (bits := _and(self, other)) else NOWHERE

    def __sub__(self, other: "Positions") -> "Positions":  # type: ignore[override]
        return Positions(_xor(self, shared)) if (shared := _and(self, other)) else self

    def __contains__(self, position: int) -> bool:
        return position >= 0 and self >> position & 1 == 1

    def __iter__(self) -> Iterator[int]:
        bits = int(self)
        while bits:
            lowest = bits & -bits
            yield lowest.bit_length() - 1
            bits ^= lowest

    def __len__(self) -> int:
        return self.bit_count()

    def __repr__(self) -> str:
        return f"Positions.of({list(self)})"


NOWHERE = Positions()
