"""The measures that an unknown word could stand for, computed many to a query on all the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, permutations

import numpy as np

from tabletrace.lexicon.words import name_words
from tabletrace.plans.engine import Run
from tabletrace.query import tree
from tabletrace.query.building import ROWS, arithmetic, compare, one_of, percentage
from tabletrace.query.compiling import compile_query
from tabletrace.query.describing import name_of
from tabletrace.query.tree import Aggregate, Expression, Output, Query
from tabletrace.query.walking import columns_in
from tabletrace.semantics.model import SemanticModel
from tabletrace.tables.graph import Floats
from tabletrace.tables.table import Column, Table

MOST_CATEGORIES = 12
"""Both the most columns that an extra filter is tried on, and the most values in each."""
_MOST_SINGLES = 40
_MOST_PAIRED = 8
_MOST_TRIPLED = 5
_MOST_DATES = 4


def numbers_of(table: Table, named: Sequence[str] = ()) -> list[Column]:
    """The columns that are worth adding up, with those that the question names first."""
    numbers = (column for column in table.columns if column.type in ("integer", "decimal"))
    amounts = (c for c in numbers if not {"id", "year", "code"} & {word.text for word in name_words(c.name)})
    return sorted(amounts, key=lambda column: column.name not in named)[:_MOST_SINGLES]


def dates_of(table: Table, types: Sequence[str] = ("date", "datetime")) -> list[tree.Column]:
    return [tree.Column(table.name, column.name) for column in table.columns if column.type in types][:_MOST_DATES]


def splits_of(table: Table) -> list[Expression]:
    """What an extra filter is tried on: columns of few values, and whether another column is blank."""
    rows, kinds = table.schema.row_count, ("text", "boolean", "integer")
    few = [c for c in table.columns if c.type in kinds and 1 < c.distinct_count + bool(c.null_count) <= MOST_CATEGORIES]
    few = sorted((c for c in few if c.distinct_count < rows), key=lambda c: c.distinct_count)[:MOST_CATEGORIES]
    gappy = [column for column in table.columns if 0 < column.null_count < rows and column not in few]
    blanks = (tree.IsBlank(tree.Column(table.name, column.name)) for column in gappy[:MOST_CATEGORIES])
    return [*(tree.Column(table.name, column.name) for column in few), *blanks]


def conditions_on(split: Expression, values: Sequence[object]) -> Iterator[tuple[Expression, Sequence[object]]]:
    """Each condition on it, with the values that it keeps."""
    present = [value for value in values if isinstance(value, str | int | float)]
    if isinstance(split, tree.IsBlank):
        yield from ((split, [True]), (tree.Not(split), [False]))
        return
    for value in present:
        yield one_of(split, [value]), [value]
        if len(present) > 2:
            yield compare(split, "<>", value), [other for other in present if other != value]
    if None in values:
        yield from ((tree.IsBlank(split), [None]), (tree.Not(tree.IsBlank(split)), present))


def _is_a_rate(column: Column) -> bool:
    try:
        return column.unit == "%" or 0 <= float(column.minimum or "") <= float(column.maximum or "") < 1
    except ValueError:
        return False


def amounts_of(table: Table, named: Sequence[str]) -> list[Expression]:
    """Numbers for each row, the simplest first."""
    profiles = numbers_of(table, named)
    numbers = [tree.Column(table.name, column.name) for column in profiles]
    paired = numbers[:_MOST_PAIRED]
    rates = [column for column, profile in zip(paired, profiles, strict=False) if _is_a_rate(profile)][:2]
    plain = [column for column in paired if column not in rates]
    gross: list[Expression] = [*plain, *(arithmetic(a, "*", b) for a, b in combinations(plain, 2))]
    return [
        *numbers,
        *(arithmetic(a, sign, b) for sign in "*+" for a, b in combinations(paired, 2)),
        *(arithmetic(a, sign, b) for sign in "-/" for a, b in permutations(paired, 2)),
        *(arithmetic(a, "-", b) for a, b in permutations(dates_of(table, ["date"]), 2)),
        *(arithmetic(amount, "*", arithmetic(1, "-", rate)) for rate in rates for amount in gross),
        *(arithmetic(a, "*", arithmetic(b, "-", c)) for a, b, c in permutations(numbers[:_MOST_TRIPLED], 3)),
    ]


@dataclass(frozen=True)
class Guess:
    values: Sequence[object]
    """What it is thought to give. Only the engine's run of its query settles that."""
    base: Query
    measure: Expression | None = None
    condition: Expression | None = None
    parts: int = 0
    """How many columns it had to guess."""

    @property
    def query(self) -> Query:
        measures = (Output(name_of(self.measure), self.measure),) if self.measure else self.base.measures
        return replace(
            self.base, measures=measures, predicates=(*self.base.predicates, *filter(None, [self.condition]))
        )


class MeasureSearch:
    """Other measures for the rows and the dimension of one query. May raise QueryError and StepError."""

    def __init__(self, run: Run, model: SemanticModel, base: Query, named: Sequence[str]) -> None:
        self._run, self._model, self.base = run, model, base
        self.table = model.tables[base.source.table]
        self._amounts = amounts = amounts_of(self.table, named)
        sums, sizes = [Aggregate("sum", each) for each in amounts], [len(columns_in(each)) for each in amounts]
        gappy = {column.name for column in self.table.columns if column.null_count or column.odd_count}
        is_full = [getattr(a, "operator", "") != "/" and not gappy & {c.name for c in columns_in(a)} for a in amounts]
        self._totals = [
            ROWS,
            *sums,
            *(ROWS if f else Aggregate("count", a) for a, f in zip(amounts, is_full, strict=True)),
        ]
        singles = [place for place, size in enumerate(sizes) if size == 1]
        self._ratios = list(permutations(singles[:_MOST_PAIRED], 2))
        for place, amount in enumerate(amounts):
            if sizes[place] == 2 and isinstance(amount, tree.Arithmetic) and amount.operator in "*-":
                self._ratios += [(place, single) for single in singles if amounts[single] in columns_in(amount)]
        self._measures: list[tuple[Expression, int]] = [
            (ROWS, 0),
            *zip(sums, sizes, strict=True),
            *zip((Aggregate("average", each) for each in amounts), sizes, strict=True),
            *((arithmetic(sums[a], "/", sums[b]), sizes[a] + 1) for a, b in self._ratios),
            *((percentage(sums[a], sums[b]), sizes[a] + 1) for a, b in self._ratios),
        ]

    def _computed(self, measures: Sequence[Expression], *splits: Expression) -> list[list[object]]:
        dimensions = (*self.base.dimensions, *(Output("split", split) for split in splits))
        outputs = tuple(Output(f"measure {place}", measure) for place, measure in enumerate(measures))
        plan = compile_query(replace(self.base, dimensions=dimensions, measures=outputs), self._model).plan
        return [list(row) for row in self._run.rows(plan)]

    def _guess(
        self, labels: Sequence[object], condition: Expression | None, measure: Expression, parts: int, numbers: Floats
    ) -> Guess:
        cells = numbers.tolist()
        values = [cell for pair in zip(labels, cells, strict=True) for cell in pair] if self.base.dimensions else cells
        return Guess(values, self.base, measure, condition, parts + bool(condition))

    def from_totals(self, *splits: Expression) -> Iterator[Guess]:
        """Those that sums and counts give: of all the rows or, with a split, under each condition on it."""
        places = {total: place for place, total in enumerate(dict.fromkeys(self._totals))}
        found, size = self._computed(list(places), *splits), len(places)
        totals = np.nan_to_num(np.array([row[-size:] for row in found], dtype=float).reshape(len(found), size).T)
        totals = totals[[places[total] for total in self._totals]]
        groups = [row[0] if self.base.dimensions else None for row in found]
        labels, cells = list(dict.fromkeys(groups)), [row[-size - 1] if splits else None for row in found]
        member = np.array([[group == label for label in labels] for group in groups], dtype=float)
        above, below = np.array(self._ratios, dtype=int).reshape(-1, 2).T
        conditions = conditions_on(splits[0], list(dict.fromkeys(cells))) if splits else [(None, cells)]
        for condition, keeps in conditions if found else ():
            kept = totals @ (member * np.array([cell in keeps for cell in cells])[:, None])
            present = kept[:, kept[0] > 0]
            sums, counts = np.split(present[1:], 2)
            ratios = _over(sums[above], sums[below])
            figures = np.vstack([present[:1], sums, _over(sums, counts), ratios, 100 * ratios])
            guess = partial(self._guess, [label for label, n in zip(labels, kept[0], strict=True) if n], condition)
            yield from (guess(*measure, row) for measure, row in zip(self._measures, figures, strict=True))
            if condition:
                count, share = Aggregate("count", where=condition), _over(kept[0], totals[0] @ member)
                yield self._guess(labels, None, arithmetic(count, "/", ROWS), 1, share)
                yield self._guess(labels, None, percentage(count, ROWS), 1, 100 * share)
                if not kept[0].all():  # Unlike a filter, the count keeps the groups in which it is zero.
                    yield self._guess(labels, None, count, 1, kept[0])

    def others(self) -> Iterator[Guess]:
        """Those that cannot be worked out from sums and counts."""
        simple = [amount for amount in self._amounts if len(columns_in(amount)) <= 2]
        measures = [Aggregate(function, each) for each in simple for function in ("max", "min", "median")]
        keys = [column.name for column in self.table.columns if column.type in ("text", "integer")][:_MOST_SINGLES]
        measures += [Aggregate("distinct", tree.Column(self.table.name, name)) for name in keys]
        found = self._computed(measures) if measures else []
        for place, measure in enumerate(measures, len(self.base.dimensions)):
            numbers = np.array([row[place] for row in found], dtype=float)
            yield self._guess([row[0] for row in found], None, measure, len(columns_in(measure)), numbers)


def _over(above: Floats, below: Floats) -> Floats:
    quotients: Floats = np.divide(above, below, out=np.full(above.shape, np.nan), where=below != 0)
    return quotients
