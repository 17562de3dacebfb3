"""Edits that show something else of the same rows or groups."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from tabletrace.builtin.grammar.scope import SUPERLATIVES
from tabletrace.follow_ups.figure_edits import operand_of, shown
from tabletrace.follow_ups.formulas import attribute_in, is_count, statistic_of, text_of
from tabletrace.follow_ups.fragment import SHOW, Edit, Setting
from tabletrace.follow_ups.outline import Cut, Outline, Part, Unclear
from tabletrace.plans.parsing import parse


def label_of(setting: Setting, outline: Outline) -> Part:
    own = [attribute for attribute in outline.view.attributes if not attribute.path]
    unique = [a for a in own if a.profile.unique and (a.is_label or a.kind in ("id", "code"))]
    best = next((a for a in (*(a for a in unique if a.is_label), *unique, *own) if a in unique or a.is_label), own[0])
    return setting.formulas.column(best.profile)


def _listed(setting: Setting, column: Part | None, outline: Outline) -> Outline:
    """The rows or groups behind a figure."""
    if outline.keys:
        if not outline.summary and column is None:
            return replace(outline, shows="labels")
        if column is None or column.sql in [key.sql for key in outline.keys]:
            extreme = outline.summary and outline.summary[:3] in ("max", "min")
            cut = (
                Cut(outline.figures[0], outline.summary[:3] == "max", 1) if extreme and outline.summary else outline.cut
            )
            return replace(outline, shows="labels", summary=None, cut=cut)
        if not outline.picks:
            raise Unclear("The earlier answer has no rows to look up.")
        outline = outline.among_its_picks()
        return replace(outline, keys=(), figures=(), cut=None, columns=(column,), distinct=True)
    if not outline.figures or setting.formulas.is_contrast(outline):
        raise Unclear("The earlier answer has no rows behind it to list.")
    figure = outline.figures[0]
    plain, distinct = statistic_of(figure), parse(figure.sql).find(exp.Distinct)
    if not (plain or is_count(figure)):
        raise Unclear("The earlier figure is not of one set of rows.")
    cut = Cut(operand_of(setting, outline), plain[0] == "max", 1) if plain and plain[0] in ("max", "min") else None
    if column is None and distinct:
        sql = text_of(distinct.expressions[0])
        column = Part(setting.formulas.name_of(sql), sql)
    return replace(outline, figures=(), cut=cut, columns=(column or label_of(setting, outline),), distinct=True)


def _with_figures(setting: Setting, outline: Outline) -> Outline:
    is_added = setting.fragment.word("with") or setting.fragment.says("adds", "includes")
    if outline.keys:
        return replace(outline, shows="figures" if outline.limit == 1 and not is_added else "both", summary=None)
    if outline.figures:
        return outline
    return shown(setting, outline.cut.by if outline.cut else operand_of(setting, outline), outline)


def displays(setting: Setting) -> Iterator[Edit]:
    """ "which ones?", "who was that?", "how much was it?", "with the amounts"."""
    scope, fragment, earlier = setting.scope, setting.fragment, setting.earlier
    if (
        (
            said := fragment.says("lists")
            | fragment.word("when", "where", *["what"] * (earlier.picks and bool(fragment.pronouns)))
        )
        and earlier.figures
        and not scope.at(*SUPERLATIVES)
    ):
        if fragment.says("lists") & ~fragment.linking.named and not scope.at("sum", "average", "median", "count"):
            yield Edit(SHOW, said, partial(_listed, setting, None), -0.05, fragment.says("every"))
        for attribute in (a for a in scope.mentioned if setting.names(a) and attribute_in(earlier.view, a.profile)):
            use = scope.use("read", attribute.value)
            apply = partial(_listed, setting, setting.formulas.column(attribute.profile))
            is_odd = (attribute.is_numeric and attribute.kind != "id") or bool(earlier.keys and not fragment.pronouns)
            yield Edit(SHOW, said | use.named, apply, use.cost - 0.05 + 0.5 * is_odd, use.covered)
    said = fragment.says("figures") | scope.at("with_figures")
    if earlier.limit == 1 and earlier.figures and is_count(earlier.figures[0]):
        said |= scope.at("count")
    if said:
        is_hidden = earlier.shows == "labels" or not earlier.figures
        yield Edit(SHOW, said, partial(_with_figures, setting), -0.1 if is_hidden else 0.0, fragment.says("includes"))
