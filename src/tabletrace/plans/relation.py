"""A compiled state: its query, its columns, and where its rows came from.

Beside the columns that a plan can name, a query has hidden ones: row ids, sort keys and cells as they were written.
Hidden columns are referred to by their quoted names.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tabletrace.plans.aggregates import AggregateCall
from tabletrace.plans.errors import StepError, shown, unknown
from tabletrace.plans.sql import Names, SelectItem, Subquery, quoted
from tabletrace.plans.terms import Binding, CheckedExpression, Source, SourceColumn
from tabletrace.tables.definitions import Measure
from tabletrace.tables.live import LiveTable
from tabletrace.tables.table import Note, Table

MAX_NAME_LENGTH = 500
FEW_ROWS = 100_000
NO_ROWS = "no_rows"


@dataclass(frozen=True)
class RelationColumn:
    """A column of a state. Its term reads that column."""

    name: str
    term: CheckedExpression


@dataclass(frozen=True)
class SortKey:
    column: str
    descending: bool = False

    def __str__(self) -> str:
        return f"{self.column} DESC" if self.descending else self.column


@dataclass(frozen=True)
class Unpivoted:
    """Each row stands for one of some columns, and `position` says which, from zero."""

    position: str
    choices: tuple[frozenset[SourceColumn], ...]


@dataclass(frozen=True)
class Origin:
    """Each row rests on the row of `parent` that `id` numbers: a row of a table, or a group."""

    id: str
    parent: "Source | Relation"
    unpivoted: Unpivoted | None = None
    cells: tuple[str, ...] = ()
    """A live row cannot be looked up afterwards, so these hidden columns carry what may be asked of it.

    For a table they are its columns. For a group they are its size, its lowest key and its own keys.
    """

    @property
    def live(self) -> LiveTable | None:
        return self.parent.table.live if isinstance(self.parent, Source) else None

    @property
    def is_costly(self) -> bool:
        """Whether the source has to sort a whole table to give `id`."""
        return self.live is not None and isinstance(self.parent, Source) and integer_key(self.parent.table) is None


@dataclass(frozen=True)
class NamedValue:
    """A text column that an expression compares with a literal."""

    column: SourceColumn
    lens: str | None
    value: str
    required: bool
    """Whether no row can meet the condition unless some cell equals the literal."""
    is_respelt: bool = False


@dataclass(frozen=True)
class Check:
    """A warning that applies when a hidden column of a group adds up to more than zero, or for `NO_ROWS` to zero.

    In the message, `{rows}` stands for that many rows.
    """

    column: str
    code: str
    message: str


@dataclass(frozen=True)
class GroupLineage:
    """How a group's rows relate to the rows that it read."""

    keys: tuple[SelectItem, ...]
    size: str
    """The column with the number of rows in each group."""
    condition: str | None = None
    """What a row must meet to be used by any aggregate, when all of them have a FILTER."""
    used: str | None = None
    """The column with the number of rows that meet `condition`."""
    checks: tuple[Check, ...] = ()
    reads_rows: bool = True
    """False where the figures come from earlier steps' values alone."""
    lowest: str | None = None
    """The column with the lowest primary key in each group, where that is an integer of a live table."""
    carried: tuple[str, ...] = ()
    """The `cells` of the groups' origin."""

    @property
    def summed(self) -> list[str]:
        """The columns whose totals the warnings need."""
        return [self.size, *(check.column for check in self.checks)]


@dataclass(eq=False)
class Relation:
    query: Subquery
    fields: tuple[RelationColumn, ...]
    row: str
    """The hidden column that `_row` stands for."""
    order: tuple[SortKey, ...]
    """A total order of the rows."""
    origins: tuple[Origin, ...]
    unique: tuple[frozenset[str], ...]
    """Sets of hidden columns that are known not to repeat."""
    tables: tuple[Source, ...]
    """Whose measures an expression may use."""
    size: int
    """No fewer than the number of rows."""
    supports: tuple["Relation", ...] = ()
    """Other states whose rows are evidence for all rows of this one."""
    in_order: bool = True
    """Whether DuckDB gives the rows in `order` without being asked."""
    counts_pairs: bool = False
    """Whether a join has repeated rows on purpose."""

    # The rest describes this step alone, and is not passed on.
    inputs: tuple["Relation", ...] = ()
    """Every relation that the query names, the one whose rows it takes first."""
    values: tuple["Relation", ...] = ()
    """The inputs that give a single value."""
    preludes: tuple[Subquery, ...] = ()
    """Queries that come just before this one."""
    source: Source | None = None
    grouping: GroupLineage | None = None
    is_lookup: bool = False
    """Whether it is a table of spellings, whose rows are no evidence."""
    keeps_rows: bool = False
    """Whether it has exactly the rows of its first input."""
    reads: frozenset[SourceColumn] = frozenset()
    mentions: tuple[NamedValue, ...] = ()
    calls: tuple[AggregateCall, ...] = ()
    ranked_by: CheckedExpression | None = None
    """The first key of a ranking that keeps some places."""
    partition: tuple[CheckedExpression, ...] = ()
    """What that ranking keeps them in each of."""
    joined_on: tuple[tuple[CheckedExpression, CheckedExpression], ...] = ()
    notes: tuple[Note, ...] = ()
    step_index: int | None = None
    stored: str | None = None
    """The temporary table that holds the rows, once there is one."""
    members: tuple[str, ...] = ()
    """In that table, for each origin of a group's input, the column that lists the rows which each group used."""
    row_count: int | None = None

    @property
    def name(self) -> str:
        return self.query.name

    @property
    def order_by(self) -> str:
        return ", ".join(map(str, self.order))

    @property
    def live(self) -> LiveTable | None:
        """Set where its rows are those of a live table, which has no row numbers."""
        return self.origins[0].live if self.origins else None

    @property
    def is_unordered(self) -> bool:
        """Whether its rows come from a live table with no primary key, and no step has ranked them."""
        return self.live is not None and not self.live.key and self.order[0].column in self.origins[0].cells

    @cached_property
    def _by_name(self) -> dict[str, RelationColumn]:
        return {name: field for field in self.fields for name in (field.name.casefold(), field.name)}

    def find(self, name: str) -> RelationColumn | None:
        """The column of that name, without regard to case, or as `table.column`."""
        plain = " ".join(name.split())
        for spelling in (name, name.casefold(), plain.casefold()):
            if spelling in self._by_name:
                return self._by_name[spelling]
        for candidate in self.fields if "." in name else ():
            column = candidate.term.column
            if column and f"{column.source.name}.{column.profile.name}".casefold() == plain.casefold():
                return candidate
        return None

    def field(self, name: str) -> RelationColumn:
        if found := self.find(name):
            return found
        raise unknown("column", name, (field.name for field in self.fields))

    def measure(self, name: str, home: Source | None = None) -> tuple[Measure, Source] | None:
        """A named measure and its table. The measures of `home` come first."""
        for source in [*([home] if home else []), *self.tables]:
            for measure in source.table.definitions.measures:
                if name.casefold() in (measure.name.casefold(), f"{source.name}.{measure.name}".casefold()):
                    return measure, source
        return None

    def is_unique(self, columns: Iterable[str]) -> bool:
        wanted = set(columns)
        return any(known <= wanted for known in self.unique)

    def hidden(self, fields: Sequence[RelationColumn] | None = None) -> list[str]:
        """The hidden columns that must be passed on with these fields."""
        names = [self.row, *(key.column for key in self.order)]
        for origin in self.origins:
            names += [origin.id, *origin.cells, *([origin.unpivoted.position] if origin.unpivoted else [])]
        for known in self.unique:
            names += sorted(known)
        for item in self.fields if fields is None else fields:
            names += [*filter(None, [item.term.text]), *sorted(item.term.grain)]
        return list(dict.fromkeys(names))

    def columns(self) -> list[str]:
        """Every column that is passed on, the visible ones first."""
        return list(dict.fromkeys([*(field.term.sql for field in self.fields), *self.hidden()]))

    def names(self, *more: str) -> Names:
        """A source of names for new hidden columns."""
        return Names([*(output.name for output in self.query.outputs), *map(quoted, more)])

    def follow(self, query: Subquery) -> "Relation":
        """A relation with the same rows and columns, for a step to alter."""
        return Relation(
            query,
            self.fields,
            self.row,
            self.order,
            self.origins,
            self.unique,
            self.tables,
            self.size,
            self.supports,
            self.in_order,
            self.counts_pairs,
            inputs=(self,),
        )

    def check_new_name(self, name: str) -> None:
        if not name.strip() or len(name) > MAX_NAME_LENGTH or not all(c.isprintable() or c.isspace() for c in name):
            raise StepError(f"a column's name must have 1 to {MAX_NAME_LENGTH} printable characters")
        if quoted(name) in Names(self.hidden()):
            raise StepError(f"the name {shown(name)} is reserved; choose another")


def integer_key(table: Table) -> int | None:
    """The place of a live table's primary key, where that is one column of integers."""
    key = table.live.key if table.live else ()
    return key[0] if len(key) == 1 and table.columns[key[0]].type == "integer" else None


def member_lists(groups: Relation) -> list[SelectItem]:
    """The outputs for its `members`. There are none unless it groups few rows, straight from tables of few rows."""
    grouping = groups.grouping
    if grouping is None or not grouping.reads_rows or groups.preludes or groups.inputs[0].size > FEW_ROWS:
        return []
    origins = groups.inputs[0].origins
    if any(not isinstance(e.parent, Source) or e.live or e.unpivoted or e.parent.row_count > FEW_ROWS for e in origins):
        return []
    # All the rows of one table need no list.
    if len(origins) < 2 and all(each.keeps_rows or each.source for each in main_line(groups.inputs[0])):
        return []
    names, only = groups.names(), f" FILTER (WHERE {grouping.condition})" if grouping.condition else ""
    return [SelectItem(names.fresh(f"{groups.name} members"), f"list({each.id}){only}") for each in origins]


def no_row_order(what: str) -> StepError:
    return StepError(f"{what} needs source row order, which a live table does not have; order by a column instead")


def ancestry(
    relations: Iterable[Relation], *, through_stored: bool = True, unstored: Collection[Relation] = ()
) -> list[Relation]:
    """The relations and all that they read, each after its inputs. `unstored` are gone through in any case."""
    seen: dict[Relation, None] = {}

    def visit(relation: Relation) -> None:
        if relation not in seen:
            for earlier in relation.inputs if through_stored or not relation.stored or relation in unstored else ():
                visit(earlier)
            seen[relation] = None

    for relation in relations:
        visit(relation)
    return list(seen)


def new_field(name: str, term: CheckedExpression, names: Names) -> tuple[RelationColumn, list[SelectItem]]:
    """A column that holds a term, and the outputs that compute it."""
    if term.type == "interval":
        raise StepError("a column cannot hold an interval; add it to a date, or use date_diff('day', start, end)")
    sql = "CAST(NULL AS VARCHAR)" if term.type == "null" else term.sql
    outputs = [SelectItem(quoted(name), sql)]
    text = None
    if term.text is not None:
        text = names.fresh(f"{name} as written")
        outputs.append(SelectItem(text, term.text))
    held = replace(term, sql=quoted(name), binding=Binding.ATOM, literal=None, text=text, from_percent=False)
    return RelationColumn(name, held), outputs


def check_distinct(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise StepError(f"two columns would be called {shown(name)}; give each its own name")
        seen.add(name.casefold())


def main_line(relation: Relation) -> Iterator[Relation]:
    """The relation, the one whose rows it took, and so on back to a table."""
    yield relation
    while relation.inputs:
        relation = relation.inputs[0]
        yield relation
