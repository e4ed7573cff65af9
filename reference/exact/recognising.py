"""Guess which sum of square roots a long float is, by lattice reduction. A guess proves nothing."""

import itertools
from typing import Any

from flint import arb, fmpq, fmpz_mat, fmpz_poly

from reference.exact.surds import Surd

DEGREES = (2, 4, 8)  # Of the polynomials that are tried for a number with new square roots.
MAX_ROOTS = 16


class Recogniser:
    """Takes numbers that are right to `places`, and remembers the square roots that it has met."""

    def __init__(self, places: int) -> None:
        self.places, self.radicands = places, {1}

    def known(self, x: arb) -> Surd | None:
        """Return x as a rational combination of the square roots met so far."""
        for radicands in ([1], sorted(self.radicands)):
            if found := self._relation([*(arb(k).sqrt() for k in radicands), x]):
                return Surd(
                    {k: fmpq(-c, found[-1]) for k, c in zip(radicands, found, strict=False)}
                )
        return None

    def all(self, numbers: list[arb]) -> list[Surd] | None:
        """Return the numbers, or None as soon as one is not recognised."""
        found = list(itertools.takewhile(lambda x: x is not None, map(self._any, numbers)))
        return found if len(found) == len(numbers) else None

    def _any(self, x: arb) -> Any:
        """Return x, with any new square roots that its minimal polynomial shows.

        If x = Σ q_k √k, half of its conjugates less the other half make a multiple of one √k.
        """
        if (surd := self.known(x)) is not None or len(self.radicands) >= MAX_ROOTS:
            return surd
        for degree in DEGREES:
            if found := self._relation([x**k for k in range(degree + 1)]):
                roots = [root.real * found[-1] for root, _ in fmpz_poly(found).complex_roots()]
                for half in itertools.combinations(roots[1:], degree // 2):
                    difference = 2 * sum(half, arb(0)) - sum(roots)
                    if square := (difference**2).unique_fmpz():
                        self.radicands.update(Surd.root(square).parts)
                return self.known(x)
        return None

    def _relation(self, values: list[arb]) -> list[Any] | None:
        """Return whole c with Σ c·value = 0 and a last that is not 0, if smaller than by chance."""
        n, unit = len(values), 10**self.places
        last = [(value.mid().fmpq() * unit).round() for value in values]
        lattice = fmpz_mat([[int(j == k) for k in range(n)] + [last[j]] for j in range(n)])
        shortest = lattice.lll().tolist()[0]
        is_small = max(map(abs, shortest)) ** n < 10 ** (self.places * 3 // 4)
        return shortest[:n] if is_small and shortest[n - 1] else None
