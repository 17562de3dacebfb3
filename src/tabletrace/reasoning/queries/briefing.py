"""What a prompt says of a dataset's model, within a number of tokens that does not depend on its size."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from tabletrace.language.positions import NOWHERE
from tabletrace.lexicon.calendar import MONTH_NAMES
from tabletrace.lexicon.words import JOINERS, stems
from tabletrace.llm.tokens import estimate_tokens
from tabletrace.query.analyses.tree import Defined
from tabletrace.query.metrics.defining import spoken
from tabletrace.query.metrics.reach import FISCAL_GRAINS, Hop
from tabletrace.reasoning.queries.view import DatasetView
from tabletrace.reasoning.quoting import inert, literal
from tabletrace.reasoning.table_text import fitting
from tabletrace.semantics.declared import CumulativeMetric, DerivedMetric, Described, RatioMetric, RefusedMetric

_MOST_METRICS = 8
_MOST_ROOTS = 3
_MOST_VALUES = 8
_TEXT_CHARACTERS = 240
_NOTE_CHARACTERS = 600
_LIKELY = 0.5
"""The cost up to which a mention is worth the prompt's room."""


class Briefing:
    def __init__(self, dataset: DatasetView) -> None:
        self._dataset, self._declared, self._outline = dataset, dataset.declared, dataset.outline
        self._asked = set(stems(dataset.question.in_context)) - JOINERS

    def text(self, tokens: int) -> str:
        """What one part does not use is left to the next."""
        lines = fitting([*self._calendar(), *self._periods()], tokens // 6)
        lines += self._notes(tokens // 4)
        if self._dataset.metrics:
            tokens -= estimate_tokens("\n".join(lines))
            shown = self._ranked[:_MOST_METRICS]
            metrics = fitting([*self._refused(), *map(self._metric, shown)], tokens * 2 // 5)
            shown = [name for name in shown if self._metric(name) in metrics]
            others = fitting((name for name in self._ranked if name not in shown), tokens // 8)
            more = ", …" * (len(shown) + len(others) < len(self._ranked))
            metrics += [f"Other metrics: {', '.join(others)}{more}"] * bool(others)
            lines += ["Metrics:", *metrics, *self._dimensions(shown, tokens - estimate_tokens("\n".join(metrics)))]
        return "\n".join(lines)

    def described(self, names: Sequence[str], tokens: int) -> str:
        """The metrics that the model has asked to see."""
        shown = [name for name in dict.fromkeys(each.lower() for each in names) if name in self._dataset.metrics]
        lines = fitting(map(self._metric, shown), tokens // 2)
        return "\n".join([*lines, *self._dimensions(shown, tokens - estimate_tokens("\n".join(lines)))])

    def _calendar(self) -> Iterator[str]:
        it = self._declared
        facts = [f"Days are those of {it.time_zone}."] if it.time_zone else []
        facts.append(f"Weeks start on {it.week_start.capitalize()}.")
        if (month := it.fiscal_year_start) and month > 1:
            facts.append(f"The fiscal year starts on 1 {MONTH_NAMES[month - 1]}, and is named for the year of its end.")
        further = [*(FISCAL_GRAINS if it.fiscal_year_start else ()), *self._outline.reach.spine_grains]
        if further and self._dataset.takes_queries:
            facts.append(f"Further grains: {', '.join(list(dict.fromkeys(further))[:6])}.")
        yield " ".join(facts)

    def _periods(self) -> Iterator[str]:
        """Those that take counting from today or from a fiscal year's start, which models do badly."""
        taken, sentence = NOWHERE, self._dataset.links.sentence
        for each in self._dataset.mentions("period"):
            if each.period and each.cost < _LIKELY and not each.positions.overlaps(taken):
                taken |= each.positions
                said, first, last = sentence.quote(each.positions), each.period.first, each.period.last
                if not said.isdecimal():
                    yield f'"{inert(said)}" may be {first or "any day"} to {last or "any day"}.'

    def _notes(self, tokens: int) -> list[str]:
        """In their own order. Where not all fit, those that share the most words with the question."""
        parts = [inert(each, _NOTE_CHARACTERS) for each in re.split(r"(?<=[.!?])\s+|\n", self._declared.notes or "")]
        parts = list(dict.fromkeys(filter(None, parts)))
        kept = set(fitting(sorted(parts, key=lambda part: -self._shared_words(part)), tokens))
        return [f"Notes on the business: {' '.join(part for part in parts if part in kept)}"] if kept else []

    def _shared_words(self, text: str | None) -> int:
        return len(self._asked.intersection(stems(text or "")))

    @cached_property
    def _named(self) -> dict[tuple[str, str], list[str]]:
        """The dimensions that the question may name, with any of their values that it does."""
        named: dict[tuple[str, str], list[str]] = defaultdict(list)
        for mention in self._dataset.mentions("dimension", "time", "value", "entity"):
            for option in (each for each in mention.options if mention.cost + each.cost < _LIKELY):
                named[option.model, option.name] += (each for each in option.values if isinstance(each, str))
        return dict(named)

    @cached_property
    def _ranked(self) -> list[str]:
        """Those that the question names; then those over rows that it names, or that are described by its words."""
        metrics, named = self._dataset.metrics, [each.name for each in self._dataset.mentions("metric")]
        named = [name for name in dict.fromkeys(named) if name in metrics]
        models = {model for model, _ in self._named} | {root for name in named[:2] for root in metrics[name]}

        def relevance(name: str) -> float:
            return self._shared_words(self._declared.metrics[name].description) + 1.5 * (metrics[name][0] in models)

        return [*named, *sorted((name for name in metrics if name not in named), key=relevance, reverse=True)]

    def _refused(self) -> Iterator[str]:
        for name in dict.fromkeys(each.name for each in self._dataset.mentions("metric") if each.cost < _LIKELY):
            if isinstance(metric := self._declared.metrics[name], RefusedMetric):
                yield f"{name} cannot be computed, so decline if it is asked for: {inert(metric.refused, 120)}"

    def _metric(self, name: str) -> str:
        metric, roots = self._declared.metrics[name], self._dataset.metrics[name]
        facts = [*([f"in {inert(metric.unit, 20)}"] if metric.unit else []), f"of {' and '.join(roots[:3])}"]
        if self._outline.kind(Defined(name)) == "snapshot":
            facts.append("a level, read at one date of each period")
        elif self._outline.timing(name):
            facts.append("needs a period or metric_time")
        formula = ""
        if isinstance(metric, RatioMetric):
            formula = f"{metric.numerator.metric} / {metric.denominator.metric}"
        elif isinstance(metric, DerivedMetric):
            formula = metric.expr
        elif isinstance(metric, CumulativeMetric):
            formula = f"cumulative {metric.measure}"
        return f"{name} ({', '.join(facts)}){_about(name, metric, formula)}"

    def _dimensions(self, metrics: Sequence[str], tokens: int) -> list[str]:
        """The ways from the metrics' rows, and then each model on them once. What the question names comes first."""
        roots = list(dict.fromkeys(root for name in metrics for root in self._dataset.metrics[name]))[:_MOST_ROOTS]
        ways = {root: self._ways(root, tokens // (2 * len(roots) + 2)) for root in roots}
        lines = [self._reach(root, paths) for root, paths in ways.items()]
        prefixes = {root: self._own_prefix(root) for root in roots}
        for path in (path for paths in ways.values() for path in paths):
            prefixes.setdefault(path[-1].model, f"{path[-1].entity}__")
        entries = [(model, name) for model in prefixes for name in self._declared.models[model].dimensions]
        named = {model for model, _ in self._named}
        ranked = sorted(entries, key=lambda entry: (entry not in self._named, entry[0] not in named))
        texts = {entry: prefixes[entry[0]] + self._dimension(*entry) for entry in ranked[:200]}
        roles = fitting(dict.fromkeys(self._roles(ways)), tokens // 5)
        kept = set(fitting(texts.values(), tokens - estimate_tokens("\n".join([*lines, *roles]))))
        listed = list(dict.fromkeys(texts[entry] for entry in entries if texts.get(entry) in kept))
        return [*lines, *roles, "Dimensions:", *listed, *["…"] * (len(kept) < len(entries))] if listed else lines

    def _ways(self, root: str, tokens: int) -> list[tuple[Hop, ...]]:
        named, models = {model for model, _ in self._named}, self._declared.models
        paths = [p for p in self._outline.reach.paths(root) if p and p[-1].model in self._dataset.homes]
        paths = [path for path in paths if models[path[-1].model].dimensions]
        kept = set(fitting(map(_prefix, sorted(paths, key=lambda path: path[-1].model not in named)), tokens))
        return [path for path in paths if _prefix(path) in kept]

    def _own_prefix(self, root: str) -> str:
        key = self._declared.models[root].primary_entity or self._outline.key_of(root)
        return f"{key}__" if key else ""

    def _reach(self, root: str, paths: Sequence[tuple[Hop, ...]]) -> str:
        model = self._declared.models[root]
        time = model.dimensions.get(model.time or "")
        dated = f", dated by {model.time} to the {time.grain}," if time else ""
        ways = dict.fromkeys([*filter(None, [self._own_prefix(root).removesuffix("__")]), *map(_prefix, paths)])
        return f"Rows of {root}{dated} reach: {', '.join(ways) or 'only their own dimensions'}"

    def _roles(self, ways: dict[str, list[tuple[Hop, ...]]]) -> Iterator[str]:
        """The entities that lead to one table in several ways."""
        models = self._declared.models
        for root, paths in ways.items():
            starts = [(path[-2].model if path[1:] else root, path[-1]) for path in paths]
            for start, hop in starts:
                table, entity = self._dataset.homes[hop.model], models[start].entities[hop.entity]
                rivals = (o for s, o in starts if o.entity != hop.entity and self._dataset.homes[o.model] is table)
                if entity.default or any(rivals):
                    about = _about(hop.entity, entity if entity.description or entity.synonyms else models[hop.model])
                    yield f"Role {hop.entity}{' (the default)' * entity.default}{about}"

    def _dimension(self, model: str, name: str) -> str:
        """Its description and other names only where the question may name it."""
        dimension, cells = self._declared.models[model].dimensions[name], self._dataset.cells(model, name)
        known = cells.values
        named = list(dict.fromkeys(self._named.get((model, name), ())))[:_MOST_VALUES]
        shown = known if len(known) <= _MOST_VALUES else named or known[:1]
        values = ", ".join([*map(literal, shown), *["…"] * (len(shown) < cells.count)])
        kind = "time" if dimension.grain else cells.kind if cells.kind != "text" or not shown else values
        return f"{name} ({kind}){_about(name, dimension) if (model, name) in self._named else ''}"


def _prefix(path: Sequence[Hop]) -> str:
    return "__".join(hop.entity for hop in path)


def _about(name: str, part: Described, otherwise: str = "") -> str:
    others = {each.casefold(): each for each in (part.label, *part.synonyms) if each}
    called = ", ".join(each for key, each in others.items() if key not in (name, spoken(name)))
    parts = [inert(part.description or otherwise, _TEXT_CHARACTERS), f"Also: {inert(called, 160)}." * bool(called)]
    return f": {' '.join(filter(None, parts))}" if any(parts) else ""
