"""A seeded table of sales, and the reports that programs would print of it."""

import csv
import io
import random
from dataclasses import dataclass
from itertools import groupby

REGIONS = ["North", "South", "East", "West", "Central", "Coast", "Highlands"]
STORES = ["Alder", "Birch", "Cedar", "Dogwood", "Elm", "Fir", "Gorse", "Hazel", "Ivy", "Juniper", "Larch"]
ITEMS = ["Lamp", "Desk", "Chair", "Shelf", "Rug", "Total Care Kit", "Mirror", "Stool", "Vase"]


@dataclass(frozen=True)
class Sale:
    region: str
    store: str
    item: str
    units: int
    amount: float


def sales(seed, lines=4):
    """In order of region and store. With more lines than there are items, the items are numbered."""
    chance = random.Random(seed)
    return [
        Sale(region, f"{store} {region[0]}{place}", item, chance.randint(1, 90), chance.randint(500, 900_000) / 100)
        for place, region in enumerate(chance.sample(REGIONS, chance.randint(2, 4)))
        for store in chance.sample(STORES, chance.randint(2, 3))
        for item in (
            chance.sample(ITEMS, chance.randint(2, lines))
            if lines <= len(ITEMS)
            else [f"{chance.choice(ITEMS)} {number}" for number in range(lines)]
        )
    ]


def text(rows, delimiter=","):
    out = io.StringIO()
    width = max(map(len, rows))
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(
        [*row, *[""] * (width - len(row))] for row in rows
    )
    return out.getvalue()


def _sums(group):
    return [sum(sale.units for sale in group), f"{sum(sale.amount for sale in group):.2f}"]


def _printed(data, header, line, opening=None, closing=None, grand=None):
    """`opening` and `closing` take a level and a group's label and sums, and give its rows."""
    rows = list(header)

    def add(group, level):
        if level == 2:
            rows.extend(
                [*line(sale, place == 0, sale is firsts[sale.region]), *_sums([sale])]
                for place, sale in enumerate(group)
            )
            return
        for label, members in groupby(group, lambda sale: (sale.region, sale.store)[level]):
            members = list(members)
            rows.extend(opening(level, label, _sums(members)) if opening else [])
            add(members, level + 1)
            rows.extend(closing(level, label, _sums(members)) if closing else [])

    firsts = {sale.region: sale for sale in reversed(data)}
    add(data, 0)
    return [*rows, *([[*grand, *_sums(data)]] if grand else [])]


WIDE = ["Region", "Store", "Item", "Units", "Amount"]
NARROW = ["Item", "Units", "Amount"]


def _at(level, label, width):
    return [label if place == level else "" for place in range(width)]


def _once(sale, opens_store, opens_region):
    return [sale.region * opens_region, sale.store * opens_store, sale.item]


def _whole(sale, *_):
    return [sale.region, sale.store, sale.item]


def labels_once(data):
    return text(_printed(data, [WIDE], _once))


def labels_once_with_totals(data):
    return text(
        _printed(
            data,
            [WIDE],
            _once,
            closing=lambda level, label, sums: [[*_at(level, f"{label} Total", 3), *sums]],
            grand=["Grand Total", "", ""],
        )
    )


def outline_form(data):
    return text(
        _printed(
            data,
            [WIDE],
            lambda sale, *_: ["", "", sale.item],
            opening=lambda level, label, sums: [[*_at(level, label, 3), *sums]],
        )
    )


def parents_indented(data):
    return text(
        _printed(
            data,
            [NARROW],
            lambda sale, *_: ["    " + sale.item],
            opening=lambda level, label, sums: [["  " * level + label, *sums]],
        )
    )


def parents_not_indented(data):
    return text(
        _printed(
            data,
            [NARROW],
            lambda sale, *_: [sale.item],
            opening=lambda _, label, sums: [[label, *sums]],
            grand=["Grand Total"],
        )
    )


def parents_below(data):
    return text(_printed(data, [NARROW], lambda sale, *_: [sale.item], closing=lambda _, label, sums: [[label, *sums]]))


def headings_and_totals(data):
    header = [["Fernhill Supplies"], ["Sales Detail"], [], ["", *NARROW]]
    return text(
        _printed(
            data,
            header,
            lambda sale, *_: ["", sale.item],
            opening=lambda level, label, _: [["   " * level + label]],
            closing=lambda level, label, sums: [["   " * level + f"Total for {label}", "", *sums]],
            grand=["TOTAL", ""],
        )
    )


def headings_among_items(data):
    return text(
        _printed(
            data,
            [NARROW],
            lambda sale, *_: [sale.item],
            opening=lambda _, label, __: [[label]],
            closing=lambda _, label, sums: [[f"Total {label}", *sums], []],
        )
    )


def headings_alone(data):
    return text(_printed(data, [NARROW], lambda sale, *_: [sale.item], opening=lambda _, label, __: [[label]]))


def headings_with_keys(data):
    return text(
        _printed(
            data,
            [NARROW],
            lambda sale, *_: [sale.item],
            opening=lambda level, label, _: [[f"{WIDE[level]}: {label}"]],
            closing=lambda _, __, sums: [["Subtotal", *sums]],
        )
    )


def staircase(data):
    return text(
        _printed(
            data,
            [["", "", "", "Units", "Amount"]],
            lambda sale, *_: ["", "", sale.item],
            opening=lambda level, label, _: [_at(level, label, 3)],
            closing=lambda level, label, sums: [[*_at(level, f"Total {label}", 3), *sums]],
        )
    )


def named_in_totals_alone(data):
    return text(
        _printed(
            data, [NARROW], lambda sale, *_: [sale.item], closing=lambda _, label, sums: [[f"Total for {label}", *sums]]
        )
    )


def totals_with_no_blank(data):
    return text(_printed(data, [WIDE], _whole, closing=lambda _, label, sums: [[label, "Subtotal", "Subtotal", *sums]]))


def totals_with_no_label(data):
    return text(_printed(data, [WIDE], _whole, closing=lambda _, __, sums: [["", "", "", *sums]]))


def totals_under_the_group_name(data):
    return text(_printed(data, [WIDE], _whole, closing=lambda level, label, sums: [[*_at(level, label, 3), *sums]]))


def barred_list(data):
    rows = _printed(
        data,
        [["", *WIDE]],
        lambda sale, *_: ["", *_whole(sale)],
        closing=lambda level, label, sums: [["*" * (2 - level), *_at(level, label, 3), *sums]],
        grand=["***", "", "", ""],
    )
    header, *lines = ["|" + "|".join(f"{cell!s:<22}" for cell in row) + "|" for row in rows]
    rule = "-" * len(header)
    pages = [lines[start : start + 12] for start in range(0, len(lines), 12)]
    return "".join(
        "\n".join([f"14.03.2025     List Display     {number}", rule, header, f"|{rule[2:]}|", *page, rule, "", ""])
        for number, page in enumerate(pages, 1)
    )


LAYOUTS = [
    labels_once,
    labels_once_with_totals,
    outline_form,
    parents_indented,
    parents_not_indented,
    parents_below,
    headings_and_totals,
    headings_among_items,
    headings_alone,
    headings_with_keys,
    staircase,
    named_in_totals_alone,
    totals_with_no_blank,
    totals_with_no_label,
    totals_under_the_group_name,
    barred_list,
]
