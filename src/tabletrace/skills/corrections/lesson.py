"""Makes the corrections for one question: its confirmed query, the definition in that, and its rejections."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from pydantic import JsonValue

from tabletrace.builtin.planner import BuiltinPlanner
from tabletrace.options import Options
from tabletrace.plans.engine import Engine, Run
from tabletrace.plans.errors import DefinitionError, Interrupted, StepError
from tabletrace.plans.steps import Plan
from tabletrace.query.compiling import compile_query
from tabletrace.query.meaning import with_taught_measures
from tabletrace.query.metrics.reviewing import review_plan
from tabletrace.query.tree import Query
from tabletrace.question import Question, Reading
from tabletrace.result import Alternative
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.semantics.resolving import semantic_model
from tabletrace.skills.corrections.correction import MOST_VALUES, Correction, TaughtTable, Term
from tabletrace.skills.corrections.finding import QueryFinder
from tabletrace.skills.corrections.running import faithful_query, give_the_same
from tabletrace.skills.corrections.steps import on_tables
from tabletrace.skills.corrections.target import Target
from tabletrace.skills.corrections.taught import defined, taught_about
from tabletrace.skills.corrections.template import QueryTemplate, Slotted
from tabletrace.skills.corrections.terms import (
    is_overruled,
    is_used,
    leaves_unknown_words,
    possible_terms,
    with_term,
    with_terms,
)
from tabletrace.skills.corrections.wording import parse
from tabletrace.skills.operations import classify
from tabletrace.skills.skill import MAX_TEXT_LENGTH, Draft, Skill
from tabletrace.tables.table import Table

_CHECK_SECONDS = 60.0


@dataclass(frozen=True)
class JudgedAnswer:
    plan: Plan
    query: Query | None
    values: list[JsonValue]
    was_served: bool


@dataclass(frozen=True)
class Learned:
    found: bool
    """Whether there is now a confirmed plan for the question."""
    trusted: bool
    """Whether that plan will also answer the question's siblings."""
    detail: str
    plan: Plan | None = None
    values: list[JsonValue] = field(default_factory=list)
    drafts: list[Draft] = field(default_factory=list)
    """A rejection comes before the confirmation that replaces it."""
    refusal: str | None = None
    """Why the engine refused the plan that came with the feedback."""
    term: Term | None = None
    explanation: list[str] = field(default_factory=list)


class CorrectionMaker:
    """Blocks. `query` may name definitions that the question does not, as a follow-up's does.

    `dataset_model` is that of the dataset which was asked.
    """

    def __init__(
        self,
        question: Question,
        tables: Sequence[Table],
        engine: Engine,
        skills: Sequence[Skill] = (),
        query: Query | None = None,
        dataset_model: DeclaredModel | None = None,
    ) -> None:
        self._question, self._declared, self._engine, self._dataset_model = question, tables, engine, dataset_model
        self._tables, terms = defined(tables, taught_about(tables, skills), question.text, query)
        self._terms, self._model = list(terms), semantic_model(self._tables)

    def searched(self, target: Target, rejected: Sequence[JsonValue], seconds: float) -> Learned:
        """Searches with the definitions taught so far, and then without them, since one may be what is wrong."""
        count, ending, deadline = 0, "", time.monotonic() + seconds
        for tables in [self._tables, self._declared][: 1 + bool(self._terms)]:
            if (parsed := parse(self._question, tables)) is None:
                return Learned(False, False, "The question is too long to search for its plan. Send `plan` instead.")
            with self._engine.open(tables, deadline) as run:
                finder = QueryFinder(run, parsed, target, rejected[: MOST_VALUES + 1])
                try:
                    finder.search()
                except Interrupted:
                    ending = f" in the {seconds:g} seconds allowed"
            if finder.best:
                plan, opening = compile_query(finder.best, self._model).plan, "Found a plan that gives those values."
                return self.confirmed(plan, finder.best, finder.doubt, opening, by_search=True)
            count += finder.count
        return Learned(
            False, False, f"None of the {count:,} plans tried{ending} gives those values. Send `plan` instead."
        )

    def redefined(self, term: Term) -> Learned:
        """The question's answer under a definition that an admin gives."""
        table = next(table for table in self._declared if TaughtTable.of(table).id == term.table_id)
        refusal = f"The built-in planner does not answer the question with {term.subject} as {term.meaning}."
        if not term.is_said(self._question.text):
            refusal = f"The correction's question does not have the words {term.subject}."
        elif is_overruled(term, table):
            refusal = f"The table's own columns or definitions already say what {term.subject} means."
        else:
            try:
                with_term(table, term)
            except DefinitionError as error:
                refusal = str(error)
        if (reading := self._reading(term)) is None or not term.is_said(self._question.text):
            return Learned(False, False, refusal, refusal=refusal)
        self._tables = with_terms(self._declared, [term, *self._terms])[0]
        self._model = semantic_model(self._tables)
        return self.confirmed(reading.plan, reading.query, None, "The definition is changed.", term=term)

    def confirmed(
        self,
        plan: Plan,
        query: Query | None,
        doubt: str | None,
        opening: str,
        target: Target | None = None,
        *,
        by_search: bool = False,
        term: Term | None = None,
    ) -> Learned:
        with self._engine.open(self._tables, time.monotonic() + _CHECK_SECONDS) as run:
            try:
                execution = run.execute(plan)
            except StepError as error:
                refusal = f"The plan was refused at step {error.step_index + 1}: {error.message}"
                return Learned(False, False, refusal, refusal=None if by_search else refusal)
            except Interrupted:
                return Learned(False, False, f"The plan did not finish in {_CHECK_SECONDS:g} seconds.")
            if execution.empty:
                return Learned(False, False, f"The plan gives no answer: {execution.summary}")
            if target and not (target.matches(execution.values) or target.matches(execution.display)):
                return Learned(False, False, f"The plan does not give the expected values, but: {execution.summary}")
            read = run.reach(plan).tables
            with suppress(Interrupted):
                query = query or faithful_query(run, self._model, plan)
                if query and not (doubt or term) and (found := self._term(run, query)):
                    term, query = found
        correction = self._correction("confirmed", plan, query, execution.values, read)
        model = self._dataset_model
        bypasses = review_plan(self._question.text, plan, model, self._tables).bypasses if model else []
        correction = correction.model_copy(
            update={"spreads": not doubt, "by_luck": by_search and bool(doubt), "term": term, "bypasses": bypasses}
        )
        if doubt:
            detail = (
                f"{opening} It is kept for this question on this data only, because {doubt}. "
                "To teach more, correct a question with a precise figure, or send `plan`."
            )
        elif bypasses:
            detail = f"{opening} It is kept for this question only, because it goes around the dataset's model."
        else:
            detail = f"{opening} It will answer this question and others like it."
        is_trusted = not (doubt or bypasses)
        rule = f"Answer this question{' and its siblings' * is_trusted} so: {' '.join(execution.explanation)}"
        rule = f"{term.subject[0].upper()}{term.subject[1:]} means {term.meaning}. {rule}" if term else rule
        drafts, told = [self._draft(correction, rule)], execution.explanation
        return Learned(True, is_trusted, detail, plan, execution.values, drafts, term=term, explanation=told)

    def understood(self, reading: Alternative) -> Learned:
        """The analysis is kept and not its plan, which would outlive the model's definitions."""
        with self._engine.open(self._tables) as run:
            read = run.reach(reading.plan).tables
        correction = self._correction("confirmed", reading.plan, None, reading.values, read)
        correction = correction.model_copy(update={"analysis": reading.analysis, "template": None})
        drafts = [self._draft(correction, f"This question means: {reading.reading}.")]
        detail = "The reading is confirmed. This question will be read so, with the model as it is then."
        return Learned(True, True, detail, reading.plan, reading.values, drafts, explanation=reading.explanation)

    def rejection(self, answer: JudgedAnswer) -> Draft:
        read = self._tables
        with self._engine.open(read) as run, suppress(StepError):
            read = run.reach(answer.plan).tables
        query = answer.query and with_taught_measures(self._model, answer.query)
        correction = self._correction("rejected", answer.plan, query, answer.values, read)
        return self._draft(correction, "A user rejected this plan's answer to this question. Do not serve it again.")

    def _reading(self, term: Term | None) -> Reading | None:
        """The built-in planner's reading, if it rests on the term and can have left out no other unknown word."""
        tables, applied = with_terms(self._declared, [*filter(None, [term]), *self._terms])
        proposal = BuiltinPlanner().propose(self._question, tables)
        best = None if proposal.refusal else next(iter(proposal.readings), None)
        if best is None or term is None:
            return best
        parsed = parse(self._question, self._tables) if best.doubts else None
        is_whole = not (parsed and leaves_unknown_words(term, parsed))
        return best if is_whole and term in applied and is_used(term, best.query) else None

    def _term(self, run: Run, query: Query) -> tuple[Term, Query] | None:
        """The first definition with which the built-in planner gives the query's answer by itself, and its query."""
        parsed, model = parse(self._question, self._declared), self._model
        plain = self._reading(None)
        is_known = (
            plain and plain.confidence >= Options().min_confidence and give_the_same(run, model, query, plain.plan)
        )
        if parsed is None or is_known:
            return None
        for term in dict.fromkeys(possible_terms(parsed, Slotted(parsed.wording, query, model), model)):
            if (reading := self._reading(term)) and give_the_same(run, model, query, reading.plan):
                return term, reading.query
        return None

    def _correction(
        self,
        verdict: Literal["confirmed", "rejected"],
        plan: Plan,
        query: Query | None,
        values: list[JsonValue],
        read: Sequence[Table],
    ) -> Correction:
        """It is about only the tables that its plan reads, so that others may come and go."""
        tables = [table for table in self._declared if table.name in {each.name for each in read}] or self._declared
        parsed = parse(self._question, tables)
        if parsed and query:
            # A plan's dates are plain days, and the question's periods give them their rules.
            query = Slotted(parsed.wording, query, self._model).filled(parsed.wording.slots, self._question.today)
        return Correction(
            verdict=verdict,
            tables=[TaughtTable.of(table) for table in tables],
            question=self._question.text,
            task=self._question.task,
            template=parsed and QueryTemplate(wording=parsed.wording, query=query),
            plan=on_tables(plan, {}, self._declared[0].name) if tables[0] is not self._declared[0] else plan,
            values=values[:MOST_VALUES],
        )

    def _draft(self, correction: Correction, rule: str) -> Draft:
        return Draft(
            operation=classify(self._question.text),
            polarity="successful" if correction.verdict == "confirmed" else "failed",
            trigger=self._question.text[:MAX_TEXT_LENGTH],
            rule=rule[:MAX_TEXT_LENGTH],
            pattern=" > ".join(step.operator for step in correction.plan.steps),
            origin="feedback",
            correction=correction.model_dump(mode="json"),
        )
