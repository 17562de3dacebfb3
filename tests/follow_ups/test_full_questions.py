"""On generated tables, a generated follow-up gives what its full question gives."""

import asyncio
import random
from dataclasses import dataclass, replace
from datetime import date, timedelta

import pytest
from tests.in_memory import table_from_rows

from tabletrace.options import Options
from tabletrace.question import Question

REGIONS = ["Ashford", "Brixton", "Camden", "Dalston", "Epping"]
CHANNELS = ["Web", "Phone", "Agent"]
CONVERSATIONS = 6


def sales(chance):
    def row(number):
        day = date(2023, 1, 1) + timedelta(chance.randrange(730))
        return [number, day, chance.choice(REGIONS), chance.choice(CHANNELS), *(chance.randint(9, 900) for _ in "ab")]

    return ["sale_id", "date", "region", "channel", "revenue", "freight"], [row(1000 + n) for n in range(300)]


def order_lines(chance):
    """An order has several lines, and its freight stands on each."""
    rows = []
    for number, day, region, channel, _, freight in sales(chance)[1][:160]:
        for product in chance.sample(["Desk", "Lamp", "Chair", "Shelf", "Stool"], chance.randint(1, 4)):
            rows.append([f"SO-{number}", day, region, channel, product, chance.randint(9, 900), freight])
    return ["order_id", "date", "region", "channel", "product", "revenue", "freight"], rows


def balances(chance):
    """Each account's balance is stated at the end of every month."""
    accounts = [(f"AC{700 + n}", REGIONS[n % 5], CHANNELS[n % 3], chance.randint(900, 9000)) for n in range(30)]
    ends = [date(2023 + month // 12, month % 12 + 1, 1) - timedelta(1) for month in range(1, 25)]
    rows = [
        [end, *held, level + chance.randint(0, 300), chance.randint(1, 40)] for end in ends for *held, level in accounts
    ]
    return ["date", "account_id", "region", "channel", "balance", "fees"], rows


MEASURES = {
    sales: ["total revenue", "total freight", "average revenue", "number of sales"],
    order_lines: ["total revenue", "total freight", "average revenue per order", "number of orders"],
    balances: ["total balance", "total fees"],
}
ADDITIVE = ("total revenue", "total fees")


@dataclass(frozen=True)
class Asked:
    measure: str
    region: str = ""
    channel: str = ""
    year: str = ""
    by: str = ""
    top: int = 0
    is_running: bool = False

    def __str__(self):
        opening = f"top {self.top} {self.by}s by" if self.top else "running total of" * self.is_running
        measure = self.measure.removeprefix("total ") if self.is_running else self.measure
        by = f"for each {self.by}" * bool(self.by and not self.top)
        return " ".join(filter(None, [opening, measure, by, self.region, self.channel, self.year]))


def follow_ups(asked, measures, chance):
    """Each fragment that fits the question, with the question that it makes of it."""
    region, channel, year = chance.choice(REGIONS), chance.choice(CHANNELS), chance.choice([2023, 2024])
    measure, by = chance.choice(measures), chance.choice(["region", "channel", "month", "quarter"])
    opening = chance.choice(["what about", "and for", "same for", "now"])
    yield f"{chance.choice([opening, 'only'])} {year}", replace(asked, year=f"in {year}")
    if asked.by != "region":
        yield f"{chance.choice([opening, 'just'])} {region}", replace(asked, region=f"in {region}")
    if asked.by != "channel" and not asked.channel:
        yield f"without {channel}", replace(asked, channel=f"excluding {channel}")
    if asked.year:
        yield "for all years", replace(asked, year="")
    if not asked.is_running:
        yield f"what about the {measure}", replace(asked, measure=measure)
    if not (asked.top or asked.is_running or (by == "region" and asked.region)):
        yield f"by {by}{' instead' * bool(asked.by)}", replace(asked, by=by)
    if asked.by in ("region", "channel"):
        yield "top 2", replace(asked, top=2)
    if asked.by in ("month", "quarter") and asked.measure in ADDITIVE:
        yield "as a running total", replace(asked, is_running=True)


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("make", MEASURES)
def test_a_follow_up_gives_the_values_of_its_full_question(answerer, tmp_path, make, seed):
    chance = random.Random(seed)
    header, rows = make(chance)
    table = table_from_rows(make.__name__, header, [[str(cell) for cell in row] for row in rows], tmp_path)

    def ask(text, follows=None):
        question = Question(text, today=date(2025, 3, 1))
        result = asyncio.run(answerer.answer(question, [table], Options(min_confidence=0), follows=follows)).result
        assert result.outcome == "answered", (text, follows and follows.question, result.answer)
        return result

    for _ in range(CONVERSATIONS):
        asked = Asked(chance.choice(MEASURES[make]), by=chance.choice(["", "", "region", "month"]))
        said = [str(asked)]
        result = ask(said[0])
        for _ in range(3):
            text, asked = chance.choice([(t, a) for t, a in follow_ups(asked, MEASURES[make], chance) if a != asked])
            result = ask(text, result.as_earlier(said[-1]))
            said.append(text)
            assert result.values == pytest.approx(ask(str(asked)).values), (said, str(asked), result.understood_as)
