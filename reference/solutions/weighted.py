"""A candidate for a weighted multi-task problem, and the three rules of Hamaguchi et al., §6.3."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from reference.errors import InputError
from reference.problems import WeightedMultiTaskProblem, categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Floats
from reference.solutions.bounds import Certificate
from reference.solutions.multitask import shaped

RULES = ("vote", "mean", "fix")
GATE_HAS_C = {"nested": False, "joint": True}  # Whether p(l | x) has the factor C_l.


def gate_and_experts(Z: Floats, T: int, normalizer: str) -> tuple[Floats, Floats]:
    """Return §5.1's p(l | x) as (n, T) and p(y | x, l) as (n, T, K), from the scores Z = XW."""
    gate, experts = Z[:, :T], Z[:, T:].reshape(len(Z), T, Z.shape[1] // T - 1)
    return probabilities(gate, experts, normalizer)


def probabilities(gate: Floats, experts: Floats, normalizer: str) -> tuple[Floats, Floats]:
    """Return the same from the gate's scores (n, T) and the experts' (n, T, K)."""
    if GATE_HAS_C[normalizer]:
        gate = gate + logsumexp(experts, axis=2)  # ln C_l
    return softmax(gate, axis=1), softmax(experts, axis=2)


def mixture(weights: Floats, experts: Floats) -> Floats:
    """Return §5.1's p(y | x) = Σ_l p(l | x) p(y | x, l), as (n, K), from (n, T) and (n, T, K)."""
    return (weights[:, :, None] * experts).sum(axis=1)


@dataclass(frozen=True, eq=False)
class WeightedSolution:
    """A point of a `WeightedMultiTaskProblem` with T tasks and K classes.

    Attributes
    ----------
    W : array of shape (d, T + T·K)
        Column l is the gate's w_l, and column T + l·K + k is the expert's w_(k,l).
    dual : array of shape (n, T + T·K), or None
        A dual point G of stage 1, which need not be feasible. None for a W alone, and after
        stage 2.
    certificate : Certificate or None
        Bounds on the optimum of stage 1. None after stage 2, which is not convex.
    stationarity : float or None
        After stage 2, how far W is from a stationary point. It makes no claim of optimality.
    stage1 : WeightedSolution or None
        After stage 2, the certified solution that it started from.

    Notes
    -----
    At the optimum of stage 1, G is the derivative of its loss by the scores Z = XW, so that
    -XᵀG ∈ ∂R(W). With the problem's shares r_il:

        gate       G[i, l]           = (Σ_a r_ia) softmax(Z[i, :T])_l - r_il
        experts    G[i, T + l·K + k] = r_il (p(k | x_i, l) - [k = y_i])

    So G is 0 for an expert that a row does not belong to, and throughout a row with no task.

    Write the objective of stage 2 as E = f + R, with f = -Σ_i ln p(y_i | x_i). Then

        stationarity = (R(W) + R*(-∇f(W)) + ⟨∇f(W), W⟩) / E(W),

    or 0 if rounding makes that negative. R*(M) is ‖M‖₂² / 4λ (the spectral norm) for "mtfl" and
    "mtrl", and ‖M‖_F² / 4λ for "stl". By the Fenchel-Young inequality this is 0 if and only if
    -∇f(W) ∈ ∂R(W). It bounds the fraction of E by which the convex majoriser at W can fall.
    """

    problem: WeightedMultiTaskProblem
    W: Floats = field(repr=False)
    dual: Floats | None = field(default=None, repr=False)
    _: KW_ONLY
    certificate: Certificate | None = None
    stationarity: float | None = None
    stage1: "WeightedSolution | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        (n, d), columns = self.problem.X.shape, self.problem.n_tasks * (1 + self.problem.n_classes)
        layout = "a gate column for each task, then each task's classes side by side"
        object.__setattr__(self, "W", shaped(self.W, "W", (d, columns), layout))
        if self.dual is not None:
            object.__setattr__(self, "dual", shaped(self.dual, "dual", (n, columns), layout))

    def task_proba(self, X: Any) -> Floats:
        """Return the gate p(l | x), as (n, T), under the problem's normaliser."""
        return self._gate_and_experts(X)[0]

    def predict_proba(self, X: Any, rule: str = "vote", *, tasks: Any = None) -> Floats:
        """Return the probability of each class, as (n, K): an average of the experts' own.

        Parameters
        ----------
        rule : {"vote", "mean", "fix"}
            Weigh the experts by the gate, weigh them equally, or take that of the row's task.
        tasks : array of shape (n,) or (n, T)
            For "fix" only: a label for each row, or rows of 0/1. Several tasks weigh equally.
        """
        checks.choice(rule, "rule", RULES)
        if rule == "fix" and tasks is None:
            raise InputError("rule 'fix' needs each row's task; give tasks=, or use rule='vote'")
        if rule != "fix" and tasks is not None:
            raise InputError(f"rule {rule!r} does not use tasks; drop them, or use rule='fix'")
        gate, experts = self._gate_and_experts(X)
        if rule == "vote":
            return mixture(gate, experts)
        if rule == "mean":
            return experts.mean(axis=1)
        return mixture(self._shares(tasks, gate), experts)

    def predict(self, X: Any, rule: str = "vote", *, tasks: Any = None) -> Labels:
        """Return each row's likeliest class under `predict_proba`. Ties go to the lesser class."""
        return self.problem.classes[self.predict_proba(X, rule, tasks=tasks).argmax(axis=1)]

    def _gate_and_experts(self, X: Any) -> tuple[Floats, Floats]:
        Z = checks.features(X, n_features=len(self.W)) @ self.W
        return gate_and_experts(Z, self.problem.n_tasks, self.problem.normalizer)

    def _shares(self, tasks: Any, gate: Floats) -> Floats:
        T = self.problem.n_tasks
        if not categories.is_matrix(tasks):
            index = categories.locate_tasks(tasks, self.problem.task_labels, gate)
            return (index[:, None] == np.arange(T)).astype(float)
        membership = checks.indicators(tasks, "tasks", T)
        checks.same_rows(membership, "tasks", gate)
        counts = membership.sum(axis=1, keepdims=True)
        if not counts.all():
            raise InputError(
                f"tasks gives row {counts.argmin()} no task, which rule 'fix' needs; "
                "use rule='vote' for such rows"
            )
        return membership / counts
