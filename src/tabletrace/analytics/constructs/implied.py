"""The figure of a question in which no word names one."""

import re

from tabletrace.analytics.constructs.edits import plain
from tabletrace.analytics.constructs.statistics import take_statistic
from tabletrace.analytics.counting import (
    count_of,
    figure_of,
    is_money,
    main_amount,
)
from tabletrace.analytics.fields import reaches
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import phrases, stems_of
from tabletrace.analytics.parse import HEADS, MODIFIERS, RANKING, SPREADS, Parse, Placed, Unfit
from tabletrace.lexicon.words import stems
from tabletrace.query.analyses.describing import figure_name
from tabletrace.query.analyses.tree import (
    Aggregate,
    Defined,
    Field,
)


def has_a_bare_sign(parse: Parse) -> bool:
    """As in "closed won $ ytd"."""
    return bool(re.search(r"[$€£](?! ?[\d.])", parse.links.sentence.text))


def imply_figure(parse: Parse) -> None:
    """Where no word names a figure: that of the earlier question, a limit's, or the obvious one."""
    outline, models = parse.outline, parse.outline.declared.models
    if parse.earlier:
        is_a_pair = len(parse.earlier.figures) == 2 and not parse.all("period", "before", "why")
        is_anew = parse.all("why", "before", "versus", "growth", "change") and not is_a_pair
        figures = dict.fromkeys(plain(each) if is_anew else each for each in parse.earlier.figures)
        parse.figures = [Placed(each) for each in figures]
        return
    if of := next((each.of for each in parse.limits if each.of and each.of.kind in HEADS), None):
        parse.figures.append(Placed(figure_of(parse, of), of.positions))
        return
    if _of_a_dimension(parse):
        return
    own = [m for m in parse.all("value", "time", "dimension") if models[m.options[0].model].measures]
    is_spread = bool(own) and parse.word(own[0].end) in SPREADS
    is_plural = bool(own) and own[0].kind != "dimension" and parse.text(own[0]).endswith("s")
    counted = (parse.after(cue.end, ("value",)) for cue in parse.all("count"))
    if kin := next((each for each in counted if each and each not in own and parse.text(each).endswith("s")), None):
        # "How many nurses", where that is a role of the staff.
        parse.cost += 0.3
        parse.figures.append(Placed(count_of(outline, parse.choose([(each.cost, each.model) for each in kin.options]))))
        return
    if has_a_bare_sign(parse) or parse.all("money"):
        _amount_of_a_value(parse)
        return
    if own and (is_plural or is_spread or parse.all("count", "share", "rate", "most", "least")):
        model = parse.choose([(each.cost, each.model) for each in own[0].options if models[each.model].measures])
        parse.cost += 0.3
        counts = [Defined(name) for name in outline.simple.get(model, ()) if outline.kind(Defined(name)) == "count"]
        whole = count_of(outline, model)
        is_the_only = len(counts) == 1 and whole not in counts and outline.is_usual(counts[0].metric)
        parse.figures.append(Placed(counts[0] if is_the_only else whole))
        return
    _main_amount(parse)


def _of_a_dimension(parse: Parse) -> bool:
    """ "how many cities", "average age", "how many bedrooms", "which depot has the most doors"."""
    for cue in parse.all("count"):
        counted = parse.after(cue.end, ("dimension",), ("distinct",))
        if (
            counted
            and counted.cost < 0.1
            and parse.kind_of(counted) == "text"
            and _is_its_head(parse, counted)
            and parse.text(counted).endswith("s")
        ):
            others = [each.options[0].model for each in parse.all("value", "entity")]
            options = [e for e in counted.options if all(parse.outline.paths_to(e.model, other) for other in others)]
            option = parse.choose([(each.cost + 0.15 * _is_a_role(parse, each.model), each) for each in options])
            parse.take(counted)
            figure = Aggregate(option.model, "count_distinct", Field(option.model, option.name))
            parse.figures.append(Placed(figure, counted.positions))
            return True
    for mention in filter(parse.is_a_number, parse.all("dimension")):
        is_totalled = parse.before(mention.start, ("count", "sum", "most", "least"), MODIFIERS)
        if parse.lead(mention.start) != "by" or parse.all(*RANKING):
            function, percentile = take_statistic(parse, mention.start)
            is_a_metric = any(
                e.kind == "metric" and e.positions == mention.positions and e.cost < 0.3 for e in parse.links.mentions
            )
            if function or (is_totalled and parse.text(mention).endswith("s") and not is_a_metric):
                option = parse.choose(
                    [(each.cost + 0.15 * _is_a_role(parse, each.model), each) for each in mention.options]
                )
                parse.take(mention)
                figure = Aggregate(option.model, function or "sum", Field(option.model, option.name), percentile)
                parse.figures.append(Placed(figure, mention.positions))
                return True
    return False


def _is_its_head(parse: Parse, dimension: Mention) -> bool:
    """Whether it has the last word of the name: "transactions" are not transaction types."""
    return stems(dimension.options[0].name)[-1] not in set(dimension.options[0].missing) - stems_of("naming")


def _is_a_role(parse: Parse, model: str) -> bool:
    roles = parse.links.catalog.roles[parse.outline.declared.models[model].table or model]
    return model != roles[0]


def _amount_of_a_value(parse: Parse) -> None:
    """ "Closed won in dollars" is the sum of money whose own filter keeps that value."""
    outline = parse.outline
    said = {(each.name, value) for mention in parse.all("value") for each in mention.options for value in each.values}

    def keeps(metric: str) -> bool:
        tests = (each for each in outline.tests_of(metric) if each.values and not each.is_denied)
        return any((name, value) in said for each in tests for name in each.names for value in each.values or ())

    metrics = (Defined(name) for names in outline.simple.values() for name in names if keeps(name))
    parse.cost += 0.2
    parse.figures.append(
        Placed(parse.choose([(0, e) for e in metrics if outline.kind(e) == "sum" and is_money(parse, e)]))
    )


def _main_amount(parse: Parse) -> None:
    """ "Our top customers" and "what did Acme spend?" go by the first amount of money that reaches them."""
    outline, named = parse.outline, parse.all("entity", "dimension", "value")
    is_spent = any(
        (text,) in phrases("spending") and not text.startswith("cost") for text in parse.links.sentence.texts
    )
    is_ranked = parse.all("best", "worst", "most", "fastest") and (named or parse.all("grain"))
    if not (is_ranked or (is_spent and named and parse.word(parse.links.frame.opening) in ("how", "what", ""))):
        raise Unfit
    reaching = [model for model in outline.simple if all(reaches(parse, model, each) for each in named)]
    counts = (count_of(outline, model) for model in reaching if outline.declared.models[model].time)
    if any(parse.text(each) in ("busiest", "quietest") for each in parse.all("most", "least")) and (
        count := next((e for e in counts if isinstance(e, Defined)), None)
    ):
        parse.cost += 0.4
        parse.assumptions.append(f"Went by {figure_name(count, outline)}, since the question names no metric.")
        parse.figures.append(Placed(count))
        return
    if not (main := main_amount(parse, reaching)):
        raise Unfit
    parse.cost += 0.3 if is_spent else 0.5
    parse.assumptions.append(f"Went by {figure_name(main, outline)}, since the question names no metric.")
    words = parse.links.catalog.words_of[Entry("metric", "", getattr(main, "metric", ""))]
    is_plain = is_spent or {"top", "best", "biggest", "largest"} & set(parse.links.sentence.texts)
    is_the_only = (
        is_spent and sum(is_money(parse, Defined(name)) for model in reaching for name in outline.simple[model]) == 1
    )
    if not is_the_only and (words.isdisjoint({"revenu", "sale"}) or not is_plain or (is_spent and parse.says("we"))):
        parse.doubts.append("The question does not say which metric to go by.")
    parse.figures.append(Placed(main))
