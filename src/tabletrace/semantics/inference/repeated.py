"""Repeated measures: an amount that belongs to an invoice, a customer or a region, and stands on each of its rows."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from tabletrace.semantics.headers import header
from tabletrace.semantics.inference.constancy import ENOUGH_GROUPS, NEARLY_ALL, Constancies, Key, constancy
from tabletrace.semantics.inference.measures import is_quantity, nearest, with_additivity
from tabletrace.semantics.inference.panels import find_panel, is_holder, naming_labels, periods, thing_labels
from tabletrace.semantics.model import Entity, MeasureColumn, RestatedPeriod, TableModel
from tabletrace.semantics.scanning import Scan, ScannedColumn

_GRAINS: tuple[Literal["year", "quarter", "month"], ...] = ("year", "quarter", "month")
_MOST_LINE_AMOUNTS = 12
_MOST_COMPLETIONS = 8
_ROWS_BEYOND_CHANCE = 8
"""So many rows that repeat an earlier one's amount are evidence, even in fewer than `ENOUGH_GROUPS`."""

_Span = tuple[RestatedPeriod | None, Key]


def find_repeated(scan: Scan, model: TableModel) -> Iterator[MeasureColumn]:
    measures = {
        column: measure
        for column, measure in with_additivity(scan, model, "additive")
        if column.profile.distinct_count > 1 and scan.repeats(column) and not column.header.has("per line")
        if column.header.has("parent") or not is_quantity(column)
    }
    documents = [entity for entity in model.entities if entity.is_document]
    # A charge per order is no price of an item.
    charges = {
        column: (measure, named)
        for column, measure in with_additivity(scan, model, "non_additive")
        if (named := [d for d in documents if column.header.words[-2:] == ("per", d.name)])
    }
    owners = _Owners(scan, model, [*measures, *charges])
    for column, (measure, named) in charges.items():
        if key := owners.document(column, named):
            yield measure.model_copy(update={"additivity": "repeated", "entity": key})
    for column, measure in measures.items():
        if key := owners.parent(column) or owners.document(column, documents):
            yield measure.model_copy(update={"additivity": "repeated", "entity": key})
        elif found := owners.combination(column):
            period, names = found
            entity = names if names[1:] else next(iter(names), None)
            yield measure.model_copy(update={"additivity": "repeated", "period": period, "entity": entity})


class _Owners:
    """Finds what some measures of a table belong to."""

    def __init__(self, scan: Scan, model: TableModel, measures: Sequence[ScannedColumn]) -> None:
        self._scan, self._model, self._within = scan, model, Constancies(scan, measures)
        self._labels = {label.name: label for label in scan.labels}
        self._nouns = {label: nouns for label in scan.labels if (nouns := set(label.header.subject) - {"name"})}

    def document(self, column: ScannedColumn, documents: Sequence[Entity]) -> str | None:
        return next((document.key for document in documents if self._is_of(document, column)), None)

    def _is_of(self, document: Entity, column: ScannedColumn) -> bool:
        key, said, item = (self._labels[document.key].sql,), column.header, self._model.item
        if said.has("document charge") or (set(header(document.name).subject) & set(said.subject)):
            return self._within.holds(key, column, NEARLY_ALL)
        if not self._within.holds(key, column):
            return False
        # Three seats of one kind cost the same, and each was paid for.
        are_alike = item and constancy(self._scan, key, [self._labels[item].sql])[0].share == 1
        if not are_alike and self._within.holds(key, column, groups=ENOUGH_GROUPS):
            return True
        return _totals_its_lines(self._scan, key[0], column)

    def parent(self, column: ScannedColumn) -> str | None:
        """The key of what the header says that the measure belongs to."""
        said = column.header
        is_set = said.has("standing") or (said.has("parent") and not self._is_for_each_period)
        is_whole = not said.has("recurring") and (said.has("whole") or (said.has("principal") and said.has("document")))
        if not (is_set or is_whole):
            return None
        subject = set(said.subject)
        named = [label for label, nouns in self._nouns.items() if nouns <= subject]
        # A limit is a customer's, though all customers of one tier may have the same.
        others = sorted(
            self._within.completing((), column) if is_set else [],
            key=lambda label: (said.has("standing") and not is_holder(label), label.profile.distinct_count),
        )
        for label in dict.fromkeys([*named, *others]):
            if 2 * label.profile.distinct_count >= column.profile.distinct_count and self._scan.repeats(label):
                share, groups = (NEARLY_ALL, 1) if label in named else (1, 2)
                if self._within.holds((label.sql,), column, share, groups):
                    return label.name
        return None

    def combination(self, column: ScannedColumn) -> tuple[RestatedPeriod | None, list[str]] | None:
        """The widest period and labels within which a target or the like never changes: a month and a region, say, or
        a region and a product.
        """
        is_periodic = column.header.has("parent") and not self._is_for_each_period
        if not (is_periodic or column.header.has("standing")):
            return None
        spans = self._spans if is_periodic else []
        for period, when in spans:
            if self._within.holds(when, column, groups=2):
                return period, []
        if found := self._completed(column, [], spans):
            return found
        firsts = [label for label in (*self._things, *self._within.explaining(column)) if label in self._naming]
        for span in [(None, ()), *spans]:
            for first in sorted(dict.fromkeys(firsts), key=lambda label: label.profile.distinct_count):
                if found := self._completed(column, [first], [span]):
                    return found
        return None

    def _completed(
        self, column: ScannedColumn, given: list[ScannedColumn], spans: Sequence[_Span]
    ) -> tuple[RestatedPeriod | None, list[str]] | None:
        """With the one more label, of the fewest values, that makes it constant."""
        found = []
        for period, when in spans:
            key = (*when, *(label.sql for label in given))
            labels = [each for each in self._within.completing(key, column) if each in self._naming]
            labels = sorted(labels, key=lambda label: label.profile.distinct_count)[:_MOST_COMPLETIONS]
            found += [(label, period, (*key, label.sql)) for label in labels if label not in given]
        for label, period, key in sorted(found, key=lambda each: each[0].profile.distinct_count):
            if self._is_beyond_chance(key, column):
                return period, [each.name for each in sorted([*given, label], key=lambda each: each.index)]
        return None

    def _is_beyond_chance(self, key: Key, column: ScannedColumn) -> bool:
        if not self._within.holds(key, column, groups=3):
            return False
        repeats = f"SELECT count(*) - count(DISTINCT hash({', '.join(key)})) FROM cells WHERE {column.sql} <> 0"
        is_enough = self._within.holds(key, column, groups=ENOUGH_GROUPS)
        return is_enough or bool(self._scan.query(repeats)[0][0] >= _ROWS_BEYOND_CHANCE)

    @cached_property
    def _things(self) -> list[ScannedColumn]:
        return thing_labels(self._scan)

    @cached_property
    def _naming(self) -> set[ScannedColumn]:
        return set(naming_labels(self._scan))

    @cached_property
    def _spans(self) -> list[_Span]:
        spans: list[_Span] = []
        for period in periods(self._scan):
            names = [each.name for each in period.columns]
            if period.column.is_date:
                spans += [
                    (RestatedPeriod(columns=names, grain=g), (f"date_trunc('{g}', {period.sql})",)) for g in _GRAINS
                ]
            else:
                spans.append((RestatedPeriod(columns=names), (f"({period.sql})",)))
        return spans

    @cached_property
    def _is_for_each_period(self) -> bool:
        """In a table with a row for each department and month, the budget is the month's, even if it never changes."""
        if self._model.grain.kind == "series":
            return True
        panel = find_panel(self._scan)
        return bool(panel and not panel.is_sparse and (panel.things or not panel.period.column.is_date))


def _totals_its_lines(scan: Scan, key: str, total: ScannedColumn) -> bool:
    amounts = dict.fromkeys([*scan.measures[:_MOST_LINE_AMOUNTS], *nearest(total, scan.measures, _MOST_LINE_AMOUNTS)])
    others = [f"CAST({column.sql} AS DOUBLE)" for column in amounts if column is not total]
    counts = [f"CAST({column.sql} AS DOUBLE)" for column in amounts if is_quantity(column)][:1]
    lines = [*others, *(f"{count} * {other}" for count in counts for other in others)]
    if not lines:
        return False
    tests = ", ".join(f"abs(sum({line}) - max({total.sql})) < 0.011 AS fits{n}" for n, line in enumerate(lines))
    documents = f"SELECT {tests} FROM cells GROUP BY {key} HAVING count({total.sql}) > 1"
    return any(scan.query(f"SELECT bool_and(COLUMNS(*)) FROM ({documents})")[0])
