"""Compare the problem in a valid proof file with the one that a data file and options pose.

Both are taken in the form of docs/proof-files.md, and compared by value, exactly.
"""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Context
from fractions import Fraction
from typing import Any

from reference import verifier
from reference.certificate.witness import statement
from reference.certificate.witness.statement import Json
from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.io.reading import read_sharing
from reference.problems import terms
from reference.problems.multitask import with_model
from reference.problems.rationals import rounded, spelled
from reference.training import solving
from reference.training.catalogue import MODELS, Model, flag
from reference.training.selection import Selection

# A model of each kind of proof. Which one makes no difference to how the data is stated.
KINDS = {"labeling": "mml", "fridge": "ridge", "multitask": "stl", "weighted": "wmtl"}
CLASSES = {kind: problem for problem, kind in statement.MODELS.items()}
DATA = "n_features", "X", "Y", "y", "tasks", "parents", "sample_weight"
NOT_OPTIONS = {"model", *DATA, "task_order", "class_order", *statement.STAGE_2}


@dataclasses.dataclass
class Comparison:
    """What a comparison found.

    Attributes
    ----------
    exactly : bool
        Whether decimal text was taken at its word, or else as floats.
    data, options : list of str
        The first difference in each part of the data, and in each option.
    same, unchecked : list of str
        The options that match, and those that were not compared, with the proof's values.
    """

    exactly: bool
    is_same_kind: bool = True
    features_differ: bool = False
    data: list[str] = dataclasses.field(default_factory=list)
    options: list[str] = dataclasses.field(default_factory=list)
    same: list[str] = dataclasses.field(default_factory=list)
    unchecked: list[str] = dataclasses.field(default_factory=list)


def compare(
    proof: Json,
    model: Model | None,
    options: Mapping[str, Any],
    path: Any,
    reading: Mapping[str, Any],
    selection: Selection,
) -> Comparison:
    """Compare all the data, and the `options`. With a `model`, compare its defaults too."""
    theirs = proof["problem"]
    kind, found = theirs["model"], Comparison("digits" in proof or _spells_numbers(theirs))
    if model and _kind(model) != kind:
        found.is_same_kind = False
        found.options.append(f"the proof's model is of the kind {kind!r}, but {model.name} is not")
        return found

    data, plain = read_sharing(path, **reading), MODELS[KINDS[kind]]
    posed: Json = {plain.strength.name: 1.0}
    if kind == "multitask":
        # Any number of classes is taken, so that one too many is a difference and no error.
        lenient = _has_classes(theirs) and not found.exactly
        posed["loss"] = "multinomial" if lenient else theirs["loss"]
        posed |= {"edges": options["edges"]} if "edges" in options else {}
    problem = solving.pose(plain, data, path, reading, selection, exactly=found.exactly, **posed)
    theirs, ours = map(_stacked, (theirs, statement.stated(problem, exactly=found.exactly)))
    features = list(_features(theirs, ours, data))
    found.features_differ, found.data = bool(features), features + list(_answers(theirs, ours))

    given = {k: x if found.exactly or k == "edges" else rounded(x) for k, x in options.items()}
    _compare_options(found, theirs, model, given | {k: ours.get(k) for k in {"edges"} & set(given)})
    return found


def _stacked(problem: Json) -> Json:
    """Return a statement whose X has a row for each target."""
    X, others = problem["X"], {key: problem[key] for key in problem if key != "rows"}
    return others | {"X": [X[i] for i in problem.get("rows", range(len(X)))]}


def _kind(model: Model) -> str:
    kinds = {name: kind for kind, name in KINDS.items()} | dict.fromkeys(terms.MODELS, "multitask")
    return kinds[model.name]


def _has_classes(problem: Json) -> bool:
    return "loss" not in problem or terms.LOSSES[problem["loss"]].targets != terms.Targets.NUMBERS


def _spells_numbers(problem: Json) -> bool:
    """Tell whether a feature is written as text, which no float need hold."""
    return any(str in map(type, entries) for _, entries in problem["X"])


def _value(entry: Any) -> Any:
    """Return an entry's value. Python compares floats, integers and Fractions exactly."""
    return Fraction(*verifier.entry(entry)) if isinstance(entry, str | list) else entry


def _shown(x: Any) -> str:
    if isinstance(x, Fraction):
        short = Context(verifier.MAX_DIGITS).divide(x.numerator, x.denominator)
        return f"{short:g}" if Fraction(short) == x else spelled(x)
    return "none" if x is None else verifier.show(x)


def _unlike(what: str, theirs: Any, ours: Any) -> str:
    """Say that two values differ. Beside a Fraction, a float is written exactly."""
    if Fraction in (type(theirs), type(ours)):
        theirs, ours = (
            Fraction(x) if isinstance(x, float) and math.isfinite(x) else x for x in (theirs, ours)
        )
    return f"{what} is {_shown(theirs)} in the proof, but {_shown(ours)} here"


def _first(theirs: Any, ours: Any) -> Iterator[tuple[int, Any, Any]]:
    """Yield each position at which two lists differ, with their items, as far as both go."""
    pairs = enumerate(zip(theirs, ours, strict=False))
    return ((i, a, b) for i, (a, b) in pairs if a != b)


# ---- The data ----


def _features(theirs: Json, ours: Json, data: Dataset) -> Iterator[str]:
    if len(theirs["X"]) != len(ours["X"]):
        yield _unlike("the number of rows", len(theirs["X"]), len(ours["X"]))
    if theirs["n_features"] != ours["n_features"]:
        yield _unlike("the number of features", theirs["n_features"], ours["n_features"])
        return
    for i, a, b in _first(map(_row, theirs["X"]), map(_row, ours["X"])):
        j = min(j for j in a | b if a.get(j) != b.get(j))
        name = f" ({verifier.show(data.feature_names[j])})" if data.feature_names else ""
        yield _unlike(f"row {i + 1}, feature {j + 1}{name}", a.get(j, 0), b.get(j, 0))
        return


def _row(row: list[Any]) -> dict[int, Any]:
    return {j: x for j, x in zip(row[0], map(_value, row[1]), strict=True) if x}


def _columns(problem: Json) -> dict[str, list[Any]]:
    """Return what each row has beside its features."""
    weights = problem.get("sample_weight", [1] * len(problem["X"]))
    columns = {"weight": list(map(_value, weights))}
    if "Y" in problem:
        marks = enumerate(zip(*problem["Y"], strict=True), 1)
        return columns | {f"label {l}": list(column) for l, column in marks}
    y = problem["y"] if _has_classes(problem) else list(map(_value, problem["y"]))
    return columns | {"target": y, "task": problem["tasks"]}


def _answers(theirs: Json, ours: Json) -> Iterator[str]:
    if "Y" in theirs and len(theirs["Y"][0]) != len(ours["Y"][0]):
        yield _unlike("the number of labels", len(theirs["Y"][0]), len(ours["Y"][0]))
        return
    own = _columns(ours)
    firsts = [
        (*first, name)
        for name, column in _columns(theirs).items()
        if (first := next(_first(column, own[name]), None))
    ]
    if firsts:
        i, a, b, name = min(firsts, key=lambda first: first[0])
        yield _unlike(f"row {i + 1}, {name}", a, b)
    above, own_above = (dict(problem.get("parents", [])) for problem in (theirs, ours))
    for task in above | own_above:
        if above.get(task) != own_above.get(task):
            yield _unlike(f"the parent of {_shown(task)}", above.get(task), own_above.get(task))
            return


# ---- The options ----


def _compare_options(found: Comparison, theirs: Json, model: Model | None, given: Json) -> None:
    """Put each option of the proof, and each that is given, in one of the comparison's lists."""
    kind = theirs["model"]
    fields = dataclasses.fields(CLASSES[kind])
    defaults = {f.name: f.default for f in fields if f.init and f.name not in NOT_OPTIONS}
    defaults |= {name: None for name in terms.LOSS_PARAMETERS if name in defaults.keys() - theirs}
    held = defaults | {name: x for name, x in theirs.items() if name not in NOT_OPTIONS}
    if kind == "multitask":
        given = _with_weights(theirs, model, given)
    elif model:
        given = {model.strength.name: model.strength.default} | given
    wanted = (defaults if model else {}) | given
    for name in [name for name in given if name not in held]:
        if name in statement.STAGE_2 and kind == "weighted":
            found.unchecked.append(f"{flag(name)} (the proof is of stage 1, which has none)")
        else:
            found.options.append(f"{flag(name)} is given, but the proof's model takes none")
    for name, value in held.items():
        entry = f"{name}={_shown(value)}".replace(" ", "")
        if name not in wanted:
            found.unchecked.append(entry)
        elif difference := next(_differences(name, value, wanted[name], theirs), None):
            found.options.append(difference)
        else:
            found.same.append(entry)


def _with_weights(theirs: Json, model: Model | None, given: Json) -> Json:
    """Return a multi-task model's options, with its penalties' weights in place of λ and λ₂."""
    given = dict(given)
    lam, lam2 = given.pop("lam", None), given.pop("lam2", None)
    if model:
        # The flag of its own penalty is another name for --lam.
        named = [given.pop(name) for name in model.penalties if name in given]
        values = {*named, lam} - {None}
        if len(values) > len(model.penalties):
            raise InputError(f"{model.name} has no such --lam; give each weight once, by its name")
        record, lam = terms.MODELS[model.name], next(iter(values), model.strength.default)
    elif lam is not None:
        record = _model_of_lam(theirs, given, second=lam2 is not None)
    elif lam2 is not None:
        raise InputError("--lam2 is relative to --lam; give that too")
    else:
        return given
    zeros = dict.fromkeys(record.weights(1), 0) if lam2 is not None else {}
    return zeros | with_model(record, lam, lam2 or 0, given)


def _model_of_lam(theirs: Json, given: Json, *, second: bool) -> terms.Model:
    """Return the model whose penalties are those of the proof that no other option names."""
    left = {name for name in terms.PENALTIES if _value(theirs.get(name, 0)) and name not in given}
    for record in terms.MODELS.values():
        own = set(record.weights(1, *[1] * record.second))
        if not own or (second and not record.second):
            continue
        if second or left == own or (not left and own.isdisjoint(given)):
            return record
    raise InputError(
        f"--lam could be the weight of any of {', '.join(sorted(left or terms.PENALTIES))}; name "
        "the model, or give each weight by its name, as in --l1 0.5"
    )


def _differences(name: str, held: Any, wanted: Any, theirs: Json) -> Iterator[str]:
    """Yield the ways in which an option of the proof is not the one that is wanted."""
    if name == "edges":
        a, b, tasks = _graph(held), _graph(wanted), sorted(set(theirs["tasks"]))
        for pair in sorted(pair for pair in a | b if a.get(pair) != b.get(pair)):
            ends = " and ".join(_shown(tasks[t]) if t < len(tasks) else "a new task" for t in pair)
            yield _unlike(f"the weight of the edge between {ends}", a.get(pair), b.get(pair))
    elif name == "bounds":
        free = -math.inf, math.inf
        sides = zip(("lower", "upper"), held or [[[None]]] * 2, wanted or free, free, strict=True)
        for side, rows, bound, absent in sides:
            for x in (absent if x is None else _value(x) for row in rows for x in row):
                if x != bound:
                    yield _unlike(f"the {side} bound", x, bound)
    elif (value := held if isinstance(wanted, str) else _value(held)) != wanted:
        yield _unlike(name, value, wanted)


def _graph(edges: Any) -> dict[tuple[int, int], Fraction]:
    """Return the weight between each pair of tasks, in whatever order the edges are listed."""
    weights: dict[tuple[int, int], Any] = defaultdict(list)
    for s, t, weight in edges or ():
        weights[min(s, t), max(s, t)].append(weight)
    return {pair: _value(w if len(w) > 1 else w[0]) for pair, w in weights.items()}
