"""What `predict` and `evaluate` both do: name a trained model and a data file, and open them."""

import argparse
from typing import Any

from reference.cli import data_options
from reference.errors import InputError
from reference.saving import load
from reference.solutions.weighted import RULES


def add_arguments(parser: argparse.ArgumentParser, *, answers: bool) -> None:
    """Add MODEL, DATA and the options for reading it."""
    parser.add_argument("model", metavar="MODEL", help="a file from reference train")
    data_options.add_reading(parser, labeling=None, text=True, answers=answers)
    parser.add_argument("--rule", choices=RULES, help="for wmtl (default: as in training)")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def open_model(arguments: argparse.Namespace) -> Any:
    """Return the trained model, under the rule that is asked for."""
    from reference.training.model import TrainedModel  # This loads scikit-learn.

    model = load(arguments.model)
    if not isinstance(model, TrainedModel):
        raise InputError(
            f"{arguments.model} holds a {type(model).__name__}, which does not say how to read a "
            "file; give a model from reference train, or use reference.load in Python"
        )
    if arguments.rule:
        if not hasattr(model.estimator, "rule"):
            raise InputError(f"--rule is for wmtl, but the model is {model.name}; leave it out")
        model.estimator.rule = arguments.rule
    return model
