"""What a draft cannot know of its rows and columns: whether cancelled rows count, and whether a target is meant."""

from collections.abc import Iterable, Iterator

from tabletrace.analytics.linking.catalog import Catalog
from tabletrace.analytics.linking.cells import Dimensions
from tabletrace.analytics.linking.phrases import phrases, stems_of
from tabletrace.lexicon.words import name_words, stems
from tabletrace.query.analyses.tree import Among, Field
from tabletrace.semantics.headers import header

_VOID, _VOID_CODES = ("cancelled", "canceled", "void"), ("cx", "cxl", "can", "canc", "cncl", "vd")


def voided(catalog: Catalog, dimensions: Dimensions, root: str) -> Iterator[Among]:
    """What would leave out a model's cancelled rows, and the lines of a cancelled order or the like."""
    models = [root]
    if header(root.replace("_", " ")).has("per line", "line"):
        parents = (path[0].model for path in catalog.outline.reach.paths(root) if len(path) == 1)
        models += [each for each in parents if header(each.replace("_", " ")).is_headed_by("document", "heading")]
    for (model, name), cells in dimensions.items():
        keys = _VOID + _VOID_CODES * ("stat" in name.lower())
        if model in models and (values := [value for key in keys for value in cells.by_stems.get(stems(key), ())]):
            yield Among(Field(model, name), tuple(dict.fromkeys(values)), is_denied=True)


def unasked_targets(catalog: Catalog, question: str, columns: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Doubts about the columns, each after its table, that hold targets where the question speaks of none."""
    if not stems_of("target").isdisjoint(stems(question)):
        return
    sums = (
        (model.table or name, key)
        for name, model in catalog.declared.models.items()
        for key in model.measures
        if catalog.outline.kind_of_measure(key) != "count"
    )
    if any(not _is_a_target(*each) for each in sums):
        for table, column in (each for each in columns if _is_a_target(*each)):
            yield f"This goes by {column} of {table}, which holds targets, and the question does not ask for those."


def _is_a_target(table: str, column: str) -> bool:
    """A plan is more often a tariff. A table of budgets may have the actual figures beside them."""
    own, around = ({word.text for word in name_words(each)} - {"plan"} for each in (column, table))
    targets = {phrase[0] for phrase in phrases("target")}
    return bool(own & targets) or (bool(around & targets) and {"actual", "actuals"}.isdisjoint(own | around))
