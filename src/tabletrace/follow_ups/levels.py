"""Notices an edit that would add up a balance or a headcount over several dates."""

import numpy as np

from tabletrace.follow_ups.filters import tests_on
from tabletrace.follow_ups.formulas import Formulas
from tabletrace.follow_ups.outline import Outline
from tabletrace.follow_ups.periods import days_of
from tabletrace.follow_ups.scaffold import added_over_dates, is_a_level, snapshot_date

_COARSE = ("year(", "quarter(")


def level_across_dates(outline: Outline, formulas: Formulas) -> str | None:
    summed = formulas.columns_in(*(figure.sql for figure in outline.figures if figure.sql.lower().startswith("sum(")))
    level = next((a for a in outline.view.attributes if a.profile in summed and is_a_level(a)), None)
    if outline.start or not level or not (when := snapshot_date(outline.view)):
        return None
    date = when.attributes[0]
    keys = [key.sql.lower() for key in outline.keys if date.profile in formulas.columns_in(key.sql)]
    if any(not key.startswith(_COARSE) for key in keys):
        return None
    tests = list(tests_on(outline, formulas, date.profile))
    if days := days_of(tests):
        first, last = (day.toordinal() if date.day else day.year for day in days)
        held = np.unique(when.numbers)
        if ((held >= first) & (held <= last)).sum() < 2:
            return None
    return added_over_dates(level.name, when)
