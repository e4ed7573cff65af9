"""`reference verify`: check a proof file, and that it is about the user's data and options."""

import argparse
import os
import textwrap
from typing import Any

from reference import verifier
from reference.cli import options
from reference.cli.output import Exit
from reference.errors import InputError
from reference.training.catalogue import MODELS, flag

NAMES = {name: model for model in MODELS.values() for name in (model.name, *model.aliases)}
OF_MODELS = tuple(dict.fromkeys(name for model in MODELS.values() for name in model.options))
COMPARED = "C", "lam", *OF_MODELS, "intercept"


def register(commands: Any) -> None:
    """Add the command."""
    summary = "check a proof file in exact arithmetic"
    epilog = (
        "Exit codes: 0 accepted, 1 rejected or about another problem, 2 unreadable. To trust less, "
        f"read {verifier.__file__} and run a copy: python -I -S verifier.py FILE"
    )
    usage = "%(prog)s FILE [[MODEL] --data DATA [the flags that pose the problem in solve]]"
    parser = options.command(commands, "verify", summary, run, epilog=epilog, usage=usage)
    add = parser.add_argument
    add("file", metavar="FILE", help="from solve --proof or check --proof")
    meaning = "as in solve; with it, an option that is left out is compared with solve's default"
    # With nargs="?", Python 3.11 would not look for it after an option.
    add("model", metavar="MODEL", choices=NAMES, help=meaning).required = False
    add("--model", metavar="MODEL", choices=NAMES, help="the same, as a flag")
    add("--data", metavar="DATA", help="confirm that the proof holds this data")
    options.add_reading(parser, None, text=False)
    options.add_selection(parser, None)
    add, positive = parser.add_argument_group("options to compare").add_argument, options.positive
    add("--C", "-C", type=options.exact(positive), help="the weight of MML's slack")
    add("--lam", "--lam1", type=options.exact(positive), help="that of the model's own penalty")
    options.add_options(add, *OF_MODELS)
    intercept = "an intercept for each task, which solve has not"
    add("--intercept", action=argparse.BooleanOptionalAction, help=intercept)
    parser.set_defaults(refine=None, unit_rows=None)


def run(arguments: argparse.Namespace) -> int:
    """Print what the proof establishes, or why it is refused."""
    path = os.path.expanduser(arguments.file)
    if arguments.data is None:
        unread = options.given(arguments, "model", *COMPARED, *options.READING, *options.SELECTION)
        if unread:
            raise InputError(f"{flag(next(iter(unread)))} is compared only with data; add --data")
        return verifier.main([path])

    from reference.training import matching  # This loads Numba.

    try:
        words = verifier.verify(proof := verifier.load(path))
    except verifier.Refusal as refusal:
        print(f"{refusal.word}: {refusal}")
        return refusal.code
    file, posed = options.data_file(arguments), options.given(arguments, *COMPARED)
    found = matching.compare(proof, NAMES.get(arguments.model), file, posed)
    print(f"{words}\n")
    _print(found, arguments.data)
    return Exit.FAIL if found.data or found.options else Exit.DONE


def _print(found: Any, path: str) -> None:
    """Say what is the same, what differs, and what was not compared."""
    if found.exactly:
        print("The proof is exact, so decimal text is taken at its word: 0.1 is 1/10.")
    else:
        print("Decimal text is read as floats: 0.1 is the float nearest to 1/10.")
    if found.data == []:
        print(f"The data matches {path}, as these flags read it.")
    for difference in [*(found.data or ()), *found.options]:
        print(f"Differs: {difference}.")
    if found.data:
        print("The features were compared as solve takes them: not standardised, and no kernel.")
    for heading, names in ("Options that match", found.same), ("NOT compared", found.unchecked):
        if names:
            print(textwrap.fill(f"{heading}: {', '.join(names)}.", 100, subsequent_indent="  "))
    if found.data or found.options:
        print("REJECTED: the proof is valid, but it is about another problem")
    else:
        print("ACCEPTED")
