"""The entities that a question counts or lists, where a table has several rows for each: the vehicles of a fuel log."""

from collections.abc import Iterator

from tabletrace.builtin.grammar.scope import Scope
from tabletrace.language.linking.mentions import Mention
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import Quantity
from tabletrace.lexicon.lists import roles_of
from tabletrace.views.fields import Attribute

_ENTITY_KINDS = ("category", "numbered category", "code", "id")
_KEYS = ("id", "code", "name", "numbered name")
_PERIODS = ("hour", "day", "week", "month", "quarter", "year")


def named_entities(scope: Scope) -> Iterator[tuple[Attribute, Mention]]:
    """Each column that repeats, with the plural that names its values and does not also name the rows."""
    keys = (a for a in scope.own if a.profile.unique and a.kind in _KEYS)
    of_rows = Positions.union(m.positions for a in keys for m in scope.mentions[a])
    of_rows |= scope.at("rows", *_PERIODS)
    table = scope.table_mention.positions if scope.table_mention and scope.table_mention.extent != "part" else NOWHERE
    for attribute in (a for a in scope.mentioned if a.kind in _ENTITY_KINDS and not a.path):
        profile = attribute.profile
        has_few_values = 2 * len(profile.nodes.texts) <= profile.nodes.counts.sum()
        if profile.unique or not (has_few_values or attribute.kind in _KEYS):
            continue
        for mention in (m for m in scope.mentions[attribute] if m.how == "exact"):
            noun = scope.sentence.word(mention.end - 1)
            unsaid = set(profile.stems) - set(scope.linking.stems[mention.start : mention.end])
            is_plural = noun.endswith("s") and noun not in attribute.name.lower()
            is_its_name = all(roles_of([stem]) & {"identifier", "name"} for stem in unsaid)
            is_its_name |= profile.stems[-1] not in unsaid and not scope.is_outshone(mention)
            # A table of awards may have a column for the kind of Award, where an Order ID tells one order from another.
            names_rows = mention.positions & (of_rows | table.when(attribute.kind not in _KEYS))
            if is_plural and is_its_name and not names_rows:
                yield attribute, mention


def counted_entities(scope: Scope, is_a_share: bool) -> Iterator[Attribute]:
    """Those that follow "how many" or "the most"; or, for a share, "percent of"."""
    sentence = scope.sentence
    if is_a_share:
        openers = {cue.end + 1 for cue in sentence.named("percent", "share") if sentence.word(cue.end) == "of"}
    else:
        openers = {cue.end for cue in sentence.named("count") if sentence.word(cue.end - 1) in ("many", "of", "count")}
        openers |= {at + 1 for at, text in enumerate(sentence.texts) if text in ("most", "fewest")}
    qualifiers = Positions.of(at for at in scope.linking.best_cells) | scope.at("distinct", "staying")
    qualifiers |= Positions.of(at for at, text in enumerate(sentence.texts) if text in ("the", "our"))
    for attribute, mention in named_entities(scope) if openers else ():
        if any(at <= mention.start and Positions.span(at, mention.start).within(qualifiers) for at in openers):
            yield attribute


def ranked_entities(scope: Scope) -> Iterator[tuple[Attribute, Quantity]]:
    """The customers of "the top 5 customers", with the 5."""
    for quantity in (q for q in scope.linking.quantities if scope.sentence.word(q.start - 1) in ("top", "bottom")):
        yield from ((attribute, quantity) for attribute, m in named_entities(scope) if m.start == quantity.end)
