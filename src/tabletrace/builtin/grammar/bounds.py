"""A number of the question, in the unit and scale of the figure that it bounds."""

from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.language.quantities import Bound, Quantity
from tabletrace.lexicon.lists import MEASURED_FAMILIES, units
from tabletrace.views.attributes import Variable

FAR_BEYOND = 20
"""A number that is this many times a column's highest is in another scale."""
_IN_ITS_COLUMNS_UNIT = ("sum", "average", "median", "min", "max", "range", "deviation")


def in_units_of(scope: Scope, field: Variable, bound: Bound, quantity: Quantity, high: float) -> float:
    """The quantity as the column would write it: 10% may be 0.1, 5 million may be 5, and 2 hours 120 minutes."""
    said = units().get(scope.sentence.word(bound.positions.end), ("", 0))
    attribute = field.attributes[0]
    kept = ("time", 1.0) if attribute.kind == "time" else attribute.profile.unit if len(field.attributes) == 1 else None
    if kept and said[0] == kept[0] and kept[0] in MEASURED_FAMILIES and quantity.form != "clock":
        # A float's last digits would move a bound past the cells that equal it.
        return float(f"{quantity.value * said[1] / kept[1]:.15g}")
    if quantity.form == "percent" and high <= 1 and field.attributes[0].profile.nodes.column.unit != "%":
        return quantity.value / 100
    magnitude = attribute.profile.magnitude if len(field.attributes) == 1 else None
    if magnitude and (quantity.unscaled is not None or quantity.value > high * FAR_BEYOND):
        return float(f"{quantity.value / magnitude:.15g}")
    return quantity.value


def limits_on(scope: Scope, measure: Measure, bound: Bound) -> tuple[float, float | None]:
    """The bound's number for a measure of many rows, with its upper end if it is a range."""
    field = measure.field if measure.function in _IN_ITS_COLUMNS_UNIT and not measure.part else None

    def converted(quantity: Quantity) -> float:
        if not field:
            return quantity.value
        rows = field.attributes[0].graph.table.schema.row_count if measure.function == "sum" else 1
        return in_units_of(scope, field, bound, quantity, field.highest * rows)

    return converted(bound.quantity), converted(bound.upper) if bound.upper else None
