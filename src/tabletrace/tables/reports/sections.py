"""A section of a report: a run of rows whose shared label is written above or below them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    label: str
    start: int
    end: int
    """The row after its last."""
    column: int | None = None
    """Where its label was written, if that column may name or hold the labels of its level."""
    key: str = ""
    """What the label is, where the report says so, as in "Vendor: Acme"."""


def by_level(sections: Iterable[Section]) -> list[list[Section]]:
    """The outermost sections, then those inside them, and so on. Of two with the same rows, the earlier is outer."""
    levels: list[list[Section]] = []
    ends: list[int] = []
    for section in sorted(sections, key=lambda section: (section.start, -section.end)):
        while ends and ends[-1] <= section.start:
            ends.pop()
        if len(ends) == len(levels):
            levels.append([])
        levels[len(ends)].append(section)
        ends.append(section.end)
    return levels
