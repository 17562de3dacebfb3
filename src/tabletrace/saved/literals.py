"""Finds the literals of a plan: where each stands, and what it is compared with."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from tabletrace.plans.comparisons import FLIPPED
from tabletrace.plans.errors import StepError
from tabletrace.plans.expressions import SIGNS
from tabletrace.plans.parsing import Node, bare, column_name, function_name, parse
from tabletrace.plans.steps import Derive, Plan
from tabletrace.plans.terms import SourceColumn
from tabletrace.reasoning.step_parts import expressions
from tabletrace.saved.template import Place

_TEXT_TESTS = ("has", "contains", "starts_with", "ends_with")


@dataclass(frozen=True, eq=False)
class Site:
    """One literal."""

    place: Place
    text: str
    role: Literal["compared", "label", "loose"]
    """A label is a result of a CASE."""
    node: Node
    """The literal with its sign and cast."""
    subject: Node | None = None
    """What it is compared with, as it was written."""
    meaning: Node | None = None
    """The same, with a derived column written out."""
    sign: str = ""
    """With the subject on its left: a comparison, `in`, `like`, or the name of a test of text."""

    def _within(self, node: Node | None) -> tuple[int, int | None, int]:
        """Trees are shared between equal expressions, so a node alone does not tell two places apart."""
        return self.place.step, self.place.expression, id(node)

    @property
    def test(self) -> tuple[int, int | None, int]:
        """Equal for the literals of one comparison, such as the members of a list."""
        return self._within(self.node.parent)

    @property
    def clause(self) -> tuple[int, int | None, int]:
        """Equal for literals whose comparisons are joined by AND."""
        node = self.node if self.role == "label" else self.node.parent or self.node
        while self.role != "label" and isinstance(node.parent, exp.And | exp.Paren):
            node = node.parent
        return self._within(node)

    @property
    def case(self) -> Node | None:
        return _case_of(self.node)


def find_sites(plan: Plan) -> list[Site]:
    """In the order in which they were written."""
    sites: list[Site] = []
    derived: dict[str, Node] = {}
    for number, step in enumerate(plan.steps):
        trees = [_parsed(expression) for expression in expressions(step)]
        for position, (expression, tree) in enumerate(zip(expressions(step), trees, strict=True)):
            found = _sites(expression, tree, Place(step=number, expression=position), derived) if tree else ()
            sites += sorted(found, key=lambda site: site.place.start)
        if isinstance(step, Derive) and (tree := trees[0]):
            derived[step.name.casefold()] = _written_out(tree, derived)
    return sites


def column_names(node: Node) -> list[str]:
    return list(dict.fromkeys(column_name(column) for column in node.find_all(exp.Column)))


def column_of(site: Site, columns: Sequence[SourceColumn]) -> SourceColumn | None:
    """The one column of a table that the literal is compared with, perhaps through a function."""
    names = column_names(site.meaning) if site.meaning else []
    wanted = names[0].casefold() if len(names) == 1 else None
    found = [
        c for c in columns if wanted in (c.profile.name.casefold(), f"{c.source.name}.{c.profile.name}".casefold())
    ]
    return found[0] if len(found) == 1 else None


def is_verdict(case: Node) -> bool:
    """Whether a CASE chooses by the figures of earlier steps or of a group, rather than row by row."""
    return any(function_name(call) in ("value", "sum", "count", "avg", "min", "max") for call in case.walk())


def by_case(sites: Sequence[Site]) -> Iterator[list[Site]]:
    groups: dict[tuple[int, int | None, int], list[Site]] = {}
    for site in sites:
        if site.case is not None:
            groups.setdefault((site.place.step, site.place.expression, id(site.case)), []).append(site)
    return iter(groups.values())


def _parsed(expression: str) -> Node | None:
    try:
        return parse(expression)
    except StepError:  # a column's name, which needs no quotes when it is the whole expression
        return None


def _case_of(node: Node) -> Node | None:
    case = node.find_ancestor(exp.Case, exp.If)
    return case.parent if isinstance(case, exp.If) and isinstance(case.parent, exp.Case) else case


def _written_out(subject: Node, derived: Mapping[str, Node]) -> Node:
    subject = bare(subject)
    return derived.get(column_name(subject).casefold(), subject) if isinstance(subject, exp.Column) else subject


def _sites(expression: str, tree: Node, within: Place, derived: Mapping[str, Node]) -> Iterator[Site]:
    for literal in tree.find_all(exp.Literal):
        start, end, text = literal.meta.get("start"), literal.meta.get("end"), literal.name
        if start is None or end is None or literal.find_ancestor(exp.Interval, exp.DataType):
            continue
        # sqlglot makes up some literals, and those have no text of their own.
        if expression[start : end + 1] != ("'" + text.replace("'", "''") + "'" if literal.is_string else text):
            continue
        node: Node = literal
        if isinstance(node.parent, exp.Neg):
            if not expression[:start].rstrip().endswith("-"):
                continue
            node, start, text = node.parent, expression.rindex("-", 0, start), f"-{text}"
        while node.parent and (isinstance(node.parent, exp.Paren | exp.Cast) or function_name(node.parent) == "date"):
            node = node.parent
        place = within.model_copy(update={"start": start, "end": end + 1, "quoted": literal.is_string})
        subject, sign = _comparison(node)
        if subject is not None and subject.find(exp.Column, exp.Anonymous):
            yield Site(place, text, "compared", node, bare(subject), _written_out(subject, derived), sign)
        else:
            yield Site(place, text, "label" if _is_label(node) else "loose", node)


def _comparison(node: Node) -> tuple[Node | None, str]:
    parent = node.parent
    if parent is None:
        return None, ""
    if sign := SIGNS.get(type(parent)):
        sign = {"IS DISTINCT FROM": "<>", "IS NOT DISTINCT FROM": "="}.get(sign, sign)
        return (parent.expression, FLIPPED.get(sign, sign)) if node.arg_key == "this" else (parent.this, sign)
    if isinstance(parent, exp.Between | exp.In | exp.Like | exp.ILike) and node.arg_key != "this":
        return parent.this, {"low": ">=", "high": "<=", "expressions": "in"}.get(node.arg_key or "", "like")
    if (name := function_name(parent)) in _TEXT_TESTS and name and parent.expressions[-1] is node:
        return parent.expressions[0], name
    return None, ""


def _is_label(node: Node) -> bool:
    if not isinstance(node.parent, exp.If | exp.Case) or node.arg_key not in ("true", "false", "default"):
        return False
    if node.is_string:
        return node.name.casefold() not in ("yes", "no", "true", "false", "")
    # In `THEN 1 ELSE 0` the numbers are there to be added up.
    case = _case_of(node)
    return case is not None and is_verdict(case) and node.name != "0" and not case.args.get("default")
