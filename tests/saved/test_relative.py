from datetime import date, timedelta

import pytest

from tabletrace.language.periods.finding import find_periods
from tabletrace.language.quantities import find_quantities
from tabletrace.language.sentence import Sentence
from tabletrace.query.parsing import VerbatimParser
from tabletrace.saved.binding import bind
from tabletrace.saved.template import SavedError

LATER = date(2026, 3, 10)
nodes = VerbatimParser().expression

# Saved on 2025-12-25: the question, a condition as a planner might write it, and that condition on LATER.
MOVES = """
last month | day >= '2025-11-01' AND day < '2025-12-01' | day >= '2026-02-01' AND day < '2026-03-01'
last month | year(day) = 2025 AND month(day) = 11 | year(day) = 2026 AND month(day) = 2
last month | strftime(day, '%Y-%m') = '2025-11' | strftime(day, '%Y-%m') = '2026-02'
last month | day LIKE '2025-11%' | day LIKE '2026-02%'
last month | monthname(day) = 'November' AND day = 2025 | monthname(day) = 'February' AND day = 2026
last month | day <= '2025-11-30 23:59:59' | day <= '2026-02-28 23:59:59'
last quarter | year(day) = 2025 AND quarter(day) = 3 | year(day) = 2025 AND quarter(day) = 4
last year | extract(year FROM day) = 2024 | extract(year FROM day) = 2025
March last year | year(day) = 2024 AND month(day) = 3 | year(day) = 2025 AND month(day) = 3
this month so far | day BETWEEN '2025-12-01' AND '2025-12-25' | day BETWEEN '2026-03-01' AND '2026-03-10'
last 30 days | day >= '2025-11-25' | day >= '2026-02-08'
last 30 days | day > DATE '2025-12-25' - INTERVAL 30 DAY | day > DATE '2026-03-10' - INTERVAL 30 DAY
last 3 months | day BETWEEN '2025-09-01' AND '2025-11-30' | day BETWEEN '2025-12-01' AND '2026-02-28'
older than 30 days | day < '2025-11-25' | day < '2026-02-08'
two weeks ago | day = '2025-12-11' | day = '2026-02-24'
overdue orders | day < '2025-12-25' | day < '2026-03-10'
change last month | day BETWEEN '2025-10-01' AND '2025-10-31' | day BETWEEN '2026-01-01' AND '2026-01-31'
from 2025-01-01 until yesterday | day BETWEEN '2025-01-01' AND '2025-12-24' | day BETWEEN '2025-01-01' AND '2026-03-09'
November 2025 | day BETWEEN '2025-11-01' AND '2025-11-30' | day BETWEEN '2025-11-01' AND '2025-11-30'
on 25 December 2025 | day = '2025-12-25' | day = '2025-12-25'
the last month of 2020 | day >= '2020-12-01' | day >= '2020-12-01'
over 2000 last year | freight > 2000 AND year(day) = 2024 | freight > 2000 AND year(day) = 2025
"""


@pytest.mark.parametrize(("question", "saved", "later"), [line.split(" | ") for line in MOVES.strip().split("\n")])
def test_dates_that_came_from_today_move_with_it_and_no_others_do(save, question, saved, later):
    template = save(saved, question=question)
    assert bind(template, {}, date(2025, 12, 25)).plan == template.plan
    assert nodes(bind(template, {}, LATER).plan.steps[0].condition) == nodes(later)


@pytest.mark.parametrize("phrase", ["last month", "this quarter", "last week", "ytd", "past 3 months", "next 7 days"])
def test_a_saved_period_is_what_the_built_in_planner_would_read_on_any_day(save, phrase):
    sentence = Sentence(phrase)

    def condition(today):
        period = find_periods(sentence, find_quantities(sentence), today)[0]
        return f"day BETWEEN DATE '{period.first}' AND DATE '{period.last}'"

    # On these days the end of one period is also today, or the end of another.
    for saved_on in (date(2025, 1, 1), date(2025, 3, 31), date(2025, 12, 31)):
        template = save(condition(saved_on), question=phrase, today=saved_on)
        for today in (date(2027, 12, 1) + timedelta(days) for days in range(0, 400, 15)):
            assert nodes(bind(template, {}, today).plan.steps[0].condition) == nodes(condition(today))


@pytest.mark.parametrize(
    ("question", "steps"),
    [
        ("recently", ["day >= '2025-10-17'"]),
        ("last 3 months", ["year(day) = 2025 AND month(day) BETWEEN 10 AND 12"]),
        ("this month and last month", ["year(day) = 2025 AND month(day) IN (11, 12)"]),
        ("change last month", ["year(day) = 2025", "month(day) = 11 OR month(day) = 10"]),
        ("last fiscal year", ["note = 'FY24'"]),
        ("last week", ["year(day) = 2025 AND week(day) = 51"]),
        ("last month", ["strftime(day, '%b') = 'Nov'"]),
    ],
)
def test_a_date_that_might_move_wrongly_is_refused(save, question, steps):
    with pytest.raises(SavedError, match="fixed_dates"):
        save(*steps, question=question)
    assert save(*steps, question=question, today=None).plan


def test_the_labels_of_a_choice_between_periods_move_with_them(save, run):
    totals = [f"sum(freight) FILTER (day BETWEEN '2025-{m}-01' AND '2025-{m}-{d}')" for m, d in ((12, 31), (11, 30))]
    choice = f"CASE WHEN {totals[0]} > {totals[1]} THEN '2025-12' ELSE '2025-11' END"
    step = {"operator": "group", "aggregates": [{"name": "best", "expression": choice}]}
    template = save(step, question="this month or last month?")

    assert run.execute(bind(template, {}, date(2026, 1, 20)).plan).values == ["2026-01"]
    assert not any(parameter.settable for parameter in template.parameters)
