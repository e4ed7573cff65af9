"""The mutants themselves are too slow for this suite: `make mutants` runs them."""

import ast
from subprocess import CompletedProcess

import pytest

from mutants.catalogue import MUTANTS
from mutants.run import ROOT, first_failure, plant


def code(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return ast.dump(tree)


def changes_code(original, mutated):
    """Compare the definitions that differ. Two blank lines come before each, and never within."""
    old, new = original.split("\n\n\n"), mutated.split("\n\n\n")
    removed, added = [part for part in old if part not in new], [p for p in new if p not in old]
    return code("\n".join(removed)) != code("\n".join(added))


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda m: f"{m.file}: {m.mistake}")
def test_each_mutant_still_changes_code_and_not_a_docstring(mutant):
    original = (ROOT / "reference" / mutant.file).read_text(encoding="utf-8")
    assert changes_code(original, plant(mutant, ROOT))


@pytest.mark.parametrize(
    ("word", "changes"), [("module", False), ("docstring", False), ("comment", False), ("x", True)]
)
def test_a_change_of_prose_is_no_change_of_code(word, changes):
    source = '"""module"""\n\n\ndef f():\n    """docstring"""\n    return x  # comment\n'
    assert changes_code(source, source.replace(word, "other")) == changes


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
