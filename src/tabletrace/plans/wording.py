"""Checked expressions in plain English."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from tabletrace.lexicon.calendar import MONTH_NAMES, WEEKDAYS
from tabletrace.plans.aggregates import SYNONYMS
from tabletrace.plans.expressions import value_arguments
from tabletrace.plans.idioms import is_literal, is_previous, is_total_of, plain, whole_period, without_hundred, year_of
from tabletrace.plans.parsing import Node, bare, column_name, function_name, parse
from tabletrace.plans.relation import Relation
from tabletrace.plans.terms import MOMENTS, CheckedExpression

_AGAIN = {exp.GT: "it is more", exp.LT: "it is less", exp.EQ: "they are equal"}
_ARITHMETIC: dict[type[Node], tuple[str, int]] = {
    exp.Add: ("plus", 1),
    exp.Sub: ("minus", 1),
    exp.DPipe: ("followed by", 1),
    exp.Mul: ("times", 2),
    exp.Div: ("divided by", 2),
    exp.IntDiv: ("divided, without the remainder, by", 2),
    exp.Mod: ("modulo", 2),
    exp.Pow: ("to the power of", 3),
}
_CALENDAR_NAMES = {
    **{name: dict(enumerate(MONTH_NAMES, 1)) for name in ("month", "month_in")},
    "isodow": dict(enumerate(WEEKDAYS, 1)),
    **{name: dict(enumerate((WEEKDAYS[-1], *WEEKDAYS[:-1]))) for name in ("dayofweek", "weekday")},
}
_COMPARISONS: dict[type[Node], tuple[str, str]] = {
    exp.EQ: ("is", "is"),
    exp.NullSafeEQ: ("is", "is"),
    exp.NEQ: ("is not", "is not"),
    exp.NullSafeNEQ: ("is not", "is not"),
    exp.GT: ("is more than", "is after"),
    exp.GTE: ("is at least", "is on or after"),
    exp.LT: ("is less than", "is before"),
    exp.LTE: ("is at most", "is on or before"),
}
_CALLS = {
    **{"sum": "total {0}", "avg": "average {0}", "median": "median {0}", "mode": "most common {0}"},
    **{"min": "lowest {0}", "max": "highest {0}", "first": "first {0}", "last": "last {0}"},
    **{"stddev": "standard deviation of {0}", "stddev_pop": "population standard deviation of {0}"},
    **{"variance": "variance of {0}", "corr": "correlation of {0} and {1}", "count_if": "number of rows where {0}"},
    **{"arg_max": "{0} with the highest {1}", "arg_min": "{0} with the lowest {1}"},
    **{"quantile_cont": "{1} quantile of {0}", "quantile_disc": "{1} quantile of {0}"},
    **{"bool_and": "{0} in every row", "bool_or": "{0} in some row"},
    **{"lag": "the previous {0}", "lead": "the next {0}", "first_value": "the first {0}", "last_value": "the last {0}"},
    **{"row_number": "the row's position", "rank": "the row's rank", "dense_rank": "the row's rank without gaps"},
    **{"abs": "the absolute value of {0}", "floor": "{0} rounded down", "ceil": "{0} rounded up"},
    **{"length": "the length of {0}", "len": "the length of {0}", "sqrt": "the square root of {0}"},
    **{"left": "the first {1} characters of {0}", "right": "the last {1} characters of {0}"},
    **{"starts_with": "{0} starts with {1}", "ends_with": "{0} ends with {1}", "part": "part {2} of {0}"},
    **dict.fromkeys(("has", "contains"), "{0} contains {1}"),
    **dict.fromkeys(("regexp_matches", "regexp_full_match"), "{0} matches the pattern {1}"),
    **dict.fromkeys(("lower", "upper", "folded", "canonical", "trim", "text", "date"), "{0}"),
    **dict.fromkeys(("dayname", "isodow", "dayofweek", "weekday"), "the weekday of {0}"),
    **{part: f"the {part} of {{0}}" for part in ("year", "quarter", "month", "week", "day", "hour", "decade")},
    **{f"{part}_in": f"the {part} in {{0}}" for part in ("year", "month", "date")},
    **{"monthname": "the month of {0}", "date_trunc": "the {0} of {1}", "date_part": "the {0} of {1}"},
    **dict.fromkeys(("date_diff", "datediff"), "the {0}s from {1} to {2}"),
    **dict.fromkeys(("date_sub", "datesub"), "the whole {0}s from {1} to {2}"),
    **{"last_day": "the last day of the month of {0}", "make_date": "day {2} of month {1} in {0}"},
    **{"split_part": "part {2} of {0}", "replace": "{0} with {1} replaced by {2}", "power": "{0} to the power of {1}"},
    **{"strftime": "{0} written as {1}", "number": "the number in {0}", "seconds": "{0} in seconds"},
    **{"round": "{0} rounded to a whole number", "coalesce": "{0} (or {1} where that is blank)"},
}
_WITH_THREE = ("part", "split_part", "replace", "make_date", "date_diff", "datediff", "date_sub", "datesub")
_DATE_FORMS = {"%Y": "year", "%Y-%m": "month", "%Y-%m-%d": "day", "%B": "month", "%A": "weekday"}
_OVER_GROUPS = {"avg": "per", "median": "per", "min": "of any", "max": "of any"}
_WITH_ONE_MORE = {
    "round": "{0} rounded to {1} decimal places",
    "number": "number {1} in {0}",
    "lag": "the {0} of {1} rows before",
    "lead": "the {0} of {1} rows after",
}


def listed(items: list[str], word: str = "and") -> str:
    if len(items) > 12:
        items = [*items[:10], f"{len(items) - 10:,} more"]
    return f" {word} ".join(items) if len(items) < 3 else f"{', '.join(items[:-1])} {word} {items[-1]}"


@dataclass(frozen=True)
class Made:
    """What an earlier step's column holds, since the name that the plan gave it may say nothing."""

    words: str
    is_compound: bool
    keys: list[str]
    """What its rows were grouped by."""


def is_compound(node: Node) -> bool:
    """Whether its words need parentheses inside those of a product."""
    node = plain(node)
    return type(node) in _ARITHMETIC or isinstance(node, exp.Case | exp.Filter)


@dataclass(frozen=True)
class StepWording:
    """The words for the expressions of one step."""

    relation: Relation
    value: Callable[[str, str | None], str]
    """The words for `value(step, column)`."""
    made: Callable[[str], Made | None]
    """None for a column that goes by its name."""

    def expression(self, text: str) -> str:
        return self._column(text.strip()) if self.is_name(text) else self.words(parse(text))

    def _column(self, name: str) -> str:
        made = self.made(self.name(name))
        return made.words if made else self.name(name)

    def _made(self, node: Node) -> Made | None:
        return self.made(self.name(column_name(node))) if isinstance(node, exp.Column) else None

    def is_name(self, text: str) -> bool:
        return bool(self.relation.find(text.strip()) or self.relation.measure(text.strip()))

    def name(self, name: str) -> str:
        found = self.relation.find(name) or self.relation.find(name.strip('"'))
        return found.name if found else "the row's position" if name.lower() == "_row" else name

    def words(self, node: Node) -> str:
        node = plain(node)
        if isinstance(node, exp.Column):
            return self._column(column_name(node))
        if isinstance(node, exp.Literal):
            return _literal(node)
        if isinstance(node, exp.Boolean | exp.Null):
            return "blank" if isinstance(node, exp.Null) else "yes" if node.this else "no"
        if isinstance(node, exp.Cast | exp.IgnoreNulls):
            return self.words(node.this)
        if isinstance(node, exp.Neg):
            return f"-{self._operand(node.this, 3)}"
        if type(node) in _ARITHMETIC:
            return self._proportion(node) or self._arithmetic(node)
        if isinstance(node, exp.Filter):
            return self._filtered(node)
        if isinstance(node, exp.Window):
            return self._window(node)
        if isinstance(node, exp.Anonymous):
            return self._call(node)
        if isinstance(node, exp.Extract):
            return f"the {node.name.lower()} of {self.words(node.expression)}"
        if isinstance(node, exp.Interval):
            amount, unit = self.words(node.this), node.text("unit").lower().removesuffix("s")
            return f"{amount} {unit}{'s' * (amount != '1')}" if unit else amount
        if isinstance(node, exp.Case | exp.If):
            return self._case(node)
        return self._condition(node) or node.sql("duckdb")

    def term(self, node: Node) -> CheckedExpression | None:
        found = self.relation.find(column_name(node)) if isinstance(node, exp.Column) else None
        return found.term if found else None

    def _is_moment(self, node: Node) -> bool:
        node = bare(node)
        if isinstance(node, exp.Cast):
            return node.to.is_type(*exp.DataType.TEMPORAL_TYPES)
        term = self.term(node)
        return term.type in MOMENTS if term else function_name(node) in ("date_in", "date_trunc", "date")

    def _operand(self, node: Node, strength: int) -> str:
        node = plain(node)
        loose = _ARITHMETIC.get(type(node), ("", 4))[1] < strength or isinstance(node, exp.Case | exp.Filter)
        if self._is_span(node):
            loose = strength > 2
        made = self._made(node)
        return f"({self.words(node)})" if loose or (made and made.is_compound) else self.words(node)

    def _is_day(self, node: Node) -> bool:
        node = bare(node)
        if isinstance(node, exp.Cast):
            return node.to.is_type("date")
        term = self.term(node)
        return term is not None and term.type == "date"

    def _is_span(self, node: Node) -> bool:
        return isinstance(node, exp.Sub) and self._is_day(node.this) and self._is_day(node.expression)

    def _change(self, word: str, old: Node, new: Node) -> str:
        if is_previous(old, new):
            return f"the {word} in {self._operand(new, 3)} from the row before{self._frame(old)}"
        if shared := self._one_measure(old, new):
            return "the {} in {} from the rows where {} to those where {}".format(word, *shared)
        return f"the {word} from {self._operand(old, 3)} to {self._operand(new, 3)}"

    def _gap(self, one: Node, other: Node) -> str:
        if shared := self._one_measure(one, other):
            return "the difference in {} between the rows where {} and those where {}".format(*shared)
        return f"the difference between {self._operand(one, 2)} and {self._operand(other, 2)}"

    def _one_measure(self, *sides: Node) -> tuple[str, str, str] | None:
        """The figure that both sides are, and the condition of each."""
        if not all(isinstance(plain(side), exp.Filter) or function_name(plain(side)) == "value" for side in sides):
            return None
        texts = [self._operand(side, 3) for side in sides]
        if not all(text.startswith("(") and text.endswith(")") and text.count(" where ") == 1 for text in texts):
            return None
        (measure, one), (again, other) = (text[1:-1].split(" where ") for text in texts)
        return (measure.removeprefix("the "), one, other) if measure == again else None

    def _arithmetic(self, node: Node) -> str:
        if isinstance(node, exp.Sub):
            new, old = plain(node.this), plain(node.expression)
            if self._is_span(node):
                return f"the days from {self.words(old)} to {self.words(new)}"
            if is_previous(old, new):
                return self._change("change", old, new)
        word, strength = _ARITHMETIC[type(node)]
        return f"{self._operand(node.this, strength)} {word} {self._operand(node.expression, strength + 1)}"

    def _proportion(self, node: Node) -> str | None:
        """Shares and growth, however the 100 and the 1 are placed."""
        node, percent = without_hundred(node)
        pair = None
        if isinstance(node, exp.Sub) and is_literal(node.expression, "1") and isinstance(bare(node.this), exp.Div):
            pair = bare(node.this).this, plain(bare(node.this).expression)
        elif isinstance(node, exp.Div):
            (top, more), bottom = without_hundred(node.this), plain(node.expression)
            if percent and more:
                return None
            percent = percent or more
            base = plain(bottom.expressions[0]) if function_name(bottom) == "abs" else bottom
            if isinstance(top, exp.Sub) and plain(top.expression) == base:
                pair = top.this, base
            elif is_total_of(bottom, top):
                whole = f"the total{self._frame(bottom)}" if self._frame(bottom) else "the overall total"
                return f"{self._operand(top, 2)} as a {'percentage' if percent else 'share'} of {whole}"
            elif percent:
                if isinstance(top, exp.Filter) and top.this == bottom:
                    return self._share("percentage", top)
                return f"{self._operand(top, 2)} as a percentage of {self._operand(bottom, 3)}"
            elif isinstance(top, exp.Filter) and top.this == bottom:
                return self._share("share", top)
        elif percent and function_name(node) == "avg":
            text = self.words(node)
            return text.replace("share", "percentage", 1) if text.startswith("share of rows") else None
        if pair is None:
            return None
        return self._change("percentage change" if percent else "relative change", pair[1], plain(pair[0]))

    def _share(self, word: str, part: exp.Filter) -> str:
        return f"the {word} of {self._filtered(part).removeprefix('number of ')}"

    def _filtered(self, node: exp.Filter) -> str:
        return f"{self.words(node.this)} where {self.test(node.expression.this)}"

    def _window(self, node: exp.Window) -> str:
        text = self.words(node.this)
        order, spec = node.args.get("order"), node.args.get("spec")
        is_aggregate = not text.startswith("the ")
        if is_aggregate:
            moving = spec is not None and not isinstance(spec.args.get("start"), str)
            text = f"the {'moving' if moving else 'running' if order or spec else 'overall'} {text}"
        if node.args.get("partition_by"):
            text = text.replace("the overall ", "the ", 1)
        return text + self._frame(node)

    def _frame(self, window: Node) -> str:
        text = ""
        if (order := window.args.get("order")) and [key.sql() for key in order.expressions] != ["_row"]:
            keys = [self.words(key.this) + ", highest first" * bool(key.args.get("desc")) for key in order.expressions]
            text += f" in order of {listed(keys)}"
        if partition := window.args.get("partition_by"):
            text += f" for each {listed([self.words(p).removeprefix('the ') for p in partition])}"
        return text

    def _call(self, node: exp.Anonymous) -> str:
        name = SYNONYMS.get(node.name.lower(), node.name.lower())
        if name == "value":
            return self.value(*value_arguments(node))
        nodes = [part.this if isinstance(part, exp.Order) else part for part in node.expressions]
        distinct = bool(nodes) and isinstance(nodes[0], exp.Distinct)
        nodes = [part for part in (nodes[0].expressions if distinct else nodes) if not isinstance(part, exp.Star)]
        if name == "abs" and isinstance(gap := plain(nodes[0]), exp.Sub):
            return self._gap(gap.this, gap.expression)
        parts = [self._operand(part, 2) for part in nodes]
        if name == "count":
            if distinct:
                return f"number of different {listed(parts)} values"
            return (
                f"number of rows with {parts[0]}"
                if parts and not isinstance(nodes[0], exp.Literal)
                else "number of rows"
            )
        if distinct:
            parts[0] = f"of the different {parts[0]} values"
        if name == "strftime" and parts[1] in _DATE_FORMS:
            return f"the {_DATE_FORMS[parts[1]]} of {parts[0]}"
        if name in ("sum", *_OVER_GROUPS) and (self.term(nodes[0]) is None or self._made(nodes[0])):
            parts[0] = parts[0].removeprefix("the ")
        if name in ("min", "max") and self._is_moment(nodes[0]):
            return f"{'earliest' if name == 'min' else 'latest'} {parts[0]}"
        if name in ("sum", "avg") and (term := self.term(nodes[0])) and term.type == "boolean":
            return f"{'number' if name == 'sum' else 'share'} of rows where {parts[0]} is yes"
        if name in ("sum", "avg") and isinstance(bare(nodes[0]), exp.Mul | exp.Div):
            parts[0] = f"({parts[0]})"
        if name == "sum" and parts[0].lower().startswith("total"):
            return f"sum of {parts[0]}"
        if name in _OVER_GROUPS and (made := self._made(nodes[0])) and made.keys and not distinct:
            parts[0] += f" {_OVER_GROUPS[name]} {listed(made.keys)}"
        if name in ("greatest", "least"):
            return f"the {name} of {listed(parts)}"
        template = _WITH_ONE_MORE.get(name) if len(parts) == 2 and parts[1] != "0" else None
        if name in ("lag", "lead") and parts[1:2] == ["1"]:
            template = None
        template = template or _CALLS.get(name)
        usual = len(parts) <= 2 or name in _WITH_THREE
        if template and usual and not any(isinstance(part, exp.Order) for part in node.expressions):
            return template.format(*parts, "", "")
        return f"{name}({', '.join(self.words(part) for part in node.expressions)})"

    def _case(self, node: exp.Case | exp.If) -> str:
        is_if = isinstance(node, exp.If)
        subject = "" if is_if or node.this is None else f"{self.words(node.this)} is "
        branches = [node] if is_if else node.args["ifs"]
        first, parts = branches[0].this, []
        for each in branches:
            # A later branch that compares the same two things need not spell them out again.
            again = each.this is not first and type(each.this) in _AGAIN and each.this.args == first.args
            test = _AGAIN[type(each.this)] if again else f"{subject}{self.words(each.this)}"
            parts.append(f"{self.words(each.args['true'])} if {test}")
        default = node.args.get("false" if is_if else "default")
        return ", ".join([*parts, *([f"otherwise {self.words(default)}"] if default else [])])

    def _condition(self, node: Node, negated: bool = False) -> str | None:
        negated ^= bool(node.args.get("negate"))
        verb = "is not" if negated else "is"
        if isinstance(node, exp.Not):
            return self._condition(bare(node.this), not negated) or f"it is not so that ({self.test(node.this)})"
        if function_name(node) == "coalesce" and node.expressions[1:] == [exp.false()]:
            return self._condition(bare(node.expressions[0]), negated)
        if isinstance(node, exp.Is):
            return f"{self.words(node.this)} {verb} {self.words(node.expression)}"
        if isinstance(node, exp.In):
            choices = [self._compared(node.this, choice, exact=True) for choice in node.expressions]
            return f"{self.words(node.this)} {verb} {listed(choices, 'or')}"
        if isinstance(node, exp.Between):
            low, high = (self._compared(node.this, node.args[end]) for end in ("low", "high"))
            if self._is_day(node.this) and (period := whole_period(low, high)):
                return f"{self.words(node.this)} {verb} in {period}"
            return f"{self.words(node.this)} {verb} from {low} to {high}"
        if isinstance(node, exp.Like | exp.ILike):
            return self._like(node, negated)
        if negated and function_name(node) in ("has", "contains"):
            return f"{self.words(node.expressions[0])} does not contain {self.words(node.expressions[1])}"
        if negated and (term := self.term(node)) and term.type == "boolean":
            return f"{self.words(node)} is no"
        if isinstance(node, exp.EQ) or (type(node) in _COMPARISONS and not negated):
            dated = self._is_moment(node.this) or self._is_moment(node.expression)
            verb = verb if negated else _COMPARISONS[type(node)][dated]
            if year := year_of(node):
                return f"{self.words(year)} {verb} in {node.expression.name}"
            other = self._compared(node.this, node.expression, exact=isinstance(node, exp.EQ | exp.NEQ))
            return f"{self.words(node.this)} {verb} {other}"
        if isinstance(node, exp.And | exp.Or) and not negated:
            sides = [bare(side) for side in (node.this, node.expression)]
            mixed = [isinstance(side, exp.And | exp.Or) and type(side) is not type(node) for side in sides]
            texts = [f"({self.test(s)})" if m else self.test(s) for s, m in zip(sides, mixed, strict=True)]
            return f" {node.key} ".join(texts)
        return None

    def test(self, node: Node) -> str:
        """The words of a condition, which may be a yes/no column on its own."""
        column = bare(node)
        return self.flag(column_name(column)) if isinstance(column, exp.Column) else self.words(node)

    def flag(self, name: str) -> str:
        """A mark such as "last Date" says more by its name than by the window that set it."""
        is_a_mark = self.name(name).startswith(("first ", "last ")) and self.made(self.name(name))
        return f"it is the {self.name(name)}" if is_a_mark else f"{self._column(name)} is yes"

    def _compared(self, subject: Node, other: Node, *, exact: bool = False) -> str:
        names = _CALENDAR_NAMES.get(function_name(bare(subject)) or "", {})
        if isinstance(other, exp.Literal) and other.is_int and int(other.name) in names:
            return names[int(other.name)]
        # A value that is matched exactly may be an id, which reads badly with separators.
        return other.name if exact and isinstance(other, exp.Literal) and other.is_number else self.words(other)

    def _like(self, node: Node, negated: bool) -> str:
        subject, pattern = self.words(node.this), self.words(node.expression)
        core = pattern.strip("%")
        verbs = {
            (True, True): ("contains", "does not contain"),
            (False, True): ("starts with", "does not start with"),
            (True, False): ("ends with", "does not end with"),
            (False, False): ("is", "is not"),
        }[pattern.startswith("%"), pattern.endswith("%")]
        if "%" in core or "_" in core or not core:
            verbs, core = ("matches the pattern", "does not match the pattern"), pattern
        return f"{subject} {verbs[negated]} {core}"


def _literal(node: exp.Literal) -> str:
    if node.is_string:
        text = " ".join(node.name.splitlines())
        return (text if len(text) <= 120 else f"{text[:119]}…") if text.strip() else f"'{text}'"
    # Four digits may be a year.
    return f"{int(node.name):,}" if node.name.isdecimal() and len(node.name) > 4 else node.name
