"""A caller's text in the case that the cells have it, so that `south` finds `South`."""

from collections import Counter
from dataclasses import replace

from tabletrace.plans.engine import Run
from tabletrace.plans.errors import shown
from tabletrace.plans.sql import quoted, string
from tabletrace.plans.steps import Filter, Plan, Select, Step
from tabletrace.query.tree import Value
from tabletrace.query.walking import rewritten
from tabletrace.reasoning.step_parts import rewrite_expressions
from tabletrace.saved.template import Lookup, Replay


def respelt(run: Run, plan: Plan, replay: Replay, lookup: Lookup) -> tuple[Plan, Replay] | None:
    """For a value that no cell holds as it was given. None unless exactly one spelling differs only in case."""
    old = lookup.value
    uses = Counter(
        str(v) for given in replay.parameters.values() for v in (given if isinstance(given, list) else [given])
    )
    # The plan does not say which literal is whose, so another parameter with the same text would change too.
    if lookup.rows is None or lookup.column is None or uses[old] != 1 or old.lower() == old.upper():
        return None
    cell = quoted(lookup.column)
    alike = Filter(source=lookup.rows.source, condition=f"lower({cell}) = lower({string(old)})")
    found = run.state([alike, Select(columns=[f"canonical({cell})"], distinct=True)], 2).values
    if len(found) != 1 or not isinstance(new := found[0][0], str) or new == old:
        return None

    def in_step(step: Step) -> Step:
        return rewrite_expressions(step, lambda sql: sql.replace(string(old), string(new)))

    def in_node(node: object) -> Value | None:
        return replace(node, text=new) if isinstance(node, Value) and node.text == old else None

    mended = lookup.model_copy(update={"value": new, "rows": in_step(lookup.rows)})
    changes = {
        "query": replay.query and rewritten(replay.query, in_node),
        "lookups": [mended if each is lookup else each for each in replay.lookups],
        "assumptions": [each.replace(shown(old), shown(new)) for each in replay.assumptions],
    }
    return Plan(steps=[in_step(step) for step in plan.steps]), replay.model_copy(update=changes)
