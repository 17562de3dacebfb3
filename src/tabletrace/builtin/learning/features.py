"""Candidates as numbers. A candidate is a few groups of features, and most groups are shared by many candidates."""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.scope import SUPERLATIVES
from tabletrace.builtin.grammar.support import clashes
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.linking.tokens import Token, bucket, question_features, unused_features
from tabletrace.language.positions import Positions

Hashes = NDArray[np.uint32]
Indexes = NDArray[np.int32]
_STARRED = 1
_MOST_HASHES = 500_000


class _Hasher(dict[str, int]):
    """Stable hashes; the lowest bit marks a feature that is crossed with the question."""

    def __missing__(self, feature: str) -> int:
        if len(self) > _MOST_HASHES:
            self.clear()
        self[feature] = code = zlib.crc32(feature.encode("utf-8", "replace")) & ~_STARRED | feature.startswith("*")
        return code


_hashes = _Hasher()


def hashed(features: Sequence[str]) -> Hashes:
    return np.fromiter(map(_hashes.__getitem__, features), np.uint32, len(features))


@dataclass
class Encoded:
    question: Hashes
    features: Hashes
    """The distinct features."""
    members: NDArray[np.uint16]
    """The features of all groups, one group after another, as places in `features`."""
    sizes: NDArray[np.uint16]
    """The size of each group. The first groups are those of the unused words, by position."""
    groups: NDArray[np.uint16]
    """The groups of each candidate, words aside."""
    unused: NDArray[np.int64]
    """The words that each candidate leaves unexplained."""
    word_count: int


def _size(candidate: Candidate) -> str:
    if candidate.aggregation.shape.startswith("exists") and candidate.scope.linking.question.task != "verify":
        conditions = candidate.rows.conditions
        beyond = len(conditions) > 1 and any(c.kind == "compared" and not c.mask.any() for c in conditions)
        return f"unseen|beyond cells={beyond}"
    count = len(candidate.rows.indexes)
    return "all" if count == candidate.rows.view.graph.row_count > 1 else str(bucket(count, 0, 1, 3))


def _row_features(candidate: Candidate) -> tuple[str, ...]:
    rows = candidate.rows
    features = (
        f"*rows|{rows.move.kind if rows.move else ''}|conditions={min(len(rows.conditions), 2)}",
        f"rows|{rows.shape}",
    )
    kinds = tuple(f"*has|{condition.kind}" for condition in rows.conditions)
    idle = sum(bool(condition.mask.all()) for condition in rows.conditions)
    return (*candidate.scope.support.features, *rows.support.features, *features, *kinds, f"rows|idle={idle}")


def _aggregation_features(candidate: Candidate) -> tuple[str, ...]:
    agg = candidate.aggregation
    return (
        *agg.support.features,
        f"*finish|{agg.family}",
        f"*finish|{agg.shape}",
        f"finish|{agg.shape}|{candidate.scope.sentence.asks}",
    )


def _pairing(candidate: Candidate) -> tuple[str, ...]:
    rows, agg = candidate.rows, candidate.aggregation
    move, subject = rows.move, agg.subject
    moved = move.kind if move else ""
    filtered = next((c.kind for c in rows.conditions if c.attribute is subject), "")
    is_sorted = bool(move and move.field and move.field.attributes[0] is subject)
    features = (
        f"pair|{agg.shape}|{rows.shape}",
        f"pair|{agg.shape}|{moved}|rows={_size(candidate)}",
        f"*pair|{agg.family}|{moved}|filtered={bool(filtered)}|sorted={is_sorted}",
        f"pair|{agg.family}|{moved}|filtered={filtered}",
        *clashes(rows.support, agg.support),
    )
    if move and move.field and subject and agg.family in ("read", "claim"):
        # The best row is seldom meant when its label repeats and its figure adds up: "which city sold the most".
        large = rows.view.graph.row_count > 30
        unique, total = (
            subject.profile.unique and not subject.is_repeated and agg.shape != "read part",
            bool(candidate.scope.at("sum")),
        )
        about = f"unique={unique}|total={total}|large={large}|sorted={is_sorted}"
        scope = candidate.scope
        ranked = [scope.distance(mention, scope.at(*SUPERLATIVES)) for mention in scope.mentions[subject][:1]]
        features += (
            f"best row|unique={unique}|large={large}|sorted={is_sorted}|{ranked}|by={bool(scope.at('by'))}",
            f"best row|{about}|{move.field.kind}",
            f"best row|{about}|k={move.top_n is not None and move.top_n.limit != 1}|{subject.kind}",
        )
    elif not move and agg.family == "read":
        features += (f"*list|{subject.is_numeric if subject else None}|rows={_size(candidate)}",)
    elif agg.family == "measure":
        features += (f"*measure|{agg.shape}|one row={len(rows.indexes) == 1}",)
    if len(candidate.scope.linking.tables) == 1:
        return features
    uses = (*rows.support.uses, *agg.support.uses)
    joins = len({link for use in uses for link in use.attribute.path})
    own = any(use.attribute.graph is rows.view.graph and (use.mention or use.role == "cell") for use in uses)
    named = bool(candidate.scope.table_mention)
    table = candidate.scope.table_mention
    asked = candidate.scope.distance(table, candidate.scope.at("count", "wh", "percent")) if table else None
    return (
        *features,
        f"pair|{agg.shape}|table {asked}",
        f"pair|{agg.shape}|joins={min(joins, 2)}|own={own}|named={named}",
    )


def _outcome(candidate: Candidate, unmatched: int) -> tuple[str, ...]:
    values, agg = candidate.values, candidate.aggregation
    first = values[0] if values else None
    if isinstance(first, bool) and agg.family != "read":
        if candidate.scope.linking.question.task != "verify":
            return ("verdict",)  # Whether the answer would be yes must not decide how a question is read.
        loose = bucket(unmatched, 0, 1, 3)
        return (f"verdict|{first}|{agg.shape}", f"verdict|{first}|loose={loose}", f"*verdict|{first}")
    kind = (
        "none"
        if first is None
        else "text"
        if isinstance(first, str)
        else "zero"
        if first == 0
        else "negative"
        if first < 0
        else "one"
        if first == 1
        else "whole"
        if first == int(first)
        else "fraction"
    )
    size = bucket(len(values), 0, 1, 2, 5)
    move = candidate.rows.move
    too_few = bool(move and move.top_n and agg.family == "read" and len(values) < (move.top_n.limit or 0))
    echoes = isinstance(first, str) and len(first) > 2 and first.lower() in candidate.scope.sentence.text.lower()
    return (
        f"outcome|{agg.shape}|{kind}",
        f"outcome|{agg.family}|size={size}|moved={bool(candidate.rows.move)}",
        f"outcome|{agg.family}|echoes={echoes}|too few={too_few}",
        f"*outcome|{'number' if isinstance(first, float) else kind}|several={size > 1}",
    )


def encode(
    linking: SchemaLinking, tokens: list[Token], candidates: Sequence[Candidate], outcomes: bool = True
) -> Encoded:
    """Without `outcomes` no candidate's answer is computed."""
    groups: list[tuple[str, ...]] = [unused_features(linking, tokens, at) for at in range(len(tokens))]
    places: dict[Hashable, int] = {}
    weighty = Positions.of(at for at, token in enumerate(tokens) if token.cost >= 0.3)
    chosen, unused = [], []
    for candidate in candidates:
        unexplained = linking.sentence.everything - candidate.covered
        pairing = _pairing(candidate)
        outcome = _outcome(candidate, len(unexplained & weighty)) if outcomes else ("unknown",)
        for key in (candidate.rows, candidate.aggregation, pairing, outcome):
            if (place := places.get(key)) is None:
                place = places[key] = len(groups)
                groups.append(
                    key
                    if isinstance(key, tuple)
                    else _row_features(candidate)
                    if key is candidate.rows
                    else _aggregation_features(candidate)
                )
            chosen.append(place)
        unused.append(unexplained.bits)
    features, members = np.unique(hashed([feature for group in groups for feature in group]), return_inverse=True)
    return Encoded(
        hashed(question_features(linking, tokens)),
        features,
        members.astype(np.uint16),
        np.array([len(group) for group in groups], np.uint16),
        np.array(chosen, np.uint16).reshape(-1, 4),
        np.array(unused, np.int64),
        len(tokens),
    )
