"""Questions that a table's columns invite, each with a plan that answers it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product, zip_longest

from tabletrace.lexicon.words import stems
from tabletrace.plans.sql import quoted, string
from tabletrace.plans.steps import Aggregate, Derive, Filter, Group, Order, Plan, Rank, Select, Step
from tabletrace.suggestions.suggestion import Kind
from tabletrace.views.attributes import Attribute
from tabletrace.views.joined import JoinedView

_MOST_COLUMNS = 4
_MOST_GROUPS = 25
_LONGEST_NAME = 40
_AVERAGED = frozenset(
    stems("price rate rating score age satisfaction ratio yield temperature salary delay tenure per low high level")
)
_NOT_MEASURES = frozenset(stems("latitude longitude lat lon lng zip postcode phone year number no index"))
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]|ID$)")


@dataclass(frozen=True)
class CandidateQuestion:
    kind: Kind
    question: str
    steps: tuple[Step, ...]

    def plan(self, table: str) -> Plan:
        return Plan(steps=[self.steps[0].model_copy(update={"source": table}), *self.steps[1:]])


def spoken(name: str) -> str:
    """A header as it would be said: "ship country" for shipCountry."""
    parts = _CAMEL_JOINT.sub(" ", name).replace("_", " ").split()
    return " ".join(
        part if part.isupper() and len(part) <= 4 and not name.isupper() else part.lower() for part in parts
    )


def _plural(noun: str) -> str:
    if re.search(r"[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + "es" if re.search(r"(ss|us|x|ch|sh)$", noun) else noun if noun.endswith("s") else noun + "s"


@dataclass(frozen=True)
class _Measure:
    words: str
    sql: str
    column: Attribute

    def by(self, *keys: str) -> Group:
        return Group(keys=list(keys), aggregates=[Aggregate(name="the figure", expression=self.sql)])


def _is_averaged(column: Attribute) -> bool:
    """Whether a total of it would mean nothing."""
    return column.kind in ("percent", "level") or "/" in column.name or bool(_AVERAGED & set(column.profile.stems))


def _measure(column: Attribute) -> _Measure:
    said = spoken(column.name)
    if _is_averaged(column):
        return _Measure(
            said if said.startswith(("average", "avg")) else f"average {said}", f"avg({quoted(column.name)})", column
        )
    return _Measure(
        said if said.split()[:1] == ["total"] else f"total {said}",
        f"sum({quoted(column.name)})",
        column,
    )


class _Columns:
    """The columns worth asking about, the most telling first."""

    def __init__(self, view: JoinedView) -> None:
        own = [a for a in view.attributes if not a.path and not a.profile.is_defined and len(a.name) <= _LONGEST_NAME]
        own = [
            a
            for a in own
            if len(a.profile.nodes.texts) > 1
            and a.profile.nodes.column.null_count * 2 < view.graph.table.schema.row_count
        ]
        numbers = [
            a for a in own if a.is_numeric and a.kind in ("amount", "count", "percent", "level", "period amount")
        ]
        numbers = [a for a in numbers if not _NOT_MEASURES & set(a.profile.stems[-1:])]
        numbers.sort(key=lambda a: (_is_averaged(a), "income" not in a.profile.roles, a.kind != "amount"))
        self.measures = [_measure(a) for a in numbers[:_MOST_COLUMNS]]
        groups = [a for a in own if a.kind in ("category", "numbered category") and "identifier" not in a.profile.roles]
        self.groups = [a for a in groups if len(a.profile.nodes.texts) <= _MOST_GROUPS][:_MOST_COLUMNS]
        self.many = [a for a in groups if len(a.profile.nodes.texts) > 6][:_MOST_COLUMNS]
        self.dates = [a for a in own if a.kind == "date"][:1]
        self.labels = [a for a in own if a.is_label and a.profile.unique and a.kind != "code"]
        name = spoken(view.source.table)
        self.rows = name if re.fullmatch(r"[a-z]+( [a-z]+)?[^su]s", name) else "rows"

    def pairs(self, groups: list[Attribute], turn: int) -> list[tuple[_Measure, Attribute]]:
        """Every figure with every group, starting from a different pair at each turn."""
        found = list(product(enumerate(self.measures), enumerate(groups)))
        found.sort(key=lambda p: ((p[1][0] - p[0][0] - turn) % len(groups), (p[0][0] - turn // 2) % len(self.measures)))
        return [(measure, group) for (_, measure), (_, group) in found]


def _commonest(column: Attribute) -> tuple[str, str]:
    nodes = column.profile.nodes
    text = nodes.texts[int(nodes.counts.argmax())]
    return text, f"{quoted(column.name)} = {string(text)}"


def _top(limit: int, by: str = "the figure") -> Rank:
    return Rank(by=[Order(expression=quoted(by), descending=True)], limit=limit)


def _count(*keys: str, sql: str = "count(*)") -> Group:
    return Group(keys=list(keys), aggregates=[Aggregate(name="the figure", expression=sql)])


def _totals(columns: _Columns) -> Iterator[CandidateQuestion]:
    for measure in columns.measures:
        yield CandidateQuestion("total", f"What is the {measure.words}?", (measure.by(),))


def _breakdowns(columns: _Columns) -> Iterator[CandidateQuestion]:
    for measure, group in columns.pairs(columns.groups, 0):
        yield CandidateQuestion(
            "breakdown", f"What is the {measure.words} by {spoken(group.name)}?", (measure.by(group.name),)
        )


def _trends(columns: _Columns) -> Iterator[CandidateQuestion]:
    for date in columns.dates:
        column = date.profile.nodes.column
        years = int((column.maximum or "0")[:4]) - int((column.minimum or "0")[:4])
        grain, form = ("year", "year({})") if years > 3 else ("month", "strftime({}, '%Y-%m')")
        period = Derive(name="the period", expression=form.format(quoted(date.name)))
        for measure in columns.measures:
            yield CandidateQuestion(
                "trend", f"What is the {measure.words} by {grain}?", (period, measure.by(period.name))
            )
        yield CandidateQuestion(
            "trend", f"How many {columns.rows} are there per {grain}?", (period, _count(period.name))
        )


def _rankings(columns: _Columns) -> Iterator[CandidateQuestion]:
    best = (
        CandidateQuestion(
            "ranking",
            f"Which {spoken(g.name)} has the highest {f.words}?",
            (f.by(g.name), _top(1), Select(columns=[g.name])),
        )
        for f, g in columns.pairs(columns.groups, 1)
    )
    several = (
        CandidateQuestion(
            "ranking",
            f"What are the top 5 {_plural(spoken(g.name))} by {f.words}?",
            (f.by(g.name), _top(5), Select(columns=[g.name])),
        )
        for f, g in columns.pairs(columns.many, 0)
    )
    yield from (draft for drafts in zip_longest(best, several) for draft in drafts if draft)


def _filters(columns: _Columns) -> Iterator[CandidateQuestion]:
    for measure, group in columns.pairs(columns.groups, 2):
        value, test = _commonest(group)
        question = f"What is the {measure.words} where {spoken(group.name)} is {value}?"
        yield CandidateQuestion("filter", question, (Filter(condition=test), measure.by()))


def _shares(columns: _Columns) -> Iterator[CandidateQuestion]:
    for group in reversed(columns.groups):
        value, test = _commonest(group)
        question = f"What percentage of {columns.rows} have {spoken(group.name)} {value}?"
        yield CandidateQuestion("share", question, (_count(sql=f"100 * count(*) FILTER (WHERE {test}) / count(*)"),))


def _counts(columns: _Columns) -> Iterator[CandidateQuestion]:
    for group in columns.groups[::-1]:
        yield CandidateQuestion(
            "count", f"How many {columns.rows} are there for each {spoken(group.name)}?", (_count(group.name),)
        )
    for group in columns.many:
        question = f"How many different {_plural(spoken(group.name))} are there?"
        yield CandidateQuestion("count", question, (_count(sql=f"count(DISTINCT {quoted(group.name)})"),))
    yield CandidateQuestion("count", f"How many {columns.rows} are there?", (_count(),))


def _lookups(columns: _Columns) -> Iterator[CandidateQuestion]:
    for label, measure in product(columns.labels, columns.measures):
        name, noun = measure.column.name, re.sub(r"(?<=\w) name$", "", spoken(label.name))
        yield CandidateQuestion(
            "lookup", f"Which {noun} has the highest {spoken(name)}?", (_top(1, name), Select(columns=[label.name]))
        )


def drafts_of(view: JoinedView) -> list[Iterator[CandidateQuestion]]:
    """The drafts of each kind, the best first."""
    columns = _Columns(view)
    return [kind(columns) for kind in (_breakdowns, _trends, _rankings, _totals, _lookups, _counts, _filters, _shares)]
