"""Ridge regression in F-space as it is defined, over an explicit embedding."""

import cvxpy as cp

from reference.primal.program import Program
from reference.problems.checks import Floats


def program(X: Floats, Phi: Floats, ridge: float, unit: float, c: Floats | float = 1) -> Program:
    """Return Σ_i c_i ‖φ(L_i) - W x_i‖² + ridge·‖W‖_F², in multiples of `unit`.

    Phi[i] is φ(L_i).
    """
    W = cp.Variable((Phi.shape[1], X.shape[1]))
    R = cp.Variable(Phi.shape)

    cost = cp.sum(cp.multiply(c, cp.sum(cp.square(R), axis=1))) + ridge * cp.sum(cp.square(W))
    residuals = Phi - X @ W.T == R
    return Program(cp.Problem(cp.Minimize(cost / unit), [residuals]), [W, residuals])
