"""The code of wMTL's probabilities and gradients, at fixed sizes."""

from typing import Any

import numpy as np
import sympy

from proofs import (
    Agrees,
    Equal,
    Steps,
    array,
    check,
    rationals,
)
from proofs.algebra import cleared, flat, floats, run
from proofs.multitask import paper
from reference.primal.solving.stage2 import mixture_loss
from reference.problems import WeightedMultiTaskProblem
from reference.solutions import WeightedSolution
from reference.solutions.weighted import gate_and_experts, mixture


def shipped(normalizer: str, g: Any, e: Any) -> tuple[Any, Any, Any]:
    """Return the product's p(l | x), p(y | x, l) and p(y | x) at the scores ln g and ln e."""
    gate, experts = run(gate_and_experts, paper.scores(g, e), len(g), normalizer)
    return gate[0], experts[0], mixture(gate, experts)[0]


@check(calls=[gate_and_experts, mixture, WeightedSolution.predict_proba], quoted=False)
def evaluated() -> Steps:
    """The code computes both models."""
    g, e = array("g", 2, positive=True), array("e", 2, 3, positive=True)
    C, p = e.sum(axis=1), {}
    # We run the code on symbols, and compare it with each printed form:
    for name in paper.NORMALIZERS:
        gate, experts, p[name] = shipped(name, g, e)
        terms = paper.terms(name, g, e)
        yield Equal(
            rf"""p(l \mid x)\,p(y \mid x, l) = p_{{\text{{{name}}}}}(y, l \mid x), \qquad
            \textstyle\sum_y p(y \mid x) = 1""",
            flat(gate[:, None] * experts, gate, p[name], p[name].sum()),
            flat(terms, terms.sum(axis=1), terms.sum(axis=0), 1),
            by=cleared,
        )
    # The covariance above factors, so §5.1's last step is false in general:
    yield Equal(
        r"""p_{\text{joint}}(y \mid x) - p_{\text{nested}}(y \mid x) = \frac{g_1 g_2}{N C}\,
        (C_1 - C_2) \left(\frac{e_{y1}}{C_1} - \frac{e_{y2}}{C_2}\right)""",
        p["joint"] - p["nested"],
        g.prod() / (g.sum() * (g @ C)) * (C[0] - C[1]) * (e[0] / C[0] - e[1] / C[1]),
        by=cleared,
    )
    # It can change the predicted class. §6.3 compares three rules for weighing the experts: `vote`
    # uses the gate, `mean` uses 1/T, and `fix` is told the task. We test all three at a generated
    # point, under both normalisers:
    X, W, found, expected = rationals(1, 1, 4), rationals(2, 4, 8) / 2, [], []
    for name in paper.NORMALIZERS:
        problem = WeightedMultiTaskProblem(
            np.eye(4), np.arange(4) % 3, np.arange(4) // 2, 1, normalizer=name
        )
        predict, x = WeightedSolution(problem, floats(W)).predict_proba, floats(X)
        found += flat(predict(x, "vote"), predict(x, "mean"), predict(x, "fix", tasks=[1]))
        terms = paper.row_terms(name, X @ W, 2)[0]
        experts = terms / terms.sum(axis=1, keepdims=True)
        expected += flat(terms.sum(axis=0), experts.sum(axis=0) / 2, experts[1])
    yield Agrees(
        r"""\sum_l p(l \mid x)\,p(y \mid x, l), \qquad \frac1T \sum_l p(y \mid x, l), \qquad
        p(y \mid x, l)""",
        found,
        expected,
    )


@check(calls=[mixture_loss])
def gradients() -> Steps:
    """The code evaluates the gradients of stage 2."""
    g, e = array("g", 2, positive=True), array("e", 2, 3, positive=True)
    y, Z = np.array([0, 1, 0]), paper.scores(g, e)
    for name, tex in [
        ("nested", r"h_l \left(p(k \mid x, l) - [k = y]\right)"),
        ("joint", r"p(k, l \mid x) - h_l\,[k = y]"),
    ]:
        terms = paper.terms(name, g, e)
        p, h = terms.sum(axis=0) @ y, terms @ y / (terms.sum(axis=0) @ y)
        by_score = [-entry * p.diff(entry) / p for entry in flat(g, e)]  # d/d(ln u) = u d/du
        f, posterior, G = run(mixture_loss, y[None], Z, name, np.full(2, -1), np.ones(1, int))
        yield Equal(
            rf"""\text{{{name}:}} \quad \frac{{\partial f}}{{\partial a_l}} = p(l \mid x) - h_l,
            \qquad \frac{{\partial f}}{{\partial z_{{kl}}}} = {tex}""",
            flat(paper.derivatives(name, terms, y), G, posterior, sympy.exp(-f)),
            flat(by_score, by_score, h, p),
            by=cleared,
        )
