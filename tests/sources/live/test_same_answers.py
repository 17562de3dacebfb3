"""Plans and metric queries give the same answers imported and live, and so does the live `sql`, run as it is."""

import json
import os
import random
import re
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import pytest
from tests.plans.writing import derive, group, join, select, top, where
from tests.query.metrics import incidents
from tests.query.metrics import warehouse as bikes
from tests.sources.live.shop import Both

from tabletrace.plans.aggregates import AGGREGATES, WINDOW_FUNCTIONS
from tabletrace.plans.dates import PARTS
from tabletrace.plans.errors import StepError
from tabletrace.plans.functions import FUNCTIONS
from tabletrace.plans.steps import Join, JoinKey, Plan, Shift, Unpivot
from tabletrace.query.metrics.compiling import compile_metric_query
from tabletrace.query.metrics.contributions import explain_change
from tabletrace.query.metrics.reading import read_model
from tabletrace.query.metrics.request import MetricQuery
from tabletrace.semantics.drafting import draft_model
from tabletrace.tables.rows import read_rows

SEEDS = int(os.environ.get("TABLETRACE_TEST_SEEDS", "1"))
SPANS = ("decade", "year", "quarter", "month", "week", "day", "hour", "minute", "second")


def listed(text):
    return [each.strip() for each in re.split(r"\n| ; ", text) if each.strip()]


NUMBERS = listed("""
    n / 2 ; price / n ; n // 2 ; n % 5 ; price // 2 ; price % 2 ; weight % 2 ; mod(n, 3) ; n * n ; n + n ; -n - 1
    n * n * n // 7 ; price * price * n ; weight * price ; 1 - (n - 2) ; abs(n) ; abs(price) ; sign(weight)
    floor(price) ; ceil(weight) ; ceiling(price) ; round(price) ; round(price, 1) ; round(weight) ; round(weight, 2)
    round(n, -1) ; trunc(price) ; trunc(weight, 1) ; trunc(price, 1) ; sqrt(price) ; cbrt(n) ; exp(weight) ; ln(n)
    log10(price) ; log2(n) ; log(weight) ; log(2, price) ; pow(weight, 2) ; power(price, 0.5) ; coalesce(n, price, 0)
    ifnull(weight, 1) ; greatest(n, price) ; least(n, store_id, 2) ; nullif(n, 2) ; CAST(price AS INTEGER) ; gift + 1
    CAST(weight AS INTEGER) ; CAST(weight AS DECIMAL(9, 1)) ; CAST(memo AS DOUBLE) ; CAST(memo AS INTEGER)
    CASE WHEN gift THEN price ELSE n END ; length(item) ; len(memo) ; char_length(item) ; strpos(item, 'p')
    instr(item, 'e') ; number(memo) ; number(memo, 2) ; seconds(memo) ; year_in(memo) ; month_in(memo) ; year_in(sold)
    date_part('dow', sold) ; datepart('year', paid) ; sold - DATE '2024-01-01' ; epoch(paid) ; epoch(sent - paid)
    datediff('day', sold, sent) ; datesub('day', sold, sent)
""")
NUMBERS += [f"{part}({column})" for part in PARTS for column in ("sold", "paid")]
NUMBERS += [
    f"{name}('{span}', {start}, paid)"
    for name in ("date_diff", "date_sub")
    for span in SPANS
    for start in ("sold", "sent")
]
LABELS = listed(r"""
    item ; sold ; paid ; gift ; lower(item) ; lcase(item) ; upper(item) ; ucase(item) ; trim(item, 'ae')
    ltrim(item, 'a') ; rtrim(item) ; reverse(item) ; strip_accents(item) ; md5(item) ; left(item, 2) ; left(item, -2)
    right(item, 2) ; right(item, -1) ; substring(item, 2, 3) ; substr(item, -2) ; substr(item, strpos(item, 'p'), 2)
    folded(item) ; split_part(memo, '-', 2) ; replace(item, 'p', '$0') ; regexp_extract(memo, '(\d+)-(\d+)', 2)
    concat(item, '-', n) ; regexp_replace(item, '(P)+', '<\1>', 'gi') ; concat_ws('/', item, memo) ; item || memo
    lpad(item, 6, '*') ; rpad(item, 3, '*') ; text(price) ; text(gift) ; text(sent) ; text(round(weight))
    part(memo, '-', -1) ; part(memo, ' ', 2) ; date_in(memo) ; greatest(item, 'b') ; dayname(sold) ; monthname(paid)
    date(paid) ; last_day(sold) ; strftime(paid, '%A %-d %b %Y at %H:%M, week %V')
    make_date(2023, month(sold), day(sold)) ; date_add(sold, INTERVAL 1 MONTH) ; sold - INTERVAL '1 year 2 day'
    paid + INTERVAL 90 MINUTE ; sold + store_id ; sold - INTERVAL (store_id) WEEK ; sent + (paid - sent)
    in_zone(paid, 'UTC', 'America/New_York') ; sent - paid ; CAST(memo AS DATE) ; CAST(memo AS TIMESTAMP)
    CAST(memo AS BOOLEAN) ; datetrunc('week', paid) ; strptime(memo, '%Y-%d-%m')
    try_strptime(strftime(sent, '%Y%m%d %H.%M'), '%Y%m%d %H.%M')
""") + [f"as_sql(date_trunc('{span}', {column}))" for span in SPANS for column in ("sold", "paid")]
TESTS = listed(r"""
    item < 'b' ; item BETWEEN 'Z' AND 'b' ; item = 'pad' ; item <> 'apple' ; item IS NULL ; NOT (n > 1) ; gift
    item IN ('apple', 'it''s') ; item LIKE 'back\%' ; item ILIKE 'É%' ; item NOT LIKE '%!%%' ESCAPE '!'
    gift IS NOT TRUE ; contains(item, 'pp') ; starts_with(item, 'a') ; ends_with(item, 'e') ; prefix(item, 'A')
    suffix(item, 'ra') ; regexp_matches(item, '\bp', 'i') ; regexp_full_match(memo, '\d+|yes') ; has(item, 'ECLAIR')
    memo = 12 ; n IS DISTINCT FROM store_id ; sold = '2024' ; paid >= '2024-02-01' ; paid = '2024-01'
    sent <= '2024-02-10' ; paid < '2024-01-20 12:00' ; date_trunc('month', paid) = '2024-02'
    date_trunc('week', sold) >= '2024-01-03' ; date_trunc('quarter', sent) <= '2024-02-02'
    as_sql(date_trunc('month', paid)) = DATE '2024-02-02' ; year(paid) = 2024 ; price > 2 OR (gift AND n < 2)
    sent - paid > INTERVAL 1 DAY ; year(sold) > 2023 ; month(sold) = 2
""")
FIGURES = listed("""
    count(*) ; count(item) ; count(DISTINCT item) ; count(DISTINCT item, gift) ; count_if(gift) ; sum(n) ; sum(price)
    sum(weight) ; sum(gift) ; sum(DISTINCT n) ; avg(n) ; avg(price) ; avg(weight) ; sum(price) / count(*) ; min(item)
    max(item) ; min(paid) ; max(gift) ; median(price) ; median(sold) ; quantile_cont(n, 0.3) ; quantile_disc(price, 0.5)
    bool_and(gift) ; bool_or(n > 2) ; stddev(price) ; stddev_pop(weight) ; variance(price) ; var_pop(price)
    corr(price, id) ; covar_samp(price, id) ; covar_pop(price, id) ; regr_slope(price, id) ; regr_intercept(price, id)
    arg_max(item, id) ; arg_min(sold, id) ; first(item ORDER BY id) ; last(n ORDER BY id) ; max(sent - paid)
    sum(price) FILTER (WHERE gift) ; median(weight) FILTER (WHERE n > 1) ; first(n ORDER BY id DESC) FILTER (WHERE gift)
""")
WINDOWS = listed("""
    rank() OVER (ORDER BY item DESC) ; dense_rank() OVER (PARTITION BY gift ORDER BY price)
    percent_rank() OVER (ORDER BY n) ; cume_dist() OVER (ORDER BY n NULLS FIRST) ; row_number() OVER (ORDER BY item, id)
    ntile(4) OVER (ORDER BY id) ; lag(price) OVER (ORDER BY id) ; lead(n, 2, 0) OVER (ORDER BY id)
    lag(item, -1) OVER (ORDER BY id) ; first_value(item) OVER (PARTITION BY n ORDER BY id)
    last_value(paid) OVER (ORDER BY id) ; avg(price) OVER () ; nth_value(n, 2) OVER (PARTITION BY gift ORDER BY id)
    sum(price) OVER (ORDER BY sold) ; count(*) FILTER (WHERE gift) OVER ()
    avg(n) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)
    row_number() OVER (PARTITION BY _row ORDER BY n)
    sum(n) OVER (ORDER BY sold RANGE BETWEEN INTERVAL 4 WEEK PRECEDING AND CURRENT ROW)
    min(item) OVER (PARTITION BY n)
""")
REFUSED = {
    "source row order": [[top("_row")], [where("n = 2"), Shift(direction="after")]],
    "strptime()": [[derive("x", "strptime(memo, '%B %Y')")]],
    "mode()": [[group("mode(item)")]],
    "product()": [[group("product(price)")]],
    "over a window": [[derive("x", "first(item ORDER BY id) OVER ()")]],
    "%U in strftime()": [[derive("x", "strftime(sold, '%U')")]],
}
ONLY_POSTGRESQL = ["regr_r2(price, id)", "first(item)", "arg_max(item, price)"]
"""The last two rest on a primary key for their order, and Trino has none."""


def named(expressions):
    return [f'{each} AS "{place} {each.replace(chr(34), "")}"' for place, each in enumerate(expressions)]


def test_every_function_has_an_example():
    examples = [NUMBERS, LABELS, TESTS, FIGURES, WINDOWS, REFUSED, ONLY_POSTGRESQL]

    assert {*FUNCTIONS, *AGGREGATES, *WINDOW_FUNCTIONS} - set(re.findall(r"(\w+)\(", repr(examples))) == set()


@pytest.mark.parametrize(
    "expressions", [NUMBERS, LABELS, TESTS, WINDOWS], ids=["numbers", "labels", "tests", "windows"]
)
def test_each_expression_gives_the_same_cells(shop, expressions):
    bands = [expressions[start : start + 20] for start in range(0, len(expressions), 20)]
    found = [each for band in bands for each in shop.differences(Plan(steps=[select("id", *named(band))]))]

    assert not found, "\n".join(found)


@pytest.mark.parametrize("keys", [[], ["store_id"]])
def test_each_aggregate_gives_the_same_figures(shop, keys):
    figures = FIGURES + ONLY_POSTGRESQL * (shop.database.kind == "postgresql")
    found = shop.differences(Plan(steps=[group(*figures, by=keys)]))

    assert not found, (found, dict(enumerate(figures, 1)))


@pytest.mark.parametrize("name", REFUSED)
def test_what_an_engine_cannot_do_is_refused_by_name(shop, name):
    for steps in REFUSED[name]:
        shop.execute(shop.imported, Plan(steps=steps))
        with pytest.raises(StepError, match=re.escape(name)):
            shop.execute(shop.live, Plan(steps=steps))


def generated(pick):
    """Steps over sales, in shapes that between them have every step."""
    steps = [where(pick.choice(TESTS)) for _ in range(pick.randrange(2))]
    label, number = pick.choice(LABELS), pick.choice(NUMBERS)
    figure = pick.choice(FIGURES[:14])
    on_store = join("stores", "store_id", kind=pick.choice(["inner", "left", "full"]))
    places = {"limit": pick.randint(1, 3), "offset": pick.randrange(2), "descending": pick.random() < 0.5}
    shapes = [
        [group(figure, by=[f"{label} AS k"]), top("x", **places)],
        [derive("v", number), top("v", partition=pick.choice([[], ["item"]]), **places), select("id", "v")],
        [top("item", **places), select("item", "gift", distinct=True)],
        [on_store, group(figure, by=[pick.choice(["city", "canonical(city) AS city"])])],
        [on_store, where("area > 5"), group("sum(price)"), derive("half", "x / 2")],
        [join("calls", "store_id", kind=pick.choice(["semi", "anti"])), group(figure)],
        [join("calls", "store_id"), group(pick.choice(["sum(price)", "count(*)", "max(guests)"]))],
        [group("avg(price)"), where("price > value(s$)", source="sales"), select("id", "price - value(s$) AS over")],
        [
            group("count(*)", by=["item", "gift"]),
            Join(
                source="sales",
                right="s$",
                on=[JoinKey(left=key, right=key, comparison="is") for key in ("item", "gift")],
            ),
            where("x > 2"),
            select("id", "x"),
        ],
        [Unpivot(columns=["n", "price", "weight"]), group("sum(value)", "count(value)", by=["name"])],
        [where(f"{pick.choice(WINDOWS[:6])} <= 2"), select("id")],
        [
            group("min(paid)", "max(paid)"),
            derive("week", "date_trunc('week', day)", source="s$ days"),
            join("sales", "day", "sold", kind="left"),
            group("count(id)", by=["week"]),
        ],
        [derive("m", "strftime(paid, '%Y-%m')"), where("m > '2024-01'"), group(figure, by=["m"]), top("m", **places)],
        [derive("m", "strftime(sold, '%Y-%m')"), top("m", **places), select("m", distinct=pick.random() < 0.5)],
        [group(figure, by=["strftime(sold, '%Y-%m') AS m"])],
        [group("sum(price)", by=["dayname(sold) AS d"]), derive("share", "100 * x / sum(x) OVER ()")],
    ]
    for shape in shapes:
        text = Plan(steps=[*steps, *shape]).model_dump_json().replace("s$", f"s{len(steps) + 1}")
        yield Plan.model_validate_json(text)


@pytest.mark.parametrize("held_rows", [10_000, 1], ids=["held here", "left in the source"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_generated_plans_give_the_same_answers(shop, seed, held_rows, monkeypatch):
    pick, wrong = random.Random(f"{seed} {held_rows}"), {}
    monkeypatch.setattr("tabletrace.plans.live.connection.HELD_ROWS", held_rows)
    for plan in generated(pick):
        try:
            shop.execute(shop.imported, plan, evidence=False)
        except StepError as refusal:
            with pytest.raises(StepError, match=re.escape(refusal.message)):
                shop.execute(shop.live, plan)
            continue
        if found := shop.differences(
            plan, in_order=shop.database.kind == "postgresql" and plan.steps[-1].operator != "derive"
        ):
            wrong[plan.model_dump_json(exclude_none=True)] = found
    assert not wrong, json.dumps(wrong, indent=0, ensure_ascii=False)


def test_metric_queries_give_the_same_rows(warehouse, tmp_path):
    types = {bool: "BOOLEAN", int: "INTEGER", str: "VARCHAR", date: "DATE", datetime: "TIMESTAMP(6)"}
    tables = {}
    for name, (header, rows) in bikes.tables().items():
        kinds = [types[type(next(filter(lambda cell: cell is not None, cells)))] for cells in zip(*rows, strict=True)]
        tables[name] = ", ".join(map("{} {}".format, header.split(), kinds)), rows
    lines = (Path(bikes.__file__).parent / "metricflow_rows.jsonl").read_text().splitlines()
    queries = [MetricQuery(**json.loads(line)["query"]) for line in lines[:: 8 if SEEDS == 1 else 1]]

    with closing(Both(warehouse, tables, tmp_path, source_sample_rows=200)) as both:
        model = read_model(bikes.manifest(), both.live).model
        plans = [compile_metric_query(query, model, both.live).plan for query in queries]
        wrong = [
            f"{query}: {found}" for query, plan in zip(queries, plans, strict=True) if (found := both.differences(plan))
        ]
    assert not wrong, "\n".join(wrong)


def test_the_draft_and_the_contributions_to_a_change_are_the_same(warehouse, tmp_path):
    rows = list(read_rows(incidents.orders(tmp_path, 0, ("Country", "Japan")), 0, 10_000))
    types = ["DATE", *["VARCHAR"] * 5, "DECIMAL(10, 2)"]
    tables = {"incident": (", ".join(map("{} {}".format, incidents.HEADER, types)), rows)}

    def explained(tables):
        model = draft_model(tables)
        with both.engine.open(tables) as run:
            change = explain_change(model, tables, "sales", (), incidents.MARCH, incidents.FEBRUARY, run.rows)
        return model, change

    with closing(Both(warehouse, tables, tmp_path, source_sample_rows=300)) as both:
        (draft, imported), (live_draft, live) = explained(both.imported), explained(both.live)
        assert not both.differences(live.plan, in_order=True)

    assert both.live[0].is_sampled and live_draft == draft
    assert (live.finding, live.contributions[0].value, live.plan) == ("explained", "Japan", imported.plan)
    assert (live.before, live.after) == pytest.approx((imported.before, imported.after))
