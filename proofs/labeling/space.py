"""F-space: the exact embedding behind eq. (3), its distances and its rank."""

from typing import Any

import numpy as np
import sympy
from sympy.polys.matrices import DomainMatrix

from proofs import (
    Agrees,
    AtLeast,
    Chapter,
    Equal,
    Greater,
    Proof,
    all_sizes,
    claim,
    fixed_sizes,
    symbolic,
)
from proofs.labeling import paper
from proofs.steps import exact
from reference import fspace
from reference.certificate.labeling import formulas
from reference.dual.labeling import kernel
from reference.primal import embedding
from reference.solutions import decoding

INTRODUCTION = r"""
    MML needs a vector $\phi(A)$ for each label set, such that inner products are
    [F-measures](mml-measure.md). The paper calls the space of these vectors *F-space*, and states

    $$\langle \phi(A), \phi(B) \rangle = F(A, B) + O(\epsilon), \qquad (3)$$

    where $\epsilon$ is the least eigenvalue of the $2^L \times 2^L$ matrix of $F$, found
    numerically to be small. This chapter shows that no error term is needed, by writing $\phi$
    down. That $F$ is a kernel of low rank is known, and we claim no novelty for it.

    Let $1_A \in \mathbb{R}^L$ have a 1 for each label in $A$, so that
    $\langle 1_A, 1_B \rangle = \lvert A \cap B \rvert$. The numerator of $F$ is thus already an
    inner product. Suppose that the weight is one too: $\langle c(s), c(t) \rangle = 2/(s+t)$. The
    Kronecker product $u \otimes v$ lists all products $u_l v_k$, and it multiplies inner products:

    $$\langle 1_A \otimes c(s),\; 1_B \otimes c(t) \rangle
    = \lvert A \cap B \rvert \cdot \frac{2}{s+t} = F(A, B).$$

    So $\phi(A) = 1_A \otimes c(\lvert A \rvert)$ serves, with one more coordinate that is 1 for
    $\emptyset$ and 0 for every other set. It remains to find $c$.
"""


def exact_embedding(L: int, similarity: str = "dice") -> Any:
    """Return the shipped φ of each set in `paper.subsets`, in exact numbers."""
    phi = symbolic(embedding.embed)(paper.rows(paper.subsets(L), L).astype(int), similarity)
    return np.frompyfunc(exact, 1, 1)(phi)


@claim(
    "The embedding is exact for any number of labels",
    all_sizes("Induction on $k$, with the sizes as symbols."),
    calls=[embedding.size_factor, embedding.size_coordinate, kernel.dice_weight],
)
def size_vectors() -> Proof:
    r"""
    For $k = 1, \dots, L$, let

    $$g_0(s) = 1, \qquad g_k(s) = g_{k-1}(s)\,\frac{s-k+1}{s+k}, \qquad
    c_k(s) = \frac{2\sqrt{k}}{s}\,g_k(s).$$

    Then $\sum_k c_k(s)\,c_k(t) = 2/(s+t)$ for all sizes from 1 to $L$. So eq. (3) holds with
    $\epsilon = 0$.
    """
    k, s, t = sympy.symbols("k s t", positive=True)
    before = dict(zip((s, t), sympy.symbols("g_s g_t"), strict=True))
    g = {size: embedding.size_factor(k, size, before[size]) for size in (s, t)}
    c = {size: symbolic(embedding.size_coordinate)(k, size, g[size]) for size in (s, t)}

    def P(k: Any, size: Any, g: Any) -> Any:
        return g * (size - k) / size

    def R(k: Any, g: Any) -> Any:
        return 2 / (s + t) * P(k, s, g[s]) * P(k, t, g[t])

    yield r"""
        This is a Cholesky factorisation by hand: each coordinate removes a part of $2/(s+t)$. We
        show that what remains after $k$ coordinates is

        $$R_k = \frac{2}{s+t}\,P_k(s)\,P_k(t), \qquad P_k(s) = \frac{s-k}{s}\,g_k(s).$$

        Before any coordinate, everything remains:
    """
    yield Equal(r"R_0 = \frac{2}{s+t}", R(0, {s: 1, t: 1}), kernel.dice_weight(s, t))
    yield r"Coordinate $k$ removes exactly the difference, whatever the values of $g_{k-1}$:"
    yield Equal(r"R_{k-1} - R_k = c_k(s)\,c_k(t)", R(k - 1, before) - R(k, g), c[s] * c[t])
    yield r"The sum of the first $L$ products is therefore $2/(s+t) - R_L$. Finally,"
    yield Equal(
        r"P_k(s) = P_{k-1}(s)\,\frac{s-k}{s+k}",
        P(k, s, g[s]),
        P(k - 1, s, before[s]) * (s - k) / (s + k),
    )
    yield r"""
        so $P_k(s)$ gains a factor 0 at $k = s$ and stays 0. As $s \le L$, nothing remains:
        $R_L = 0$.
    """


@claim(
    "The code assembles that embedding",
    fixed_sizes("The floating-point code is tested at every size up to 20.", L=3),
    calls=[embedding.embed, embedding.size_coordinates, fspace.embedding],
)
def assembled() -> Proof:
    r"""The vectors that the primal route builds have $F$ as their inner products."""
    phi = [exact_embedding(3, name) for name in paper.SIMILARITIES]
    yield r"""
        Run with exact square roots, the code gives this for every pair of sets, with Dice and with
        the [cosine](#the-cosine-variant):
    """
    yield Equal(
        r"\langle \phi(A), \phi(B) \rangle = F(A, B)",
        [vectors @ vectors.T for vectors in phi],
        [paper.gram(paper.subsets(3), name) for name in paper.SIMILARITIES],
    )
    yield r"In floating point, on the sets $A_s = \lbrace 1, \dots, s \rbrace$ of 20 labels:"
    chain = [frozenset(range(size)) for size in range(21)]
    vectors = fspace.embedding(paper.rows(chain, 20))
    yield Agrees(
        r"\langle \phi(A_s), \phi(A_t) \rangle = F(A_s, A_t)",
        vectors @ vectors.T,
        paper.gram(chain),
    )


@claim(
    "Distance in F-space measures the loss of F",
    all_sizes("The counts are symbols, and both sets are non-empty."),
    calls=[kernel.squared_distance, formulas.dice_distance_squared],
)
def distance() -> Proof:
    r"""$\lVert \phi(A) - \phi(B) \rVert^2 = 2\,(1 - F(A, B))$, which is 0 only for $A = B$."""
    a, s, t = sympy.symbols("a s t", positive=True)

    def F(a: Any, s: Any, t: Any) -> Any:
        return 2 * a / (s + t)

    expanded = F(s, s, s) - 2 * F(a, s, t) + F(t, t, t)
    yield r"Expand the square by eq. (3). As $F(A, A) = 1$, every $\phi(A)$ has length 1:"
    yield Equal(
        r"F(A, A) - 2F(A, B) + F(B, B) = 2\,(1 - F(A, B))",
        expanded,
        kernel.squared_distance(F(a, s, t)),
    )
    yield r"""
        The certificate uses a form that subtracts only integers, and so loses no digits when $F$ is
        near 1. Its numerator counts the labels on which the sets differ:
    """
    yield Equal(
        r"2\,(1 - F(A, B)) = \frac{2\,(s + t - 2a)}{s + t}",
        expanded,
        formulas.dice_distance_squared(a, s, t),
    )
    yield r"The label sets thus lie on a sphere, and the nearer two are, the higher their $F$."


@claim(
    "The rank of F",
    all_sizes("The sizes are symbols. Counting the dimensions is left to the prose."),
    calls=[embedding.size_factor, decoding.similarities],
)
def rank() -> Proof:
    r"""
    The $2^L$ vectors $\phi(A)$ span $L^2 - L + 2$ dimensions, which is then the rank of the matrix
    of $F$. From $L = 4$ that matrix is singular, and its least eigenvalue is exactly 0.
    """
    k, g, p, spare = sympy.symbols("k g p spare", positive=True, integer=True)
    u = sympy.Symbol("u", nonnegative=True, integer=True)
    yield r"""
        First, $c(1), \dots, c(L)$ are independent, because they form a triangular matrix with a
        positive diagonal. Indeed $g_k(s)$ stays positive while $k \le s$, and is 0 from
        $k = s + 1$, as we see by writing $s = k - 1 + u$:
    """
    yield Equal(
        r"g_k(s) = g_{k-1}(s)\,\frac{u}{2k - 1 + u}",
        embedding.size_factor(k, k - 1 + u, g),
        g * u / (2 * k - 1 + u),
    )
    yield r"""
        So sets of different sizes span independent subspaces, and we can count one size at a time.
        For $1 \le s < L$, let $p$ sets of size $s$ hold a given label. Then $q = p\,(s-1)/(L-1)$
        hold a given pair, and $\sum_A 1_A 1_A^\top = (p - q)\,I + q\,\mathbf{1}\mathbf{1}^\top$.
        Both of its eigenvalues are positive:
    """
    s, L = 1 + u, 1 + u + spare
    q = p * (s - 1) / (L - 1)
    yield Greater(r"p - q > 0, \qquad p - q + Lq > 0", [p - q, p - q + L * q], [0, 0])
    yield r"""
        Each of these $L - 1$ sizes therefore gives $L$ dimensions. The full set gives one, and
        $\emptyset$ gives one, for a total of $r(L) = L^2 - L + 2$. Exact elimination on the shipped
        $F$ confirms the first five values:
    """

    def r(L: Any) -> Any:
        return (L - 1) * L + 1 + 1

    sets = [decoding.all_sets(n) for n in range(1, 6)]
    grams = [symbolic(decoding.similarities)(Y[:, None], Y, "dice") for Y in sets]
    ranks = [DomainMatrix.from_Matrix(sympy.Matrix(F)).to_field().rank() for F in grams]
    yield Equal(r"r(1), \dots, r(5) = 2, 4, 8, 14, 22", ranks, [r(n) for n in range(1, 6)])
    yield r"At $L = 4$ the rank 14 is below $2^4$. From there $2^L$ doubles, and $r$ at most does:"
    yield AtLeast(r"2\,r(L) \ge r(L + 1) \quad \text{for } L \ge 4", 2 * r(4 + u), r(5 + u))
    yield r"""
        With 26 labels, 67 million sets share 652 dimensions. This is why MML can learn about a set
        that it never saw in training.
    """


@claim(
    "The cosine variant",
    all_sizes("The counts are symbols, and both sets are non-empty."),
    calls=[kernel.cosine_weight, decoding.overlap_weight, formulas.cosine_distance_squared],
)
def cosine() -> Proof:
    r"""
    The authors' English paper (NIPS 2004) also uses $F(A, B) = a / \sqrt{st}$, which is
    `similarity="cosine"`. It is the geometric mean of precision and recall, and it has the exact
    embedding $\phi(A) = 1_A / \sqrt{s}$.
    """
    a, s, t = sympy.symbols("a s t", positive=True)
    F = a * (1 / sympy.sqrt(s)) * (1 / sympy.sqrt(t))
    yield r"The weight is already a product, so $c(s)$ is the single number $1/\sqrt{s}$:"
    yield Equal(
        r"\sqrt{\frac{a}{t} \cdot \frac{a}{s}} = a \cdot \frac{1}{\sqrt s} \cdot \frac{1}{\sqrt t}"
        r" = F(A, B)",
        [
            sympy.sqrt(a / t * a / s),
            a * symbolic(kernel.cosine_weight)(s, t),
            a * symbolic(decoding.overlap_weight)(s, t, "cosine"),
        ],
        [F] * 3,
    )
    yield "The vectors again have length 1, and the certificate again subtracts only integers:"
    yield Equal(
        r"2\,(1 - F(A, B)) = \frac{2\,(st - a^2)}{st + a\sqrt{st}}",
        2 * (1 - F),
        symbolic(formulas.cosine_distance_squared)(a, s, t),
    )
    yield r"""
        Training and decoding use only unit length and the shape "shared labels times a weight", so
        they carry over unchanged. With $\emptyset$, this space has only $L + 1$ dimensions.
    """


@claim(
    "The certificate reaches the same space from set counts",
    fixed_sizes("The sizes 1, 2 and 4 serve as pivots.", L=4, pivots=3),
    calls=[formulas.size_factor, formulas.distance_squared],
)
def certificate_space() -> Proof:
    r"""The certificate shares no code with $\phi$, yet it has the same weights and distances."""
    L, used = 4, [1, 2, 4]
    yield r"""
        It needs the weight only against the sizes $t_1, t_2, \dots$ that occur in a solution, so it
        eliminates just those. With
        $h_k(s) = \frac{2\sqrt{t_k}}{s + t_k} \prod_{j<k} \frac{s - t_j}{s + t_j}$, any size $s$ and
        any $t$ that occurs give the following, and likewise for the cosine:
    """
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
    yield r"Its distances hold for every pair of sets, with $\emptyset$ among them:"
    Y = paper.rows(paper.subsets(L), L).astype(int)
    counts = Y @ Y.T, Y.sum(axis=1)[:, None], Y.sum(axis=1)
    yield Equal(
        r"\mathtt{distance\_squared}(a, s, t) = 2\,(1 - F(A, B))",
        [symbolic(formulas.distance_squared)(*counts, name) for name in paper.SIMILARITIES],
        [2 * (1 - paper.gram(paper.subsets(L), name)) for name in paper.SIMILARITIES],
    )


CHAPTER = Chapter(
    "mml-f-space",
    "F-space",
    "Vectors whose inner products are F-measures: eq. (3), with no error term.",
    [INTRODUCTION, size_vectors, assembled, distance, rank, cosine, certificate_space],
)
