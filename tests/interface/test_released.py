"""A program written against a release keeps working: nothing in `released.txt` may be lost.

Each line is one fact about the public interface. The file only ever grows. To pin a release, run
`python tests/interface/test_released.py`, which adds what is new.
"""

import argparse
import contextlib
import dataclasses
import inspect
import io
import json
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import reference as ref
from reference import estimators, testing
from reference.cli import main
from reference.validate.results.presets import PRESETS

RELEASED = Path(__file__).with_name("released.txt")
EXAMPLES = Path(__file__).parents[2] / "examples"
TICKETS = EXAMPLES / "tickets.csv", "--text", "message", "--labels", "topics"

X = np.array([[1.0, 0], [0, 1], [1, 1], [1, -1]])
Y, y, TASKS = X > 0, [0, 1, 1, 0], ["a", "a", "b", "b"]


def test_no_released_name_argument_flag_or_key_is_lost(tmp_path):
    assert sorted(set(RELEASED.read_text().splitlines()) - facts(tmp_path)) == []


def facts(folder):
    return {*names(), *results(folder), *flags("reference", parser()), *presets(), *keys(folder)}


def names():
    for module in (ref, estimators, testing):
        for name in module.__all__:
            value = getattr(module, name)
            yield f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield from arguments(name, value)
            elif issubclass(value, BaseException):
                yield from (f"{name} is a {base.__name__}" for base in value.__mro__)
            else:
                yield f"{name} is pickled from {value.__module__}"
                yield from arguments(name, value)


def arguments(name, function):
    for position, p in enumerate(inspect.signature(function).parameters.values()):
        yield f"{name}({p.name})"
        if p.kind is p.POSITIONAL_OR_KEYWORD:
            yield f"{name}({p.name}) is at {position}"
        if p.default is not p.empty:
            yield f"{name}({p.name}={p.default!r})"


def attributes(value):
    """Those that we define. What scikit-learn adds follows its own releases."""
    kind = type(value)
    ours = [vars(base) for base in kind.__mro__ if base.__module__.startswith("reference.")]
    yield f"{kind.__name__} is pickled from {kind.__module__}"
    for name in {name for names in (vars(value), *ours) for name in names}:
        if not name.startswith(("_", "set_")):
            yield f"{kind.__name__}.{name}"
            if inspect.ismethod(method := getattr(value, name)):
                yield from arguments(f"{kind.__name__}.{name}", method)


def results(folder):
    problems = [
        ref.LabelingProblem(X, Y),
        ref.FSpaceRidgeProblem(X, Y),
        ref.MultiTaskProblem.mtfl(X, y, TASKS, 1),
        ref.WeightedMultiTaskProblem(X, y, TASKS, 1),
    ]
    solutions = [ref.solve(p, route=route) for p in problems for route in ("dual", "primal")]
    others = [solutions[0].multipliers, solutions[0].certificate]
    others.append(ref.solve(ref.LabelingProblem(0 * X, Y)))  # It has multipliers alone.
    others += [
        ref.check(problems[2], W=solutions[4].W),
        ref.read_dataset(TICKETS[0], text="message", labels="topics"),
    ]
    others += [
        estimators.MaximalMarginLabeler().fit(X, Y),
        estimators.FSpaceRidge().fit(X, Y),
        estimators.MultiTaskRegressor().fit(X, y, TASKS),
        estimators.MultiTaskClassifier().fit(X, y, TASKS),
        estimators.WeightedMultiTaskClassifier().fit(X, y, TASKS),
    ]
    run("train", "ridge", *TICKETS, "--out", folder / "model.ref")
    for value in (*problems, *solutions, *others, ref.load(folder / "model.ref")):
        yield from attributes(value)
        if dataclasses.is_dataclass(value):
            yield from (
                f"{type(value).__name__} has field {f.name}" for f in dataclasses.fields(value)
            )


def parser():
    with mock.patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
        parse.side_effect = SystemExit
        with contextlib.suppress(SystemExit):
            main([])
    return parse.call_args.args[0]


def flags(command, parser):
    for action in parser._actions:
        if isinstance(action.choices, dict) and not action.option_strings:
            for name, below in action.choices.items():
                yield from flags(f"{command} {name}", below)
            continue
        for flag in action.option_strings or [action.metavar]:
            yield f"{command} {flag} takes {action.nargs}" + " if given" * (not action.required)
            yield from (f"{command} {flag} {choice}" for choice in action.choices or ())


def presets():
    for name, preset in PRESETS.items():
        yield from (f"preset {name}: {key}={value}" for key, value in preset.parameters.items())
        for spellings in {**preset.variables, **preset.optional}.values():
            yield from (f"preset {name} reads {spelling}" for spelling in spellings.split())


def keys(folder):
    harvests, tickets = EXAMPLES / "harvests.csv", EXAMPLES / "tickets.csv"
    farms = harvests, "--targets", "yield", "--task", "farm"
    classes, result, answers = folder / "classes.npz", folder / "result.npz", folder / "answers.npz"
    np.savez(classes, X=X, y=y, tasks=[0, 0, 1, 1])
    np.savez(result, X=X, y=y, tasks=[0, 0, 1, 1], W=np.eye(2), lam=1)
    np.savez(answers, **{"stl-001": [[1.0]]})
    models = {kind: folder / f"{kind}.ref" for kind in ("labels", "numbers", "classes")}
    commands = {
        "solve": ("solve", "mtfl", *farms),
        "solve --refine": ("solve", "wmtl", classes, "--refine"),
        "train labels": ("train", "ridge", *TICKETS, "--out", models["labels"]),
        "train numbers": ("train", "stl", *farms, "--lam", 1, 2, "--out", models["numbers"]),
        "train classes": ("train", "wmtl", classes, "--lam", 1, "--out", models["classes"]),
        "check": ("check", result, "--as", "stl"),
        "vectors check": ("vectors", "check", answers),
    }
    for kind, data in zip(models, (tickets, harvests, classes), strict=True):
        commands[f"predict {kind}"] = "predict", models[kind], data
        commands[f"evaluate {kind}"] = "evaluate", models[kind], data
    for name, words in commands.items():
        yield from paths(f"JSON of {name}: ", json.loads(run(*words, "--json")))


def paths(prefix, value):
    if isinstance(value, list):
        for item in value:
            yield from paths(f"{prefix}[]", item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}.{key}"
            yield from paths(f"{prefix}.{key}", item)


def run(*words):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        main(list(map(str, words)))
    return output.getvalue()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pinned = facts(Path(scratch)) | set(RELEASED.read_text().splitlines())
    RELEASED.write_text("\n".join(sorted(pinned)) + "\n")
