"""Things that are judged on their totals: "which driver drove the most", "customers with above average revenue"."""

from tabletrace.builtin.amendments.regrouping import regrouped
from tabletrace.builtin.grammar.aggregations.dimensions import Dimension
from tabletrace.builtin.grammar.aggregations.grouping import Grouping, Having
from tabletrace.builtin.grammar.aggregations.groups import group_top_ns
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.entities import named_entities
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import NOTHING, Support
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.words import name_words
from tabletrace.views.fields import Attribute

_ALIKE = 0.2


def _figures(scope: Scope) -> list[Attribute]:
    return [a for a in scope.own if a.kind in ("amount", "count", "level", "time") and a.number]


def _is_a_mark(attribute: Attribute) -> bool:
    """Whether it is a rating or a price, which nobody adds up."""
    return bool({"rating", "price", "rate", "age"}.intersection(word.text for word in name_words(attribute.name)))


def _bare_verb(candidate: Candidate) -> Positions:
    """The "drove" of "drove the most", where nothing says the most of what, and the verb is no name for the rows."""
    scope, sentence = candidate.scope, candidate.scope.sentence
    for at in (at for at, text in enumerate(sentence.texts) if at > 1 and text in ("most", "least")):
        verb = Positions.at(max(sentence.before(at), 0))
        is_bare = sentence.word(at + 1) in ("", "in", "on", "during", "last", "this", "since", "overall")
        is_taken = verb & (sentence.common | candidate.rows.support.anchors)
        if is_bare and not is_taken and not scope.speaks_of_rows(sentence.everything - verb) and not scope.at("count"):
            return verb
    return NOWHERE


def by_the_verbs_figure(candidate: Candidate) -> Candidate | None:
    scope, rows, agg = candidate.scope, candidate.rows, candidate.aggregation
    takes_one_row = agg.shape == "read" and rows.move and rows.move.kind == "best" and rows.view.is_long
    subject = agg.subject
    if not (agg.shape == "top count" or takes_one_row) or not subject or subject.profile.unique:
        return None
    verb, top_ns = _bare_verb(candidate), [top_n for top_n in group_top_ns(scope) if not top_n.is_backward]
    meant = [a for a in _figures(scope) if any(m.positions.overlaps(verb) for m in scope.mentions[a])]
    if len(meant) != 1 or not top_ns or not (field := meant[0].number) or scope.at("one_row", "average"):
        return None
    keys = [use for use in agg.support.uses if use.role in ("ranked key", "read")]
    if len(keys) != len(agg.support.uses) or _is_a_mark(meant[0]):
        return None
    said = Support(agg.support.covered, uses=tuple(keys)).assuming(f"Ranked by the total {field.name}.")
    measure = Measure("sum", scope.use("measured", field), (field,))
    grouping = Grouping(Dimension(tuple(use.field for use in keys), said), measure, top_n=top_ns[0], shows="labels")
    return regrouped(candidate, grouping, "top", rows.base if rows.move else rows)


def count_or_amount(candidate: Candidate) -> str | None:
    """The doubt where rows were counted, though the verb may speak of a figure."""
    scope = candidate.scope
    if candidate.aggregation.shape != "top count" or not (verb := _bare_verb(candidate)):
        return None
    figures = sorted(_figures(scope), key=lambda a: (-scope.score(a), -scope.likeness(a)))
    if figures and (verb.overlaps(scope.at("verb")) or scope.score(figures[0]) or scope.likeness(figures[0]) >= _ALIKE):
        return f'Counted the rows for "{scope.sentence.quote(verb)}", and did not add up {figures[0].name}.'
    return None


def against_the_average_total(candidate: Candidate) -> Candidate | None:
    scope, rows, agg = candidate.scope, candidate.rows, candidate.aggregation
    averages, subject = scope.sentence.named("average"), agg.subject
    side = scope.sentence.cue_before(averages[0].start, ("more", "less"), 2) if len(averages) == 1 else None
    if not side or not subject or rows.move:
        return None
    if "per" in scope.sentence.texts or scope.at("percent", "share"):
        return None
    by_row = [condition for condition in rows.conditions if condition.kind == "average"]
    is_listed = agg.shape in ("read", "distinct") and any(entity is subject for entity, _ in named_entities(scope))
    if not (agg.shape == "having average" or (by_row and is_listed)) or subject.profile.unique:
        return None
    use = next((u for u in candidate.support.uses if u.role in ("measured", "against average")), None)
    if not use or not use.attribute.profile.roles & {"revenue", "quantity", "profit"}:
        return None
    if scope.speaks_of_rows(use.mention.positions if use.mention else NOWHERE):
        return None
    if "price" in use.attribute.profile.roles or use.attribute.name.lower().endswith(("value", "size")):
        return None  # An order value or a price is a row's own.
    note = f"Compared each {subject.name}'s total {use.field.name} with the average of those totals."
    said = scope.use("tested key", subject.value).adding(covered=candidate.covered).assuming(note)
    total = Measure("sum", NOTHING._replace(uses=(use._replace(role="measured"),)), (use.field,))
    having = Having(total, ">" if side.name == "more" else "<", None)
    grouping = Grouping(
        Dimension((subject.value,), said), total, having, shows="count" if scope.at("count") else "labels"
    )
    others = Rows(rows.view, tuple(c for c in rows.conditions if c not in by_row), rows.support)
    return regrouped(candidate, grouping, "having", others)
