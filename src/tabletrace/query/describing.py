"""A query in plain words."""

from collections.abc import Callable, Sequence
from datetime import date

from tabletrace.lexicon.calendar import MONTH_NAMES
from tabletrace.query import tree
from tabletrace.query.building import SIZES, conjuncts
from tabletrace.query.comparisons import CHOICE, FORMS
from tabletrace.query.periods import Period
from tabletrace.query.sql import sql_of
from tabletrace.query.walking import aggregates_in, columns_in, find, rewritten

_STATISTICS = {
    "distinct": "number of different",
    "count": "number of",
    "sum": "total",
    "min": "lowest",
    "max": "highest",
    "deviation": "standard deviation of",
}
_OPERATORS = {
    **{"+": "plus", "-": "minus", "*": "times", "/": "divided by"},
    **{"=": "is", "<>": "is not", "<": "is under", "<=": "is at most", ">": "is over", ">=": "is at least"},
}
_CALLS = {
    **dict.fromkeys(
        ("text", "folded", "lower", "coalesce", "round", "date_in", "epoch", "make_date", "seconds"), "{0}"
    ),
    **{"number": "the number in {0}", "year_in": "the year in {0}", "abs": "{0}", "part": "a part of {0}"},
    **{"has": "{0} contains {1}", "starts_with": "{0} starts with {1}", "ends_with": "{0} ends with {1}"},
    "date_diff": "the {0}s from {1} to {2}",
}
_MOST_LISTED = 6


def as_question(query: tree.Query) -> str:
    words = describe(query)
    if words.startswith("whether "):
        return f"Is it true that {words.removeprefix('whether ')}?"
    if words.startswith("which "):
        return f"W{words[1:]}?"
    return f"What {'are' if (query.limit or 0) > 1 else 'is'} the {words.removeprefix('the ')}?"


def describe(query: tree.Query) -> str:
    """Such as "total freight by month where ship_country is Germany, as a running total"."""
    rows = _rows(query)
    if not query.measures:
        return f"{_joined([_name(column) for column in query.columns[:_MOST_LISTED]])}{rows}{_ranking(query.top)}"
    first = query.measures[0]
    measures = _joined([words_for(measure.expression) for measure in query.measures])
    if query.comparison:
        measures, rows = _compared(measures, query.comparison), f", among the rows{rows}" * bool(rows)
    query = rewritten(query, lambda node: first.expression if isinstance(node, tree.Measured) else None)
    having = f" whose {' and whose '.join(map(words_for, query.having))}" * bool(query.having)
    dimensions = _joined([_name(dimension) for dimension in query.dimensions if dimension.is_shown])
    dimensions += "".join(f" of each {_name(key)}" for key in query.dimensions if not key.is_shown)
    closing = {None: "", "share": ", as a share of the total", "running total": ", as a running total"}[query.transform]
    if query.summary:
        groups = f", over each {dimensions}{having}{_ranking(query.top)}" * bool(dimensions)
        summary = words_for(query.summary.expression).replace("number of rows", "number of groups")
        summary = summary.replace("total total ", "combined ")
        return f"{_whether(query.summary)}{summary}{groups}{rows}{closing}"
    if not dimensions:
        return f"{'' if query.comparison else _whether(first)}{measures}{rows}"
    ranking = _ranking(query.top, measures if query.comparison else None)
    kept = f"{having}{ranking}{rows}" if query.limit else f"{having}{rows}{ranking}"
    return f"{dimensions}{kept}" if query.shows == "labels" else f"{measures} by {dimensions}{kept}{closing}"


def name_of(expression: tree.Expression) -> str:
    """What to call a column that holds it."""
    return words_for(expression).removeprefix("the ").replace("number of rows", "count")


def words_for(node: tree.Expression) -> str:
    match node:
        case tree.Column(_, name) | tree.Metric(_, name) | tree.Parameter(name):
            return name
        case tree.Value("boolean", text):
            return "yes" if text == "true" else "no"
        case tree.Value(_, text):
            return text
        case tree.Today():
            return "today"
        case tree.RowNumber():
            return "place in the table"
        case tree.DatePart(grain, of, first_month):
            return f"the {'fiscal ' * bool(first_month)}{grain.removesuffix(' name')} of {words_for(of)}"
        case tree.Arithmetic("/", tree.Arithmetic("*", tree.Value("number", "100"), part), whole):
            return f"{_operand(part)} as a percentage of {_operand(whole)}"
        case tree.Arithmetic("/", tree.Aggregate("sum" | "count") as total, tree.Aggregate("distinct", key, None)) if (
            key
        ):
            return f"{_operand(total)} per {words_for(key).removeprefix('the ')}"
        case tree.Arithmetic(operator, left, right):
            return f"{_operand(left)} {_OPERATORS[operator]} {_operand(right)}"
        case tree.Call() if size := next((name for name, of in SIZES.items() if _is_size(node, of)), None):
            return f"the number of {size} in {words_for(columns_in(node)[0])}"
        case tree.Call(function, arguments):
            parts = [words_for(argument) for argument in arguments]
            return _CALLS[function].format(*parts) if function in _CALLS else f"{function}({', '.join(parts)})"
        case tree.Case(branches):
            return " or ".join(words_for(branch.then) for branch in branches)
        case tree.Aggregate(function, of, where):
            statistic = f"{_STATISTICS.get(function, function)}{' opening' * node.is_opening}"
            measure = f"{statistic} {_operand(of) if of else 'rows'}"
            return f"{measure} where {words_for(where)}" if where else measure
        case tree.GroupAverage():
            return "the average"
        case tree.Scalar(query):
            return f"the {describe(query)}"
        case tree.Measured():
            return "the measure"
        case tree.Opaque():
            return sql_of(node, lambda part: None if part is node else words_for(part))
    return _test(node)


def _is_size(node: tree.Call, of: Callable[[tree.Expression], tree.Expression]) -> bool:
    return any(node == of(column) for column in columns_in(node))


def _test(node: tree.Expression, *, denied: bool = False) -> str:
    verb = "is not" if denied else "is"
    match node:
        case tree.OneOf(subject, values):
            listed = [words_for(each) for each in values[:_MOST_LISTED]]
            more = [f"{len(values) - len(listed)} more"] * (len(values) > len(listed))
            return f"{words_for(subject)} {verb} {_joined([*listed, *more], 'or')}"
        case tree.Between(subject, low, high):
            return f"{words_for(subject)} {verb} between {words_for(low)} and {words_for(high)}"
        case tree.During(subject, period):
            day = subject.of if isinstance(subject, tree.DatePart) else subject
            return f"{words_for(day)} {verb} {_period(period)}"
        case tree.IsBlank(subject):
            return f"{words_for(subject)} {verb} blank"
        case tree.Column() | tree.Metric():
            return f"{words_for(node)} is {'no' if denied else 'yes'}"
        case tree.Among(subjects, query):
            among = describe(query) if query.measures else f"{query.source.table}{_rows(query)}{_ranking(query.top)}"
            named = _joined([words_for(each) for each in subjects])
            return f"{named} {verb} {'the' if query.limit == 1 else 'among the'} {among}"
        case tree.Not(predicate):
            return _test(predicate, denied=not denied)
    if denied:
        return f"it is not so that {words_for(node)}"
    match node:
        case tree.Compare(operator, left, right):
            return f"{words_for(left)} {_OPERATORS[operator]} {words_for(right)}"
        case tree.AnyOf(predicates):
            if all(isinstance(each, tree.During) for each in predicates) and len(columns_in(node)) == 1:
                return " or ".join([_test(predicates[0]), *map(_period, find(predicates[1:], Period))])
            return f"({' or '.join(map(_test, predicates))})"
        case tree.AllOf(predicates):
            return " and ".join(map(_test, predicates))
    return words_for(node)


def _operand(node: tree.Expression) -> str:
    is_compound = isinstance(node, tree.Arithmetic | tree.Scalar) or (isinstance(node, tree.Aggregate) and node.where)
    return f"({words_for(node)})" if is_compound else words_for(node)


def _name(output: tree.Output) -> str:
    is_plain = isinstance(output.expression, tree.DatePart | tree.Case | tree.Opaque)
    return output.name if is_plain else words_for(output.expression).removeprefix("the ")


def _whether(output: tree.Output) -> str:
    is_a_test = isinstance(output.expression, tree.Compare | tree.OneOf | tree.AllOf)
    return "whether the " * (is_a_test and bool(aggregates_in(output)))


def _joined(words: Sequence[str], joiner: str = "and") -> str:
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)


def _rows(query: tree.Query) -> str:
    start = f" of the rows{_rows(query.start)}{_ranking(query.start.top)}" if query.start else ""
    where = f" where {' and '.join(map(_test, query.predicates))}" * bool(query.predicates)
    return f"{start} just {query.shift} the row{where}" if query.shift else start + where


def _ranking(top: tree.Top | None, by: str | None = None) -> str:
    if not top:
        return ""
    is_by_row = top.by.expression == tree.RowNumber()
    end = (("lowest", "highest"), ("first", "last"))[is_by_row][top.descending]
    by = by or _name(top.by)
    if not top.limit:
        return f", with the {end} {by} first"
    if top.offset:
        places = f"place {top.offset + 1}" + f" to {top.offset + top.limit}" * (top.limit > 1)
        return f" in {places} from the {end} {by}"
    return f" with the {f'{top.limit} ' * (top.limit > 1)}{end} {by}"


def _compared(measure: str, comparison: tree.Comparison) -> str:
    a, b = (f"where {' and '.join(map(_test, conjuncts(side)))}" for side in (comparison.first, comparison.second))
    if comparison.form == CHOICE:
        return f"which of {' or '.join(map(words_for, comparison.labels))}, by the {measure} {a} against that {b}"
    return (
        f"{'whether the ' * comparison.form.startswith('is ')}{measure} {FORMS[comparison.form].words.format(a=a, b=b)}"
    )


def _day(day: date, has_year: bool) -> str:
    return day.isoformat() if has_year else f"{day.day} {MONTH_NAMES[day.month - 1]}"


def period_name(period: Period) -> str:
    """Such as "Q1 2024"."""
    return _period(period).removeprefix("in ")


def _period(period: Period) -> str:
    first, last, has_year = period.first, period.last, period.has_year
    if not (first and last):
        return f"on or after {_day(first, has_year)}" if first else f"on or before {_day(last or date.max, has_year)}"
    year = f" {first.year}" * has_year
    if period.months == 1:
        return f"in {MONTH_NAMES[first.month - 1]}{year}"
    if period.months == 3 and first.month % 3 == 1:
        return f"in Q{(first.month + 2) // 3}{year}"
    if period.months == 12 and first.month == 1 and has_year:
        return f"in{year}"
    return f"on {_day(first, has_year)}" if first == last else f"from {_day(first, has_year)} to {_day(last, has_year)}"
