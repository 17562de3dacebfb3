"""The eight steps in plain Python, written from the manual and sharing no code with the engine."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cmp_to_key
from statistics import median


@dataclass(frozen=True)
class Row:
    cells: dict
    evidence: frozenset
    position: int | None = None


def table(name, columns, rows):
    return [Row(dict(zip(columns, row, strict=True)), frozenset({(name, n)}), n) for n, row in enumerate(rows)]


def keep(rows, test):
    return [row for row in rows if test(row.cells)]


def add(rows, name, compute):
    return [replace(row, cells={**row.cells, name: compute(row.cells)}) for row in rows]


def _merged(rows, keys):
    groups = {}
    for row in rows:
        groups.setdefault(tuple(row.cells[key] for key in keys), []).append(row)
    return groups


def _in_key_order(groups):
    return sorted(groups, key=lambda key: [(value is None, value or 0) for value in key])


def _evidence(rows):
    return frozenset().union(*(row.evidence for row in rows))


def select(rows, columns, distinct):
    if distinct:
        groups = _merged(rows, columns).items()
        return [Row(dict(zip(columns, key, strict=True)), _evidence(members)) for key, members in groups]
    return [replace(row, cells={column: row.cells[column] for column in columns}) for row in rows]


FIGURES = {
    "count({})": len,
    "count(DISTINCT {})": lambda values: len(set(values)),
    "sum({})": lambda values: sum(values) if values else None,
    "avg({})": lambda values: Fraction(sum(values)) / len(values) if values else None,
    "median({})": lambda values: median(map(Fraction, values)) if values else None,
    "min({})": lambda values: min(values, default=None),
    "max({})": lambda values: max(values, default=None),
}


def group(rows, keys, figure, column):
    groups = _merged(rows, keys) if keys else {(): rows}
    result = []
    for key in _in_key_order(groups):
        values = [row.cells[column] for row in groups[key] if row.cells[column] is not None]
        result.append(Row({**dict(zip(keys, key, strict=True)), "x": FIGURES[figure](values)}, _evidence(groups[key])))
    return result


def rank(rows, by, limit, offset):
    def compare(first, second):
        for column, descending in by:
            a, b = first.cells[column], second.cells[column]
            if a != b:
                return (a is None) - (b is None) or (1 if (a > b) != descending else -1)
        return 0

    if limit:
        rows = [row for row in rows if row.cells[by[0][0]] is not None]
    wanted = set(range(offset, offset + (limit or len(rows))))

    def places(row):
        return range(sum(compare(other, row) < 0 for other in rows), sum(compare(other, row) <= 0 for other in rows))

    return [row for row in sorted(rows, key=cmp_to_key(compare)) if wanted & set(places(row))]


def rank_within(rows, partition, by, limit, offset):
    groups = _merged(rows, partition)
    return [row for key in _in_key_order(groups) for row in rank(groups[key], by, limit, offset)]


def shift(rows, source, after, distance):
    here = {row.position for row in rows}
    if distance:
        there = [row for row in source if row.position + (-distance if after else distance) in here]
    else:
        there = [
            row for row in source if here and all((row.position > n) if after else (row.position < n) for n in here)
        ]
    return [replace(row, evidence=row.evidence | _evidence(rows)) for row in there]


def join(rows, right, right_columns, key, right_key, kind):
    result = []
    for row in rows:
        matches = [other for other in right if row.cells[key] is not None and row.cells[key] == other.cells[right_key]]
        if kind == "anti":
            result += [] if matches else [row]
        elif kind == "semi":
            result += [replace(row, evidence=row.evidence | _evidence(matches))] if matches else []
        else:
            missing = [Row(dict.fromkeys(right_columns), frozenset())] if kind == "left" else []
            for other in matches or missing:
                result.append(Row({**row.cells, **other.cells}, row.evidence | other.evidence, row.position))
    return result


def unpivot(rows, columns):
    return [
        replace(
            row, cells={**{k: v for k, v in row.cells.items() if k not in columns}, "name": c, "value": row.cells[c]}
        )
        for row in rows
        for c in columns
    ]
