"""What `train` chooses, and what its options do."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reference as ref
from reference.training import splits

TABLES = Path(__file__).parent / "tables"
CELLS = TABLES / "cell_lines.csv", "--targets", *(f"drug{t}" for t in range(1, 7))
ASSAYS = TABLES / "assays.csv", "--targets", "assay1", "assay2", "assay3"
SHOPPERS = TABLES / "shoppers.csv", "--labels", "tools", "petfood", "gadgets"
POOR = "does not clearly beat the baseline"

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def write(name, X=None, **columns):
    features = {} if X is None else {f"x{j}": column for j, column in enumerate(np.transpose(X))}
    pd.DataFrame(features | columns).to_csv(name, index=False)
    return name


@pytest.mark.parametrize("weight", [(), ("--lam", 1)])
def test_a_column_for_each_task_does_not_leak_its_noise(weight, train, apply):
    model = "stl" if not weight else "mtfl"
    trained = train(model, *CELLS, "--test-fraction", 0.25, *weight)
    assert (trained["rows"], trained["held_out"]) == (180, 60)
    assert apply("evaluate", CELLS[0], "--no-pooled")["r2"] < 0.2
    assert (POOR in trained["err"]) == (not weight)


def test_nor_does_it_leak_in_the_folds(train):
    found = train("mtfl", *CELLS, "--lam", 1, 10)["search"]
    assert found["score"] > 0.9 * found["baseline"]


def test_rows_counts_the_rows_of_the_file(train):
    trained = train("stl", *CELLS, "--rows", 30, "--lam", 1)
    assert (trained["rows"], trained["held_out"]) == (180, 60)
    assert len(ref.load("m.ref").estimator.tasks_) == 6


def test_copies_of_a_document_stay_on_one_side(train, apply, random):
    texts = [f"word{i} Term{i}" for i in range(60)]
    labels = np.tile(random.choice(list("abcd"), 60), 3)
    data = write("a.csv", text=texts + [t.upper() for t in texts] + texts, labels=labels)
    trained = train("ridge", data, "--test-fraction", 0.25)
    assert trained["held_out"] == 45
    assert max(trained["search"]["score"], apply("evaluate", data)["mean_f"]) < 0.6
    assert POOR in trained["err"]
    # Rows past --rows are not held out if training has a copy of them.
    assert train("ridge", data, "--rows", 50, "--ridge", 1)["held_out"] == 30
    assert apply("evaluate", data)["rows"] == 30


def test_a_group_stays_on_one_side_and_is_no_feature(train, apply, random):
    group = np.repeat(np.arange(20), 4)
    X = random.normal(size=(20, 30))[group] + random.normal(0, 0.01, (80, 30))
    data = write("a.csv", X, target=random.normal(size=20)[group], patient=group)
    trained = train("stl", data, "--group", "patient", "--test-fraction", 0.25)
    assert (trained["features"], trained["held_out"]) == (30, 20)
    assert trained["search"]["score"] > 0.5 * trained["search"]["baseline"]
    assert set(np.bincount(group[ref.load("m.ref").source.rows])) == {0, 4}
    assert apply("evaluate", data)["r2"] < 0.5


def test_rows_that_a_stored_split_let_leak_are_not_scored_as_held_out(apply):
    """The file's split parted the three targets of a row: it left out 171, not all whole rows."""
    rows = ref.read_dataset(ASSAYS[0], targets=ASSAYS[2:]).rows
    trained = rows[ref.load(shutil.copy(TABLES / "assays-version1.ref", "m.ref")).source.rows]
    pd.read_csv(ASSAYS[0])[::-1].to_csv("reversed.csv", index=False)
    for data in (ASSAYS[0], "reversed.csv"):
        assert apply("evaluate", data, "--no-pooled")["rows"] == (~np.isin(rows, trained)).sum()


@pytest.mark.parametrize("model", ["ridge", "mml"])
def test_a_column_of_incomes_does_not_drown_the_others(model, train, apply):
    assert train(model, *SHOPPERS)["preparation"]["standardize"]
    assert apply("evaluate", TABLES / "shoppers_test.csv")["mean_f"] > 0.85


def test_rare_classes_get_a_bias(train, apply):
    trained = train("mtfl", *ASSAYS, "--test-fraction", 0.3)
    assert (trained["preparation"]["bias"], trained["err"]) == (True, "")
    assert apply("evaluate", ASSAYS[0], "--no-pooled")["error_rate"] < 0.05


def test_a_task_that_lacks_a_class_can_have_a_bias(train, apply):
    data = write("a.csv", x=[1, 2, 3, 4] * 2, target=[0, 0, 1, 1] + [0] * 4, task=list("aaaabbbb"))
    train("stl", data, "--bias", "--lam", 0.01)
    assert apply("predict", data)["prediction"].tolist() == [0, 0, 1, 1, 0, 0, 0, 0]


def test_the_flags_that_are_printed_fit_the_chosen_model(run, train):
    shown = run("train", "stl", *ASSAYS, "--out", "chosen.ref").out
    assert "holds the training data" in shown
    flags = shown.split("Chosen: ")[1].splitlines()[0].split()
    forced = train("stl", *ASSAYS, *flags)
    assert forced["search"] is None
    assert forced["upper"] == ref.load("chosen.ref").certificate.upper


def test_flags_force_their_choices_and_one_weight_fits_the_plain_model(train):
    trials = train("stl", *ASSAYS, "--no-bias", "--standardize", "--no-shared")["search"]["trials"]
    assert {(t["bias"], t["standardize"], t["shared"]) for t in trials} == {(False, True, None)}
    data = ref.read_dataset(ASSAYS[0], targets=ASSAYS[2:])
    plain = ref.solve(ref.MultiTaskProblem.stl(data.X, data.y, data.tasks, 2, loss="logistic"))
    assert train("stl", *ASSAYS, "--lam", 2)["upper"] == pytest.approx(plain.certificate.upper)


def test_each_fold_is_standardised_by_its_own_rows(train, random):
    X = random.lognormal(0, 2, (30, 3))
    y = np.log(X).sum(axis=1)
    found = train("stl", write("a.csv", X, target=y), "--standardize", "--lam", 3, 30)["search"]
    folds = list(splits.folds(np.zeros(30, int), 3, 0))
    for lam, score in zip(found["values"], found["scores"], strict=True):
        z = cross_val_predict(make_pipeline(StandardScaler(), Ridge(lam)), X, y, cv=folds)
        assert score == pytest.approx(np.sqrt(np.mean((y - z) ** 2)), rel=1e-3)


def test_a_grid_is_widened_past_its_best_value(train, random):
    X = random.normal(size=(60, 2)) * [1, 1e-3]
    data = write("a.csv", X, target=1e3 * X[:, 1] + random.normal(0, 0.3, 60))
    trained = train("stl", data, "--no-standardize")
    assert trained["search"]["best"] < 1e-5  # The usual values end at 1e-4.
    assert trained["search"]["score"] == pytest.approx(0.3, abs=0.03)
    assert trained["err"] == ""


@pytest.fixture
def alike(random):
    """Twelve small tasks with the same weights."""
    X = random.normal(size=(72, 4))
    y = X @ [1, 2, 3, 4] + random.normal(0, 0.1, 72)
    return write("alike.csv", X, target=y, task=np.arange(72) % 12)


def test_shared_weights_are_chosen_and_predict_for_a_new_task(run, train, alike):
    assert train("stl", alike)["parameters"]["shared"]
    new = write("new.csv", np.ones((2, 4)), target=[10, 10], task=["new", "3"])
    result = run("predict", "m.ref", new, "--json")
    assert [row["prediction"] for row in result.json["predictions"]] == pytest.approx(
        [10] * 2, 0.02
    )
    assert "'new' was not in training" in result.err
    assert run("evaluate", "m.ref", new, "--json", "--no-pooled").json["rmse"] < 0.2


def test_under_shared_weights_whole_tasks_can_be_held_out(run, train, apply, alike):
    words = "stl", alike, "--task", "task", "--group", "task", "--test-fraction", 0.25, "--lam", 100
    words += "--targets", "target"
    assert "must stay in training" in run("train", *words, "--out", "m.ref").err
    train(*words, "--shared")
    assert len(ref.load("m.ref").estimator.tasks_) == 9
    assert apply("evaluate", alike, "--no-pooled")["r2"] > 0.99


def test_the_pooled_model_ignores_the_tasks(train, apply, alike):
    train("stl", alike, "--lam", 1, "--test-fraction", 0.5)
    result = apply("evaluate", alike)
    assert result["pooled"]["rmse"] < 0.15 < 1 < result["rmse"] < result["baseline"]["rmse"]


@pytest.mark.parametrize("model", ["stl", "stl --loss hinge", "stl --loss multinomial", "wmtl"])
def test_the_scores_that_predict_writes_give_its_classes_and_the_auc(model, train, apply, random):
    X = random.normal(size=(40, 2))
    y = np.where(X[:, 0] + random.normal(size=40) > 0, "yes", "no")
    data = write("a.csv", X, target=y, task=np.arange(40) % 2)
    train(*model.split(), data, "--lam", 1)
    written, kind = (
        apply("predict", data, "--scores"),
        "score" if "hinge" in model else "probability",
    )
    no, yes = written[f"{kind} no"], written[f"{kind} yes"]
    assert (no + yes).tolist() == pytest.approx([float(kind == "probability")] * 40)
    assert ((yes > no) == (written["prediction"] == "yes")).all()
    parts = [slice(None)] if model == "wmtl" else [slice(t, None, 2) for t in range(2)]
    expected = np.mean([roc_auc_score(y[rows], yes[rows]) for rows in parts])
    assert apply("evaluate", data, "--no-pooled")["auc"] == pytest.approx(expected)


def test_label_scores_are_positive_for_the_predicted_labels(train, apply):
    train("ridge", *SHOPPERS, "--ridge", 10, "--standardize", "--bias")
    written = apply("predict", SHOPPERS[0], "--scores")
    for label in SHOPPERS[2:]:
        assert (written[f"score {label}"] > 0).tolist() == [label in A for A in written["labels"]]


def test_rows_without_tasks_get_probabilities_for_each(train, apply):
    train("stl", *ASSAYS, "--lam", 1)
    written = apply("predict", ASSAYS[0], "--probabilities")
    X = pd.read_csv(ASSAYS[0]).drop(columns=list(ASSAYS[2:])).to_numpy()
    expected = ref.load("m.ref").scores(X, ["assay2"] * len(X))[:, 1]
    assert written["probability assay2: 1"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("flags", "kernel"),
    [
        ("rbf --gamma 0.5", {"kernel": "rbf", "gamma": 0.5}),
        ("poly --gamma 2 --degree 2 --coef0 3", {"kernel": "poly", "gamma": 2, "degree": 2}),
    ],
)
def test_a_kernel_predicts_as_kernel_ridge_does(flags, kernel, run, apply, random):
    X, y, new = random.normal(size=(20, 2)), random.normal(size=20), random.normal(size=(5, 2))
    words = write("a.csv", X, target=y), "--lam", 0.3, "--no-intercept", "--kernel", *flags.split()
    assert "do not cover the rounding" in run("train", "stl", *words, "--out", "m.ref").out
    expected = KernelRidge(alpha=0.3, coef0=3, **kernel).fit(X, y).predict(new)
    assert apply("predict", write("b.csv", new))["prediction"].tolist() == pytest.approx(expected)


def test_a_precomputed_kernel_is_split_by_rows_and_columns_as_its_own_rbf_is(train, apply, random):
    X = random.normal(size=(45, 2))
    y, words = np.sin(2 * X[:, 0]), ("--test-fraction", 0.2, "--lam", 0.1, 1, "--kernel")
    own = train("stl", write("a.csv", X, target=y), *words, "rbf", "--gamma", 1)
    expected = apply("evaluate", "a.csv")["rmse"]
    given = train("stl", write("k.csv", rbf_kernel(X, gamma=1), target=y), *words, "precomputed")
    assert given["search"]["scores"] == pytest.approx(own["search"]["scores"], rel=1e-3)
    assert apply("evaluate", "k.csv")["rmse"] == pytest.approx(expected, rel=1e-4)


def test_gamma_is_validated_even_for_one_weight(train, random):
    x = random.uniform(-1, 1, 90)
    data = write("a.csv", x=x, target=np.sin(9 * x))
    found = train("stl", data, "--kernel", "rbf", "--lam", 0.1)["search"]
    assert found["chosen"]["gamma"] >= 10
    assert found["score"] < 0.2 * found["baseline"]


def test_a_search_passes_over_penalties_that_are_lost_in_the_kernels_rounding(run, train, random):
    x = random.uniform(-1, 1, 60)
    words = write("a.csv", x=x, target=np.sin(3 * x)), "--kernel", "rbf", "--gamma", 1, "--lam"
    assert train("stl", *words, 1e-10, 1e-3, 1)["search"]["values"] == [1, 1e-3]
    assert "lost in the rounding" in run("train", "stl", *words, 1e-10, 1e-11, "--out", "m").err


@pytest.mark.parametrize("model", ["l21", "l1"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_sparse_penalty_is_searched_in_the_targets_units(model, unit, train, random):
    X = random.normal(size=(60, 20))
    y = unit * (X[:, 0] + random.normal(0, 0.3, 60))
    found = train(model, write("a.csv", X, target=y))["search"]
    assert found["score"] < 0.5 * found["baseline"]
    assert min(found["values"]) < found["best"] == unit < max(found["values"])
    zeros = Lasso(found["best"] / 120, tol=1e-10).fit(X, y).coef_ == 0
    assert zeros.any()
    assert (ref.load("m.ref").estimator.coef_[0] == 0).tolist() == zeros.tolist()


@pytest.mark.parametrize("model", ["ridge --ridge", "mml --C", "mtfl --lam", "wmtl --lam"])
def test_a_row_weight_counts_as_copies(model, train, apply, random):
    X, c = random.normal(size=(20, 2)), random.integers(0, 4, 20)
    name, flag = model.split()
    answers = "labels" if name in ("ridge", "mml") else "target"
    y, rows = np.where(X[:, 0] + random.normal(size=20) > 0, "p", "q"), np.repeat(range(20), c)
    results, words = [], (flag, 1, "--standardize", "--bias")
    for data, weights in (
        (write("a.csv", X, **{answers: y}, c=c), ("--weights", "c")),
        (write("b.csv", X[rows], **{answers: y[rows]}), ()),
    ):
        upper, scored = train(name, data, *words, *weights)["upper"], apply("evaluate", data)
        figure = "mean_f" if answers == "labels" else "error_rate"
        results.append([upper, scored[figure], scored["baseline"][figure]])
    assert results[0] == pytest.approx(results[1], rel=1e-7)


def test_the_search_follows_the_size_of_the_row_weights(train, random):
    X = random.normal(size=(30, 10))
    y = X[:, 0] + random.normal(size=30)
    small, large = (
        train("stl", write("a.csv", X, target=y, c=[c] * 30), "--weights", "c")["search"]
        for c in (1, 1e9)
    )
    assert (large["best"], large["score"]) == pytest.approx((1e9 * small["best"], small["score"]))


@pytest.mark.parametrize(("word", "peer"), [("balanced", "balanced"), ("1=4", {0: 1, 1: 4})])
def test_class_weights_are_those_of_logistic_regression(word, peer, train, apply, random):
    X = random.normal(size=(40, 2))
    y = (X[:, 0] + random.normal(size=40) > 1).astype(int)
    data = write("a.csv", X, target=y)
    train("stl", data, "--lam", 0.5, "--intercept", "--class-weight", word)
    expected = LogisticRegression(class_weight=peer, tol=1e-9).fit(X, y).predict_proba(X)[:, 1]
    found = apply("predict", data, "--probabilities")["probability 1"]
    assert found.tolist() == pytest.approx(expected, abs=1e-4)


def test_a_tree_is_searched_and_fix_at_an_inner_node_votes_below_it(train, apply, random):
    leaf, x = np.arange(60) % 3, random.normal(size=60)
    coarse, fine = np.array(["books", "books", "dvd"])[leaf], np.array(["sf", "crime", "sf"])[leaf]
    y = np.where(x * np.array([1, 1, -1])[leaf] > 0, "good", "bad")
    data = write("a.csv", x=x, target=y, shop=coarse, genre=fine)
    words = "--rule", "fix", "--test-fraction", 0.2, "--lam", 0.01, 1, "--tol", 1e-6
    train("wmtl", data, "--targets", "target", "--task", "shop", "genre", *words)
    assert apply("evaluate", data, "--no-pooled")["error_rate"] == 0
    new = write("b.csv", x=[2, 2, 2], shop=["books", "dvd", "books"], genre=["", "", "sf"])
    for columns in ((), ("--task", "shop")):
        assert apply("predict", new, *columns)["prediction"].tolist() == ["good", "bad", "good"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stl --gamma 1", "--gamma needs --kernel rbf or poly"),
        ("stl --kernel rbf --degree 2", "--degree needs --kernel poly"),
        ("stl --kernel rbf --bias", "--bias does not suit --kernel rbf"),
        ("stl --kernel precomputed", "a column for each row"),
        ("stl --kernel poly --coef0 -1", "coef0"),
        ("l21 --kernel rbf", "selects features"),
        ("stl --bias --intercept", "give one of them"),
        ("stl --class-weight 2=3", "the classes are '0', '1'"),
        ("stl --class-weight heavy", "pairs such as"),
        ("stl --class-weight 1=-3", "class_weight"),
        ("stl --class-weight balanced --loss squared", "needs classes"),
    ],
)
def test_choices_that_do_not_fit_are_refused(command, message, run):
    name, *flags = command.split()
    result = run("train", name, *ASSAYS, *flags, "--out", "m.ref")
    assert result.code == 2
    assert message in result.err


def test_a_model_without_probabilities_writes_none(run, train, alike):
    train("ridge", *SHOPPERS, "--ridge", 1)
    assert "use --scores" in run("predict", "m.ref", SHOPPERS[0], "--probabilities").err
    train("stl", alike, "--lam", 1)
    assert "predicts numbers" in run("predict", "m.ref", alike, "--scores").err


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "flags", "least"),
    [
        ("yeast", "", 0.64),
        ("emotions", "--kernel rbf", 0.68),
        ("scene", "--kernel rbf", 0.76),
        ("yeast", "--kernel rbf", 0.67),
    ],
)
def test_ridge_reaches_its_figures_on_public_data(name, flags, least, shared, train, apply):
    folder = shared / "data" / "mulan" / name
    (training,), (test,) = (folder.glob(f"{name}-{part}.*") for part in ("train", "test"))
    labels = "--label-file", folder / f"{name}.xml"
    train("ridge", training, *labels, *flags.split())
    assert apply("evaluate", test, *labels)["mean_f"] >= least


@pytest.mark.thorough
def test_landmine_is_no_worse_than_guessing(shared, train, apply):
    data = shared / "data" / "landmine" / "LandmineData.mat"
    train("stl", data, "--test-fraction", 0.3)
    result = apply("evaluate", data, "--no-pooled")
    assert result["error_rate"] <= result["baseline"]["error_rate"]


@pytest.mark.parametrize("flags", ["", "--lam 1 --gamma 1"])
def test_too_many_rows_for_a_kernel_are_refused_before_a_fold_is_factored(
    flags, run, random, monkeypatch
):
    monkeypatch.setattr("reference.estimators.kernels._projection", None)
    x, y = random.normal(size=(2, 5001))
    words = write("a.csv", x=x, target=y), "--kernel", "rbf", *flags.split()
    result = run("train", "stl", *words, "--out", "m.npz")
    assert (result.code, "5,001 rows, above the limit" in result.err) == (2, True)
