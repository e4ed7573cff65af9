"""Work out again everything in the vectors but their problems.

Run it as `python -m tests.conformance.regenerate`. To add a vector, first write a file with a new
id, a model, a comment, parameters and data. Name ids to leave the other vectors as they are.
"""

import hashlib
import json
import math
import sys
from decimal import Context, Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np

import reference as ref
from reference import verifier
from reference.certificate.witness.statement import stated
from reference.exact import closed
from reference.problems.terms import Targets
from reference.validate import wording
from reference.validate.results.presets import PRESETS
from reference.validate.vectors import cases
from tests.conformance import mistakes

LEDGER = Path(__file__).with_name("ids.json")  # The problem that each id has ever stood for.
DIGITS = 35  # Of the exact solves.
SHIPPED, PLACES = 17, 22  # The significant digits in a file, and the most decimal places.
STEP = Fraction(1, 10**28)  # Within which an intercept is shown to be the best for its W.
LONGEST = 2000  # The characters of an array's closed form. A longer one is left out.


class Literal(cases.Case):
    """A case whose decimals are taken at their word.

    A tool's R or G is turned into a graph in floats. Give it, and any ridge or graph weight that
    goes with it, in numbers that floats hold exactly.
    """

    def __init__(self, case):
        super().__init__(json.loads(json.dumps(case.record), parse_float=Fraction))

    def data(self):
        arrays = super().data().items()
        return {k: np.array(self.record[k], object) if a.dtype == float else a for k, a in arrays}


def path(case):
    return cases.DATA / f"{case.id}.json"


def fingerprint(case):
    problem = [case.model, case.parameters, [a.tolist() for a in case.data().values()]]
    problem += [case.record[key] for key in case.structure]
    return hashlib.sha256(json.dumps(problem, sort_keys=True).encode()).hexdigest()[:16]


def rounded(x, digits):
    """Round a Fraction once, to so many digits or to `PLACES`, whichever is coarser."""
    first = Context(99).divide(x.numerator, x.denominator).adjusted()
    return round(x, min(digits - 1 - first, PLACES))


def written(x, radius):
    """Return the decimal to which all within a radius of x round.

    It has a digit or so more than `SHIPPED` if it would otherwise not read as the nearest float.
    """
    for digits in range(SHIPPED, PLACES):
        low, high = (rounded(end, digits) for end in (x - radius, x + radius))
        if low == high and (not low or float(x - radius) == float(low) == float(x + radius)):
            value = Context(99).divide(low.numerator, low.denominator)
            return Decimal(f"{value:.1f}") if low.denominator == 1 else value
    raise ValueError(f"the last digit of {float(x)} is in doubt")


def outwards(x, side):
    """Return the nearest float on one side of x, whose printed decimal is on that side too."""
    bound = float(x)
    while any((Fraction(end) - x) * side < 0 for end in (bound, repr(bound))):
        bound = math.nextafter(bound, side * math.inf)
    return bound


def has_best_intercepts(problem, exact):
    """Tell whether a step either way in each intercept is shown to raise the loss.

    The loss is convex, so its derivative in that intercept then changes sign within the step. At
    the optimal W no score differs by more than radius·‖x‖, so neither does that change of sign.
    This needs each row to have one score.
    """
    model = verifier.read_model(stated(problem, exactly=True), verifier.Budget())
    model.penalty, W = verifier.Regulariser({}), each(str, exact.W.T)

    def loss(b):
        with verifier.precision(exact.claims["digits"]):
            return model.objective({"W": W, "intercept": each(str, b)})

    b, steps = exact.intercept, STEP * np.eye(len(exact.intercept), dtype=object)
    return all(loss(b + step).low > loss(b).high for step in (*steps, *-steps))


def enclosed(case):
    """Return an exact solve, and each expected array with a proved radius or else None."""
    problem, X = case.problem, case.data()["X"]
    exact = ref.solve(problem, digits=DIGITS).exact
    assert exact.reaches(DIGITS), case.id
    # In a score. The step also covers the rounding of the cosine's square roots.
    reach = None if exact.radius is None else exact.radius * math.ceil(abs(X).sum()) + STEP
    if "Y" in case.record:
        return exact, {"expected_scores": (exact.scores(X, case.space()["label_sets"]), reach)}
    arrays = {"expected_W": (exact.W, exact.radius)}
    if getattr(problem, "intercept", False):
        is_shown = reach and case.loss.targets is not Targets.CLASSES
        is_shown = is_shown and has_best_intercepts(problem, exact)
        arrays["expected_intercept"] = exact.intercept, reach if is_shown else None
    return exact, arrays


def closed_forms(case):
    """Return the closed forms, by the keys of their values, and the reason if there are none."""
    try:
        form = ref.closed_form(case.problem)
    except ref.NoClosedFormError as error:
        return {}, str(error).removesuffix(closed.INSTEAD).strip()
    forms = {"optimum": form.objective}
    if "Y" in case.record:
        forms["expected_scores"] = form.scores(case.data()["X"], case.space()["label_sets"])
    else:
        forms["expected_W"] = form.W
        if case.problem.intercept:
            forms["expected_intercept"] = list(form.intercept)
    return {key: np.array(value, object) for key, value in forms.items()}, None


def each(function, array, *arguments):
    return np.array(np.frompyfunc(lambda x: function(x, *arguments), 1, 1)(array), object).tolist()


def solved(case):
    """Return a vector's record, up to the mistakes that it exposes."""
    record = {name: case.record[name] for name in ("id", "model", "comment")}
    record["formula"] = wording.formula(case.problem)
    record |= {name: case.record[name] for name in ("parameters", *case.structure, *case.data())}

    literal = Literal(case)
    (exact, arrays), (forms, reason) = enclosed(literal), closed_forms(literal)
    floats = ref.solve(case.problem, digits=DIGITS).exact
    record["lower"] = outwards(min(exact.lower, floats.lower), -1)
    record["upper"] = outwards(max(exact.upper, floats.upper), 1)
    record["optimum"] = written(exact.upper, exact.upper - exact.lower)
    if "Y" in case.record:
        record["label_sets"] = case.space()["label_sets"].tolist()
    for key, (values, radius) in arrays.items():
        if radius is None and forms:  # Of several optima, give the one that has the closed form.
            values, radius = each(lambda x: Fraction(str(x.evalf(2 * DIGITS))), forms[key]), STEP
        record[key] = each(written, values, radius or 0)
    record["proved_unique"] = {key: radius is not None for key, (_, radius) in arrays.items()}

    texts = {key: each(str, form) for key, form in forms.items()}
    for key in arrays:
        if (length := len(json.dumps(texts.get(key)))) > LONGEST:
            reason = f"That of {key} is left out: it has {length:,} characters."
            del texts[key]
    closing = {"closed_form": texts, "no_closed_form": reason}
    return record | {key: value for key, value in closing.items() if value}


def main(ids):
    ledger = json.loads(LEDGER.read_text())
    for old in (case for case in cases.shipped() if case.id in ids or not ids):
        defaults = PRESETS[old.model].parameters
        record = solved(cases.Case(old.record | {"parameters": defaults | old.parameters}))
        case = cases.Case(record)
        if ledger.setdefault(case.id, fingerprint(case)) != fingerprint(case):
            raise SystemExit(f"{case.id} stands for another problem; give this one a new id")
        if not (own := mistakes.suboptimality(case, None)) <= 1e-7:
            raise SystemExit(f"{case.id} is missed by {own:.1e} with no mistake planted")
        record["exposes"] = mistakes.exposed(case)
        path(case).write_text(cases.as_json(record), encoding="utf-8")
        print(f"{case.id} exposes {len(record['exposes'])} mistakes")
    LEDGER.write_text(json.dumps(ledger, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:])
