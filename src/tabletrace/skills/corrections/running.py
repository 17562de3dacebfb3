"""What plans and queries give, with no evidence or explanation. Blocking."""

from itertools import islice

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Plan
from tabletrace.query.compiling import compile_query
from tabletrace.query.errors import QueryError
from tabletrace.query.lifting import lift
from tabletrace.query.tree import Query
from tabletrace.semantics.model import SemanticModel
from tabletrace.skills.corrections.correction import MOST_VALUES
from tabletrace.skills.corrections.target import Target


def values_of(run: Run, model: SemanticModel, asked: Plan | Query, most: int = MOST_VALUES) -> list[object]:
    """Its first values; none if it is refused."""
    try:
        plan = compile_query(asked, model).plan if isinstance(asked, Query) else asked
        rows = list(islice(run.rows(plan), most + 1))
    except (QueryError, StepError):
        return []
    # A ranking's table has the figure that ranked it, which is no part of its values.
    beside = len(getattr(plan.steps[-1], "beside", ()))
    rows = [row[: len(row) - beside] for row in rows]
    return [cell for row in rows for cell in row if cell is not None or len(row) > 1]


def faithful_query(run: Run, model: SemanticModel, plan: Plan) -> Query | None:
    """The plan's query, if that gives the same. A plan may add up a balance, say, which a query reads on one date."""
    try:
        query = lift(plan, model)
    except QueryError:
        return None
    return query if give_the_same(run, model, plan, query) else None


def give_the_same(run: Run, model: SemanticModel, one: Plan | Query, other: Plan | Query) -> bool:
    values = values_of(run, model, one)
    return bool(values) and Target(values).distance(values_of(run, model, other)) == 0
