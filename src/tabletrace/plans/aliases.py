"""An item of `keys`, `columns` or `output` that computes its column: `year(Day) AS year`."""

from collections.abc import Callable
from dataclasses import dataclass

from tabletrace.plans.tokens import tokens


@dataclass(frozen=True)
class Aliased:
    expression: str
    name: str


def aliased(item: str) -> Aliased | None:
    """None for a column's name. "Known as" and "Sold as new" are names, and `Sold AS new` renames a column."""
    found = tokens(item)
    if len(found) < 3:
        return None
    *before, word, name = found
    if (word.kind, word.text.upper()) != ("word", "AS") or name.kind not in ("word", "quoted"):
        return None
    if word.text != "AS" and all(token.kind == "word" for token in (*before, name)):
        return None
    return Aliased(item[: word.start].strip(), name.text)


def column_of(item: str) -> str:
    """What the item's column is called."""
    return found.name if (found := aliased(item)) else item


def rewrite_aliased(item: str, rewrite: Callable[[str], str]) -> str:
    """The item with its expression rewritten. `rewrite` is not called for a column's name."""
    found = aliased(item)
    return item.replace(found.expression, rewrite(found.expression), 1) if found else item
