"""Values, display, warnings, evidence and the rule for nothing matching."""

import pytest
from tests.plans.writing import derive, group, join, select, top, where

from tabletrace.plans.errors import StepError
from tabletrace.plans.steps import Plan, Shift, Unpivot


def codes(result):
    return [note.code for note in result.warnings]


@pytest.mark.parametrize(
    "steps",
    [
        [where("_row = 0"), select("Price")],
        [top("Price"), select("price")],
        [group("max(Price)")],
        [group("arg_min(Price, Day)")],
        [where("_row = 0"), select("Price", distinct=True)],
        [group("count(*)", by=["Price"]), top("Price"), select("Price")],
        [join("products", "Product"), top("Price"), select("Price")],
        [Unpivot(columns=["Price", "Quantity"]), top("value"), select("value")],
        [where("_row = 1"), Shift(direction="before"), select("Price")],
        [top("Price"), group('value(s1, "Price")')],
    ],
)
def test_a_cell_keeps_its_value_and_its_written_text_through_every_step(ask, steps):
    result = ask(*steps, on="sales products")
    assert (result.values, result.display) == ([1200.5], ["$1,200.50"])


def test_a_computed_figure_is_displayed_with_separators_and_a_year_is_not(ask):
    result = ask(derive("year", "year(Day)"), group("sum(Price)", by=["year"]))
    assert result.values == [2023, 1240.8, 2024, 1040]
    assert result.display == ["2023", "1,240.80", "2024", "1,040.00"]


def test_an_odd_cell_gives_its_text_and_is_a_group_of_its_own(ask):
    found = ask(where("Runner = 'Cy Marsh'"), select("Laps"), on="race")
    assert (found.values, found.display) == (["DNF"], ["DNF"])
    assert ask(where("Laps = 'DSQ'"), select("Runner"), on="race").values == ["Ed Sato"]
    assert ask(group("count(*)", by=["Laps"]), on="race").rows[-3:] == [[12, 2], ["DNF", 1], ["DSQ", 1]]


def test_cells_that_an_aggregate_passes_over_are_reported(ask):
    result = ask(group("avg(Laps)"), on="race")
    assert result.values == [pytest.approx((77 + 26 * 7) / 36)]
    assert codes(result) == ["cells_ignored", "odd_cells"]
    assert "2 rows where Laps" in result.warnings[0].message
    assert codes(ask(group("count(DISTINCT Club)"), on="race")) == []
    assert codes(ask(where("Country = 'France'"), group("sum(Quantity)"))) == []


def test_blanks_that_a_negation_drops_are_reported(ask):
    assert codes(ask(where("Country <> 'France'"), group("count(*)"))) == ["blanks_not_compared"]


def test_a_blank_key_is_a_group_and_is_reported(ask):
    result = ask(select("Country", distinct=True), group("count(*)"))
    assert result.values == [4]
    assert [note.message for note in result.warnings] == ["A blank, in 1 row, is counted as one value of Country."]


def test_weekdays_and_months_come_in_calendar_order(ask):
    result = ask(derive("m", "monthname(Day)"), group("count(*)", by=["m"]), select("m"))
    assert result.values == ["January", "February", "March", "December"]


def test_numbers_in_text_are_not_ranked_by_the_alphabet(ask):
    for step in (top("Score"), group("max(Score)")):
        with pytest.raises(StepError, match='number\\("Score"\\)'):
            ask(step, on="race")
    assert ask(top("number(Score)"), select("Score"), on="race").values == ["10-4"]


def test_a_tie_at_the_cut_keeps_every_row_and_warns(ask):
    result = ask(top("Laps"), select("Runner"), on="race")
    assert result.values == ["Ada Voss", "Di Roy"]
    assert "tie" in codes(result)
    assert "tie" not in codes(ask(top("Laps", 2), on="race"))
    assert "tie" in codes(ask(top("Laps", 50, offset=1), on="race"))
    assert "tie" in codes(ask(group("arg_max(Runner, Laps)"), on="race"))
    assert "tie" not in codes(ask(group("arg_min(Runner, Laps)"), on="race"))


@pytest.mark.parametrize(
    ("steps", "value"),
    [
        ([where("year(Day) = 2019"), group("count(*)")], 0),
        ([where("Country = 'Spain' AND Product = 'Kite'"), group("count(*)")], 0),
        ([where("Quantity = 99"), group("count_if(Paid)")], 0),
        ([group("count(*) FILTER (WHERE year(Day) = 2019)")], 0),
        ([where("Country = 'Peru'"), group("count(*) > 0")], False),
        ([where("Country IN ('Peru', 'Spain')"), group("count(*)")], 1),
    ],
)
def test_a_count_or_a_yes_no_over_no_rows_is_an_answer_with_a_warning(ask, steps, value):
    result = ask(*steps)
    assert (result.empty, result.values) == (False, [value])
    assert result.warnings


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([where("Country = 'Germny'"), group("count(*)")], "No cell of Country is 'Germny'; nearest: 'Germany'."),
        ([where("lower(Country) = 'germny'"), group("count(*)")], "nearest: 'Germany'"),
        ([where("Country IN ('Peru', 'Chad')"), group("count(*)")], "No cell of Country is 'Peru'."),
        ([group("count(*) FILTER (Country = 'Peru') - count(*)")], "No cell of Country is 'Peru'."),
        ([group("count_if(Country = 'Peru')")], "No cell of Country is 'Peru'."),
        ([where("year(Day) = 2019"), group("sum(Price)")], "There are no rows where Day is in 2019."),
        ([where("year(Day) = 2019"), group("count(*)", "avg(Price)")], "There are no rows"),
        ([where("year(Day) = 2019"), group("count(*)", by=["Country"])], "There are no rows"),
        ([group("sum(Price) FILTER (WHERE year(Day) = 2019)")], "No rows meet the condition"),
        ([where('"Order" = 99'), select("Price")], "There are no rows where Order is 99."),
        ([where('"Order" = 4'), select("Quantity")], "Quantity is blank"),
        ([where('"Order" = 6'), Shift(direction="after")], "There is no row just after the row where Order is 6."),
        ([top("Price", offset=9)], "10th place"),
        ([group("sum(Price) / min(Quantity)")], "divides by zero"),
        ([where('"Order" = 99'), where("Price > value(s1, Price)", "sales"), group("count(*)")], "Order is 99"),
    ],
)
def test_anything_else_that_matches_nothing_is_unanswerable(ask, steps, reason):
    result = ask(*steps)
    assert (result.empty, result.values) == (True, [])
    assert reason in result.summary


def test_an_empty_state_says_why(engine, tables):
    with engine.open([tables["sales"]]) as run:
        state = run.state([where("Country = 'Germny'")])
    assert state.row_count == 0
    assert [note.message for note in state.notes] == ["No cell of Country is 'Germny'; nearest: 'Germany'."]


def test_evidence_is_the_cells_of_the_group_that_won(ask):
    evidence = ask(group("sum(Price)", by=["Country"]), top("x"), select("Country")).evidence
    assert (evidence.row_count, evidence.truncated) == (2, False)
    assert [(c.table_id, c.version, c.row, c.column, c.value) for c in evidence.cells] == [
        ("tbl_sales", 1, 0, "Country", "Germany"),
        ("tbl_sales", 1, 0, "Price", 1200.5),
        ("tbl_sales", 1, 2, "Country", "Germany"),
        ("tbl_sales", 1, 2, "Price", 0.2),
    ]


def test_evidence_follows_values_filters_of_aggregates_and_unpivots(ask):
    both = [where('"Order" = 1'), where('"Order" = 5', "sales"), group("value(s1, Price) - value(s2, Price)")]
    assert ask(*both).values == [200.5]
    assert {cell.row for cell in ask(*both).evidence.cells} == {0, 4}
    assert ask(group("sum(Price) FILTER (Country = 'Spain') - max(Price) FILTER (NOT Paid)")).evidence.row_count == 3
    best = ask(Unpivot(columns=["2022", "2023"]), top("value"), select("name"), on="yields")
    assert (best.values, [(c.row, c.column) for c in best.evidence.cells]) == (["2023"], [(0, "2023")])


def test_total_rows_are_left_out_and_can_be_asked_for(ask):
    assert ask(group('sum("2022")'), on="yields").values == [1250]
    assert "which is in 'yields totals'" in ask(where("Farm = 'Total'"), on="yields").summary
    total = ask(select("2023", source="yields totals"), on="yields")
    assert (total.display, total.evidence.cells[0].row) == (["1,600"], 3)
    assert ask(where("Farm = 'East'"), Shift(direction="after"), on="yields").empty


def test_a_clashing_column_is_named_after_its_table(ask):
    steps = [join("products", "Product"), group("sum(products.Price * Quantity)", by=["Category"])]
    assert ask(*steps, on="sales products").values == ["Music", None, "Outdoor", 4500, "Sport", 3]


def test_a_repeated_row_is_never_counted_twice(ask):
    joined = join("products", "Product")
    for expression in ("sum(products.Price)", "avg(products.Price * 2)", "count(Category)"):
        with pytest.raises(StepError, match="semi join"):
            ask(joined, group(expression), on="sales products")
    assert ask(joined, group("max(products.Price)", "count(DISTINCT Category)"), on="sales products").values == [900, 3]
    assert ask(joined, group("count_if(Category = 'Sport')"), on="sales products").values == [2]
    assert ask(join("sales", "Product", kind="semi"), group("sum(Price)"), on="products sales").values == [936.5]
    with pytest.raises(StepError, match="both sides"):
        ask(join("sales", "Product"), group("count(*)"))
    with pytest.raises(StepError, match="more than once"):
        ask(Unpivot(columns=["2022", "2023"]), group("sum(Size)"), on="yields")
    assert ask(Unpivot(columns=["2022", "2023"]), group("sum(Size)", by=["name"]), on="yields").rows[0] == ["2022", 60]


def test_codes_join_with_numbers(ask, read, tables):
    parcels = read("parcels", "Code,Carrier\n001,Swift\n005,Slow\nX9,Other\n")
    steps = [join("parcels", "Order", "Code"), select("Order", "Code")]
    assert ask(*steps, on=[tables["sales"], parcels]).values == [1, "001", 5, "005"]


def test_awkward_names_and_values_stay_text(ask, read):
    table = read("s1", """_row,"say ""hi""; --",depth.m,rows\n7,it's'); DROP,8,a\n9,plain,3,b\n""")
    steps = [
        where(""""say ""hi""; --" = 'it''s''); DROP' AND depth.m > 5"""),
        group("sum(depth.m + _row)", by=["rows"]),
    ]
    assert ask(*steps, on=[table]).values == ["a", 8]


def test_a_long_result_is_cut_and_can_be_streamed_whole(engine, read):
    table = read("long", "n,parity\n" + "".join(f"{n * 7},{'odd' if n % 2 else 'even'}\n" for n in range(12_000)))
    plan = Plan(steps=[top("n", None), select("n")])
    with engine.open([table]) as run:
        result = run.execute(plan)
        assert (len(result.values), result.row_count, result.truncated) == (10_000, 12_000, True)
        assert (result.evidence.row_count, len(result.evidence.cells), result.evidence.truncated) == (12_000, 100, True)
        assert list(run.rows(plan)) == [[n * 7] for n in reversed(range(12_000))]
        batches = run.stream(plan, 5_000)
        next(batches)
        run.state([])
        with pytest.raises(RuntimeError, match="before its stream"):
            next(batches)


def test_states_show_each_step_as_it_was_written(engine, tables):
    with engine.open([tables["sales"]]) as run:
        states = run.execute(Plan(steps=[where("NOT Paid"), select("Day", "Price")]), window=1).states
        assert run.state([]).row_count == 6
    assert [(state.row_count, state.row_ids) for state in states] == [(2, [1]), (2, [1])]
    assert states[1].rows == [["2/20/2023", "$0.10"]]
    assert [(column.type, column.unit) for column in states[1].columns] == [("date", None), ("decimal", "$")]


def test_a_blank_is_left_out_of_one_sum_of_a_ratio_and_the_warning_says_which(ask):
    [warning] = ask(group("sum(Price) / sum(Quantity)")).warnings
    assert warning.message.endswith("from the total Quantity, but not from the total Price.")
