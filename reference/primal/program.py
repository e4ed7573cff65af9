"""The paper's program as a user holds it: to read, to extend, and to hand back to `solve`."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression

from reference.errors import InputError
from reference.primal import admitting, fridge, labeling, multitask, printing, weighted
from reference.primal.embedding import SIMILARITIES
from reference.primal.parts import Paper, substituted, total, variables
from reference.primal.penalties import FORMS
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    WeightedMultiTaskProblem,
    checks,
)

OF_TASKS: dict[type, Any] = {MultiTaskProblem: multitask, WeightedMultiTaskProblem: weighted}
OF_SETS: dict[type, Any] = {LabelingProblem: labeling, FSpaceRidgeProblem: fridge}

# What only some programs have, and how to get one that does.
REMEDIES = {
    "D": "call ref.program(problem, form='mtfl') on a problem with trace_squared",
    "Omega": "call ref.program(problem, form='mtrl') on a problem with trace_squared",
    "v": "it needs a MultiTaskProblem with shared=",
    **dict.fromkeys(("slack", "margins", "pairs"), "it needs a LabelingProblem"),
    **dict.fromkeys(("embedding", "label_sets"), "it needs a problem with label sets"),
}


def written(problem: Any, form: str | None, similarity: Any = None, *, reduced: bool) -> Paper:
    """Return a problem's program: for a user, or if `reduced` for the primal route.

    By default a user gets the form that the paper prints, and a solver the one that is quickest.
    """
    if type(problem) in OF_TASKS:
        if similarity is not None:
            raise InputError("similarity belongs to problems with label sets; leave it out")
        usual = "nuclear" if reduced else _printed_form(problem)
        form = checks.choice(usual if form is None else form, "form", FORMS)
        return OF_TASKS[type(problem)].program(problem, form, reduced)
    if form is not None:
        raise InputError(f"form is {form!r}, but only multi-task problems have forms; leave it out")
    if similarity is None:
        similarity = getattr(problem, "similarity", "dice")
    elif isinstance(similarity, str):
        checks.choice(similarity, "similarity", SIMILARITIES)
    elif not callable(similarity):
        raise InputError(f"similarity is {similarity!r:.60}; give a function of two frozensets")
    return OF_SETS[type(problem)].program(problem, similarity, reduced)


def _printed_form(problem: Any) -> str:
    """Return the form that the paper prints: over Ω for MTRL, over D for MTFL."""
    if not problem.penalties.get("trace_squared"):
        return "nuclear"
    named = getattr(problem, "form", None) or getattr(problem, "penalty", None)
    return named or ("mtrl" if problem.ridge else "mtfl")


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """Minimise `loss` + `penalty`, subject to `constraints`. Each method returns a new program.

    Attributes
    ----------
    problem : problem
        The problem that it came from.
    loss : cvxpy.Expression
        The sum over the rows, with their weights and its scale.
    W, intercept : cvxpy.Variable
        In the data's own units, and laid out as in a solution. `intercept` may be None.
    scores : cvxpy.Expression
        A value for each row of X, or a row for each: of classes, of wMTL's columns, or W x_i.
    y : array
        The targets as the loss reads them, in the shape of `scores`. In F-space they are φ(L_i).
    D, Omega, v, slack : cvxpy.Variable
        The paper's other variables, in a program that has them.
    embedding, label_sets : arrays of shapes (2^L, r) and (2^L, L)
        φ of every label set.
    margins, pairs : cvxpy.Expression and array of shape (len(slack), 2)
        For each of MML's slacks, its margin, and its sample with its rival's row in `label_sets`.
    """

    problem: Any
    paper: Paper
    loss: cp.Expression
    penalties: tuple[cp.Expression, ...]
    conditions: tuple[cp.Constraint, ...]  # But for those on D, Ω and the slacks.
    form: str | None  # As it was asked for.
    similarity: str | None  # The name of one that is not the problem's.
    is_changed: bool = False  # In its loss, its penalty or its constraints.

    @classmethod
    def of(cls, problem: Any, form: str | None, similarity: Any) -> "Program":
        """Return the program of a problem. See `reference.program`."""
        if getattr(problem, "refine", False):
            problem = dataclasses.replace(problem, refine=False)
        admitting.register(paper := written(problem, form, similarity, reduced=False))
        name = getattr(similarity, "__name__", "own") if callable(similarity) else similarity
        is_usual = similarity == getattr(problem, "similarity", "dice")
        parts = paper.loss.cost, tuple(paper.costs[1:]), tuple(paper.bounds.values())
        return cls(problem, paper, *parts, form, None if is_usual else name)

    def plus(self, term: cp.Expression) -> "Program":
        """Add a convex scalar to the penalty."""
        return self.changed(penalties=self.penalties + self._terms(term, "the term"))

    def subject_to(self, *constraints: Any) -> "Program":
        """Add convex constraints, one by one or in a list."""
        return self.changed(conditions=self.conditions + admitting.constraints(constraints, self))

    def with_loss(self, loss: cp.Expression) -> "Program":
        """Replace the whole loss, with its scale and the rows' weights, by a convex scalar."""
        return self.changed(loss=admitting.cost(loss, "the loss", self))

    def with_penalty(self, penalty: cp.Expression | float) -> "Program":
        """Replace the whole penalty, with whatever `plus` has added to it. It may be 0."""
        return self.changed(penalties=self._terms(penalty, "the penalty"))

    def changed(self, **parts: Any) -> "Program":
        return dataclasses.replace(self, **parts, is_changed=True)

    def _terms(self, given: Any, name: str) -> tuple[cp.Expression, ...]:
        """Take a sum apart, so that a message or a diagnosis can name one term of it."""
        is_sum = isinstance(given, AddExpression) and given.size == 1
        return tuple(admitting.cost(c, name, self) for c in (given.args if is_sum else [given]))

    def __getattr__(self, name: str) -> Any:
        if name not in ("W", "intercept", "scores", "y", *REMEDIES):
            raise AttributeError(f"a Program has no attribute {name!r}")
        always: dict[str, Any] = {"intercept": None, "scores": self.paper.linear.scores}
        if name not in (named := always | self.paper.variables | self.paper.named):
            raise AttributeError(f"this program has no {name}; {REMEDIES[name]}")
        return named[name].copy() if isinstance(named[name], np.ndarray) else named[name]

    @property
    def penalty(self) -> cp.Expression:
        """The rest of the objective."""
        return total(self.penalties)

    @property
    def constraints(self) -> list[cp.Constraint]:
        """The paper's constraints, and then those that were added."""
        return self.parts(least=False)[1]

    @property
    def cvxpy(self) -> cp.Problem:
        """The whole program, to solve oneself."""
        return cp.Problem(cp.Minimize(self.loss + self.penalty), self.constraints)

    @property
    def is_extended(self) -> bool:
        """Whether it is no longer the program of `problem`."""
        return self.is_changed or self.similarity is not None

    @property
    def has_vanishing_loss(self) -> bool:
        """Whether its loss is a paper's -ln p, which only tends to 0."""
        if self.loss is not self.paper.loss.cost or type(self.problem) in OF_SETS:
            return False
        return not hasattr(self.problem, "loss_term") or self.problem.loss_term.probabilities

    def parts(self, *, least: bool = True) -> tuple[list[cp.Expression], list[cp.Constraint]]:
        """Return the costs and the constraints.

        If `least`, D, Ω and the slacks are minimised out, unless an added part speaks of them.
        """
        roots, own = [self.loss, *self.penalties, *self.conditions], list[cp.Constraint]()
        for term in self.paper.terms:
            if term.least is not None:
                ids = variables([term.cost]).keys() - variables([term.least]).keys()
                without = substituted(roots, [(term.cost, term.least)]) if least else roots
                if ids.isdisjoint(variables(without)):
                    roots = without
                else:
                    own += term.constraints.values()
        n = 1 + len(self.penalties)
        return roots[:n], own + roots[n:]

    def __repr__(self) -> str:
        return printing.as_text(self)

    def _repr_latex_(self) -> str:
        return printing.as_latex(self)
