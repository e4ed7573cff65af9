"""Small random tables from a noisy linear model. Every task starts with a row of each class."""

import numpy as np

from reference.problems.terms import Targets


def tasks(d, sizes, targets, random, shuffled=False):
    """Return X, y and tasks."""
    T, K = len(sizes), 3 if targets is Targets.CLASSES else 1
    task = np.repeat(np.arange(T), sizes)
    X = random.normal(size=(len(task), d)).round(1)
    W = random.normal(size=(T, K, 3)) @ random.normal(size=(3, d))
    z = np.einsum("ikd,id->ik", W[task], X) / np.sqrt(3)
    z += random.normal(size=(T, K))[task] + random.normal(size=z.shape) / 2
    if targets is Targets.NUMBERS:
        y = z[:, 0].round(1)
    else:
        classes = np.arange(K) if K > 1 else np.array([-1, 1])
        y = z.argmax(axis=1) if K > 1 else np.where(z[:, 0] > 0, 1, -1)
        for start in np.searchsorted(task, np.arange(T)):
            y[start : start + len(classes)] = classes
    if shuffled:
        order = random.permutation(len(X))
        return X[order], y[order], np.roll(np.arange(T), 1)[task[order]]
    return X, y, task


def labels(d, n, L, random):
    """Return X and Y."""
    Y = (random.random((n, L)) < 0.45).astype(int)
    X = (Y - 1 / 2) @ random.normal(size=(L, d)) + random.normal(size=(n, d))
    return X.round(1), Y
