"""The data of a multi-task problem: MTFL, MTRL, STL (Hamaguchi et al., §3) and their mixtures."""

from dataclasses import KW_ONLY, InitVar, dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np

from reference.errors import InputError
from reference.problems import categories, checks, responses, stack, structure
from reference.problems.categories import Labels
from reference.problems.checks import Floats, Ints, Matrix
from reference.problems.rationals import Rationals, exactly, keep, taken
from reference.problems.rows import WeightedRows, sample_weights
from reference.problems.terms import (
    LOSSES,
    MODELS,
    PARAMETERS,
    PENALTIES,
    Loss,
    Model,
    Parameters,
    Targets,
)


def weight(value: Any, name: str, *, zero: bool = False) -> Any:
    """Return a penalty's weight, which has no default though it follows the optional `tasks`.

    It is a float, or a Fraction if it was given as an exact number.
    """
    if value is None:
        raise InputError(f"{name} is missing; give it by name, as in {name}=1")
    nearest = checks.number(value := exactly(value), name, zero=zero)
    return value if type(value) is Fraction else nearest


def strengths(lam: Any, lam2: Any, name: str = "lam") -> tuple[Any, Any]:
    """Return λ and λ₂. If either is exact, so is their product."""
    pair = weight(lam, name), weight(lam2, "lam2", zero=True)
    return (Fraction(pair[0]), Fraction(pair[1])) if Fraction in map(type, pair) else pair


def with_model(model: Model, lam: Any, lam2: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Return the problem's arguments `given`, and the weights that a model has at λ and λ₂."""
    lam, lam2 = strengths(lam, lam2)
    if lam2 and not model.second:
        having = " or ".join(repr(name) for name in MODELS if MODELS[name].second)
        raise InputError(
            f"lam2 is {float(lam2):g}, but only penalty={having} has one; leave it at 0"
        )
    own = {name: w for name, w in model.weights(lam, *[lam2] * model.second).items() if w}
    if twice := [name for name in own if given.get(name)]:
        raise InputError(
            f"{twice[0]} is given, but the model has that penalty already, with a weight from lam; "
            "leave it out, or give every weight by name under the penalty 'none'"
        )
    return given | own


@dataclass(frozen=True, eq=False)
class MultiTaskProblem(Parameters, WeightedRows):
    """Minimise, over W and unpenalised intercepts b,

        Σ_t s_t Σ_{i∈t} c_i loss(y_i, ⟨x_i, w_t⟩ + b_t) + R(W),

    where R is the sum of the penalties whose weights are given, and W lies within any `bounds`.

    W has shape (d, T·K), where K is `n_outputs`. Column t·K + k is output k of task t.

    With `shared`, the minimum is also over v of shape (d, K), and R(W) becomes

        shared·‖v‖_F² + R(W - [v, ..., v]).

    So w_t is still the whole of a task's weights, and R falls on its departure from v.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
    y : array of shape (n,) or (n, T)
        Numbers or class labels, as the loss takes. Of two, the greater is positive.
        A matrix has a column for each of the tasks 0, ..., T - 1, with NaN where a target is
        unobserved. The problem's X, y and tasks then have a row for each observed target.
        It holds X once all the same, and forms those rows only if its `X` is read.
    tasks : array of shape (n,), optional
        The task of each row, as labels of any kind that can be sorted. By default there is one
        task, 0, or one for each column of y.
    loss : str
        "squared" is (y - z)². "huber" is that up to |y - z| = `delta`, and then linear. "poisson"
        is exp(z) - yz + y ln y - y. For two classes, "logistic" is ln(1 + exp(-yz)), "hinge" is
        max(0, 1 - yz), and "squared_hinge" is its square. "multinomial" is ln Σ_k exp(z_k) - z_y.
    trace_squared, trace, ridge, l21, l21_squared, l1, graph : float
        The weights in R of ‖W‖_*², ‖W‖_*, ‖W‖_F², Σ_j ‖W[j, :]‖₂, its square, Σ_jc |W[j, c]| and
        Σ weight·‖w_s - w_t‖² over the edges. None is negative, and all may be 0.
    edges : list of (task, task) or (task, task, weight), optional
        The graph, with each edge once. A weight is 1 by default.
    bounds : (lower, upper), optional
        Bounds on the entries of W, but not on the intercepts. Each is None, a number, or an array
        that broadcasts to W's shape.
    shared : float, optional
        The coefficient, above 0, on weights v that all tasks share. By default there are none.
    sample_weight : array of shape (n,), optional
        c_i ≥ 0, which is 1 by default. If y is a matrix, c_i goes to each target of row i. A row of
        weight 0 adds no loss, but its task and its class keep their columns of W. A task whose
        weights are all 0 has s_t = 0, and its intercept, which nothing determines, is given as 0.
    loss_scale : float
        s_t, before `task_mean`.
    task_mean : bool
        Whether s_t is divided by Σ_{i∈t} c_i, which without weights is the task's number of rows.
    intercept : bool
        Whether b is free. Otherwise it is 0.
    task_order, class_order : list of labels, optional
        The order of W's columns, in place of the sorted one. A pandas Categorical states its own.
        Labels that no row has are passed over. Of two classes, the later is positive.

    Attributes
    ----------
    task_labels : array of shape (T,)
        The distinct tasks, in order. Each has at least one row.
    task_index : array of shape (n,)
        The position of each row's task in `task_labels`.
    classes : array or None
        The distinct classes of all tasks together, in order. None if y holds numbers.
    targets : array of shape (n, K)
        y as the loss reads it, in floats: the value itself, -1 or +1 for two classes, or a
        row of 0 with a 1 at the class (multinomial).

    Examples
    --------
    >>> problem = MultiTaskProblem.mtfl([[1], [2]], ["yes", "no"], ["b", "a"], 1, loss="hinge")
    >>> problem.task_index.tolist(), problem.targets.tolist()
    ([1, 0], [[1.0], [-1.0]])
    """

    X: Matrix
    y: Labels
    tasks: Labels = None  # type: ignore[assignment]
    _: KW_ONLY
    loss: str = "squared"
    loss_scale: float = 1.0
    task_mean: bool = False
    intercept: bool = False
    shared: float | None = None
    sample_weight: Floats | None = None
    task_order: Labels | None = None
    class_order: Labels | None = None
    edges: structure.Edges | None = None
    bounds: structure.Bounds | None = None
    rationals: InitVar[Rationals | None] = None

    task_labels: Labels = field(init=False)
    task_index: Ints = field(init=False)
    classes: Labels | None = field(init=False)
    targets: Floats = field(init=False)
    form: ClassVar[str | None] = None  # `mtrl` sets it, so that its program is written over Ω.

    def __post_init__(self, rationals: Rationals | None) -> None:
        checks.choice(self.loss, "loss", LOSSES)
        numbers = ["X"] * (not isinstance(self.features, stack.Stack))
        numbers += [*PARAMETERS, "loss_scale", "shared", "sample_weight", "edges", "bounds"]
        numbers += ["y"] * (self.loss_term.targets is Targets.NUMBERS)
        exact = taken(self, numbers, rationals)
        parameters = self._parameters()
        X = stack.mapped(self.features, checks.training_features)
        y, tasks, c = self.y, self.tasks, sample_weights(self.sample_weight, X)
        if tasks is None:
            y, tasks, rows = responses.observed(y, X)
            X = stack.stacked(X, rows)
            c = None if c is None else sample_weights(c[rows], X)
            exact |= {name: exact[name][rows] for name in exact.keys() & {"X", "sample_weight"}}
            if np.ndim(exact.get("y")) == 2:
                exact["y"] = exact["y"][rows, tasks]
        y, tasks = categories.column(y, "y", X), categories.column(tasks, "tasks", X)
        task_order = categories.stated_order(self.task_order, self.tasks)
        class_order = categories.stated_order(self.class_order, self.y)
        if self.tasks is None and task_order is None:  # They are 0, 1, ..., in order.
            task_labels, task_index = checks.frozen(np.arange(tasks[-1] + 1)), tasks
        else:
            task_labels, task_index = categories.encode(tasks, "tasks", task_order)
        classes, targets = responses.encoded(y, class_order, self.loss)
        # Exact rows that round alike may differ.
        X = checks.features(X[:]) if "X" in exact else stack.held(X, task_index, len(task_labels))
        shape = X.shape[1], len(task_labels) * targets.shape[1]
        self._store(
            **parameters,
            X=X,
            y=targets[:, 0] if classes is None else y,
            tasks=tasks,
            shared=None if self.shared is None else checks.number(self.shared, "shared"),
            sample_weight=c,
            loss_scale=checks.number(self.loss_scale, "loss_scale"),
            task_mean=checks.flag(self.task_mean, "task_mean"),
            intercept=checks.flag(self.intercept, "intercept"),
            task_order=categories.unless_sorted(task_labels),
            class_order=categories.unless_sorted(classes),
            edges=structure.edges(self.edges, task_labels),
            bounds=structure.bounds(self.bounds, shape),
            task_labels=task_labels,
            task_index=task_index,
            classes=classes,
            targets=targets,
        )
        keep(self, exact)
        if self.intercept:
            responses.require_finite_intercepts(self)

    @classmethod
    def mtfl(
        cls,
        X: Any,
        y: Any,
        tasks: Any = None,
        lam: float | None = None,
        *,
        loss: str = "squared",
        **options: Any,
    ) -> Self:
        """Multi-Task Feature Learning (§3.3): λ tr(Wᵀ D⁺ W), which is λ‖W‖_*² at the best D.

        Here, as in `mtrl` and `stl`, `options` are the class's other keyword arguments.
        """
        return cls(X, y, tasks, loss=loss, **MODELS["mtfl"].weights(weight(lam, "lam")), **options)

    @classmethod
    def mtrl(
        cls,
        X: Any,
        y: Any,
        tasks: Any = None,
        lam1: float | None = None,
        lam2: float = 0.0,
        *,
        loss: str = "squared",
        **options: Any,
    ) -> Self:
        """Multi-Task Relationship Learning (§3.4): λ₁ tr(W (λ₂I + Ω⁻¹) Wᵀ).

        At the best Ω this is λ₁‖W‖_*² + λ₁λ₂‖W‖_F².
        """
        lam1, lam2 = strengths(lam1, lam2, "lam1")
        problem = cls(X, y, tasks, loss=loss, **MODELS["mtrl"].weights(lam1, lam2), **options)
        object.__setattr__(problem, "form", "mtrl")
        return problem

    @classmethod
    def stl(
        cls,
        X: Any,
        y: Any,
        tasks: Any = None,
        lam: float | None = None,
        *,
        loss: str = "squared",
        **options: Any,
    ) -> Self:
        """Single Task Learning (§3.4): λ‖W‖_F², under which the tasks are independent."""
        return cls(X, y, tasks, loss=loss, **MODELS["stl"].weights(weight(lam, "lam")), **options)

    @property
    def loss_term(self) -> Loss:
        """The declaration of the loss."""
        return LOSSES[self.loss]

    @property
    def loss_parameters(self) -> dict[str, float]:
        """The loss's own parameters, by name."""
        return {name: getattr(self, name) for name in self.loss_term.parameters}

    @property
    def penalties(self) -> dict[str, float]:
        """The weight of each penalty that is in R, by name."""
        return {name: getattr(self, name) for name in PENALTIES if getattr(self, name)}

    @property
    def links(self) -> structure.Links:
        """The edges of positive weight, by the positions of their tasks."""
        return structure.links(self.edges, self.task_labels)

    @property
    def box(self) -> structure.Bounds:
        """The least and the greatest value of each entry of W, as read-only views in its shape."""
        lower, upper = self.bounds or (-np.inf, np.inf)
        shape = self.features.shape[1], self.n_tasks * self.n_outputs
        return np.broadcast_to(lower, shape), np.broadcast_to(upper, shape)

    @property
    def n_tasks(self) -> int:
        """T."""
        return len(self.task_labels)

    @property
    def n_outputs(self) -> int:
        """K, the columns of W for one task: the number of classes if multinomial, otherwise 1."""
        return self.targets.shape[1]

    def __repr__(self) -> str:
        n, d = self.features.shape
        options = ["loss", *self.loss_parameters, *self.penalties]
        options += ["shared", "loss_scale", "task_mean", "intercept"]
        settings = ", ".join(f"{o}={getattr(self, o)!r}" for o in options if getattr(self, o))
        settings += f", {len(self.edges)} edges" if self.edges else ""
        settings += ", with bounds" * bool(self.bounds)
        return f"MultiTaskProblem({n} samples, {d} features, {self.n_tasks} tasks, {settings})"

    def _parameters(self) -> dict[str, float]:
        values = {
            name: checks.number(getattr(self, name), name, zero=parameter.zero)
            for name, parameter in PARAMETERS.items()
        }
        for name, value in values.items():
            is_read = name in PENALTIES or name in self.loss_term.parameters
            if not is_read and value != PARAMETERS[name].default:
                raise InputError(f"the {self.loss} loss takes no {name}; leave it out")
        for name in self.penalties:
            if PENALTIES[name].of_edges and self.edges is None:
                raise InputError(f"{name} is given without edges; list the pairs of tasks to join")
        if self.shared and all(PENALTIES[name].of_edges for name in self.penalties):
            raise InputError(
                "shared is given, but no penalty draws the tasks to the shared weights; add one, "
                "such as ridge"
            )
        return values


MultiTaskProblem.X = stack.Stacked()
