"""A question in, its best analyses out, each with how sure it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

from tabletrace.analytics.composing import Candidate, candidates
from tabletrace.analytics.dating import Count, date_of_outcome, date_of_reason, dated_by, with_own_periods
from tabletrace.analytics.following import as_follow_up
from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.analytics.linking.cells import dimensions_of
from tabletrace.analytics.linking.links import EACH_MENTION, Links
from tabletrace.analytics.parse import FISCAL, HEADS, Parse
from tabletrace.analytics.stretches import through_yesterday
from tabletrace.analytics.undeclared import voided
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import MOST_WORDS, Sentence
from tabletrace.lexicon.words import words
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.wording import listed
from tabletrace.query.analyses.compiling import compile_analysis
from tabletrace.query.analyses.describing import field_name
from tabletrace.query.analyses.tree import Among, Analysis, Field
from tabletrace.query.errors import QueryError
from tabletrace.query.walking import find
from tabletrace.tables.table import Table

CONFIDENCE_OF_A_READING = 0.9
"""Of one that has no doubts."""
_MOST_READINGS = 4
_CLOSE = 0.1
_MANY_GUESSES = 1.22
_POINTING = frozenset({"my", "their", "they", "them", "its", "his", "her", "he", "she"})


@dataclass(frozen=True)
class Reading:
    analysis: Analysis
    cost: float
    """What its guesses cost. Of two readings, the cheaper is the likelier."""
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    """With any, it is no answer by default."""
    left_out: tuple[str, ...] = ()
    """The stems of the words that it does not account for."""
    voided: tuple[Among, ...] = ()
    """What would leave out the cancelled rows that it counts. No draft knows whether they should."""

    @property
    def is_whole(self) -> bool:
        return not self.left_out

    def rivals(self, cheaper: "Reading") -> bool:
        """Whether their costs differ so little that they are equally likely."""
        return self.cost < cheaper.cost + _CLOSE


@dataclass(frozen=True)
class Readings:
    best: tuple[Reading, ...] = ()
    refusal: str | None = None
    """Why the model has no answer, where that is known."""
    is_settled: bool = False
    """Whether the refusal holds for any planner, as with a forecast or a metric that is not supported."""
    is_edit: bool = False
    """Whether they are edits of the earlier analysis."""


def read(
    text: str, today: date, catalog: Catalog, tables: Sequence[Table], run: Run, earlier: Analysis | None = None
) -> Readings:
    """`run` is for the values of dimensions that are expressions. Blocks."""
    if len(words(text)) > MOST_WORDS:
        return Readings()
    links = Links.of(Sentence(text), catalog, dimensions_of(catalog, tables, run), today)
    if said := _beyond(links):
        return Readings(refusal=f"The data says what has happened, and has nothing for “{said}”.", is_settled=True)
    found, obstacle = candidates(links)
    edits = as_follow_up(links, earlier, found) if earlier else None
    found, obstacle = edits or (found, obstacle)

    @cache
    def count(analysis: Analysis) -> int:
        try:
            [[value, *_]] = run.rows(compile_analysis(analysis, catalog.outline, tables, today).plan)
        except (QueryError, StepError):
            return 0
        return value if isinstance(value, int) else 0

    readings = [_dated(_reading(each, links), each.parse, tables, count) for each in found[:_MOST_READINGS]]
    if obstacle:
        readings = [replace(each, doubts=(obstacle, *each.doubts)) for each in readings]
    return Readings(tuple(readings), obstacle or _unknown(links), is_edit=edits is not None)


def _beyond(links: Links) -> str | None:
    """The words that ask for a forecast or for advice, unless they are a name, or only polite as in "would you"."""
    sentence = links.sentence
    known = (each for each in links.mentions if each.kind in ("metric", "value") and each.cost < 0.5)
    named = Positions.union(each.positions for each in known)
    for cue in (each for each in links.mentions if each.kind == "beyond" and each.positions - named):
        if cue.start > 2 or not {"you", "i", "be"} & {sentence.word(cue.start - 1), sentence.word(cue.end)}:
            return sentence.quote(cue.positions)
    return None


def _reading(candidate: Candidate, links: Links) -> Reading:
    parse, doubts = candidate.parse, list(candidate.parse.doubts)
    if candidate.unmatched:
        doubts.insert(0, f"This leaves out {_quoted(links, candidate.unmatched)}.")
    if remarks := [each for each in links.sentence.phrases(links.frame.background) if len(each) > 4]:
        parse.assumptions.append(f"Took {_quoted(links, Positions.union(remarks))} as background.")
    if stranger := _stranger(parse):
        doubts.append(f"The question may be about {_quoted(links, stranger)}, which this leaves out.")
    if not (doubts or parse.earlier) and candidate.cost - EACH_MENTION * len(parse.cover) > _MANY_GUESSES:
        doubts.append("This reading rests on several guesses.")
    if parse.outline.declared.fiscal_year_start is None and _needs_the_fiscal_year(parse):
        doubts.append("No `fiscal_year_start` is set, so it is a guess that the fiscal year starts in January.")
    void = _voided(candidate) if links.catalog.is_drafted else ()
    for each in void:
        parse.warnings.append(
            f"This includes the rows where {field_name(each.field, parse.outline)} is {each.values[0]}."
        )
    assumptions, warnings, doubted = (tuple(dict.fromkeys(e)) for e in (parse.assumptions, parse.warnings, doubts))
    left_out = tuple(links.stems[at] for at in candidate.unmatched)
    return Reading(candidate.analysis, candidate.cost, assumptions, warnings, doubted, left_out, void)


def _voided(candidate: Candidate) -> tuple[Among, ...]:
    parse, named = candidate.parse, {each.name for each in find(candidate.analysis, Field)}
    found = (each for root in parse.roots for each in voided(parse.links.catalog, parse.links.dimensions, root))
    return tuple(dict.fromkeys(each for each in found if each.field.name not in named))


def _dated(reading: Reading, parse: Parse, tables: Sequence[Table], count: Count) -> Reading:
    """With the dates that the rows themselves call for."""
    catalog, notes = parse.links.catalog, list(reading.assumptions)
    analysis = through_yesterday(reading.analysis, catalog.outline, catalog.models_on(tables), parse.links.today)
    if analysis != reading.analysis:
        notes.append("There are no rows for today, so both periods end a day earlier.")
    if parse.outcome and (field := date_of_outcome(analysis, parse.outcome, catalog, count)):
        analysis = dated_by(analysis, field)
        notes.append(f"Went by {field_name(field, catalog.outline)}, which all such rows have.")
    elif not any(each.kind in (*HEADS, "time") for each in parse.cover) and (
        field := date_of_reason(analysis, catalog, count)
    ):
        doubt = f"The question may go by {field_name(field, catalog.outline)}, and this goes by another date."
        reading = replace(reading, doubts=(*reading.doubts, doubt))
    return replace(reading, analysis=with_own_periods(analysis, catalog, count), assumptions=tuple(notes))


def _stranger(parse: Parse) -> Positions:
    """What a pronoun may point at in the background, as in "I run Atlantis. What were my sales?"."""
    links = parse.links
    for remark in links.sentence.phrases(links.frame.background) if parse.says("them", "those", "these") else ():
        if any(links.sentence.word(at) in ("who", "whose") for at in remark):
            return remark
    names = Positions.of(at for at in links.frame.background if at in links.sentence.capitalised)
    names -= Positions.union(each.positions for each in links.mentions)
    is_inside = (at for at in names if not links.sentence.gap(at).strip() and len(links.sentence.word(at)) > 2)
    is_narrowed = any(each.kind == "value" for each in parse.cover)
    return Positions.of(is_inside).when(parse.says(*_POINTING) and not is_narrowed)


def _unknown(links: Links) -> str | None:
    known = Positions.union(each.positions for each in links.mentions if each.cost < 0.5)
    unknown = links.sentence.everything - known - links.filler - links.neutral
    return f"The model has no metric, dimension or value for {_quoted(links, unknown)}." if unknown else None


def _quoted(links: Links, positions: Positions) -> str:
    return listed([f"“{links.sentence.quote(each)}”" for each in links.sentence.phrases(positions)])


def _needs_the_fiscal_year(parse: Parse) -> bool:
    """A column of fiscal years does not, nor does a year whose end is said."""
    spoken = (set(parse.text(each).split()) for each in parse.cover if not each.options and each.kind not in HEADS)
    return any(words & FISCAL and not words & {"ending", "ended"} for words in spoken)
