import numpy as np
import scipy.sparse as sp

from experiments.__main__ import main
from experiments.benchmark import scales


def test_a_seed_and_a_scale_fix_the_problem():
    first, again, other = (scales.problem(seed, "extreme") for seed in (4, 4, 12))
    assert (sp.csr_array(first.X) != sp.csr_array(again.X)).nnz == 0
    assert repr(first) == repr(again) != repr(other)


def test_the_generator_reaches_every_model_loss_penalty_and_option():
    text = " ".join(repr(scales.problem(seed, "raw")) for seed in range(200))
    words = "cosine neighbors FSpaceRidge squared' logistic hinge multinomial trace_squared= trace="
    words += " task_mean intercept mtfl mtrl stl nested joint refine=True"
    assert [word for word in words.split() if word not in text] == []


def test_extreme_tables_span_the_stated_range():
    sizes = [abs(sp.csr_array(scales.problem(seed, "extreme").X)).max(axis=0) for seed in range(99)]
    sizes = np.concatenate([size.data for size in sizes])
    assert sizes.min() < 1e-6
    assert sizes.max() > 1.7e9


def test_a_slow_or_unfinished_solve_is_a_shortfall():
    assert not scales.Outcome(1e-10, None, 1).short_of(1e-9)
    assert scales.Outcome(1e-8, None, 1).short_of(1e-9)
    assert scales.Outcome(np.nan, None, 1).short_of(1e-9)
    assert scales.Outcome(1e-10, None, 3).short_of(1e-9)


def test_the_command_counts_each_models_problems(capsys):
    assert main(["scales", "--scales", "unit", "--models", "fridge", "--count", "16"]) == 0
    assert "| unit | fridge | 2 | 0 | 0 |" in capsys.readouterr().out


def test_many_tasks_are_timed_at_fixed_and_at_growing_rows(capsys):
    assert main(["many-tasks", "--tasks", "2", "3"]) == 0
    rows = [line.split(" | ")[:2] for line in capsys.readouterr().out.splitlines()[4:]]
    assert rows == [["| 8", "2"], ["| 12", "2"], ["| 12", "3"]]
