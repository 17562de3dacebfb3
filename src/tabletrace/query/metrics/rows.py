"""A model's rows, with what they are joined to. Joins are gathered as SQL asks for them, and written before a step."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tabletrace.plans.errors import shown, unknown
from tabletrace.plans.sql import quoted, string
from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Join, JoinKey, Select, Step
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.codes import by_codes
from tabletrace.query.metrics.lookups import lookup_of, table_of
from tabletrace.query.metrics.reach import Hop, Item, Root, fineness
from tabletrace.query.metrics.templates import Hole, Reference, Subquery, Template, template
from tabletrace.query.metrics.times import at_grain
from tabletrace.query.metrics.writing import ColumnNames, Writer, column_sql, unbracketed
from tabletrace.semantics.declared import Model
from tabletrace.tables.table import Column, Table


@dataclass(frozen=True)
class Condition:
    """A filter as one root reads it. A hole with no item is a column of the root's table, or a subquery."""

    template: Template
    items: tuple[Item | None, ...]

    @property
    def is_of_time(self) -> bool:
        """Whether it names the root's time and nothing else."""
        return bool(self.items) and all(item and item.kind == "time" for item in self.items)

    @property
    def has_time(self) -> bool:
        return any(item and item.kind == "time" for item in self.items)


@dataclass
class _Joined:
    rows: "Rows"
    name: str
    """Of what it is joined on."""
    keys: list[tuple[str, Any, str]]
    """SQL on the left, a comparison, and SQL on the right."""
    columns: dict[str, str] = field(default_factory=dict)
    """Their names, by their SQL on the right."""


class Rows:
    def __init__(self, writer: Writer, state: str, names: Iterable[str], table: Table | None = None) -> None:
        self.writer, self.state, self.names = writer, state, ColumnNames(names)
        self._declared = writer.reach.declared
        self._table = table
        self._columns = {column.name.casefold(): column for column in table.columns} if table else {}
        self.root: Root | None = None
        self.known: dict[Item, str] = {}
        """The SQL of the items that the state can already give."""
        self._time: str | None = None
        self._is_looked_up = False
        self._is_whole = True
        """Whether it still has each row of its table once."""
        self._pending: dict[object, _Joined] = {}

    @classmethod
    def of_table(cls, writer: Writer, name: str) -> "Rows":
        table = writer.table(name)
        return cls(writer, table.name, (column.name for column in table.columns), table)

    @classmethod
    def of(cls, writer: Writer, root: Root) -> "Rows":
        rows = cls.of_table(writer, writer.reach.declared.models[root.model].table or root.model)
        rows.root = root
        return rows

    @property
    def _model(self) -> Model:
        assert self.root
        return self._declared.models[self.root.model]

    def time(self) -> str:
        """The time by which its measures are dated."""
        if self._time is None:
            assert self.root
            self.writer.reach.grain_of(self.root)
            self._time = self._dimension(self.root.time or "")
        return self._time

    def redate(self, time: str) -> None:
        self._time = time
        self.known = {item: sql for item, sql in self.known.items() if item.kind != "time"}

    def sql(self, item: Item) -> str:
        if item not in self.known:
            self.known[item] = self._item(item)
        return self.known[item]

    def expression(self, text: str, *, is_time: bool = False) -> str:
        """SQL on the columns of its table."""
        found = template(text)
        sql = found.filled(lambda hole: self._hole(hole, is_time), as_sql=self._is_delicate(found, found.holes))
        if found.has_window and not self._is_whole:
            raise QueryError(f"the window in {shown(text)} needs all of its table's rows, and here there are others")
        return quoted(self.column(sql, "window")) if found.has_window else sql

    def condition(self, condition: Condition) -> str:
        found, items = condition.template, condition.items
        if found.has_window:
            raise QueryError("a filter cannot hold a window; declare it as a dimension")
        sqls = {h: self.sql(item) if item else self._hole(h) for h, item in zip(found.holes, items, strict=True)}
        columns = [hole for hole, item in zip(found.holes, items, strict=True) if not item]
        is_delicate = any(item and (item.grain or item.metric) for item in items) or self._is_delicate(found, columns)
        return by_codes(found.filled(sqls.__getitem__, as_sql=is_delicate))

    def then(self, step: Step) -> str:
        self.join_pending()
        self._is_whole &= isinstance(step, Derive) or (isinstance(step, Join) and step.kind == "left")
        self.state = self.writer.add(step, self.state)
        return self.state

    def keep(self, tests: Sequence[str]) -> None:
        if tests := list(dict.fromkeys(tests)):
            self.then(Filter(condition=" AND ".join(tests) if tests[1:] else unbracketed(tests[0])))

    def column(self, sql: str, name: str) -> str:
        """The name of a column that holds the SQL, derived now if it has to be."""
        if (own := sql[1:-1].replace('""', '"')) and sql == quoted(own):
            return own
        self.then(Derive(name=(name := self.names.fresh(name)), expression=unbracketed(sql)))
        return name

    def join_pending(self) -> None:
        pending, self._pending = self._pending, {}
        for joined in pending.values():
            on = []
            for left, comparison, right in joined.keys:
                name = self._named(joined, right, f"{joined.name} key")
                on.append(JoinKey(left=self.column(left, f"own {joined.name} key"), right=name, comparison=comparison))
            state = joined.rows.then(Select(columns=[column_sql(sql, name) for sql, name in joined.columns.items()]))
            self.then(Join(right=state, on=on, kind="left"))

    def _named(self, joined: _Joined, sql: str, name: str) -> str:
        if sql not in joined.columns:
            joined.columns[sql] = self.names.fresh(name)
        return joined.columns[sql]

    def _item(self, item: Item) -> str:
        if item.metric:
            entity = Reference((item.name,), "entity")
            key = self.sql(replace(item, metric=None))
            state = self.writer.grouped(self.writer, item.metric, entity)
            joined = _Joined(
                Rows(self.writer, state, [item.name, item.metric]), item.name, [(key, "=", quoted(item.name))]
            )
            return quoted(self._named(self._pending.setdefault(item, joined), quoted(item.metric), item.metric))
        if item.path:
            joined = self._hop(item.path)
            name = "__".join(filter(None, (*(hop.entity for hop in item.path), item.name, item.grain)))
            return quoted(self._named(joined, joined.rows.sql(replace(item, path=item.path[1:])), name))
        if item.kind == "entity":
            return self.expression(self._model.entities[item.name].expr or quoted(item.name))
        value = self.time() if item.kind == "time" else self._dimension(item.name)
        return self._at_grain(value, item.grain) if item.grain else value

    def _dimension(self, name: str) -> str:
        dimension = self._model.dimensions[name]
        return self.expression(dimension.expr or quoted(name), is_time=bool(dimension.grain))

    def _at_grain(self, time: str, grain: str) -> str:
        if not (spine := self.writer.reach.spine_grains.get(grain)):
            return at_grain(time, grain, self._declared)
        days = Rows.of_table(self.writer, spine.table)
        day, value = (days.expression(quoted(name)) for name in (spine.column, spine.grains[grain]))
        if not self.root and self._table is days._table and time == day:
            return value
        ends = [at_grain(each, spine.grain, self._declared) for each in (time, day)]
        joined = self._pending.setdefault((spine.table, time), _Joined(days, spine.grain, [(ends[0], "=", ends[1])]))
        return quoted(self._named(joined, value, grain))

    def _hop(self, path: tuple[Hop, ...]) -> _Joined:
        """The join to the first model of a path. Rows of a slowly changing dimension on it are those valid then."""
        assert self.root
        models, hop = self._declared.models, path[0]
        dated = next((path[: place + 1] for place, each in enumerate(path) if models[each.model].validity), None)
        entity = Item("entity", hop.entity)
        theirs = Rows.of(self.writer, Root(hop.model))
        theirs._is_looked_up = True
        keys: list[tuple[str, Any, str]] = [(self.sql(entity), "=", theirs.sql(entity))]
        for name, dimension in self._model.dimensions.items():
            if dimension.is_partition and (other := theirs._model.dimensions.get(name)) and other.is_partition:
                mine, its = (Item("dimension", name, grain=each.grain) for each in (dimension, other))
                keys.append((self.sql(mine), "=", theirs.sql(its)))
        if dated and not self._is_looked_up:
            model = models[dated[-1].model]
            bounds = [
                Item("dimension", n, dated[1:], model.dimensions[n].grain)
                for n in map(model.validity.__getitem__, ("start", "end"))
            ]
            grain = self.writer.reach.spine_grain_of(self.root)
            now, start, end = self.sql(Item("time", grain=grain)), *map(theirs.sql, bounds)
            if min(map(fineness, (grain, *(bound.grain for bound in bounds)))) < fineness("day"):
                now, start, end = (f"CAST({each} AS TIMESTAMP)" for each in (now, start, end))
            keys += [(now, ">=", start), (now, "<", f"coalesce({end}, DATE '9999-12-31')")]
        return self._joining(theirs, hop.entity, keys, dated)

    def _joining(self, rows: "Rows", name: str, keys: list[tuple[str, Any, str]], apart: object = None) -> _Joined:
        """One join serves all that is read from one table by one key."""
        joined = self._pending.setdefault((rows.state, tuple(keys), apart), _Joined(rows, name, keys))
        if rows.root and rows.root != joined.rows.root:
            if joined.rows.root:
                return self._joining(rows, name, keys, (apart, rows.root))
            joined.rows.root, joined.rows._is_looked_up = rows.root, True
        return joined

    def _find(self, name: str) -> Column:
        if name.casefold() not in self._columns:
            missing = unknown("column", name, (column.name for column in self._columns.values()))
            raise QueryError(f"{self._table.name if self._table else self.state} has {missing.message}")
        return self._columns[name.casefold()]

    def _is_delicate(self, found: Template, holes: Iterable[Hole]) -> bool:
        said = self._table.definitions.columns if self._table else {}
        percentages = {name.casefold() for name, each in said.items() if each.unit == "%"}
        return any(
            column.unit == "%"
            or column.name.casefold() in percentages
            or bool(column.grain)
            or (column.type == "datetime" and found.compares)
            for column in (self._find(hole) for hole in holes if isinstance(hole, str))
        )

    def _hole(self, hole: Hole, is_time: bool = False) -> str:
        if isinstance(hole, Reference):
            raise QueryError("Jinja may stand in a filter, and not in an expression")
        if isinstance(hole, Subquery):
            return self._looked_up(hole.sql, is_time)
        column, declared = self._find(hole), self._declared
        if is_time and column.type == "datetime" and declared.time_zone and declared.shifts_times:
            return f"in_zone({quoted(column.name)}, {string(declared.stored_time_zone)}, {string(declared.time_zone)})"
        return quoted(column.name)

    def _looked_up(self, sql: str, is_time: bool) -> str:
        theirs = Rows.of_table(self.writer, table_of(sql))
        label = f"{theirs.state} value"
        lookup = lookup_of(sql, tuple(theirs._columns))
        value = theirs.expression(lookup.value, is_time=is_time)
        keys = [(self.expression(mine), "=", theirs.expression(its)) for mine, its in lookup.keys]
        theirs.keep([theirs.expression(each) for each in lookup.conditions])
        if lookup.aggregate:
            names = [f"key {number}" for number in range(1, len(keys) + 1)]
            columns = [column_sql(key[2], name) for key, name in zip(keys, names, strict=True)]
            theirs.then(Group(keys=columns, aggregates=[Aggregate(name="value", expression=value)]))
            keys, value = [(key[0], "=", quoted(name)) for key, name in zip(keys, names, strict=True)], '"value"'
        if not keys:
            return f"value({theirs.then(Select(columns=[column_sql(value, label)]))})"
        found = quoted(self._named(self._joining(theirs, table_of(sql), keys), value, label))
        return f"coalesce({found}, 0)" if lookup.aggregate in ("count", "count_if") else found
