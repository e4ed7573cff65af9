"""A full term, written by a user through the front end, has bounds round its proved optimum.

REFERENCE_SEEDS sets how many problems each term has. They take the three scales in turn.
"""

import os
import warnings
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from scipy.special import xlogy

import reference as ref
from experiments.benchmark import scales

SEEDS = int(os.environ.get("REFERENCE_SEEDS", 12))
RIDGES = "||W||_F^2", "||U||_F^2"
TERMS = "huber", *scales.VARIATIONS


def with_own_loss(problem, each, **base):
    program = ref.program(replace(problem, **base))
    s = problem.loss_scale * problem.row_weights
    if problem.task_mean:
        s = s / np.bincount(problem.task_index, problem.row_weights)[problem.task_index]
    return program.with_loss(s @ each(program.y, program.scores))


def huber(problem):
    return with_own_loss(
        problem, lambda y, z: cp.huber(y - z, problem.delta), loss="squared", delta=1.0
    )


def squared_hinge(problem):
    return with_own_loss(
        problem, lambda y, z: cp.square(cp.pos(1 - cp.multiply(y, z))), loss="hinge"
    )


def poisson(problem):
    return with_own_loss(
        problem, lambda y, z: cp.exp(z) - cp.multiply(y, z) + xlogy(y, y) - y, loss="squared"
    )


def with_own_penalty(problem, name, written):
    program = ref.program(replace(problem, **{name: 0}, ridge=problem.ridge + 1))
    U = program.W - cp.hstack([program.v] * problem.n_tasks) if problem.shared else program.W
    # The ridge was raised so that shared weights keep a penalty.
    others = [term.cost for term in program.paper.penalty if not term.text.endswith(RIDGES)]
    ridge = [problem.ridge * cp.sum_squares(U)] * bool(problem.ridge)
    return program.with_penalty(sum(others + ridge, getattr(problem, name) * written(U)))


def l21_squared(problem):
    return with_own_penalty(problem, "l21_squared", lambda U: cp.square(cp.mixed_norm(U, 2, 1)))


def graph(problem):
    program, K = ref.program(replace(problem, graph=0, edges=None)), problem.n_outputs
    for s, t, weight in zip(*problem.links, strict=True):
        difference = program.W[:, s * K : (s + 1) * K] - program.W[:, t * K : (t + 1) * K]
        program = program.plus(problem.graph * weight * cp.sum_squares(difference))
    return program.plus(0)


def bounds(problem):
    program, (lower, upper) = ref.program(replace(problem, bounds=None)), problem.box
    return program.subject_to(lower <= program.W, upper >= program.W)


def none(problem):
    return ref.program(replace(problem, ridge=1)).with_penalty(0)


def mixed(problem):
    return with_own_penalty(problem, "l1", lambda U: cp.sum(cp.abs(U)))


WRITTEN = {f.__name__: f for f in (huber, squared_hinge, poisson, l21_squared, graph, bounds)}
WRITTEN |= {"none": none, "mixed": mixed}


def posed(term, seed):
    scale = list(scales.SCALES)[seed % 3]
    if term != "huber":
        return scales.variation(seed, scale, term)
    problems = (scales.problem(100 * seed + k, scale, "multitask") for k in range(100))
    problem = next(problem for problem in problems if problem.classes is None)
    return replace(problem, loss="huber", delta=problem.y.std() / (1 + seed % 7) or 1.0)


def both_bounds(term, seed):
    """Return the front end's bounds and the proved ones, or None if there is no optimum."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ref.ConvergenceWarning)
        try:
            problem = posed(term, seed)
            dual = ref.solve(problem, time_limit=2)
        except ref.InputError as error:
            if "not attained" in str(error):
                return None
            raise
        ours = ref.solve(WRITTEN[term](problem), time_limit=10).certificate
    return ours, ref.certify(problem, dual, rigorous=True)


def assert_enclosed(term, seeds):
    found = {seed: pair for seed in seeds if (pair := both_bounds(term, seed))}
    for seed, (ours, proved) in found.items():
        assert max(ours.lower, proved.lower) <= min(ours.upper, proved.upper), seed
    assert np.mean([ours.gap <= 1e-7 for ours, _ in found.values()]) >= 0.75


@pytest.mark.parametrize("term", TERMS)
def test_a_term_written_by_hand_encloses_its_proved_optimum(term):
    assert_enclosed(term, range(2))


def test_rounding_is_charged_where_the_separated_columns_cancel():
    assert_enclosed("bounds", [152, 176])


@pytest.mark.thorough
@pytest.mark.parametrize("term", TERMS)
def test_it_does_so_on_every_scale(term):
    assert_enclosed(term, range(2, 2 + SEEDS))
