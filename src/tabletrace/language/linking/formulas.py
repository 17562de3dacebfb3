"""Ratios that a question calls by name, such as "click-through rate", where no column holds them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.positions import Positions
from tabletrace.lexicon.lists import formulas, role_phrases, runs, thesaurus
from tabletrace.lexicon.words import stems
from tabletrace.views.attributes import Attribute, Variable

_PER_ROW = stems("average avg unit max min target budget")


@dataclass(frozen=True)
class Formula:
    positions: Positions
    top: Variable
    bottom: Variable
    is_percentage: bool


def _only_column(name: str, attributes: Sequence[Attribute]) -> Variable | None:
    """The one column whose header is this name or a synonym, words such as "total" aside; or else a Link Clicks."""
    concepts = set(thesaurus().by_name[stems(name)])

    def fits(attribute: Attribute) -> bool:
        header = attribute.profile.stems
        core = tuple(stem for stem in header if "generic" not in role_phrases().get((stem,), ()))
        return any(concepts.intersection(thesaurus().by_name.get(words, ())) for words in (header, core))

    measures = [a for a in attributes if a.is_numeric and a.kind != "percent" and not a.is_repeated]
    qualified = [a for a in measures if a.profile.stems[1:] == stems(name) and a.profile.stems[0] not in _PER_ROW]
    found = [a for a in measures if fits(a)] or qualified
    found = [a for a in found if stems(name)[0] in a.profile.stems] or found
    return found[0].value if len(found) == 1 else None


def named_ratios(linking: SchemaLinking) -> Iterator[tuple[Positions, list[list[str]]]]:
    """The words of each ratio that no column holds, with the ways to compute it."""
    for start, end, run in runs(linking.stems):
        ways = formulas().get(run)
        if ways and not any(m.score >= 0.7 and end - 1 in m.positions for m in linking.all_mentions):
            yield Positions.span(start, end), ways


def find_formulas(linking: SchemaLinking, attributes: Sequence[Attribute]) -> Iterator[Formula]:
    for positions, ways in named_ratios(linking):
        for top_name, bottom_name, *percent in ways:
            top, bottom = _only_column(top_name, attributes), _only_column(bottom_name, attributes)
            if top and bottom and top is not bottom:
                yield Formula(positions, top, bottom, bool(percent))
                return
