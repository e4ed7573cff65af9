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
    parser.add_argument("--weights", metavar="COLUMN", help="the column of row weights")
    pooled = "skip the second baseline, one model for all tasks, which takes time to fit"
    parser.add_argument("--no-pooled", dest="pooled", action="store_false", help=pooled)


def run(arguments: argparse.Namespace) -> int:
    """Predict, compare and report."""
    from reference.training.evaluation import evaluate  # This loads scikit-learn.

    with plain_warnings():
        model, reading = model_file.open_model(arguments), data_options.reading(arguments)
        options = {"all_rows": arguments.all_rows, "pooled": arguments.pooled}
        result = evaluate(model, arguments.data, reading, **options, progress=BARS)

    if arguments.json:
        head: dict[str, Any] = {"model": model.name, "rows": result.rows, "scope": result.scope}
        print_json(
            head
            | result.figures
            | {"baseline": {"rule": result.baseline_rule, **result.baseline}}
            | {"pooled": {"rule": _POOLED, **result.pooled} if result.pooled else None}
            | {"unseen_labels": result.unseen, "weighted": result.weighted}
        )
        return Exit.DONE
    print(_SCOPES[result.scope].format(n=result.rows) + ", with their weights" * result.weighted)
    columns = {model.name: result.figures, "baseline": result.baseline}
    columns |= {"pooled": result.pooled} if result.pooled else {}
    table = [["", *columns]]
    for metric in result.figures:
        table.append([METRICS[metric], *(f"{column[metric]:.4f}" for column in columns.values())])
    print_table(table)
    print(f"The baseline predicts {result.baseline_rule}.")
    if result.pooled:
        print(f"The pooled model is {_POOLED}.")
    if model.source.weights and not result.weighted:
        print("Training weighed its rows, but these count once each; --weights names a column.")
    if result.unseen:
        print(f"Not seen in training, and counted as misses: {listed(result.unseen)}.")
    return Exit.DONE


_POOLED = "one regression on the same features and rows, which ignores the tasks"
_SCOPES = {
    "held-out": "The {n:,} rows that training left out",
    "training": "All {n:,} rows of the training data",
    "other": "All {n:,} rows, which are not recognised as the training data",
}
