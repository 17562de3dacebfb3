"""Each family of the grammar, by example. No weights are involved."""

import random

import pytest
from tests.builtin.shop import TODAY, plan_of, tidy

from tabletrace.builtin.search import search
from tabletrace.question import Question
from tabletrace.views.joined import views_of

ALL = "orders lines products customers"
EXAMPLES = [
    ("orders", "total freight in the North", [42.5]),
    ("orders", "median freight", [10.5]),
    ("orders", "how many different channels", [3]),
    ("orders", "how many orders were not in the West", [6]),
    ("orders", "total freight for North or South web orders", [41.5]),
    ("orders", "orders with freight between 5 and 12, how many", [4]),
    ("orders", "how many orders have no ship date", [2]),
    ("orders", "how many orders shipped late", [2]),
    ("orders", "how many orders have freight above the average", [3]),
    ("orders", "total freight in Q1 2024", [90.25]),
    ("orders", "total freight last month", [31.5]),
    ("orders", "how many orders were placed at the weekend", [2]),
    ("orders", "how many orders since 21 January 2024", [6]),
    ("orders", "average days from order date to ship date", [6.71]),
    ("orders", "total freight by region", ["North", 42.5, "South", 51.25, "West", 16.25]),
    ("orders", "number of orders per quarter", [2023, 4, 2, 2024, 1, 6, 2024, 2, 1]),
    ("orders", "second highest region by total freight", ["North"]),
    ("orders", "top 2 channels by freight, with the amounts", ["Web", 57.75, "Phone", 28]),
    ("orders", "which channels have more than 2 orders", ["Web"]),
    ("orders", "which regions have an average freight above the overall average", ["North", "South"]),
    ("orders", "average total freight per customer", [36.67]),
    ("orders", "what percent of orders are paid", [66.67]),
    ("orders", "what share of freight comes from the South", [46.59]),
    ("orders", "percent change in freight from January to February 2024", [11.71]),
    ("orders", "which has more freight, North or South", ["South"]),
    ("orders", "which region grew most in freight from 2023 to 2024", ["South"]),
    ("orders", "is Web the most common channel", [True]),
    ("orders", "are all North orders paid", [True]),
    ("orders", "did the South pay more than 60 in total freight", [False]),
    ("orders", "were there more orders in March than in January", [True]),
    ("orders", "how many orders are unshipped", [2]),
    ("orders", "which region is second in total freight", ["North"]),
    ("orders", "percent paid for each region", ["North", 100, "South", 33.33, "West", 66.67]),
    ("ads", "click-through rate of Search", [3]),
    ("ads", "which ad has the highest CTR", ["Spring"]),
    ("ads", "media fee plus agency fee in total", [735]),
    ("ads", "media fee, agency fee and tax together for Winter", [132]),
    ("ads", "total run time in minutes", [2.5]),
    ("ads", "average minutes from sent to seen", [50]),
    ("ads", "how many denials", [2]),
    ("ads", "media fee times commission pct for Spring", [20]),
    ("takings", "total profit", [54]),
    ("quarters", "revenue of Mill in the second quarter of 2024", [95]),
    ("products", "how much more does the Wool Rug cost than the Paper Lamp", [68]),
    ("products", "products with stock below the reorder level", ["Oak Shelf", "Paper Lamp"]),
    ("products", "which products are out of stock", ["Oak Shelf"]),
    ("products", "how many product names start with W", [2]),
    ("products", "which products cost more than the Oak Stool", ["Oak Shelf", "Wool Rug"]),
    ("products", "which product is in the same category as Wax Candle", ["Paper Lamp"]),
    ("products", "all the details of the cheapest product", [3, "Wax Candle", "Lighting", 4, 120, 50]),
    ("lines", "revenue before discount", [680]),
    ("lines", "revenue after discount", [644.5]),
    (ALL, "quantity of lighting bought by customers in Canada", [21]),
    (ALL, "total freight of orders that contain furniture", [82.5]),
    (ALL, "which companies never placed an order", ["Dogwood Press"]),
    ("visitors", "which year was highest for Mill", ["2023"]),
    ("visitors", "total for Harbour over all years", [450]),
    ("games", "which opponent came after the Hares", ["Wrens"]),
    ("games", "how many games were played before the Wrens", [3]),
    ("games", "the longest streak of wins in a row", [2]),
    ("games", "which opponent had the fastest time", ["Foxes"]),
    ("games", "how many games in April", [2]),
    ("orders", "lowest, highest and average freight", [3.5, 31, 12.22]),
    ("orders", "lowest and highest freight in each region", ["North", 10.5, 20, "South", 4.25, 31, "West", 3.5, 7.75]),
    ("orders", "is the lowest freight negative", [False]),
    ("orders", "is the average freight above the median freight", [True]),
    ("orders", "are more than half of the orders paid", [True]),
    ("orders", "are all the order ids unique", [True]),
    ("orders", "which order has the freight closest to 13", [106]),
    ("orders", "how many orders have more freight than the average of the North", [3]),
    ("products", "name, stock and list price of the products in Lighting", ["Wax Candle", 120, 4, "Paper Lamp", 6, 12]),
    ("products", "names by stock, ascending", ["Oak Shelf", "Paper Lamp", "Wool Rug", "Oak Stool", "Wax Candle"]),
    ("products", "the highest `List Price`", [80]),
    (ALL, "company and country of the customer with the most orders", ["Alder Works", "Australia"]),
    ("posts", "the 3 highest goals, largest first", [5, 5, 3]),
    ("posts", "total duration in minutes", [12]),
    ("posts", "how many words does the longest body have", [13]),
    ("posts", "how many posts have more than 1 tags", [2]),
    ("posts", "how many posts are pinned", [2]),
    ("posts", "how many scored above 85 in both maths and reading", [2]),
    ("posts", "how many have the same home town and work town", [2]),
    ("posts", "on how many different days did they post", [3]),
    ("posts", "total goals. Give a value between 0 and 100.", [14]),
]


def _candidates(shop, names, text):
    tables = [shop[name] for name in names.split()]
    return tables, search(Question(text, today=TODAY), views_of(tables)).candidates


@pytest.mark.parametrize(("names", "text", "expected"), EXAMPLES, ids=[text for _, text, _ in EXAMPLES])
def test_some_candidate_gives_the_answer_in_duckdb(shop, engine, names, text, expected):
    tables, candidates = _candidates(shop, names, text)
    alike = [c for c in candidates if sorted(map(str, tidy(c.values))) == sorted(map(str, tidy(expected)))]
    assert alike
    with engine.open(tables) as run:
        assert tidy(run.execute(plan_of(alike[0])).values) == tidy(expected)


@pytest.mark.parametrize(("names", "text"), [example[:2] for example in EXAMPLES])
def test_a_plan_computes_what_the_planner_saw(shop, engine, names, text):
    tables, candidates = _candidates(shop, names, text)
    answered = [candidate for candidate in candidates if candidate.values]
    with engine.open(tables) as run:
        for candidate in random.Random(0).sample(answered, min(len(answered), 5)):
            plan = plan_of(candidate)
            execution = run.execute(plan)
            shows_durations = any(column.type == "duration" for column in execution.columns)
            if not (execution.empty or shows_durations):
                assert sorted(map(str, tidy(execution.values))) == sorted(map(str, tidy(candidate.values))), plan


def test_word_salad_never_breaks_the_search(shop):
    words = sorted({"0", "-1", "'", '"', "1e9", "%", "٣", *(word for _, text, _ in EXAMPLES for word in text.split())})
    chance = random.Random(0)
    views = [views_of([shop[name] for name in names.split()]) for names in (ALL, "visitors", "games")]
    written = 0
    for _ in range(300):
        question = Question(
            " ".join(chance.choices(words, k=chance.randint(1, 12))), chance.choice(["answer", "verify"])
        )
        for candidate in search(question, chance.choice(views)).candidates[::25]:
            written += isinstance(candidate.values, tuple) and bool(plan_of(candidate).steps)
    assert written > 300


RULED_OUT = [
    ("takings", "total profit", [82]),
    ("ads", "click-through rate of Search", [85.71]),
    ("lines", "unit price times quantity, summed up", [219]),
    ("orders", "total freight from March 2024 orders", [36.5]),
]


@pytest.mark.parametrize(("names", "text", "misread"), RULED_OUT, ids=[text for _, text, _ in RULED_OUT])
def test_no_candidate_goes_against_the_words(shop, names, text, misread):
    _, candidates = _candidates(shop, names, text)
    assert candidates
    assert misread not in [tidy(candidate.values) for candidate in candidates]


@pytest.mark.parametrize(
    ("text", "is_a_limit"),
    [("freight as of 2021", False), ("freight since 5 March", False), ("freight over 2021", True)],
)
def test_a_number_that_says_when_is_no_limit_on_a_total(shop, text, is_a_limit):
    _, candidates = _candidates(shop, "orders", f"which regions had a total {text}")
    assert any(candidate.aggregation.family == "having" for candidate in candidates) == is_a_limit
