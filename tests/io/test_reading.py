import bz2
import gzip
import io
import lzma
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

import reference as ref
from reference.io.limits import LIMITS
from reference.io.reading import read_for_model

ARFF = "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute v real\n@attribute u real\n@data\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "note,V,u\nhello,2,1\n"),
        ("t.txt", "v\tlabels\tu\n2\t1,3\t1\n"),
        ("t.jsonl", '{"v": 2, "u": 1, "note": null}'),
        ("t.arff", ARFF + "?,2,1\n"),
        ("t.svm", "1:1 2:2 9:5\n"),
        ("t.review", "new:7 v:2 u:1\n"),
    ],
)
def test_new_samples_get_the_models_columns(write, name, text):
    data = read_for_model(write(name, text), feature_names=["u", "v"])
    assert sp.csr_array(data.X).toarray().tolist() == [[1, 2]]
    assert data.Y is data.y is None


def test_answers_are_read_only_on_request(write):
    path = write("t.csv", "id,k,u\nfirst,a,1\n")
    assert read_for_model(path, feature_names=["u"], labels="absent").Y is None
    assert read_for_model(path, feature_names=["u"], labels="k", answers=True).label_names == ["a"]


def test_the_usual_column_names_serve_for_new_samples_too(write):
    path = write("t.csv", "text,task,target,u\nhello,north,,1\n")
    assert read_for_model(path).texts == ["hello"]
    data = read_for_model(path, feature_names=["u"])
    assert (data.X.tolist(), data.tasks.tolist()) == ([[1]], ["north"])


def test_a_feature_may_be_left_out_only_where_that_means_zero(write):
    assert read_for_model(write("t.svm", "1 1:4"), n_features=3).X.toarray().tolist() == [[4, 0, 0]]
    with pytest.raises(ref.InputError, match="the model names 'w'"):
        read_for_model(write("t.csv", "u,v\n1,2\n"), feature_names=["u", "w"])
    with pytest.raises(ref.InputError, match="the model names 'U'"):
        read_for_model(write("t.csv", "u,v\n1,2\n"), feature_names=["u", "U"])
    with pytest.raises(ref.InputError, match="2 features but the model has 3"):
        read_for_model(write("t.csv", "u,v\n1,2\n"), n_features=3)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.xlsx", "PK", {}, "save it as CSV"),
        ("t.csv.gz", gzip.compress(b"u\n1\n", mtime=0)[:-6], {}, "gzip"),
        ("t.csv", "u\n1\n".encode("utf-16-le"), {}, "UTF-16"),
        ("t.csv", "u\n1\n", {"encoding": "klingon"}, "klingon"),
        ("t.csv", "u\n1\n", {"labels": [0]}, "labels is"),
        ("t.csv", "u\n1\n", {"label_separator": ""}, "label_separator is"),
        ("t.csv", "u,v\n1,2\n", {"task": "u", "targets": "u"}, "name it once"),
        ("t.svm", "1 1:1\n", {"text": "u"}, "text does not apply"),
        ("t.svm", "1 1 1\n0 0:1\n", {"targets": "y"}, "targets does not apply"),
        ("t.csv", "u\n1\n", {"label_file": "t.xml"}, "label_file does not apply"),
    ],
)
def test_a_wrong_file_or_argument_is_named(read, name, content, options, message):
    with pytest.raises(ref.InputError, match=message):
        read(name, content, **options)


@pytest.mark.parametrize(("ending", "packing"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_compressed_file_is_read(read, ending, packing):
    assert read(f"t.svm.{ending}", packing.compress(b"-1 1:4\n")).X.toarray().tolist() == [[4]]


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(ref.InputError, match=r"absent\.arff: it cannot be opened"):
        ref.read_dataset(tmp_path / "absent.arff")
    with pytest.raises(ref.InputError, match="path is None"):
        ref.read_dataset(None)


@pytest.mark.parametrize(
    "text",
    ["1 1000000000 2\n0 0:1", "1000000000 2 2\n", "1 2 1000000000\n0 0:1", "1 1000000000000:1"],
)
def test_a_claim_of_a_billion_is_refused(read, text):
    with pytest.raises(ref.TooLargeError, match="above the limit"):
        read("t.svm", text)


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("t.csv", "u\n", "1\n"),
        ("t.arff", ARFF, "1,2,3\n"),
        ("t.svm", "", "1 1:1\n"),
        ("t.jsonl", "", '{"u": 1}\n'),
        ("t.review", "", "a:1 #label#:positive\n"),
    ],
)
def test_the_row_limit_is_exact(read, monkeypatch, name, head, row):
    monkeypatch.setitem(LIMITS, "rows", 5)
    assert read(name, head + row * 5 + "\n\n").X.shape[0] == 5
    with pytest.raises(ref.TooLargeError, match="rows"):
        read(name, head + row * 6)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.npz", "t.mat"])
def test_unpacked_size_is_refused_before_the_memory_is_taken(write, monkeypatch, name):
    size, stream = 32_000_000, io.BytesIO()
    if name == "t.npz":
        np.savez_compressed(stream, X=np.zeros(size // 8))
    elif name == "t.mat":
        scipy.io.savemat(stream, {"X": np.zeros(size // 8)}, do_compression=True)
    else:
        stream.write(gzip.compress(b"0" * size, compresslevel=1))
    path = write(name, stream.getvalue())
    monkeypatch.setitem(LIMITS, "bytes", size - 1)
    tracemalloc.start()
    try:
        with pytest.raises(ref.TooLargeError, match="bytes"):
            ref.read_dataset(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size / 2


def test_the_manual_states_each_limit():
    manual = (Path(__file__).parents[2] / "docs" / "data-files.md").read_text(encoding="utf-8")
    for what, limit in LIMITS.items():
        assert f"| {what} | {limit:,} |" in manual.lower()
