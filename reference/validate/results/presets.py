"""What each tool minimises, and what it calls things. A new tool is one more entry."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from reference.errors import InputError
from reference.io import edges
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    WeightedMultiTaskProblem,
    checks,
    terms,
)
from reference.validate.results import graphs, known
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
    extras : mapping
        More parameters, which reach `arguments` only if a result has them. Each is given with a
        value of its type, which is a tuple for any list.
    read_if : mapping
        For an extra that only some runs use, a test of the parameters before it. A workspace may
        have a `delta` or a `G` of its own.
    joined : callable
        From the problem and all the parameters, to the problem with any graph of its tasks.
    generated : bool
        Whether `check_solver` adds random problems to its vectors.
    on_request : bool
        Whether its vectors are exported only by name, since a program may not know the model.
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
    extras: Mapping[str, Any] = field(default_factory=dict)
    read_if: Mapping[str, Callable[[Mapping[str, Any]], Any]] = field(default_factory=dict)
    joined: Callable[[Any, Mapping[str, Any]], Any] = lambda problem, _: problem
    generated: bool = True
    on_request: bool = False
    spellings: Mapping[str, str] = field(default_factory=dict)
    causes: tuple[Callable[[Verdict, known.Failure], Verdict], ...] = ()


_PER_TASK = {"task_mean": True, "intercept": True}
_HALF = {"loss_scale": 1 / 2}
_NORMS = {"Trace": "trace", "L21": "l21", "Lasso": "l1"}  # As MALSAR and RMTL name them.


def _malsar(loss: str, norm: str) -> Preset:
    is_logistic = loss == "Logistic"
    fixed = dict(_PER_TASK, loss="logistic") if is_logistic else _HALF
    return Preset(
        MultiTaskProblem,
        parameters={"rho1": REQUIRED, "rho_L2": 0.0},
        arguments=lambda rho1, rho_L2: {**fixed, _NORMS[norm]: rho1, "ridge": rho_L2},
        variables={"X": "X", "y": "Y", "W": "W"} | ({"intercept": "C c"} if is_logistic else {}),
        optional={"history": "funcVal"},
        on_request=norm != "Trace",
        causes=(known.needs_signed_labels,) * is_logistic,
    )


def _rmtl(kind: str, loss: dict[str, Any], cause: Callable[..., Verdict]) -> Preset:
    def arguments(Lam1: float, Lam2: float, Regularization: str = "Trace", **_: Any) -> Any:
        norm = _NORMS.get(checks.choice(Regularization, "Regularization", [*_NORMS, "Graph"]))
        return {**_PER_TASK, **loss, "ridge": Lam2} | ({norm: Lam1} if norm else {})

    def is_graph(given: Mapping[str, Any]) -> bool:
        return given.get("Regularization") == "Graph"

    def joined(problem: Any, given: Mapping[str, Any]) -> Any:
        if is_graph(given):
            return graphs.coupled(problem, given["Lam1"], given.get("G"), "G")
        if "G" in given:
            raise InputError("G is given, but only Graph reads it; add --set Regularization=Graph")
        return problem

    return Preset(
        MultiTaskProblem,
        parameters={"Lam1": REQUIRED, "Lam2": 0.0},
        extras={"Regularization": "Trace", "G": ()},
        read_if={"G": is_graph},
        joined=joined,
        arguments=arguments,
        variables={"X": "X", "y": "Y", "W": "W", "intercept": "C"},
        optional={"history": "Obj"},
        only={"type": kind},
        causes=(known.rmtl_unstored_ridge, cause),
    )


TOOLS = {
    **{f"malsar.{f}_{norm}": _malsar(f, norm) for norm in _NORMS for f in ("Least", "Logistic")},
    "malsar.Least_SRMTL": replace(
        _malsar("Least", "Lasso"),
        parameters={"rho1": REQUIRED, "rho2": REQUIRED, "rho_L2": 0.0},
        extras={"R": ()},
        arguments=lambda rho2, rho_L2, **_: {**_HALF, "l1": rho2, "ridge": rho_L2},
        joined=lambda problem, given: graphs.coupled(problem, given["rho1"], given.get("R"), "R"),
        generated=False,
    ),
    "rmtl.regression": _rmtl("Regression", _HALF, known.rmtl_stalled_line_search),
    "rmtl.classification": _rmtl("Classification", {"loss": "logistic"}, known.needs_signed_labels),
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
TOOLS = {name: replace(preset, lenient=True) for name, preset in TOOLS.items()}

_TASKS = {"X": "X", "y": "y Y", "W": "W"}
_WEIGHTS, _TREE = {"sample_weight": "sample_weight"}, {"parents": "parents"}
_EXTRAS = _WEIGHTS | {"tasks": "tasks task", "D": "D", "Omega": "Omega", "objective": "objective"}
_INTERCEPTS = _EXTRAS | {"intercept": "intercept b"}
_SPECTRAL = {"trace_squared": 0.0, "trace": 0.0, "ridge": 0.0}
_LOSS = {"loss": "squared", "loss_scale": 1.0, "task_mean": False, "fit_intercept": False}
_LABELS = {name: name for name in ("W", "embedding", "label_sets", "predictions", "objective")}
_LABELS |= _WEIGHTS


_TERMS = dict.fromkeys(terms.PARAMETERS, 0.0) | {"edges": (), "bounds": ()}
_OF_LOSSES = dict.fromkeys(terms.LOSS_PARAMETERS, 0.0)
_USERS = {p: [name for name, loss in terms.LOSSES.items() if p in loss.parameters] for p in _TERMS}
_READ_IF: dict[str, Any] = {
    name: lambda given, name=name: given.get("loss") in _USERS[name] for name in _OF_LOSSES
}


def _with_edges(problem: MultiTaskProblem, given: Mapping[str, Any]) -> MultiTaskProblem:
    if "edges" not in given:
        return problem
    rows, tasks = given["edges"], problem.task_labels.tolist()
    found = edges.read([rows], tasks) if isinstance(rows, str) else edges.named(rows, tasks)
    return problem.but(edges=tuple(found))


def _multitask(parameters: dict[str, Any], weights: Callable[..., Any] | None = None) -> Preset:
    """Return the preset whose penalty is `weights` of its parameters, or else any terms at all."""

    def arguments(fit_intercept: bool, **given: Any) -> dict[str, Any]:
        penalty = weights(*[given.pop(name) for name in parameters]) if weights else {}
        unjoined = {"edges": ()} if "edges" in given else {}
        return {"intercept": fit_intercept, **given, **penalty, **unjoined}

    extras = (_OF_LOSSES if weights else _TERMS) | {"shared": 0.0}
    extras = {name: sample for name, sample in extras.items() if name not in parameters}
    preset = Preset(MultiTaskProblem, parameters | _LOSS, _TASKS, _INTERCEPTS, arguments)
    read_if = _READ_IF | {"edges": lambda given: given.get("graph")}
    return replace(preset, extras=extras, read_if=read_if, joined=_with_edges)


def _setting(preset: Preset, **defaults: Any) -> Preset:
    """Return the preset with other defaults."""
    extras = {name: sample for name, sample in preset.extras.items() if name not in defaults}
    return replace(preset, parameters={**preset.parameters, **defaults}, extras=extras)


def _needing(preset: Preset, variable: dict[str, str]) -> Preset:
    """Return the preset with one of its optional variables required."""
    optional = {role: names for role, names in preset.optional.items() if role not in variable}
    return replace(preset, variables={**preset.variables, **variable}, optional=optional)


_WITH_A_PRESET = "mtfl", "mtrl", "stl", "l21", "l1", "l21_squared"  # "multitask" takes any weight.
_NAMED = {
    name: _multitask({"lam1": REQUIRED, "lam2": 0.0} if m.second else {"lam": REQUIRED}, m.weights)
    for name, m in terms.MODELS.items()
    if name in _WITH_A_PRESET
}
MODELS = {
    **{name: _NAMED[name] for name in ("mtfl", "mtrl", "stl")},
    "multitask": _multitask(_SPECTRAL),
    "wmtl": Preset(
        WeightedMultiTaskProblem,
        parameters={"lam": REQUIRED, "penalty": "mtfl", "normalizer": "nested", "refine": False},
        variables={"X": "X", "y": "y Y"},
        optional=_EXTRAS | _TREE | {"W": "W", "probabilities": "probabilities", "rows": "X_test"},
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

# A name with a dot is a model above, on test problems that always have one more field.
_ON_REQUEST = {
    **{name: preset for name, preset in _NAMED.items() if name not in MODELS},
    "multitask.sparse": _multitask({"l21": 0.0, "l1": 0.0, "ridge": 0.0}),
    "multitask.shared": _multitask(_SPECTRAL | {"shared": REQUIRED}),
    **{
        f"{m}.weights": _needing(MODELS[m], _WEIGHTS)
        for m in ("multitask", "wmtl", "mml", "fridge")
    },
    "wmtl.tree": _needing(MODELS["wmtl"], _TREE),
    **{f"stl.{f}": _setting(MODELS["stl"], loss=f) for f in ("huber", "poisson", "squared_hinge")},
    "multitask.trace_l1": _multitask({"trace": REQUIRED, "l1": REQUIRED}),
    "multitask.unpenalized": replace(_multitask({}), generated=False),
    "multitask.graph": replace(_multitask({"graph": REQUIRED, "ridge": 0.0}), generated=False),
    "multitask.bounds": replace(_multitask({"ridge": 0.0}), generated=False),
    **{
        f"{m}.graph": replace(_setting(TOOLS[m], Regularization="Graph"), generated=False)
        for m in ("rmtl.regression", "rmtl.classification")
    },
}

PRESETS = TOOLS | MODELS
PRESETS |= {name: replace(preset, on_request=True) for name, preset in _ON_REQUEST.items()}
ALIASES = {"ridge": "fridge"}
PRESETS |= {alias: PRESETS[name] for alias, name in ALIASES.items()}


def usual_name(name: Any) -> str:
    """Return the name under which a preset's vectors are filed, and refuse an unknown one."""
    if not isinstance(name, str) or name not in PRESETS:
        near = difflib.get_close_matches(str(name)[:100], list(PRESETS), n=1)
        hint = f" (nearest: {near[0]})" if near else ""
        raise InputError(f"there is no model {name!r:.60}{hint}; choose from {', '.join(PRESETS)}")
    return ALIASES.get(name, name)
