"""Small problems over every model and term, with ties, duplicate rows and raw scales."""

import numpy as np

import reference as ref
from reference.problems.terms import LOSSES, PENALTIES, SIMILARITIES, Targets

KINDS = ("normal", "ties", "duplicates", "low rank", "raw")


def features(rng, n, d, kind):
    X = rng.normal(size=(n, d))
    if kind == "ties":
        X = rng.integers(-1, 3, (n, d)).astype(float)
    if kind == "duplicates":
        X[n // 2 :], X[:, -1] = X[: n - n // 2], X[:, 0]
    if kind == "low rank":
        X = rng.normal(size=(n, 2)) @ rng.normal(size=(2, d))
    if kind == "raw":
        X = (X + 5 * rng.integers(2, size=d)) * 10.0 ** rng.integers(-4, 8, d)
    return X


def weight(rng):
    return float(rng.choice([0.01, 0.1, 0.5, 1, 2, 10]))


def multitask(rng, kind, loss):
    targets = LOSSES[loss].targets
    K, T = 3 if targets is Targets.CLASSES else 1, int(rng.integers(1, 6))
    shared, intercept = rng.random() < 0.15, bool(rng.random() < 0.4)
    d = int(rng.integers(1, min(60 // (K * (T + shared)) - intercept, 14) + 1))
    n = T * int(rng.integers(4, 16))
    X, tasks = features(rng, n, d, kind), np.arange(n) % T
    z = X / (abs(X).max(axis=0) + 1e-300) @ rng.normal(size=d) * (1 + tasks) + rng.normal(size=n)
    y = np.round(z) if kind == "ties" else z * (1e5 if kind == "raw" else 1)
    if LOSSES[loss].log_link:
        y = rng.poisson(np.exp(z.clip(-2, 3))) + (np.arange(n) < T)
    if targets is not Targets.NUMBERS:
        y = (z > 0).astype(int) + (K > 1) * (z > 1)
        y[: T * max(K, 2)] = np.arange(T * max(K, 2)) // T  # Each task has every class.
    names = rng.choice(list(PENALTIES), rng.choice(4, p=[0.1, 0.5, 0.3, 0.1]), replace=False)
    options = {str(name): weight(rng) for name in names}
    options["edges"] = [(t - 1, t, weight(rng)) for t in range(1, T) if rng.random() < 0.8]
    if shared and set(names) - {"graph"}:
        options["shared"] = weight(rng)
    if rng.random() < 0.2:
        options["bounds"] = [(0, None), (-0.3, 0.5), (None, 0.1)][rng.integers(3)]
    if rng.random() < 0.2:
        options["sample_weight"] = rng.integers(0, 4, n) + (np.arange(n) < 3 * T)
    options |= {"intercept": intercept, "task_mean": bool(rng.random() < 0.2)}
    return ref.MultiTaskProblem(X, y, tasks, loss=loss, **options)


def with_label_sets(rng, kind, model):
    L, n = int(rng.integers(1, 5)), int(rng.integers(3, 16))
    X = features(rng, n, int(rng.integers(1, min(60 // (L * L + 1), 10) + 1)), kind)
    Y, c = rng.random((n, L)) < 0.5, rng.integers(0, 3, n) + (np.arange(n) == 0)
    options = {"sample_weight": c if rng.random() < 0.2 else None}
    if model == "fridge":
        return ref.FSpaceRidgeProblem(X, Y, ridge=weight(rng), **options)
    options["similarity"] = str(rng.choice(list(SIMILARITIES)))
    options["rivals"] = str(rng.choice(["all", "neighbors"]))
    return ref.LabelingProblem(X, Y, C=weight(rng), **options)


def weighted(rng, kind):
    T, n = int(rng.integers(1, 4)), int(rng.integers(6, 30))
    X, y = features(rng, n, int(rng.integers(1, 7)), kind), rng.permutation(n) % 2
    parents = {0: 9, 1: 9} if T == 3 and rng.random() < 0.5 else None
    penalty = str(rng.choice(["mtfl", "stl"]))
    tasks = rng.permutation(n) % T
    return ref.WeightedMultiTaskProblem(X, y, tasks, weight(rng), penalty=penalty, parents=parents)


MODELS = (*LOSSES, "labeling", "labeling", "fridge", "weighted")


def seeds(models, rounds=1):
    return [seed for seed in range(rounds * len(MODELS)) if MODELS[seed % len(MODELS)] in models]


def problem(seed):
    """The seeds go round the models, and round the kinds of data."""
    rng, model = np.random.default_rng(seed), MODELS[seed % len(MODELS)]
    kind = KINDS[seed % len(KINDS)]
    if model in LOSSES:
        return multitask(rng, kind, model)
    return weighted(rng, kind) if model == "weighted" else with_label_sets(rng, kind, model)


def solved(seed, **options):
    """Return the solution, or None if the problem has no optimum."""
    try:
        return ref.solve(problem(seed), **options)
    except ref.InputError as error:
        if "not attained" not in str(error):
            raise
    return None
