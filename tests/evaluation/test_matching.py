import pytest

from tabletrace.evaluation.cases import Case, read_tabfact, read_wikitq
from tabletrace.evaluation.matching import Expected


def matches(answer, values, **fields):
    return Expected.of(Case(id="x", tables=(), question="", answer=answer, **fields)).matches(values)


@pytest.mark.parametrize(
    ("answer", "values", "expected"),
    [
        (["12.3456"], [12.35], True),
        (["12.3456"], [12.4], False),
        (["12"], [12.004], False),
        (["007"], [7.0], False),
        (["12345678901234567890"], ["12345678901234567891"], False),
        (["12345678901234567890"], ["12345678901234567890"], True),
        (["10000000000000000"], [1e16], True),
        (["yes"], [True], True),
        (["Oslo", "Lyon"], ["lyon", "OSLO"], True),
        (["Oslo"], [], False),
    ],
)
def test_values_match_without_case_and_to_two_decimals(answer, values, expected):
    assert matches(answer, values) is expected


def test_rows_keep_their_cells_together_and_their_order_only_when_asked():
    answer = ["a", "1", "b", "2"]
    assert matches(answer, ["b", 2.0, "a", 1.0], width=2)
    assert not matches(answer, ["a", 2.0, "b", 1.0], width=2)
    assert not matches(answer, ["b", 2.0, "a", 1.0], width=2, tags=["ordered"])


def test_columns_may_come_in_any_one_order_only_when_asked():
    answer, tags = ["a", "1", "b", "2"], ["any-column-order"]
    assert matches(answer, [2, "b", 1, "a"], width=2, tags=tags)
    assert not matches(answer, [2, "b", 1, "a"], width=2)
    assert not matches(answer, [2, "b", "a", 1], width=2, tags=tags)
    assert not matches(answer, [2, "b", 1, "a"], width=2, tags=[*tags, "ordered"])


def test_wikitq_rules_drop_accents_footnotes_and_remarks():
    assert matches(["Jose Marin"], ["José Marín (ESP)[2]"], rules="wikitq")
    assert not matches(["Jose Marin"], ["José Marín (ESP)[2]"])


def test_wikitq_is_read_from_its_published_layout(tmp_path):
    for folder in ("data", "misc"):
        (tmp_path / folder).mkdir()
    (tmp_path / "misc/table-metadata.tsv").write_text("contextId\ttitle\ncsv/1.csv\tFerries\n")
    (tmp_path / "data/dev.tsv").write_text(
        "id\tutterance\tcontext\ttargetValue\nq\thow long?\tcsv/1.csv\t17 years|a\\pb\n"
    )
    (case,) = read_wikitq(tmp_path, "dev")
    assert (case.caption, case.answer, case.canon) == ("Ferries", ["17 years", "a|b"], ["17", "a|b"])


def test_tabfact_is_read_from_its_published_layout(tmp_path):
    (tmp_path / "tokenized_data").mkdir()
    (tmp_path / "tokenized_data/val_examples.json").write_text('{"t.csv": [["one", "two"], [1, 0], "ferries"]}')
    assert [(case.task, case.answer) for case in read_tabfact(tmp_path, "val")] == [
        ("verify", ["yes"]),
        ("verify", ["no"]),
    ]
