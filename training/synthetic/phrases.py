"""The wording templates in `phrasings/`, whose format is described at the top of `phrasings/fragments.txt`."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from random import Random

from training.synthetic.schema import content_lines

FOLDER = Path(__file__).parent / "phrasings"
Slots = Mapping[str, str | None]

_CHOICE = re.compile(r"\(([^()\[\]]*\|[^()\[\]]*)\)|\[([^()\[\]]*)\]")
_SLOT = re.compile(r"\{(@?[\w.]+)\}")


class Unsuitable(Exception):
    """This table, or this draw, cannot make a clear question of the kind that was tried."""


@cache
def templates() -> Mapping[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in sorted(FOLDER.glob("*.txt")):
        for line in content_lines(path):
            if line.startswith("== "):
                group = groups.setdefault(line[3:], [])
            elif weighted := re.fullmatch(r"(\d+)\* (.*)", line):
                group += [weighted[2]] * int(weighted[1])
            else:
                group.append(line)
    return groups


def expand(rng: Random, template: str) -> str:
    """Settles every `(this|that)` and `[optional]`, innermost first."""

    def choose(match: re.Match[str]) -> str:
        return rng.choice((match[1] or rng.choice([match[2], ""])).split("|"))

    changes = 1
    while changes:
        template, changes = _CHOICE.subn(choose, template)
    return template


def render(rng: Random, group: str, slots: Slots) -> str | None:
    """A random template of the group whose slots can all be filled, or None when there is no such template."""
    remaining = list(templates().get(group, ()))
    while remaining:
        parts = _SLOT.split(expand(rng, remaining.pop(rng.randrange(len(remaining)))))
        if any(slots.get(name) is None for name in parts[1::2] if name[0] != "@"):
            continue
        fillings = [render(rng, name[1:], slots) if name[0] == "@" else slots[name] for name in parts[1::2]]
        if None not in fillings:
            parts[1::2] = [filling or "" for filling in fillings]
            return " ".join("".join(parts).split())
    return None
