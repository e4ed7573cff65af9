"""The gate, the experts and the prediction of wMTL, from one W under both normalisers."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit

import reference as ref
from proofs.figures.style import BLUE, GREEN, GREY, ORANGE, panels
from reference.problems.checks import Floats

GRID = np.linspace(-4, 4, 161)


class Curves(NamedTuple):
    """Along `GRID`: p(+ | x, l) for each of two tasks, p(l = 1 | x), and p(+ | x)."""

    experts: Floats
    gate: Floats
    prediction: Floats
    W: Floats


def compute() -> dict[str, Curves]:
    """Run stage 1 on two invented tasks, with one feature and a constant."""
    random = np.random.default_rng(0)
    tasks = np.repeat([1, 2], 200)
    x = random.normal(np.where(tasks == 1, -1, 1), 1.3)
    y = random.random(len(x)) < expit(np.where(tasks == 1, 2.5 * (x + 1.5), 0.8 * (1 - x)))
    X, shown = (np.column_stack([v, np.ones(len(v))]) for v in (x, GRID))
    found = {}
    for name in ("nested", "joint"):
        problem = ref.WeightedMultiTaskProblem(X, y, tasks, lam=0.05, normalizer=name, refine=False)
        model = ref.solve(problem)
        experts = [model.predict_proba(shown, "fix", tasks=[l] * len(GRID))[:, 1] for l in (1, 2)]
        gate, prediction = model.task_proba(shown)[:, 0], model.predict_proba(shown)[:, 1]
        found[name] = Curves(np.array(experts), gate, prediction, model.W)
    return found


def draw(found: dict[str, Curves]) -> Figure:
    """Draw the experts once, and the gate and the prediction under each normaliser."""
    titles = "Experts: p(+ | x, task)", "Gate: p(task 1 | x)", "Prediction: p(+ | x)"
    figure, (left, middle, right) = panels(*titles, height=3.4, sharey=True)
    for l, colour in enumerate([BLUE, ORANGE]):
        left.plot(GRID, found["nested"].experts[l], color=colour, label=f"task {l + 1}")
    for name, colour, line in [("nested", "black", "-"), ("joint", GREEN, "--")]:
        middle.plot(GRID, found[name].gate, line, color=colour, label=name)
        right.plot(GRID, found[name].prediction, line, color=colour, label=name)
    right.axhline(0.5, color=GREY, linewidth=0.6)
    left.set(ylabel="probability")
    for axes in (left, middle, right):
        axes.set(xlabel="x")
        axes.legend(frameon=False, ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.18))
    return figure
