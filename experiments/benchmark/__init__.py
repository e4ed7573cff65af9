"""Measure speed and memory: side by side with other solvers, and as the problems grow."""

import argparse
import contextlib
from pathlib import Path
from typing import Any

from experiments import synthetic
from experiments.benchmark import lasso, memory, methods, proving, races, scales, scaling


def register(commands: Any) -> None:
    """Add the commands."""
    scales.register(commands)
    lasso.register(commands)
    memory.register(commands)
    summary = "time the dual route beside other solvers"
    parser = _parser(commands, "benchmark", summary, races.report)
    parser.add_argument("--only", nargs="+", choices=races.RACES, default=list(races.RACES))
    _parser(commands, "methods", "solve with and without each fast method", methods.report)
    _parser(commands, "proofs", "time the verifier on full-sized proofs", proving.report)
    summary = "plot time and memory over a tenfold range of each size"
    parser = _parser(commands, "scaling", summary, scaling.report)
    parser.add_argument("--out", type=Path, default=Path("build/experiments"), metavar="DIR")


def _parser(commands: Any, name: str, summary: str, report: Any) -> argparse.ArgumentParser:
    def run(arguments: argparse.Namespace) -> None:
        quick = arguments.quick
        with synthetic.folder() if quick else contextlib.nullcontext(arguments.data) as root:
            print("GENERATED DATA, whose figures mean nothing.\n" * quick + report(root, arguments))

    parser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, metavar="DIR", help="the folder of data sets")
    source.add_argument("--quick", action="store_true", help="run on small generated data")
    return parser
