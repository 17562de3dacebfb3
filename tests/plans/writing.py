"""Short ways to write steps."""

from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Join, JoinKey, Order, Rank, Select


def where(condition, source=None):
    return Filter(condition=condition, source=source)


def derive(name, expression, **more):
    return Derive(name=name, expression=expression, **more)


def select(*columns, **more):
    return Select(columns=list(columns), **more)


def group(*expressions, by=(), source=None):
    """The figures are called x, x2, x3 and so on."""
    aggregates = [Aggregate(name=f"x{n + 1 if n else ''}", expression=each) for n, each in enumerate(expressions)]
    return Group(keys=list(by), aggregates=aggregates, source=source)


def top(expression, limit=1, offset=0, descending=True, **more):
    return Rank(by=[Order(expression=expression, descending=descending)], limit=limit, offset=offset, **more)


def join(right, left_key, right_key=None, kind="inner", source=None):
    return Join(right=right, on=[JoinKey(left=left_key, right=right_key or left_key)], kind=kind, source=source)
