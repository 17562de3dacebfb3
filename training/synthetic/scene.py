"""The making of one question: the columns it picks, what it calls them, and the traps it may set."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from random import Random
from typing import TypeVar

from duckdb import DuckDBPyConnection
from rapidfuzz import fuzz, process

from training.synthetic import cells, english, phrases
from training.synthetic.cells import Cell, Vocabulary
from training.synthetic.phrases import Slots, Unsuitable
from training.synthetic.schema import ADDITIVE, NUMERIC, Spec
from training.synthetic.views import View, ViewColumn

T = TypeVar("T")
Row = tuple[object, ...]

# Where the filters go is decided once the sentence is whole, so these slots first hold marks.
ROWS, ROW, WHERE, KEYWORDS = "<rows>", "<row>", "<where>", "<keywords>"
# Headers such as "Served By" or "Customer Name", which people seldom use in a sentence.
_NOT_A_NOUN = re.compile(r" (by|to|from|at|on|name)$|^\w+[^e]ed$")


@dataclass(frozen=True)
class Condition:
    sql: str
    group: str
    """Its templates are the groups `<group>.post`, `.pre`, `.head`, `.pred`, `.adverb`, `.clause` and `.terse`."""
    slots: Slots
    field: ViewColumn


@dataclass(frozen=True)
class CaseOutline:
    """A question before its filters are placed and its typing is roughened."""

    text: str
    sql: str
    ordered: bool = False
    is_claim: bool = False


@dataclass
class Scene:
    rng: Random
    view: View
    views: Sequence[View]
    database: DuckDBPyConnection
    today: date
    trap: str = ""
    """`no-column` or `no-entity`, when the question is meant to be unanswerable."""
    bait: str = ""
    """The words for what the table lacks, once the trap is set."""
    filters: list[Condition] = field(default_factory=list)
    used: list[ViewColumn] = field(default_factory=list)
    tags: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.results: dict[str, list[Row]] = {}
        self.anchor = self.rng.randrange(self.view.row_count)
        self.is_past = self.view.is_event and self.chance(0.7)
        nouns = self.view.sheet.spec.all("row")
        self.noun = nouns[0] if self.chance(0.5) else self.rng.choice(nouns)
        if self.chance(0.03):
            self.noun = self.rng.choice(["row", "record", "entry"])
        verbs = ("was were had had did did" if self.is_past else "is are has have does do").split()
        is_person = self.view.sheet.spec.has("who")
        self.slots: dict[str, str | None] = {
            **dict(zip(("is", "are", "has", "have", "does", "do"), verbs, strict=True)),
            **{"rows": ROWS, "row": ROW, "where": WHERE, "keywords": KEYWORDS},
            **{"noun": self.noun, "nouns": english.plural(self.noun)},
            "that": "who" if is_person else "that",
            "person": "" if is_person else None,
            "event": "" if self.view.is_event else None,
            "entity": None if self.view.is_event else "",
            "listed": None if self.view.is_grid or self.view.sheet.spec.has("lines") else "",
        }

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def any_of(self, options: Sequence[T]) -> T | None:
        return self.rng.choice(options) if options else None

    def one_of(self, options: Sequence[T]) -> T:
        require(bool(options))
        return self.rng.choice(options)

    def maybe_say(self, group: str, *slots: Slots, **more: str | None) -> str | None:
        merged = dict(self.slots)
        awkward = [condition.group for condition in self.filters if condition.group not in ("equal", "period")]
        merged["leading"] = None if awkward else ""
        if len(self.filters) > 2 or awkward not in ([], ["number"], ["flag"], ["other"], ["either"], ["blank"]):
            # Strung together without grammar, these would be anyone's guess.
            merged["keywords"] = None
        for extra in (*slots, more):
            merged.update(extra)
        return phrases.render(self.rng, group, merged)

    def say(self, group: str, *slots: Slots, **more: str | None) -> str:
        text = self.maybe_say(group, *slots, **more)
        if text is None:
            raise Unsuitable
        return text

    def free(self, kinds: Collection[str], test: Callable[[ViewColumn], object] = bool) -> list[ViewColumn]:
        taken = [(f.spec, f.period) for f in self.used]
        return [f for f in self.view.fields if f.kind in kinds and (f.spec, f.period) not in taken and test(f)]

    def pick(self, kinds: Collection[str], test: Callable[[ViewColumn], object] = bool) -> ViewColumn:
        options = self.free(kinds, test)
        return self.use(
            self.one_of(
                options + [f for f in options if f.spec.has("main")] + [f for f in options if f.spec.has("keep")]
            )
        )

    def use(self, chosen: ViewColumn) -> ViewColumn:
        self.used.append(chosen)
        return chosen

    def measure(self, kinds: Collection[str] = NUMERIC) -> ViewColumn:
        """A number of the view's own rows: a parent's number would be counted once for each child."""
        return self.or_absent(self.pick(kinds, lambda f: f.owner is None))

    def label(self) -> ViewColumn:
        return self.pick({"label"}, lambda f: not f.has_blanks and len(f.values) > 1)

    def identity(self) -> ViewColumn:
        """What answers "which row": its name, or else its id."""
        return self.use(self.one_of(self.free({"name"}) or self.free({"id"})))

    def or_absent(self, real: ViewColumn) -> ViewColumn:
        """Under a `no-column` trap, the same column dressed as one that the table lacks."""
        if self.trap != "no-column" or self.bait or real.kind not in {*NUMERIC, "label"} or self.chance(0.3):
            return real
        is_label, domain = real.kind == "label", self.view.instance.domain.spec
        names = list(domain.all("lacks by" if is_label else "lacks" if real.kind in ADDITIVE else "lacks level"))
        known = {token for view in self.views for token in view.tokens}
        for spec in self.view.sheet.omitted:
            words = " ".join((*spec.names, *spec.all("say"))).split()
            if spec.kind == real.kind and not spec.has("calc") and known.isdisjoint(words):
                names.append(self.rng.choice(spec.names))
        self.bait = self.one_of(names)
        kind = "amount" if real.kind in ADDITIVE else "label" if is_label else "level"
        return replace(real, spec=Spec(kind, (self.bait,)), kind=kind, words=(self.bait,), header="", note="")

    def word(self, of: ViewColumn, *, as_noun: bool = False) -> str:
        draw = self.rng.random()
        is_quotable = not of.owner and not of.period and of.words[0] in of.spec.names and "(" not in of.header
        if draw < 0.06 and of.header and is_quotable and not as_noun:
            return of.header
        word = of.words[0] if draw < 0.45 else self.rng.choice(of.words)
        if _NOT_A_NOUN.search(word) and (as_noun or self.chance(0.85)):
            word = self.any_of([other for other in of.words if not _NOT_A_NOUN.search(other)]) or word
        if word != of.words[0] and not of.period:
            self.tags.add("synonym")
        return word

    def value(self, of: ViewColumn, cell: Cell, *, may_be_absent: bool = True) -> str:
        """A cell as someone might type it; under a `no-entity` trap, a value that no cell holds."""
        if self.trap == "no-entity" and not self.bait and may_be_absent:
            self.bait = self._absent_value(of, cell)
            return self.bait.lower() if self.chance(0.3) else self.bait
        text = str(cell)
        aliases = self.view.instance.vocabulary.aliases.get(text)
        if aliases and self.chance(0.4):
            self.tags.add("alias")
            return self.rng.choice(aliases)
        words = text.split()
        if len(words) > 1 and "{" in of.spec.one("of") and self.chance(0.25):
            part = words[-1] if "{last}" in of.spec.one("of") and self.chance(0.5) else words[0]
            if self.view.tokens[part.lower()] == 1 and part.isalpha() and len(part) > 3:
                self.tags.add("partial-name")
                text = part
        return text.lower() if self.chance(0.25) and len(text) > 3 else text

    def _absent_value(self, of: ViewColumn, cell: Cell) -> str:
        if of.kind == "id":
            absent = re.sub(r"\d+$", lambda m: f"{int(m[0]) + self.rng.randint(400, 5000):0{len(m[0])}}", str(cell))
            require(absent not in map(str, of.values))
            return absent
        require(of.spec.has("of") or of.spec.has("else"))
        spec = Spec(of.kind, of.spec.names, {"of": of.spec.all("else") or of.spec.all("of")})
        held = [value for view in self.views for value in view.holders]
        for value in cells.distinct_values(self.rng, spec, 6, Vocabulary()):
            lowered = value.lower()
            is_part = any(lowered in other or (len(other) > 3 and other in lowered) for other in held)
            if not is_part and not process.extractOne(lowered, held, scorer=fuzz.ratio, score_cutoff=75):
                return value
        raise Unsuitable

    def amount(self, of: ViewColumn, value: float) -> str:
        if of.spec.has("off") and self.chance(0.8):
            return f"{value * 100:g}%"
        text, unit = english.spell_number(self.rng, value), of.spec.one("unit")
        if of.kind in ("money", "price") and text[0].isdigit():
            return self.rng.choices([text, f"${text}", f"{text} dollars"], [5, 5, 1])[0]
        if unit == "%":
            return english.digits_of(value) + self.rng.choice(["%", "%", " percent", ""])
        return f"{text} {unit}" if unit and self.chance(0.6) else text

    def select(self, columns: str, *conditions: str, tail: str = "") -> str:
        """A query over the rows that pass the question's filters."""
        tests = " AND ".join([*(condition.sql for condition in self.filters), *conditions])
        rest = (f" WHERE {tests}" if tests else "") + (f" {tail}" if tail else "")
        return f"SELECT {columns} FROM {self.view.source(columns + rest)}{rest}"

    def run(self, sql: str) -> list[Row]:
        if sql not in self.results:
            self.results[sql] = self.database.execute(sql).fetchall()
        return self.results[sql]

    def figures(self, sql: str) -> list[float]:
        """The numbers of a query's only row."""
        rows = self.run(sql)
        require(len(rows) == 1 and None not in rows[0])
        return [float(str(cell)) for cell in rows[0]]


def require(is_suitable: object) -> None:
    if not is_suitable:
        raise Unsuitable
