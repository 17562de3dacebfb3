"""A question as the words that carry its meaning, with a slot for each cell, period and number in it."""

import re
import tomllib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from tabletrace.language.linking.cells import CellLink
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import MOST_WORDS, Sentence
from tabletrace.lexicon.lists import LONGEST_PHRASE
from tabletrace.lexicon.words import name_words, stem, words
from tabletrace.query.periods import Period, RelativeDay
from tabletrace.question import Question, Task
from tabletrace.tables.table import Table
from tabletrace.views.cache import cached_views

TOTAL = "total"
_SIGN = re.compile(r"""[^\w\s.,;:?!…'"`‘’“”()\[\]–—−-]|(?<=\s)[-−](?=\s)|(?<=\s)!$""")
"""Anything between words that is not punctuation, since a sign that is not understood may still change the meaning."""


class Slot(BaseModel):
    """A value that a question names."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: Literal["cell", "period", "number"]
    cells: dict[str, str] = {}
    """The cell's text, by each column that holds it."""
    first: date | None = None
    last: date | None = None
    grain: str = ""
    has_year: bool = True
    rules: tuple[RelativeDay | None, RelativeDay | None] = (None, None)
    phrase: str = ""
    number: float | None = None
    form: str = ""
    """`percent` or `clock` for a number, and `from` or `to` for a cell that follows that word."""

    @property
    def period(self) -> Period:
        return Period(self.first, self.last, self.has_year, *self.rules, self.phrase)

    @property
    def keys(self) -> set[Hashable]:
        """Two slots that name the same value, or the same relative period, share one of these."""
        if self.kind == "cell":
            return set(self.cells.items())
        return {self._facts, *[self.rules] * all(self.rules)}

    @property
    def _facts(self) -> Hashable:
        return self.kind, self.first, self.last, self.has_year, self.number, self.form

    def names_the_same(self, other: "Slot") -> bool:
        if self.kind == "cell":
            return bool(self.cells.items() & other.cells.items())
        return self._facts == other._facts


class Wording(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    task: Task
    tokens: list[str]
    """Stems, with `<cell>`, `<period>` or `<number>` for each slot."""
    slots: list[Slot]
    order: Literal["strict", "words", "free"]
    """What must keep its place in a rewording: everything, the words but not the slots, or nothing."""

    @property
    def key(self) -> Hashable:
        """Wordings that read alike share it."""
        return self.task, *sorted(token for token in self.tokens if token != TOTAL)

    def reads_like(self, other: "Wording", total_is_implied: bool) -> bool:
        """Whether the two differ only in the values of their slots and in words that change nothing."""
        orders = (self.order, other.order)

        def outline(wording: Wording) -> list[str]:
            tokens = [token for token in wording.tokens if not (total_is_implied and token == TOTAL)]
            if "strict" in orders:
                return tokens
            return (
                sorted(tokens, key=lambda token: token * token.startswith("<")) if "words" in orders else sorted(tokens)
            )

        return self.task == other.task and outline(self) == outline(other)


@dataclass(frozen=True)
class Parsed:
    """A question's wording, with what is known only while the question is at hand."""

    wording: Wording
    linking: SchemaLinking
    open_words: Positions
    """The positions of words that are in no slot, are not neutral and have no fixed meaning."""
    assumptions: list[str]


@dataclass(frozen=True)
class _Lists:
    neutral: frozenset[str]
    asking: frozenset[str]
    places_values: tuple[str, ...]
    orders_words: tuple[str, ...]
    same: dict[tuple[str, ...], str]


@cache
def _lists() -> _Lists:
    found: dict[str, Any] = tomllib.loads(files(__package__).joinpath("wording.toml").read_text(encoding="utf-8"))
    same = {tuple(said.split()): word for word, phrases in found["same"].items() for said in (word, *phrases) if said}
    neutral, asking, places, orders = (found[n].split() for n in ("neutral", "asking", "places_values", "orders_words"))
    return _Lists(frozenset(neutral), frozenset(asking), tuple(places), tuple(orders), same)


def _is_clear(link: CellLink, linking: SchemaLinking) -> bool:
    """Whether the words name one cell, and could not be the "average" that some column happens to hold."""
    sentence = linking.sentence
    is_name = bool(link.positions & sentence.capitalised)
    if link.nodes.column.type != "text" or link.spelling != "exact" or len(link.texts) != 1:
        return False
    if not is_name and link.positions.within(sentence.cued | linking.named):
        return False
    return linking.strength(link) >= (0.7 if link.extent == "whole" else 0.5 if is_name else 2)


def _with_column_name(sentence: Sentence, positions: Positions, column: str) -> Positions:
    """The "region" of "the North region" adds nothing to the cell."""
    name = [word.stem for word in name_words(column)]
    for start in (positions.end, positions.start - len(name)):
        if name and start >= 0 and [word.stem for word in sentence.words[start : start + len(name)]] == name:
            joint = sentence.gap(max(start, positions.start))
            return positions if _SIGN.search(joint) else positions | Positions.span(start, start + len(name))
    return positions


def _cells(linking: SchemaLinking) -> Iterator[tuple[Positions, Slot, str | None]]:
    sentence = linking.sentence
    links = [link for found in linking.cells.values() for link in found if _is_clear(link, linking)]
    for link in sorted(links, key=lambda link: (link.start - link.end, link.extent != "whole")):
        rivals = (other for other in links if (other.positions, other.extent) == (link.positions, link.extent))
        cells = {other.nodes.column.name: other.texts[0] for other in rivals}
        column, before = link.nodes.column.name, sentence.word(sentence.before(link.start))
        positions = _with_column_name(sentence, link.positions, column) if len(cells) == 1 else link.positions
        note = f'Took "{sentence.quote(link.positions)}" as {column} {link.texts[0]}.'
        slot = Slot(kind="cell", cells=cells, form=before if before in ("from", "to") else "")
        yield positions, slot, None if link.extent == "whole" else note


def _slots(linking: SchemaLinking) -> Iterator[tuple[Positions, Slot, str | None]]:
    """Each slot's positions and what it assumes. An earlier one has the first claim on its words."""
    yield from _cells(linking)
    for period in (period for period in linking.periods if not period.is_part):
        slot = Slot(kind="period", first=period.first, last=period.last, grain=period.grain, has_year=period.has_year)
        held = period.held(linking.question.today, linking.sentence.quote(period.positions))
        moving = {"rules": (held.first_rule, held.last_rule), "phrase": held.phrase}
        yield period.positions, slot.model_copy(update=moving), period.assumption
    for quantity in linking.quantities:
        form = quantity.form if quantity.form in ("percent", "ordinal", "clock") else ""
        if form != "ordinal":
            yield quantity.positions, Slot(kind="number", number=quantity.value, form=form), None


def _phrase_at(sentence: Sentence, at: int, taken: Positions) -> tuple[str | None, int]:
    for end in range(min(at + LONGEST_PHRASE, len(sentence.texts)), at, -1):
        word = _lists().same.get(tuple(sentence.texts[at:end]))
        if word is not None and not Positions.span(at, end) & taken:
            return word, end
    return None, at + 1


def tokens_in(text: str) -> set[str]:
    """The tokens that phrases of a text stand for, such as "average" for "mean"."""
    said = [word.text for word in words(text)]
    runs = (tuple(said[at : at + size]) for at in range(len(said)) for size in range(1, LONGEST_PHRASE + 1))
    return {token for run in runs if (token := _lists().same.get(run))}


def _is_name(sentence: Sentence, at: int) -> bool:
    """Whether a small word has capitals that make it a name: the "US" of "in the US", or the "A" of "plan A"."""
    written = sentence.quote(Positions.at(at))
    opens = not at or any(mark in sentence.gap(at) for mark in ".?!:")
    is_styled = sentence.text.isupper() or sentence.text.istitle()
    is_marked = written.isupper() and len(written) > 1 if opens else written[0].isupper() and written != "I"
    return is_marked and not is_styled


def _is_paired_by_place(slots: Sequence[Slot]) -> bool:
    """In "ordered in 2022 and shipped in 2023", only its place says what each year is for. A cell has its column."""
    kinds = [slot.kind for slot in slots if slot.kind != "cell"]
    return len(kinds) > len(set(kinds))


def parse(question: Question, tables: Sequence[Table]) -> Parsed | None:
    """None for a question that is too long to be read whole."""
    if not 0 < len(words(question.text)) <= MOST_WORDS:
        return None
    linking, lists = SchemaLinking(question, cached_views(tables)), _lists()
    sentence, taken = linking.sentence, NOWHERE
    slots: dict[int, Slot] = {}
    assumptions = []
    for positions, slot, assumption in _slots(linking):
        if not positions & taken:
            taken, slots[positions.start] = taken | positions, slot
            assumptions += [assumption] if assumption else []
    # Where two columns hold a value, the small words around it say which is meant.
    is_ambiguous = any(len(slot.cells) > 1 for slot in slots.values())
    spelt_out = Positions.union(m.positions for m in linking.all_mentions if m.quality == "full exact")
    tokens, open_words, at = ["?"] * (sentence.word(0) in lists.asking), NOWHERE, 0
    while at < len(sentence.words):
        text, (same, end) = sentence.texts[at], _phrase_at(sentence, at, taken)
        tokens += _SIGN.findall(sentence.gap(at)) if at in slots or at not in taken else []
        following = slots.get(at + 1 + (sentence.word(at + 1) == "the"))
        is_pointing = following and (is_ambiguous or (text in ("from", "to") and following.kind != "cell"))
        is_neutral = text in lists.neutral and not _is_name(sentence, at)
        if at in taken:
            tokens += [f"<{slots[at].kind}>"] if at in slots else []
        elif same is not None:
            tokens += [same] if same else []
        elif not is_neutral or is_pointing or at in spelt_out:
            tokens.append(stem(text))
            open_words |= Positions.at(at).when(not is_neutral)
        at = end
    tokens += _SIGN.findall(sentence.text[sentence.words[-1].end :])
    has_signs = any(_SIGN.fullmatch(token) or token in ("from", "to") for token in tokens)
    is_strict = is_ambiguous or has_signs or sentence.at(*lists.places_values) - taken or "sinc" in tokens
    # What is counted is the first thing named: "how many customers have returns" counts no returns.
    is_ordered = sentence.at(*lists.orders_words) - taken or {TOTAL, "average"} <= set(tokens) or "count" in tokens
    wording = Wording(
        task=question.task,
        tokens=tokens,
        slots=[slots[start] for start in sorted(slots)],
        order="strict" if is_strict or _is_paired_by_place([*slots.values()]) else "words" if is_ordered else "free",
    )
    return Parsed(wording, linking, open_words, assumptions)
