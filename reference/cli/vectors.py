"""`reference vectors`: export the conformance vectors, and grade another program's answers."""

import argparse
import dataclasses
import json
import math
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reference.cli.options import add_options, command, positive, setting
from reference.cli.output import EXITS, Exit, print_json, print_table
from reference.errors import InputError
from reference.training import progress
from reference.validate.results.presets import PRESETS, usual_name
from reference.validate.vectors import answers, cases
from reference.validate.vectors.export import WRITERS, export
from reference.validate.verdict import Verdict


def register(commands: Any) -> None:
    """Add the command."""
    summary = "export small test problems with known optima, and grade a solver's answers"
    parser = command(commands, "vectors", summary)
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    writer = command(actions, "export", "write the test problems to a folder", run_export)
    writer.add_argument("folder", metavar="FOLDER", help="a new or empty folder")
    writer.add_argument("--format", choices=WRITERS, default="json", help="default: json")
    _add_selection(writer, ", ".join(cases.USUAL))

    summary = "grade answers that are saved under the ids of their cases"
    grader = command(actions, "check", summary, run_check)
    add = grader.add_argument
    add("answers", metavar="ANSWERS", help="a folder, or one .mat, .npz or .json file")
    _add_selection(grader, "those that have an answer")
    add("--tol", type=positive, default=1e-6, help="the suboptimality that passes (default: 1e-6)")
    add_options(add, "json")


def run_export(arguments: argparse.Namespace) -> int:
    """Write the chosen cases."""
    chosen, folder = _chosen(arguments, cases.USUAL), Path(arguments.folder).expanduser()
    export(chosen, folder, arguments.format)
    print(f"Wrote {len(chosen)} of the {len(cases.shipped())} cases to {folder}.")
    return Exit.DONE


def run_check(arguments: argparse.Namespace) -> int:
    """Grade the chosen cases. All of them must pass."""
    sources = answers.sources(Path(arguments.answers).expanduser())
    chosen = _chosen(arguments, [case.model for case in cases.shipped() if case.id in sources])
    records, verdicts = [], {}
    for case in progress.steps(chosen, "grading"):
        record = {"id": case.id, "status": "missing"}
        try:
            if parts := answers.read(case, sources.get(case.id, [])):
                verdicts[case] = answers.judge(case, parts, arguments.tol)
                record |= dataclasses.asdict(verdicts[case])
        except (InputError, OSError) as error:
            record |= {"status": "bad", "error": str(error)}
        records.append(record)
    counts = Counter(record["status"] for record in records)
    if set(counts) == {"missing"}:
        raise InputError(
            f"{arguments.answers}: none of the {len(chosen)} cases, such as {chosen[0].id}, has an "
            "answer there; save each as a variable named W or, for mml, alpha"
        )
    for record in records:
        if "error" in record:
            print(f"reference: error: {record['id']}: {record['error']}", file=sys.stderr)
    status = next(status for status in EXITS if counts[status])
    if arguments.json:
        print_json({"status": status, "counts": counts, "cases": records})
    else:
        _print(records, verdicts, counts)
    return EXITS[status]


def _add_selection(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--model",
        action="append",
        metavar="MODEL",
        help=f"one of {', '.join(PRESETS)}; may be repeated (default: {default})",
    )
    parser.add_argument(
        "--where",
        action="append",
        type=_condition,
        default=[],
        metavar="NAME=VALUE",
        help="leave out cases with another value of a parameter (loss=squared); may be repeated",
    )


def _condition(text: str) -> tuple[str, Any]:
    name, value = setting(text)
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value


def _chosen(arguments: argparse.Namespace, default: Iterable[str]) -> list[cases.Case]:
    models = list(map(usual_name, arguments.model or default))
    allowed: dict[str, list[Any]] = {}
    for name, value in arguments.where:
        allowed.setdefault(name, []).append(value)
    chosen, every = cases.select(models, allowed), cases.select(models, {})
    for name, value in arguments.where:
        values = dict.fromkeys(case.parameters[name] for case in every if name in case.parameters)
        if value not in list(values):
            raise InputError(
                f"no case has {name}={value}; choose from {', '.join(map(str, values))}"
            )
    if not chosen:
        raise InputError("no case meets every --where; drop one")
    return chosen


def _print(
    records: list[dict[str, Any]], verdicts: dict[cases.Case, Verdict], counts: Counter[str]
) -> None:
    rows = [["case", "status", "suboptimality", "likeliest cause"]]
    for record in records:
        figure, causes = record.get("suboptimality", math.nan), record.get("causes") or [""]
        shown = "" if math.isnan(figure) else f"{figure:.1e}"
        rows.append([record["id"], record["status"], shown, causes[0]])
    print_table(rows)
    if refused := [case for case, verdict in verdicts.items() if not verdict]:
        least = min(refused, key=lambda case: (verdicts[case].status != "fail", case.size))
        print(f"\nThe smallest is {least.id}. {least.record['comment']}\n{verdicts[least]}")
    tally = ", ".join(f"{counts[status]} {status}" for status in reversed(EXITS) if counts[status])
    print(f"\nOf {len(records)} cases: {tally}.")
    if counts["missing"]:
        print("Answer the missing cases, or leave them out with --model and --where.")
