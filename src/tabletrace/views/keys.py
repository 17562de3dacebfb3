"""Finds the keys between tables: those that a user declared, and those that names and values agree on."""

from collections.abc import Iterator, Sequence

from tabletrace.lexicon.lists import roles_of, thesaurus
from tabletrace.lexicon.words import name_words
from tabletrace.tables.graph import TableGraph
from tabletrace.views.fields import Link
from tabletrace.views.profile import Profile

Profiled = tuple[TableGraph, list[Profile]]
_PROBED_CELLS = 200


def _subject(stems: Sequence[str]) -> set[str]:
    return {stem for stem in stems if not roles_of([stem]) & {"identifier", "name"}}


def _name_agreement(child: Profile, parent: Profile, parent_graph: TableGraph) -> int:
    """3 when the child names the parent's table, 2 for the same header, 1 for a synonym or an abbreviation."""
    table = {word.stem for word in name_words(parent_graph.table.name)}
    subject = _subject(child.stems)
    if subject & table:
        return 3
    if subject and child.stems == parent.stems:
        return 2
    if child.stems == parent.stems and child.kind != "id":
        return 1
    others = table | _subject(parent.stems)
    concepts = {concept for stem in subject for concept in thesaurus().by_name.get((stem,), ())}
    akin = any(concepts.intersection(thesaurus().by_name.get((stem,), ())) for stem in others)
    return int(akin or any(len(a) >= 3 and (b.startswith(a) or a.startswith(b)) for a in subject for b in others))


def _found_share(child: Profile, parent: Profile, parent_graph: TableGraph) -> float:
    texts = child.nodes.texts[: None if parent.nodes.complete else _PROBED_CELLS]
    return len(parent_graph.holds(parent.nodes, texts)) / len(texts) if texts else 0.0


def _can_be_key(profile: Profile) -> bool:
    return profile.nodes.column.type in ("text", "integer") and profile.kind not in ("flag", "long")


def _link(child: Profile, parent: Profile, graph: TableGraph, declared: bool, found: float) -> Link:
    whole = found >= 1 and child.nodes.column.null_count == 0 and child.nodes.complete
    # Where only some cells were looked for, an inner join could lose the rows of the others.
    whole = whole and (parent.nodes.complete or len(child.nodes.texts) <= _PROBED_CELLS)
    return Link(child, parent, graph, declared, whole)


def _declared(child: Profiled, parent: Profiled) -> Iterator[Link]:
    (graph, profiles), (parent_graph, parent_profiles) = child, parent
    for key in graph.table.definitions.keys:
        if key.table.lower() in (parent_graph.table.id.lower(), parent_graph.table.name.lower()):
            left = next((p for p in profiles if p.name.lower() == key.column.lower()), None)
            right = next((p for p in parent_profiles if p.name.lower() == key.references.lower()), None)
            if left and right and parent_graph.is_unique(right.nodes):
                yield _link(left, right, parent_graph, True, _found_share(left, right, parent_graph))


def _inferred(child: Profiled, parent: Profiled) -> Iterator[Link]:
    (_, profiles), (parent_graph, parent_profiles) = child, parent
    keys = [p for p in parent_profiles if p.unique and _can_be_key(p)][:4]
    scored = []
    for left in filter(_can_be_key, profiles):
        for right in keys:
            agreement = _name_agreement(left, right, parent_graph)
            # Small integers match by chance, so they need their names to agree; text does not.
            is_number = left.nodes.column.type == "integer"
            if is_number and not (agreement and (right is parent_profiles[0] or right.kind == "id")):
                continue
            if is_number and agreement < 2 and left.kind != "id" and _subject(left.stems[1:]):
                continue
            found = _found_share(left, right, parent_graph)
            if found >= (0.5 if agreement >= 2 else 0.9) and parent_graph.is_unique(right.nodes):
                scored.append((agreement + found, _link(left, right, parent_graph, False, found)))
    if scored:
        yield max(scored, key=lambda pair: pair[0])[1]


def find_links(tables: Sequence[Profiled]) -> dict[TableGraph, list[Link]]:
    """For each table, the links to its parents."""
    return {
        child[0]: [
            link
            for parent in tables
            if parent is not child
            for link in list(_declared(child, parent)) or _inferred(child, parent)
        ]
        for child in tables
    }
