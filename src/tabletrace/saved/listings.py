"""Cells that a plan lists for a word, such as 'Red Kite' and 'Blue Kite' for "kites". New data may hold another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tabletrace.lexicon.lists import runs, thesaurus
from tabletrace.lexicon.words import JOINERS, Word, fold, stems, words
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError, shown
from tabletrace.plans.sql import quoted, string
from tabletrace.plans.steps import Derive, Filter, Select, Step
from tabletrace.plans.terms import SourceColumn
from tabletrace.query.parameters import Site
from tabletrace.query.tree import Column
from tabletrace.saved.parameters import column_of
from tabletrace.saved.template import Listing, SavedError
from tabletrace.semantics.model import SemanticModel
from tabletrace.tables.kinds.kind import escaped
from tabletrace.tables.notes import listed

MOST_OMITTED = 100
_SHOWN = 3
_PUNCTUATION = r"[ .]|[-_]([a-z])"
"""Without it, E-Wallet is EWallet and U.K. is UK, while the grade A- is still no A."""


def find_listings(
    run: Run, sites: Sequence[Site], columns: Sequence[SourceColumn], question: str, model: SemanticModel | None
) -> list[Listing]:
    """Blocks."""
    tests: dict[SourceColumn, dict[object, list[str]]] = defaultdict(lambda: defaultdict(list))
    for site in sites:
        if site.sign in ("=", "<>", "in") and site.literal.type == "text" and isinstance(site.meaning, Column):
            column = column_of(site, columns)
            if column and column.profile.type == "text" and not _is_a_live_key(column):
                tests[column][id(site.parent)].append(site.text)
    listings: list[Listing] = []
    for column, groups in tests.items():
        table, name = column.source.name, column.profile.name
        lists = list(map(tuple, groups.values()))
        listings += listings_of(run, _cells(table, name, model), table, name, lists, question)
    return listings


def listings_of(
    run: Run, cells: Sequence[Step], table: str, column: str, lists: Sequence[tuple[str, ...]], question: str
) -> Iterator[Listing]:
    """Only where a list has every cell that fits. If it passes over some today, that is its choice. Blocks.

    `cells` give the column's distinct values, under its name.
    """
    name = quoted(column)
    unlisted = f"{name} NOT IN ({', '.join(map(string, dict.fromkeys(value for each in lists for value in each)))})"
    for values in dict.fromkeys(lists):
        for condition in dict.fromkeys(_conditions(f"folded({name})", values, question)):
            listing = Listing(table=table, column=column, values=list(values), omitted=f"({condition}) AND {unlisted}")
            # A list may be so long that twice its length is past the limit on an expression.
            with suppress(StepError):
                if not omitted_cells(run, cells, listing):
                    yield listing
                    break


def omitted_cells(run: Run, cells: Sequence[Step], listing: Listing) -> list[str]:
    """The first cells that belong in the listing and are not in it. Blocks."""
    return [str(cell) for [cell] in run.state([*cells, Filter(condition=listing.omitted)], MOST_OMITTED).values]


def check_listings(run: Run, listings: Sequence[Listing], model: SemanticModel | None) -> None:
    for listing in listings:
        if new := omitted_cells(run, _cells(listing.table, listing.column, model), listing):
            raise outgrown(listing, new)


def outgrown(listing: Listing, new: Sequence[str]) -> SavedError:
    return SavedError(
        "column_changed",
        f"The plan lists {listed(listing.values)} for the column {shown(listing.column)}, and would leave out "
        f"{listed(new[:_SHOWN])}. Ask and save again, or give the values as a parameter.",
    )


def _is_a_live_key(column: SourceColumn) -> bool:
    """Its source finds a row by it at once, and tells each of its values from the others."""
    live = column.source.table.live
    return live is not None and live.columns[column.index].is_unique


def _cells(table: str, column: str, model: SemanticModel | None) -> list[Step]:
    """Distinct, so that the patterns run once for each label and not for each row. By a `model`, spellings are one."""
    name, is_one = quoted(column), model and model.models[table].dimension(column)
    cells = Derive(source=table, name=column, expression=f"canonical({name})" if is_one else name)
    return [cells, Select(columns=[column], distinct=True)]


def _conditions(cell: str, values: Sequence[str], question: str) -> Iterator[str]:
    """What a cell that belongs with the values would meet, the wider conditions first."""
    said, respelt = set(stems(question)), f"{cell} IN ({', '.join(map(string, values))})"
    plain = [value for value in values if not re.search(r"\d", value)]
    names = ([*plain, *_other_names(plain, question)], plain) if plain else ()
    alike = [*(f"{respelt} OR {_is_called(cell, each)}" for each in names), respelt]
    each = [[word for word in words(value) if word.text not in JOINERS] for value in values]
    common = said.intersection(*({word.stem for word in found} for found in each))
    shared = [word for word in each[0] if word.stem in common]
    # "Germany" names its cell whole, and does not take in a later 'East Germany'.
    if shared and any(word.stem not in said for found in each for word in found):
        has_the_words = " AND ".join(f"regexp_matches({cell}, {string(_pattern(word))})" for word in shared)
        yield from (f"{condition} OR {has_the_words}" for condition in alike)
    yield from alike


def _other_names(values: Sequence[str], question: str) -> Iterator[str]:
    """Their synonyms, and any looser word of the question that found them, as "refunded" finds Returned."""
    known, said = thesaurus(), words(question)
    concepts = {each for value in values for each in known.by_name.get(stems(value), ()) if each >= known.first_value}
    yield from (name for concept in sorted(concepts) for name in known.names[concept])
    for start, end, run in runs([word.stem for word in said]):
        if concepts.intersection(known.by_hint.get(run, ())):
            yield " ".join(word.text for word in said[start:end])


def _is_called(cell: str, names: Sequence[str]) -> str:
    bare = dict.fromkeys(re.sub(_PUNCTUATION, r"\1", fold(name)) for name in names)
    return rf"regexp_replace({cell}, '{_PUNCTUATION}', '\1', 'g') IN ({', '.join(map(string, bare))})"


def _pattern(word: Word) -> str:
    if word.is_number:
        return rf"(^|\D){escaped(word.text)}(\D|$)"
    return rf"(^|\PL){escaped(word.text.removesuffix('s'))}(e?s)?(\PL|$)"
