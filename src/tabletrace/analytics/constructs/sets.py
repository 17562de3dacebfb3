"""Entities chosen by what they did: "customers who bought in 2025 but not in 2026", "reps with over 50 orders".

They are counted, listed, or given as a share. Each clause is a threshold on a figure of the entity.
"""

from dataclasses import replace

from tabletrace.analytics.constructs.clauses import Clause, clauses_of, model_of
from tabletrace.analytics.constructs.filters import note_period, predicates_of
from tabletrace.analytics.constructs.limits import threshold_of
from tabletrace.analytics.counting import count_of, figure_of, main_amount, usual_activity
from tabletrace.analytics.fields import field_for, reaches
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.analytics.parse import CHANGES, HEADS, RANKING, Parse, Placed, Unfit
from tabletrace.query.analyses.describing import figure_name
from tabletrace.query.analyses.tree import (
    ALL_TIME,
    Calculation,
    Defined,
    During,
    Elapsed,
    Field,
    Figure,
    Lasts,
    Predicate,
    Summary,
    Threshold,
    scoped,
)

_BEFORE_A_SUBJECT = ("value", "distinct", "period", "not", "repeat", "first", "now")


def find_set(parse: Parse) -> None:
    subject = parse.first("entity", "dimension", "grain")
    if subject is None or parse.all(*RANKING, "why") or any(each.start < subject.start for each in parse.all(*HEADS)):
        return
    if subject.kind != "entity" and not parse.word(subject.end - 1).endswith("s") and not parse.says("which"):
        return
    is_a_modifier = (
        subject.kind == "dimension"
        and any(each.start == subject.end for each in parse.all("entity", "metric"))
        and not parse.text(subject).endswith("s")
    )
    if is_a_modifier or (subject.kind == "grain" and parse.word(subject.end) in ("between", "from", "to", "until")):
        return
    if subject.kind == "grain" and parse.all("average", "median", "percentile") and parse.all("time"):
        return
    is_an_amount = subject.kind == "dimension" and (parse.kind_of(subject) != "text" or subject.cost > 0.25)
    if is_an_amount or parse.lead(subject.start) in ("by", "per", "each"):
        return
    cue = _cue(parse, subject)
    if parse.all("versus", "before", *CHANGES, "over", "under", "at_least") and not parse.all("retention"):
        if cue and cue.kind == "count" and cue.start < subject.start and parse.all(*HEADS):
            parse.take(cue)
            parse.counted = subject
        return
    clauses = clauses_of(parse, subject)
    is_listed = (
        any(each.is_denied or each.limit for each in clauses)
        or parse.says("which", "who", "list")
        or parse.wants == "names"
    )
    if not cue and len(clauses) == 1 and clauses[0].activity and not (clauses[0].limit or clauses[0].is_denied):
        # "List the reps with their revenue" is a breakdown.
        said = parse.between(subject.end, clauses[0].activity.start)
        is_listed = is_listed and not {"their", "its", "by", "and"} & set(said)
    if not any(_is_of_others(parse, subject, each) for each in clauses) or not (cue or is_listed):
        return
    _check_subject(parse, subject, cue, clauses)
    parse.take(subject, cue, *parse.all("distinct", "again", "count", "times", "repeat", "first", "retention"))
    _as_groups(
        parse, subject, cue, _thresholds(parse, subject, clauses), 1 + (len(clauses) > 1 and clauses[0].is_first)
    )


def _check_subject(parse: Parse, subject: Mention, cue: Mention | None, clauses: list[Clause]) -> None:
    """Only people come back, and "how many handsets did we sell" asks for units, not for the models in a catalogue."""
    if subject.kind != "entity" or not cue:
        return
    option = subject.options[0]
    words = parse.links.catalog.words_of[Entry("entity", option.model, option.name)]
    if words & (stems_of("clients") | stems_of("workers") | stems_of("persons")):
        return
    sold = (
        each.named for each in clauses if each.named and each.named.kind in HEADS and not (each.limit or each.is_denied)
    )
    is_of_units = len(clauses) == 1 and any(_is_of_units(parse, each, subject) for each in sold)
    if (cue.kind == "retention" and "return" in parse.text(cue)) or (is_of_units and not parse.all("distinct")):
        parse.cost += 0.6
        parse.doubts.append(f"This counts the different {parse.text(subject)}, where the question may mean units.")


def _is_of_units(parse: Parse, metric: Mention, subject: Mention) -> bool:
    words = parse.links.catalog.words_of[Entry(metric.kind, "", metric.name)]
    is_ours = "we" in parse.between(subject.end, metric.start) and parse.links.stems[metric.start] in ("sell", "ship")
    return is_ours or (parse.links.stems[subject.end - 1] in words and bool(metric.missing))


def _cue(parse: Parse, subject: Mention) -> Mention | None:
    """That of "how many customers", "of the customers who…, what share" or "customer retention"."""
    cue = parse.before(subject.start, ("count", "share"), _BEFORE_A_SUBJECT)
    if cue is None and parse.lead(subject.start, _BEFORE_A_SUBJECT) in ("of", "among", "all", "for"):
        cue = next((each for each in parse.all("count", "share") if each.start > subject.start), None)
    return cue or parse.first("retention") or parse.before(subject.start, ("distinct",), ("value",))


def _as_groups(parse: Parse, subject: Mention, cue: Mention | None, tests: list[Threshold], base: int) -> None:
    roots = list(dict.fromkeys(root for each in reversed(tests) for root in parse.outline.roots(each.figure)))
    if subject.kind == "grain":
        key = Field(grain=subject.name)
    else:
        key = field_for(parse, subject, roots, as_key=cue is not None).field
    is_share = cue is not None and cue.kind not in ("count", "distinct")
    is_plain = len(tests) == 1 and (tests[0].operator, tests[0].value) == (">", 0)
    if is_plain and cue and not is_share and _as_a_distinct_count(parse, key, tests[0].figure, subject):
        return
    if is_share and len(tests) == 1 and tests[0].value and parse.outline.kind(tests[0].figure) != "other":
        tests.insert(0, Threshold(tests[0].figure, ">", 0))
        parse.assumptions.append(f"The share is of those that have any {figure_name(tests[0].figure, parse.outline)}.")
    # Those that did nothing have no rows but their own, and a share of one clause is a share of them all.
    elif (is_share and len(tests) == 1) or all(each.operator == "=" and not each.value for each in tests):
        if not key.model or subject.kind != "entity":
            raise Unfit
        tests.insert(0, Threshold(scoped(count_of(parse.outline, key.model), period=ALL_TIME), ">", 0))
    parse.figures, parse.having = [Placed(tests[-1].figure)], tests
    parse.by.append(Placed(key, subject.positions))
    parse.summary = Summary("share" if is_share else "count", (key,), base) if cue else None
    parse.shows = "all" if cue or parse.take_all("with_figures") else "labels"


def _is_of_others(parse: Parse, subject: Mention, clause: Clause) -> bool:
    """Whether it is about rows other than the subject's own."""
    mention = clause.named
    if mention is None:
        return clause.is_implied
    is_own = subject.kind == "entity" and not subject.options[0].name
    return mention.kind != "dimension" and not (is_own and model_of(parse, mention) == subject.options[0].model)


def _activity(parse: Parse, subject: Mention, clause: Clause, before: Figure | None) -> Figure:
    """That which it names, or else that of the clause before, or else the usual one."""
    mention, outline = clause.named, parse.outline
    if mention and clause.activity and model_of(parse, clause.activity) != model_of(parse, mention):
        raise Unfit
    if clause.is_own:
        return count_of(outline, subject.options[0].model)
    if mention:
        return count_of(outline, mention.options[0].model) if mention.kind == "time" else figure_of(parse, mention)
    own = [each.model for each in subject.options[:1] if subject.kind != "entity" or not each.name]
    is_own = before is not None and outline.roots(before) == own
    if before and not is_own:
        return before
    if not (subject.options and clause.is_implied):
        raise Unfit
    # A word that a metric has, as "stayed" may, is that metric before it is a value.
    metrics = [each for each in parse.links.mentions if each.kind == "metric" and each.cost < 0.35]
    parse.cost += 0.5 * any(each.positions == value.positions for each in metrics for value in clause.values)
    figure = usual_activity(parse, subject.options[0].model, clause.values)
    parse.assumptions.append(f"Went by {figure_name(figure, outline)}, since the question names no metric.")
    return figure


def _thresholds(parse: Parse, subject: Mention, clauses: list[Clause]) -> list[Threshold]:
    outline, tests, base = parse.outline, [], None
    periods = [each.period for each in clauses if each.period]
    where: list[Predicate] = []
    for clause in clauses:
        figure = base = _activity(parse, subject, clause, base)
        roots, limit, period = outline.roots(base), clause.limit, clause.period
        if limit and not limit.of and limit.unit == "$" and outline.kind(base) == "count":
            figure = main_amount(parse, roots) or base
        if not limit and outline.kind(figure) == "other":
            raise Unfit
        is_apart = len(clauses) > 1 and all(each.values for each in clauses)
        own = [
            v
            for v in clause.values
            if is_apart or not (subject.options and reaches(parse, subject.options[0].model, v))
        ]
        if clause.values or clause.named or not clause.is_echo:
            where = [each.it for each in predicates_of(parse, own, roots)]
        figure = scoped(figure, *where)
        if clause.named and clause.named.kind == "time" and period:
            date = Field(clause.named.options[0].model, clause.named.options[0].name)
            if date.name != outline.declared.models[date.model].time:
                figure, period = scoped(figure, During(date, period)), ALL_TIME
        if clause.is_first:
            if not (period and period.first) or clause.is_denied:
                raise Unfit
            tests.append(Threshold(scoped(figure, period=period.bounding("<")), "=", 0))
        if len(clauses) > 1 or clause.is_first:
            is_shared = len(periods) == 1 and (is_apart or (clauses[-1].period and limit and not clause.is_own))
            figure = scoped(figure, period=period or (periods[0] if is_shared else ALL_TIME))
        elif period != ALL_TIME:
            parse.period = period
        parse.take(clause.activity, *clause.cues)
        if limit and (clause.is_denied or (limit.unit not in (None, "%", "$") and outline.kind(figure) == "count")):
            raise Unfit
        test = threshold_of(parse, limit, figure) if limit else Threshold(figure, "=" if clause.is_denied else ">", 0)
        tests.insert(len(tests) - clause.is_first, test)
        for mention in (each for each in clause.cues if each.period):
            note_period(parse, mention)
    parse.take_all("sum", "money")
    parse.limits = []
    return tests


def _as_a_distinct_count(parse: Parse, key: Field, figure: Figure, subject: Mention) -> bool:
    """ "How many customers ordered" is a count of the orders' customers, for which there may be a metric."""
    outline = parse.outline
    root, measure = outline.roots(figure)[0], outline.measure_of(figure)
    if isinstance(figure, Calculation) or not key.is_entity or key.name not in outline.declared.models[root].entities:
        return False
    count = count_of(outline, root, key.name)
    if isinstance(figure, Defined):
        if not measure or outline.kind(figure) == "snapshot":
            return False
        declared = outline.measure(measure)
        if "case" in (declared.expr or "").lower() or declared.agg == "sum_boolean":
            return False
        if not isinstance(count, Defined):
            count = replace(count, like=figure.metric)
        elif (outline.tests_of(figure.metric), outline.time_of(figure)) != (
            outline.tests_of(count.metric),
            outline.time_of(count),
        ):
            return False
    parse.figures = [Placed(replace(count, scope=figure.scope), subject.positions)]
    return True


def find_survival(parse: Parse) -> None:
    """ "still active 6 months after their start": the rows whose end, if any, comes later than that."""
    cue = parse.first("still", "retention")
    size = next((each for each in parse.all("number") if parse.after(each.end, ("grain",))), None)
    unit = size and parse.after(size.end, ("grain",))
    if not (cue and size and unit and size.quantity and size.quantity.is_count and parse.figures):
        return
    model, catalog = parse.roots[0], parse.links.catalog
    declared = parse.outline.declared.models[model]
    dates = (name for name, each in declared.dimensions.items() if each.grain and name != declared.time)
    ends = [(0.0, name) for name in dates if catalog.words_of[Entry("time", model, name)] & stems_of("ending")]
    if not (ends and declared.time) or unit.name not in ("day", "week", "month", "year"):
        raise Unfit
    span = Elapsed(Field(model, declared.time), Field(model, parse.choose(ends)), unit.name)
    lasts = Lasts(span, int(size.quantity.value))
    later = ("minus", "again")
    parse.take(cue, size, unit, parse.after(unit.end, later), parse.before(size.start, ("minus", "at_least")))
    # A metric of those that are active today would leave out the ones that lasted and have ended since.
    figure, whole = parse.figures[0], count_of(parse.outline, model)
    parse.cost += 0.3 * (figure.it != whole and parse.outline.kind(figure.it) == "count")
    if cue.kind == "retention" and not parse.all("share", "count"):
        parse.figures[0] = replace(figure, it=Calculation("percentage", scoped(figure.it, lasts), figure.it))
    else:
        parse.where.append(Placed(lasts, cue.positions))
