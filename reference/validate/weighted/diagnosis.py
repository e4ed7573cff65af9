"""The mistakes that only wMTL allows, in either stage."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from reference.problems.checks import Floats
from reference.problems.weighted import NORMALIZERS
from reference.validate.hypotheses import Claim, Hypothesis
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.linear import Derivative
from reference.validate.multitask.variants import Variants, each, of_problem, scored


def penalties(here: Answer) -> Iterator[Hypothesis]:
    """Yield penalties that treat the gate and the experts apart."""
    N, K = here.problem.n_nodes, here.problem.n_classes
    for how, scope in {
        "for one penalty on the gate and another on the experts": lambda W: np.hsplit(W, [N]),
        "for a penalty on the gate and on each expert": (
            lambda W: np.hsplit(W, range(N, W.shape[1], K))
        ),
        "with no penalty on the gate": lambda W: [W[:, N:]],
        "with no penalty on the experts": lambda W: [W[:, :N]],
    }.items():
        claim = Claim("separate_penalties", how, "One penalty covers all of W.")
        yield here.tried(claim, scope=scope)


@scored
def stages(here: Answer) -> Variants:
    """Yield the other stage, and the other normaliser of stage 2."""
    problem = here.problem
    if problem.refine:
        claim = Claim("stage1", "for stage 1", "Stage 2 has not been run.")
        yield claim, of_problem(problem.but(refine=False))
    for normalizer in NORMALIZERS:
        other = problem.but(refine=True, normalizer=normalizer)
        if not problem.refine:
            how = f"or stationary for stage 2, under the {normalizer} normalizer"
            yield Claim("stage2", how, "Set refine=True."), of_problem(other)
        elif normalizer != problem.normalizer:
            yield Claim("normalizer", f"for the {normalizer} normalizer"), of_problem(other)


@scored
def rows(here: Answer) -> Variants:
    """Yield other rows and weights for the gates and the experts of stage 1."""
    problem, T = here.problem, here.problem.n_tasks
    if problem.refine:
        return
    gates, experts, counts = here.terms[:-T], here.terms[-T:], problem.membership.sum(axis=1)
    root = gates[0]  # It has every row.
    shares = problem.membership[root.rows] / counts[root.rows, None]
    flattened = {
        "the leaves": shares[:, :T],
        "all the nodes": shares,
        "all the nodes, with each row counted along its path": shares @ problem.paths,
    }
    for what, q in flattened.items() if problem.parents else ():
        totals = q.sum(axis=1)
        y = q / np.where(totals, totals, 1)[:, None]
        flat = root._replace(columns=np.arange(q.shape[1]), y=y, s=root.s * totals)
        claim = Claim("flat_tree", f"for one softmax over {what}", "Only siblings share one.")
        yield claim, {"terms": [flat, *experts]}
    y = np.eye(problem.n_classes)[problem.class_index[root.rows]]
    pooled = gates + [root._replace(columns=term.columns, y=y) for term in experts]
    yield Claim("task_rows", "for experts that each learn from every row"), {"terms": pooled}
    whole = [term._replace(s=term.s * counts[term.rows]) for term in here.terms]
    how = "for rows that count in full for each of their tasks"
    for terms in (gates + whole[-T:], whole):
        yield Claim("task_rows", how, "Split them equally."), {"terms": terms}
    how = "for a loss that is averaged over the rows of the gate and of each expert"
    yield Claim("averaged_loss", how), each(here, "s", lambda term: term.s / (term.s.sum() or 1))
    if not problem.parents:
        pairs = (shares[:, :, None] * y[:, None]).reshape(len(y), -1)
        joint = root._replace(columns=np.arange(problem.n_columns), y=pairs)
        claim = Claim("normalizer", "for the joint normalizer", "Stage 1 has the nested one.")
        yield claim, {"terms": [joint], "loss": Derivative(_joint)}


def _joint(pairs: Floats, Z: Floats) -> Floats:
    """Return the derivative of one softmax over the pairs of a task and a class."""
    T = Z.shape[1] - pairs.shape[1]
    G = softmax(Z[:, :T].repeat(pairs.shape[1] // T, axis=1) + Z[:, T:], axis=1) - pairs
    return np.hstack([G.reshape(len(G), T, -1).sum(axis=2), G])
