"""A plan's expressions as nodes, for the plans that no query stands for."""

from collections.abc import Mapping, Sequence

from tabletrace.plans.errors import StepError
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Join, Plan, Step
from tabletrace.query import tree
from tabletrace.query.building import call
from tabletrace.query.parsing import Parser
from tabletrace.query.sql import sql_of
from tabletrace.reasoning.step_parts import expressions, rewrite_expressions
from tabletrace.tables.table import Table


def nodes_of(plan: Plan, tables: Sequence[Table]) -> tuple[tree.Expression, ...]:
    """In the order of the steps."""
    columns = {c.name.lower(): (tree.Column(t.name, c.name), c.type) for t in reversed(tables) for c in t.columns}
    dates = [column for column, kind in columns.values() if kind in ("date", "datetime")]
    measures = {m.name.lower(): tree.Metric(t.name, m.name) for t in tables for m in t.definitions.measures}

    def column(name: str) -> tree.Expression:
        key = name.lower()
        return columns[key][0] if key in columns else measures.get(key, tree.Column("", name))

    def parsed(sql: str) -> tree.Expression:
        try:
            return Parser(column, lambda *names: call("value", *filter(None, names)), dates.__contains__).expression(
                sql
            )
        except StepError:  # a column's name, which needs no quotes when it is the whole expression
            return column(sql.strip())

    return tuple(parsed(sql) for step in plan.steps for sql in expressions(step))


def with_nodes(plan: Plan, nodes: Sequence[tree.Expression]) -> Plan:
    def resolve(node: tree.Expression) -> str | None:
        return quoted(node.name) if isinstance(node, tree.Column | tree.Metric) else None

    written = (sql_of(node, lambda part: "_row" if part == tree.RowNumber() else resolve(part)) for node in nodes)
    return Plan(steps=[rewrite_expressions(step, lambda _: next(written)) for step in plan.steps])


def on_tables(plan: Plan, names: Mapping[str, str], first: str) -> Plan:
    """The plan with its tables under their present names. `first` is what a first step reads by default."""
    present = {old.lower(): new for old, new in names.items()}
    steps: list[Step] = []
    for step in plan.steps:
        source = step.source or (None if steps else first)
        changes = {"source": source and present.get(source.lower(), source)}
        if isinstance(step, Join):
            changes["right"] = present.get(step.right.lower(), step.right)
        steps.append(step.model_copy(update=changes))
    return Plan(steps=steps)
