"""Count the small, unscaled problems that `solve` leaves short of its tolerance.

`problem(seed, scale)` invents a table, and poses one of the models on it with random options.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.random import Generator
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import reference as ref
from experiments import reporting
from reference.problems import Problem
from reference.problems.checks import Bools, Floats, Ints
from reference.problems.terms import LOSSES, PENALTIES, Targets

SECONDS = 2.0
GAPS = 1e-9, 1e-6

# A kind of column turns standard normal values, which drive the targets, into what a table holds.
Column = Callable[[Generator, Floats], Floats]


def _power(random: Generator, low: float, high: float) -> float:
    return 10 ** random.uniform(low, high)


def _measurement(random: Generator, z: Floats) -> Floats:
    """A length or a temperature, written to three digits of its spread."""
    exponent = random.uniform(-2, 4)
    return np.round(10**exponent * (z + random.choice([0, 3, 10])), 2 - int(np.floor(exponent)))


def _amount(random: Generator, z: Floats) -> Floats:
    """A price or an income: positive, with a long tail."""
    return np.round(_power(random, 0, 4) * np.exp(0.7 * z), 2)


def _count(random: Generator, z: Floats) -> Floats:
    return random.poisson(_power(random, -0.5, 2) * np.exp(z / 2)).astype(float)


def _flag(random: Generator, z: Floats) -> Floats:
    return (z > random.uniform(-1, 1.5)).astype(float)


def _year(random: Generator, z: Floats) -> Floats:
    return np.round(2010 + 6 * z)


def _timestamp(random: Generator, z: Floats) -> Floats:
    """Unix time in seconds, spread over minutes to years."""
    return np.round(1.7e9 + _power(random, 2, 7.5) * z)


def _reading(random: Generator, z: Floats) -> Floats:
    """A meter or a map coordinate, whose mean is far above its spread."""
    return _power(random, 4, 8) + _power(random, -1, 3) * z


def _odd_unit(random: Generator, z: Floats) -> Floats:
    """A concentration in moles, or a budget in cents."""
    return _power(random, -8, 8) * (z + random.choice([0, 3]))


def _standard(random: Generator, z: Floats) -> Floats:
    return z


ORDINARY: list[Column] = [_measurement, _measurement, _amount, _count, _flag, _flag, _year]
EXTREME: list[Column] = [_timestamp, _reading, _odd_unit, _odd_unit]
# The kinds that a table's first column, and then its others, are drawn from.
SCALES: dict[str, tuple[list[Column], list[Column]]] = {
    "unit": ([_standard], [_standard, _flag]),
    "raw": (ORDINARY, ORDINARY),
    "extreme": (EXTREME, ORDINARY + EXTREME),
}


class Table(NamedTuple):
    """The features as they are held, the standard values behind them, and the scale's name."""

    X: Any
    Z: Floats
    scale: str

    def signals(self, random: Generator, k: int, tasks: Ints | None = None) -> Floats:
        """Return k noisy linear responses for each row. Tasks share most of their weights."""
        n, d = self.Z.shape
        tasks = np.zeros(n, int) if tasks is None else tasks
        W = random.normal(size=(d, k)) + random.normal(size=(tasks.max() + 1, d, k)) / 2
        noise = random.choice([0.05, 0.3, 1]) * random.normal(size=(n, k))
        return np.einsum("id,idk->ik", self.Z, W[tasks]) / np.sqrt(d) + noise


def _table(random: Generator, scale: str, totals: bool = True) -> Table:
    n, d = int(_power(random, 0.8, 2.2)), random.integers(1, 13)
    Z = random.normal(size=(n, d)) + random.choice([0, 1]) * random.normal(size=(n, 1))
    Z /= Z.std()
    if random.random() < 0.15:  # Some rows were entered twice.
        Z[: n // 5] = Z[n - n // 5 :]
    first, others = SCALES[scale]
    kinds = [first[random.integers(len(first))]]
    kinds += [others[k] for k in random.integers(len(others), size=d - 1)]
    columns = [kind(random, z) for kind, z in zip(kinds, Z.T, strict=True)]
    if random.random() < 0.25:  # A category, with a column for each of its values.
        columns += list(np.eye(3)[random.integers(3, size=n)].T)
    if random.random() < 0.1 and totals:  # A total.
        columns.append(columns[0] + columns[-1])
    if random.random() < 0.3:
        columns.append(np.ones(n))
    X = np.column_stack(columns)[:, random.permutation(len(columns))]
    return Table(sp.csr_array(X) if random.random() < 0.15 else X, Z, scale)


def _pick(random: Generator, *options: Any) -> Any:
    return options[random.integers(len(options))]


def _label_sets(random: Generator, table: Table) -> Bools:
    L = int(random.integers(1, 7))
    return table.signals(random, L) > random.uniform(-0.3, 1, size=L)


def _tasks(random: Generator, n: int, least: int) -> Ints:
    """Return up to six tasks of unequal sizes, whose first rows are `least` of each in turn."""
    T = random.integers(1, min(6, n // least) + 1)
    rest = random.choice(T, size=n - T * least, p=random.dirichlet(np.full(T, 2)))
    return np.concatenate([np.arange(T).repeat(least), rest])


def _classes(random: Generator, table: Table, tasks: Ints, K: int) -> Ints:
    """Return classes, of which a task that would lack one has each in its first K rows."""
    y = table.signals(random, K, tasks).argmax(axis=1)
    for t in np.unique(tasks):
        if len(np.unique(y[tasks == t])) < K:
            y[t * K : (t + 1) * K] = np.arange(K)
    return y


def _labeling(random: Generator, table: Table) -> Problem:
    return ref.LabelingProblem(
        table.X,
        _label_sets(random, table),
        C=_power(random, -2, 2),
        similarity=_pick(random, "dice", "dice", "cosine"),
        rivals=_pick(random, "all", "all", "neighbors"),
    )


def _fridge(random: Generator, table: Table) -> Problem:
    return ref.FSpaceRidgeProblem(table.X, _label_sets(random, table), ridge=_power(random, -3, 2))


def _multitask(random: Generator, table: Table) -> Problem:
    loss = _pick(random, "squared", "logistic", "hinge", "multinomial")
    K = {"squared": 1, "logistic": 2, "hinge": 2, "multinomial": int(random.integers(2, 5))}[loss]
    tasks = _tasks(random, len(table.Z), K)
    if loss == "squared":
        kind = _pick(random, *SCALES[table.scale][1])
        y: Any = kind(random, np.clip(table.signals(random, 1, tasks)[:, 0], -4, 4))
    else:
        y = _classes(random, table, tasks, K)
    names = "trace_squared", "trace", "ridge"
    used = _pick(random, *[[name] for name in names] * 2, names[:2], names[1:], names[::2], names)
    return ref.MultiTaskProblem(
        table.X,
        y,
        tasks,
        loss=loss,
        loss_scale=_pick(random, 1, 1, 0.5, 10),
        task_mean=_pick(random, False, False, True),
        intercept=_pick(random, False, True),
        **dict[str, Any]({name: _power(random, -3, 2) for name in used}),
    )


def _variation(term: str, random: Generator, table: Table) -> Problem:
    """Return a multi-task problem with this term, among any others. It may have no optimum."""
    loss = term if term in LOSSES else _pick(random, *LOSSES)
    targets, d = LOSSES[loss].targets, table.X.shape[1]
    K = {Targets.NUMBERS: 1, Targets.SIGNS: 2, Targets.CLASSES: 3}[targets]
    tasks = _tasks(random, len(table.Z), K)
    z, T = np.clip(table.signals(random, 1, tasks)[:, 0], -4, 4), tasks.max() + 1
    kind = _count if LOSSES[loss].log_link else _pick(random, *SCALES[table.scale][1])
    y = kind(random, z) if K == 1 else _classes(random, table, tasks, K)
    used = {name for name in PENALTIES if random.random() < 0.2 and term != "none"}
    used |= {"mixed": {"l1", _pick(random, "trace", "trace_squared")}}.get(term, {term})
    options: dict[str, Any] = {name: _power(random, -3, 2) for name in PENALTIES if name in used}
    if any(not PENALTIES[name].of_edges for name in options) and random.random() < 0.25:
        options["shared"] = _power(random, -2, 1)
    if "graph" in used:
        pairs = [(s, t) for t in range(T) for s in range(t) if random.random() < 0.6]
        options["edges"] = [(s, t, _power(random, -1, 1)) for s, t in pairs]
    if term == "bounds" or (term != "none" and random.random() < 0.2):
        unit = 1 / np.maximum(abs(sp.csr_array(table.X)).max(axis=0).toarray(), 1).reshape(d, 1)
        low, high = np.sort(np.round(random.normal(size=(2, d, 1))), axis=0) * unit
        options["bounds"] = _pick(random, (0, None), (0, None), (-0.5, 0.5), (low, high))
    if random.random() < 0.25:
        options["sample_weight"] = np.append(1, random.choice([0, 0.5, 1, 3], len(y) - 1))
    return ref.MultiTaskProblem(
        table.X, y, tasks, loss=loss, intercept=_pick(random, False, True), **options
    )


def _weighted(random: Generator, table: Table) -> Problem:
    K = _pick(random, 2, 2, 3)
    tasks: Any = _tasks(random, len(table.Z), K)
    y = _classes(random, table, tasks, K)
    if random.random() < 0.25:  # Some rows have several tasks, and some none.
        tasks = tasks[:, None] == np.arange(tasks.max() + 1)
        tasks[1:] ^= random.random(tasks[1:].shape) < 0.15
    return ref.WeightedMultiTaskProblem(
        table.X,
        y,
        tasks,
        _power(random, -3, 2),
        penalty=_pick(random, "mtfl", "mtrl", "stl"),
        normalizer=_pick(random, "nested", "joint"),
        refine=_pick(random, False, False, False, True),
    )


MODELS = {"labeling": _labeling, "fridge": _fridge, "multitask": _multitask, "weighted": _weighted}
# The multi-task model has four losses, so it takes four turns.
TURNS = ["labeling", "fridge", "weighted", "labeling"] + ["multitask"] * 4


# The terms that the papers' models lack. "mixed" has a trace norm beside l1.
VARIATIONS = "squared_hinge", "poisson", "l21_squared", "graph", "bounds", "none", "mixed"


def variation(seed: int, scale: str, term: str) -> Problem:
    """Return a multi-task problem with one of `VARIATIONS`, on a table as `problem` invents it.

    No column is a total. Rounded, that is not quite dependent, and so with no penalty the optimum
    would fit the rounding, with weights of 1e16.
    """
    random = np.random.default_rng([seed, list(SCALES).index(scale), VARIATIONS.index(term)])
    return _variation(term, random, _table(random, scale, totals=False))


def model_of(seed: int) -> str:
    """Return the model whose turn it is at this seed."""
    return TURNS[seed % len(TURNS)]


def problem(seed: int, scale: str, model: str | None = None) -> Problem:
    """Return a problem of 6 to 158 rows and 1 to 17 columns.

    Parameters
    ----------
    scale : {"unit", "raw", "extreme"}
        Raw columns have spreads of 0.01 to 10,000. An extreme table also has timestamps, means of
        up to 1e8, or columns in units from 1e-8 to 1e8.
    model : {"labeling", "fridge", "multitask", "weighted"}, optional
        By default the seed decides.

    >>> problem(1, "raw")  # doctest: +ELLIPSIS
    FSpaceRidgeProblem(...)
    """
    random = np.random.default_rng([seed, list(SCALES).index(scale)])
    return MODELS[model or model_of(seed)](random, _table(random, scale))


def many_tasks(T: int, n: int | None = None) -> ref.WeightedMultiTaskProblem:
    """Return wMTL with 10 features, two classes, and n rows: by default four for each task."""
    random, n = np.random.default_rng(0), n or 4 * T
    X = random.normal(size=(n, 10))
    y = X @ random.normal(size=10) + random.normal(size=n) > 0
    return ref.WeightedMultiTaskProblem(X, y, np.arange(n) % T, 0.01)


class Outcome(NamedTuple):
    """The certified gap, stage 2's stationarity if there is one, and the processor's seconds."""

    gap: float
    stationarity: float | None
    seconds: float

    def short_of(self, gap: float) -> bool:
        """Return whether the certified solve missed this gap, or took too long."""
        return not (self.gap <= gap and self.seconds <= SECONDS)


def attempt(problem: Problem, patience: float = 1) -> Outcome:
    """Solve a problem. On a busy machine, `patience` stretches the limit on the wall clock."""
    started = time.process_time()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ref.ConvergenceWarning)
        solution: Any = ref.solve(problem, time_limit=patience * SECONDS)
    seconds = time.process_time() - started
    certified = getattr(solution, "stage1", None) or solution
    return Outcome(certified.certificate.gap, getattr(solution, "stationarity", None), seconds)


def register(commands: Any) -> None:
    """Add the two commands."""
    summary = "count the small unscaled problems that are left short of a gap"
    parser = commands.add_parser("scales", help=summary, description=summary)
    parser.set_defaults(run=lambda arguments: print(report(arguments)))
    parser.add_argument("--scales", nargs="+", choices=SCALES, default=["raw", "extreme"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--first", type=int, default=10_000, help="the first seed")
    parser.add_argument("--count", type=int, default=500, help="the number of seeds")
    parser.add_argument(
        "--patience", type=float, default=1, help="wall seconds allowed for each processor second"
    )
    summary = "time wMTL as its tasks grow in number"
    parser = commands.add_parser("many-tasks", help=summary, description=summary)
    parser.set_defaults(run=lambda arguments: print(report_many_tasks(arguments.tasks)))
    parser.add_argument("--tasks", nargs="+", type=int, default=[100, 300, 1000])


def report_many_tasks(counts: list[int]) -> str:
    """Solve `many_tasks` on the rows of the largest count, and on four rows for each task."""
    rows = []
    with threadpool_limits(1):
        for n, T in sorted({(4 * most, k) for k in counts for most in (k, max(counts))}):
            outcome = attempt(many_tasks(T, n), patience=1000)
            rows.append([n, T, 30 * T, f"{outcome.gap:.0e}", f"{outcome.seconds:.3g} s"])
    header = "Rows", "Tasks", "Entries of W", "Gap", "Time"
    return reporting.table("Stage 1 of wMTL, in processor time.", header, rows)


def report(arguments: argparse.Namespace) -> str:
    """Solve each seed's problem at each scale, and return the table of shortfalls."""
    seeds, rows = range(arguments.first, arguments.first + arguments.count), []
    with threadpool_limits(1):
        for scale in arguments.scales:
            for model in arguments.models:
                attempt(problem(0, "unit", model))  # Load the libraries.
                own = [seed for seed in seeds if model_of(seed) == model]
                bar = tqdm(own, f"{scale} {model}", disable=None, leave=False)
                outcomes = [attempt(problem(seed, scale), arguments.patience) for seed in bar]
                rows += [[scale, model, *_counts(outcomes)]] if own else []
    header = ["Scale", "Model", "Problems", *(f"Short of {gap:g}" for gap in GAPS)]
    header += [f"Over {SECONDS:g} s", "Stage 2 short of 1e-06", "Median time", "Longest"]
    return reporting.table(f"Shortfalls with {SECONDS:g} s of processor time each.", header, rows)


def _counts(outcomes: list[Outcome]) -> list[Any]:
    short = [sum(outcome.short_of(gap) for outcome in outcomes) for gap in GAPS]
    refined = [o.stationarity for o in outcomes if o.stationarity is not None]
    stage2 = f"{sum(not value <= 1e-6 for value in refined)} of {len(refined)}" if refined else ""
    seconds = [outcome.seconds for outcome in outcomes]
    times = f"{np.median(seconds):.2g} s", f"{max(seconds):.2g} s"
    return [len(outcomes), *short, sum(s > SECONDS for s in seconds), stage2, *times]
