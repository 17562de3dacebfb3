"""What a question names in its tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tabletrace.language.linking.formulas import named_ratios
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.positions import Positions
from tabletrace.lexicon.calendar import WEEKDAYS
from tabletrace.lexicon.lists import units
from tabletrace.lexicon.words import stems
from tabletrace.semantics.model import MeasureColumn
from tabletrace.views.profile import Profile

_CLEAR = 0.45
_CELL = 0.5
_WEEKDAYS = stems(" ".join(WEEKDAYS))


@dataclass(frozen=True)
class Named:
    """A column, and the words that name it or one of its cells."""

    table: str
    profile: Profile
    positions: Positions

    @property
    def has_blanks(self) -> bool:
        return self.profile.nodes.column.null_count > 0


class LinkedQuestion:
    def __init__(self, linking: SchemaLinking) -> None:
        self.linking, self.sentence, self.model = linking, linking.sentence, linking.model
        own = (view for view in linking.views if view.form == "table")
        self.profiles = {a.profile: view.source.table for view in own for a in view.attributes if not a.path}
        """The columns of all the tables, each with its table's name."""

    def cues(self, *names: str) -> Positions:
        """Those that are not part of a column's name, as the "total" of Invoice Total is."""
        exact = (m.positions for m in self.linking.all_mentions if m.quality == "full exact" and len(m.positions) > 1)
        return self.sentence.at(*names) - Positions.union(exact)

    @cached_property
    def columns(self) -> list[Named]:
        """Those that fit some words clearly, and no worse than any other column does."""
        best = self.linking.best_mentions
        # "Total" hints at any amount, "paid" at any payment, and "what" at any product.
        vague = self.sentence.at("sum", "count", "verb", "filler", "wh")
        return [
            Named(table, profile, mention.positions)
            for profile, table in self.profiles.items()
            for mention in self.linking.columns[profile]
            if mention.score >= _CLEAR and any(best[at].score <= mention.score for at in mention.positions)
            if mention.quality == "full exact" or mention.positions - vague
        ]

    @cached_property
    def cells(self) -> list[Named]:
        return [
            Named(table, profile, link.positions)
            for profile, table in self.profiles.items()
            for link in self.linking.cells.get(profile.nodes, ())
            if self.linking.strength(link) >= _CELL and not profile.measure
        ]

    @cached_property
    def measures(self) -> list[tuple[Named, MeasureColumn]]:
        return [(named, named.profile.measure) for named in self.columns if named.profile.measure]

    @cached_property
    def labels(self) -> list[Named]:
        """The columns that could be grouped by."""
        return [named for named in self.columns if not (named.profile.measure or named.profile.is_defined)]

    def table_words(self, table: str) -> Positions:
        return Positions.union(m.positions for m in self.linking.table_mentions[table] if m.score >= _CLEAR)

    def words_about(self, table: str) -> Positions:
        """The words for a table, or for a column or cell of it other than a key to another table."""
        keys = {key.column for key in self.model.parents_of(table)}
        own = (each for each in (*self.columns, *self.cells) if each.table == table and each.profile.name not in keys)
        return self.table_words(table) | Positions.union(each.positions for each in own)

    def descendants(self, table: str) -> Iterator[str]:
        """The tables that have many rows for one row of this one."""
        found = [table]
        for parent in found:
            keys = (k for k in self.model.relationships if k.parent == parent and k.cardinality == "many_to_one")
            found += dict.fromkeys(key.table for key in keys if key.table not in found)
        return iter(found[1:])

    def follows(self, positions: Positions, *cues: str, reach: int = 0) -> bool:
        return bool(positions) and self.sentence.cue_before(positions.start, cues, reach) is not None

    @cached_property
    def ranks(self) -> Positions:
        return self.cues("max", "min", "extreme")

    @cached_property
    def picks_one_row(self) -> bool:
        """Whether it names a cell that only one row has."""
        return any(each.profile.unique for each in self.cells)

    @cached_property
    def unknown(self) -> Positions:
        """Words that are neither everyday ones, nor cues, nor anything in the tables."""
        linking, sentence = self.linking, self.sentence
        known = [
            *(each.positions for each in self.columns),
            *(each.positions for each in linking.quantities),
            *(each.positions for each in linking.periods),
            *(link.positions for link in linking.best_cells.values() if linking.strength(link) >= _CELL),
            *(m.positions for m in linking.all_mentions if m.how == "exact" or m.score >= _CLEAR),
            *(said for said, _ in named_ratios(linking)),
            *map(self.table_words, self.model.tables),
            Positions.of(at for at, text in enumerate(sentence.texts) if len(text) < 3 or text in units()),
            Positions.of(at for at, said in enumerate(linking.stems) if said in _WEEKDAYS),
        ]
        return sentence.everything - sentence.cued - linking.captioned - Positions.union(known)
