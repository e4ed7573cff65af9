"""Time a lone copy of the verifier on proofs of full-sized problems, beside solving them."""

import argparse
import gzip
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

import reference as ref
from experiments import datasets, reporting
from experiments.benchmark import work
from experiments.benchmark.races import processor_seconds
from reference import verifier

TOL = 1e-8


def report(root: Path, _: argparse.Namespace) -> str:
    """Solve, prove and verify each problem, and return the table."""
    work.compile_mml()
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        rows = [[title, *_row(problem, Path(folder))] for title, problem in _problems(root)]
    header = ["Work", "Gap", "Solve", "Prove", "Verify", "File", "Gzipped"]
    return reporting.table("Processor times of one run, on one thread.", header, rows)


def _problems(root: Path) -> Iterator[tuple[str, Any]]:
    pages, school = work.pages(root, 250, name="Science"), datasets.school(root)
    yield "MML, 250 pages, 40 labels", ref.LabelingProblem(pages.X, pages.Y)
    yeast = datasets.mulan(root, "yeast").unit_rows()
    yield "MML, yeast", ref.LabelingProblem(yeast.X, yeast.Y)
    yield "MTFL, School", ref.MultiTaskProblem.mtfl(school.X, school.y, school.tasks, 1)
    reviews = work.reviews(root)
    given = reviews.X, reviews.y, reviews.tasks, work.REVIEWS_LAMBDA
    yield "MTFL, 6,000 reviews", ref.MultiTaskProblem.mtfl(*given, loss="logistic")
    yield "wMTL stage 1, 6,000 reviews", ref.WeightedMultiTaskProblem(*given)


def _row(problem: Any, folder: Path) -> list[str]:
    proof, times = folder / "proof.json.gz", [processor_seconds()]
    solution = ref.solve(problem, tol=TOL)
    times.append(processor_seconds())
    ref.prove(solution, proof)
    times.append(processor_seconds())
    command = [sys.executable, "-I", "-S", shutil.copy(verifier.__file__, folder), proof]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)  # It exits with 0 to accept.
    times.append(processor_seconds())
    packed = proof.read_bytes()
    sizes = (f"{len(content) / 1e6:.3g} MB" for content in (gzip.decompress(packed), packed))
    seconds = (f"{end - start:.2g} s" for start, end in pairwise(times))
    return [f"{solution.certificate.gap:.0e}", *seconds, *sizes]
