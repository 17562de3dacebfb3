"""Checking an expression and writing its SQL anew. A node that has no method here is refused."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from typing import Any

from sqlglot import exp

from tabletrace.plans import arithmetic, comparisons, dates, functions
from tabletrace.plans.aggregates import AGGREGATES, SYNONYMS, WINDOW_FUNCTIONS
from tabletrace.plans.aliases import aliased
from tabletrace.plans.calls import compile_call
from tabletrace.plans.errors import StepError, nearest, shown
from tabletrace.plans.parsing import Node, bare, column_name, parse
from tabletrace.plans.relation import NamedValue, RelationColumn
from tabletrace.plans.scope import Scope
from tabletrace.plans.spellings import canonical
from tabletrace.plans.terms import (
    MONTH,
    NULL,
    NUMBERS,
    Binding,
    CheckedExpression,
    Source,
    as_condition,
    boolean_literal,
    condition,
    number_literal,
    rewritten,
    text_literal,
    written,
)
from tabletrace.plans.tokens import tokens
from tabletrace.semantics.spellings import spelling_key
from tabletrace.tables.table import Note

MAX_SQL_LENGTH = 60_000
MAX_WEIGHT = 4_000
MAX_WIDTH = 100

SIGNS: dict[type[Node], str] = {
    **{exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="},
    **{exp.NullSafeEQ: "IS NOT DISTINCT FROM", exp.NullSafeNEQ: "IS DISTINCT FROM"},
}
_OWN = ("value", "canonical", "as_sql")
_NO_CLOCK = "the current date is not available, since a plan must always give the same answer; write the date out"
_NO_LISTS = "values cannot be gathered into one cell; use a select step to list them"
_ADVICE = {
    **dict.fromkeys(("now", "today", "current_date", "currentdate", "currenttimestamp", "getdate"), _NO_CLOCK),
    **dict.fromkeys(("string_agg", "group_concat", "listagg", "list", "array_agg"), _NO_LISTS),
    **dict.fromkeys(
        ("select", "subquery", "exists", "union"),
        "subqueries are not allowed; compute that in an earlier step, then use value(s1) or a join",
    ),
    **dict.fromkeys(
        ("bracket", "string_split", "split", "str_split"), "lists are not allowed; use part(column, 'separator', 1)"
    ),
    "star": "* is allowed only in count(*)",
    "distinct": "DISTINCT is allowed only inside an aggregate; to list distinct values, use a select step",
}


def compile_expression(expression: str, scope: Scope) -> CheckedExpression:
    """The term of an expression. A column's name needs no quotes when it is the whole expression."""
    name = expression.strip()
    walker = Walker(scope)
    is_name = scope.relation.find(name) or scope.relation.measure(name)
    # Beside a column called 2024, the expression 2024 is still the number.
    return walker.named(name) if is_name and not name.isdigit() else walker.term(parse(expression))


def compile_columns(items: Sequence[str], scope: Scope) -> list[RelationColumn]:
    """The columns of a `select` or the keys of a `group`. One that is listed twice comes once."""
    columns = (_compile_column(item, scope) for item in items)
    return list({(column.name, column.term.sql): column for column in columns}.values())


def _compile_column(name: str, scope: Scope) -> RelationColumn:
    """A column, a measure, or failing those an expression. Only a function call can do without `AS`."""
    if found := scope.column(name):
        return found
    if measure := scope.relation.measure(name):
        return RelationColumn(measure[0].name, Walker(scope).named(name))
    if len(name) > 2 and name[0] == name[-1] == '"' and (found := scope.column(name[1:-1].replace('""', '"'))):
        return found
    if computed := aliased(name):
        scope.relation.check_new_name(computed.name)
        return RelationColumn(computed.name, compile_expression(computed.expression, scope))
    if "(" in name and name.endswith(")") and name.partition("(")[0].lower() in (*functions.FUNCTIONS, *_OWN):
        return RelationColumn(name, compile_expression(name, scope))
    error, parts = scope.missing(name), tokens(name)
    if len(parts) > 2 and any(part.kind in ("word", "quoted") and scope.relation.find(part.text) for part in parts):
        raise StepError(f"{error.message}; an expression here needs a name, as in price * quantity AS sales")
    raise error


@dataclass(frozen=True)
class Walker:
    scope: Scope
    inside: str | None = None
    """The aggregate or window function that the node is an argument of."""
    required: bool = True
    """Whether the whole condition fails when this node does."""
    home: Source | None = None
    measures: tuple[str, ...] = ()
    """The measures being written out, outermost first."""
    as_sql: bool = False
    """Whether a percentage is only a number, a month only its first day, and a date beside a time its midnight."""
    names_rows: bool = False
    """Whether `_row` would only tell rows apart here, which it does on a live table too."""

    def term(self, node: Node) -> CheckedExpression:
        method = _METHODS.get(type(node))
        if method is None:
            raise StepError(_ADVICE.get(node.key, f"{shown(node.sql('duckdb'))} is not allowed in an expression"))
        term = method(self if isinstance(node, exp.And | exp.Paren | exp.EQ | exp.In) else self.optional, node)
        if len(term.sql) > MAX_SQL_LENGTH or term.weight > MAX_WEIGHT:
            raise StepError("the expression is too large once the columns that it builds on are written out")
        if term.width > MAX_WIDTH:
            raise StepError(f"the expression could make text more than {MAX_WIDTH} times as long as a cell")
        if self.as_sql and (term.unit in ("%", MONTH) or term.hundredfold or term.is_ratio):
            return replace(rewritten(term, term.sql, term.binding), unit=None, hundredfold=False, is_ratio=False)
        return term

    @property
    def optional(self) -> "Walker":
        return self.requiring(False)

    def requiring(self, required: bool) -> "Walker":
        return self if required == self.required else replace(self, required=required)

    def terms(self, nodes: Sequence[Node | None]) -> list[CheckedExpression]:
        return [self.optional.term(node) for node in nodes if node is not None]

    def compared(self, terms: Sequence[CheckedExpression]) -> Sequence[CheckedExpression]:
        return dates.as_instants(terms) if self.as_sql else terms

    def sides(self, node: Node) -> tuple[CheckedExpression, CheckedExpression]:
        sides = self.optional.term(node.this), self.optional.term(node.expression)
        self.check_quoting(sides)
        return sides

    def check_quoting(self, operands: Sequence[CheckedExpression]) -> None:
        """`sum(2024)` and `'Sales' > 5` are valid SQL, and with such columns at hand they are surely slips."""
        if all(isinstance(term.literal, str | Decimal) for term in operands):
            for term in operands:
                if (found := self.scope.relation.find(str(term.literal))) and len(found.name) > 1:
                    raise StepError(f"{term.name} is a constant; for the column, write {found.term.sql}")

    def within(self, function: str) -> "Walker":
        return replace(self, inside=function)

    def key(self, node: Node, *, names_rows: bool) -> CheckedExpression:
        """Of a window or of an aggregate's order."""
        return replace(self.optional, names_rows=names_rows and isinstance(node, exp.Column)).term(node)

    def named(self, name: str) -> CheckedExpression:
        if found := self.scope.column(name, self.home, names_rows=self.names_rows):
            keys = self.scope.keys
            if (respelt := found.term.respelt) and respelt.dimension.is_partial and found.term.column:
                self.scope.values += (self.scope.context.spellings(found.term.column) or ())[:1]
            if keys is not None and not self.inside and all(key.sql != found.term.sql for key in keys):
                raise StepError(
                    f"{shown(found.name)} must be one of the keys, or inside an aggregate such as sum() or max()"
                )
            # The written text of a key is not itself a key.
            return found.term if keys is None or self.inside else replace(found.term, text=None, is_cell=False)
        if not (defined := self.scope.relation.measure(name, self.home)):
            raise self.scope.missing(name)
        measure, home = defined
        if measure.name in self.measures or len(self.measures) >= 8:
            raise StepError(f"the measure {shown(measure.name)} is defined by itself, or through more than 8 others")
        try:
            term = replace(self, home=home, measures=(*self.measures, measure.name)).term(parse(measure.expression))
        except StepError as error:
            raise StepError(f"in the measure {shown(measure.name)}: {error.message}") from None
        return replace(term, unit=measure.unit or term.unit, from_percent=False) if term.type in NUMBERS else term

    def _literal(self, node: exp.Literal) -> CheckedExpression:
        try:
            return text_literal(node.name) if node.is_string else number_literal(Decimal(node.name))
        except InvalidOperation:
            raise StepError(f"cannot read the number {shown(node.name)}") from None

    def _connective(self, node: exp.And | exp.Or) -> CheckedExpression:
        word = node.key.upper()
        return comparisons.connect([as_condition(self.term(part), word) for part in _flattened(node)], word)

    def _comparison(self, node: Node) -> CheckedExpression:
        left, right = self.compared(self.sides(node))
        sign = SIGNS[type(node)]
        result = comparisons.compare(left, sign, right)
        if sign not in ("<", "<=", ">", ">="):
            self._mention(left, right, self.required)
            self._mention(right, left, self.required)
        if sign == "<>":
            self._note_blanks(left)
        return result

    def _mention(self, term: CheckedExpression, other: CheckedExpression, required: bool) -> None:
        if term.column and term.type == "text" and isinstance(other.literal, str | Decimal):
            value = comparisons.aligned(term, other)[1].literal
            if value != "":
                lens = term.lens if isinstance(value, str) else "number"
                if term.respelt and spelling_key(str(value)) in term.respelt.dimension.spellings:
                    return
                lens = "folded" if term.respelt and term.respelt.dimension.is_partial else lens
                self.scope.mentions.append(NamedValue(term.column, lens, str(value), required, bool(term.respelt)))

    def _note_blanks(self, term: CheckedExpression) -> None:
        if term.column and term.column.has_blanks and not term.has_odd:
            name = term.column.profile.name
            message = f"Rows where {name} is blank do not count as different from a value, so they are left out."
            self.scope.notes.append(Note(code="blanks_not_compared", message=message, columns=[name]))

    def _in(self, node: exp.In) -> CheckedExpression:
        if node.args.get("query"):
            raise StepError(_ADVICE["subquery"])
        term, *choices = self.compared(self.terms([node.this, *node.expressions]))
        result = comparisons.among(term, choices)
        for choice in choices:
            self._mention(term, choice, self.required and len(choices) == 1)
        return result

    def _between(self, node: exp.Between) -> CheckedExpression:
        if node.args.get("symmetric"):
            raise StepError("BETWEEN SYMMETRIC is not allowed; put the lower bound first")
        return comparisons.between(*self.compared(self.terms([node.this, node.args["low"], node.args["high"]])))

    def _like(self, node: exp.Like | exp.ILike | exp.Escape) -> CheckedExpression:
        escape = None
        if isinstance(node, exp.Escape):
            escape, node = self.term(node.expression), node.this
            if not isinstance(node, exp.Like | exp.ILike):
                raise StepError("ESCAPE is allowed only after LIKE")
        term, pattern = self.sides(node)
        return comparisons.like(term, "NOT " * bool(node.args.get("negate")) + node.key.upper(), pattern, escape)

    def _is(self, node: exp.Is, negated: bool = False) -> CheckedExpression:
        term, state = self.sides(node)
        if state.type != "null":
            as_condition(term, "IS TRUE")
            if not isinstance(state.literal, bool):
                raise StepError("IS takes NULL, TRUE or FALSE; compare other values with =")
        negated ^= bool(node.args.get("negate"))
        return condition(f"{term.within(Binding.SUM)} IS {'NOT ' * negated}{state.sql}", [term])

    def _not(self, node: exp.Not) -> CheckedExpression:
        if isinstance(node.this, exp.Is):
            return self._is(node.this, negated=True)
        inner = bare(node.this)
        result = comparisons.negation(as_condition(self.term(inner), "NOT"))
        if isinstance(inner, exp.In | exp.EQ) and isinstance(inner.this, exp.Column):
            self._note_blanks(self.term(inner.this))
        return result

    def _case(self, node: exp.Case | exp.If) -> CheckedExpression:
        if isinstance(node, exp.If):
            subject, branches, default = None, [node], node.args.get("false")
        else:
            subject, branches, default = node.this, node.args["ifs"], node.args.get("default")
        tests = self.terms([branch.this for branch in branches])
        if subject is not None:
            tested = self.term(subject)
            tests = [comparisons.compare(tested, "=", test) for test in tests]
        results, whichever = comparisons.unified(self.terms([*(branch.args["true"] for branch in branches), default]))
        whens = [f"WHEN {as_condition(t, 'WHEN').sql} THEN {r.sql}" for t, r in zip(tests, results, strict=False)]
        otherwise = f" ELSE {results[-1].sql}" if default is not None else ""
        return replace(
            whichever,
            sql=f"CASE {' '.join(whens)}{otherwise} END",
            sources=whichever.sources or frozenset().union(*(test.sources for test in tests)),
            chosen_by=whichever.chosen_by.union(*(test.sources for test in tests)),
            weight=whichever.weight + sum(test.weight for test in tests),
            is_count=all(result.literal in (0, 1) or result.type == "null" for result in results),
        )

    def _cast(self, node: exp.Cast) -> CheckedExpression:
        parameters = [int(part.name) for part in node.to.expressions if part.name.isdecimal()]
        term = self.term(node.this)
        # The reader takes a key such as 20240131 for a date, where the warehouse has a number.
        if self.as_sql and term.type == "date" and node.to.is_type(*exp.DataType.TEXT_TYPES):
            return written(term)
        # sqlglot fills in DuckDB's default for a bare DECIMAL, which would round to three places.
        return functions.cast(term, node.to.this.name, [] if parameters == [18, 3] else parameters)

    def _function(self, node: exp.Anonymous) -> CheckedExpression:
        name = node.name.lower()
        if name == "value":
            return self._value(node)
        if name == "canonical":
            return self._canonical(node)
        if name == "as_sql":
            functions.check_arity(name, len(node.expressions), 1, 1)
            term = replace(self, as_sql=True).term(node.expressions[0])
            return replace(rewritten(term, term.sql, term.binding), calendar=())
        if name in functions.FUNCTIONS:
            return functions.apply(name, self.terms(node.expressions))
        if SYNONYMS.get(name, name) in AGGREGATES | WINDOW_FUNCTIONS:
            return compile_call(self, node)
        if name == "mod" and len(node.expressions) == 2:
            left, right = self.terms(node.expressions)
            return arithmetic.whole_division(left, right, "%")
        close = nearest(name, [*functions.FUNCTIONS, "canonical", *sorted(AGGREGATES | WINDOW_FUNCTIONS)])
        hint = f"; nearest: {', '.join(close)}" if close else ""
        raise StepError(_ADVICE.get(name, f"the function {shown(name)} is not allowed{hint}"))

    def _canonical(self, node: exp.Anonymous) -> CheckedExpression:
        functions.check_arity("canonical", len(node.expressions), 1, 1)
        [term] = self.terms(node.expressions)
        if term.column is None or term.lens:
            raise StepError("canonical() takes a column of a table; for other text, use folded()")
        if term.respelt or not (found := self.scope.context.spellings(term.column)):
            return term
        self.scope.values.append(found[0])
        return canonical(term, *found, self.scope.context.connection)

    def _value(self, node: exp.Anonymous) -> CheckedExpression:
        step, column = value_arguments(node)
        relation, term = self.scope.context.single_value(step, column)
        self.scope.values.append(relation)
        return term


def value_arguments(node: Node) -> tuple[str, str | None]:
    """The step and the column in `value(s2, "column")`."""
    parts = node.expressions
    if not 1 <= len(parts) <= 2 or not all(isinstance(part, exp.Column | exp.Literal) for part in parts):
        raise StepError('write value(s1) or value(s1, "column"), where s1 is an earlier step')
    names = [column_name(part) if isinstance(part, exp.Column) else part.name for part in parts]
    if len(names) == 1 and "." in names[0]:
        names = names[0].split(".", 1)
    return names[0], names[1] if len(names) > 1 else None


def _flattened(node: Node) -> Iterator[Node]:
    for side in (node.this, node.expression):
        yield from _flattened(side) if type(side) is type(node) else [side]


def _calling(name: str, *parts: str) -> Callable[[Walker, Node], CheckedExpression]:
    """For syntax that stands for a function."""
    return lambda walker, node: functions.apply(name, walker.terms([node.args.get(part) for part in parts]))


_METHODS: dict[type[Node], Callable[[Walker, Any], CheckedExpression]] = {
    exp.Column: lambda walker, node: walker.named(column_name(node)),
    exp.Literal: Walker._literal,
    exp.Boolean: lambda walker, node: boolean_literal(node.this),
    exp.Null: lambda walker, node: NULL,
    exp.Paren: lambda walker, node: walker.term(node.this),
    exp.Neg: lambda walker, node: arithmetic.negate(walker.term(node.this)),
    exp.Add: lambda walker, node: arithmetic.add(*walker.sides(node), "+"),
    exp.Sub: lambda walker, node: arithmetic.add(*walker.sides(node), "-"),
    exp.Mul: lambda walker, node: arithmetic.multiply(*walker.sides(node)),
    exp.Div: lambda walker, node: arithmetic.divide(*walker.sides(node)),
    exp.IntDiv: lambda walker, node: arithmetic.whole_division(*walker.sides(node), "//"),
    exp.Mod: lambda walker, node: arithmetic.whole_division(*walker.sides(node), "%"),
    exp.DPipe: lambda walker, node: functions.concatenate("||", walker.sides(node)),
    exp.Pow: _calling("power", "this", "expression"),
    exp.RegexpLike: _calling("regexp_matches", "this", "expression"),
    exp.RegexpFullMatch: _calling("regexp_full_match", "this", "expression"),
    exp.StrPosition: _calling("strpos", "this", "substr"),
    exp.Substring: _calling("substring", "this", "start", "length"),
    exp.Extract: lambda walker, node: dates.part(node.name.lower(), walker.term(node.expression)),
    exp.Interval: lambda walker, node: dates.interval(walker.term(node.this or exp.Null()), node.text("unit")),
    exp.Not: Walker._not,
    exp.Is: Walker._is,
    exp.In: Walker._in,
    exp.Between: Walker._between,
    exp.Anonymous: Walker._function,
    **dict.fromkeys(SIGNS, Walker._comparison),
    **dict.fromkeys((exp.And, exp.Or), Walker._connective),
    **dict.fromkeys((exp.Like, exp.ILike, exp.Escape), Walker._like),
    **dict.fromkeys((exp.Case, exp.If), Walker._case),
    **dict.fromkeys((exp.Cast, exp.TryCast), Walker._cast),
    **dict.fromkeys((exp.Filter, exp.Window, exp.WithinGroup, exp.IgnoreNulls), compile_call),
}
