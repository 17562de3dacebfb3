"""The metrics that one table's columns and rows give, each aggregated in the way that its meaning allows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum

from tabletrace.semantics.declared import Aggregation, Measure, Snapshot
from tabletrace.semantics.drafting.dimensions import cell_sql, is_code
from tabletrace.semantics.drafting.entities import ForeignEntity, column_of
from tabletrace.semantics.drafting.naming import (
    Words,
    as_label,
    column_label,
    definition_of,
    in_plural,
    in_singular,
    key_words,
    row_words,
    sentences,
    table_words,
    words_of,
)
from tabletrace.semantics.headers import header
from tabletrace.semantics.model import MeasureColumn, TableModel
from tabletrace.semantics.scanning import identifier
from tabletrace.semantics.spellings import key_sql, spelling_key
from tabletrace.tables.database import literal
from tabletrace.tables.table import Table


class Priority(IntEnum):
    """Where the tables give more metrics than a model may have, the last of these are left out."""

    DEFINED = 0
    TOTAL = 1
    ROWS = 2
    RATIO = 3
    AVERAGE = 4
    DISTINCT = 5


@dataclass(frozen=True, eq=False)
class ProposedMetric:
    """A metric before it has a name: one measure, or a formula over other proposals."""

    words: Words
    label: str
    priority: Priority
    measure: Measure | None = None
    formula: str = ""
    """With `{0}` for the first of `inputs`."""
    inputs: tuple["ProposedMetric", ...] = ()
    unit: str | None = None
    synonyms: tuple[str, ...] = ()
    description: str | None = None


@dataclass
class ColumnMetrics:
    table: Table
    model: TableModel
    times: Mapping[str, str]
    """The time dimensions, by the columns that they are made of."""
    notes: list[str]
    _totals: dict[str, ProposedMetric] = field(default_factory=dict)

    def proposals(self) -> Iterator[ProposedMetric]:
        """The ratios come last, since they are made of the totals."""
        for column in sorted(self.model.measures, key=lambda column: column.additivity == "ratio"):
            if reason := self._why_not(column):
                self.notes.append(f"{self.table.name}.{column.column} has no metric: {reason}.")
            elif ratio := self._ratio(column):
                yield ratio
            elif column.unit_column and not column.unit_column.factors:
                yield from self._in_each_unit(column, column.unit_column.column)
            else:
                yield (proposal := self._aggregated(column))
                if column.additivity == "additive" and not (column.unit_column or column.sign_column):
                    self._totals[column.column] = proposal

    def _why_not(self, column: MeasureColumn) -> str | None:
        if is_code(self.table, column):
            return "its few whole numbers look like codes, so it is a dimension"
        if column.additivity == "repeated":
            return f"it is repeated on each row of its {column.owner()}, so a sum would count it more than once"
        if column.additivity == "snapshot" and (column.per is not None or column.date not in self.times):
            return "it is a balance that is not stated for everything on every date, so no one date gives its total"
        units = column.unit_column
        cells = column_of(self.table, units.column) if units and not units.factors else None
        if cells and cells.distinct_count > len(cells.examples):
            return f"it is in many currencies or units, named in {cells.name}"
        return None

    def _plain(self, column: MeasureColumn, priority: Priority) -> ProposedMetric:
        said, unit = definition_of(self.table, column.column), column_of(self.table, column.column).unit
        name = column.column.removesuffix(f" ({unit})") if unit else column.column
        words = words_of(name)
        if column.scale != 1:
            words = tuple(word for word in words if not header(word).has("cents", "pence", "perhaps cents")) or (
                "amount",
            )
        label = column_label(name, words)
        synonyms = (*said.synonyms, *([column.column] if column.scale == 1 else []))
        return ProposedMetric(words, label, priority, unit=column.unit, synonyms=synonyms, description=said.description)

    def _aggregated(self, column: MeasureColumn, only: str = "") -> ProposedMetric:
        proposal, sql = self._plain(column, Priority.TOTAL), identifier(column.column)
        agg: Aggregation = "sum"
        reasons, snapshot = [proposal.description], None
        if column.scale != 1:
            sql = f"{sql} / 100.0" if column.scale == 0.01 else f"{sql} * {column.scale!r}"
            reasons.append(f"{column.column} is multiplied by {column.scale:g}, as cents and the like are.")
        if (units := column.unit_column) and units.factors:
            factors = " ".join(f"WHEN {literal(cell)} THEN {factor!r}" for cell, factor in units.factors.items())
            sql = f"{sql} * CASE CAST({identifier(units.column)} AS VARCHAR) {factors} END"
            reasons.append(f"Converted from the unit in {units.column}.")
        if column.additivity == "snapshot":
            snapshot = Snapshot(dimension=self.times[column.date or ""], choice="min" if column.is_opening else "max")
            reasons.append(f"It is stated anew for each {column.date}, so it is read on one in each period.")
        elif column.additivity != "additive":
            proposal, agg = replace(_qualified(proposal, "average"), priority=Priority.AVERAGE), "average"
            reasons.append("A price, a rate or a reading does not add up, so it is averaged.")
        elif signs := column.sign_column:
            marks = ", ".join(map(literal, signs.negative))
            sql = f"CASE WHEN CAST({identifier(signs.column)} AS VARCHAR) IN ({marks}) THEN -({sql}) ELSE {sql} END"
            proposal = _qualified(proposal, "net")
            reasons.append(f"The rows where {signs.column} is {' or '.join(signs.negative)} are taken away.")
        measure = Measure(agg=agg, expr=f"CASE WHEN {only} THEN {sql} END" if only else sql, snapshot=snapshot)
        return replace(proposal, measure=measure, description=sentences(*reasons))

    def _in_each_unit(self, column: MeasureColumn, units: str) -> Iterator[ProposedMetric]:
        cells = {spelling_key(cell): cell.strip() for cell in reversed(column_of(self.table, units).examples)}
        for key, cell in sorted(cells.items()):
            one = self._aggregated(column, f"{key_sql(f'CAST({identifier(units)} AS VARCHAR)')} = {literal(key)}")
            why = f"{units} names several currencies or units, which are never added together."
            yield replace(
                one,
                words=(*one.words, "in", key),
                label=f"{one.label} in {cell}",
                unit=cell,
                synonyms=(),
                description=sentences(one.description, why),
            )

    def _ratio(self, column: MeasureColumn) -> ProposedMetric | None:
        """None unless its parts have totals."""
        if not (parts := column.parts):
            return None
        names = [name for name in (parts.numerator, parts.denominator, parts.less) if name]
        if not all(name in self._totals for name in names):
            return None
        above, below, *less = (measure.scale for measure in map(self.model.measure, names) if measure)
        if less and less != [above]:
            return None
        factor = parts.scale * column.scale * below / above
        formula = f"{factor:.12g} * " * (factor != 1) + ("({0} - {2}) / {1}" if less else "{0} / {1}")
        proposal = self._plain(column, Priority.RATIO)
        why = f"A ratio does not add up, so it is worked out from the totals of {' and '.join(names)}."
        return replace(
            proposal,
            formula=formula,
            inputs=tuple(self._totals[name] for name in names),
            description=sentences(proposal.description, why),
        )


def _qualified(proposal: ProposedMetric, word: str) -> ProposedMetric:
    """So that "price" alone does not name the average price."""
    if proposal.words[:1] == (word,):
        return proposal
    return replace(
        proposal,
        words=(word, *proposal.words),
        label=as_label((word, proposal.label if proposal.label[:2].isupper() else proposal.label.lower())),
        synonyms=tuple(f"{word} {each}" for each in proposal.synonyms),
    )


def counts(table: Table, model: TableModel, links: list[ForeignEntity]) -> Iterator[ProposedMetric]:
    """Of its rows, and of each thing that has several of them."""
    parents = {link.key.column for link in links}
    entities = {entity.key: in_singular(words_of(entity.name)) for entity in model.entities}
    entities |= {link.key.column: key_words(link.key.column) for link in links if link.key.cardinality == "many_to_one"}
    for column, words in entities.items():
        if words and not header(" ".join(words)).ends_with("calendar"):
            counted = _count(words, Priority.DISTINCT, Measure(agg="count_distinct", expr=cell_sql(model, column)))
            if column in parents:
                # The parent's own count has the plain name.
                words = (*in_plural(words), "with", *table_words(table))
                counted = replace(counted, words=words, label=as_label(words), synonyms=())
            yield counted
    if model.grain.kind != "series" and all(each.per is not None or not each.date for each in model.measures):
        words, synonyms = row_words(table), [f"number of {each}" for each in table.definitions.synonyms]
        measures = (in_singular(words_of(measure.column)) for measure in model.measures)
        is_named = len(model.grain.key) == 1 or header(" ".join(words)).is_headed_by("document", "line")
        if not is_named or words in (*entities.values(), *measures):
            words = (*words, "line" if model.grain.kind == "line" else "row")
        elif words[1:] and header(words[-1]).has("document") and words[-1:] not in entities.values():
            synonyms += [f"number of {in_plural(words)[-1]}"]
        counted = _count(words, Priority.ROWS, Measure(expr="1"))
        yield replace(counted, synonyms=(*counted.synonyms, *synonyms))


def _count(words: Words, priority: Priority, measure: Measure) -> ProposedMetric:
    plural = in_plural(words)
    return ProposedMetric(
        (*words, "count"), as_label(("number", "of", *plural)), priority, measure, synonyms=(" ".join(plural),)
    )
