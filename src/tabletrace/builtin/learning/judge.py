"""The confidence model: how likely the best answer is to be right, and the question to be unanswerable.

It is a network with one hidden layer, over what the ranker thought and what its choice left unexplained. It is
trained on choices of rankers that had not seen the case's table or domain.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from tabletrace.builtin.grammar.grain import grain_words
from tabletrace.builtin.learning.decision import Choice
from tabletrace.builtin.learning.features import hashed
from tabletrace.builtin.learning.ranker import softmax
from tabletrace.builtin.unmatched import UnmatchedWords
from tabletrace.language.linking.tokens import bucket
from tabletrace.language.positions import Positions
from tabletrace.lexicon.lists import roles_of, thesaurus, units
from tabletrace.lexicon.vectors import vectors
from tabletrace.lexicon.words import name_words
from tabletrace.tables.graph import Floats, Ints

SLOTS, HIDDEN = 1 << 14, 16
BIAS = SLOTS
"""The input of the first number, which is always 1."""
_RIVALS = 6
_DIRECTIONS = (64, 32)


class Verdict(IntEnum):
    RIGHT = 0
    WRONG = 1
    UNANSWERABLE = 2


@dataclass(frozen=True)
class Signs:
    slots: Ints
    numbers: Floats


def _ending(word: str) -> str:
    return next((ending for ending in ("ed", "ing", "ly", "s") if word.endswith(ending)), "")


def _nearness(choice: Choice, at: int) -> dict[str, float]:
    """How near in meaning a word is to the plan's columns, to the table's name and headers, and to its cells.

    A word that is near the cells and is none of them, as Saturn is in a table of other planets, is a missing entity.
    """
    scope = choice.candidate.scope
    word = vectors().of([scope.sentence.texts[at]])[0]
    known = {
        "used": [use.attribute.profile.meanings for use in choice.candidate.support.uses if use.role != "cell"],
        "table": [
            vectors().of(w.text for w in name_words(scope.view.source.table)),
            *(a.profile.meanings for a in scope.own[:3]),
        ],
        "cells": [attribute.profile.cell_meanings for attribute in scope.attributes[:40]],
    }
    return {
        name: max((float((matrix @ word).max(initial=0)) for matrix in each), default=0) for name, each in known.items()
    }


def _word_signs(choice: Choice, unmatched: UnmatchedWords) -> Iterator[str]:
    candidate = choice.candidate
    scope, support = candidate.scope, candidate.support
    sentence = scope.sentence
    stand_ins = sorted({use.role for use in support.uses if not use.mention and use.role not in ("cell", "dated")})
    for at in unmatched.unknown:
        concept, capital = int(at in unmatched.concepts), int(at in sentence.capitalised)
        beside = [
            "name"
            if near in support.named
            else "value"
            if near in support.anchors
            else "unknown"
            if near in unmatched.unknown
            else ""
            for near in (max(at - 1, 0), at + 1)
        ]
        near = _nearness(choice, at)
        yield f"unknown|{scope.form(at)}"
        yield from (
            f"unknown|near {name}={bucket(value, 0.2, 0.35, 0.5)}|concept={concept}" for name, value in near.items()
        )
        opens = at == 0 and sentence.text.lstrip()[:1].isupper()
        yield f"unknown|real={int(at in sentence.real)}|capital={capital}|opens={opens}"
        # The word may be what a column stands in for: "which cashier", "the highest electricity cost".
        lead = scope.shape((Positions.span(0, at) - unmatched.unknown).end - 1)
        yield from (f"unknown|led by {lead}|{role}|concept={concept}" for role in stand_ins)
        yield from (f"unknown|{role}|like={bucket(near['used'], 0.2, 0.35)}|concept={concept}" for role in stand_ins)
        yield f"unknown|led by {lead}|{candidate.aggregation.shape}|one row={len(candidate.rows.indexes) == 1}"
        yield f"unknown|concept={concept}|capital={capital}|{_ending(sentence.texts[at])}"
        yield f"unknown|concept={concept}|beside={beside}"
        yield f"unknown|linked={bool(scope.tokens[at].classes)}|concept={concept}"
        yield f"unknown|before={scope.form(sentence.before(at))}"
        yield f"unknown|between={scope.shape(sentence.before(at))} {scope.shape(at + 1)}"
    for at in sentence.everything - candidate.covered - unmatched.unknown:
        token = scope.tokens[at]
        if token.classes:
            yield f"unused|{token.classes[0]}"
        if at not in sentence.common and at in sentence.cued:
            yield f"unused word|{token.form}"


def _name_signs(choice: Choice, unmatched: UnmatchedWords) -> Iterator[str]:
    """How each header that the plan uses differs from the noun phrase around its mention.

    "Credit score" finds Credit Limit, and "port fees" finds Broker Fee, though each has a word that the other lacks.
    """
    candidate = choice.candidate
    scope, support, sentence = candidate.scope, candidate.support, candidate.scope.sentence

    def beside(at: int, joint: int) -> str:
        if not 0 <= at < len(sentence.words) or not sentence.gap(joint).isspace() or at in sentence.common:
            return ""
        roles = {
            "unknown": unmatched.unknown,
            "value": support.anchors,
            "name": support.named,
            "used": candidate.covered,
        }
        link = scope.linking.best_cells.get(at)
        role = next((role for role, words in roles.items() if at in words), "unused")
        return role + " loosely" * (role == "value" and not (link and scope.linking.strength(link) == 1))

    for use in (use for use in support.uses if use.mention and use.role in ("measured", "read", "sorted")):
        assert use.mention
        mention, profile = use.mention, use.attribute.profile
        heard = {scope.linking.stems[at] for at in mention.positions}
        heard |= {word.stem for word in name_words(profile.name) if word.text in units()}
        unsaid = [stem for stem in profile.stems if stem not in heard and "generic" not in roles_of([stem])]
        lacks = "head" if unsaid and unsaid[-1] == profile.stems[-1] else "modifier" if unsaid else "nothing"
        before, after = beside(mention.start - 1, mention.start), beside(mention.end, mention.end)
        yield from (
            f"name|lacks {lacks}|{mention.how}|before={before}",
            f"name|lacks {lacks}|{mention.how}|after={after}",
        )
        yield from (f"name|lacks {lacks}|before={before}", f"name|lacks {lacks}|after={after}")
        if after:
            yield f"name|head={scope.form(mention.end)}|{use.attribute.kind}"
            yield f"name|head is a concept={(scope.linking.stems[mention.end],) in thesaurus().by_name}|{after}"
        if mention.how != "exact":
            yield from (f"name|{scope.form(mention.end - 1)}|for {stem}" for stem in profile.stems[-2:])
    for cue in sentence.named("count")[:1] if candidate.aggregation.shape.endswith("count") else ():
        noun = next((at for at in range(cue.end, len(sentence.words)) if at not in support.anchors), -1)
        yield f"counts|{beside(noun, noun)}|table={noun in scope.linking.captioned}|named={noun in scope.linking.named}"


def _plan_signs(choice: Choice, unmatched: UnmatchedWords) -> Iterator[str]:
    candidate = choice.candidate
    scope, rows, agg = candidate.scope, candidate.rows, candidate.aggregation
    unknown, size = min(len(unmatched.unknown), 3), bucket(len(rows.indexes), 0, 1, 3)
    first = candidate.values[0] if candidate.values else None
    yield from (f"finish|{agg.shape}", f"finish|{agg.shape}|rows={size}", f"rows|{rows.shape}")
    yield from (
        f"finish|{agg.family}|unknown={unknown}",
        f"conditions={len(rows.conditions)}|unknown={bool(unknown)}",
    )
    yield f"answer|{first if isinstance(first, bool) else type(first).__name__}|{scope.linking.question.task}"
    yield f"answer|size={bucket(len(candidate.values), 0, 1, 3)}|{agg.family}|zero={first == 0}"
    yield f"opens|{scope.form(0)}"
    yield f"opens|{scope.form(0)} {scope.shape(1)}|{agg.family}"
    yield f"table|series={rows.view.is_series}|{agg.shape}"
    yield f"table|rows={bucket(rows.view.graph.row_count, 12, 50)}|{rows.view.form}"
    yield from (f"table|has {kind}" for kind in sorted({attribute.kind for attribute in scope.own}))
    for use in candidate.support.uses:
        mention = use.mention
        said = mention.quality if mention else "unnamed"
        yield from (f"use|{use.role}|{said}", f"use|{use.role}|{use.field.kind}|named={bool(mention)}")
        if mention:
            modified = unmatched.unknown.overlaps(mention.positions.shifted(-1) | mention.positions.shifted(1))
            yield f"use|{said}|modified={modified}|cue={mention.positions.within(scope.sentence.cued)}"
        else:
            yield f"use|unnamed|like={bucket(scope.likeness(use.attribute), 0.2, 0.35, 0.5)}|cell={use.role == 'cell'}"
            yield f"use|{use.role}|unnamed|unknown={bool(unknown)}|concept={bool(unmatched.concepts)}"
    yield from (
        f for f in candidate.support.features if f.startswith(("clash", "cell|strength", "number|equal", "count|of"))
    )


def _leftovers(choice: Choice, unmatched: UnmatchedWords) -> tuple[Positions, Positions]:
    """The unknown words, and the known ones that the plan does not use. Side remarks have neither."""
    linking = choice.candidate.scope.linking
    left = (
        linking.sentence.everything - linking.side_remarks - grain_words(choice.candidate.scope, choice.candidate.query)
    )
    return unmatched.unknown & left, left - choice.candidate.covered - unmatched.unknown - linking.sentence.common


def _leftover_signs(choice: Choice, unmatched: UnmatchedWords, left: tuple[Positions, Positions]) -> Iterator[str]:
    unknown, known = (min(len(each), 3) for each in left)
    yield from (f"left|{choice.candidate.aggregation.shape}|{min(unknown + known, 2)}", f"left|{unknown}|{known}")
    for at in unmatched.qualifiers - unmatched.values:
        yield from ("dropped", f"dropped|{choice.candidate.scope.sentence.texts[at]}")


def _leftover_numbers(choice: Choice, unmatched: UnmatchedWords, left: tuple[Positions, Positions]) -> Iterator[float]:
    """How many words are left, and their summed vectors, by which words that ask for nothing are told from others."""
    linking = choice.candidate.scope.linking
    unknown, known = left
    yield min(len(unmatched.unknown & linking.side_remarks), 4) / 2
    yield from (min(len(unknown), 3) / 2, min(len(known), 3) / 2, not (unknown or known))
    for words, directions in zip(left, _DIRECTIONS, strict=True):
        yield from linking.sentence.meanings[list(words), :directions].sum(axis=0) / 2


def _logit(probability: float) -> float:
    bounded = min(max(probability, 0.002), 0.998)
    return math.log(bounded / (1 - bounded)) / 3


def signs_of(choices: Sequence[Choice], unmatched: UnmatchedWords) -> Signs:
    best = choices[0]
    scope = best.candidate.scope
    numbers = [
        1.0,
        _logit(best.probability),
        _logit(best.own_probability),
        choices[1].probability if len(choices) > 1 else 0.0,
        math.tanh(best.score / 20),
        min(scope.weight(scope.sentence.everything - best.candidate.covered), 3) / 2,
        min(best.candidate.support.cost, 3) / 2,
        min(len(unmatched.unknown), 4) / 2,
        min(len(unmatched.concepts), 2),
        unmatched.unknown.overlaps(scope.sentence.capitalised),
        bool(unmatched.concepts)
        and any(not use.mention and use.role not in ("cell", "dated") for use in best.candidate.support.uses),
        bool(unmatched.values),
        bool(unmatched.negations),
        min(len(unmatched.columns), 3) / 2,
        min(len(scope.tokens), 30) / 15,
    ]
    shares = np.array([choice.probability for choice in choices[:_RIVALS]])
    left = _leftovers(best, unmatched)
    numbers += [-float(shares @ np.log(shares)), len(shares) / 4, *_leftover_numbers(best, unmatched, left)]
    signs = [sign for kind in (_word_signs, _name_signs, _plan_signs) for sign in kind(best, unmatched)]
    codes = hashed([*signs, *_leftover_signs(best, unmatched, left)])
    return Signs(np.unique((codes >> 1) % SLOTS).astype(np.intp), np.array(numbers, np.float64))


@dataclass(frozen=True)
class Judge:
    inputs: NDArray[np.float32]
    """By network, then by slot or number: the weights into the hidden layer, then those straight to the verdicts."""
    outputs: NDArray[np.float32]

    def verdicts(self, signs: Signs) -> Floats:
        """The probability of each `Verdict`."""
        summed = self.inputs[:, signs.slots].sum(axis=1) + signs.numbers @ self.inputs[:, SLOTS:]
        each = [
            softmax(np.maximum(s[:HIDDEN], 0) @ out + s[HIDDEN:]) for s, out in zip(summed, self.outputs, strict=True)
        ]
        return np.mean(each, axis=0)  # type: ignore[no-any-return]
