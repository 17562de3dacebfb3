"""Things that are chosen by what they did: "customers who bought in 2025 but not in 2026", "reps with over 50 orders".

They are counted, listed, or given as a share. Each clause is a threshold on a figure of the thing.
"""

from dataclasses import dataclass, field, replace

from tabletrace.analytics.constructs.filters import note_period, predicates_of
from tabletrace.analytics.constructs.limits import threshold_of
from tabletrace.analytics.counting import count_of, figure_of, main_amount
from tabletrace.analytics.fields import field_for, reaches
from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.linking.phrases import stems_of
from tabletrace.analytics.parse import HEADS, RANKING, Limit, Parse, Placed, Unfit
from tabletrace.query.analyses.tree import (
    ALL_TIME,
    Calculation,
    Defined,
    During,
    Elapsed,
    Field,
    Figure,
    Lasts,
    Summary,
    Threshold,
    scoped,
)

_BEFORE_A_SUBJECT = ("value", "distinct", "period", "not")


@dataclass
class _Clause:
    activity: Mention | None = None
    period: Mention | None = None
    limit: Limit | None = None
    is_denied: bool = False
    values: list[Mention] = field(default_factory=list)


def find_set(parse: Parse) -> None:
    if parse.all(*RANKING, "why", "average", "median", "versus", "before", "growth", "change", "rise", "fall"):
        return
    subject = parse.first("thing", "dimension", "grain")
    if subject is None or any(each.start < subject.start for each in parse.all(*HEADS)):
        return
    if subject.kind == "dimension" and not parse.word(subject.end - 1).endswith("s") and not parse.says("which"):
        return
    cue = parse.before(subject.start, ("count", "share"), _BEFORE_A_SUBJECT)
    clauses = _clauses(parse, subject)
    acts = [each for each in clauses if _is_of_others(parse, subject, each)]
    is_listed = any(each.is_denied or each.limit for each in clauses) or parse.says("which", "who", "list")
    if not acts or not (cue or is_listed) or parse.lead(subject.start) in ("by", "per", "each"):
        return
    parse.take(subject, cue, *parse.all("distinct", "again", "count"))
    tests = _thresholds(parse, subject, clauses)
    roots = list(dict.fromkeys(root for each in tests for root in parse.outline.roots(each.figure)))
    if subject.kind == "grain":
        key = Field(grain=subject.name)
    else:
        key = field_for(parse, subject, roots, as_key=cue is not None).field
    is_share = cue is not None and cue.kind == "share"
    is_plain = len(tests) == 1 and (tests[0].operator, tests[0].value) == (">", 0)
    if is_plain and cue and not is_share and _as_a_distinct_count(parse, key, tests[0].figure, subject):
        return
    # Those that did nothing have no rows but their own, and a share of one clause is a share of them all.
    if (is_share and len(tests) == 1) or all(each.operator == "=" and not each.value for each in tests):
        if not key.model or subject.kind != "thing":
            raise Unfit
        tests.insert(0, Threshold(scoped(count_of(parse.outline, key.model), period=ALL_TIME), ">", 0))
        if is_share and tests[1].operator != "=" and tests[1].value:
            parse.doubts.append("The share may be one of them all, or of those that have any.")
    parse.figures, parse.having = [Placed(tests[-1].figure)], tests
    parse.by.append(Placed(key, subject.positions))
    parse.summary = Summary("share" if is_share else "count", (key,)) if cue else None
    parse.shows = "all" if cue or parse.take_all("with_figures") else "labels"


def _clauses(parse: Parse, subject: Mention) -> list[_Clause]:
    """A new one starts at each denial, and wherever the last has such a part already."""
    kinds = (*HEADS, "thing", "time", "period", "not", "value")
    parts: list[Mention | Limit] = [*(m for m in parse.all(*kinds) if m.start > subject.start), *parse.limits]
    clauses = [_Clause()]
    for part in sorted(parts, key=lambda each: each.positions.start):
        last = clauses[-1]
        if isinstance(part, Limit):
            if last.limit:
                clauses.append(last := _Clause())
            last.limit = part
        elif part.kind == "value":
            last.values.append(part)
        elif part.kind == "not":
            if parse.after(part.end, ("value",)) and not parse.after(part.end, (*HEADS, "thing"), ("value",)):
                continue
            clauses += [_Clause()] * bool(last.activity or last.period or last.limit)
            clauses[-1].is_denied = True
        elif part.kind == "period":
            clauses += [_Clause()] * bool(last.period)
            clauses[-1].period = part
        elif not _is_context(parse, part, subject):
            is_new = last.activity is not None and (
                last.period or "and" in parse.between(last.activity.end, part.start)
            )
            if last.activity and not is_new and _model_of(parse, last.activity) != _model_of(parse, part):
                is_new = True
            clauses += [_Clause()] * bool(is_new)
            clauses[-1].activity = part if not clauses[-1].activity or part.kind in HEADS else clauses[-1].activity
    return [each for each in clauses if each.activity or each.period or each.limit]


def _model_of(parse: Parse, mention: Mention) -> str:
    return mention.options[0].model if mention.options else parse.outline.roots(figure_of(parse, mention))[0]


def _is_context(parse: Parse, mention: Mention, subject: Mention) -> bool:
    if mention.kind != "thing":
        return False
    is_grouped = parse.lead(mention.start) in ("by", "per", "each")
    return is_grouped or (subject.kind != "grain" and not reaches(parse, mention.options[0].model, subject))


def _is_of_others(parse: Parse, subject: Mention, clause: _Clause) -> bool:
    """Whether it is about rows other than the subject's own."""
    mention = (clause.limit and clause.limit.of) or clause.activity
    if mention is None or mention.kind == "dimension":
        return False
    is_own = subject.kind == "thing" and not subject.options[0].name
    return not (is_own and _model_of(parse, mention) == subject.options[0].model)


def _thresholds(parse: Parse, subject: Mention, clauses: list[_Clause]) -> list[Threshold]:
    outline, tests = parse.outline, []
    periods = [each.period for each in clauses if each.period]
    base: Figure | None = None
    for clause in clauses:
        mention = (clause.limit and clause.limit.of) or clause.activity
        if mention and mention.kind == "time":
            base = count_of(outline, mention.options[0].model)
        elif mention:
            base = figure_of(parse, mention)
        if base is None:
            raise Unfit
        if clause.activity and mention and _model_of(parse, clause.activity) != _model_of(parse, mention):
            raise Unfit
        figure, roots = base, outline.roots(base)
        if clause.limit and not clause.limit.of and "$" in parse.links.sentence.text and outline.kind(base) == "count":
            figure = main_amount(parse, roots) or base
        if not clause.limit and outline.kind(figure) == "other":
            raise Unfit
        own = (
            [each for each in clause.values if not reaches(parse, subject.options[0].model, each)]
            if subject.options
            else []
        )
        figure = scoped(figure, *(each.it for each in predicates_of(parse, own, roots)))
        period = clause.period.period if clause.period else None
        if mention and mention.kind == "time" and period:
            date = Field(mention.options[0].model, mention.options[0].name)
            if date.name != outline.declared.models[date.model].time:
                figure, period = scoped(figure, During(date, period)), None
        if len(clauses) > 1:
            is_shared = len(periods) == 1 and clause is not clauses[-1] and clauses[-1].period and clause.limit
            figure = scoped(figure, period=period or (periods[0].period if is_shared else ALL_TIME))
        elif clause.period and period:
            parse.period = period
        parse.take(clause.activity)
        if clause.limit:
            if clause.is_denied or (clause.limit.unit not in (None, "%") and outline.kind(figure) == "count"):
                raise Unfit
            tests.append(threshold_of(parse, clause.limit, figure))
        else:
            tests.append(Threshold(figure, "=" if clause.is_denied else ">", 0))
    for period_mention in periods:
        note_period(parse, period_mention)
    parse.take(*(each for each in parse.all("not") if not parse.after(each.end, ("value",))), *parse.all("sum"))
    parse.limits = []
    return tests


def _as_a_distinct_count(parse: Parse, key: Field, figure: Figure, subject: Mention) -> bool:
    """ "How many customers ordered" is a count of the orders' customers, for which there may be a metric."""
    outline = parse.outline
    root, measure = outline.roots(figure)[0], outline.measure_of(figure)
    if isinstance(figure, Calculation) or not key.is_entity or key.name not in outline.declared.models[root].entities:
        return False
    count = count_of(outline, root, key.name)
    if isinstance(figure, Defined) and isinstance(count, Defined) and measure:
        if outline.tests_of(figure.metric) != outline.tests_of(count.metric) or outline.time_of(
            figure
        ) != outline.time_of(count):
            return False
    elif isinstance(figure, Defined) and not isinstance(count, Defined):
        if (
            not measure
            or "case" in (outline.measure(measure).expr or "").lower()
            or outline.measure(measure).agg == "sum_boolean"
            or outline.kind(figure) == "snapshot"
        ):
            return False
        count = replace(count, like=figure.metric)
    parse.figures = [Placed(replace(count, scope=figure.scope), subject.positions)]
    return True


def find_survival(parse: Parse) -> None:
    """ "still active 6 months after their start": the rows whose end, if any, comes later than that."""
    cue = parse.first("still")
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
    parse.take(cue, size, unit, parse.after(unit.end, ("minus",)), parse.before(size.start, ("minus",)))
    parse.where.append(Placed(Lasts(span, int(size.quantity.value)), cue.positions))
