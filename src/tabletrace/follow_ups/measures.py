"""Edits of what a query works out: another column, another statistic, or one measure more."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.aggregations.grouping import OUTER
from tabletrace.builtin.grammar.entities import counted_items, named_document
from tabletrace.builtin.grammar.measures import Measure, statistic
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.uses import support_for
from tabletrace.follow_ups.edit import Edit, Setting, Stage, Unfit, taking
from tabletrace.follow_ups.groups import named_dimensions
from tabletrace.follow_ups.predicates import narrowed
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.building import MEASURED, conjuncts
from tabletrace.query.describing import name_of
from tabletrace.query.tree import Aggregate, Function, Measured, Output, Query, Top
from tabletrace.query.walking import find, rewritten
from tabletrace.views.attributes import Attribute

STATISTICS: tuple[Function, ...] = ("sum", "average", "median", "deviation", "max", "min")
_WELL_NAMED = 0.7
_FEW_VALUES = 8


def _basis(measure: Output) -> Aggregate | None:
    """The one aggregate that a measure is made of, though perhaps over different rows, as a share is."""
    found = {replace(each, where=None) for each in find(measure, Aggregate)}
    return found.pop() if len(found) == 1 else None


def with_measure(query: Query, new: Output) -> Query:
    """A test of the groups stays on the old measure. Their order follows the new one."""
    if not query.measures:
        start = replace(query, columns=(), distinct=False) if query.limit or query.shift else None
        return Query(query.source, start or query.start, () if start else query.predicates, measures=(new,))
    old = query.measures[0].expression
    having = rewritten(query.having, lambda node: old if isinstance(node, Measured) else None)
    top = replace(query.top, by=MEASURED) if query.top and query.top.by.expression == old else query.top
    summary = query.summary
    if summary and isinstance(over := summary.expression, Aggregate) and over.of == Measured():
        summary = statistic(over.function, replace(new, expression=Measured()))
    shows = query.shows if query.limit else "both"
    return replace(query, measures=(new,), having=having, top=top, summary=summary, shows=shows)


def _measured(setting: Setting, measure: Measure, is_bare: bool, query: Query) -> Query:
    """`is_bare` where the words name only its column, so that the earlier statistic holds."""
    fragment, new = setting.fragment, measure.output
    is_moved = query.source != setting.earlier.source
    if not query.measures and is_bare and (field := measure.field) and not fragment.says("together"):
        is_ranked = fragment.word("by") or fragment.says("sorts") or setting.scope.at("max", "min", "extreme")
        if is_ranked or (query.top and fragment.says("swaps")):
            return replace(query, top=replace(query.top or Top(field.output, True), by=field.output), distinct=False)
        kept = query.columns if fragment.says("adds") or fragment.word("with") else ()
        return replace(query, columns=(*kept, field.output), distinct=False)
    if not query.measures:
        return with_measure(query, new)
    if is_moved and fragment.says("adds"):
        raise Unfit("A follow-up cannot put the measures of two tables side by side.")
    old = query.measures[0]
    basis = _basis(old)
    held = _basis(setting.earlier.measures[0]) if setting.earlier.measures else None
    if (
        is_bare
        and held
        and measure.field
        and held.function in ("max", "min")
        and fragment.pronouns
        and not query.dimensions
    ):
        assert held.of  # "Its fee" is that of the row which has the highest weight.
        top = Top(replace(old, expression=held.of), held.function == "max", 1)
        return Query(query.source, query.start, query.predicates, columns=(measure.field.output,), top=top)
    if is_bare and held and measure.field and held.function in STATISTICS[1:]:
        new = statistic(held.function, measure.field.output)
    is_added = fragment.says("adds") or (query.dimensions and 0 in fragment.word("with"))
    if is_added and not fragment.says("swaps") and not query.comparison and not query.summary:
        return replace(query, measures=tuple(dict.fromkeys((*query.measures, new))), shows="both")
    parts = [each.where for each in find(old, Aggregate) if each.where]
    if parts and basis and isinstance(inner := new.expression, Aggregate):
        if fragment.pronouns and len(set(parts)) == 1:
            return with_measure(narrowed(query, conjuncts(parts[0])), new)
        if old.unit == "%" and inner.function not in ("sum", "count", "distinct"):
            raise Unfit("Only a total or a count has a share.")
        expression = rewritten(
            old.expression, lambda n: replace(inner, where=n.where) if isinstance(n, Aggregate) else None
        )
        new = Output(name_of(expression), expression, old.unit if old.unit == "%" else new.unit)
    if query.summary and query.summary.expression == Aggregate("count"):
        query = replace(query, summary=None)
    return with_measure(query, new)


def _was_counted(setting: Setting) -> bool:
    return any(each.function in ("count", "distinct") for each in find(setting.earlier.measures, Aggregate))


def counted_entity(setting: Setting) -> Attribute | None:
    """The column whose different values the earlier question counts."""
    basis = setting.earlier.measures and _basis(setting.earlier.measures[0])
    return next(iter(setting.attributes(basis.of)), None) if basis and basis.function == "distinct" else None


def words_for_rows(setting: Setting) -> Positions:
    """The table's name or its key's, the name of the orders that its rows are lines of, or a word such as "deals"."""
    fragment, scope, document = setting.fragment, setting.scope, named_document(setting.scope)
    named = scope.linking.table_mentions[scope.view.source.table]
    if scope.view.source != setting.earlier.source:
        return Positions.union(m.positions for m in named if m.how == "exact") - fragment.amounts
    keys = (a for a in scope.own if a.profile.unique and a.kind in ("id", "code", "name"))
    words = Positions.union(m.positions for m in (*named, *(m for a in keys for m in scope.mentions[a][:1])))
    unlinked = fragment.says("events") - Positions.union(m.positions for m in scope.linking.all_mentions)
    words |= unlinked & scope.at("count").shifted(1) | (document[1] if document else NOWHERE)
    return words - fragment.amounts | scope.line_words


def _counts(setting: Setting, count: Measure) -> Iterator[Edit]:
    """ "how many orders is that?", "which has the most orders?", "what about orders?"."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    cue, nouns = scope.at("count") - fragment.dropped, words_for_rows(setting) - fragment.dropped
    plurals = Positions.of(at for at in nouns if scope.sentence.word(at).endswith("s"))
    if not (plurals or (cue and (nouns or scope.view.source == earlier.source))):
        return
    if not nouns and not earlier.dimensions and counted_entity(setting):
        yield Edit(Stage.MEASURE, taking(cue), lambda query: query)  # "How many of them" are still those.
        return
    is_ranked = plurals.overlaps((scope.at("max", "min") | fragment.word("by")).shifted(1))
    # "How many accounts" counts the different ones, and "how many of those" the groups.
    keys = (a for a in scope.own if a.kind in ("id", "code") and not a.profile.unique)
    others = Positions.union(m.positions for a in keys for m in scope.mentions[a] if m.score >= 0.7)
    is_of_others = cue.end in others.when(not named_document(scope)) | fragment.tables - nouns
    is_of_others |= bool(earlier.dimensions and not (nouns or fragment.says("swaps") or fragment.word("count")))
    cost = 0.4 * is_of_others + 0.2 * (not cue) - 0.3 * is_ranked - 0.1 * bool(counted_items(scope))
    support = taking(cue | nouns.when(not cue or cue.end in nouns), nouns | scope.at("sum"), cost)
    may_be_units = cue.end not in nouns and scope.at("verb") - fragment.cells - fragment.says("chat")
    if may_be_units and (quantity := scope.view.meaning.quantity) and not _was_counted(setting):
        support = support.doubting(f"Counted the rows, and did not add up {quantity}.")
    is_a_statistic = any(each.function in STATISTICS[1:] for each in find(earlier.measures, Aggregate))
    if is_a_statistic and not (cue or is_ranked or earlier.dimensions):
        support = support.doubting(f"Counted the rows for {fragment.quote(plurals)}.")
    yield Edit(Stage.MEASURE, support, partial(_measured, setting, count, False))


def _other_entities(setting: Setting) -> Iterator[Measure]:
    """After a count, "what about customers?" counts those."""
    fragment, scope = setting.fragment, setting.scope
    asks_for_more = scope.at("by", "count") | fragment.word("which", "who") | fragment.cells
    if _was_counted(setting) and not (setting.earlier.dimensions or asks_for_more):
        for attribute in (a for a in scope.mentioned if not (a.is_numeric or a.day)):
            yield Measure.of(
                "distinct", support_for(scope, "distinct", attribute.value).adding(cost=0.1), attribute.value
            )


def _cost(setting: Setting, function: str, attribute: Attribute) -> float:
    fragment, earlier = setting.fragment, setting.earlier
    if function == "distinct":
        cost = 0.2 * (len(attribute.path) or attribute.profile.unique) + 0.3 * bool(attribute.day)
        return cost + 0.1 * (not setting.scope.at("count"))
    cost = 0.5 * (attribute.kind in ("year", "month", "rank", "id"))
    # Where there is something to rank, "highest" ranks it, and "maximum" is the statistic.
    if function in ("max", "min") and (earlier.dimensions or earlier.columns or fragment.word("which", "who")):
        cost += -0.2 if fragment.says("statistic") else 0.4
    return cost


def _doubt(setting: Setting, support: Support, is_bare: bool) -> str | None:
    """Where the words are only near a column's name, or say something about it: "per unit", "at full price"."""
    fragment, sentence, earlier = setting.fragment, setting.scope.sentence, setting.earlier
    known = setting.attributes((earlier.measures, earlier.columns, earlier.top))
    for use in (use for use in support.uses if use.role in ("measured", "distinct")):
        if not (mention := use.mention):
            continue
        is_loose = mention.how != "exact" and (
            mention.score < _WELL_NAMED or mention.positions.within(sentence.at("verb"))
        )
        is_led = fragment.word("per", "at").overlaps(Positions.span(max(mention.start - 2, 0), mention.start))
        # "In arrears" may ask for the rows that have any.
        may_be_none = any(c.kind == "sign" and c.attribute is use.attribute for c in setting.parts.conditions)
        is_a_state = mention.start - 1 in fragment.word("in", "with") or (
            mention.how != "exact" and _was_counted(setting)
        )
        is_led |= bool(may_be_none and earlier.measures and is_a_state)
        if (is_loose and use.attribute not in known) or (is_bare and is_led and not fragment.word("look", "looking")):
            return f"Took {fragment.quote(mention.positions)} as the column {use.attribute.name}."
    return None


def _is_a_participle(setting: Setting, words: Positions, attribute: Attribute) -> bool:
    """ "Discounted" says which rows, and not what to add up."""
    said = setting.fragment.sentence.quote(words).lower()
    return len(words) == 1 and said.endswith("ed") and said not in attribute.name.lower()


def measures(setting: Setting) -> Iterator[Edit]:
    """ "and the freight?", "average quantity instead", "how many different customers?"."""
    fragment, scope = setting.fragment, setting.scope
    said: dict[str, Positions] = {name: scope.at(name) - fragment.dropped - scope.linking.named for name in STATISTICS}
    said["sum"] |= scope.at("count") | fragment.says("together")
    said["max"] = said["min"] = scope.at("max", "min", "extreme") - fragment.dropped
    for measure in (m for m in (*setting.parts.measures, *_other_entities(setting)) if not m.part):
        support, function = measure.support, measure.function
        used = [use.attribute for use in support.uses if use.mention or use is support.uses[0]]
        if function == "count":
            yield from _counts(setting, measure)
        elif function == "distinct" and not (setting.earlier.measures or scope.at("count", "distinct")):
            continue
        elif used and all(map(setting.is_named, used)):
            cue = said.get(function, support.anchors | support.named)
            is_a_mean = used[0].kind in ("level", "percent") and used[0].additivity != "ratio"
            is_bare = not cue and function == ("average" if is_a_mean else "sum")
            is_bare = is_bare and not _is_a_participle(setting, support.named, used[0])
            cost = _cost(setting, function, used[0]) - 0.2 * (is_bare and is_a_mean)
            # "By bedrooms" groups by those few numbers, unless there is a ranking for it to be by.
            is_ranked = setting.earlier.top or scope.at("max", "min", "extreme") or fragment.says("sorts")
            is_of_few = len(used[0].value.coded[1]) <= _FEW_VALUES and setting.earlier.measures and not is_ranked
            cost += 0.8 * bool(is_bare and is_of_few and support.named.start - 1 in fragment.word("by"))
            support = support.adding(anchors=support.named | cue.when(function in STATISTICS[1:4]), cost=cost)
            if cue or is_bare:
                support = support.doubting(_doubt(setting, support, is_bare))
                yield Edit(Stage.MEASURE, support, partial(_measured, setting, measure, is_bare))


def _restated(setting: Setting, function: Function, query: Query) -> Query:
    def restated(measure: Output) -> Output:
        basis = measure.expression
        if not isinstance(basis, Aggregate) or not basis.of or basis.function == "distinct":
            raise Unfit("The earlier answer has no column of numbers to take that of.")
        named = statistic(function, Output(name_of(basis.of), basis.of, measure.unit))
        return replace(named, expression=replace(basis, function=function))

    over = query.summary.expression if query.summary else None
    if isinstance(over, Aggregate) and over.function in OUTER:
        return replace(query, summary=statistic(function, replace(query.measures[0], expression=Measured())))
    if query.measures:
        new = tuple(map(restated, query.measures))
        transform = query.transform if new == query.measures else None
        return replace(with_measure(query, new[0]), measures=new, transform=transform)
    subject = query.top.by if query.top else query.columns[-1]
    if not all(each.is_numeric and each.kind != "id" for each in setting.attributes(subject)):
        raise Unfit("The earlier answer has no column of numbers to take that of.")
    return with_measure(replace(query, top=None) if query.limit == 1 else query, statistic(function, subject))


def statistics(setting: Setting) -> Iterator[Edit]:
    """ "and the average?", "the maximum instead"."""
    fragment, scope, earlier = setting.fragment, setting.scope, setting.earlier
    for function in STATISTICS:
        cue = scope.at(function) - fragment.dropped - scope.linking.named
        cue = cue.when(not fragment.word("common", "frequent", "popular", "often", "mode"))
        if function == "sum":
            cue -= scope.at("running") | fragment.says("everything", "together", "figures")
        asks_for_one = fragment.word("which", "who") or any(
            cue.end in d.support.anchors for d in named_dimensions(setting)
        )
        is_a_rank = function in ("max", "min") and (earlier.dimensions or earlier.top or asks_for_one)
        if cue and not (is_a_rank and (earlier.limit or not fragment.says("statistic")) and not earlier.summary):
            support = taking(cue, fragment.says("statistic"), cost=0.15 if function == "sum" else -0.05)
            support = support.doubting(setting.doubt_of_a_superlative(cue))
            yield Edit(Stage.MEASURE, support, partial(_restated, setting, function))
