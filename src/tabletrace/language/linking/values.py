"""Which cells a question names, and how surely."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from tabletrace.language.linking.cells import CellLink, Phrase, link_cells
from tabletrace.language.linking.function_words import FUNCTION_WORDS, Place, is_a_short_code
from tabletrace.language.linking.mentions import MentionFinder
from tabletrace.language.linking.names import definition_of
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import runs, thesaurus
from tabletrace.lexicon.opposites import are_opposed
from tabletrace.lexicon.vectors import vectors
from tabletrace.lexicon.words import stems, words
from tabletrace.tables.graph import CellNodes, TableGraph

_MOST_LINKS = 12
_FEW = 20
_EXTENT_STRENGTH = {"whole": 1.0, "segment": 0.75, "within": 0.35}
_SPELLING_STRENGTH = {"exact": 1.0, "typo": 0.85, "synonym": 0.8, "initials": 0.7, "prefix": 0.55}


def strength_of(link: CellLink, sentence: Sentence, named: Positions) -> float:
    """From 0 to 1: how surely the words mean the cells. `named` holds the words that name columns."""
    strength = _SPELLING_STRENGTH[link.spelling] * _EXTENT_STRENGTH[link.extent]
    strength *= link.share if link.extent == "whole" else 1 + link.share * (link.extent == "within")
    if link.positions.within(sentence.common):
        # "branch A", and not "a branch".
        after_its_column = (link.positions.shifted(-1) & named) - sentence.common - link.positions
        return strength * (0.9 if after_its_column or link.positions.overlaps(sentence.capitalised) else 0.15)
    if link.extent != "whole" and all(word.is_number for word in sentence.words[link.start : link.end]):
        strength *= 0.6
    return strength * (0.6 if link.extent != "whole" and link.positions.within(sentence.cued | named) else 1)


def _are_related(said: str, cell: str) -> bool:
    """Whether the word is another form of the cell, or is for those who are or do it, as "renters" is for Rent."""
    doers = {cell.removesuffix("e") + ending for ending in ("er", "ers")} if len(cell) > 2 else set()
    return said in doers or vectors().are_kin(said, cell)


def _synonyms(
    finder: MentionFinder, graphs: Collection[TableGraph], nouns: Positions
) -> dict[tuple[int, int], list[str]]:
    sentence, found = finder.sentence, {}
    for start, end, run in runs(finder.stems):
        shouted = end - start == 1 and len(run[0]) > 1 and sentence.quote(Positions.at(start)).isupper()
        shouted = (shouted and not sentence.text.isupper()) or Positions.span(start, end).within(nouns)
        telling = Positions.span(start, end) - sentence.common - sentence.at("count")
        if (telling and Positions.span(start, end) - finder.known) or shouted:
            names = [name for concept in thesaurus().by_name.get(run, ()) for name in thesaurus().names[concept]]
            hinted = [thesaurus().names[c] for c in thesaurus().by_hint.get(run, ()) if c >= thesaurus().first_value]
            if others := [*names, *(name for concept in hinted for name in concept if len(name) > 2)]:
                found[start, end] = others
    kinds = {text.lower() for g in graphs for nodes in g.columns if len(nodes.texts) <= _FEW for text in nodes.texts}
    for at in finder.unlisted:
        said = sentence.texts[at]
        if said not in kinds and (kin := sorted(kind for kind in kinds if _are_related(said, kind))):
            found[at, at + 1] = [*found.get((at, at + 1), ()), *kin]
    return found


def _labelled_links(finder: MentionFinder, graph: TableGraph) -> Iterator[CellLink]:
    """Links through the labels that a user gave to coded values."""
    for nodes in graph.columns:
        for code, label in definition_of(graph.table, nodes.column.name).labels.items():
            cells = tuple(cell for cell, text in enumerate(nodes.texts) if text.lower() == code.lower())
            for mention in finder.find(label) if cells else ():
                if mention.extent != "part" and mention.how != "hint":
                    yield CellLink(nodes, cells, mention.start, mention.end, "whole", "exact", 1.0)


def _is_a_figure(sentence: Sentence, at: int) -> bool:
    """The numbers of "top 3" and "over 15" are no parts of the codes C3 and B15."""
    cues = ("max", "min", "more", "less", "than", "at_least", "at_most")
    return sentence.words[at].is_number and bool(sentence.cue_before(at, cues, 0))


def _is_far_fetched(link: CellLink, sentence: Sentence) -> bool:
    """One word of a longer cell, by way of a synonym or as the "company" that is asked for.

    But "won" does mean the W of "W 3-1".
    """
    said = [word.stem for word in sentence.words[link.start : link.end]]
    if said[-1] in said[:-1] and "," in sentence.gap(link.end - 1):
        return True  # It has run on into the next item of a list.
    if link.extent != "whole" and len(said) == 1 and _is_a_figure(sentence, link.start):
        return True
    if link.extent == "segment" and link.spelling == "synonym" and link.nodes.counts.max() == 1:
        return len(link.nodes.texts) > 50
    if (
        link.extent != "within"
        or link.end - link.start > 1
        or link.positions.overlaps(sentence.at("won", "lost", "drawn"))
    ):
        return False
    if link.positions.overlaps(sentence.at("all")):
        return True
    describes = sentence.word(link.end).endswith("s") and link.end not in sentence.cued
    is_asked_for = sentence.word(link.start - 1) in ("which", "what", "the", "each", "per") and not describes
    is_a_kind = (sentence.words[link.start].stem,) in thesaurus().by_name and len(link.nodes.texts) > 50
    many_names = len(link.cells) > 4 and link.nodes.counts.max() == 1
    return link.spelling == "synonym" or (many_names and (is_asked_for or is_a_kind))


def _is_the_opposite(text: str, link: CellLink, sentence: Sentence) -> bool:
    """Whether a cell denies the words that found it, as Contactless does "contact" and Not paid does "paid"."""
    cell, said = words(text), sentence.words[link.start : link.end]
    if link.spelling != "exact" and any(are_opposed(ours.text, theirs.text) for ours in said for theirs in cell):
        return True
    return len(cell) == len(said) + 1 and cell[0].text in ("not", "non", "un") and cell[1].stem == said[0].stem


def _without_opposites(links: Iterable[CellLink], sentence: Sentence) -> Iterator[CellLink]:
    for link in links:
        if len(link.cells) > _FEW or link.unheld:
            yield link
        elif cells := tuple(c for c in link.cells if not _is_the_opposite(link.nodes.texts[c], link, sentence)):
            yield replace(link, cells=cells)


def _is_a_plain_verb(link: CellLink, links: Collection[CellLink], sentence: Sentence) -> bool:
    """Whether a word that only hints at a cell with several senses has another cell as its object.

    Parcels that "left the Hamburg warehouse" are not Lost, though customers who left are.
    """
    if link.spelling != "synonym" or sentence.word(link.end) not in ("the", "our", "from"):
        return False
    senses = set(thesaurus().by_name.get(stems(link.texts[0]), ()))
    said = tuple(word.stem for word in sentence.words[link.start : link.end])
    has_an_object = any(other.spelling == "exact" and 0 < other.start - link.end <= 2 for other in links)
    return has_an_object and len(senses) > 1 and not senses.intersection(thesaurus().by_name.get(said, ()))


def _without_function_words(
    links: list[CellLink], sentence: Sentence, names: Positions, headers: Mapping[CellNodes, Positions]
) -> Iterator[CellLink]:
    """A function word is a short code only where a value stands, and is then a function word no more."""
    for link in links:
        is_a_word = link.end - link.start == 1 and sentence.word(link.start) in FUNCTION_WORDS
        if not (is_a_word and link.extent == "whole" and (link.spelling != "exact" or is_a_short_code(link.texts[0]))):
            yield link
            continue
        peers = (each for each in links if each.nodes is link.nodes and each.extent == "whole")
        others = Positions.of(at for each in peers for at in each.positions if sentence.word(at) not in FUNCTION_WORDS)
        if Place(sentence, link.start, names, headers.get(link.nodes, NOWHERE), others).holds_a_value:
            sentence.take_as_a_value(link.positions)
            yield link


def is_one_token(link: CellLink, sentence: Sentence) -> bool:
    """Whether it is a whole cell such as a UUID or an e-mail address, whose pieces are no words of the question."""
    said = sentence.quote(link.positions)
    is_whole = link.extent == "whole" and link.spelling == "exact" and link.nodes.column.type == "text"
    return is_whole and link.end - link.start > 2 and len(said.split()) == 1 and said.lower() in link.texts[0].lower()


def find_cells(
    finder: MentionFinder, graphs: Collection[TableGraph], named: Positions, headers: Mapping[CellNodes, Positions]
) -> dict[CellNodes, list[CellLink]]:
    """`headers` has the words that name each column."""
    sentence = finder.sentence
    small = (at for at, text in enumerate(sentence.texts) if text in FUNCTION_WORDS and len(text) > 1)
    nouns = Positions.of(at for at in small if Place(sentence, at, finder.known, named).holds_a_value)
    phrase = Phrase(
        sentence.text, sentence.words, sentence.common - nouns, _synonyms(finder, graphs, nouns), sentence.real
    )
    found: dict[CellNodes, list[CellLink]] = defaultdict(list)

    def strength(link: CellLink) -> float:
        return strength_of(link, sentence, named)

    known = finder.known | sentence.cued
    by_graph = {
        g: [*_without_opposites(link_cells(phrase, g, known), sentence), *_labelled_links(finder, g)] for g in graphs
    }
    tokens = {link.positions for links in by_graph.values() for link in links if is_one_token(link, sentence)}
    for graph, links in by_graph.items():
        links = [k for k in links if not any(k.positions != token and k.positions.within(token) for token in tokens)]
        by_graph[graph] = list(_without_function_words(links, sentence, finder.known, headers))
    everywhere = [link for links in by_graph.values() for link in links]
    for graph, all_links in by_graph.items():
        # Words that are a whole cell of one table are not also a part of some cell of another.
        whole = {
            link.positions
            for other in by_graph
            if other.table is not graph.table
            for link in by_graph[other]
            if strength(link) == 1
        }
        links = [link for link in all_links if link.extent == "whole" or link.positions not in whole]
        links = [link for link in links if not _is_a_plain_verb(link, everywhere, sentence)]
        strong = [link.positions for link in links if strength(link) >= 0.7]
        kept = []
        for link in (link for link in links if strength(link) > 0.1 and not _is_far_fetched(link, sentence)):
            is_outshone = any(other != link.positions and link.positions.within(other) for other in strong)
            kept.append(replace(link, share=link.share / 2) if is_outshone else link)
        for link in sorted(kept, key=strength, reverse=True)[:_MOST_LINKS]:
            found[link.nodes].append(link)
    return found
