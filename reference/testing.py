"""`check_solver`: test your own solver against certified optima, from any test framework."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from reference.errors import Error, InputError
from reference.problems import checks
from reference.validate.results.presets import REQUIRED
from reference.validate.vectors import answers, cases, generated
from reference.validate.vectors.cases import Allowed, Case
from reference.validate.verdict import Verdict

__all__ = ["SolverFailure", "check_solver"]

_SPACE = ("label_sets", "embedding")
_FURTHER = 5  # After a vague diagnosis, this many of the largest problems are tried too.


class SolverFailure(Error, AssertionError):
    """A solver did not pass. The message holds the problem in full, and the diagnosis.

    Attributes
    ----------
    id : str
    problem : a problem
    verdict : Verdict or None
        None if the solver raised an exception, or returned something that is not an answer.
    """

    id: str
    problem: Any
    verdict: Verdict | None


def check_solver(
    fit: Callable[..., Any], model: str, *, tol: float = 1e-6, seed: int = 0, **settings: Any
) -> list[str]:
    """Run `fit` on the conformance vectors and on generated problems, the smallest first.

    Parameters
    ----------
    fit : callable
        `fit(X, y, tasks, ...)`, or `fit(X, Y, ...)` for "mml" and "fridge". Tasks are 0 to T - 1,
        two classes are -1 and +1, and a softmax's classes are 0 to K - 1. The model's parameters
        come by name, as do `label_sets` and `embedding`. A parameter that `fit` does not take
        stays at its default. A function of one argument gets the problem object instead.
        It returns W, or (W, intercept), or MML's alpha, or a dict of arguments for `check`.
    model : str
        A preset of `reference check`, such as "mtfl", "mml" or "malsar.Least_Trace".
    tol : float
        The largest suboptimality that passes.
    seed : int
        For the generated problems.
    **settings
        A value, or a list of values, that a parameter is kept to: `loss="logistic"`.

    Returns
    -------
    list of str
        The ids of the problems, all of which passed.

    Raises
    ------
    SolverFailure
        An `AssertionError`, for the smallest problem that is not shown to pass.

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
    names = _names(fit, model)
    allowed = _allowed(model, names, settings)
    chosen = [*cases.select([model], allowed), *generated.generate(model, allowed, seed)]
    chosen.sort(key=lambda case: case.size)
    problems = [case.problem for case in chosen]  # Bad settings are not the solver's failure.

    for passed, (case, problem) in enumerate(zip(chosen, problems, strict=True)):
        outcome = _attempt(fit, names, case, tol)
        if isinstance(outcome, Verdict) and outcome.status == "pass":
            continue
        verdict, error = (outcome, None) if isinstance(outcome, Verdict) else (None, outcome)
        lines = [
            f"The solver passed {passed} of {len(chosen)} problems, the smallest first, but not "
            f"{case.id}.",
            case.record["comment"],
            f"{type(error).__name__}: {error}" if verdict is None else str(verdict),
        ]
        if verdict is not None and _is_vague(verdict):
            for larger in reversed(chosen[passed + 1 :][-_FURTHER:]):
                other = _attempt(fit, names, larger, tol)
                if isinstance(other, Verdict) and other.status == "fail" and not _is_vague(other):
                    lines.append(f"A larger problem, {larger.id}, says more: {other.diagnosis[0]}")
                    break
        lines.append(cases.as_json({key: case.record[key] for key in ("parameters", *case.data())}))
        failure = SolverFailure("\n".join(lines))
        failure.id, failure.problem, failure.verdict = case.id, problem, verdict
        raise failure from error
    return [case.id for case in chosen]


def _attempt(fit: Any, names: list[str] | None, case: Case, tol: float) -> Verdict | Exception:
    """Return the verdict on the solver's answer, or the reason why there is none."""
    offered = case.parameters | case.space()
    try:
        if names is None:
            answer = fit(case.problem)
        else:
            answer = fit(*case.data().values(), **{name: offered[name] for name in names})
    except Exception as error:
        return error
    try:
        return answers.judge(case, _parts(answer), tol)
    except InputError as error:
        return error


def _is_vague(verdict: Verdict) -> bool:
    """On the very smallest problems, many mistakes come to a wrong weight or to W = 0."""
    return verdict.causes[:1] in (("weight",), ("zero",))


def _names(fit: Any, model: str) -> list[str] | None:
    """Return what `fit` takes by name after the data, or None if it takes a problem."""
    preset = cases.preset_of(model)
    if not callable(fit):
        raise InputError(f"fit is a {type(fit).__name__}; give the function that solves a problem")
    signature = inspect.signature(fit)
    arguments = list(signature.parameters.values())
    needed = [a for a in arguments if a.default is a.empty]
    if len(needed) == 1 and needed[0].kind not in (needed[0].VAR_POSITIONAL, needed[0].VAR_KEYWORD):
        return None
    data, space = (("X", "Y"), _SPACE) if "Y" in preset.variables else (("X", "y", "tasks"), ())
    takes_any = any(a.kind is a.VAR_KEYWORD for a in arguments)
    names = [name for name in preset.parameters if takes_any or name in signature.parameters]
    names += [name for name in space if name in signature.parameters]
    try:
        signature.bind(*data, **dict.fromkeys(names))
    except TypeError as error:
        raise InputError(
            f"fit cannot be called for {model} ({error}); it should take {', '.join(data)}, then "
            f"any of {', '.join([*preset.parameters, *space])} under those names"
        ) from error
    return names


def _allowed(model: str, names: list[str] | None, settings: dict[str, Any]) -> Allowed:
    allowed = {k: list(v) if isinstance(v, list | tuple) else [v] for k, v in settings.items()}
    for name, default in cases.preset_of(model).parameters.items():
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


def _parts(answer: Any) -> dict[str, Any]:
    """Return the arguments of `check` that a solver's result stands for."""
    if isinstance(answer, tuple) and len(answer) == 2:
        return {"W": answer[0], "intercept": answer[1]}
    if not isinstance(answer, Mapping):
        return {"W": answer}
    if not any(isinstance(key, str) for key in answer):
        return {"alpha": answer}
    known = (*answers.PARTS, "D", "Omega", "objective", "predictions", "probabilities")
    parts = {name: part for name, part in answer.items() if part is not None}
    if not parts.keys() <= set(known) or not parts.keys() & {"W", "alpha"}:
        raise InputError(
            f"the answer has the keys {list(parts)}; give W or alpha, and no key but "
            f"{', '.join(known)}"
        )
    return parts
