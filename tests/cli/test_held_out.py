"""A held-out score is held out, however the rows are ordered, repeated, pooled or weighed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import explained_variance_score, r2_score
from sklearn.metrics.pairwise import rbf_kernel

import reference as ref

pytestmark = pytest.mark.usefixtures("in_a_scratch_folder")


def frame(X, **columns):
    return pd.DataFrame(X).add_prefix("x").assign(**columns)


def saved(table, name="a.csv", **options):
    table.to_csv(name, index=False, **options)
    return name


def coins(random, n):
    return random.choice(["no", "yes"], n)


def noise(kind, random):
    """Return a table whose answers are pure noise, and a model that can learn them by heart."""
    X, y, words = random.normal(size=(80, 60)), coins(random, 80), [f"w{i} t{i}" for i in range(80)]
    levels = np.eye(20)[np.arange(80) % 20]
    return {
        "columns": (frame(X, target=y), "stl --lam 0.01 --standardize --bias"),
        "unit rows": (frame(X, labels=y), "ridge --ridge 0.01 --unit-rows"),
        "weights": (frame(X, target=y, c=np.arange(80) % 4), "stl --lam 1 --weights c"),
        "tasks": (frame(X, p=X[:, 0] ** 2, q=X[:, 1] ** 2), "mtfl --lam 1 --targets p q"),
        "texts": (pd.DataFrame({"text": words, "labels": y}), "ridge --ridge 0.1"),
        "one column": (frame(X[:, :1], target=y), "stl --lam 0.01 --kernel rbf --gamma 1000"),
        "precomputed": (frame(rbf_kernel(X), target=y), "stl --lam 0.1 --kernel precomputed"),
        "categories": (frame(levels, target=y), "stl --lam 0.1"),
        "two categories": (frame(levels[:, :1], target=y), "stl --lam 0.1"),
        "categories and amounts": (frame(levels, target=X[:, 0]), "stl --lam 0.1"),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        *("columns", "unit rows", "weights", "tasks", "texts", "one column", "precomputed"),
        *("categories", "two categories", "categories and amounts"),
    ],
)
def test_the_training_file_scores_the_same_shuffled_or_less_a_row(kind, train, apply, random):
    table, line = noise(kind, random)
    model, *flags = line.split()
    held_out = train(model, saved(table), *flags, "--test-fraction", 0.25)["held_out"]
    expected = apply("evaluate", "a.csv", "--no-pooled")
    assert (expected["scope"], expected["rows"]) == ("held-out", held_out)
    figure = next(name for name in ("mean_f", "error_rate", "rmse") if name in expected)
    assert expected["trained"][figure] != expected[figure]
    first = ref.load("m.ref").source.rows[0] // (2 if kind == "tasks" else 1)
    for other in (table, table.drop(index=first)):
        other = saved(other.sample(frac=1, random_state=0), "b.csv", float_format="%.15g")
        found = apply("evaluate", other, "--no-pooled")
        assert (found["scope"], found["rows"]) == ("held-out", held_out)
        assert found[figure] == pytest.approx(expected[figure])


def test_training_rows_among_new_ones_are_scored_apart(run, train, apply, random):
    old, new = (frame(random.normal(size=(40, 60)), target=coins(random, 40)) for _ in range(2))
    train("stl", saved(old), "--lam", 0.01)
    alone = apply("evaluate", saved(new, "new.csv"))
    assert (alone["scope"], alone["trained"]) == ("other", None)
    found = apply("evaluate", saved(pd.concat([old[:7], new, old[:7]]), "both.csv"))
    assert (found["rows"], found["error_rate"]) == (40, alone["error_rate"])
    assert (found["trained"]["rows"], found["trained"]["error_rate"]) == (14, 0)
    assert "the 14 rows that training saw" in run("evaluate", "m.ref", "both.csv").out
    every = run("evaluate", "m.ref", "both.csv", "--all-rows", "--json")
    assert (every.json["rows"], every.json["scope"]) == (54, "training")
    assert "trained on 14 of these 54 rows" in every.err


@pytest.mark.parametrize("levels", [(2, 2), (60, 2), (12, 7, 2)])
def test_new_rows_that_repeat_old_features_by_chance_are_all_scored(levels, train, apply, random):
    old, new = (frame(random.integers(0, levels, (n, len(levels)))) for n in (400, 150))
    train("stl", saved(old.assign(target=coins(random, 400))), "--lam", 1)
    found = apply("evaluate", saved(new.assign(target=coins(random, 150)), "b.csv"))
    assert (found["scope"], found["rows"]) == ("other", 150)


@pytest.mark.parametrize("levels", [(2, 2), (5, 4, 3)])
def test_a_stretch_of_categorical_training_rows_is_found(levels, train, apply, random):
    old, new = (
        frame(random.integers(0, levels, (n, len(levels))), target=coins(random, n))
        for n in (600, 300)
    )
    train("stl", saved(old), "--lam", 1, "--test-fraction", 0.25)
    trained = np.isin(np.arange(600), ref.load("m.ref").source.rows)
    for table, count in [
        (old[:200], trained[:200].sum()),
        (pd.concat([old, new]), trained.sum()),
        (pd.concat([new[:99], old[400:500], new[99:]]), trained[400:500].sum()),
    ]:
        found = apply("evaluate", saved(table, "b.csv"))["trained"]["rows"]
        assert count <= found <= count + 3  # The rows beside it may match by chance.


def test_a_few_shuffled_rows_of_a_few_categories_could_be_new_and_count_so(train, apply, random):
    old, new = (frame(random.integers(0, 2, (n, 1)), target=coins(random, n)) for n in (400, 20))
    # The new sample can be spelt out, row for row, from distinct training rows.
    drawn = [old[(old == row).all(axis=1)].iloc[[i]] for i, row in new.iterrows()]
    assert pd.concat(drawn).to_csv(index=False) == new.to_csv(index=False)
    train("stl", saved(old), "--lam", 1)
    assert apply("evaluate", saved(new, "b.csv"))["scope"] == "other"


def test_a_shuffled_part_of_categorical_training_rows_is_found(train, apply, random):
    old = frame(random.integers(0, (5, 4, 3), (1200, 3)), target=coins(random, 1200))
    train("stl", saved(old), "--lam", 1)
    found = apply("evaluate", saved(old.sample(800, random_state=0), "b.csv"))
    assert (found["scope"], found["rows"]) == ("training", 800)


@pytest.mark.parametrize("order", [[], ["x0", "x1"], ["target", "x0", "x1"]])
def test_a_repeated_design_is_no_copy_however_it_is_sorted(order, train, apply, random):
    design = np.c_[np.arange(600) % 4, np.arange(600) // 4 % 5]
    old, new = (frame(design, target=coins(random, 600)).sort_values(order) for _ in range(2))
    train("stl", saved(old), "--lam", 1)
    new.loc[0, "x0"] = 1  # Or else its features are those of the training file itself.
    assert apply("evaluate", saved(new, "b.csv"))["scope"] == "other"


def test_marks_that_repeat_by_chance_hide_no_part_of_the_training_file(train, apply, random):
    old, new = (
        frame(random.integers(0, (20, 3), (n, 2)), target=random.integers(0, 200, n))
        for n in (900, 600)
    )
    train("stl", saved(old), "--lam", 1)
    assert apply("evaluate", saved(new, "b.csv"))["rows"] == 600
    found = apply("evaluate", saved(pd.concat([old[:300], new[:100]]), "b.csv"))
    assert 300 <= found["trained"]["rows"] < 320


def test_a_text_with_a_new_term_is_no_copy(train, apply):
    train("ridge", saved(pd.DataFrame({"text": ["aa", "bb"], "labels": ["p", "q"]})), "--ridge", 1)
    new = pd.DataFrame({"text": ["AA!", "aa cc", "bb dd"], "labels": "p"})
    assert apply("evaluate", saved(new, "b.csv"))["rows"] == 2


@pytest.mark.parametrize(
    ("distinct", "times", "binary"), [(40, 11, False), (9, 30, False), (40, 50, True)]
)
def test_copies_stay_on_one_side_however_many(distinct, times, binary, train, apply, random):
    X, y = random.normal(size=(distinct, 60)), np.resize(["no", "yes"], distinct)
    table = pd.concat([frame(1 * (X > 0) if binary else X, target=y)] * times)
    trained = train("stl", saved(table), "--lam", 0.1, 1, "--test-fraction", 0.25)
    rows = ref.load("m.ref").source.rows
    assert set(np.bincount(rows % distinct)) == {0, times}
    assert trained["search"]["score"] > 0.25
    assert apply("evaluate", "a.csv")["rows"] == len(table) - len(rows)


def test_a_category_is_learnt_from_its_repeats(train, apply, random):
    month = np.arange(240) % 12
    table = frame(np.eye(12)[month], target=coins(random, 12)[month])
    train("stl", saved(table), "--lam", 0.1, "--test-fraction", 0.25)
    assert apply("evaluate", "a.csv")["error_rate"] == 0


def test_r2_is_that_of_scikit_learn_and_owes_nothing_to_the_tasks_means(train, apply, random):
    old, new = (
        frame(random.normal(size=(50, 3)), p=random.normal(size=50), q=random.normal(mean, size=50))
        for mean in (100, 101)
    )
    train("mtfl", saved(old), "--targets", "p", "q", "--lam", 1)
    found = apply("evaluate", saved(new, "b.csv"))
    arrays = new[["p", "q"]], apply("predict", "b.csv")[["prediction p", "prediction q"]]
    assert found["r2"] == pytest.approx(r2_score(*arrays))
    assert found["explained_variance"] == pytest.approx(explained_variance_score(*arrays))
    assert max(found["r2"], found["baseline"]["r2"], found["pooled"]["r2"]) < 0


def test_auc_owes_nothing_to_the_tasks_rates(train, apply, random):
    task = np.arange(600) % 2
    y = 1 * (random.random(600) < 0.1 + 0.8 * task)
    table = frame(random.normal(size=(600, 2)), target=y, task=task)
    train("stl", saved(table), "--lam", 1, "--intercept", "--test-fraction", 0.5)
    found = apply("evaluate", "a.csv", "--no-pooled")
    assert (found["auc"], found["baseline"]["auc"]) == (pytest.approx(0.5, abs=0.15), 0.5)


@pytest.mark.parametrize(
    "line",
    ["stl --kernel poly --lam 1", "stl --no-shared", "ridge --top-labels 3", "wmtl --lam 0.1 1"],
)
def test_a_row_of_weight_0_changes_nothing(line, train, apply, random):
    model, *flags = line.split()
    X = random.normal(size=(40, 3))
    table, extra = frame(X, c=1), frame([[1000] * 3] * 30, c=0)
    if model == "ridge":
        texts = [f"w{i % 4} t{i}" for i in range(40)]
        table = pd.DataFrame({"text": texts, "labels": np.resize(list("pqprs"), 40), "c": 1})
        extra = pd.DataFrame({"text": ["w1 unheard"] * 30, "labels": "z", "c": 0})
    else:
        y = X[:, 0] * X[:, 1] if model == "stl" else np.sign(X[:, 0])
        table, extra = table.assign(target=y, task="a"), extra.assign(target=1e6, task="b")
    results = []
    for rows in (table, pd.concat([extra[:9], table, extra[9:]])):
        trained = train(model, saved(rows), *flags, "--weights", "c", "--test-fraction", 0.25)
        scored = apply("evaluate", "a.csv")
        results.append([trained[name] for name in ("upper", "search", "held_out", "features")])
        results[-1].append(scored)
    assert results[0] == results[1]


@pytest.mark.parametrize(
    "y", [load_iris().target, np.arange(150) % 26 + 1, np.resize([-1, 0, 1], 150)]
)
def test_a_few_whole_numbers_need_a_loss(y, run, train, apply):
    data = saved(frame(load_iris().data, target=y))
    result = run("train", "stl", data, "--out", "m.ref")
    assert (result.code, "give --loss logistic" in result.err) == (2, True)
    train("stl", data, "--loss", "logistic", "--lam", 1)
    assert set(apply("predict", data)["prediction"]) <= set(y)


@pytest.mark.parametrize("name", ["id", "Patient ID", "X"])
def test_ids_in_a_file_sorted_by_class_are_no_feature_unless_named(name, train, apply, random):
    table = frame(random.normal(size=(200, 3)), target=np.repeat(["no", "yes"], 100))
    table.insert(0, name, range(1, 201))
    words = "stl", saved(table), "--lam", 1, "--intercept", "--test-fraction", 0.3
    assert train(*words)["features"] == 3
    assert apply("evaluate", "a.csv")["error_rate"] > 0.3
    assert train(*words, "--ignore", "x0")["features"] == 2
    assert train(*words, "--features", name, "x0")["features"] == 2
    assert apply("evaluate", "a.csv")["error_rate"] < 0.1
