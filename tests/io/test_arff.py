import gzip

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import reference as ref
from reference.io.names import likeness

HEAD = "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute u numeric\n@attribute v real\n@data\n"
PLAIN = HEAD.replace("'r: -C 1'", "r")
XML = '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="a"/></labels>'
names = st.text("aA0 ,{}%?@\\'\"\n\r\t\x1c\u3000茶", min_size=1, max_size=6)


def quoted(text):
    for character, escape in zip("\\'\"%\n\r\t", "\\'\"%nrt", strict=True):
        text = text.replace(character, "\\" + escape)
    return f"'{text}'"


@given(st.data(), st.booleans(), st.booleans(), st.sampled_from(["\n", "\r\n", "\r"]))
def test_written_data_reads_back(tmp_path_factory, data, sparse, labels_first, newline):
    n, d, L = (data.draw(st.integers(1, 4)) for _ in range(3))
    finite = st.floats(allow_nan=False, allow_infinity=False)
    X = data.draw(arrays(float, (n, d), elements=st.just(0.0) | finite))
    Y = data.draw(arrays(int, (n, L), elements=st.integers(0, 1)))
    # A blank name marks row numbers, and labels that are spelt alike are refused.
    usable = names.filter(likeness)
    words = data.draw(st.lists(usable, min_size=d + L, max_size=d + L, unique_by=likeness))
    columns = [(word, "NUMERIC", x) for word, x in zip(words[:d], X.T.tolist(), strict=True)]
    labels = [(word, "{0, 1}", y) for word, y in zip(words[d:], Y.T.tolist(), strict=True)]
    columns = labels + columns if labels_first else columns + labels
    lines = [f"@RELATION 'r: -C {L if labels_first else -L}'"]
    lines += [f"@Attribute\t{quoted(word)} {kind} % note" for word, kind, _ in columns]
    lines.append("@data")
    for row in zip(*(values for _, _, values in columns), strict=True):
        pairs = ", ".join(f"{j} {value}" for j, value in enumerate(row) if value)
        lines.append(f"{{{pairs}}}" if sparse else ",".join(map(str, row)))
    path = tmp_path_factory.mktemp("arff") / "data.arff.gz"
    path.write_bytes(gzip.compress(newline.join(lines).encode()))

    result = ref.read_dataset(path)
    assert sp.issparse(result.X) == sparse
    np.testing.assert_array_equal(result.X.toarray() if sparse else result.X, X)
    np.testing.assert_array_equal(result.Y, Y)
    assert result.feature_names + result.label_names == words


@given(st.lists(names, min_size=1, max_size=4))
def test_written_strings_read_back(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("arff") / "data.arff"
    head = "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute body string\n@data\n"
    path.write_bytes((head + "".join(f"1,{quoted(text)}\n" for text in texts)).encode())
    assert ref.read_dataset(path, text="body").texts == texts


@pytest.mark.parametrize("name", ["s.arff", "s-train.arff", "s_test.arff.gz", "s-fold2-tra.arff"])
def test_the_label_file_is_found_beside_each_part(read, write, name):
    write("s.xml", XML)
    data = read(name, PLAIN + "1,2,3\n")
    assert (data.label_names, data.X.tolist()) == (["a"], [[2, 3]])


def test_the_label_file_overrules_the_relation(read, write):
    text = HEAD.replace("-C 1", "-C -2") + "1,0,1\n"
    assert read("s.arff", text).label_names == ["u", "v"]
    assert read("s.arff", text, label_file=write("other.xml", XML)).label_names == ["a"]


def test_a_sparse_row_leaves_out_the_first_value_and_not_zero(read):
    data = read(
        "s.arff",
        "@relation 'r: -C 1'\n@attribute a {1,0}\n@attribute seen {YES,NO}\n"
        "@attribute hue {red,'sky blue',tan}\n@attribute side {right,left}\n@data\n"
        "{}\n{0 0,1 NO,2 'sky blue',3 left}\n",
    )
    assert data.feature_names == [
        "seen",
        "hue=red",
        "hue=sky blue",
        "hue=tan",
        "side=right (else left)",
    ]
    assert data.X.toarray().tolist() == [[1, 1, 0, 0, 1], [0, 0, 1, 0, 0]]
    assert data.Y.tolist() == [[1], [0]]


def test_an_identifier_carries_no_weight(read):
    values = ",".join(f"p{k}" for k in range(600))
    head = HEAD.replace("u numeric", f"u {{{values}}}")
    with pytest.warns(UserWarning, match="'u' names each row"):
        assert read("s.arff", head + "1,p7,2\n0,p599,3\n").X.tolist() == [[0, 2], [0, 3]]
    with pytest.raises(ref.TooLargeError, match="categories"):
        read("s.arff", head + "1,p7,2\n0,p7,3\n")


def test_an_unknown_label_is_not_read_as_absent_where_the_caller_names_it(read):
    with pytest.raises(ref.InputError, match="line 7 has no value in column 'a'"):
        read("s.arff", PLAIN + "1,2,3\n?,2,3\n", labels=["a"])


def test_attributes_can_be_targets_and_tasks(read):
    data = read("s.arff", PLAIN + "1,2,3\n0,4,5\n", targets="v", task="a")
    assert (data.X.tolist(), data.y.tolist(), data.tasks.tolist()) == ([[2], [4]], [3, 5], [1, 0])
    data = read("s.arff", PLAIN + "1,?,3\n0,4,5\n", targets=["u", "v"])
    assert (data.y.tolist(), data.tasks.tolist()) == ([4, 3, 5], ["u", "v", "v"])


@pytest.mark.parametrize(
    "row", ["1\t2\t3", "1,2,3,", "1.0,'2',3 % note", "1,2,3,{1}", "{2 3,0 1,1 2}", "{0 1,1 2,2 3,}"]
)
def test_departures_with_one_meaning_are_accepted(read, row):
    data = read("s.arff", HEAD + row)
    assert (sp.csr_array(data.X).toarray().tolist(), data.Y.tolist()) == ([[2, 3]], [[1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,2", "line 6 has 2 values"),
        (HEAD + "1,2,,3", "line 6 is '1,2,,3'"),
        (HEAD + "1,2,5,3", "decimal points"),
        (HEAD + ",", "line 6 is ','"),
        (HEAD + "2,2,3", "line 6 has '2' for 'a'"),
        (HEAD + "1,2,3\n?,2,3", "line 7 has no value in column 'a'"),
        (HEAD + "1,?,3\n1,2,3", "line 6 has no value in column 'u'"),
        (HEAD + "1,2,inf", "'inf' in column 'v'"),
        (HEAD + "1,2,3,{5}", "weight"),
        (HEAD + "1,'2,3", "quote"),
        (HEAD + "{1 2,3 1}", "index 3"),
        (HEAD + "{1 2,1 3}", "twice"),
        (HEAD + "{-1 2}", "sparse row"),
        (HEAD + "{1 2,2 3", "sparse row"),
        (HEAD + "{1 2,5}", "sparse row"),
        (HEAD, "no rows"),
        (HEAD[:-6], "no @data"),
        (HEAD.replace(" v ", " u "), "'u' again"),
        (HEAD.replace(" v ", " v w "), "name with spaces"),
        (HEAD.replace(" v ", " v date-of-sale "), "name with spaces"),
        (HEAD.replace("real", "string") + "1,2,x", "column 'v'.*name it in text"),
        (HEAD.replace("-C 1", "-C 3") + "1,2,3", "-C 3"),
        (HEAD.replace("-C 1", "-C -1") + "1,2,3", "'v', which is a label"),
        (HEAD.replace("1'", "1 -weka.filters.unsupervised.attribute.Remove'") + "1,2,3", "moved"),
        (PLAIN + "1,2,3", r"s\.xml"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(ref.InputError, match=message):
        read("s.arff", text)


@pytest.mark.parametrize(
    ("xml", "message"),
    [(XML.replace('"a"', '"aa"'), "'aa'.*nearest: 'a'"), (XML[:-3], "XML"), ("<a/>", "name")],
)
def test_a_faulty_label_file_is_not_passed_over(read, write, xml, message):
    write("s.xml", xml)
    with pytest.raises(ref.InputError, match=message):
        read("s.arff", HEAD + "1,2,3")
