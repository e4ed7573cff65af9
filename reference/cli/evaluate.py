"""`reference evaluate`: score a trained model on labelled rows, beside a plain baseline."""

import argparse
from typing import Any

from reference.cli import data_options, model_file
from reference.cli.output import BARS, METRICS, Exit, plain_warnings, print_json, print_table
from reference.io.names import listed


def register(commands: Any) -> None:
    """Add the command."""
    summary = "score a trained model on labelled rows, beside a plain baseline"
    parser = commands.add_parser("evaluate", help=summary, description=summary)
    parser.set_defaults(run=run)
    model_file.add_arguments(parser, answers=True)
    parser.add_argument("--all-rows", action="store_true", help="score rows it was trained on too")


def run(arguments: argparse.Namespace) -> int:
    """Predict, compare and report."""
    from reference.training.evaluation import evaluate  # This loads scikit-learn.

    with plain_warnings():
        model, reading = model_file.open_model(arguments), data_options.reading(arguments)
        result = evaluate(
            model, arguments.data, reading, all_rows=arguments.all_rows, progress=BARS
        )

    if arguments.json:
        print_json(
            {"model": model.name, "rows": result.rows, "scope": result.scope, **result.figures}
            | {"baseline": {"rule": result.baseline_rule, **result.baseline}}
            | {"unseen_labels": result.unseen}
        )
        return Exit.DONE
    print(_SCOPES[result.scope].format(n=result.rows))
    table = [["", model.name, "baseline"]]
    for metric, value in result.figures.items():
        table.append([METRICS[metric], f"{value:.4f}", f"{result.baseline[metric]:.4f}"])
    print_table(table)
    print(f"The baseline predicts {result.baseline_rule}.")
    if result.unseen:
        print(f"Not seen in training, and counted as misses: {listed(result.unseen)}.")
    return Exit.DONE


_SCOPES = {
    "held-out": "The {n:,} rows that training left out",
    "training": "All {n:,} rows of the training data",
    "other": "All {n:,} rows, which are not recognised as the training data",
}
