"""The cvxpy, compiled and sparse code of the three routes, against the printed equations."""

from typing import Any
from unittest import mock

import numpy as np
import sympy

from proofs import (
    Agrees,
    Equal,
    Steps,
    check,
    rationals,
)
from proofs.labeling import paper
from reference.certificate.labeling import bounds as certificate
from reference.certificate.labeling import formulas, listing, slack
from reference.dual.labeling.pairs import Pairs, Space
from reference.primal import labeling as primal
from reference.primal.embedding import embed
from reference.problems import LabelingProblem
from reference.solutions import LabelingSolution, Multipliers


@check(
    calls=[
        formulas.is_rival,
        primal.program,
        Pairs.matrix,
        Pairs.sums,
        Pairs.margins,
        certificate.certify,
        listing.violated,
        LabelingSolution.scores,
    ],
    quoted=False,
)
def evaluated() -> Steps:
    """The three routes evaluate these equations."""
    L, C = 3, sympy.Rational(5, 2)
    sets, truths = paper.subsets(L), [frozenset(T) for T in ({0, 2}, (), {0, 1, 2}, {1})]
    data = paper.Training(rationals(1, 4, 2) / 4 * [[1], [1], [1], [0]], truths, L)
    samples, _, rivals = data.pair_arrays
    alpha = np.where(samples == 3, C, abs(rationals(2, len(samples))))
    margins = data.Q @ alpha
    hinges = np.array([sympy.Max(0, 1 - margin) for margin in margins])
    P, D = alpha @ margins / 2 + C * hinges.sum(), alpha.sum() - alpha @ margins / 2
    X, Y, values = data.X.astype(float), paper.rows(truths, L), alpha.astype(float)
    problem = LabelingProblem(X, Y, C=float(C))

    # The certificate tells the rivals of a set from counts alone. For both kinds of rival,
    counts = [(len(A & B), len(A), len(B), len(A ^ B)) for A in sets for B in sets]
    yield Equal(
        r"\mathtt{is\_rival}(a, s, t) = [\,A \text{ and } B \text{ form a constraint}\,]",
        [[formulas.is_rival(*n[:3], kind) for kind in ("all", "neighbors")] for n in counts],
        [[differences > 0, differences == 1] for *_, differences in counts],
    )
    # The primal route's cvxpy program, with the hinges as slacks, has
    yield Agrees(
        r"\text{objective} = P, \qquad \text{surplus of constraint } p = \mu_p - 1 + \xi_p",
        _program_at(problem, data, values, hinges.astype(float)),
        [P, *(margins - 1 + hinges)],
    )
    # The dual route can form Q in full, or apply it through tables of scores:
    pairs = Pairs(Space(X, X, Y, "dice", np.arange(L + 1)), samples, rivals)
    yield Agrees(r"\mathtt{matrix} = Q", pairs.matrix(np.arange(len(samples))), data.Q)
    yield Agrees(r"\mathtt{margins} = Q\alpha", pairs.margins(pairs.sums(values)), margins)
    # The certificate returns both objectives, whether it scores every set or walks the classes of
    # rivals. The solution scores by eq. (6):
    solution = LabelingSolution(problem, Multipliers(samples, rivals, values))
    bounds, x = certificate.certify(problem, solution), rationals(3, 2)
    with mock.patch.object(slack, "SMALL", 0):
        walked = certificate.certify(problem, solution)
    yield Agrees(
        r"\mathtt{lower} = D, \qquad \mathtt{upper} = P",
        [bounds.lower, bounds.upper, walked.upper],
        [D, P, P],
    )
    yield Agrees(
        r"\mathtt{scores}(x, A) = \text{eq. (6)}",
        solution.scores(x[None].astype(float), paper.rows(sets, L))[0],
        data.scores(alpha, x),
    )


def _program_at(problem: Any, data: paper.Training, alpha: Any, slacks: Any) -> list[float]:
    """Return the cvxpy objective at the W of `alpha`, then the surplus of each margin."""
    samples, truths, rivals = data.pair_arrays
    differences = embed(truths, "dice") - embed(rivals, "dice")
    W = (alpha / np.linalg.norm(differences, axis=1) * differences.T) @ problem.X[samples]
    written = primal.program(problem, "dice", False)
    written.linear.W.value, written.variables["slack"].value = W, slacks
    margins, _ = written.constraints.values()
    return [sum(cost.value for cost in written.costs), *-margins.expr.value]
