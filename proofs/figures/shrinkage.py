"""The singular values of the optimal W as λ grows, under MTFL and under STL."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

import reference as ref
from proofs.figures.style import BLUE, ORANGE, panels
from proofs.figures.tasks import related_tasks
from reference.problems.checks import Floats


class Paths(NamedTuple):
    """Each λ, and a row of singular values for it under each model."""

    lams: Floats
    mtfl: Floats
    stl: Floats


def compute() -> Paths:
    """Solve both models at each λ."""
    data, lams = related_tasks(), np.logspace(-2, 2, 41)

    def path(model: Any) -> Floats:
        return np.linalg.svd([ref.solve(model(*data, lam)).W for lam in lams], compute_uv=False)

    return Paths(lams, path(ref.MultiTaskProblem.mtfl), path(ref.MultiTaskProblem.stl))


def draw(paths: Paths) -> Figure:
    """Draw the two models side by side, on one scale."""
    titles = "MTFL: small values become exactly 0", "STL: all shrink, and none reaches 0"
    figure, row = panels(*titles, sharey=True)
    for axes, sigma in zip(row, (paths.mtfl, paths.stl), strict=True):
        signal = axes.semilogx(paths.lams, sigma[:, :2], color=BLUE, linewidth=2)
        noise = axes.semilogx(paths.lams, sigma[:, 2:], color=ORANGE, linewidth=1)
        axes.set(xlabel="λ")
    row[0].set(ylabel="singular values of W")
    names = ["the largest two", "the other four"]
    row[0].legend([signal[0], noise[0]], names, frameon=False, loc=(0.03, 0.58))
    return figure
