"""The user's function: how to call it, and how to read and judge what it returns."""

import inspect
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems.terms import LOSS_PARAMETERS
from reference.validate.results.presets import PRESETS
from reference.validate.runs import parts_of
from reference.validate.vectors import answers, cases
from reference.validate.vectors.cases import Case
from reference.validate.verdict import Verdict

KEYS = (*answers.PARTS, "D", "Omega", "objective", "predictions", "probabilities")  # Of an answer.


@dataclass(frozen=True)
class Trial:
    """One call of a solver: a verdict, or else the reason why there is none."""

    case: Case
    verdict: Verdict | None = None
    error: Exception | None = None

    @property
    def manner(self) -> object:
        """How it ended. Trials that end in different ways are not taken for the same fault."""
        if self.verdict is None:
            return type(self.error)
        return self.verdict.status, math.isfinite(self.verdict.suboptimality)

    @property
    def cause(self) -> tuple[str, ...]:
        """The likeliest cause of a verdict of fail."""
        if self.verdict is None or self.verdict.status != "fail":
            return ()
        return self.verdict.causes[:1]

    @property
    def gist(self) -> str:
        if self.verdict is None:
            return f"{type(self.error).__name__}: {self.error}"
        return next(iter(self.verdict.diagnosis), self.verdict.status)


class Solver:
    """A function for one model. It takes `names` by name, or a problem if that is None."""

    def __init__(self, fit: Any, model: str, tol: float) -> None:
        if not callable(fit):
            raise InputError(f"fit is a {type(fit).__name__}; give the function to test")
        self._fit, self._tol, signature = fit, tol, inspect.signature(fit)
        needed = [name for name, a in signature.parameters.items() if a.default is a.empty]
        self._defaults = {k: v for k, v in LOSS_PARAMETERS.items() if k in needed}
        starred = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
        takes_one = len(needed) == 1 and signature.parameters[needed[0]].kind not in starred
        self.names = None if takes_one else _names(signature, model)

    def attempt(self, case: Case, *, diagnose: bool = True) -> Trial:
        """Call the function and judge its answer."""
        try:
            answer = _parts(self._call(case))
        except Exception as error:
            return Trial(case, error=error)
        try:
            return Trial(case, self._judge(case, answer, diagnose))
        except InputError as error:
            return Trial(case, error=error)

    def _call(self, case: Case) -> Any:
        if self.names is None:
            return self._fit(case.problem)
        offered = self._defaults | case.parameters | case.space()
        return case.call(self._fit, **{n: offered[n] for n in self.names if n in offered})

    def _judge(self, case: Case, answer: dict[str, Any], diagnose: bool) -> Verdict:
        """If α's columns do not show their order, it is that of the sets that `fit` was given."""
        try:
            return answers.judge(case, answer, self._tol, diagnose=diagnose)
        except InputError:
            if "label_sets" not in (self.names or ()) or np.ndim(answer.get("alpha", 0)) != 2:
                raise
        given = {"label_sets": case.space()["label_sets"]}
        return answers.judge(case, given | answer, self._tol, diagnose=diagnose)


def _names(signature: inspect.Signature, model: str) -> list[str]:
    """Return what a function takes by name after the data, if it can be called for this model."""
    data, space = ["X", "y", "tasks"], []
    if PRESETS[model].is_labeling:
        data, space = ["X", "Y"], ["label_sets", "embedding"]
    parameters, held = cases.parameters_of(model), sorted(cases.held(model))
    takes_any = any(a.kind is a.VAR_KEYWORD for a in signature.parameters.values())
    names = [name for name in parameters if takes_any or name in signature.parameters]
    names += [name for name in space if name in signature.parameters]
    try:
        signature.bind(*data, **dict.fromkeys(names + held))
    except TypeError as error:
        raise InputError(
            f"fit cannot be called for {model} ({error}); it should take {', '.join(data + held)}, "
            f"then any of {', '.join([*parameters, *space])} under those names"
        ) from error
    return names


def _parts(answer: Any) -> dict[str, Any]:
    """Return the arguments of `check` that a solver's result stands for. They have weights."""
    if isinstance(answer, tuple) and len(answer) == 2:
        answer = {"W": answer[0], "intercept": answer[1]}
    parts = {name: part for name, part in parts_of(answer).items() if part is not None}
    if not (parts.keys() <= set(KEYS) and parts.keys() & {"W", "alpha"}):
        raise InputError(
            f"the answer has {list(parts) or 'nothing'}; give W or alpha, and no key but "
            f"{', '.join(KEYS)}"
        )
    return parts
