"""One instance of a domain: which columns it has, their headers and cells, and its CSV files."""

import csv
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from random import Random

from training.synthetic import cells
from training.synthetic.cells import Cell, Vocabulary
from training.synthetic.schema import NUMERIC, TEMPORAL, Domain, Spec, TableSpec, pairs, pools

HEADER_STYLES = ("title", "title", "title", "snake", "snake", "camel", "pascal", "upper", "sentence")
FLAG_STYLES = (("No", "Yes"), ("No", "Yes"), ("0", "1"), ("0", "1"), ("false", "true"), ("N", "Y"))
DATE_FORMATS = ("%Y-%m-%d",) * 5 + ("%m/%d/%Y",)


@dataclass(frozen=True)
class Style:
    headers: str
    abbreviates: bool
    shows_units: bool
    flags: tuple[str, str]
    dates: str
    months_as_days: bool

    def header(self, rng: Random, name: str, unit: str = "") -> str:
        short = pairs("abbreviations") if self.abbreviates else {}
        words = [short.get(word, word) if rng.random() < 0.8 else word for word in name.split()]
        unit = unit if self.shows_units and unit.lower() not in name.split() else ""
        if unit and self.headers not in ("title", "sentence"):
            words, unit = [*words, re.sub(r"\W", "", {"%": "pct", "$": "usd"}.get(unit, unit)).lower()], ""
        capitals = [word.upper() if word in pools()["acronyms"] else word.capitalize() for word in words]
        text = {
            "title": " ".join(capitals),
            "sentence": " ".join(words).capitalize(),
            "snake": "_".join(words),
            "upper": "_".join(words).upper(),
            "pascal": "".join(capitals),
            "camel": words[0] + "".join(capitals[1:]),
        }[self.headers]
        return f"{text} ({unit})" if unit else text


@dataclass(frozen=True, eq=False)
class Column:
    spec: Spec
    name: str
    """The header in plain words."""
    header: str
    cells: Sequence[Cell]


@dataclass(eq=False)
class Sheet:
    spec: Spec
    name: str
    columns: list[Column] = field(default_factory=list)
    omitted: list[Spec] = field(default_factory=list)

    def column(self, kind: str) -> Column:
        return next(column for column in self.columns if column.spec.kind == kind)


@dataclass(frozen=True)
class Instance:
    domain: Domain
    style: Style
    sheets: Mapping[str, Sheet]
    vocabulary: Vocabulary
    is_tiny: bool
    """A few rows and columns, as someone would paste."""


def only_figures(rng: Random, instance: Instance) -> Instance | None:
    """Its one table cut down to a column or two of numbers, with nothing that names the rows."""
    ((key, sheet),) = instance.sheets.items()
    figures = [c for c in sheet.columns if c.spec.kind in NUMERIC and not c.spec.has("wide") and all(c.cells)]
    if not figures or sheet.spec.has("grid"):
        return None
    kept = rng.sample(figures, min(len(figures), rng.choice([1, 1, 2])))
    return replace(instance, sheets={key: Sheet(sheet.spec, sheet.name, kept, sheet.omitted)})


def invent(rng: Random, domain: Domain, *, is_tiny: bool = False) -> Instance:
    style = Style(
        rng.choice(HEADER_STYLES),
        rng.random() < 0.2,
        rng.random() < 0.3,
        rng.choice(FLAG_STYLES),
        rng.choice(DATE_FORMATS),
        rng.random() < 0.3,
    )
    sheets: dict[str, Sheet] = {}
    instance = Instance(domain, style, sheets, Vocabulary(), is_tiny)
    for table in domain.tables:
        sheets[table.spec.key] = _sheet(rng, table, instance)
    return instance


def factors(spec: Spec) -> list[str]:
    return re.split(r"[*+-]", spec.one("calc")) if spec.has("calc") else []


def _sheet(rng: Random, table: TableSpec, instance: Instance) -> Sheet:
    sheet = Sheet(table.spec, rng.choice(table.spec.names).replace(" ", "_"))
    needed = {*table.spec.all("grid")}
    for spec in itertools.chain.from_iterable(other.columns for other in instance.domain.tables):
        needed.update(factors(spec), spec.all("after"), spec.all("under"), spec.all("versus"))
    if instance.is_tiny:
        table = _shrunk(table)
    made = _leading_columns(rng, table, instance.vocabulary)
    count = len(next(iter(made.values()))) if made else cells.whole_between(rng, table.spec.one("rows", "60..300"))
    for spec in table.columns:
        is_kept = spec.has("keep") or spec.key in needed or spec.kind in ("ref", "name") or rng.random() < 0.78
        if spec.has("calc"):
            is_kept = rng.random() < float(spec.one("stored", "0.6"))
        elif instance.is_tiny:
            is_kept = True
        if not is_kept and (spec.kind != "id" or len(instance.domain.tables) == 1):
            sheet.omitted.append(spec)
            if spec.has("calc") or spec.has("off"):
                continue
        if spec.key not in made:
            made[spec.key] = _cells(rng, spec, count, made, instance)
        if spec.has("wide"):
            sheet.columns += _wide_columns(rng, spec, made[spec.key], instance.style)
        elif spec not in sheet.omitted:
            sheet.columns.append(_column(rng, spec, made[spec.key], sheet, instance))
    if instance.is_tiny:
        _keep_few_columns(rng, sheet, needed)
    if rng.random() < 0.4 and not any(spec.has("wide") for spec in table.columns):
        sheet.columns[1:] = rng.sample(sheet.columns[1:], len(sheet.columns) - 1)
    return sheet


def _shrunk(table: TableSpec) -> TableSpec:
    def resized(spec: Spec, trait: str, size: str) -> Spec:
        return replace(spec, traits={**spec.traits, trait: (size,)})

    labels, periods = {0: ("3..5", ""), 1: ("", "4..14"), 2: ("2..4", "3..6"), 3: ("2..2", "2..4")}[
        len(table.spec.all("grid"))
    ]
    columns = [resized(spec, "n", periods if spec.kind in TEMPORAL else labels or "3..5") for spec in table.columns]
    return TableSpec(resized(table.spec, "rows", "4..25"), columns)


def _keep_few_columns(rng: Random, sheet: Sheet, needed: set[str]) -> None:
    axes = sheet.spec.all("grid")
    kept = [c for c in sheet.columns if c.spec.kind == "name" or c.spec.key in axes]
    kept = kept or [rng.choice([c for c in sheet.columns if c.spec.kind in ("label", "id")])]
    numbers = [c for c in sheet.columns if c.spec.kind in NUMERIC]
    kept += (
        numbers[:4]
        if numbers[0].spec.has("wide")
        else [rng.choice([c for c in numbers if c.spec.has("keep")] or numbers)]
    )
    rest = [c for c in sheet.columns if c not in kept and not c.spec.has("wide")]
    kept += rng.sample(rest, min(len(rest), max(0, rng.randint(2, 5) - len(kept))))
    # A column that others were computed from may still be derivable, so it cannot be asked for as absent.
    sheet.omitted += [c.spec for c in rest if c not in kept and c.spec.key not in needed]
    sheet.columns = [c for c in sheet.columns if c in kept]


def _leading_columns(rng: Random, table: TableSpec, vocabulary: Vocabulary) -> dict[str, Sequence[Cell]]:
    """The columns that decide how many rows there are: a grid's axes, or names from a pool that may run out."""
    axes = [spec for spec in table.columns if spec.key in table.spec.all("grid")]
    if axes:
        values: list[Sequence[Cell]] = [
            cells.periods(rng, spec) if spec.kind in TEMPORAL else cells.label_values(rng, spec, vocabulary)
            for spec in axes
        ]
        rows = list(itertools.product(*values))
        return {spec.key: [row[index] for row in rows] for index, spec in enumerate(axes)}
    count = cells.whole_between(rng, table.spec.one("rows", "60..200"))
    return {s.key: cells.distinct_values(rng, s, count, vocabulary) for s in table.columns if s.kind == "name"}


def _cells(rng: Random, spec: Spec, count: int, made: Mapping[str, Sequence[Cell]], instance: Instance) -> list[Cell]:
    drawn: list[Cell]
    if spec.has("calc"):
        return [_calculated(spec, {key: column[row] for key, column in made.items()}) for row in range(count)]
    if spec.has("under"):
        return [instance.vocabulary.parents[str(cell)] for cell in made[spec.one("under")]]
    if spec.has("like"):
        others = made[spec.one("like")]
        options = list(dict.fromkeys(others))
        return [rng.choice([option for option in options if option != other]) for other in others]
    if spec.kind == "id":
        drawn = cells.identifiers(rng, spec, count)
    elif spec.kind == "ref":
        keys = instance.sheets[spec.one("to")].column("id").cells
        drawn = cells.skewed(rng, rng.sample(keys, math.ceil(len(keys) * (0.85 if len(keys) > 9 else 1))), count)
    elif spec.kind == "label":
        drawn = cells.skewed(rng, cells.label_values(rng, spec, instance.vocabulary), count)
    elif spec.kind == "text":
        drawn = [cells.fill_pattern(rng, rng.choice(cells.entries(spec))) for _ in range(count)]
    elif spec.kind == "flag":
        chance = rng.uniform(0.15, 0.5)
        drawn = [int(rng.random() < chance) for _ in range(count)]
    elif spec.kind == "date":
        drawn = cells.dates(rng, spec, count, made)
        if not spec.has("after") and not spec.has("years"):
            drawn.sort(key=lambda cell: str(cell) if count % 3 else "")
    else:
        drawn = cells.numbers(rng, spec, count, made)
    if spec.has("per"):
        fixed = dict(zip(made[spec.one("per")], drawn, strict=True))
        return [fixed[owner] for owner in made[spec.one("per")]]
    return drawn


def _calculated(spec: Spec, row: Mapping[str, Cell]) -> Cell:
    left, right = (cell if isinstance(cell := row[key], int | float) else 0 for key in factors(spec))
    calc = spec.one("calc")
    value = left * right if "*" in calc else left + right if "+" in calc else left - right
    discount = row.get(spec.one("less"))
    return round(value * (1 - discount) if isinstance(discount, int | float) else value, 2)


def _column(rng: Random, spec: Spec, values: Sequence[Cell], sheet: Sheet, instance: Instance) -> Column:
    taken = {column.name for column in sheet.columns}
    name = rng.choice([name for name in spec.names if name not in taken])
    if spec.kind == "ref" and rng.random() < 0.6:
        parent_key = instance.sheets[spec.one("to")].column("id").name
        name = parent_key if " " in parent_key else name
    if spec.has("missing") or (spec.has("blank") and rng.random() < 0.5):
        chance = rng.uniform(0.05, 0.2)
        values = [None if rng.random() < chance else cell for cell in values]
    unit = rng.choice(["$", "USD"]) if spec.kind in ("money", "price") else spec.one("unit")
    return Column(spec, name, instance.style.header(rng, name, unit), values)


def _wide_columns(rng: Random, spec: Spec, first: Sequence[Cell], style: Style) -> list[Column]:
    """One column a period; `Column.name` is the period as people say it."""
    if spec.one("wide") == "year":
        last = rng.randint(2019, 2026)
        names = [str(year) for year in range(last - rng.randint(3, 7), last + 1)]
        shape = rng.choice(["{}", "{}", "{}", "FY{}", style.header(rng, f"{spec.key} {{}}")])
        headers = [shape.format(name) for name in names]
    elif spec.one("wide") == "quarter":
        names = headers = ["Q1", "Q2", "Q3", "Q4"]
    else:
        names = list(pools()["months"][: rng.choice([6, 12, 12])])
        headers = names if rng.random() < 0.3 else [name[:3] for name in names]
    columns, values = [], first
    for name, header in zip(names, headers, strict=True):
        columns.append(Column(spec, name, header, values))
        values = cells.numbers(rng, Spec(spec.kind, (), _DRIFT), len(values), {"before": values})
    return columns


_DRIFT = {"near": ("before",), "range": ("0.80..1.28",)}


def sql_type(column: Column, style: Style) -> str:
    if column.spec.kind == "flag":
        return {"1": "BIGINT", "Y": "VARCHAR"}.get(style.flags[1], "BOOLEAN")
    if column.spec.kind == "date" or (column.spec.kind == "month" and style.months_as_days):
        return "DATE"
    if column.spec.kind in NUMERIC and any(isinstance(cell, float) for cell in column.cells):
        return "DECIMAL(18,3)"
    return "BIGINT" if any(isinstance(cell, int) for cell in column.cells) else "VARCHAR"


def _written(cell: Cell, kind: str, style: Style) -> str:
    if isinstance(cell, date):
        return cell.strftime(style.dates if kind == "date" else "%Y-%m-%d" if style.months_as_days else "%Y-%m")
    if kind == "flag":
        return style.flags[bool(cell)]
    return "" if cell is None else str(cell)


def write_csv(sheet: Sheet, style: Style, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{sheet.name}.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(column.header for column in sheet.columns)
        written = ([_written(cell, column.spec.kind, style) for cell in column.cells] for column in sheet.columns)
        writer.writerows(zip(*written, strict=True))
    return path
