"""The facts of a model that change how a figure is worked out, a sentence for each."""

from collections.abc import Callable, Iterator

from tabletrace.semantics.model import MeasureColumn, Relationship, TableModel

Quote = Callable[[str], str]
"""How a name or a cell is written in a sentence."""


def describe_model(model: TableModel, name: Quote = str, cell: Quote = repr) -> Iterator[str]:
    key = ", ".join(map(name, model.grain.key))
    for entity in model.entities:
        if entity.is_document:
            yield f"A row is a line of one {name(entity.key)}; count those with count(DISTINCT {name(entity.key)})."
    if model.grain.kind == "series" and key:
        yield f"There is one row for each {key}."
    for measure in model.measures:
        yield from (f"{name(measure.column)} {fact}." for fact in _facts(measure, name, cell))
    for dimension in model.dimensions:
        column = name(dimension.column)
        yield f"{column} spells one value in several ways; group and filter by canonical({column})."
    if fiscal := model.time.fiscal_columns:
        yield f"Fiscal periods are in {' and '.join(name(each) for each in (fiscal.year, fiscal.quarter) if each)}."


def _facts(measure: MeasureColumn, name: Quote, cell: Quote) -> Iterator[str]:
    if measure.additivity == "snapshot" and measure.per is not None:
        each = f" of each {', '.join(map(name, measure.per))}" if measure.per else ""
        yield f"is a running level; read the latest row{each}, and never add up rows"
    elif measure.additivity == "snapshot" and measure.date:
        yield f"is a snapshot; add it up within one {name(measure.date)} only"
    elif measure.entity or measure.period:
        yield f"is repeated on each row of its {measure.owner(name)}; count it once for each"
    elif parts := measure.parts:
        top = f"sum({name(parts.numerator)})"
        top = f"({top} - sum({name(parts.less)}))" if parts.less else top
        scale = f"{parts.scale:g} * " if parts.scale != 1 else ""
        yield f"is a ratio; over several rows it is {scale}{top} / sum({name(parts.denominator)})"
    if measure.scale != 1:
        yield f"is in minor units; multiply it by {measure.scale:g}"
    if (units := measure.unit_column) and units.factors:
        factors = ", ".join(f"{cell(unit)} by {factor:g}" for unit, factor in units.factors.items())
        yield f"is in the unit that {name(units.column)} names; multiply {factors}"
    elif units:
        yield f"is in the {'currency' if measure.is_money else 'unit'} that {name(units.column)} names; never mix them"
    if signs := measure.sign_column:
        marks = " or ".join(map(cell, signs.negative))
        yield f"is unsigned; in a net total, subtract it where {name(signs.column)} is {marks}"


def describe_key(key: Relationship, name: Quote = str, cell: Quote = repr) -> str:
    text = f"{name(key.column)} refers to {name(key.references)} of {name(key.parent)}"
    text += ", without regard to case" * key.ignores_case + ", which has duplicate rows" * key.has_duplicates
    return f"{text}; its rows disagree for {', '.join(map(cell, key.conflicts))}." if key.conflicts else f"{text}."
