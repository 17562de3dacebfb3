"""A figure with a number of the question applied to it: "revenue times 1.2"."""

from dataclasses import replace

from tabletrace.builtin.amendments.regrouping import plain_figure
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.finishes.finish import Values, figure
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.sql import literal
from tabletrace.builtin.grammar.writer import Writer
from tabletrace.plans.sql import quoted


def with_operand(candidate: Candidate) -> Candidate | None:
    scope, finish = candidate.scope, candidate.finish
    if len(scope.operands) != 1 or not (measure := plain_figure(candidate)):
        return None
    operator, number, words = scope.operands[0]
    if not 0 < finish.support.named < words:
        return None

    def compute(rows: Rows) -> Values:
        found = measure.of(rows.indexes)
        return figure({"*": found * number, "/": found / number, "+": found + number, "-": found - number}[operator])

    def write(writer: Writer, _: Rows) -> None:
        (name,) = writer.group([], [measure])
        tail = f"{operator} {literal(number)}"
        writer.select([writer.derive(f"{name} {tail}", f"{quoted(name)} {tail}", measure.unit)])

    support = finish.support.adding(covered=words)
    support = support.assuming(f'Applied "{scope.sentence.quote(words)}" to the {measure.name}.')
    worked = replace(finish, operation="arithmetic", support=support, compute=compute, write=write)
    return Candidate(scope, candidate.rows, worked)
