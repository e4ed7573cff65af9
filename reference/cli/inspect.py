"""`reference inspect`: show what a saved model has learnt."""

import argparse
import textwrap
from typing import Any

from reference.cli.console import shown
from reference.cli.options import add_options, command, count
from reference.cli.output import Exit, print_json, print_table
from reference.io import atomic
from reference.saving import load


def register(commands: Any) -> None:
    """Add the command."""
    summary = "show a model's strongest features, its rank, and how its labels or tasks relate"
    add = command(commands, "inspect", summary, run).add_argument
    add("model", metavar="MODEL", help="a file from train or solve --out, or a saved estimator")
    add("--top", type=count, default=10, metavar="N", help="the length of each list (default: 10)")
    add("--plot", metavar="FILE", help="draw it as .png, .svg or .pdf; needs the plot extra")
    add_options(add, "json")


def run(arguments: argparse.Namespace) -> int:
    """Summarise, draw and print."""
    from reference.training.inspection import contents, picture, report  # These load scikit-learn.

    kind = arguments.plot and picture.format_of(arguments.plot)
    found = contents.contents(load(arguments.model))
    record = report.record(found, arguments.top)
    if kind:
        with atomic.replacing(arguments.plot) as stream:
            stream.write(picture.draw(found, record, arguments.top, kind))
    (print_json if arguments.json else _print)(record)
    return Exit.DONE


def _print(record: dict[str, Any]) -> None:
    notes, rank = record["notes"], record["rank"]
    print(record["problem"])
    _say(notes["fit"], notes["weights"])
    for score in record["scores"]:
        print(f"\n{shown(score['name'], one_line=True)}")
        if not score["strongest"]:
            print("  No feature has an effect.")
            continue
        figures = [name for name in _FIGURES if name in score["strongest"][0]]
        table = [["", *(_FIGURES[name] for name in figures)]]
        for entry in score["strongest"]:
            cells = [f"{entry[name]:+.3g}" for name in figures]
            table.append([f"  {_visible(entry['feature'])}", *cells])
        print_table(table)
    print(f"\nNumerical rank of {rank['of']}: {rank['value']} of {len(rank['singular_values'])}")
    values = [f"{value:.3g}" for value in rank["singular_values"]]
    values = [*values[:20], "..."] if len(values) > 20 else values
    _say(f"Singular values: {', '.join(values)}", notes["rank"])
    if pairs := record["relations"]["strongest"]:
        print()
        rows = [[" and ".join(pair["pair"]), f"{pair['correlation']:+.2f}"] for pair in pairs]
        print_table([[f"{record['relations']['between']}s", "correlation"], *rows])
    _say(notes["relations"])


def _say(*paragraphs: str | None) -> None:
    for paragraph in filter(None, paragraphs):
        print(textwrap.fill(paragraph, 100))


def _visible(name: str) -> str:
    """Quote a name whose spaces would be lost, as those of a run of characters are."""
    return name if name and name == name.strip() else f'"{name}"'


_FIGURES = {"weight": "weight", "per_sd": "for 1 SD"}
