"""A case's SQL, lifted to a query, tells a right reading from one that is right by luck."""

import pytest
from tests.builtin.shop import shop_tables

from tabletrace.builtin.search import search
from tabletrace.evaluation.candidates import closest_to_sql, right_candidates
from tabletrace.evaluation.cases import Case
from tabletrace.evaluation.gold import agreement, lifted
from tabletrace.question import Question
from tabletrace.views.joined import views_of

BEST = "SELECT region FROM orders GROUP BY region ORDER BY sum(freight) DESC LIMIT 1"


def test_aliases_and_positions_do_not_change_what_is_asked():
    other = "SELECT o.Region FROM orders AS o GROUP BY 1 ORDER BY SUM(o.Freight) DESC LIMIT 1"
    assert agreement(lifted(BEST), lifted(other)) == 1


@pytest.mark.parametrize(("old", "new"), [("sum", "avg"), ("DESC", "ASC"), ("LIMIT 1", "LIMIT 3"), ("freight", "tax")])
def test_any_other_part_lowers_the_agreement(old, new):
    assert 0 < agreement(lifted(BEST), lifted(BEST.replace(old, new))) < 1


def test_what_is_no_sql_is_not_lifted():
    assert lifted("SELECT FROM (") is None


def test_only_the_reading_of_the_sql_is_taught_where_others_give_its_answer_too(tmp_path):
    case = Case(id="1", tables=(), question="which region has the highest freight", answer=["South"], sql=BEST)
    candidates = search(Question(case.question), views_of([shop_tables(tmp_path)["orders"]])).candidates

    right = right_candidates(case, candidates, {})
    taught = closest_to_sql(case, candidates, right)

    def shapes(marks):
        return {each.aggregation.shape for each, is_marked in zip(candidates, marks, strict=True) if is_marked}

    assert {"top sum", "top average"} <= shapes(right)
    assert shapes(taught) & {"top sum", "top average"} == {"top sum"}
