"""The problems that people solve by mistake in place of a multi-task or weighted one."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.problems import MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.multitask import PENALTY_WEIGHTS
from reference.validate.hypotheses import Hypothesis
from reference.validate.multitask.linear import Point
from reference.validate.wording import weights

RANK = 1e-5  # Singular values below this share of the largest count as 0.


class Variant(NamedTuple):
    """A hypothesis, as changes to the problem's arguments, and the candidate as it reads there."""

    hypothesis: Hypothesis
    changes: dict[str, Any]
    point: Point | None = None


def weight_names(problem: Any) -> list[str]:
    """Return the names of the penalty's weights that are in use."""
    return [name for name in (*PENALTY_WEIGHTS, "lam") if getattr(problem, name, 0)]


def times(problem: Any, factor: float, names: list[str] | None = None) -> dict[str, float]:
    """Return the changes that multiply some weights of the penalty, by default all of them."""
    return {name: factor * getattr(problem, name) for name in names or weight_names(problem)}


def variants(problem: Any, point: Point) -> Iterator[tuple[Hypothesis, Any, Point]]:
    """Yield each named mistake with its problem and point, the commonest first."""
    own = _multitask if isinstance(problem, MultiTaskProblem) else _weighted
    for group in (_scalings, own, _inversions):
        for hypothesis, changes, moved in group(problem, point):
            with contextlib.suppress(InputError):  # The mistake leaves no valid problem.
                yield hypothesis, replace(problem, **changes), moved or point


def within_span(problem: Any, point: Point) -> tuple[Hypothesis, Any, Point] | None:
    """Return the problem restricted to the span of W's columns, unless that is everything."""
    U, sigma, _ = np.linalg.svd(point.W, full_matrices=False)
    U = U[:, sigma > RANK * sigma[0]]
    if not 0 < U.shape[1] < len(U):
        return None
    return stuck(U.shape[1], "D"), replace(problem, X=problem.X @ U), Point(U.T @ point.W, point.b)


def stuck(rank: int, matrix: str) -> Hypothesis:
    """Return the hypothesis that an alternation has lost directions of D or Omega."""
    side = "columns" if matrix == "D" else "rows"
    return Hypothesis(
        "subspace",
        f"the {rank}-dimensional subspace that its own {side} span, but it is stuck there",
        f"Alternating between W and {matrix} never regains a direction that {matrix} has lost: "
        f"add a small multiple of the identity to {matrix}, and shrink it slowly.",
    )


def _reweighted(problem: Any, cause: str, changes: dict[str, float], remark: str) -> Variant:
    new = ", ".join(f"{name}={value:.4g}" for name, value in changes.items())
    old = ", ".join(f"{name}={getattr(problem, name):.4g}" for name in changes)
    return Variant(Hypothesis(cause, f"{new} instead of {old}", remark), changes)


def _scalings(problem: Any, point: Point) -> Iterator[Variant]:
    n, T = problem.X.shape[0], problem.n_tasks
    factors = [
        ("half_loss", 2, "a loss with an extra 1/2, or a penalty that lacks a 1/2"),
        ("double_loss", 1 / 2, "a loss that lacks a 1/2, or a penalty with an extra 1/2"),
    ]
    if not getattr(problem, "task_mean", False):
        factors.append(("averaged_loss", n, f"a loss averaged over all {n} samples"))
        factors.append(("averaged_loss", 2 * n, f"half the loss, averaged over all {n} samples"))
    if T > 1:
        factors.append(("averaged_loss", T, f"a loss averaged over the {T} tasks"))
    for cause, factor, same in factors:
        yield _reweighted(problem, cause, times(problem, factor), f"That is the same as {same}.")


def _inversions(problem: Any, point: Point) -> Iterator[Variant]:
    name = weight_names(problem)[0]
    for text, top in (("1/(2 weight)", 1 / 2), ("1/weight", 1)):
        remark = (
            f"That is {text}, so the weight is probably inverted, as when it is passed to an SVM "
            "or logistic regression library as C."
        )
        yield _reweighted(problem, "inverted_weight", {name: top / getattr(problem, name)}, remark)


def _multitask(problem: MultiTaskProblem, point: Point) -> Iterator[Variant]:
    cause, how = ("summed_loss", "summed") if problem.task_mean else ("averaged_loss", "averaged")
    toggled = {"task_mean": not problem.task_mean}
    yield Variant(Hypothesis(cause, f"a loss that is {how} over each task's samples"), toggled)
    for factor, half in ((1 / 2, "with an extra"), (2, "without its")):
        what = f"a loss that is {how} over each task's samples, and {half} 1/2"
        yield Variant(
            Hypothesis(cause, what), toggled | {"loss_scale": factor * problem.loss_scale}
        )
    yield from _penalties(problem, point)
    yield from _intercepts(problem, point)
    if point.W.shape[0] == point.W.shape[1]:
        remark = "Give a row for each feature and a column for each task; a square W hides this."
        yield Variant(
            Hypothesis("transposed", "this problem once W is transposed", remark),
            {},
            Point(point.W.T, point.b),
        )
    yield from _labels(problem, point)


def _penalties(problem: MultiTaskProblem, point: Point) -> Iterator[Variant]:
    alpha, beta, gamma = problem.trace_squared, problem.trace, problem.ridge
    swapped = {"trace_squared": beta, "trace": alpha}
    if bool(alpha) != bool(beta):
        slope = 2 * np.linalg.norm(point.W, "nuc") or 1.0  # Of the square, at this W.
        cause, what, same = (
            (
                "plain_trace",
                "the plain trace norm instead of its square",
                f"trace_squared={alpha / slope:.4g}",
            )
            if alpha
            else (
                "squared_trace",
                "the squared trace norm instead of the plain one",
                f"trace={beta * slope:.4g}",
            )
        )
        yield Variant(Hypothesis(cause, what, f"On this data that is the same as {same}."), swapped)
        for factor, half in ((1 / 2, "with an extra"), (2, "without its")):
            both = Hypothesis(cause, f"{what}, and a loss {half} 1/2")
            yield Variant(both, swapped | {"loss_scale": factor * problem.loss_scale})
    if alpha or beta:
        yield Variant(
            _independent(), {"trace_squared": 0, "trace": 0, "ridge": gamma + alpha + beta}
        )
    if gamma and (alpha or beta):
        yield Variant(
            Hypothesis("no_ridge", f"the problem without ridge={gamma:.4g}"), {"ridge": 0}
        )


def _independent() -> Hypothesis:
    remark = "The tasks are learned independently, as when D or Omega stays at the identity."
    return Hypothesis("independent_tasks", "a ridge penalty in place of the trace norm", remark)


def _intercepts(problem: MultiTaskProblem, point: Point) -> Iterator[Variant]:
    if not problem.intercept:
        yield Variant(Hypothesis("intercept", "the problem with intercepts"), {"intercept": True})
        return
    if not point.b.any():
        yield Variant(
            Hypothesis("no_intercept", "the problem without intercepts"), {"intercept": False}
        )
        return
    ones = np.ones((problem.X.shape[0], 1))
    X = sp.hstack([problem.X, ones]) if sp.issparse(problem.X) else np.hstack([problem.X, ones])
    remark = "A column of ones in X does that; the intercepts should be left out of the penalty."
    hypothesis = Hypothesis("penalized_intercept", "a penalty that covers the intercepts", remark)
    yield Variant(hypothesis, {"X": X, "intercept": False}, Point(np.vstack(point), 0 * point.b))


def _labels(problem: MultiTaskProblem, point: Point) -> Iterator[Variant]:
    y = problem.targets[:, 0]
    zero_one = Hypothesis("zero_one_labels", "labels of 0 and 1, where -1 and +1 are meant")
    if problem.loss == "squared":
        if set(y) == {-1, 1}:
            yield Variant(zero_one, {"y": (y + 1) / 2})
        elif set(y) == {0, 1}:
            yield Variant(
                Hypothesis("signed_labels", "labels of -1 and +1, not 0 and 1"), {"y": 2 * y - 1}
            )
    elif problem.loss != "multinomial":
        if not problem.intercept:  # Where y = 0 the loss is constant, as it is where x = 0.
            yield Variant(zero_one, {"X": sp.diags_array((y + 1) / 2) @ problem.X})
        flipped = Hypothesis("flipped_labels", "the classes swapped", "The greater label is +1.")
        yield Variant(flipped, {}, Point(-point.W, -point.b))
        for loss in sorted({"squared", "logistic", "hinge"} - {problem.loss}):
            yield Variant(Hypothesis("loss", f"the {loss} loss"), {"loss": loss, "y": y})


def _weighted(problem: WeightedMultiTaskProblem, point: Point) -> Iterator[Variant]:
    if problem.penalty != "stl":
        yield Variant(_independent(), {"penalty": "stl"})
    T, K, (d, columns) = problem.n_tasks, problem.n_classes, point.W.shape
    by_task = np.arange(T * K).reshape(K, T).T.ravel()
    orders = {"the gate's columns last": np.roll(np.arange(columns), T)}
    orders["the experts' columns grouped by class"] = np.r_[:T, T + by_task]
    for what, order in orders.items():
        remark = "Give the gate's columns first, then each task's classes side by side."
        moved = Point(point.W[:, order], point.b)
        yield Variant(Hypothesis("column_order", f"a W with {what}", remark), {}, moved)
    if d == columns:
        transposed = Hypothesis("transposed", "this problem once W is transposed")
        yield Variant(transposed, {}, Point(point.W.T, point.b))


def reweighted(problem: Any, other: Any) -> Hypothesis:
    """Return the hypothesis that the weights are those of `other`."""
    extra = set(weight_names(other)) - set(weight_names(problem))
    return Hypothesis(
        "ridge" if extra else "weight",
        f"{weights(other)} instead of {weights(problem)}",
        "The ridge term is extra."
        if extra
        else "The penalty's weight is wrong, or the loss is scaled.",
    )
