"""Every loss, penalty and similarity, declared once.

A record says what a term is called, what it takes and what kind of function it is. It computes
nothing: each route has a class of its own for each term. Validation, flags, estimator parameters,
saved fields, wording and the tests' strategies are all derived from these records.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any


class Targets(Enum):
    """How a loss reads y. The value is what a user has to give."""

    NUMBERS = "numbers"  # One column, holding y itself.
    SIGNS = "two classes"  # One column of -1 and +1.
    CLASSES = "classes"  # A column for each class, with a 1 at the row's own.


@dataclass(frozen=True)
class Loss:
    """A convex function of a row's scores z, which is never negative."""

    formula: str  # As it is printed.
    targets: Targets
    source: str
    parameters: tuple[str, ...] = ()  # The fields of `Parameters` that it reads.
    smooth: bool = True  # Its derivative is continuous.
    strongly_convex: bool = False
    quadratic_conjugate: bool = False  # Its conjugate is cg + eg²/2, on an interval of g.
    of_residual: bool = False  # It depends on z - y alone.
    probabilities: bool = False  # It is -ln p(y | z), and so only tends to its infimum.
    log_link: bool = False  # y is not negative, and is predicted by exp(z).


LOSSES = {
    "squared": Loss(
        "(y - z)^2",
        Targets.NUMBERS,
        "Hamaguchi et al., §2.2.1",
        strongly_convex=True,
        quadratic_conjugate=True,
        of_residual=True,
    ),
    "huber": Loss(
        "(r^2 if r <= delta, else 2 delta r - delta^2, for r = |y - z|)",
        Targets.NUMBERS,
        "robust regression",
        parameters=("delta",),
        quadratic_conjugate=True,
        of_residual=True,
    ),
    "logistic": Loss(
        "ln(1 + exp(-y z))", Targets.SIGNS, "Hamaguchi et al., §2.2.1", probabilities=True
    ),
    "hinge": Loss(
        "max(0, 1 - y z)",
        Targets.SIGNS,
        "the support vector machine",
        smooth=False,
        quadratic_conjugate=True,
    ),
    "multinomial": Loss(
        "(ln sum_k exp(z_k) - z_y)", Targets.CLASSES, "Hamaguchi et al., §5.1", probabilities=True
    ),
    "squared_hinge": Loss(
        "max(0, 1 - y z)^2", Targets.SIGNS, "scikit-learn's LinearSVC", quadratic_conjugate=True
    ),
    "poisson": Loss(
        "(exp(z) - y z + y ln y - y)", Targets.NUMBERS, "half the Poisson deviance", log_link=True
    ),
}


@dataclass(frozen=True)
class Parameter:
    """A number that a term takes. It is finite, and greater than 0 unless `zero` allows that."""

    default: float
    meaning: str
    zero: bool = False


@dataclass(frozen=True)
class Penalty:
    """A convex function of W, which is 0 at 0. The parameter of its name is its weight."""

    formula: str  # As it is printed.
    favours: str
    source: str
    degree: int  # R(tW) = t^degree R(W) for t > 0.
    smooth: bool = False
    strongly_convex: bool = False
    rotation_invariant: bool = False  # R(QW) = R(W) for orthogonal Q, so it takes a kernel.
    spectral: bool = False  # It depends on W's singular values alone.
    selects_features: bool = False  # It sets whole rows of W to 0.
    of_edges: bool = False  # It reads the problem's `edges`, and is 0 where joined tasks agree.


def _parameter(parameter: Parameter, penalty: Penalty | None = None) -> Any:
    return field(default=parameter.default, metadata={Parameter: parameter, Penalty: penalty})


def _weight(penalty: Penalty) -> Any:
    return _parameter(Parameter(0.0, f"the weight of {penalty.formula}", zero=True), penalty)


@dataclass(frozen=True, eq=False, kw_only=True)
class Parameters:
    """The terms' arguments to `MultiTaskProblem`: the penalties' weights, then the losses' own."""

    trace_squared: float = _weight(
        Penalty(
            "||W||_*^2",
            "a few directions that all tasks use",
            "Hamaguchi et al., §3.3 and §3.4",
            degree=2,
            rotation_invariant=True,
            spectral=True,
        )
    )
    trace: float = _weight(
        Penalty(
            "||W||_*",
            "a few directions that all tasks use",
            "MALSAR and RMTL",
            degree=1,
            rotation_invariant=True,
            spectral=True,
        )
    )
    ridge: float = _weight(
        Penalty(
            "||W||_F^2",
            "small weights",
            "Hamaguchi et al., §3.4",
            degree=2,
            smooth=True,
            strongly_convex=True,
            rotation_invariant=True,
            spectral=True,
        )
    )
    l21: float = _weight(
        Penalty(
            "sum_j ||W[j, :]||_2",
            "the same few features in all tasks",
            "Hamaguchi et al., §3.3, with U = I and without its square",
            degree=1,
            selects_features=True,
        )
    )
    l1: float = _weight(
        Penalty(
            "sum_jk |W[j, k]|",
            "few features in each task",
            "Hamaguchi et al., §2.2",
            degree=1,
            selects_features=True,
        )
    )
    l21_squared: float = _weight(
        Penalty(
            "(sum_j ||W[j, :]||_2)^2",
            "the same few features in all tasks",
            "Hamaguchi et al., §3.3, with U = I",
            degree=2,
            selects_features=True,
        )
    )
    graph: float = _weight(
        Penalty(
            "sum_edges weight ||w_s - w_t||^2",
            "like weights in tasks that an edge joins",
            "MALSAR and RMTL",
            degree=2,
            smooth=True,
            rotation_invariant=True,
            of_edges=True,
        )
    )
    delta: float = _parameter(Parameter(1.0, "the residual beyond which the Huber loss is linear"))


PARAMETERS: dict[str, Parameter] = {f.name: f.metadata[Parameter] for f in fields(Parameters)}
PENALTIES: dict[str, Penalty] = {
    f.name: f.metadata[Penalty] for f in fields(Parameters) if f.metadata[Penalty]
}
LOSS_PARAMETERS = {name: p.default for name, p in PARAMETERS.items() if name not in PENALTIES}


@dataclass(frozen=True)
class Model:
    """A name for a penalty with one strength λ, as the estimators and commands offer it."""

    title: str
    weights: Callable[..., dict[str, Any]]  # From λ, the penalties' weights.
    second: bool = False  # Whether `weights` also takes λ₂.


MODELS = {
    "mtfl": Model("Multi-Task Feature Learning", lambda lam: {"trace_squared": lam}),
    "mtrl": Model(
        "Multi-Task Relationship Learning",
        lambda lam, lam2=0.0: {"trace_squared": lam, "ridge": lam * lam2},
        second=True,
    ),
    "stl": Model("Single Task Learning", lambda lam: {"ridge": lam}),
    "l21": Model(
        "tasks that select the same features (the l2,1 penalty)", lambda lam: {"l21": lam}
    ),
    "l1": Model(
        "tasks that each select their own features (the l1 penalty)", lambda lam: {"l1": lam}
    ),
    "l21_squared": Model("the square of the l2,1 penalty", lambda lam: {"l21_squared": lam}),
    "trace": Model("the trace norm, without its square", lambda lam: {"trace": lam}),
    "graph": Model("tasks that are drawn together along edges", lambda lam: {"graph": lam}),
    "none": Model("no penalty, but for any that are given by name", lambda lam: {}),
}


@dataclass(frozen=True)
class Similarity:
    """An inner product of label sets, which is 1 for a set with itself."""

    formula: str  # As it is printed.
    source: str


SIMILARITIES = {
    "dice": Similarity("2 |A & B| / (|A| + |B|)", "Kazawa et al., eq. (1): the F-measure"),
    "cosine": Similarity("|A & B| / sqrt(|A| |B|)", "not in the paper"),
}
