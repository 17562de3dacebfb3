from random import Random

import pytest

from training.synthetic import tables
from training.synthetic.schema import domains, parse_line
from training.synthetic.views import view_of


def test_a_line_gives_a_kind_names_and_traits():
    spec = parse_line("money total|revenue; verb=bring in|make; keep")
    assert (spec.kind, spec.key, spec.names) == ("money", "total", ("total", "revenue"))
    assert spec.all("verb") == ("bring in", "make")
    assert spec.has("keep")
    assert not spec.has("blank")


def test_what_a_domain_lacks_is_no_word_for_one_of_its_columns():
    for domain in domains():
        columns = [column for table in domain.tables for column in table.columns]
        words = {word for column in columns for word in (*column.names, *column.all("say"), *column.all("units"))}
        words |= {noun for table in domain.tables for noun in table.spec.all("row")}
        lacking = {word for trait in ("lacks", "lacks level", "lacks by") for word in domain.spec.all(trait)}
        assert lacking
        assert (domain.spec.key, words & lacking) == (domain.spec.key, set())


def test_a_trait_that_names_a_column_names_one_that_exists():
    for domain in domains():
        keys = {column.key for table in domain.tables for column in table.columns}
        for column in (column for table in domain.tables for column in table.columns):
            named = [key for trait in ("after", "under", "like", "near", "per", "versus") for key in column.all(trait)]
            named += [*tables.factors(column), *(entry.partition(">")[0] for entry in column.all("over"))]
            assert set(named) <= keys, (domain.spec.key, column.key)


@pytest.mark.parametrize("is_tiny", [False, True])
def test_no_word_could_mean_two_columns_of_an_instance(is_tiny):
    for domain in (domain for domain in domains() if len(domain.tables) == 1 or not is_tiny):
        instance = tables.invent(Random(7), domain, is_tiny=is_tiny)
        for sheet in instance.sheets.values():
            assert len({column.header.lower() for column in sheet.columns}) == len(sheet.columns)
            meanings = {}
            for field in view_of(instance, sheet).fields:
                for word in field.words:
                    assert meanings.setdefault(word, field.spec) is field.spec, (domain.spec.key, word)
