"""`reference check`: judge another program's saved result against the certified optimum."""

import argparse
import dataclasses
from pathlib import Path
from typing import Any

from reference.cli.options import add_options, command, positive, setting
from reference.cli.output import EXITS, print_json
from reference.io.outputs import require_unreserved
from reference.saving.proving import prove
from reference.validate.results.presets import PRESETS
from reference.validate.results.saved import check_file


def register(commands: Any) -> None:
    """Add the command."""
    summary = "tell whether another program's result is optimal, and if not, why"
    width = max(map(len, PRESETS))
    names = {name: " ".join({**p.parameters, **p.extras}) for name, p in PRESETS.items()}
    table = [f"  {name:{width}}  {parameters}" for name, parameters in names.items()]
    table += ["", "Our own presets also read sample_weight, and wmtl parents. ridge is fridge."]
    epilog = "\n".join(["presets, and their parameters:", *table])
    as_written = argparse.RawDescriptionHelpFormatter
    parser = command(commands, "check", summary, run, epilog=epilog, formatter_class=as_written)
    add = parser.add_argument
    add("result", metavar="RESULT", help="a file of saved variables, or a folder of CSV files")
    add("--as", dest="preset", metavar="PRESET", required=True, help="the tool or model")
    add(
        "--set",
        dest="settings",
        type=setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter (rho1=10), or a variable's name in the file (W=W_hat); may be repeated",
    )
    add("--tol", type=positive, default=1e-6, help="the suboptimality that passes (default: 1e-6)")
    add("--time-limit", type=positive, metavar="SECONDS", help="for finding the optimum")
    add_options(add, "proof", "json")


def run(arguments: argparse.Namespace) -> int:
    """Check the result, and print the verdict."""
    path, settings = Path(arguments.result).expanduser(), dict(arguments.settings)
    for table in path.glob("*.csv"):  # Even one that this preset does not read is of the result.
        require_unreserved(table)
    verdict = check_file(path, arguments.preset, settings, arguments.tol, arguments.time_limit)
    if arguments.json:
        print_json(dataclasses.asdict(verdict))
    else:
        print(verdict)
    if arguments.proof is not None:
        prove(verdict, arguments.proof)
    return EXITS[verdict.status]
