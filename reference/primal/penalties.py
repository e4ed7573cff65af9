"""The multi-task penalties in cvxpy (Hamaguchi et al., §2.2 and §3).

The trace norms come in three forms with one minimum: over D, over Ω, or as cvxpy's own norm.
"""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from reference.primal.parts import Term
from reference.problems import terms as declared


def feature_form(W: cp.Expression) -> Term:
    """Return §3.3's tr(Wᵀ D⁺ W), with tr D = 1. Its least value is ‖W‖_*².

    `matrix_frac` imposes range(W) ⊆ range(D), and also D ⪰ 0, which the paper leaves out.
    """
    D = cp.Variable((W.shape[0], W.shape[0]), "D", symmetric=True)
    return Term("tr(W' D^+ W)", cp.matrix_frac(W, D), {"tr D = 1": cp.trace(D) == 1})


def task_form(W: cp.Expression) -> Term:
    """Return §3.4's tr(W Ω⁻¹ Wᵀ), with tr Ω = 1. Its least value is the same."""
    Omega = cp.Variable((W.shape[1], W.shape[1]), "Omega", symmetric=True)
    unit_trace = {"tr Omega = 1": cp.trace(Omega) == 1}
    return Term("tr(W Omega^+ W')", cp.matrix_frac(W.T, Omega), unit_trace)


def trace_form(W: cp.Expression) -> Term:
    """Return (tr(Wᵀ S⁺ W) + tr S) / 2, whose least value is ‖W‖_*. The paper has no such term."""
    S = cp.Variable((W.shape[0], W.shape[0]), "S", symmetric=True)
    return Term("||W||_*", (cp.matrix_frac(W, S) + cp.trace(S)) / 2)


def graph(W: cp.Expression, problem: Any) -> cp.Expression:
    """Return Σ weight·‖w_s - w_t‖² over the edges, where a task has K columns of W."""
    (first, second, weights), K = problem.links, problem.n_outputs
    if not len(weights):
        return cp.Constant(0.0)
    s, t = ((tasks[:, None] * K + np.arange(K)).ravel() for tasks in (first, second))
    return cp.sum(cp.square(W[:, s] - W[:, t]), axis=0) @ weights.repeat(K)


# Each is a function of W and the problem.
PENALTIES: dict[str, Callable[[cp.Expression, Any], cp.Expression]] = {
    "trace_squared": lambda W, _: cp.square(cp.normNuc(W)),
    "trace": lambda W, _: cp.normNuc(W),
    "ridge": lambda W, _: cp.sum(cp.square(W)),  # ECOS loses digits on sum_squares' one large cone.
    "l21": lambda W, _: cp.sum(cp.norm(W, 2, axis=1)),
    "l1": lambda W, _: cp.sum(cp.abs(W)),
    "l21_squared": lambda W, _: cp.square(cp.sum(cp.norm(W, 2, axis=1))),
    "graph": graph,
}
# The penalties that each form writes with variables of their own.
FORMS: dict[str, dict[str, Callable[[cp.Expression], Term]]] = {
    "mtfl": {"trace_squared": feature_form, "trace": trace_form},
    "mtrl": {"trace_squared": task_form, "trace": lambda W: trace_form(W.T)},
    "nuclear": {},
}
TIE_COLUMNS = {"l21", "l21_squared", "graph"}  # They join W's columns, in no semidefinite cone.


def terms(problem: Any, W: cp.Expression, form: str, symbol: str = "W") -> list[Term]:
    """Return the terms of R(W), each with its weight. They are printed with `symbol` for W."""
    found = []
    for name, weight in problem.penalties.items():
        term, least = Term(declared.PENALTIES[name].formula, PENALTIES[name](W, problem)), None
        if name in FORMS[form]:
            term, least = FORMS[form][name](W), weight * term.cost
        text = f"{weight:.10g} {term.text}".replace("W", symbol)
        found.append(Term(text, weight * term.cost, term.constraints, least))
    return found
