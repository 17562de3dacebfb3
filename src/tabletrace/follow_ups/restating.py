"""The full question that a follow-up's result answers."""

from collections.abc import Sequence

from tabletrace.query.describing import as_question
from tabletrace.query.errors import QueryError
from tabletrace.query.lifting import lift
from tabletrace.question import Earlier
from tabletrace.result import Result
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.table import Table

_CONFIDENCE_OF_A_REPEAT = 0.3


def restated(result: Result, earlier: Earlier, text: str, tables: Sequence[Table]) -> Result:
    """Adds `understood_as`, from what ran. The earlier plan once more gets a warning."""
    if result.plan is None:
        return result
    try:
        question = as_question(result.query or lift(result.plan, semantic_model(tables)))
    except QueryError:
        question = f"{earlier.question} {text}"
    changes: dict[str, object] = {"understood_as": question, "calibrated": False}
    if earlier.plan and result.plan.steps == earlier.plan.steps:
        changes["warnings"] = [*result.warnings, "This is the earlier plan again: the follow-up changed nothing."]
        changes["confidence"] = min(result.confidence, _CONFIDENCE_OF_A_REPEAT)
    return result.model_copy(update=changes)
