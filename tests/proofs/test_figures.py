"""The data behind each figure bear out its caption."""

import re

import numpy as np
import pytest
from scipy.special import softmax

import reference as ref
from proofs.markup import PAGES

pytest.importorskip("matplotlib")

from proofs.figures import __main__ as command
from proofs.figures import bounds, covariance, gates, shrinkage, space
from proofs.figures.tasks import related_tasks


def test_the_plane_of_f_space_keeps_distances_and_margins():
    corners, documents, truths, solution = space.compute()
    F = np.array([[1, 0, 2 / 3], [0, 1, 2 / 3], [2 / 3, 2 / 3, 1]])
    distances = np.sqrt(2 * (1 - F))
    assert np.linalg.norm(corners[:, None] - corners, axis=2) == pytest.approx(distances)
    scores = solution.scores(solution.problem.X, space.SETS)
    for k in range(3):
        rivals = np.arange(3) != k
        margins = ((scores[:, [k]] - scores[:, rivals]) / distances[k, rivals]).min(axis=1)
        assert space.least_margins(documents, corners, k) == pytest.approx(margins)
        assert margins[truths == k].min() == pytest.approx(1, abs=1e-4)
    assert (len(documents), solution.problem.C) == (24, 100)


def test_the_bounds_close_on_the_optimum_from_both_sides():
    lower, upper, optimum = bounds.compute()
    y = related_tasks()[1]
    assert (lower[0], upper[0]) == (0, pytest.approx(y @ y))
    assert lower.max() < optimum < upper.min()
    assert (np.diff(upper - lower) < 0).all()
    assert 100 * (upper[-1] - optimum) < upper[-1] - lower[-1] < 1e-3 * optimum


def test_mtfl_lowers_the_rank_one_step_at_a_time_and_stl_never_does():
    lams, mtfl, stl = shrinkage.compute()
    ranks = (mtfl > 1e-6).sum(axis=1)
    assert (np.diff(ranks) <= 0).all()
    assert (ranks[0], ranks[-1], 2 in ranks) == (6, 1, True)
    assert stl.min() > 0.01
    X, y, tasks = related_tasks()
    blocks = [(X[tasks == t], y[tasks == t]) for t in range(6)]
    W = [np.linalg.solve(A.T @ A + lams[20] * np.eye(8), A.T @ b) for A, b in blocks]
    assert stl[20] == pytest.approx(np.linalg.svd(W, compute_uv=False), abs=1e-4)


def test_one_w_gives_two_gates_and_opposite_predictions():
    nested, joint = gates.compute().values()
    np.testing.assert_allclose(nested.W, joint.W)
    assert nested.experts == pytest.approx(joint.experts)
    Z = np.column_stack([gates.GRID, np.ones(len(gates.GRID))]) @ nested.W
    gate, experts = Z[:, :2, None], Z[:, 2:].reshape(-1, 2, 2)
    printed = [softmax(gate, 1) * softmax(experts, 2), softmax(gate + experts, (1, 2))]
    for curves, pairs in zip([nested, joint], printed, strict=True):
        assert curves.gate == pytest.approx(pairs[:, 0].sum(axis=1))
        assert curves.prediction == pytest.approx(pairs[:, :, 1].sum(axis=1))
    right = gates.GRID > 2
    assert nested.gate[right].max() < 0.5 < min(joint.gate.min(), nested.gate[0])
    assert nested.prediction[right].max() < 0.5 < joint.prediction[right].min()


@pytest.mark.thorough
def test_the_fields_of_landmine_form_two_groups(shared):
    solution, correlation = covariance.compute(shared / covariance.FILE)
    assert ref.certify(solution.problem, solution).gap < 1e-8
    assert (solution.W.shape, solution.problem.trace_squared) == ((9, 29), 0.3)
    assert (np.linalg.eigvalsh(solution.Omega) > 1e-6).sum() == 5
    np.fill_diagonal(correlation, np.nan)
    first, second = np.nanmean(correlation[:15, :15]), np.nanmean(correlation[15:, 15:])
    assert first > second > 0.5 > 0.1 > abs(correlation[:15, 15:].mean())


def test_every_figure_is_small_and_is_shown_with_alt_text_and_a_caption():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES.glob("*.md"))
    shown = re.findall(r"!\[[^\]]{40,}\]\(figures/(.*)\.png\)\n\n\*\*Figure\.\*\* \w", text)
    files = list((PAGES / "figures").iterdir())
    assert sorted(shown) == sorted(f.stem for f in files) == sorted([*command.INVENTED, "landmine"])
    assert max(f.stat().st_size for f in files) < 50_000


@pytest.mark.thorough
def test_without_the_data_the_command_draws_the_rest_and_says_so(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("REFERENCE_SHARED", raising=False)
    command.main([], tmp_path)
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted(command.INVENTED)
    assert "landmine.png was not drawn" in capsys.readouterr().err
