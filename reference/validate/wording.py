"""Objectives and their weights, written out in plain text."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from reference.problems import LabelingProblem, MultiTaskProblem, WeightedMultiTaskProblem
from reference.problems.terms import PENALTIES


def formula(problem: Any) -> str:
    """Return the objective that `problem` minimises."""
    if isinstance(problem, MultiTaskProblem):
        return _multitask(problem)
    if isinstance(problem, WeightedMultiTaskProblem):
        return _weighted(problem)
    if isinstance(problem, LabelingProblem):
        return _labeling(problem)
    return f"sum_i{_c(problem)} ||phi(L_i) - W x_i||^2 + {problem.ridge:.10g} ||W||_F^2"


def dual_formula(problem: LabelingProblem) -> str:
    """Return eq. (5) of Kazawa et al."""
    bound = f"{problem.C:.10g}{_c(problem)}"
    return f"the dual, sum alpha - 1/2 ||W(alpha)||^2, for 0 <= alpha <= {bound}"


def some(items: Iterable[Any], most: int = 6) -> str:
    """Return the first few items, for a sentence."""
    words = [str(item) for item in items]
    first = ", ".join(words[:most])
    return f"{first} and {len(words) - most} more" if len(words) > most else first


def figures(values: Iterable[float]) -> str:
    """Return the first few numbers, to four digits."""
    return some(f"{value:.4g}" for value in values)


def _c(problem: Any) -> str:
    return "" if problem.sample_weight is None else " c_i"


def _multitask(problem: MultiTaskProblem) -> str:
    scale = "" if problem.loss_scale == 1 else f"{problem.loss_scale:.10g} "
    rows, z = f"sum_i{_c(problem)}", "x.w_t + b_t" if problem.intercept else "x.w_t"
    if problem.task_mean:
        rows = f"(1 / {rows}) {rows}" if _c(problem) else "mean_i"
    terms, norms = [f"{scale}sum_t {rows} {problem.loss_term.formula}"], _penalties(problem)
    where = "".join(f", {name} = {value:.10g}" for name, value in problem.loss_parameters.items())
    if problem.shared:
        norms = [f"{problem.shared:.10g} ||v||^2", *(norm.replace("W", "U") for norm in norms)]
        where += " and u_t = w_t - v, at the best v"
    if any(PENALTIES[name].of_edges for name in problem.penalties):
        edges = (f"{s!r:.40}-{t!r:.40} (weight {w:.10g})" for s, t, w in problem.edges or ())
        where += f"; the edges, each once, are {some(edges) or 'none'}"
    if problem.bounds:
        lower, upper = map(_bound, problem.bounds, ("lower", "upper"))
        where += f"; subject to {' <= '.join(filter(None, [lower, 'W', upper]))}"
    return f"{' + '.join(terms + norms)}, where z = {z}{where}"


def _bound(side: Any, name: str) -> str:
    if np.isinf(side).all():
        return ""
    least, most = side.min(), side.max()
    return f"{least:.10g}" if least == most else f"{name} (from {least:.10g} to {most:.10g})"


def _penalties(problem: Any) -> list[str]:
    """Return each term with its weight, the strongly convex ones last."""
    names = sorted(problem.penalties, key=lambda name: PENALTIES[name].strongly_convex)
    return [f"{problem.penalties[name]:.10g} {PENALTIES[name].formula}" for name in names]


def _weighted(problem: WeightedMultiTaskProblem) -> str:
    rows, penalty = f"-sum_i{_c(problem)}", " + ".join(_penalties(problem))
    if problem.refine:
        text = f"{rows} ln sum_l p(l | x) p(y | x, l) + {penalty}, {problem.normalizer} normalizer"
        return f"{text} over a tree of tasks" if problem.parents else text
    tree = (
        ", where p(l | x) multiplies the softmaxes among siblings from the root down to l, and "
        "p(y | x, l) is 1 at an inner node"
    )
    flat = f"{rows} sum_l r_il (ln p(l | x) + ln p(y | x, l)) + {penalty}"
    return flat + tree if problem.parents else flat


def _labeling(problem: LabelingProblem) -> str:
    return (
        f"1/2 ||W||^2 + {problem.C:.10g} sum_i{_c(problem)} sum_A max(0, 1 - <W x_i, u> / ||u||), "
        f"where u = phi(L_i) - phi(A); similarity {problem.similarity}, rivals {problem.rivals}"
    )
