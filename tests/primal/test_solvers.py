import os
import signal
import sys
import time

import cvxpy as cp
import numpy as np
import pytest

from reference import InputError, SolverError
from reference.primal.solving import solvers
from reference.primal.solving.minimising import minimise

pytestmark = pytest.mark.worker
needs_ecos = pytest.mark.skipif("ECOS" not in cp.installed_solvers(), reason="ECOS is optional")


def run(build, solver="CLARABEL"):
    cost, constraints, wanted = build()
    found = minimise([cost], constraints, None, solver=solver, tol=1e-7, time_limit=None).values
    return [found[item.id] for item in wanted]


@pytest.fixture
def run_instead(monkeypatch):
    def run_instead(work, solver="CLARABEL", time_limit=None):
        monkeypatch.setitem(solvers.SOLVERS, solver, lambda *_: work())
        solvers.in_worker(None, solver, 1e-7, time_limit)

    return run_instead


def least_trace():
    S = cp.Variable((3, 3), symmetric=True)
    corner = S[0, 2] >= 1
    return cp.trace(S), [S >> 0, corner], [S, corner]


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_values_and_multipliers_of_a_semidefinite_program(solver):
    S, multiplier = run(least_trace, solver)
    np.testing.assert_allclose(S, [[1, 0, 1], [0, 0, 0], [1, 0, 1]], atol=1e-6)
    assert multiplier == pytest.approx(2)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", pytest.param("ECOS", marks=needs_ecos)])
def test_every_solver_reads_the_same_cones_and_constant(solver):
    x, w = cp.Variable(), cp.Variable(2)
    line = w[0] + w[1] == 2
    costs = [cp.exp(x) - 2 * x, cp.sum_squares(w) + 7]
    values = run(lambda: (sum(costs), [line], [x, line]), solver)
    assert values == pytest.approx([np.log(2), -2], abs=1e-4)
    answer = minimise(costs, [line], None, solver=solver, tol=1e-7, time_limit=None)
    assert answer.lower <= 2 - 2 * np.log(2) + 2 + 7 <= answer.upper <= answer.lower + 1e-6


@needs_ecos
def test_a_solver_without_the_cone_is_an_error():
    with pytest.raises(InputError, match="lacks the positive semi-definite cone"):
        run(least_trace, "ECOS")


@pytest.mark.parametrize("name", ["gurobi", "", 3])
def test_an_unknown_solver_is_named(name):
    with pytest.raises(InputError, match=f"solver is {name!r}"):
        solvers.choose(name, side=0)


def test_a_missing_solver_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ecos", None)
    with pytest.raises(SolverError, match="pip install ecos"):
        solvers.choose("ecos", side=0)


def test_a_worker_that_dies_is_an_error(run_instead):
    with pytest.raises(SolverError, match="its process ended"):
        run_instead(lambda: os._exit(1))


def test_ecos_out_of_time_is_an_error(run_instead, monkeypatch):
    monkeypatch.setattr(solvers, "STARTUP_SECONDS", 0)
    with pytest.raises(SolverError, match=r"time_limit=0\.1"):
        run_instead(lambda: time.sleep(60), "ECOS", time_limit=0.1)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_solver_that_ignores_it(run_instead, tmp_path):
    caller, record = os.getpid(), tmp_path / "worker"

    def deaf():
        record.write_text(str(os.getpid()))
        os.kill(caller, signal.SIGINT)
        time.sleep(60)

    # A test run in the background starts with SIGINT ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run_instead(deaf)
    finally:
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(ProcessLookupError):
        os.kill(int(record.read_text()), 0)
