"""A query's answer on the rows that the planner holds, in NumPy. It ranks candidates, and is never shown to a user."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from tabletrace.lexicon.words import fold
from tabletrace.query import tree
from tabletrace.query.building import RUN, all_of, plain_value
from tabletrace.query.comparisons import CHOICE, combined
from tabletrace.query.meaning import as_totalled, is_a_period, repeated_for, snapshot_of, with_years
from tabletrace.query.paths import conformed, measure_of
from tabletrace.query.walking import aggregates_in, columns_in, find, restricted
from tabletrace.tables.graph import SAMPLE_ROWS, Floats, Ints, Mask
from tabletrace.views.attributes import Cell
from tabletrace.views.calculating import aggregated, calculated, kept_places
from tabletrace.views.joined import JoinedView

Values = tuple[Cell | None, ...]
_MOST_VALUES = 400
"""Longer lists are told apart by their first rows."""
_TEXT_TESTS = {"has": str.__contains__, "starts_with": str.startswith, "ends_with": str.endswith}
_GROWING = ("count", "distinct", "sum")
TESTS = (tree.Compare, tree.OneOf, tree.AllOf, tree.AnyOf, tree.Not)


@dataclass(eq=False)
class _Groups:
    rows: Ints
    of_row: Ints
    firsts: Ints
    """A row of each group."""
    count: int
    query: tree.Query
    """The first query that asked for them."""
    measures: dict[tree.Expression, Floats] = field(default_factory=dict)


@dataclass
class Memo:
    """What has been worked out for one set of rows."""

    predicates: tuple[tree.Expression, ...] = ()
    """Those that kept the rows."""
    groups: dict[object, _Groups] = field(default_factory=dict)
    narrower: dict[object, "Memo"] = field(default_factory=dict)


class Preview:
    """Works on one view, and keeps what it has worked out for one question."""

    def __init__(self, view: JoinedView, views: Sequence[JoinedView]) -> None:
        self._view, self._views = view, views
        self._numbers: dict[tree.Expression, Floats] = {}

    def numbers(self, expression: tree.Expression) -> Floats:
        """By row. A date is in days, and a test is 1, 0 or NaN."""
        if (found := self._numbers.get(expression)) is None:
            found = calculated(expression, self._in_rows)
            found = self._numbers[expression] = np.broadcast_to(found, self._view.everything.shape)
        return found

    def mask(self, predicate: tree.Expression) -> Mask:
        return self.numbers(predicate) == 1  # type: ignore[no-any-return]

    def coded(self, expression: tree.Expression) -> tuple[Ints, list[Cell]]:
        """The number of each row's value, and the values. Rows with no value have the last number."""
        if variable := self._view.variable(expression, numeric=False):
            return variable.coded
        if isinstance(expression, tree.Case) and all(isinstance(b.then, tree.Value) for b in expression.branches):
            tests = [self.mask(branch.when) for branch in expression.branches]
            return np.select(tests, range(len(tests)), len(tests)), [_cell(b.then) for b in expression.branches]
        values, codes = np.unique(self.numbers(expression), return_inverse=True)
        return codes, values[~np.isnan(values)].tolist()

    def _in_rows(self, node: tree.Expression) -> Floats | None:
        match node:
            case tree.Column(as_stored=True) if measure := measure_of(self._view.model, node):
                return self.numbers(replace(node, as_stored=False)) / measure.scale
            case tree.Column() | tree.Metric() | tree.DatePart() | tree.Call() if found := self._view.variable(node):
                return found.numbers
            case tree.RowNumber():
                return self._view.everything.astype(np.float64)
            case tree.Scalar(query):
                first = next(iter(self.of(query)), None)
                return np.array(first if isinstance(first, float) else np.nan)
            case tree.OneOf(subject, values) if any(isinstance(v, tree.Value) and v.type == "text" for v in values):
                wanted = {_cell(each) for each in values}
                return self._by_label(subject, wanted.__contains__)
            case tree.Compare("=", subject, tree.Scalar(query)) if not self._view.variable(subject):
                return self._by_label(subject, set(self.of(query)).__contains__)
            case tree.Compare("=" | "<>" as sign, tree.Column() as one, tree.Column() as other) if self._is_text(one):
                ours, theirs = (np.array([*cells, None], object)[at] for at, cells in map(self.coded, (one, other)))
                is_blank = self.mask(tree.IsBlank(one)) | self.mask(tree.IsBlank(other))
                return np.where(is_blank, np.nan, (ours == theirs) == (sign == "="))
            case tree.Call(name, (subject, tree.Value(_, text))) if name in _TEXT_TESTS:
                return self._by_label(tree.Call("folded", (subject,)), lambda cell: _TEXT_TESTS[name](cell, fold(text)))
            case tree.IsBlank(subject) if not self._is_numeric(subject):
                codes, labels = self.coded(subject)
                return np.asarray(codes == len(labels), np.float64)
            case tree.Among((subject,), query):
                return np.nan_to_num(self._by_label(subject, set(self.of(query, most=None)).__contains__))
            case tree.Arithmetic("*" | "-" as operator, left, right) if self._is_percent(left) or self._is_percent(
                right
            ):
                # The engine scales a percentage that multiplies, or is taken from 1.
                if operator == "*" or left == tree.Value("number", "1"):
                    a, b = (self.numbers(side) / (100 if self._is_percent(side) else 1) for side in (left, right))
                    return a * b if operator == "*" else a - b
        return None

    def _is_numeric(self, expression: tree.Expression) -> bool:
        variable = self._view.variable(expression, numeric=False)
        return not variable or variable.attributes[0].is_numeric

    def _is_text(self, column: tree.Column) -> bool:
        attribute = self._view.attribute_of(column)
        return attribute is not None and attribute.is_text

    def _is_percent(self, node: tree.Expression) -> bool:
        node = node.arguments[0] if isinstance(node, tree.Call) and node.function == "coalesce" else node
        attribute = self._view.attribute_of(node)
        return attribute is not None and attribute.profile.nodes.column.unit == "%"

    def _by_label(self, subject: tree.Expression, test: Any) -> Floats:
        lens = None
        while isinstance(subject, tree.Call) and subject.function in ("folded", "lower", "text"):
            lens, subject = "text" if subject.function == "text" else "folded", subject.arguments[0]
        attribute = self._view.attribute_of(subject) if lens else None
        if attribute:
            nodes = attribute.profile.nodes
            codes, labels = attribute.edges, nodes.texts if lens == "text" else attribute.profile.folded
        else:
            codes, labels = self.coded(subject)  # type: ignore[assignment]
        return np.array([*map(test, labels), np.nan], np.float64)[codes]

    def of(self, query: tree.Query, most: int | None = _MOST_VALUES) -> Values:
        """The values of a whole query, on whichever view has its rows."""
        view = next((view for view in self._views if view.source == query.source), self._view)
        preview = self if view is self._view else Preview(view, self._views)
        return preview.values(replace(query, predicates=()), preview.rows(query), Memo(query.predicates), most)

    def rows(self, query: tree.Query) -> Ints:
        rows = self.rows(query.start) if query.start else self._view.everything
        if query.predicates:
            rows = rows[self.mask(all_of(query.predicates))[rows]]
        if query.shift:
            rows = rows + (1 if query.shift == "after" else -1)
            rows = rows[(rows >= 0) & (rows < len(self._view.everything))]
        if (top := query.top) and not query.measures:
            rows = rows[kept_places(self._places(top.by.expression)[rows], top.descending, top.limit, top.offset)]
            return rows[: top.limit] if top.cuts_ties else rows
        return rows

    def _places(self, expression: tree.Expression) -> Floats:
        """What it is sorted by."""
        attribute = self._view.attribute_of(expression)
        return attribute.alphabetical.numbers if attribute and attribute.is_text else self.numbers(expression)

    def values(self, query: tree.Query, rows: Ints, memo: Memo, most: int | None = _MOST_VALUES) -> Values:
        """The query's values among some rows. `memo` keeps the groups of those rows for the next query."""
        if query.predicates:
            rows = rows[self.mask(all_of(query.predicates))[rows]]
            memo = memo.narrower.setdefault(query.predicates, Memo((*memo.predicates, *query.predicates)))
        if query.measures:
            return self._measured(query, rows, memo)
        if len(query.columns) == 1:
            codes, labels = self.coded(query.columns[0].expression)
            found = codes[rows[: most and 4 * most]].tolist()
            return tuple(
                labels[code] for code in (dict.fromkeys(found) if query.distinct else found) if code < len(labels)
            )
        listed = zip(*(self._cells(column, rows[:_MOST_VALUES]) for column in query.columns), strict=True)
        return tuple(cell for row in (dict.fromkeys(listed) if query.distinct else listed) for cell in row)

    def _cells(self, output: tree.Output, rows: Ints) -> list[Cell | None]:
        codes, labels = self.coded(output.expression)
        return [labels[code] if code < len(labels) else None for code in codes[rows].tolist()]

    def _runs(self, rows: Ints) -> tuple[Ints, list[Cell]]:
        runs = np.zeros_like(self._view.everything)
        runs[rows] = rows - np.arange(len(rows))
        return runs, [0.0] * len(runs)

    def _grouped(self, query: tree.Query, rows: Ints, memo: Memo) -> _Groups:
        keeps_blanks = not (query.picks or query.summary or query.shows == "labels")
        if (key := (query.dimensions, keeps_blanks or not query.dimensions)) not in memo.groups:
            coded = [self._runs(rows) if d.expression == RUN else self.coded(d.expression) for d in query.dimensions]
            for codes, labels in () if keeps_blanks else compress(coded, (d in query.keys for d in query.dimensions)):
                rows = rows[codes[rows] < len(labels)]
            joint = np.zeros(len(rows), dtype=np.intp)
            for codes, labels in coded:
                joint = (np.unique(joint, return_inverse=True)[1] if coded[3:] else joint) * (len(labels) + 1) + codes[
                    rows
                ]
            if coded:
                _, firsts, joint = np.unique(joint, return_index=True, return_inverse=True)
            firsts, count = (rows[firsts], len(firsts)) if coded else (rows[:1], 1)
            memo.groups[key] = _Groups(rows, joint, firsts, count, replace(query, predicates=memo.predicates))
        return memo.groups[key]

    def _by_group(self, expression: tree.Expression, groups: _Groups, first: Floats | None = None) -> Floats:
        def leaf(node: tree.Expression) -> Floats | None:
            if isinstance(node, tree.Aggregate) or (isinstance(node, tree.Metric) and node.is_aggregate):
                if node not in groups.measures:
                    total = node if isinstance(node, tree.Aggregate) else tree.Aggregate("sum", node)
                    groups.measures[node] = self._aggregate(total, groups)
                return groups.measures[node]
            if isinstance(node, tree.GroupAverage):
                each = self._by_group(node.of, groups, first)
                return np.array(np.nansum(each) / max(len(each), 1))
            if isinstance(node, tree.Scalar | tree.OneOf) and not (
                aggregates_in(node) or any(find(node, tree.Measured))
            ):
                return self.numbers(node)[groups.firsts] if len(groups.firsts) else None
            return first if isinstance(node, tree.Measured) else None

        return np.broadcast_to(calculated(expression, leaf), groups.count)

    def _aggregate(self, total: tree.Aggregate, groups: _Groups) -> Floats:
        model, rows, of_row = self._view.model, groups.rows, groups.of_row
        if total.table:
            return self._of_other_table(total, groups)
        if (meant := as_totalled(model, total, replace(groups.query, measures=(), comparison=None))[0]) is not total:
            return self._by_group(meant, groups)
        kept = self.mask(total.where)[rows] if total.where else np.ones(len(rows), np.bool_)
        if snapshot := snapshot_of(model, total):
            dated = self._view.attribute_of(tree.Column(snapshot[0].table, snapshot[1].date or ""))
            if dated and dated.order:
                is_timed = any(is_a_period(model, d.expression) for d in groups.query.dimensions)
                dates, periods = dated.order.numbers[rows], of_row * is_timed
                is_opening, count = total.is_opening or snapshot[1].is_opening, groups.count
                if snapshot[1].per is not None:
                    dates = dates + rows / len(self._view.everything) / (-2 if snapshot[1].newest_first else 2)
                    entities = [self.coded(replace(snapshot[0], name=name))[0][rows] for name in snapshot[1].per]
                    periods = np.unique(np.stack([periods, *entities]), axis=1, return_inverse=True)[1]
                    count = len(rows)
                edges = aggregated("min" if is_opening else "max", dates[kept], periods[kept], count)
                kept = kept & (dates == edges[periods])
        elif keys := repeated_for(model, total):
            owners, places = of_row, np.flatnonzero(kept)
            for codes, labels in map(self.coded, keys):
                owners = owners * (len(labels) + 1) + codes[rows]
            firsts = np.unique(owners[places], return_index=True)[1]
            kept = np.isin(np.arange(len(rows)), places[firsts])
        rows, of_row = rows[kept], of_row[kept]
        if total.of is None:
            return np.bincount(of_row, minlength=groups.count).astype(np.float64)
        if total.function not in ("distinct", "count"):
            return aggregated(total.function, self.numbers(total.of)[rows], of_row, groups.count)
        codes, labels = self.coded(total.of)
        if total.function == "count":
            return np.bincount(of_row[codes[rows] < len(labels)], minlength=groups.count).astype(np.float64)
        pairs = np.unique((of_row * (len(labels) + 1) + codes[rows])[codes[rows] < len(labels)])
        return np.bincount(pairs // (len(labels) + 1), minlength=groups.count).astype(np.float64)

    def _of_other_table(self, total: tree.Aggregate, groups: _Groups) -> Floats:
        """Over that table's rows which share a value of its dimensions, or of its key, with a group's."""
        model, table = self._view.model, total.table or ""
        dimensions = conformed(model, groups.query.dimensions, table)
        if dimensions is None:
            return np.full(groups.count, np.nan)
        dimensions = tuple(replace(dimension, is_shown=True) for dimension in dimensions)
        own = (tree.Output("", tree.Aggregate(total.function, total.of)),)
        predicates = tuple(filter(None, (conformed(model, each, table) for each in groups.query.predicates)))
        theirs = self.of(tree.Query(tree.Source(table), predicates=predicates, dimensions=dimensions, measures=own))
        width = len(dimensions) + 1
        by_label = {theirs[at : at + width - 1]: theirs[at + width - 1] for at in range(0, len(theirs), width)}
        labels = (
            zip(*(self._cells(d, groups.firsts) for d in groups.query.dimensions), strict=True) if dimensions else [()]
        )
        absent = 0 if model.models[table].grain.kind in ("event", "line") else None
        return np.array([by_label.get(label, absent) for label in labels], np.float64)

    def _measured(self, query: tree.Query, rows: Ints, memo: Memo) -> Values:
        if query.comparison:
            return self._compared(query, query.comparison, rows, memo)
        query = self._with_years(query, rows)
        groups = self._grouped(query, rows, memo)
        return self._shown(query, groups, [self._by_group(m.expression, groups) for m in query.measures])

    def _with_years(self, query: tree.Query, rows: Ints) -> tree.Query:
        dated = with_years(self._view.model, query) if query.dimensions else query
        years = [d for d in dated.dimensions if d not in query.dimensions]
        return dated if years and len(set(self._cells(years[0], rows)) - {None}) > 1 else query

    def _compared(self, query: tree.Query, comparison: tree.Comparison, rows: Ints, memo: Memo) -> Values:
        groups = self._grouped(query, rows, memo)
        sides = [restricted(query.measures[0].expression, side) for side in (comparison.first, comparison.second)]
        a, b = (self._by_group(side, groups) for side in sides)
        if query.dimensions:
            a, b = np.nan_to_num(a), np.nan_to_num(b)
        elif np.isnan(a[0]) or np.isnan(b[0]):
            is_ruled_out = set(columns_in(comparison)) <= set(columns_in(memo.predicates))
            if not self._view.sampled or is_ruled_out:
                return ()
            # A sample says nothing of rare values, so any numbers will do to show what shape the answer has.
            a, b = np.array([3.5]), np.array([2.0])
        if comparison.form == CHOICE:
            higher, lower = map(_cell, comparison.labels)
            return (higher,) if a[0] > b[0] else (lower,) if a[0] < b[0] else ("tie",) * isinstance(higher, str)
        known: dict[tree.Expression, Floats] = {tree.Measured(): a, tree.RowNumber(): b}
        result = calculated(combined(comparison, *known), known.get)
        return self._shown(query, groups, [result], is_a_test=comparison.form.startswith("is "))

    def _shown(self, query: tree.Query, groups: _Groups, measures: list[Floats], is_a_test: bool = False) -> Values:
        first, kept = measures[0], np.arange(groups.count)
        for test in query.having:
            passed = kept[self._by_group(test, groups, first)[kept] == 1]
            kept = (
                passed
                if len(passed) or not self._view.graph.sampled or query.comparison
                else kept[self._at_full_size(test, query, groups)[kept] == 1]
            )
        if top := query.top:
            if top.by in query.dimensions:
                by = self._places(top.by.expression)[groups.firsts]
            else:
                by = self._by_group(top.by.expression, groups, first)
            kept = kept[kept_places(by[kept], top.descending, top.limit, top.offset)]
        if query.transform == "share":
            measures[0] = 100 * first / (np.nansum(first) or np.nan)
        if summary := query.summary:
            return _single(self._summed_up(summary.expression, groups, measures[0], kept), summary.expression)
        if not query.dimensions:
            tests = (is_a_test or isinstance(m.expression, TESTS) for m in query.measures)
            found = zip(measures, tests, strict=False)
            return tuple(bool(m[0]) if test else float(m[0]) for m, test in found if not np.isnan(m[0]))
        kept = kept[:_MOST_VALUES]
        columns = [self._cells(dimension, groups.firsts[kept]) for dimension in query.dimensions if dimension.is_shown]
        numbers = [measure[kept] for measure in measures]
        if query.transform == "running total":
            order = sorted(range(len(kept)), key=lambda at: [str(column[at]) for column in columns])
            columns, numbers = [[column[at] for at in order] for column in columns], [np.nancumsum(numbers[0][order])]
        shown = [] if query.shows == "labels" else [[None if n != n else n for n in each.tolist()] for each in numbers]
        return _flat(shown if query.shows == "measures" else [*columns, *shown])

    def _at_full_size(self, test: tree.Expression, query: tree.Query, groups: _Groups) -> Floats:
        """A test of the groups, with a sample's counts and totals scaled up to the table's."""
        scale = self._view.graph.table.schema.row_count / SAMPLE_ROWS
        scaled = {
            node: numbers * (scale if isinstance(node, tree.Aggregate) and node.function in _GROWING else 1)
            for node, numbers in groups.measures.items()
        }
        groups = replace(groups, measures=scaled)
        return self._by_group(test, groups, self._by_group(query.measures[0].expression, groups))

    def _summed_up(self, summary: tree.Expression, groups: _Groups, first: Floats, kept: Ints) -> float:
        def leaf(node: tree.Expression) -> Floats | None:
            if not isinstance(node, tree.Aggregate):
                return first if isinstance(node, tree.Measured) else None
            places = kept[self._by_group(node.where, groups, first)[kept] == 1] if node.where else kept
            if node.of is None:
                return np.array([float(len(places))])
            return aggregated(node.function, self._by_group(node.of, groups, first)[places], 0 * places, 1)

        return float(np.ravel(calculated(summary, leaf))[0])


def _cell(literal: tree.Expression) -> Cell:
    assert isinstance(literal, tree.Value)
    return literal.text if literal.type == "date" else plain_value(literal)  # type: ignore[return-value]


def _single(number: float, expression: tree.Expression) -> Values:
    return () if number != number else (bool(number),) if isinstance(expression, TESTS) else (number,)


def _flat(columns: Sequence[Sequence[Cell | None]]) -> Values:
    return tuple(cell for row in zip(*columns, strict=True) for cell in row)
