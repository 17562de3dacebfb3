"""The keys between tables: those that were declared, and those that names and values agree on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tabletrace.semantics.collations import key_collation
from tabletrace.semantics.key_names import Agreement, KeyColumn, agreement, are_own_ids, key_columns
from tabletrace.semantics.model import Origin, Relationship, TableModel
from tabletrace.semantics.scanning import connected, data_rows
from tabletrace.semantics.spellings import key_sql, spelling_key
from tabletrace.tables.database import Connection, literal
from tabletrace.tables.table import Table, value_field

_Values = dict[KeyColumn, set[str]]

_MOST_KEYS = 4
_MOST_TABLES_PAIRED = 50
_LISTED_KEYS = 50_000
_NAMED_CONFLICTS = 5
_NO_COINCIDENCE, _SMALL_NUMBERS, _MOST_TELLING = 1e-4, 100, 8
_LEAST_KEYS_PER_ROW = 0.7
"""A column with fewer keys than this for each different row does not identify them; it refers to something else."""


@dataclass(frozen=True)
class _Match:
    child: KeyColumn
    parent: KeyColumn
    names: Agreement
    found: float
    """The share of the child's different values that the parent has."""
    keys_per_row: float
    relationship: Relationship


def is_named(table: Table, name: str) -> bool:
    return name.casefold() in (table.name.casefold(), table.id.casefold())


def find_relationships(tables: Sequence[Table], models: Sequence[TableModel]) -> tuple[Relationship, ...]:
    if len(tables) < 2:
        return ()
    columns = [key_columns(table, model) for table, model in zip(tables, models, strict=True)]
    with connected(tables) as connection:
        declared = list(_declared(connection, columns))
        settled = {frozenset((each.table, each.parent)) for each in declared}
        settled |= {
            frozenset((table.name, other.name))
            for table in tables
            for other in tables
            if any(is_named(other, name) for name in table.definitions.unrelated_tables)
        }
        taken = {(each.table, each.column) for each in declared}
        inferred: list[Relationship] = []
        known: _Values = {}
        parents = _Parents(columns)
        for table, children in zip(tables, columns, strict=True):
            matches: list[_Match] = []
            for child in (each for each in children if each.can_be_key and (table.name, each.name) not in taken):
                keys = [
                    key
                    for key in parents.of(child)
                    if key.table.name != table.name and frozenset((table.name, key.table.name)) not in settled
                ]
                matches += _matches(connection, child, keys, known)
            inferred += _best(matches)
    return (*declared, *inferred)


class _Parents:
    """The keys that a column may refer to. Among many tables, those are the few whose names are most like its own."""

    def __init__(self, tables: Sequence[list[KeyColumn]]) -> None:
        self._all = [key for columns in tables for key in _keys(columns)]
        self._are_few = len(tables) <= _MOST_TABLES_PAIRED
        self._by_noun: dict[str, list[KeyColumn]] = defaultdict(list)
        for key in self._all:
            for noun in dict.fromkeys((*key.subject[-1:], *(key.table_subject[-1:] if key.is_own else ()))):
                self._by_noun[noun].append(key)

    def of(self, child: KeyColumn) -> list[KeyColumn]:
        if self._are_few:
            return self._all
        named = dict.fromkeys(key for word in child.subject for key in self._by_noun.get(word, ()))
        alike = {key: names for key in named if key.table is not child.table and (names := agreement(child, key))}
        best = max(alike.values(), default=Agreement.NONE)
        keys = [key for key, names in alike.items() if names == best >= Agreement.ROLE]
        keys = [key for key in keys if key.is_named_for_table] or keys
        return keys if len(keys) <= _MOST_KEYS else []


def _declared(connection: Connection, tables: Sequence[list[KeyColumn]]) -> Iterator[Relationship]:
    def find(columns: list[KeyColumn], name: str) -> KeyColumn | None:
        return next((column for column in columns if column.name.casefold() == name.casefold()), None)

    for columns in tables:
        keys = columns[0].table.definitions.keys
        for key in sorted(keys, key=lambda key: ("declared", "taught", "catalogue").index(key.origin)):
            theirs = next((each for each in tables if is_named(each[0].table, key.table)), [])
            child, parent = find(columns, key.column), find(theirs, key.references)
            if child and parent and theirs is not columns:
                found = _compared(connection, child, parent, Agreement.SAME, key.origin).relationship
                # A key that was declared from the one to its many is the same key the other way.
                is_reversed = found.conflicts and found.cardinality == "one_to_one" and not parent.is_named_for_table
                yield (
                    _compared(connection, parent, child, Agreement.SAME, key.origin).relationship
                    if is_reversed
                    else found
                )


def _keys(columns: list[KeyColumn]) -> list[KeyColumn]:
    """The columns that may identify a table's rows."""
    keys = [column for column in columns if column.can_be_key and (column.may_be_unique or column.is_own)]
    return sorted(keys, key=lambda column: not (column.is_own or column.column.is_identifier))[:_MOST_KEYS]


def _matches(connection: Connection, child: KeyColumn, keys: list[KeyColumn], known: _Values) -> Iterator[_Match]:
    for parent in keys:
        names = agreement(child, parent)
        if are_own_ids(child, parent) or not _may_match(child, parent, names):
            continue
        # A sample of the parent may lack any of the child's keys, so the names decide.
        by_names = parent.table.is_sampled and names >= Agreement.ROLE
        if not (by_names or _holds_examples(connection, child, parent, known)):
            continue
        match = _compared(connection, child, parent, names, "inferred")
        found = match.relationship
        is_by_values = names == Agreement.NONE and child.column.profile.type == "integer"
        if match.found < (0.5 if names >= Agreement.ROLE else 1.0 if is_by_values else 0.9) and not by_names:
            continue
        if found.conflicts and not (names >= Agreement.ROLE and _is_meant_as_key(parent, child)):
            continue
        if match.keys_per_row >= (0.9 if parent.has_lines else _LEAST_KEYS_PER_ROW):
            yield match


def _is_meant_as_key(parent: KeyColumn, child: KeyColumn) -> bool:
    """Whether a column whose values repeat is a key with faults, and not a second reference to some third table."""
    mine, theirs = (each.column.profile.distinct_count / each.column.filled for each in (child, parent))
    return parent.is_named_for_table or (parent.is_own and not child.is_named_for_table and mine < theirs)


def _may_match(child: KeyColumn, parent: KeyColumn, names: Agreement) -> bool:
    """What can be told from the headers and profiles."""
    mine, theirs = child.column.profile, parent.column.profile
    if "date" in (mine.type, theirs.type):
        return mine.type == theirs.type and parent.is_calendar
    if "integer" in (mine.type, theirs.type):
        # Small whole numbers match by chance.
        is_key = parent.column.index == 0 or parent.column.is_identifier
        is_reference = child.column.is_identifier or names == Agreement.SAME or len(child.subject) == 1
        is_role = names == Agreement.ROLE and not child.column.header.has(
            "counted", "money", "perhaps money", "rate", "reading"
        )
        if names == Agreement.NONE:
            return is_key and _chance_of_fitting(child, parent) < _NO_COINCIDENCE
        return is_key and (is_reference or is_role)
    if names >= Agreement.ROLE:
        return True
    is_telling = bool(names) or (not mine.is_code and mine.distinct_count > 1)
    may_fit = theirs.collation is not None or mine.distinct_count <= 1.5 * theirs.distinct_count
    return is_telling and parent.may_be_unique and may_fit


def _chance_of_fitting(child: KeyColumn, parent: KeyColumn) -> float:
    """How likely unrelated whole numbers are all to be among a key's, where the key has gaps between its numbers."""
    mine, theirs = child.column.profile, parent.column.profile
    is_a_key = parent.column.is_identifier and parent.is_own and parent.may_be_unique and not parent.table.is_sampled
    is_a_measure = child.column.header.has("counted", "money", "perhaps money", "rate", "reading")
    limits = (theirs.minimum, mine.minimum, mine.maximum, theirs.maximum)
    if not is_a_key or is_a_measure or mine.type != theirs.type or None in limits:
        return 1.0
    low, *_, high = ordered = [int(str(limit)) for limit in limits]
    # Keys often come in runs, so small numbers are likelier to be among them than their density says.
    if ordered != sorted(ordered) or ordered[1] < _SMALL_NUMBERS:
        return 1.0
    return float((theirs.distinct_count / (high - low + 1)) ** min(mine.distinct_count, _MOST_TELLING))


def _holds_examples(connection: Connection, child: KeyColumn, parent: KeyColumn, known: _Values) -> bool:
    """Rules most pairs out with one query for each parent, by the child's commonest cells."""
    mine, theirs = child.column.profile, parent.column.profile
    if mine.type != "text" and mine.has_text:
        return True
    cells = {spelling_key(cell) for cell in mine.examples}
    values = f"SELECT DISTINCT {key_sql(f'CAST({parent.column.sql} AS VARCHAR)')} AS k {data_rows(parent.table)}"

    def holds(keys: str, wanted: Iterable[str]) -> bool:
        return bool(connection.execute(f"FROM ({keys}) WHERE k IN ({', '.join(wanted)}) LIMIT 1").fetchall())

    if (collation := key_collation(mine, theirs)) and collation.letters:
        keys = f"SELECT {collation.key_sql(parent.column.sql)} AS k {data_rows(parent.table)}"
        return holds(keys, (literal(collation.key(cell)) for cell in mine.examples))
    if theirs.distinct_count > _LISTED_KEYS:
        return holds(values, map(literal, cells))
    if parent not in known:
        known[parent] = set(connection.execute(f"SELECT list(k) FROM ({values})").fetchall()[0][0])
    return not cells.isdisjoint(known[parent])


def _compared(connection: Connection, child: KeyColumn, parent: KeyColumn, names: Agreement, origin: Origin) -> _Match:
    """Looks every value of the child up in the parent, by the source's collation.

    With none, that is as it is, and if some are missing, without regard to case.
    """
    mine, theirs = child.column, parent.column
    cast = "{}" if mine.profile.sql_type == theirs.profile.sql_type else "CAST({} AS VARCHAR)"

    def look_up(key: str) -> tuple[int, ...]:
        left, right = (
            f"SELECT {key.replace('{}', 'k')} AS k, sum(n) AS n FROM (SELECT {each.column.sql} AS k, count(*) AS n "
            f"{data_rows(each.table)} GROUP BY 1) WHERE k IS NOT NULL GROUP BY 1"
            for each in (child, parent)
        )
        counts = "count(l.k), count(l.n + r.n), coalesce(sum(l.n + 0 * r.n), 0), max(l.n), count(r.k), max(r.n)"
        [row] = connection.execute(f"SELECT {counts} FROM ({left}) l FULL JOIN ({right}) r ON l.k = r.k").fetchall()
        return tuple(count or 0 for count in row)

    collation = key_collation(mine.profile, theirs.profile)
    key = collation.key_sql("{}") if collation else cast
    counts = look_up(key)
    if not collation and counts[1] < counts[0] and mine.profile.type == theirs.profile.type == "text":
        folded = look_up(key_sql("{}"))
        # Keys that differ only in case may be different keys.
        if folded[2] > counts[2] and folded[4] == counts[4]:
            key, counts = key_sql("{}"), folded
    values, found, found_rows, most_rows, keys, most_parents = counts
    different, conflicts = (
        _duplicates(connection, parent, key) if most_parents > 1 and (found or origin != "inferred") else (keys, [])
    )
    relationship = Relationship(
        origin=origin,
        table=child.table.name,
        column=child.name,
        parent=parent.table.name,
        references=parent.name,
        cardinality="one_to_one" if most_rows == 1 and not child.table.is_sampled else "many_to_one",
        # What held of a live table's sample need not hold of its rows now.
        is_complete=found_rows == mine.rows and not child.table.live,
        has_duplicates=most_parents > 1 and different < theirs.filled,
        conflicts=tuple(conflicts),
        ignores_case=collation.ignores_case if collation else key != cast,
        follows_collation=collation is not None,
    )
    return _Match(child, parent, names, found / (values or 1), keys / (different or 1), relationship)


def _duplicates(connection: Connection, parent: KeyColumn, key: str) -> tuple[int, list[str]]:
    """The number of different rows that have a key, and the first keys that have several."""
    row = ", ".join(map(value_field, range(len(parent.table.columns))))
    cell = parent.column.sql
    groups = f"{data_rows(parent.table)} GROUP BY {key.replace('{}', cell)}"
    keys = f"SELECT min({cell}) AS k, count(DISTINCT hash({row})) AS n {groups}"
    first = f"CAST(min(k, {_NAMED_CONFLICTS}) FILTER (WHERE n > 1) AS VARCHAR[])"
    [(rows, conflicts)] = connection.execute(f"SELECT sum(n), {first} FROM ({keys}) WHERE k IS NOT NULL").fetchall()
    return rows, conflicts or []


def _best(matches: list[_Match]) -> Iterator[Relationship]:
    """Of one table's matches, those that no better one explains, with the default role to each parent first."""

    def strength(match: _Match) -> tuple[bool, Agreement, float, bool, bool]:
        is_usual = match.child.column.header.has("usual role")
        return not match.relationship.conflicts, match.names, round(match.found, 1), match.parent.is_own, is_usual

    kept: list[_Match] = []
    for match in sorted(matches, key=strength, reverse=True):
        same_child = [other for other in kept if other.child is match.child]
        same_parent = [other for other in kept if other.parent.table is match.parent.table]
        is_weak = match.names < Agreement.ROLE and match.child.column.profile.type == "integer"
        if same_child and (match.relationship.conflicts or same_child[0].names > max(match.names, Agreement.AKIN)):
            continue
        # A customer's id and name are one role, and a bill-to and a ship-to customer are two.
        if not same_parent or (
            same_parent[0].parent is match.parent and not (is_weak and same_parent[0].names > match.names)
        ):
            kept.append(match)
    return (match.relationship for match in kept)
