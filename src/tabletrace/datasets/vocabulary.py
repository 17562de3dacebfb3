"""The phrases that point at each table of a dataset."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum

from tabletrace.datasets.joins import name_stems
from tabletrace.lexicon.words import name_words
from tabletrace.semantics.declared import (
    ConversionMetric,
    DeclaredModel,
    DerivedMetric,
    Described,
    MeasureInput,
    RatioMetric,
)
from tabletrace.tables.table import Table

Phrase = tuple[str, ...]


class Strength(IntEnum):
    COLUMN_WORD = 1
    VALUE = 2
    TABLE_WORD = 3
    COLUMN = 4
    TABLE = 5
    METRIC = 6


def vocabulary(model: DeclaredModel, tables: Sequence[Table]) -> dict[Phrase, dict[str, Strength]]:
    """By its stems, how strongly a phrase points at each table."""
    spelt = {table.name.casefold(): table.name for table in tables}
    found: dict[Phrase, dict[str, Strength]] = defaultdict(dict)
    entries = [*_of_model(model), *((table.name, *entry) for table in tables for entry in _of_table(table))]
    for table_name, strength, texts in entries:
        if name := spelt.get(table_name.casefold()):
            for phrase in filter(None, map(name_stems, texts)):
                found[phrase][name] = max(strength, found[phrase].get(name, strength))
    return dict(found)


def _of_table(table: Table) -> Iterator[tuple[Strength, Sequence[str]]]:
    said, columns = table.definitions, [column.name for column in table.columns]
    yield Strength.METRIC, [name for each in said.measures for name in (each.name, *each.synonyms)]
    yield Strength.TABLE, [table.name, *said.synonyms]
    yield Strength.COLUMN, [*columns, *(name for each in said.columns.values() for name in each.synonyms)]
    yield Strength.TABLE_WORD, [word.text for word in name_words(table.name)]
    yield Strength.VALUE, [cell for column in table.columns if column.type == "text" for cell in column.examples]
    yield Strength.VALUE, [label for each in said.columns.values() for label in each.labels.values()]
    yield Strength.COLUMN_WORD, [word.text for name in columns for word in name_words(name)]


def _called(name: str, thing: Described) -> list[str]:
    return [name, thing.label or "", *thing.synonyms]


def _of_model(model: DeclaredModel) -> Iterator[tuple[str, Strength, Sequence[str]]]:
    for name, each in model.models.items():
        table = each.table or name
        yield table, Strength.TABLE, _called(name, each)
        for part, thing in (*each.dimensions.items(), *each.measures.items()):
            yield table, Strength.COLUMN, _called(part, thing)
    homes = measure_homes(model)
    for name, metric in model.metrics.items():
        for home in metric_homes(model, name, homes):
            yield model.models[home].table or home, Strength.METRIC, _called(name, metric)


def measure_homes(model: DeclaredModel) -> dict[str, str]:
    """The name of each measure's model."""
    return {measure: name for name, each in model.models.items() for measure in each.measures}


def metric_homes(model: DeclaredModel, name: str, homes: dict[str, str]) -> list[str]:
    """The names of the models whose measures a metric is made of."""
    measures, names = [], [name]
    for each in names:
        inputs: list[str] = []
        match metric := model.metrics.get(each):
            case MeasureInput():
                measures.append(metric.measure)
            case ConversionMetric():
                measures += [metric.base.measure, metric.conversion.measure]
            case RatioMetric():
                inputs = [metric.numerator.metric, metric.denominator.metric]
            case DerivedMetric():
                inputs = [*(one.metric for one in metric.inputs.values()), *re.findall(r"\w+", metric.expr)]
        names += [one for one in dict.fromkeys(inputs) if one not in names]
    return list(dict.fromkeys(homes[measure] for measure in measures if measure in homes))
