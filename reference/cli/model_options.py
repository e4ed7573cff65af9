"""A subcommand for each model, and the options that choose among its variants."""

import argparse
from collections.abc import Iterator
from typing import Any

from reference.problems.labeling import RIVALS, SIMILARITIES
from reference.problems.multitask import LOSSES
from reference.problems.weighted import NORMALIZERS, PENALTIES
from reference.solutions.weighted import RULES
from reference.training.catalogue import MODELS, Model

OPTIONS: dict[str, dict[str, Any]] = {
    "similarity": {"choices": SIMILARITIES, "default": "dice", "help": "default: dice, which is F"},
    "rivals": {"choices": RIVALS, "default": "all", "help": "default: all"},
    "lam2": {"type": float, "default": 0.0, "help": "the relative weight of ridge (default: 0)"},
    "shared": {
        "type": float,
        "metavar": "PRICE",
        "help": "shrink the tasks towards shared weights v, which cost PRICE times |v|^2",
    },
    "loss": {
        "choices": LOSSES,
        "help": "default: squared, but in train logistic for words or two values",
    },
    "intercept": {
        "action": argparse.BooleanOptionalAction,
        "help": "an intercept for each task (default: only with the squared loss)",
    },
    "penalty": {"choices": PENALTIES, "default": "mtfl", "help": "default: mtfl"},
    "normalizer": {"choices": NORMALIZERS, "default": "nested", "help": "default: nested"},
    "refine": {"action": "store_true", "help": "run stage 2"},
    "rule": {"choices": RULES, "default": "vote", "help": "default: vote, which needs no task"},
}


def subcommands(
    commands: Any, verb: str, summary: str
) -> Iterator[tuple[Model, argparse.ArgumentParser]]:
    """Add a command, and yield each model with its parser, which sets `model` to that model."""
    parsers = commands.add_parser(verb, help=summary, description=summary).add_subparsers(
        title="models", dest="model", required=True
    )
    for model in MODELS.values():
        description = f"{verb.capitalize()} {model.title}."
        parser = parsers.add_parser(
            model.name, aliases=model.names[1:], help=model.title, description=description
        )
        parser.set_defaults(model=model)
        yield model, parser


def add_options(add: Any, names: tuple[str, ...]) -> None:
    """Add these of `OPTIONS`."""
    for name in names:
        add(f"--{name}", **OPTIONS[name])


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return the values of those options that the command has, and that are not None."""
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}
