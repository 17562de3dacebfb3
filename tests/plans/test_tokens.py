import pytest

from tabletrace.plans.sql import quoted
from tabletrace.plans.tokens import requoted, tokens


def test_a_token_has_its_kind_and_its_text_without_quotes():
    found = tokens("show <> 'it''s' order by \"a \"\"b\" -- not 'this\n* .5")
    assert [(token.kind, token.text) for token in found] == [
        *[("word", "show"), ("sign", "<>"), ("text", "it's"), ("word", "order"), ("word", "by")],
        *[("quoted", 'a "b'), ("sign", "*"), ("number", ".5")],
    ]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('`size 5"`  >1', '"size 5"""  >1'),
        ("`a``b` = '`c`' || `it's`", '"a`b" = \'`c`\' || "it\'s"'),
        ("`é\n😀` = '\\' AND `x`", '"é\n😀" = \'\\\' AND "x"'),
        ("`a` = 'open", "`a` = 'open"),
    ],
)
def test_only_the_quotes_of_names_are_changed(written, expected):
    assert requoted(written, quoted) == expected
