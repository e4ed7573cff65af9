"""The labeling problem, and the measures of eqs. (1) and (2)."""

import numpy as np
import sympy

from proofs import (
    Agrees,
    Equal,
    Steps,
    check,
    symbolic,
)
from proofs.labeling import paper
from reference import fspace
from reference.dual.labeling import kernel
from reference.solutions import decoding


@check(calls=[kernel.dice_weight, decoding.overlap_weight])
def harmonic_mean() -> Steps:
    """F is the harmonic mean of precision and recall."""
    a, s, t = sympy.symbols("a s t", positive=True)
    weights = np.array([kernel.dice_weight(s, t), symbolic(decoding.overlap_weight)(s, t, "dice")])
    mean = 2 / (t / a + s / a)
    yield Equal(r"\frac{2}{1/P + 1/R} = a \cdot \frac{2}{s + t}", [mean, mean], a * weights)


@check(calls=[kernel.dice_weight])
def accuracy() -> Steps:
    """Accuracy rewards predicting nothing."""
    a, s, t = sympy.symbols("a s t", positive=True)
    errors = s + t - 2 * a
    yield Equal(r"F = 1 - \frac{e}{s + t}", a * kernel.dice_weight(s, t), 1 - errors / (s + t))


@check(
    calls=[
        decoding.similarities,
        kernel.size_weights,
        kernel.members,
        fspace.f_measure,
        fspace.accuracy,
    ],
    quoted=False,
)
def conventions() -> Steps:
    """The code computes F with one convention for the empty set."""
    L = 3
    sets = paper.subsets(L)
    Y = paper.rows(sets, L)
    members, sizes = kernel.members(Y).astype(int), Y.sum(axis=1)
    expected = [paper.gram(sets, name) for name in paper.SIMILARITIES]
    # The decoder treats the empty set as a special case. This check and the next also cover the
    # cosine variant.
    yield Equal(
        r"\mathtt{similarities}(A, B) = F(A, B)",
        [symbolic(decoding.similarities)(Y[:, None], Y, name) for name in paper.SIMILARITIES],
        expected,
    )
    # The dual route gives \emptyset the last label, but keeps its size 0. With \bar A for A so
    # extended, and weights M with M_{00} = 1 and M_{0t} = 0, no special case remains:
    tables = [symbolic(kernel.size_weights)(L, name) for name in paper.SIMILARITIES]
    yield Equal(
        r"\lvert \bar A \cap \bar B \rvert \, M_{st} = F(A, B)",
        [members @ members.T * M[np.ix_(sizes, sizes)] for M in tables],
        expected,
    )
    # The public functions average over documents, in floating point:
    yield Agrees(
        r"\mathtt{f\_measure} = \frac{1}{m} \sum_i F(A_i, B_i)",
        fspace.f_measure(np.repeat(Y, len(Y), axis=0), np.tile(Y, (len(Y), 1))),
        expected[0].sum() / len(Y) ** 2,
    )
    yield Agrees(
        r"\mathtt{accuracy} = 9/10 \quad \text{for one label missed in ten}",
        fspace.accuracy([[1] + [0] * 9], [[0] * 10]),
        sympy.Rational(9, 10),
    )
