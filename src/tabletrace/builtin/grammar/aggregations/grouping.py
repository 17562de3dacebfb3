"""Grouping: what is computed over groups of rows, and the steps that compute it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation, Values, as_values
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension
from tabletrace.builtin.grammar.conditions.condition import COMPARE
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.support import Support, compatible
from tabletrace.builtin.grammar.top_n import TopN
from tabletrace.builtin.grammar.writer import Writer
from tabletrace.plans.sql import quoted
from tabletrace.question import Operation
from tabletrace.tables.graph import Floats, Ints
from tabletrace.views.fields import Field

OUTER = {"average": "avg", "median": "median", "max": "max", "min": "min"}
_MOST_GROUPS = 400


@dataclass(frozen=True, eq=False)
class Having:
    measure: Measure
    operator: str
    value: float | None
    """None stands for the overall average."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """Group, then perhaps keep some groups, then perhaps rank them, then show them or aggregate again."""

    dimension: Dimension
    measure: Measure
    having: Having | None = None
    top_n: TopN | None = None
    shows: str = "both"
    """labels, both, figures, shares, running, count, percent (of groups), or total, part or aggregate (of figures)."""
    also: Measure | None = None

    def _groups(self, rows: Rows) -> tuple[tuple[Field, ...], Ints, Ints, Ints]:
        """The key's fields, the rows that have a key, the group of each, and a row of each group."""
        keeps_blanks = self.shows in ("both", "shares") and not self.top_n
        if (memo := (self.dimension, keeps_blanks)) not in rows.memo:
            fields, indexes = self.dimension.on(rows), rows.indexes
            for codes, labels in () if keeps_blanks else (field.coded for field in fields):
                indexes = indexes[codes[indexes] < len(labels)]
            combined = np.zeros(len(indexes), dtype=np.intp)
            for codes, labels in (field.coded for field in fields):
                combined = combined * (len(labels) + 1) + codes[indexes]
            _, firsts, groups = np.unique(combined, return_index=True, return_inverse=True)
            rows.memo[memo] = (fields, indexes, groups, indexes[firsts])
        return rows.memo[memo]  # type: ignore[no-any-return]

    def _figures(self, measure: Measure, rows: Rows) -> Floats:
        _, indexes, groups, firsts = self._groups(rows)
        if (memo := (id(indexes), self.dimension, measure)) not in rows.memo:
            rows.memo[memo] = measure.by_group(indexes, groups, len(firsts))
        return rows.memo[memo]  # type: ignore[no-any-return]

    def kept(self, rows: Rows) -> Ints:
        figures = self._figures(self.measure, rows)
        kept = np.arange(len(figures))
        if having := self.having:
            tested, value = self._figures(having.measure, rows), having.value
            if value is None:
                value = (
                    having.measure.of(rows.indexes)
                    if having.measure.is_mean
                    else float(np.nansum(tested)) / max(len(tested), 1)
                )
            kept = kept[COMPARE[having.operator](tested, value)]
        return kept[self.top_n.keep(figures[kept])] if self.top_n else kept

    def first_rows(self, rows: Rows) -> Ints:
        """A row of each group that is kept."""
        return self._groups(rows)[3][self.kept(rows)]

    def compute(self, rows: Rows) -> Values:
        kept = self.kept(rows)
        figures = self._figures(self.measure, rows)[kept]
        if self.shows == "count":
            return (float(len(kept)),)
        if self.shows == "percent":
            return as_values(100 * len(kept) / (len(self._groups(rows)[3]) or np.nan))
        if self.shows in ("total", "part"):
            whole = np.nansum(self._figures(self.measure, rows)) / 100 if self.shows == "part" else 1
            return as_values(float(np.nansum(figures) / (whole or np.nan))) if len(kept) else ()
        if self.shows in OUTER:
            present = figures[~np.isnan(figures)]
            outer = {"average": np.mean, "median": np.median, "max": np.max, "min": np.min}[self.shows]
            return as_values(float(outer(present))) if len(present) else ()  # type: ignore[operator]
        fields, _, _, firsts = self._groups(rows)
        shown = firsts[kept[:_MOST_GROUPS]]
        columns = [
            [labels[c] if c < len(labels) else None for c in codes[shown].tolist()]
            for codes, labels in (f.coded for f in fields)
        ]
        if self.shows == "running":
            order = sorted(range(len(shown)), key=list(zip(*columns, strict=True)).__getitem__)
            columns, figures = [[column[at] for at in order] for column in columns], np.nancumsum(figures[order])
        if self.shows == "shares":
            figures = 100 * figures / (np.nansum(figures) or np.nan)
        if self.shows != "labels":
            for each in (figures, *([self._figures(self.also, rows)[kept]] if self.also else [])):
                columns.append([None if number != number else number for number in each[:_MOST_GROUPS].tolist()])
        return tuple(cell for row in zip(*columns, strict=True) for cell in row)

    def write_groups(self, writer: Writer, rows: Rows) -> tuple[list[str], list[str]]:
        fields, having, overall = self.dimension.on(rows), self.having, None
        if having and having.value is None and having.measure.is_mean:
            resume = writer.current
            writer.group([], [having.measure], " overall")
            overall, writer.current = f"value({writer.current})", resume
        dimensions = [writer.column(field) for field in fields]
        blankable = [
            dimension
            for dimension, f in zip(dimensions, fields, strict=True)
            if f.attributes[0].profile.nodes.column.null_count or (f.coded[0] == len(f.coded[1])).any()
        ]
        if blankable and (self.top_n or self.shows not in ("both", "shares")):
            writer.where(" AND ".join(f"{quoted(dimension)} IS NOT NULL" for dimension in blankable))
        measures = list(dict.fromkeys(filter(None, (self.measure, self.also, having.measure if having else None))))
        names = writer.group(dimensions, measures)
        if having:
            tested = quoted(names[measures.index(having.measure)])
            against = overall or f"avg({tested}) OVER ()" if having.value is None else literal(having.value)
            test = f"{tested} {having.operator} {against}"
            if self.shows == "percent":
                passes = quoted(writer.derive("passes", test))
                writer.aggregate("share of groups", f"100 * count(*) FILTER (WHERE {passes}) / count(*)", "%")
            else:
                writer.where(test)
        if self.shows == "part":
            names.append(writer.derive("share", f"100 * {quoted(names[0])} / sum({quoted(names[0])}) OVER ()", "%"))
        if self.top_n:
            writer.rank(quoted(names[0]), self.top_n)
        return dimensions, names

    def write(self, writer: Writer, rows: Rows) -> None:
        dimensions, names = self.write_groups(writer, rows)
        if self.shows == "count":
            writer.aggregate("groups", "count(*)")
        elif self.shows in OUTER:
            writer.aggregate(f"{self.shows} of {names[0]}", f"{OUTER[self.shows]}({quoted(names[0])})")
        elif self.shows == "total":
            writer.aggregate(f"combined {names[0]}", f"sum({quoted(names[0])})", self.measure.unit)
        elif self.shows == "part":
            writer.aggregate("combined share", f"sum({quoted(names[-1])})", "%")
        elif self.shows == "running":
            sql = f"sum({quoted(names[0])}) OVER (ORDER BY {', '.join(map(quoted, dimensions))})"
            writer.select([*dimensions, writer.derive(f"running {names[0]}", sql, self.measure.unit)])
        elif self.shows == "shares":
            writer.select(
                [
                    *dimensions,
                    writer.derive("share", f"100 * {quoted(names[0])} / sum({quoted(names[0])}) OVER ()", "%"),
                ]
            )
        elif self.shows == "labels":
            writer.select(dimensions)
        elif self.shows != "percent" and len(names) > 1 + bool(self.also):
            writer.select([*dimensions, *names[: 1 + bool(self.also)]])

    def aggregation(self, family: str, operation: Operation, extra: Support) -> Iterator[Aggregation]:
        supports = [self.dimension.support, self.measure.support, extra, *([self.top_n.support] if self.top_n else [])]
        subject = self.dimension.fields[0].attributes[0]
        if compatible(*supports) and all(field not in self.dimension.fields for field in self.measure.fields):
            support, kind = supports[0], self.measure.field.kind if self.measure.field else ""
            for other in supports[1:]:
                support = support.joined(other)
            support = support.adding(
                f"{family}|key {self.dimension.fields[0].kind}|unique={subject.profile.unique and not subject.path}",
                f"{family}|{self.measure.shape}|{kind}|named={bool(self.measure.support.named)}",
                f"{family}|shows {self.shows}|k={bool(self.top_n and self.top_n.limit != 1)}",
                f"*{family}|shows {self.shows}",
            )
            yield Aggregation(
                family, f"{family} {self.measure.shape}", operation, support, self.compute, self.write, subject=subject
            )
