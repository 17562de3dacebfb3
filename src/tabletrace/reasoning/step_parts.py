"""The parts of a step that reasoning looks at: its expressions, literals, names and the states that it reads."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

from pydantic import BaseModel
from sqlglot import exp

from tabletrace.plans.aliases import aliased, column_of, rewrite_aliased
from tabletrace.plans.parsing import bare, column_name, parse
from tabletrace.plans.sql import quoted, string
from tabletrace.plans.steps import Derive, Filter, Group, Join, Rank, Select, Step, Unpivot
from tabletrace.plans.tokens import Kind, SqlToken, tokens, with_replaced
from tabletrace.tables.table import ROW

_STATE = re.compile(r"s([1-9]\d{0,5})", re.I)
_NAMING_FIELDS = frozenset(
    {"source", "name", "columns", "beside", "keys", "aggregates", "output", "on", "left", "right"}
)


@dataclass(frozen=True)
class Pieces:
    """An expression's tokens by kind. `words` are its bare names, functions and keywords, in lower case."""

    texts: tuple[str, ...]
    numbers: tuple[float, ...]
    quoted: tuple[str, ...]
    words: tuple[str, ...]
    signs: tuple[str, ...]


def pieces(*expressions: str) -> Pieces:
    def of(kind: Kind) -> tuple[str, ...]:
        return tuple(token.text for each in expressions for token in tokens(each) if token.kind == kind)

    return Pieces(
        texts=of("text"),
        numbers=tuple(_numbers(of("number"))),
        quoted=of("quoted"),
        words=tuple(word.lower() for word in of("word")),
        signs=tuple(sign for sign in of("sign") if sign not in ",."),
    )


def _numbers(texts: Sequence[str]) -> Iterator[float]:
    for text in texts:
        # A step that was refused may hold "1e".
        with suppress(ValueError):
            yield float(text)


def expressions(step: Step) -> list[str]:
    match step:
        case Filter():
            return [step.condition]
        case Derive():
            return [step.expression]
        case Group():
            return [*(aggregate.expression for aggregate in step.aggregates), *_computed(step.keys).values()]
        case Rank():
            return [*(order.expression for order in step.by), *step.partition]
        case Select():
            return list(_computed([*step.columns, *step.beside]).values())
    return []


def _computed(items: Sequence[str]) -> dict[str, str]:
    return {found.name: found.expression for item in items if (found := aliased(item))}


def listed_columns(step: Step) -> list[str]:
    """The columns that a step names outside expressions."""
    match step:
        case Unpivot():
            return step.columns
        case Select():
            return [item for item in step.columns if not aliased(item)]
        case Group():
            return [item for item in step.keys if not aliased(item)]
        case Join():
            return [column for key in step.on for column in (key.left, key.right)]
    return []


def made_columns(step: Step) -> dict[str, str]:
    """The columns that a step makes, each with its expression; none for those of an `unpivot`."""
    match step:
        case Derive():
            return {step.name: step.expression}
        case Group():
            return _computed(step.keys) | {aggregate.name: aggregate.expression for aggregate in step.aggregates}
        case Select():
            return _computed([*step.columns, *step.beside])
        case Unpivot():
            return {step.name_column: "", step.value_column: ""}
    return {}


def rewrite_expressions(step: Step, rewrite: Callable[[str], str]) -> Step:
    match step:
        case Filter():
            return step.model_copy(update={"condition": rewrite(step.condition)})
        case Derive():
            return step.model_copy(update={"expression": rewrite(step.expression)})
        case Group():
            aggregates = [a.model_copy(update={"expression": rewrite(a.expression)}) for a in step.aggregates]
            keys = [rewrite_aliased(item, rewrite) for item in step.keys]
            return step.model_copy(update={"aggregates": aggregates, "keys": keys})
        case Select():
            columns, beside = (
                [rewrite_aliased(item, rewrite) for item in items] for items in (step.columns, step.beside)
            )
            return step.model_copy(update={"columns": columns, "beside": beside})
        case Rank():
            by = [order.model_copy(update={"expression": rewrite(order.expression)}) for order in step.by]
            return step.model_copy(update={"by": by, "partition": [rewrite(each) for each in step.partition]})
    return step


def with_bare_names(step: Step) -> Step:
    """The step with no quotes around the names that it holds outside expressions."""

    def bare_names(value: object) -> object:
        if isinstance(value, str):
            return _unquoted(value)
        if isinstance(value, list):
            return list(map(bare_names, value))
        if isinstance(value, BaseModel):
            return value.model_copy(update={key: bare_names(each) for key, each in value if key in _NAMING_FIELDS})
        return value

    return cast(Step, bare_names(step))


def _unquoted(name: str) -> str:
    """Also `table`.`column`. Anything else, such as an expression, is left as it is."""
    found = tokens(name)
    kinds = [token.kind for token in found[::2]]
    is_name = len(found) == 1 or (len(found) == 3 and found[1].text == ".")
    is_quoted = is_name and "quoted" in kinds and set(kinds) <= {"quoted", "word"}
    return "".join(token.text for token in found) if is_quoted else name


def state_number(source: str | None) -> int | None:
    """The 2 of "s2"; none for a table's name."""
    return int(match[1]) if source and (match := _STATE.fullmatch(source)) else None


def _values_read(expression: str) -> list[SqlToken]:
    """The `s2` of each `value(s2, ...)`, which may be in quotes."""
    found = tokens(expression)
    calls = zip(found, found[1:], found[2:], strict=False)
    return [
        state
        for name, opening, state in calls
        if (name.kind, name.text.lower(), opening.text) == ("word", "value", "(")
    ]


def source_number(steps: Sequence[Step], number: int) -> int | None:
    """The state whose rows step `number` reads, counting from 1; none when it reads a table."""
    source = steps[number - 1].source
    read = number - 1 if source is None else state_number(source)
    return read if read and read < number else None


def needed_steps(steps: Sequence[Step], last: int) -> list[int]:
    """The numbers of the steps that state `last` rests on, itself included, in order."""
    needed = {last} if last else set()
    for number in range(last, 0, -1):
        if number in needed:
            step = steps[number - 1]
            read = [state_number(state.text) for each in expressions(step) for state in _values_read(each)]
            others = [source_number(steps, number), state_number(step.right) if isinstance(step, Join) else None]
            needed.update(earlier for earlier in (*read, *others) if earlier and earlier < number)
    return sorted(needed)


def keep_steps(steps: Sequence[Step], kept: Sequence[int]) -> list[Step]:
    """The steps with the numbers in `kept`, their references to each other renumbered."""
    renumbered = {old: new for new, old in enumerate(kept, 1)}

    def in_expression(expression: str) -> str:
        read, changes = _values_read(expression), []
        for token in tokens(expression):
            is_state = token in read or (token.kind != "text" and expression.startswith(".", token.end))
            new = in_source(token.text) if is_state else in_column(token.text) if token.kind == "quoted" else token.text
            if new != token.text:
                changes.append((token, {"quoted": quoted, "text": string}.get(token.kind, str)(new)))
        return with_replaced(expression, changes)

    def in_column(column: str) -> str:
        state, dot, rest = column.partition(".")
        return f"{in_source(state)}.{rest}" if dot else column

    def in_items(items: Sequence[str]) -> list[str]:
        return [item if aliased(item) else in_column(item) for item in items]

    def in_source(source: str) -> str:
        return f"s{renumbered[old]}" if (old := state_number(source)) in renumbered and old else source

    result = []
    for number in kept:
        step = rewrite_expressions(steps[number - 1], in_expression)
        changes: dict[str, object] = {}
        if step.source is not None:
            follows = renumbered.get(state_number(step.source) or 0) == renumbered[number] - 1
            changes["source"] = None if follows else in_source(step.source)
        if isinstance(step, Select | Unpivot):
            changes["columns"] = in_items(step.columns)
        elif isinstance(step, Group):
            changes["keys"] = in_items(step.keys)
        elif isinstance(step, Join):
            changes["right"] = in_source(step.right)
            changes["on"] = [
                key.model_copy(update={"left": in_column(key.left), "right": in_column(key.right)}) for key in step.on
            ]
        result.append(step.model_copy(update=changes))
    return result


def with_ranking_beside(steps: Sequence[Step]) -> list[Step]:
    """Where a last `select` drops the column that ranked its rows, that column stands beside the answer."""
    last, number = steps[-1], source_number(steps, len(steps))
    remade: set[str] = set()
    while number and isinstance(between := steps[number - 1], Filter | Derive):
        remade.update(name.casefold() for name in made_columns(between))
        number = source_number(steps, number)
    rank = steps[number - 1] if number else None
    if not isinstance(last, Select) or last.beside or not isinstance(rank, Rank) or (last.distinct and not rank.limit):
        return list(steps)
    by = bare(parse(rank.by[0].expression))
    taken = {ROW, *remade, *(column_of(name).strip('"` ').casefold() for name in last.columns)}
    if not isinstance(by, exp.Column) or column_name(by).casefold() in taken:
        return list(steps)
    return [*steps[:-1], last.model_copy(update={"beside": [column_name(by)]})]
