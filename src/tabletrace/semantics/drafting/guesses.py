"""What a warehouse's keys, comments and habits of naming say about its measures, beyond what one table's headers do."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from tabletrace.semantics.drafting.entities import column_of
from tabletrace.semantics.drafting.naming import definition_of, words_of
from tabletrace.semantics.headers import header
from tabletrace.semantics.model import MeasureColumn, SemanticModel
from tabletrace.tables.table import Table

_IN_CENTS = re.compile(r"(?i)\bin (?:\w+ )?(?:cents|pence)\b")


def with_guesses(semantics: SemanticModel) -> SemanticModel:
    """A table on its own has no habits to go by, so only its comments count. What was declared stays."""
    is_warehouse = len(semantics.tables) > 1
    endings = _endings_for_cents(semantics) if is_warehouse else ()
    keys = {end for key in semantics.relationships for end in ((key.table, key.column), (key.parent, key.references))}
    models = {}
    for name, model in semantics.models.items():
        table, measures = semantics.tables[name], []
        for measure in model.measures:
            if measure.origin == "inferred":
                if (name, measure.column) in keys:
                    continue
                measure = _in_cents(table, measure, endings)
                measure = _adding_up(table, measure, model.time.default_date) if is_warehouse else measure
            measures.append(measure)
        models[name] = model.model_copy(update={"measures": measures})
    return replace(semantics, models=models)


def _endings_for_cents(semantics: SemanticModel) -> set[str]:
    """`ct` is mostly a count, but not where there are both a `cost_ct` and a `revenue_ct`."""
    names = (words_of(measure.column) for model in semantics.models.values() for measure in model.measures)
    found = Counter(
        words[-1]
        for words in names
        if words and header(words[-1]).has("perhaps cents") and header(" ".join(words)).has("surely money")
    )
    return {ending for ending, count in found.items() if count > 1}


def _in_cents(table: Table, measure: MeasureColumn, endings: Collection[str]) -> MeasureColumn:
    is_said = _IN_CENTS.search(definition_of(table, measure.column).description or "")
    is_named = any(word in endings for word in words_of(measure.column)[-1:])
    is_whole = column_of(table, measure.column).type == "integer" and measure.scale == 1 and not measure.unit
    return (
        measure.model_copy(update={"scale": 0.01, "is_money": True}) if is_whole and (is_said or is_named) else measure
    )


def _adding_up(table: Table, measure: MeasureColumn, date: str | None) -> MeasureColumn:
    if measure.additivity != "additive":
        return measure
    as_written, said = header(measure.column), header(" ".join(words_of(measure.column)))
    if said.has("reading") and not as_written.has("reading"):
        return measure.model_copy(update={"additivity": "non_additive"})
    if date and header(f"{table.name}, {date}").has("snapshot") and not said.has("flow", "earned"):
        return measure.model_copy(update={"additivity": "snapshot", "date": date})
    return measure
