import pytest
from tests.query.asking import table_of

from tabletrace.plans.engine import Engine
from tabletrace.tables.definitions import Definitions, Measure

SALES = [
    [1, "2023-11-05", "C1", "Desk", 2, "200.50", 120],
    [2, "2023-12-20", "C2", "Lamp", 5, "50.00", 20],
    [3, "2024-01-10", "C1", "Lamp", 1, "10.00", 4],
    [4, "2024-01-25", "C3", "Desk", 4, "400.00", 300],
    [5, "2024-02-14", "C2", "Chair", 3, "150.00", 60],
    [6, "2024-04-01", "C1", "", 6, "90.00", 30],
]
CUSTOMERS = [["C1", "Ames", "North"], ["C2", "Bose", "South"], ["C3", "Cruz", "South"], ["C4", "Diaz", "West"]]
REFUNDS = [["R1", "C2", "5.00"], ["R2", "C2", "7.00"], ["R3", "C4", "1.00"]]
BALANCES = [
    [f"2024-0{month}-28", account, base + 10 * month]
    for month in (1, 2, 3)
    for account, base in (("Cash", 100), ("Savings", 500))
]


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("query")
    margin = Definitions(measures=[Measure(name="margin", expression="1 - sum(Cost) / sum(Revenue)")])
    return [
        table_of(
            folder, "sales", ["Sale ID", "Date", "Customer ID", "Item", "Units", "Revenue", "Cost"], SALES, margin
        ),
        table_of(folder, "customers", ["Customer ID", "Name", "Region"], CUSTOMERS),
        table_of(folder, "refunds", ["Refund ID", "Customer ID", "Refunded"], REFUNDS),
        table_of(folder, "balances", ["Date", "Account", "Balance"], BALANCES),
        table_of(folder, "plan", ["Team", "Jan", "Feb", "Mar"], [["Red", 1, 2, 3], ["Blue", 10, 20, 40]]),
        table_of(
            folder, "parcels", ["Depot", "fee_cents"], [["York", 250], ["YORK", 100], ["York", 50], ["Bath", 999]]
        ),
    ]


@pytest.fixture(scope="session")
def engine():
    engine = Engine()
    yield engine
    engine.close()
