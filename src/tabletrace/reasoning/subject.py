"""A model's plan beside its question and tables, with the words and numbers of each."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from itertools import pairwise

from tabletrace.plans.steps import Plan, Rank, Shift
from tabletrace.question import Question
from tabletrace.reasoning.step_parts import Pieces, expressions, listed_columns, made_columns, pieces
from tabletrace.reasoning.tabrouge import tokenize
from tabletrace.tables.table import Table

WORD_LISTS = tomllib.loads(files("tabletrace.reasoning").joinpath("word_lists.toml").read_text(encoding="utf-8"))
MONTHS: list[str] = WORD_LISTS["months"].split()
_NUMBER = re.compile(r"(?<![\w.])(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)(?:\s?([a-z]+|%))?", re.I)
_DIGITS = re.compile(r"\d+")


@dataclass(frozen=True)
class Subject:
    """A plan, with what it is checked against."""

    question: Question
    tables: Sequence[Table]
    plan: Plan
    answer_columns: Sequence[str]
    filter_values: Sequence[str] = ()
    """Cells that the question names, and that tell some rows from others."""
    seen: str = ""
    """The data that the model was shown."""
    assumptions: Sequence[str] = ()
    answer_rows: int = 0

    @cached_property
    def parts(self) -> Pieces:
        return pieces(*(expression for step in self.plan.steps for expression in expressions(step)))

    @cached_property
    def plan_words(self) -> set[str]:
        """The words of its literals and of the columns that it reads. Names that it made up prove nothing."""
        real = {column.name.lower(): column.name for table in self.tables for column in table.columns}
        made = {name.lower() for step in self.plan.steps for name in made_columns(step)} - real.keys()
        listed = (column.strip('`"') for step in self.plan.steps for column in listed_columns(step))
        # A bare word has lost its case, and with it the joints of a name such as MonthlyIncome.
        bare = [real.get(word, word) for word in self.parts.words if word not in made]
        read = [name for name in (*self.parts.quoted, *listed) if name.lower() not in made]
        read += (word for word in bare if word.lower() in real)
        labels = (
            label
            for table in self.tables
            for column in table.definitions.columns.values()
            for code, label in column.labels.items()
            if code in self.parts.texts or (code.isdecimal() and float(code) in self.parts.numbers)
        )
        spoken = (tokenize(text.replace("/", slash)) for text in (*self.parts.texts, *read) for slash in (" ", " per "))
        initials = (_initials(words) for words in spoken if len(words) > 1)
        spelt_out = _spelt_out(self.parts.texts, tokenize(self.question.text))
        return words_of([*self.parts.texts, *read, *bare, *labels, *initials, *spelt_out])

    @cached_property
    def plan_numbers(self) -> set[float]:
        numbers = {*self.parts.numbers, *numbers_in(" ".join([*self.parts.texts, *self.plan_words]))}
        for step in self.plan.steps:
            if isinstance(step, Rank) and step.limit:
                numbers |= {step.limit, step.limit + step.offset, step.offset + 1}
            elif isinstance(step, Shift) and step.distance:
                numbers.add(step.distance)
        return numbers

    @cached_property
    def title_words(self) -> set[str]:
        return title_words(self.tables)

    @cached_property
    def column_words(self) -> set[str]:
        return column_words(self.tables)

    def uses(self, word: str) -> bool:
        """Whether the plan has the word, or one that differs only in its ending ("Germans", 'Germany')."""
        stem = word[: max(4, len(word) - 2)]
        return word in self.plan_words or (len(word) > 3 and any(own.startswith(stem) for own in self.plan_words))


def title_words(tables: Sequence[Table]) -> set[str]:
    """Words that describe a whole table, and so call for no filter."""
    return words_of(
        text
        for table in tables
        for text in (table.name, table.schema.caption, table.definitions.description, *table.definitions.synonyms)
    )


def column_words(tables: Sequence[Table]) -> set[str]:
    texts: list[str | None] = []
    for table in tables:
        texts += (text for column in table.columns for text in (column.name, column.unit))
        texts += (word for column in table.definitions.columns.values() for word in column.synonyms)
        texts += (word for measure in table.definitions.measures for word in (measure.name, *measure.synonyms))
    return words_of(texts)


def words_of(texts: Iterable[str | None]) -> set[str]:
    """The words of the texts, with camelCase both whole and split."""
    return {w for text in texts if text for w in tokenize(f"{text} {re.sub(r'(?<=[a-z])(?=[A-Z])', ' ', text)}")}


def _initials(words: Iterable[str]) -> str:
    return "".join(word[0] for word in words)


def _spelt_out(codes: Iterable[str], asked: Sequence[str]) -> Iterator[str]:
    """The question's words that a code stands for, as 'DNQ' does for "did not qualify"."""
    initials = _initials(asked)
    for code in codes:
        if len(code) > 1 and code.isupper() and (start := initials.find(code.lower())) >= 0:
            yield from asked[start : start + len(code)]


def numbers_in(text: str) -> set[float]:
    whole = (float(match[1].replace(",", "")) for match in _NUMBER.finditer(text))
    return {*whole, *map(float, _DIGITS.findall(text))}


def asked_numbers(question: str) -> Iterator[tuple[str, set[float]]]:
    """Each number of the question as written, with the values that a plan might use for it."""
    for match in _NUMBER.finditer(question):
        number, suffix = float(match[1].replace(",", "")), (match[2] or "").lower()
        forms = {number, number * 60, number * 3600} if suffix.startswith(("min", "hour")) else {number}
        if suffix in WORD_LISTS["scales"]:
            forms |= {number * WORD_LISTS["scales"][suffix] / unit for unit in (1, 1e3, 1e6)}
        elif suffix in ("%", "percent") or question[match.end() :].lower().startswith(" percentile"):
            forms |= {number / 100, 1 + number / 100, 1 - number / 100}
        elif question[match.end(1) : match.end(1) + 1] == ":" or question[: match.start()].endswith(":"):
            clock = next(m[0] for m in re.finditer(r"[\d:.]*\d", question) if m.end() >= match.end(1))
            forms.add(sum(n * 60**place for place, n in enumerate(reversed(_clock_parts(clock)))))
        yield match[1], forms
    for word, after in pairwise([*tokenize(question), ""]):
        if count := WORD_LISTS["numbers"].get(word):
            yield word, {float(count), float(count * WORD_LISTS["scales"].get(after, 1))}


def _clock_parts(clock: str) -> list[float]:
    return [float(part) for part in re.findall(r"\d+(?:\.\d+)?", clock)][:3]
