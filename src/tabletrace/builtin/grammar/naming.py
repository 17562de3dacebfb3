"""Settles which of a view's columns some words name, where several could claim them."""

from collections.abc import Mapping, Sequence

from tabletrace.language.linking.mentions import Mention
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.positions import Positions
from tabletrace.lexicon.words import stems
from tabletrace.views.attributes import Attribute
from tabletrace.views.profile import MEASURE_KINDS

Mentions = Mapping[Attribute, list[Mention]]

_QUALIFIERS = frozenset(stems("annual yearly monthly weekly base basic gross net overall total usd eur gbp"))
"""Words of a header that leave it the same kind of measure, as "target" and "shipping" do not."""
_SIZES = frozenset({"value", "worth", "valuable", "largest", "biggest", "smallest"})
_CORE = 0.8


def _says_its_core(linking: SchemaLinking, attribute: Attribute, mention: Mention) -> bool:
    """As "salary" does of Annual Base Salary."""
    said, header = {linking.stems[at] for at in mention.positions}, set(attribute.profile.stems)
    return attribute.kind in MEASURE_KINDS and bool(header - _QUALIFIERS) and header - _QUALIFIERS <= said <= header


def settle_measures(linking: SchemaLinking, mentions: Mentions) -> dict[Attribute, list[Mention]]:
    """Words that are the core of one measure's header do not also name measures that they only resemble."""
    cores = {
        (attribute, mention)
        for attribute, found in mentions.items()
        for mention in found
        if mention.quality != "full exact" and _says_its_core(linking, attribute, mention)
    }
    if not cores:
        return dict(mentions)
    outright = Positions.union(m.positions for found in mentions.values() for m in found if m.quality == "full exact")

    def settled(attribute: Attribute, mention: Mention) -> Mention | None:
        if (attribute, mention) in cores:
            is_raised = mention.score < _CORE and not mention.positions.overlaps(outright)
            return Mention(mention.positions, _CORE, "core", "exact") if is_raised else mention
        is_claimed = any(a is not attribute and mention.positions.within(m.positions) for a, m in cores)
        is_loose = mention.extent == "part" or mention.how in ("hint", "inside")
        is_a_piece = any(m.positions != mention.positions for _, m in cores if m.positions.overlaps(mention.positions))
        is_loose |= mention.how == "synonym" and is_a_piece
        return None if attribute.kind in MEASURE_KINDS and is_claimed and is_loose else mention

    return {
        attribute: sorted(filter(None, (settled(attribute, m) for m in found)), key=lambda m: -m.score)
        for attribute, found in mentions.items()
    }


def needs_no_join(linking: SchemaLinking, mentions: Mentions, attribute: Attribute, own: Sequence[Attribute]) -> bool:
    """Whether the view's own table has this column of another: the key to it, or a column of the same name.

    A join would add nothing, and would blank or lose the rows that the other table lacks.
    """
    link = attribute.path[-1]
    if attribute.profile is link.parent:
        twin = next((a for a in own if a.profile is link.child), None)
    else:
        names = (*linking.table_mentions[link.parent_graph.table.name], *linking.columns[link.child])
        owner = Positions.union(m.positions for m in names if m.extent != "part")
        is_owned = any(not m.positions.overlaps(owner) and _is_near(linking, m, owner) for m in mentions[attribute])
        is_asked = is_owned or (attribute.is_label and owner)
        twin = None if is_asked else next((a for a in own if a.profile.stems == attribute.profile.stems), None)
    if not twin:
        return False
    theirs, ours = (
        Positions.union(m.positions for m in mentions[a])
        | Positions.union(c.positions for c in linking.cells.get(a.profile.nodes, ()))
        for a in (attribute, twin)
    )
    return bool(theirs) and theirs.within(ours)


def _is_near(linking: SchemaLinking, mention: Mention, owner: Positions) -> bool:
    """ "the customer's region", "customers by region", "the region of the customer"."""
    telling = linking.sentence.everything - linking.sentence.common
    return telling.before(mention.start).end - 1 in owner or telling.since(mention.end).start in owner


def settle_documents(
    linking: SchemaLinking, mentions: dict[Attribute, list[Mention]]
) -> dict[Attribute, list[Mention]]:
    """On order lines, "orders" and "how many orders" are about orders, and not about Order Date or Qty."""
    keys = [a for a in mentions if not a.path and a.profile.entity and a.profile.entity.is_document]
    nouns = Positions.union(m.positions for a in keys for m in mentions[a] if m.extent != "part" and m.how != "hint")
    nouns -= Positions.of(at for at in nouns if linking.sentence.word(at).endswith(("ed", "ing")))
    if not nouns:
        return mentions
    nouns |= Positions.union(cue.positions for cue in linking.sentence.named("count") if cue.end in nouns)
    settled = {
        attribute: [m for m in found if attribute in keys or m.score == 1 or not m.positions.within(nouns)]
        for attribute, found in mentions.items()
    }
    is_named = any(m.score >= 0.7 for attribute, found in settled.items() if attribute.measure for m in found)
    if not is_named and (takings := takings_of(list(mentions))):
        sizes = (at for at, text in enumerate(linking.sentence.texts) if text in _SIZES)
        settled[takings] = [*(Mention(Positions.at(at), 0.75, "full", "synonym") for at in sizes), *settled[takings]]
    return settled


def takings_of(attributes: Sequence[Attribute]) -> Attribute | None:
    """The one amount that an order's lines come to."""
    found = [a for a in attributes if not a.path and a.additivity == "additive" and "income" in a.profile.roles]
    return found[0] if len(found) == 1 else None
