import dataclasses
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from sympy import Matrix, Rational, sqrt

import reference as ref
from reference.exact import conditions
from reference.exact.arithmetic import rational, working
from reference.exact.surds import Surd
from reference.exact.terms import Clipped, Map, Norm
from reference.problems.terms import LOSSES
from tests.exact import generated

MML = ref.LabelingProblem([[1, 0], [1, 1], [0, 2]], [[1, 0], [1, 1], [0, 1]])
NO_NORMS = dict.fromkeys(["trace", "trace_squared", "l21", "l21_squared"], 0) | {"shared": None}
COVERED = {name for name in LOSSES if LOSSES[name].quadratic_conjugate} | {"labeling", "fridge"}


def assert_proved(problem, form):
    """The verifier, which shares no formula with the check of the conditions, encloses it."""
    exact = ref.solve(problem, digits=40).exact
    assert Rational(exact.lower) <= Rational(form.objective.evalf(200)) + Rational(1, 10**150)
    assert Rational(exact.upper) >= Rational(form.objective.evalf(200)) - Rational(1, 10**150)
    return exact


def test_the_small_labeling_problem_has_its_known_optimum():
    form = ref.closed_form(MML)
    assert form.objective == Rational(35, 11) - 15 * sqrt(3) / 44
    scores = form.scores(MML.X)
    assert scores[0, 1] - scores[0, 0] == sqrt(2)  # This rival is at its margin.


def test_the_squared_trace_norm_gives_five_halves_from_decimal_text():
    problem = ref.MultiTaskProblem.mtfl([[1, 0], [0, 1]], ["3.4", "1.4"], [0, 1], "0.3")
    form = ref.closed_form(problem)
    assert Matrix([[5, 0], [0, 1]]) / 2 == form.W
    assert form.objective == Rational("4.32")


def test_l21_shrinks_each_row_by_its_own_square_root():
    Y = Matrix([[1, 1], [1, 2], [Rational(1, 4), 0]])
    form = ref.closed_form(ref.MultiTaskProblem(np.eye(3), np.array(Y, float), l21=1))
    assert Matrix([Y[0, :] * (1 - sqrt(2) / 4), Y[1, :] * (1 - sqrt(5) / 10), [0, 0]]) == form.W


@pytest.mark.parametrize(
    "penalty",
    [{"trace": 1}, {"trace": 3}, {"trace": 99}, {"trace_squared": 1}, {"l21_squared": 0.25}],
)
def test_a_norm_of_two_rows_has_a_form_in_square_roots(penalty):
    problem = ref.MultiTaskProblem(np.eye(2), [[3, 1], [1, 2]], **penalty)
    assert_proved(problem, ref.closed_form(problem))


@pytest.mark.parametrize("seed", generated.seeds(COVERED, rounds=3))
def test_a_piecewise_quadratic_problem_has_a_form_that_the_verifier_encloses(seed):
    problem = generated.problem(seed)
    changes = {ref.MultiTaskProblem: NO_NORMS, ref.LabelingProblem: {"similarity": "dice"}}
    problem = dataclasses.replace(problem, **changes.get(type(problem), {}))
    form = ref.closed_form(problem)
    exact = assert_proved(problem, form)
    assert form.unique == (exact.radius is not None)
    if exact.W is None:
        apart = form.scores(problem.X[:2]) - Matrix(exact.scores(problem.X[:2]))
        assert max(abs(x.evalf(80, maxn=400)) for x in apart) < 1e-30


def test_of_many_optima_it_gives_a_short_one():
    form = ref.closed_form(ref.MultiTaskProblem([[1, 1], [2, 2]], [1, 3], l1=1))
    assert not form.unique
    assert list(form.W) == [Rational(13, 10), 0]


@pytest.mark.parametrize(
    ("problem", "why"),
    [
        (generated.problem(*generated.seeds({"logistic"})), "is sought: the logistic loss"),
        (generated.problem(*generated.seeds({"weighted"})), "is sought: the multinomial loss"),
        (dataclasses.replace(MML, similarity="cosine"), "is sought: .* cosine"),
        (generated.problem(0), "was found, though one may exist: under the trace"),
    ],
)
def test_without_a_form_it_says_why(problem, why):
    with pytest.raises(ref.NoClosedFormError, match=why):
        ref.closed_form(problem)


def is_optimal(term, x, u, norm=None):
    """Test x for the term plus the linear function -⟨u, x⟩."""
    x, u = (rational(np.array(a, object).reshape(term.A.shape)) for a in (x, u))
    linear = Clipped(term.A, low=-u, high=-u)
    return conditions.value([term, linear], x.ravel(), np.append(u, -u), {term: norm}) is not None


@working(30)
def test_the_check_of_a_kink_refuses_each_broken_condition():
    l1, half = Clipped(Map.entries(np.arange(1)), low=-1, high=1), Fraction(1, 2)
    assert all(is_optimal(l1, *pair) for pair in [(0, half), (0, -1), (2, 1), (-2, -1)])
    assert not any(is_optimal(l1, *pair) for pair in [(0, 2), (0, -2), (2, half), (-2, 1), (2, -1)])
    assert conditions.value([l1], rational([0]), rational([half]), {}) is None


@working(30)
def test_the_check_of_a_norm_refuses_each_broken_condition():
    trace, h = Norm(Map.entries(np.arange(4)), (1, 2, 2), fmpq(0), fmpq(1)), Fraction(1, 2)
    assert is_optimal(trace, [3, 0, 0, 0], [1, 0, 0, h], 3)
    assert not is_optimal(trace, [3, 0, 0, 0], [1, 0, 0, h], 2)
    assert not is_optimal(trace, [3, 0, 0, 0], [1, 0, 0, 2], 3)
    assert not is_optimal(trace, [3, 0, 0, -1], [1, 0, 0, 1], 2)
    assert not is_optimal(trace, [3, 0, 0, 2], [1, 0, 0, h], 4)


def test_square_roots_multiply_and_compare_exactly():
    a, b = Surd.root(fmpq(8, 9)), Surd.root(6)
    assert a * b == Surd.root(3) * fmpq(4, 3)
    assert Surd.root(10**60 + 1) > 10**30
    assert not a < a
