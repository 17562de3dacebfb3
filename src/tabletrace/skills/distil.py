"""Distils a skill from a plan alone, with no model."""

from collections.abc import Iterator, Sequence

from tabletrace.plans.steps import Derive, Filter, Group, Join, Plan, Rank, Select, Shift, Step, Unpivot
from tabletrace.question import Question
from tabletrace.reasoning.step_parts import expressions, pieces
from tabletrace.skills.operations import classify
from tabletrace.skills.outlines import Outliner, functions_of
from tabletrace.skills.skill import Draft
from tabletrace.tables.table import ROW, Table

PATTERN_CHARACTERS = 600

_MOST_STEPS = 10
_THEN = ", then "
_AGGREGATIONS = {
    "sum": "add up the values",
    "avg": "average the values",
    "median": "take the median",
    "min": "take the lowest value",
    "max": "take the highest value",
}
_READERS = {"number": "number", "year_in": "year", "month_in": "month", "date_in": "date", "seconds": "time"}


def distil(
    question: Question, tables: Sequence[Table], plan: Plan, successful: bool, *, instead: Plan | None = None
) -> Draft:
    """A skill with none of the tables' text. For a failed plan, `instead` is one that gave the right answer."""
    outliner = Outliner(tables)
    pattern = outliner.pattern(plan.steps[:_MOST_STEPS])[:PATTERN_CHARACTERS]
    better = Outliner(tables).pattern(instead.steps[:_MOST_STEPS])[:PATTERN_CHARACTERS] if instead else None
    if instead:
        outliner.pattern(instead.steps)
    trigger, method = outliner.trigger(question.text), method_of(plan, outliner)
    if successful:
        rule = f'For "{trigger}": {method}.'
    elif instead and (right := method_of(instead, outliner)) != method:
        rule = f'For "{trigger}", {_contrast(method.split(_THEN), right.split(_THEN))}.'
    elif better and better != pattern:
        rule = f'For "{trigger}", the steps below were wrong. These were right: {better}.'
    else:
        rule = f'For "{trigger}", one plan to {method} was wrong. Check each column and value against the question.'
    return Draft(
        operation=classify(question.text),
        polarity="successful" if successful else "failed",
        trigger=trigger,
        rule=rule,
        pattern=pattern,
    )


def method_of(plan: Plan, outliner: Outliner) -> str:
    """What a plan does, in words that fit any table."""
    phrases = [phrase for step in plan.steps[:_MOST_STEPS] for phrase in _phrases(step, outliner)]
    return _THEN.join(phrase for at, phrase in enumerate(phrases) if phrases[at - 1 : at] != [phrase])


def _contrast(wrong: list[str], right: list[str]) -> str:
    """Says only where two methods part."""
    for end in (0, -1):
        while wrong and right and wrong[end] == right[end]:
            del wrong[end], right[end]
    if not wrong:
        return f"the steps below were wrong, since they did not {_THEN.join(right)}"
    return f"it was wrong to {_THEN.join(wrong)}. " + (
        f"The right way was to {_THEN.join(right)}" if right else "The other steps were enough"
    )


def _phrases(step: Step, outliner: Outliner) -> Iterator[str]:
    functions, parts = functions_of(step), pieces(*expressions(step))
    if read := [what for function, what in _READERS.items() if function in functions]:
        yield f"read the {read[0]} out of the cells"
    match step:
        case Filter():
            yield f"keep the rows {_condition(step, functions)}"
        case Derive() if "row_number" in functions and ROW in parts.words and "-" in parts.signs:
            yield "mark each run of consecutive rows"
        case Derive() if "case" in parts.words and "value" in functions:
            yield "name the side that wins, allowing for a tie"
        case Derive():
            yield _arithmetic(parts.signs) or "add a computed column"
        case Group():
            aggregation = _aggregation(functions, "distinct" in parts.words)
            sides = " for each side" if "filter" in parts.words else ""
            yield f"{aggregation}{' in each group' if step.keys else sides}"
            if arithmetic := _arithmetic(parts.signs):
                yield arithmetic
            elif "filter" not in parts.words and {">", "<", ">=", "<=", "="} & set(parts.signs):
                yield "answer yes or no from that"
        case Rank():
            yield _ranking(step, outliner) + ", in each group" * bool(step.partition)
        case Shift():
            yield f"move to {'the row' if step.distance else 'all the rows'} {step.direction} in the table"
        case Join():
            yield f"keep the rows with {'no' if step.kind == 'anti' else 'a'} match in the other table or state"
        case Unpivot():
            yield "turn the columns into rows"
        case Select():
            yield "give the column asked for" + (", without repeats" if step.distinct else "")


def _condition(step: Filter, functions: set[str]) -> str:
    parts = pieces(step.condition)
    signs, said = set(parts.signs), set(parts.words)
    if "value" in functions:
        return "that compare as asked with the reference row"
    if "null" in said and not (parts.texts or parts.numbers):
        return "that are filled in" if "not" in said else "that are blank"
    if signs & {"<>", "!="} or said & {"not", "distinct"}:
        return "other than the one named"
    if signs & {"<=", ">="} or "between" in said:
        return "within the bound, the bound included"
    if signs & {"<", ">"}:
        return "strictly beyond the bound"
    if said & {"in", "or"}:
        return "with any of the named values"
    return "whose cell contains the named words" if "has" in functions else "with the named value"


def _aggregation(functions: set[str], is_distinct: bool) -> str:
    if {"min", "max"} <= functions:
        return "take the highest and the lowest value"
    if found := [phrase for function, phrase in _AGGREGATIONS.items() if function in functions]:
        return found[0]
    if "count" in functions:
        return "count the distinct values" if is_distinct else "count the rows"
    return "compute the figure"


def _arithmetic(signs: Sequence[str]) -> str | None:
    return "divide" if "/" in signs else "subtract" if "-" in signs else "add them" if "+" in signs else None


def _ranking(step: Rank, outliner: Outliner) -> str:
    first = step.by[0]
    parts = pieces(first.expression)
    if ROW in (*parts.words, *parts.quoted):
        return f"take the {'last' if first.descending else 'first'} row in table order"
    is_date = any(outliner.kind(name) == "date" for name in (*parts.quoted, *parts.words))
    low, high = ("earliest", "latest") if is_date else ("lowest", "highest")
    end = high if first.descending else low
    if step.limit is None:
        return f"sort from the {end}"
    return f"skip the {end} and take the next" if step.offset else f"take the {end}, with its ties"
