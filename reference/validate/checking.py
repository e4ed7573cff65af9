"""`check`: is this answer the optimum of this problem, and if not, why not?"""

from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from reference import api, routes
from reference.errors import InputError
from reference.problems import Problem, checks
from reference.solutions import Solution
from reference.validate.verdict import Finding, Verdict, explained

if TYPE_CHECKING:
    from reference.primal.program import Program


def check(
    problem: "Problem | Program",
    *,
    W: Any = None,
    intercept: Any = None,
    D: Any = None,
    Omega: Any = None,
    objective: float | None = None,
    alpha: Any = None,
    embedding: Any = None,
    label_sets: Any = None,
    predictions: Any = None,
    probabilities: Any = None,
    X: Any = None,
    tol: float = 1e-6,
    time_limit: float | None = None,
    optimum: Solution | None = None,
    diagnose: bool = True,
) -> Verdict:
    """Judge another solver's answer against certified bounds on the optimum.

    It passes only if it is shown to be within `tol`. It fails if it is shown not to be, or if it
    is exactly the optimum of another problem, which the diagnosis then names.
    Every part that is given must be right. NaN in a part fails; a wrong shape is an `InputError`.

    `problem` may be a `program`. If that is extended, its candidate is W with any intercepts, or
    `alpha`, and the verdict's `rests_on` says what its bounds assume.

    Parameters
    ----------
    W : array
        Weights, laid out as in our own solutions. For a labeling problem they are (r, d). Under
        `shared` they include the shared part, and are judged at the best v.
    intercept, D, Omega : array, optional
        What a multi-task solver learned beside W. D and Omega are refused under `shared`, and
        under a penalty that is not a function of W's singular values.
    objective : float, optional
        The objective that the solver reported. Alone, it is compared with the optimum.
    alpha : mapping or array, optional
        For a labeling problem, the multipliers of eq. (5): a mapping from (row, tuple of label
        indices), or a table whose rows hold a sample, a label set as 0/1 and a multiplier, or a
        matrix with a row for each sample and a column for each row of `label_sets`. Without those,
        its 2^L columns count in binary, with the first label as the lowest or the highest bit, or
        go by size and then in lexicographic order. A sample's own set has no multiplier, and the
        matrix is refused unless that settles the order.
    embedding, label_sets : arrays of shapes (2^L, r) and (2^L, L), optional
        The φ that a labeling problem's W goes with. By default it is `reference.embedding`.
    predictions : array of shape (n, L), optional
        For a labeling problem: predicted label sets, as 0/1.
    probabilities : array of shape (n, K), optional
        For a weighted problem: class probabilities under the rule "vote".
    X : array of shape (n, d), optional
        The rows of `predictions` or `probabilities`. By default they are the training rows.
    tol : float
        The largest suboptimality that passes.
    time_limit : float, optional
        Seconds for finding the optimum. If they are too few, the verdict may be "undecided".
    optimum : solution, optional
        What `solve` returned for this problem, to save solving it again.
    diagnose : bool
        Whether to look for the cause of a failure. The status does not depend on it.

    Notes
    -----
    With `lower` and `upper` the bounds on the optimum, less MML's constant, each part passes if:

    W
        Its objective - lower ≤ tol·lower. So every optimum of a tie passes.
    W, under `bounds`
        It is within them, but for float32's rounding of a bound and 1e-13 of its largest entry.
        Clipping moves its objective by under tol, and it is within tol both before and after.
    W, where the optimum is 0
        Its objective is at most tol, times the objective at the origin if that is below 1. For
        large targets, scores that are right to twelve digits pass, and to six are undecided.
    W in your own embedding
        It passes once it is rotated into ours, and the embedding's inner products are within tol.
        Under F + εI, a W that is right for that embedding may be undecided.
    alpha
        It lies between 0 and C times its row's weight, to a thousandth of that bound. And it is
        within tol by eq. (4), or by eq. (5) once it is clipped and a rounded bound is read as the
        bound. Both count, because rounding α moves eq. (4) in the first order. The verdict's
        `formula` says which was used.
    objective, alone
        It is within tol of both bounds. That says nothing of the weights.
    objective, with weights
        It is theirs, to twice tol of the optimum.
    D, Omega
        It is within 10√tol of that of W, or is feasible and adds at most twice tol to the
        objective. It must not be shown to add more.
    predictions
        Each is the best set of our own certified W, or of the reported one, or nearly ties with
        it. A near tie trails by no more than the radius of the W within tol can undo. It also
        trails by a share of at most √(tol·max(2·optimum, 100)), and never over 5%, of the best
        set's usual lead over its complement, or by a billionth of what one sample can add to a
        score.
    probabilities
        They are within √tol of those of the reported W, or else of ours, and their logarithms
        within √tol·max(10, abs(ln p)). The logarithms may come from three or more decimals.

    Predictions alone fail if no W within tol could make them. Probabilities alone fail on that
    ground under the STL penalty, or if a known mistake reproduces them and the optimum is unique,
    or if they are not distributions. Any other difference is undecided.

    Examples
    --------
    >>> import reference as ref
    >>> problem = ref.MultiTaskProblem.stl([[1.0], [1.0]], [1, 2], ["a", "a"], lam=1)
    >>> check(problem, W=[[1.0]]).status
    'pass'
    >>> check(problem, W=[[0.75]]).causes[0]
    'half_loss'
    """
    parts = {"W": W, "intercept": intercept, "D": D, "Omega": Omega, "objective": objective}
    parts |= {"alpha": alpha, "embedding": embedding, "label_sets": label_sets}
    parts |= {"predictions": predictions, "probabilities": probabilities, "X": X}
    verdict, faults = examine(
        problem, parts, tol, time_limit, optimum, checks.flag(diagnose, "diagnose")
    )
    return explained(verdict, faults, "fail" if faults else None)


class Model(NamedTuple):
    """The module that judges a model's weights, their parts, and the outputs that it predicts."""

    judge: ModuleType
    parts: list[str]
    outputs: list[str]


def _models() -> dict[type, Model]:
    """Import the judges on first use, as the routes are."""
    from reference.validate.labeling import judge as labeling
    from reference.validate.multitask import judge as linear

    return routes.by_model(
        labeling=Model(labeling, ["W", "alpha", "embedding", "label_sets"], ["predictions", "X"]),
        fridge=Model(labeling, ["W", "embedding", "label_sets"], ["predictions", "X"]),
        multitask=Model(linear, ["W", "intercept", "D", "Omega"], []),
        weighted=Model(linear, ["W", "D", "Omega"], ["probabilities", "X"]),
    )


def _resolved(given: Any) -> tuple[Any, Model, Any]:
    """Return what to judge against, its judge, and its kind of request."""
    from reference.validate.optimum import Request

    program = api.as_program(given)
    problem = given if program is None else program.problem
    model = _models()[routes.kind_of(problem)]
    if program is None or not program.is_extended:
        return problem, model, Request
    from reference.validate import programs

    parts = [name for name in model.parts if name not in ("D", "Omega")]  # They are minimised out.
    return program, Model(programs, parts, []), programs.Request


def examine(
    problem: Any,
    parts: dict[str, Any],
    tol: float,
    time_limit: float | None,
    optimum: Solution | None = None,
    diagnose: bool = True,
    refute: bool = True,
) -> tuple[Verdict, list[Finding]]:
    """Return the verdict on a candidate's model, and the faults in what it reports beside that."""
    from reference.validate import reported

    problem, model, Request = _resolved(problem)
    tol = checks.number(tol, "tol")
    time_limit = None if time_limit is None else checks.number(time_limit, "time_limit")
    given = {name: part for name, part in parts.items() if part is not None}
    accepted = [*model.parts, "objective", *model.outputs]
    if unknown := [name for name in given if name not in accepted]:
        raise InputError(
            f"{unknown[0]} does not apply to a {type(problem).__name__}; "
            f"its candidates have {', '.join(accepted)}"
        )
    if "X" in given and not given.keys() & {"predictions", "probabilities"}:
        raise InputError("X holds the rows of predictions or probabilities; give those, or drop X")
    request = Request(tol, time_limit, optimum, diagnose, refute)
    if "objective" in given:
        given["objective"] = reported.read_objective(given["objective"])
    if given.keys() == {"objective"}:
        return reported.value_alone(problem, request, given["objective"]), []
    if not (given.keys() & {"W", "alpha"} or (given and given.keys() <= {*model.outputs})):
        weights = "W= or alpha=" if "alpha" in model.parts else "W="
        alone = "= or ".join([*model.outputs[:1], "objective"])
        raise InputError(f"W is missing; give {weights}, or {alone}= alone")
    return model.judge.check(problem, request, given)
