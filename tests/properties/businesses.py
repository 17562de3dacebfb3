"""Generated business tables, each with questions and the SQL that answers them.

A generator takes a seeded `Random` and a number of rows. Headers and asked-for values depend on the seed alone.
"""

from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from tabletrace.tables.definitions import Definitions, Key

REGIONS = ["North", "South", "East", "West", "Central"]
GOODS = {"Desk": 240, "Chair": 85, "Lamp": 30, "Shelf": 120, "Monitor": 199, "Cabinet": 310}


@dataclass(frozen=True)
class Business:
    tables: dict
    """By name, the header and the rows."""
    questions: dict
    """By question, its SQL. None where there is no right number."""
    definitions: dict = field(default_factory=dict)


def _day(draw):
    return date(2023, 1, 1) + timedelta(draw.randrange(731))


def _money(draw, low, high):
    return f"{draw.uniform(low, high):.2f}"


def snapshots(draw, size):
    thing, measure = draw.choice(
        [("Account", "Balance"), ("Customer", "MRR"), ("SKU", "Stock Level"), ("Wallet", "Closing Balance")]
    )
    dated = draw.choice(["Date", "As Of", "Snapshot Date"])
    ends = [date(2023 + month // 12, month % 12 + 1, 1) - timedelta(1) for month in range(1, 21)]
    rows = [
        [end, f"{thing[0]}{1000 + n}", REGIONS[n % 5], 500 + 37 * (n % 53) + 9 * place + draw.randrange(40)]
        for place, end in enumerate(ends)
        for n in range(size // 20)
    ]
    said, total = measure if measure.isupper() else measure.lower(), f'sum("{measure}")'
    last = f"FROM holdings WHERE \"{dated}\" = '2024-08-31'"
    questions = {
        f"What is the total {said}?": f"SELECT {total} {last}",
        f"Total {said} by region": f"SELECT Region, {total} {last} GROUP BY 1",
        f"What was the total {said} in 2023?": f"SELECT {total} FROM holdings WHERE \"{dated}\" = '2023-12-31'",
        f"What is the total {said} in the West?": f"SELECT {total} {last} AND Region = 'West'",
        f"What is the total {said} of {thing[0]}1042?": f"SELECT {total} {last} AND \"{thing}\" = '{thing[0]}1042'",
    }
    return Business({"holdings": ([dated, thing, "Region", measure], rows)}, questions)


def order_lines(draw, size):
    key, units = draw.choice(["Order ID", "Order No", "order_number"]), draw.choice(["Units", "Quantity", "Qty"])
    fee, rows, order = draw.choice(["Shipping", "Freight"]), [], 10_000
    while len(rows) < size:
        order, day, region, cost = (
            order + 1,
            _day(draw),
            draw.choice(REGIONS[:4] * 9 + ["Central"]),
            draw.uniform(5, 60),
        )
        cost = f"{cost + 40 * (region == 'Central'):.2f}"  # The dearest orders are where the total is least.
        for item in draw.sample(sorted(GOODS), draw.randint(1, 5)):
            count = draw.randint(1, 9)
            rows.append([order, day, region, item, count, f"{count * GOODS[item] * draw.uniform(0.8, 1):.2f}", cost])
    orders = f'(SELECT "{key}" AS id, Region, sum(Revenue) AS worth, max({fee}) AS fee FROM sales GROUP BY 1, 2)'
    questions = {
        "How many orders are there?": f"SELECT count(*) FROM {orders}",
        "How many orders came from the East?": f"SELECT count(*) FROM {orders} WHERE Region = 'East'",
        "What is the average revenue per order?": f"SELECT avg(worth) FROM {orders}",
        "Which order had the highest revenue?": f"SELECT id FROM {orders} ORDER BY worth DESC LIMIT 1",
        "Which order is the largest?": f"SELECT id FROM {orders} ORDER BY worth DESC LIMIT 1",
        f"What is the total {fee.lower()}?": f"SELECT sum(fee) FROM {orders}",
        "How many desks were sold?": f"SELECT sum({units}) FROM sales WHERE Product = 'Desk'",
        f"Which region had the highest {fee.lower()}?": (
            f"SELECT Region FROM {orders} GROUP BY 1 ORDER BY sum(fee) DESC LIMIT 1"
        ),
    }
    return Business({"sales": ([key, "Order Date", "Region", "Product", units, "Revenue", fee], rows)}, questions)


def campaigns(draw, size):
    part, whole, rate = draw.choice(
        [("Conversions", "Visits", "Conversion Rate"), ("Defects", "Inspected", "Defect Rate")]
    )
    gain, city = draw.choice(["Profit", "Net Income"]), draw.choice(["City", "Town"])
    cities, rows = ["York", "York", "york ", "YORK", "Leeds", "Leeds", "Leeds", "Bath", "New York"], []
    for _ in range(size):
        day, base = _day(draw), draw.choice([20, 60, 4000]) + draw.randrange(50)
        hits, made = int(base * draw.uniform(0, 0.5 if base < 200 else 0.05)), draw.uniform(-90, 90)
        made += -30 if day.year == 2023 else -10
        rows.append([day, draw.choice(cities), base, hits, f"{100 * hits / base:.2f}%", f"{made:.2f}"])
    rows[size // 3][1] = rows[size // 2][1] = "Whitby"
    place = f"lower(trim({city}))"
    before, after = (f"(SELECT sum(\"{gain}\") FROM log WHERE Date LIKE '{year}%')" for year in (2023, 2024))
    questions = {
        f"What is the overall {rate.lower()}?": f"SELECT 100.0 * sum({part}) / sum({whole}) FROM log",
        f"What is the {rate.lower()} in Leeds?": (
            f"SELECT 100.0 * sum({part}) / sum({whole}) FROM log WHERE {city} = 'Leeds'"
        ),
        f"By what percent did {gain.lower()} change from 2023 to 2024?": (
            f"SELECT 100 * ({after} - {before}) / abs({before})"
        ),
        f"What is the total {gain.lower()} in York?": f"SELECT sum(\"{gain}\") FROM log WHERE {place} = 'york'",
        f"How many different {'cities' if city == 'City' else 'towns'} are there?": (
            f"SELECT count(DISTINCT {place}) FROM log"
        ),
        f"Which {city.lower()} has the most {part.lower()}?": (
            f"SELECT {place} FROM log GROUP BY 1 ORDER BY sum({part}) DESC LIMIT 1"
        ),
        f"What is the total {gain.lower()} in Whitby?": f"SELECT sum(\"{gain}\") FROM log WHERE {city} = 'Whitby'",
        f"How much higher is total {gain.lower()} in Whitby than in Bath?": (
            f"SELECT sum(CASE {city} WHEN 'Whitby' THEN \"{gain}\" WHEN 'Bath' THEN -\"{gain}\" END) FROM log"
        ),
    }
    return Business({"log": (["Date", city, whole, part, rate, gain], rows)}, questions)


def shipments(draw, size):
    cents, unit = draw.choice(["fee_usd_cents", "Fee (USD cents)"]), draw.choice(["Weight Unit", "UoM"])
    money, rows = draw.choice(["Currency", "Ccy"]), []
    for n in range(size):
        scale, currency = draw.choice(["kg", "kg", "g"]), "JPY" if n == size // 2 else "EUR"
        weight = draw.randint(1, 40) * (25 if scale == "g" else 1)
        rows.append([draw.choice(REGIONS), draw.randint(99, 9999), weight, scale, _money(draw, 5, 900), currency])
    questions = {
        "What is the total fee?": f'SELECT sum("{cents}") / 100.0 FROM parcels',
        "What is the average fee in the North?": f"SELECT avg(\"{cents}\") / 100 FROM parcels WHERE Region = 'North'",
        "What is the total weight in kg?": (
            f"SELECT sum(Weight * CASE \"{unit}\" WHEN 'g' THEN 0.001 ELSE 1 END) FROM parcels"
        ),
        "What is the total amount?": None,
        "What is the total amount in EUR?": f"SELECT sum(Amount) FROM parcels WHERE {money} = 'EUR'",
        "Total amount by currency": f"SELECT {money}, sum(Amount) FROM parcels GROUP BY 1",
    }
    return Business({"parcels": (["Region", cents, "Weight", unit, "Amount", money], rows)}, questions)


def ledger(draw, size):
    mark, debit, credit = draw.choice([("Type", "Debit", "Credit"), ("Dr/Cr", "DR", "CR")])
    year, quarter = draw.choice([("Fiscal Year", "Fiscal Quarter"), ("FY", "Fiscal Qtr")])
    zone, rows = ZoneInfo(draw.choice(["America/New_York", "Europe/Berlin", "Australia/Sydney"])), []
    for _ in range(size):
        # Half of the rows fall in the weeks when the clocks change.
        start, days = draw.choice([(datetime(2023, 1, 1), 730), (datetime(2024, 3, 8), 32)])
        when = (start + timedelta(seconds=draw.randrange(days * 86_400))).replace(tzinfo=zone)
        fiscal = [f"FY{when.year + (when.month >= 7)}", f"Q{(when.month - 7) % 12 // 3 + 1}"]
        side = draw.choice([debit, credit, credit])
        rows.append([when.isoformat(), *fiscal, side, _money(draw, 5, 900), draw.randint(1, 30)])
    signed = f"sum(CASE \"{mark}\" WHEN '{debit}' THEN -Amount ELSE Amount END)"
    questions = {
        "What is the net amount?": f"SELECT {signed} FROM entries",
        f"What is the total amount where {mark} is {debit}?": (
            f"SELECT sum(Amount) FROM entries WHERE \"{mark}\" = '{debit}'"
        ),
        "Total hours by fiscal quarter": f'SELECT "{year}", "{quarter}", sum(Hours) FROM entries GROUP BY 1, 2',
        "Total hours in fiscal year 2024": f"SELECT sum(Hours) FROM entries WHERE \"{year}\" = 'FY2024'",
        "What were the total hours in Q1 FY24?": (
            f"SELECT sum(Hours) FROM entries WHERE \"{year}\" = 'FY2024' AND \"{quarter}\" = 'Q1'"
        ),
        **{
            f"How many entries were there on {day.day} {day:%B %Y}?": (
                f"SELECT count(*) FROM entries WHERE Posted LIKE '{day}%'"
            )
            for day in (date(2024, 3, 10), date(2024, 3, 31), date(2024, 4, 7))
        },
    }
    return Business({"entries": (["Posted", year, quarter, mark, "Amount", "Hours"], rows)}, questions)


def star(draw, size):
    key, amount = draw.choice(["customer_id", "CustomerId", "customer_sk"]), draw.choice(["Revenue", "Sales"])
    sale_key, refund_key = (key.replace("customer", to).replace("Customer", to.title()) for to in ("sale", "refund"))
    count = size // 2
    customers = [[n, f"Firm {n:05d} Ltd", draw.choice(["Retail", "Trade", "Public"])] for n in range(1, count + 1)]
    sales = [[n, draw.randint(1, count), draw.choice(REGIONS), _money(draw, 5, 900)] for n in range(1, size + 1)]
    sales[size // 3][1] = 777
    refunds = [[n, draw.randint(1, count), _money(draw, 1, 90)] for n in range(1, size // 10)]
    tables = {
        "invoices": ([sale_key, key, "Region", amount], sales),
        "customers": ([key, "Customer Name", "Segment"], customers + customers[5:9]),
        "refunds": ([refund_key, key, "Refunded"], refunds),
        "targets": (["Region", "Target"], [[region, size * draw.randint(80, 99)] for region in REGIONS]),
    }
    who, said = f"JOIN (SELECT DISTINCT * FROM customers) USING ({key})", amount.lower()
    sold = f"(SELECT Segment, sum({amount}) AS a FROM invoices {who} GROUP BY 1)"
    returned = f"(SELECT Segment, sum(Refunded) AS b FROM refunds {who} GROUP BY 1)"
    regions = f"(SELECT Region, sum({amount}) AS a FROM invoices GROUP BY 1) JOIN targets USING (Region)"
    questions = {
        f"Total {said} by segment": f"SELECT * FROM {sold}",
        f"What is the total {said} of Firm 00777 Ltd?": f"SELECT sum({amount}) FROM invoices WHERE {key} = 777",
        f"Which customer has the highest total {said}?": (
            f'SELECT "Customer Name" FROM invoices {who} GROUP BY 1 ORDER BY sum({amount}) DESC LIMIT 1'
        ),
        "What is the total target?": "SELECT sum(Target) FROM targets",
        f"Total {said} and target by region": f"SELECT Region, a, Target FROM {regions}",
        f"Total {said} and total refunded by segment": (f"SELECT * FROM {sold} JOIN {returned} USING (Segment)"),
        "What is the total refunded in the Trade segment?": f"SELECT b FROM {returned} WHERE Segment = 'Trade'",
    }
    return Business(tables, questions)


def conflicting_dimension(draw, size):
    key = draw.choice(["Product Code", "SKU"])
    products = [[f"P{100 + n}", ["Office", "Garden", "Kitchen"][n % 3]] for n in range(40)]
    sales = [[f"P{100 + draw.randrange(40)}", draw.randint(1, 9)] for _ in range(size)]
    tables = {"sales": ([key, "Units"], sales), "products": ([key, "Category"], [*products, ["P107", "Toys"]])}
    return Business(tables, {"Total units by category": None, "Total units": "SELECT sum(Units) FROM sales"})


def declared_key(draw, size):
    """The column that is named like the key is an old one, and the declared one is named like nothing."""
    key = draw.choice(["store_id", "branch_id"])
    stores = [[n, REGIONS[n % 5]] for n in range(1, 41)]
    visits = [[draw.randint(1, 40), draw.randint(1, 40), draw.randint(1, 9)] for _ in range(size)]
    tables = {"visits": ([key, "moved_to", "Guests"], visits), "sites": ([key, "Region"], stores)}
    sql = f"SELECT Region, sum(Guests) FROM visits JOIN sites ON moved_to = sites.{key} GROUP BY 1"
    declared = Definitions(keys=[Key(column="moved_to", table="sites", references=key)])
    return Business(tables, {"Total guests by region": sql}, {"visits": declared})


BUSINESSES = [snapshots, order_lines, campaigns, shipments, ledger, star, conflicting_dimension, declared_key]
