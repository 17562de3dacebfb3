"""The values of a model's dimensions, read once for each table's file."""

import re
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from sqlglot import exp

from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.lexicon.words import JOINERS, stems, word_texts
from tabletrace.plans.engine import Engine, Run
from tabletrace.plans.errors import StepError
from tabletrace.plans.parsing import Node, bare
from tabletrace.plans.steps import Plan, Select
from tabletrace.query.analyses.outline import Outline
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.compiling import new_writer
from tabletrace.query.metrics.defining import column_named
from tabletrace.query.metrics.reach import Item, Root
from tabletrace.query.metrics.rows import Rows
from tabletrace.query.metrics.templates import parsed
from tabletrace.query.metrics.writing import column_sql
from tabletrace.tables.database import file_literal, light_connection
from tabletrace.tables.table import Column, Table, value_field

MOST_VALUES = 50_000
"""Of one dimension. A question cannot name a value of one that has more."""
_MOST_INDEXED = 5_000
_MOST_HELD = 1_000_000
_NEARLY_UNIQUE = 0.7


@dataclass
class Cells:
    kind: str = "text"
    """`text`, `flag` or `number`."""
    count: int = 0
    rows: int = 0
    true: bool | int | str = True
    false: bool | int | str = False
    """What a flag holds where it is set, and where it is not."""
    by_stems: dict[tuple[str, ...], list[str]] = field(default_factory=lambda: defaultdict(list))
    by_word: dict[str, list[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(list))
    """The values that have each stem, where there are few enough to be named by a part."""
    spellings: dict[str, str] = field(default_factory=dict)
    is_whole: bool = True
    """False where there are too many to hold, or they are those of a live table's sample."""

    @property
    def values(self) -> list[str]:
        """The known ones, where they are text."""
        return list(dict.fromkeys(value for values in self.by_stems.values() for value in values))

    @property
    def is_nearly_unique(self) -> bool:
        return self.count >= _NEARLY_UNIQUE * self.rows

    @property
    def has_namesakes(self) -> bool:
        """Whether they look like names, of which some rows share one."""
        return self.is_nearly_unique and self.count < self.rows

    def add(self, values: Iterable[tuple[str, str]]) -> "Cells":
        """Each value comes after what it is called."""
        listed = list(values)
        self.count = len({value for _, value in listed})
        for called, value in listed:
            key = stems(called)
            if key and value not in self.by_stems[key]:
                self.by_stems[key].append(value)
            if len(listed) <= _MOST_INDEXED:
                self.spellings.update(zip(word_texts(called), key, strict=True))
                for each in set(key) - JOINERS:
                    self.by_word[each].append(key)
        return self


Dimensions = Mapping[tuple[str, str], Cells]
"""By model and name."""

_held: OrderedDict[tuple[object, ...], Cells] = OrderedDict()
_lock = threading.Lock()


def dimensions_of(catalog: Catalog, tables: Sequence[Table], run: Run) -> Dimensions:
    return {
        (model, name): cells_of(catalog.outline, model, name, table, run)
        for model, table in catalog.models_on(tables).items()
        for name, dimension in catalog.declared.models[model].dimensions.items()
        if not dimension.grain
    }


def cells_of(outline: Outline, model: str, name: str, table: Table, run: Run) -> Cells:
    dimension = outline.declared.models[model].dimensions[name]
    # A table's labels can change while its version stays.
    said = (column := column_named(table, name, dimension.expr)) and table.definitions.columns.get(column.name)
    labels = tuple(said.labels.items()) if said else ()
    key = (table.path, table.id, table.version, name, dimension.expr, dimension.description, labels)
    with _lock:
        if key in _held:
            _held.move_to_end(key)
            return _held[key]
    cells = _read(outline, model, name, table, run)
    cells.rows, cells.is_whole = table.schema.row_count, cells.count > 0 and not table.is_sampled
    with _lock:
        _held[key] = cells
        size = sum(each.count + 20 for each in _held.values())
        while size > _MOST_HELD:
            size -= _held.popitem(last=False)[1].count + 20
    return cells


def _read(outline: Outline, model: str, name: str, table: Table, run: Run) -> Cells:
    dimension = outline.declared.models[model].dimensions[name]
    if column := column_named(table, name, dimension.expr):
        said = table.definitions.columns.get(column.name)
        values, labels = _of_column(table, column), said.labels if said else {}
    else:
        node = bare(parsed(dimension.expr or name))
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            return Cells("flag", 2)
        if named := _labels(node):
            return Cells().add(named)
        values, labels = _of_expression(outline, model, name, table, run), {}
    is_asked = bool(re.match(r"(is|has|was)_|.*_(flag|ind|yn)$", name)) or len(values) == 2
    if values and (all(isinstance(each, bool) for each in values) or (is_asked and set(values) <= {0, 1})):
        return Cells("flag", 2) if isinstance(values[0], bool) else Cells("flag", 2, true=1, false=0)
    if not all(isinstance(each, str) for each in values):
        return Cells("number", len(values))
    texts = [str(each) for each in values]
    if len(texts) <= 2 and (yes := next((each for each in texts if each.lower() in ("y", "yes", "true")), None)):
        return Cells("flag", 2, true=yes, false=next((each for each in texts if each != yes), "no"))
    called = [(label, code) for code, label in labels.items() if code in texts]
    return Cells().add([*zip(texts, texts, strict=True), *called, *_explained(dimension.description or "", texts)])


def _of_column(table: Table, column: Column) -> list[object]:
    if column.type != "text" and column.distinct_count > 2:
        return list(range(2, 2 + min(column.distinct_count, MOST_VALUES)))
    if column.distinct_count > MOST_VALUES:
        return []
    cell = value_field(table.columns.index(column))
    rows = f"read_parquet({file_literal(table.path)}, hive_partitioning = false)"
    with light_connection() as connection:
        found = connection.execute(f"SELECT DISTINCT {cell} FROM {rows} WHERE {cell} IS NOT NULL ORDER BY 1")
        return [value for (value,) in found.fetchall()]


def _of_expression(outline: Outline, model: str, name: str, table: Table, run: Run) -> list[object]:
    if table.live:
        # Its sample has every value of its dimensions' columns, and costs the source nothing.
        with closing(Engine()) as engine, engine.open([table.sample]) as sampled:
            return _of_expression(outline, model, name, table.sample, sampled)
    writer = new_writer(outline.reach, [table])
    try:
        rows = Rows.of(writer, Root(model))
        rows.then(Select(columns=[column_sql(rows.sql(Item("dimension", name)), "value")], distinct=True))
        if run.size(writer.steps)[0] > MOST_VALUES:
            return []
        return [value for (value,) in run.rows(Plan(steps=writer.steps)) if value is not None]
    except (QueryError, StepError):
        return []


def _labels(node: Node) -> list[tuple[str, str]]:
    """Those of a CASE that gives only texts, each also under the code that it stands for."""
    if not isinstance(node, exp.Case):
        return []
    outputs = [*(branch.args["true"] for branch in node.args["ifs"]), *filter(None, [node.args.get("default")])]
    if not all(each.is_string for each in outputs):
        return []
    tests = ((branch.this, branch.args["true"].name) for branch in node.args["ifs"])
    codes = [(test.expression if isinstance(test, exp.EQ) else test, label) for test, label in tests]
    named = [(code.name, label) for code, label in codes if code.is_string and len(code.name) > 1]
    return [*((each.name, each.name) for each in outputs), *named]


def _explained(description: str, values: list[str]) -> Iterable[tuple[str, str]]:
    """What a description calls the values, as in "Urgent (P1), high (P2)" or "P1 = urgent"."""
    known = {value.casefold(): value for value in values[:100]}
    for part in re.split(r"[,;:.]| or | and ", description):
        if match := re.fullmatch(r"\s*([^()=]+?)\s*(?:\(([^()]+)\)|(?:=| is | for | means )\s*(.+?))\s*", part):
            pair = match[1], match[2] or match[3]
            for one, other in (pair, pair[::-1]):
                if one.casefold() in known and other.casefold() not in known:
                    yield other, known[one.casefold()]
