"""What a paper's program is made of, and how to walk and rewrite cvxpy's expressions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from reference.primal.linear import Linear
from reference.problems.checks import Floats

Values = dict[int, Floats]  # Of variables, and of the multipliers of constraints, by id.


@dataclass(frozen=True, eq=False)
class Term:
    """A cost with its formula, and the constraints on any variables of its own, by their formulas.

    `least` is the cost at the best of those variables, as a function of W.
    """

    text: str
    cost: cp.Expression
    constraints: dict[str, cp.Constraint] = field(default_factory=dict)
    least: cp.Expression | None = None


@dataclass(frozen=True, eq=False)
class Paper:
    """Minimise `loss` and the terms of `penalty`, within `bounds`."""

    linear: Linear
    loss: Term
    penalty: list[Term]
    named: dict[str, Any]  # What else the paper has a name for.
    bounds: dict[str, cp.Constraint] = field(default_factory=dict)
    constant: float = 0.0  # The part of the loss that MML's all-zero rows add, whatever W is.

    @property
    def terms(self) -> list[Term]:
        return [self.loss, *self.penalty]

    @property
    def costs(self) -> list[cp.Expression]:
        return [term.cost for term in self.terms]

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        return {k: c for term in self.terms for k, c in term.constraints.items()} | self.bounds

    @cached_property
    def variables(self) -> dict[str, cp.Variable]:
        return {v.name(): v for v in variables([self.linear.scores, *self.costs]).values()}

    @property
    def formulas(self) -> dict[int, str]:
        """The formula of each cost and constraint, by its `id`."""
        formulas = {id(constraint): text for text, constraint in self.constraints.items()}
        return formulas | {id(term.cost): term.text for term in self.terms}


def total(costs: Iterable[cp.Expression]) -> cp.Expression:
    """Return a sum, which may be empty."""
    first, *others = [*costs] or [cp.Constant(0.0)]
    return sum(others, first)


def variables(roots: Iterable[Any]) -> dict[int, cp.Variable]:
    """Return the variables of some expressions or constraints, by id."""
    return {variable.id: variable for root in roots for variable in root.variables()}


def nodes(roots: Iterable[Any]) -> Iterator[Any]:
    """Yield each node of some expressions or constraints once, the outer ones first."""
    stack, seen = [*roots][::-1], set()
    while stack:
        if id(node := stack.pop()) not in seen:
            seen.add(id(node))
            yield node
            stack += node.args[::-1]


def substituted(roots: Iterable[Any], swaps: Iterable[tuple[Any, Any]]) -> list[Any]:
    """Return expressions or constraints with the first node of each swap replaced by its second."""
    done = {id(old): new for old, new in swaps}

    def rewritten(node: Any) -> Any:
        if id(node) not in done:
            args = [rewritten(arg) for arg in node.args]
            is_same = all(new is old for new, old in zip(args, node.args, strict=True))
            done[id(node)] = node if is_same else node.copy(args)
        return done[id(node)]

    return [rewritten(root) for root in roots]


@np.errstate(all="ignore")
def evaluated(roots: list[Any], values: Values) -> list[Any]:
    """Return the values of expressions, or the violations of constraints, leaving no trace."""
    fixed = substituted(roots, [(v, cp.Constant(values[v.id])) for v in variables(roots).values()])
    return [e.violation() if isinstance(e, cp.Constraint) else e.value for e in fixed]
