import random

from tabletrace.language.positions import NOWHERE, Positions


def test_positions_behave_as_sets_of_integers():
    chance = random.Random(1)
    for _ in range(300):
        one, other = (set(chance.sample(range(12), chance.randrange(6))) for _ in range(2))
        first, second, at = Positions.of(one), Positions.of(other), chance.randrange(12)
        assert list(first) == sorted(one)
        assert (len(first), bool(first), at in first, -1 in first) == (len(one), bool(one), at in one, False)
        assert (first.start, first.end) == (min(one, default=-1), max(one, default=-1) + 1)
        assert (set(first | second), set(first & second)) == (one | other, one & other)
        assert set(first - second) == one - other
        assert Positions.union([first, second]) == first | second
        assert (first.overlaps(second), first.within(second)) == (bool(one & other), one <= other)
        assert set(first.before(at)) == {each for each in one if each < at}
        assert set(first.since(at)) == {each for each in one if each >= at}
        assert set(first.shifted(at - 6)) == {each + at - 6 for each in one if each + at - 6 >= 0}


def test_a_span_leaves_out_its_end():
    assert list(Positions.span(3, 5)) == [3, 4]
    assert Positions.span(3, 3) == Positions.span(5, 3) == NOWHERE


def test_phrases_sort_in_the_order_of_the_question():
    assert sorted([Positions.at(4), Positions.span(0, 3), NOWHERE]) == [NOWHERE, Positions.span(0, 3), Positions.at(4)]
