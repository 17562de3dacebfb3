"""Finding, replacing and adding the filters of an outline, wherever in it they are."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sqlglot import exp

from tabletrace.follow_ups.formulas import Formulas, all_of, conjuncts, text_of
from tabletrace.follow_ups.outline import Outline, Part, Unsafe
from tabletrace.plans.parsing import Node, bare, function_name, parse
from tabletrace.views.profile import Profile

Tests = tuple[str, ...]


def rewritten(outline: Outline, formulas: Formulas, rewrite: Callable[[Tests], Tests]) -> Outline:
    """Rewrites each set of tests: the outline's, those inside its figures, and those of the outlines that it uses."""

    def nested(other: Outline) -> Outline:
        return other if other.is_settled else rewritten(other, formulas, rewrite)

    def in_figure(node: Node) -> Node:
        is_call = function_name(node) in ("count_if", "if") and bool(node.expressions)
        if is_call or isinstance(node, exp.Where | exp.If):
            test = node.expressions[0] if is_call else node.this
            if not formulas.values_in(text_of(test)):
                test.replace(parse(all_of(rewrite(tuple(conjuncts(test)))) or "TRUE").copy())
        return node

    def figure(part: Part) -> Part:
        return replace(part, sql=formulas.with_values(text_of(parse(part.sql).transform(in_figure)), nested))

    return replace(
        outline,
        start=outline.start and nested(outline.start),
        filters=tuple(formulas.with_values(test, nested) for test in rewrite(outline.filters)),
        matches=tuple(replace(match, other=nested(match.other)) for match in outline.matches),
        figures=tuple(map(figure, outline.figures)),
        havings=tuple(replace(having, figure=figure(having.figure)) for having in outline.havings),
        cut=outline.cut and replace(outline.cut, by=figure(outline.cut.by)),
    )


def sets_of_tests(outline: Outline, formulas: Formulas) -> list[Tests]:
    found: list[Tests] = []

    def note(tests: Tests) -> Tests:
        found.append(tests)
        return tests

    rewritten(outline, formulas, note)
    return found


def tests_of(outline: Outline, formulas: Formulas) -> list[str]:
    return list(dict.fromkeys(test for tests in sets_of_tests(outline, formulas) for test in tests))


def swapped(outline: Outline, formulas: Formulas, old: set[str], new: Tests) -> Outline:
    """Puts `new` where the `old` tests were, or adds it if there are none."""
    places = {frozenset(old.intersection(tests)) for tests in sets_of_tests(outline, formulas)} - {frozenset()}
    if not places:
        return narrowed(outline, formulas, new)
    if len(places) > 1 and new:
        names = " and ".join(sorted(profile.name for profile in formulas.columns_in(*old)))
        raise Unsafe(f"The earlier question sets several values of {names} against each other.")

    def swap(tests: Tests) -> Tests:
        return tuple(dict.fromkeys(each for test in tests for each in (new if test in old else (test,))))

    return rewritten(outline, formulas, swap)


def narrowed(outline: Outline, formulas: Formulas, tests: Tests) -> Outline:
    """Adds tests, on both sides of a contrast or a share."""
    if not tests:
        return outline
    figures = tuple(
        replace(figure, sql=formulas.with_values(figure.sql, lambda other: narrowed(other, formulas, tests)))
        for figure in outline.figures
    )
    if formulas.is_contrast(outline):
        return replace(outline, figures=figures)
    filters = tuple(dict.fromkeys((*outline.filters, *tests)))
    return replace(outline, filters=filters, figures=figures if not outline.cut else outline.figures)


def tests_on(outline: Outline, formulas: Formulas, *profiles: Profile) -> Iterator[str]:
    return (test for test in tests_of(outline, formulas) if formulas.columns_in(test) == set(profiles))


def is_negative(test: str) -> bool:
    node = bare(parse(test))
    return isinstance(node, exp.Not | exp.NEQ | exp.NullSafeNEQ) or bool(node.args.get("negate"))


def is_about_blanks(test: str) -> bool:
    return parse(test).find(exp.Null) is not None


def negated(test: str, *, has_blanks: bool = True) -> str:
    """The other rows, blank ones included."""
    node = bare(parse(test))
    if isinstance(node, exp.Not):
        inner = bare(node.this)
        return text_of(inner.expressions[0] if function_name(inner) == "coalesce" else inner)
    return text_of(parse(f"NOT coalesce({test}, FALSE)" if has_blanks else f"NOT ({test})"))


def either(first: Tests, second: str) -> str:
    one, other = bare(parse(all_of(first))), bare(parse(second))
    if isinstance(one, exp.EQ | exp.In) and isinstance(other, exp.EQ | exp.In) and one.this == other.this:
        values = (value for node in (one, other) for value in (node.expressions or [node.expression]))
        return f"{text_of(one.this)} IN ({', '.join(dict.fromkeys(map(text_of, values)))})"
    return text_of(parse(f"({all_of(first)}) OR ({second})"))
