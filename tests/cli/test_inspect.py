"""`reference inspect` shows figures that can be worked out again from the model's predictions."""

import tracemalloc
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference.estimators import MultiTaskRegressor
from reference.solutions import MultiTaskSolution, WeightedSolution

TESTS = Path(__file__).parents[1]
TICKETS = TESTS.parent / "examples" / "tickets.csv", "--text", "message", "--labels", "topics"
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3)) * [1e4, 1, 1] + [5e4, 0, 0]
TASKS = np.repeat(["a", "b", "c"], 20)
y = np.repeat([1, 2, -1], 20) * (X @ [3e-4, 1, 0])


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def inspect(run):
    def inspect(saved, *options):
        if not isinstance(saved, str | Path):
            ref.save(saved, saved := "saved.ref")
        result = run("inspect", saved, "--json", *options)
        assert (result.code, result.err) == (0, "")
        return result.json

    return inspect


def listed(score, figure="weight"):
    return {entry["feature"]: entry[figure] for entry in score["strongest"]}


def write_table(header="income,age,noise", tasks=TASKS):
    rows = (f"{a},{b},{c},{v},{t}\n" for (a, b, c), v, t in zip(X, y, tasks, strict=True))
    Path("t.csv").write_text(f"{header},y,task\n" + "".join(rows), encoding="utf-8")
    return "t.csv", "--targets", "y", "--task", "task", "--lam", 1e-6, "--out", "m.ref"


@pytest.mark.parametrize("model", ["ridge --ridge 1", "mml --C 1"])
def test_the_words_of_each_label(run, inspect, model):
    run("train", *model.split(), "--json", *TICKETS, "--out", "m.ref")
    found, trained = inspect("m.ref", "--top", 5), ref.load("m.ref")
    assert [score["label"] for score in found["scores"]] == ["account", "billing", "delivery"]
    for l, word in enumerate(["password", "invoice", "parcel"]):
        words = listed(found["scores"][l])
        assert len(words) == 5
        assert words[word] == trained.estimator.coef_[l, trained.vocabulary.index(word)] > 0
    assert "\nbilling\n" in run("inspect", "m.ref").out


@pytest.mark.parametrize("flags", ["", "--standardize", "--standardize --bias --no-intercept"])
def test_columns_rank_by_effect_and_weights_are_in_the_units_of_the_file(run, inspect, flags):
    run("train", "stl", *write_table(), *flags.split())
    a, _, c = (found := inspect("m.ref", "--top", 2))["scores"]
    assert list(listed(a)) == ["income", "age"]
    assert listed(c) == pytest.approx({"income": -3e-4, "age": -1}, rel=1e-3)
    assert listed(a, "per_sd")["income"] == pytest.approx(3e-4 * X[:, 0].std(), rel=1e-3)
    assert (found["features"], "standardises" in found["notes"]["weights"]) == (3, bool(flags))
    signs = np.outer([1, 1, -1], [1, 1, -1])
    assert found["relations"]["correlations"] == pytest.approx(signs, abs=1e-5)


def test_the_rank_is_that_of_the_matrix_under_the_penalty(inspect):
    Z = RANDOM.normal(size=(60, 4))
    targets = np.repeat([1, 2, -1], 20) * Z[:, 0] + 3 * Z[:, 1]
    solution = ref.solve(ref.MultiTaskProblem.mtfl(Z, targets, TASKS, 10, shared=0.01))
    found = inspect(solution)
    assert (found["rank"]["value"], np.linalg.matrix_rank(solution.W, 1e-6)) == (1, 2)
    assert found["rank"]["singular_values"][0] == pytest.approx(
        np.linalg.norm(solution.W - solution.v, 2)
    )
    assert found["scores"][0]["role"] == "shared"
    assert listed(found["scores"][0])["x1"] == solution.v[1, 0]


def test_a_row_weight_counts_as_copies(inspect):
    counts, W = np.arange(60) % 3, RANDOM.normal(size=(3, 3))
    rows = np.repeat(np.arange(60), counts)
    weighed, copied = (
        inspect(MultiTaskSolution(problem, W / X.std(axis=0)[:, None]))
        for problem in (
            ref.MultiTaskProblem.stl(X, y, TASKS, 1, sample_weight=counts),
            ref.MultiTaskProblem.stl(sp.csr_array(X[rows]), y[rows], TASKS[rows], 1),
        )
    )
    expected = np.corrcoef((X[rows] / X.std(axis=0) @ W).T)
    for found in (weighed, copied):
        assert found["relations"]["correlations"] == pytest.approx(expected)
        assert "no certificate" in found["notes"]["fit"]
    first, second = (listed(found["scores"][0], "per_sd") for found in (weighed, copied))
    assert first == pytest.approx(second)


def test_gates_and_experts_have_their_own_columns(inspect):
    problem = ref.WeightedMultiTaskProblem(
        X, np.where(y > 0, "up", "down"), TASKS, 1, parents={"a": "ab", "b": "ab"}
    )
    W = np.tile(np.arange(1.0, 11) ** 2, (3, 1))
    found = inspect(WeightedSolution(problem, W))
    assert {score["name"]: listed(score)["x1"] for score in found["scores"]} == {
        "gate of a": 1,
        "gate of b": 4,
        "gate of c": 9,
        "gate of ab": 16,
        "expert of a: up against down": 36 - 25,
        "expert of b: up against down": 64 - 49,
        "expert of c: up against down": 100 - 81,
    }


def test_tasks_of_several_classes_are_compared_without_what_the_softmax_ignores(inspect):
    problem = ref.MultiTaskProblem.stl(X, np.arange(60) % 3, TASKS, 1, loss="multinomial")
    block = np.array([[0, 0, 0], [1, 2, 4], [3, 0, 1]])
    found = inspect(MultiTaskSolution(problem, np.hstack([block, block + 50, -block])))
    assert found["relations"]["correlations"][0] == pytest.approx([1, 1, -1])
    assert (found["scores"][5]["name"], listed(found["scores"][5])["x1"]) == ("b: 2", 54)


def test_no_weights_and_constant_columns_give_no_figures(run, inspect):
    problem = ref.MultiTaskProblem(np.column_stack([X, np.full(60, 0.1)]), y, TASKS, l1=1)
    W = np.zeros((4, 3))
    assert inspect(MultiTaskSolution(problem, W))["rank"]["value"] == 0
    W[3] = 7
    found = inspect(MultiTaskSolution(problem, W))
    assert [score["strongest"] for score in found["scores"]] == [[]] * 3
    assert found["relations"]["correlations"] == [[None] * 3] * 3
    assert "No feature has an effect" in run("inspect", "saved.ref").out


def test_a_kernel_has_related_tasks_but_no_weights(inspect):
    model = MultiTaskRegressor(kernel="rbf").fit(X[:, 1:], y, TASKS)
    found = inspect(model)
    assert (found["scores"], found["features"], found["inputs"]) == ([], None, "kernel")
    scores = [model.predict(X[:, 1:], [task] * 60) for task in "abc"]
    assert found["relations"]["correlations"] == pytest.approx(np.corrcoef(scores), abs=1e-6)


def test_the_task_column_of_a_data_frame_is_no_feature(inspect):
    frame = pytest.importorskip("pandas").DataFrame({"t": TASKS, "u": X[:, 1], "v": X[:, 2]})
    found = inspect(MultiTaskRegressor(task_column="t").fit(frame, X[:, 1]), "--top", 1)
    assert list(listed(found["scores"][0])) == ["u"]


@pytest.mark.parametrize(
    "path", sorted(TESTS.glob("saving/version*/*.ref")), ids=lambda path: path.stem
)
def test_every_saved_file_is_shown_or_refused(run, path):
    result = run("inspect", path)
    if path.stem.endswith("problem"):
        assert (result.code, "has learnt nothing" in result.err) == (2, True)
    else:
        assert (result.code, result.err, "Numerical rank" in result.out) == (0, "", True)


def test_memory_follows_the_width_and_not_its_square(inspect):
    d = 50_000
    wide = sp.csr_array((np.ones(6), (np.arange(6), [0, 1, 2, 3, 4, d - 1])), (6, d))
    solution = ref.solve(ref.FSpaceRidgeProblem(wide, np.eye(3)[[0, 0, 1, 1, 1, 2]]))
    inspect(solution)  # This loads the libraries.
    tracemalloc.start()
    found = inspect("saved.ref", "--top", 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(listed(found["scores"][2])) == [f"x{d - 1}"]
    assert peak < 1000 * d


@pytest.mark.thorough
def test_names_in_the_picture_stay_text(run):
    pytest.importorskip("matplotlib")
    tasks = np.repeat([r"$\frac$", "<b>&\x1b", "東京"], 20)
    run("train", "stl", *write_table("$a$ or $b$,age,noise", tasks))
    result = run("inspect", "m.ref", "--plot", "p.svg")
    assert (result.code, result.err, "\x1b" in result.out) == (0, "", False)
    texts = {node.text for node in ElementTree.parse("p.svg").iter()}
    assert {r"$\frac$", r"<b>&\x1b", "東京", "$a$ or $b$"} <= texts
    result = run("inspect", "m.ref", "--plot", "p.PNG")
    assert Path("p.PNG").read_bytes().startswith(b"\x89PNG")
    assert result.err.count("the font lacks some letters") == 1


def test_a_picture_that_cannot_be_made_is_refused_first(run, monkeypatch):
    pytest.importorskip("matplotlib")
    Path("model.png").write_text("a model")
    assert "would replace the input" in run("inspect", "model.png", "--plot", "model.png").err
    assert "ends in .png, .svg or .pdf" in run("inspect", "m.ref", "--plot", "p.txt").err
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    result = run("inspect", "m.ref", "--plot", "p.png")
    assert (result.code, "plot extra" in result.err) == (2, True)
