"""Make the dual point G feasible exactly, where the float repair makes it so up to rounding.

Only sums and differences are taken, so a G of binary fractions stays one.
"""

from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction

from reference.certificate.witness.entries import shortened
from reference.verifier import Term, Vector

ZERO = Fraction(0)


def feasible(loss: str, terms: list[Term], G: list[Vector], *, intercept: bool) -> list[Vector]:
    """Return slopes near G, a row for each term, that meet the conditions of the verifier."""
    by_task = defaultdict(list)
    for k, term in enumerate(terms):
        by_task[term.columns].append(k)
    repaired: dict[int, Vector] = {}
    for own in by_task.values():
        rows = REPAIRS[loss]([terms[k] for k in own], [G[k] for k in own], intercept)
        repaired.update(zip(own, rows, strict=True))
    return [repaired[k] for k in range(len(terms))]


def _reals(terms: list[Term], G: list[Vector], intercept: bool) -> list[Vector]:
    """A change of slope costs least in the heaviest row, so that takes up the sum."""
    heaviest = max(range(len(G)), key=lambda k: terms[k].weight)
    surplus = sum(g for (g,) in G) if intercept else ZERO
    return [[g - surplus * (k == heaviest)] for k, (g,) in enumerate(G)]


def _signs(terms: list[Term], G: list[Vector], intercept: bool) -> list[Vector]:
    """The slope g of two classes is the pair (-g, g) of a softmax."""
    pairs = [t._replace(target=[(1 - t.target[0]) / 2, (1 + t.target[0]) / 2]) for t in terms]
    return [row[1:] for row in _classes(pairs, [[-g, g] for (g,) in G], intercept)]


def _classes(terms: list[Term], G: list[Vector], intercept: bool) -> list[Vector]:
    G = list(map(_distribution, terms, G))
    return _balanced(G) if intercept else G


def _distribution(term: Term, g: Vector) -> Vector:
    """Make y + g / s a distribution, in which the row's own class takes what is left."""
    floors = [-shortened(term.weight * y) if y else ZERO for y in term.target]
    own, g = floors.index(min(floors)), list(map(max, g, floors))
    g[own] = ZERO
    g = [a - b for a, b in zip(g, _taken(g, sum(g) + floors[own]), strict=True)]
    g[own] = -sum(g, ZERO)
    return g


def _balanced(G: list[Vector]) -> list[Vector]:
    """Rows take back what they gave to a class with too much, and give it to those with little."""
    columns = [list(column) for column in zip(*G, strict=True)]
    surplus, freed = [sum(column, ZERO) for column in columns], [ZERO] * len(G)
    for k in sorted(range(len(columns)), key=lambda k: -surplus[k]):
        if surplus[k] > 0:
            moved = _taken(columns[k], surplus[k])
        else:
            moved = [-amount for amount in _taken(freed, -surplus[k])]
        for i, amount in enumerate(moved):
            columns[k][i] -= amount
            freed[i] += amount
    return [list(row) for row in zip(*columns, strict=True)]


def _taken(amounts: Vector, limit: Fraction) -> Vector:
    """Take from each positive amount in turn, up to `limit` in all."""
    taken = []
    for amount in amounts:
        taken.append(max(ZERO, min(amount, limit)))
        limit -= taken[-1]
    return taken


REPAIRS: dict[str, Callable[[list[Term], list[Vector], bool], list[Vector]]] = {
    "squared": _reals,
    "logistic": _signs,
    "hinge": _signs,
    "multinomial": _classes,
}
