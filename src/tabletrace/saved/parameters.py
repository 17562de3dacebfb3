"""Decides which literals are parameters, and names and types them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tabletrace.plans.terms import MOMENTS, SourceColumn
from tabletrace.query import tree
from tabletrace.query.building import call, compare
from tabletrace.query.meaning import in_its_unit
from tabletrace.query.parameters import Site, is_a_verdict
from tabletrace.query.walking import columns_in, find, rewritten
from tabletrace.saved.relative import date_part
from tabletrace.saved.template import Moving, ParameterSpec, Probe
from tabletrace.saved.values import ParameterType, read_value
from tabletrace.semantics.model import SemanticModel

RESERVED_NAMES = ("format", "today")
"""A URL gives these beside the parameters."""

_RANGES = {"month": (1, 12), "quarter": (1, 4), "week": (1, 53), "day": (1, 31), "year": (1, 9999)}
_LOWER, _UPPER = (">", ">="), ("<", "<=")
_BOUNDS = (*_LOWER, *_UPPER)
_LENSES = {"lower", "upper", "folded", "trim", "text", "part", "number", "canonical", "weekday", "month name"}
"""Functions of one cell, which mean the same on the table as at any step."""


@dataclass(eq=False)
class _Group:
    """The literals that one parameter sets: the same value against the same thing, or the members of one list."""

    site: Site
    moving: Moving | None
    column: SourceColumn | None
    default: list[str]
    many: bool = False
    settable: bool = True
    sites: list[Site] = field(default_factory=list)


def find_parameters(
    sites: Sequence[Site], moving: Mapping[Site, Moving], columns: Sequence[SourceColumn], model: SemanticModel | None
) -> tuple[list[ParameterSpec], dict[Site, tree.Parameter]]:
    """The parameters, and the node for each of their sites. `columns` are those that the plan reads."""
    groups = _grouped(sites, moving, columns)
    _attach_labels(groups, sites, moving)
    names: dict[_Group, str] = {}
    for group in (group for group in groups if group.settable or group.moving):
        names[group] = fresh_name(_name(group), list(names.values()))
    marks = {
        site: tree.Parameter(name, "today" if isinstance(site.node, tree.Today) else site.literal.type, group.many)
        for group, name in names.items()
        for site in group.sites
    }
    return [_spec(group, names, _probe(group, marks[group.site], model)) for group in names], marks


def fresh_name(wanted: str, others: Sequence[str]) -> str:
    taken = {name.casefold() for name in (*RESERVED_NAMES, *others)}
    numbered = (f"{wanted}_{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (wanted, *numbered) if name.casefold() not in taken)


def column_of(site: Site, columns: Sequence[SourceColumn]) -> SourceColumn | None:
    """The one column of a table that the literal is compared with, perhaps through a function."""
    read = columns_in(site.meaning)
    wanted = ".".join(filter(None, (read[0].table, read[0].name))).casefold() if len(read) == 1 else None
    found = [
        c for c in columns if wanted in (c.profile.name.casefold(), f"{c.source.name}.{c.profile.name}".casefold())
    ]
    return found[0] if len(found) == 1 else None


def _grouped(sites: Sequence[Site], moving: Mapping[Site, Moving], columns: Sequence[SourceColumn]) -> list[_Group]:
    groups: dict[object, _Group] = {}
    for site in (site for site in sites if _is_a_choice(site) or (site in moving and site.role == "loose")):
        members = [other for other in sites if other.parent is site.parent]
        texts = [member.text for member in members]
        # A member that is named again must change in both places, so it is a parameter of its own.
        many = site.sign == "in" and site.parent.values == tuple(m.literal for m in members if m not in moving)
        many = many and len({member.literal.type for member in members}) == 1 and site.literal.type != "date"
        many = many and all(other.parent == site.parent for other in sites if other.text in texts)
        is_range = isinstance(site.parent, tree.Between | tree.During) and len(set(texts)) < len(texts)
        rule = moving[site].day if site in moving else None
        key = site.parent if many else (repr(site.meaning).casefold(), site.text, rule, is_range and site.sign)
        group = _Group(site, moving.get(site), column_of(site, columns), texts if many else [site.text], many)
        groups.setdefault(key, group).sites.append(site)
    return list(groups.values())


def _is_a_choice(site: Site) -> bool:
    """The rest are workings, such as `count(*) > 0`, or a guard against dividing by zero."""
    if site.meaning is None or any(find(site.meaning, tree.RowNumber)) or site.text == "":
        return False
    is_a_cell = isinstance(site.meaning, tree.Column | tree.Metric) and site.sign != "<>"
    return is_a_cell or (site.text != "0" and site.literal.type != "boolean")


def _attach_labels(groups: list[_Group], sites: Sequence[Site], moving: Mapping[Site, Moving]) -> None:
    """A value cannot be changed where that would leave a label, or a copy of it, saying the old one."""
    labels, echoed = [site for site in sites if site.role == "label"], set()
    for label in labels:
        same = [group for group in groups if group.site.text == label.text and group.site.role == "compared"]
        if len(same) == 1:  # as the answer to "Germany or France?" repeats its value
            same[0].sites.append(label)
            echoed.add(label)
        elif label in moving:
            groups.append(_Group(label, moving[label], None, [label.text], settable=False, sites=[label]))
    for choice in {id(label.choice): label.choice for label in labels}.values():
        own = [label for label in labels if label.choice is choice]
        # The last of three or more is for a tie, or for all the rest.
        for group in () if echoed.issuperset(own if len(own) < 3 else own[:-1]) else groups:
            group.settable &= not is_a_verdict(choice) and all(site.choice is not choice for site in group.sites)
    copies = {site.text for site in sites if site.role == "loose" and site not in moving and len(site.text) > 3}
    for group in groups:
        group.settable &= copies.isdisjoint(group.default)


def _type(group: _Group) -> ParameterType:
    site, part = group.site, date_part(group.site.meaning)
    kind = group.column.profile.type if group.column and isinstance(site.meaning, tree.Column) else None
    options: tuple[ParameterType, ...] = ("month", "date", "datetime")
    if site.sign not in ("=", "<>", "in", "", *_BOUNDS):
        options = ()
    elif site.literal.type == "number":
        is_whole = kind == "integer" or kind in MOMENTS or part or site.meaning is None
        options = ("integer", "decimal") if is_whole else ("decimal",)
    elif "boolean" in (kind, site.literal.type):
        options = ("boolean",)
    elif kind in ("integer", "decimal"):
        options = ("integer", "decimal") if kind == "integer" else ("decimal",)
    elif kind in MOMENTS or part == "year":
        options = (*options, "integer")
    elif kind == "text" and site.literal.type == "text" and not group.moving:
        options = ()
    return next((option for option in options if all(read_value(option, text) for text in group.default)), "text")


def _name(group: _Group) -> str:
    site, part = group.site, date_part(group.site.meaning)
    if site.subject is None:
        return "as_of" if site.role == "loose" else "label"
    unnamed = next((each.function for each in find(site.subject, tree.Aggregate, nested=True)), "value")
    words = [column.name for column in columns_in(site.subject)[:2]] or [unnamed]
    words += [part] if part and not isinstance(site.subject, tree.Column) else []
    if site.sign in _BOUNDS:
        is_time = _type(group) in ("date", "datetime", "month") or part
        ends = ("after", "from", "before", "to") if is_time else ("above", "min", "below", "max")
        words.append(ends[_BOUNDS.index(site.sign)])
    return re.sub(r"\W+", "_", "_".join(words)).strip("_")[:60] or "value"


def _spec(group: _Group, names: Mapping[_Group, str], probe: Probe | None) -> ParameterSpec:
    kind, meaning = _type(group), group.site.meaning
    # A column that is merely called "day" may count any number of them.
    is_part = kind == "integer" and not isinstance(meaning, tree.Column)
    minimum, maximum = _RANGES.get(date_part(meaning) or "" if is_part else "", (None, None))
    ranges = {(id(site.clause), site.meaning) for site in group.sites if site.sign in _LOWER}
    alike = (other for other in names if other is not group and _type(other) == kind != "text")
    ends = (o for o in alike for s in o.sites if s.sign in _UPPER and (id(s.clause), s.meaning) in ranges)
    return ParameterSpec(
        name=names[group],
        type=kind,
        default=group.default,
        many=group.many,
        column=group.column.profile.name if group.column else None,
        moving=group.moving,
        settable=group.settable,
        minimum=minimum,
        maximum=maximum,
        at_most=next((names[other] for other in ends), None),
        probe=probe,
    )


def _probe(group: _Group, mark: tree.Parameter, model: SemanticModel | None) -> Probe | None:
    """A period with no rows is no mistake, so dates have none."""
    site, column, kind = group.site, group.column, _type(group)
    if column is None or site.meaning is None or site.sign in _BOUNDS or kind not in ("text", "integer", "decimal"):
        return None
    if kind != "text" and (date_part(site.meaning) or column.profile.type in MOMENTS):
        return None
    subject, cell = site.meaning, site.meaning
    while isinstance(cell, tree.Call | tree.DatePart):
        lens, cell = (cell.function, cell.arguments[0]) if isinstance(cell, tree.Call) else (cell.grain, cell.of)
        if lens not in _LENSES:
            return None
    if not isinstance(cell, tree.Column):
        return None
    own: tree.Expression = tree.Column("", column.profile.name)
    if model:
        own = call("canonical", own) if column.profile.type == "text" else in_its_unit(model, cell)
    subject = rewritten(subject, lambda node: own if node == cell else None)
    test = compare(subject, "=", mark) if site.sign in ("=", "<>", "in") else call(site.sign, subject, mark)
    if site.sign.endswith("like"):
        test = tree.Opaque(f"x {site.sign} y", (tree.Output("x", subject), tree.Output("y", mark)))
    return Probe(table=column.source.name, test=test)
