"""Roles, missing values, categories and the guards against leaks are the same in every format."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference.io.reading import read_for_model

FILES = Path(__file__).with_name("files")
NOISE = np.random.default_rng(0).normal(size=30).round(2).tolist()
SORTED = [0] * 15 + [1] * 15


@pytest.fixture(params=["csv", "jsonl", "arff", "sparse.arff"])
def saved(request, write):
    """Write columns of numbers, text and None in each format."""

    def saved(columns):
        rows = list(zip(*columns.values(), strict=True))
        if request.param == "csv":
            lines = [",".join("" if x is None else str(x) for x in row) for row in [columns, *rows]]
        elif request.param == "jsonl":
            lines = [json.dumps(dict(zip(columns, row, strict=True))) for row in rows]
        else:
            kinds = ["string" if isinstance(x, str) else "real" for x in rows[0]]
            lines = [f"@attribute {n!r} {k}" for n, k in zip(columns, kinds, strict=True)]
            lines.append("@data")
            for row in rows:
                words = ["?" if x is None else repr(x) for x in row]
                pairs = ",".join(f"{j} {word}" for j, word in enumerate(words) if word != "0")
                lines.append(f"{{{pairs}}}" if "sparse" in request.param else ",".join(words))
        return write(f"t.{request.param}", "\n".join(lines))

    return saved


def dense(X):
    return sp.csr_array(X).toarray().tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", range(100, 400, 10)),
        ("PatientID", [k // 2 for k in range(30)]),
        ("Sample_ID", [f"s{k}" for k in range(30)]),
        ("X", range(1, 60, 2)),
        ("X.1", range(1, 60, 2)),
        ("...1", range(1, 60, 2)),
        ("specimen", range(501, 531)),
        ("rank", range(30, 0, -1)),
        ("Sample No", [k for k in range(1001, 1041) if k % 4]),
        ("case", [k for k in range(40, 0, -1) if k % 4]),
    ],
)
def test_a_column_that_identifies_rows_is_left_out(saved, name, values):
    with pytest.warns(UserWarning, match=f"'{name}' .* left out.*--features"):
        data = ref.read_dataset(saved({name: values, "u": NOISE, "y": SORTED}), targets="y")
    assert (data.feature_names, dense(data.X)) == (["u"], [[u] for u in NOISE])


@pytest.mark.filterwarnings("error")
def test_an_id_is_a_feature_if_the_user_or_the_model_names_it(saved):
    path = saved({"id": range(30), "u": NOISE, "v": NOISE, "y": SORTED})
    assert ref.read_dataset(path, targets="y", features=["u", "id"]).feature_names == ["u", "id"]
    assert dense(read_for_model(path, feature_names=["id"]).X) == [[k] for k in range(30)]


@pytest.mark.filterwarnings("error")
def test_a_count_of_the_rows_stays_where_they_are_not_sorted_by_class(saved):
    for y in NOISE, [0, 1] * 15:
        path = saved({"day": range(30), "u": NOISE, "y": y})
        assert ref.read_dataset(path, targets="y").feature_names == ["day", "u"]


@pytest.mark.filterwarnings("error")
def test_a_measurement_that_the_rows_are_sorted_by_stays(saved):
    for size in lambda k: k * 3 // 4, lambda k: k / 2:
        path = saved({"size": list(map(size, range(30))), "u": NOISE, "y": SORTED})
        assert ref.read_dataset(path, targets="y").feature_names == ["size", "u"]


@pytest.mark.parametrize("sign", [1, -1])
def test_whole_numbers_with_wide_gaps_that_sort_the_classes_need_a_role(saved, sign):
    path = saved({"ref": [sign * k**3 for k in range(30)], "u": NOISE, "y": SORTED})
    with pytest.raises(ref.InputError, match=r"'ref' is a measurement, or counts.*--ignore"):
        ref.read_dataset(path, targets="y")
    assert ref.read_dataset(path, targets="y", ignore="ref").feature_names == ["u"]
    assert ref.read_dataset(path, targets="y", features=["ref"]).feature_names == ["ref"]


def test_a_count_is_left_out_of_a_file_that_was_shuffled_afterwards(saved):
    order = np.random.default_rng(0).permutation(30).tolist()
    path = saved({"ref": order, "u": NOISE, "y": [SORTED[k] for k in order]})
    with pytest.warns(UserWarning, match="'ref' counts the rows"):
        assert ref.read_dataset(path, targets="y").feature_names == ["u"]


def test_rs_row_numbers_are_left_out_of_arff():
    with pytest.warns(UserWarning, match="'X' identifies rows"):
        data = ref.read_dataset(FILES / "arff_row_numbers.arff", targets="y")
    assert data.feature_names == ["x1", "x2"]


def test_row_numbers_without_a_name_are_refused(tmp_path, read):
    np.savez(tmp_path / "t.npz", X=np.c_[NOISE, range(30)], y=SORTED)
    with pytest.raises(ref.InputError, match="feature 2 counts the rows"):
        ref.read_dataset(tmp_path / "t.npz")
    with pytest.raises(ref.InputError, match="feature 1 counts the rows"):
        read("t.svm", "".join(f"{SORTED[i]} 1:{i} 2:{NOISE[i]}\n" for i in range(30)))


@pytest.mark.parametrize("given", [{}, {"task": "task"}, {"targets": "target"}])
def test_a_usual_name_fills_each_role_that_is_not_given(saved, given):
    data = ref.read_dataset(saved({"Task": [1, 2], "u": [5, 6], "target": [7, 8]}), **given)
    assert (data.tasks.tolist(), dense(data.X), data.y.tolist()) == ([1, 2], [[5], [6]], [7, 8])


def test_the_listed_files_get_their_usual_roles():
    data = ref.read_dataset(FILES / "arff_task_column.arff", targets="y")
    assert (data.feature_names, data.tasks.tolist()) == (["x"], [1, 1, 2, 2])
    data = ref.read_dataset(FILES / "task_without_targets.csv", task="site")
    assert (data.feature_names, data.y.tolist()) == (["x"], [2.5, 3.5, 1.5, 0.5])


def test_a_bag_of_words_may_count_the_word_task(read):
    head = "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute task real\n@attribute text real\n"
    data = read("t.arff", head + "@data\n{0 1}\n{1 2}\n{2 1}\n")
    assert (data.feature_names, data.tasks) == (["task", "text"], None)


@pytest.mark.parametrize("name", ["remarks", "text"])
def test_a_column_of_remarks_is_named_with_its_remedy(saved, name):
    path = saved({"u": [1, 2], name: ["redo", None], "y": [3, 4]})
    with pytest.raises(ref.InputError, match=rf"column '{name}'.*--ignore"):
        ref.read_dataset(path, targets="y")
    assert dense(ref.read_dataset(path, targets="y", ignore=name).X) == [[1], [2]]


def test_an_empty_column_is_left_out(saved):
    with pytest.warns(UserWarning, match="'spare' is empty"):
        data = ref.read_dataset(saved({"u": [1, 2], "spare": [None] * 2, "y": [3, 4]}), targets="y")
    assert dense(data.X) == [[1], [2]]


def test_two_spellings_are_one_group_but_no_two_tasks(saved):
    path = saved({"k": ["North", "north"], "u": [1, 2], "y": [3, 4]})
    assert ref.read_dataset(path, targets="y", group="k").groups.tolist() == ["North"] * 2
    with pytest.raises(ref.InputError, match="both 'North' and 'north'"):
        ref.read_dataset(path, targets="y", task="k")


def test_an_accent_is_the_same_however_it_is_composed(saved):
    path = saved({"task": ["\u00e9", "e\u0301"], "u": [1, 2], "target": [3, 4]})
    assert ref.read_dataset(path).tasks.tolist() == ["\u00e9"] * 2


def test_rs_bare_na_is_missing(read):
    data = ref.read_dataset(FILES / "na_label.csv")
    assert (data.label_names, data.Y[3].tolist()) == (["billing", "delivery"], [0, 0])
    with pytest.raises(ref.InputError, match="line 4 has no value in column 'site'"):
        ref.read_dataset(FILES / "na_task.csv", task="site", targets="y")
    data = read("t.csv", '"text";"labels"\n"a;NA;b";"NA"\nNA;"EU"\n"c";NA\n')
    assert (data.texts, data.Y.tolist()) == (["a;NA;b", "", "c"], [[0, 1], [1, 0], [0, 0]])


@pytest.mark.parametrize("word", ["NA", "#N/A", "nan", "NULL"])
@pytest.mark.parametrize("role", ["task", "labels", "group"])
def test_a_word_for_missing_is_a_name_only_in_quotes(read, role, word):
    with pytest.raises(ref.InputError, match=r"line 3 .* may mean .missing"):
        read("t.csv", f"k,u\nEU,1\n{word},2\n", **{role: "k"})
    data = read("t.csv", f'k,u\nEU,1\n"{word}",2\n', **{role: "k"})
    names = {"task": data.tasks, "labels": data.label_names, "group": data.groups}[role]
    assert set(names) == {"EU", word}


def nominal(declared, used):
    rows = "".join(f"{value},1\n" for value in used)
    return f"@attribute c {{{declared}}}\n@attribute y real\n@data\n{rows}"


@pytest.mark.parametrize(
    ("trained", "declared", "used", "X"),
    [
        ("a,b,c", "c,a", "ac", [[1, 0, 0], [0, 0, 1]]),
        ("a,b,c", "d,c,b,a", "b", [[0, 1, 0]]),
        ("a,b", "a", "a", [[0]]),
        ("a,b", "c,b,a", "ab", [[0], [1]]),
        ("0,1", "2,1,0", "10", [[1], [0]]),
        ("1,2,3", "1,2", "2", [[0, 1, 0]]),
    ],
)
def test_categories_are_matched_by_name(read, write, trained, declared, used, X):
    names = read("t.arff", nominal(trained, trained[0]), targets="y").feature_names
    for path in write("u.arff", nominal(declared, used)), write("u.csv", "\n".join("c" + used)):
        assert read_for_model(path, feature_names=names).X.tolist() == X


@pytest.mark.parametrize(
    ("trained", "declared"), [("a,b", "a,b,d"), ("a,e", "d,e"), ("a,b,c", "a,b,c,d"), ("n,y", "d")]
)
def test_a_category_that_training_never_saw_is_refused(read, write, trained, declared):
    names = read("t.arff", nominal(trained, trained[0]), targets="y").feature_names
    with pytest.raises(ref.InputError, match="line 4 has 'd' in column 'c'"):
        read_for_model(write("u.arff", nominal(declared, "d")), feature_names=names)


def test_a_saved_model_may_name_only_the_later_of_two_categories(write):
    path = write("u.arff", nominal("a,b,d", "ab"))
    assert read_for_model(path, feature_names=["c=b"]).X.tolist() == [[0], [1]]
    with pytest.raises(ref.InputError, match="has 'd'"):
        read_for_model(write("u.arff", nominal("a,b,d", "d")), feature_names=["c=b"])
