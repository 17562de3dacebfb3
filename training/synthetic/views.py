"""A table as a questioner sees it: its own columns, its parents' columns, and amounts that can be derived."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from tabletrace.plans.sql import quoted
from training.synthetic.cells import Cell
from training.synthetic.english import plural
from training.synthetic.schema import TEMPORAL, Spec
from training.synthetic.tables import Column, Instance, Sheet, factors


@dataclass(frozen=True, eq=False)
class ViewColumn:
    spec: Spec
    kind: str
    sql: str
    words: tuple[str, ...]
    """What people call it; the header's own words come first."""
    cells: Sequence[Cell]
    """One for each row of the view."""
    header: str = ""
    """Empty for a derived amount."""
    owner: Sheet | None = None
    """The parent table that it is joined from."""
    period: str = ""
    """The year or month that this column of a wide table holds."""
    note: str = ""
    """What a question must add for a derived amount to be well defined."""

    @cached_property
    def values(self) -> list[Cell]:
        return [cell for cell in dict.fromkeys(self.cells) if cell is not None]

    @cached_property
    def has_blanks(self) -> bool:
        return None in self.cells


@dataclass(frozen=True)
class Join:
    parent: Sheet
    ref: Spec
    child_key: str
    parent_key: str


@dataclass(frozen=True, eq=False)
class View:
    instance: Instance
    sheet: Sheet
    fields: Sequence[ViewColumn]
    joins: Sequence[Join]

    @property
    def is_event(self) -> bool:
        return self.sheet.spec.has("event") or self.is_grid

    @property
    def is_grid(self) -> bool:
        return self.sheet.spec.has("grid")

    @property
    def row_count(self) -> int:
        return len(self.fields[0].cells)

    @cached_property
    def main_date(self) -> ViewColumn | None:
        """The date that a bare "in 2023" refers to."""
        order = [spec.key for table in self.instance.domain.tables for spec in table.columns]
        dated = [f for f in self.fields if f.kind in TEMPORAL and not f.spec.has("after") and not f.spec.has("years")]
        return max(dated, key=lambda f: order.index(f.spec.key)) if dated and self.is_event else None

    @cached_property
    def holders(self) -> Counter[str]:
        """How many columns hold each text value."""
        return Counter(value.lower() for f in self.fields for value in f.values if isinstance(value, str))

    @cached_property
    def tokens(self) -> Counter[str]:
        """How many different values and column names contain each word."""
        names = [word for f in self.fields for word in f.words]
        return Counter(token for text in [*self.holders, *names] for token in re.findall(r"\w+", text.lower()))

    def source(self, sql: str) -> str:
        """The FROM clause that `sql` needs. Every join is to one parent row, so no row is counted twice."""
        clause = ""
        for join in reversed(self.joins):
            if f"{quoted(join.parent.name)}." in sql + clause:
                clause = f" JOIN {quoted(join.parent.name)} ON {join.child_key} = {join.parent_key}{clause}"
        return quoted(self.sheet.name) + clause


def literal(cell: Cell) -> str:
    if isinstance(cell, date):
        return f"DATE '{cell}'"
    return "'" + cell.replace("'", "''") + "'" if isinstance(cell, str) else str(cell)


def view_of(instance: Instance, sheet: Sheet) -> View:
    joins: list[Join] = []
    fields = list(_fields(instance, sheet, range(len(sheet.columns[0].cells)), joins))
    fields += _derived(sheet, fields)
    return View(instance, sheet, _told_apart(fields, sheet), joins)


def _sql(instance: Instance, sheet: Sheet, column: Column) -> str:
    sql = f"{quoted(sheet.name)}.{quoted(column.header)}" if len(instance.sheets) > 1 else quoted(column.header)
    if column.spec.kind == "flag" and instance.style.flags[1] == "Y":
        return f"({sql} = 'Y')"
    return f"({sql} || '-01')::DATE" if column.spec.kind == "month" and not instance.style.months_as_days else sql


def _fields(instance: Instance, sheet: Sheet, rows: Sequence[int], joins: list[Join]) -> Iterator[ViewColumn]:
    for column in sheet.columns:
        spec, sql, cells = column.spec, _sql(instance, sheet, column), [column.cells[row] for row in rows]
        if spec.kind == "ref":
            parent = instance.sheets[spec.one("to")]
            key = parent.column("id")
            joins.append(Join(parent, spec, sql, _sql(instance, parent, key)))
            position = {cell: row for row, cell in enumerate(key.cells)}
            for joined in _fields(instance, parent, [position[cell] for cell in cells], joins):
                if joined.kind == "name":
                    nouns = parent.spec.all("row")
                    traits = {**spec.traits, "of": joined.spec.all("of")}
                    yield replace(joined, spec=Spec("label", nouns, traits), kind="label", words=nouns, owner=parent)
                elif joined.kind != "id":
                    yield replace(joined, owner=joined.owner or parent)
        elif spec.has("wide"):
            shapes = ("{1} {0}", "{0} in {1}", "{0} for {1}")
            words = tuple(s.format(name, column.name) for name in (*spec.names, *spec.all("say")) for s in shapes)
            yield ViewColumn(spec, spec.kind, sql, words, cells, column.header, period=column.name)
        else:
            words = tuple(dict.fromkeys((column.name, *spec.names, *spec.all("say"))))
            yield ViewColumn(spec, spec.kind, sql, words, cells, column.header)


def _derived(sheet: Sheet, fields: Sequence[ViewColumn]) -> list[ViewColumn]:
    by_key = {field.spec.key: field for field in reversed(fields)}
    found = []
    for spec in (spec for spec in sheet.omitted if spec.has("calc") and by_key.keys() >= set(factors(spec))):
        left, right = (by_key[key] for key in factors(spec))
        sign = spec.one("calc")[len(left.spec.key)]
        sql = f"({left.sql}::DOUBLE {sign} {right.sql})"
        formula = f"{left.words[0]} {dict(zip('*+-', ('times', 'plus', 'minus'), strict=True))[sign]} {right.words[0]}"
        words = spec.all("derived") or spec.names
        field = ViewColumn(spec, spec.kind, sql, words, _combined(left, right, sign), note=formula)
        if discount := by_key.get(spec.one("less")):
            found.append(replace(field, note="before discount"))
            found.append(replace(field, sql=f"({sql} * (1 - {discount.sql}))", note="after discount"))
        else:
            found.append(field)
    for end in (
        field for field in fields if field.spec.has("span") and not field.owner and field.spec.one("after") in by_key
    ):
        start = by_key[end.spec.one("after")]
        spec = Spec("level", end.spec.all("span"), {"unit": ("days",), "range": end.spec.all("range")})
        words = (*spec.names, f"number of days from {start.words[0]} to {end.words[0]}")
        found.append(ViewColumn(spec, "level", f"({end.sql} - {start.sql})", words, _combined(end, start, "-")))
    return found


def _combined(left: ViewColumn, right: ViewColumn, sign: str) -> list[Cell]:
    def combine(a: Cell, b: Cell) -> Cell:
        if isinstance(a, date) and isinstance(b, date):
            return (a - b).days
        if isinstance(a, int | float) and isinstance(b, int | float):
            return a * b if sign == "*" else a + b if sign == "+" else a - b
        return None

    return list(map(combine, left.cells, right.cells))


def _told_apart(fields: Sequence[ViewColumn], sheet: Sheet) -> list[ViewColumn]:
    """Drops the words that could mean two columns; a clash between tables is settled by the table's noun."""
    claims = Counter(word for _, word in dict.fromkeys((f.spec, word) for f in fields for word in f.words))
    headers = Counter(field.words[0] for field in fields if field.header)
    nouns = {plural(noun) for noun in sheet.spec.all("row")}
    distinct = []
    for field in fields:
        own = field.words[0]
        words = [w for w in field.words if (claims[w] == 1 and w not in nouns) or (w == own and headers[w] == 1)]
        prefixed = f"{(field.owner or sheet).spec.one('row')} {own}"
        distinct.append(replace(field, words=tuple(words or [prefixed])))
    return distinct
