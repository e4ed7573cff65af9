"""The user's function: how to call it, and how to read and judge what it returns."""

import inspect
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems.terms import LOSS_PARAMETERS
from reference.validate.runs import parts_of
from reference.validate.vectors import answers, cases
from reference.validate.vectors.cases import Case
from reference.validate.verdict import Verdict

_SPACE = ("label_sets", "embedding")


@dataclass(frozen=True)
class Trial:
    """One call of a solver: its answer, and a verdict or else the reason why there is none."""

    case: Case
    answer: dict[str, Any]
    verdict: Verdict | None = None
    error: Exception | None = None

    @property
    def passed(self) -> bool:
        """Whether the answer's objective is shown to be within the tolerance of the optimum."""
        return bool(self.verdict and self.verdict.covers == "objective")

    @property
    def manner(self) -> object:
        """How it ended. Trials that end in different ways are not taken for the same fault."""
        if self.verdict is None:
            return type(self.error)
        return self.verdict.status, math.isfinite(self.verdict.suboptimality)


class Solver:
    """A function for one model, and the tolerance that it is held to."""

    def __init__(self, fit: Any, model: str, tol: float) -> None:
        self._fit, self._tol = fit, tol
        self.names = _names(fit, model)
        needed = [n for n, a in inspect.signature(fit).parameters.items() if a.default is a.empty]
        self._defaults = {n: value for n, value in LOSS_PARAMETERS.items() if n in needed}

    def attempt(self, case: Case) -> Trial:
        """Call the function and judge its answer, with no diagnosis."""
        try:
            answer = _parts(self._call(case))
        except Exception as error:
            return Trial(case, {}, error=error)
        try:
            return Trial(case, answer, self._judge(case, answer, diagnose=False))
        except InputError as error:
            return Trial(case, answer, error=error)

    def diagnosed(self, trial: Trial) -> Trial:
        """Return the trial with a diagnosis in its verdict."""
        if trial.verdict is None:
            return trial
        return replace(trial, verdict=self._judge(trial.case, trial.answer, diagnose=True))

    def _call(self, case: Case) -> Any:
        if self.names is None:
            return self._fit(case.problem)
        offered = self._defaults | case.parameters | case.space()
        return case.call(self._fit, **{n: offered[n] for n in self.names if n in offered})

    def _judge(self, case: Case, answer: dict[str, Any], *, diagnose: bool) -> Verdict:
        """If α's columns do not show their order, it is that of the sets that `fit` was given."""
        try:
            return answers.judge(case, answer, self._tol, diagnose=diagnose)
        except InputError:
            if "label_sets" not in (self.names or ()) or np.ndim(answer.get("alpha", 0)) != 2:
                raise
        given = {"label_sets": case.space()["label_sets"]}
        return answers.judge(case, given | answer, self._tol, diagnose=diagnose)


def _names(fit: Any, model: str) -> list[str] | None:
    """Return what `fit` takes by name after the data, or None if it takes a problem."""
    preset, parameters = cases.preset_of(model), cases.parameters_of(model)
    if not callable(fit):
        raise InputError(f"fit is a {type(fit).__name__}; give the function that solves a problem")
    signature = inspect.signature(fit)
    arguments = list(signature.parameters.values())
    needed = [a for a in arguments if a.default is a.empty]
    if len(needed) == 1 and needed[0].kind not in (needed[0].VAR_POSITIONAL, needed[0].VAR_KEYWORD):
        return None
    data, space = (("X", "Y"), _SPACE) if "Y" in preset.variables else (("X", "y", "tasks"), ())
    takes_any = any(a.kind is a.VAR_KEYWORD for a in arguments)
    names = [name for name in parameters if takes_any or name in signature.parameters]
    names += [name for name in space if name in signature.parameters]
    record = cases.select([model], {})[0].record
    by_name = [name for name in ("sample_weight", *cases.STRUCTURE) if name in record]
    try:
        signature.bind(*data, **dict.fromkeys(names + by_name))
    except TypeError as error:
        raise InputError(
            f"fit cannot be called for {model} ({error}); it should take "
            f"{', '.join([*data, *by_name])}, then any of "
            f"{', '.join([*parameters, *space])} under those names"
        ) from error
    return names


def _parts(answer: Any) -> dict[str, Any]:
    """Return the arguments of `check` that a solver's result stands for.

    They are copies, since a solver may write its next answer into the same arrays.
    """
    if isinstance(answer, tuple) and len(answer) == 2:
        answer = {"W": answer[0], "intercept": answer[1]}
    known = (*answers.PARTS, "D", "Omega", "objective", "predictions", "probabilities")
    parts = {name: part for name, part in parts_of(answer).items() if part is not None}
    if parts and not (parts.keys() <= set(known) and parts.keys() & {"W", "alpha"}):
        raise InputError(
            f"the answer has the keys {list(parts)}; give W or alpha, and no key but "
            f"{', '.join(known)}"
        )
    return {k: A.copy() if isinstance(A, np.ndarray | dict) else A for k, A in parts.items()}
