"""A declared model as the definitions of each of its tables, for the planners that read those."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from sqlglot import exp

from tabletrace.plans.definitions import find_misfits
from tabletrace.plans.parsing import bare
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.aggregations import aggregate_sql
from tabletrace.query.metrics.codes import labels_in
from tabletrace.query.metrics.compiling import new_writer
from tabletrace.query.metrics.formulas import Calculated, Formula, Formulas, Measured, measured_in
from tabletrace.query.metrics.reach import Reach
from tabletrace.query.metrics.rows import Rows
from tabletrace.query.metrics.templates import parsed, template
from tabletrace.query.metrics.writing import Writer, find_table, unbracketed
from tabletrace.semantics import declared
from tabletrace.semantics.declared import DeclaredModel, Described, Model
from tabletrace.tables.definitions import ColumnDefinition, Definitions, Key, Measure
from tabletrace.tables.table import Column, Table


def spoken(name: str) -> str:
    return name.replace("_", " ")


def names_of(name: str, described: Described) -> list[str]:
    """All that it is called."""
    names = filter(None, (spoken(name), described.label, *described.synonyms))
    return list({each.casefold(): each for each in names}.values())


def measure_name(metric: str, table: Table) -> str:
    """What a metric is called among a table's measures, which cannot share a name with a column."""
    is_taken = any(column.name.casefold() == spoken(metric) for column in table.columns)
    return spoken(metric) + " metric" * is_taken


def column_named(table: Table, name: str, expr: str | None) -> Column | None:
    """The column that is the whole of an expression."""
    wanted = (template(expr).name if expr else name) or ""
    return next((column for column in table.columns if column.name.casefold() == wanted.casefold()), None)


def scaled_column(table: Table, name: str, measure: declared.Measure) -> tuple[Column, float] | None:
    """For a measure that is a column, or a column times or over a number."""
    if column := column_named(table, name, measure.expr):
        return column, 1
    node = bare(parsed(measure.expr)) if measure.expr else None
    if isinstance(node, exp.Div | exp.Mul) and isinstance(node.this, exp.Column) and node.expression.is_number:
        factor = Decimal(node.expression.to_py())
        if factor > 0 and (column := column_named(table, node.this.name, None)):
            return column, float(1 / factor if isinstance(node, exp.Div) else factor)
    return None


@dataclass(frozen=True)
class Link:
    """An entity of a model that is a column, and the column of the table that it leads to."""

    model: str
    entity: str
    column: str
    parent: str
    """A model."""
    references: str


def models_by_table(model: DeclaredModel, tables: Sequence[Table]) -> dict[str, Table]:
    """The table of each model that has one among these."""
    found = {}
    for name, each in model.models.items():
        with suppress(QueryError):
            found[name] = find_table(tables, each.table or name)
    return found


def links_of(reach: Reach, name: str, homes: dict[str, Table]) -> list[Link]:
    """The joins that are on one column alone, the default roles first."""
    models, links = reach.declared.models, []
    for [hop] in (path for path in reach.paths(name) if len(path) == 1 and path[0].model in homes):
        ends = [column_named(homes[m], hop.entity, models[m].entities[hop.entity].expr) for m in (name, hop.model)]
        partitions = [{n for n, each in models[m].dimensions.items() if each.is_partition} for m in (name, hop.model)]
        if ends[0] and ends[1] and not models[hop.model].validity and not partitions[0] & partitions[1]:
            links.append(Link(name, hop.entity, ends[0].name, hop.model, ends[1].name))
    return sorted(links, key=lambda link: not models[name].entities[link.entity].default)


def defined_tables(model: DeclaredModel, tables: Sequence[Table]) -> list[Table]:
    """The tables, with what the model says of each laid over its own definitions."""
    reach, homes = Reach(model), models_by_table(model, tables)
    roles: dict[str, list[str]] = {}
    for name, table in homes.items():
        roles.setdefault(table.name, []).append(name)
    measures: dict[str, list[Measure]] = {}
    for name in model.metrics:
        with suppress(QueryError):
            home, measure = _as_measure(new_writer(reach, tables), name, homes)
            measures.setdefault(home.name, []).append(measure)
    return [
        replace(
            table,
            definitions=_definitions(reach, table, roles.get(table.name, []), homes, measures.get(table.name, [])),
        )
        for table in tables
    ]


def _as_measure(writer: Writer, name: str, homes: dict[str, Table]) -> tuple[Table, Measure]:
    """Raises QueryError unless the rows of one table give the metric exactly, whatever they are grouped by."""
    formula, metric = Formulas(writer).of(name), writer.reach.declared.metrics[name]
    root, *others = {each.aggregation.root for each in measured_in(formula)}
    if others:
        raise QueryError("it measures several tables, or goes by several dates")
    rows = Rows.of(writer, root)

    def sql(part: Formula) -> str:
        if isinstance(part, Calculated):
            inputs = dict(part.inputs)
            return part.template.filled(lambda hole: sql(inputs[str(hole).lower()]))
        if not isinstance(part, Measured) or not (it := part.aggregation).is_plain({}):
            raise QueryError("it needs more than one pass over the rows")
        only = " AND ".join(dict.fromkeys(map(rows.condition, it.conditions)))
        total = aggregate_sql(it.measure, rows.expression(it.measure.expr or ""), only)
        return total if it.fill is None else f"coalesce({total}, {it.fill})"

    expression = unbracketed(sql(formula))
    rows.join_pending()
    if writer.steps:
        raise QueryError("it reads other tables")
    own = measure_name(name, homes[root.model])
    synonyms = [each for each in names_of(name, metric) if each.casefold() != own]
    return homes[root.model], Measure(
        name=own, expression=expression, description=metric.description, synonyms=synonyms, unit=metric.unit
    )


def _definitions(
    reach: Reach, table: Table, roles: list[str], homes: dict[str, Table], measures: list[Measure]
) -> Definitions:
    model, own = reach.declared, table.definitions
    columns = _Columns(table)
    keys: dict[tuple[str, str], Key] = {}
    for name in roles:
        columns.read(model, model.models[name], is_shared=len(roles) > 1)
        for link in links_of(reach, name, homes):
            if (parent := homes[link.parent]) is not table:
                key = Key(column=link.column, table=parent.name, references=link.references)
                keys.setdefault((link.column, parent.name), key)
    said: dict[str, Any] = {"fiscal_year_start": model.fiscal_year_start}
    if len(roles) == 1:
        only = model.models[roles[0]]
        said |= {"description": only.description, "synonyms": [*names_of(roles[0], only), *own.synonyms]}
    dates = [date_column(table, model.models[name], model.models[name].time) for name in roles]
    said["default_date_column"] = next(filter(None, dates), None)
    found = Definitions(columns=columns.definitions(), measures=measures, keys=list(keys.values()), **said).over(own)
    misfits = [misfit.entry for misfit in find_misfits(table, found) if misfit.field in ("columns", "measures")]
    kept = {name: each for name, each in found.columns.items() if each not in misfits}
    return found.model_copy(
        update={"columns": kept, "measures": [each for each in found.measures if each not in misfits]}
    ).over(own)


def date_column(table: Table, model: Model, name: str | None) -> str | None:
    """The column of a time dimension that is one, or is only cut to its day."""
    if not name or name not in model.dimensions:
        return None
    node = bare(parsed(model.dimensions[name].expr or f'"{name}"'))
    while isinstance(node, exp.Cast) or (
        isinstance(node, exp.Anonymous) and node.name.lower() in ("date", "date_trunc")
    ):
        node = node.this if isinstance(node, exp.Cast) else node.expressions[-1]
    column = column_named(table, node.name, None) if isinstance(node, exp.Column) else None
    return column.name if column and column.type in ("date", "datetime") else None


class _Columns:
    """What the models of one table say about its columns."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._said: dict[str, dict[str, Any]] = {}

    def definitions(self) -> dict[str, ColumnDefinition]:
        own = {name.casefold(): each for name, each in self._table.definitions.columns.items()}
        merged = {}
        for name, said in self._said.items():
            before = own.get(name.casefold(), ColumnDefinition())
            synonyms = {each.casefold(): each for each in (*said.get("synonyms", ()), *before.synonyms)}
            synonyms.pop(name.casefold(), None)
            merged[name] = before.model_copy(update=said | {"synonyms": list(synonyms.values())})
        return merged

    def _say(self, column: str, synonyms: Sequence[str] = (), **facts: object) -> None:
        said = self._said.setdefault(column, {})
        said["synonyms"] = [*said.get("synonyms", ()), *synonyms]
        for fact, value in facts.items():
            if value is not None:
                said.setdefault(fact, value)

    def read(self, whole: DeclaredModel, model: Model, *, is_shared: bool) -> None:
        """The labels of a table that has several roles would name only one of them."""
        for name, entity in model.entities.items():
            if column := column_named(self._table, name, entity.expr):
                names = names_of(name, entity) if entity.type == "foreign" else []
                self._say(column.name, names, is_measure=False, description=entity.description)
        for name, dimension in model.dimensions.items():
            column, labels = column_named(self._table, name, dimension.expr), None
            if not column and (coded := self._labels(dimension.expr)):
                column, labels = coded
            if found := column.name if column else dimension.grain and date_column(self._table, model, name):
                names = [spoken(name), *dimension.synonyms] if is_shared else names_of(name, dimension)
                self._say(found, names, description=dimension.description, labels=labels)
        for name, measure in model.measures.items():
            if measure.agg not in ("count", "count_distinct", "sum_boolean"):
                self._measure(whole, model, name, measure)

    def _measure(self, whole: DeclaredModel, model: Model, name: str, measure: declared.Measure) -> None:
        if not (scaled := scaled_column(self._table, name, measure)):
            return
        column, scale = scaled
        metrics = {n: m for n, m in whole.metrics.items() if isinstance(m, declared.SimpleMetric) and m.measure == name}
        unit = next((metric.unit for metric in metrics.values() if metric.unit), None)
        facts: dict[str, object] = {"is_measure": True, "unit": unit, "scale": scale if unit or scale != 1 else None}
        names = names_of(name, measure)
        if measure.snapshot and (date := date_column(self._table, model, measure.snapshot.dimension)):
            per = [column_named(self._table, each, model.entities[each].expr) for each in measure.snapshot.per]
            facts |= {"additivity": "snapshot", "date": date, "is_opening": measure.snapshot.choice == "min"}
            facts["per"] = [each.name for each in per if each] or False
            names += [each for n, metric in metrics.items() if not metric.filter for each in names_of(n, metric)]
        elif measure.agg == "sum" and not measure.snapshot:
            facts["additivity"] = "additive"
        self._say(column.name, names, description=measure.description, **facts)

    def _labels(self, expr: str | None) -> tuple[Column, dict[str, str]] | None:
        """Only where each code has a label of its own."""
        if not expr or not (coded := labels_in(parsed(expr))) or len(set(coded[1].values())) < len(coded[1]):
            return None
        return (column, coded[1]) if (column := column_named(self._table, coded[0].name, None)) else None
