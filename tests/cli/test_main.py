import os
import subprocess
import sys

import numpy as np
import pytest


def test_a_reader_that_has_left_causes_no_traceback(tmp_path):
    np.savez(tmp_path / "data.npz", X=np.eye(2), y=[0.5, 2.0], tasks=[0, 1])
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "reference", "solve", "stl", tmp_path / "data.npz"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_help_loads_no_heavy_library():
    heavy = {"cvxpy", "numba", "sklearn", "sympy", "flint", "matplotlib"}
    script = (
        "import atexit, sys; from reference.cli import main;"
        f"atexit.register(lambda: print({heavy} & set(sys.modules))); main(['--help'])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.startswith("usage: reference")
    assert done.stdout.endswith("set()\n")


@pytest.mark.thorough
def test_the_demo_solves_every_model_by_both_routes_and_catches_a_planted_mistake(run):
    result = run("demo")
    assert (result.code, result.err) == (0, "")
    assert result.out.count("The routes agree.") == result.out.count("upper bound") == 6
    assert "optimal for the plain trace norm" in result.out
    assert result.out.endswith("The mistake is caught.\n")


def test_a_bug_of_ours_never_exits_as_a_verdict_does(run, monkeypatch):
    monkeypatch.setattr("reference.cli.check.check_file", lambda *_: 1 / 0)
    result = run("check", "result.mat", "--as", "mtfl")
    assert result.code == 70
    assert "ZeroDivisionError" in result.err
