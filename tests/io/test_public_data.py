"""The public data sets, and awkward files with their expected readings."""

import json

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref

AWKWARD = """extra_tab.tsv japanese_cp932.csv libsvm_unlabelled_rows.svm list_labels.csv
meka_brace_spacing.arff meka_sparse.arff mulan_quoted_names.arff mulan_unknown_label.arff
na_words_and_quotes.tsv sparse_in_savez.npz task_cells.mat wide_tasks.csv"""


def dense(X):
    return X.toarray() if sp.issparse(X) else X


@pytest.mark.filterwarnings("ignore:line 3 opens a quote")
@pytest.mark.parametrize("name", AWKWARD.split())
def test_an_awkward_file_reads_as_expected(shared, name):
    folder = shared / "inputs"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))[name]
    options = expected.get("columns", {}) | {"encoding": expected.get("encoding", "utf-8-sig")}
    if "error" in expected:
        with pytest.raises(ref.InputError) as caught:
            ref.read_dataset(folder / name, **options)
        assert all(words in str(caught.value) for words in expected["error"]["must_mention"])
        return
    data = ref.read_dataset(folder / name, **options)
    for key in ("X", "y", "task", "texts", "label_names"):
        value = getattr(data, "tasks" if key == "task" else key)
        assert np.asarray(dense(value)).tolist() == expected.get(key)
    assert data.feature_names == expected.get("feature_names")
    if data.Y is not None:
        assert [np.compress(y, data.label_names).tolist() for y in data.Y] == expected["label_sets"]


def test_a_v73_matlab_file_gets_its_remedy(shared):
    with pytest.raises(ref.InputError, match=r"v7\.3.*'-v7'"):
        ref.read_dataset(shared / "inputs/labels_v73.mat")


@pytest.mark.filterwarnings("ignore:attribute 'protein'")
@pytest.mark.parametrize(
    ("name", "shape"),
    [
        pytest.param("yahoo-full/Arts1.arff.gz", (7484, 23146, 26), marks=pytest.mark.thorough),
        ("yahoo-5000/arts.mat", (5000, 462, 26)),
        ("mulan/emotions/emotions-train.arff", (391, 72, 6)),
        ("mulan/medical/medical-test.arff", (645, 1449, 45)),
        ("mulan/enron/enron-test.arff", (579, 1001, 53)),
        ("mulan/genbase/genbase-test.arff", (199, 1186, 27)),
        ("meka/Music.arff", (592, 71, 6)),
        ("xc/bibtex_test.txt.gz", (2515, 1836, 159)),
    ],
)
def test_a_labeling_set_has_its_published_shape(shared, name, shape):
    data = ref.read_dataset(shared / "data" / name)
    assert (*data.X.shape, data.Y.shape[1]) == shape


def test_the_abstracts_keep_their_unlabelled_rows(shared):
    data = ref.read_dataset(shared / "data/hallmarks-of-cancer/hoc.csv.gz")
    assert (len(data.texts), len(data.label_names)) == (1852, 10)
    assert (len(np.unique(data.Y, axis=0)), (~data.Y.any(axis=1)).sum()) == (119, 272)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("school/school.mat", (15362, 28, 139)), ("landmine/LandmineData.mat", (14820, 9, 29))],
)
def test_a_multi_task_set_has_its_published_shape(shared, name, shape):
    data = ref.read_dataset(shared / "data" / name)
    assert (*data.X.shape, len(set(data.tasks))) == shape


@pytest.mark.thorough
def test_the_reviews_have_the_papers_vocabulary(shared):
    data = ref.read_dataset(shared / "data/sentiment")
    assert (data.X.shape, data.y.sum(), len(set(data.tasks))) == ((8000, 473856), 0, 4)


@pytest.mark.parametrize(
    "names",
    [
        ("school/school.mat", "school/school_b.mat"),
        ("mulan/yeast/yeast-test.arff", "libsvm/yeast_test.txt.gz"),
    ],
)
def test_two_formats_of_one_set_agree(shared, names):
    first, second = (ref.read_dataset(shared / "data" / name) for name in names)
    for key in ("X", "Y", "y", "tasks"):
        np.testing.assert_array_equal(dense(getattr(first, key)), dense(getattr(second, key)))
