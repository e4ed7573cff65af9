"""The `reference` command. Each subcommand is a module with `register` and `run`."""

import argparse
import errno
import os
import sys
import traceback
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version

from reference.cli import (
    check,
    console,
    demo,
    evaluate,
    inspect,
    predict,
    solve,
    train,
    vectors,
    verify,
)
from reference.cli.options import given, with_negative_bounds
from reference.cli.output import Exit, plain_warnings
from reference.errors import Error, InputError
from reference.io import outputs
from reference.io.atomic import require_writable
from reference.io.dataset import Dataset
from reference.problems import Problem

COMMANDS = (demo, solve, train, predict, evaluate, inspect, check, verify, vectors)
OUTPUTS = "out", "proof", "plot"  # The options that name a file to write, in any command.
# How the system reports a lack of memory, and how its loader does when a library does not fit.
NO_MEMORY = os.strerror(errno.ENOMEM), "failed to map segment from shared object"


@cache
def parser() -> argparse.ArgumentParser:
    """Return the parser of all the commands."""
    top = argparse.ArgumentParser(
        allow_abbrev=False,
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
    words = with_negative_bounds(sys.argv[1:] if argv is None else argv)
    with console.guarded_errors():
        try:
            with console.guarded_output(), plain_warnings():
                return _run(parser().parse_args(words))
        except BrokenPipeError:  # The reader, such as `head`, has had enough.
            return Exit.BROKEN_PIPE
        except Error as error:
            print(f"reference: error: {error}", file=sys.stderr)
            return Exit.BAD_INPUT if isinstance(error, InputError) else Exit.UNDECIDED
        except KeyboardInterrupt:
            print("reference: interrupted", file=sys.stderr)
            return Exit.INTERRUPTED
        except Exception as error:
            if isinstance(error, MemoryError) or any(words in str(error) for words in NO_MEMORY):
                print(f"reference: error: {_shortage(error)}", file=sys.stderr)
                return Exit.BAD_INPUT
            traceback.print_exc()
            print("reference: this is a bug in reference, and not a verdict", file=sys.stderr)
            return Exit.FAULT


def _run(arguments: argparse.Namespace) -> int:
    """Run a command, having refused any output that cannot be written, or that it will read."""
    named = given(arguments, *OUTPUTS).items()
    with outputs.reserved({f"--{name}": require_writable(path) for name, path in named}):
        return arguments.run(arguments)


def _shortage(error: Exception) -> str:
    """Say what was being worked on when memory ran out, and what was asked for."""
    work = "this job"
    for frame, _ in traceback.walk_tb(error.__traceback__):
        for name in ("data", "problem"):
            if isinstance(value := frame.f_locals.get(name), Dataset | Problem):
                work = repr(value)
    asked = f" ({str(error).rstrip('.')})" if str(error) else ""
    return (
        f"there is not enough memory for {work}{asked}; use fewer rows, features, labels or "
        "tasks, or a larger machine"
    )
