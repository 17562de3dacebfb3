"""Words that name a value by its opposite, as "unpaid" does where a table has only Paid, Sent and Overdue."""

from collections.abc import Iterator, Sequence

from tabletrace.language.linking.cell_index import index_of
from tabletrace.language.linking.names import definition_of
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import thesaurus
from tabletrace.lexicon.opposites import are_opposed, without_denial
from tabletrace.lexicon.words import fold, name_words, stem, stems
from tabletrace.views.joined import JoinedView
from tabletrace.views.profile import Profile

_FEW = 20


def _states(profile: Profile) -> Iterator[str]:
    """The words of a yes/no column's header, or the cells of a column with few."""
    if profile.truth:
        yield from (word.text for word in name_words(profile.name))
    elif profile.nodes.column.type == "text" and len(profile.nodes.texts) <= _FEW:
        yield from (fold(text).removeprefix("not ").removeprefix("non-") for text in profile.nodes.texts)


def _names(word: str) -> set[str]:
    """The word, and the other names of the value that it stands for."""
    concepts = (c for c in thesaurus().by_name.get((stem(word),), ()) if c >= thesaurus().first_value)
    return {word, *(name for concept in concepts for name in thesaurus().names[concept])}


def _is_held(word: str, views: Sequence[JoinedView]) -> bool:
    """Whether a header, a cell or a definition has the word itself, or a cell is another name for it."""
    names = {name.replace(" ", "") for name in _names(word)}
    for attribute in (attribute for view in views for attribute in view.attributes if not attribute.path):
        table, index = attribute.graph.table, index_of(attribute.profile.nodes)
        defined = definition_of(table, attribute.name)
        given = stems(" ".join([table.name, *defined.synonyms, *defined.labels.values()]))
        if stem(word) in (*attribute.profile.stems, *given) or index.by_stem.get(stem(word)):
            return True
        if any(index.by_whole.get(name) for name in names):
            return True
    return False


def find_denials(sentence: Sentence, views: Sequence[JoinedView]) -> dict[int, str]:
    """By position, the state that each such word denies."""
    profiles = dict.fromkeys(attribute.profile for view in views for attribute in view.attributes)
    states = sorted({state for profile in profiles for state in _states(profile) if state.isalpha()})
    found = {}
    for at, text in enumerate(sentence.texts):
        # "paid by card" and "open a ticket" tell of no state.
        is_a_verb = at in sentence.at("verb") and sentence.word(at + 1) in ("by", "a", "an", "the", "to")
        if at in sentence.common or is_a_verb or (at in sentence.at("missing") and text.startswith("un")):
            continue
        alike = _names(base) if (base := without_denial(text)) else set()
        denied = [state for state in states if are_opposed(text, state)] or sorted(alike.intersection(states))
        if denied and not _is_held(text, views):
            found[at] = denied[0]
    return found
