"""A question's words, and the cues among them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import pairwise

from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.lists import cue_phrases, runs
from tabletrace.lexicon.vectors import Matrix, vectors
from tabletrace.lexicon.words import Word, stem, words

MOST_WORDS = 62
"""The ranker keeps a set of positions in a 64-bit integer."""

# These are found even inside a longer phrase, and hide nothing themselves.
_TRANSPARENT = frozenset(
    {
        "filler",
        "frequent",
        "figures",
        "wh",
        "asks",
        "rows",
        "amounts",
        "than",
        "plus",
        "verb",
        "any_one",
        "one_row",
        "fiscal",
        "names",
        "with_figures",
        "all_columns",
        "figure_name",
        "staying",
        "lines",
        "apart",
        "running",
        "trend",
    }
)
_POINTING = frozenset({"more", "less", "comparative", "before", "after", "change", "fall", "first", "last"})
_OPENERS = frozenset({"what", "whats", "which", "who", "whos", "whose", "when", "where", "how", "why", "list"})
_QUOTED = re.compile(r"""(?:["“`]|(?<!\w)['‘])([^"“”`]{1,120}?)(?:["”`]|['’](?!\w))""")
_CLOSING_TAG = re.compile(
    r"(?:[,;.–—]|\s-)\s*(?:(?:right|correct|yes|yeah|no|true|agreed)\s*\?"
    r"|(?:is|am|was) (?:that|this|it|i) (?:right|correct|true|so)|yes or no|true or false"
    r"|(?:is|are|was|were|do|does|did|has|have|had)n['’]?t (?:it|that|they|there|we|he|she)"
    r"(?: so| right| true| correct)?)[\s?!.]*$",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(r"[();?!]|[.:]\s|\s[-–—]\s")
_INFLECTED = 0.6
_ARTICLES = frozenset({"the", "a", "an", "our", "their", "its", "his", "her", "my"})


@dataclass(frozen=True, slots=True)
class Cue:
    name: str
    start: int
    end: int

    @property
    def positions(self) -> Positions:
        return Positions.span(self.start, self.end)


@cache
def _slips() -> dict[str, str]:
    """Long cue words with two letters swapped, an inner letter dropped or doubled, or a vowel added or mistaken."""
    known = {word for phrase in cue_phrases() for word in phrase}
    slips = {}
    for word in sorted(known):
        for at in range(1, len(word) - 1) if len(word) >= 5 else ():
            slips[word[:at] + word[at + 1] + word[at] + word[at + 2 :]] = word
            slips[word[:at] + word[at] + word[at:]] = word
            if len(word) >= 6:
                slips.update(dict.fromkeys((word[:at] + vowel + word[at:] for vowel in "aeiou"), word))
            if len(word) >= 7:
                slips[word[:at] + word[at + 1 :]] = word
            if len(word) >= 7 and word[at] in "aeiou":
                slips.update(dict.fromkeys((word[:at] + vowel + word[at + 1 :] for vowel in "aeiou"), word))
    return {slip: word for slip, word in slips.items() if slip not in known}


@lru_cache(maxsize=20_000)
def adjective_of(word: str, ending: str) -> str | None:
    """The "noisy" of "noisiest" and the "pure" of "purer". "Interest" and "forest" have none."""
    root = word.removesuffix(ending)
    if root == word or len(root) < 3:
        return None
    for plain in (root[:-1] + "y" if root[-1] == "i" else root, root + "e", root[:-1] * (root[-1] == root[-2])):
        theirs, ours = vectors().of((plain, word))
        if plain and vectors().knows(plain) and (not vectors().knows(word) or theirs @ ours >= _INFLECTED):
            return plain
    return None


def _spelt_out(typed: Sequence[Word], denials: Mapping[int, str]) -> Iterator[Word]:
    """Makes "unpaid" the two words "not paid", and "not unpaid" the one word "paid"."""
    doubled = {at for at in denials if at and typed[at - 1].text == "not"}
    for at, word in enumerate(typed):
        if at in denials:
            yield from () if at in doubled else (replace(word, text="not", stem="not"),)
            start = typed[at - 1].start if at in doubled else word.start
            yield replace(word, text=denials[at], stem=stem(denials[at]), start=start)
        elif at + 1 not in doubled:
            yield word


class Sentence:
    def __init__(self, text: str, denials: Mapping[int, str] | None = None) -> None:
        """`denials` has, by the position of a word such as "unpaid", the state that it denies."""
        self.text = text
        self.words: list[Word] = list(_spelt_out(words(text), denials or {}))[:MOST_WORDS]
        tag = _CLOSING_TAG.search(text)
        claimed = [word for word in self.words if tag and word.start < tag.start()]
        self.is_tagged = bool(claimed) and claimed[0].text not in _OPENERS
        """Whether it closes like ", right?". The tag is left out of its words, since "isn't it" denies nothing."""
        self.words = claimed if self.is_tagged else self.words
        self.texts = [w.text if vectors().knows(w.text) else _slips().get(w.text, w.text) for w in self.words]
        self.texts = ["non" if t == "un" and self.gap(at + 1) == "-" else t for at, t in enumerate(self.texts)]
        self.real = Positions.of(at for at, text in enumerate(self.texts) if vectors().knows(text))
        self.everything = Positions.span(0, len(self.words))
        self.cues = self._find_cues()
        self._index_cues()
        self.cued = Positions.union(cue.positions for cue in self.cues)
        self.common = self.at("filler", "wh", "asks", "than", "or", "plus") | self._matching({"by", "no", "not", "per"})
        opener = next((at for at, text in enumerate(self.texts) if text in _OPENERS), None)
        self.asks = "" if opener is None else " ".join(self.texts[opener : opener + 1 + (self.texts[opener] == "how")])
        self.asks = re.sub(r"^how (?:was|were|is|are|did|do|does)$", "how", self.asks)
        """The question word, such as "when" or "how many"."""
        self.quotations = {
            inside: marks[1]
            for marks in _QUOTED.finditer(text)
            if (inside := Positions.of(at for at, w in enumerate(self.words) if marks.start() < w.start < marks.end()))
        }
        """What stands in quotes or backticks, by its words."""
        capitals = Positions.of(at for at, word in enumerate(self.words) if at and text[word.start].isupper())
        self.capitalised = capitals.when(not text.isupper())

    @cached_property
    def ungraded(self) -> list[str]:
        """The words, with "pure" for "purest" and "purer"."""
        graded = self.at("extreme", "comparative", "max", "min", "more", "less")
        return [
            (at in graded and (adjective_of(text, "est") or adjective_of(text, "er"))) or text
            for at, text in enumerate(self.texts)
        ]

    @cached_property
    def meanings(self) -> Matrix:
        """A vector for each word."""
        return vectors().of(self.ungraded)

    @property
    def quoted(self) -> Positions:
        return Positions.union(self.quotations)

    def _index_cues(self) -> None:
        self._positions: dict[str, Positions] = defaultdict(Positions)
        for cue in self.cues:
            self._positions[cue.name] |= cue.positions

    def drop_cues(self, phrases: list[Positions], names: tuple[str, ...]) -> None:
        """Forgets the cues of these names that lie inside one of the phrases."""
        self.cues = [c for c in self.cues if c.name not in names or all(c.positions - phrase for phrase in phrases)]
        self._index_cues()

    def take_as_names(self, positions: Positions) -> None:
        """Makes words that are mostly filler, such as "amount", ones that mean something."""
        others = Positions.union(cue.positions for cue in self.cues if cue.name != "filler")
        positions &= self.at("filler") - others
        self.drop_cues([positions], ("filler",))
        self.cued -= positions
        self.common -= positions

    def take_as_a_value(self, positions: Positions) -> None:
        """Makes words plain ones, such as the OR of Oregon and the "max" of max@example.com."""
        self.cues = [cue for cue in self.cues if not cue.positions.overlaps(positions)]
        self._index_cues()
        self.cued -= positions
        self.common -= positions

    def set_aside(self, phrase: Positions) -> None:
        """Makes a phrase one that asks for nothing."""
        self.cues = [cue for cue in self.cues if cue.positions - phrase or cue.name == "filler"]
        self.cues.append(Cue("aside", phrase.start, phrase.end))
        self.cued |= phrase
        self._index_cues()

    def _is_a_floor(self, cue: Cue) -> bool:
        """The "minimum" of "minimum 10 orders" ranks nothing."""
        is_before_a_count = re.fullmatch(r"\d{1,3}", self.word(cue.end)) and not self.word(cue.start - 1).isdecimal()
        return cue.name == "min" and self.word(cue.start) in ("minimum", "min") and bool(is_before_a_count)

    def _opens_a_comparison(self, cue: Cue) -> bool:
        """The "or less" of "over 200 or less than 190" closes nothing."""
        is_before_a_value = self.word(cue.end) == "than" or (
            self.word(cue.end)[:1].isdecimal() and self.gap(cue.end).strip(" $€£") == ""
        )
        return cue.name in ("or_more", "or_less") and cue.end - cue.start > 1 and is_before_a_value

    def _matching(self, texts: set[str]) -> Positions:
        return Positions.of(at for at, text in enumerate(self.texts) if text in texts)

    def _find_cues(self) -> list[Cue]:
        found = [Cue(name, start, end) for start, end, run in runs(self.texts) for name in cue_phrases().get(run, ())]
        found = [Cue("at_least", cue.start, cue.end) if self._is_a_floor(cue) else cue for cue in found]
        found = [cue for cue in found if not self._opens_a_comparison(cue)]
        listed = Positions.union(cue.positions for cue in found)
        for at, text in ((at, text) for at, text in enumerate(self.texts) if at not in listed):
            if adjective_of(text, "est"):
                found.append(Cue("extreme", at, at + 1))
            elif "than" in self.texts[at + 1 : at + 2 + 2 * text.endswith("ier")] and adjective_of(text, "er"):
                found.append(Cue("comparative", at, at + 1))
        hiding = {cue.positions for cue in found if cue.name not in _TRANSPARENT and cue.end - cue.start > 1}
        return [
            cue
            for cue in found
            if cue.name in _TRANSPARENT
            or not any(outer != cue.positions and cue.positions.within(outer) for outer in hiding)
        ]

    def at(self, *names: str) -> Positions:
        """The positions of the cues with these names."""
        if len(names) == 1:
            return self._positions.get(names[0], NOWHERE)
        return Positions.union([self._positions[name] for name in names if name in self._positions])

    def named(self, *names: str) -> list[Cue]:
        return [cue for cue in self.cues if cue.name in names]

    def cue_before(self, position: int, names: tuple[str, ...], reach: int) -> Cue | None:
        """The nearest such cue that ends at most `reach` words before a position."""
        near = [cue for cue in self.cues if cue.name in names and 0 <= position - cue.end <= reach]
        return max(near, key=lambda cue: (cue.end, -cue.start), default=None)

    def cue_after(self, position: int, names: tuple[str, ...], reach: int) -> Cue | None:
        near = [cue for cue in self.cues if cue.name in names and 0 <= cue.start - position <= reach]
        return min(near, key=lambda cue: (cue.start, -cue.end), default=None)

    def opposites(self) -> list[tuple[str, str]]:
        """The words of a choice such as "more or less"."""
        pairs = ((self.word(at - 1), self.word(at + 1)) for at, text in enumerate(self.texts) if text == "or")
        return [pair for pair in pairs if all(_POINTING.intersection(cue_phrases().get((word,), ())) for word in pair)]

    def word(self, position: int) -> str:
        return self.texts[position] if 0 <= position < len(self.texts) else ""

    def before(self, position: int) -> int:
        """The position of the word before, articles aside; -1 at the start."""
        position -= 1
        while self.word(position) in _ARTICLES:
            position -= 1
        return position

    def gap(self, position: int) -> str:
        """The spaces and punctuation before a word."""
        start = self.words[position - 1].end if position else 0
        return self.text[start : self.words[position].start if position < len(self.words) else start + 2]

    def opens_a_clause(self, position: int) -> bool:
        """Whether a comma, a bracket or a dash sets the word off from those before it."""
        return position > 0 and bool(re.search(r"[,;(–—]|\s-", self.gap(position)))

    @cached_property
    def clauses(self) -> list[Positions]:
        """Its sentences, and what brackets and semicolons set apart from them."""
        starts = [at for at in range(len(self.words)) if at == 0 or _CLAUSE_BREAK.search(self.gap(at))]
        return [Positions.span(start, end) for start, end in pairwise((*starts, len(self.words)))]

    def denials(self) -> list[int]:
        """The positions of the states that were typed as their opposites."""
        return [at for at in range(1, len(self.words)) if self.words[at].start == self.words[at - 1].start]

    def quote(self, positions: Positions) -> str:
        """The words from the first position to the last, as they were typed."""
        return self.text[self.words[positions.start].start : self.words[positions.end - 1].end]

    def phrases(self, positions: Positions) -> list[Positions]:
        """Positions, split into runs of neighbours."""
        found: list[Positions] = []
        for at in positions:
            if found and at - 1 in found[-1]:
                found[-1] |= Positions.at(at)
            else:
                found.append(Positions.at(at))
        return found
