"""The clauses that say what some entities did: each has an activity, and perhaps a period, a limit or a denial."""

from dataclasses import dataclass, field, replace

from tabletrace.analytics.counting import figure_of, is_referred_to
from tabletrace.analytics.fields import reaches
from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.parse import HEADS, Limit, Parse, Unfit
from tabletrace.query.analyses.compiling import previous
from tabletrace.query.periods import Period

_ECHOING = frozenset({"and", "but", "not", "also", "again", "in", "during"})


@dataclass
class Clause:
    activity: Mention | None = None
    period: Period | None = None
    limit: Limit | None = None
    values: list[Mention] = field(default_factory=list)
    cues: list[Mention] = field(default_factory=list)
    """Those of its period and its denial."""
    is_denied: bool = False
    is_first: bool = False
    """Whether they had never done it before."""
    is_own: bool = False
    """Whether it is about the entities' own date, as in "the 2025 cohort"."""
    is_implied: bool = False
    """Whether they did something that no word of the model names."""
    is_echo: bool = False
    """Whether it only gives the clause before another period, as "and June" does."""

    @property
    def named(self) -> Mention | None:
        return (self.limit and self.limit.of) or self.activity

    @property
    def is_empty(self) -> bool:
        return not (self.activity or self.period or self.limit or self.is_implied)


def clauses_of(parse: Parse, subject: Mention) -> list[Clause]:
    """A new one starts at each denial, and wherever the last has such a part already."""
    kinds = (*HEADS, "entity", "time", "period", "not", "value")
    parts: list[Mention | Limit] = [*(m for m in parse.all(*kinds) if m.start > subject.start), *parse.limits]
    # Entities that have a date of their own are new by that, and any others by what they first did.
    if any(parse.text(each) == "new" for each in parse.all("first")) and not _is_undated(parse, subject):
        raise Unfit
    clauses = [*_cohort(parse, subject), Clause()]
    for part in sorted(parts, key=lambda each: each.positions.start):
        if part not in clauses[0].cues:
            _add(parse, clauses, part, subject)
    if (since := parse.first("since")) and len(clauses) > 1 and clauses[-2].period and not clauses[-1].period:
        clauses[-1].period = clauses[-2].period.bounding(">")
        clauses[-1].cues.append(since)
    if repeat := parse.first("repeat"):
        clauses[-1].limit = clauses[-1].limit or Limit(">=", 2, None, repeat.positions)
    if parse.all("retention") and len(clauses) == 1 and clauses[0].period:
        clauses = _as_two_periods(clauses[0])
    is_implied = (
        parse.all("retention", "repeat", "again", "first")
        or parse.deeds(subject)
        or any(e.unit == "$" and not e.of for e in parse.limits)
    )
    is_a_party = subject.kind == "entity" and is_referred_to(parse, subject.options[0].model)
    for clause in clauses if is_implied and is_a_party else ():
        clause.is_implied = not clause.is_own and not clause.named
    # Students who "got a merit scholarship" did so in the rows that have that value.
    for clause in clauses if is_a_party and subject.options[0].model in parse.links.catalog.parties else ():
        is_foreign = any(not reaches(parse, subject.options[0].model, each) for each in clause.values)
        clause.is_implied |= is_foreign and not clause.named
    clauses = [each for each in clauses if not each.is_empty or (each.values and each.is_denied)]
    for clause in clauses[:1] if parse.all("first") else ():
        clause.is_first = True
    return clauses


def _is_undated(parse: Parse, subject: Mention) -> bool:
    if subject.kind != "entity" or parse.word(subject.start - 1) != "new":
        return False
    return not any(each.grain for each in parse.outline.declared.models[subject.options[0].model].dimensions.values())


def _cohort(parse: Parse, subject: Mention) -> list[Clause]:
    periods = parse.all("period")
    if not (periods and subject.kind == "entity" and parse.says("cohort", "new", "class", "vintage")):
        return []
    if len(periods) == 1 and periods[0].start > subject.end + 2:
        return []
    is_dated = any(subject.start < each.start < periods[0].start for each in parse.all(*HEADS, "time"))
    return [] if is_dated else [Clause(period=periods[0].period, cues=periods[:1], is_own=True)]


def _as_two_periods(clause: Clause) -> list[Clause]:
    """Retention is from the start of a range to its end, or from the period before."""
    assert clause.period
    ends = next((each.ends for each in clause.cues if len(each.ends) == 2), None)
    if not (ends or (clause.period.first and clause.period.last)):
        return []
    first, second = ends or (previous(clause.period), clause.period)
    return [replace(clause, period=first), Clause(period=second)]


def _add(parse: Parse, clauses: list[Clause], part: Mention | Limit, subject: Mention) -> None:
    def anew(condition: object) -> Clause:
        clauses.extend([Clause()] if condition else [])
        return clauses[-1]

    last = clauses[-1]
    if isinstance(part, Limit):
        is_of_others = last.activity and part.of and model_of(parse, last.activity) != model_of(parse, part.of)
        is_a_range = last.limit and last.limit.positions == part.positions
        clause = anew(last.limit or is_of_others or (last.period and part.of and last.activity))
        clause.limit = part
        clause.period = clause.period or (last.period if is_a_range else None)
    elif part.kind == "value":
        is_both = bool(last.values) and parse.word(part.start - 1) == "and" and "both" in parse.links.sentence.texts
        clause = anew(is_both)
        clause.values.append(part)
        clause.is_implied |= is_both
    elif part.kind == "not":
        is_of_a_value = parse.after(part.end, ("value",)) and not parse.after(part.end, (*HEADS, "entity"), ("value",))
        if not is_of_a_value or (last.values and "but" in (parse.word(part.start - 1), parse.word(part.start))):
            clause = anew(not last.is_empty)
            clause.is_denied = True
            clause.cues.append(part)
    elif part.kind == "period":
        clause = anew(last.period)
        ends = [each.end for other in clauses[:-1] for each in other.cues if each.period]
        between = {parse.word(at) for at in range(max(ends, default=0), part.start)}
        clause.is_echo = bool(ends) and between <= _ECHOING
        clause.period = part.period
        clause.cues.append(part)
    elif not _is_context(parse, part, subject):
        before = last.activity
        is_further = before and (last.period or "and" in parse.between(before.end, part.start))
        clause = anew(is_further or (before and model_of(parse, before) != model_of(parse, part)))
        clause.activity = part if not clause.activity or part.kind in HEADS else clause.activity


def model_of(parse: Parse, mention: Mention) -> str:
    return mention.options[0].model if mention.options else parse.outline.roots(figure_of(parse, mention))[0]


def _is_context(parse: Parse, mention: Mention, subject: Mention) -> bool:
    if mention.kind != "entity":
        return False
    is_grouped = parse.lead(mention.start) in ("by", "per", "each")
    return is_grouped or (subject.kind != "grain" and not reaches(parse, mention.options[0].model, subject))
