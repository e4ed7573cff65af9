"""The mistakes that the vectors are aimed at, and how far each one misses a case's optimum."""

import numpy as np

import reference as ref
from reference.solutions import LabelingSolution, Multipliers
from reference.validate.multitask import linear
from reference.validate.results.presets import PRESETS
from reference.validate.vectors.cases import STRUCTURE
from tests.conformance import solvers

EXPOSED = 1e-4  # A hundred times the usual tolerance, so that no listing is a near thing.

SCALINGS = ["half_loss", "double_loss", "averaged_loss"]
# Each is named after the cause that `check` should give.
MISTAKES = {
    ref.MultiTaskProblem: [
        *SCALINGS,
        "summed_loss",
        "inverted_weight",
        "plain_trace",
        "squared_trace",
        "independent_tasks",
        "no_ridge",
        "no_intercept",
        "penalized_intercept",
        "transposed",
        "zero_one_labels",
        "flipped_labels",
        "subspace",
        "unconverged",
    ],
    ref.WeightedMultiTaskProblem: [*SCALINGS, "independent_tasks", "column_order", "unconverged"],
    ref.LabelingProblem: [
        "half_loss",
        "averaged_loss",
        "inverted_weight",
        "no_normalizer",
        "no_empty_set",
        "neighbors",
        "similarity",
        "unconverged",
    ],
    ref.FSpaceRidgeProblem: SCALINGS,
}
# These are planted only where a problem has the field.
BY_FIELD = {
    "weights_ignored": "sample_weight",
    "weights_normalized": "sample_weight",
    "other_norm": "l21",
    "no_shared": "shared",
    "flat_tree": "parents",
}
# These are planted only in a model's own vectors.
BY_MODEL = {
    "multitask.unpenalized": ["hidden_ridge"],
    "l21_squared": ["unsquared_norm", "other_norm"],
    "multitask.trace_l1": ["chained_steps"],
    "multitask.graph": ["edges_twice", "unweighted_edges"],
    "multitask.bounds": ["clipped", "bounded_intercept"],
    "stl.huber": ["default_delta"],
    "stl.squared_hinge": ["plain_hinge"],
    "stl.poisson": ["log_targets"],
    "malsar.Least_SRMTL": ["edges_twice"],
    "rmtl.regression.graph": ["edges_twice"],
    "rmtl.classification.graph": ["edges_twice"],
}


def solver(model, bug=None):
    """Return a `fit` for any case of a model, which makes this mistake wherever it can."""
    preset = PRESETS[model]

    def fit(*data, **parameters):
        by_name = {k: parameters.pop(k) for k in ("sample_weight", *STRUCTURE) if k in parameters}
        arguments = preset.arguments(preset.defaults | parameters | by_name) | by_name
        edges = arguments.pop("edges", None)
        if "edges" in by_name:
            arguments["R"] = solvers.incidence(edges, data[2].max() + 1, bug)
        elif "G" in arguments:
            arguments |= {"R": arguments.pop("G"), "ridge": parameters["Lam2"]}
        elif "R" in arguments:
            arguments["ridge"] = parameters["rho_L2"]  # The solver takes all of R itself.
        if preset.problem is ref.LabelingProblem:
            return {"alpha": solvers.labeling(*data, **arguments, bug=bug)}
        if preset.problem is ref.FSpaceRidgeProblem:
            return solvers.fspace_ridge(*data, **arguments, bug=bug)
        if preset.problem is ref.WeightedMultiTaskProblem:
            return {"W": solvers.weighted(*data, **arguments, bug=bug)}
        changed = {
            k for k, v in arguments.items() if np.any(v != getattr(ref.MultiTaskProblem, k, None))
        }
        if bug == "subspace" and changed == {"trace_squared"}:
            return {"W": solvers.alternating(*data, arguments["trace_squared"], bug)}
        W, b = solvers.multitask(*data, **arguments, bug=bug)
        return {"W": W, "intercept": b}

    return fit


def suboptimality(case, bug):
    """Run a solver on a vector, and measure its answer against the vector's own bounds."""
    problem, upper = case.problem, case.record["upper"]
    answer = case.call(solver(case.model, bug), **case.parameters)
    if "alpha" in answer:  # Multipliers pass by either objective, so take the kinder.
        alpha = Multipliers.from_dict(answer["alpha"], *problem.Y.shape)
        bounds = ref.certify(problem, LabelingSolution(problem, alpha))
        above, below = bounds.upper - upper, case.record["lower"] - bounds.lower
        is_feasible = (alpha.values <= problem.C * problem.row_weights[alpha.rows]).all()
        return (min(above, below) if is_feasible else above) / (upper - bounds.constant)
    if "Y" in case.record:
        _, phi, truth = solvers.label_space(case.data()["Y"], "dice")
        residuals = phi[truth] - problem.X @ answer["W"].T
        loss = problem.row_weights @ np.square(residuals).sum(axis=1)
        return (loss + problem.ridge * np.square(answer["W"]).sum()) / upper - 1
    b = answer.get("intercept", np.zeros(answer["W"].shape[1]))
    return linear.objective(problem, answer["W"], b) / upper - 1


def exposed(case):
    """Return the mistakes that a vector exposes, each with its suboptimality to two digits."""
    planted = [bug for bug, field in BY_FIELD.items() if np.any(getattr(case.problem, field, 0))]
    planted += BY_MODEL.get(case.model, [])
    measured = {bug: suboptimality(case, bug) for bug in MISTAKES[type(case.problem)] + planted}
    return {bug: float(f"{value:.2g}") for bug, value in measured.items() if value >= EXPOSED}
