"""Times with several offsets keep their days as written, and are ordered and subtracted as instants."""

import pytest
from tests.plans.writing import derive, group, select, top, where

FLIGHTS = """Flight,Departs,Arrives
A,2024-03-01T01:00:00+09:00,2024-02-29T18:00:00-08:00
B,2024-02-29T20:00:00-05:00,2024-03-01T08:00:00Z
C,2024-02-29T23:30:00+05:30,2024-02-29T23:00:00+0100
"""


@pytest.mark.parametrize(
    ("steps", "values"),
    [
        ([top("Departs", limit=3, descending=False), select("Flight")], ["A", "C", "B"]),
        ([group("min(Departs)", "max(Departs)")], ["2024-03-01T01:00:00", "2024-02-29T20:00:00"]),
        ([group("arg_max(Flight, Departs)")], ["B"]),
        ([group("max(Departs) - min(Departs)")], ["PT9H"]),
        ([group("max(Departs)"), where("Departs = value(s1)", source="flights"), select("Flight")], ["B"]),
        ([derive("h", "date_diff('hour', Departs, Arrives)"), select("h")], [10, 7, 4]),
        ([derive("t", "Arrives - Departs"), select("t")], ["PT10H", "PT7H", "PT4H"]),
        ([derive("gap", "Departs - lag(Departs) OVER (ORDER BY Departs)"), select("gap")], ["PT7H", "PT2H"]),
        ([where("Arrives < Departs"), group("count(*)")], [0]),
        ([where("Departs = '2024-03'"), select("Flight")], ["A"]),
        ([group("count(*)", by=["Departs"]), top("Departs"), select("Departs")], ["2024-02-29T20:00:00"]),
    ],
)
def test_order_and_elapsed_time_allow_for_offsets(ask, read, steps, values):
    assert ask(*steps, on=[read("flights", FLIGHTS)]).values == values


@pytest.mark.parametrize(
    ("start", "end", "elapsed"),
    [
        ("3/9/2024 11:00 PM PST", "3/10/2024 5:00 AM PDT", "PT5H"),
        ("2024-03-09 23:00:00 GMT-0330", "2024-03-10 05:00:00 UTC", "PT2H30M"),
        ("2024-03-09 23:00:00.5+01:00[Europe/Paris]", "2024-03-10 05:00:00.5 GMT+2", "PT5H"),
    ],
)
def test_an_offset_is_read_however_it_is_spelt(ask, read, start, end, elapsed):
    table = read("shifts", f"Opened,Closed\n{start},{end}\n")
    assert ask(derive("t", "Closed - Opened"), select("t"), on=[table]).values == [elapsed]
