"""Ridge in F-space with an RBF kernel, against the linear model, on Mulan's dense sets."""

import argparse
from pathlib import Path
from typing import Any

from sklearn.preprocessing import StandardScaler, add_dummy_feature

from experiments import datasets, reporting
from experiments.datasets import Labeled
from reference.estimators import FSpaceRidge

SETS = ("emotions", "scene", "yeast")
GAMMAS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8)  # In multiples of 1 / d.
HEADER = ("Set", "Linear, with a bias", "RBF", "γ·d", "Ridge", "Certified gap")


def compare(train: Labeled, test: Labeled) -> list[str]:
    """Return both models' mean F on `test`. Leave-one-out on `train` picks γ and the ridges."""
    scaler = StandardScaler().fit(train.X)
    X, X_test, d = scaler.transform(train.X), scaler.transform(test.X), train.X.shape[1]
    linear = FSpaceRidge().fit(add_dummy_feature(X), train.Y)
    candidates = (FSpaceRidge(kernel="rbf", gamma=gamma / d).fit(X, train.Y) for gamma in GAMMAS)
    rbf: Any = min(candidates, key=lambda model: model.loo_errors_.min())
    return [
        f"{linear.score(add_dummy_feature(X_test), test.Y):.3f}",
        f"{rbf.score(X_test, test.Y):.3f}",
        f"{rbf.gamma * d:g}",
        f"{rbf.ridge_:.2g}",
        f"{rbf.certificate_.gap:.0e}",
    ]


def run(arguments: argparse.Namespace) -> None:
    """Print a row for each set, on its standard split."""
    rows = []
    for name in SETS:
        train, test = (datasets.mulan(arguments.data, name, part) for part in ("train", "test"))
        rows.append([name, *compare(train, test)])
    print(reporting.table("Mean F on the test rows:", HEADER, rows))


def register(commands: Any) -> None:
    """Add the command."""
    parser = commands.add_parser("kernels", help="RBF against linear ridge in F-space")
    parser.set_defaults(run=run)
    parser.add_argument(
        "--data", type=Path, required=True, metavar="DIR", help="the folder of data sets"
    )
