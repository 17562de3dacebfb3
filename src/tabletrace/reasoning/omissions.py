"""The parts of a question that a plan leaves out: values, periods, negations, measures and qualifiers."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from tabletrace.lexicon.words import name_words
from tabletrace.plans.steps import Filter, Join, Rank, Shift
from tabletrace.reasoning.doubt import MISFITS, Doubt
from tabletrace.reasoning.quoting import one_line
from tabletrace.reasoning.step_parts import made_columns, pieces
from tabletrace.reasoning.subject import MONTHS, WORD_LISTS, Subject, asked_numbers, numbers_in, words_of
from tabletrace.reasoning.tabrouge import tokenize

PLAIN = frozenset(WORD_LISTS["plain"].split())
_NEGATING = frozenset(WORD_LISTS["negating"].split())
_NEGATION = re.compile(rf"\b({WORD_LISTS['negations'].strip()})\b")
_COMPARISON = re.compile(rf"\b({WORD_LISTS['comparisons']}) \W?\d")
_NAME = re.compile(r"(?<=[^.?!:\s] )[A-ZÀ-Þ][\w'’]+(?: [A-ZÀ-Þ][\w'’]+)*|(?<=[\"“])[^\"“”]{2,60}(?=[\"”])")
_SHARED_BY = 3
_PERIOD = re.compile(rf"\b({WORD_LISTS['periods']})\b")
_WHOLE_YEAR = re.compile(r"(year|years|ytd|fy)\b")
_DATE_LIKE = re.compile(r"\d[-/ .][\dA-Za-z]|[A-Za-z][-/ ]?\d")
_PRECISION = re.compile(r"\b\w+ (decimals?|dp)\b", re.I)
_PLACES = frozenset({"rank", "dense_rank", "row_number"})
_FIRST_PLACE = re.compile(
    r"(?<![\w.,])1(?= ?(?:=|is\b|being\b|for\b|means\b))|\b(?:as|is|being) (?:\w+ |#)?1(?![.,]?\w)"
)
_BASE_YEAR = re.compile(r"\b(?:against|from|over|than|versus|vs\.?|compared \w+) (?:\w+ )?(\d{4})\b(?! (?:to|through))")
_MONTH, _EDGE = rf"(?:{'|'.join(month[:3] for month in MONTHS)})[a-z]*", r"(?:0?1|3[01])(?:st|th)?"
_EDGE_OF_A_MONTH = re.compile(rf"\b(?:{_EDGE} (?:of )?{_MONTH}|{_MONTH} {_EDGE})\b", re.I)
_WITHIN_A_YEAR = frozenset(WORD_LISTS["within_a_year"].split())
_NOT_MEASURES = frozenset(WORD_LISTS["not_measures"].split())
_QUALIFIERS = frozenset(WORD_LISTS["qualifiers"].split())
_CHOOSES_ROWS = frozenset({"filter", "case", "if", "count_if", "arg_max", "arg_min", "max_by", "min_by"})


def omissions(subject: Subject) -> Iterator[Doubt]:
    return (
        Doubt(message, MISFITS, is_omission=True, is_heuristic=True) for check in _CHECKS for message in check(subject)
    )


def _unused_filter_values(subject: Subject) -> Iterator[str]:
    asked = set(tokenize(subject.question.text))
    cells = {cell: set(tokenize(cell)) - PLAIN for cell in subject.filter_values}
    as_written = set(re.findall(r"\w+", subject.question.text))
    # Who writes one code in capitals means a word in small letters as a word.
    writes_codes = any(cell.isupper() and cell in as_written for cell in cells)
    in_part = Counter(word for words in cells.values() if not words <= asked for word in words)
    for cell, words in cells.items():
        named = {word for word in words & asked if not word.isdecimal()} - subject.title_words - subject.column_words
        if not words <= asked:
            # A lone letter, or a word such as "building" that many cells share, names no one cell.
            named = {word for word in named if len(word) > 1 and in_part[word] < _SHARED_BY}
            # A plural in small letters is a kind of thing, and not short for a name that has it further on.
            named -= {word for word in tokenize(cell)[1:] if word.endswith("s") and word in as_written}
        if cell.isupper() and writes_codes and cell.lower() in as_written:
            continue
        if named and 2 * len(words & asked) >= len(words) and not any(map(subject.uses, named)):
            yield _unused(cell)


def _unused_names(subject: Subject) -> Iterator[str]:
    """Names that may be in no cell at all, where leaving them out would give an unfiltered total."""
    text = subject.question.text
    asked = set(tokenize(text))
    # A literal that is not in the question may be the table's own spelling of the name.
    respelt = any(w.isalpha() and not asked.intersection(tokenize(t)) for t in subject.parts.texts for w in tokenize(t))
    if respelt or text.istitle() or text.isupper():
        return
    known = PLAIN | subject.title_words | subject.column_words | words_of(subject.filter_values)
    known |= {spelling for month in MONTHS for spelling in (month, month[:3])}
    for name in _NAME.findall(text):
        words = {word for word in tokenize(name) if word.isalpha()} - known
        if words and not any(map(subject.uses, tokenize(name))):
            yield _unused(name)


def _unused_measures(subject: Subject) -> Iterator[str]:
    yield from (_unused(month.title()) for month in unused_months(subject))
    yield from (f"The question mentions {number}, which the plan does not use." for number in unused_numbers(subject))


def unused_months(subject: Subject) -> Iterator[str]:
    asked = set(tokenize(subject.question.text)) - subject.title_words
    for number, month in enumerate(MONTHS, 1):
        is_short = month[:3] in asked and f" {month[:3].title()}" in subject.question.text
        if is_short or (month in asked and month != "may"):
            # "Before March" may be written as up to February, and "after March" as from April.
            near = {number, number % 12 + 1, (number - 2) % 12 + 1}
            if not (near & subject.plan_numbers or {month, month[:3]} & subject.plan_words):
                yield month


def unused_numbers(subject: Subject) -> Iterator[str]:
    accounted = subject.plan_numbers | numbers_in(" ".join(subject.title_words))
    text = _PRECISION.sub("", subject.question.text)
    if subject.answer_rows > 1 and not any(isinstance(step, Rank) and step.limit for step in subject.plan.steps):
        # "Each of the three airports" and "quarters 1 to 4" describe the answer, if it has that many rows.
        text = re.sub(rf"\b1(?: to |-){subject.answer_rows}\b", "", text)
        accounted |= {subject.answer_rows}
    if _PLACES.intersection(subject.parts.words):
        text = _FIRST_PLACE.sub("", text)
    if "lag" in subject.parts.words:
        # The period that a change is measured from is reached without being named.
        accounted |= {year for year in map(float, _BASE_YEAR.findall(text)) if year + 1 in accounted}
    if _has_range(subject) and any(map(_DATE_LIKE.search, subject.parts.texts)):
        # "Before 1 May" is also "up to 30 April".
        text = _EDGE_OF_A_MONTH.sub("", text)
    for written, forms in asked_numbers(text):
        # "More than 5" is also "at least 6".
        forms |= {form + step for form in forms if form.is_integer() for step in (-1, 1) if _has_range(subject)}
        if not any(math.isclose(form, number) for form in forms for number in accounted) and not subject.uses(written):
            yield written


def _unused_negation(subject: Subject) -> Iterator[str]:
    match = _NEGATION.search(" ".join(tokenize(subject.question.text)).replace(" or not", ""))
    negates = (
        _NEGATING & subject.plan_words
        or {"<>", "!=", "<", ">", "<=", ">=", "-"} & set(subject.parts.signs)
        or 0 in subject.parts.numbers
        or "" in subject.parts.texts
        or any(isinstance(step, Join) and step.kind == "anti" for step in subject.plan.steps)
    )
    if match and not negates and not subject.uses(match[1]):
        word = match[1].replace("n t", "n't")
        yield f'The question says "{word}", but the plan leaves nothing out.'


def _unused_comparison(subject: Subject) -> Iterator[str]:
    match = _COMPARISON.search(subject.question.text.lower())
    if match and not _has_range(subject) and not subject.uses(match[1].split()[0]):
        yield f'The question says "{match[1]}", but the plan makes no such comparison.'


def _unused_periods(subject: Subject) -> Iterator[str]:
    """Periods with no month or number to look for, such as "last quarter". The plan must choose rows by time."""
    steps, parts = subject.plan.steps, subject.parts
    chooses = _CHOOSES_ROWS.intersection(parts.words) or any(isinstance(s, Filter | Rank | Shift) for s in steps)
    dates = {c.name.lower() for table in subject.tables for c in table.columns if c.type in ("date", "datetime")}
    date_reads = sum(name.lower() in dates for name in (*parts.quoted, *parts.words))
    has_year = "year" in subject.plan_words or any(1900 <= number <= 2100 for number in subject.plan_numbers)
    is_finer = (
        date_reads > parts.words.count("year")
        or _WITHIN_A_YEAR & subject.plan_words
        or any(_DATE_LIKE.search(text) for text in parts.texts)
    )
    for period in _PERIOD.findall(" ".join(tokenize(subject.question.text))):
        is_named = _singulars(period.split()) <= _singulars(subject.plan_words | subject.title_words)
        if not is_named and not (chooses and (is_finer or (has_year and _WHOLE_YEAR.search(period)))):
            yield f'The question says "{period}", but the plan does not keep to that period.'


def _unused_columns(subject: Subject) -> Iterator[str]:
    """Measures and yes/no columns that the question names in full, and that the plan never reads."""
    asked = f" {' '.join(singular(word.text) for word in name_words(subject.question.text))} "
    made = {name for step in subject.plan.steps for name in made_columns(step)}
    shown = words_of(name for name in subject.answer_columns if name not in made)
    used = _singulars(subject.plan_words | shown)
    known = used | _singulars(subject.title_words | PLAIN)
    for name, synonyms, written_out in _measures_and_flags(subject):
        if _singulars(tokenize(name)) <= used or (written_out and written_out <= subject.plan_words):
            continue
        for said in (name, *synonyms):
            words = [singular(word.text) for word in name_words(said)]
            # "Sales before discounts" names a column in order to leave it out.
            phrase = re.escape(" ".join(words))
            is_named = f" {' '.join(words)} " in re.sub(WORD_LISTS["leaving_out"].format(phrase), " ", asked)
            if is_named and not set(words) <= known:
                yield _unused(said)
                break


def _measures_and_flags(subject: Subject) -> Iterator[tuple[str, Sequence[str], set[str]]]:
    """Each with its synonyms, and for a defined measure the words of its expression."""
    for table in subject.tables:
        for column in table.columns:
            is_label = column.is_clock or _NOT_MEASURES.intersection(word.text for word in name_words(column.name))
            if column.type == "boolean" or (column.type in ("integer", "decimal", "duration") and not is_label):
                defined = table.definitions.columns.get(column.name)
                yield column.name, defined.synonyms if defined else (), set()
        for measure in table.definitions.measures:
            parts = pieces(measure.expression)
            yield measure.name, measure.synonyms, words_of([*parts.quoted, *parts.words])


def _unused_qualifiers(subject: Subject) -> Iterator[str]:
    """Such as the "net" of "net revenue", where nothing in the plan could stand for it."""
    asked, parts = tokenize(subject.question.text), subject.parts
    numbers = {form for _, forms in asked_numbers(subject.question.text) for form in forms}
    flags = {c.name.lower() for table in subject.tables for c in table.columns if c.type == "boolean"}
    if (
        _has_range(subject)
        or {"<>", "!=", "-"} & set(parts.signs)
        or parts.signs.count("*") > parts.words.count("count")
        or {"not", "null", "true", "false", *flags} & {name.lower() for name in (*parts.words, *parts.quoted)}
        or set(parts.numbers) - numbers
        or any(not set(tokenize(text)) <= set(asked) for text in parts.texts)
        or any(isinstance(step, Join) and step.kind in ("semi", "anti") for step in subject.plan.steps)
    ):
        return
    nouns = _singulars((subject.title_words | subject.column_words) - PLAIN)
    # "New means a first order" is borne out by a filter, but "net means the amount" by nothing.
    defined = words_of(subject.assumptions) if any(isinstance(step, Filter) for step in subject.plan.steps) else set()
    for word, noun in pairwise(asked):
        if (
            word in _QUALIFIERS - defined
            and singular(noun) in nouns
            and word not in subject.title_words
            and not subject.uses(word)
        ):
            yield _unused(word)


_CHECKS = (
    _unused_filter_values,
    _unused_names,
    _unused_measures,
    _unused_periods,
    _unused_negation,
    _unused_comparison,
    _unused_columns,
    _unused_qualifiers,
)


def _unused(value: str) -> str:
    return f'The question mentions "{one_line(value, 60)}", which the plan does not use.'


def singular(word: str) -> str:
    """Not a stem, since "who was picked" does not name the column Pick."""
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")


def _singulars(words: Iterable[str]) -> set[str]:
    return set(map(singular, words))


def _has_range(subject: Subject) -> bool:
    return bool({"<", ">", "<=", ">="} & set(subject.parts.signs)) or "between" in subject.parts.words
