"""Cells that a plan lists for a word, such as 'Red Kite' and 'Blue Kite' for "kites". New data may hold another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tabletrace.lexicon.words import JOINERS, Word, stems, words
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.sql import quoted, string
from tabletrace.plans.steps import Derive, Filter, Select, Step
from tabletrace.plans.terms import SourceColumn
from tabletrace.query.parameters import Site
from tabletrace.query.tree import Column
from tabletrace.saved.parameters import column_of
from tabletrace.saved.template import Listing
from tabletrace.semantics.model import SemanticModel
from tabletrace.tables.kinds.kind import escaped

_SHOWN = 3
_MOST_LABELS = 50_000
"""A column with more holds ids or free text, and would be slow to search at every run."""


def find_listings(
    run: Run, sites: Sequence[Site], columns: Sequence[SourceColumn], question: str, model: SemanticModel | None
) -> list[Listing]:
    """Only where the plan lists every cell that fits. If it passes over some today, that is its choice. Blocks."""
    tests: dict[SourceColumn, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    for site in sites:
        if site.sign in ("=", "<>", "in") and site.literal.type == "text" and isinstance(site.meaning, Column):
            column = column_of(site, columns)
            if column and column.profile.type == "text" and column.profile.distinct_count <= _MOST_LABELS:
                tests[column][id(site.parent)].append(site.text)
    said, listings = set(stems(question)), []
    for column, groups in tests.items():
        name = quoted(column.profile.name)
        listed = ", ".join(map(string, dict.fromkeys(value for values in groups.values() for value in values)))
        for values in dict.fromkeys(map(tuple, groups.values())):
            options = (
                Listing(
                    table=column.source.name,
                    column=column.profile.name,
                    values=list(values),
                    omitted=f"({condition}) AND {name} NOT IN ({listed})",
                )
                for condition in _conditions(f"folded({name})", values, said)
            )
            if whole := next((option for option in options if _is_whole(run, option, model)), None):
                listings.append(whole)
    return listings


def omitted_cells(run: Run, listing: Listing, model: SemanticModel | None) -> list[str]:
    """The first cells that belong in the listing and are not in it. By a `model`, spellings are one. Blocks."""
    name, is_one = quoted(listing.column), model and model.models[listing.table].dimension(listing.column)
    cells = Derive(source=listing.table, name=listing.column, expression=f"canonical({name})" if is_one else name)
    # Distinct first, so that the patterns run once for each label and not for each row.
    steps: list[Step] = [cells, Select(columns=[listing.column], distinct=True), Filter(condition=listing.omitted)]
    return [cell or "" for [cell] in run.state(steps, _SHOWN).rows]


def _is_whole(run: Run, listing: Listing, model: SemanticModel | None) -> bool:
    try:
        return not omitted_cells(run, listing, model)
    except StepError:  # a list so long that twice its length is past the limit on an expression
        return False


def _conditions(cell: str, values: Sequence[str], said: set[str]) -> Iterator[str]:
    """What a cell that belongs with the values would meet, the wider condition first."""
    respelt = f"{cell} IN ({', '.join(map(string, values))})"
    each = [[word for word in words(value) if word.text not in JOINERS] for value in values]
    common = said.intersection(*({word.stem for word in found} for found in each))
    shared = [word for word in each[0] if word.stem in common]
    # "Germany" names its cell whole, and does not take in a later 'East Germany'.
    if shared and any(word.stem not in said for found in each for word in found):
        yield f"{respelt} OR {' AND '.join(f'regexp_matches({cell}, {string(_pattern(word))})' for word in shared)}"
    yield respelt


def _pattern(word: Word) -> str:
    if word.is_number:
        return rf"(^|\D){escaped(word.text)}(\D|$)"
    return rf"(^|\PL){escaped(word.text.removesuffix('s'))}(e?s)?(\PL|$)"
