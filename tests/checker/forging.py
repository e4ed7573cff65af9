"""Proofs of generated problems, with every kind of claim, and damaged copies of them."""

import copy
import dataclasses
import math
import warnings
from fractions import Fraction

import numpy as np

import reference as ref
from reference import verifier
from reference.certificate.witness.bounds import WITNESSES
from reference.problems.stack import Stack
from tests.verifier.test_sweep import generated, spoilt, with_options

MODELS = "multitask", "labeling", "multitask", "weighted", "multitask", "fridge", "labeling"
STRANGERS = None, True, "x", "1/3", "1e400", -1, 0, 1, 2, 0.5, 10**40, [], [[]], [0.5, "1/4"], {}


def pick(rng, options):
    return list(options)[rng.integers(len(options))]


def with_more_terms(rng, problem):
    """Return a multi-task problem with any of the terms that version 2 of the format added."""
    tasks = problem.task_labels.tolist()
    terms = [{name: 10 ** rng.uniform(-2, 1)} for name in ("l21_squared", "l1", "trace", "ridge")]
    terms.append({"bounds": pick(rng, [(0, None), (-0.25, 0.5), (None, 0.125)])})
    if len(tasks) > 1:
        terms.append({"graph": rng.random(), "edges": [(tasks[0], t, 2.5) for t in tasks[1:]]})
    changes = {key: x for term in terms if rng.random() < 0.35 for key, x in term.items()}
    return dataclasses.replace(problem, **changes)


def drawn(rng, seed):
    problem = generated(rng, MODELS[seed % len(MODELS)])
    if rng.random() < 0.6:
        problem = with_options(rng, problem)
    if isinstance(problem, ref.MultiTaskProblem) and rng.random() < 0.6:
        problem = with_more_terms(rng, problem)
    if isinstance(problem, ref.MultiTaskProblem) and seed % 14 == 2:  # Its tasks share their rows.
        task = problem.task_index
        place = np.array([np.count_nonzero(task[:i] == t) for i, t in enumerate(task)])
        problem = problem.but(X=Stack(problem.X, place))
    return problem


def factors(problem):
    """Return for each task a Cholesky factor of most of its Σ s x xᵀ, or a matrix with no rows."""
    model, found = verifier.read_model(problem, verifier.Budget()), []
    for task in range(model.n_columns):
        terms = [term for term in model.terms if term.columns[0] == task]
        s = np.array([float(term.weight) for term in terms])
        X = np.zeros((len(terms), model.n_features))
        for x, term in zip(X, terms, strict=True):
            for j, entry in model.X.rows[term.row].items():
                x[j] = entry / model.X.denominator
        X -= s @ X / s.sum() if model.intercept and terms else 0
        C = X.T * s @ X
        try:
            shift = 0.9 * np.linalg.eigvalsh(C)[0] * np.eye(len(C))
            found.append(np.linalg.cholesky(C - shift).T.tolist())
        except np.linalg.LinAlgError:
            found.append([])
    return found


def claim_radius(proof):
    """Claim nearly the least radius that the verifier can show, if there is one."""
    if proof["problem"].get("loss") == "squared":
        proof["witness"]["factors"] = factors(proof["problem"])
    m = verifier.read_model(proof["problem"], verifier.Budget()).modulus(proof["witness"])
    if m and (square := (Fraction(proof["upper"]) - Fraction(proof["lower"])) / m) < 1e300:
        proof["radius"] = math.sqrt(square) * (1 + 1e-14) + 1e-150


def claim_verdict(rng, proof, candidate):
    """Claim that a candidate is within tol, or that it is not, with a tol that only just holds."""
    model = verifier.read_model(proof["problem"], verifier.Budget())
    within, witness = bool(rng.integers(2)), proof["witness"]
    prepare = WITNESSES[proof["problem"]["model"]]
    point = prepare.point(candidate.problem, model, candidate, from_below=not within)
    value = model.objective(point)
    if within:
        over, under, margin = value.high, model.dual_value(witness["dual"]).low, 1 + 1e-14
    else:
        over, under, margin = value.low, model.objective(witness["point"]).high, 1 - 1e-14
    if under > 0 and 1e-20 < (tol := Fraction(over) / Fraction(under) - 1) < 1e300:
        claim = {"candidate": point, "tol": float(tol) * margin, "within": within}
        if refusal(proof | {"verdict": claim}) is None:  # Eq. (5) can pass what eq. (4) fails.
            proof["verdict"] = claim


def refusal(proof):
    try:
        verifier.verify(proof)
    except verifier.Refusal as refused:
        return refused
    return None


def valid_proofs(seed, path):
    """Return two proofs for one problem: from its solution, and from a spoilt or an exact one."""
    rng, proofs = np.random.default_rng(seed), []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        while len(proofs) < 2:
            try:
                solution = ref.solve(drawn(rng, seed), time_limit=0.3)
                proofs = [plain_proof(rng, solution, solution, path)]
                if rng.random() < 0.15:
                    ref.prove(ref.solve(solution.problem, digits=40, time_limit=1), path)
                    proofs.append(verifier.load(str(path)))
                else:
                    proofs.append(plain_proof(rng, spoilt(rng, solution), solution, path))
            except (ref.Error, verifier.Unreadable):  # The options clash, or a score is too large.
                proofs = []
    return proofs


def plain_proof(rng, shown, solution, path):
    ref.prove(shown, path)
    proof = verifier.load(str(path))
    claim_radius(proof)
    if getattr(solution.problem, "bounds", None) is None:  # Which spoiling would leave.
        solution = spoilt(rng, solution)
    claim_verdict(rng, proof, solution)
    return proof


def places(holder):
    """Return each list or object in some JSON, with each of its keys."""
    keys = range(len(holder)) if isinstance(holder, list) else list(holder)
    within = [holder[key] for key in keys if isinstance(holder[key], list | dict)]
    return [(holder, key) for key in keys] + [place for part in within for place in places(part)]


def overclaim(rng, proof):
    """Move one claim a little further than the witness is likely to show."""
    key = pick(rng, [key for key in ("lower", "upper", "radius", "verdict") if key in proof])
    step = Fraction(pick(rng, [1e-13, 1e-13, 1e-8, 0.1]))
    if key == "verdict":
        proof[key]["tol"] *= float(1 - step if proof[key]["within"] else 1 + step)
    else:
        claim = verifier.number(proof[key])
        proof[key] = str(claim * (1 + step) + step**3 if key == "lower" else claim * (1 - step))


def damaged(rng, proof):
    """Return a copy with one claim overstated, or with one value changed, moved or lost."""
    proof = copy.deepcopy(proof)
    if rng.random() < 0.35:
        overclaim(rng, proof)
        return proof
    part = pick(rng, ["problem", "witness", "witness", "verdict"])
    holder, key = pick(rng, places(proof.get(part, proof)))
    value, kind = holder[key], rng.integers(6)
    if kind < 3 and type(value) is float:
        holder[key] = value * pick(rng, [-1, 0, 0.5, 2, 1 + 1e-3, 1 - 1e-9, 1 + 1e-9])
    elif kind < 3 and type(value) in (int, bool):
        holder[key] = not value if type(value) is bool else value + pick(rng, [-1, 1])
    elif kind == 3:
        del holder[key]
    elif kind == 4 and isinstance(holder, list):
        holder[key] = copy.deepcopy(pick(rng, holder))
    else:
        holder[key] = pick(rng, STRANGERS)
    if rng.random() < 0.9:
        proof["digest"] = verifier.digest(proof.get("problem"))
    return proof
