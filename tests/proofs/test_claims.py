"""Labels are derived, and a proof that leaves something out is refused."""

import pytest
import sympy

from proofs import Agrees, Equal, Label, ProofError, array, claim, rationals
from proofs.basics.entropy import logarithm
from proofs.basics.sums import ordered, pick
from proofs.claims import foundations
from proofs.logic import (
    Algebra,
    At,
    Cancel,
    Each,
    Greatest,
    Have,
    Induction,
    Real,
    Reals,
    Size,
    Theorem,
    Twin,
    When,
    argmax,
    every,
    exp,
    implies,
    solver,
    sqrt,
    total,
)
from reference.dual.labeling import kernel

x = sympy.Symbol("x", real=True)


def stated(make):
    def proof():
        """A statement."""
        yield from make()

    return proof


def theorem(statement, moves=lambda n, f, a: []):
    """Return a claim about a size n, a sequence f and a number a, whose twin is a ≠ a."""

    def proof(n: Size, f: Reals, a: Real):
        """A statement."""
        *given, shows = statement(n, f, a)
        yield Theorem(given, shows, Twin("false", a != a))
        yield Have("", *moves(n, f, a))

    return claim("A theorem")(proof)


@pytest.mark.parametrize(
    ("steps", "label"),
    [
        (lambda: [Equal("", (x + 1) ** 2, x**2 + 2 * x + 1)], Label.ARGUED),
        (lambda: [Equal("", 1 + 1, 2)], Label.FIXED),
        (lambda: [Equal("", array("a", 2).sum(), array("a", 2) @ [1, 1])], Label.FIXED),
        (lambda: [Equal("", 8 * rationals(0, 1), [13])], Label.TESTED),
        (lambda: [Equal("", 1 + 1, 2), Agrees("", 1.0, 1)], Label.TESTED),
    ],
)
def test_the_label_follows_from_the_steps_that_ran(steps, label):
    assert claim("")(stated(steps)).checked.label is label


@pytest.mark.parametrize(
    ("steps", "calls", "cause"),
    [
        (lambda: ["Clearly."], [], "not on the list of cited"),
        (lambda: [Equal("", x, x)], [], "vacuous"),
        (lambda: [Have("", 1)], [], "as its arguments"),
        (lambda: [Equal("", 1, 1)], [kernel.dice_weight], "never calls dice_weight"),
    ],
)
def test_an_empty_claim_is_refused(steps, calls, cause):
    with pytest.raises(ProofError, match=cause):
        _ = claim("", calls=calls)(stated(steps)).checked


def gauss(k, offset=0, slope=1):
    return 2 * total(k, lambda i: i) == slope * k * (k - 1) + offset


def test_an_induction_proves_a_sum_of_any_length():
    proved = theorem(lambda n, f, a: [gauss(n)], lambda n, f, a: [Induction(n, gauss)])
    assert proved.checked.label is Label.PROVED


UNSOUND = {
    "no induction": (lambda n, f, a: [gauss(n)], lambda n, f, a: []),
    "a false base": (
        lambda n, f, a: [gauss(n, 1)],
        lambda n, f, a: [Induction(n, lambda k: gauss(k, 1))],
    ),
    "a false step": (
        lambda n, f, a: [gauss(n, 0, 2)],
        lambda n, f, a: [Induction(n, lambda k: gauss(k, 0, 2))],
    ),
    "an induction down to -1": (
        lambda n, f, a: [n >= 1],
        lambda n, f, a: [Induction(n - 1, lambda k: k >= 0)],
    ),
    "true up to 50 only": (
        lambda n, f, a: [n <= 50],
        lambda n, f, a: [Induction(n, lambda k: k <= 50)],
    ),
    "a lemma's hypothesis": (
        lambda n, f, a: [total(n, f) <= 0],
        lambda n, f, a: [ordered(n, f, lambda i: 0)],
    ),
    "a negative size": (lambda n, f, a: [f(-1) == 0], lambda n, f, a: [pick(0, f, -1)]),
    "an index past the end": (
        lambda n, f, a: [every(n, lambda i: f(i) > 0), f(n) > 0],
        lambda n, f, a: [At(n, n)],
    ),
    "an empty range": (lambda n, f, a: [n >= 1], lambda n, f, a: [Each(n, lambda i: n >= 1)]),
    "a premise that escapes": (lambda n, f, a: [a > 0], lambda n, f, a: [When(a > 1, a > 0)]),
    "a quantified premise": (
        lambda n, f, a: [implies(every(n, lambda i: f(i) > 0), a > 0), a > 0],
        lambda n, f, a: [],
    ),
    "algebra from a hypothesis": (
        lambda n, f, a: [a > 0, f(0) > 0],
        lambda n, f, a: [Algebra(lambda b: b > 0, f(0))],
    ),
    "division by zero": (lambda n, f, a: [a / a == 1], lambda n, f, a: [Cancel(a / a, 1)]),
    "a negative root": (
        lambda n, f, a: [sqrt(a) ** 2 == a],
        lambda n, f, a: [Cancel(sqrt(a) ** 2, a)],
    ),
    "the best of none": (lambda n, f, a: [argmax(n, f) < n], lambda n, f, a: [Greatest(n, f)]),
    "a real taken for whole": (lambda n, f, a: [a > 0, a >= 1], lambda n, f, a: []),
    "an uncited fact": (lambda n, f, a: [exp(a) > 0], lambda n, f, a: []),
    "two different sums": (
        lambda n, f, a: [total(n, lambda i: f(i, 0)) == total(n, lambda i: f(0, i))],
        lambda n, f, a: [],
    ),
}


@pytest.mark.parametrize("case", UNSOUND)
def test_a_gap_in_a_proof_is_found(case):
    with pytest.raises(ProofError, match="not established"):
        _ = theorem(*UNSOUND[case]).checked


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (lambda n, f, a: [a == a], "vacuous"),
        (lambda n, f, a: [a > 0, a > 0], "vacuous"),
        (lambda n, f, a: [a > 0, a < 0, f(0) == 1], "meet the hypotheses"),
        (lambda n, f, a: [exp(a) < 0, exp(a) < 1], "meet the hypotheses"),
        (lambda n, f, a: [0 < a < 1, a < 2], "no truth value"),
    ],
)
def test_an_empty_theorem_is_refused(statement, cause):
    with pytest.raises(ProofError, match=cause):
        _ = theorem(statement).checked


def test_a_twin_must_be_false():
    @claim("A square")
    def square(a: Real):
        """It is not negative."""
        yield Theorem([], a * a >= 0, Twin("it is above -1", a * a > -1))

    with pytest.raises(ProofError, match="refute the twin"):
        _ = square.checked


def test_unknown_is_a_failure(monkeypatch):
    def statement(n, f, a):
        return [a**4 + f(0) ** 4 >= 2 * a**2 * f(0) ** 2]

    assert theorem(statement).checked.label is Label.PROVED
    monkeypatch.setattr(solver, "EFFORT", 1)
    with pytest.raises(ProofError, match="not established"):
        _ = theorem(statement).checked


def test_two_claims_cannot_prove_each_other():
    hen = theorem(lambda n, f, a: [a > 0], lambda n, f, a: [egg(n, f, a)])
    egg = theorem(lambda n, f, a: [a > 0], lambda n, f, a: [hen(n, f, a)])
    with pytest.raises(ProofError, match="circular"):
        foundations(hen)


def test_a_claim_fails_with_what_it_rests_on():
    false = theorem(lambda n, f, a: [a > 0])
    with pytest.raises(ProofError, match="not established"):
        foundations(theorem(lambda n, f, a: [a > -1], lambda n, f, a: [false(n, f, a)]))


def test_a_cited_theorem_shows_among_the_foundations():
    positive = theorem(lambda n, f, a: [exp(a) > 0], lambda n, f, a: [logarithm(a, a)])
    assert [c.checked.label for c in foundations(positive)] == [Label.CITED, Label.PROVED]
