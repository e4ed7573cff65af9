"""Coordinate ascent on eq. (5), a sample at a time.

Q has the diagonal x_i·x_i, so the best step in one multiplier is (1 - margin) / (x_i·x_i), clipped
to [0, C]. A sample's steps gather in one small table, which then reaches the other samples at once.
"""

from collections.abc import Callable, Iterator

import numpy as np

from reference.dual.labeling import loops
from reference.dual.labeling.pairs import Pairs
from reference.problems.checks import Floats, Ints

REVISITS = 8  # After a sweep, this fraction of the samples is visited this many times more.
BATCH = 20_000  # Pairs between two returns to Python, where Ctrl-C is heard.


def sweeps(
    pairs: Pairs,
    alpha: Floats,
    goal: float,
    C: Floats,
    random: np.random.Generator,
    tick: Callable[[], None],
) -> Iterator[float]:
    """Raise goal·Σα - ½ αᵀQα by changing `alpha`, and yield a rough gap at each sweep."""
    K = pairs.K
    H = pairs.mixed(pairs.coefficients(alpha))
    V = np.ascontiguousarray(K.right.T @ H.reshape(len(H), -1))
    samples = np.flatnonzero(np.diff(pairs.starts))
    batch = 1 + BATCH * len(samples) // len(alpha)
    gaps, gains = np.zeros((2, len(H)))
    moving = np.empty(np.diff(pairs.starts).max(), dtype=np.uint32)
    state = *K.rows, K.diagonal, V, pairs.mix, *pairs.compiled, alpha, goal, C, gaps, gains

    def visit(samples: Ints) -> None:
        for k in range(0, len(samples), batch):
            tick()
            loops.visit(samples[k : k + batch], *state, moving)

    while True:
        visit(random.permutation(samples))
        gap = gaps.sum()
        # Most of what is left to gain lies with a few samples, such as near duplicates.
        restless = np.argsort(-gains)[: len(samples) // REVISITS]
        for _ in range(REVISITS):
            visit(random.permutation(restless))
        yield gap
