"""The mutants themselves are too slow for this suite: `make mutants` runs them."""

import ast
from functools import cache
from subprocess import CompletedProcess

import pytest

from mutants.catalogue import MUTANTS
from mutants.run import ROOT, first_failure, plant


@cache
def code(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return ast.dump(tree)


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda m: f"{m.file}: {m.mistake}")
def test_each_mutant_still_changes_code_and_not_a_docstring(mutant):
    original = (ROOT / "reference" / mutant.file).read_text(encoding="utf-8")
    assert code(plant(mutant, ROOT)) != code(original)


@pytest.mark.parametrize(
    ("code", "output", "witness"),
    [
        (1, "ok    a\nFAIL  b\nFAIL  c", "FAIL  b"),
        (0, "3 passed", ""),
        (1, "ImportError", ""),
        (-11, "FAILED x", ""),
    ],
)
def test_only_a_failed_test_or_claim_catches_a_mutant(code, output, witness):
    assert first_failure(CompletedProcess([], code, output)) == witness
