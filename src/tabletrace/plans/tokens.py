"""SQL as tokens, for what reads or changes its text and must leave the rest as it was written."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Literal

from sqlglot import Tokenizer, TokenType
from sqlglot.errors import TokenError

Kind = Literal["text", "quoted", "number", "word", "sign"]
_KINDS: dict[TokenType, Kind] = {TokenType.STRING: "text", TokenType.IDENTIFIER: "quoted", TokenType.NUMBER: "number"}


class _Tokenizer(Tokenizer):
    """Takes backticks too, since models write them. Every word is one token, whether or not it is a keyword."""

    IDENTIFIERS: ClassVar[list[str | tuple[str, str]]] = ['"', "`"]
    IDENTIFIER_ESCAPES: ClassVar[list[str]] = []
    KEYWORDS: ClassVar[dict[str, TokenType]] = {
        sign: Tokenizer.KEYWORDS[sign] for sign in ("<>", "!=", "<=", ">=", "==", "||", "::")
    }


@dataclass(frozen=True)
class SqlToken:
    kind: Kind
    text: str
    """Without its quotes."""
    start: int
    end: int


@lru_cache(maxsize=2048)
def tokens(sql: str) -> tuple[SqlToken, ...]:
    """There are none if a quote is left open."""
    try:
        found = _Tokenizer().tokenize(sql)
    except TokenError:
        return ()
    result: list[SqlToken] = []
    for each in found:
        kind = _KINDS.get(each.token_type, "word" if each.token_type == TokenType.VAR else "sign")
        start, text = each.start, each.text
        if kind == "number" and result and (result[-1].kind, result[-1].text, result[-1].end) == ("sign", ".", start):
            start, text = result.pop().start, f".{text}"
        result.append(SqlToken(kind, text, start, each.end + 1))
    return tuple(result)


def with_replaced(sql: str, replacements: Iterable[tuple[SqlToken, str]]) -> str:
    """The SQL with other text in place of some of its tokens, which come in order."""
    for token, text in reversed(list(replacements)):
        sql = sql[: token.start] + text + sql[token.end :]
    return sql


def requoted(sql: str, quote: Callable[[str], str]) -> str:
    """The SQL with each quoted name as `quote` writes it."""
    return with_replaced(sql, ((token, quote(token.text)) for token in tokens(sql) if token.kind == "quoted"))
