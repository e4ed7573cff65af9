"""F-space for two labels, and the margins of MML in it.

The three sets that are not empty lie in one plane. The differences of their scores depend only on
a point's projection onto it, so the margins among them can be drawn there to scale.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

import reference as ref
from proofs.figures.style import BLUE, GREEN, GREY, ORANGE, panels
from reference.problems.checks import Floats, Ints
from reference.solutions import LabelingSolution

SETS = np.array([[1, 0], [0, 1], [1, 1]])
NAMES, COLOURS, MARKERS = ("{a}", "{b}", "{a, b}"), (BLUE, ORANGE, GREEN), "os^"


class Plane(NamedTuple):
    """The projections of φ(A) for the three sets, and of Wx for each document."""

    corners: Floats
    documents: Floats
    truths: Ints
    solution: LabelingSolution


def compute() -> Plane:
    """Train on 24 invented documents, and project them."""
    truths = np.repeat([0, 1, 2], 8)
    noise = np.random.default_rng(0).normal(0, 0.12, (len(truths), 2))
    X = np.column_stack([SETS[truths] + noise, np.ones(len(truths))])
    solution = ref.solve(ref.LabelingProblem(X, SETS[truths], C=100))
    phi = ref.embedding(SETS)
    # Each axis is a combination of the φ(A), so a coordinate is that combination of the scores.
    axes = np.array([[-1, 1, 0], [-1, -1, 2]]).T
    axes = axes / np.linalg.norm(phi.T @ axes, axis=0)
    return Plane(phi @ phi.T @ axes, solution.scores(X, SETS) @ axes, truths, solution)


def least_margins(points: Floats, corners: Floats, k: int) -> Floats:
    """Return each point's least margin, if set k is its truth and the other two are its rivals."""
    normals = corners[k] - np.delete(corners, k, axis=0)
    return (points @ (normals / np.linalg.norm(normals, axis=1, keepdims=True)).T).min(axis=-1)


def draw(plane: Plane) -> Figure:
    """Draw the sets and their regions, and beside them the documents and their margins."""
    titles = "The nearest label set is predicted", "Training asks for a margin of 1"
    figure, (left, right) = panels(*titles, height=4.3)
    _regions(left, plane.corners, (-1.0, 1.0), (-0.35, 1.3), margin=0)
    _regions(right, plane.corners, (-4.0, 4.0), (-2.3, 4.3), margin=1)
    phi = ref.embedding(SETS)
    for (j, k), shift in zip(combinations(range(3), 2), [(0, 9), (-48, 2), (48, 2)], strict=True):
        ends = plane.corners[[j, k]]
        left.plot(*ends.T, color="black", linewidth=1)
        text = f"distance {np.linalg.norm(phi[j] - phi[k]):.2f}"
        _write(left, text, ends.mean(axis=0), shift, "black")
    for k, shift in enumerate([(-10, -18), (10, -18), (0, 14)]):
        style: dict[str, Any] = {"color": COLOURS[k], "marker": MARKERS[k], "zorder": 3}
        left.scatter(*plane.corners[k], s=70, **style)
        _write(left, f"φ({NAMES[k]})", plane.corners[k], shift, COLOURS[k])
        own = plane.documents[plane.truths == k]
        right.scatter(*own.T, s=22, label=f"Wx, true set {NAMES[k]}", **style)
    figure.legend(loc="outside lower right", ncols=3, frameon=False, handletextpad=0, fontsize=9)
    return figure


def _regions(axes: Any, corners: Floats, xs: Any, ys: Any, margin: float) -> None:
    """Draw where two sets tie for the lead, and shade where one leads by `margin`."""
    x, y = np.meshgrid(*(np.linspace(low, high, 400) for low, high in (xs, ys)))
    for k, colour in enumerate(COLOURS):
        margins = least_margins(np.stack([x, y], axis=-1), corners, k)
        axes.contourf(x, y, margins, [margin, np.inf], colors=[colour], alpha=0.13)
        axes.contour(x, y, margins, [0], colors=[GREY], linewidths=0.8)
        if margin:
            axes.contour(x, y, margins, [margin], colors=[colour], linewidths=1, linestyles="--")
    axes.set_aspect("equal")
    axes.locator_params(steps=[1, 5, 10])


def _write(axes: Any, text: str, at: Floats, shift: tuple[int, int], colour: str) -> None:
    where = {"xytext": shift, "textcoords": "offset points", "ha": "center", "va": "center"}
    axes.annotate(text, at, color=colour, fontsize=10, **where)
