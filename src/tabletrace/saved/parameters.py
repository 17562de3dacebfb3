"""Turns the literals of a plan into named, typed parameters."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from tabletrace.plans.steps import Plan, Rank
from tabletrace.plans.terms import MOMENTS, SourceColumn
from tabletrace.saved.literals import Site, by_case, column_names, column_of, is_verdict
from tabletrace.saved.relative import date_part
from tabletrace.saved.template import Moving, Parameter, ParameterType, Place, Probe
from tabletrace.saved.values import read_value
from tabletrace.tables.table import ROW

RESERVED_NAMES = ("format", "today")
"""A query gives these beside the parameters."""

_RANGES = {"month": (1, 12), "quarter": (1, 4), "week": (1, 53), "day": (1, 31), "year": (1, 9999)}
_LOWER, _UPPER = (">", ">="), ("<", "<=")
_LENSES = frozenset({"lower", "upper", "folded", "trim", "text", "part", "number", "dayname", "monthname"})
"""Functions of one cell, which mean the same on the table as at any step."""


@dataclass(eq=False)
class _Draft:
    """The literals that one parameter sets: the same value against the same thing, or the members of one list."""

    sites: list[Site]
    moving: Moving | None
    column: SourceColumn | None
    many: bool = False
    settable: bool = True
    echoes: list[Site] = field(default_factory=list)
    """Labels that repeat the value, as the answer to "Germany or France?" does."""

    @property
    def site(self) -> Site:
        return self.sites[0]


def find_parameters(
    plan: Plan, sites: Sequence[Site], moving: Mapping[Site, Moving], columns: Sequence[SourceColumn]
) -> list[Parameter]:
    """`columns` are those that the plan reads."""
    drafts = _drafts(sites, moving, columns)
    _attach_labels(drafts, sites, moving)
    drafts = [draft for draft in drafts if draft.settable or draft.moving]
    taken = set(RESERVED_NAMES)
    names = {draft: _fresh(_name(draft), taken) for draft in drafts}
    parameters = [_parameter(draft, names) for draft in drafts]
    for number, step in enumerate(plan.steps):
        if isinstance(step, Rank) and step.limit and step.limit > 1:
            name, places = _fresh("limit", taken), [Place(step=number)]
            parameters.append(Parameter(name=name, type="integer", default=[str(step.limit)], places=places, minimum=1))
    return parameters


def _drafts(sites: Sequence[Site], moving: Mapping[Site, Moving], columns: Sequence[SourceColumn]) -> list[_Draft]:
    uses = Counter(site.text for site in sites)
    drafts: dict[object, _Draft] = {}
    for site in sites:
        if not (_is_a_choice(site) or (site in moving and site.role == "loose")):
            continue
        members = [other for other in sites if other.test == site.test]
        # A member that the plan names again must change in both places, so it is a parameter of its own.
        many = site.sign == "in" and len(members) == len(site.node.parent.expressions if site.node.parent else ())
        many = many and all(_is_plain_member(m, site) and uses[m.text] == 1 and m not in moving for m in members)
        is_range = isinstance(site.node.parent, exp.Between) and len({m.text for m in members}) < len(members)
        subject = site.meaning.sql().casefold().replace('"', "") if site.meaning else None
        rule = moving[site].day if site in moving else None
        key = site.test if many else (subject, site.text, rule, site.sign if is_range else None)
        drafts.setdefault(key, _Draft([], moving.get(site), column_of(site, columns), many)).sites.append(site)
    return list(drafts.values())


def _is_a_choice(site: Site) -> bool:
    """The rest are the plan's workings, such as `count(*) > 0`, or a guard against dividing by zero."""
    if site.meaning is None or ROW in column_names(site.meaning) or site.text == "":
        return False
    return site.text != "0" or (isinstance(site.meaning, exp.Column) and site.sign != "<>")


def _is_plain_member(member: Site, first: Site) -> bool:
    return isinstance(member.node, exp.Literal | exp.Neg) and member.place.quoted == first.place.quoted


def _attach_labels(drafts: list[_Draft], sites: Sequence[Site], moving: Mapping[Site, Moving]) -> None:
    """A value cannot be changed where that would leave a label, or a copy of it, saying the old one."""
    echoed = set()
    for label in (site for site in sites if site.role == "label"):
        same = [draft for draft in drafts if draft.site.text == label.text and draft.site.role == "compared"]
        if len(same) == 1:
            same[0].echoes.append(label)
            echoed.add(label)
        elif label in moving:
            drafts.append(_Draft([label], moving[label], None, settable=False))
    for members in by_case(sites):
        labels = [site for site in members if site.role == "label"]
        # The last of three or more is for a tie, or for all the rest.
        if not echoed.issuperset(labels if len(labels) < 3 else labels[:-1]):
            case = members[0].case
            for draft in drafts:
                if (case is not None and is_verdict(case)) or set(draft.sites) & set(members):
                    draft.settable = False
    copies = {site.text for site in sites if site.role == "loose" and site not in moving and len(site.text) > 3}
    for draft in drafts:
        draft.settable &= not any(site.text in copies for site in draft.sites)


def _type(draft: _Draft) -> ParameterType:
    site, profile = draft.site, draft.column.profile if draft.column else None
    kind = profile.type if profile and isinstance(site.meaning, exp.Column) else None
    if site.sign not in ("=", "<>", "in", "", *_LOWER, *_UPPER):
        return "text"
    options: tuple[ParameterType, ...] = ("month", "date", "datetime")
    if not site.place.quoted:
        is_whole = kind == "integer" or kind in MOMENTS or date_part(site.meaning) or site.meaning is None
        options = ("integer", "decimal") if is_whole else ("decimal",)
    elif kind == "boolean":
        options = ("boolean",)
    elif kind in ("integer", "decimal"):
        options = ("integer", "decimal") if kind == "integer" else ("decimal",)
    elif kind in MOMENTS or date_part(site.meaning) == "year":
        options = (*options, "integer")
    elif kind == "text" and not draft.moving:
        options = ()
    fitting = (option for option in options if all(read_value(option, each.text) for each in draft.sites))
    return next(fitting, "text")


def _name(draft: _Draft) -> str:
    site = draft.site
    if site.subject is None or site.meaning is None:
        return "as_of" if site.role == "loose" else "label"
    is_named = isinstance(site.subject, exp.Column)
    words = column_names(site.subject)[:2] or [site.subject.name]
    if not is_named and (part := date_part(site.meaning)):
        words.append(part)
    if site.sign in (*_LOWER, *_UPPER):
        is_time = _type(draft) in ("date", "datetime", "month") or date_part(site.meaning)
        ends = ("after", "from", "before", "to") if is_time else ("above", "min", "below", "max")
        words.append(ends[(*_LOWER, *_UPPER).index(site.sign)])
    return re.sub(r"\W+", "_", "_".join(words)).strip("_")[:60] or "value"


def _fresh(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 1
    while name.casefold() in taken:
        number += 1
        name = f"{wanted}_{number}"
    taken.add(name.casefold())
    return name


def _parameter(draft: _Draft, names: Mapping[_Draft, str]) -> Parameter:
    site, kind = draft.site, _type(draft)
    places = [each.place for each in (*draft.sites, *draft.echoes)]
    if draft.many:
        places = [site.place.model_copy(update={"end": draft.sites[-1].place.end})]
    # A column that is merely called "day" may count any number of them.
    is_part = kind == "integer" and not isinstance(site.meaning, exp.Column)
    minimum, maximum = _RANGES.get(date_part(site.meaning) or "" if is_part else "", (None, None))
    return Parameter(
        name=names[draft],
        type=kind,
        default=[each.text for each in draft.sites] if draft.many else [site.text],
        places=places,
        many=draft.many,
        column=draft.column.profile.name if draft.column else None,
        moving=draft.moving,
        settable=draft.settable,
        minimum=minimum,
        maximum=maximum,
        at_most=next((names[other] for other in _upper_ends(draft, names)), None),
        probe=_probe(draft, kind),
    )


def _upper_ends(draft: _Draft, names: Mapping[_Draft, str]) -> Iterator[_Draft]:
    for lower in (site for site in draft.sites if site.sign in _LOWER):
        for other in (other for other in names if other is not draft and _type(other) == _type(draft) != "text"):
            if any(s.sign in _UPPER and s.clause == lower.clause and s.meaning == lower.meaning for s in other.sites):
                yield other


def _probe(draft: _Draft, kind: ParameterType) -> Probe | None:
    """A period with no rows is no mistake, so dates have none."""
    site, column = draft.site, draft.column
    if column is None or site.meaning is None or site.sign in (*_LOWER, *_UPPER):
        return None
    is_period = date_part(site.meaning) or column.profile.type in MOMENTS
    if kind not in ("text", "integer", "decimal") or (kind != "text" and is_period):
        return None
    calls = [node for node in site.meaning.walk() if not isinstance(node, exp.Column | exp.Identifier | exp.Literal)]
    if not all(isinstance(call, exp.Anonymous) and call.name.lower() in _LENSES for call in calls):
        return None
    own = exp.column(column.profile.name, quoted=True)
    subject = site.meaning.transform(lambda node: own if isinstance(node, exp.Column) else node)
    written, table = subject.sql("duckdb"), column.source.name
    if site.sign in ("=", "<>", "in"):
        return Probe(table=table, before=f"{written} = ")
    if site.sign == "like":
        return Probe(table=table, before=f"{written} {site.node.parent.key.upper() if site.node.parent else ''} ")
    return Probe(table=table, before=f"{site.sign}({written}, ", after=")")
