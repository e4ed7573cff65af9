"""`reference evaluate`: score a trained model on labelled rows, beside a plain baseline."""

import argparse
from typing import Any

from reference.cli import options
from reference.cli.output import METRICS, Exit, print_json, print_table
from reference.io.names import listed


def register(commands: Any) -> None:
    """Add the command."""
    summary = "score a trained model on labelled rows, beside a plain baseline"
    parser = options.command(commands, "evaluate", summary, run)
    options.add_trained_model(parser, answers=True)
    parser.add_argument("--all-rows", action="store_true", help="score rows it was trained on too")
    pooled = "skip the second baseline, one model for all tasks, which takes time to fit"
    parser.add_argument("--no-pooled", dest="pooled", action="store_false", help=pooled)


def run(arguments: argparse.Namespace) -> int:
    """Predict, compare and report."""
    from reference.training.evaluation import evaluate  # This loads scikit-learn.

    model, file = options.trained_model(arguments), options.data_file(arguments)
    result = evaluate(model, file, all_rows=arguments.all_rows, pooled=arguments.pooled)

    if arguments.json:
        print_json(result)
        return Exit.DONE
    scope = _SCOPES[result["scope"]].format(**result)
    print(f"{scope}, with their weights" if result["weighted"] else scope)
    columns = {model.name: result} | {k: result[k] for k in ("baseline", "pooled") if result[k]}
    table, metrics = [["", *columns]], [metric for metric in METRICS if metric in result]
    for metric in metrics:
        table.append([METRICS[metric], *(f"{column[metric]:.4f}" for column in columns.values())])
    print_table(table)
    if trained := result["trained"]:
        apart = ", ".join(f"{METRICS[metric]} {trained[metric]:.4f}" for metric in metrics)
        print(f"Scored apart, the {trained['rows']:,} rows that training saw: {apart}.")
    print(f"The baseline predicts {result['baseline']['rule']}.")
    if pooled := result["pooled"]:
        print(f"The pooled model is {pooled['rule']}.")
    if model.source.weights and not result["weighted"]:
        print("Training weighed its rows, but these count once each; --weights names a column.")
    if unseen := result["unseen_labels"]:
        print(f"Not seen in training, and counted as misses: {listed(unseen)}.")
    return Exit.DONE


_SCOPES = {
    "held-out": "The {rows:,} rows that training left out",
    "training": "All {rows:,} rows, with those that training saw",
    "other": "All {rows:,} rows, none of which is recognised from training",
}
