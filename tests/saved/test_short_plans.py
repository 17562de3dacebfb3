from datetime import date

from tabletrace.saved.binding import bind


def test_the_literals_of_computed_keys_and_columns_are_parameters_too(save, run):
    template = save(
        {
            "operator": "group",
            "keys": ["freight > 100 AS heavy", "country"],
            "aggregates": [{"name": "n", "expression": "sum(qty)"}],
        },
        {
            "operator": "rank",
            "by": [{"expression": "n", "descending": True}],
            "partition": ["heavy"],
            "limit": 2,
            "output": ["heavy", "country = 'France' AS ours", "n"],
        },
    )
    assert run.execute(template.plan).rows == [[False, False, 3], [True, True, 8], [True, False, 4]]
    values = {"freight_above": 5000, "country": "Spain", "limit": 1}
    assert run.execute(bind(template, values, date(2025, 12, 25)).plan).rows == [[False, True, 4], [True, False, 5]]
