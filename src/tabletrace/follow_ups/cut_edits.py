"""Edits that rank, cut or sort."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.scope import SUPERLATIVES
from tabletrace.follow_ups.display_edits import label_of
from tabletrace.follow_ups.figure_edits import operand_of
from tabletrace.follow_ups.formulas import is_count
from tabletrace.follow_ups.fragment import CUT, Edit, Setting
from tabletrace.follow_ups.outline import Cut, Outline, Part, Unclear
from tabletrace.lexicon.words import union

_DOWNWARD = ("slowest", "oldest", "eldest", "riskiest", "hardest", "toughest")


def _descending(setting: Setting, by: Part, word: str, cue: str) -> bool:
    columns = setting.formulas.columns_in(by.sql)
    is_date = any(column.date for column in columns) and not is_count(by)
    if word in ("best", "worst"):
        return (word == "best") != any("bad" in column.roles for column in columns)
    if cue == "extreme":
        is_inverse = is_date or any("speed" in column.roles for column in columns)
        return (word in _DOWNWARD) != is_inverse
    return cue in ("max", "last", "more")


def _ranked(setting: Setting, word: str, cue: str, limit: int | None, offset: int, outline: Outline) -> Outline:
    fragment, earlier, formulas = setting.fragment, setting.earlier, setting.formulas
    if formulas.is_contrast(outline):
        raise Unclear("A comparison of two figures cannot be ranked.")
    asks_which = bool(fragment.word("which", "who", "whos", "whose", "when", "where"))
    if outline.figures and not outline.keys:
        by = operand_of(setting, outline)
        outline = replace(outline, figures=(), cut=Cut(by, True), columns=(label_of(setting, outline),))
    old = outline.cut
    if outline.figures:
        by = old.by if old and old.by.sql not in [key.sql for key in outline.keys] else outline.figures[0]
    else:
        by = old.by if old else operand_of(setting, outline)
    if cue in ("first", "last") and not (old and (limit or offset) and word in ("first", "last")):
        by = _in_time(setting, outline)
    descending = _descending(setting, by, word, cue)
    if old and (cue == "same" or (word in ("first", "last") and by == old.by and not _is_a_date(setting, by))):
        descending = old.descending != (word == "last")
    elif old and cue == "reverse":
        descending = not old.descending
    elif (
        old
        and word == "top"
        and earlier.cut
        and fragment.says("narrows")
        and "bottom" not in fragment.earlier_text.lower()
    ):
        # Of the five cheapest, "just the top 3" are the three cheapest.
        descending = old.descending
    elif cue in ("same", "reverse"):
        descending = cue == "same"
    is_one = offset or fragment.word("one") or (asks_which and not fragment.word("are", "were", "ones"))
    limit = limit or (1 if is_one or not outline.limit else outline.limit)
    is_reversal = old and old.offset and descending != old.descending and not offset and cue == "reverse"
    cut = Cut(by, descending, limit, old.offset if old and is_reversal else offset)
    shows = outline.shows
    if asks_which and not setting.scope.at("with_figures"):
        shows = "labels"
    elif not earlier.keys and outline.keys:
        shows = "labels" if limit == 1 else "both"
    return replace(outline, cut=cut, shows=shows if outline.figures else "both", summary=None)


def _is_a_date(setting: Setting, part: Part) -> bool:
    return not is_count(part) and any(column.date for column in setting.formulas.columns_in(part.sql))


def _in_time(setting: Setting, outline: Outline) -> Part:
    parts = [*([outline.cut.by] if outline.cut else []), *outline.keys]
    dates = [] if outline.figures else [setting.formulas.column(a.profile) for a in setting.scope.dates]
    if found := next((part for part in (*parts, *dates) if _is_a_date(setting, part)), None):
        return found
    raise Unclear("The earlier answer has no order in time.")


def cuts(setting: Setting) -> Iterator[Edit]:
    """ "top 3 of those", "and the lowest?", "who came second?", "make it 10"."""
    scope, fragment, earlier = setting.scope, setting.fragment, setting.earlier
    sentence, quantities = scope.sentence, scope.linking.quantities
    bounded = union(bound.positions for bound in fragment.bounds if bound.cue or bound.upper)
    free = [q for q in quantities if not q.positions & (fragment.periods | bounded)]
    places: list[tuple[int | None, int, int]] = [(int(q.value), 0, q.positions) for q in free if q.is_count]
    places += [(1, int(q.value) - 1, q.positions) for q in free if q.form == "ordinal" and q.value > 1]
    ends = [cue for cue in sentence.named(*SUPERLATIVES, "first", "last") if not cue.positions & fragment.periods]
    words = [(sentence.word(cue.start), cue.name, cue.positions) for cue in ends]
    words += [("", "reverse", phrase) for phrase in fragment.phrases("reverse") if earlier.cut]
    covers = fragment.word(
        "place", "position", "spot", "ranked", "ranks", "rank", "performing", "performers", "performer"
    )
    for word, cue, said in words:
        # In "top 3 by lowest price" the later word sets the direction.
        kin = union(p for w, c, p in words if (c == cue or w == "top") and p < said)
        yield from (
            Edit(CUT, said | more, partial(_ranked, setting, word, cue, limit, offset), 0.15, covers | kin)
            for limit, offset, more in [(None, int(word == "runner"), 0), *places]
            if not more & said and word != "runner"
        )
    if earlier.cut or earlier.keys:
        for limit, offset, said in places:
            if earlier.limit or offset:
                yield Edit(CUT, said, partial(_ranked, setting, "", "same", limit, offset), 0.2, covers)
        if said := fragment.word("runner") * 3 & sentence.everything:
            yield Edit(CUT, said, partial(_ranked, setting, "", "same", 1, 1), 0.1, covers)
    if earlier.cut and earlier.limit and (said := fragment.says("later") & ~fragment.periods):
        offset = earlier.cut.offset + earlier.limit
        for limit, _, more in [(earlier.limit, 0, 0), *(place for place in places if not place[1])]:
            apply = partial(_ranked, setting, "", "same", limit, offset)
            yield Edit(CUT, said | more, apply, 0.1, covers | scope.at(*SUPERLATIVES))


def _sorted(setting: Setting, descending: bool, outline: Outline) -> Outline:
    if outline.figures and not outline.keys:
        raise Unclear("The earlier answer is one figure.")
    by = outline.figures[0] if outline.figures else outline.cut.by if outline.cut else operand_of(setting, outline)
    is_kept = outline.cut is not None and (outline.cut.by.sql, outline.cut.descending) == (by.sql, descending)
    return outline if is_kept else replace(outline.among_its_picks(), cut=Cut(by, descending))


def orders(setting: Setting) -> Iterator[Edit]:
    """ "sort that from high to low"."""
    fragment = setting.fragment
    if said := fragment.says("sorts", "upward", "downward"):
        yield Edit(CUT, said, partial(_sorted, setting, not fragment.says("upward")), 0.1, setting.scope.at("between"))
