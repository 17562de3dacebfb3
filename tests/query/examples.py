"""A query for each part of the tree, on the tables of `conftest.py`, with its values and its words."""

from dataclasses import replace
from datetime import date

from tabletrace.query import tree
from tabletrace.query.building import COUNT, MEASURED, ROWS, arithmetic, call, compare, one_of, value
from tabletrace.query.describing import name_of
from tabletrace.query.periods import Period, RelativeDay
from tabletrace.query.tree import Aggregate, Column, Comparison, DatePart, During, Measured, Output, Query, Source, Top

SALE, DATE, CUSTOMER, ITEM, UNITS, REVENUE = (
    Column("sales", name) for name in ("Sale ID", "Date", "Customer ID", "Item", "Units", "Revenue")
)
NAME, REGION = Column("customers", "Name"), Column("customers", "Region")
BALANCE, ON = Column("balances", "Balance"), Column("balances", "Date")


def named(*expressions):
    return tuple(Output(e.grain if isinstance(e, DatePart) else name_of(e), e) for e in expressions)


def total(column, **more):
    return Aggregate("sum", column, **more)


def year(number):
    return During(DATE, Period(date(number, 1, 1), date(number, 12, 31)))


def sales(*predicates, by=(), of=None, table="sales", **more):
    measures = named(*(of or [total(REVENUE)]))
    return Query(Source(table), predicates=predicates, dimensions=named(*by), measures=measures, **more)


def listed(*predicates, column=SALE, **more):
    return Query(Source(column.table), predicates=predicates, columns=named(column), **more)


def compared(form, *labels, **more):
    return sales(comparison=Comparison(form, year(2023), year(2024), tuple(map(value, labels))), **more)


DESKS, MONTH, BEST = one_of(ITEM, ["Desk"]), DatePart("month", DATE), Top(MEASURED, True, 1)
DEAREST = Top(*named(REVENUE), True, 2)
LAST_MONTH = Period(date(2024, 1, 1), date(2024, 1, 31), True, RelativeDay("month", -1), RelativeDay("month", 0, -1))
SIZE = tree.Case((tree.Branch(compare(UNITS, ">", 3), value("big")),), value("small"))
BUYERS = tree.Among((Column("customers", "Customer ID"),), listed(column=CUSTOMER))
PLANNED = Source("plan", unpivoted=tree.Unpivoted(("Jan", "Feb", "Mar"), "month", "value"))

EXAMPLES = {
    "total": (sales(), [900.5]),
    "statistics": (
        sales(of=[Aggregate(each, UNITS) for each in ("average", "median", "min", "max")]),
        [3.5, 3.5, 1, 6],
    ),
    "counts": (sales(of=[ROWS, Aggregate("count", ITEM), Aggregate("distinct", ITEM)]), [6, 5, 3]),
    "filtered aggregate": (sales(of=[total(UNITS, where=DESKS), total(UNITS)]), [6, 21]),
    "arithmetic": (sales(of=[total(arithmetic(UNITS, "*", arithmetic(SALE, "-", -1)))]), [103]),
    "ratio": (sales(DESKS, of=[arithmetic(total(REVENUE), "/", total(UNITS))]), [600.5 / 6]),
    "metric": (sales(one_of(ITEM, ["Lamp"]), of=[tree.Metric("sales", "margin", True)]), [0.6]),
    "opaque": (sales(of=[total(tree.Opaque("x % 2", (Output("x", UNITS),)))]), [3]),
    "one of": (listed(one_of(ITEM, ["Desk", "Chair"])), [1, 4, 5]),
    "not, with blanks": (listed(tree.Not(DESKS)), [2, 3, 5, 6]),
    "not, without blanks": (listed(tree.Not(DESKS, keeps_blanks=False)), [2, 3, 5]),
    "between": (listed(tree.Between(UNITS, value(2), value(4))), [1, 4, 5]),
    "blank": (listed(tree.IsBlank(ITEM)), [6]),
    "any of": (listed(tree.AnyOf((DESKS, compare(UNITS, ">", 4))), year(2024)), [4, 6]),
    "all of, denied": (listed(tree.Not(tree.AllOf((DESKS, year(2024))))), [1, 2, 3, 5, 6]),
    "call": (listed(call("has", ITEM, "am")), [2, 3]),
    "relative period": (listed(During(DATE, LAST_MONTH)), [3, 4]),
    "open period": (listed(During(DATE, Period(date(2024, 2, 14), None))), [5, 6]),
    "month of any year": (listed(During(DATE, Period(date(2000, 12, 1), date(2000, 12, 31), False))), [2]),
    "today": (listed(compare(DATE, ">", tree.Today(date(2024, 3, 1)))), [6]),
    "scalar": (listed(compare(UNITS, ">", tree.Scalar(sales(of=[Aggregate("average", UNITS)])))), [2, 4, 6]),
    "among": (listed(BUYERS, column=NAME), ["Ames", "Bose", "Cruz"]),
    "not among": (listed(tree.Not(BUYERS), column=NAME), ["Diaz"]),
    "distinct": (listed(column=ITEM, distinct=True), ["Desk", "Lamp", "Chair"]),
    "top rows": (listed(top=DEAREST), [4, 1]),
    "second place": (listed(top=replace(DEAREST, limit=1, offset=1)), [1]),
    "last row": (listed(top=Top(Output("place", tree.RowNumber()), True, 1)), [6]),
    "shift": (listed(one_of(SALE, [3]), shift="after"), [4]),
    "start": (sales(start=Query(Source("sales"), top=DEAREST), of=[total(UNITS)]), [6]),
    "join": (sales(by=[REGION]), ["North", 300.5, "South", 600]),
    "blank group": (sales(year(2024), by=[ITEM], of=[ROWS]), ["Chair", 1, "Desk", 1, "Lamp", 1, None, 1]),
    "case": (sales(by=[SIZE], of=[ROWS]), ["big", 3, "small", 3]),
    "quarter": (sales(by=[DatePart("quarter", DATE)], of=[ROWS]), [2023, 4, 2, 2024, 1, 3, 2024, 2, 1]),
    "fiscal year": (sales(by=[DatePart("year", DATE, 4)], of=[ROWS]), [2024, 5, 2025, 1]),
    "top group": (sales(by=[NAME], top=BEST, shows="labels"), ["Cruz"]),
    "top by another measure": (sales(by=[NAME], top=Top(COUNT, True, 1)), ["Ames", 300.5]),
    "having": (sales(by=[NAME], having=(compare(Measured(), ">", 300),), shows="labels"), ["Ames", "Cruz"]),
    "group average": (
        sales(by=[REGION], having=(compare(Measured(), ">", tree.GroupAverage(Measured())),)),
        ["South", 600],
    ),
    "summary": (sales(by=[REGION], summary=Output("average", Aggregate("average", Measured()))), [450.25]),
    "share": (sales(DESKS, by=[REGION], of=[total(UNITS)], transform="share"), ["North", 100 / 3, "South", 200 / 3]),
    "running total": (
        sales(year(2024), by=[MONTH], transform="running total"),
        ["2024-01", 410, "2024-02", 560, "2024-04", 650],
    ),
    "change": (compared("change"), [399.5]),
    "growth": (compared("growth"), [100 * 399.5 / 250.5]),
    "choice": (compared("choice", "2023", "2024"), ["2024"]),
    "verdict": (compared("is higher"), [False]),
    "change by group": (compared("change", by=[NAME]), ["Ames", -100.5, "Bose", 100, "Cruz", 400]),
    "two fact tables": (
        sales(by=[REGION], of=[total(REVENUE), total(Column("refunds", "Refunded"), table="refunds")]),
        ["North", 300.5, 0, "South", 600, 12, "West", 0, 1],
    ),
    "snapshot": (sales(table="balances", of=[total(BALANCE)]), [660]),
    "opening snapshot": (sales(table="balances", of=[total(BALANCE, is_opening=True)]), [620]),
    "snapshot by period": (
        sales(table="balances", by=[DatePart("year", ON)], of=[total(BALANCE)]),
        [2024, 660],
    ),
    "spellings and cents": (
        sales(table="parcels", by=[Column("parcels", "Depot")], of=[total(Column("parcels", "fee_cents"))]),
        ["Bath", 9.99, "York", 4],
    ),
    "as stored": (sales(table="parcels", of=[total(Column("parcels", "fee_cents", as_stored=True))]), [1399]),
    "unpivoted": (
        Query(
            PLANNED,
            predicates=(one_of(Column("plan", "month"), ["Mar"]),),
            measures=named(total(Column("plan", "value"))),
        ),
        [43],
    ),
}
