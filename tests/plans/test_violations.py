"""Every plan is checked against what the data means, on the rows that it really reads."""

from dataclasses import replace

import pytest
from tests.plans.writing import derive, group, join, select, top, where

from tabletrace.tables.definitions import Definitions, Key

FILES = {
    "stock": "Date,Product,Stock,Sold\n"
    + "".join(f"2024-0{m}-28,{p},{m * m * 7 + len(p)},{m}\n" for m in (1, 2, 3) for p in ("Desk", "Chair")),
    "statement": "Date,Account,Amount,Balance\n2024-01-02,A,10,10\n2024-01-03,B,5,5\n2024-01-05,A,7,17\n"
    "2024-01-09,A,-4,13\n2024-01-11,B,3,8\n",
    "invoices": "Invoice No,Item,Line Amount,Invoice Total\nI-1,Pen,4,10\nI-1,Ink,6,10\nI-2,Pen,7,7\n",
    "goals": "Date,Region,Target\n"
    + "".join(f"2024-0{n % 3 + 1}-{n * n % 7 + 10},{'NS'[n % 2]},{n % 6 * 70 + 100}\n" for n in range(24)),
    "ads": "Campaign,Clicks,Impressions,CTR\nA,5,100,5.0%\nB,30,200,15.0%\nC,3,400,0.75%\n",
    "charges": "Shop,Amount,Currency,FX Rate\nA,10.00,USD,1\nA,5.00,usd,1\nB,20.00,EUR,1.1\nC,900.00,JPY,0.007\n",
    "pantry": "Ingredient,Weight,Unit\nFlour,25,kg\nSugar,2,kg\nSalt,500,g\n",
    "ledger": "Payee,Amount,Dr/Cr\nA,10,DR\nB,30,CR\nA,5,DR\n",
    "gifts": "City,Amount\nYork,1\nYork,2\nYORK,3\nLeeds,4\n",
    "payouts": "Plan,amount_cents\npro,100\npro,250\n",
    "orders": "order_id,customer_id,agent_id,Amount\n1,1,2,5\n2,2,1,6\n3,2,1,7\n4,1,2,9\n",
    "customers": "customer_id,Town,Phone\n1,Ely,a\n2,Rye,b\n3,Hay,c\n",
    "shops": "Shop,Town,Manager\nA,Ely,Al\nB,Rye,Bo\nB,Hay,Bo\nC,Ely,Cy\nD,Ely,Di\n",
}
LAST = derive("last", "Date = max(Date) OVER ()")
BY_CURRENCY = group("sum(Amount)", by=["canonical(Currency)"])


@pytest.fixture(scope="module")
def files(read):
    return {name: read(name, text) for name, text in FILES.items()}


@pytest.fixture(scope="module")
def violations(ask, files):
    return lambda on, *steps: ask(*steps, on=[files[name] for name in on.split()]).violations


@pytest.mark.parametrize(
    ("on", "steps", "said"),
    [
        ("stock", [group("sum(Stock)")], "Stock is stated anew for each Date"),
        ("stock", [select("Product", "Stock"), group("sum(Stock * 2)", by=["Product"])], "stated anew"),
        ("stock", [group("sum(Stock)", by=["Date"]), group("sum(x)")], "stated anew"),
        ("stock", [derive("run", "sum(Stock) OVER (ORDER BY Date)")], "stated anew"),
        ("statement", [group("sum(Balance)")], "Keep the last row of each Account"),
        ("invoices", [group('sum("Invoice Total")')], "repeated on each row of its Invoice No"),
        ("invoices", [group('avg("Invoice Total")')], "counts it more than once"),
        ("goals", [group("sum(Target)")], "each row of its Region and month of Date"),
        ("ads", [group("sum(CTR)")], "Divide the total Clicks by the total Impressions"),
        ("charges", [group("avg(Amount)")], "several currencies"),
        ("charges", [top("Amount")], "compares them"),
        ("charges", [group("arg_max(Shop, Amount)")], "compares them"),
        ("charges", [derive("place", "rank() OVER (ORDER BY Amount)")], "compares them"),
        ("charges", [group("sum(Amount)", by=["Shop"]), top("x")], "several currencies"),
        ("charges", [BY_CURRENCY, group("sum(x)")], "several currencies"),
        ("charges", [top("Amount", partition=["Shop = 'A'"])], "compares them"),
        ("stock", [group("sum(Stock)", by=["year(Date) AS year"])], "stated anew"),
        ("stock", [select("sum(Stock) OVER () AS total")], "stated anew"),
        ("gifts", [top("Amount", partition=["City"])], "counts them as different"),
        ("gifts", [group("sum(Amount)", by=["City AS town"])], "counts them as different"),
        ("pantry", [group("max(Weight)")], "multiply g by 0.001"),
        ("ledger", [group("sum(Amount)")], "where Dr/Cr is DR"),
        ("gifts", [group("sum(Amount)", by=["City"])], 'canonical("City")'),
        ("gifts", [select("City", distinct=True)], "counts them as different"),
        ("gifts", [group("count(DISTINCT City)")], "counts them as different"),
        ("gifts", [where("City = 'York'"), group("count(*)")], "matches only some"),
        ("gifts", [group("sum(Amount) FILTER (WHERE City <> 'York')")], "matches only some"),
        ("orders customers", [join("customers", "order_id", "customer_id")], "Join orders.customer_id to customers."),
        ("charges shops", [join("shops", "Shop"), select("Town")], "disagree for the Shop B"),
    ],
)
def test_a_plan_against_the_datas_meaning_runs_and_has_a_violation(violations, on, steps, said):
    [violation] = violations(on, *steps)
    assert said in violation.message


@pytest.mark.parametrize(
    ("on", "steps"),
    [
        ("charges", [top("Amount", partition=["canonical(Currency)"])]),
        ("stock", [group("sum(Stock)", by=["month(Date) AS month"])]),
        ("gifts", [group("sum(Amount)", by=["canonical(City) AS City"])]),
        ("stock", [group("sum(Sold)", "max(Stock)", "avg(Stock)", "sum(Stock) / count(DISTINCT Date)")]),
        ("stock", [top("Date"), group("sum(Stock)")]),
        ("stock", [LAST, group("sum(Stock) FILTER (WHERE last)", "sum(CASE WHEN last THEN Stock ELSE 0 END)")]),
        ("stock", [group("sum(Stock)", by=["month(Date)"]), group("avg(x)")]),
        ("stock", [group("arg_max(Stock, Date)", by=["Product"]), group("sum(x)")]),
        (
            "statement",
            [where("row_number() OVER (PARTITION BY Account ORDER BY Date DESC) = 1"), group("sum(Balance)")],
        ),
        ("invoices", [select("Invoice No", "Invoice Total", distinct=True), group('sum("Invoice Total")')]),
        ("invoices", [group('sum("Invoice Total")', by=["Item"])]),
        ("ads", [group("sum(CTR * Impressions) / sum(Impressions)", "avg(CTR)")]),
        ("ads", [where("Campaign = 'A'"), group("sum(CTR)")]),
        ("charges", [BY_CURRENCY, top("x", None)]),
        ("charges", [where("Shop = 'A'"), group("sum(Amount)")]),
        ("charges", [group('sum(Amount * "FX Rate")', "count(Amount)")]),
        ("charges", [group("count(Amount)", by=["Shop"]), top("x")]),
        ("pantry", [group("sum(Weight * CASE Unit WHEN 'g' THEN 0.001 ELSE 1 END)")]),
        ("pantry", [derive("kg", "CASE WHEN Unit = 'g' THEN Weight / 1000 ELSE Weight END"), top("kg")]),
        ("ledger", [group("""sum(CASE WHEN "Dr/Cr" IN ('DR') THEN -Amount ELSE Amount END)""")]),
        ("ledger", [group("sum(Amount)", by=["Payee"])]),
        ("payouts", [group("sum(amount_cents)")]),
        ("gifts", [derive("City", "canonical(City)"), where("City = 'York'"), group("count(*)", by=["City"])]),
        ("gifts", [where("lower(City) = 'york'"), group("count(DISTINCT folded(City))")]),
        ("gifts", [where("City IN ('York', 'YORK') OR City = 'Leeds'"), group("count(*)")]),
        ("gifts", [where("Amount <> 3"), group("count(*)", by=["City"])]),
        ("orders customers", [join("customers", "customer_id"), group("sum(Amount)", by=["Town"])]),
        ("charges shops", [where("Shop = 'A'"), join("shops", "Shop"), select("Town")]),
        (
            "charges shops",
            [select("Shop", "Manager", distinct=True, source="shops"), join("s1", "Shop", source="charges")],
        ),
    ],
)
def test_a_plan_that_respects_the_datas_meaning_has_none(violations, on, steps):
    assert violations(on, *steps) == []


def test_a_total_of_several_currencies_names_the_column_to_split_it_by(violations):
    assert [each.split_by for each in violations("charges", group("sum(Amount)"))] == ["Currency"]
    assert [each.split_by for each in violations("charges", top("Amount"))] == [None]


def test_a_join_against_a_declared_key_is_a_violation(ask, files):
    keys = [Key(column="agent_id", table="customers", references="customer_id")]
    tables = [replace(files["orders"], definitions=Definitions(keys=keys)), files["customers"]]
    [violation] = ask(join("customers", "customer_id"), on=tables).violations
    assert "not the key that was declared between them. Join orders.agent_id to" in violation.message
    assert ask(join("customers", "agent_id", "customer_id"), on=tables).violations == []
