"""A plan whose literals are holes, to be filled from the slots of another question with the same wording.

A slot that no hole depends on must keep its value, so a template that is not understood only fits fewer questions.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta

from pydantic import BaseModel, ConfigDict

from tabletrace.plans.sql import quoted
from tabletrace.plans.steps import Group, Plan, Rank, Step
from tabletrace.skills.corrections import plan_text
from tabletrace.skills.corrections.plan_text import NAME, TEXT, TOKEN, unquoted
from tabletrace.skills.corrections.scaffold import literal
from tabletrace.skills.corrections.wording import Slot, Wording
from tabletrace.tables.table import Column, Table

_DAY = timedelta(days=1)
_PERIOD_FORMS: dict[str, Callable[[date, date], str]] = {
    "first": lambda first, last: f"'{first}'",
    "last": lambda first, last: f"'{last}'",
    "day after": lambda first, last: f"'{last + _DAY}'",
    "day before": lambda first, last: f"'{first - _DAY}'",
    "year and month": lambda first, last: f"'{first:%Y-%m}'",
    "year": lambda first, last: str(first.year),
    "year text": lambda first, last: f"'{first.year}'",
    "month": lambda first, last: str(first.month),
    "quarter": lambda first, last: str((first.month + 2) // 3),
}
_ENDS = frozenset({"first", "last", "day after", "day before"})
_COMPLETE = {
    "year": ({"year"}, {"year text"}),
    "month": ({"year and month"}, {"year", "month"}),
    "quarter": ({"year", "quarter"},),
}
_WITHIN = re.compile(
    rf"{TEXT}|year\((?P<yearly>{NAME})\) = (?P<year>\d+)\b"
    rf"|month\((?P<monthly>{NAME})\) (?:= (?P<month>\d+)|BETWEEN (?P<low>\d+) AND (?P<high>\d+))\b"
    rf"|(?P<daily>{NAME}) (?:= DATE '(?P<day>[\d-]+)'|BETWEEN DATE '(?P<first>[\d-]+)' AND DATE '(?P<last>[\d-]+)')"
    rf"|{NAME}",
    re.IGNORECASE,
)
_COMPARED = re.compile(r"(?:[<>=]|\bbetween|\band)\s*$|\bin\s*\([^()]*$", re.IGNORECASE)
_BOUNDED = re.compile(r"(?:[<>]=?|\bbetween|\band)\s*(?:date\s*)?$", re.IGNORECASE)
_COMPARES = re.compile(r"\s*[<>=]")
_DATED = re.compile(r"'?(?:19|20)\d\d(?:-\d\d[^']*)?'?")


class Hole(BaseModel):
    model_config = ConfigDict(frozen=True)

    slot: int
    form: str
    """cell, lower, upper, number, limit, within, or a key of `_PERIOD_FORMS`."""
    column: str = ""
    any_grain: bool = False


class Template(BaseModel):
    model_config = ConfigDict(frozen=True)

    wording: Wording
    plan: Plan
    """`$0` stands for the first hole."""
    holes: list[Hole] = []

    def slots_of(self, wording: Wording) -> list[Slot] | None:
        """The question's slots in the order of the template's own, or None if it asks for something else."""
        if not self.wording.reads_like(wording, self._implies_total()):
            return None
        rest, paired = list(wording.slots), []
        is_strict = "strict" in (wording.order, self.wording.order)
        for place in range(len(rest)):
            slot = next((slot for slot in rest[: 1 if is_strict else None] if self.takes(place, slot)), None)
            if slot is None:
                return None
            rest.remove(slot)
            paired.append(slot)
        return paired

    def takes(self, place: int, new: Slot) -> bool:
        old, holes = self.wording.slots[place], [hole for hole in self.holes if hole.slot == place]
        if old.kind != new.kind:
            return False
        if old.kind == "cell":
            holds = all(hole.column in new.cells for hole in holes) if holes else old.cells == new.cells
            return holds and {old.form, new.form} != {"from", "to"}
        if not holes or old == new:
            return old == new
        if old.kind == "number":
            is_count = new.number is not None and new.number >= 1 and new.number.is_integer()
            return old.form == new.form and (is_count or all(hole.form != "limit" for hole in holes))
        return all(_takes_period(hole, old, new) for hole in holes)

    def filled(self, slots: Sequence[Slot]) -> Plan:
        def fill(token: re.Match[str]) -> str:
            if not token["hole"]:
                return token[0]
            hole = self.holes[int(token["hole"][1:])]
            return _written(hole, slots[hole.slot])

        plan = plan_text.rewritten(self.plan, lambda sql: TOKEN.sub(fill, sql)) if self.holes else self.plan
        limits = {self.wording.slots[h.slot].number: slots[h.slot].number for h in self.holes if h.form == "limit"}

        def limited(step: Step) -> Step:
            limit = limits.get(step.limit) if isinstance(step, Rank) else None
            return step.model_copy(update={"limit": int(limit)}) if limit else step

        return Plan(steps=[limited(step) for step in plan.steps])

    def fixed_dates(self) -> list[str]:
        return _dates_in(self.plan)

    def _implies_total(self) -> bool:
        """Whether the plan adds up, so that the word "total" changes nothing."""
        figures = [part.expression for step in self.plan.steps if isinstance(step, Group) for part in step.aggregates]
        return bool(figures) and all(re.match(r"(?i)(?:sum|count|count_if)\(", sql) for sql in figures)


def _takes_period(hole: Hole, old: Slot, new: Slot) -> bool:
    assert old.first
    assert new.first
    assert new.last
    if not date.min < new.first <= new.last < date.max:
        return False
    if hole.any_grain:
        return new.has_year or (hole.form == "within" and new.grain in ("month", "quarter", "half"))
    starts_alike = new.first.day == old.first.day and (old.grain != "year" or new.first.month == old.first.month)
    return (old.grain, old.has_year) == (new.grain, new.has_year) and (old.grain == "day" or starts_alike)


def _written(hole: Hole, slot: Slot) -> str:
    if slot.kind == "cell":
        text = slot.cells[hole.column]
        return literal({"lower": text.lower(), "upper": text.upper()}.get(hole.form, text))
    if slot.number is not None:
        return literal(slot.number)
    assert slot.first
    assert slot.last
    if hole.form != "within":
        return _PERIOD_FORMS[hole.form](slot.first, slot.last)
    if slot.has_year:
        return f"{quoted(hole.column)} BETWEEN DATE '{slot.first}' AND DATE '{slot.last}'"
    return f"month({quoted(hole.column)}) BETWEEN {slot.first.month} AND {slot.last.month}"


def _dates_in(plan: Plan) -> list[str]:
    tokens = (token[0] for sql in plan_text.expressions(plan) for token in TOKEN.finditer(sql))
    return [unquoted(token) for token in tokens if _DATED.fullmatch(token)]


def _is_span_of(match: re.Match[str], slot: Slot) -> bool:
    if not (slot.first and slot.last):
        return False
    if match["monthly"]:
        months = (int(match["month"] or match["low"]), int(match["month"] or match["high"]))
        return not slot.has_year and slot.grain != "day" and months == (slot.first.month, slot.last.month)
    if match["yearly"]:
        ends = (f"{match['year']}-01-01", f"{match['year']}-12-31")
    else:
        ends = (match["day"] or match["first"], match["day"] or match["last"])
    if slot.has_year:
        return ends == (str(slot.first), str(slot.last))
    return slot.grain != "day" and (ends[0][5:], ends[1][5:7]) == (f"{slot.first:%m-%d}", f"{slot.last:%m}")


class _Cutter:
    """Cuts the holes for some of a question's slots."""

    def __init__(self, wording: Wording, places: set[int], plan: Plan, dates: dict[str, Column]) -> None:
        self._slots = {place: wording.slots[place] for place in sorted(places)}
        self._dates = dates
        self._counts_on = any(re.search("(?i)interval|date_trunc", sql) for sql in plan_text.expressions(plan))
        self.holes: list[Hole] = []
        plan = plan_text.rewritten(plan, lambda sql: _WITHIN.sub(self._condition, sql))
        self.plan = plan_text.rewritten(plan, lambda sql: TOKEN.sub(self._literal, sql))
        for step in (step for step in plan.steps if isinstance(step, Rank) and (step.limit or 0) > 1):
            self.holes += [Hole(slot=at, form="limit") for at, slot in self._slots.items() if slot.number == step.limit]

    def _cut(self, token: str, holes: list[Hole]) -> str:
        """A literal that two slots could have given is left as it is, and then neither may change."""
        self.holes += holes if len(holes) == 1 else [Hole(slot=hole.slot, form="unclear") for hole in holes]
        return f"${len(self.holes) - 1}" if len(holes) == 1 else token

    def _condition(self, match: re.Match[str]) -> str:
        name = match["yearly"] or match["monthly"] or match["daily"]
        column = self._dates.get(unquoted(name).lower()) if name else None
        if column is None:
            return match[0]
        places = (place for place, slot in self._slots.items() if _is_span_of(match, slot))
        any_grain = column.grain is None
        return self._cut(
            match[0], [Hole(slot=p, form="within", column=column.name, any_grain=any_grain) for p in places]
        )

    def _literal(self, token: re.Match[str]) -> str:
        if not (token["text"] or token["number"]):
            return token[0]
        before, holes = token.string[: token.start()], []
        for place, slot in self._slots.items():
            if slot.kind == "cell" and token["text"]:
                holes += _cell_holes(place, slot, unquoted(token[0]), before)
            elif slot.kind == "number" and token["number"] and float(token[0]) == slot.number:
                holes += [Hole(slot=place, form="number")] if _COMPARED.search(before) else []
            elif slot.kind == "period" and (form := _period_form(slot, token[0], before)):
                # In "AND DATE '…' <= day" the AND is not a BETWEEN's, so it does not say which end the date is.
                is_bound = bool(_BOUNDED.search(before)) and not _COMPARES.match(token.string, token.end())
                any_grain = form in _ENDS and is_bound and not self._counts_on
                holes.append(Hole(slot=place, form=form, any_grain=any_grain))
        return self._cut(token[0], holes)


def _cell_holes(place: int, slot: Slot, text: str, before: str) -> list[Hole]:
    named = [name.lower() for name in reversed(plan_text.names_in(before))]
    columns = sorted(slot.cells, key=lambda name: named.index(name.lower()) if name.lower() in named else len(named))
    cell = slot.cells[columns[0]]
    if text.lower() != cell.lower():
        return []
    form = "cell" if text == cell else "lower" if text.islower() else "upper" if text.isupper() else "unclear"
    return [Hole(slot=place, form=form, column=columns[0])]


def _period_form(slot: Slot, token: str, before: str) -> str | None:
    if not (slot.first and slot.last and slot.has_year and date.min < slot.first <= slot.last < date.max):
        return None
    forms = [form for form, write in _PERIOD_FORMS.items() if write(slot.first, slot.last) == token]
    if re.search(r"(?i)(?:\band|<=|>)\s*(?:date\s*)?$", before):
        forms.sort(key=lambda form: form != "last")
    for form in forms:
        if form not in ("month", "quarter") or re.search(rf"(?i)\b{form}\([^()]*\)\s*=\s*$", before):
            return form
    return None


def _is_understood(slot: Slot, holes: Sequence[Hole], has_fixed_dates: bool) -> bool:
    """Whether the holes carry all that the slot did for the plan."""
    forms = Counter(hole.form for hole in holes)
    if "unclear" in forms:
        return False
    if slot.kind != "period":
        return slot.kind == "cell" or len(holes) == 1
    # A date that no slot gave may have been worked out from one, as "the year before" is.
    is_complete = "within" in forms or _ENDS & set(forms) or set(forms) in _COMPLETE.get(slot.grain, ())
    return bool(is_complete) and not has_fixed_dates


def _without_stale_names(plan: Plan, wording: Wording) -> Plan:
    values = {text.lower() for slot in wording.slots for text in slot.cells.values()}
    for number, name in enumerate(dict.fromkeys(plan_text.made_names(plan)), 1):
        is_dated = any(slot.first and slot.first.strftime("%b").lower() in name.lower() for slot in wording.slots)
        has_digits = any(slot.kind != "cell" for slot in wording.slots) and re.search(r"\d", name)
        if is_dated or has_digits or any(value in name.lower() for value in values):
            plan = plan_text.renamed(plan, name, f"figure {number}")
    return plan


def template_of(wording: Wording, plan: Plan, tables: Sequence[Table]) -> Template:
    """Run its plan on the question's own slots before relying on it: two ways to write a period can differ."""
    dates = {c.name.lower(): c for table in tables for c in table.columns if c.type in ("date", "datetime")}
    plan, places = _without_stale_names(plan, wording), set(range(len(wording.slots)))
    while True:
        cutter = _Cutter(wording, places, plan, dates)
        has_fixed_dates = bool(_dates_in(cutter.plan))
        understood = {
            place
            for place in places
            if _is_understood(wording.slots[place], [h for h in cutter.holes if h.slot == place], has_fixed_dates)
        }
        if understood == places:
            return Template(wording=wording, plan=cutter.plan, holes=cutter.holes)
        places = understood
