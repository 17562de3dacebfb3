"""Applies what feedback has taught about a job's tables to its question. Blocking."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property

from pydantic import JsonValue

from tabletrace.lexicon.words import stems
from tabletrace.options import CONFIDENCE_IN_DOUBT
from tabletrace.plans.engine import Run
from tabletrace.plans.errors import DefinitionError, Interrupted, StepError
from tabletrace.plans.steps import Plan
from tabletrace.query import tree
from tabletrace.query.analyses.tree import Analysis
from tabletrace.query.compiling import compile_query
from tabletrace.query.errors import QueryError
from tabletrace.query.meaning import with_taught_measures
from tabletrace.query.metrics.reviewing import review_plan
from tabletrace.query.walking import find, on_day
from tabletrace.question import Question
from tabletrace.reasoning.readings import run_plan
from tabletrace.result import ConfirmedSkill, Result
from tabletrace.semantics.declared import DeclaredModel
from tabletrace.semantics.resolving import semantic_model
from tabletrace.skills.corrections.correction import LUCK_WARNING
from tabletrace.skills.corrections.rejections import Rejection, Rejections
from tabletrace.skills.corrections.running import faithful_query, give_the_same
from tabletrace.skills.corrections.steps import nodes_of, with_nodes
from tabletrace.skills.corrections.taught import Taught, defined, names_of, taught_about
from tabletrace.skills.corrections.template import Slotted
from tabletrace.skills.corrections.terms import (
    is_aggregated_again,
    is_fit_for_a_prompt,
    is_overruled,
    is_used,
    with_terms,
)
from tabletrace.skills.corrections.wording import Parsed, parse
from tabletrace.skills.skill import Skill
from tabletrace.tables.table import Table
from tabletrace.trace import SkillUse, Trace

_SAME_QUESTION_CONFIDENCE = 0.99
_SIBLING_CONFIDENCE = 0.95
_TOTALS = {"sum", "count", "distinct"}


@dataclass(frozen=True)
class _Fit:
    """A confirmed correction whose question is this one, or a sibling of it."""

    taught: Taught
    plan: Plan
    query: tree.Query | None = None
    is_same_question: bool = True
    assumptions: Sequence[str] = ()
    fixed_dates: Sequence[str] = ()


class Recall:
    """One job's view of the corrections, which come oldest first. `tables` have the taught definitions."""

    def __init__(
        self, question: Question, thread: str, tables: Sequence[Table], skills: Sequence[Skill], trace: Trace
    ) -> None:
        self._declared, self._trace = tables, trace
        self._taught = taught_about(tables, skills)
        earlier = question.earlier.query if question.earlier else None
        self.tables, self._terms = defined(tables, self._taught, f"{thread} {question.in_context}", earlier)
        self._rejections = Rejections(self.tables, self._taught, thread, question.today)

    @cached_property
    def prompt_tables(self) -> list[Table]:
        return with_terms(self._declared, list(filter(is_fit_for_a_prompt, self._terms)))[0]

    @property
    def has_terms(self) -> bool:
        """Whether the question names a definition that was taught."""
        return bool(self._terms)

    @property
    def hides_a_term(self) -> bool:
        return not all(map(is_fit_for_a_prompt, self._terms))

    def confirmed(self, run: Run, question: Question, declared: DeclaredModel | None = None) -> Result | None:
        """The answer of a confirmed query: one for this very question if there is one, and else the newest.

        It may go around a `declared` model only for its own question, and no further than when it was confirmed.
        """
        for fit in self._fits(run, question):
            taught, scratch = fit.taught, Trace()
            if not (taught.correction.spreads or (fit.is_same_question and taught.is_same_data)):
                continue
            bypasses = review_plan(question.text, fit.plan, declared, self.tables).bypasses if declared else []
            if not set(bypasses) <= set(taught.correction.bypasses if fit.is_same_question else ()):
                continue
            try:
                result = run_plan(run, question, fit.plan, scratch)
            except StepError:
                continue  # This version of the table has lost a column that the plan needs.
            since = taught if fit.is_same_question else None
            rejection = self._rejections.of(fit.plan, fit.query, result.values, since=since)
            if rejection and rejection.is_same:
                continue
            self._trace.trajectories += [each.model_copy(update={"planner": "skill"}) for each in scratch.trajectories]
            self._record(taught)
            result = _attributed(result, fit)
            newer = None if since else self._rejections.of(fit.plan, fit.query, result.values, since=taught)
            return self._doubted(result, newer) if newer else result
        return None

    def understood(self, question: Question, answer: Callable[[Analysis], Result | None]) -> Result | None:
        """The answer of the analysis that a user said this very question means."""
        for taught in self._taught.by_age:
            correction = taught.correction
            if correction.analysis and stems(correction.question) == stems(question.text):
                result = answer(on_day(correction.analysis, question.today))
                if result and result.plan and not self.is_rejected(result.plan, result.values):
                    self._record(taught)
                    return _attributed(result, _Fit(taught, result.plan, assumptions=result.assumptions))
        return None

    def _fits(self, run: Run, question: Question) -> Iterator[_Fit]:
        """Those for this very question, and then the others, each newest first."""
        parsed = {names: parse(question, tables) for names, tables in self._taught.table_sets.items()}
        same, siblings = self._taught.like(question.text, {n: each.wording for n, each in parsed.items() if each})

        @cache
        def fit(age: int) -> _Fit | None:
            taught = self._taught.by_age[age]
            if taught.correction.task != question.task or taught.correction.analysis:
                return None
            # A definition that is declared, or taught later, has replaced the one that the query rests on.
            if (term := taught.term) and term not in self._terms and any(is_overruled(term, t) for t in self.tables):
                return None
            try:
                return self._fit(run, question, taught, parsed[names_of(taught)])
            except (QueryError, StepError, DefinitionError):
                return None  # The job lacks a table or a column that it needs.

        yield from (each for each in map(fit, sorted(same)) if each and each.is_same_question)
        yield from (each for each in map(fit, sorted(same | siblings)) if each and not each.is_same_question)

    def _fit(self, run: Run, question: Question, taught: Taught, parsed: Parsed | None) -> _Fit | None:
        template, tables = taught.correction.template, list(taught.tables.values())
        is_same_text = taught.correction.question == question.text
        if template is None or parsed is None:
            return _Fit(taught, taught.plan) if is_same_text else None
        if not (is_same_text or template.wording.reads_like(parsed.wording, total_is_implied=True)):
            return None
        model, plan = semantic_model(self.tables), taught.plan
        query = taught.query or faithful_query(run, model, plan)
        nodes = query or tree.Query(tree.Source(""), predicates=nodes_of(plan, tables))
        slotted = Slotted(template.wording, nodes, model)
        adds_up = {each.function for each in find(with_taught_measures(model, nodes), tree.Aggregate)} <= _TOTALS
        if not (is_same_text or template.wording.reads_like(parsed.wording, adds_up)):
            return None
        if not (found := slotted.for_question(parsed.wording, question.today)):
            return None
        filled, is_same = found
        assumptions = parsed.assumptions
        if taught.query or (query and filled != query):
            compiled = compile_query(filled, model)
            plan, assumptions = compiled.plan, [*assumptions, *compiled.assumptions]
        elif filled != nodes:
            if not give_the_same(run, model, plan, with_nodes(plan, nodes.predicates)):
                return None
            plan = with_nodes(plan, filled.predicates)
        return _Fit(taught, plan, query and filled, is_same, assumptions, slotted.fixed_dates)

    def is_rejected(self, plan: Plan, values: Sequence[JsonValue], query: tree.Query | None = None) -> bool:
        rejection = self._rejections.of(plan, query, values)
        return bool(rejection and rejection.is_same)

    def served(self, run: Run, question: Question, result: Result) -> Result:
        """A planner's result, with the next reading or none in place of an answer that a user rejected."""
        result = self._with_terms(run, question, result)
        others = [each for each in result.alternatives if not self.is_rejected(each.plan, each.values, each.query)]
        result = result.model_copy(update={"alternatives": others})
        if (rejection := self._rejection_of(result)) is None:
            return result
        if not rejection.is_same:
            return result if result.planner == "supplied" else self._doubted(result, rejection)
        self._record(rejection.taught)
        for trajectory in self._trace.trajectories:
            trajectory.selected = False
        if not others:
            answer = "A user rejected the only reading of this question. Send feedback with `expected` or `plan`."
            return Result(outcome="ambiguous", answer=answer, confidence=0, planner=result.planner)
        replacement = run_plan(run, question, others[0].plan, self._trace)
        self._trace.trajectories[-1].planner = result.planner
        changes = {
            "planner": result.planner,
            "query": others[0].query,
            "analysis": others[0].analysis,
            "confidence": min(others[0].confidence, CONFIDENCE_IN_DOUBT),
            "calibrated": False,
            "warnings": ["A user rejected the likeliest reading, so this is the next one.", *replacement.warnings],
            "alternatives": others[1:],
        }
        return replacement.model_copy(update=changes)

    def warned(self, run: Run, question: Question, result: Result) -> Result:
        """The result of a plan that its user insists on."""
        result = self._with_terms(run, question, result)
        if (rejection := self._rejection_of(result)) and rejection.is_same:
            return result.model_copy(update={"warnings": ["A user rejected this answer.", *result.warnings]})
        return result

    def _rejection_of(self, result: Result) -> Rejection | None:
        is_answered = result.outcome == "answered"
        return self._rejections.of(result.plan, result.query, result.values) if is_answered and result.plan else None

    def _with_terms(self, run: Run, question: Question, result: Result) -> Result:
        """Names the taught definitions that it rests on, and writes out those that a model's plan has by name."""
        if not (self._terms and result.plan):
            return result
        model, read = semantic_model(self.tables), result.query
        if read is None:
            read = tree.Query(tree.Source(""), predicates=nodes_of(result.plan, self.tables))
            if (written := with_taught_measures(model, read)) != read:
                plan = with_nodes(result.plan, written.predicates)
                with suppress(Interrupted):
                    if give_the_same(run, model, result.plan, plan):
                        result = result.model_copy(update={"plan": plan})
        used = [term for term in self._terms if is_used(term, read)]
        for term in used:
            self._record(self._terms[term])
        notes = [f"Took {term.subject} as {term.meaning}, as an earlier correction taught." for term in used]
        result = result.model_copy(update={"assumptions": [*notes, *result.assumptions]})
        for term in (term for term in used if is_aggregated_again(term, question.text, read, model)):
            result = _in_doubt(result, f"{term.subject} is already {term.meaning}, so it was not aggregated again.")
        return result

    def _doubted(self, result: Result, rejection: Rejection) -> Result:
        self._record(rejection.taught)
        return _in_doubt(result, "A user rejected this reading of a question like this one.")

    def _record(self, taught: Taught) -> None:
        skill = taught.skill
        use = SkillUse(id=skill.id, version=skill.version, operation=skill.operation, polarity=skill.polarity)
        if use not in self._trace.skills:
            self._trace.skills.append(use)


def _in_doubt(result: Result, warning: str) -> Result:
    confidence, warnings = min(result.confidence, CONFIDENCE_IN_DOUBT), [warning, *result.warnings]
    return result.model_copy(update={"warnings": warnings, "confidence": confidence, "calibrated": False})


def _attributed(result: Result, fit: _Fit) -> Result:
    skill, is_repeat = fit.taught.skill, fit.is_same_question and fit.taught.is_same_data
    warnings = [*result.warnings, *[LUCK_WARNING] * fit.taught.correction.by_luck]
    if fit.fixed_dates and not is_repeat:
        warnings.append(f"The confirmed plan has fixed dates: {', '.join(fit.fixed_dates)}.")
    basis = "this question" if fit.is_same_question else "a question like this one"
    changes = {
        "planner": "skill",
        "query": fit.query,
        "confidence": _SAME_QUESTION_CONFIDENCE if is_repeat else _SIBLING_CONFIDENCE,
        "calibrated": False,
        "confirmed_skill": ConfirmedSkill(id=skill.id, version=skill.version),
        "assumptions": [f"Rests on a confirmed skill, learned from feedback on {basis}.", *fit.assumptions],
        "warnings": warnings,
    }
    return result.model_copy(update=changes)
