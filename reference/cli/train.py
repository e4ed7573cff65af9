"""`reference train`: fit a certified model to a data file, and save it."""

import argparse
import dataclasses
from typing import Any

from reference import api
from reference.cli import data_options, model_options, output, runs
from reference.cli.data_options import count, positive
from reference.saving import save

SETTINGS = "weighting", "analyzer", "ngrams", "values", "test_fraction", "folds", "seed"


def register(commands: Any) -> None:
    """Add the command, with a subcommand for each model."""
    summary = "fit a certified model to a data file, and save it"
    for model, parser in model_options.subcommands(commands, "train", summary):
        parser.set_defaults(run=run)
        parser.add_argument("--out", metavar="FILE", required=True, help="where to save the model")
        parser.add_argument("--json", action="store_true", help="print the result as JSON")
        data_options.add_reading(parser, labeling=model.labeling, text=True)
        data_options.add_selection(parser, labeling=model.labeling)
        _add_features(parser.add_argument_group("features").add_argument)
        add = parser.add_argument_group("the model").add_argument
        advice = "one value, or several to choose from (default: a grid that suits the data)"
        add(*model.flags, dest="values", type=positive, nargs="+", metavar="VALUE", help=advice)
        model_options.add_options(add, model.variants + model.extras)
        add = parser.add_argument_group("splitting and solving").add_argument
        add("--test-fraction", type=_fraction, metavar="F", help="hold out rows for evaluate")
        add("--seed", type=_seed, default=0, help="of the splits (default: 0)")
        if model.weight.grid:
            add("--folds", type=_folds, default=3, metavar="K", help="of the search (default: 3)")
        add("--tol", type=positive, help="the gap to reach (default: 1e-9)")
        add("--time-limit", type=positive, metavar="SECONDS", help="for each fit")


def run(arguments: argparse.Namespace) -> int:
    """Train, save and report."""
    from reference.training.fitting import train  # This loads scikit-learn.

    output.require_output(arguments.out, arguments.data, arguments.label_file)
    model = arguments.model
    with output.plain_warnings():
        training = train(
            model,
            arguments.data,
            data_options.reading(arguments),
            selection=data_options.selection(arguments),
            progress=output.BARS,
            **model_options.given(arguments, *SETTINGS, "tol", "time_limit"),
            **model_options.given(arguments, *model.variants, *model.extras),
        )
    save(training.model, arguments.out)
    solution, tol = training.model.estimator.solution_, arguments.tol or api.DEFAULT_TOL["dual"]
    certificate = solution.certificate or solution.stage1.certificate
    result = runs.Run("dual", solution, certificate, tol, training.seconds)
    (_print_json if arguments.json else _print)(training, result, arguments.out)
    return runs.exit_code([result])


def _print_json(training: Any, result: runs.Run, out: str) -> None:
    model, found, problem = training.model, training.search, result.solution.problem
    output.print_json(
        {"model": model.name, "problem": repr(problem), "out": out, "rows": problem.X.shape[0]}
        | {"held_out": training.held_out, "features": model.features.width}
        | {"parameters": model.estimator.get_params()}
        | {"search": found and dataclasses.asdict(found) | {"best": found.best}}
        | result.record()
    )


def _print(training: Any, result: runs.Run, out: str) -> None:
    features, held_out = training.model.features, training.held_out
    if terms := features.terms:
        lengths = "-".join(map(str, sorted({terms.shortest, terms.longest})))
        weighting = "TF" if features.idf is None else "TF-IDF"
        print(f"{weighting} of {features.width:,} {terms.analyzer} {lengths}-grams\n")
    if found := training.search:
        table = [[found.parameter, output.METRICS[found.metric], ""]]
        for value, score in zip(found.values, found.scores, strict=True):
            table.append([f"{value:.3g}", f"{score:.4f}", "chosen" * (value == found.best)])
        output.print_table(table)
        print()
    print(result.solution.problem)
    runs.print_runs([result])
    print(f"\nSaved {out}." + f" {held_out:,} rows are held out for evaluate." * bool(held_out))


def _add_features(add: Any) -> None:
    add("--weighting", choices=("tf", "tfidf"), help="with unit rows (default for text: tfidf)")
    add("--analyzer", choices=("word", "char"), help="default: char if words are not spaced")
    lengths = "terms' lengths (default: 1 1 for word, 1 3 for char)"
    add("--ngrams", type=count, nargs=2, metavar=("MIN", "MAX"), help=lengths)


def _fraction(text: str) -> float:
    if positive(text) >= 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a fraction below 1, such as 0.25")
    return float(text)


def _seed(text: str) -> int:
    if not text.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0")
    return int(text)


def _folds(text: str) -> int:
    if count(text) < 2:
        raise argparse.ArgumentTypeError("one fold leaves nothing to train on; give 2 or more")
    return int(text)
