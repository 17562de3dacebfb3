"""Whether a user has rejected an answer, by its query and whatever the words or the route that led to it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from tabletrace.language.sentence import MOST_WORDS, Sentence
from tabletrace.lexicon.words import name_words, stems, words
from tabletrace.plans.steps import Plan
from tabletrace.query.compiling import compile_query
from tabletrace.query.describing import describe
from tabletrace.query.errors import QueryError
from tabletrace.query.lifting import lift
from tabletrace.query.meaning import with_taught_measures
from tabletrace.query.periods import Period
from tabletrace.query.tree import AllOf, AnyOf, Column, OneOf, Query, Value
from tabletrace.query.walking import find, on_day, rewritten
from tabletrace.semantics.model import SemanticModel
from tabletrace.semantics.resolving import semantic_model
from tabletrace.skills.corrections.correction import MOST_VALUES
from tabletrace.skills.corrections.steps import on_tables
from tabletrace.skills.corrections.target import Target
from tabletrace.skills.corrections.taught import Taught
from tabletrace.skills.corrections.wording import tokens_in
from tabletrace.tables.table import Table


@dataclass(frozen=True)
class Rejection:
    taught: Taught
    is_same: bool
    """False where the query differs in its cells, periods or numbers."""


class Rejections:
    """`words` are all that led to the answers: a question, with those that it follows."""

    def __init__(self, tables: Sequence[Table], taught: Sequence[Taught], words: str, today: date) -> None:
        self._tables, self._taught, self._words, self._today = tables, taught, words, today

    def of(
        self, plan: Plan, query: Query | None, values: Sequence[object], *, since: Taught | None = None
    ) -> Rejection | None:
        """The rejection of this answer, or else of one like it. With `since`, only one that is newer. Blocks."""
        taught = self._taught[: self._taught.index(since)] if since else self._taught
        if all(each.correction.verdict == "confirmed" for each in taught):
            return None
        model = semantic_model(self._tables)
        forms = _forms(model, on_tables(plan, {}, self._tables[0].name), query)
        found = []
        for place, each in enumerate(taught):
            if each.correction.verdict == "rejected" and (rejection := self._judged(model, each, forms, values)):
                unread = _unread_words(model, each, forms)
                later = (other for other in taught[:place] if other.correction.verdict == "confirmed")
                is_lifted = any(
                    unread <= _said(other.correction.question)
                    and _forms(model, other.plan, None) & _forms(model, each.plan, None)
                    for other in later
                )
                found += [rejection] * (unread <= _said(self._words) and not is_lifted)
        return max(found, key=lambda rejection: rejection.is_same, default=None)

    def _judged(
        self, model: SemanticModel, taught: Taught, forms: set[Query | str], values: Sequence[object]
    ) -> Rejection | None:
        correction, query = taught.correction, taught.query
        gave = bool(correction.values) and Target(correction.values).distance(values[:MOST_VALUES]) == 0
        rejected = _forms(model, taught.plan, query)
        if gave and (rejected & forms or (taught.is_same_data and stems(correction.question) == stems(self._words))):
            return Rejection(taught, True)
        # The same query gives another answer once the definitions that it rests on have been put right.
        if taught.is_redefined or (rejected & forms and taught.is_same_data):
            return None
        if query and (moved := on_day(query, self._today)) != query:
            with suppress(QueryError):
                rejected |= _forms(model, compile_query(moved, model).plan, moved)
        if rejected & forms:
            return Rejection(taught, True)
        return Rejection(taught, False) if set(map(_shape, rejected)) & set(map(_shape, forms)) else None


def _forms(model: SemanticModel, plan: Plan, query: Query | None) -> set[Query | str]:
    """An answer's own query and that of its plan, so that it equals another whoever wrote either."""
    queries = [with_taught_measures(model, query)] if query else []
    with suppress(QueryError):
        queries.append(lift(plan, model))
    return {plan.model_dump_json(), *map(_normal, queries)}


def _normal(query: Query) -> Query:
    """With its conditions in one order, and its periods as plain days."""

    def ordered(parts: tuple[object, ...]) -> tuple[object, ...]:
        return tuple(sorted(rewritten(parts, normal), key=repr))

    def normal(node: object) -> object:
        match node:
            case Period(first, last, has_year):
                return Period(first, last, has_year)
            case AllOf(parts) | AnyOf(parts):
                return type(node)(ordered(parts))  # type: ignore[arg-type]
            case OneOf(subject, values):
                return OneOf(rewritten(subject, normal), ordered(values))  # type: ignore[arg-type]
        return None

    return replace(rewritten(query, normal), predicates=ordered(query.predicates))  # type: ignore[arg-type]


def _shape(form: Query | str) -> Query | str:
    blanks = {Value: Value("text", ""), Period: Period(None, None)}
    return rewritten(form, lambda node: blanks.get(type(node)))


def _said(text: str) -> set[str]:
    return {*stems(text), *tokens_in(text)}


def _unread_words(model: SemanticModel, taught: Taught, forms: set[Query | str]) -> set[str]:
    """The words of the rejected question that its query does not speak of.

    If "haulage for Germany" was wrongly read as its freight, that is no fault of "freight for Germany".
    """
    question, template = taught.correction.question, taught.correction.template
    if template is None or len(words(question)) > MOST_WORDS:
        return set(stems(question))
    queries = [form for form in (*forms, taught.query) if isinstance(form, Query)]
    names = [*model.tables, *(column.name for column in find(tuple(queries), Column, nested=True))]
    read = {word.stem for name in names for word in name_words(name)}
    read |= {"?", "by"}.union(*(_said(describe(query)) for query in queries))
    sentence = Sentence(question)
    everyday = sentence.at("filler", "verb", "rows", "wh", "aside") | sentence.common - sentence.cued
    shown = [column for query in queries for column in find((query.measures, query.columns), Column)]
    names_of_shown = [{word.stem for word in name_words(column.name)} for column in shown] or [{"count"}]
    # Where no word names what is measured, an everyday one such as "shipping" may have stood for it.
    if all(name & _said(question) for name in names_of_shown):
        read |= {sentence.words[at].stem for at in everyday}
    return set(template.wording.tokens) & _said(question) - read
