import dataclasses
import importlib
import inspect
import os
import pkgutil
import re
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import proofs
import reference
from proofs import Check, ProofError, pages
from proofs.labeling import dual, measure, ridge, search, space, walk
from proofs.markup import PAGES, ROOT
from proofs.multitask import dual as tasks_dual
from proofs.multitask import losses, model, shrinkage, sparse, trace_norm
from proofs.multitask.evaluated import code_model, code_penalty, routes
from reference.certificate import fridge as ridge_bounds
from reference.certificate.labeling import formulas, listing
from reference.certificate.multitask import losses as multitask_losses
from reference.certificate.multitask import penalties
from reference.dual import fridge
from reference.dual.labeling import kernel
from reference.dual.multitask.penalties import Norm
from reference.primal import embedding
from reference.primal import weighted as primal_weighted
from reference.primal.solving import stage2
from reference.solutions import decoding, weighted

FILES = sorted(PAGES.glob("*.md"))


@pytest.mark.parametrize("page", FILES, ids=lambda page: page.stem)
def test_each_claim_is_labelled_and_each_link_leads_to_its_theorem_or_code(page):
    assert list(pages.faults(page)) == []


def test_each_check_stands_under_a_claim():
    modules = [m.name for m in pkgutil.walk_packages(proofs.__path__, "proofs.")]
    modules = [importlib.import_module(m) for m in modules if not m.endswith("__main__")]
    written = {c for m in modules for c in vars(m).values() if isinstance(c, Check)}
    claims = [claim for page in FILES for claim in pages.claims(page)]
    assert written == {pages.load(address) for c in claims for address in c.checks.values()}


def test_the_index_leads_to_every_page():
    index = (PAGES / "README.md").read_text(encoding="utf-8")
    listed = "".join(re.findall("(?s)<!-- toctree(.*?)-->", index)).split()
    assert sorted([*listed, "README"]) == sorted(page.stem for page in FILES)


@pytest.mark.thorough
def test_every_check_passes_and_every_page_is_current():
    # The pages were written under another hash seed, so this also shows that none depends on it.
    result = subprocess.run(
        [sys.executable, "-m", "proofs", "--check"],
        cwd=ROOT,
        env={**os.environ, "PYTHONHASHSEED": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("check", "function", "right", "wrong"),
    [
        (measure.harmonic_mean, kernel.dice_weight, "return 2 /", "return 1 /"),
        (space.size_vectors, embedding.size_factor, "(s - k + 1)", "(s - k)"),
        (space.cosine, kernel.cosine_weight, "return ", "return 2 * "),
        (space.distance, formulas.cosine_distance_squared, "shared**2", "shared"),
        (dual.dual_kernel, kernel.pair_kernel, "+ F_rivals", "- F_rivals"),
        (dual.weak_duality, formulas.dual_value, "/ 2", "/ 3"),
        (dual.zero_rows, formulas.zero_row_constant, "C * n_zero_rows", "n_zero_rows"),
        (search.table, decoding.score_tables, "s[:, None]", "s[:, None] + 1"),
        (walk.within, listing._spread, "z[n - 1]", "z[n - 2]"),
        (walk.mean, listing._drop, "/ (n - j)", "/ n"),
        (walk.chord, listing.mean_hinge_bound, "spread <= best", "spread <= 2 * best"),
        (walk.chord, listing.mean_hinge_bound, "best * (1 - drop / spread)", "best"),
        (ridge.lower_bound, ridge_bounds.dual_value, "a * (a / b)", "2 * a * (a / b)"),
        (ridge.left_out, fridge.left_out_error, "**2", ""),
        (trace_norm.trace_forms, Norm.value, "sigma.sum() ** 2", "sigma.sum()"),
        (losses.squared_loss, multitask_losses.Squared.conjugate, "g / 4", "g / 2"),
        (shrinkage.conjugate, penalties.Family.conjugate, "u.max(", "(u / 2).max("),
        (shrinkage.level, penalties.best_level, "least / alpha", "alpha / least"),
        (code_penalty.evaluated, Norm.shrink, "2 * self.alpha * k", "self.alpha * k"),
        (code_penalty.evaluated, Norm.dual_value, "self.beta / m.max() * offset", "offset"),
        (tasks_dual.example, penalties.Family.conjugate, "u.max(keepdims=True)", "u"),
        (sparse.one_row, penalties.beyond, "sizes - level", "sizes - 2 * level"),
        (sparse.proximal, penalties.Family.prox, "step / 2", "step"),
        (model.joint, weighted.probabilities, "gate + logsumexp", "gate - logsumexp"),
        (code_model.gradients, stage2.mixture_loss, "G += ", "G -= "),
        (
            routes.objectives,
            primal_weighted.joint,
            "np.repeat(descent(parent)[:T], K, axis=0)",
            "np.tile(descent(parent)[:T], (K, 1))",
        ),
    ],
)
def test_a_slip_in_shipped_code_fails_its_check(monkeypatch, check, function, right, wrong):
    function = getattr(function, "py_func", function)
    source, original = textwrap.dedent(inspect.getsource(function)), function.__code__
    source = source[source.index("def ") :]
    assert right in source
    names = dict(function.__globals__)
    exec(compile(source.replace(right, wrong), original.co_filename, "exec"), names)
    code = names[function.__name__].__code__.replace(co_qualname=original.co_qualname)
    monkeypatch.setattr(function, "__code__", code)
    with pytest.raises(ProofError, match="not established"):
        _ = dataclasses.replace(check).passed


@pytest.mark.thorough
def test_mml_can_miss_the_best_f_when_each_document_determines_its_labels():
    X, Y = np.array([[1], [1.1]]), np.eye(2, dtype=bool)
    predicted = reference.solve(reference.LabelingProblem(X, Y)).predict(X)
    assert reference.f_measure(Y, predicted) == 1 / 2 < reference.f_measure(Y, np.ones((2, 2)))
