"""Objectives and their weights, written out in plain text."""

from collections.abc import Iterable
from typing import Any

from reference.problems import LabelingProblem, MultiTaskProblem, WeightedMultiTaskProblem

LOSSES = {
    "squared": "(y - z)^2",
    "logistic": "ln(1 + exp(-y z))",
    "hinge": "max(0, 1 - y z)",
    "multinomial": "(ln sum_k exp(z_k) - z_y)",
}
NORMS = {"trace_squared": "||W||_*^2", "trace": "||W||_*", "ridge": "||W||_F^2"}
PENALTIES = {"mtfl": "trace_squared", "mtrl": "trace_squared", "stl": "ridge"}


def formula(problem: Any) -> str:
    """Return the objective that `problem` minimises."""
    if isinstance(problem, MultiTaskProblem):
        return _multitask(problem)
    if isinstance(problem, WeightedMultiTaskProblem):
        return _weighted(problem)
    if isinstance(problem, LabelingProblem):
        return _labeling(problem)
    return f"sum_i ||phi(L_i) - W x_i||^2 + {problem.ridge:.10g} ||W||_F^2"


def dual_formula(problem: LabelingProblem) -> str:
    """Return eq. (5) of Kazawa et al."""
    return f"the dual, sum alpha - 1/2 ||W(alpha)||^2, for 0 <= alpha <= {problem.C:.10g}"


def some(items: Iterable[Any], most: int = 6) -> str:
    """Return the first few items, for a sentence."""
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + f" and {len(words) - most} more" * (len(words) > most)


def figures(values: Iterable[float]) -> str:
    """Return the first few numbers, to four digits."""
    return some(f"{value:.4g}" for value in values)


def _multitask(problem: MultiTaskProblem) -> str:
    scale = f"{problem.loss_scale:.10g} " * (problem.loss_scale != 1)
    rows = "mean_i" if problem.task_mean else "sum_i"
    terms = [f"{scale}sum_t {rows} {LOSSES[problem.loss]}"]
    terms += [
        f"{getattr(problem, w):.10g} {norm}" for w, norm in NORMS.items() if getattr(problem, w)
    ]
    return f"{' + '.join(terms)}, where z = x.w_t{' + b_t' * problem.intercept}"


def _weighted(problem: WeightedMultiTaskProblem) -> str:
    penalty = f"{problem.lam:.10g} {NORMS[PENALTIES[problem.penalty]]}"
    if problem.refine:
        return f"-sum_i ln sum_l p(l | x) p(y | x, l) + {penalty}, {problem.normalizer} normalizer"
    return f"-sum_i sum_l r_il (ln p(l | x) + ln p(y | x, l)) + {penalty}"


def _labeling(problem: LabelingProblem) -> str:
    return (
        f"1/2 ||W||^2 + {problem.C:.10g} sum_i sum_A max(0, 1 - <W x_i, u> / ||u||), where "
        f"u = phi(L_i) - phi(A); similarity {problem.similarity}, rivals {problem.rivals}"
    )
