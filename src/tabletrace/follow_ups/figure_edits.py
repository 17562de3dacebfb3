"""Edits that measure another column."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from tabletrace.builtin.grammar.measure_families import measures_of
from tabletrace.builtin.grammar.measures import Measure
from tabletrace.builtin.grammar.scope import SUPERLATIVES
from tabletrace.builtin.grammar.term_families import derived_terms
from tabletrace.follow_ups.filter_edits import conditions_of
from tabletrace.follow_ups.formulas import STATISTICS, is_count, statistic_of, text_of
from tabletrace.follow_ups.fragment import FIGURE, Edit, Setting, has_cue
from tabletrace.follow_ups.outline import Cut, Match, Outline, Part, Unclear
from tabletrace.lexicon.words import union
from tabletrace.plans.parsing import function_name, parse

COUNT = Part("count", "count(*)")

_DERIVED_COST = 0.25
"""A figure worked out from several columns is a guess, where one column would do."""

FUNCTIONS = {
    "sum": "sum",
    "average": "avg",
    "median": "median",
    "deviation": "stddev_samp",
    "max": "max",
    "min": "min",
}


def statistic(function: str, operand: Part) -> Part:
    return Part(f"{STATISTICS[function]} {operand.name}", f"{function}({operand.sql})", operand.unit)


def operand_of(setting: Setting, outline: Outline) -> Part:
    """The number in each row that the outline is about."""
    formulas = setting.formulas
    if outline.figures and (plain := statistic_of(outline.figures[0])):
        return Part(formulas.name_of(plain[1]), plain[1], outline.figures[0].unit)
    parts = [] if outline.figures else [*outline.columns[::-1], *([outline.cut.by] if outline.cut else [])]
    compared = (
        node for test in outline.filters if isinstance(node := parse(test), exp.GT | exp.GTE | exp.LT | exp.LTE)
    )
    parts += [Part(formulas.name_of(text_of(node.this)), text_of(node.this)) for node in compared]
    for part in parts:
        columns = formulas.columns_in(part.sql)
        if columns and all(
            c.number and c.kind not in ("id", "year") and c.nodes.column.type != "text" for c in columns
        ):
            return part
    raise Unclear("Neither question says which column to measure.")


def measured(setting: Setting, make: Callable[[Outline], Part], outline: Outline, *, moves: bool = True) -> Outline:
    """The outline with another figure. `moves` takes it to the rows of the table that the figure is from."""
    formulas, fragment = setting.formulas, setting.fragment
    if formulas.is_contrast(outline):
        side = partial(measured, setting, make, moves=moves)
        return replace(
            outline, figures=tuple(replace(f, sql=formulas.with_values(f.sql, side)) for f in outline.figures)
        )
    figure, view = make(outline), setting.scope.view if moves else outline.view
    if not outline.figures:
        outline = outline.among_its_picks()
        if outline.start and view is not outline.view:
            return replace(_by_key(setting, outline), view=view, figures=(figure,))
        return replace(outline, view=view, figures=(figure,), cut=None, columns=(), distinct=False)
    if fragment.says("adds") and not fragment.sentence.at("by"):
        if view is not outline.view:
            raise Unclear("The two figures are from different tables.")
        return replace(outline, figures=(*outline.figures, figure), shows="both")
    cut = outline.cut
    if cut and cut.by.sql not in [key.sql for key in outline.keys]:
        cut = replace(cut, by=figure)
    havings = tuple(
        replace(h, figure=figure) if h.figure == outline.figures[0] and fragment.word("instead") else h
        for h in outline.havings
    )
    if view is not outline.view and any(having.figure != figure for having in havings):
        return measured(setting, make, outline.among_its_picks(), moves=moves)
    adds_up = is_count(figure) or (statistic_of(figure) or ("",))[0] == "sum"
    shows = (
        "both"
        if (outline.shows == "shares" and not adds_up) or (outline.shows == "labels" and not outline.limit)
        else outline.shows
    )
    summary = None if outline.summary == "count(*)" else outline.summary
    return replace(outline, view=view, figures=(figure,), cut=cut, havings=havings, shows=shows, summary=summary)


def _by_key(setting: Setting, outline: Outline) -> Outline:
    """The chosen rows of one table, as a filter on the rows of another that refers to it."""
    links = (link for a in setting.scope.view.attributes for link in a.path if link.parent_graph is outline.view.graph)
    if not (link := next(links, None)):
        raise Unclear(f"No key leads from {setting.scope.view.source} to {outline.view.source}.")
    chosen = replace(outline, cut=None, columns=(setting.formulas.column(link.parent),), distinct=False)
    return Outline(setting.scope.view, matches=(Match((setting.formulas.column(link.child),), chosen),))


def _rest_of_figure(setting: Setting, operand: Part, outline: Outline) -> Part:
    """The earlier figure, of another column."""
    old = outline.figures[0] if outline.figures else COUNT
    plain = statistic_of(old)
    if plain and plain[0] != "sum":
        return statistic(plain[0], operand)
    tree = parse(old.sql).copy()
    calls = [node for node in tree.walk() if function_name(node) in ("sum", "count")]
    if not plain and len(calls) == 2 and calls[0] == calls[1]:
        for call in calls:
            call.replace(parse(f"sum({operand.sql})").copy())
        return Part(f"share of {operand.name}", text_of(tree), old.unit)
    return statistic("avg" if has_cue(operand.name.replace("_", " "), "unsummed") else "sum", operand)


def _other_column(setting: Setting, operand: Part, outline: Outline) -> Outline:
    fragment, scope = setting.fragment, setting.scope
    if outline.figures:
        return measured(setting, partial(_rest_of_figure, setting, operand), outline)
    cut = outline.cut
    if not (
        scope.at(*SUPERLATIVES, "by")
        or fragment.says("sorts")
        or (outline.limit and not fragment.pronouns & ~fragment.word("instead") and fragment.leans_back)
    ):
        return shown(setting, operand, outline)
    columns = tuple(
        operand if cut and part.sql == cut.by.sql and not outline.start else part for part in outline.columns
    )
    return replace(outline, cut=replace(cut, by=operand) if cut else Cut(operand, True), columns=columns)


def shown(setting: Setting, column: Part, outline: Outline) -> Outline:
    """A list of rows, with another column."""
    is_added = setting.fragment.says("adds", "includes") or setting.fragment.word("with") & 3
    columns = tuple(dict.fromkeys((*outline.columns, column))) if is_added else (column,)
    is_number = all(each.nodes.column.type != "text" for each in setting.formulas.columns_in(column.sql))
    return replace(outline, columns=columns, distinct=len(columns) == 1 and not is_number)


def doubt_of_extreme(setting: Setting) -> float:
    """After groups or a ranking, "highest" more likely ranks than measures."""
    fragment, earlier = setting.fragment, setting.earlier
    ranks = earlier.keys or not earlier.figures or fragment.word("which", "who", "whos", "top", "bottom", "when")
    return 0.5 if ranks and not fragment.says("statistic") else 0.0


def _named_figures(setting: Setting, measure: Measure) -> Iterator[Edit]:
    formulas, scope, support, fragment = setting.formulas, setting.scope, measure.support, setting.fragment
    named = union(use.mention.positions for use in support.uses if use.mention and use.role != "cell") | support.named
    scores = [use.mention.score for use in support.uses if use.mention]
    is_term = any(len(field.attributes) > 1 for field in measure.fields)
    if measure.fields and not is_term and not all(setting.names(f.attributes[0]) for f in measure.fields):
        return
    said, cost = named | support.anchors or (support.covered if is_term else 0), support.cost
    cost += _DERIVED_COST * is_term
    notes = support.assumptions
    if scores and max(scores) < 0.9 and named and measure.field and not is_term:
        notes += (f"Took {fragment.quote(named)} as the column {measure.field.name}.",)
    if not said:
        return
    sql = measure.sql(measure.part.sql if measure.part else None)
    figure = Part(measure.name, formulas.adopted(sql, scope.view), measure.unit)
    cue = scope.at(measure.function) & ~named if measure.function in FUNCTIONS else -1
    if measure.function == "sum" and not measure.part:
        # Where a column is called Total, the word does both jobs in "total sales".
        cue = scope.at("sum", "count") & (~named if named.bit_count() < 2 else -1)
        # In "how many were for 5 nights", the nights are not what is counted.
        if not cue & scope.at("sum") and cue << 1 & ~cue & ~named & (scope.at("asks") | fragment.word("for", "with")):
            return
    if measure.function in ("max", "min"):
        cue, cost = support.anchors, cost + doubt_of_extreme(setting)
    if measure.function == "distinct" and not measure.part:
        links = fragment.linking.cells.get(measure.fields[0].attributes[0].profile.nodes, ())
        if any(link.extent == "whole" and link.positions << 1 & named & ~link.positions for link in links):
            return  # In "the Web channel", the column only says where its value is.
        cue, said = scope.at("count", "distinct", *SUPERLATIVES), said | scope.at("count")
        cost += 0.1 if not scope.at("count", "distinct") else -0.1
        cost += 0.6 * any(formulas.part(measure.fields[0], scope.view).sql == key.sql for key in setting.earlier.keys)
    if cue and (setting.earlier.figures or cue != fragment.says("figures") & cue or not setting.earlier.limit):
        takes = said | (cue if measure.function in ("sum", "average", "median") and not measure.part else 0)
        plain = statistic_of(setting.earlier.figures[0]) if setting.earlier.figures else None
        if (
            measure.part
            and not measure.fields
            and plain
            and plain[0] == "sum"
            and not fragment.tables | fragment.word("those", "them")
        ):
            # After a total, "what share of that" is of the total, and not of its rows.
            part = formulas.adopted(measure.part.sql, scope.view)
            share = f"100 * coalesce(sum({plain[1]}) FILTER (WHERE {part}), 0) / sum({plain[1]})"
            figure = Part("share", text_of(parse(share)), "%")
        yield Edit(FIGURE, takes, partial(measured, setting, lambda _: figure), cost, support.covered, notes)


def figures(setting: Setting) -> Iterator[Edit]:
    """ "average quantity", "how many different customers", "what share of those were late"."""
    scope = setting.scope
    parts = [condition for condition in conditions_of(scope) if condition.is_plain]
    for measure in measures_of(scope, derived_terms(scope), parts):
        if measure.fields or measure.part:
            yield from _named_figures(setting, measure)


def columns(setting: Setting) -> Iterator[Edit]:
    """ "and the quantity?": another column, under the earlier statistic."""
    scope, fragment = setting.scope, setting.fragment
    fields = [(a.number, scope.use("measured", a.number)) for a in scope.mentioned if a.number and a.is_numeric]
    fields = [(field, use) for field, use in fields if setting.names(field.attributes[0])]
    terms = [(term.field, term.support) for term in derived_terms(scope) if term.support]
    for field, support in (*fields, *terms):
        attribute, said = field.attributes[0], support.named or support.covered
        if attribute.kind in ("id", "year", "flag") or (field.is_repeated and setting.earlier.figures) or not said:
            continue
        notes = support.assumptions
        if len(field.attributes) == 1 and scope.score(attribute) < 0.9:
            notes += (f"Took {fragment.quote(said)} as the column {field.name}.",)
        cost = (
            support.cost
            + 0.1
            + 0.3 * bool(said & scope.at("sum"))
            + _DERIVED_COST * (len(field.attributes) > 1)
            + 0.25 * (attribute.kind == "level" and bool(scope.at("by")))
        )
        cost += 0.3 * bool(
            scope.at("by") and setting.earlier.figures and not setting.earlier.cut and not scope.at(*SUPERLATIVES)
        )
        apply = partial(_other_column, setting, setting.formulas.part(field, scope.view))
        covers = support.covered | (0 if setting.earlier.figures else fragment.says("figures", "sorts"))
        yield Edit(FIGURE, said, apply, cost, covers | fragment.says("sorts") * bool(setting.earlier.cut), notes)


def durations(setting: Setting) -> Iterator[Edit]:
    """ "how long did they take on average?", where one column holds a length of time."""
    scope = setting.scope
    said = setting.fragment.word("long") & setting.fragment.word("how") << 1
    lasting = [a for a in scope.own if a.is_numeric and (a.kind == "time" or "lasting" in a.profile.roles)]
    if said and len(lasting) == 1:
        operand = setting.formulas.column(lasting[0].profile)
        notes = (f'Took "how long" as the column {operand.name}.',)
        yield Edit(FIGURE, said, partial(_other_column, setting, operand), 0.35, assumptions=notes)
        for name, function in FUNCTIONS.items():
            if cue := scope.at(name):
                apply = partial(measured, setting, partial(_just, statistic(function, operand)))
                yield Edit(FIGURE, said | cue, apply, 0.3, assumptions=notes)


def _just(figure: Part, _: Outline) -> Part:
    return figure
