"""What each tool minimises, and what it calls things. A new tool is one more entry."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from reference.errors import InputError
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    WeightedMultiTaskProblem,
)
from reference.validate.results import known
from reference.validate.verdict import Verdict

REQUIRED = None  # The default of a parameter that has none.


@dataclass(frozen=True)
class Preset:
    """How to turn a tool's saved variables into a problem and a candidate.

    Attributes
    ----------
    problem : type
    parameters : mapping
        The tool's own names, with their defaults.
    arguments : callable
        From those parameters to the problem's keyword arguments.
    variables, optional : mapping
        The names in the file, separated by spaces, for each role. The roles are the arguments of
        the problem and of `check`. "starts" is each task's first row, counted from 1, "history"
        is the objective at each iteration, and "rows" is the X of `check`.
    spellings : mapping
        The names in the file, likewise, for a parameter that has several.
    only : mapping
        Settings that must have this value if the file has them, or the objective is another.
    samples_in_columns : bool
        How to read an X that is square.
    history_column : int
        The objective's column, if the history is a table.
    lenient : bool
        Whether W and its intercepts alone decide the verdict. Tools log their objective, and
        smooth their D, a step away from the W that they return.
    causes : tuple of callables
        The tool's known causes of failure, from `known`. Each may amend a verdict of fail.
    """

    problem: type
    parameters: Mapping[str, Any]
    variables: Mapping[str, str]
    optional: Mapping[str, str] = field(default_factory=dict)
    arguments: Callable[..., dict[str, Any]] = dict
    only: Mapping[str, Any] = field(default_factory=dict)
    samples_in_columns: bool = False
    history_column: int = 0
    lenient: bool = False
    spellings: Mapping[str, str] = field(default_factory=dict)
    causes: tuple[Callable[[Verdict, known.Failure], Verdict], ...] = ()


_PER_TASK = {"task_mean": True, "intercept": True}

TOOLS = {
    "malsar.Least_Trace": Preset(
        MultiTaskProblem,
        parameters={"rho1": REQUIRED, "rho_L2": 0.0},
        arguments=lambda rho1, rho_L2: {"loss_scale": 1 / 2, "trace": rho1, "ridge": rho_L2},
        variables={"X": "X", "y": "Y", "W": "W"},
        optional={"history": "funcVal"},
    ),
    "malsar.Logistic_Trace": Preset(
        MultiTaskProblem,
        parameters={"rho1": REQUIRED, "rho_L2": 0.0},
        arguments=lambda rho1, rho_L2: dict(_PER_TASK, loss="logistic", trace=rho1, ridge=rho_L2),
        variables={"X": "X", "y": "Y", "W": "W", "intercept": "C c"},
        optional={"history": "funcVal"},
        causes=(known.needs_signed_labels,),
    ),
    "rmtl.regression": Preset(
        MultiTaskProblem,
        parameters={"Lam1": REQUIRED, "Lam2": 0.0},
        arguments=lambda Lam1, Lam2: dict(_PER_TASK, loss_scale=1 / 2, trace=Lam1, ridge=Lam2),
        variables={"X": "X", "y": "Y", "W": "W", "intercept": "C"},
        optional={"history": "Obj"},
        only={"Regularization": "Trace", "type": "Regression"},
        causes=(known.rmtl_unstored_ridge, known.rmtl_stalled_line_search),
    ),
    "rmtl.classification": Preset(
        MultiTaskProblem,
        parameters={"Lam1": REQUIRED, "Lam2": 0.0},
        arguments=lambda Lam1, Lam2: dict(_PER_TASK, loss="logistic", trace=Lam1, ridge=Lam2),
        variables={"X": "X", "y": "Y", "W": "W", "intercept": "C"},
        optional={"history": "Obj"},
        only={"Regularization": "Trace", "type": "Classification"},
        causes=(known.rmtl_unstored_ridge, known.needs_signed_labels),
    ),
    "argyriou.mtfl": Preset(
        MultiTaskProblem,
        parameters={"gamma": REQUIRED},
        arguments=lambda gamma: {"trace_squared": gamma},
        variables={"X": "trainx", "y": "trainy", "starts": "task_indexes", "W": "W theW"},
        optional={"D": "D theD", "history": "costfunc costs"},
        spellings={"gamma": "gamma gammas"},
        samples_in_columns=True,
        history_column=1,
    ),
    "zhang.mtrl": Preset(
        MultiTaskProblem,
        parameters={"lambda1": REQUIRED, "lambda2": REQUIRED},
        arguments=lambda lambda1, lambda2: dict(
            _PER_TASK, ridge=lambda1 / 2, trace_squared=lambda2 / 2
        ),
        variables={"X": "data", "y": "label", "W": "W", "intercept": "b"},
        optional={"Omega": "Omega"},
        only={"kertype": "linear"},
    ),
}

_TASKS = {"X": "X", "y": "y Y", "W": "W"}
_EXTRAS = {"tasks": "tasks task", "D": "D", "Omega": "Omega", "objective": "objective"}
_INTERCEPTS = _EXTRAS | {"intercept": "intercept b"}
_LOSS = {"loss": "squared", "loss_scale": 1.0, "task_mean": False, "fit_intercept": False}
_LABELS = {name: name for name in ("W", "embedding", "label_sets", "predictions", "objective")}


def _multitask(parameters: dict[str, Any], penalty: Callable[..., dict[str, float]]) -> Preset:
    def arguments(**given: Any) -> dict[str, Any]:
        weights = penalty(**{name: given.pop(name) for name in parameters})
        return {"intercept": given.pop("fit_intercept"), **given, **weights}

    return Preset(MultiTaskProblem, parameters | _LOSS, _TASKS, _INTERCEPTS, arguments)


MODELS = {
    "mtfl": _multitask({"lam": REQUIRED}, lambda lam: {"trace_squared": lam}),
    "mtrl": _multitask(
        {"lam1": REQUIRED, "lam2": 0.0},
        lambda lam1, lam2: {"trace_squared": lam1, "ridge": lam1 * lam2},
    ),
    "stl": _multitask({"lam": REQUIRED}, lambda lam: {"ridge": lam}),
    "multitask": _multitask({"trace_squared": 0.0, "trace": 0.0, "ridge": 0.0}, dict),
    "wmtl": Preset(
        WeightedMultiTaskProblem,
        parameters={"lam": REQUIRED, "penalty": "mtfl", "normalizer": "nested", "refine": False},
        variables={"X": "X", "y": "y Y"},
        optional=_EXTRAS | {"W": "W", "probabilities": "probabilities", "rows": "X_test"},
    ),
    "mml": Preset(
        LabelingProblem,
        parameters={"C": REQUIRED, "similarity": "dice", "rivals": "all"},
        variables={"X": "X", "Y": "Y"},
        optional=_LABELS | {"alpha": "alpha", "rows": "X_test"},
    ),
    "fridge": Preset(
        FSpaceRidgeProblem,
        parameters={"ridge": REQUIRED},
        variables={"X": "X", "Y": "Y"},
        optional=_LABELS | {"rows": "X_test"},
    ),
}

PRESETS = {name: replace(preset, lenient=True) for name, preset in TOOLS.items()} | MODELS
ALIASES = {"ridge": "fridge"}
PRESETS |= {alias: PRESETS[name] for alias, name in ALIASES.items()}


def usual_name(name: Any) -> str:
    """Return the name under which a preset's vectors are filed, and refuse an unknown one."""
    if not isinstance(name, str) or name not in PRESETS:
        near = difflib.get_close_matches(str(name)[:100], list(PRESETS), n=1)
        hint = f" (nearest: {near[0]})" if near else ""
        raise InputError(f"there is no model {name!r:.60}{hint}; choose from {', '.join(PRESETS)}")
    return ALIASES.get(name, name)
