import io

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

import reference as ref


@pytest.mark.parametrize("options", [{"zero_based": False}, {"comment": "from zero"}])
def test_what_scikit_learn_writes_reads_back(read, options):
    X = np.array([[0, 1.5, 0], [0, 0, 0], [0, -2, 1e-30], [0, 0, 0], [0, 0, 0]])
    Y = np.array([[1, 1], [0, 0], [0, 0], [0, 1], [0, 0]])
    stream = io.BytesIO()
    dump_svmlight_file(X, Y, stream, multilabel=True, **options)
    data = read("s.txt", stream.getvalue())
    np.testing.assert_array_equal(data.X.toarray(), X)
    np.testing.assert_array_equal(data.Y, Y)


def test_labels_are_in_numeric_order(read):
    data = read("s.svm", "10, 2 3:1 1:4 # note\r\n\r\n2\t2:5\r\n   \r\n")
    assert (data.label_names, data.Y.tolist()) == (["2", "10"], [[1, 1], [1, 0]])
    assert data.X.toarray().tolist() == [[4, 0, 1], [0, 5, 0]]


def test_signed_or_fractional_labels_are_targets(read):
    data = read("s.svm", "+1 1:1\n-0.5 2:1\n")
    assert (data.y.tolist(), data.Y) == ([1, -0.5], None)


def test_a_header_fixes_the_shape_and_numbers_from_zero(read):
    data = read("s.txt", "3 4 3\n1 1:2\n\n 0:1\n\n")
    assert data.X.toarray().tolist() == [[0, 2, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]]
    assert data.Y.tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0:1", "index 0"),
        ("1 1:1 1:2", "twice"),
        ("1 1:1\n1 1:nan", "line 2"),
        ("1 1:0,5", "line 1"),
        ("1 1:1 2:", "line 1"),
        ("1 2 1:1", "line 1"),
        ("1,2 1:1\n-1 1:1", "one target"),
        ("2 2 2\n0 0:1", "2 rows but 1"),
        ("1 2 2\n0 2:1", "beyond the header's 2 features"),
        ("1 2 2\n2 0:1", "line 2 .* beyond the header's 2 labels"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(ref.InputError, match=message):
        read("s.svm", text)


def test_review_folders_share_one_sorted_vocabulary(write, tmp_path):
    write("dvd/positive.review", "b:2 a:b:1 #label#:positive\n")
    write("dvd/negative.review", "#label#:negative\n")
    write("books/positive.review", "c\x1a\x1c:3 #label#:positive\r\n")
    with pytest.raises(ref.InputError, match=r"books has no negative\.review"):
        ref.read_dataset(tmp_path)
    write("books/negative.review", "b:1\n")
    with pytest.raises(ref.InputError, match=r"negative\.review: line 1"):
        ref.read_dataset(tmp_path)
    write("books/negative.review", "b:1 #label#:negative\n")
    data = ref.read_dataset(tmp_path)
    assert data.feature_names == ["a:b", "b", "c\x1a\x1c"]
    assert data.X.toarray().tolist() == [[0, 0, 3], [0, 1, 0], [1, 2, 0], [0, 0, 0]]
    assert data.y.tolist() == [1, -1, 1, -1]
    assert data.tasks.tolist() == ["books", "books", "dvd", "dvd"]


def test_no_review_task_drops_out_in_silence(write, tmp_path):
    for name in ("dvd/positive.review", "dvd/negative.review", "books/Positive.Review"):
        write(name, "a:1 #label#:positive\n")
    write("books/NEGATIVE.REVIEW", "a:1 #label#:negative\n")
    assert ref.read_dataset(tmp_path).tasks.tolist() == ["books", "books", "dvd", "dvd"]
    write("toys/positive.review.txt", "a:1 #label#:positive\n")
    write("toys/negative.review.txt", "a:1 #label#:negative\n")
    with pytest.raises(ref.InputError, match=r"toys has no positive\.review"):
        ref.read_dataset(tmp_path)
    write("toys/positive.review", "")
    write("toys/negative.review", "\n")
    with pytest.raises(ref.InputError, match=r"positive\.review: it has no reviews"):
        ref.read_dataset(tmp_path)
