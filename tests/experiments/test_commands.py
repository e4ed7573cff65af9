import functools
import importlib.util
import json
import sys

import distributed
import pytest

import reference as ref
from experiments.__main__ import main
from experiments.command import Reproduction

# For each command: a row that its report must have.
ROWS = {
    "web-pages": "| Mean | 0.",
    "abstracts": "| 30 | 0.",
    "all-labels": "| Arts | 0.55 | 0.",
    "reviews": "| MTFL = MTRL, joint: vote | ",
    "school": "| Ridge for each school | ",
}


@pytest.fixture
def no_figure(monkeypatch):
    monkeypatch.setattr(Reproduction, "save_figure", lambda *_: None)


def school_errors(out, *options):
    assert main(["school", "--quick", "--out", str(out), *options]) == 0
    records = json.loads((out / "school-quick.json").read_text())
    return [error for record in records for error in (record["rmse"], *record["validation"])]


@pytest.mark.parametrize(
    "name",
    [name if name == "school" else pytest.param(name, marks=pytest.mark.thorough) for name in ROWS],
)
def test_each_experiment_runs_on_generated_data(name, tmp_path, capsys):
    assert main([name, "--quick", "--repeats", "1", "--out", str(tmp_path)]) == 0
    text = capsys.readouterr().out
    assert text == (tmp_path / f"{name}-quick.md").read_text(encoding="utf-8")
    for part in ("GENERATED DATA", ROWS[name], "worst certified gap", "All converged"):
        assert part in text
    if importlib.util.find_spec("matplotlib"):
        assert (tmp_path / f"{name}-quick.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ROWS)
def test_missing_data_says_where_to_download_it(name, tmp_path, capsys):
    assert main([name, "--data", str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert "Download the data from http" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.thorough
def test_the_seed_decides_the_results(tmp_path, no_figure):
    first = school_errors(tmp_path / "a")
    assert first == school_errors(tmp_path / "b") != school_errors(tmp_path / "a", "--seed", "1")


def test_more_repeats_add_to_the_finished_trials(tmp_path, no_figure):
    school_errors(tmp_path, "--repeats", "1")
    finished = {path: path.read_bytes() for path in (tmp_path / "trials").iterdir()}
    school_errors(tmp_path, "--repeats", "2")
    assert len(list((tmp_path / "trials").iterdir())) == 2 * len(finished)
    assert all(path.read_bytes() == content for path, content in finished.items())


@pytest.mark.thorough
def test_several_processes_give_the_same_results(tmp_path, no_figure):
    alone = school_errors(tmp_path / "a")
    assert school_errors(tmp_path / "b", "--jobs", "2") == pytest.approx(alone)


@pytest.mark.thorough
def test_a_dask_cluster_runs_the_trials_and_gives_the_same_results(tmp_path, no_figure):
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, processes=False, **local) as cluster:
        remote = school_errors(tmp_path / "a", "--scheduler", cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 6
    assert remote == pytest.approx(school_errors(tmp_path / "b"))


def test_a_scheduler_without_dask_names_the_extra(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["school", "--quick", "--out", str(tmp_path), "--scheduler", "unused"]) == 2
    assert "[dask]" in capsys.readouterr().err


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch, capsys):
    def time_out(address):
        raise OSError("timed out")

    monkeypatch.setattr(distributed, "Client", time_out)
    assert main(["school", "--quick", "--out", str(tmp_path), "--scheduler", "unused"]) == 2
    assert "no Dask scheduler answers at 'unused'" in capsys.readouterr().err


def test_an_unconverged_fit_is_reported_even_from_the_cache(
    tmp_path, monkeypatch, capsys, no_figure
):
    command = ["abstracts", "--quick", "--repeats", "1", "--out", str(tmp_path)]
    with monkeypatch.context() as patch:
        patch.setattr(ref, "solve", functools.partial(ref.solve, time_limit=1e-9))
        with pytest.warns(ref.ConvergenceWarning):
            assert main(command) == 3
    capsys.readouterr()
    assert main(command) == 3
    assert "NOT CONVERGED: LabelingProblem" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["school", "--repeats", "11"], "School has 10 standard splits"),
        (["reviews", "--sizes", "41"], "too few for 41 to train on"),
    ],
)
def test_asking_for_more_than_the_data_has_is_refused(command, message, tmp_path, capsys):
    assert main([*command, "--quick", "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


def test_an_out_that_is_a_file_is_refused(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["school", "--quick", "--out", str(tmp_path / "file")]) == 2
    assert "give another --out" in capsys.readouterr().err


@pytest.mark.parametrize("options", [[], ["--quick", "--repeats", "0"], ["--quick", "--seed=-1"]])
def test_bad_options_are_refused(options):
    with pytest.raises(SystemExit, match="2"):
        main(["school", *options])
