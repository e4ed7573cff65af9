"""The options that several commands have. Those of the models are derived from `terms`."""

import argparse
import math
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from reference.errors import InputError
from reference.problems import WeightedMultiTaskProblem, terms
from reference.problems.labeling import RIVALS
from reference.problems.rationals import exactly, rounded
from reference.problems.terms import LOSS_PARAMETERS, LOSSES, PARAMETERS, SIMILARITIES
from reference.problems.weighted import NORMALIZERS, PENALTIES
from reference.saving import load
from reference.solutions.weighted import RULES
from reference.training.catalogue import MODELS, Model, flag
from reference.training.data import DataFile

ROLES = "text", "labels", "targets", "task", "weights", "group"
READING = *ROLES, "features", "ignore", "label_separator", "label_file", "encoding"
SELECTION = "rows", "rows_per_task", "rows_per_class", "top_labels", "unit_rows"
DATA: dict[str, Any] = {"metavar": "DATA", "help": "a data file, or a folder of reviews"}


def number(kind: Any, is_valid: Callable[[Any], bool], wanted: str) -> Callable[[str], Any]:
    """Return a parser of numbers, which says what is `wanted` of one that is not valid."""

    def parse(text: str) -> Any:
        try:
            if is_valid(value := kind(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")

    return parse


def exact(check: Callable[[str], Any]) -> Callable[[str], Any]:
    """Return a parser that keeps a number such as 0.1 or 1/3 as a Fraction, if `check` takes it."""

    def parse(text: str) -> Any:
        if not isinstance(value := exactly(text), Fraction):
            return check(text)
        check(str(rounded(text)) if "/" in text else text)
        return value

    return parse


count = number(int, lambda n: n > 0, "a whole number above 0")
positive = number(float, lambda x: 0 < x < math.inf, "a number above 0, such as 0.5 or 1e-3")
_weight = exact(number(float, lambda x: 0 <= x < math.inf, "a number from 0, such as 0.5 or 1e-3"))
_bound = exact(number(float, lambda x: not math.isnan(x), "a number, inf or -inf"))
_real = exact(number(float, lambda x: True, "a number"))


def with_negative_bounds(words: Sequence[str]) -> list[str]:
    """Return a command line in which argparse takes no bound, such as -inf, for an option."""
    return [
        f" {word}" if "--bounds" in words[max(i - 2, 0) : i] and re.match("-[^-]", word) else word
        for i, word in enumerate(words)
    ]


def setting(text: str) -> tuple[str, str]:
    """Parse NAME=VALUE."""
    name, _, value = map(str.strip, text.partition("="))
    if not name or not value:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, such as loss=squared")
    return name, value


def _formulas(records: dict[str, Any]) -> str:
    return "; ".join(f"{name} is {record.formula}" for name, record in records.items())


def _of_loss(name: str) -> dict[str, Any]:
    losses = " or ".join(loss for loss, record in LOSSES.items() if name in record.parameters)
    meaning, default = PARAMETERS[name].meaning, PARAMETERS[name].default
    return {"type": _real, "help": f"for --loss {losses}: {meaning} (default: {default:g})"}


# An option that is not given is not passed on, so its default is the problem's or the estimator's.
OPTIONS: dict[str, dict[str, Any]] = {
    "similarity": {
        "choices": SIMILARITIES,
        "help": f"{_formulas(SIMILARITIES)} (default: dice, which is F)",
    },
    "rivals": {"choices": RIVALS, "help": "default: all"},
    "lam2": {"type": _real, "help": "the relative weight of ridge (default: 0)"},
    "shared": {
        "type": _real,
        "metavar": "WEIGHT",
        "help": "shrink the tasks towards shared weights v, which cost WEIGHT times |v|^2",
    },
    "loss": {
        "choices": LOSSES,
        "help": f"{_formulas(LOSSES)} (default: squared, but in train logistic for words or two "
        "values)",
    },
    **{name: _of_loss(name) for name in LOSS_PARAMETERS},
    **{
        name: {"type": _weight, "metavar": "WEIGHT", "help": f"add WEIGHT times {term.formula}"}
        for name, term in terms.PENALTIES.items()
    },
    "edges": {
        "nargs": "+",
        "metavar": "EDGE",
        "help": "the graph: a table of two tasks and perhaps a weight, or a list such as a,b b,c,2",
    },
    "bounds": {
        "type": _bound,
        "nargs": 2,
        "metavar": ("LOWER", "UPPER"),
        "help": "on each weight, per unit of its column, as in 0 inf",
    },
    "penalty": {"choices": PENALTIES, "help": "default: mtfl"},
    "normalizer": {"choices": NORMALIZERS, "help": "default: nested"},
    "refine": {"action": "store_true", "help": "run stage 2"},
    "rule": {"choices": RULES, "help": "default: vote, which needs no task"},
    "proof": {"metavar": "FILE", "help": "write a proof of the result; it contains the data"},
    "json": {"action": "store_true", "help": "print the result as JSON"},
}


def add_options(add: Any, *names: str) -> None:
    """Add these of `OPTIONS`."""
    for name in names:
        add(flag(name), **OPTIONS[name])


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Return the values of those options that the command has, and that are not None."""
    return {name: value for name in names if (value := vars(arguments).get(name)) is not None}


def of_model(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return those of the model's options that were given."""
    model = arguments.model
    found = given(arguments, *model.options)
    has_graph = any(penalty.of_edges for penalty in model.every_penalty(found))
    if has_graph and "edges" not in found:
        raise InputError("the graph penalty needs --edges; give a table, or a list such as a,b b,c")
    is_named = any(name in found for name, term in terms.PENALTIES.items() if term.of_edges)
    if "edges" in found and not (has_graph or is_named):
        raise InputError("--edges is given, but no penalty reads it; add --graph WEIGHT")
    return found


def command(commands: Any, name: str, summary: str, run: Any = None, **more: Any) -> Any:
    """Add a command, and return its parser. A new flag could change what an abbreviation means."""
    parser = commands.add_parser(
        name, help=summary, description=summary, allow_abbrev=False, **more
    )
    parser.set_defaults(run=run)
    return parser


def for_each_model(parser: Any, run: Any, *, text: bool) -> Iterator[tuple[Model, Any]]:
    """Yield each model with its subcommand, which has the options for reading and choosing data."""
    parsers = parser.add_subparsers(title="models", dest="model", required=True)
    for model in MODELS.values():
        parser = command(parsers, model.name, model.title, run, aliases=model.aliases)
        parser.set_defaults(model=model)
        parser.add_argument("data", **DATA)
        add_reading(parser, model, text=text)
        add_selection(parser, model)
        yield model, parser


def add_trained_model(parser: argparse.ArgumentParser, *, answers: bool) -> None:
    """Add MODEL, DATA and the options for reading it."""
    parser.add_argument("model", metavar="MODEL", help="a file from reference train")
    parser.add_argument("data", **DATA)
    add_reading(parser, None, text=True, answers=answers, features=False)
    parser.add_argument("--rule", choices=RULES, help="for wmtl (default: as in training)")
    add_options(parser.add_argument, "json")


def trained_model(arguments: argparse.Namespace) -> Any:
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


def add_reading(
    parser: Any, model: Model | None, *, text: bool, answers: bool = True, features: bool = True
) -> None:
    """Add the arguments of `read_dataset` for this model, or if None for any."""
    add = parser.add_argument_group("reading the data").add_argument
    columns: dict[str, Any] = {"metavar": "COLUMN", "nargs": "+"}
    if text:
        add("--text", **columns, help="the column of raw text, or several to join")
    if answers and (model is None or model.labeling):
        add("--labels", **columns, help="the column that lists labels, or several 0/1 columns")
        add("--label-separator", metavar="MARK", help="the mark between labels in a cell")
    if model is None or not model.labeling:
        if answers:
            add("--targets", **columns, help="the target column, or one for each task")
        task = "the column that names each row's task; for wmtl, several from coarse to fine"
        nargs = "+" if model is None or model.kind is WeightedMultiTaskProblem else None
        add("--task", metavar="COLUMN", nargs=nargs, help=task)
    if answers:
        add("--weights", metavar="COLUMN", help="the column of row weights; 2 counts a row twice")
        add("--label-file", metavar="FILE", help="Mulan's XML, or a second MATLAB or npz file")
    if features:
        add("--features", **columns, help="the features (default: the other columns, but for IDs)")
        add("--ignore", **columns, help="columns to leave out")
    add("--encoding", help="of a text file (default: UTF-8)")


def add_selection(parser: Any, model: Model | None) -> None:
    """Add the options that choose part of the data for this model, or if None for any."""
    group = parser.add_argument_group("choosing and scaling the data")
    rows = group.add_mutually_exclusive_group().add_argument
    n: dict[str, Any] = {"type": count, "metavar": "N"}
    rows("--rows", **n, help="use the first N rows")
    if model is None or model.labeling:
        group.add_argument("--top-labels", **n, help="use the whole file's N commonest labels")
    if model is None or not model.labeling:
        rows("--rows-per-task", **n, help="use the first N rows of each task")
        rows("--rows-per-class", **n, help="use the first N rows of each class in each task")
    group.add_argument("--unit-rows", action="store_true", help="scale each row to length 1")


def data_file(arguments: argparse.Namespace) -> DataFile:
    """Return DATA, with the options that read it and choose a part of it."""
    reading = {
        name: value[0] if isinstance(value, list) and len(value) == 1 else value
        for name, value in given(arguments, *READING).items()
    }
    return DataFile(arguments.data, reading, **given(arguments, *SELECTION))
