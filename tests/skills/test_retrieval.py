import math
import random
from collections import Counter

import numpy as np
import pytest

from tabletrace.skills.retrieval import BranchIndex


def plain_bm25(query, document, documents):
    mean = sum(map(len, documents)) / len(documents)
    score = 0
    for term in set(query):
        holders, count = sum(term in other for other in documents), Counter(document)[term]
        rarity = math.log(1 + (len(documents) - holders + 0.5) / (holders + 0.5))
        score += rarity * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(document) / mean))
    return score


def test_scores_follow_the_formula_through_additions_changes_and_removals():
    chance, vectors = random.Random(1), np.random.default_rng(1)
    branch, held = BranchIndex(), {}

    def anything():
        vector = vectors.standard_normal(8, dtype=np.float32)
        terms = chance.choices("abcdefghijklmnop", weights=[0.6**n for n in range(16)], k=chance.randint(1, 6))
        return terms, vector / np.linalg.norm(vector)

    for _ in range(150):
        name = str(chance.randrange(40))
        if chance.random() < 0.2:
            branch.remove(name)
            held.pop(name, None)
        else:
            terms, vector = anything()
            held[name] = (terms, vector if chance.random() < 0.8 else None, chance.random() < 0.8)
            branch.put(name, " ".join(terms), *held[name][1:])
        query, direction = anything()
        documents, expected = [terms for terms, _, _ in held.values()], {}
        for each, (terms, vector, active) in held.items():
            lexical = min(1, plain_bm25(query, terms, documents) / plain_bm25(query, query, documents))
            if active:
                expected[each] = lexical if vector is None else 0.8 * float(vector @ direction) + 0.2 * lexical
        hits = branch.best(" ".join(query), direction, 3, 0.8)
        assert [hit.score for hit in hits] == pytest.approx(sorted(expected.values(), reverse=True)[:3], abs=1e-5)
        assert [hit.score for hit in hits] == pytest.approx([expected[hit.skill_id] for hit in hits], abs=1e-5)
