"""`reference train`: fit a certified model to a data file, and save it."""

import argparse
from typing import Any

from reference.cli import options, output
from reference.cli.options import count, number, positive
from reference.errors import InputError
from reference.saving import save
from reference.training.catalogue import Model

SETTINGS = "weighting", "analyzer", "ngrams", "values", "test_fraction", "folds", "seed"
CHOICES = "standardize", "bias", "kernel", "gamma", "degree", "coef0"
_AS_GIVEN = "the problem on the features"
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
        add = parser.add_argument_group("the model").add_argument
        advice = "one value, or several to choose from (default: a grid that suits the data)"
        if flags := model.strength.flags:
            add(*flags, dest="values", type=positive, nargs="+", metavar="VALUE", help=advice)
        options.add_options(add, *(n for n in model.variants + model.extras if n != "shared"))
        if not model.labeling:
            pairs = "balanced, or a factor for the rows of some classes, as in yes=5"
            add("--class-weight", nargs="+", metavar="CLASS=WEIGHT", help=pairs)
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
    from reference.training.fitting import train  # This loads scikit-learn.

    model = arguments.model
    training = train(
        model,
        arguments.data,
        options.reading(arguments),
        selection=options.selection(arguments),
        class_weight=_class_weight(vars(arguments).get("class_weight")),
        **options.given(arguments, *SETTINGS, *CHOICES, "tol", "time_limit", *model.extras),
        **options.variants(arguments),
    )
    save(training.model, arguments.out)
    (_print_json if arguments.json else _print)(training, arguments.out)
    return output.exit_code([training.run])


def _print_json(training: Any, out: str) -> None:
    model, found, problem = training.model, training.search, training.run.solution.problem
    features = model.features
    output.print_json(
        {
            "model": model.name,
            "problem": repr(problem),
            "out": out,
            "rows": problem.features.shape[0],
        }
        | {"held_out": training.held_out, "features": features.width}
        | {"parameters": model.estimator.get_params(), "search": found and vars(found)}
        | {"preparation": {"standardize": features.scales is not None, "bias": features.bias > 0}}
        | {"certificate_covers": _covered(model)}
        | training.run.record()
    )


def _print(training: Any, out: str) -> None:
    features, held_out = training.model.features, training.held_out
    if terms := features.terms:
        lengths = "-".join(map(str, sorted({terms.shortest, terms.longest})))
        weighting = "TF" if features.idf is None else "TF-IDF"
        print(f"{weighting} of {features.width:,} {terms.analyzer} {lengths}-grams\n")
    if training.search:
        _print_search(training.search)
    print(training.run.solution.problem)
    output.print_runs([training.run])
    if (covered := _covered(training.model)) != _AS_GIVEN:
        print(f"\nThe bounds are for {covered}.")
    print("\nThe model's file holds the training data, so share it only as you would the data.")
    print(f"Saved {out}." + f" {held_out:,} rows are held out for evaluate." * bool(held_out))


def _print_search(found: Any) -> None:
    """Print the best strength under each of the other settings, and every one under the best."""
    strength, metric, chosen = found.parameter, output.METRICS[found.metric], found.chosen
    others = [name for name in chosen if len({t[name] for t in found.trials}) > 1]
    others = [name for name in others if name != strength]
    if others:
        kinds: dict[tuple[Any, ...], list[Any]] = {}
        for trial in found.trials:
            kinds.setdefault(tuple(trial[name] for name in others), []).append(trial)
        table, winner = [[*others, strength, metric, ""]], chosen | {"score": found.score}
        for trials in kinds.values():
            sign = -1 if found.metric == "mean_f" else 1
            best = min(trials, key=lambda trial: (sign * trial["score"], trial != winner))
            cells = [_word(best[name]) for name in (*others, strength)]
            table.append([*cells, f"{best['score']:.4f}", "chosen" * (best == winner)])
        output.print_table(table)
        print()
    if len(found.values) > 1:
        table = [[strength, metric, ""]]
        for value, score in zip(found.values, found.scores, strict=True):
            table.append([f"{value:.3g}", f"{score:.4f}", "chosen" * (value == found.best)])
        output.print_table(table)
        print()
    print(f"The baseline, which ignores the features, scores {found.baseline:.4f}.")
    flags = [
        f"--{name}" if value is True else f"--{name} {value:g}"
        for name, value in chosen.items()
        if value
    ]
    print(f"Chosen: {' '.join(flags)}\n")


def _word(value: Any) -> str:
    return "yes" if value is True else f"{value:.3g}" if value else "no"


def _covered(model: Any) -> str:
    """Return what the certificate is about."""
    features, kernel = model.features, getattr(model.estimator, "kernel_map_", None)
    columns = "the standardised columns" if features.scales is not None else "the features"
    if kernel is not None:
        n, r = kernel.n_inputs if kernel.X is None else kernel.X.shape[0], kernel.n_outputs
        return (
            f"the problem on the {r:,} features that factor the {kernel.kernel} kernel's matrix of "
            f"the {n:,} training rows. They do not cover the rounding in that matrix or its factors"
        )
    if features.bias:
        return f"the problem on {columns} and a constant column of {features.bias:g}, the bias"
    return f"the problem on {columns}"


def _add_choices(add: Any, model: Model) -> None:
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    add("--standardize", **switch, help="give each column variance 1, and mean 0 unless sparse")
    add("--bias", **switch, help="add a constant column: a penalised intercept")
    if "shared" in model.variants:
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


def _class_weight(words: list[str] | None) -> str | dict[str, float] | None:
    if words is None or words == ["balanced"]:
        return None if words is None else "balanced"
    try:
        pairs = [word.rsplit("=", 1) for word in words]
        return {name: float(weight) for name, weight in pairs}
    except ValueError as error:
        raise InputError(
            f"--class-weight is {' '.join(words)!r}; give balanced, or pairs such as yes=5"
        ) from error
