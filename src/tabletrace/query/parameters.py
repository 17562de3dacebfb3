"""The literals of a query: finding them, putting parameters in their place, and giving those their values."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, Literal, TypeVar

from tabletrace.lexicon.calendar import ANY_YEAR, add_months
from tabletrace.plans.comparisons import FLIPPED
from tabletrace.query import tree
from tabletrace.query.building import call, value
from tabletrace.query.periods import RelativeDay
from tabletrace.query.walking import children, rewritten

_T = TypeVar("_T")
_UNQUOTED = {
    "number": re.compile(r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"),
    "boolean": re.compile("true|false"),
}
_TEXT_TESTS = ("has", "contains", "starts_with", "ends_with")
_OPAQUE_TESTS = {
    **{"x0 LIKE x1": "like", "x0 ILIKE x1": "ilike"},
    **{"x0 IS DISTINCT FROM x1": "<>", "x0 IS NOT DISTINCT FROM x1": "="},
}


@dataclass(frozen=True, eq=False)
class Site:
    """Where a literal stands. Nodes are told apart by identity, so the tree must share none."""

    node: tree.Value | tree.Today | tree.During
    literal: tree.Value
    role: Literal["compared", "label", "loose"]
    """A label is a result of a `Case` or of a choice."""
    parent: Any
    clause: object
    """The same for literals whose comparisons are joined by AND."""
    choice: tree.Case | tree.Comparison | None
    subject: tree.Expression | None = None
    """What it is compared with."""
    meaning: tree.Expression | None = None
    """The same, with a column that an earlier step makes written out."""
    sign: str = ""
    """With the subject on its left: a comparison, `in`, `like`, or the name of a test of text."""
    rule: RelativeDay | None = None

    @property
    def text(self) -> str:
        return self.literal.text


def find_sites(root: object, derived: Mapping[str, tree.Expression]) -> list[Site]:
    """In the order of the tree. `derived` has the columns that earlier steps make, by their names in lower case."""
    sites = []
    for site, query in _walk(root, None, root, None, None):
        subject, meaning = site.subject, site.subject
        if isinstance(subject, tree.Column):
            meaning = derived.get(subject.name.casefold(), subject)
        for place, measure in enumerate(query.measures if query else ()):
            if subject == measure.expression or (place == 0 and subject == tree.Measured()):
                subject, meaning = tree.Column("", measure.name), measure.expression
        # A query has one form for equality and for a list.
        is_equality = query and site.sign == "in" and len(site.parent.values) == 1
        sites.append(replace(site, subject=subject, meaning=meaning, sign="=" if is_equality else site.sign))
    return sites


def _walk(node: Any, parent: Any, clause: object, choice: Any, query: Any) -> Iterator[tuple[Site, tree.Query | None]]:
    if isinstance(node, tuple | tree.Output | tree.Branch):
        for child in children(node):
            yield from _walk(child, parent, clause, choice, query)
    elif literal := _bare_literal(node):
        subject, sign = _comparison(node, parent)
        is_today = isinstance(literal, tree.Today)
        plain = value(literal.day) if isinstance(literal, tree.Today) else literal
        site = Site(literal, plain, "loose", parent, clause, choice, rule=RelativeDay("day") if is_today else None)
        if subject and not _bare_literal(subject):
            site = replace(site, role="compared", subject=subject, sign=sign)
        elif parent is choice and _is_a_label(plain, choice):
            site = replace(site, role="label", clause=literal)
        yield site, query
    else:
        clause = clause if isinstance(parent, tree.AllOf | tree.Query) else node
        choice = node if isinstance(node, tree.Case | tree.Comparison) else choice
        query = node if isinstance(node, tree.Query) else query
        if isinstance(node, tree.During):
            yield from ((site, query) for site in _ends(node, clause, choice))
        for child in children(node):
            yield from _walk(child, node, clause, choice, query)


def _bare_literal(node: object) -> tree.Value | tree.Today | None:
    """The literal, within any cast."""
    match node:
        case tree.Call("date", (inner,)):
            return _bare_literal(inner)
        case tree.Opaque(sql, (named,)) if sql.startswith("CAST(x0 AS "):
            return _bare_literal(named.expression)
    return node if isinstance(node, tree.Value | tree.Today) else None


def _comparison(node: object, parent: object) -> tuple[tree.Expression | None, str]:
    match parent:
        case tree.Compare(sign, left, right):
            return (left, sign) if node is right else (right, FLIPPED.get(sign, sign))
        case tree.OneOf(subject):
            return subject, "in"
        case tree.Between(subject, low):
            return subject, ">=" if node is low else "<="
        case tree.Call(function, (subject, _)) if function in _TEXT_TESTS:
            return subject, function
        case tree.Opaque(sql, (named, _)) if sql in _OPAQUE_TESTS:
            return named.expression, _OPAQUE_TESTS[sql]
    return None, ""


def is_a_verdict(choice: object) -> bool:
    """Whether it chooses by the measures of groups or of earlier steps, rather than row by row."""
    match choice:
        case tree.Comparison() | tree.Aggregate() | tree.Scalar() | tree.Measured() | tree.Call("value"):
            return True
    return any(map(is_a_verdict, children(choice)))


def _is_a_label(literal: tree.Value, choice: tree.Case | tree.Comparison | None) -> bool:
    if choice is None or literal.type != "number":
        return choice is not None and literal.text.casefold() not in ("yes", "no", "true", "false", "")
    # In `THEN 1 ELSE 0` the numbers are there to be added up.
    return is_a_verdict(choice) and literal.text != "0" and not getattr(choice, "otherwise", None)


def _ends(test: tree.During, clause: object, choice: Any) -> Iterator[Site]:
    """The days of a period or, where it has no year, its months."""
    period, subject = test.period, test.subject
    if not period.has_year and not (period.months and (subject := call("month", subject))):
        return
    days = ((period.first, period.first_rule), (period.last, period.last_rule))
    ends = [(value(day if period.has_year else day.month) if day else None, rule) for day, rule in days]
    for sign, (literal, rule) in zip(("=",) if ends[0] == ends[1] else (">=", "<="), ends, strict=False):
        if literal:
            yield Site(test, literal, "compared", test, clause, choice, subject, sign=sign, rule=rule)


def with_parameters(root: _T, marks: Mapping[Site, tree.Parameter], limits: Mapping[tree.Top, str]) -> _T:
    """With parameters at some of the sites that were found in it, and for the limits of some rankings."""
    at = {(id(site.node), site.sign if site.node is site.parent else ""): mark for site, mark in marks.items()}

    def marked(node: Any) -> object:
        match node:
            case tree.During(subject, period):
                first, last = (at.get((id(node), sign)) or at.get((id(node), "=")) for sign in (">=", "<="))
                return tree.During(rewritten(subject, marked), period, (first, last))
            case tree.OneOf(subject, values) if (mark := at.get((id(values[0]), ""))) and mark.many:
                return tree.OneOf(rewritten(subject, marked), (mark,))
            case tree.Top(by) if node in limits:
                return replace(node, by=rewritten(by, marked), parameter=tree.Parameter(limits[node], "number"))
        return at.get((id(node), ""))

    return rewritten(root, marked)


def literals_of(parameter: tree.Parameter, texts: Sequence[str], today: date) -> tuple[tree.Expression, ...]:
    """Only what is plainly a number or a truth goes without quotes, whatever stood there before."""

    def literal(text: str) -> tree.Expression:
        if parameter.type == "today":
            return tree.Today(today) if text == str(today) else tree.Value("date", text)
        shape = _UNQUOTED.get(parameter.type)
        return tree.Value("text" if shape and not shape.fullmatch(text) else parameter.type, text)

    return tuple(map(literal, texts))


def bound(root: _T, values: Mapping[str, Sequence[str]], today: date) -> _T:
    """With each parameter's value in its place. An end of a period keeps its rule if that gives the value today."""

    def given(node: Any) -> object:
        match node:
            case tree.Parameter(name):
                return literals_of(node, values[name], today)[0]
            case tree.OneOf(subject, (tree.Parameter(name) as parameter,)):
                return tree.OneOf(rewritten(subject, given), literals_of(parameter, values[name], today))
            case tree.Top(by, parameter=tree.Parameter(name)):
                return replace(node, by=rewritten(by, given), limit=int(values[name][0]), parameter=None)
            case tree.During(subject, period, ends) if ends:
                for side, end in zip(("first", "last"), ends, strict=True):
                    if end:
                        day, rule = _day(values[end.name][0], side), getattr(period, f"{side}_rule")
                        changes: dict[str, Any] = {
                            side: day,
                            f"{side}_rule": rule if rule and rule.on(today) == day else None,
                        }
                        period = replace(period, **changes)
                return tree.During(rewritten(subject, given), period)
        return None

    return rewritten(root, given)


def _day(text: str, side: str) -> date:
    """A date, or that end of a month's number."""
    if not text.isdecimal():
        return date.fromisoformat(text)
    first = date(ANY_YEAR, int(text), 1)
    return first if side == "first" else add_months(first, 1) - timedelta(1)
