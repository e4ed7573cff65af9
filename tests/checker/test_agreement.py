"""The checker that is proved in Coq gives each file the exit code that verifier.py gives it.

`make checker` builds it. REFERENCE_SEEDS=500 compares the two on 2,000 generated proofs.
"""

import gzip
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from reference import verifier
from tests.checker import forging

ROOT = Path(__file__).parents[2]
CHECKER = ROOT / "build" / "checker"
VALID = sorted(ROOT.glob("tests/verifier/version?/*.json"))
INVALID = sorted(ROOT.glob("tests/verifier/invalid/*.json"))

pytestmark = pytest.mark.skipif(not CHECKER.exists(), reason="`make checker` has not been run")


def run(*arguments):
    done = subprocess.run([CHECKER, *arguments], capture_output=True, text=True, timeout=120)
    assert not (arguments and done.stderr)  # A crash would exit with 2 too.
    return done.returncode, done.stdout


def codes(proof, path):
    """Return the exit codes of the checker and of the verifier."""
    path.write_text(json.dumps(proof))
    return run(path)[0], verifier.main([str(path)])


def stored(name):
    return verifier.load(str(next(path for path in VALID if path.stem == name)))


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.stem)
def test_stored_proofs_are_accepted(path):
    assert run(path) == (0, "ACCEPTED\n")


@pytest.mark.parametrize("path", INVALID, ids=lambda path: path.stem)
def test_an_invalid_proof_is_refused_as_the_verifier_refuses_it(path):
    code, printed = run(path)
    assert code == verifier.main([str(path)]) != 0
    # That file is also cut short, which is what Yojson meets first.
    assert printed.endswith(f"(rule: {path.stem.replace('nesting', 'json')})\n")


def test_a_gzipped_proof_is_read_and_a_broken_or_missing_file_is_not(tmp_path):
    path, packed = tmp_path / "a proof.json.gz", gzip.compress(VALID[0].read_bytes())
    assert run(path)[0] == run(tmp_path)[0] == run()[0] == 2
    for content, code in [(packed, 0), (packed[:-20], 2), (VALID[0].read_bytes(), 2), (b"", 2)]:
        path.write_bytes(content)
        assert run(path)[0] == code


def test_the_digest_spells_floats_and_text_as_python_does(tmp_path):
    rng, proof = np.random.default_rng(0), stored("intercept")
    floats = [2.0**e for e in range(-1074, 1024)] + [10.0**e for e in range(-25, 25)] + [0.0, -0.0]
    floats += (rng.normal(size=2000) * 10.0 ** rng.integers(-20, 20, 2000)).tolist()
    problem = proof["problem"]
    problem["X"][0][1] = [[1, *floats, *(-x for x in floats)]]  # An entry whose sum is 1.
    problem["tasks"] = ['é"\\/\b\f\n\r\t\x00\x7f語\U0001f600'] * 2
    proof["digest"] = verifier.digest(problem)
    assert codes(proof, tmp_path / "proof.json") == (0, 0)


@pytest.mark.parametrize(
    ("text", "code"),
    [("6", 0), ("12/2", 0), ("006/001", 0), ("0.6e+1", 0), ("600e-2", 0), ("5.99", 1), ("-6", 1)]
    + [(text, 2) for text in ["", "6/0", "6.", "+6", "6\n", "6E0", "0x6", "1_0", "1e308", "inf"]],
)
def test_text_is_read_as_the_same_number(text, code, tmp_path):
    assert codes(stored("intercept") | {"upper": text}, tmp_path / "proof.json") == (code, code)


@pytest.mark.parametrize(
    ("rows", "code"),
    [
        ([0, 1, 0, 1, 2], 0),
        ([0, 1, 1, 0, 2], 1),
        ([0, 1, 0, 1, 3], 2),
        ([0, 1, 0, 1], 2),
        ([], 2),
        (0, 2),
    ],
)
def test_shared_rows_are_read_alike(rows, code, tmp_path):
    proof = stored("rows")
    proof["problem"]["rows"] = rows
    proof["digest"] = verifier.digest(proof["problem"])
    assert codes(proof, tmp_path / "proof.json") == (code, code)


def test_a_probability_next_to_1_does_not_swamp_a_tiny_lower_bound(tmp_path):
    """With p = 1e-300 / 3 the dual value is about -3 p ln p, which is 6.9e-298."""
    proof = stored("hinge") | {"lower": 6.8e-298, "upper": 9}
    proof["problem"] |= {"loss": "logistic", "loss_scale": 3}
    proof["witness"]["dual"]["G"] = [[-1e-300], [0]]
    proof["digest"] = verifier.digest(proof["problem"])
    assert codes(proof, tmp_path / "proof.json") == (0, 0)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(int(os.environ.get("REFERENCE_SEEDS", "28"))))
def test_generated_proofs_and_damaged_copies_get_the_same_verdict(seed, tmp_path, record_property):
    path, rng = tmp_path / "proof.json", np.random.default_rng([1, seed])
    for proof in forging.valid_proofs(seed, path):
        assert codes(proof, path) == (0, 0)
        damaged = forging.damaged(rng, proof)
        ours, theirs = codes(damaged, path)
        record_property("damaged", (ours, theirs))
        if (ours, theirs) == (0, 1):  # The checker's intervals are narrower, so narrow the others.
            theirs = codes(damaged | {"digits": 200}, path)[1]
        assert ours == theirs
