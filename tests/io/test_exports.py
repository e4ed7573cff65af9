"""Files as labelling tools, fastText, SVMlight, Weka and Mulan write them."""

from pathlib import Path

import pytest

import reference as ref
from reference.io import files
from reference.io.limits import LIMITS
from reference.io.reading import read_for_model

FILES = Path(__file__).with_name("files")
TICKETS = [[0, 0, 1], [1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [1, 1, 0], [0, 0, 1]]
HEAD = "@relation 'r: -C 1'\n@attribute l {0,1}\n@attribute a {0,1}\n@attribute b real\n@data\n"


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("doccano.csv", "label"),
        ("angle_tags.csv", "Tags"),
        ("label_studio.csv", "topic"),
        ("float_rows.csv", "labels"),
        ("fasttext.txt", None),
    ],
)
def test_each_tool_gives_the_same_tickets(name, labels):
    data = ref.read_dataset(FILES / f"tickets_{name}", text=labels and "text", labels=labels)
    assert (data.Y.tolist(), data.texts[2]) == (TICKETS, "pump invoice never arrived")
    assert data.label_names == ([*"012"] if "rows" in name else ["billing", "delivery", "repair"])


def test_fasttext_labels_may_be_anywhere_or_be_classes(write):
    path = write("t.train", "a, b __label__x;y\n\nc __label__z d\ne\n")
    data = ref.read_dataset(path)
    assert (data.texts, data.label_names) == (["a, b", "c d", "e"], ["x;y", "z"])
    assert data.Y.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert read_for_model(path).texts == data.texts
    path = write("t.train", "__label__x a\n__label__z b\n")
    assert ref.read_dataset(path, targets="labels").y.tolist() == ["x", "z"]


@pytest.mark.parametrize("options", [{}, {"text": "text", "labels": "labels"}])
def test_a_missing_header_is_named(read, options):
    with pytest.raises(ref.InputError, match="header seems to be missing"):
        ref.read_dataset(FILES / "tickets_no_header.txt", **options)
    with pytest.raises(ref.InputError, match="header seems to be missing"):
        read("t.csv", "it leaks,repair\nit is torn,repair\n", **options)


@pytest.mark.filterwarnings("error")
def test_a_class_may_be_called_sum():
    data = ref.read_dataset(FILES / "class_called_sum.csv", targets="y")
    assert data.y.tolist() == ["max", "max", "sum"]


@pytest.mark.filterwarnings("error")
def test_a_text_may_end_in_total(read):
    assert len(read("t.csv", "id,text\n1,late\n2,torn\n3,wrong total\n").texts) == 3


def test_query_ids_are_tasks(read):
    data = ref.read_dataset(FILES / "query_ids.svm")
    assert (data.tasks.tolist(), data.y.tolist()) == ([1, 1, 2, 2], [1, 2, 1, 2])
    assert data.X.toarray().tolist() == [[1, 0, 2], [0, 3, 0], [4, 0, 0], [0, 0, 5]]
    with pytest.raises(ref.InputError, match="line 2 has no value in column 'qid'"):
        read("t.txt", "1 qid:0 1:1\n1 1:1\n")


def test_whole_numbers_are_targets_on_request():
    path = FILES / "whole_targets.svm"
    assert ref.read_dataset(path, targets="y").y.tolist() == [151, 75, 141, 206]
    assert ref.read_dataset(path).label_names == ["75", "141", "151", "206"]
    with pytest.raises(ref.InputError, match="give 'y'"):
        ref.read_dataset(path, targets="3")


@pytest.mark.parametrize(
    ("name", "X"),
    [
        ("option_in_name", [[0, 3], [1, 5]]),
        ("sparse_without_commas", [[2, 0], [0, 3]]),
        ("weight_of_one", [[2, 3], [1, 1]]),
    ],
)
def test_arff_is_read_as_weka_and_meka_read_it(name, X):
    data = ref.read_dataset(FILES / f"{name}.arff")
    assert (data.label_names, data.Y.tolist()) == (["l"], [[1], [0]])
    assert (data.X.toarray() if "sparse" in name else data.X).tolist() == X


def test_decimal_commas_do_not_pass_for_sparse_pairs(read):
    with pytest.raises(ref.InputError, match="sparse row"):
        read("t.arff", HEAD + "{2 3,0 1 1,1}")


@pytest.mark.parametrize("name", ["Corel5k-sparse", "Corel5k-train-sparse", "Corel5k_small.v2"])
def test_the_xml_may_have_the_start_of_the_name(read, write, name):
    write("Corel5k.xml", '<labels><label name="a"/></labels>')
    assert read(f"{name}.arff", HEAD.replace(": -C 1", "") + "1,0,2").label_names == ["a"]
    assert read(f"{name}.arff", HEAD + "1,0,2").label_names == ["l"]


def test_a_run_of_blank_lines_is_one_step_and_lines_keep_their_numbers(read):
    blank = "\r \r\n\n" * 100_000
    assert [number for number, _ in files.lines(f"a\n{blank}b")] == [1, 2, 300_002]
    assert read("t.csv", 'text,k\n\n,\n"a\n\n,\n b",1\n').texts == ["a\n\n,\n b"]
    with pytest.raises(ref.InputError, match="line 5 has 'x'"):
        read("t.csv", "u,v\n\r\n,\n \n1,x\n")


def test_too_wide_a_header_is_refused_before_its_names_are_compared(read, monkeypatch):
    monkeypatch.setitem(LIMITS, "features", 2)
    monkeypatch.delattr("reference.io.tables.layout._header")
    with pytest.raises(ref.TooLargeError, match="3 features"):
        read("t.csv", "a,b,c\n")
