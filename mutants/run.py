"""Run each mutant's check in a copy of the project, and fail unless every one is caught."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from joblib import Parallel, delayed

from mutants.catalogue import MUTANTS, Check, Mutant

ROOT = Path(__file__).parent.parent
FOLDERS = "reference", "proofs", "tests", "docs"
FAILED = 1  # What pytest and the proofs return when they run and find a fault.
TIME_LIMIT = 900


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0 if every check passes on the true source and fails on each of its mutants."""
    parser = argparse.ArgumentParser(prog="python -m mutants", description=__doc__)
    parser.add_argument("words", nargs="*", help="keep mutants whose file or mistake holds one")
    parser.add_argument("--jobs", type=int, default=-1, help="default: one for each core")
    arguments = parser.parse_args(argv)
    words = arguments.words or [""]
    chosen = [m for m in MUTANTS if any(word in f"{m.file} {m.mistake}" for word in words)]
    if not chosen:
        parser.error(f"no mutant's file or mistake holds {' or '.join(words)}")
    parallel = Parallel(arguments.jobs, prefer="threads", return_as="generator")

    checks = _baselines(chosen)
    for check, run in zip(checks, list(parallel(delayed(_run)(c) for c in checks)), strict=True):
        if run.returncode:
            print(f"{run.stdout}\n`{' '.join(check)}` fails with no mutant, so it shows nothing.")
            return 1

    caught = 0
    for mutant, run in zip(
        chosen, parallel(delayed(_run)(m.check, m) for m in chosen), strict=True
    ):
        witness = first_failure(run)
        caught += bool(witness)
        outcome = "caught" if witness else "MISSED"
        print(f"{outcome}  {mutant.file}: {mutant.mistake}\n        {witness}", flush=True)
    print(f"{caught} of {len(chosen)} mutants are caught.")
    return int(caught < len(chosen))


def _baselines(mutants: Sequence[Mutant]) -> list[Check]:
    """Return the checks to run on the true source. One run covers all the claims."""
    checks = sorted({mutant.check for mutant in mutants})
    claims = [check[-1] for check in checks if check[0] == "proofs"]
    tests = [check for check in checks if check[0] != "proofs"]
    return [*tests, ("proofs", "--check", *claims)] if claims else tests


def plant(mutant: Mutant, root: Path) -> str:
    """Return the source of the mutant's file, with the mistake in it."""
    source = (root / "reference" / mutant.file).read_text(encoding="utf-8")
    if source.count(mutant.right) != 1:
        raise ValueError(f"{mutant.file} must hold {mutant.right!r} exactly once")
    return source.replace(mutant.right, mutant.wrong)


def first_failure(run: subprocess.CompletedProcess[str]) -> str:
    """Name the test or claim that failed. A crash or a time-out catches nothing, and gives ""."""
    failures = (line for line in run.stdout.splitlines() if line.startswith("FAIL"))
    return next(failures, "") if run.returncode == FAILED else ""


def _run(check: Check, mutant: Mutant | None = None) -> subprocess.CompletedProcess[str]:
    """Run a check in a fresh copy, where nothing compiled from other source can be loaded."""
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name)
        shutil.copy(ROOT / "pyproject.toml", copy)
        for folder in FOLDERS:
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pyc*"))
        if mutant:
            (copy / "reference" / mutant.file).write_text(plant(mutant, copy), encoding="utf-8")
        command = [sys.executable, "-m", *check]
        try:
            return subprocess.run(
                command,
                cwd=copy,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "NUMBA_CACHE_DIR": name},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=TIME_LIMIT,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, -1, f"No answer in {TIME_LIMIT} s.")
