"""An invented chain of gyms. In October 2025 the Quay club all but closes."""

import random
from datetime import date, timedelta

TODAY = date(2025, 12, 10)
CLUBS = {1: ("Quay", "Coast"), 2: ("Dunes", "Coast"), 3: ("Mill", "Inland"), 4: ("Heath", "Inland")}

MODEL = """
fiscal_year_start: 4
models:
  sales:
    time: sold_on
    filter: NOT is_test
    entities:
      sale: {type: primary, expr: sale_id}
      member: member_id
      club: {expr: club_id, default: true}
    dimensions:
      sold_on: {grain: day}
      channel:
      status: CASE status_cd WHEN 'P' THEN 'paid' WHEN 'V' THEN 'void' END
    measures:
      amount: amount_cents / 100.0
      passes:
      sale_rows: 1
  members:
    time: joined_on
    entities:
      member: {type: primary, expr: member_id}
      home_club: home_club_id
    dimensions: {joined_on: {grain: day}, left_on: {grain: day}, member_name: , tier: , age_band: }
    measures: {member_rows: 1}
  clubs:
    entities: {club: {type: primary, expr: club_id}}
    dimensions: {club_name: {synonyms: [gym]}, region: , lockers: }
  home_clubs:
    table: clubs
    entities: {home_club: {type: primary, expr: club_id}}
    dimensions: {home_club_name: club_name}
  targets:
    time: month
    entities: {club: club_id}
    dimensions: {month: {grain: month}}
    measures: {target: }
  staffing:
    time: counted_on
    entities: {club: club_id}
    dimensions: {counted_on: {grain: day}}
    measures: {heads: {snapshot: counted_on}}
metrics:
  revenue: {measure: amount, filter: status = 'paid', unit: $}
  passes_sold: {measure: passes, filter: status = 'paid', description: 'Day tickets, by the date of the sale.'}
  purchases: {measure: sale_rows, filter: status = 'paid'}
  attempts: sale_rows
  new_members: member_rows
  revenue_target: {measure: target, unit: $}
  headcount: heads
  average_basket: {numerator: revenue, denominator: purchases, unit: $}
"""


def tables():
    """The rows of each, as dictionaries."""
    pick, first = random.Random(11), date(2024, 1, 1)
    months = [date(year, month, 1) for year in (2024, 2025) for month in range(1, 13)]
    members = []
    for number in range(1, 121):
        joined = first + timedelta(pick.randrange(600))
        left = joined + timedelta(pick.randrange(20, 400)) if pick.random() < 0.4 else None
        members.append(
            {"member_id": number, "member_name": f"Member {number:03}", "home_club_id": pick.choice([*CLUBS])}
            | {"joined_on": joined, "left_on": left if left and left < TODAY else None}
            | {"tier": pick.choice(["Bronze", "Gold"]), "age_band": pick.choice(["18-34", "35-64", "65+"])}
        )
    sales = []
    for number in range(1, 6001):
        day, club = first + timedelta(pick.randrange((TODAY - first).days)), pick.choice([*CLUBS])
        sale = {"sale_id": number, "sold_on": day, "member_id": min(int(pick.expovariate(1 / 16)) + 1, 110)}
        sale |= {"club_id": club, "channel": pick.choice(["Online", "Desk"]), "passes": pick.randrange(1, 5)}
        sale |= {"amount_cents": pick.randrange(3000, 5000), "status_cd": pick.choice("PPPPPPPPPV")}
        if (day.year, day.month, club) != (2025, 10, 1) or pick.random() < 0.05:
            sales.append(sale | {"is_test": pick.random() < 0.03})
    return {
        "sales": sales,
        "members": members,
        "clubs": [
            {"club_id": n, "club_name": name, "region": region, "lockers": 40 * n}
            for n, (name, region) in CLUBS.items()
        ],
        "targets": [{"month": month, "club_id": club, "target": 2200} for month in months for club in CLUBS],
        "staffing": [
            {"counted_on": month - timedelta(1), "club_id": club, "heads": pick.randrange(5, 15)}
            for month in months[1:]
            for club in CLUBS
        ],
    }
