import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from reference.dual.labeling import kernel, search
from reference.solutions.decoding import all_sets


def brute_force(Z, truth, similarity, neighbors):
    """Map every violated rival to its hinge, from the definitions."""

    def score(A):
        return Z[A.sum()] @ A if A.any() else Z[0, -1]

    hinges = {}
    for A in all_sets(len(truth)):
        distance, s, t = (truth != A).sum(), A.sum(), truth.sum()
        if distance == 1 or (distance > 1 and not neighbors):
            mean = (s + t) / 2 if similarity == "dice" else np.sqrt(s * t)
            F = (A & truth).sum() / mean if s and t else 0
            hinges[A.tobytes()] = 1 - (score(truth) - score(A)) / np.sqrt(2 - 2 * F)
    return {A: hinge for A, hinge in hinges.items() if hinge > 0}


@settings(max_examples=300)
@given(
    truth=st.integers(1, 7).flatmap(lambda L: arrays(bool, L, fill=st.nothing())),
    similarity=st.sampled_from(["dice", "cosine"]),
    neighbors=st.booleans(),
    limit=st.sampled_from([1, 3, 10, 200]),
    tied=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_the_search_equals_brute_force(truth, similarity, neighbors, limit, tied, seed):
    random, L = np.random.default_rng(seed), len(truth)
    Z = random.integers(-2, 3, (L + 1, L)) / 7 if tied else random.normal(size=(L + 1, L))
    expected = brute_force(Z, truth, similarity, neighbors)
    known = [A for A in list(expected) if random.random() < 0.3 and expected.pop(A)]
    known = np.array([np.frombuffer(A, bool) for A in known], dtype=bool).reshape(-1, L)

    words = random.integers(0, 2**64, L, dtype=np.uint64)
    rules = search.Rules(kernel.size_weights(L, similarity), neighbors, words)
    rivals, hinges = np.zeros((limit, L), dtype=bool), np.zeros(limit)
    search.walk(Z, truth, rules, known, rivals, hinges)
    rivals, hinges = rivals[hinges > 0], hinges[hinges > 0]
    found = {A.tobytes(): hinge for A, hinge in zip(rivals, hinges, strict=True)}
    assert len(found) == len(rivals)
    assert found == pytest.approx({A: expected[A] for A in found})
    assert sorted(hinges) == pytest.approx(sorted(expected.values())[-limit:])
