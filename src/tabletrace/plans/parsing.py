"""Parsing an expression into a sqlglot tree of bounded size."""

from functools import lru_cache
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.parsers.duckdb import DuckDBParser

from tabletrace.plans.errors import StepError, shown

MAX_LENGTH = 8_000
MAX_NODES = 1_500
MAX_DEPTH = 100

_DIALECT = DuckDB()
_QUOTING = "put column names in \"double quotes\" and text in 'single quotes'"

Node = exp.Expr


class _Parser(DuckDBParser):
    """Leaves every call as it was written, so that functions are allowed by name and not by sqlglot's classes."""

    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
        name: DuckDBParser.FUNCTION_PARSERS[name] for name in ("CAST", "TRY_CAST", "EXTRACT", "POSITION", "SUBSTRING")
    }


@lru_cache(maxsize=2048)
def parse(expression: str) -> Node:
    """The tree of one expression. Trees are shared, so nothing may change them."""
    if len(expression) > MAX_LENGTH:
        raise StepError(f"an expression may have at most {MAX_LENGTH:,} characters; split it into derive steps")
    if "\0" in expression or any("\ud800" <= character <= "\udfff" for character in expression):
        raise StepError("an expression may not hold a NUL or an unpaired surrogate")
    too_deep = StepError(f"an expression may nest at most {MAX_DEPTH} deep; split it into derive steps")
    try:
        trees = [tree for tree in _Parser(dialect=_DIALECT).parse(_DIALECT.tokenize(expression), expression) if tree]
    except RecursionError:
        raise too_deep from None
    except ParseError as error:
        near = f" near {shown(str(error.errors[0]['highlight']))}" if error.errors else ""
        raise StepError(f"cannot parse {shown(expression)}{near}; {_QUOTING}") from None
    except (SqlglotError, ValueError, TypeError, AttributeError, IndexError):
        # sqlglot reports some malformed input through whatever its parser tripped over.
        raise StepError(f"cannot parse {shown(expression)}; close every quote, and {_QUOTING}") from None
    if len(trees) != 1:
        raise StepError(f"write exactly one expression, not {len(trees)}")
    if isinstance(trees[0], exp.Alias):
        raise StepError(f"cannot parse {shown(expression)}; leave out AS, and {_QUOTING}")
    level, count = [trees[0]], 0
    for _ in range(MAX_DEPTH):
        count += len(level)
        level = [child for node in level for child in node.iter_expressions()]
    if level:
        raise too_deep
    if count > MAX_NODES:
        raise StepError(f"an expression may have at most {MAX_NODES:,} parts; split it into several steps")
    return trees[0]


def parse_statement(sql: str) -> Node:
    """The tree of a statement that the steps wrote."""
    [tree] = _Parser(dialect=_DIALECT).parse(_DIALECT.tokenize(sql), sql)
    assert tree is not None
    return tree


def column_name(node: exp.Column) -> str:
    """A column's name with any dots in it, since `depth.m` parses as a column of the table `depth`."""
    return ".".join(part.name for part in node.parts)


def function_name(node: Node) -> str | None:
    return node.name.lower() if isinstance(node, exp.Anonymous) else None


def bare(node: Node) -> Node:
    """The node without the parentheses around it."""
    while isinstance(node, exp.Paren):
        node = node.this
    return node
