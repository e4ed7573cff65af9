"""The data of a weighted multi-task problem (Hamaguchi et al., §5)."""

from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from reference.errors import InputError
from reference.problems import categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Bools, Ints, Matrix
from reference.problems.multitask import flag, weight

PENALTIES = ("mtfl", "mtrl", "stl")
NORMALIZERS = ("nested", "joint")


@dataclass(frozen=True, eq=False)
class WeightedMultiTaskProblem:
    """wMTL: a softmax gate over T tasks and, for each task, a softmax expert over K classes.

    W has shape (d, T + T·K). Column l is the gate's w_l, and column T + l·K + k is the expert's
    w_(k,l). Two classes take two columns. There are no intercepts. The penalty R(W) covers all
    columns: it is λ‖W‖_*² for "mtfl" and "mtrl", and λ‖W‖_F² for "stl".

    Stage 1 is convex, and is the same for both normalisers. It minimises

        Σ_i Σ_l r_il [-ln softmax_l(⟨x_i, w_l⟩) - ln p(y_i | x_i, l)] + R(W),

    where r_il is 1/m if l is one of the m tasks of row i, and 0 otherwise.

    Stage 2 (§5.2) is not convex. It starts from stage 1 and descends on

        E(W) = -Σ_i ln Σ_l p(l | x_i) p(y_i | x_i, l) + R(W),

    over every row and every task, whatever `tasks` says.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d)
    y : array of shape (n,)
        Labels of two or more classes.
    tasks : array of shape (n,) or (n, T), optional
        A label for each row, or rows of 0/1 that mark any number of the tasks 0, ..., T - 1.
        A row with no task enters only stage 2. By default there is one task, 0.
    lam : float
        λ, which must be given.
    penalty : {"mtfl", "mtrl", "stl"}
    normalizer : {"nested", "joint"}
        The gate p(l | x) of stage 2 and of prediction is proportional to exp⟨x, w_l⟩ if nested,
        and to C_l exp⟨x, w_l⟩ if joint, where C_l = Σ_k exp⟨x, w_(k,l)⟩.
    refine : bool
        Whether `solve` runs stage 2.

    Attributes
    ----------
    task_labels : array of shape (T,)
        The distinct tasks, sorted, or 0, ..., T - 1 if `tasks` is a matrix.
    membership : Boolean array of shape (n, T)
        Which tasks each row has. A row or a column may be empty, but not all of them.
    classes : array of shape (K,)
        The distinct classes, sorted.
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

    task_labels: Labels = field(init=False)
    membership: Bools = field(init=False)
    classes: Labels = field(init=False)
    class_index: Ints = field(init=False)

    def __post_init__(self) -> None:
        checks.choice(self.penalty, "penalty", PENALTIES)
        checks.choice(self.normalizer, "normalizer", NORMALIZERS)
        X = checks.training_features(self.X)
        y = categories.column(self.y, "y", X)
        classes, class_index = categories.encode_classes(y)
        tasks = np.zeros(len(y), int) if self.tasks is None else self.tasks
        lam = weight(self.lam, "lam")
        tasks, task_labels, membership = _encode_tasks(tasks, X)
        validated = {
            "X": X,
            "y": y,
            "tasks": tasks,
            "lam": lam,
            "refine": flag(self.refine, "refine"),
            "task_labels": checks.frozen(task_labels),
            "membership": checks.frozen(membership),
            "classes": classes,
            "class_index": class_index,
        }
        for name, value in validated.items():
            object.__setattr__(self, name, value)

    @property
    def n_tasks(self) -> int:
        """T."""
        return len(self.task_labels)

    @property
    def n_classes(self) -> int:
        """K."""
        return len(self.classes)

    def __repr__(self) -> str:
        n, d = self.X.shape
        return (
            f"WeightedMultiTaskProblem({n} samples, {d} features, {self.n_tasks} tasks, "
            f"{self.n_classes} classes, lam={self.lam:g}, penalty={self.penalty!r}, "
            f"normalizer={self.normalizer!r}, refine={self.refine})"
        )


def _encode_tasks(value: object, X: Matrix) -> tuple[Labels, Labels, Bools]:
    if not categories.is_matrix(value):
        tasks = categories.column(value, "tasks", X)
        try:
            labels, index = categories.encode(tasks, "tasks")
        except InputError as error:
            raise InputError(
                f"{error}. For rows with several tasks or none, give an n x T matrix of 0/1"
            ) from error
        return tasks, labels, index[:, None] == np.arange(len(labels))
    membership = checks.indicators(value, "tasks")
    checks.same_rows(membership, "tasks", X)
    if not membership.any():
        raise InputError("tasks gives no row a task, so stage 1 has no data; mark at least one")
    return membership, np.arange(membership.shape[1]), membership
