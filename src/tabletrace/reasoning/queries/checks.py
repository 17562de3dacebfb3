"""Checks of a query that need no model: is each metric, value, period and number of the question in it?

The words of a compiled plan would say little, since most of them come from the metrics' own definitions.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from tabletrace.analytics.linking.mention import Mention, Option
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.words import stems, words
from tabletrace.plans.errors import unknown
from tabletrace.query.analyses.tree import Among, Analysis, Bound, Calculation, Defined, Field, leaves_of
from tabletrace.query.metrics.formulas import inputs_of
from tabletrace.query.periods import Period
from tabletrace.query.walking import find
from tabletrace.reasoning.doubt import MISFITS, Doubt
from tabletrace.reasoning.queries.view import DatasetView
from tabletrace.reasoning.quoting import one_line

_CERTAIN = 0.15
"""The cost up to which a mention has to be accounted for."""
_ALIKE = 0.5
_BINDING = ("metric", "value", "period", "dimension", "number", "not")
_NAMING = (*_BINDING, "measure", "entity", "time")


@dataclass(frozen=True)
class QueryFindings:
    doubts: tuple[Doubt, ...]
    uncovered: tuple[str, ...]
    """The words that nothing in the query or in the model accounts for."""


def check_query(analysis: Analysis, dataset: DatasetView) -> QueryFindings:
    links, earlier, usage = dataset.links, dataset.question.earlier, _Usage(analysis, dataset)
    sentence = links.sentence
    own = sentence.everything.since(len(words(earlier.question)) if earlier else 0) - links.filler
    used = [each for each in links.mentions if usage.has(each)]
    if not any(each.kind in ("metric", "measure") for each in used):
        # "Orders" only says what is spoken of where other words name the figure.
        used = [each for each in used if each.kind != "entity" or not _is_a_metric(each, dataset)]
    defined = Positions.of(at for at, stem in enumerate(links.stems) if stem in usage.own_words)
    messages, told = [], NOWHERE
    for mention in (each for each in dataset.mentions(*_BINDING, "entity") if _binds(each, dataset)):
        left = (mention.positions & own) - Positions.union(e.positions for e in used if _stands_for(e, mention))
        left -= defined.when(mention.kind not in ("metric", "period", "entity"))
        if left and not mention.positions.overlaps(told):
            told |= mention.positions
            said = one_line(sentence.quote(mention.positions), 60)
            messages.append(f'The question says "{said}"{_meaning(mention)}, which the query does not use.')
    ends = {each.kind for each in dataset.mentions("most", "least") if each.positions.within(own)}
    is_plain = analysis.top and not isinstance(analysis.figures[0], Calculation)
    if is_plain and analysis.top and ends == {"least" if analysis.top.descending else "most"}:
        messages.append(f"The question asks for the {ends.pop()}, and the query ranks the other way.")
    messages += _unknown_exclusions(analysis, dataset)
    doubts = (Doubt(message, MISFITS, is_omission=True, is_heuristic=True) for message in messages)
    covered = Positions.union(each.positions for each in used)
    cues = Positions.union(each.positions for each in links.mentions if each.kind not in _NAMING)
    unknown = own - covered - defined - cues - links.neutral
    return QueryFindings(tuple(doubts), tuple(dict.fromkeys(sentence.texts[at] for at in unknown)))


def _unknown_exclusions(analysis: Analysis, dataset: DatasetView) -> Iterator[str]:
    """A value that no row has leaves nothing out, and the figure looks sound. On a live table it cannot be refused."""
    for test in (each for each in find(analysis, Among) if each.is_denied):
        model, name = test.field.model, test.field.name
        known = dataset.cells(model, name).values
        for value in (each for each in test.values if known and each not in known):
            problem = unknown("known value", str(value), known).message
            yield f"The query may leave nothing out, since {name} has {problem}."


def _binds(mention: Mention, dataset: DatasetView) -> bool:
    """An entity may only say what is spoken of, unless it is one role of a table that has others, as "ship-to" is."""
    if mention.kind != "entity" or mention.cost >= _CERTAIN:
        return mention.cost < _CERTAIN
    meant = {each.model for each in mention.options if each.cost < _CERTAIN}
    return any(meant < set(roles) for roles in dataset.links.catalog.roles.values())


def _is_a_metric(entity: Mention, dataset: DatasetView) -> bool:
    return any(each.positions == entity.positions and each.cost < _CERTAIN for each in dataset.mentions("metric"))


def _stands_for(used: Mention, wanted: Mention) -> bool:
    """Whether it is a fair reading of the words that they share, as product revenue is of "revenue"."""
    if used.kind == "number" and wanted.kind == "period":
        return False
    return used.cost <= wanted.cost + (_ALIKE if used.kind == wanted.kind else _CERTAIN)


def _meaning(mention: Mention) -> str:
    if mention.period:
        return f" ({mention.period.first or 'any day'} to {mention.period.last or 'any day'})"
    name = mention.options[0].name or mention.options[0].model if mention.options else mention.name
    return f" ({mention.kind.replace('value', 'a value of')} {name})" if name else ""


class _Usage:
    """What an analysis draws on."""

    def __init__(self, analysis: Analysis, dataset: DatasetView) -> None:
        self._it, self._outline, self._today = analysis, dataset.outline, dataset.question.today
        # A model's statistic is always of some metric's rows.
        self._leaves = [
            leaf if isinstance(leaf, Defined) else Defined(leaf.like or "", leaf.scope) for leaf in leaves_of(analysis)
        ]
        metrics, self._metrics = dataset.declared.metrics, [leaf.metric for leaf in self._leaves]
        texts = [
            f"{name} {metrics[name].label or ''} {metrics[name].description or ''} {' '.join(metrics[name].synonyms)}"
            for name in self._metrics
        ]
        self.own_words = set(stems(" ".join(texts).replace("_", " ")))
        """Those of its metrics' names and descriptions, such as the "cancelled" of a cancellation rate."""
        # "Revenue net of refunds" names the inputs of the metric that it asks for.
        named = {each.name for each in dataset.mentions("metric") if each.cost < _ALIKE}
        for name in named.intersection(self._metrics):
            self._metrics += {each.metric for each in inputs_of(metrics[name]).values()} - set(self._metrics)
        self._roots = {root for leaf in self._leaves for root in self._outline.roots(leaf)}
        self._fields, self._tests = list(find(analysis, Field)), list(find(analysis, Among))
        self._periods = list(find(analysis, Period))

    def has(self, mention: Mention) -> bool:
        match mention.kind:
            case "metric":
                return mention.name in self._metrics
            case "measure":
                return any(self._outline.measure_of(Defined(name)) == mention.name for name in self._metrics)
            case "entity" | "dimension" | "time":
                return any(self._has_field(each) for each in mention.options if each.cost < _ALIKE)
            case "value":
                return any(map(self._has_value, mention.options))
            case "period":
                return any(self._has_period(each) for each in (mention.period, *mention.ends) if each)
            case "number":
                return mention.quantity is not None and self._has_number(mention.quantity.value)
            case "not":
                return bool(self._it.having or list(find(self._it, Bound))) or any(
                    each.is_denied or not each.values for each in self._tests
                )
            case "before":
                is_moved = any(leaf.scope.offset for leaf in self._leaves) or len(set(self._periods)) > 1
                return is_moved or any(self._outline.timing(name) == "offset" for name in self._metrics)
        return False

    def _has_field(self, option: Option) -> bool:
        if option.model in self._roots and option.name in ("", self._outline.declared.models[option.model].time):
            return True
        for field in (each for each in self._fields if each.model):
            if field.model == option.model and option.name in ("", field.name):
                return True
            paths = (self._outline.path(root, field) or () for root in self._roots)
            is_on_the_way = any(hop.model == option.model for path in paths for hop in path)
            is_its_key = field.is_entity and field.name == self._outline.key_of(option.model)
            if not option.name and (is_on_the_way or is_its_key):
                return True
        return False

    def _has_value(self, option: Option) -> bool:
        """A code may be said where the query has its name, as "EMEA" for a region, so any test of the model counts."""
        is_tested = any(
            set(option.values) & set(each.values)
            or (each.field.model == option.model and each.field.name != option.name)
            for each in self._tests
        )
        return is_tested or any((each.model, each.name) == (option.model, option.name) for each in self._it.by)

    def _has_period(self, named: Period) -> bool:
        """No day after today has rows. Beside another period it may be part of one, as "last year" is of November."""
        first, last = named.first or date.min, min(named.last or date.max, self._today)
        is_snapshot = any(self._outline.kind(e) == "snapshot" or self._outline.timing(e.metric) for e in self._leaves)
        for period in self._periods:
            start, end = period.first or date.min, min(period.last or date.max, self._today)
            if (end == last and (start == first or is_snapshot)) or (
                self._periods[1:] and first <= start <= end <= last
            ):
                return True
        return any(leaf.scope.offset for leaf in self._leaves) and named.is_relative and bool(self._periods)

    def _has_number(self, number: float) -> bool:
        it = self._it
        used = [*(each.value for each in it.having), *(each.value for each in find(it, Bound))]
        used += [value for each in self._tests for value in each.values if isinstance(value, int | float)]
        used += [*([it.top.limit or 0] if it.top else []), *([it.transform.size] if it.transform else [])]
        used += [leaf.scope.offset[0] for leaf in self._leaves if leaf.scope.offset]
        used += [day.year for period in self._periods for day in (period.first, period.last) if day and number > 1900]
        # "More than 5" is also "at least 6", and 5% may be 0.05.
        return any(abs(each - number) in (0, 1) or math.isclose(each * 100, number) for each in used)
