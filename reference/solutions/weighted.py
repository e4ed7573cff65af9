"""A candidate for a weighted multi-task problem, and the three rules of Hamaguchi et al., §6.3."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from reference.errors import InputError
from reference.problems import WeightedMultiTaskProblem, categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Bools, Floats
from reference.problems.weighted import on_nodes
from reference.solutions import certainty
from reference.solutions.bounds import Certificate
from reference.solutions.exact import Exact
from reference.solutions.multitask import shaped

RULES = ("vote", "mean", "fix")
GATE_HAS_C = {"nested": False, "joint": True}  # Whether p(l | x) has the factor C_l.
EACH_NODE_NORMALISES = {"nested": True, "joint": False}  # Whether siblings share a softmax.


def flattened(Z: Floats, problem: WeightedMultiTaskProblem) -> Floats:
    """Return scores (n, T + T·K) under which tasks with no parents have the tree's p(l, y | x).

    A leaf's gate score gains that of each inner node above it, less, if the gates are nested, the
    logarithm of the normaliser of that node's children.
    """
    T, N = problem.n_tasks, problem.n_nodes
    gate = Z[:, :T].copy()
    for a in range(T, N):
        gain = Z[:, a]
        if EACH_NODE_NORMALISES[problem.normalizer]:
            gain = gain - logsumexp(Z[:, :N][:, problem.parent_index == a], axis=1)
        gate[:, problem.paths[:T, a]] += gain[:, None]
    return np.hstack([gate, Z[:, N:]])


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
class WeightedSolution(certainty.Structure):
    """A point of a `WeightedMultiTaskProblem` with N nodes, T of them leaves, and K classes.

    Attributes
    ----------
    W : array of shape (d, N + T·K)
        Column a is the gate's w_a, and column N + l·K + k is the expert's w_(k,l).
    dual : array of shape (n, N + T·K), or None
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
    -XᵀG ∈ ∂R(W). With the problem's r, q and g, which include the row's weight, and with Q_ia for
    the sum of q_i over a and its siblings:

        gate       G[i, a]           = Q_ia g_a(x_i) - q_ia
        experts    G[i, N + l·K + k] = r_il (p(k | x_i, l) - [k = y_i])

    So G is 0 for an expert that a row does not belong to, for siblings that its paths do not
    reach, for an only child, and throughout a row with no task or no weight. G is feasible if the
    g and p that these equations give are distributions, and the dual value is then

        -Σ_i Σ_a Q_ia g_a ln g_a - Σ_i Σ_l r_il Σ_k p_k ln p_k - R*(-XᵀG).

    Write the objective of stage 2 as E = f + R, with f = -Σ_i c_i ln p(y_i | x_i). Then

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
    exact: Exact | None = field(default=None, repr=False)
    stationarity: float | None = None
    stage1: "WeightedSolution | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        (n, d), columns = self.problem.X.shape, self.problem.n_columns
        inner = " and inner node" if self.problem.parents else ""
        layout = f"a gate column for each task{inner}, then each task's classes side by side"
        object.__setattr__(self, "W", shaped(self.W, "W", (d, columns), layout))
        if self.dual is not None:
            object.__setattr__(self, "dual", shaped(self.dual, "dual", (n, columns), layout))

    def task_proba(self, X: Any) -> Floats:
        """Return the gate p(l | x), as (n, T) over the leaves, under the problem's normaliser."""
        return self._gate_and_experts(self._scores(X))[0]

    def predict_proba(self, X: Any, rule: str = "vote", *, tasks: Any = None) -> Floats:
        """Return the probability of each class, as (n, K): an average of the experts' own.

        Parameters
        ----------
        rule : {"vote", "mean", "fix"}
            Weigh the experts by the gate, weigh them equally, or take that of the row's task.
        tasks : array of shape (n,) or (n, M)
            For "fix" only: a label for each row, or rows of 0/1. Several tasks weigh equally. At an
            inner node the gate votes among the leaves below it. A matrix has the columns of the
            problem's `tasks` if that was one, and otherwise a column for each leaf.
        """
        checks.choice(rule, "rule", RULES)
        if rule == "fix" and tasks is None:
            raise InputError("rule 'fix' needs each row's task; give tasks=, or use rule='vote'")
        if rule != "fix" and tasks is not None:
            raise InputError(f"rule {rule!r} does not use tasks; drop them, or use rule='fix'")
        Z = self._scores(X)
        gate, experts = self._gate_and_experts(Z)
        if rule == "vote":
            return mixture(gate, experts)
        if rule == "mean":
            return experts.mean(axis=1)
        return mixture(self._shares(self._membership(tasks, Z), Z), experts)

    def predict(self, X: Any, rule: str = "vote", *, tasks: Any = None) -> Labels:
        """Return each row's likeliest class under `predict_proba`. Ties go to the lesser class."""
        return self.problem.classes[self.predict_proba(X, rule, tasks=tasks).argmax(axis=1)]

    def certain(self, X: Any, rule: str = "vote", *, tasks: Any = None) -> Bools:
        """Return, for each row, whether the exact optimum of stage 1 is shown to predict the same.

        After stage 2 nothing is certain.
        """
        logs = np.log(self.predict_proba(X, rule, tasks=tasks).clip(1e-300))
        most = self.log_moves(checks.features(X), self._reach)
        return certainty.leads(logs) > 2 * most + 1e-12

    def log_moves(self, X: Any, radius: float) -> Floats:
        """Return how far a change in W of this size can move a logarithm of `predict_proba`.

        Its gradient in the scores is a difference of two distributions for each level of gates,
        and one for the experts. Each has a squared norm of at most 2.
        """
        return certainty.moves(X, radius) * np.sqrt(2 * (self.problem.paths.sum(axis=1).max() + 1))

    def _scores(self, X: Any) -> Floats:
        return flattened(checks.features(X, n_features=len(self.W)) @ self.W, self.problem)

    def _gate_and_experts(self, Z: Floats) -> tuple[Floats, Floats]:
        return gate_and_experts(Z, self.problem.n_tasks, self.problem.normalizer)

    def _shares(self, membership: Bools, Z: Floats) -> Floats:
        """Return the weight of each leaf under "fix", as (n, T)."""
        T = self.problem.n_tasks
        r = membership / membership.sum(axis=1, keepdims=True)
        shares = r[:, :T].copy()
        for a in range(T, self.problem.n_nodes):
            rows, outside = np.flatnonzero(r[:, a]), np.flatnonzero(~self.problem.paths[:T, a])
            below = Z[rows]
            below[:, outside] = -np.inf  # Dividing by p(a | x) instead could be 0 / 0.
            shares[rows] += r[rows, a, None] * self._gate_and_experts(below)[0]
        return shares

    def _membership(self, tasks: Any, Z: Floats) -> Bools:
        nodes, given = self.problem.node_labels, self.problem.tasks
        if not categories.is_matrix(tasks):
            return categories.locate_tasks(tasks, nodes, Z)[:, None] == np.arange(len(nodes))
        labels = np.arange(given.shape[1]) if given.ndim == 2 else self.problem.task_labels
        marks = checks.indicators(tasks, "tasks", len(labels))
        checks.same_rows(marks, "tasks", Z)
        if not marks.any(axis=1).all():
            raise InputError(
                f"tasks gives row {marks.any(axis=1).argmin()} no task, which rule 'fix' needs; "
                "use rule='vote' for such rows"
            )
        return on_nodes(marks, labels, nodes)
