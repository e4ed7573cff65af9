import dataclasses
import inspect
import os
import subprocess
import sys
import textwrap

import pytest

from proofs import ProofError
from proofs.labeling import constant, dual, measure, ridge, search, space
from proofs.markup import ROOT
from proofs.multitask import dual as tasks_dual
from proofs.multitask import losses, model, routes, shrinkage, trace_norm, training
from reference.certificate.labeling import formulas
from reference.certificate.multitask import losses as multitask_losses
from reference.certificate.multitask import penalty
from reference.dual import fridge
from reference.dual.labeling import kernel
from reference.dual.multitask.penalty import Penalty
from reference.primal import embedding
from reference.primal import weighted as primal_weighted
from reference.primal.solving import mixture
from reference.solutions import decoding, weighted


def test_every_proof_holds_and_every_page_is_current():
    # The pages were written under another hash seed, so this also shows that none depends on it.
    result = subprocess.run(
        [sys.executable, "-m", "proofs", "--check"],
        cwd=ROOT,
        env={**os.environ, "PYTHONHASHSEED": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert f"ok    mml-dual: {dual.weak_duality.title} [all sizes]" in result.stdout


@pytest.mark.parametrize(
    ("claim", "function", "mistake"),
    [
        (measure.harmonic_mean, kernel.dice_weight, lambda s, t: 1 / (s + t)),
        (space.size_vectors, embedding.size_factor, lambda k, s, g: g * (s - k) / (s + k)),
        (space.cosine, kernel.cosine_weight, lambda s, t: 1 / (s * t) ** 0.25),
        (dual.dual_kernel, kernel.pair_kernel, lambda a, b, c, d: a - b - c - d),
        (dual.dual_kernel, kernel.squared_distance, lambda F: 1 - F),
        (dual.weak_duality, formulas.dual_value, lambda total, norm: total - norm),
        (constant.zero_rows, formulas.zero_row_constant, lambda n, L, C, _: C * n * 2**L),
        (search.table, decoding.overlap_weight, lambda s, t, _: 2 / (s + t)),
        (ridge.left_out, fridge.left_out_error, lambda squared, remainder: squared / remainder),
    ],
)
def test_a_mistake_in_shipped_code_fails_its_proof(monkeypatch, claim, function, mistake):
    original = function.__code__
    code = mistake.__code__.replace(
        co_filename=original.co_filename, co_qualname=original.co_qualname
    )
    monkeypatch.setattr(function, "__code__", code)
    with pytest.raises(ProofError, match="not established"):
        _ = dataclasses.replace(claim).checked


@pytest.mark.parametrize(
    ("claim", "function", "right", "wrong"),
    [
        (trace_norm.trace_forms, Penalty.value, "sigma.sum() ** 2", "sigma.sum()"),
        (losses.squared, multitask_losses.squared_conjugate, "g / 4", "g / 2"),
        (shrinkage.conjugate, penalty.quadratic_conjugate, "4 * weight", "2 * weight"),
        (shrinkage.evaluated, penalty.best_level, ".max(", ".min("),
        (shrinkage.evaluated, Penalty.shrink, "2 * self.alpha * k", "self.alpha * k"),
        (tasks_dual.scaling, Penalty.dual_value, "inside * offset", "offset"),
        (tasks_dual.example, penalty.Penalty._conjugate, "u[:1]", "u"),
        (model.evaluated, weighted.gate_and_experts, "gate + logsumexp", "gate - logsumexp"),
        (training.gradients, mixture.mixture_loss, "by_experts += ", "by_experts -= "),
        (routes.evaluated, primal_weighted.joint_loss, "np.repeat(", "np.tile("),
    ],
)
def test_a_slip_in_multi_task_code_fails_its_proof(monkeypatch, claim, function, right, wrong):
    source, original = textwrap.dedent(inspect.getsource(function)), function.__code__
    assert right in source
    names = dict(function.__globals__)
    exec(compile(source.replace(right, wrong), original.co_filename, "exec"), names)
    code = names[function.__name__].__code__.replace(co_qualname=original.co_qualname)
    monkeypatch.setattr(function, "__code__", code)
    with pytest.raises(ProofError, match=r"not established|branches on the sign"):
        _ = dataclasses.replace(claim).checked
