import pytest
from tests.plans.writing import derive, group, join, select, top, where

from tabletrace.plans.steps import Shift, Unpivot

SPAIN, FRANCE = (f"sum(Price) FILTER (WHERE Country = '{name}')" for name in ("Spain", "France"))


@pytest.mark.parametrize(
    ("steps", "summary", "explanation"),
    [
        (
            [where("country = 'Germany'"), group("sum(price)")],
            "Total Price where Country is Germany: $1,200.70",
            ["Keep the 2 rows where Country is Germany.", "Add up Price."],
        ),
        (
            [group("sum(Price)", by=["Product"]), top("x", 2), select("Product")],
            "Product with the 2 highest total Price: Kite, Drum, Yo-yo",
            ["For each Product, add up Price.", "Keep the 3 rows with the 2 highest total Price.", "Show Product."],
        ),
        (
            [where("Day >= '2024-01-01' OR month(Day) = 2"), where("Paid"), group("count(*)", by=["Product"])],
            "Number of rows by Product where (Day is on or after 2024-01-01 or the month of Day is February) "
            "and Paid is yes: Ball (1); Yo-yo (1)",
            [
                "Keep the 4 rows where Day is on or after 2024-01-01 or the month of Day is February.",
                "Keep the 2 rows where Paid is yes.",
                "For each Product, count the rows.",
            ],
        ),
        (
            [group(f"{SPAIN} - {FRANCE}")],
            "(total Price where Country is Spain) minus (total Price where Country is France): -$960.10",
            ["Work out (total Price where Country is Spain) minus (total Price where Country is France)."],
        ),
        (
            [group(f"100 * {FRANCE} / sum(Price)")],
            "Percentage of total Price where Country is France: 43.85%",
            ["Work out the percentage of total Price where Country is France."],
        ),
        (
            [group("(max(Price) - min(Price)) / min(Price) * 100")],
            "Percentage change from lowest Price to highest Price: 1,200,400%",
            ["Work out the percentage change from lowest Price to highest Price."],
        ),
        (
            [top("Day", offset=1), Shift(direction="before"), derive("net", "Price * (1 - Discount)"), select("net")],
            "Price times (1 minus Discount) just before the row with the 2nd latest Day: $40.00",
            [
                "Keep the row with the 2nd latest Day.",
                "Move to the row just before it.",
                "Work out net as Price times (1 minus Discount).",
                "Show net.",
            ],
        ),
        (
            [group("avg(Price)"), where("Price > value(s1)", "sales"), group("count(*) > 1")],
            "Whether the number of rows is more than 1, among the rows where Price is more than the average Price: yes",
            [
                "Work out the average Price.",
                "From sales, keep the 2 rows where Price is more than the average Price from step 1.",
                "Check whether the number of rows is more than 1.",
            ],
        ),
    ],
)
def test_a_plan_reads_as_plain_english(ask, steps, summary, explanation):
    result = ask(*steps)
    assert (result.summary, result.explanation) == (summary, explanation)


BY_PRODUCT = group("sum(Price)", by=["Product"])


@pytest.mark.parametrize(
    ("steps", "subject"),
    [
        ([group(f"100 * coalesce({FRANCE}, 0) / sum(Price)")], "Percentage of total Price where Country is France"),
        (
            [group("100 * sum(CASE WHEN Quantity > 1 THEN 1 ELSE 0 END) / count(*)")],
            "Percentage of rows where Quantity is more than 1",
        ),
        ([group("avg(CASE WHEN Paid THEN 1 ELSE 0 END)")], "Share of rows where Paid is yes"),
        ([group("avg(CASE WHEN Paid THEN Price ELSE 0 END)")], "Average (Price if Paid, otherwise 0)"),
        (
            [group(f"100 * ({SPAIN} - {FRANCE}) / {FRANCE}")],
            "Percentage change in total Price from the rows where Country is France to those where Country is Spain",
        ),
        (
            [group(f"abs({SPAIN} - {FRANCE})")],
            "Difference in total Price between the rows where Country is Spain and those where Country is France",
        ),
        ([group("avg(DATE '2025-01-01' - Day)")], "Average days from Day to 2025-01-01"),
        ([group("count(*)", by=["Product"]), group("avg(x)")], "Average number of rows per Product"),
        (
            [BY_PRODUCT, derive("s", "100 * x / sum(x) OVER ()"), select("Product", "s")],
            "Total Price as a percentage of the overall total by Product",
        ),
        (
            [BY_PRODUCT, derive("d", "x - lag(x) OVER (ORDER BY Product)"), select("d")],
            "Change in total Price from the row before in order of Product",
        ),
        ([BY_PRODUCT, where("x > 50"), select("Product")], "Product where total Price is more than 50"),
        ([derive("a", "Price + 1"), derive("b", "a * 2"), select("b")], "(Price plus 1) times 2"),
        ([where("Day BETWEEN '2023-02-01' AND '2023-02-28'"), select("Order")], "Order where Day is in February 2023"),
        (
            [where("Day BETWEEN '2023-01-01' AND '2023-12-30'"), select("Order")],
            "Order where Day is from 2023-01-01 to 2023-12-30",
        ),
    ],
)
def test_an_answer_says_what_an_idiom_or_a_helper_column_means(ask, steps, subject):
    assert ask(*steps).summary.partition(": ")[0] == subject


def test_joins_and_unpivots_are_explained(ask):
    unsold = ask(join("sales", "Product", kind="anti"), select("Product"), on="products sales")
    assert unsold.summary == "Product with no match in sales: Flute"
    assert unsold.explanation[0] == "From products, keep the row for which sales has no row with the same Product."
    turned = ask(Unpivot(columns=["2022", "2023"], name_column="year"), on="yields")
    assert turned.explanation == ["Turn the columns 2022 and 2023 into rows of year and value."]


def test_the_name_that_a_plan_gives_a_figure_cannot_change_what_the_answer_claims(ask):
    result = ask(derive("Profit", "Price * Quantity"), top("Profit"), select("Profit"))
    assert "Profit" not in result.summary


@pytest.mark.parametrize("weekend", ["dayofweek(Day) IN (6, 0)", "weekday(Day) IN (6, 0)", "isodow(Day) IN (6, 7)"])
def test_weekday_numbers_are_explained_by_name(ask, weekend):
    assert ask(where(weekend)).explanation == ["Keep the 4 rows where the weekday of Day is Saturday or Sunday."]


def test_a_computed_column_is_explained_with_another_beside_it(ask):
    result = ask(top("Price"), select("Price * 2 AS twice", beside=["Product"]))
    assert result.summary == ask(top("Price"), select("Price * 2 AS twice")).summary
