"""A user's own words as definitions that lie over a table, for questions that no template fits."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tabletrace.language.linking.names import definition_of
from tabletrace.language.positions import Positions
from tabletrace.lexicon.words import each_of, stems, union
from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Filter, Group, Plan, Select
from tabletrace.question import Proposal
from tabletrace.reasoning.step_parts import listed_columns
from tabletrace.skills.corrections import plan_text
from tabletrace.skills.corrections.correction import TaughtTable, Term
from tabletrace.skills.corrections.template import Template
from tabletrace.skills.corrections.wording import Parsed
from tabletrace.tables.definitions import Definitions, Measure
from tabletrace.tables.table import Note, Table

MOST_CONFIDENCE = 0.75
"""Nobody has confirmed a term in a question of another shape, so `auto` still asks the model."""
_LONGEST_TERM = 4
_LONGEST_QUOTED_CELL = 32
_AGGREGATE = re.compile(r"\b(sum|count|avg|min|max|median)\(", re.IGNORECASE)
_CALL = re.compile(r"(?:sum|avg|min|max|median)\((.*)\)", re.IGNORECASE | re.DOTALL)


def unknown_words(parsed: Parsed) -> int:
    linking, sentence = parsed.linking, parsed.linking.sentence
    tables = union(m.positions for found in linking.table_mentions.values() for m in found if m.score >= 0.7)
    spelt = union(m.positions for m in linking.all_mentions if m.how == "exact" and m.extent != "part")
    return parsed.open_words & ~(sentence.cued | spelt | tables)


def unknown_phrases(parsed: Parsed) -> list[int]:
    """The runs of words that could be jargon, the likeliest first."""
    sentence, unknown = parsed.linking.sentence, unknown_words(parsed)
    whole = sentence.phrases(Positions(parsed.open_words) - sentence.at("wh", "count"))
    # Jargon may be made of everyday words, which the planner knows as something else.
    everyday = parsed.open_words & sentence.at("filler", "verb", "rows")
    unnamed = [p for p in (*sentence.phrases(Positions(everyday)), *whole) if not p & parsed.linking.named]
    found = [*(phrase for phrase in whole if phrase & unknown), *sentence.phrases(Positions(unknown)), *unnamed]
    return [phrase for phrase in dict.fromkeys(found) if phrase.bit_count() <= _LONGEST_TERM]


def possible_terms(parsed: Parsed, template: Template, table: Table) -> Iterator[Term]:
    """What the question's one unknown phrase may have stood for in a plan, the most general meaning first."""
    sentence, unknown, steps = parsed.linking.sentence, unknown_words(parsed), template.plan.steps
    if len(sentence.phrases(Positions(unknown))) != 1:
        return
    conditions = [step.condition for step in steps if isinstance(step, Filter) and "$" not in step.condition]
    figures = [part.expression for step in steps if isinstance(step, Group) for part in step.aggregates]
    read = [hole.column for hole in template.holes if hole.form == "within"]
    read += [name for sql in figures for name in plan_text.names_in(sql)]
    read += [name for step in steps if isinstance(step, Group) for name in step.keys]
    read += [name for step in steps if isinstance(step, Select) for name in step.columns]
    figure = figures[0] if len(figures) == 1 and "$" not in figures[0] else None
    inner = _CALL.fullmatch(figure) if figure and not re.search(r"\w\(.*\w\(", figure) else None
    phrases = [phrase for phrase in unknown_phrases(parsed) if phrase & unknown]
    table_id = TaughtTable.of(table).id

    def term(phrase: int, column: str | None = None, expression: str | None = None) -> Term:
        return Term(phrase=sentence.quote(Positions(phrase)), table_id=table_id, column=column, expression=expression)

    if len(conditions) == 1:
        yield term(unknown, expression=conditions[0])
        if figure and (inner or figure == "count(*)"):
            yield from (term(p, expression=f"{figure} FILTER (WHERE {conditions[0]})") for p in phrases)
    for phrase in () if conditions else phrases:
        yield from (term(phrase, column=column.name) for column in table.columns if column.name in read)
        yield from (term(phrase, expression=sql) for sql in (inner and inner[1], figure) if sql)


def is_said(term: Term, text: str) -> bool:
    phrase, said = term.stems, stems(text)
    return any(said[start : start + len(phrase)] == phrase for start in range(len(said)))


def longest(terms: Sequence[Term]) -> list[Term]:
    """Without the "take" that lies inside "net take"."""
    return [t for t in terms if not any(other.stems != t.stems and is_said(t, other.phrase) for other in terms)]


def is_overridden(term: Term, table: Table) -> bool:
    """Whether the table itself now says what the phrase means."""
    definitions = table.definitions
    names = [column.name for column in table.columns]
    names += [name for measure in definitions.measures for name in (measure.name, *measure.synonyms)]
    names += [name for column in definitions.columns.values() for name in (*column.synonyms, *column.labels.values())]
    return term.stems in map(stems, names)


def _is_aggregated_again(term: Term, parsed: Parsed) -> bool:
    """The planner would answer "the total basket" with the average that "basket" stands for."""
    sentence, calls = parsed.linking.sentence, _AGGREGATE.findall(term.expression or "")
    picks = sentence.asks in ("which", "who") or sentence.at("by") or "top" in sentence.texts
    cues = ["average", "median", "deviation", *(() if picks else ("max", "min"))]
    return bool(calls and sentence.at(*cues, *(() if calls in (["sum"], ["count"]) else ("sum",))))


def explains_the_rest(terms: Sequence[Term], parsed: Parsed) -> bool:
    """Whether no unknown word is left. One could be an absent name, or a condition that the table cannot test."""
    if any(_is_aggregated_again(term, parsed) for term in terms):
        return False
    known = {stem for term in terms for stem in term.stems}
    return all(parsed.linking.stems[at] in known for at in each_of(unknown_words(parsed)))


def is_used(term: Term, plan: Plan) -> bool:
    read = [name for sql in plan_text.expressions(plan) for name in plan_text.names_in(sql)]
    return (term.column or term.phrase) in (*read, *(name for step in plan.steps for name in listed_columns(step)))


def meaning(term: Term) -> str:
    return term.expression or f"the column {quoted(term.column or '')}"


def _with(definitions: Definitions, table: Table, term: Term) -> Definitions:
    if term.column is None:
        measure = Measure(name=term.phrase, expression=meaning(term))
        return definitions.model_copy(update={"measures": [*definitions.measures, measure]})
    column = definition_of(replace(table, definitions=definitions), term.column)
    others = {name: found for name, found in definitions.columns.items() if name.lower() != term.column.lower()}
    column = column.model_copy(update={"synonyms": [*column.synonyms, term.phrase]})
    return definitions.model_copy(update={"columns": {**others, term.column: column}})


def overlaid(tables: Sequence[Table], terms: Sequence[Term]) -> list[Table]:
    found = []
    for table in tables:
        definitions = table.definitions
        for term in (term for term in terms if term.is_of(table)):
            definitions = _with(definitions, table, term)
        found.append(replace(table, definitions=definitions))
    return found


def is_fit_for_a_prompt(term: Term) -> bool:
    """A condition may quote a cell, and a cell of more than a few words could be read as an instruction."""
    texts = re.findall(plan_text.TEXT, term.expression or "")
    return all(len(text) <= _LONGEST_QUOTED_CELL and len(stems(text)) <= 3 for text in texts)


def described(tables: Sequence[Table], terms: Sequence[Term]) -> list[Table]:
    """The tables with the terms in their descriptions, for a model's prompt."""
    found = []
    for table in tables:
        lines = [f"{term.phrase} means {meaning(term)}." for term in terms if term.is_of(table)]
        description = " ".join(filter(None, (*lines, table.definitions.description))) or None
        found.append(replace(table, definitions=table.definitions.model_copy(update={"description": description})))
    return found


def spelt_out(plan: Plan, terms: Sequence[Term]) -> Plan:
    """The plan in the table's own columns, so that it runs again after the skill has gone."""
    for term in (term for term in terms if term.column is None):
        plan = plan_text.substituted(plan, term.phrase, f"({term.expression})")
    return plan


def note_on(term: Term) -> str:
    return f'Took "{term.phrase}" as {meaning(term)}, as an earlier correction taught.'


def in_own_columns(proposal: Proposal, terms: Sequence[Term]) -> Proposal:
    notes = tuple(Note(code="assumed", message=note_on(term)) for term in terms)
    readings = (
        replace(
            reading,
            plan=spelt_out(reading.plan, terms),
            confidence=min(reading.confidence, MOST_CONFIDENCE),
            assumptions=(*notes, *reading.assumptions),
        )
        for reading in proposal.readings
    )
    return replace(proposal, readings=tuple(readings))
