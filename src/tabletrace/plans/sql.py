"""Writing SQL: names, literals, and a chain of common table expressions without the columns that nothing reads."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_QUOTED = re.compile(r"""'(?:[^']|'')*'|("(?:[^"]|"")*")""")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def names_in(sql: str) -> set[str]:
    """The quoted names in a piece of SQL. Every column that we write is quoted."""
    return set(_QUOTED.findall(sql)) - {""}


class Names:
    """Hands out quoted names that differ from those in use, without regard to case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {name.lower() for name in taken}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._taken

    def fresh(self, wanted: str) -> str:
        name, attempt = quoted(wanted), 1
        while name in self:
            attempt += 1
            name = quoted(f"{wanted} {attempt}")
        self._taken.add(name.lower())
        return name


@dataclass(frozen=True)
class SelectItem:
    """One item of a select list. The name is quoted."""

    name: str
    sql: str

    def __str__(self) -> str:
        return self.name if self.sql == self.name else f"{self.sql} AS {self.name}"


def kept(names: Iterable[str]) -> list[SelectItem]:
    """Outputs that pass columns on unchanged."""
    return [SelectItem(name, name) for name in names]


@dataclass(frozen=True)
class Subquery:
    """`name AS (SELECT outputs FROM source clauses)`."""

    name: str
    outputs: Sequence[SelectItem]
    source: str
    clauses: str = ""


def pruned(queries: Sequence[Subquery], final: str) -> list[Subquery]:
    """The queries, each with only the outputs that a later one or the final statement names."""
    live = names_in(final)
    result = []
    for query in reversed(queries):
        outputs = [output for output in query.outputs if output.name in live] or list(query.outputs[:1])
        result.append(Subquery(query.name, outputs, query.source, query.clauses))
        live |= names_in(" ".join([query.source, query.clauses, *(o.sql for o in outputs if o.sql != o.name)]))
        live.update(output.name for output in outputs)
    return result[::-1]


def statement(queries: Sequence[Subquery], final: str) -> str:
    """A statement for the engine. Left alone, DuckDB would copy a table that two queries read."""
    parts = [
        f"{query.name} AS NOT MATERIALIZED "
        f"(SELECT {', '.join(map(str, query.outputs))} FROM {query.source} {query.clauses})"
        for query in pruned(queries, final)
    ]
    return f"WITH {', '.join(parts)} {final}"


def readable(queries: Sequence[Subquery], final: str) -> str:
    """A statement for people."""
    parts = []
    passed_on: dict[str, list[SelectItem]] = {}
    for query in pruned(queries, final):
        outputs, before = list(query.outputs), passed_on.get(query.source)
        items = [str(output) for output in outputs]
        if before and outputs[: len(before)] == before and " JOIN " not in f" {query.clauses}":
            items[: len(before)] = ["*"]
        passed_on[query.name] = kept(output.name for output in outputs)
        separator = ", " if sum(map(len, items)) < 90 else ",\n    "
        lines = [f"SELECT {separator.join(items)}", f"FROM {query.source}", *filter(None, [query.clauses])]
        parts.append(f"{query.name} AS (\n  " + "\n  ".join(lines) + "\n)")
    return "WITH " + ", ".join(parts) + f"\n{final}"
