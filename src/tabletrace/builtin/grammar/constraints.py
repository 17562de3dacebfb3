"""Readings that go against a question's own words, and so are never ranked."""

from collections.abc import Iterator, Sequence

import numpy as np

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation
from tabletrace.builtin.grammar.condition import tests_its_cells
from tabletrace.builtin.grammar.entities import (
    MONEY_WORDS,
    bare_verb,
    counted_entities,
    named_document,
    named_grain,
    ranked_entities,
)
from tabletrace.builtin.grammar.row_measures import RowMeasure
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import PERIOD_CUES, SUPERLATIVES, Scope
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.query.tree import AnyOf, Compare, Scalar, Value
from tabletrace.query.walking import columns_in, find

_LISTS = ("read", "read each")


def _is_idle(_: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether the aggregation only hands back or groups by the one value that a condition named, or adds up one row."""
    if agg.family == "measure" and agg.shape in ("sum", "average", "min", "max", "median"):
        return (
            any(
                c.attribute.profile.unique and not c.attribute.path and c.kind in ("cell", "equal")
                for c in rows.conditions
            )
            and len(rows.indexes) == 1
        )
    if agg.family not in ("read", "breakdown", "top", "having", "two levels") or agg.shape in (
        "read part",
        "whole row",
        "read term",
    ):
        return False
    if rows.move and not rows.move.top_n:
        return False
    link = agg.subject.path[-1] if agg.subject and agg.subject.path else None
    key = link.child if link and agg.subject and link.parent is agg.subject.profile else None
    return any(
        (c.attribute is agg.subject or c.attribute.profile is key)
        and tests_its_cells(c)
        and len(list(find(c.predicate, Value))) == 1
        and c.kind in ("cell", "equal")
        and not c.support.assumptions
        for c in rows.conditions
    )


def _wants_a_total(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it looks for one row that has what only several together could, as in "did Lyon sell over 1,000"."""
    if agg.shape != "exists any" or scope.at("positive", "one_row"):
        return False
    compared = [c for c in rows.conditions if c.kind == "compared"]
    if compared and scope.linking.total_words and rows.view.is_long:
        return True
    unreached = [
        c for c in compared if isinstance(c.predicate, Compare) and ">" in c.predicate.operator and not c.mask.any()
    ]
    others = [condition for condition in rows.conditions if condition not in unreached]
    return bool(unreached and others) and all(condition.mask.sum() > 5 for condition in others)


def _ranks_rows_for_totals(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it takes the best single row where "the highest total sales" asks to add up first."""
    move, subject = rows.move, agg.subject
    if not (move and move.field and subject and rows.view.is_long and agg.family in ("read", "claim")):
        return False
    is_of_entities = any(a.is_label and a.profile.unique and a.kind != "code" for a in scope.own)
    is_asked_for = subject.profile.unique and not subject.path and scope.score(subject) >= 0.5
    says_total = scope.linking.total_words & (move.support.named | move.support.named.shifted(-1))
    return bool(says_total) and not (is_of_entities or is_asked_for or subject in move.field.attributes)


def _counted_measure(scope: Scope) -> Positions:
    """The words after "how many" or "percent of", where they name an amount and not the rows."""
    sentence = scope.sentence
    cue = next(iter(sentence.named("count", "percent", "share")), None)
    if cue and sentence.quote(cue.positions).lower() in ("headcount", "head count"):
        held = (m for a in scope.mentioned if a.kind in ("count", "level") for m in scope.mentions[a])
        return cue.positions.when(any(m.quality == "full exact" and m.positions == cue.positions for m in held))
    if not cue or (sentence.word(cue.end - 1) not in ("many", "of") and sentence.word(cue.end) != "of"):
        return NOWHERE
    at = cue.end
    cells = Positions.of(at for at, link in scope.linking.best_cells.items() if scope.linking.strength(link) == 1)
    while sentence.word(at) in ("of", "the", "our", "all", "total") or (
        at in cells and sentence.word(at + 1) in MONEY_WORDS
    ):
        at += 1
    if cue.name != "count" and sentence.word(at) in MONEY_WORDS:
        return NOWHERE if sentence.word(at + 1).endswith("s") and at + 1 not in sentence.cued else Positions.at(at)
    for attribute in (a for a in scope.mentioned if a.kind in ("count", "level") and not a.is_repeated):
        for mention in (m for m in scope.mentions[attribute] if m.start == at and m.score >= 0.7):
            is_plural = sentence.word(mention.end - 1).endswith("s") and not mention.positions.overlaps(
                scope.at(*PERIOD_CUES)
            )
            is_its_header = mention.quality == "full exact" and attribute.name.lower().endswith("s")
            if is_plural and (is_its_header or (scope.view.is_series and mention.extent != "part")):
                return mention.positions
    return NOWHERE


def _counts_rows_for_a_measure(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it counts rows, where "how many signups" or "percent of revenue" names something to add up."""
    if not (agg.shape.endswith("count") and (asked := _counted_measure(scope))):
        return False
    tested = Positions.union(c.support.covered for c in rows.conditions if c.kind not in ("sign", "filled"))
    return not asked.overlaps(tested | agg.support.named | (rows.move.support.covered if rows.move else NOWHERE))


def _counts_for_a_list(scope: Scope, _: Rows, agg: Aggregation) -> bool:
    """Whether it answers "what are the distinct outcomes" with their number."""
    texts = scope.sentence.texts
    wants_a_list = texts[0] in ("list", "which", "name", "who") or texts[:2] == ["what", "are"]
    return agg.shape == "distinct" and wants_a_list and not scope.at("count", "sum")


def _counts_rows_for_entities(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it counts the rows of a log, where "how many vehicles" asks for the different values of a column."""
    if not agg.shape.endswith("count") or agg.family not in ("measure", "breakdown", "top", "ordered"):
        return False
    if not (rows.view.is_long or scope.dates or not rows.conditions):
        return False
    used = {agg.subject, *(condition.attribute for condition in rows.conditions)}
    used |= {use.attribute for use in agg.support.uses}
    return any(attribute not in used for attribute in counted_entities(scope, "share" in agg.shape))


def _ranks_rows_for_entities(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it takes the 5 of "the top 5 customers" as five rows of a long table, or as a limit on some measure."""
    ranked = list(ranked_entities(scope)) if rows.view.is_long else []
    if any(quantity.positions.overlaps(rows.support.anchors) for _, quantity in ranked):
        return True
    if not (ranked and agg.family == "top" and agg.subject):
        return False
    grouped = {agg.subject.profile, *(link.child for link in agg.subject.path)}
    return all(entity.profile not in grouped for entity, _ in ranked)


def _drops_the_grouping(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it gives one grand total for "litres by vehicle"."""
    if agg.shape.removeprefix("difference ") not in ("sum", "count") or rows.move:
        return False
    used = {use.attribute for part in (rows, agg) for use in part.support.uses}
    keys = (a for a in scope.mentioned if a.kind in ("category", "numbered category", "code") and not a.profile.unique)
    named = (m for a in keys if a not in used for m in scope.mentions[a] if m.score >= 0.7 and m.how == "exact")
    taken = rows.support.covered | agg.support.named
    return any(scope.sentence.word(m.start - 1) in ("by", "per") and not m.positions.overlaps(taken) for m in named)


def _takes_a_row_for_its_group(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it holds single rows against their budget, or ranks them by a ratio, and answers for a department."""
    subject, move = agg.subject, rows.move
    words = rows.support.settles | agg.support.settles
    words = words.when(not any(c.kind == "period" and c.support.settles for c in rows.conditions))
    if not words or any(use.attribute.day for part in (rows, agg) for use in part.support.uses if use.role == "start"):
        return False
    if scope.speaks_of_rows(words) or agg.family == "having" or any(c.kind == "not cell" for c in rows.conditions):
        return False
    others = [condition.mask for condition in rows.conditions if not condition.support.settles]
    kept = np.flatnonzero(np.logical_and.reduce(others)) if others else rows.view.everything
    if agg.shape == "share of distinct":
        return True
    if agg.shape == "read term" or agg.shape.startswith("exists"):
        return not move and len(kept) > 1
    if not (subject and rows.support.settles) or subject.kind in ("amount", "count"):
        return False
    is_listed = agg.shape in ("read", "read part", "distinct") or (agg.shape == "top count" and not scope.at("max"))
    return is_listed and (agg.shape == "read part" or len(np.unique(subject.edges[kept])) < len(kept))


def _adds_up_what_is_averaged(scope: Scope, _: Rows, agg: Aggregation) -> bool:
    """Whether it adds up ratings unasked, or gives the grand total for "hours per ticket"."""
    if agg.shape in ("top sum", "breakdown sum", "ordered sum") and not scope.at("sum", "count"):
        measured = (use.attribute for use in agg.support.uses if use.role == "measured")
        repeats = agg.subject is not None and (agg.subject.is_repeated or not agg.subject.profile.unique)
        return repeats and any(a.additivity == "non_additive" for a in measured)
    if agg.shape != "sum" or scope.at("sum"):
        return False
    pers = (at for at, text in enumerate(scope.sentence.texts) if text == "per" and at not in agg.support.covered)
    nouns = scope.support.covered | Positions.union(
        m.positions
        for a in scope.mentioned
        if not a.number or a.kind == "id"
        for m in scope.mentions[a]
        if m.score >= 0.7
    )
    return any(at + 1 in nouns and at + 1 not in agg.support.named for at in pers)


def _compares_rows_for_periods(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it answers "was revenue higher this year than last year" with one row against another."""
    rivals = (c.reference for c in rows.conditions if c.kind == "than row")
    is_of_totals = any(rival and rival.period and rival.mask.sum() > 1 for rival in rivals)
    return is_of_totals and agg.shape == "exists any" and not scope.speaks_of_rows(NOWHERE)


def _joins_for_nothing(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it looks up "customers with open invoices" in a list that lacks some whom the invoices name."""
    only = rows.conditions[0] if len(rows.conditions) == 1 and not rows.move else None
    if not (only and only.kind == "semi" and (link := only.link)) or link.child.nodes.column.type != "text":
        return False
    is_of_keys = agg.shape == "count" or (agg.shape == "read" and agg.subject is only.attribute)
    return is_of_keys and bool(scope.linking.columns[link.child]) and not link.relationship.is_complete


def _answers_who_with_a_thing(scope: Scope, _: Rows, agg: Aggregation) -> bool:
    """Whether "who" gets a date or money, or an unnamed column where another is plainly one of people."""
    subject = agg.subject
    is_no_one = subject and (subject.kind == "date" or (subject.measure and subject.measure.is_money))
    if scope.sentence.word(0) == "who" and agg.shape in _LISTS and is_no_one:
        return True
    if scope.sentence.asks != "who" or not subject or scope.mentions[subject] or subject.profile.unique:
        return False
    is_answer = agg.family in ("read", "top", "having") and not subject.is_label
    return is_answer and any(scope.sentence.word(m.start) == "who" for a in scope.own for m in scope.mentions[a])


def _lists_dates_for_rows(scope: Scope, _: Rows, agg: Aggregation) -> bool:
    """Whether it answers "list the orders" with Order Date, where the same word names Order ID."""
    subject = agg.subject
    if agg.shape not in _LISTS or not (subject and subject.day and scope.mentions[subject]):
        return False
    if scope.sentence.asks == "when" or scope.at(*PERIOD_CUES) or {"date", "dates"}.intersection(scope.sentence.texts):
        return False
    keys = (a for a in scope.own if a.kind in ("id", "code"))
    of_keys = Positions.union(m.positions for a in keys for m in scope.mentions[a] if m.score >= 0.7)
    of_keys |= scope.at("first", "last", *SUPERLATIVES).when(of_keys)
    return not any(mention.positions - of_keys for mention in scope.mentions[subject])


def _groups_what_is_counted(scope: Scope, _: Rows, agg: Aggregation) -> bool:
    """Whether it gives a row for each customer, where "how many customers per region" counts them."""
    keys = [use for use in agg.support.uses if use.role == "key"]
    if agg.shape != "breakdown count" or len(keys) != 2:
        return False
    cues = (
        scope.sentence.cue_before(use.mention.start, ("count",), 0)
        for use in keys
        if use.mention and not use.field.part
    )
    return any(cue and scope.sentence.word(cue.end - 1) in ("many", "of") for cue in cues)


def _counts_for_a_verb(scope: Scope, _: Rows, agg: Aggregation) -> bool:
    """Whether it counts rows for "which driver drove the most", where the verb points at one measure."""
    verb = bare_verb(scope) if agg.shape == "top count" else NOWHERE
    pointed = (a for a in scope.own if verb and a.additivity == "additive")
    return sum(any(m.positions.overlaps(verb) for m in scope.mentions[a]) for a in pointed) == 1


def _lists_rates(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it lists a rate or a named measure for each row, where "the CTR of Search" has several."""
    subject = agg.subject if agg.shape in _LISTS else None
    is_a_rate = bool(subject and (subject.additivity == "ratio" or (subject.profile.is_defined and subject.is_numeric)))
    return is_a_rate and not rows.move and len(rows.indexes) > 1 and "list" not in scope.sentence.texts


def _averages_a_total(scope: Scope, _: Rows, agg: Aggregation) -> bool:
    """Whether it judges "customers with above average revenue" on their average row, and not on their total."""
    if agg.shape != "having average" or len(scope.sentence.named("average")) != 1:
        return False
    measured = (use.attribute for use in agg.support.uses if use.role == "measured")
    is_overall = any(find(agg.query.having, Scalar))
    return is_overall and any(
        a.additivity == "additive" and a.profile.roles & {"revenue", "quantity", "profit"} for a in measured
    )


def _mixes_calendars(scope: Scope, rows: Rows, _: Aggregation) -> bool:
    """Whether it takes the calendar's quarter in a fiscal year, where the table has its own fiscal quarters."""
    own = scope.view.meaning.time.fiscal_columns
    if not (own and own.quarter and any(c.attribute.name == own.year for c in rows.conditions)):
        return False
    return any(c.period and c.period.grain == "quarter" and c.attribute.kind == "date" for c in rows.conditions)


def _mistakes_the_documents(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it takes "the largest order" by its number, or "what share of orders" as one of their amounts."""
    if not (document := named_document(scope)):
        return False
    key, words = document
    is_numbered = any(mention.extent == "full" for mention in scope.mentions[key])
    if not is_numbered and any(c.attribute is key and c.kind == "compared" for c in rows.conditions):
        return True
    move, top_n = rows.move, rows.move and rows.move.top_n
    is_by_number = move and (not move.field or move.field.attributes == (key,))
    if top_n and is_by_number and not is_numbered and top_n.cue in SUPERLATIVES:
        return True
    leads = (
        cue.end + (scope.sentence.word(cue.end) == "of") for cue in scope.sentence.named("percent", "share", "count")
    )
    is_counted = any(at in words and scope.sentence.word(at).endswith("s") for at in leads)
    measured = [use for use in agg.support.uses if use.role == "measured"]
    return is_counted and agg.family != "having" and any(not use.mention for use in measured)


def _reads_a_row_for_a_grain(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it reads one row's amount for "the highest daily revenue", where a day has several rows."""
    move, subject = rows.move, agg.subject
    if not (agg.shape in _LISTS and move and move.field and subject and move.field.attributes == (subject,)):
        return False
    is_of_totals = subject.additivity == "additive" and any(not date.profile.unique for date in scope.dates[:1])
    grain = named_grain(scope) if is_of_totals and move.top_n and move.top_n.limit == 1 else None
    return bool(grain and grain[1] - agg.support.named)


def _lists_something_else(scope: Scope, _: Rows, agg: Aggregation) -> bool:
    """Whether it answers "list the orders shipped to Spain" with a column that is unnamed, or named by "shipped"."""
    sentence = scope.sentence
    noun = (sentence.everything - sentence.common - scope.at("all")).since(1).start
    tables = (m for found in scope.linking.table_mentions.values() for m in found if m.quality == "full exact")
    if sentence.word(0) != "list" or agg.family not in ("read", "measure") or not any(m.start == noun for m in tables):
        return False
    participle = Positions.at(noun + 1).when(sentence.word(noun + 1).endswith("ed"))
    rows_words = participle | Positions.at(noun)
    unasked = (
        u
        for u in agg.support.uses
        if not u.mention or (u.mention.positions.within(rows_words) and u.mention.score < 0.8)
    )
    keys = [a for a in scope.own if a.profile.unique and a.kind != "amount" and noun in scope.support.covered]
    return any(use.attribute not in keys for use in unasked)


def _ranks_sizes_for_frequency(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it answers "the most common duration" with the longest, or with that of most rows."""
    move, cue = rows.move, scope.at("frequent") - scope.linking.named
    if cue.overlaps(agg.support.covered) and not (move or agg.query.top or agg.query.summary or agg.query.comparison):
        return True
    return bool(move and move.field and agg.subject in move.field.attributes and cue.overlaps(move.support.covered))


def _misplaces_an_or(scope: Scope, rows: Rows, _: Aggregation) -> bool:
    """Whether a side of an "or" is also demanded of every row, or lies beyond another condition."""
    demanded = [condition.predicate for condition in rows.conditions]
    for either in (condition for condition in rows.conditions if isinstance(condition.predicate, AnyOf)):
        sides = either.support.anchors
        others = Positions.union(c.support.anchors for c in rows.conditions if c is not either)
        skips = others.overlaps(Positions.span(sides.start, sides.end)) and len(set(columns_in(either.predicate))) > 1
        if skips or any(side in demanded for choice in find(either.predicate, AnyOf) for side in choice.predicates):
            return True
    return False


def _lists_what_is_added_up(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it answers "the sum of the 5 highest fees" with the five."""
    top_n = rows.move.top_n if rows.move else None
    if not (top_n and top_n.limit not in (None, 1) and agg.shape in _LISTS and agg.subject and agg.subject.measure):
        return False
    sums = scope.at("sum").before(top_n.support.anchors.start) - scope.linking.named
    return bool(sums) and not scope.at("by", "all") and sums.end not in agg.support.named


def _counts_rows_for_parents(scope: Scope, _: Rows, agg: Aggregation) -> bool:
    """Whether it counts loads, where "how many drivers had a late load" names the table that they refer to."""
    if agg.shape != "count":
        return False
    parents = {link.parent_graph.table.name for attribute in scope.view.attributes for link in attribute.path}
    counted = {cue.end for cue in scope.sentence.named("count")[:1] if scope.sentence.word(cue.end - 1) == "many"}
    named = (m for name in parents for m in scope.linking.table_mentions[name] if m.quality == "full exact")
    others = (m.positions for m in named if m.start in counted and scope.sentence.word(m.end - 1).endswith("s"))
    return any(not words.overlaps(scope.support.covered) for words in others)


def _combines_total_rows(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    """Whether it works on a report's total rows together. They overlap, so each can only be looked up."""
    return scope.view.form == "totals" and len(rows.indexes) > 1 and not (rows.conditions and agg.family == "read")


_RULES = (
    _combines_total_rows,
    _misplaces_an_or,
    _lists_what_is_added_up,
    _counts_rows_for_parents,
    _ranks_sizes_for_frequency,
    _lists_something_else,
    _reads_a_row_for_a_grain,
    _mistakes_the_documents,
    _mixes_calendars,
    _groups_what_is_counted,
    _counts_for_a_verb,
    _lists_rates,
    _averages_a_total,
    _lists_dates_for_rows,
    _counts_rows_for_entities,
    _takes_a_row_for_its_group,
    _answers_who_with_a_thing,
    _joins_for_nothing,
    _drops_the_grouping,
    _ranks_rows_for_entities,
    _compares_rows_for_periods,
    _adds_up_what_is_averaged,
    _is_idle,
    _wants_a_total,
    _ranks_rows_for_totals,
    _counts_rows_for_a_measure,
    _counts_for_a_list,
)


def is_ruled_out(scope: Scope, rows: Rows, agg: Aggregation) -> bool:
    return any(rule(scope, rows, agg) for rule in _RULES)


def binding_words(scope: Scope, terms: Sequence[RowMeasure]) -> Iterator[Positions]:
    """Sets of words that mean only one thing. If any reading accounts for them, the others are dropped."""
    yield from scope.relative_periods
    yield from (quantity.positions for _, quantity in ranked_entities(scope))
    if any(counted_entities(scope, is_a_share=True)):
        yield scope.at("percent", "share")
    yield scope.named_sheet
    shares = (cue for cue in scope.sentence.named("share", "percent") if scope.sentence.word(cue.end) == "of")
    yield from (cue.positions for cue in shares if scope.at("by").since(cue.end) and cue.start <= 3)
    rates = (a for a in scope.mentioned if a.additivity == "ratio")
    yield from (m.positions for a in rates for m in scope.mentions[a][:1] if m.extent != "part" and m.how == "exact")
    yield from (formula.positions for formula in scope.formulas)
    # What is averaged in "the average booking value" is not in doubt.
    names = (
        m for a in scope.mentioned if a.measure for m in scope.mentions[a] if m.score == 1 and len(m.positions) > 1
    )
    yield from (m.positions for m in names if m.start - 1 in scope.at("average", "median") and not scope.is_outshone(m))
    yield from (term.support.anchors for term in terms if term.support and term.field.kind == "converted")
    measures = Positions.union(
        m.positions for a in scope.mentioned if a.is_numeric for m in scope.mentions[a] if m.score >= 0.7
    )
    for cue in scope.sentence.named("product", "ratio"):
        is_operator = scope.sentence.word(cue.start) in ("times", "multiplied", "divided")
        if is_operator and measures.since(cue.end) and cue.start - 1 in measures:
            yield cue.positions
