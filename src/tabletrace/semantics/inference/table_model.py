"""The inferred model of one version of a table."""

from tabletrace.semantics.inference.calendar import find_time
from tabletrace.semantics.inference.entities import find_entities, find_grain
from tabletrace.semantics.inference.measures import by_header, find_item, find_quantity
from tabletrace.semantics.inference.ratios import find_ratios
from tabletrace.semantics.inference.repeated import find_repeated
from tabletrace.semantics.inference.snapshots import find_snapshots
from tabletrace.semantics.inference.units import find_signs, find_units
from tabletrace.semantics.model import TableModel
from tabletrace.semantics.scanning import Scan, connected
from tabletrace.semantics.spellings import find_spellings
from tabletrace.tables.table import Table

_RULES = (find_snapshots, find_repeated, find_ratios, find_units, find_signs)
"""Each sees what those before it found, and gives the measures that it knows more about."""


def infer(table: Table) -> TableModel:
    """Reads the table's cells and headers, and not its definitions."""
    with connected([table]) as connection:
        scan = Scan(table, connection)
        item, entities = find_item(scan), find_entities(scan)
        model = TableModel(
            grain=find_grain(scan, entities),
            entities=entities,
            measures=[by_header(column) for column in scan.measures],
            dimensions=find_spellings(scan),
            item=item and item.name,
            time=find_time(scan),
        )
        for rule in _RULES:
            found = {measure.column: measure for measure in rule(scan, model)}
            model = model.model_copy(update={"measures": [found.get(m.column, m) for m in model.measures]})
        quantity = find_quantity(scan, model)
        return model.model_copy(update={"quantity": quantity, "item": quantity and model.item})
