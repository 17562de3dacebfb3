"""The things that a condition such as "Desk and Lamp" is made of."""

from tabletrace.builtin.grammar.conditions import cells, dates
from tabletrace.builtin.grammar.conditions.condition import Condition
from tabletrace.builtin.grammar.scope import Scope


def sides_of(scope: Scope, either: Condition) -> list[Condition]:
    """In the order of the question. Empty unless they are cells or periods of one column."""
    found, left = [], either.support.anchors
    plain = [*cells.named_cells(scope), *dates.periods(scope)] if either.kind == "either" else []
    for side in sorted(plain, key=lambda each: (-len(each.support.anchors), each.support.cost)):
        is_a_part = side.support.anchors.within(left) and not (side.mask & ~either.mask).any()
        if side.attribute is either.attribute and side.label is not None and is_a_part:
            found.append(side)
            left -= side.support.anchors
    return [] if left else sorted(found, key=lambda side: side.support.anchors)
