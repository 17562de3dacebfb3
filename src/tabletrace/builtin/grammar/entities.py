"""The entities that a question counts or lists, where a table has several rows for each: the vehicles of a fuel log."""

from collections.abc import Iterator

from tabletrace.builtin.grammar.scope import PERIOD_CUES, Scope, once
from tabletrace.language.linking.mentions import Mention
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.language.quantities import Quantity
from tabletrace.lexicon.lists import roles_of, runs, thesaurus
from tabletrace.lexicon.words import stems
from tabletrace.views.attributes import Attribute

_ENTITY_KINDS = ("category", "numbered category", "code", "id")
_KEYS = ("id", "code", "name", "numbered name")
FEW_KINDS = 12
CLASSES = frozenset(stems("type kind category class status level group"))
MONEY_WORDS = frozenset({"revenue", "turnover", "income", "takings", "profit", "spend", "spending", "money", "cost"})
"""Words that are never a name for rows, as "sales" and "expenses" can be."""
_GRAINS = {"daily": "day", "weekly": "week", "monthly": "month", "quarterly": "quarter"}


def holds_kinds(scope: Scope, attribute: Attribute) -> bool:
    """Whether its cells are kinds of what its header names, as Car and Van are under Vehicle, and not individuals."""
    profile = attribute.profile
    if scope.at("distinct") or len(profile.nodes.texts) > FEW_KINDS:
        return False
    concepts = set(thesaurus().by_name.get(profile.stems, ()))
    return sum(not concepts.isdisjoint(thesaurus().by_name.get(stems(text), ())) for text in profile.nodes.texts) > 1


def named_entities(scope: Scope) -> Iterator[tuple[Attribute, Mention]]:
    """Each column that repeats, with the plural that names its values and does not also name the rows."""
    keys = (a for a in scope.own if a.profile.unique and a.kind in _KEYS)
    of_rows = Positions.union(m.positions for a in keys for m in scope.mentions[a])
    of_rows |= scope.at("rows", *PERIOD_CUES)
    table = scope.table_mention.positions if scope.table_mention and scope.table_mention.extent != "part" else NOWHERE
    for attribute in (a for a in scope.mentioned if a.kind in _ENTITY_KINDS and not a.path):
        profile = attribute.profile
        has_few_values = 2 * profile.nodes.column.distinct_count <= attribute.graph.table.schema.row_count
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
            if is_plural and is_its_name and not names_rows and not holds_kinds(scope, attribute):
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


@once
def named_document(scope: Scope) -> tuple[Attribute, Positions] | None:
    """The key of the orders that the rows are lines of, with the words that speak of orders."""
    for attribute in (a for a in scope.own if a.profile.entity and a.profile.entity.is_document):
        assert attribute.profile.entity
        name = stems(attribute.profile.entity.name)
        # Inv No is the key of invoices.
        names = {
            name,
            *(
                stems(each)
                for concept in thesaurus().by_name.get(name, ())
                for each in thesaurus().names[concept]
                if each.startswith(name[0])
            ),
        }
        words = Positions.union(Positions.span(a, b) for a, b, run in runs(scope.linking.stems) if run in names)
        words |= Positions.union(
            m.positions for m in scope.mentions[attribute] if m.extent != "part" and m.how != "hint"
        )
        # "Order date" and "order lines" are other things, and "ordered" is a verb.
        others = (m for a in scope.attributes if a is not attribute and not a.is_numeric for m in scope.mentions[a])
        others = (m for m in others if len(m.positions - scope.at("first", "last")) > 1 and m.quality == "full exact")
        words -= Positions.union(m.positions for m in others)
        words -= scope.line_words.shifted(-1)
        words -= Positions.of(
            at for at in words if scope.sentence.word(at).endswith(("ed", "ing")) and name[-1:] != stems("booking")
        )
        if words:
            return attribute, words
    return None


@once
def named_grain(scope: Scope) -> tuple[str, Positions] | None:
    """The "daily" or the "per day" of a question, where the table has dates."""
    for at, text in enumerate(scope.sentence.texts) if scope.dates else ():
        is_per = text in _GRAINS.values() and scope.sentence.word(at - 1) in ("per", "a")
        if grain := text if is_per else _GRAINS.get(text):
            return grain, Positions.span(at - is_per, at + 1)
    return None


@once
def counted_items(scope: Scope) -> Attribute | None:
    """The table's quantity, where what is counted is a value of a column of items, as in "how many desks"."""
    meaning, sentence, cells = scope.view.meaning, scope.sentence, scope.linking.best_cells
    quantity = next((a for a in scope.own if a.name == meaning.quantity), None)
    cue = next((c for c in sentence.named("count") if sentence.word(c.end - 1) in ("many", "of")), None)
    if not (quantity and cue):
        return None
    at, link = cue.end, None
    while at in cells and scope.linking.strength(cells[at]) >= 0.5:
        link, at = cells[at], cells[at].end
    # In "how many desk orders", the desk only says which orders.
    if not link or not (at == len(sentence.words) or at in sentence.common | scope.at("verb", "not")):
        return None
    named = next((a for a in scope.attributes if a.profile.nodes is link.nodes), None)
    is_an_item = named and (named.name == meaning.item or (named.path and named.path[0].child.name == meaning.item))
    is_plural = sentence.word(at - 1).endswith("s")
    return quantity if is_an_item or (is_plural and scope.mentions[quantity]) else None


@once
def bare_verb(scope: Scope) -> Positions:
    """The "drove" of "drove the most", where nothing says the most of what, and the verb is no name for the rows."""
    sentence = scope.sentence
    for at in (at for at, text in enumerate(sentence.texts) if at > 1 and text in ("most", "least")):
        verb = Positions.at(max(sentence.before(at), 0))
        is_bare = sentence.word(at + 1) in ("", "in", "on", "during", "last", "this", "since", "overall")
        is_taken = verb.overlaps(sentence.common) or verb.start in scope.linking.best_cells
        if is_bare and not is_taken and not scope.speaks_of_rows(sentence.everything - verb) and not scope.at("count"):
            return verb
    return NOWHERE
