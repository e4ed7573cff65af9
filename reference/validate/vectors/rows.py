"""Random data of a given shape, in short decimals. Every task starts with a row of each class.

The targets are drawn first. A task's X is then a signal, which carries them along some directions
of W, plus orthogonal noise. So X is well conditioned, and Xᵀy has the rank that the shape asks for.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from reference.problems.checks import Floats
from reference.problems.terms import Loss, Targets

COLUMNS = 36  # Of W at most, over all tasks and classes, so that a semidefinite solver copes.
COUNTS = (1, 0, 3, 2, 6)


class Shape(NamedTuple):
    """The shape of a data set.

    A `large` one is past a size at which solvers often have a hidden limit. It is kept easy, so
    that it tests those limits and not a solver's patience.
    """

    comment: str
    d: int
    sizes: tuple[int, ...]  # The rows of each task. Multi-label data is one task.
    outputs: int = 3  # The labels, or a softmax's classes.
    rank: int = COLUMNS
    density: float = 0.45  # Of the labels.
    scale: float = 1
    shuffled: bool = False
    large: bool = False
    prefers: Mapping[str, Collection[Any]] = {}  # The values that parameters take, if allowed.


def tasks(shape: Shape, loss: Loss, curvature: float, random: Generator) -> dict[str, np.ndarray]:
    """Return X, y and tasks. No task's ‖X‖² is above `curvature`."""
    K = shape.outputs if loss.targets is Targets.CLASSES else 1
    sizes = shape.sizes[: COLUMNS // K]
    blocks = np.hsplit(_directions(shape, len(sizes) * K, random), len(sizes))
    ys = [_targets(n, K, loss, random) for n in sizes]
    codes = [np.eye(K)[y] if K > 1 else y[:, None] for y in ys]
    Xs = [_features(Z, W, shape, curvature, random) for Z, W in zip(codes, blocks, strict=True)]
    X, y, task = np.vstack(Xs), np.hstack(ys), np.repeat(np.arange(len(sizes)), sizes)
    if loss.targets is not Targets.NUMBERS:
        X = X * shape.scale
    else:
        y = np.ceil(y * shape.scale) if loss.log_link else (y * shape.scale).round(2)
    if shape.shuffled:
        order = random.permutation(len(X))
        X, y, task = X[order], y[order], (task[order] - 1) % len(sizes)
    return {"X": _rounded(X), "y": y, "tasks": task}


def labels(shape: Shape, curvature: float, random: Generator) -> dict[str, np.ndarray]:
    """Return X and Y. Every label is on in one of the first two rows, and off in the other."""
    L = shape.outputs
    Y = (random.random((*shape.sizes, L)) < shape.density).astype(int)
    Y[0] = (L - np.arange(L)) % 2
    Y[1] = 1 - Y[0]
    X = _features(Y, _directions(shape, L, random), shape, curvature, random)
    return {"X": _rounded(X * shape.scale), "Y": Y}


def _targets(n: int, K: int, loss: Loss, random: Generator) -> np.ndarray:
    if loss.targets is Targets.NUMBERS and not loss.log_link:
        return (2 * random.normal(size=n) + random.normal()).round(1)
    values = {Targets.NUMBERS: COUNTS, Targets.SIGNS: (-1, 1), Targets.CLASSES: range(K)}
    y = np.resize(list(values[loss.targets]), n)
    random.shuffle(y[max(K, 2) :])
    return y


def _directions(shape: Shape, columns: int, random: Generator) -> Floats:
    """Return a W of the shape's rank, with columns of length 1 and nearly equal singular values."""
    W = _orthogonal(random.normal(size=(shape.d, columns)), shape.rank)
    return W / np.linalg.norm(W, axis=0)


def _features(Z: Floats, W: Floats, shape: Shape, curvature: float, random: Generator) -> Floats:
    """Return X (n, d) for the targets Z (n, k), such that XᵀZ lies about along W (d, k)."""
    n, d = len(Z), shape.d
    signal = (Z - Z.mean(axis=0)) / np.linalg.norm(Z - Z.mean(axis=0), 2)
    noise = random.normal(size=(n, d))
    noise -= noise.mean(axis=0) + signal @ np.linalg.lstsq(signal, noise, rcond=1e-9)[0]
    X = (signal @ W.T + _orthogonal(noise, d)) * np.sqrt(n / 2)
    # Some mistakes hide where the features are exactly centred, or exactly orthogonal.
    rough = random.normal(size=(n, d)) + 3 * random.normal(size=d) / np.sqrt(d)
    X += rough / (20 if shape.large else 4)
    return X * min(1, np.sqrt(curvature) / np.linalg.norm(X, 2))


def _orthogonal(A: Floats, rank: int) -> Floats:
    """Return A with its greatest singular values made 1, up to `rank` of them, and the others 0."""
    U, sigma, Vt = np.linalg.svd(A, full_matrices=False)
    kept = min(rank, (sigma > 1e-9).sum())
    return U[:, :kept] @ Vt[:kept]


def _rounded(X: Floats) -> Floats:
    return X.round(2 - int(np.floor(np.log10(abs(X).max()))))
