"""`reference train`: fit a certified model to a data file, and save it."""

import argparse
from collections import defaultdict
from dataclasses import fields
from typing import Any

from reference.cli import options, output
from reference.cli.options import count, number, positive
from reference.errors import InputError
from reference.problems import MultiTaskProblem, WeightedMultiTaskProblem
from reference.saving import save
from reference.training.catalogue import Model
from reference.training.solving import as_floats

PARAMETERS = "kernel", "gamma", "degree", "coef0", "rule", "tol", "time_limit"  # Of any estimator.
_fraction = number(float, lambda x: 0 < x < 1, "a fraction below 1, such as 0.25")
_seed = number(int, lambda n: n >= 0, "a whole number from 0")
_folds = number(int, lambda n: n >= 2, "a whole number from 2")


def register(commands: Any) -> None:
    """Add the command, with a subcommand for each model."""
    summary = "fit a certified model to a data file, and save it"
    top = options.command(commands, "train", summary)
    for model, parser in options.for_each_model(top, run, text=True):
        parser.add_argument("--out", metavar="FILE", required=True, help="where to save the model")
        options.add_options(parser.add_argument, "json")
        _add_features(parser.add_argument_group("features").add_argument)
        _add_model(parser.add_argument_group("the model").add_argument, model)
        searched = "Validated if not given, but off if a penalty's weight is given, or it has none."
        _add_choices(parser.add_argument_group("choices", searched).add_argument, model)
        _add_kernel(parser.add_argument_group("kernels").add_argument)
        add = parser.add_argument_group("splitting and solving").add_argument
        add("--test-fraction", type=_fraction, metavar="F", help="hold out rows for evaluate")
        add("--seed", type=_seed, default=0, help="of the splits (default: 0)")
        add("--group", metavar="COLUMN", help="keep the rows that share its value on one side")
        add("--folds", type=_folds, default=3, metavar="K", help="of the search (default: 3)")
        add("--tol", type=positive, help="the gap to reach (default: 1e-9)")
        add("--time-limit", type=positive, metavar="SECONDS", help="for each fit")


def run(arguments: argparse.Namespace) -> int:
    """Train, save and report."""
    from reference.training import fitting  # This loads scikit-learn.

    settings = options.given(arguments, *(each.name for each in fields(fitting.Options)))
    if "class_weight" in settings:
        settings["class_weight"] = _class_weight(arguments.class_weight)
    parameters = options.given(arguments, *PARAMETERS) | options.of_model(arguments)
    parameters.pop("shared", None)  # It is a choice.
    asked = fitting.Options(as_floats(parameters), **settings)
    training = fitting.train(arguments.model, options.data_file(arguments), asked)
    save(training.model, arguments.out)
    (_print_json if arguments.json else _print)(training, arguments.out)
    return output.exit_code([training.fit.run])


def _print_json(training: Any, out: str) -> None:
    fit, features = training.fit, training.fit.features
    problem = fit.run.solution.problem
    record = {
        "model": training.model.name,
        "problem": repr(problem),
        "out": out,
        "rows": problem.features.shape[0],
        "held_out": training.held_out,
        "features": features.width,
        "parameters": fit.estimator.get_params(),
        "search": fit.search and vars(fit.search),
        "preparation": {"standardize": features.scales is not None, "bias": features.bias > 0},
        "certificate_covers": fit.covered(),
    }
    output.print_json(record | fit.run.record())


def _print(training: Any, out: str) -> None:
    fit, features = training.fit, training.fit.features
    if terms := features.terms:
        lengths = "-".join(map(str, sorted({terms.shortest, terms.longest})))
        weighting = "TF" if features.idf is None else "TF-IDF"
        print(f"{weighting} of {features.width:,} {terms.analyzer} {lengths}-grams\n")
    if fit.search:
        _print_search(fit.search)
    print(fit.run.solution.problem)
    output.print_runs([fit.run])
    print(f"\nThe bounds are for {fit.covered()}.")
    print("The model's file holds the training data, so share it only as you would the data.")
    note = f" {training.held_out:,} rows are held out for evaluate." if training.held_out else ""
    print(f"Saved {out}.{note}")


def _print_search(found: Any) -> None:
    """Print the best strength under each of the other settings, and every one under the best."""
    strength, winner = found.parameter, found.chosen | {"score": found.score}
    varied = [name for name in found.chosen if len({t[name] for t in found.trials}) > 1]
    others = [name for name in varied if name != strength]
    if others:
        kinds = defaultdict(list)
        for trial in found.trials:
            kinds[tuple(trial[name] for name in others)].append(trial)
        sign = -1 if found.metric == "mean_f" else 1
        best = [min(ts, key=lambda t: (sign * t["score"], t != winner)) for ts in kinds.values()]
        _print_trials(best, [*others, strength], found.metric, winner)
    if len(found.values) > 1:
        pairs = zip(found.values, found.scores, strict=True)
        curve = [winner | {strength: value, "score": score} for value, score in pairs]
        _print_trials(curve, [strength], found.metric, winner)
    print(f"The baseline, which ignores the features, scores {found.baseline:.4f}.")
    chosen = {name: value for name, value in found.chosen.items() if value}
    flags = [f"--{name}" if x is True else f"--{name} {x:g}" for name, x in chosen.items()]
    print(f"Chosen: {' '.join(flags)}\n")


def _print_trials(trials: list[Any], names: list[str], metric: str, winner: Any) -> None:
    table = [[*names, output.METRICS[metric], ""]]
    for trial in trials:
        cells = [_word(trial[name]) for name in names]
        table.append([*cells, f"{trial['score']:.4f}", "chosen" if trial == winner else ""])
    output.print_table(table)
    print()


def _word(value: Any) -> str:
    if value is True:
        return "yes"
    return f"{value:.3g}" if value else "no"


def _add_model(add: Any, model: Model) -> None:
    advice = "one value, or several to choose from (default: a grid that suits the data)"
    if flags := model.strength.flags:
        add(*flags, dest="values", type=positive, nargs="+", metavar="VALUE", help=advice)
    options.add_options(add, *(name for name in model.options if name != "shared"))
    if model.kind is MultiTaskProblem:
        intercept = "an intercept for each task (default: only in a regression)"
        add("--intercept", action=argparse.BooleanOptionalAction, help=intercept)
    if model.kind is WeightedMultiTaskProblem:
        options.add_options(add, "rule")
    if not model.labeling:
        pairs = "balanced, or a factor for the rows of some classes, as in yes=5"
        add("--class-weight", nargs="+", metavar="CLASS=WEIGHT", help=pairs)


def _add_choices(add: Any, model: Model) -> None:
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    add("--standardize", **switch, help="give each column variance 1, and mean 0 unless sparse")
    add("--bias", **switch, help="add a constant column: a penalised intercept")
    if "shared" in model.options:
        shared = options.OPTIONS["shared"] | {"type": positive}
        add("--shared", **shared, nargs="?", const=True)
        add("--no-shared", dest="shared", action="store_const", const=False, help="have none")


def _add_kernel(add: Any) -> None:
    kernels = "linear", "rbf", "poly", "precomputed"
    add("--kernel", choices=kernels, help="default: linear; the others take up to 5,000 rows")
    add("--gamma", type=positive, help="in exp(-gamma |x - z|^2), or poly (default: validated)")
    add("--degree", type=count, help="in (gamma x.z + coef0)^degree (default: 3)")
    add("--coef0", type=float, help="in the same (default: 1)")


def _add_features(add: Any) -> None:
    add("--weighting", choices=("tf", "tfidf"), help="with unit rows (default for text: tfidf)")
    add("--analyzer", choices=("word", "char"), help="default: char if words are not spaced")
    lengths = "terms' lengths (default: 1 1 for word, 1 3 for char)"
    add("--ngrams", type=count, nargs=2, metavar=("MIN", "MAX"), help=lengths)


def _class_weight(words: list[str]) -> str | dict[str, float]:
    if words == ["balanced"]:
        return "balanced"
    try:
        pairs = [word.rsplit("=", 1) for word in words]
        return {name: float(weight) for name, weight in pairs}
    except ValueError as error:
        raise InputError(
            f"--class-weight is {' '.join(words)!r}; give balanced, or pairs such as yes=5"
        ) from error
