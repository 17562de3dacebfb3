"""What the names of two columns say about whether one refers to the other."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from tabletrace.lexicon.lists import thesaurus
from tabletrace.lexicon.words import stem
from tabletrace.semantics.headers import header
from tabletrace.semantics.model import TableModel
from tabletrace.semantics.scanning import ScannedColumn, columns_of
from tabletrace.tables.profile import EXACT_ROWS
from tabletrace.tables.table import Table

_MOST_COLUMNS = 200
_UUID_LENGTH = 16


class Agreement(IntEnum):
    NONE = 0
    AKIN = 1
    """A synonym, an abbreviation or a word in common: `client_id` and `customers`."""
    ROLE = 2
    """The parent's name with more words: `ship_to_customer_id`."""
    SAME = 3


@dataclass(frozen=True, eq=False)
class KeyColumn:
    table: Table
    model: TableModel
    column: ScannedColumn
    subject: tuple[str, ...]
    """What the header is about, without a prefix that all of the table's headers have."""

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def table_subject(self) -> tuple[str, ...]:
        words = [word for word in header(self.table.name).subject if word.isalpha()]
        return tuple(word for word in words if not header(word).has("table prefix")) or tuple(words)

    @property
    def can_be_key(self) -> bool:
        column = self.column
        is_whole = column.profile.type == "integer" and not column.profile.unit and not column.header.ends_with("rank")
        return column.filled > 0 and (column.is_label or is_whole or column.profile.type == "date")

    @property
    def may_be_unique(self) -> bool:
        """Exact on all but large tables, whose counts are estimates."""
        column = self.column
        if column.rows <= EXACT_ROWS:
            return column.profile.distinct_count == column.filled and 2 * column.filled > column.rows
        return self.model.grain.key == [self.name] or (
            column.profile.distinct_count > 0.7 * column.rows and all(e.key != self.name for e in self.model.entities)
        )

    @property
    def is_named_for_table(self) -> bool:
        """As `customer_id` and `id` are in `customers`."""
        return self.subject == self.table_subject or (self.column.is_identifier and not self.subject)

    @cached_property
    def is_own(self) -> bool:
        """Whether it is meant to identify the rows of its own table."""
        column, key = self.column, self.model.grain.key
        if self.is_named_for_table:
            return True
        if self.model.grain.kind == "series" and len(key) > 1:
            return False
        return column.index == 0 and (self.may_be_unique or 3 * column.profile.distinct_count >= column.rows)

    @property
    def has_lines(self) -> bool:
        """Whether the rows seem to be several for each of its values by design."""
        is_document = any(entity.key == self.name and entity.is_document for entity in self.model.entities)
        return is_document or (self.subject != self.table_subject and len(self.model.grain.key) > 1)

    @property
    def is_calendar(self) -> bool:
        return self.may_be_unique and self.table_subject in (("date",), ("calendar",), ("day",), ("time",))


def key_columns(table: Table, model: TableModel) -> list[KeyColumn]:
    columns = columns_of(table)
    firsts = {column.header.words[:1] for column in columns}
    has_prefix = len(columns) > 2 and len(firsts) == 1 and len("".join(*firsts)) <= 3

    def subject(column: ScannedColumn) -> tuple[str, ...]:
        words = column.header.subject
        return tuple(word for word in words[has_prefix:] or words if word != "name")

    return [
        KeyColumn(table, model, column, subject(column))
        for column in columns
        if column.index < _MOST_COLUMNS or column.is_identifier or table.definitions.keys
    ]


def agreement(child: KeyColumn, parent: KeyColumn) -> Agreement:
    mine = child.subject
    if not mine:
        is_same = child.column.header.words == parent.column.header.words and not child.column.is_identifier
        return (
            Agreement.AKIN
            if is_same or (child.column.header.words == parent.column.header.words == ("sku",))
            else Agreement.NONE
        )
    # A table's name stands for its own key, and not for every column of it that happens to be unique.
    is_key = parent.is_own or not parent.subject
    names = [name for name in (parent.subject, parent.table_subject if is_key else ()) if name]
    if any("".join(name) == "".join(mine) for name in names):
        return Agreement.SAME
    for name in names:
        more = [word for word in mine if word not in name]
        if set(name) < set(mine) and (mine[-len(name) :] == name or not header(more[-1]).has("attribute", "line")):
            return Agreement.ROLE
    theirs = {word for name in names for word in name}
    is_of_its_own_table = mine[1:] and mine[-len(child.table_subject) :] == child.table_subject
    if is_of_its_own_table or (mine[1:] and header(mine[-1]).has("attribute", "line") and mine[-1] not in theirs):
        return Agreement.NONE
    by_name = thesaurus().by_name
    concepts = {concept for word in mine for concept in by_name.get((stem(word),), ())}
    is_synonym = any(concepts.intersection(by_name.get((stem(word),), ())) for word in theirs)
    is_short = any(min(len(a), len(b)) >= 3 and (a.startswith(b) or b.startswith(a)) for a in mine for b in theirs)
    return Agreement.AKIN if is_synonym or is_short else Agreement.NONE


def are_own_ids(one: KeyColumn, other: KeyColumn) -> bool:
    """Whether each numbers the rows of its own table, so that their values match by chance.

    Employee ID in both `employees` and `salaries` is one key. InvoiceId and InvoiceLineId are two.
    """
    if not all(each.may_be_unique and each.column.is_identifier for each in (one, other)):
        return False
    if not (one.is_own and other.is_own):
        return one.subject == other.subject == ("row",)
    if all(len(cell) >= _UUID_LENGTH for each in (one, other) for cell in each.column.profile.examples):
        return one.column.profile.type != "text"
    if one.column.header.words == other.column.header.words and "sku" in one.column.header.words:
        return False
    mine, theirs = ("".join(each.subject or each.table_subject) for each in (one, other))
    if not (one.subject or other.subject) or (one.subject == other.subject and one.column.header.only("row")):
        return True
    return mine != theirs and "".join(one.subject) != "".join(other.table_subject)
