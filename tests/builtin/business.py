"""Invented tables that are long enough for a count of rows and a total to be told apart."""

from datetime import date, timedelta

from tests.in_memory import table_from_rows


def _day(number):
    return str(date(2023, 11, 1) + timedelta(days=number))


def _cycle(names, number):
    return names.split()[number % len(names.split())]


ROWS = {
    "gym_daily": (
        "Date,Club,Check Ins,Classes,Signups,Takings",
        [[_day(n // 2), _cycle("Alder Birch", n), 40 + n % 17, n % 4, 2 + n % 5, 300.5 + n] for n in range(140)],
    ),
    "clinics": (
        "Clinic,County,Doctors,Beds,Patients",
        [
            [
                f"{_cycle('Oak Elm Ash Yew Fir', n)} {_cycle('Hill Vale Park Row', n)}",
                _cycle("Kent Essex Devon", n),
                2 + n % 6,
                10 + n,
                900 + 7 * n,
            ]
            for n in range(20)
        ],
    ),
    "hires": (
        "Hire No,Hire Date,Customer,Agent,Warehouse,Outcome,Quantity,Unit Price,Rating,Refund Date",
        [
            [
                f"H{100 + n}",
                _day(n),
                _cycle("Amos Bree Cato Dara Egon Faye Gus", n),
                "Zed" if n < 2 else _cycle("Ivo Jun Kai", n),
                _cycle("Hamburg Ghent", n),
                _cycle("Delivered Delivered Lost Returned Delivered", n),
                1 + n % 4,
                10.5 + n,
                5 if n < 2 else 2 + n % 3,
                _day(n + 9) if n % 8 == 0 else "",
            ]
            for n in range(120)
        ],
    ),
    "promotions": (
        "Date,Network,Ad Views,Link Clicks,Spend",
        [[_day(n // 3), _cycle("Lumo Pixa Vero", n), 1000 + 50 * n, 20 + n % 9, 30.25 + n] for n in range(60)],
    ),
    "till_daily": (
        "Date,Shop,Transactions,Takings",
        [[_day(n // 2), _cycle("Alder Birch", n), 40 + n % 17, 300.5 + n] for n in range(60)],
    ),
    "banners": (
        "Date,Network,Clicks,Spend",
        [[_day(n // 3), _cycle("Lumo Pixa Vero", n), 20 + n % 9, 30.25 + n] for n in range(60)],
    ),
    "pantry": (
        "productName,category,quantityPerUnit,unitsInStock,unitPrice",
        [
            [
                f"{_cycle('Plum Fig Lime Pear', n)} {_cycle('Jam Tea Oil', n)}",
                _cycle("Sweet Sour", n),
                f"{6 + 5 * n} {_cycle('jars tins boxes bags bottles', n)} x {n + 1} oz",
                50 - 3 * n,
                2.5 + n,
            ]
            for n in range(12)
        ],
    ),
    "bills": (
        "Bill No,Issue Date,Payment Date,Branch,Net Amount,Gross Amount",
        [[f"B{100 + n}", _day(n), _day(n + 20), _cycle("Leeds York", n), 100.5 + n, 120.5 + 2 * n] for n in range(100)],
    ),
    "invoices": (
        "Invoice No,Customer,Status,Method,Approved,Revenue,Paid Amount",
        [
            [
                f"I{n}",
                _cycle("Acme Bolt", n),
                _cycle("Paid Sent Paid Overdue Sent", n),
                _cycle("Cash Card Card", n),
                _cycle("yes yes yes no", n),
                100.5 + n,
                n,
            ]
            for n in range(60)
        ],
    ),
    "members": (
        "Member No,Department,Inactive,Cover,Height cm,Distance km",
        [
            [
                f"M{n}",
                _cycle("Sales Legal", n),
                _cycle("yes no no", n),
                _cycle("Uninsured Full Full Full", n),
                150 + n,
                3 * n,
            ]
            for n in range(60)
        ],
    ),
    "kiosks": (
        "kiosk,rev_q1,rev_q2,rev_q3,rev_q4",
        [["Pier", 10, 20, 70, 40], ["Dock", 5, 6, 7, 8], ["Quay", 9, 3, 1, 2]],
    ),
}


def business_tables(folder):
    return {name: table_from_rows(name, header.split(","), rows, folder) for name, (header, rows) in ROWS.items()}
