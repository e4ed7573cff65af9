"""A search's scores for MML are those of the model itself, though its fits stop at a loose gap."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from reference import api
from reference.estimators import MaximalMarginLabeler
from reference.training import splits
from reference.training.catalogue import MODELS
from reference.training.data import DataFile
from reference.training.fitting import Options, train


def scores(X, Y, values, folder):
    """Return the search's mean F at each C, and scikit-learn's on the same folds."""
    table = pd.DataFrame(X).add_prefix("x").assign(a=Y[:, 0] * 1, b=Y[:, 1] * 1)
    table.to_csv(folder / "a.csv", index=False)
    file = DataFile(folder / "a.csv", {"labels": ["a", "b"]})
    found = train(MODELS["mml"], file, Options(values=values)).fit.search
    folds = list(splits.folds(np.zeros(len(X), int), 3, 0))
    models = [MaximalMarginLabeler(C, tol=1e-6) for C in found.values]
    return found.scores, [cross_val_score(model, X, Y * 1, cv=folds).mean() for model in models]


def test_long_columns_score_as_they_do_at_a_tight_gap(tmp_path):
    random = np.random.default_rng(0)
    Z = random.normal(size=(150, 3))
    Y = Z[:, :2] + Z[:, 2:] + random.normal(0, 0.7, (150, 2)) > 0
    found, expected = scores(Z * [0.3, 0.3, 1000], Y, [1, 2], tmp_path)
    assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("model", ["mml", "mtfl", "mtrl", "stl", "wmtl"])
def test_ranking_fits_are_loose_and_warm_and_the_kept_one_is_tight(model, tmp_path, monkeypatch):
    X, solve, calls = np.random.default_rng(0).normal(size=(36, 3)), api.solve, []
    table = pd.DataFrame(X[:, :2]).add_prefix("x").assign(a=1 * (X.sum(axis=1) > 0), b=[0, 1] * 18)
    table.to_csv(tmp_path / "a.csv", index=False)

    def noted(problem, **options):
        calls.append((options["tol"], options["start"] is not None))
        return solve(problem, **options)

    monkeypatch.setattr(api, "solve", noted)
    reading = {"labels": ["a", "b"]} if model == "mml" else {"targets": ["a"], "task": "b"}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        train(MODELS[model], DataFile(tmp_path / "a.csv", reading), Options(values=[1, 2]))
    assert calls == [(1e-3, False)] * 3 + [(1e-3, True)] * 3 + [(None, False)]
