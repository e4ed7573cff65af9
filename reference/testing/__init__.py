"""`check_solver`: test your own solver against certified optima, from any test framework."""

import fnmatch
from collections.abc import Callable, Iterable
from typing import Any

from reference.errors import InputError
from reference.problems import checks
from reference.testing import failures
from reference.testing.failures import SolverFailure
from reference.testing.solver import Solver
from reference.validate.results.presets import REQUIRED, usual_name
from reference.validate.vectors import cases, generated
from reference.validate.vectors.cases import Allowed, Case

__all__ = ["SolverFailure", "check_solver"]


def check_solver(
    fit: Callable[..., Any],
    model: str,
    *,
    tol: float = 1e-6,
    seed: int = 0,
    skip: str | Iterable[str] = (),
    fail_fast: bool = True,
    **settings: Any,
) -> list[str]:
    """Run `fit` on the conformance vectors and on generated problems, the smallest first.

    The last few, whose ids start "generated-many-", are past the sizes at which solvers often
    have a hidden limit. After a failure, `fit` is called again to find what triggers it.

    Parameters
    ----------
    fit : callable
        `fit(X, y, tasks, ...)`, or `fit(X, Y, ...)` for "mml" and "fridge". Tasks are 0 to T - 1,
        two classes are -1 and +1, and a softmax's classes are 0 to K - 1. The model's parameters
        come by name, as do `label_sets` and `embedding`. A parameter that `fit` does not take
        stays at its default. The losses are squared, logistic, hinge and multinomial, unless
        `loss=` or the preset names others. A function of one argument gets the problem instead.
        It returns W, or (W, intercept), or MML's alpha, or a dict of arguments for `check`.
    model : str
        A preset of `reference check`, such as "mtfl", "mml" or "malsar.Least_Trace". Only a name
        that ends in ".weights" gives `fit` a `sample_weight`, only "wmtl.tree" a dict `parents`,
        and only "multitask.shared" has shared weights, which the W that is returned includes.
        "multitask.graph" gives it `edges`, "multitask.bounds" `bounds`, "malsar.Least_SRMTL" `R`,
        and RMTL's ".graph" presets `G`. These and "multitask.unpenalized" have vectors only.
    tol : float
        The largest suboptimality that passes.
    seed : int
        For the generated problems.
    skip : str or list of str
        The ids of problems to leave out. `*` matches anything: `skip="generated-many-*"`.
    fail_fast : bool
        Whether to stop at the first failure. Otherwise the exception lists them all.
    **settings
        A value, or a list of values, that a parameter is kept to: `loss="logistic"`.

    Returns
    -------
    list of str
        The ids of the problems, all of which passed.

    Raises
    ------
    SolverFailure
        An `AssertionError`, for the first problem that is not shown to pass.

    Examples
    --------
    >>> import numpy as np
    >>> def ridge(X, y, tasks, lam):
    ...     parts = [(X[tasks == t], y[tasks == t]) for t in np.unique(tasks)]
    ...     penalty = lam * np.eye(X.shape[1])
    ...     return np.transpose([np.linalg.solve(A.T @ A + penalty, A.T @ b) for A, b in parts])
    >>> check_solver(ridge, "stl")[0]
    'stl-001'
    """
    __tracebackhide__ = True  # pytest then shows the caller's line, not this function.
    tol = checks.number(tol, "tol")
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"seed is {seed!r}; give a whole number from 0")
    if not isinstance(fail_fast, bool):
        raise InputError(f"fail_fast is {fail_fast!r}; give True or False")
    model = usual_name(model)
    solver = Solver(fit, model, tol)
    chosen = _chosen(model, _allowed(model, solver.names, settings), seed, skip)
    trials = []
    for case in chosen:
        trials.append(solver.attempt(case))
        if fail_fast and not trials[-1].verdict:
            break
    if all(trial.verdict for trial in trials):
        return [case.id for case in chosen]
    raise failures.report(solver, trials, untried=chosen[len(trials) :])


def _chosen(model: str, allowed: Allowed, seed: int, skip: Any) -> list[Case]:
    """Return the small problems and then the large, each in order of size, less those skipped."""
    chosen = [*cases.select([model], allowed), *generated.generate(model, allowed, seed)]
    for case in chosen:
        _ = case.problem  # Bad settings raise here, and are not the solver's failure.
    ids = [*(case.id for case in cases.select([model], {})), *generated.shapes(model)]
    for pattern in skip if isinstance(skip, Iterable) and not isinstance(skip, str) else [skip]:
        if not isinstance(pattern, str) or not (matches := fnmatch.filter(ids, pattern)):
            raise InputError(f"skip has {pattern!r}, which is no id; choose from {', '.join(ids)}")
        chosen = [case for case in chosen if case.id not in matches]
    if not chosen:
        raise InputError("skip and the settings leave no problem to test; rule out fewer")
    return sorted(chosen, key=lambda case: (generated.is_large(case.id), case.size))


def _allowed(model: str, names: list[str] | None, settings: dict[str, Any]) -> Allowed:
    allowed = {k: list(v) if isinstance(v, list | tuple) else [v] for k, v in settings.items()}
    for name, default in cases.parameters_of(model).items():
        if names is None or name in names:
            continue
        values = allowed.setdefault(name, [default])
        if len(values) > 1 or REQUIRED in values:
            raise InputError(f"fit does not take {name}; add it, or fix one value with {name}=")
    if empty := [name for name, values in allowed.items() if not values]:
        raise InputError(f"{empty[0]} is an empty list; give at least one value")
    if any(allowed.get("refine", ())):
        raise InputError("stage 2 of wMTL is not convex, so no answer can pass; test stage 1")
    return allowed
