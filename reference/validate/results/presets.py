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
    checks,
    terms,
)
from reference.validate.results import graphs, known

REQUIRED = ...  # The default of a parameter that has none.
Values = Mapping[str, Any]


@dataclass(frozen=True)
class Preset:
    """How to turn a tool's saved variables into a problem and a candidate.

    Attributes
    ----------
    parameters : mapping
        The tool's own names, with their defaults.
    arguments : callable
        From the parameters' values to the problem's keyword arguments. A result's parameter is
        read only if this looks it up, so a workspace may have a `delta` or a `G` of its own.
    variables : mapping
        The names in the file, separated by spaces, for each role. The roles are the arguments of
        the problem and of `check`, and "rows" is the X of `check`. "history" is the objective at
        each iteration, and "costs" is a table with that in its second column. "starts" is each
        task's first row, counted from 1, in an X that has a column for each sample.
    extras : mapping
        More parameters, which `check_solver` does not vary.
    causes : tuple of callables
        The tool's known causes of failure, from `known`. Each may amend a verdict of fail.
    """

    parameters: Values
    arguments: Callable[[Values], dict[str, Any]]
    variables: Mapping[str, str]
    extras: Values = field(default_factory=dict)
    causes: tuple[known.Cause, ...] = ()
    problem: type = MultiTaskProblem

    @property
    def defaults(self) -> dict[str, Any]:
        return {**self.extras, **self.parameters}

    @property
    def is_labeling(self) -> bool:
        return "Y" in self.variables

    def setting(self, **defaults: Any) -> "Preset":
        """Return the preset with more parameters, or other defaults."""
        return replace(self, parameters={**self.parameters, **defaults})


MEANS = {"task_mean": True, "intercept": True}
HALF, LOGISTIC = {"loss_scale": 1 / 2}, {"loss": "logistic"}
NORMS = {"Trace": "trace", "L21": "l21", "Lasso": "l1"}  # As MALSAR and RMTL name them.
MALSAR = {"X": "X", "y": "Y", "W": "W", "history": "funcVal"}


def _least(norm: str) -> Preset:
    return Preset(
        {"rho1": REQUIRED, "rho_L2": 0.0},
        lambda p: HALF | {norm: p["rho1"], "ridge": p["rho_L2"]},
        MALSAR,
    )


def _logistic(norm: str) -> Preset:
    return Preset(
        {"rho1": REQUIRED, "rho_L2": 0.0},
        lambda p: MEANS | LOGISTIC | {norm: p["rho1"], "ridge": p["rho_L2"]},
        MALSAR | {"intercept": "C c"},
        causes=(known.needs_signed_labels,),
    )


def _rmtl(kind: str, loss: dict[str, Any], cause: known.Cause) -> Preset:
    def arguments(p: Values) -> dict[str, Any]:
        checks.choice(p["type"], "type", [kind])
        name = checks.choice(p["Regularization"], "Regularization", [*NORMS, "Graph"])
        if name == "Graph":
            return MEANS | loss | graphs.penalty(p["Lam1"], p["G"], "G", ridge=p["Lam2"])
        return MEANS | loss | {NORMS[name]: p["Lam1"], "ridge": p["Lam2"]}

    return Preset(
        {"Lam1": REQUIRED, "Lam2": 0.0},
        arguments,
        {"X": "X", "y": "Y", "W": "W", "intercept": "C", "history": "Obj"},
        extras={"Regularization": "Trace", "G": REQUIRED, "type": kind},
        causes=(known.rmtl_unstored_ridge, cause),
    )


def _zhang(p: Values) -> dict[str, Any]:
    checks.choice(p["kertype"], "kertype", ["linear"])
    return MEANS | {"ridge": p["lambda1"] / 2, "trace_squared": p["lambda2"] / 2}


TOOLS = {
    **{f"malsar.Least_{name}": _least(norm) for name, norm in NORMS.items()},
    **{f"malsar.Logistic_{name}": _logistic(norm) for name, norm in NORMS.items()},
    "malsar.Least_SRMTL": Preset(
        {"rho1": REQUIRED, "rho2": REQUIRED, "rho_L2": 0.0},
        lambda p: HALF | {"l1": p["rho2"]} | graphs.penalty(p["rho1"], p["R"], "R", p["rho_L2"]),
        MALSAR,
        extras={"R": REQUIRED},
    ),
    "rmtl.regression": _rmtl("Regression", HALF, known.rmtl_stalled_line_search),
    "rmtl.classification": _rmtl("Classification", LOGISTIC, known.needs_signed_labels),
    "argyriou.mtfl": Preset(
        {"gamma": REQUIRED},
        lambda p: {"trace_squared": p["gamma"]},
        {"X": "trainx", "y": "trainy", "starts": "task_indexes", "W": "W theW"}
        | {"D": "D theD", "costs": "costfunc costs"},
    ),
    "zhang.mtrl": Preset(
        {"lambda1": REQUIRED, "lambda2": REQUIRED},
        _zhang,
        {"X": "data", "y": "label", "W": "W", "intercept": "b", "Omega": "Omega"},
        extras={"kertype": "linear"},
    ),
}
TOOLS |= {
    f"{name}.graph": TOOLS[name].setting(Regularization="Graph")
    for name in ("rmtl.regression", "rmtl.classification")
}
SPELLINGS = {"gamma": ["gamma", "gammas"]}  # Of a parameter that has several names in files.

ANY_MODEL = {name: name for name in ("X", "sample_weight", "W", "objective")}
TASKS = ANY_MODEL | {"y": "y Y", "tasks": "tasks task", "D": "D", "Omega": "Omega"}
LABELS = ANY_MODEL | {name: name for name in ("Y", "embedding", "label_sets", "predictions")}
LOSS = {"loss": "squared", "loss_scale": 1.0, "task_mean": False, "fit_intercept": False}


def _multitask(parameters: Values, penalty: Callable[[Values], Values], extras: Values) -> Preset:
    def arguments(p: Values) -> dict[str, Any]:
        loss = terms.LOSSES[checks.choice(p["loss"], "loss", terms.LOSSES)]
        names = "loss", *loss.parameters, "loss_scale", "task_mean", "shared"
        return {name: p[name] for name in names} | {"intercept": p["fit_intercept"], **penalty(p)}

    extras = {**extras, **terms.LOSS_PARAMETERS, "shared": None}
    return Preset({**parameters, **LOSS}, arguments, TASKS | {"intercept": "intercept b"}, extras)


def _named(name: str) -> Preset:
    """Return the preset of a penalty that has a name."""
    model = terms.MODELS[name]
    strengths = {"lam1": REQUIRED, "lam2": 0.0} if model.second else {"lam": REQUIRED}
    return _multitask(strengths, lambda p: model.weights(*(p[key] for key in strengths)), {})


def _any_terms(**parameters: Any) -> Preset:
    """Return the preset that reads every penalty, and whose test problems vary these."""

    def penalty(p: Values) -> Values:
        weights = {name: p[name] for name in terms.PENALTIES}
        needs_edges = any(terms.PENALTIES[name].of_edges and w for name, w in weights.items())
        return weights | {"edges": p["edges"] if needs_edges else None, "bounds": p["bounds"]}

    extras = dict.fromkeys(terms.PENALTIES, 0.0) | {"edges": REQUIRED, "bounds": None}
    return _multitask(parameters, penalty, extras)


def _own(problem: type, variables: dict[str, str], **parameters: Any) -> Preset:
    """Return the preset whose parameters are the problem's own arguments."""
    variables = variables | {"rows": "X_test"}
    return Preset(parameters, lambda p: {k: p[k] for k in parameters}, variables, problem=problem)


MODELS = {
    **{name: _named(name) for name in ("mtfl", "mtrl", "stl")},
    "multitask": _any_terms(trace_squared=0.0, trace=0.0, ridge=0.0),
    "wmtl": _own(
        WeightedMultiTaskProblem,
        TASKS | {"parents": "parents", "probabilities": "probabilities"},
        lam=REQUIRED,
        penalty="mtfl",
        normalizer="nested",
        refine=False,
    ),
    "mml": _own(
        LabelingProblem, LABELS | {"alpha": "alpha"}, C=REQUIRED, similarity="dice", rivals="all"
    ),
    "fridge": _own(FSpaceRidgeProblem, LABELS, ridge=REQUIRED),
}
# A name with a dot is a model above, on test problems that always have one more term.
VARIANTS = {
    **{name: _named(name) for name in ("l21", "l1", "l21_squared")},
    **{f"{name}.weights": MODELS[name] for name in ("multitask", "wmtl", "mml", "fridge")},
    **{f"stl.{f}": MODELS["stl"].setting(loss=f) for f in ("huber", "poisson", "squared_hinge")},
    "wmtl.tree": MODELS["wmtl"],
    "multitask.shared": MODELS["multitask"].setting(shared=REQUIRED),
    "multitask.sparse": _any_terms(l21=0.0, l1=0.0, ridge=0.0),
    "multitask.trace_l1": _any_terms(trace=REQUIRED, l1=REQUIRED),
    "multitask.unpenalized": _any_terms(),
    "multitask.graph": _any_terms(graph=REQUIRED, ridge=0.0),
    "multitask.bounds": _any_terms(ridge=0.0),
}
PRESETS = TOOLS | MODELS | VARIANTS


def usual_name(name: Any) -> str:
    """Return a preset's name as `PRESETS` spells it, and refuse an unknown one."""
    spellings = {key.casefold(): key for key in PRESETS} | {"ridge": "fridge"}
    if not isinstance(name, str) or name.casefold() not in spellings:
        near = difflib.get_close_matches(str(name)[:100], list(PRESETS), n=1)
        hint = f" (nearest: {near[0]})" if near else ""
        raise InputError(f"there is no model {name!r:.60}{hint}; choose from {', '.join(PRESETS)}")
    return spellings[name.casefold()]
