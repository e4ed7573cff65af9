"""`reference solve`: find a model's optimum on a data file, with certified bounds."""

import argparse
from typing import Any

from reference.cli import exact, options, output
from reference.cli.options import positive
from reference.errors import InputError
from reference.saving import save
from reference.saving.proving import prove
from reference.training import solving


def register(commands: Any) -> None:
    """Add the command, with a subcommand for each model."""
    summary = "find a model's optimum on a data file, with certified bounds"
    top = options.command(commands, "solve", summary)
    for model, parser in options.for_each_model(top, run, text=False):
        add = parser.add_argument_group("the model").add_argument
        strength = model.strength
        meaning = f"{strength.meaning} (default: {strength.default:g})"
        if strength.flags:
            add(*strength.flags, dest=strength.name, type=options.exact(positive), help=meaning)
        parser.set_defaults(**{strength.name: strength.default}, form=None)
        options.add_options(add, *model.options)
        add = parser.add_argument_group("solving").add_argument
        add("--route", choices=("dual", "primal", "both"), default="dual", help="default: dual")
        add("--tol", type=positive, help="the gap to reach (default: dual 1e-9, primal 1e-7)")
        add("--time-limit", type=positive, metavar="SECONDS", help="for each route")
        add("--solver", type=str.upper, choices=("CLARABEL", "ECOS", "SCS"), help="primal only")
        if not model.labeling:
            add("--form", choices=("mtfl", "mtrl", "nuclear"), help="the primal's penalty")
        add("--rigorous", action="store_true", help="give bounds that hold despite rounding")
        add("--digits", type=options.count, metavar="N", help="prove the optimum to N digits")
        add("--closed-form", action="store_true", help="give it in fractions and square roots")
        add("--out", metavar="FILE", help="save the solution, with its problem and certificate")
        options.add_options(add, "proof", "json")


def run(arguments: argparse.Namespace) -> int:
    """Read, solve and report."""
    primal = {"solver": arguments.solver, "form": arguments.form}
    if arguments.route == "dual" and any(primal.values()):
        raise InputError("--solver and --form belong to the primal route; add --route primal")
    model, file, is_exact = arguments.model, options.data_file(arguments), exact.is_asked(arguments)
    posed = options.given(arguments, model.strength.name) | options.of_model(arguments)
    problem = solving.pose(model, file, file.read(labeling=model.labeling), posed, exactly=is_exact)
    if not arguments.json:
        print(problem, flush=True)
    if is_exact:
        return exact.run(arguments, problem)

    # The primal goes first, so that a size past its limit is refused at once.
    routes = ("primal", "dual") if arguments.route == "both" else (arguments.route,)
    limits = {"tol": arguments.tol, "time_limit": arguments.time_limit}
    results = [
        solving.run_route(problem, route, **limits, **(primal if route == "primal" else {}))
        for route in routes
    ]
    if arguments.rigorous:
        results = [result.rigorous() for result in results]

    best = min(results, key=lambda result: result.certificate.gap)
    if arguments.proof is not None:
        prove(best.convex, arguments.proof)
    if arguments.out is not None:
        save(best.solution, arguments.out)
    if arguments.json:
        heading = {"model": model.name, "problem": repr(problem), "route": best.route}
        by_route = {result.route: result.record() for result in results}
        output.print_json(
            heading | best.record() | {"rigorous": arguments.rigorous, "routes": by_route}
        )
    else:
        output.print_runs(results, every_digit=arguments.rigorous)
    return output.exit_code(results)
