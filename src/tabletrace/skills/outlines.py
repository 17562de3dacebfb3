"""Rewrites questions and plans in a closed vocabulary.

All that a skill is made from passes through here, and every word that comes out is from a fixed list or is a
placeholder. So no cell, header or table name can reach a skill, or the model that writes one, whatever it says.

The price is that a general skill cannot name a column or explain jargon, which corrections do.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby

from tabletrace.lexicon.words import Word, name_words, stems, words
from tabletrace.plans.aggregates import AGGREGATES, SYNONYMS, WINDOW_FUNCTIONS
from tabletrace.plans.dates import PARTS
from tabletrace.plans.functions import FUNCTIONS
from tabletrace.plans.steps import Step
from tabletrace.plans.tokens import SqlToken, tokens
from tabletrace.reasoning.step_parts import expressions, pieces
from tabletrace.skills.notation import PlanNotation
from tabletrace.tables.table import ROW, Table

GAP = "X"
"""Stands for any run of words that are not on the list."""

_QUESTION_CHARACTERS = 400
_FUNCTIONS = frozenset({*FUNCTIONS, *AGGREGATES, *SYNONYMS, *WINDOW_FUNCTIONS, "value", "text", "cast", "try_cast"})
_KEYWORDS = re.compile(
    "and|or|not|in|is|null|true|false|like|ilike|between|case|when|then|else|end|as|distinct|from|filter|where|over|"
    "partition|order|by|asc|desc|interval"
)
_TYPES = re.compile("date|timestamp|double|decimal|integer|bigint|varchar")
_STATE = re.compile("s1?[0-9]")
_MOST_TOKENS = 500
_SIGNS = frozenset({"<>", "!=", "<=", ">=", "==", *"<>=(),*/+-"})
_PLAIN_NUMBERS = frozenset({"0", "1", "2", "100", "100.0"})
_DATE_FORMAT = re.compile(r"%[Ymd](?:-%[Ymd]){0,2}")
_KINDS = {"integer": "number", "decimal": "number", "datetime": "date", "boolean": "flag"}


@cache
def vocabulary() -> frozenset[str]:
    return frozenset(files("tabletrace.skills").joinpath("outline_words.txt").read_text(encoding="utf-8").split())


def outline(question: str) -> str:
    """A question's form, such as "which X had the most X". Outlining an outline changes nothing."""
    return _rewritten(question, lambda word: word.text if word.text in vocabulary() else GAP)


def _rewritten(question: str, rewrite: Callable[[Word], str]) -> str:
    return " ".join(text for text, _ in groupby(map(rewrite, words(question[:_QUESTION_CHARACTERS]))))


class Outliner(PlanNotation):
    """Gives one question's columns and values their placeholders, the same in the question as in each plan."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = [table.name.lower() for table in tables]
        self._profiles = {column.name.lower(): column for table in tables for column in table.columns}
        self._columns: dict[str, str] = {}
        self._values: dict[str, str] = {}

    def kind(self, column: str) -> str:
        """`text`, `number`, `date`, `duration` or `flag`, and `new` for a column that a plan made."""
        profile = self._profiles.get(column.lower())
        return _KINDS.get(profile.type, profile.type) if profile else "new"

    def columns(self) -> list[str]:
        """How varied each of the tables' columns is that has a placeholder so far."""
        met = ((placeholder, self._profiles.get(name)) for name, placeholder in self._columns.items())
        return [f"{name} has {c.distinct_count:,} different values and {c.null_count:,} blanks" for name, c in met if c]

    def trigger(self, question: str) -> str:
        """The question's outline, less any listed word that the plans so far took from a cell."""
        in_cells = {stem for value in self._values for stem in stems(value)}
        return _rewritten(question, lambda w: w.text if w.text in vocabulary() and w.stem not in in_cells else GAP)

    def question(self, question: str) -> str:
        """The outline with placeholders for the words that name a column, or a value of the plans so far."""
        asked = set(stems(question[:_QUESTION_CHARACTERS]))
        values = {stem: placeholder for value, placeholder in self._values.items() for stem in stems(value)}
        named: dict[str, str] = {}
        # Columns that a plan used come last, and so win. Only they may claim a listed word such as "total".
        for name in sorted(self._profiles, key=lambda name: name in self._columns):
            header = name_words(self._profiles[name].name)
            is_said = name in self._columns and all(word.stem in asked for word in header)
            named |= {word.stem: name for word in header if is_said or word.text not in vocabulary()}

        def rewrite(word: Word) -> str:
            if word.stem in values:
                return values[word.stem]
            if word.text in self._tables and word.text not in self._profiles:
                return "rows"
            if word.stem in named:
                return self._column(named[word.stem])
            return word.text if word.text in vocabulary() else "N" if word.is_number else GAP

        return _rewritten(question, rewrite)

    def _has_one_table(self) -> bool:
        return len(self._tables) == 1

    def _source(self, source: str) -> str:
        if _STATE.fullmatch(source):
            return source
        return f"table_{self._tables.index(source.lower()) + 1}" if source.lower() in self._tables else "table"

    def _column(self, name: str) -> str:
        if name == ROW:
            return ROW
        if (key := name.lower()) not in self._columns:
            kind = self.kind(name)
            self._columns[key] = f"{kind}_{sum(taken.startswith(kind) for taken in self._columns.values()) + 1}"
        return self._columns[key]

    def _value(self, text: str) -> str:
        return self._values.setdefault(text, f"value_{len(self._values) + 1}")

    def _expression(self, expression: str) -> str:
        parts: list[str] = []
        found = [token for token in tokens(expression)[:_MOST_TOKENS] if token.kind != "sign" or token.text in _SIGNS]
        for before, token, after in zip([None, *found], found, [*found[1:], None], strict=False):
            # A word takes the bracket that follows it.
            if not (before and before.kind == "word" and (token.kind, token.text) == ("sign", "(")):
                parts.append(self._token(token, parts[-1] if parts else "", after))
        return re.sub(r"(?<=\() | (?=[),])", "", " ".join(parts))

    def _token(self, token: SqlToken, before: str, after: SqlToken | None) -> str:
        text = token.text
        if token.kind == "text":
            is_syntax = (before.startswith("date_") and before.endswith("(") and text in PARTS) or text == ""
            return f"'{text if is_syntax or _DATE_FORMAT.fullmatch(text) else self._value(text)}'"
        if token.kind == "quoted":
            return self._column(text)
        if token.kind == "number":
            is_compared = before[-1:] in ("=", "<", ">") and text != "0"
            return text if text in _PLAIN_NUMBERS and not is_compared else self._value(text)
        if token.kind == "sign":
            return text
        word, call = text.lower(), "(" if after and (after.kind, after.text) == ("sign", "(") else ""
        if _KEYWORDS.fullmatch(word):
            return f"{word.upper()} {call}".strip()
        if call:
            return f"{word if word in _FUNCTIONS else 'function'}("
        opens_literal = after and after.kind == "text"
        if (opens_literal or word not in self._profiles) and (_TYPES.fullmatch(word) or _STATE.fullmatch(word)):
            return word.upper() if _TYPES.fullmatch(word) else word
        return self._column(word)


def functions_of(step: Step) -> set[str]:
    """The known functions that a step's expressions name."""
    return set(pieces(*expressions(step)).words) & _FUNCTIONS
