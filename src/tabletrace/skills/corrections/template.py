"""A confirmed query, with the cells, periods and numbers of another question in the place of its own.

A slot that no node is known to depend on must keep its value, so a query that is not understood fits fewer questions.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from pydantic import BaseModel, ConfigDict

from tabletrace.lexicon.calendar import ANY_YEAR, add_months
from tabletrace.query.building import value
from tabletrace.query.describing import name_of
from tabletrace.query.parameters import Site, bound, find_sites, with_parameters
from tabletrace.query.paths import stored
from tabletrace.query.periods import Period
from tabletrace.query.tree import Column, During, Opaque, Output, Parameter, Query, Top, Value
from tabletrace.query.walking import find, on_day, rewritten
from tabletrace.semantics.model import SemanticModel
from tabletrace.skills.corrections.wording import Slot, Wording

_DATED = re.compile(r"(?:19|20)\d\d(?:-\d\d.*)?")


class QueryTemplate(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    wording: Wording
    query: Query | None = None
    """None where only the correction's plan is known."""


def _year_of(period: Period) -> Period:
    year = (period.first or date.min).year
    return Period(date(year, 1, 1), date(year, 12, 31))


def _in_any_year(period: Period) -> Period:
    first = date(ANY_YEAR, (period.first or date.min).month, 1)
    return Period(first, date.fromordinal(add_months(first, period.months or 1).toordinal() - 1), has_year=False)


_FORMS: dict[str, Callable[[Period], Period]] = {
    **{sign: partial(Period.bounding, operator=sign) for sign in ("=", "<", "<=", ">", ">=")},
    **{"year": _year_of, "months": _in_any_year},
}
"""How a test of a date may come from a period that the question names."""
_ENDS = {"first", "last"}
"""Or it has only one end of it, as in "between March and May"."""


def _days(period: Period) -> object:
    return period.first, period.last, period.has_year


class Slotted:
    """A query, with the nodes that each slot of its question gave."""

    def __init__(self, wording: Wording, query: Query, model: SemanticModel) -> None:
        self.wording, self._model = wording, model
        # The copy shares no node between two places, which finding its sites needs.
        self.query = query = rewritten(query, lambda _: None)
        sites = [site for site in find_sites(query, {}) if isinstance(site.node, Value)]
        tests = list(find(query, During, nested=True))
        self._sites = [[site for site in sites if _gave(slot, site)] for slot in wording.slots]
        self._tests = [{test: form for test in tests if (form := _form_of(slot, test))} for slot in wording.slots]
        tops = [top for top in find(query, Top, nested=True) if (top.limit or 0) > 1]
        self._tops = [[top for top in tops if top.limit == slot.number] for slot in wording.slots]
        self._nodes: list[list[object]] = [
            [*sites, *tests.items(), *tops]
            for sites, tests, tops in zip(self._sites, self._tests, self._tops, strict=True)
        ]
        dated = [*(site for site in sites if _DATED.fullmatch(site.text)), *(t for t in tests if t.period.has_year)]
        self._other_dates = [node for node in dated if not self._is_given(node)]
        self._is_relative = bool(dated) and all(isinstance(n, During) and n.period.is_relative for n in dated)

    def _is_given(self, node: object) -> bool:
        forms = {tests[node] for tests in self._tests if isinstance(node, During) and node in tests}
        return bool(forms - _ENDS) or forms == _ENDS or any(node in sites for sites in self._sites)

    @property
    def used(self) -> set[int]:
        """The places of the slots that the query depends on."""
        return {place for place, nodes in enumerate(self._nodes) if nodes}

    @property
    def fixed_dates(self) -> list[str]:
        days = [node.text for node in self._other_dates if isinstance(node, Site)]
        fixed = (node.period for node in self._other_dates if isinstance(node, During) and not node.period.is_relative)
        return list(dict.fromkeys([*days, *(str(day) for each in fixed for day in (each.first, each.last) if day)]))

    def is_from_a_slot(self, predicate: object) -> bool:
        given = [*(site.node for sites in self._sites for site in sites), *(t for ts in self._tests for t in ts)]
        return any(node in given for kind in (Value, During) for node in find(predicate, kind, nested=True))

    def for_question(self, wording: Wording, today: date) -> tuple[Query, bool] | None:
        """The query for a question that reads like its own, and whether that names the same values."""
        own, rest, paired = self.wording.slots, list(wording.slots), []
        if self._is_relative and [_rule(slot) for slot in own] == [_rule(slot) for slot in rest]:
            return on_day(self.query, today), True
        is_strict = "strict" in (wording.order, self.wording.order)
        for place in range(len(own)):
            slot = next((slot for slot in rest[: 1 if is_strict else None] if self.takes(place, slot)), None)
            if slot is None:
                return None
            rest.remove(slot)
            paired.append(slot)
        return self.filled(paired, today), all(map(Slot.names_the_same, own, paired))

    def takes(self, place: int, new: Slot) -> bool:
        old, nodes = self.wording.slots[place], self._nodes[place]
        if old.kind != new.kind or {old.form, new.form} == {"from", "to"}:
            return False
        if old.names_the_same(new):
            return True
        # A node that two slots could have given is left as it is, and then neither may change.
        if not nodes or any(node in other for other in self._nodes if other is not nodes for node in nodes):
            return False
        if old.kind == "cell":
            columns = {_column(old, site) for site in self._sites[place] if site.role != "label"}
            return bool(columns) and columns <= set(new.cells)
        if old.kind == "number":
            is_a_count = new.number is not None and new.number >= 1 and new.number.is_integer()
            return old.form == new.form and len(nodes) == 1 and (is_a_count or not self._tops[place])
        return self._takes_period(place, old, new)

    def _takes_period(self, place: int, old: Slot, new: Slot) -> bool:
        tests, forms = self._tests[place], set(self._tests[place].values())
        # A date that no slot gave may have been worked out from one, as "the year before" is.
        if self._other_dates or not (new.first and new.last and date.min < new.first <= new.last < date.max):
            return False
        is_alike = (old.grain, old.has_year, old.period.months) == (new.grain, new.has_year, new.period.months)
        if self._sites[place]:
            return is_alike and _days(new.period) == _days(_year_of(new.period))
        if forms & {"year", "months"}:
            return is_alike and forms >= {"year", "months"} and new.first.year == new.last.year
        columns = [stored(self._model, test.subject) if isinstance(test.subject, Column) else None for test in tests]
        is_daily = all(column and column.grain is None for column in columns)
        return is_alike or (is_daily and (new.has_year or (forms == {"="} and bool(new.period.months))))

    def filled(self, slots: Sequence[Slot], today: date) -> Query:
        marks: dict[Site, Parameter] = {}
        texts: dict[str, list[str]] = {}
        periods: dict[Period, Period] = {}
        limits, stale = {}, set()
        for place, (old, new) in enumerate(zip(self.wording.slots, slots, strict=True)):
            for test, form in self._tests[place].items():
                end = {name: getattr(new.period, name) for name in (form, f"{form}_rule") if form in _ENDS}
                period = periods.get(test.period, test.period)
                periods[test.period] = replace(period, **end) if end else _FORMS[form](new.period)
            if old.names_the_same(new):
                continue
            stale |= {text.lower() for text in old.cells.values()} or set("0123456789")
            stale |= {f"{old.first:%b}".lower()} if old.first else set()
            for site in self._sites[place]:
                marks[site] = Parameter(name := str(len(texts)), site.literal.type)
                texts[name] = [_text(old, new, site)]
            for top in self._tops[place]:
                limits[top] = name = str(len(texts))
                texts[name] = [value(new.number or 0).text]

        def renewed(node: object) -> object:
            if isinstance(node, Opaque):  # Its SQL knows its parts by their names.
                parts = (replace(part, expression=rewritten(part.expression, renewed)) for part in node.names)
                return replace(node, names=tuple(parts))
            if isinstance(node, Output) and any(text in node.name.lower() for text in stale):
                expression = rewritten(node.expression, renewed)
                return replace(node, expression=expression, name=name_of(expression))
            return periods.get(node) if isinstance(node, Period) else None

        return on_day(rewritten(bound(with_parameters(self.query, marks, limits), texts, today), renewed), today)


def _rule(slot: Slot) -> object:
    return slot.rules if all(slot.rules) else slot


def _gave(slot: Slot, site: Site) -> bool:
    if slot.kind == "cell":
        return site.text.casefold() in map(str.casefold, slot.cells.values())
    if slot.kind == "number":
        return site.role == "compared" and site.literal.type == "number" and float(site.text) == slot.number
    return bool(slot.first and _days(slot.period) == _days(_year_of(slot.period)) and site.text == str(slot.first.year))


def _form_of(slot: Slot, test: During) -> str | None:
    if not (slot.first and slot.last and date.min < slot.first <= slot.last < date.max):
        return None
    forms = list(_FORMS)[: None if slot.period.months and slot.has_year else -2]
    ends = (end for end in _ENDS if slot.has_year and getattr(slot, end) == getattr(test.period, end))
    return next((form for form in forms if _days(_FORMS[form](slot.period)) == _days(test.period)), next(ends, None))


def _column(slot: Slot, site: Site) -> str | None:
    return next((column.name for column in find(site.subject, Column) if column.name in slot.cells), None)


def _text(old: Slot, new: Slot, site: Site) -> str:
    if new.kind != "cell":
        return str(new.first.year) if new.first else value(new.number or 0).text
    text = new.cells.get(_column(old, site) or "") or next(iter(new.cells.values()))
    is_recased = site.text not in old.cells.values()
    return text.lower() if is_recased and site.text.islower() else text.upper() if is_recased else text
