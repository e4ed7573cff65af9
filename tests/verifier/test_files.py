"""Stored proofs are accepted, and forged or damaged ones are refused under the right rule."""

import ast
import copy
import gzip
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from reference import verifier

HERE = Path(__file__).parent
VALID = sorted(HERE.glob("version?/*.json"))
INVALID = sorted((HERE / "invalid").iterdir())
SOURCE = Path(verifier.__file__).read_text(encoding="utf-8")
SPECIFICATION = (HERE.parents[1] / "docs" / "proof-files.md").read_text(encoding="utf-8")
RULES = re.findall(r"^\| `([\w`, ]+)` \| ([12]) \|", SPECIFICATION, re.MULTILINE)
CODES = {rule: code for rules, code in RULES for rule in rules.split("`, `")}


def stored(name):
    return verifier.load(str(next(path for path in VALID if path.stem == name)))


def outcome(proof, **limits):
    """Return the rule that a proof breaks, or None. The digest is made to match."""
    proof["digest"] = verifier.digest(proof.get("problem"))
    try:
        verifier.verify(proof, **limits)
    except verifier.Refusal as refusal:
        return refusal.rule
    return None


def changed(name, changes):
    """Return a stored proof with the values at some paths replaced."""
    proof = stored(name)
    for path, value in changes.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("/"))
        holder = proof
        for key in parents:
            holder = holder[key]
        holder[last] = value
    return proof


@pytest.mark.parametrize("path", VALID, ids=lambda path: path.name)
def test_proofs_of_each_version_are_accepted(path, capsys):
    assert verifier.main([str(path)]) == 0
    assert capsys.readouterr().out.endswith("\nACCEPTED\n")


@pytest.mark.parametrize("path", INVALID, ids=lambda path: path.stem)
def test_an_invalid_proof_breaks_the_rule_that_it_is_named_for(path, capsys):
    assert verifier.main([str(path)]) == int(CODES[path.stem])
    assert capsys.readouterr().out.endswith(f"(rule: {path.stem})\n")


def test_every_rule_is_specified_and_has_an_invalid_proof():
    position = {"require": 1, "expect": 1, "Unreadable": 0}
    calls = [node for node in ast.walk(ast.parse(SOURCE)) if isinstance(node, ast.Call)]
    rules = [c.args[position[c.func.id]] for c in calls if getattr(c.func, "id", "") in position]
    rules = {rule.value for rule in rules if isinstance(rule, ast.Constant)} - {"usage"}
    assert rules == set(CODES) == {path.stem for path in INVALID}


def test_a_lone_copy_needs_only_the_standard_library(tmp_path):
    shutil.copy(verifier.__file__, tmp_path)
    files = HERE / "version1/labeling.json", HERE / "invalid/lower.json", tmp_path / "missing"
    for code, path in enumerate(files):
        command = [sys.executable, "-I", "-S", "verifier.py", path]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        assert (run.returncode, run.stderr) == (code, b"")


def test_the_problem_is_printed_in_words():
    text = verifier.verify(stored("intercept"))
    assert "(rows: 2, features: 1, tasks: 1, outputs: 1)" in text
    assert "the sum over t's rows of (y - z)^2,\nplus 1.0 ||W||_F^2, where" in text
    assert "z = <x, w_t> + b_t with b_t free." in text
    assert "The optimum is between 6 and 6." in text
    assert "b_t" not in verifier.verify(stored("hinge"))
    assert "add a constant between 2 and 2." in verifier.verify(stored("labeling"))
    assert "plus 5.0 sum_j ||W[j, :]||_2 + 1.0 sum_jk |W[j, k]|," in verifier.verify(
        stored("sparse")
    )
    assert "over v of 1.0 ||v||_F^2 + 1.0 ||U||_F^2 with u_t" in verifier.verify(stored("shared"))
    assert "a tree (inner nodes: 1)" in verifier.verify(stored("tree"))
    deep = changed("tree", {"problem/parents": [["a", "b"], ["b", "c"], ["c", "p"]]})["problem"]
    assert "a tree (inner nodes: 3)" in verifier.read_model(deep, verifier.Budget()).words
    for words in ("a tree", "as often as its sample_weight"):
        assert words in verifier.verify(stored("tree"))
        assert words not in verifier.verify(stored("weighted"))
    assert "plus no penalty, for W within its bounds," in verifier.verify(stored("bounds"))
    assert "The edges are [[0, 1, 2]]." in verifier.verify(stored("graph"))
    assert "W is within 4.5e-12 of it" in verifier.verify(stored("unpenalised"))
    assert f"between 2.4{'9' * 69} and" in verifier.verify(stored("digits"))
    third = changed("intercept", {"problem/ridge": "1/3"})["problem"]
    assert "plus 1/3 ||W||_F^2" in verifier.read_model(third, verifier.Budget()).words
    assert "is not within 0.1 of the optimum" in verifier.verify(stored("verdict"))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"problem/y": ["yes", "no"]}, "y is -1 for the class 'no', and +1 for 'yes'."),
        ({"problem/y": [10, 2.5]}, "y is -1 for the class 2.5, and +1 for 10."),
        ({"problem/y": ["10", "9"], "problem/loss": "multinomial"}, "in order, '10', '9'."),
        ({"problem/tasks": ["b\x1b", "B"]}, r"The tasks t are, in order, 'B', 'b\x1b'."),
    ],
)
def test_the_coding_of_classes_and_tasks_is_printed(changes, words):
    problem = stored("intercept")["problem"] | {"loss": "hinge", "y": [0, 1]}
    problem |= {key.removeprefix("problem/"): value for key, value in changes.items()}
    assert words in verifier.read_model(problem, verifier.Budget()).words


@pytest.mark.parametrize("key", ["threshold", "basis"])
@pytest.mark.parametrize("value", ["NaN", "-Infinity", "1e999", "[[NaN]]"])
def test_a_number_that_is_not_finite_is_refused_where_it_is_not_used(key, value, tmp_path, capsys):
    text = json.dumps(changed("intercept", {f"witness/dual/{key}": 12345}))
    for written, code in (text, 0), (text.replace("12345", value), 2):
        (tmp_path / "proof.json").write_text(written)
        assert verifier.main([str(tmp_path / "proof.json")]) == code
    assert capsys.readouterr().out.endswith("(rule: number)\n")


def test_printed_bounds_are_rounded_outwards():
    assert verifier.span(verifier.enclose(0)) == "between 0 and 0"
    third = verifier.enclose(1) / 3
    assert verifier.span(third) == "between 0.33333333333333333 and 0.33333333333333334"
    assert verifier.span(2 * third) == "between 0.66666666666666666 and 0.66666666666666667"


TINY = 2.0**-1000
POINT, DUAL, WEIGHT = "witness/point/", "witness/dual/", "problem/sample_weight/"


@pytest.mark.parametrize(
    ("name", "changes", "rule"),
    [
        ("intercept", {DUAL + "G/0/0": [2, TINY]}, "balance"),
        ("intercept", {DUAL + "G/0/0": [2, -TINY]}, "balance"),
        ("intercept", {DUAL + "G/0/0": [1, 0.75, 0.25]}, None),
        ("intercept", {"problem/tasks": [0, 1], POINT + "W": [[0], [0]]}, "balance"),
        ("intercept", {"lower": 5, "upper": 7}, None),
        ("intercept", {"problem/intercept": False}, "keys"),
        ("intercept", {POINT + "intercept": [3, 3]}, "shape"),
        ("intercept", {POINT + "W": [[-2, 0]]}, "shape"),
        ("intercept", {POINT + "W": [[-2], [0]]}, "shape"),
        ("intercept", {DUAL + "G/0": [2, 0]}, "shape"),
        ("intercept", {DUAL + "G": [[20], [-20]], "lower": 0}, None),
        ("intercept", {DUAL + "G": [[20], [-20]], "lower": TINY}, "lower"),
        ("intercept", {"problem/loss_scale": 0}, "sign"),
        ("intercept", {"problem/trace": -TINY}, "sign"),
        ("intercept", {"problem/X": [], "problem/y": [], "problem/tasks": []}, "empty"),
        ("intercept", {"problem/X": [[[], []]] * 2, "problem/n_features": 0}, "empty"),
        ("intercept", {"problem/X/0/0/0": 1}, "index"),
        ("intercept", {"problem/y": [0, 6, 6]}, "shape"),
        ("intercept", {"upper": 10**40}, "number"),
        ("intercept", {"upper": 10**40 - 1}, None),
        ("intercept", {"problem/tasks/0": 10**400}, "number"),
        ("intercept", {"format": "z"}, "format"),
        ("intercept", {"problem/X/0/0/0": 2}, "index"),
        ("intercept", {"version": 0}, "version"),
        ("intercept", {"version": True}, "version"),
        ("huber", {DUAL + "G/0/0": [-2, -TINY]}, "huber"),
        ("huber", {DUAL + "G/1/0": [2, TINY]}, "huber"),
        ("huber", {"problem/delta": 0}, "sign"),
        ("huber", {"problem/loss": "squared"}, "keys"),
        ("hinge", {DUAL + "G/0/0": [-1, -TINY]}, "hinge"),
        ("hinge", {DUAL + "G/0/0": TINY}, "hinge"),
        ("hinge", {DUAL + "G/0/0": 0, "lower": 0}, None),
        ("hinge", {"problem/y": ["no", "yes"]}, "hinge"),
        ("hinge", {"problem/y": [10, 9.5]}, None),
        ("hinge", {"problem/loss": "logistic", DUAL + "G/0/0": TINY}, "distribution"),
        ("hinge", {"problem/loss": "logistic", DUAL + "G/0/0": [-1, -TINY]}, "distribution"),
        ("hinge", {"problem/loss": "logistic", "lower": 0}, None),
        (
            "hinge",
            {"problem/X": [[[], []]] * 3, "problem/y": [0, 1, 2], "problem/tasks": [0, 0, 0]},
            "classes",
        ),
        ("weighted", {"problem/y": [0, 0]}, "classes"),
        ("weighted", {DUAL + "G/1/0": [-0.5, TINY]}, "distribution"),
        ("weighted", {DUAL + "G/1/0": [-0.5, -TINY]}, "distribution"),
        ("weighted", {DUAL + "G/1": [TINY, -TINY]}, "distribution"),
        ("weighted", {"problem/tasks/0/0": 2}, "index"),
        ("weighted", {"problem/lam": 0}, "sign"),
        ("trace", {"problem/trace": 1, DUAL + "G/0/0": [-0.5, -TINY]}, "norm"),
        ("trace", {DUAL + "basis": [[TINY]], DUAL + "G/0/0": -0.51}, "norm"),
        ("trace", {DUAL + "threshold": 0, DUAL + "G/0/0": -0.51}, "norm"),
        ("trace", {"problem/ridge": 1, "problem/trace_squared": 1}, "number"),  # No threshold.
        ("labeling", {DUAL + "multipliers/0/2": -TINY}, "multiplier"),
        ("labeling", {DUAL + "multipliers/0/2": 0, "lower": 2}, None),
        ("labeling", {DUAL + "multipliers/0": [1, [0], TINY]}, "multiplier"),
        ("labeling", {DUAL + "multipliers/0": [1, [0], 0], "lower": 2}, None),
        ("labeling", {DUAL + "multipliers/0/1": [0, 0]}, "repeat"),
        ("labeling", {DUAL + "multipliers/0/1": [1]}, "index"),
        ("labeling", {"problem/Y": [[1, 0], [0, 0]], DUAL + "multipliers/0/1": [1]}, "upper"),
        (
            "labeling",
            {"problem/Y": [[1, 0], [0, 0]], DUAL + "multipliers/0/1": [1]}
            | {"problem/rivals": "neighbors"},
            "multiplier",
        ),
        ("labeling", {"upper": 2.4999999}, "upper"),
        ("labeling", {"lower": 2.5000001}, "lower"),
        ("labeling", {POINT + "samples": [[[], []]] * 2}, "keys"),
        ("labeling", {"problem/Y": [[], []]}, "empty"),
        ("labeling", {"problem/Y": [[0] * 1001] * 2}, "size"),
        ("labeling", {"problem/Y/1": [0, 1]}, "shape"),
        ("fridge", {POINT + "samples": [[[], []]]}, "keys"),
        ("fridge", {POINT + "features/0/0/0": 8}, "index"),
        ("row_weights", {WEIGHT + "0": 3.001}, "upper"),
        ("row_weights", {WEIGHT + "2": 1.001}, "lower"),
        ("row_weights", {WEIGHT + "1": TINY}, "shape"),
        ("row_weights", {WEIGHT + "1": -TINY}, "sign"),
        ("row_weights", {"problem/sample_weight": [3, 1]}, "shape"),
        ("row_weights", {"problem/sample_weight": [6, 0, 2]}, None),  # The mean is the same.
        ("row_weights", {"problem/tasks/1": 1}, "shape"),  # A task of no weight keeps its column.
        ("hinge", {"problem/sample_weight": [1 - 2**-53, 1]}, "hinge"),
        ("fridge_weights", {WEIGHT + "0": 2.99}, "lower"),
        ("fridge_weights", {WEIGHT + "1": 0.001}, "upper"),
        ("fridge_weights", {WEIGHT + "1": -TINY}, "sign"),
        ("fridge_weights", {DUAL + "residuals/1": [[1], [9]]}, None),
        ("labeling_weights", {WEIGHT + "0": 0.2499}, "multiplier"),
        ("labeling_weights", {WEIGHT + "0": 0}, "multiplier"),
        ("labeling_weights", {WEIGHT + "0": 0.2501}, "upper"),
        ("labeling_weights", {WEIGHT + "1": 2.999}, "lower"),
        ("labeling_weights", {WEIGHT + "1": -3}, "sign"),
        ("sparse", {"problem/l21": 5 - 2**-50}, "norm"),
        ("sparse", {"problem/l1": 1 - 2**-53}, "norm"),
        ("sparse", {DUAL + "G/0/0": [-4, -TINY]}, "norm"),
        ("sparse", {DUAL + "G/0/0": [4, TINY]}, "norm"),
        ("sparse", {"problem/l21": 3, DUAL + "G/1/0": 0, "lower": 0}, None),  # One is under l1.
        ("sparse", {"problem/l21": 5.001}, "upper"),
        ("sparse", {"problem/l1": 1.001}, "upper"),
        ("sparse", {"problem/l21": 4.9, "problem/ridge": 1}, "lower"),
        ("sparse", {"problem/l1": -TINY}, "sign"),
        ("sparse", {"problem/trace": 1, DUAL + "basis": [[1]]}, "norm"),  # No part for the rows.
        ("sparse", {"problem/l21": 0, "problem/l1": 0}, "support"),
        ("squared_hinge", {DUAL + "G/0/0": TINY}, "hinge"),
        ("squared_hinge", {DUAL + "G/0/0": -9, "lower": 0}, None),
        ("poisson", {DUAL + "G": [[-TINY], [TINY]]}, "poisson"),
        ("poisson", {DUAL + "G": [[2], [-2]], "lower": 0}, None),
        ("poisson", {"problem/y/0": -TINY}, "sign"),
        ("poisson", {POINT + "W": [[100_001]]}, "size"),
        ("poisson", {"digits": 30}, "lower"),
        ("poisson", {"digits": 1000}, None),
        ("poisson", {"digits": 29}, "index"),
        ("poisson", {"digits": 2101}, "index"),
        ("poisson", {"digits": 60.0}, "index"),
        ("digits", {"digits": 30}, "lower"),
        ("digits", {"radius": "1.999e-35"}, "radius"),
        ("digits", {"radius": "-2e-35"}, "sign"),
        ("digits", {"witness/factors": []}, "keys"),
        ("fridge", {"lower": 0, "upper": 4, "radius": 2}, None),
        ("fridge", {"lower": 0, "upper": 4, "radius": 1.999}, "radius"),
        ("unpenalised", {"problem/y/2": 0.1}, "upper"),  # That float is a little over 1/10.
        ("unpenalised", {"problem/y/2": "1/9"}, "upper"),
        ("unpenalised", {DUAL + "G/3/0": ["6/65", TINY]}, "support"),
        ("unpenalised", {DUAL + "G/3/0": ["6/65", -TINY]}, "support"),
        ("unpenalised", {DUAL + "G/3/0": ["1/13", "1/65"]}, None),
        ("unpenalised", {DUAL + "G/3/0": f"6{'0' * 5000}/65{'0' * 5000}"}, None),
        ("unpenalised", {DUAL + "G/3/0": [f"1/1{'0' * 9000}{k}" for k in (1, 2, 3)]}, "size"),
        ("unpenalised", {"witness/factors/1": [[3]]}, "radius"),
        ("unpenalised", {"witness/factors": [[]]}, "shape"),
        ("unpenalised", {"problem/loss_scale": f"1/1{'0' * 2000}"}, "size"),
        ("unpenalised", {"problem/sample_weight": [f"1/1{'0' * 900}{k}" for k in "1234"]}, "size"),
        ("unpenalised", {DUAL + "box": [[0], [0]]}, "keys"),
        ("unpenalised", {DUAL + "flows": []}, "keys"),
        ("squared_hinge", {"witness/factors": [[]]}, "keys"),
        ("graph", {"radius": 1}, "radius"),  # The gap is 0, but no curvature is shown.
        ("graph", {"radius": 0, "witness/factors": [[], []]}, None),
        ("graph", {DUAL + "flows/0/0": 2}, "support"),
        ("graph", {DUAL + "flows/0/0": 2, "problem/edges/0": [1, 0, 2]}, None),
        ("graph", {"problem/edges/0": [0, 0, 2]}, "support"),
        ("graph", {"problem/edges/0/2": 1.999}, "lower"),
        ("graph", {"problem/edges/0/2": 2.001}, "upper"),
        ("graph", {"problem/edges/0/2": 0}, "sign"),
        ("graph", {"problem/edges/0/1": 2}, "index"),
        ("graph", {"problem/graph": 0}, "keys"),
        ("graph", {"problem/shared": 1}, "penalty"),
        ("bounds", {POINT + "W/0/0": [0.5, -TINY]}, "bounds"),
        ("bounds", {POINT + "W/1/0": [1, TINY]}, "bounds"),
        ("bounds", {DUAL + "G/0/0": -TINY}, "support"),
        ("bounds", {"problem/bounds/0/0/0": 0.499}, "lower"),
        ("bounds", {"problem/bounds/1/1/0": 1.001}, "lower"),
        ("bounds", {"problem/bounds/0": [[0, 0]]}, "shape"),
        ("bounds", {"problem/bounds/0": []}, "shape"),
        ("bounds", {DUAL + "box": [[0], [0]]}, "keys"),
        ("box", {DUAL + "box/1/0": TINY}, "support"),
        ("box", {DUAL + "box/0/0": 0}, "lower"),
        ("box", {POINT + "W/0/0": -TINY}, "bounds"),
        ("box", {"upper": "4.9", "radius": "0.949"}, None),  # m is 1/3.
        ("box", {"upper": "4.9", "radius": "0.948"}, "radius"),
        ("l21_squared", {DUAL + "threshold": 2.01}, "lower"),
        ("l21_squared", {DUAL + "threshold": -9, "lower": 4}, None),
        ("l21_squared", {DUAL + "rowwise": [[0, 0]]}, "keys"),
        ("rowwise", {DUAL + "rowwise/0/0": [1, TINY]}, "norm"),
        ("rowwise", {DUAL + "rowwise/0/0": -1}, "lower"),
        ("shared", {"problem/shared": 0.999}, "lower"),
        ("shared", {"problem/shared": 1.001}, "upper"),
        ("shared", {"problem/shared": 0}, "sign"),
        ("shared", {"problem/ridge": 0}, "penalty"),
        ("shared", {POINT + "v": [[1.001]]}, "upper"),
        ("shared", {POINT + "v": [[1], [1]]}, "shape"),
        ("shared", {POINT + "tangent": {"M": [[0]]}}, "shape"),
        ("intercept", {POINT + "v": [[0]]}, "keys"),
        ("intercept", {"problem/parents": []}, "keys"),
        ("weighted", {"problem/l21": 1}, "keys"),
        ("weighted", {"problem/shared": 1}, "keys"),
        ("fridge", {"problem/similarity": "cosine"}, "keys"),
        ("tree", {"problem/parents/1/0": "c"}, "distribution"),
        ("tree", {"problem/parents/1/0": "a"}, "tree"),
        ("tree", {"problem/parents/1/0": "z"}, "tree"),
        ("tree", {"problem/parents/1/0": "p"}, "tree"),
        ("tree", {"problem/parents": [["a", "p"], ["b", "q"], ["z", "p"]]}, "tree"),
        ("tree", {"problem/parents/1/1": 1}, "labels"),
        ("tree", {"problem/parents/1": ["b", "p", "q"]}, "shape"),
        ("tree", {"problem/parents": [["a", "p"], ["b", "p"], ["q", "r"], ["r", "q"]]}, "tree"),
        ("tree", {"problem/parents": [["b", "p"], ["a", "p"]]}, None),
        ("tree", {"problem/parents": []}, "shape"),
        ("tree", {WEIGHT + "6": 2.001}, "upper"),
    ],
)
def test_conditions_are_checked_exactly(name, changes, rule):
    assert outcome(changed(name, changes)) == rule


@pytest.mark.parametrize(
    ("text", "p", "q"), [("0.1", 1, 10), ("-14/06", -7, 3), ("25e-3", 1, 40), ("-1.5e+2", -150, 1)]
)
def test_text_is_the_rational_that_it_spells(text, p, q):
    assert verifier.ratio(text) == (p, q)


@pytest.mark.parametrize(
    "text",
    [
        "1/0",
        "1/-2",
        "1.5/2",
        "+1",
        ".5",
        "1_0",
        "1E3",
        "nan",
        "\u0661",
        "1e308",
        "1e-1000",
        "",
        "1\n",
        "0" * 20001,
    ],
    ids=lambda text: ascii(text[:9]),
)
def test_other_text_is_no_number(text):
    with pytest.raises(verifier.Unreadable, match="rule: number"):
        verifier.ratio(text)


def test_more_digits_and_longer_numbers_cost_more_steps():
    assert outcome(stored("intercept"), steps=9000) is None
    for changes in ({"digits": 100}, {POINT + "intercept": [[3, f"1/1{'0' * 4000}"]], "upper": 7}):
        assert outcome(changed("intercept", changes), steps=9000) == "work"
        assert outcome(changed("intercept", changes)) is None


def test_each_task_keeps_its_own_denominator():
    """Over one denominator, G would have 100,000 digits."""
    T, proof = 100, stored("unpenalised")
    proof["problem"] |= {
        "X": [[[0], [1]]] * 2 * T,
        "y": [1] * 2 * T,
        "tasks": sorted([*range(T)] * 2),
    }
    G = [[f"{sign}/{10**1000 + t}"] for t in range(T) for sign in (1, -1)]
    proof["witness"] = {"point": {"W": [[1]] * T}, "dual": {"G": G}}
    del proof["radius"]
    assert outcome(proof | {"lower": 0}) is None


def test_a_value_past_the_range_of_the_intervals_is_refused():
    with pytest.raises(verifier.Unreadable, match="rule: size"), verifier.precision(30):
        verifier.exp(10**6)


@pytest.mark.parametrize("digest", ["0" * 64, "f" * 64])
def test_no_other_digest_will_do(digest):
    with pytest.raises(verifier.Refusal, match="rule: digest"):
        verifier.verify(changed("hinge", {"digest": digest}))


def test_bad_arguments_and_a_lack_of_memory_are_no_verdict(monkeypatch):
    path = str(VALID[0])
    assert verifier.main([]) == verifier.main([path, path]) == 2
    monkeypatch.setattr(verifier, "verify", Mock(side_effect=MemoryError))
    assert verifier.main([path]) == 2


def test_a_skewed_basis_is_rejected():
    A = verifier.Dense([[1, 0], [0, 1]], 1)
    with pytest.raises(verifier.Refusal, match="rule: basis"):
        verifier.rotated_gram(A, [[1, 0], [2, 1]], verifier.Budget())


@pytest.mark.parametrize("name", ["trace", "weighted", "fridge"])
def test_only_labeling_has_a_constant_or_is_truncated(name):
    model = verifier.read_model(stored(name)["problem"], verifier.Budget())
    assert (model.constant, model.truncated) == (0, False)


@pytest.mark.parametrize(
    ("row", "beta", "inside"),
    [(0, 0, True), (0, -TINY, False), (0, 1.414, True), (0, 1.415, False), (1, 0, True)],
)
def test_multipliers_are_feasible_or_infeasible_and_never_both(row, beta, inside):
    model = verifier.read_model(stored("labeling")["problem"], verifier.Budget())
    alpha = model.multipliers([[row, [0] * row, beta]])
    assert (alpha.feasible, alpha.infeasible) == (inside, not inside)


def verdicts(name, candidate, tol, changes=()):
    """Return which of "within" and "not within" are accepted."""
    claims = [{"candidate": candidate, "tol": tol, "within": within} for within in (True, False)]
    return [outcome(changed(name, {"verdict": claim, **dict(changes)})) is None for claim in claims]


WITHIN, NOT_WITHIN, NEITHER = [True, False], [False, True], [False, False]


def test_a_verdict_turns_at_the_tolerance():
    candidate = {"W": [[-1]], "intercept": [3]}  # Its objective is 9, and the optimum is 6.
    assert verdicts("intercept", candidate, 0.5) == WITHIN
    assert verdicts("intercept", candidate, 0.4999999999) == NOT_WITHIN


def test_a_verdict_needs_the_far_end_of_each_interval():
    candidate = {"W": [[-1]], "intercept": [3]}
    assert verdicts("intercept", candidate, 0.6, {DUAL + "G": [[1], [-1]], "lower": 0}) == NEITHER
    assert verdicts("intercept", candidate, 0.4, {POINT + "W": [[-1]], "upper": 9}) == NEITHER
    assert verdicts("trace", {"W": [[0.25]], "basis": [[1]]}, 0.1) == NEITHER


def test_a_poor_v_does_not_condemn_a_candidate():
    assert verdicts("shared", {"W": [[1], [2]], "v": [[9]]}, 0.1) == NEITHER
    for M in ([[0], [2]], [[-16], [-14]]):
        assert (
            verdicts("shared", {"W": [[1], [2]], "v": [[9]], "tangent": {"M": M}}, 0.1) == NEITHER
        )
    candidate = {"W": [[0], [3]], "v": [[1]], "tangent": {"M": [[-2], [4]]}}  # Its objective is 7.
    assert verdicts("shared", candidate, 1.33) == NOT_WITHIN
    assert verdicts("shared", candidate, 1.34) == WITHIN


def test_with_no_tangent_the_shared_penalty_is_only_known_not_to_be_negative():
    # One task: the objective is (1 - w)² + (3 - w)² + w² / 2, and the optimum is 3.6 at 1.6.
    one = {"problem/tasks": [0, 0], "lower": 3.5999, "upper": 3.6001}
    one |= {POINT + "W": [[1.6]], POINT + "v": [[0.8]], DUAL + "G": [[1.2], [-2.8]]}
    for hint in ({}, {"tangent": {"M": [[1]]}}):  # At 0 the penalty is 0, and the objective is 10.
        candidate = {"W": [[0]], "v": [[0]]} | hint
        assert verdicts("shared", candidate, 1.77, one) == NOT_WITHIN
        assert verdicts("shared", candidate, 1.78, one) == WITHIN


def test_multipliers_are_within_by_either_equation():
    def alpha(value):  # The optimum is 1/2 at 1. Eq. (5) is off by (1 - value)², relatively.
        return {"multipliers": [[0, [], value / 2**0.5]], "splits": 0}

    assert verdicts("labeling", alpha(0.9), 0.0101) == WITHIN
    assert verdicts("labeling", alpha(0.9), 0.0099) == NOT_WITHIN
    loose = {POINT + "multipliers/0/2": 0.72, "upper": 3}
    assert verdicts("labeling", alpha(0.9), 0.0101, loose) == NEITHER
    loose = {DUAL + "multipliers/0/2": 0.6, "lower": 0}
    assert verdicts("labeling", alpha(0.9), 0.0099, loose) == NEITHER
    assert verdicts("labeling", {"multipliers": [], "splits": 0}, 1) == WITHIN  # Exactly so.
    # Above C, eq. (5) counts for nothing. Eq. (4) is off by 0.21.
    assert verdicts("labeling", alpha(1.1), 0.2, {"problem/C": 1.05, "lower": 0}) == NOT_WITHIN
    assert verdicts("labeling", alpha(1.1), 0.22, {"problem/C": 1.05, "lower": 0}) == WITHIN


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


@pytest.mark.thorough
@pytest.mark.parametrize(
    "name", [pytest.param(f.stem, marks=[pytest.mark.thorough] * (f.stem == "tree")) for f in VALID]
)
def test_damage_anywhere_is_refused_without_a_crash(name):
    original = stored(name)
    for *parents, last in list(paths(original))[1:]:
        for junk in (
            None,
            {},
            [[None]],
            [None],
            float("nan"),
            float("inf"),
            "delete",
            -1,
            [],
            1e300,
        ):
            proof = holder = copy.deepcopy(original)
            for key in parents:
                holder = holder[key]
            holder[last] = junk
            if junk == "delete":
                del holder[last]
            rule, no_bound = outcome(proof), "bounds" in (*parents, last) and "None" in str(junk)
            assert rule or junk in ("delete", -1, [], 1e300) or last == "digest" or no_bound


@pytest.mark.parametrize("name", ["trace", "weighted", "labeling", "fridge"])
def test_running_out_of_steps_is_never_an_acceptance(name):
    outcomes = [outcome(stored(name), steps=steps) for steps in range(0, 15000, 500)]
    assert outcomes == sorted(outcomes, key=lambda rule: rule is None)
    assert set(outcomes) == {"work", None}


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("1e-999999999", "number"),
        ("0." + "1" * 39, "number"),
        ('{"a": 1, "a": 1}', "keys"),
        ("", "json"),
        ("[" + "0," * 100 + "0]", "size"),
        (" " * 1001, "size"),
    ],
    ids=lambda text: text[:16],
)
def test_files_past_a_limit_are_refused(text, rule, tmp_path, monkeypatch):
    monkeypatch.setattr(verifier, "MAX_BYTES", 1000)
    monkeypatch.setattr(verifier, "MAX_VALUES", 100)
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode()))
    with pytest.raises(verifier.Unreadable, match=f"rule: {rule}"):
        verifier.load(str(tmp_path / "a.gz"))


def test_a_damaged_archive_is_unreadable(tmp_path):
    whole = gzip.compress(json.dumps(stored("hinge")).encode())
    for data, code in ((whole, 0), (whole[:-9], 2), (whole[:20] + b"xx" + whole[22:], 2)):
        (tmp_path / "a.gz").write_bytes(data)
        assert verifier.main([str(tmp_path / "a.gz")]) == code


def test_a_message_cannot_carry_control_characters():
    with pytest.raises(verifier.Unreadable) as caught:
        verifier.verify(changed("hinge", {"problem/loss": "\x1b[2J\nACCEPTED\x9b"}))
    assert str(caught.value).isascii()
    assert str(caught.value).isprintable()


def test_the_example_in_the_specification_is_a_stored_proof():
    example = re.search(r"```json\n(.*?)```", SPECIFICATION, re.DOTALL)[1]
    assert json.loads(example) == stored("intercept") | {"version": 2}
