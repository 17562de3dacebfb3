"""The SQL of outlines. A column goes by a number, since its name depends on a plan's joins."""

import re
from collections.abc import Callable, Sequence
from typing import TypeGuard

from sqlglot import exp

from tabletrace.follow_ups.outline import Outline, Part
from tabletrace.follow_ups.scaffold import COLUMN_MARK
from tabletrace.plans.parsing import Node, bare, column_name, function_name, parse
from tabletrace.views.fields import Attribute, Field
from tabletrace.views.joined import JoinedView
from tabletrace.views.profile import Profile

GROUP_FIGURE = '"x"'
"""The figure of a group, in a test or a summary."""
STATISTICS = {"sum": "total", "avg": "average", "median": "median", "min": "lowest", "max": "highest"} | {
    "stddev_samp": "standard deviation of"
}

_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def text_of(node: Node) -> str:
    def plain(part: Node) -> Node:
        is_day = isinstance(part, exp.Cast) and part.this.is_string and _DAY.fullmatch(part.name)
        return exp.Var(this=f"DATE '{part.name}'") if is_day and part.is_type("date") else part

    return node.transform(plain).sql(dialect="duckdb", normalize_functions=False, comments=False)


def renamed(sql: str, rename: Callable[[str], str]) -> str:
    """The SQL with other text in the place of each column."""
    return text_of(parse(sql).transform(lambda n: exp.Var(this=rename(column_name(n))) if is_column(n) else n))


def is_column(node: Node) -> TypeGuard[exp.Column]:
    return isinstance(node, exp.Column) and not node.is_star


def conjuncts(node: Node) -> list[str]:
    node = bare(node)
    return [*conjuncts(node.this), *conjuncts(node.expression)] if isinstance(node, exp.And) else [text_of(node)]


def all_of(tests: Sequence[str]) -> str:
    return " AND ".join(f"({test})" if len(tests) > 1 and isinstance(parse(test), exp.Or) else test for test in tests)


def statistic_of(figure: Part) -> tuple[str, str] | None:
    """The function and operand of a plain figure such as `sum(price)`, rounded or not."""
    node = bare(parse(figure.sql))
    node = bare(node.expressions[0]) if function_name(node) == "round" else node
    name = function_name(node)
    return (name, text_of(node.expressions[0])) if name in STATISTICS and len(node.expressions) == 1 else None


def is_count(figure: Part) -> bool:
    return function_name(bare(parse(figure.sql))) == "count"


class Formulas:
    """Numbers the columns of some frames ("c3"), and the single values that other outlines compute ("v0")."""

    def __init__(self, views: Sequence[JoinedView]) -> None:
        self.views = views
        profiles = dict.fromkeys(attribute.profile for view in views for attribute in view.attributes)
        self.profiles = {f"c{place}": profile for place, profile in enumerate(profiles)}
        self._names = {profile: name for name, profile in self.profiles.items()}
        self.values: dict[str, Outline] = {}

    def column(self, profile: Profile) -> Part:
        return Part(profile.name, f'"{self._names[profile]}"')

    def value(self, outline: Outline) -> str:
        name = next((name for name, known in self.values.items() if known == outline), f"v{len(self.values)}")
        self.values[name] = outline
        return f'"{name}"'

    def adopted(self, sql: str, view: JoinedView) -> str:
        """The built-in planner's SQL as an outline's."""
        return text_of(parse(COLUMN_MARK.sub(lambda m: self.column(view.attributes[int(m[1])].profile).sql, sql)))

    def part(self, field: Field, view: JoinedView) -> Part:
        return Part(field.name, self.adopted(field.sql, view), field.unit)

    def columns_in(self, *sqls: str) -> set[Profile]:
        return {self.profiles[name] for name in _names_in(sqls) if name in self.profiles}

    def values_in(self, *sqls: str) -> list[Outline]:
        return [self.values[name] for name in _names_in(sqls) if name in self.values]

    def with_values(self, sql: str, edit: Callable[[Outline], Outline]) -> str:
        """The SQL with each of its values edited."""
        return renamed(sql, lambda name: self.value(edit(self.values[name])) if name in self.values else f'"{name}"')

    def is_contrast(self, outline: Outline) -> bool:
        """Whether it only sets the values of other outlines against each other."""
        sqls = [figure.sql for figure in outline.figures]
        counts = any(function_name(node) == "count" for sql in sqls for node in parse(sql).walk())
        return bool(self.values_in(*sqls)) and not (self.columns_in(*sqls) or counts or outline.keys)

    def name_of(self, sql: str) -> str:
        return renamed(sql, lambda name: self.profiles[name].name if name in self.profiles else name)


def attribute_in(view: JoinedView, profile: Profile) -> Attribute | None:
    return next((attribute for attribute in view.attributes if attribute.profile is profile), None)


def _names_in(sqls: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(column_name(node) for sql in sqls for node in parse(sql).find_all(exp.Column)))
