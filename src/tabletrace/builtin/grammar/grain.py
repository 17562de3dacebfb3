"""Reads a candidate at the grain that its words and the semantic model call for.

The constructs treat each row as one thing. On order lines an order has several rows, a region's shipping is the total
of its rows, and an account has a row on every date.
"""

from dataclasses import replace

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation
from tabletrace.builtin.grammar.entities import counted_items, named_document, named_grain
from tabletrace.builtin.grammar.measures import statistic
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import SUPERLATIVES, Scope, once
from tabletrace.builtin.grammar.support import Use
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.lists import MINOR_UNITS
from tabletrace.query.building import MEASURED, ROWS
from tabletrace.query.meaning import is_about_time
from tabletrace.query.rolling_up import rolled_up
from tabletrace.query.tree import Aggregate, Arithmetic, Column, Expression, Output, Query, Top
from tabletrace.query.walking import columns_in, find, rewritten
from tabletrace.views.attributes import Attribute

_FLOWS = frozenset({"revenue", "quantity", "profit", "cost"})
_AMOUNTS = frozenset({"most", "least", "fewest"})
_SINGLES = frozenset({"single", "individual"})
_OPENING = frozenset({"opening", "start", "starting", "beginning"})


def at_its_grain(scope: Scope, rows: Rows, agg: Aggregation, query: Query) -> tuple[Query, list[str]]:
    """The query, and what was assumed."""
    notes: list[str] = []
    for lens in (_by_entity, _by_document, _by_period, _in_items, _without_copies, _on_one_date, _in_minor_units):
        if (found := lens(scope, rows, agg, query)) and found[0] != query:
            query = found[0]
            notes += filter(None, found[1:])
    return query, notes


def _attributes(scope: Scope, expression: object) -> list[Attribute]:
    return [attribute for column in columns_in(expression) if (attribute := scope.view.attribute_of(column))]


def adds_up(scope: Scope, expression: Expression, *, flows_only: bool = False) -> bool:
    """Whether several rows have a total of it. A price times a quantity has, and a price or a quotient has not."""
    own = [a for a in _attributes(scope, expression) if not a.is_repeated]
    if any(node.operator == "/" for node in find(expression, Arithmetic)) or any(a.day for a in own):
        return False
    totalled = [a for a in own if a.additivity in ("additive", "snapshot", "repeated", "ratio") or a.profile.is_defined]
    return any(
        not flows_only or a.additivity != "additive" or (a.measure and a.measure.is_money) or a.profile.roles & _FLOWS
        for a in totalled
    )


def _is_its_subject(scope: Scope, rows: Rows, use: Use) -> bool:
    """Whether the listed column is what is ranked or tested, as in "which region had", and not in "the region of"."""
    if not use.mention:
        return use.field.part != "" or scope.sentence.asks == "who"
    tests = (c.support for c in rows.conditions if c.kind in ("compared", "average"))
    support = rows.move.support if rows.move else next(tests, None)
    if not support:
        return False
    words = use.mention.positions
    ends = (support.named | support.anchors | scope.at(*SUPERLATIVES)) - words
    between = Positions.span(min(words.end, ends.end), max(words.start, ends.start))
    passed = scope.sentence.common | scope.at("verb", "sum") | rows.support.covered
    return between.within(passed) and (
        scope.sentence.word(words.end) != "of" or words.start - 1 in scope.at("wh") - scope.at("filler")
    )


def _names_one_row(scope: Scope, rows: Rows) -> bool:
    """ "A loan over 800" is about one Loan Amount, and so is "the biggest single loan"."""
    named = (use.mention for use in rows.support.uses if use.mention and use.attribute.is_numeric)
    is_one = any(m.extent == "core" and scope.sentence.word(m.start - 1) in ("a", "an") for m in named)
    return is_one or not _SINGLES.isdisjoint(scope.sentence.texts)


def _by_entity(scope: Scope, rows: Rows, agg: Aggregation, query: Query) -> tuple[Query, str] | None:
    """ "Which region had the highest shipping" ranks the regions' totals."""
    subject, view = agg.subject, scope.view
    if agg.family != "read" or not subject or not (use := next(iter(agg.support.uses), None)):
        return None
    is_a_label = use.field.part or not subject.is_numeric or subject.kind in ("id", "year", "month")
    repeats = use.field.part or subject.is_repeated or not subject.profile.unique
    if not (is_a_label and repeats) or (rows.move and rows.move.top_n and rows.move.top_n.cue in ("first", "last")):
        return None
    spoken = agg.support.named | rows.support.named | rows.support.anchors | scope.table_words(subject)
    spoken |= scope.at("one_row").when(scope.at("one_row").shifted(1).overlaps(scope.at("sum")))
    document = named_document(scope)
    is_of_documents = document and document[0] is not subject and not document[1].overlaps(spoken)
    if is_of_documents or scope.speaks_of_rows(spoken) or not _is_its_subject(scope, rows, use):
        return None
    is_a_log = view.is_long and view.meaning.grain.kind != "entity"
    if not (is_a_log or any(a.measure and (a.measure.is_money or a.profile.roles & {"revenue"}) for a in scope.own)):
        return None
    is_running = any(a.measure and a.measure.per is not None for a in _snapshots(scope))
    if _names_one_row(scope, rows) or (is_running and subject.day):
        return None
    # Of a voltage or a wait, "the highest" is a row's own, and only "the most" is a total.
    flows_only = not (is_a_log and query.top and _AMOUNTS.intersection(scope.sentence.texts))
    key = query.columns[0]
    note = f"Added up the rows of each {key.name} first."
    return rolled_up(query, key, lambda expression: adds_up(scope, expression, flows_only=flows_only)), note


def _by_document(scope: Scope, _: Rows, __: Aggregation, query: Query) -> tuple[Query, str] | None:
    """On order lines, "how many orders" and "the largest order" are about orders."""
    if not (found := named_document(scope)):
        return None
    attribute, words = found
    key, name = attribute.value.output, attribute.profile.entity.name if attribute.profile.entity else attribute.name
    if key in query.dimensions:
        return None

    def is_of_lines(expression: Expression) -> bool:
        return adds_up(scope, expression) and not all(a.additivity == "ratio" for a in _attributes(scope, expression))

    query = rolled_up(query, key, is_of_lines)
    if (top := query.top) and top.limit != 1 and query.columns == (key,) and columns_in(top.by):
        # The latest orders are those with the latest lines.
        by = replace(statistic("max" if top.descending else "min", top.by), name=top.by.name)
        query = replace(query, columns=(), distinct=False, dimensions=(key,), measures=(by,), shows="labels")
        query = replace(query, top=replace(top, by=MEASURED))
    is_plural = any(scope.sentence.word(at).endswith("s") for at in words) or words.end in scope.at("count")
    if is_plural and not scope.line_words and not counted_items(scope):
        query = _counting(query, Output(f"{name}s", Aggregate("distinct", key.expression)))
    return query, f"Took the rows of one {attribute.name} as one {name}."


def _by_period(scope: Scope, rows: Rows, agg: Aggregation, query: Query) -> tuple[Query, str] | None:
    """ "Average daily revenue" adds up each day first."""
    if not query.measures or not (found := named_grain(scope)):
        return None
    grain, words = found
    dated = next((c.attribute for c in rows.conditions if c.attribute in scope.dates), scope.dates[0])
    field = dated.part(grain)
    is_used = any(use.attribute.day for use in agg.support.uses) or words.overlaps(
        rows.support.anchors | agg.support.named
    )
    if is_used or not field or dated.kind != "date" or (dated.profile.unique and grain == "day"):
        return None

    def is_a_flow(expression: Expression) -> bool:
        """A monthly rent or a daily temperature is a row's own."""
        roles = [attribute.profile.roles for attribute in _attributes(scope, expression)]
        return adds_up(scope, expression) and any(each & {"revenue", "quantity", "profit"} for each in roles)

    note = f"Added up each {grain} first. A {grain} with no rows does not count."
    return rolled_up(query, field.output, is_a_flow, measures_only=True), note


def _counting(query: Query, count: Output) -> Query:
    """With another count in the place of that of the rows."""
    total = count.expression
    assert isinstance(total, Aggregate)

    def counted(node: object) -> object:
        if isinstance(node, Output) and node.expression == ROWS:
            return count
        return replace(total, where=node.where) if isinstance(node, Aggregate) and node.of is None else None

    measures, having, top = rewritten((query.measures, query.having, query.top), counted)
    return replace(query, measures=measures, having=having, top=top)


def _in_items(scope: Scope, _: Rows, __: Aggregation, query: Query) -> tuple[Query, str] | None:
    """ "How many desks were sold" adds up Units."""
    if not (quantity := counted_items(scope)):
        return None
    return _counting(
        query, statistic("sum", quantity.value.output)
    ), f"Added up {quantity.name}, and did not count rows."


def _without_copies(scope: Scope, _: Rows, __: Aggregation, query: Query) -> tuple[Query, str] | None:
    """A customer who is listed twice is one customer."""
    table = scope.view.source.table
    link = next((link for link in scope.view.model.relationships if link.parent == table and link.has_duplicates), None)
    if not link or scope.at("rows"):
        return None
    count = Output("count", Aggregate("distinct", Column(table, link.references)))
    return _counting(query, count), f"Counted each {link.references} once, since {table} has copies of some rows."


@once
def _snapshots(scope: Scope) -> list[Attribute]:
    return [attribute for attribute in scope.view.attributes if attribute.additivity == "snapshot"]


def _on_one_date(scope: Scope, rows: Rows, _: Aggregation, query: Query) -> tuple[Query, str | None] | None:
    """A balance that is read, tested or ranked is that of one date. The compiler sees to one that is added up."""
    levels = _snapshots(scope)
    level = next((a for a in _attributes(scope, query) if a in levels), None) if levels else None
    if not (level and level.measure and isinstance(level.expression, Column)):
        return None
    model, texts = scope.view.model, scope.sentence.texts
    date = replace(level.expression, name=level.measure.date or "")
    cue = rows.move.top_n.cue if rows.move and rows.move.top_n else None
    is_opening = cue == "first" or any(word in _OPENING and word not in level.name.lower() for word in texts)
    is_by_date = cue in ("first", "last") or not query.top
    if query.columns == (level.value.output,) and is_by_date and level.expression not in columns_in(query.predicates):
        query = replace(query, columns=(), distinct=False, top=None, measures=(statistic("sum", level.value.output),))
    if is_opening:
        query = rewritten(
            query, lambda n: replace(n, is_opening=True) if isinstance(n, Aggregate) and n.function == "sum" else None
        )
    by_row = (query.predicates, query.columns, None if query.measures else query.top)
    is_timed = any(is_about_time(model, each.expression, date) for each in (*query.columns, *query.dimensions))
    is_at_any_time = is_timed or "ever" in texts or level.measure.per is not None or query.start or query.shift
    if level.expression not in columns_in(by_row) or is_at_any_time or cue in ("first", "last"):
        return query, None
    timed = tuple(test for test in query.predicates if is_about_time(model, test, date))
    dated = scope.view.attribute_of(date)
    order = dated.order.output if dated and dated.order else Output(date.name, date)
    start = Query(query.source, predicates=timed, top=Top(order, not is_opening, 1))
    query = replace(query, start=start, predicates=tuple(test for test in query.predicates if test not in timed))
    end = "first" if is_opening else "last"
    return query, f"{level.name} is stated anew for each {date.name}, so only the {end} one was used."


def _in_minor_units(scope: Scope, _: Rows, __: Aggregation, query: Query) -> tuple[Query, None] | None:
    """Cents stay cents for a question that speaks of them."""
    if MINOR_UNITS.isdisjoint(scope.sentence.texts):
        return None
    scaled = {a.expression for a in _attributes(scope, query) if a.measure and a.measure.scale != 1}
    return rewritten(
        query, lambda n: replace(n, as_stored=True) if isinstance(n, Column) and n in scaled else None
    ), None


def grain_words(scope: Scope, query: Query) -> Positions:
    """The words that name a grain which the query is read at."""
    read = columns_in(query)
    document, grain = named_document(scope), named_grain(scope)
    words = document[1] if document and document[0].expression in read else NOWHERE
    return words | (grain[1] if grain and any(a.expression in read for a in scope.dates) else NOWHERE)
