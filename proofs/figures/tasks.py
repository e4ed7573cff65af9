"""Invented regression tasks that have something to share."""

import numpy as np

from reference.problems.checks import Floats, Ints


def related_tasks() -> tuple[Floats, Floats, Ints]:
    """Return X, y and the tasks: 6 tasks of 20 rows and 8 features, whose weights have rank 2."""
    random = np.random.default_rng(0)
    tasks = np.repeat(np.arange(6), 20)
    W = random.normal(size=(8, 2)) @ random.normal(size=(2, 6)) / 2
    X = random.normal(size=(len(tasks), 8))
    return X, (X * W.T[tasks]).sum(axis=1) + random.normal(0, 0.7, len(tasks)), tasks
