"""Counts of a column that holds kinds and not individuals, as a Vehicle column of Car and Van does."""

from dataclasses import replace
from functools import partial

from tabletrace.builtin.amendments.regrouping import regrouped
from tabletrace.builtin.grammar.aggregations.cells import measured, write_measured
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension
from tabletrace.builtin.grammar.aggregations.grouping import Grouping
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.support import NOTHING, Use
from tabletrace.lexicon.lists import thesaurus
from tabletrace.lexicon.words import stems
from tabletrace.views.profile import Profile

_FEW = 12
_OBJECTS = frozenset(
    stems(
        "vehicle car bike boat aircraft animal pet tree device machine appliance tool asset room building property "
        "ticket item drink meal"
    )
)
"""Things of which there are many to each kind, unlike countries and departments."""
_CLASSES = frozenset(stems("type kind category class status level group"))


def is_of_classes(profile: Profile) -> bool:
    return not _CLASSES.isdisjoint(profile.stems[-1:])


def _counted_class(candidate: Candidate) -> Use | None:
    """A column with few values, which the plan counts though the question has no word such as "different"."""
    scope, agg = candidate.scope, candidate.aggregation
    if agg.shape not in ("distinct", "breakdown distinct") or scope.at("distinct"):
        return None
    use = next((use for use in agg.support.uses if use.role == "distinct"), None)
    if not use or use.attribute.kind != "category" or _CLASSES.intersection(scope.linking.stems):
        return None
    return use if len(use.attribute.profile.nodes.texts) <= _FEW else None


def _holds_other_names_for_itself(profile: Profile) -> bool:
    """Whether the thesaurus has two of its cells as names for its header."""
    concepts = set(thesaurus().by_name.get(profile.stems, ()))
    of_cells = (thesaurus().by_name.get(stems(text), ()) for text in profile.nodes.texts)
    return sum(not concepts.isdisjoint(each) for each in of_cells) > 1


def rows_not_kinds(candidate: Candidate) -> Candidate | None:
    agg, use = candidate.aggregation, _counted_class(candidate)
    if not use or not _holds_other_names_for_itself(use.attribute.profile):
        return None
    keys, count = tuple(each for each in agg.support.uses if each.role == "key"), Measure("count", NOTHING)
    said = agg.support._replace(uses=keys).assuming(f"Counted the rows, and not the kinds of {use.field.name}.")
    if keys:
        return regrouped(candidate, Grouping(Dimension(tuple(key.field for key in keys), said), count), "breakdown")
    compute, write = partial(measured, [count]), partial(write_measured, [count])
    counting = replace(agg, shape="count", support=said, compute=compute, write=write, subject=None)
    return Candidate(candidate.scope, candidate.rows, counting)


def kinds_or_rows(candidate: Candidate) -> str | None:
    """The doubt where a few words, such as Dog and Cat under Animal, may be kinds or may be names."""
    use = _counted_class(candidate)
    if use and _OBJECTS.intersection(use.attribute.profile.stems[-1:]):
        return f"Counted the different values of {use.field.name}, and not the rows."
    return None
