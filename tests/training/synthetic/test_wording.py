import re
from random import Random

import pytest

from training.synthetic.english import conjugate, degrees, plural, spell_number
from training.synthetic.phrases import expand, render, templates


@pytest.mark.parametrize(
    ("noun", "expected"),
    [("city", "cities"), ("batch", "batches"), ("sales", "sales"), ("line of business", "lines of business")],
)
def test_nouns_take_their_plural(noun, expected):
    assert plural(noun) == expected


@pytest.mark.parametrize(
    ("verb", "form", "expected"),
    [
        ("bring in", "past", "brought in"),
        ("carry", "past", "carried"),
        ("ship", "gerund", "shipping"),
        ("take", "participle", "taken"),
        ("finish", "present", "finishes"),
    ],
)
def test_verbs_take_their_form(verb, form, expected):
    assert conjugate(verb, form) == expected


def test_adjectives_take_their_degrees():
    assert degrees("cheap") == ("cheaper", "cheapest")
    assert degrees("-popular") == ("less popular", "least popular")


def test_a_round_number_is_spelt_in_several_ways():
    rng = Random(0)
    assert {spell_number(rng, 10_000) for _ in range(80)} == {"10000", "10,000", "10k", "10K", "10 thousand"}


def test_choices_nest_and_plain_brackets_stay():
    rng = Random(0)
    assert {expand(rng, "(a|b[c|d]) (net)") for _ in range(80)} == {"a (net)", "b (net)", "bc (net)", "bd (net)"}


def test_a_template_with_an_unfilled_slot_is_passed_over():
    rng = Random(0)
    assert render(rng, "equal.pre", {"vadj": None}) is None
    assert render(rng, "equal.pre", {"vadj": "Online"}) == "Online"


def test_every_template_is_well_formed():
    rng = Random(0)
    for template in {template for group in templates().values() for template in group}:
        assert not re.search(r"[|\[\]]", expand(rng, template)), template
        assert set(re.findall(r"\{@([\w.]+)\}", template)) <= templates().keys(), template
