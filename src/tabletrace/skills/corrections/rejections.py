"""Whether a user has rejected an answer, by its query and whatever the words or the route that led to it."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Literal

from tabletrace.language.sentence import MOST_WORDS, Sentence
from tabletrace.lexicon.words import name_words, stems, words
from tabletrace.plans.steps import Plan
from tabletrace.query.compiling import compile_query
from tabletrace.query.describing import describe
from tabletrace.query.errors import QueryError
from tabletrace.query.lifting import lift
from tabletrace.query.meaning import with_taught_measures
from tabletrace.query.periods import Period
from tabletrace.query.tree import AllOf, AnyOf, Column, Metric, OneOf, Query, Value
from tabletrace.query.walking import find, on_day, rewritten
from tabletrace.semantics.model import SemanticModel
from tabletrace.semantics.resolving import semantic_model
from tabletrace.skills.corrections.correction import MOST_VALUES
from tabletrace.skills.corrections.steps import nodes_of, on_tables
from tabletrace.skills.corrections.target import Target
from tabletrace.skills.corrections.taught import Postings, Taught, Teachings
from tabletrace.skills.corrections.wording import tokens_in
from tabletrace.tables.table import Table

_INDEXES_KEPT = 8


@dataclass(frozen=True)
class Rejection:
    taught: Taught
    is_same: bool
    """False where the query differs in its cells, periods or numbers."""


class Rejections:
    """`words` are all that led to the answers: a question, with those that it follows."""

    def __init__(self, tables: Sequence[Table], taught: Teachings, words: str, today: date) -> None:
        self._tables, self._taught, self._words, self._today = tables, taught, words, today

    def of(
        self, plan: Plan, query: Query | None, values: Sequence[object], *, since: Taught | None = None
    ) -> Rejection | None:
        """The rejection of this answer, or else of one like it. With `since`, only one that is newer. Blocks."""
        rejected, oldest = self._taught.rejected, since.age if since else len(self._taught.by_age)
        if not rejected or rejected[0].age >= oldest:
            return None
        model = semantic_model(self._tables)
        forms = _forms(model, on_tables(plan, {}, self._tables[0].name), query)

        @cache
        def standing(age: int) -> Rejection | None:
            taught = self._taught.by_age[age]
            if age >= oldest or not (rejection := self._judged(model, taught, forms, values)):
                return None
            unread = _unread_words(model, taught, forms)
            return rejection if unread <= _said(self._words) and not self._is_lifted(model, taught, unread) else None

        same = self._found("rejected", [*forms, stems(self._words)])
        alike = self._found("rejected", [("shape", _shape(form)) for form in forms])
        exact = (each for each in map(standing, sorted(same)) if each and each.is_same)
        return next(exact, None) or next(filter(None, map(standing, sorted(same | alike))), None)

    def _is_lifted(self, model: SemanticModel, rejected: Taught, unread: set[str]) -> bool:
        """Whether its plan has been confirmed since."""
        forms = _forms(model, rejected.plan, None)
        later = (self._taught.by_age[age] for age in self._found("confirmed", forms) if age < rejected.age)
        return any(
            unread <= _said(each.correction.question) and _forms(model, each.plan, None) & forms for each in later
        )

    def _found(self, verdict: Literal["confirmed", "rejected"], keys: Iterable[Hashable]) -> set[int]:
        """The ages of the corrections with one of these keys, and of any whose keys this job's terms could change."""
        teachings = self._taught
        among = teachings.confirmed if verdict == "confirmed" else teachings.rejected
        if (index := teachings.indexes.get((verdict, self._today))) is None:
            if len(teachings.indexes) >= _INDEXES_KEPT:
                teachings.indexes.clear()
            index = teachings.indexes[verdict, self._today] = _index(teachings.tables, among, self._today)
        terms = [m.name for table in self._tables for m in table.definitions.measures if m.origin == "taught"]
        return index.under([*keys, *(("name", term.lower()) for term in terms)])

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
        rejected |= _moved_forms(model, query, self._today)
        if rejected & forms:
            return Rejection(taught, True)
        return Rejection(taught, False) if set(map(_shape, rejected)) & set(map(_shape, forms)) else None


def _index(tables: Sequence[Table], among: Sequence[Taught], today: date) -> Postings:
    """By the forms that they have with no taught definition, those forms' shapes, and their questions.

    A taught measure changes only the forms that name it, so a correction is also found by each name in it.
    """
    model = semantic_model(tables)
    setting = (today, *((table.name, table.content_hash, table.definitions.model_dump_json()) for table in tables))

    def keys(taught: Taught) -> set[Hashable]:
        stored, own = taught.stored, (setting, *taught.names.items())
        if (known := stored.keys) is None or known[0] != own:
            plan, query = taught.plan, taught.query
            forms = _forms(model, plan, query) | _moved_forms(model, query, today)
            named = (query, nodes_of(plan, tables))
            names = [node.name for node in find(named, Column, nested=True)]
            names += [node.name for node in find(named, Metric, nested=True)]
            found = {*forms, *(("shape", _shape(form)) for form in forms), *(("name", n.lower()) for n in names)}
            known = stored.keys = (own, found | {stems(taught.correction.question)})
        return known[1]

    return Postings((each, keys(each)) for each in among)


def _moved_forms(model: SemanticModel, query: Query | None, today: date) -> set[Query | str]:
    """Those of a query with a relative period, as it reads today."""
    if query and (moved := on_day(query, today)) != query:
        with suppress(QueryError):
            return _forms(model, compile_query(moved, model).plan, moved)
    return set()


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
