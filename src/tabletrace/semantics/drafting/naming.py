"""Names and labels for what a table and its columns are called: `cust_nm` is `customer_name`, or "Customer name"."""

import re
from collections.abc import Iterable, Sequence

from tabletrace.lexicon.lists import abbreviations
from tabletrace.semantics.headers import header, phrases, singular
from tabletrace.tables.definitions import ColumnDefinition
from tabletrace.tables.table import Table

Words = tuple[str, ...]

_LONGEST_NAME = 90
_SIGNS = {"%": "percent", "#": "number"}
_UNIT_IN_BRACKETS = re.compile(r"\s*[(\[][^\w%]{1,3}[)\]]$")


def expanded(words: Iterable[str]) -> Words:
    return tuple(abbreviations().get(word) or _SIGNS.get(word, word) for word in words)


def words_of(name: str) -> Words:
    """
    >>> words_of("cust_nm"), words_of("Unit Price (€)")
    (('customer', 'name'), ('unit', 'price'))
    """
    return expanded(header(name).words)


def table_words(table: Table) -> Words:
    """Without its schema, and without a prefix such as `dim`."""
    schema, _, own = table.name.rpartition(".")
    words = header(own if schema.isidentifier() and own.isidentifier() else table.name).words
    telling = [word for word in words if not word.isdigit() and not header(word).has("table prefix", "model prefix")]
    return expanded(telling or words)


def row_words(table: Table) -> Words:
    """What one row is called, going by the table's name."""
    return in_singular(table_words(table)) or ("row",)


def in_singular(words: Words) -> Words:
    return (*words[:-1], *map(singular, words[-1:]))


def in_plural(words: Words) -> Words:
    *first, last = words
    ending = "es" if last.endswith(("s", "x", "ch", "sh")) else "s"
    return (*first, re.sub(r"(?<=[^aeiou])ys$", "ies", last + ending))


def key_words(column: str) -> Words:
    """What a key identifies: "ship to customer" for `ship_to_cust_sk`."""
    return in_singular(expanded(word for word in header(column).words if word not in phrases("identifier")))


def as_name(words: Sequence[str]) -> str:
    """Empty where the words have no Latin letter or digit."""
    name = "_".join(re.findall("[a-z0-9]+", " ".join(words)))[:_LONGEST_NAME].rstrip("_")
    return f"n_{name}" if name[:1].isdigit() else name


def as_label(words: Sequence[str]) -> str:
    text = " ".join(words)
    return text[:1].upper() + text[1:]


def column_label(column: str, words: Words) -> str:
    """A header that was written for people stays as it is."""
    is_plain = "_" not in column and words == header(column).words and not column.islower()
    is_spaced = len(column.split()) >= len(words)
    return _UNIT_IN_BRACKETS.sub("", column) or column if (is_plain and is_spaced) or not words else as_label(words)


def other_names(label: str, *names: str) -> tuple[str, ...]:
    """Those that differ from the label and from each other."""
    spoken = (name.replace("_", " ").strip() for name in names)
    return tuple({name.casefold(): name for name in spoken if name and name.casefold() != label.casefold()}.values())


def definition_of(table: Table, column: str) -> ColumnDefinition:
    said = (each for name, each in table.definitions.columns.items() if name.casefold() == column.casefold())
    return next(said, None) or ColumnDefinition()


def sentences(*parts: str | None) -> str | None:
    """A description, from a comment and the reasons for a guess."""
    given = [part.strip() for part in parts if part and part.strip()]
    return " ".join(part if part[-1] in ".!?" or len(given) == 1 else f"{part}." for part in given) or None


class UniqueNames:
    """Hands out names for the parts of a model, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {"metric_time", "", *taken}

    def fresh(self, *choices: Sequence[str]) -> str:
        """The first choice that is free, or else the last with a number."""
        names = [as_name(words) for words in choices]
        name, number = next((each for each in names if each not in self._taken), ""), 1
        while name in self._taken:
            number += 1
            name = f"{names[-1] or 'part'}_{number}"
        self._taken.add(name)
        return name
