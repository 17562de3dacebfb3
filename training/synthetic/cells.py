"""Invented cells for one column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from random import Random

from training.synthetic.schema import Spec, pools

Cell = str | int | float | date | None


@dataclass
class Vocabulary:
    """What the pools say about the values drawn so far."""

    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    parents: dict[str, str] = field(default_factory=dict)

    def learn(self, entry: str) -> str:
        """Reads `value^alias^alias>parent` and gives the value."""
        spellings, _, parent = entry.partition(">")
        value, *aliases = spellings.split("^")
        if aliases:
            self.aliases[value] = tuple(aliases)
        if parent:
            self.parents[value] = self.learn(parent)
        return value


def bounds(text: str) -> tuple[float, float]:
    low, high = text.split("..")
    return float(low), float(high)


def whole_between(rng: Random, text: str) -> int:
    low, high = bounds(text)
    return rng.randint(int(low), int(high))


def entries(spec: Spec) -> list[str]:
    return [entry for item in spec.all("of") for entry in (pools()[item[1:]] if item[0] == "$" else [item])]


def fill_pattern(rng: Random, pattern: str) -> str:
    text = re.sub(r"\{([\w ]+)\}", lambda match: rng.choice(pools()[match[1]]), pattern)
    return re.sub(r"#+", lambda match: str(rng.randrange(10 ** (len(match[0]) - 1), 10 ** len(match[0]))), text)


def distinct_values(rng: Random, spec: Spec, count: int, vocabulary: Vocabulary) -> list[str]:
    """Up to `count` values: fewer when the pool is smaller."""
    options = entries(spec)
    if any("{" in option or "#" in option for option in options):
        options = list(dict.fromkeys(fill_pattern(rng, rng.choice(options)) for _ in range(count * 3)))
    return [vocabulary.learn(entry) for entry in rng.sample(options, min(count, len(options)))]


def label_values(rng: Random, spec: Spec, vocabulary: Vocabulary) -> list[str]:
    return distinct_values(rng, spec, whole_between(rng, spec.one("n", "5..9")), vocabulary)


def skewed(rng: Random, values: Sequence[Cell], count: int) -> list[Cell]:
    return rng.choices(values, [rng.uniform(1, 4) for _ in values], k=count)


def identifiers(rng: Random, spec: Spec, count: int) -> list[Cell]:
    start = rng.choice([1, 101, 1001, rng.randrange(10_000, 90_000), rng.randrange(3000, 9000)])
    if spec.has("prefix") and rng.random() < 0.6:
        prefix = spec.one("prefix") + rng.choice(["-", "-", ""])
        return [f"{prefix}{start + index:04}" for index in range(count)]
    return list(range(start, start + count))


def numbers(rng: Random, spec: Spec, count: int, columns: Mapping[str, Sequence[Cell]]) -> list[Cell]:
    if spec.has("of"):
        options = [float(option) if "." in option else int(option) for option in spec.all("of")]
        return list(rng.choices(options, k=count))
    low, high = bounds(spec.one("range"))
    places = len(spec.one("range").split("..")[0].partition(".")[2])
    power = 1 if spec.kind == "level" or spec.has("near") else 2
    slack = 0 if places else 0.999
    drawn = [low + (high + slack - low) * rng.random() ** power for _ in range(count)]
    if spec.has("near"):
        bases = [cell if isinstance(cell, int | float) else 0 for cell in columns[spec.one("near")]]
        drawn = [factor * base for factor, base in zip(drawn, bases, strict=True)]
        places = 0 if spec.kind == "count" or all(isinstance(base, int) for base in bases) else 2
    return [round(value, places) if places else int(value) for value in drawn]


def dates(rng: Random, spec: Spec, count: int, columns: Mapping[str, Sequence[Cell]]) -> list[Cell]:
    if spec.has("after"):
        return [
            start + timedelta(whole_between(rng, spec.one("range"))) if isinstance(start, date) else None
            for start in columns[spec.one("after")]
        ]
    year = rng.randint(2016, 2026)
    years = int(spec.one("years")) if spec.has("years") else rng.choice([1, 1, 2, 2, 3])
    first, last = date(year - years + 1, 1, 1), date(year, rng.choice([12, 12, 11, 8, 6]), 28)
    return [first + timedelta(rng.randint(0, (last - first).days)) for _ in range(count)]


def periods(rng: Random, spec: Spec) -> list[Cell]:
    """The consecutive years, months or days of a table that is already aggregated."""
    count, year = whole_between(rng, spec.one("n", "12..30")), rng.randint(2018, 2025)
    if spec.kind == "year":
        return list(range(year - count + 1, year + 1))
    if spec.kind == "month":
        return [date(year - 1 + index // 12, index % 12 + 1, 1) for index in range(count)]
    first = date(year, rng.randint(1, 12), 1)
    return [first + timedelta(index) for index in range(count)]
