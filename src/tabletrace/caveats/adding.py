"""The one call that puts every caveat on a result of stored tables."""

from collections.abc import Sequence

from tabletrace.caveats.age import with_age
from tabletrace.caveats.bypassing import unless_bypassing
from tabletrace.caveats.taught import broken_terms
from tabletrace.plans.engine import Engine
from tabletrace.result import Result
from tabletrace.skills.skill import SkillSource
from tabletrace.store.store import Store
from tabletrace.store.tables import TableVersion


def with_caveats(
    result: Result,
    store: Store,
    engine: Engine,
    versions: Sequence[TableVersion],
    *,
    question: str | None,
    is_given_plan: bool,
    skills: SkillSource | None = None,
) -> Result:
    """Blocks, and the tables must be open. `question` is None for a saved question's run.

    A plan that was given says exactly what to compute, so it bypasses no definition.
    """
    if not is_given_plan:
        words = question and (result.understood_as or question)
        tables, taught = store.cache.described(versions), []
        if skills and words and any(table.version > 1 for table in tables):
            taught = list(broken_terms(tables, skills.corrections([table.id for table in tables]), words))
        result = unless_bypassing(result, tables, engine, words, store.tables.last_schema_with, taught)
    return with_age(result, versions)
