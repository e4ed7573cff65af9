"""Compare the problem in a valid proof file with the one that a data file and options pose.

Both are taken in the form of docs/proof-files.md. Each part of them becomes a dict of facts, from
a name in words to an exact value, and two parts are the same if their facts are.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from decimal import Context
from fractions import Fraction
from typing import Any

from reference import verifier
from reference.certificate.witness import statement
from reference.certificate.witness.statement import Json
from reference.errors import InputError
from reference.problems import MultiTaskProblem, WeightedMultiTaskProblem, terms
from reference.problems.multitask import with_model
from reference.problems.rationals import spelled
from reference.training import solving
from reference.training.catalogue import MODELS, Model, flag, is_regression
from reference.training.data import DataFile

# A model of each kind of proof. Which one makes no difference to how the data is stated.
KINDS = {statement.MODELS[MODELS[k].kind]: MODELS[k] for k in ("mml", "ridge", "stl", "wmtl")}
DATA = "n_features", "X", "rows", "Y", "y", "tasks", "parents", "sample_weight"
NOT_OPTIONS = {"model", *DATA, "task_order", "class_order", *statement.STAGE_2}

Facts = dict[str, Any]  # No name is cut short, as two things could then have the same.


@dataclass
class Comparison:
    """What a comparison found.

    Attributes
    ----------
    exactly : bool
        Whether decimal text was taken at its word, or else as floats.
    data, options : list of str
        The first differences in the data, or None if it was not compared, and one in each option.
    same, unchecked : list of str
        The options that match, and those that were not compared, with the proof's values.
    """

    exactly: bool
    data: list[str] | None = None
    options: list[str] = field(default_factory=list)
    same: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)


def compare(proof: Json, model: Model | None, file: DataFile, options: Json) -> Comparison:
    """Compare all the data, and the `options`. With a `model`, compare its defaults too."""
    theirs = proof["problem"]
    plain = KINDS[theirs["model"]]
    # A feature that is written as text need not be a float.
    exactly = "digits" in proof or any(str in map(type, entries) for _, entries in theirs["X"])
    if model and model.kind is not plain.kind:
        unlike = f"the proof's model is of the kind {theirs['model']!r}, but {model.name} is not"
        return Comparison(exactly, options=[unlike])

    data = file.read(labeling=plain.labeling)
    posed: Json = {plain.strength.name: 1.0}
    given = dict(options) if exactly else solving.as_floats(options)
    if plain.kind is MultiTaskProblem:
        # Any number of classes is taken, so that one too many is a difference and no error.
        is_lenient = not (is_regression(theirs["loss"]) or exactly)
        posed |= {"loss": "multinomial" if is_lenient else theirs["loss"]}
        posed |= {"edges": given["edges"]} if "edges" in given else {}
    problem = solving.pose(plain, file, data, posed, exactly=exactly)
    ours = statement.stated(problem, exactly=exactly)
    if "edges" in given:
        given["edges"] = ours.get("edges")
    found = Comparison(exactly, _data_differences(theirs, ours, data.feature_names))
    _compare_options(found, theirs, model, given)
    return found


def _difference(theirs: Facts, ours: Facts, absent: Any = None) -> str | None:
    """Return the first difference, in words. A fact that one side lacks has the value `absent`."""
    for name in theirs | ours:
        pair = theirs.get(name, absent), ours.get(name, absent)
        if pair[0] != pair[1]:
            exactly = Fraction in map(type, pair)
            first, second = (_shown(x, exactly) for x in pair)
            return f"{name} is {first} in the proof, but {second} here"
    return None


def _value(entry: Any) -> Any:
    """Return an entry's value. Python compares floats, integers and Fractions exactly."""
    return Fraction(*verifier.entry(entry)) if isinstance(entry, str | list) else entry


def _shown(x: Any, exactly: bool = False) -> str:
    if isinstance(x, Fraction) or (exactly and isinstance(x, float) and math.isfinite(x)):
        short = Context(verifier.MAX_DIGITS).divide(*x.as_integer_ratio())
        return f"{short:g}" if Fraction(short) == x else spelled(x)
    return "none" if x is None else verifier.show(x)


# ---- The data ----


def _data_differences(theirs: Json, ours: Json, names: list[str] | None) -> list[str]:
    """Return the first difference in the sizes, or else those in the rows and in the hierarchy."""
    if sizes := _difference(_sizes(theirs), _sizes(ours)):
        return [sizes]
    found = []
    for i, rows in enumerate(zip(_rows(theirs, names), _rows(ours, names), strict=True), 1):
        if rows[0] != rows[1]:
            found.append(f"row {i}, {_difference(*rows, absent=0)}")
            break
    hierarchies = (
        {f"the parent of {task!a}": parent for task, parent in problem.get("parents", [])}
        for problem in (theirs, ours)
    )
    return list(filter(None, [*found, _difference(*hierarchies)]))


def _sizes(problem: Json) -> Facts:
    return {
        "the number of rows": len(problem["Y" if "Y" in problem else "y"]),
        "the number of features": problem["n_features"],
        "the number of labels": len(problem["Y"][0]) if "Y" in problem else None,
    }


def _rows(problem: Json, names: list[str] | None) -> Iterator[Facts]:
    """Yield the facts of each sample. Features and labels that are 0 are left out."""
    quoted = [f" ({verifier.show(name)})" for name in names or ()]
    numbers = "loss" in problem and is_regression(problem["loss"])
    for i, row in enumerate(problem.get("rows", range(len(problem["X"])))):
        entries = ((j, _value(x)) for j, x in zip(*problem["X"][row], strict=True))
        facts = {f"feature {j + 1}{quoted[j] if quoted else ''}": x for j, x in entries if x}
        facts["weight"] = _value(problem["sample_weight"][i]) if "sample_weight" in problem else 1
        if "Y" in problem:
            yield facts | {f"label {l}": 1 for l, mark in enumerate(problem["Y"][i], 1) if mark}
        else:
            y = problem["y"][i]
            yield facts | {"target": _value(y) if numbers else y, "task": problem["tasks"][i]}


# ---- The options ----


def _compare_options(found: Comparison, theirs: Json, model: Model | None, given: Json) -> None:
    """Put each option of the proof, and each that is given, in one of the comparison's lists."""
    kind = KINDS[theirs["model"]].kind
    defaults = {f.name: f.default for f in fields(kind) if f.init and f.name not in NOT_OPTIONS}
    defaults |= {name: None for name in terms.LOSS_PARAMETERS if name in defaults.keys() - theirs}
    held = defaults | {name: x for name, x in theirs.items() if name not in NOT_OPTIONS}
    if kind is MultiTaskProblem:
        given = _with_weights(theirs, model, given)
    elif model:
        given = {model.strength.name: model.strength.default} | given
    for name in [name for name in given if name not in held]:
        if name in statement.STAGE_2 and kind is WeightedMultiTaskProblem:
            found.unchecked.append(f"{flag(name)} (the proof is of stage 1, which has none)")
        else:
            found.options.append(f"{flag(name)} is given, but the proof's model takes none")
    wanted = defaults | given if model else given
    for name, value in held.items():
        entry = f"{name}={_shown(value)}".replace(" ", "")
        if name not in wanted:
            found.unchecked.append(entry)
        elif difference := _difference(*_option(name, value, wanted[name], theirs)):
            found.options.append(difference)
        else:
            found.same.append(entry)


def _option(name: str, held: Any, wanted: Any, theirs: Json) -> tuple[Facts, Facts]:
    """Return the facts of an option, as the proof holds it and as it is wanted."""
    if name == "edges":
        tasks = dict(enumerate(sorted(set(theirs["tasks"]))))
        return _graph(held, tasks), _graph(wanted, tasks)
    if name == "bounds":
        return _bounds(held), _bounds(wanted and [[[bound]] for bound in wanted])
    return {name: held if isinstance(wanted, str) else _value(held)}, {name: wanted}


def _graph(edges: Any, tasks: Mapping[int, Any]) -> Facts:
    """Return the weight between each pair of tasks, in whatever order the edges are listed."""
    weights = defaultdict(list)
    for s, t, weight in edges or ():
        ends = (ascii(tasks[k]) if k in tasks else f"new task {k}" for k in sorted((s, t)))
        weights[f"the weight of the edge between {' and '.join(ends)}"].append(weight)
    return {name: _value(parts if len(parts) > 1 else parts[0]) for name, parts in weights.items()}


def _bounds(sides: Any) -> Facts:
    """Return the one bound that each side puts on every weight."""
    facts, free = {}, {"lower": -math.inf, "upper": math.inf}
    for side, rows in zip(free, sides or [[[None]], [[None]]], strict=True):
        values = {free[side] if x is None else _value(x) for row in rows for x in row}
        facts[f"the {side} bound"] = values.pop() if len(values) == 1 else "not one number"
    return facts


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
        own = set(record.weights(1, 1) if record.second else record.weights(1))
        fits = left == own if left else own.isdisjoint(given)
        if own and (record.second if second else fits):
            return record
    raise InputError(
        f"--lam could be the weight of any of {', '.join(sorted(left or terms.PENALTIES))}; name "
        "the model, or give each weight by its name, as in --l1 0.5"
    )
