"""The `reference` command. Each subcommand is a module with `register` and `run`."""

import io
import os
import sys
import traceback
from collections.abc import Sequence
from importlib.metadata import version

from reference.cli import check, demo, evaluate, predict, solve, train, vectors, verify
from reference.cli.output import Exit
from reference.cli.parsing import Parser
from reference.errors import Error, InputError

COMMANDS = (demo, solve, train, predict, evaluate, check, verify, vectors)


def parser() -> Parser:
    """Return the parser of all the commands."""
    top = Parser(
        prog="reference",
        description="Certified solvers for Maximal Margin Labeling and multi-task learning.",
        epilog="Exit codes: 0 done or pass, 1 fail, 2 bad input, 3 undecided or not converged.",
    )
    top.add_argument("--version", action="version", version=version("mml-wmtl-reference"))
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.register(commands)
    return top


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale may lack the letters of a label.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = parser().parse_args(argv)
    try:
        code = arguments.run(arguments)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # The reader, such as `head`, has had enough. Python flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.BROKEN_PIPE
    except Error as error:
        print(f"reference: error: {error}", file=sys.stderr)
        return Exit.BAD_INPUT if isinstance(error, InputError) else Exit.UNDECIDED
    except KeyboardInterrupt:
        print("reference: interrupted", file=sys.stderr)
        return Exit.INTERRUPTED
    except Exception:
        traceback.print_exc()
        print("reference: this is a bug in reference, and not a verdict", file=sys.stderr)
        return Exit.FAULT
