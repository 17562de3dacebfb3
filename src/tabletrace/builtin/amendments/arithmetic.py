"""A figure with a number of the question applied to it: "revenue times 1.2"."""

from dataclasses import replace

from tabletrace.builtin.amendments.regrouping import plain_figure
from tabletrace.builtin.grammar.aggregations.aggregation import Values, as_values
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.writer import Writer
from tabletrace.plans.sql import quoted


def with_operand(candidate: Candidate) -> Candidate | None:
    scope, agg = candidate.scope, candidate.aggregation
    if len(scope.operands) != 1 or not (measure := plain_figure(candidate)):
        return None
    operator, number, words = scope.operands[0]
    if not 0 < agg.support.named < words:
        return None

    def compute(rows: Rows) -> Values:
        found = measure.of(rows.indexes)
        return as_values({"*": found * number, "/": found / number, "+": found + number, "-": found - number}[operator])

    def write(writer: Writer, _: Rows) -> None:
        (name,) = writer.group([], [measure])
        tail = f"{operator} {literal(number)}"
        writer.select([writer.derive(f"{name} {tail}", f"{quoted(name)} {tail}", measure.unit)])

    support = agg.support.adding(covered=words)
    support = support.assuming(f'Applied "{scope.sentence.quote(words)}" to the {measure.name}.')
    worked = replace(agg, operation="arithmetic", support=support, compute=compute, write=write)
    return Candidate(scope, candidate.rows, worked)
