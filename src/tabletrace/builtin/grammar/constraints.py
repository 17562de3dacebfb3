"""Readings that go against a question's own words, and so are never ranked."""

from collections.abc import Iterator, Sequence

from tabletrace.builtin.grammar.finishes.finish import Finish
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.term import Term
from tabletrace.tables.words import union

_MONEY = frozenset({"revenue", "turnover", "income", "takings", "profit", "spend", "spending", "money", "cost"})
"""Words that are never a name for rows, as "sales" and "expenses" can be."""
_PERIODS = ("hour", "day", "week", "month", "quarter", "year")


def _is_idle(_: Scope, rows: Rows, finish: Finish) -> bool:
    """Whether the finish only hands back or groups by the one value that a condition named, or adds up one row."""
    if finish.family == "measure" and finish.shape in ("sum", "average", "min", "max", "median"):
        return (
            any(
                c.attribute.profile.unique and not c.attribute.path and c.kind in ("cell", "equal")
                for c in rows.conditions
            )
            and len(rows.indexes) == 1
        )
    if finish.family not in ("read", "breakdown", "top", "having", "two levels") or finish.shape in (
        "read part",
        "whole row",
        "read term",
    ):
        return False
    if rows.move and not rows.move.cut:
        return False
    return any(
        c.attribute is finish.subject
        and c.sql.startswith(f"{c.attribute.sql} = ")
        and c.kind in ("cell", "equal")
        and not c.support.assumptions
        for c in rows.conditions
    )


def _wants_a_total(scope: Scope, rows: Rows, finish: Finish) -> bool:
    """Whether it looks for one row that has what only several together could, as in "did Lyon sell over 1,000"."""
    if finish.shape != "exists any" or scope.at("positive", "one_row") or rows.frame.sampled:
        return False
    compared = [c for c in rows.conditions if c.kind == "compared"]
    if compared and scope.grounding.total_words and rows.frame.is_long:
        return True
    unreached = [c for c in compared if " >" in c.sql and not c.mask.any()]
    others = [condition for condition in rows.conditions if condition not in unreached]
    return bool(unreached and others) and all(condition.mask.sum() > 5 for condition in others)


def _ranks_rows_for_totals(scope: Scope, rows: Rows, finish: Finish) -> bool:
    """Whether it takes the best single row where "the highest total sales" asks to add up first."""
    move, subject = rows.move, finish.subject
    if not (move and move.field and subject and rows.frame.is_long and finish.family in ("read", "claim")):
        return False
    is_of_entities = any(a.is_label and a.profile.unique and a.kind != "code" for a in scope.own)
    is_asked_for = subject.profile.unique and not subject.path and scope.score(subject) >= 0.5
    says_total = scope.grounding.total_words & (move.support.named | move.support.named >> 1)
    return bool(says_total) and not (is_of_entities or is_asked_for or subject in move.field.attributes)


def _counted_figure(scope: Scope) -> int:
    """The words after "how many" or "percent of", where they name an amount and not the rows."""
    sentence = scope.sentence
    cue = next(iter(sentence.named("count", "percent", "share")), None)
    if not cue or (sentence.word(cue.end - 1) not in ("many", "of") and sentence.word(cue.end) != "of"):
        return 0
    at = cue.end
    while sentence.word(at) in ("of", "the", "our", "all", "total"):
        at += 1
    if cue.name != "count" and sentence.word(at) in _MONEY:
        return 0 if sentence.word(at + 1).endswith("s") and not sentence.cued >> (at + 1) & 1 else 1 << at
    for attribute in (a for a in scope.mentioned if a.kind in ("count", "level") and not a.is_repeated):
        for mention in (m for m in scope.mentions[attribute] if m.start == at and m.score >= 0.7):
            is_plural = sentence.word(mention.end - 1).endswith("s") and not mention.positions & scope.at(*_PERIODS)
            is_its_header = mention.quality == "full exact" and attribute.name.lower().endswith("s")
            if is_plural and (is_its_header or (scope.frame.is_series and mention.extent != "part")):
                return mention.positions
    return 0


def _counts_rows_for_a_figure(scope: Scope, rows: Rows, finish: Finish) -> bool:
    """Whether it counts rows, where "how many signups" or "percent of revenue" names something to add up."""
    if not (finish.shape.endswith("count") and (asked := _counted_figure(scope))):
        return False
    tested = union(c.support.covered for c in rows.conditions if c.kind not in ("sign", "filled"))
    return not asked & (tested | finish.support.named | (rows.move.support.covered if rows.move else 0))


def _counts_for_a_list(scope: Scope, _: Rows, finish: Finish) -> bool:
    """Whether it answers "what are the distinct outcomes" with their number."""
    texts = scope.sentence.texts
    wants_a_list = texts[0] in ("list", "which", "name", "who") or texts[:2] == ["what", "are"]
    return finish.shape == "distinct" and wants_a_list and not scope.at("count", "sum")


_RULES = (_is_idle, _wants_a_total, _ranks_rows_for_totals, _counts_rows_for_a_figure, _counts_for_a_list)


def is_ruled_out(scope: Scope, rows: Rows, finish: Finish) -> bool:
    return any(rule(scope, rows, finish) for rule in _RULES)


def binding_words(scope: Scope, terms: Sequence[Term]) -> Iterator[int]:
    """Sets of words that mean only one thing. If any reading accounts for them, the others are dropped."""
    yield from (formula.positions for formula in scope.formulas)
    yield from (term.support.anchors for term in terms if term.support and term.field.kind == "converted")
    figures = union(m.positions for a in scope.mentioned if a.is_numeric for m in scope.mentions[a] if m.score >= 0.7)
    for cue in scope.sentence.named("product", "ratio"):
        is_operator = scope.sentence.word(cue.start) in ("times", "multiplied", "divided")
        if is_operator and figures >> cue.end and figures << 1 >> cue.start & 1:
            yield cue.positions
