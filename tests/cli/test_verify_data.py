"""`reference verify --data` tells whether a proof is about this data and these options."""

import json
from fractions import Fraction
from pathlib import Path

import pytest

import reference as ref
from reference import verifier
from reference.training import matching
from reference.training.data import DataFile

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")

TABLE = """\
shop,site,a,b,amount,sold,tags,count
n,x,0.1,1.5,2.3,yes,p;q,1
n,x,-1.2,0,0.4,no,p,2
n,y,0.7,-0.3,1.1,yes,q,1
n,y,2.2,0.9,-0.6,no,q;r,1
s,z,-0.4,1.3,1.9,no,r,3
s,z,1.6,-2.1,0.2,yes,p,1
w,v,0.3,0.8,-1.7,yes,p;r,1
w,v,-0.9,0.6,0.5,no,q,1
"""
AMOUNTS = "--features a b --targets amount --task shop"
SALES = "--features a b --targets sold --task shop"
TREE = "--features a b --targets sold --task shop site"
TAGS = "--features a b --labels tags"


@pytest.fixture
def solve(run):
    def solve(model, flags):
        Path("d.csv").write_text(TABLE)
        result = run("solve", model, "d.csv", *flags.split(), "--proof", "p.json")
        assert result.code == 0, result.err

    return solve


@pytest.fixture
def verify(run):
    def verify(flags, old="", new=""):
        assert old in TABLE
        Path("d.csv").write_text(TABLE.replace(old, new, 1))
        result = run("verify", "p.json", "--data", "d.csv", *flags.split())
        assert ("ACCEPTED" in result.out) == (result.code == 0)
        return result.code, " ".join((result.out + result.err).split())

    return verify


def says(result, code, words):
    assert result[0] == code, result[1]
    assert words in result[1]


def rewrite(change):
    proof = json.loads(Path("p.json").read_text())
    change(proof["problem"])
    Path("p.json").write_text(json.dumps(proof | {"digest": verifier.digest(proof["problem"])}))


@pytest.mark.parametrize(
    ("model", "reading", "right", "wrong"),
    [
        ("mml", TAGS, "--C 2 --similarity cosine", ["--C 3", "--rivals neighbors", "--lam 2"]),
        ("ridge", TAGS + " --top-labels 2", "--ridge 0.1", ["--ridge 0.5", "--C 0.1"]),
        ("mtfl", AMOUNTS, "--lam 2", ["--lam 2.0000000001", "--C 2", "--l1 1", "--loss hinge"]),
        ("mtfl", AMOUNTS + " --unit-rows", "--trace-squared 2", ["--delta 1", "--intercept"]),
        ("mtrl", AMOUNTS, "--lam 0.1 --lam2 3", ["--lam 3", "--lam 0.1 --lam2 0"]),
        ("l1", SALES + " --rows 7", "--lam 0.2 --ridge 1 --loss hinge", ["--loss logistic"]),
        ("stl", AMOUNTS, "--loss huber --delta 0.3 --shared 2", ["--delta 1", "--shared 1"]),
        ("none", AMOUNTS, "--bounds -inf 0.1", ["--bounds -inf inf", "--bounds -9 0.1"]),
        ("stl", AMOUNTS, "--graph 2 --edges n,s w,s,0.1", ["--edges n,s", "--edges n,s s,w"]),
        ("wmtl", TREE + " --weights count", "--lam 2 --penalty stl", ["--penalty mtfl"]),
    ],
)
def test_solves_own_arguments_match_and_others_do_not(solve, verify, model, reading, right, wrong):
    solve(model, f"{reading} {right}")
    says(verify(reading), 0, "NOT compared")
    says(verify(f"{reading} {right}"), 0, "Options that match")
    code, words = verify(f"{model} {reading} {right}")
    assert (code, "NOT compared" in words) == (0, False), words
    says(verify(f"{model} {reading}"), 1, "Differs")  # The defaults are another problem.
    for flags in wrong:
        says(verify(f"{reading} {flags}"), 1, "Differs")


def test_an_option_that_is_not_given_is_listed_and_never_said_to_match(solve, verify):
    solve("mtfl", f"{AMOUNTS} --lam 2 --l1 0.5")
    code, words = verify(f"{AMOUNTS} --l1 0.5")
    assert code == 0
    assert "Options that match: l1=0.5. NOT compared: trace_squared=2.0," in words
    says(verify(f"{AMOUNTS} --lam 2"), 2, "--lam could be the weight of any of l1, trace_squared")
    says(verify(f"{AMOUNTS} --model mtfl --lam 2"), 1, "l1 is 0.5 in the proof, but 0.0 here")
    says(verify(f"l21 {AMOUNTS} --lam 2 --l1 0.5"), 1, "l21 is 0.0 in the proof, but 2.0 here")
    for flags in "mtfl --trace-squared 0", "mtfl --lam 2 --trace-squared 0", "none --lam 1":
        says(verify(f"{flags} {AMOUNTS} --l1 0.5"), 2, "error")
    code, words = verify(f"wmtl {SALES}")
    assert (code, "matches" in words) == (1, False)


def test_stage_2_is_not_compared(solve, verify):
    solve("wmtl", SALES)
    says(verify(f"wmtl {SALES} --refine"), 0, "NOT compared: --refine")


@pytest.mark.parametrize("flags", ["--lam 2", "mtfl", "--targets amount", "--unit-rows"])
def test_an_option_without_data_is_refused(run, flags):
    result = run("verify", "p.json", *flags.split())
    assert (result.code, "add --data" in result.err) == (2, True)


def test_changed_data_is_found_and_located(solve, verify):
    solve("stl", AMOUNTS)
    for old, new, words in [
        ("-0.3", "-0.30000000000000004", "row 3, feature 2 ('b') is -0.3 in the proof, but -0.30"),
        (",0,", ",1e-300,", "row 2, feature 2 ('b') is 0 in the proof, but 1e-300 here"),
        ("1.5", "0", "row 1, feature 2 ('b') is 1.5 in the proof, but 0 here"),
        ("0.5,no", "0.6,no", "row 8, target is 0.5 in the proof, but 0.6 here"),
        ("s,z", "n,z", "row 5, task is 's' in the proof, but 'n' here"),
        ("w,v,-0.9,0.6,0.5,no,q,1\n", "", "the number of rows is 8 in the proof, but 7 here"),
    ]:
        says(verify(AMOUNTS, old, new), 1, words)
    says(verify(f"{AMOUNTS} --weights count"), 1, "row 2, weight is 1 in the proof, but 2.0 here")
    says(verify(f"{AMOUNTS} --features a"), 1, "number of features is 2 in the proof, but 1 here")
    says(verify(AMOUNTS, "1.5", "15.0e-1"), 0, "The data matches d.csv")


def test_changed_labels_classes_and_trees_are_found(solve, verify):
    solve("mml", TAGS)
    says(verify(TAGS, "q;r", "q"), 1, "row 4, label 3 is 1 in the proof, but 0 here")
    says(verify(TAGS, "q;r", "q;r;s"), 1, "the number of labels is 3 in the proof, but 4 here")
    solve("stl", f"{SALES} --loss logistic")
    says(verify(SALES, "no,p", "maybe,p"), 1, "row 2, target is 'no' in the proof, but 'maybe'")
    solve("wmtl", TREE)
    says(verify(SALES), 1, "the parent of 'n/x' is 'n' in the proof, but none here")


def test_parents_are_compared_by_the_whole_of_a_long_name(run):
    a, b = (f"{'x' * 30}{k}{'x' * 30}" for k in "ab")
    rows = f"1,p,n,{a}\n2,q,n,{b}\n3,p,s,z\n4,q,s,w\n"
    Path("d.csv").write_text("u,y,shop,site\n" + rows)
    flags = "--features", "u", "--targets", "y", "--task", "shop", "site"
    assert run("solve", "wmtl", "d.csv", *flags, "--proof", "p.json").code == 0
    proof = json.loads(Path("p.json").read_text())
    parents = dict(proof["problem"]["parents"])
    proof["problem"]["parents"] = list((parents | {f"n/{a}": "s"}).items())
    file = DataFile("d.csv", {"features": "u", "targets": "y", "task": ["shop", "site"]})
    assert matching.compare(proof, None, file, {}).data == [
        f"the parent of 'n/{a}' is 's' in the proof, but 'n' here"
    ]


def test_another_spelling_of_the_same_problem_matches(solve, verify):
    flags = f"{AMOUNTS} --graph 1 --edges n,s s,w --bounds -5 inf"
    solve("stl", flags)

    def respell(problem):
        problem["X"][0] = [[1, 0], [[1, 0.5], 0.1]]
        problem["X"][1] = [[0, 1], [-1.2, 0]]
        problem["y"][0] = str(Fraction(2.3))
        problem["bounds"][0] = [[-5, "-5"]] * 3
        problem |= {"sample_weight": [1] * 8, "l21": 0, "ridge": "1"}

    rewrite(respell)
    says(verify(f"stl {flags} --edges w,s s,n"), 0, "The data matches")


def test_a_proof_of_version_1_is_compared(run):
    path = Path(__file__).parents[1] / "verifier" / "version1" / "intercept.json"
    for y, code in (6, 0), (7, 1):
        Path("d.csv").write_text(f"x,y\n1,0\n-1,{y}\n")
        flags = "stl --intercept --data d.csv --targets y --features x"
        result = run("verify", path, *flags.split())
        assert result.code == code, result.out + result.err


def test_a_sparse_file_matches_a_proof_from_a_dense_array(run):
    ref.prove(ref.solve(ref.MultiTaskProblem([[0.5, 0], [0, 2]], [1.5, 3], ridge=1)), "p.json")
    Path("d.svm").write_text("1.5 1:0.5\n3 2:2\n")
    assert run("verify", "p.json", "stl", "--data", "d.svm").code == 0


def test_text_is_taken_at_its_word_only_for_an_exact_proof(solve, verify):
    flags, longer = f"{AMOUNTS} --lam 0.1", "0.70000000000000000001"
    solve("stl", flags)
    says(verify(flags, "0.7", longer), 0, "read as floats")
    solve("stl", f"{flags} --digits 30")
    says(verify(f"stl {flags}"), 0, "at its word")
    says(verify(flags, "0.7", longer), 1, f"is 0.7 in the proof, but {longer} here")
    says(verify(f"{flags}00000000000000000001"), 1, "ridge is 0.1 in the proof, but 0.1000")


def test_an_invalid_proof_is_rejected_though_its_data_matches(solve, verify):
    solve("stl", AMOUNTS)
    rewrite(lambda problem: problem.update(ridge=2))
    says(verify(AMOUNTS), 1, "REJECTED: the upper bound")


@pytest.mark.parametrize(
    ("reading", "choice", "code"),
    [
        (AMOUNTS, "--no-standardize", 0),
        (SALES, "--no-standardize", 0),
        (AMOUNTS, "--standardize", 1),
        (AMOUNTS, "--kernel rbf --gamma 1", 1),
    ],
)
def test_a_trained_model_matches_only_with_its_features_as_given(
    train, verify, reading, choice, code
):
    Path("d.csv").write_text(TABLE)
    train("stl", "d.csv", *f"{reading} --lam 2 {choice}".split())
    ref.prove(ref.load("m.ref").estimator.solution_, "p.json")
    says(verify(f"{reading} --lam 2"), code, "not standardised" if code else "The data matches")
