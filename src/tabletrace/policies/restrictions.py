"""What policies mean for each table of a dataset, whoever asks and wherever its rows are. It reads no cells."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache

from pydantic import BaseModel, ConfigDict

from tabletrace.plans.errors import shown
from tabletrace.policies.links import Link, declared_links, default_roles, distinct, measured_tables
from tabletrace.policies.policy import KnownColumns, Policies, PolicyError, place_of
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.semantics.headers import header
from tabletrace.semantics.resolving import model_of
from tabletrace.tables.table import Table


class RowCondition(BaseModel):
    """What a row must meet for one attribute.

    Each of `columns` holds one of the attribute's values. Of `links`, each that is not blank leads to rows of its
    parent which all meet the parent's condition for the attribute, and with no `columns` at least one is not blank.
    """

    model_config = ConfigDict(frozen=True)

    columns: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()


class Restriction(BaseModel):
    """What a token sees of one table."""

    model_config = ConfigDict(frozen=True)

    conditions: dict[str, RowCondition] = {}
    """By attribute. A closed table has them too, since its children may be confined through it."""
    hidden: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    """Those that are hidden because they came after the policies."""
    closed: str | None = None
    """Why a token sees nothing of it. This is for admins."""

    @property
    def is_whole(self) -> bool:
        return not (self.conditions or self.hidden or self.closed)


def restrictions_of(
    policies: Policies,
    pinned: Sequence[Link],
    known: KnownColumns | None,
    model: DeclaredModel,
    tables: Sequence[Table],
) -> dict[str, Restriction]:
    """By table. `pinned` are the keys and `known` the columns that the tables had when the policies were set."""
    by_name = {table.name: table for table in tables}
    if lost := next((each for each in (*policies.rows, *policies.hidden_columns) if each.table not in by_name), None):
        reason = f"The policies name the table {shown(lost.table)}, which has left the dataset."
        return dict.fromkeys(by_name, Restriction(closed=reason))
    links = distinct([*pinned, *declared_links(model, tables)])
    defaults = default_roles(model, tables)
    attributes = dict.fromkeys(rule.attribute for rule in policies.rows)
    spreads = {each: _Spread(policies, each, links, defaults, by_name) for each in attributes}
    exempt = {*policies.open_tables, *_dimensions(model, tables, links)}

    def restriction(table: Table) -> Restriction:
        name, named = table.name, [each.column for each in policies.hidden_columns if each.table == table.name]
        conditions = {each: spread.condition(name) for each, spread in spreads.items() if spread.reaches(name)}
        new = () if known is None else _beyond(table, known.get(name, ()))
        hidden = _with_dependents(table, [*named, *new])
        reasons = [
            *(_lost(name, column) for column in named if place_of(table, column) is None),
            *(spreads[each].fault(name) for each in conditions),
            *(
                f"No key leads from it to a rule for {shown(each)}. Declare one, or list it in `open_tables`."
                for each in attributes
                if each not in conditions and name not in exempt
            ),
            "It came after the policies. Set them again." if len(new) == len(table.columns) else None,
            "All its columns are hidden." if len(hidden) == len(table.columns) else None,
        ]
        return Restriction(conditions=conditions, hidden=hidden, new=new, closed=next(filter(None, reasons), None))

    return {table.name: restriction(table) for table in tables}


def check_roles(policies: Policies, restrictions: Mapping[str, Restriction]) -> None:
    """Raises PolicyError for a role that would decide nothing."""
    for place, role in enumerate(policies.roles):
        conditions = restrictions[role.table].conditions.values()
        deciding = [name for each in conditions for name in (*each.columns, *(link.column for link in each.links))]
        if role.column.casefold() not in map(str.casefold, deciding):
            raise PolicyError(f"roles.{place}: {shown(role.column)} of {shown(role.table)} leads to no rule.")


def _source(table: Table | None) -> str | None:
    return table.live.source_id if table and table.live else None


def _beyond(table: Table, known: Collection[str]) -> tuple[str, ...]:
    names = {name.casefold() for name in known}
    return tuple(column.name for column in table.columns if column.name.casefold() not in names)


def _lost(table: str, column: str) -> str:
    return f"The policies name the column {shown(column)}, which {shown(table)} no longer has."


def _dimensions(model: DeclaredModel, tables: Sequence[Table], links: Sequence[Link]) -> Iterator[str]:
    """The tables that others look things up in, and that record no facts of their own."""
    looked_up = {link.parent.casefold() for link in links} | {spine.table.casefold() for spine in model.time_spines}
    measured = measured_tables(model, tables)
    for table in tables:
        if table.name.casefold() in looked_up and table.name not in measured:
            meaning = model_of(table)
            if meaning.grain.kind == "entity" or not meaning.measures:
                yield table.name


def _with_dependents(table: Table, named: Sequence[str]) -> tuple[str, ...]:
    """Also the columns that would add up wrongly without them, as an amount does without its currency."""
    if not named:
        return ()
    needs = defaultdict(
        set, {name.casefold(): {*said.named_columns()} for name, said in table.definitions.columns.items()}
    )
    for measure in model_of(table).measures:
        needs[measure.column.casefold()] |= {each.column for each in (measure.unit_column, measure.sign_column) if each}
    hidden = [name.casefold() for name in named]
    for name in hidden:
        hidden += [each for each in needs if each not in hidden and name in map(str.casefold, needs[each])]
    return tuple(column.name for column in table.columns if column.name.casefold() in hidden)


class _Spread:
    """How the rules for one attribute spread along the keys."""

    def __init__(
        self,
        policies: Policies,
        attribute: str,
        links: Sequence[Link],
        defaults: Collection[tuple[str, str]],
        tables: Mapping[str, Table],
    ) -> None:
        self._rules = [rule for rule in policies.rows if rule.attribute == attribute]
        self._roles = {(role.table, role.column.casefold()) for role in policies.roles}
        self._defaults, self._tables = defaults, tables
        self._children: dict[str, list[str]] = defaultdict(list)
        self._links: dict[str, list[Link]] = defaultdict(list)
        for link in links:
            self._children[link.parent].append(link.table)
            self._links[link.table].append(link)
        self._distances = self._below([rule.table for rule in self._rules])
        self.condition, self.fault = cache(self._condition), cache(self._fault)

    def reaches(self, table: str) -> bool:
        return table in self._distances

    def _below(self, starts: Sequence[str]) -> dict[str, int]:
        """The tables that reach any of these, each with the fewest keys that it takes."""
        distances = dict.fromkeys(starts, 0)
        for name in (queue := list(distances)):
            new = [each for each in dict.fromkeys(self._children[name]) if each not in distances]
            distances |= dict.fromkeys(new, distances[name] + 1)
            queue += new
        return distances

    def _condition(self, table: str) -> RowCondition:
        columns = tuple(rule.column for rule in self._rules if rule.table == table)
        below, distances = self._below([table]), self._distances
        # In a circle of keys, only those count that lead nearer to a rule.
        links = [
            link
            for link in self._links[table]
            if self.reaches(link.parent) and (link.parent not in below or distances[link.parent] < distances[table])
        ]
        for marked in (self._roles, self._defaults):
            chosen = tuple(link for link in links if (table, link.column.casefold()) in marked)
            if chosen or (marked is self._roles and any((table, each.casefold()) in marked for each in columns)):
                return RowCondition(columns=columns, links=chosen)
        # The planners, too, take an order's country to be that of its bill-to address.
        usual = [link for link in links if header(link.column).has("usual role")]
        settled = {link.parent for link in usual}
        return RowCondition(columns=columns, links=tuple(k for k in links if k in usual or k.parent not in settled))

    def _fault(self, name: str) -> str | None:
        """Why its condition cannot be applied."""
        table, condition = self._tables.get(name), self.condition(name)
        for column in condition.columns:
            if place_of(table, column) is None:
                return _lost(name, column)
        for link in condition.links:
            if None in (place_of(table, link.column), place_of(self._tables.get(link.parent), link.references)):
                key = f"{shown(link.column)} of {shown(name)} to {shown(link.references)} of {shown(link.parent)}"
                return f"The key from {key} is lost, or is not one column at each end."
            if _source(table) != _source(self._tables.get(link.parent)):
                return f"One of {shown(name)} and {shown(link.parent)} is live, and the other is not in its source."
            if fault := self.fault(link.parent):
                return fault
        return None
