"""Candidates as numbers. A candidate is a few groups of features, and most groups are shared by many candidates."""

import zlib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabletrace.builtin.grammar.aggregations.aggregation import Aggregation
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.rows import Rows
from tabletrace.builtin.grammar.scope import SUPERLATIVES, Scope
from tabletrace.builtin.grammar.support import clashes
from tabletrace.builtin.search import Search
from tabletrace.language.linking.tokens import bucket
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.tables.graph import Floats

Hashes = NDArray[np.uint32]
_STARRED = 1
_MOST_HASHES = 500_000
_BEAM_SALT = np.uint32(0x5BD1E994)
_PRIOR = 1.5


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
    priors: Floats | float = 0.0
    """What each candidate scores before any weight."""


def _size(candidate: Candidate) -> str:
    if candidate.aggregation.shape.startswith("exists") and candidate.scope.linking.question.task != "verify":
        conditions = candidate.rows.conditions
        beyond = len(conditions) > 1 and any(c.kind == "compared" and not c.mask.any() for c in conditions)
        return f"unseen|beyond cells={beyond}"
    count = len(candidate.rows.indexes)
    return "all" if count == candidate.rows.view.graph.row_count > 1 else str(bucket(count, 0, 1, 3))


def _row_features(scope: Scope, rows: Rows) -> tuple[str, ...]:
    features = (
        f"*rows|{rows.move.kind if rows.move else ''}|conditions={min(len(rows.conditions), 2)}",
        f"rows|{rows.shape}",
    )
    kinds = tuple(f"*has|{condition.kind}" for condition in rows.conditions)
    idle = sum(bool(condition.mask.all()) for condition in rows.conditions)
    twins = (a for a, b in pairwise(rows.conditions) if a.attribute is b.attribute)
    kinds += tuple(f"*twice|{condition.kind}" for condition in twins)
    return (*scope.support.features, *rows.support.features, *features, *kinds, f"rows|idle={idle}")


def _aggregation_features(scope: Scope, agg: Aggregation) -> tuple[str, ...]:
    return (
        *agg.support.features,
        f"*finish|{agg.family}",
        f"*finish|{agg.shape}",
        f"finish|{agg.shape}|{scope.sentence.asks}",
    )


def _gains(candidate: Candidate) -> Iterator[str]:
    """How much of the question each part alone accounts for. A part that adds nothing is seldom meant."""
    scope, rows, agg = candidate.scope, candidate.rows, candidate.aggregation
    parts = [(condition.kind, condition.support) for condition in rows.conditions]
    parts += [(rows.move.kind, rows.move.support)] if rows.move else []
    parts.append((agg.family, agg.support))
    seen, shared = scope.support.covered, NOWHERE
    for _, support in parts:
        shared |= seen & support.covered
        seen |= support.covered
    for kind, support in parts:
        yield f"gain|{kind}|{bucket(scope.weight(support.covered - shared), 0.05, 0.3, 0.6)}"
        if support.anchors and support.anchors.within(shared):
            yield f"gain|{kind}|no value of its own"
    unnamed = sum(not use.mention and use.role != "cell" for part in (rows, agg) for use in part.support.uses)
    yield f"unnamed={min(unnamed, 3)}|strays={min(len(scope.strays), 2)}"
    yield f"unexplained={bucket(scope.weight(scope.sentence.everything - seen), 0.1, 0.3, 0.6, 1, 1.6)}"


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
        *_gains(candidate),
    )
    if subject and agg.family != "measure":
        repeats = subject.is_repeated or not subject.profile.unique
        features += (f"pair|{agg.shape}|repeats={repeats}", f"pair|{agg.family}|{subject.kind}|repeats={repeats}")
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
    elif agg.family == "read" and move and move.top_n:
        features += (f"pair|{agg.shape}|{moved}|k={move.top_n.limit != 1}|sorted={is_sorted}",)
    if agg.family == "read" and move and move.top_n and move.top_n.limit != 1:
        features += (
            f"*several|{agg.shape}|sorted={is_sorted}",
            f"several|{agg.shape}|{subject and subject.kind}|{is_sorted}",
        )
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
    # Where every column is reached through one key, that key's table could answer by itself.
    is_needless = len({use.attribute.path[:1] for use in uses}) == 1 and bool(uses[0].attribute.path)
    is_needless = is_needless and all(condition.is_plain for condition in rows.conditions)
    counts = agg.shape.endswith("count")
    joined = {link.parent_graph for use in uses for link in use.attribute.path}
    unnamed = sum(not candidate.scope.linking.table_mentions[graph.table.name] for graph in joined)
    return (
        *features,
        f"joins={min(joins, 3)}|own={own}|named={named}|counts={counts}",
        f"joins|needless={is_needless}|named={named}|counts={counts}",
        f"joins|needless={is_needless}|{agg.family}",
        f"joins|unnamed tables={min(unnamed, 2)}",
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


def _encoded(found: Search, groups: Sequence[tuple[str, ...]], chosen: ArrayLike, covered: ArrayLike) -> Encoded:
    """`chosen` has the places of each candidate's groups."""
    groups = [*found.unused_features, *groups]
    features, members = np.unique(hashed([feature for group in groups for feature in group]), return_inverse=True)
    return Encoded(
        hashed(found.question_features),
        features,
        members.astype(np.uint16),
        np.array([len(group) for group in groups], np.uint16),
        (np.asarray(chosen) + len(found.tokens)).astype(np.uint16),
        found.linking.sentence.everything.bits & ~np.asarray(covered, np.int64),
        len(found.tokens),
    )


def encode_pool(found: Search) -> Encoded:
    """Each pairing by its two parts alone, which costs nothing for the pairing itself.

    The features are salted, so that the beam has weights of its own.
    """
    pool = found.pool
    groups = [*starmap(_row_features, pool.row_sets), *starmap(_aggregation_features, pool.aggregations)]
    encoded = _encoded(found, groups, pool.pairs + np.array([0, len(pool.row_sets)]), pool.covered)
    return replace(encoded, features=encoded.features ^ _BEAM_SALT, priors=-_PRIOR * pool.costs)


def encode(found: Search, candidates: Sequence[Candidate], outcomes: bool = True) -> Encoded:
    """Without `outcomes` no candidate's answer is computed."""
    groups: list[tuple[str, ...]] = []
    places: dict[Hashable, int] = {}
    weighty = Positions.of(at for at, token in enumerate(found.tokens) if token.cost >= 0.3)
    chosen = []
    for candidate in candidates:
        outcome = _outcome(candidate, len(weighty - candidate.covered)) if outcomes else ("unknown",)
        keys = (candidate.rows, candidate.aggregation, _pairing(candidate), outcome)
        for key in (key for key in keys if key not in places):
            places[key] = len(groups)
            if isinstance(key, Rows):
                groups.append(_row_features(candidate.scope, key))
            else:
                groups.append(key if isinstance(key, tuple) else _aggregation_features(candidate.scope, key))
        chosen.append([places[key] for key in keys])
    return _encoded(found, groups, chosen, [candidate.covered for candidate in candidates])
