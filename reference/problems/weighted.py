"""The data of a weighted multi-task problem (Hamaguchi et al., §5)."""

from dataclasses import KW_ONLY, InitVar, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import categories, checks, tree
from reference.problems.categories import Labels
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.problems.multitask import weight
from reference.problems.rationals import Rationals, keep, taken
from reference.problems.rows import WeightedRows, sample_weights
from reference.problems.terms import MODELS

PENALTIES = ("mtfl", "mtrl", "stl")
NORMALIZERS = ("nested", "joint")


@dataclass(frozen=True, eq=False)
class WeightedMultiTaskProblem(WeightedRows):
    """wMTL: a softmax gate over T tasks and, for each task, a softmax expert over K classes.

    The tasks are the leaves of a tree (§7.1). Its nodes, without the root, are numbered from 0 to
    N - 1: the T leaves, and then the inner nodes. Without `parents` every task hangs from the root,
    and N = T.

    W has shape (d, N + T·K). Column a is the gate's w_a, and column N + l·K + k is the expert's
    w_(k,l). Two classes take two columns. There are no intercepts. The penalty R(W) covers all
    columns: it is λ‖W‖_*² for "mtfl" and "mtrl", and λ‖W‖_F² for "stl".

    Let g_a(x) be the softmax of ⟨x, w_a⟩ over a and its siblings, and c_i the weight of row i.
    Stage 1 is convex, and is the same for both normalisers. It minimises

        -Σ_i Σ_{a<N} q_ia ln g_a(x_i) - Σ_i Σ_{l<T} r_il ln p(y_i | x_i, l) + R(W),

    where r_ia is c_i / m if a is one of the m nodes of row i, and 0 otherwise, and q_ia sums r_i
    over a and all the nodes below it: q = r @ `paths`. So a row pays for the gates from the root
    down to its node, and for an expert only if that node is a leaf.

    Stage 2 (§5.2) is not convex. It starts from stage 1 and descends on

        E(W) = -Σ_i c_i ln Σ_{l<T} p(l | x_i) p(y_i | x_i, l) + R(W),

    over every row and every leaf, whatever `tasks` says.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
    y : array of shape (n,)
        Labels of two or more classes.
    tasks : array of shape (n,) or (n, M), optional
        A label for each row, or rows of 0/1 that mark any number of the labels 0, ..., M - 1.
        A label may be that of an inner node. A row with no task enters only stage 2. By default
        there is one task, 0.
    lam : float
        λ, which must be given.
    penalty : {"mtfl", "mtrl", "stl"}
    normalizer : {"nested", "joint"}
        The gate p(l | x) of stage 2 and of prediction is, over the nodes a on the path to l,
        ∏_a g_a(x) if nested. If joint it is proportional to C_l exp Σ_a ⟨x, w_a⟩, where
        C_l = Σ_k exp⟨x, w_(k,l)⟩.
    refine : bool
        Whether `solve` runs stage 2.
    parents : dict, optional
        The parent of each task or inner node that does not hang from the root. The inner nodes are
        its values. Each key must be a label of `tasks`, or an inner node.
    sample_weight : array of shape (n,), optional
        c_i ≥ 0, which is 1 by default. A row of weight 0 adds no loss, but its task and its class
        keep their columns of W.
    task_order, class_order : list of labels, optional
        The order of the leaves and of the classes, in place of the sorted one. A pandas
        Categorical states its own.

    Attributes
    ----------
    task_labels : array of shape (T,)
        The leaves: the labels of `tasks` that are no parent, in order.
    membership : Boolean array of shape (n, N)
        Which nodes each row has, without their ancestors. A row or a column may be empty, but some
        row of positive weight has a node.
    classes : array of shape (K,)
        The distinct classes, in order.
    class_index : array of shape (n,)
        The position of each row's class in `classes`.
    """

    X: Matrix
    y: Labels
    tasks: Labels = None  # type: ignore[assignment]
    lam: float = None  # type: ignore[assignment]
    _: KW_ONLY
    penalty: str = "mtfl"
    normalizer: str = "nested"
    refine: bool = False
    parents: dict[Any, Any] | None = None
    sample_weight: Floats | None = None
    task_order: Labels | None = None
    class_order: Labels | None = None
    rationals: InitVar[Rationals | None] = None

    task_labels: Labels = field(init=False)
    membership: Bools = field(init=False)
    classes: Labels = field(init=False)
    class_index: Ints = field(init=False)

    def __post_init__(self, rationals: Rationals | None) -> None:
        exact = taken(self, ("X", "lam", "sample_weight"), rationals)
        checks.choice(self.penalty, "penalty", PENALTIES)
        checks.choice(self.normalizer, "normalizer", NORMALIZERS)
        X = checks.training_features(self.X)
        y = categories.column(self.y, "y", X)
        class_order = categories.stated_order(self.class_order, self.y)
        classes, class_index = categories.encode_classes(y, class_order)
        tasks = np.zeros(len(y), int) if self.tasks is None else self.tasks
        lam = weight(self.lam, "lam")
        task_order = categories.stated_order(self.task_order, tasks)
        tasks, labels, marks = _encode_tasks(tasks, task_order, X)
        parents, weights = tree.parent_table(self.parents), sample_weights(self.sample_weight, X)
        task_labels, inner, _ = tree.arrange(labels, parents)
        membership = on_nodes(marks, labels, tree.node_labels(task_labels, inner))
        if weights is not None and not membership[weights > 0].any():
            raise InputError(
                "sample_weight is zero in every row that has a task, so stage 1 has no data; give "
                "at least one of them a positive weight"
            )
        self._store(
            X=X,
            y=y,
            tasks=tasks,
            lam=lam,
            refine=checks.flag(self.refine, "refine"),
            parents=parents,
            sample_weight=weights,
            task_order=categories.unless_sorted(checks.frozen(labels)),
            class_order=categories.unless_sorted(classes),
            task_labels=checks.frozen(task_labels),
            membership=checks.frozen(membership),
            classes=classes,
            class_index=class_index,
        )
        keep(self, exact)

    @property
    def penalties(self) -> dict[str, float]:
        """The weight of each penalty that is in R, by its name in `MultiTaskProblem`."""
        return {name: w for name, w in MODELS[self.penalty].weights(self.lam).items() if w}

    @property
    def n_tasks(self) -> int:
        """T."""
        return len(self.task_labels)

    @property
    def n_classes(self) -> int:
        """K."""
        return len(self.classes)

    @property
    def n_nodes(self) -> int:
        """N, which is the number of the gate's columns."""
        return self.membership.shape[1]

    @property
    def n_columns(self) -> int:
        """N + T·K, the columns of W."""
        return self.n_nodes + self.n_tasks * self.n_classes

    @property
    def node_labels(self) -> Labels:
        """`task_labels`, and then the inner nodes, sorted among themselves, as (N,)."""
        return tree.node_labels(self.task_labels, self._tree.inner)

    @property
    def parent_index(self) -> Ints:
        """The number of each node's parent, or -1 for the root, as (N,)."""
        return self._tree.parent_index

    @cached_property
    def paths(self) -> Bools:
        """The (N, N) matrix that is True at [a, c] if c is a, or an ancestor of a."""
        return tree.paths(self.parent_index)

    @cached_property
    def _tree(self) -> tree.Tree:
        return tree.arrange(self.task_labels, self.parents)

    def __repr__(self) -> str:
        n, d = self.X.shape
        inner = f" under {self.n_nodes - self.n_tasks} inner nodes" if self.parents else ""
        return (
            f"WeightedMultiTaskProblem({n} samples, {d} features, {self.n_tasks} tasks{inner}, "
            f"{self.n_classes} classes, lam={self.lam:g}, penalty={self.penalty!r}, "
            f"normalizer={self.normalizer!r}, refine={self.refine})"
        )


def on_nodes(marks: Bools, labels: Labels, nodes: Labels) -> Bools:
    """Return `marks`, whose columns are `labels`, with a column for each of `nodes` instead."""
    position = {label: a for a, label in enumerate(nodes)}
    membership = np.zeros((len(marks), len(nodes)), bool)
    membership[:, [position[label] for label in labels]] = marks
    return membership


def _encode_tasks(value: object, order: Any, X: Matrix) -> tuple[Labels, Labels, Bools]:
    if not categories.is_matrix(value):
        tasks = categories.column(value, "tasks", X)
        try:
            labels, index = categories.encode(tasks, "tasks", order)
        except InputError as error:
            raise InputError(
                f"{error}. For rows with several tasks or none, give an n x T matrix of 0/1"
            ) from error
        return tasks, labels, index[:, None] == np.arange(len(labels))
    if order is not None:
        raise InputError("tasks is a matrix, whose columns are its order; leave task_order out")
    membership = checks.indicators(value, "tasks")
    checks.same_rows(membership, "tasks", X)
    if not membership.any():
        raise InputError("tasks gives no row a task, so stage 1 has no data; mark at least one")
    return membership, np.arange(membership.shape[1]), membership
