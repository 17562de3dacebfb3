"""Dimensions that give labels to the codes of a column: `CASE status WHEN 'S' THEN 'shipped' … END`."""

from functools import lru_cache

from sqlglot import exp

from tabletrace.plans.parsing import Node, bare
from tabletrace.query.metrics.templates import parsed, written


def labels_in(node: Node) -> tuple[exp.Column, dict[str, str]] | None:
    """The column and its labels by their codes, where every other code is blank."""
    if (
        not isinstance(node := bare(node), exp.Case)
        or not isinstance(node.this, exp.Column)
        or node.args.get("default")
    ):
        return None
    pairs = [(branch.this, branch.args["true"]) for branch in node.args["ifs"]]
    labels = {code.name: label.name for code, label in pairs}
    return (
        (node.this, labels)
        if len(labels) == len(pairs) and all(a.is_string and b.is_string for a, b in pairs)
        else None
    )


@lru_cache(maxsize=2048)
def by_codes(condition: str) -> str:
    """The same filter with a list of codes for each test of such labels, which is sooner read and sooner run."""
    if "CASE " not in condition:
        return condition
    return written(_tested(parsed(condition)))


def _tested(node: Node) -> Node:
    """It does not enter a NOT, under which a blank differs from false."""
    if isinstance(node, exp.Paren):
        return exp.Paren(this=_tested(node.this))
    if isinstance(node, exp.And | exp.Or):
        return type(node)(this=_tested(node.this), expression=_tested(node.expression))
    if isinstance(node, exp.EQ | exp.NEQ | exp.In) and (coded := labels_in(node.this)):
        given = node.expressions if isinstance(node, exp.In) else [node.expression]
        names = {each.name for each in given}
        codes = [code for code, label in coded[1].items() if (label in names) != isinstance(node, exp.NEQ)]
        if codes and all(each.is_string for each in given):
            return exp.In(this=coded[0].copy(), expressions=[exp.Literal.string(code) for code in codes])
    return node.copy()
