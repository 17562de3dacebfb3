"""Which words of a question a plan has yet to account for. The model is shown this as a state's reward."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tabletrace.lexicon.lists import thesaurus
from tabletrace.lexicon.words import stem
from tabletrace.plans.steps import Join, Rank
from tabletrace.question import Question
from tabletrace.reasoning.omissions import PLAIN, singular, unused_months, unused_numbers
from tabletrace.reasoning.step_parts import made_columns
from tabletrace.reasoning.subject import MONTHS, WORD_LISTS, Subject, asked_numbers, column_words, title_words, words_of
from tabletrace.reasoning.tabrouge import tokenize
from tabletrace.semantics.resolving import model_of
from tabletrace.tables.table import Table

_NOT_NAMES = frozenset([*MONTHS, *WORD_LISTS["not_names"].split()])
_ROW_WORDS = frozenset(WORD_LISTS["row_words"].split())
_MEASURE_HEADS = frozenset(WORD_LISTS["measure_heads"].split())
_IDIOM = re.compile(rf"\b(?:{WORD_LISTS['idioms']})\b")
_INCLUSION = re.compile(rf"\b(?:{WORD_LISTS['inclusions']})\b")
_IDENTIFIER = re.compile(r"(?:id|no|number|key)$", re.I)
_GLOSS = re.compile(r"(\w+) \(([^()]+)\)")
_OPERATIONS = [
    (re.compile(rf"\b(?:{each['asked']})\b"), frozenset(each["done"].split())) for each in WORD_LISTS["operations"]
]


@dataclass(frozen=True)
class Coverage:
    covered: tuple[str, ...]
    uncovered: tuple[str, ...]

    @property
    def share(self) -> float:
        return len(self.covered) / (len(self.covered) + len(self.uncovered) or 1)


def coverage(subject: Subject) -> Coverage:
    """Counts the words that name a table, a column, a cell or a kind of column, and numbers, months and operations.

    As in TabROUGE, a name that the plan made up covers nothing.
    """
    terms: dict[str, bool] = {}
    for term, is_covered in (*_names(subject), *_numbers_and_months(subject), *_operations(subject)):
        terms[term] = terms.get(term, False) or is_covered
    return Coverage(tuple(t for t in terms if terms[t]), tuple(t for t in terms if not terms[t]))


def missing_names(question: Question, tables: Sequence[Table], cells: Iterable[str]) -> list[str]:
    """Words that tables often have as a header, such as "profit", and that these have under no name."""
    known = title_words(tables) | column_words(tables)
    in_cells = _stems(words_of(cells))
    return [
        word
        for word in _asked(question, tables)
        if is_a_header(word) and stem(word) not in in_cells and not names_any(word, known)
    ]


def names_any(word: str, others: Iterable[str]) -> bool:
    """Whether it is one of the words, or the thesaurus lets it stand for one, as "sales" may for "revenue"."""
    concepts, key, stems = thesaurus(), (stem(word),), _stems(others)
    meant = {*concepts.by_name.get(key, ()), *concepts.by_hint.get(key, ())}
    return key[0] in stems or any(meant.intersection(concepts.by_name.get((other,), ())) for other in stems)


def is_a_header(word: str) -> bool:
    """In this very form or its singular: "rating" is one, and "named" is not."""
    concepts = thesaurus()
    found = (concept for concept in concepts.by_name.get((stem(word),), ()) if concept < concepts.first_value)
    forms = {word, singular(word), word.removesuffix("es")}
    return word not in _ROW_WORDS and any(forms.intersection(concepts.names[concept]) for concept in found)


def _asked(question: Question, tables: Sequence[Table]) -> list[str]:
    """The words that may call for a column or a cell."""
    columns = [column for table in tables for column in table.columns]
    names = {column.name.lower() for column in columns}
    measures = {column.name.lower() for column in columns if column.type in ("integer", "decimal")}
    in_measures = words_of(column.name for column in columns if column.name.lower() in measures)
    text = _IDIOM.sub(" ", question.text.lower())
    # "Including leavers" asks for no step, though "including tax" may.
    text = _INCLUSION.sub(lambda match: match[0] if (match[1] or match[2]) in in_measures else " ", text)
    said = tokenize(text)
    explained = {word for word, gloss in _GLOSS.findall(text) if gloss in names and word not in names}
    explained |= {word for before, word in pairwise(said) if before in measures and word in _MEASURE_HEADS - names}
    if "name" in names:
        # A bare Name names the rows, which may be companies though no header says so.
        concepts, known = thesaurus(), _stems(column_words(tables) | title_words(tables))
        named = set(concepts.by_hint.get((stem("name"),), ()))
        explained |= {w for w in said if stem(w) not in known and named & set(concepts.by_name.get((stem(w),), ()))}
    words = (word for word in said if word.isalpha() and len(word) > 1 and word not in PLAIN)
    return [word for word in dict.fromkeys(words) if word not in _NOT_NAMES and word not in explained]


def _stems(words: Iterable[str]) -> set[str]:
    return set(map(stem, words))


def _names(subject: Subject) -> Iterator[tuple[str, bool]]:
    asked = set(tokenize(subject.question.text))
    cells = words_of(cell for cell in subject.filter_values if set(tokenize(cell)) <= asked)
    in_tables = _stems(subject.title_words | subject.column_words | cells)
    read, assumed = _words_read(subject), _stems(words_of(subject.assumptions))
    for word in _asked(subject.question, subject.tables):
        if stem(word) in in_tables:
            yield word, subject.uses(word) or names_any(word, read)
        elif is_a_header(word):
            yield word, subject.uses(word) or names_any(word, read) or stem(word) in assumed


def _words_read(subject: Subject) -> set[str]:
    """Those of the plan, of the tables and rows that it reads, and the synonyms of its columns and measures."""
    steps, tables = subject.plan.steps, subject.tables
    sources = {steps[0].source or tables[0].name, *(step.source or "" for step in steps)}
    sources = {name.casefold() for name in (*sources, *(step.right for step in steps if isinstance(step, Join)))}
    made = {name for step in steps for name in made_columns(step)}
    words = subject.plan_words | words_of(name for name in subject.answer_columns if name not in made)
    synonyms: list[str] = []
    for table in tables:
        named = [(name, column.synonyms) for name, column in table.definitions.columns.items()]
        named += [(measure.name, measure.synonyms) for measure in table.definitions.measures]
        synonyms += (synonym for name, others in named if set(tokenize(name)) <= words for synonym in others)
    read = [table for table in tables if table.name.casefold() in sources]
    # Where there is one row for each Invoice ID, to read the rows is to read invoices.
    entity_keys = (key for table in read if len(grain := model_of(table).grain.key) == 1 for key in grain)
    return (
        words | words_of(synonyms) | title_words(read) | words_of(key for key in entity_keys if _IDENTIFIER.search(key))
    )


def _numbers_and_months(subject: Subject) -> Iterator[tuple[str, bool]]:
    unused = {*unused_numbers(subject), *unused_months(subject)}
    months = (word for word in tokenize(subject.question.text) if word in MONTHS and word != "may")
    for written in (*(written for written, _ in asked_numbers(subject.question.text)), *months):
        yield written, written not in unused


def _operations(subject: Subject) -> Iterator[tuple[str, bool]]:
    steps = subject.plan.steps
    done = {*subject.parts.words, *subject.parts.signs, *(step.operator for step in steps)}
    done |= {
        "descending" if order.descending else "ascending"
        for step in steps
        if isinstance(step, Rank)
        for order in step.by
    }
    defined = (measure for table in subject.tables for measure in table.definitions.measures)
    uses_a_measure = any(set(tokenize(measure.name)) <= subject.plan_words for measure in defined)
    for asked, ways in _OPERATIONS:
        if match := asked.search(subject.question.text.lower()):
            # "Total" may be a column's name, and a defined measure holds its own arithmetic.
            is_named = match[0] in subject.column_words and match[0] in subject.plan_words
            yield match[0], bool(ways & done) or is_named or (uses_a_measure and "measure" in ways)
