"""Finds the cells that a question's words name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Literal

from tabletrace.language.linking.cell_index import CellIndex, index_of, letters_of, near_spellings
from tabletrace.language.linking.function_words import FUNCTION_WORDS
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.words import JOINERS, Word, fold, stem, stems, words
from tabletrace.tables.cell_search import cells_like
from tabletrace.tables.graph import CellNodes, TableGraph, graph_of
from tabletrace.tables.table import Table

Extent = Literal["whole", "segment", "within"]
Spelling = Literal["exact", "synonym", "initials", "prefix", "typo"]

_SEGMENT_BREAK = re.compile(r"[,;/()\[\]\n|:]| [-–—] | and | & ")
_SIGN = re.compile(r"[-+*](?!\w)")
"""What makes a grade of the article in A+."""
_MOST_WORDS = 200
_LONGEST_RESPACED = 4


@dataclass(frozen=True)
class CellLink:
    """Words of a question, and the cells of one column that they name."""

    nodes: CellNodes
    cells: tuple[int, ...]
    start: int
    end: int
    extent: Extent
    spelling: Spelling
    share: float
    """The share of the best cell's words that the question has."""
    unheld: tuple[str, ...] = ()
    """Matching cells that have no node, in a column that is too varied to hold."""

    @property
    def positions(self) -> Positions:
        return Positions.span(self.start, self.end)

    @property
    def texts(self) -> list[str]:
        return [*(self.nodes.texts[cell] for cell in self.cells), *self.unheld]


@dataclass(frozen=True)
class Phrase:
    """A question as the cell linker needs it."""

    text: str
    words: Sequence[Word]
    common: Positions
    """Positions of everyday words, which name no cell unless the cell is just that word."""
    synonyms: Mapping[tuple[int, int], Sequence[str]]
    """Other ways to say the words from one position up to another."""
    real: Positions = NOWHERE
    """Positions of dictionary words and well-known names, which are not slips for some other cell."""

    @cached_property
    def runs(self) -> list[tuple[int, int, str]]:
        """Every run of words that are not all everyday ones, as typed, and also without a closing "'s"."""
        spans = combinations(range(len(self.words) + 1), 2)
        common = self.common - Positions.of(
            at for at, word in enumerate(self.words) if _SIGN.match(self.text, word.end)
        )
        typed = [
            (start, end, self.text[self.words[start].start : self.words[end - 1].end])
            for start, end in spans
            if not Positions.span(start, end).within(common)
        ]
        return typed + [(start, end, text[:-2]) for start, end, text in typed if text[-2:].lower() in ("'s", "’s")]

    @cached_property
    def letters(self) -> list[str]:
        """The letters and digits of each run."""
        return [letters_of(text) for _, _, text in self.runs]


def _stems_for(phrase: Phrase, at: int, index: CellIndex, known: bool) -> tuple[list[str], Spelling]:
    word = phrase.words[at]
    others = [stem(other) for other in phrase.synonyms.get((at, at + 1), ()) if stem(other) in index.by_stem]
    if word.stem in index.by_stem:
        return [word.stem], "exact"
    if others:
        return others, "synonym"
    if known or word.is_number or at in phrase.common:
        return [], "exact"
    alike = index.spelt.get(word.text[:1], [])
    if at not in phrase.real and (near := near_spellings(word.text, alike)):
        return [stem(text) for text in near], "typo"
    longer = [stem(text) for text in alike if len(word.text) >= 3 and text.startswith(word.text)]
    shorter = [stem(text) for text in alike if len(text) >= 5 and word.text.startswith(text[:-1])]
    return longer + shorter, "prefix"


def _contains(cell: Sequence[str], said: Sequence[Sequence[str]]) -> bool:
    return any(
        all(cell[start + i] in options for i, options in enumerate(said)) for start in range(len(cell) - len(said) + 1)
    )


def _links_at(
    phrase: Phrase, nodes: CellNodes, cells: set[int], start: int, options: list[tuple[list[str], Spelling]]
) -> Iterator[CellLink]:
    index, end = index_of(nodes), start + len(options)
    said = [forms for forms, _ in options if forms]
    if len(said) > 1:
        in_order = {cell for cell in cells if _contains(index.stems[cell], said)}
        if in_order or sum(word.is_number for word in phrase.words[start:end]) > 1:
            cells = in_order
    heard = {form for forms in said for form in forms}

    def share(cell: Sequence[str]) -> float:
        named = [word for word in cell if word not in JOINERS] or cell
        return sum(word in heard for word in named) / max(len(named), len(said) - 2, 1)

    shares = {cell: share(index.stems[cell]) for cell in cells}
    spelling: Spelling = next((how for _, how in options if how != "exact"), "exact")
    whole = {cell for cell in cells if shares[cell] >= 1}
    if whole:
        literal = "".join(word.text for word in phrase.words[start:end])
        whole = whole & index.by_whole.get(literal, set()) or whole
        yield CellLink(nodes, tuple(sorted(whole)), start, end, "whole", spelling, 1.0)
    if cells != whole and Positions.span(start, end) - phrase.common:
        best = max(cells - whole, key=lambda cell: (shares[cell], -cell))
        segment = any(share(stems(part)) >= 1 for part in _SEGMENT_BREAK.split(nodes.texts[best]))
        extent: Extent = "segment" if segment else "within"
        yield CellLink(nodes, tuple(sorted(cells)), start, end, extent, spelling, min(shares[best], 0.99))


def _word_links(phrase: Phrase, nodes: CellNodes, known: Positions) -> Iterator[CellLink]:
    """The longest runs of words that all occur in one cell."""
    index, count = index_of(nodes), len(phrase.words)
    options = [_stems_for(phrase, at, index, at in known) for at in range(count)]
    holders = [set().union(*(index.by_stem[form] for form in forms)) if forms else set() for forms, _ in options]
    reached = 0
    for start in range(count):
        cells, end, run = holders[start], start + 1, [options[start]]
        if not cells:
            continue
        if phrase.words[start].text in JOINERS:
            if start >= reached:
                yield from _links_at(phrase, nodes, cells, start, run)
            continue
        runs = [(cells, end)]
        for at in range(start + 1, count):
            if options[at][1] != "exact" and any(set(options[at][0]) & set(forms) for forms, _ in run):
                break
            if shared := cells & holders[at]:
                run.append(options[at])
                if phrase.words[at].text not in JOINERS:
                    cells = shared
                    runs.append((cells, at + 1))
                elif at == start + 1 and len(phrase.words[at].text) == 1:
                    runs.append((shared, at + 1))
            elif phrase.words[at].text in ("the", "of"):
                run.append(([], "exact"))
            else:
                break
        longest = True
        for cells, end in reversed(runs):
            found = list(_links_at(phrase, nodes, cells, start, run[: end - start]))
            # A shorter run counts only when it is a whole cell, and the longer one was not.
            if longest and end > reached:
                yield from found
            else:
                yield from (link for link in found if link.extent == "whole" and end > reached)
            if any(link.extent == "whole" for link in found):
                reached = max(reached, end)
                break
            longest = longest and not found


def _may_be_initials(phrase: Phrase, said: Sequence[Word]) -> bool:
    """ "UK" and "U. K." may be, and a contraction such as "I'd" may not."""
    if len(said) > 1:
        return all(len(word.text) == 1 for word in said)
    return {"'", "\N{RIGHT SINGLE QUOTATION MARK}"}.isdisjoint(phrase.text[said[0].start : said[0].end])


def _whole_links(phrase: Phrase, nodes: CellNodes) -> Iterator[CellLink]:
    """Cells that the question has with other spacing ("e-wallet"), by their initials, or by another name."""
    index, count = index_of(nodes), len(phrase.words)
    for start in range(count):
        for end in range(start + 1, min(start + _LONGEST_RESPACED, count) + 1):
            if Positions.span(start, end).within(phrase.common):
                continue
            said = phrase.words[start:end]
            joined = "".join(word.text for word in said)
            if joined in index.by_whole and not all(word.is_number for word in said):
                yield CellLink(nodes, tuple(sorted(index.by_whole[joined])), start, end, "whole", "exact", 1.0)
            elif joined in index.by_initials and _may_be_initials(phrase, said):
                yield CellLink(nodes, tuple(sorted(index.by_initials[joined])), start, end, "whole", "initials", 1.0)
    for (start, end), others in phrase.synonyms.items():
        if cells := {cell for other in others for cell in index.by_whole.get(other.replace(" ", ""), ())}:
            yield CellLink(nodes, tuple(sorted(cells)), start, end, "whole", "synonym", 1.0)


def _spelt_links(phrase: Phrase, nodes: CellNodes) -> Iterator[CellLink]:
    """Cells of any length whose letters and digits the question has. Punctuation only chooses among them."""
    index, question = index_of(nodes), fold(phrase.text)
    for (start, end, text), letters in zip(phrase.runs, phrase.letters, strict=True):
        if not letters or not (cells := index.by_letters.get(letters)):
            continue
        said = [word.text for word in words(text)]
        alike = [cell for cell in cells if [word.text for word in words(nodes.texts[cell])] == said]
        # 1-23 is not 12-3, nor is A+ an A, though "ewallet" is E-Wallet.
        if not alike and (letters.isdecimal() or not (letters_of(said[0]) and letters_of(said[-1]))):
            continue
        numbers = [word for word in said if word[-1].isdecimal()]
        cells = alike or [c for c in cells if len(letters) > 11 or re.findall(r"\d+", nodes.texts[c]) == numbers]
        typed = [cell for cell in cells if _is_typed(fold(nodes.texts[cell]).strip(), fold(text), question)]
        longest = max((len(nodes.texts[cell].strip()) for cell in typed), default=0)
        if cells := [cell for cell in typed if len(nodes.texts[cell].strip()) == longest] or cells:
            yield CellLink(nodes, tuple(cells), start, end, "whole", "exact", 1.0)


def _is_typed(cell: str, run: str, question: str) -> bool:
    return run in cell and cell in question


def _searched_links(phrase: Phrase, table: Table, nodes: CellNodes, open_words: Positions) -> Iterator[CellLink]:
    """Whole cells of a column that is too varied to hold, looked up on disk."""
    texts = [text for start, end, text in phrase.runs if end - start > 1 or start in open_words]
    cells = cells_like(table, nodes, texts) if texts else []
    for link in _spelt_links(phrase, CellNodes.of(nodes.column, cells, cells)):
        yield replace(link, nodes=nodes, cells=(), unheld=tuple(link.texts))


def link_cells(phrase: Phrase, graph: TableGraph, known: Positions = NOWHERE) -> list[CellLink]:
    """Every link from the phrase to a table. Words at the positions `known` are taken to be spelt right."""
    held = [nodes for nodes in graph.columns if nodes.complete and index_of(nodes).by_letters]
    for at, word in enumerate(phrase.words):
        if any(word.stem in index_of(nodes).by_stem for nodes in held):
            known |= Positions.at(at)
    links: dict[tuple[int, int, int, tuple[int, ...]], CellLink] = {}
    for nodes in held:
        spelt = {link.positions: link for link in _spelt_links(phrase, nodes)}
        for link in (*_word_links(phrase, nodes, known), *_whole_links(phrase, nodes), *spelt.values()):
            link = spelt.get(link.positions, link) if link.extent == "whole" else link
            links.setdefault((id(nodes), link.start, link.end, link.cells), link)
    found = list(links.values())
    open_words = Positions.span(0, len(phrase.words)) - known - phrase.common
    for nodes in graph.columns:
        if not nodes.complete and nodes.column.type == "text":
            found.extend(_searched_links(phrase, graph.table, nodes, open_words))
    return found


@dataclass(frozen=True)
class LinkedCell:
    column: str
    text: str
    row_count: int


def linked_cells(question: str, table: Table, limit: int = 12) -> list[LinkedCell]:
    """The cells that a question most likely names, best first."""
    found = words(question)[:_MOST_WORDS]
    has_case = not question.isupper()
    common = Positions.of(
        at
        for at, word in enumerate(found)
        if word.text in JOINERS | FUNCTION_WORDS and not (has_case and question[word.start : word.end].isupper())
    )
    headers = {word for column in table.columns for word in stems(column.name)}
    known = Positions.of(at for at, word in enumerate(found) if word.stem in headers)
    links = link_cells(Phrase(question, found, common, {}), graph_of(table), known)
    cells: dict[LinkedCell, None] = {}
    for link in sorted(links, key=lambda link: (-link.share, link.start - link.end, len(link.cells))):
        if link.positions - common and (link.share >= 0.3 or len(link.cells) <= 3):
            counts = [*(int(link.nodes.counts[cell]) for cell in link.cells), *(1 for _ in link.unheld)]
            for text, count in list(zip(link.texts, counts, strict=True))[:3]:
                cells[LinkedCell(link.nodes.column.name, text, count)] = None
    return list(cells)[:limit]
