"""The code that builds F-space, scores and searches it, at fixed sizes."""

import itertools
from typing import Any

import numpy as np
import sympy
from sympy.polys.matrices import DomainMatrix

from proofs import (
    Agrees,
    Equal,
    Steps,
    array,
    check,
    rationals,
    symbolic,
)
from proofs.labeling import paper
from proofs.steps import exact
from reference import fspace
from reference.certificate.labeling import formulas
from reference.dual.labeling import kernel, search
from reference.primal import embedding
from reference.solutions import decoding, expansion


def exact_embedding(L: int, similarity: str = "dice") -> Any:
    """Return the shipped φ of each set in `paper.subsets`, in exact numbers."""
    phi = symbolic(embedding.embed)(paper.rows(paper.subsets(L), L).astype(int), similarity)
    return np.frompyfunc(exact, 1, 1)(phi)


@check(calls=[embedding.embed, embedding.size_coordinates, fspace.embedding], quoted=False)
def assembled() -> Steps:
    """The code assembles that embedding."""
    phi = [exact_embedding(3, name) for name in paper.SIMILARITIES]
    # Run with exact square roots, the code gives this for every pair of sets, with Dice and with
    # the cosine:
    yield Equal(
        r"\langle \phi(A), \phi(B) \rangle = F(A, B)",
        [vectors @ vectors.T for vectors in phi],
        [paper.gram(paper.subsets(3), name) for name in paper.SIMILARITIES],
    )
    c = symbolic(embedding.size_coordinates)(np.array([1, 1, 2, 3]), 3)
    members = paper.rows(paper.subsets(3), 3).astype(int)
    # The coordinate of \emptyset comes first, and then those of each label in turn:
    yield Equal(
        r"\phi(A) = \big([A = \emptyset],\; 1_A \otimes c(\lvert A \rvert)\big)",
        phi[0],
        [[int(not A.any()), *np.kron(A, c[A.sum()])] for A in members],
    )
    # In floating point, on the sets A_s = \lbrace 1, \dots, s \rbrace of 20 labels:
    chain = [frozenset(range(size)) for size in range(21)]
    vectors = fspace.embedding(paper.rows(chain, 20))
    yield Agrees(
        r"\langle \phi(A_s), \phi(A_t) \rangle = F(A_s, A_t)",
        vectors @ vectors.T,
        paper.gram(chain),
    )
    # Exact elimination on the shipped F confirms the rank up to 5 labels:
    sets = [decoding.all_sets(n) for n in range(1, 6)]
    grams = [symbolic(decoding.similarities)(Y[:, None], Y, "dice") for Y in sets]
    ranks = [DomainMatrix.from_Matrix(sympy.Matrix(F)).to_field().rank() for F in grams]
    yield Equal(r"r(1), \dots, r(5) = 2, 4, 8, 14, 22", ranks, [n**2 - n + 2 for n in range(1, 6)])


@check(calls=[formulas.size_factor])
def certificate_space() -> Steps:
    """The certificate's code evaluates those factors."""
    L, used = 4, [1, 2, 4]
    pivots = np.array([sympy.Integer(t) for t in used])
    factors = [symbolic(formulas.size_factor)(pivots, L, name) for name in paper.SIMILARITIES]
    first = [frozenset(range(size)) for size in range(L + 1)]
    yield Equal(
        r"\sum_k h_k(s)\,h_k(t) = \frac{2}{s + t}",
        [h[1:] @ h[used].T for h in factors],
        [
            [[paper.F(A, first[t], name) / min(len(A), t) for t in used] for A in first[1:]]
            for name in paper.SIMILARITIES
        ],
    )


@check(calls=[decoding.literal_scores], quoted=False)
def scores() -> Steps:
    """The code evaluates eqs. (5) and (6)."""
    data = paper.Training(rationals(0, 2, 4), [frozenset({0, 2}), frozenset()], 3)
    sets, (samples, truths, rivals) = paper.subsets(3), data.pair_arrays
    phi = dict(zip(sets, exact_embedding(3), strict=True))
    differences = [phi[T] - phi[w] for _, T, w in data.pairs]
    u = np.array([v / sympy.sqrt(sympy.expand(v @ v)) for v in differences])
    alpha, x = array("alpha", len(u)), array("x", 4)
    products = (data.X @ x)[samples]
    shipped = symbolic(decoding.literal_scores)(
        alpha, products[None], truths, rivals, paper.rows(sets, 3), "dice"
    )[0]
    # The check builds u_p from the explicit embedding, and compares the scores with both the
    # printed sum and the code:
    yield Equal(
        r"\sum_p \alpha_p\,(x \cdot x_i)\,\langle u_p, \phi(A) \rangle = \text{eq. (6)}",
        [(alpha * products) @ (u @ np.array(list(phi.values())).T)] * 2,
        [data.scores(alpha, x), shipped],
    )
    # The same vectors give eq. (5) as printed:
    yield Equal(
        r"(x_i \cdot x_j)\,\langle u_p, u_q \rangle = Q_{pq}",
        (data.X @ data.X.T)[np.ix_(samples, samples)] * (u @ u.T),
        data.Q,
    )


@check(calls=[expansion.group_by_size, decoding.score_tables])
def table() -> Steps:
    """The code fills that table."""
    L = 4
    sets, gamma = paper.subsets(L), array("gamma", 2**L)
    sizes, grouped = expansion.group_by_size(paper.rows(sets, L))
    sums = gamma @ grouped.toarray().astype(int)
    by_size, sizes = sums[1:].reshape(len(sizes), L), sizes * sympy.Integer(1)
    tables = [symbolic(decoding.score_tables)(by_size, sizes, name) for name in paper.SIMILARITIES]
    yield Equal(
        r"""\sum_B \gamma_B\,F(A, B) = \sum_{l \in A} Z_{sl}, \qquad
        Z_{sl} = \sum_{B \ni l} \frac{2\,\gamma_B}{s + \lvert B \rvert}""",
        [paper.gram(sets, name) @ gamma for name in paper.SIMILARITIES],
        [[sums[0], *(Z[len(A) - 1, sorted(A)].sum() for A in sets[1:])] for Z in tables],
    )


@check(calls=[decoding.best_sets, decoding.first_best])
def decoder() -> Steps:
    """The code decodes, and breaks ties by rule."""
    L = 3
    sets = paper.subsets(L)
    entries = np.array(list(itertools.product((-1, 0, 1), repeat=L * L + 1)))
    Z, empty, Y = entries[:, 1:].reshape(-1, L, L), entries[:, 0], paper.rows(sets, L)
    scores = np.column_stack([empty, *(Z[:, len(A) - 1, sorted(A)].sum(axis=1) for A in sets[1:])])
    first = Y[scores.argmax(axis=1)]
    answers = decoding.best_sets(Z, empty), decoding.first_best(scores[:, ::-1], Y[::-1])
    yield Equal(
        r"\text{cases that agree} = 3^{10}",
        [(answer == first).all(axis=1).sum() for answer in answers],
        [3**10] * 2,
    )


@check(calls=[search.walk], quoted=False)
def rival_search() -> Steps:
    """The code lists the violated rivals."""
    L, limit = 4, 2
    M, words = symbolic(kernel.size_weights)(L, "dice"), 2 ** np.arange(L, dtype=np.uint64)

    def walk(Z: Any, truth: Any, neighbors: bool, limit: int) -> tuple[Any, Any]:
        table = Z[:L].T.copy()  # The code has a row for each size, and ∅ in the last column.
        table[0, -1] = Z[L, 0]
        found, hinges = np.zeros((limit, L), dtype=bool), np.full(limit, sympy.Integer(0))
        rules = search.Rules(M, neighbors, words)
        symbolic(search.walk)(table, truth, rules, found[:0], found, hinges)
        return found, hinges

    listed, expected, limited, largest = [], [], [], []
    truths = [frozenset(T) for T in ((), {2}, {0, 3}, {0, 1, 3}, range(L))]
    for (seed, T), neighbors in itertools.product(enumerate(truths), (False, True)):
        Z = rationals(seed, L + 1, L + 1)
        hinges = _hinges(Z, T, L, neighbors)
        arguments = Z, paper.rows([T], L)[0], neighbors
        found = list(zip(*walk(*arguments, 2**L), strict=True))
        for row, hinge in zip(paper.rows(list(hinges), L), hinges.values(), strict=True):
            listed.append(sum(value for rival, value in found if (rival == row).all()))
            expected.append(hinge)
        limited.append(sum(walk(*arguments, limit)[1]))
        largest.append(sum(sorted(hinges.values())[-limit:]))
    # The walk's Python source, which Numba compiles, runs here on exact numbers. Count a set that
    # it leaves out as 0. For all rivals, and for neighbours alone, listing every set confirms
    yield Equal(r"\text{hinge returned for } \omega = \max(0, 1 - \mu)", listed, expected)
    # With a limit of two,
    yield Equal(
        r"\text{sum of the hinges returned} = \text{sum of the two largest}", limited, largest
    )
    # This makes training exact. The dual route solves eq. (5) on a small *working set* of pairs,
    # adds the violated rivals, and repeats. When none is left outside the set, the other
    # multipliers are rightly 0. The walk passes over the working set by 64-bit keys, which this
    # check does not cover. A clash of keys could hide a rival from the solver, but not from the
    # certificate, which searches on its own.


def _hinges(Z: Any, T: paper.Set, L: int, neighbors: bool) -> dict[paper.Set, Any]:
    """Return the slack of eq. (4) for each set, or 0 for one that is not a rival of T."""
    score = {A: Z[sorted(A) or [L], len(A)].sum() for A in paper.subsets(L)}
    return {
        A: sympy.Max(0, 1 - (score[T] - score[A]) / paper.normaliser(T, A))
        if (len(A ^ T) == 1 if neighbors else A != T)
        else 0
        for A in score
    }
