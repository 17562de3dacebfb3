"""Which columns and tables a question names, once the rival readings of its words are weighed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import dropwhile

from tabletrace.language.linking.mentions import Mention, MentionFinder, abbreviates, header_words
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.lists import units
from tabletrace.lexicon.words import stem, stems
from tabletrace.tables.definitions import ColumnDefinition
from tabletrace.tables.table import Table
from tabletrace.views.profile import Profile

_STRONG = 0.75
_SHORT_NAME, _OF_ANOTHER_TABLE = 0.85, 0.5
_PIVOTED = re.compile(r"^(?:sum of|summe von|somme de|suma de|som van) (.+)", re.IGNORECASE)
"""A pivot table calls the column Sales "Sum of Sales"."""
_DOER = re.compile(r"(?:[a-z]{4}(?:er|ist|ant|ee)|[a-z]{3}[st]or|[\s_]by|(?-i:[a-z]By))$", re.IGNORECASE)


def definition_of(table: Table, name: str) -> ColumnDefinition:
    """The definition of a column or a measure."""
    for measure in table.definitions.measures:
        if measure.name == name:
            return ColumnDefinition(description=measure.description, synonyms=measure.synonyms)
    defined = (found for column, found in table.definitions.columns.items() if column.lower() == name.lower())
    return next(defined, _UNDEFINED)


_UNDEFINED = ColumnDefinition()


def mentions_of(finder: MentionFinder, names: Sequence[str]) -> list[Mention]:
    """The places that use any of a thing's names, best first."""
    return _apart(mention for name in names for mention in finder.find(name))


def _apart(mentions: Iterable[Mention]) -> list[Mention]:
    found: list[Mention] = []
    for mention in sorted(mentions, key=lambda m: -m.score):
        if not any(mention.positions.overlaps(other.positions) for other in found):
            found.append(mention)
    return found


def _short_name(name: str, table: Table) -> str:
    """A header without the words for its own table: the "phone" of customer_phone, the "gpa" of STU_GPA in students."""
    subjects, said = header_words(table.name), header_words(name)

    def is_the_subject(word: str) -> bool:
        return any(stem(word) == stem(each) or each.startswith(word) or abbreviates(word, each) for each in subjects)

    rest = list(dropwhile(is_the_subject, said))
    return " ".join(rest) if len(rest) < len(said) else ""


def _with_short_name(finder: MentionFinder, found: list[Mention], name: str, is_meant: bool) -> list[Mention]:
    sentence = finder.sentence
    # The "total" of a question is seldom Order Total, nor is "number of" Order Number.
    operations = sentence.at("sum", "count", "average", "max", "min", "percent", "share", "since", "until")
    short = [
        Mention(m.positions, (_SHORT_NAME if is_meant else _OF_ANOTHER_TABLE) * m.score, "core", m.how)
        for m in (finder.find(name) if name else ())
        if m.extent != "part" and m.positions - operations and m.how not in ("hint", "near")
    ]
    return _apart([*found, *short]) if short else found


def _by_its_unit(found: list[Mention], profile: Profile, sentence: Sentence) -> Iterator[Mention]:
    """ "Kilos" names a Quantity in kg, and never a Price per kg."""
    for mention in found:
        if mention.extent != "part" or not all(sentence.texts[at] in units() for at in mention.positions):
            yield mention
        elif "quantity" in profile.roles:
            yield Mention(mention.positions, _STRONG, "core", mention.how)
        elif "price" not in profile.roles:
            yield mention


def column_mentions(finder: MentionFinder, profile: Profile, table: Table, is_meant: bool) -> list[Mention]:
    """`is_meant` says whether the question is plainly about that table."""
    definition, sentence = definition_of(table, profile.name), finder.sentence
    found = mentions_of(finder, [*_PIVOTED.findall(profile.name), profile.name, *definition.synonyms])
    found = _with_short_name(finder, found, _short_name(profile.name, table), is_meant)
    found = _apart(_by_its_unit(found, profile, sentence))
    if not found and profile.kind.removeprefix("numbered ") in ("name", "category") and _DOER.search(profile.name):
        found = [
            Mention(Positions.at(at), 0.4, "full", "hint") for at, text in enumerate(sentence.texts) if text == "who"
        ][:1]
    if profile.is_defined:
        found = [mention for mention in found if mention.extent != "part"]
    if definition.description and not any(mention.score > 0.7 for mention in found):
        described = set(stems(definition.description))
        shared = Positions.of(at for at, stem in enumerate(finder.stems) if stem in described) - sentence.common
        if shared - sentence.cued:
            strong = len(shared) > 1
            found.insert(0, Mention(shared, 0.75 if strong else 0.45, "full", "synonym" if strong else "hint"))
    return found


def _is_outnamed(profile: Profile, mention: Mention, columns: Mapping[Profile, list[Mention]], said: str) -> bool:
    """ "site" means Site rather than Site Type, and "status" means Claim Status rather than State."""
    if mention.quality == "full synonym" and len(mention.positions) == 1:
        return said not in profile.stems and any(other.stems[-1:] == (said,) for other in columns)
    if mention.quality != "core exact" or profile.roles & {"identifier", "name"} or profile.nodes.column.type != "text":
        return False
    # The "claims" of a table with a Claim No are its rows, and not their Claim Status.
    keys = (found for other, found in columns.items() if other.unique and "identifier" in other.roles)
    if profile.stems[-1] in ("status", "type", "level") and any(
        m.positions == mention.positions for f in keys for m in f
    ):
        return True
    return any(m.positions == mention.positions and m.score == 1 for found in columns.values() for m in found)


def _is_taken(mention: Mention, strong: Sequence[Mention], numbers: Positions) -> bool:
    """Words that are a number, or name something outright, do not also point loosely at another column."""
    if mention.how in ("exact", "typo"):
        return False
    least = 1 if mention.extent == "full" else mention.score + 0.15
    shared = [other.positions & mention.positions for other in strong if other.score >= least]
    return mention.positions.within(numbers) or mention.positions in shared or (mention.score < 0.7 and any(shared))


def _is_only_a_cue(mention: Mention, strong: Sequence[Mention], sentence: Sentence) -> bool:
    """As "rate" is in "attrition rate", and "discount" in "before discount"."""
    follows_a_name = any(other.end == mention.start for other in strong)
    cues = sentence.at("percent", "share", "average", *(("rate", "product") if follows_a_name else ()))
    if len(mention.positions) == 1 and mention.positions.overlaps(cues):
        return mention.score < 1 or sentence.word(mention.start) == "times"
    phrases = (cue.positions for cue in sentence.named("net", "gross") if cue.end - cue.start > 1)
    return any(mention.positions != phrase and mention.positions.within(phrase) for phrase in phrases)


def sift(
    columns: Mapping[Profile, list[Mention]], tables: Sequence[Mention], sentence: Sentence, numbers: Positions
) -> dict[Profile, list[Mention]]:
    """The mentions of columns, without those whose words are better explained in another way."""
    strong = [mention for found in columns.values() for mention in found if mention.score >= _STRONG]
    strong += [replace(mention, score=_STRONG) for mention in tables if mention.score >= _STRONG]
    columns = {
        profile: [m for m in found if not _is_outnamed(profile, m, columns, sentence.words[m.start].stem)]
        for profile, found in columns.items()
    }
    # In "the date of the last order", "date" belongs to the order date, and not to every other date.
    claimed = Positions.union(
        m.positions for found in columns.values() if found and found[0].score >= _STRONG for m in found[1:]
    )
    columns = {
        profile: [] if all(m.score <= 0.25 and m.positions.within(claimed) for m in found) else found
        for profile, found in columns.items()
    }
    return {
        profile: [m for m in found if not (_is_taken(m, strong, numbers) or _is_only_a_cue(m, strong, sentence))]
        for profile, found in columns.items()
    }
