"""The words for what another column says of each row's amount: its unit, or its side of a ledger."""

from collections.abc import Iterator

from tabletrace.language.linking.cells import CellLink
from tabletrace.language.linking.mentions import Mention
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import units
from tabletrace.semantics.model import SignColumn
from tabletrace.tables.graph import CellNodes


def unit_mentions(sentence: Sentence, family: str) -> list[Mention]:
    """ "In kg" and "how many tonnes" name the measure, and keep all its rows, whichever unit each is stated in."""
    said = (at for at, text in enumerate(sentence.texts) if text in units() and units()[text][0] == family)
    return [Mention(Positions.at(at), 0.75, "full", "synonym") for at in said]


def side_links(
    sentence: Sentence, nodes: CellNodes, signs: SignColumn, inflow: Positions, outflow: Positions
) -> Iterator[CellLink]:
    """ "Spent" names the debits, and "came in" the credits."""
    for said, is_negative in ((inflow, False), (outflow - inflow, True)):
        cells = tuple(cell for cell, text in enumerate(nodes.texts) if (text in signs.negative) == is_negative)
        for phrase in sentence.phrases(said):
            yield CellLink(nodes, cells, phrase.start, phrase.end, "whole", "exact", 1.0)
