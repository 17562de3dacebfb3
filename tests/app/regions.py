"""A small warehouse of three regions, with its model and policies, and what one region's manager may see of it."""

import copy
import csv
import io
import random
from collections.abc import Collection

from tests.app.running import PATIENCE, Client

Rows = dict[str, list[dict]]

REGIONS = {"EMEA": ["Berlin", "Lyon"], "APAC": ["Osaka", "Perth"], "AMER": ["Denver", "Quito"]}
NAMES = {"EMEA": ["Alder", "Birch", "Cedar"], "APAC": ["Wombat", "Quokka", "Dingo"], "AMER": ["Bison", "Moose", "Puma"]}
SECRETS = [
    "APAC",
    "AMER",
    "Osaka",
    "Perth",
    "Denver",
    "Quito",
    *NAMES["APAC"],
    *NAMES["AMER"],
    "email_addr",
    "@",
    "cost",
]
"""What EMEA's manager must never be told."""

POLICIES = {
    "rows": [{"table": "regions", "column": "region", "attribute": "region"}],
    "hidden_columns": [{"table": "customers", "column": "email_addr"}, {"table": "orders", "column": "cost"}],
}
MODEL = {
    "notes": "Never show email_addr.",
    "models": {
        "regions": {"entities": {"area": {"type": "primary", "expr": "region_id"}}, "dimensions": {"region": None}},
        "customers": {
            "entities": {"buyer": {"type": "primary", "expr": "customer_id"}, "area": "region_id"},
            "dimensions": {"customer": None, "city": None, "contact": "email_addr"},
        },
        "products": {"entities": {"item": {"type": "primary", "expr": "product_id"}}, "dimensions": {"product": None}},
        "orders": {
            "time": "order_date",
            "entities": {"sale": {"type": "primary", "expr": "order_id"}, "buyer": "customer_id", "item": "product_id"},
            "dimensions": {"order_date": {"grain": "day"}, "status": None},
            "measures": {"takings": "amount", "outlay": "cost", "sales": {"agg": "count", "expr": "order_id"}},
        },
        "campaigns": {"time": "day", "dimensions": {"day": {"grain": "day"}}, "measures": {"spent": "spend"}},
    },
    "metrics": {
        "revenue": "takings",
        "order_count": "sales",
        "expenses": {"measure": "outlay", "description": "The sum of cost."},
        "margin": {"expr": "revenue - expenses"},
        "advertising": "spent",
    },
}


def warehouse(seed: int = 0) -> Rows:
    rng = random.Random(seed)
    regions = [{"region_id": place, "region": name} for place, name in enumerate(REGIONS, 1)]
    people = [(each, name) for each in regions for name in NAMES[each["region"]]]
    rng.shuffle(people)
    customers = [
        {
            "customer_id": f"C{place}",
            "customer": name,
            "email_addr": f"{name.lower()}@example.com",
            "city": rng.choice(REGIONS[region["region"]]),
            "region_id": region["region_id"],
        }
        for place, (region, name) in enumerate(people, 101)
    ]
    products = [{"product_id": f"P{place}", "product": name} for place, name in enumerate(("Desk", "Lamp", "Chair"), 1)]
    orders = [
        {
            "order_id": place,
            "order_date": f"2025-{rng.randint(1, 6):02}-{rng.randint(1, 28):02}",
            "customer_id": rng.choice([each["customer_id"] for each in customers] * 3 + ["", "C999"]),
            "cost": rng.randint(5, 90),
            "product_id": rng.choice(products)["product_id"],
            "status": rng.choice(["Shipped", "Shipped", "Returned", ""]),
            "amount": f"{rng.randint(100, 999)}.{rng.randint(10, 99)}",
        }
        for place in range(1001, 1091)
    ]
    campaigns = [{"day": f"2025-01-{day:02}", "spend": 100 * day} for day in range(1, 9)]
    return {"regions": regions, "customers": customers, "products": products, "orders": orders, "campaigns": campaigns}


def seen_from(rows: Rows, regions: Collection[str]) -> tuple[Rows, dict]:
    """The data and the model with what POLICIES hide taken out."""

    def without(column: str, kept: list[dict]) -> list[dict]:
        return [{name: cell for name, cell in row.items() if name != column} for row in kept]

    areas = [each for each in rows["regions"] if each["region"] in regions]
    customers = [each for each in rows["customers"] if each["region_id"] in {area["region_id"] for area in areas}]
    orders = [each for each in rows["orders"] if each["customer_id"] in {one["customer_id"] for one in customers}]
    model = copy.deepcopy(MODEL)
    del model["notes"], model["models"]["campaigns"]
    del model["models"]["customers"]["dimensions"]["contact"], model["models"]["orders"]["measures"]["outlay"]
    refused = {"refused": "it needs data that this token may not see"}
    model["metrics"] |= dict.fromkeys(("expenses", "margin", "advertising"), refused)
    seen = {
        "customers": without("email_addr", customers),
        "products": rows["products"],
        "orders": without("cost", orders),
    }
    return {"regions": areas, **seen}, model


def as_csv(rows: list[dict]) -> bytes:
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


class Shop:
    """A dataset in a running service."""

    def __init__(self, admin: Client, rows: Rows, model: dict | None = MODEL, policies: dict | None = POLICIES) -> None:
        self.admin, self.rows = admin, rows
        self.tables = {name: admin.upload(as_csv(each), f"{name}.csv")["id"] for name, each in rows.items()}
        self.id = admin.post("/v1/datasets", json={"name": "shop", "table_ids": [*self.tables.values()]}).json()["id"]
        self.path = f"/v1/datasets/{self.id}"
        if model:
            admin.put(f"{self.path}/semantic-model", json=model).raise_for_status()
        if policies:
            admin.put(f"{self.path}/policies", json=policies).raise_for_status()

    def secret(self, *regions: str, subject: str = "manager", by: Client | None = None, **fields: object) -> str:
        body = {"dataset_id": self.id, "subject": subject, "attributes": {"region": regions}, **fields}
        return (by or self.admin).post("/v1/tokens", json=body).raise_for_status().json()["token"]

    def token(self, *regions: str, **fields: object) -> Client:
        return self.admin.with_key(self.secret(*regions, **fields))

    def ask(self, client: Client, question: str | None = None, **fields: object) -> dict:
        """The ended job, or the problem."""
        body = {"dataset_id": self.id, "question": question, **fields}
        return client.post("/v1/jobs", params={"wait": PATIENCE}, json=body).json()

    def revenue(self, *regions: str) -> float:
        return round(sum(float(each["amount"]) for each in seen_from(self.rows, regions)[0]["orders"]), 2)
