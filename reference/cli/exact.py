"""`reference solve --digits` and `--closed-form`."""

import argparse
import sys
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import Any

import numpy as np

from reference import api
from reference.cli import output
from reference.errors import InputError
from reference.saving import save
from reference.saving.proving import prove
from reference.solutions import ClosedForm, Exact, decoding
from reference.solutions.exact import decimal
from reference.training.progress import gap_bar

MAX_LINES = 200  # Of weights or scores. JSON has them all.
MAX_LABELS = 8  # Up to this many, the training rows' scores are given for every label set.


def is_asked(arguments: argparse.Namespace) -> bool:
    """Tell whether the solve is to be exact, and refuse options that do not go with that."""
    if not (arguments.digits or arguments.closed_form):
        return False
    if arguments.route == "both":
        raise InputError("an exact solve sets out from one route; leave out --route both")
    if not arguments.digits and (arguments.proof or arguments.out):
        raise InputError("a closed form is only printed; for --proof or --out, add --digits 50")
    return True


def run(arguments: argparse.Namespace, problem: Any) -> int:
    """Solve exactly, and report."""
    record: dict[str, Any] = {"model": arguments.model.name, "problem": repr(problem)}
    limit, code = {"time_limit": arguments.time_limit}, output.Exit.DONE
    if digits := arguments.digits:
        first = {name: vars(arguments)[name] for name in ("route", "tol", "solver", "form")}
        with gap_bar(f"{digits} digits", 10.0 ** -min(digits, 300)) as bar:
            solution: Any = api.solve(problem, digits=digits, progress=bar, **first, **limit)
        if arguments.proof is not None:
            prove(solution, arguments.proof)
        if arguments.out is not None:
            save(solution, arguments.out)
        converged = solution.exact.reaches(digits)
        code = output.Exit.DONE if converged else output.Exit.UNDECIDED
        record |= {"lower": solution.certificate.lower, "upper": solution.certificate.upper}
        record |= {"converged": converged, "exact": _digits(solution.exact, problem, digits)}
        if not arguments.json:
            _print(record["exact"], problem)
    if arguments.closed_form:
        with gap_bar("closed form", 1e-60) as bar:
            form = api.closed_form(problem, progress=bar, **limit)
        record["closed_form"] = _closed(form, problem)
        if not arguments.json:
            _print(record["closed_form"], problem)
    if arguments.json:
        output.print_json(record)
    return code


def _digits(exact: Exact, problem: Any, digits: int) -> dict[str, Any]:
    """Bounds are rounded outwards, and the rest to the nearest."""
    radius = None if exact.radius is None else f"{decimal(exact.radius, 2, ROUND_CEILING):g}"
    record = {
        "lower": f"{decimal(exact.lower, digits + 3, ROUND_FLOOR):g}",
        "upper": f"{decimal(exact.upper, digits + 3, ROUND_CEILING):g}",
        "digits": min(exact.digits, digits),
        "radius": radius,
        "reason": exact.reason,
    }
    return record | _weights(exact, problem, lambda x: f"{decimal(x, digits):g}")


def _closed(form: ClosedForm, problem: Any) -> dict[str, Any]:
    """Python writes no integer of over 4,300 digits unless it is told to."""
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        record = {"objective": str(form.objective), "unique": form.unique}
        return record | _weights(form, problem, str)
    finally:
        sys.set_int_max_str_digits(limit)


def _weights(result: Exact | ClosedForm, problem: Any, spell: Any) -> dict[str, Any]:
    """Return W with any intercepts and v, or else the scores of the training rows, as text."""
    parts = {"W": result.W, "intercept": result.intercept, "v": result.v}
    if result.space and result.space.n_labels <= MAX_LABELS:
        given = problem.rationals.values if problem.rationals else {}
        parts["scores"] = result.scores(given.get("X", problem.X))
    if result.intercept is not None:
        parts["intercept"] = np.ravel(result.intercept)
    spelled = np.frompyfunc(spell, 1, 1)
    return {k: spelled(np.array(a, object)).tolist() for k, a in parts.items() if a is not None}


def _print(record: dict[str, Any], problem: Any) -> None:
    """Print a line for each figure, and for each entry of an array."""
    lines = []
    for name, value in record.items():
        if value is None:
            continue
        if isinstance(value, bool):
            lines.append((name, "yes" if value else "not shown"))
        elif not isinstance(value, list):
            lines.append((name, value))
        elif np.size(value) > MAX_LINES:
            lines.append((name, f"{np.size(value):,} entries, which --json prints"))
        elif name == "scores":
            sets = [np.flatnonzero(A).tolist() for A in decoding.all_sets(problem.Y.shape[1])]
            lines += [(f"row {i}, labels {sets[k]}", x) for (i, k), x in np.ndenumerate(value)]
        else:
            lines += [(f"{name}{list(at)}", x) for at, x in np.ndenumerate(value)]
    width = max(len(name) for name, _ in lines)
    for name, value in lines:
        print(f"{name:{width}}   {value}")
