"""What a user may add to a program, and a clear error for whatever else."""

import weakref
from collections.abc import Iterable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.primal.parts import Paper, nodes, variables
from reference.primal.printing import described
from reference.primal.sizes import require_compilable

# The papers' variables of every program that is still in use, by id.
_TAKEN: weakref.WeakValueDictionary[int, cp.Variable] = weakref.WeakValueDictionary()


def register(paper: Paper) -> None:
    """Note a new program's variables, so that no other program takes them for fresh ones."""
    _TAKEN.update(variables(paper.variables.values()))


def cost(given: Any, name: str, program: Any) -> cp.Expression:
    """Return a term of the objective, which must be a convex scalar."""
    if isinstance(given, int | float | np.number):
        given = cp.Constant(float(given))
    if not isinstance(given, cp.Expression):
        remedy = "subject_to takes it" if isinstance(given, cp.Constraint) else "write it in cvxpy"
        raise InputError(f"{name} is a {type(given).__name__}, not a cvxpy expression; {remedy}")
    _require_usable(given, name, program)
    if given.size != 1:
        raise InputError(
            f"{name} {described(given, program)} has shape {given.shape}; add up its entries with "
            "cp.sum"
        )
    if not given.is_convex():
        raise _not_convex(given, name, program)
    return given if given.shape == () else cp.sum(given)


def constraints(given: Iterable[Any], program: Any) -> tuple[cp.Constraint, ...]:
    """Return convex constraints, which may come in lists."""
    found: list[cp.Constraint] = []
    for item in given:
        if isinstance(item, Iterable) and not isinstance(item, str | np.ndarray | cp.Expression):
            found += constraints(item, program)
            continue
        if not isinstance(item, cp.Constraint):
            raise InputError(
                f"a constraint is a {type(item).__name__}; give cvxpy constraints, such as "
                "program.W >= 0"
            )
        _require_usable(item, "the constraint", program)
        if not item.is_dcp():
            raise _not_convex(item, "the constraint", program)
        found.append(item)
    return tuple(found)


def _require_usable(root: Any, name: str, program: Any) -> None:
    ours = variables(program.paper.variables.values())
    for node in nodes([root]):
        fault = None
        if isinstance(node, cp.Variable) and node.id in _TAKEN and node.id not in ours:
            fault = (
                f"uses the {node.name()} of another program; call ref.program once, and take "
                "every variable from what it returns"
            )
        elif isinstance(node, cp.FiniteSet) or (
            isinstance(node, cp.Variable) and (node.boolean_idx or node.integer_idx)
        ):
            fault = "asks for integers, which is not convex; relax it to an interval"
        elif isinstance(node, cp.Expression) and node.is_complex():
            fault = "is complex; write it in real numbers"
        elif isinstance(node, cp.Constant) and np.isnan(_entries(node.value)).any():
            fault = "holds NaN; leave those entries out"
        elif "perspective" in type(node).__module__ or not all(
            hasattr(a, "shape") for a in node.args
        ):
            raise InputError(f"{name} holds a program of its own; write it out with new variables")
        if fault:
            raise InputError(f"{name} {described(root, program)} {fault}")
    require_compilable([root])


def _entries(value: Any) -> Any:
    return value.data if sp.issparse(value) else value


def _not_convex(root: Any, name: str, program: Any) -> InputError:
    """Name the innermost expression whose curvature cvxpy cannot tell, or else a concave one."""
    inner = [node for node in nodes(root.args) if not node.is_dcp() or not node.is_convex()]
    unknown = [node for node in inner if not node.is_dcp() and all(a.is_dcp() for a in node.args)]
    culprit = next(iter(unknown), None)
    if culprit is None and isinstance(root, cp.Expression) and root.is_concave():
        reason = ": it is concave"
    else:
        culprit = next(iter(inner), None) if culprit is None else culprit
        reason = "" if culprit is None else f", because of {described(culprit, program)}"
    return InputError(
        f"{name} {described(root, program)} is not convex by cvxpy's rules (DCP){reason}; "
        "rewrite it with cvxpy's convex functions"
    )
