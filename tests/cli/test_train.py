"""`train`, `predict` and `evaluate`, together."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import cross_val_predict

import reference as ref
from reference.estimators import MultiTaskRegressor
from reference.training import applying, splits

EXAMPLES = Path(__file__).parents[2] / "examples"
TICKETS = EXAMPLES / "tickets.csv", "--text", "message", "--labels", "topics"
HARVESTS = EXAMPLES / "harvests.csv", "--targets", "yield", "--task", "farm"

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def write(name, *rows):
    with open(name, "w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(
            row.split(",") if isinstance(row, str) else row for row in rows
        )
    return name


def table(result):
    assert result.code == 0, result.err
    return list(csv.reader(io.StringIO(result.out, newline="")))


@pytest.fixture
def reviews():
    """Two tasks, which column a tells apart, and in which column b means opposite things."""
    rows = [
        [a, b * size, "good" if a * b > 0 else "bad", "books" if a > 0 else "7"]
        for a in (1, -1)
        for b in (1, -1)
        for size in (1, 1.5, 2, 2.5)
    ]
    return write("reviews.csv", "a,b,target,task", *rows)


@pytest.mark.parametrize("model", ["mml", "ridge"])
def test_a_labeler_beats_the_baseline_on_the_rows_held_out(model, run, train):
    trained = train(model, *TICKETS, "--test-fraction", 0.25)
    assert (trained["rows"], trained["held_out"], trained["converged"]) == (36, 12, True)
    result = run("evaluate", "m.ref", TICKETS[0], "--json").json
    assert (result["rows"], result["scope"]) == (12, "held-out")
    assert result["mean_f"] > result["baseline"]["mean_f"]

    saved, data = ref.load("m.ref"), ref.read_dataset(TICKETS[0], text="message", labels="topics")
    rows = np.setdiff1d(np.arange(48), saved.source.rows)
    predicted = saved.predict([data.texts[i] for i in rows])
    assert result["mean_f"] == pytest.approx(np.mean(ref.f_measure(data.Y[rows], predicted)))
    trained_on = " ".join(data.texts[i] for i in saved.source.rows).lower()
    assert all(term in trained_on for term in saved.vocabulary)


@pytest.mark.parametrize("model", ["mtfl", "mtrl --lam2 1", "stl --loss hinge", "wmtl --refine"])
def test_a_classifier_learns_opposite_tasks(model, run, train, reviews):
    train(*model.split(), reviews, "--lam", 0.1, "--test-fraction", 0.25, "--tol", 1e-6)
    result = run("evaluate", "m.ref", reviews, "--json").json
    assert (result["rows"], result["error_rate"], result["baseline"]["error_rate"]) == (4, 0, 0.5)
    # Alone in its file, the task 7 is read as a number.
    new = write("new.csv", "Task,B,note,a", "7,2,x,-1", "7,-2,y,-1")
    assert [row[-1] for row in table(run("predict", "m.ref", new))] == ["prediction", "bad", "good"]


def test_wmtl_needs_tasks_only_under_the_fix_rule(run, train, reviews):
    train("wmtl", reviews, "--targets", "target", "--task", "task", "--lam", 0.1)
    assert table(run("predict", "m.ref", write("new.csv", "a,b", "1,2")))[1] == ["1", "good"]
    new = write("new.csv", "a,b,task", "1,2,7", "1,2,films")
    assert [r[-1] for r in table(run("predict", "m.ref", new, "--rule", "fix"))[1:]] == [
        "bad",
        "good",
    ]


def test_wmtl_takes_a_matrix_of_tasks(run, train):
    np.savez("a.npz", X=[[1], [-1], [1], [-1]], y=[1, 0, 0, 1], tasks=np.eye(2)[[0, 0, 1, 1]])
    train("wmtl", "a.npz", "--lam", 0.1, "--rule", "fix", "--tol", 1e-4)
    np.savez("b.npz", X=[[1], [1], [1]], tasks=[[1, 0], [0, 1], [1, 1]])
    _, first, second, both = table(run("predict", "m.ref", "b.npz"))
    assert (first, second, both[1]) == (["1", "0", "1"], ["2", "1", "0"], "0;1")
    assert run("evaluate", "m.ref", "a.npz", "--json").json["error_rate"] == 0
    assert "use --rows" in run("solve", "wmtl", "a.npz", "--rows-per-task", 1).err


def test_the_search_scores_as_scikit_learn_does_and_takes_the_best(train):
    found = train("mtfl", *HARVESTS, "--lam", 0.3, 1000, "--seed", 4)
    data = ref.read_dataset(HARVESTS[0], targets="yield", task="farm")
    tasks = np.unique(data.tasks, return_inverse=True)[1]
    X, folds = np.column_stack([data.X, tasks]), list(splits.folds(tasks, 3, 4))
    for lam, score in zip(found["search"]["values"], found["search"]["scores"], strict=True):
        y = cross_val_predict(MultiTaskRegressor(lam, task_column=-1), X, data.y, cv=folds)
        assert score == pytest.approx(np.sqrt(np.mean((y - data.y) ** 2)), rel=0.02)  # √(tol).
    assert found["parameters"]["lam"] == found["search"]["best"] == 0.3


def test_the_regression_baseline_is_each_tasks_training_mean(run, train):
    train("stl", write("a.csv", "x,target,task", "0,1,a", "1,3,a", "0,10,b", "1,20,b"), "--lam", 1)
    result = run("evaluate", "m.ref", write("b.csv", "x,target,task", "0,18,b", "0,6,a"), "--json")
    assert result.json["baseline"]["rmse"] == pytest.approx(np.sqrt((9 + 16) / 2))
    assert result.json["r2"] is None  # One row of a task has no variance.


def test_a_column_for_each_task_gives_a_column_of_predictions_for_each(run, train):
    wide = write("wide.csv", "x,p,q", "0,0,5", "1,1,", "2,2,1", "3,,-1")
    train("stl", wide, "--targets", "p", "q", "--lam", 1e-6)
    header, row = table(run("predict", "m.ref", write("new.csv", "x", "4")))
    assert header == ["row", "prediction p", "prediction q"]
    assert list(map(float, row)) == pytest.approx([1, 4, -3], abs=1e-4)


def test_labels_are_matched_by_name_and_unseen_ones_are_misses(run, train):
    train(
        "ridge", write("a.csv", "text,labels", "雨が降る,天気", "試合に勝つ,球技"), "--ridge", 0.1
    )
    new = write("b.csv", "text,labels", "明日の試合,球技", "大きな試合,球技;予定")
    result = run("evaluate", "m.ref", new, "--json").json
    assert result["unseen_labels"] == ["予定"]
    figures = [result[name] for name in ("mean_f", "exact_match", "micro_f", "macro_f")]
    assert figures == pytest.approx([(1 + 2 / 3) / 2, 1 / 2, 4 / 5, 1 / 2])


def test_labels_match_the_models_however_they_are_typed(run, train):
    train("ridge", write("a.csv", "text,labels", "aa,Big cat", "bb,1", "cc,2"), "--ridge", 0.1)
    new = write("b.csv", "text,labels", "aa,BIG  CAT", "bb,1.0", "cc,-2")
    result = run("evaluate", "m.ref", new, "--json")
    assert (result.json["mean_f"], result.json["unseen_labels"]) == (pytest.approx(2 / 3), ["-2"])
    assert "read as the model's '1', 'Big cat'" in result.err


def test_tasks_and_classes_match_the_models_however_they_are_typed(run, train, reviews):
    train("wmtl", reviews, "--lam", 0.1, "--rule", "fix", "--tol", 1e-4)
    new = write("new.csv", "a,b,task,target", "-1,2,Books,GOOD", "1,2,7.0,Bad", "1,2,films,GOOD")
    result = run("evaluate", "m.ref", new, "--json")
    assert (result.json["error_rate"], result.json["unseen_labels"]) == (0, [])
    assert "'films' was not in training" in result.err


def test_a_task_that_is_like_two_of_the_models_is_not_guessed(run, train, monkeypatch):
    # `train` refuses two such tasks, but a stored model may have them.
    monkeypatch.setattr("reference.io.reading._require_one_spelling", lambda data: None)
    train("stl", write("a.csv", "x,target,task", "0,1.5,Co", "0,3,CO"), "--lam", 1)
    assert table(run("predict", "m.ref", write("b.csv", "x,task", "0,CO")))[1] == ["1", "CO", "3.0"]
    assert "which had 'CO', 'Co'" in run("predict", "m.ref", write("b.csv", "x,task", "0,co")).err


def test_a_kept_column_is_read_under_the_same_header(run, train):
    roles = "--text", "text", "--labels", "labels"
    train("ridge", write("a.csv", "text,labels", "aa,p", "bb,q"), *roles, "--ridge", 0.1)
    new = write("b.csv", "Date,1 May", "date,text", "Monday,bb")
    assert table(run("predict", "m.ref", new, "--keep", "date"))[1:] == [["1", "Monday", "q"]]


def test_output_is_utf_8_whatever_the_locale(run, train, monkeypatch):
    train("ridge", write("a.csv", "text,labels", "aa,天気", "bb,q"), "--ridge", 0.1)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        assert run("predict", "m.ref", "a.csv").code == 0
    assert stream.buffer.getvalue().decode().splitlines()[1] == "1,天気"


def test_labels_dropped_on_purpose_are_not_misses(run, train):
    train("ridge", *TICKETS, "--top-labels", 2, "--ridge", 1e-3)
    result = run("evaluate", "m.ref", TICKETS[0], "--json")
    assert (result.json["mean_f"], result.json["unseen_labels"]) == (1, [])
    assert result.json["scope"] == "training"
    assert "flatter" in result.err


def test_text_cannot_become_a_formula_and_json_keeps_it_as_it_is(run, train):
    train("ridge", write("a.csv", "text,labels", "aa,=1+1;@b", "bb,c"), "--ridge", 0.1)
    notes = ["=cmd()", "+1; +1", "-2.5", "a;-b", "a\t@x", "＝1", "a\r=1", "well-made"]
    new = write("new.csv", "text,=note", *(["aa", note] for note in notes))
    header, *rows = table(run("predict", "m.ref", new, "--keep", "=note"))
    assert header == ["row", "'=note", "labels"]
    assert {row[2] for row in rows} == {"'=1+1;'@b"}
    safe = ["'=cmd()", "'+1;' +1", "-2.5", "a;'-b", "a\t'@x", "'＝1", "a\r'=1", "well-made"]
    assert [row[1] for row in rows] == safe
    first = run("predict", "m.ref", new, "--keep", "=note", "--json").json["predictions"][0]
    assert first == {"row": 1, "=note": "=cmd()", "labels": ["=1+1", "@b"]}


@pytest.mark.thorough
def test_predictions_are_the_same_in_batches_and_in_a_new_process(run, train, monkeypatch):
    train("mtfl", *HARVESTS, "--lam", 1, "--unit-rows")
    command = [sys.executable, "-m", "reference", "predict", "m.ref", HARVESTS[0], "--json"]
    fresh = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    values = [row["prediction"] for row in fresh["predictions"]]
    data = ref.read_dataset(HARVESTS[0], targets="yield", task="farm")
    assert values == ref.load("m.ref").predict(data.X, data.tasks).tolist()
    monkeypatch.setattr(applying, "BATCH_ROWS", 7)
    assert run("predict", "m.ref", HARVESTS[0], "--out", "p.csv").out == ""
    written = np.loadtxt("p.csv", delimiter=",", skiprows=1, usecols=2, encoding="utf-8-sig")
    assert written == pytest.approx(values, rel=1e-12)


def test_an_unconverged_model_is_saved_and_exits_with_3(run):
    result = run("train", "mtfl", *HARVESTS, "--lam", 1, "--time-limit", 1e-9, "--out", "m.ref")
    assert result.code == 3
    assert "Not converged" in result.err
    assert ref.load("m.ref").certificate.gap > 1e-9


def test_solve_saves_its_solution_with_the_bounds_that_it_printed(run, reviews):
    words = "--lam", 0.1, "--refine", "--rigorous", "--tol", 1e-6, "--json", "--out", "s.ref"
    printed = run("solve", "wmtl", reviews, *words).json
    certificate = ref.load("s.ref").stage1.certificate
    assert (certificate.lower, certificate.upper) == (printed["lower"], printed["upper"])
    assert "reference train" in run("predict", "s.ref", reviews).err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train stl a.csv --out a.csv", "would replace the input"),
        ("solve stl a.csv --out a.csv", "would replace the input"),
        ("predict m.ref a.csv --out m.ref", "would replace the input"),
        ("train stl a.csv --out nowhere/m.ref", "folder does not exist"),
        ("train stl a.csv --out .", "not an ordinary file"),
        ("train stl a.csv --out new/", "not an ordinary file"),
        ("train stl . --targets y --out m.ref", "is a folder"),
        ("train mml blank.csv --out m.ref", "no row of blank.csv has a label"),
        ("train stl a.csv --out m.ref --folds 9", "too few rows"),
        ("train stl a.csv --out m.ref --test-fraction 1", "fraction below 1"),
        ("train stl a.csv --out m.ref --analyzer char", "need raw text"),
        ("train stl a.csv --out m.ref --weighting tfidf", "negative"),
        ("train wmtl a.csv --out m.ref", "not classes"),
        ("train stl a.csv --out m.ref --test-frac 0.5", "unrecognized arguments"),
        ("train mml a.csv --out m.ref", "no labels"),
        ("train mml short.csv --out m.ref", "no terms"),
        ("train mml short.csv --out m.ref --ngrams 3 2", "shorter first"),
        ("predict a.csv m.ref", "not a saved file"),
        ("predict m.ref short.csv", "names 'x', which is not in the file"),
        ("predict m.ref a.csv --rule fix", "for wmtl"),
        ("predict m.ref a.csv --keep id", "'id', which is not in the file"),
        ("predict m.ref other.csv", "task 'c' was not in training"),
        ("evaluate m.ref other.csv", "no targets"),
        ("evaluate m.ref words.csv", "targets are words"),
    ],
)
def test_bad_input_exits_with_2_and_changes_no_file(command, message, run, train):
    write("a.csv", "x,target,task", "0,1.5,a", "1,3,a", "-1,10,b", "1,20,b")
    write("short.csv", "text,labels", "a,p", "b,q")
    write("blank.csv", "text,labels", "aa,", "bb,")
    write("other.csv", "x,task", "1,c")
    write("words.csv", "x,target,task", "1,high,a")
    train("stl", "a.csv", "--lam", 1)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*command.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
