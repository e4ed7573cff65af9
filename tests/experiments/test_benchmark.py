from pkgutil import resolve_name

import pytest

from experiments import synthetic
from experiments.__main__ import main
from experiments.benchmark import methods, races


def rows(text):
    return [line.split(" | ") for line in text.splitlines() if line.startswith("| ")][1:]


@pytest.mark.thorough
def test_the_races_run_on_generated_data_and_report_certified_gaps(capsys):
    names = ["pages", "emotions", "first", "school", "reviews", "weighted", "lambda-path"]
    assert main(["benchmark", "--quick", "--only", *names]) == 0
    table = rows(capsys.readouterr().out)
    assert [row[0] for row in table] == [f"| {races.RACES[name].title}" for name in names]
    assert all(float(row[1]) <= 1e-6 for row in table)


@pytest.mark.thorough
def test_a_race_on_a_folder_runs_in_its_own_process(capsys):
    with synthetic.folder() as root:
        assert main(["benchmark", "--data", str(root), "--only", "emotions"]) == 0
    assert len(rows(capsys.readouterr().out)) == 1


@pytest.mark.thorough
def test_scaling_draws_every_series(capsys, tmp_path):
    assert main(["scaling", "--quick", "--out", str(tmp_path)]) == 0
    assert len(rows(capsys.readouterr().out)) == 6
    assert (tmp_path / "scaling-quick.png").stat().st_size


@pytest.mark.thorough
def test_a_lone_verifier_accepts_each_timed_proof(capsys):
    assert main(["proofs", "--quick"]) == 0
    assert [float(row[1]) <= 1e-8 for row in rows(capsys.readouterr().out)] == [True] * 5


def test_the_memory_benchmark_sets_each_job_beside_the_data(capsys):
    assert main(["memory", "--quick"]) == 0
    data, _, *jobs = rows(capsys.readouterr().out)
    assert data[2] == "9 x"
    assert len(jobs) == 2


def test_every_solver_of_the_l21_race_reaches_our_certified_bound(capsys):
    """One that does not is given an infinite time."""
    assert main(["lasso", "--quick"]) == 0
    (row,) = rows(capsys.readouterr().out)
    times = [float(cell.removesuffix(" s")) for cell in row if cell.endswith(" s")]
    assert len(times) >= 3
    assert max(times) < float("inf")


def test_each_method_s_switch_exists():
    for off in [methods.NO_FACTORISATION, *(trial.off for trial in methods.TRIALS)]:
        assert all(resolve_name(f"reference.dual.{name}") != off[name] for name in off)


@pytest.mark.thorough
def test_methods_are_timed_with_and_without(capsys):
    assert main(["methods", "--quick"]) == 0
    assert [len(row) for row in rows(capsys.readouterr().out)] == [4, 4]
