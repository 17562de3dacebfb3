"""What kind of thing a column holds, and the numbers and dates inside its cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property, partial
from typing import Any

import numpy as np

from tabletrace.lexicon.calendar import ANY_YEAR, SHORT_MONTHS
from tabletrace.lexicon.lists import roles_of, spelt_out, thesaurus, unit_called, units
from tabletrace.lexicon.magnitudes import header_magnitude
from tabletrace.lexicon.vectors import Matrix, vectors
from tabletrace.lexicon.words import JOINERS, fold, name_words, stem, words
from tabletrace.plans.terms import NUMBERS
from tabletrace.query.building import ITEM, call, one_of
from tabletrace.query.tree import DatePart, Expression
from tabletrace.semantics.model import Entity, MeasureColumn, TableModel
from tabletrace.tables import cell_parts
from tabletrace.tables.database import light_connection
from tabletrace.tables.graph import CellNodes, Floats

_PARSED_CELLS = 3_000
_WORTH_PARSING = re.compile(r"\d|" + "|".join(SHORT_MONTHS), re.IGNORECASE)
_SCORE = re.compile(r"\d\s*[-–—−:]\s*\d")
_CODE = re.compile(r"^[A-Z]{1,6}[-_]?(?:\d{4}-)?\d{2,}$")
_SHORT_CODE = re.compile(r"^[A-Za-z]{1,3}[-_]?\d+$")
_CLOCK = re.compile(r"\d:\d\d")
_ORDINAL = re.compile(r"\s*[T=]?-?\d+(st|nd|rd|th)\b")
_COUNTED = re.compile(r"[\d\W]+?([^\W\d_]+)")
_TRUTH = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False, "t": True, "f": False}

_CELLS_WEIGHT = 0.8
_SURE_SYMBOLS = ("s", "h", "g", "mm", "mi")

MEASURE_KINDS = ("amount", "count", "level", "time")


@dataclass(frozen=True)
class Extract:
    """Something read from each cell node of a column."""

    read: Callable[[Expression], Expression]
    """Gives the expression that reads it from a column."""
    values: Sequence[Any]


def _itself(column: Expression) -> Expression:
    return column


def _calling(function: str, *more: str | int) -> Callable[[Expression], Expression]:
    return lambda column: call(function, column, *more)


@dataclass(eq=False)
class Profile:
    nodes: CellNodes
    stems: tuple[str, ...]
    roles: frozenset[str]
    unique: bool
    kind: str = "text"
    number: Extract | None = None
    second_number: Extract | None = None
    date: Extract | None = None
    has_years: bool = True
    truth: Extract | None = None
    order: str = "unsorted"
    has_mixed_units: bool = False
    """Whether its cells only begin with a number, each of something else: "10 boxes x 20 bags", "500 ml"."""
    is_defined: bool = False
    """Whether it is a user's named measure, and not a column of the file."""
    is_aggregate: bool = False
    """Whether that measure is over rows, so that it has no value in a single row."""
    measure: MeasureColumn | None = None
    entity: Entity | None = None
    """The entity that it is the key of."""
    more: dict[str, Extract] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.nodes.column.name

    @cached_property
    def folded(self) -> list[str]:
        return [fold(text).strip() for text in self.nodes.texts]

    @cached_property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest number of all the table's rows, sampled or not."""
        column, held = self.nodes.column, as_floats(self.number.values if self.number else [])
        if not self.nodes.complete and column.type in NUMBERS and column.minimum and column.maximum:
            return float(column.minimum), float(column.maximum)
        return (0.0, 0.0) if np.isnan(held).all() else (float(np.nanmin(held)), float(np.nanmax(held)))

    @cached_property
    def meanings(self) -> Matrix:
        """The vectors of the header's words; an abbreviation stands for what the thesaurus says it means."""
        texts = spelt_out(word.text for word in name_words(self.name) if word.text not in JOINERS)
        short = (c for text in texts if len(text) <= 4 for c in thesaurus().by_name.get((text,), ())[:2])
        named = vectors().of([*texts, *(word for concept in short for word in thesaurus().names[concept][0].split())])
        # Bus, Walk and Car are ways to travel, whatever their header says.
        middle = self.cell_meanings.sum(axis=0, keepdims=True)[: self.kind == "category"]
        return np.concatenate([named, _CELLS_WEIGHT * middle / (np.linalg.norm(middle) or 1)])

    @cached_property
    def unit(self) -> tuple[str, float] | None:
        """The family and size of the unit that the cells or the header state."""
        if self.measure and self.measure.unit_column and self.measure.unit:
            return unit_called(self.measure.unit.lower().rstrip("."))
        stated = (self.nodes.column.unit or "", *(word.text for word in name_words(self.name)))
        found = next((units()[name.lower()] for name in stated if name.lower() in units()), None)
        # The S of finish_s is a unit, where the M of budget_m may be millions.
        is_measured = self.measure or self.number
        is_sure = stated[-1] in _SURE_SYMBOLS or (stated[-1] == "m" and "extent" in self.roles)
        return found or (unit_called(stated[-1]) if stated[2:] and is_measured and is_sure else None)

    @cached_property
    def magnitude(self) -> float | None:
        """What the header says that its numbers count: a million in "GDP ($m)", and a thousand in "Sales (000s)"."""
        is_money = bool(self.measure and self.measure.is_money)
        return header_magnitude(self.name, is_money) if self.number and self.nodes.column.unit != "%" else None

    @cached_property
    def cell_meanings(self) -> Matrix:
        """The vectors of the words in some of the cells."""
        texts = self.nodes.texts[:30] if self.kind in ("name", "category") else []
        return vectors().of({word.text for text in texts for word in words(text)[:3]} - JOINERS)

    @cached_property
    def holds_lists(self) -> bool:
        """Whether its cells are lists of items that recur, as tags do."""
        texts = self.nodes.texts[:200] if self.nodes.column.type == "text" and not self.date else []
        items = [[item.strip(" ]'\"") for item in re.findall(ITEM, text)] for text in texts]
        is_bracketed = bool(texts) and all(text.startswith("[") for text in texts)
        recur = 2 * len({item for each in items for item in each}) <= sum(map(len, items))
        return is_bracketed or (recur and 3 * sum(len(each) > 1 for each in items) > len(items))

    @property
    def spells_months(self) -> bool:
        """Whether the cells write months as words."""
        return any(re.search(r"[A-Za-z]{3}", text) for text in self.nodes.texts[:3])


def as_floats(values: Sequence[Any]) -> Floats:
    """Values by node as floats, with one more for the node -1."""
    return np.array([*(np.nan if value is None else value for value in values), np.nan], dtype=np.float64)


def _parse(columns: Sequence[CellNodes]) -> dict[str, tuple[Any, ...]]:
    """The number, second number, year, month, date and seconds in text cells, by the SQL that plans use."""
    texts = {
        text
        for nodes in columns
        if nodes.column.type == "text" and len(nodes.texts) <= _PARSED_CELLS and not nodes.column.is_code
        for text in nodes.texts
        if _WORTH_PARSING.search(text)
    }
    if not texts:
        return {}
    readers = (cell_parts.year_in, cell_parts.month_in, cell_parts.date_in, cell_parts.seconds_in)
    parts = ", ".join((cell_parts.number_in("x"), cell_parts.number_in("x", 2), *(read("x") for read in readers)))
    sql = f"SELECT x, {parts} FROM unnest(string_split(?, chr(1))) AS cells(x)"
    with light_connection() as connection:
        return {row[0]: row[1:] for row in connection.execute(sql, ["\x01".join(texts)]).fetchall()}


def _profile_number(profile: Profile) -> None:
    nodes, roles = profile.nodes, profile.roles
    profile.number = Extract(_itself, nodes.values)
    present = [value for value in nodes.values if value is not None] or [0.0]
    (low, high), whole = profile.limits, all(value == int(value) for value in present)
    if nodes.column.type == "duration":
        profile.kind = "time"
    elif whole and low >= 1500 and high <= 2100 and ("year" in roles or (high - low < 150 and not roles)):
        profile.kind = "year"
        days = [date(int(value), 1, 1) if value else None for value in nodes.values]
        profile.date = Extract(_calling("make_date", 1, 1), days)
    elif whole and low >= 1 and high <= 12 and "month" in roles and len(profile.stems) <= 2:
        profile.kind, profile.has_years = "month", False
        days = [date(ANY_YEAR, int(value), 1) if value else None for value in nodes.values]
        profile.date = Extract(lambda month: call("make_date", ANY_YEAR, month, 1), days)
    elif whole and (low, high) == (0, 1):
        profile.kind = "flag"
        profile.truth = Extract(
            lambda flag: one_of(flag, [1]), [None if value is None else value == 1 for value in nodes.values]
        )
    elif whole and (profile.entity or roles_of(profile.stems[-1:]) & {"identifier"}):
        profile.kind = "id"
    elif whole and (
        "rank" in roles or (profile.unique and low <= 1 and high <= max(len(present), nodes.column.distinct_count) + 1)
    ):
        profile.kind = "rank"
    elif nodes.column.unit == "%" or (low >= 0 and high <= 1):
        profile.kind = "percent"
    else:
        profile.kind = "level" if whole and high <= 10 else "count" if whole else "amount"


def _has_mixed_units(texts: Sequence[str]) -> bool:
    counted = Counter(found[1].lower().removesuffix("s") for text in texts if (found := _COUNTED.match(text)))
    return len(counted) > 2 and counted.total() > 0.7 * len(texts) and max(counted.values()) < 0.6 * len(texts)


def _profile_text(profile: Profile, parsed: dict[str, tuple[Any, ...]]) -> None:
    nodes = profile.nodes
    filled = [text for text, value in zip(nodes.texts, nodes.values, strict=True) if value is not None]
    if not filled:
        return
    rows = [parsed.get(text, (None,) * 6) for text in nodes.texts]
    numbers, seconds_numbers, years, months, days, seconds = ([row[part] for row in rows] for part in range(6))

    def share(values: Sequence[Any]) -> float:
        return sum(value is not None for value in values) / len(filled)

    def matching(pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.search(text)) for text in filled[:200]) / len(filled[:200])

    length = sum(map(len, filled[:200])) / len(filled[:200])
    profile.kind = "long" if length > 45 else "name" if profile.unique else "category"
    spellings = {text.lower() for text in filled}
    # F alone, or beside M, is no truth value.
    if spellings <= _TRUTH.keys() - {"t", "f"} or spellings == {"t", "f"}:
        profile.kind = "flag"
        profile.truth = Extract(
            lambda flag: one_of(call("lower", flag), ("t",) if "t" in spellings else ("yes", "y", "true")),
            [_TRUTH.get(text.lower()) for text in nodes.texts],
        )
    elif share(months) >= 0.6 and length < 45:
        profile.kind, profile.date, profile.has_years = (
            "date text",
            Extract(_calling("date_in"), days),
            share(years) >= 0.5,
        )
    elif (
        nodes.column.is_code
        or (profile.entity and profile.entity.is_document)
        or matching(_CODE) >= 0.9
        or ("identifier" in profile.roles and share(numbers) >= 0.9 and (length > 4 or matching(_SHORT_CODE) == 1))
    ):
        profile.kind = "code"
    elif share(years) >= 0.6:
        profile.kind, profile.number = "season", Extract(_calling("year_in"), years)
        profile.date = Extract(_calling("date_in"), days)
        profile.second_number = (
            Extract(_calling("number", 2), seconds_numbers) if share(seconds_numbers) >= 0.5 else None
        )
    elif matching(_CLOCK) >= 0.5:
        profile.kind, profile.number = "time", Extract(_calling("seconds"), seconds)
    elif share(numbers) >= 0.4:
        profile.number = Extract(_calling("number"), numbers)
        if matching(_ORDINAL) < 0.4 and _has_mixed_units(filled[:200]):
            profile.kind, profile.has_mixed_units = "number text", True
        elif matching(_SCORE) >= 0.5:
            profile.kind, profile.second_number = "score", Extract(_calling("number", 2), seconds_numbers)
        elif matching(_ORDINAL) >= 0.4 or "rank" in profile.roles:
            profile.kind = "rank text"
        elif sum(not text[:1].isalpha() for text in filled) >= 0.5 * len(filled):
            profile.kind = "number text"
        else:
            profile.kind = "numbered " + profile.kind
    if profile.kind in ("name", "category") and matching(re.compile(r"\w, \w")) >= 0.6:
        for part, place in (("first part", 1), ("last part", -1)):
            parts = [text.split(",")[min(place - 1, 0) if place > 0 else place].strip() for text in nodes.texts]
            profile.more[part] = Extract(_calling("part", ",", place), parts)


def _order(profile: Profile) -> str:
    if profile.number:
        by_node = as_floats(profile.number.values)
    elif profile.date:
        by_node = as_floats([day and day.toordinal() for day in profile.date.values])
    else:
        return "unsorted"
    numbers = by_node[profile.nodes.edges]
    steps = np.diff(numbers[~np.isnan(numbers)])
    if not steps.any():
        return "constant"
    return "rising" if (steps >= 0).mean() > 0.9 else "falling" if (steps <= 0).mean() > 0.9 else "unsorted"


def profile_columns(
    columns: Sequence[CellNodes], meaning: TableModel | None = None, row_count: int | None = None
) -> list[Profile]:
    """`row_count` is that of the whole table, where the columns hold a sample of it."""
    parsed, profiles, meaning = _parse(columns), [], meaning or TableModel()
    measures = {measure.column: measure for measure in meaning.measures}
    for nodes in columns:
        column = nodes.column
        header = tuple(word.stem for word in name_words(column.name))
        filled, distinct = int(nodes.counts.sum()), len(nodes.texts)
        if row_count and not nodes.complete:
            # The count of a large table's values is an estimate, which may be a fifth too low.
            filled, distinct = (
                row_count - column.null_count,
                int(column.distinct_count * (1.25 if row_count > 100_000 else 1)),
            )
        entity = next((entity for entity in meaning.entities if entity.key == column.name), None)
        is_unique = filled > 0 and distinct >= 0.9 * filled and not (entity and entity.is_document)
        roles = roles_of(header) | roles_of([stem(w) for w in spelt_out(w.text for w in name_words(column.name))])
        profile = Profile(nodes, header, roles, is_unique, measure=measures.get(column.name), entity=entity)
        if nodes.column.type in NUMBERS:
            _profile_number(profile)
        elif nodes.column.type == "boolean":
            profile.kind, profile.truth = "flag", Extract(_itself, nodes.values)
        elif nodes.column.type == "text":
            _profile_text(profile, parsed)
        else:
            profile.kind = "date"
            days = [value.date() if isinstance(value, datetime) else value for value in nodes.values]
            profile.date = Extract(partial(DatePart, "day") if nodes.column.type == "datetime" else _itself, days)
        profile.order = _order(profile)
        profiles.append(profile)
    return profiles
