"""The task covariance that MTRL learns on the landmine data."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import zscore

import reference as ref
from proofs.figures.style import BLUE, panels
from reference.problems.checks import Floats
from reference.solutions import MultiTaskSolution

FILE = "data/landmine/LandmineData.mat"
LAM = 0.3


class Relations(NamedTuple):
    """A solution, and its Ω scaled to a diagonal of 1."""

    solution: MultiTaskSolution
    correlation: Floats


def compute(path: Path) -> Relations:
    """Fit the logistic loss with intercepts to all rows, with standardised features."""
    data = ref.read_dataset(path)
    X = zscore(data.X)
    problem = ref.MultiTaskProblem.mtrl(X, data.y, data.tasks, LAM, loss="logistic", intercept=True)
    solution = ref.solve(problem)
    spread = np.sqrt(solution.Omega.diagonal())
    return Relations(solution, solution.Omega / np.outer(spread, spread))


def draw(relations: Relations) -> Figure:
    """Draw the correlations with the fields in the file's order, and the eigenvalues of Ω."""
    titles = "Correlations between the fields, from Ω", "The largest eigenvalues of Ω"
    figure, (left, right) = panels(*titles, height=4.2, width_ratios=[3, 2])
    T = len(relations.correlation)
    extent = (0.5, T + 0.5, T + 0.5, 0.5)
    image = left.imshow(relations.correlation, cmap="RdBu", vmin=-1, vmax=1, extent=extent)
    ticks = [1, *range(5, T - 1, 5), T]
    left.set(xlabel="field", ylabel="field", xticks=ticks, yticks=ticks)
    figure.colorbar(image, ax=left, ticks=[-1, 0, 1], shrink=0.8)
    places = np.arange(1, len(relations.solution.W) + 1)
    right.bar(places, np.linalg.eigvalsh(relations.solution.Omega)[-places], color=BLUE)
    right.set(xlabel="eigenvalue, in falling order", ylabel="share of the trace", xticks=places)
    return figure
