"""`reference verify`: check a proof file, as a lone copy of the verifier does."""

import argparse
import os
from typing import Any

from reference import verifier


def register(commands: Any) -> None:
    """Add the command."""
    summary = "check a proof file in exact arithmetic"
    parser = commands.add_parser(
        "verify",
        help=summary,
        description=summary,
        epilog="Exit codes: 0 accepted, 1 rejected, 2 unreadable. To trust less, read "
        f"{verifier.__file__} and run a copy: python -I -S verifier.py FILE",
    )
    parser.set_defaults(run=run)
    parser.add_argument("file", metavar="FILE", help="from solve --proof or check --proof")


def add_option(add: Any, what: str) -> None:
    """Add --proof to a command that can write one."""
    add("--proof", metavar="FILE", help=f"write a proof of {what}; it contains the data")


def run(arguments: argparse.Namespace) -> int:
    """Print what the proof establishes, or why it is refused."""
    return verifier.main([os.path.expanduser(arguments.file)])
