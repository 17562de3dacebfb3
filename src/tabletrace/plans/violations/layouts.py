"""Results that depend on a part of a file's layout which the reader could not settle, or add up its totals."""

from collections.abc import Iterator

from tabletrace.plans.evidence import used_columns
from tabletrace.plans.relation import Relation, ancestry
from tabletrace.plans.results import Violation
from tabletrace.plans.violations.tracing import uses_in


def check_layouts(final: Relation) -> Iterator[Violation]:
    relations = ancestry([final])
    sums = (use for relation in relations for use in uses_in(relation) if use.function == "sum")
    for source in (use.relation.inputs[0].source for use in sums if not use.only):
        if source and source.totals and source.table.schema.total_row_count > 1:
            yield Violation(f"The total rows of {source.table.name} may include one another. Add up its data rows.")
    sources = dict.fromkeys(relation.source for relation in relations if relation.source)
    doubts = [(source, note) for source in sources for note in source.table.schema.notes if note.withholds]
    if not doubts:
        return
    counts = any(call.name == "count" for relation in relations for call in relation.calls)
    combined = {column for relation in relations for use in uses_in(relation) for column in use.term.sources}
    for source, note in doubts:
        columns = {"counts": [], "totals": combined, "all": used_columns(final)}[note.withholds or "all"]
        names = {column.profile.name for column in columns if column.source is source}
        if (counts and note.withholds != "all") or names & set(note.columns or names):
            yield Violation(note.message)
