"""Edits that name no column: another statistic of the same one, or a count."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from tabletrace.builtin.grammar.scope import SUPERLATIVES
from tabletrace.follow_ups.figure_edits import COUNT, FUNCTIONS, doubt_of_extreme, measured, operand_of, statistic
from tabletrace.follow_ups.formulas import GROUP_FIGURE, is_count, statistic_of
from tabletrace.follow_ups.fragment import FIGURE, SHOW, Edit, Setting
from tabletrace.follow_ups.outline import Outline, Part, Unclear
from tabletrace.lexicon.words import union


def _summed_up(summary: str, outline: Outline) -> Outline:
    if not outline.keys:
        raise Unclear("The earlier answer has no groups.")
    return replace(outline, summary=summary, shows="both", cut=outline.cut if outline.limit else None)


def statistics(setting: Setting) -> Iterator[Edit]:
    """ "and the average?": another statistic of the same column, or one over the earlier groups."""
    scope, fragment, earlier = setting.scope, setting.fragment, setting.earlier
    for name, function in FUNCTIONS.items():
        if not (cue := scope.at(name) & ~(fragment.says("figures") & scope.at("sum") & ~fragment.word("totals"))):
            continue

        def make(outline: Outline, function: str = function) -> Part:
            return statistic(function, operand_of(setting, outline))

        is_extreme = name in ("max", "min")
        covers = fragment.says("statistic")
        yield Edit(
            FIGURE,
            cue,
            partial(measured, setting, make, moves=False),
            0.1 + is_extreme * doubt_of_extreme(setting),
            covers,
        )
        if earlier.keys and not is_extreme and not fragment.word("instead"):
            is_same = is_count(earlier.figures[0]) or (statistic_of(earlier.figures[0]) or ("",))[0] == function
            is_over = bool(
                fragment.says("among") & ~fragment.word("their", "its")
                or fragment.word("combined", "together", "across")
            )
            if name == "sum" and not (is_same or is_count(earlier.figures[0])):
                continue
            cost = (
                -0.1
                if is_over or (is_same and name == "sum") or (setting.keyed and not is_same)
                else 0.1
                if is_same
                else 0.45
            )
            yield Edit(
                SHOW,
                cue,
                partial(_summed_up, f"{function}({GROUP_FIGURE})"),
                cost + 0.5 * (earlier.limit == 1),
                setting.keyed | setting.measured | scope.at("by"),
            )


def _count_rows(setting: Setting, outline: Outline) -> Outline:
    if setting.fragment.tables or not (outline.figures or outline.distinct):
        return measured(setting, lambda _: COUNT, outline, moves=bool(setting.fragment.tables))
    if outline.distinct and len(outline.columns) == 1:
        listed = outline.columns[0]
        return measured(
            setting, lambda _: Part(f"distinct {listed.name}", f"count(DISTINCT {listed.sql})"), outline, moves=False
        )
    return measured(setting, lambda _: COUNT, outline, moves=False)


def counts(setting: Setting) -> Iterator[Edit]:
    """ "how many of those?", "by number of orders"."""
    scope, fragment, earlier = setting.scope, setting.fragment, setting.earlier
    cue, table = scope.at("count"), scope.table_mention
    own = table.positions if table and table.extent != "part" else 0
    ids = union(
        fragment.naming(a.profile)
        for a in scope.own
        if a.profile.unique and not a.day and a.kind in ("id", "code", "rank", "name")
    )
    nouns = own | ids
    if not cue and nouns and scope.at(*SUPERLATIVES) << 1 & nouns and fragment.word("most", "fewest", "least"):
        yield Edit(FIGURE, nouns, partial(_count_rows, setting), 0.1)
    if not cue:
        return
    keyed = setting.keyed
    # The thing counted may go by any name that no column has: "how many sales was that?"
    after = 1 << cue.bit_length() & scope.sentence.everything & ~fragment.telling & ~fragment.linking.named
    noun = after if after & fragment.echoes else 0
    is_other_table = bool(fragment.tables & ~own & ~keyed & (cue << 1 | cue << 2))
    if scope.view is earlier.view or own:
        cost = 0.15 + 0.6 * is_other_table - 0.2 * bool(nouns & ~keyed)
        yield Edit(
            FIGURE,
            cue | nouns & ~keyed,
            partial(_count_rows, setting),
            cost,
            noun | scope.at("sum") | fragment.says("figures"),
        )
    is_bare = not (nouns | noun) & ~keyed and not fragment.word("each", "per", "instead", "by", "count")
    if earlier.keys and earlier.limit != 1 and (keyed or is_bare):
        cost = 0.0 if keyed or earlier.havings or fragment.pronouns or fragment.bounds else 0.3
        yield Edit(SHOW, cue, partial(_summed_up, "count(*)"), cost - 0.1, keyed | scope.at("distinct", "sum"))
    if (
        earlier.figures
        and not earlier.keys
        and (is_count(earlier.figures[0]) or "how many" in fragment.earlier_text.lower())
    ):
        # The earlier question said "how many" too, perhaps of units or of different customers.
        yield Edit(FIGURE, cue, lambda outline: outline, 0.0)
