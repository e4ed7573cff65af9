import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference as ref

CLEAN = "farm,sun hours,crop\nnorth,1.5,2\nsouth,-2,0.25\n"
ROLES = {"task": "farm", "targets": "crop"}


def label_sets(data):
    return [[name for name, y in zip(data.label_names, row, strict=True) if y] for row in data.Y]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("1.5", '"1,5"').replace("0.25", '"0,25"'),
        CLEAN.replace("1.5", "１．５").replace("-", "−"),
        CLEAN.replace("farm", " FARM ").replace("crop", "Crop"),
        CLEAN.replace("south", "farm,sun hours,crop\nsouth"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "Harvest,,\nExported on 3 May, 2024\n\n" + CLEAN,
        ",farm,sun hours,crop\n0,north,1.5,2\n1,south,-2,0.25\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(read, text):
    data = read("t.csv", text, **ROLES)
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5], [-2]], [2, 0.25])
    assert (data.tasks.tolist(), data.feature_names) == (["north", "south"], ["sun hours"])
    assert data.Y is data.texts is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.5", "1,5"), "line 2 has 4 fields"),
        (CLEAN.replace(",0.25", ""), "line 3 has 2 fields"),
        (CLEAN.replace("1.5", '"1,500"'), "line 2 has '1,500'.*thousands"),
        ("farm;x;crop\nnorth;1.500;2\n", "line 2 has '1.500'.*thousands"),
        ("farm;x;crop\nnorth;1.500;2,5\n", "line 2 has '1.500'.*thousands"),
        (CLEAN.replace("1.5", "1_5"), "'1_5'"),
        (CLEAN.replace("1.5", "NA"), "line 2 has 'NA' in column 'sun hours'"),
        (CLEAN.replace("0.25", ""), "line 3 has no value in column 'crop'"),
        (CLEAN.replace("0.25", "high"), "line 3 has 'high' in column 'crop'"),
        (CLEAN.replace("south", ""), "line 3.*task"),
        (CLEAN.replace("north", '"north'), "line 2 has a quote"),
        (CLEAN + "Total,-0.5,2.25\n", "line 4.*totals"),
        (CLEAN.replace("crop", "crops"), "'crop'.*nearest: 'crops'"),
        (CLEAN.replace("sun hours", "crop"), "columns 2 and 3"),
        (CLEAN.replace("sun hours", ""), "field 2, which has no name"),
        ("farm,x,x,crop\na,1,2,3\n", "two columns are named 'x'"),
        ("1,2,3\n4,5,6\n", "add a header"),
        ("farm,crop\na,1\n", "no features"),
        ("farm,x,crop\n", "no rows"),
        ("\n", "empty"),
    ],
)
def test_a_fault_or_a_doubt_is_named(read, text, message):
    with pytest.raises(ref.InputError, match=message):
        read("t.csv", text, **ROLES)


@given(
    st.lists(st.text("ab ,;|\t\"'\n\r猫\u2028").map("x{}".format), min_size=1, max_size=5),
    st.sampled_from(",;|"),
)
def test_written_texts_read_back(tmp_path_factory, texts, delimiter):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([("text", "k"), *((t, "a") for t in texts)])
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    path.write_bytes(stream.getvalue().encode())
    assert ref.read_dataset(path, text="text", labels="k").texts == texts


@pytest.mark.parametrize(
    "cells",
    [
        ["a;b c", "", "a"],
        ["a | b c|", " ", "a"],
        ["a, b c", "", "a"],
        ["['a', 'b c']", "[]", '["a"]'],
        ["['a' 'b c']", "", "[np.str_('a')]"],
        ["{'b c', 'a'}", "set()", "('a',)"],
        ["[a, b c]", "[ ]", "a"],
        ["a#b c", "", "a"],
        ["<a><b c>", "", "<a>"],
        ["<a> <b c>", "", "a"],
        ['{"choices": ["a", "b c"]}', "", "a"],
        ['c("a", "b c")', "character(0)", "a"],
        ["array(['a', 'b c'], dtype='<U3')", "array([], dtype=float64)", "frozenset({'a'})"],
    ],
)
def test_each_way_to_list_labels_gives_the_same_sets(read, cells):
    data = read("t.tsv", "text\tlabels\n" + "".join(f"t\t{cell}\n" for cell in cells))
    assert label_sets(data) == [["a", "b c"], [], ["a"]]


@pytest.mark.parametrize(
    "cells", [["a,b", "c"], ["a#b", "c"], ["a;b", "c,d"], ["a b", "a", "b"], ["1 3"]]
)
def test_a_doubtful_separator_must_be_named(read, cells):
    text = "text\tlabels\n" + "".join(f"t\t{cell}\n" for cell in cells)
    with pytest.raises(ref.InputError, match=r"line 2.*label_separator"):
        read("t.tsv", text)
    assert label_sets(read("t.tsv", text, label_separator="!")) == [[cell] for cell in cells]


@pytest.mark.parametrize("mark", ["+", "::", " & ", " and ", "->", "_"])
def test_a_cell_that_is_other_cells_joined_asks_for_the_mark(read, mark):
    text = f"text\tlabels\nt\tb\nt\ta{mark}b\nt\ta\n"
    with pytest.raises(ref.InputError, match="label_separator"):
        read("t.tsv", text)
    assert label_sets(read("t.tsv", text, label_separator=mark))[1] == ["a", "b"]


@pytest.mark.parametrize(
    "cells", [["C", "C#", "F#"], ["1", "1.2", "2"], ["fi", "sci-fi"], ["<unk>", "a"], ["f(x)", "x"]]
)
def test_marks_within_names_are_left_alone(read, cells):
    data = read("t.tsv", "text\tlabels\n" + "".join(f"t\t{cell}\n" for cell in cells))
    assert label_sets(data) == [[cell] for cell in cells]


def test_a_list_cut_short_is_refused(read):
    with pytest.raises(ref.InputError, match="whole list"):
        read("t.tsv", "text\tlabels\nt\t['a', 'b\n", label_separator=",")


@pytest.mark.parametrize(
    ("form", "on", "off"),
    [
        ("[{}, {}, {}]", "1", "0"),
        ("[{} {} {}]", "1.", "0."),
        ("[{} {} {}]", " True", "False"),
        ("[{}, {}, {}]", "1", "-1"),
        ("tensor([{}, {}, {}])", "1.", "0."),
    ],
)
def test_lists_of_zeros_and_ones_are_rows_of_y(read, form, on, off):
    text = f"text\tlabels\nt\t{form.format(off, on, on)}\nu\t{form.format(on, off, off)}\n"
    assert read("t.tsv", text).Y.tolist() == [[0, 1, 1], [1, 0, 0]]
    with pytest.raises(ref.InputError, match=r"line 4.*give 3"):
        read("t.tsv", text + "v\t\n")


@pytest.mark.parametrize(
    "text",
    [
        "farm,u,y\nn,1,2\ns,2,5\nTotal,3,7\nAverage,1.5,3.5\n",
        "farm,u,y\nn,1,2\nn,2,5\nn Total,3,7\ns,1,1\ns Total,1,1\nGrand Total,4,8\n",
        ",u,y\n0,1,2\n1,1,5\n2,2,1\nmean,1.33,2.67\n",
    ],
)
def test_totals_are_known_by_their_name_and_their_numbers(read, text):
    with pytest.raises(ref.InputError, match="row of totals"):
        read("t.csv", text, targets="y")


@pytest.mark.parametrize(
    "text", ["task,u,target\nn,1,2\ns,2,5\ntotal,9,1\n", "u,target\n1,2\n2,3\n3,9\n6,14\n"]
)
def test_either_sign_of_totals_alone_is_refused(read, text):
    with pytest.raises(ref.InputError, match=r"row of totals.*move it up"):
        read("t.csv", text)


@pytest.mark.parametrize(
    ("on", "off"), [("1", "0"), ("1.0e+00", "0.0"), ("TRUE", "no"), ("x", ""), ("+1", "-1")]
)
def test_label_columns_keep_the_order_and_spelling_asked_for(read, on, off):
    data = read("t.csv", f"A,u,B\n{on},5,{off}\n{off},6,{off}\n", labels=["b", "a"])
    assert (data.label_names, data.Y.tolist()) == (["b", "a"], [[0, 1], [0, 0]])


@pytest.mark.parametrize("cell", ["", "-1", "2", "NA"])
def test_a_label_that_may_be_unknown_is_not_read_as_absent(read, cell):
    with pytest.raises(ref.InputError, match=r"line 3.*'a'"):
        read("t.csv", f"a,b,u\n0,1,5\n{cell},1,6\n", labels=["a", "b"])


def test_each_target_column_is_a_task(read):
    data = read("t.csv", "text,p,q\none,yes,no\ntwo,,yes\n", text="text", targets=["p", "q"])
    assert (data.texts, data.y.tolist()) == (["one", "one", "two"], ["yes", "no", "yes"])
    assert data.tasks.tolist() == ["p", "q", "q"]


def test_tasks_are_integers_only_if_no_spelling_is_lost(read):
    assert read("t.csv", "task,u\n10,1\n2,1\n").tasks.tolist() == [10, 2]
    assert read("t.csv", "task,u\n007,1\n7,1\n").tasks.tolist() == ["007", "7"]


def test_tsv_is_read_with_or_without_quoting(read):
    assert read("t.tsv", 'k\ttext\na\t"x\n""y"""\n').texts == ['x\n"y"']
    assert read("t.tsv", 'k\ttext\na\t"Go" he said\n').texts == ['"Go" he said']
    with pytest.warns(UserWarning, match="line 2 opens a quote"):
        assert read("t.tsv", 'k\ttext\na\t"x\nb\t5"\n').texts == ['"x', '5"']


def test_a_long_text_is_read_whole(read):
    assert read("t.csv", "text,k\n" + "x" * 200_000 + ",1\n").texts == ["x" * 200_000]


def test_another_encoding_must_be_named(read):
    content = "text,labels\n猫,動物\n".encode("cp932")
    with pytest.raises(ref.InputError, match=r"not UTF-8.*--encoding.*cp932"):
        read("t.csv", content)
    assert read("t.csv", content, encoding="cp932").label_names == ["動物"]


def test_json_lines_are_matched_by_key(read):
    rows = [{"u": 1.5, "v": True, "labels": [3, "é\n😀"]}, {"Labels": "3", "v": 0, "u": "2"}]
    rows += [{"u": 0, "v": 1, "labels": None}, {"u": 0, "v": 1}]
    data = read("t.jsonl", "\n\n".join(map(json.dumps, rows)))
    assert data.X.tolist() == [[1.5, 1], [2, 0], [0, 1], [0, 1]]
    assert label_sets(data) == [["3", "é\n😀"], ["3"], [], []]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"u": 1}\n{"u": 2', "line 2 is not valid JSON"),
        ('{"u": 1}\n{"u": 2, "v": 3}', "line 1 has no value in column 'v'"),
        ('{"u": 1, "u": 2}', "'u' twice"),
        ('{"u": 1, "labels": {"a": 0}}', "whole list"),
        ('[{"u": 1}]', "not a JSON object; write JSON Lines"),
        ('{"text": ["a", "b"], "target": {"0": 1, "1": 2}}', "one object of columns"),
        ("7", "not a JSON object"),
    ],
)
def test_a_fault_in_json_lines_is_named(read, text, message):
    with pytest.raises(ref.InputError, match=message):
        read("t.jsonl", text)


def test_a_task_without_targets_is_left_out(read):
    with pytest.warns(UserWarning, match="'z' has no targets"):
        data = read("a.csv", "x,y,z\n1,5,\n2,6,\n", targets=["y", "z"])
    assert (data.X.tolist(), data.y.tolist()) == ([[1], [2]], [5, 6])


@pytest.mark.filterwarnings("error")
def test_measurements_and_counts_are_not_taken_for_identifiers(read):
    data = read("a.csv", "acid,NO,id,target\n1,0.5,0,1\n2,1.5,0,2\n3,2,1,3\n")
    assert data.feature_names == ["acid", "NO", "id"]
    data = read("a.csv", "X,V1,target\n1,0.5,1\n1,1.5,2\n3,2,3\n4,3,3\n")
    assert data.feature_names == ["X", "V1"]


def test_row_numbers_under_an_empty_key_are_left_out(read):
    assert read("a.jsonl", '{"": 1, "u": 5}\n{"": 2, "u": 6}\n').feature_names == ["u"]


def test_the_usual_names_find_a_header_that_is_narrower_than_its_rows(read):
    assert read("a.csv", ",text\n0,aa\n").texts == ["aa"]
