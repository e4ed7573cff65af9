"""No command replaces its input, hides a failed write, or lets a file command the terminal."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import reference as ref

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, limits and terminals")
ARFF = "@relation r\n@attribute x numeric\n@attribute a {0,1}\n@attribute b {0,1}\n@data\n"
XML = '<labels><label name="a"/><label name="b"/></labels>'
ESCAPE = "\x1b[2J\x9b\r\u202e"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set.arff").write_text(ARFF + "1,1,0\n-1,0,1\n")
    Path("set.xml").write_text(XML)
    Path("reviews/books").mkdir(parents=True)
    for sign in ("positive", "negative"):
        Path(f"reviews/books/{sign}.review").write_text(f"{sign}:1 #label#:{sign}\n")
    Path("a.csv").write_text("x,y\n" + "1,2\n2,4\n" * 500)
    np.savez("result.npz", X=[[1.0]], y=[2.0], tasks=[0], W=[[1.0]], lam=1)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def process(line, limit=None, unbuffered="", **streams):
    import resource

    return subprocess.run(
        [sys.executable, "-B", "-m", "reference", *line.split()],
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=limit and (lambda: resource.setrlimit(getattr(resource, limit[0]), limit[1:])),
        text=True,
        **{"stderr": subprocess.PIPE} | streams,
    )


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("solve ridge set.arff --out", "set.xml"),
        ("solve mml set.arff --proof", "set.xml"),
        ("train ridge set.arff --out", "set.xml"),
        ("solve stl reviews --proof", "reviews/books/negative.review"),
        ("train stl reviews --out", "reviews/books/positive.review"),
        ("check result.npz --as stl --proof", "result.npz"),
    ],
)
def test_an_output_that_is_read_is_refused_before_any_solve(run, monkeypatch, line, source, link):
    monkeypatch.setattr("reference.api.solve", None)
    if link:
        link(source, "alias")
    before = contents()
    result = run(*line.split(), "alias" if link else source)
    assert (result.code, result.out) == (2, "")
    assert f"{line.split()[-1]} would replace the input" in result.err
    assert contents() == before


def test_predict_replaces_neither_its_model_nor_a_review(run):
    assert run("train", "stl", "reviews", "--lam", 1, "--out", "m.ref").code == 0
    before = contents()
    for out in ("m.ref", "reviews/books/positive.review"):
        assert "would replace the input" in run("predict", "m.ref", "reviews", "--out", out).err
    assert contents() == before


def test_two_outputs_cannot_be_one_file_but_an_old_output_is_replaced(run):
    os.symlink("s", "alias")
    assert "the same file" in run("solve", "ridge", "set.arff", "--out=s", "--proof=alias").err
    Path("s").write_text("old")
    assert run("solve", "ridge", "set.arff", "--out", "s").code == 0
    assert ref.load("s").problem.Y.shape == (2, 2)


@linux
@pytest.mark.thorough
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_write_that_fails_wholly_or_in_part_is_an_error(run, unbuffered):
    run("train", "stl", "a.csv", "--targets", "y", "--lam", 1, "--out", "m.ref")
    for line in ("--help", "check result.npz --as stl"):
        with open("/dev/full", "w") as full:
            done = process(line, unbuffered=unbuffered, stdout=full)
        assert done.returncode == 2
        assert done.stderr.startswith("reference: error: standard output cannot be written (No sp")
        assert done.stderr.count("\n") == 1
    with open("out.csv", "w") as out:
        done = process("predict m.ref a.csv", ("RLIMIT_FSIZE", 999, 999), unbuffered, stdout=out)
    assert (done.returncode, os.path.getsize("out.csv")) == (2, 999)
    assert "incomplete" in done.stderr


@linux
@pytest.mark.thorough
def test_a_file_that_cannot_be_written_in_full_leaves_the_old_one():
    Path("s.ref").write_text("old")
    before = contents()
    limit = "RLIMIT_FSIZE", 200, 200
    done = process("solve ridge set.arff --out s.ref", limit, stdout=subprocess.DEVNULL)
    assert (done.returncode, contents()) == (2, before)
    assert "s.ref cannot be written" in done.stderr


@linux
@pytest.mark.thorough
def test_an_error_that_cannot_be_printed_keeps_its_exit_code():
    with open("/dev/full", "w") as full:
        assert process("solve stl missing.csv", stderr=full).returncode == 2


def test_a_closed_standard_output_is_an_error(run, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        result = run("solve", "ridge", "set.arff")
    assert result.code == 2
    assert "it is closed" in result.err


@pytest.mark.parametrize(
    "line", ["train mtfl --out m.ref", "solve wmtl", "solve stl --loss multinomial"]
)
def test_a_column_of_ids_is_refused_as_the_target(run, line):
    Path("ids.csv").write_text("id,x\n" + "".join(f"c{i},{i % 7}\n" for i in range(14_000)))
    result = run(*line.split(), "ids.csv", "--targets", "id")
    assert result.code == 2
    assert "14,000 distinct values in 14,000 rows, so they look like IDs" in result.err


def test_a_lack_of_memory_is_a_refusal_that_names_the_sizes(run, monkeypatch):
    monkeypatch.setattr("reference.api.solve", lambda *_, **__: np.empty(2**59))
    result = run("solve", "ridge", "set.arff")
    assert result.code == 2
    assert "not enough memory for FSpaceRidgeProblem(2 samples" in result.err
    assert "4.00 EiB" in result.err


def test_a_library_that_does_not_fit_in_memory_is_no_bug(run, monkeypatch):
    error = ImportError("lib.so: failed to map segment from shared object")
    monkeypatch.setattr("reference.api.solve", mock.Mock(side_effect=error))
    result = run("solve", "ridge", "set.arff")
    assert (result.code, "not enough memory" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("a.npz", "zipfile.ZipFile"),
        ("a.mat", "scipy.io.matlab.loadmat"),
        ("a.RData", "reference.io.binary.r._Stream"),
    ],
)
def test_a_file_that_does_not_fit_in_memory_is_not_called_damaged(name, step, run, monkeypatch):
    Path(name).write_bytes(b"content")
    monkeypatch.setattr(step, mock.Mock(side_effect=MemoryError))
    result = run("check", name, "--as", "mtfl") if "R" in name else run("solve", "ridge", name)
    assert (result.code, "not enough memory to read it" in result.err) == (2, True), result.err


def test_rows_that_only_a_fold_could_fit_are_refused_before_the_search(run, monkeypatch):
    monkeypatch.setattr("reference.training.validation.MANY_ROWS", 20)
    monkeypatch.setattr("reference.dual.fridge.MAX_SIDE", 25)
    monkeypatch.setattr("reference.training.search.minimise", search := mock.Mock())
    Path("a.csv").write_text("text,labels\n" + "".join(f"w{i},l{i % 3}\n" for i in range(30)))
    result = run("train", "ridge", "a.csv", "--out", "m.ref")
    assert (result.code, "30 samples" in result.err, search.called) == (2, True, False)


@linux
@pytest.mark.thorough
def test_ridge_on_many_texts_is_refused_under_a_cap_on_memory():
    words = np.random.default_rng(0).integers(40_000, size=(14_000, 20))
    rows = (f"w{' w'.join(map(str, row))},l{i % 5}\n" for i, row in enumerate(words))
    Path("texts.csv").write_text("text,labels\n" + "".join(rows))
    line = "train ridge texts.csv --text text --labels labels --out m.ref"
    done = process(line, ("RLIMIT_AS", 2**31, 2**31))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "not enough memory for FSpaceRidgeProblem(14000 samples" in done.stderr


@pytest.fixture
def on_terminal(monkeypatch):
    """Run a command line whose two streams are a terminal, and return what that receives."""
    from reference.cli import main

    def on_terminal(line):
        reader, writer = os.openpty()
        with open(writer, "w", encoding="utf-8") as terminal, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", terminal)
            patch.setattr(sys, "stderr", terminal)
            main(line.split())
            print("END", file=terminal, flush=True)
            received = b""
            while not received.endswith(b"END\r\n"):
                received += os.read(reader, 1 << 16)
        os.close(reader)
        return received.decode()

    return on_terminal


@linux
def test_control_characters_are_shown_on_a_terminal_and_kept_in_a_pipe(run, on_terminal):
    rows = [f'"{ESCAPE}n",{x},"{ESCAPE}c{x}","{ESCAPE}t"\n' for x in (1, -1)]
    Path("odd.csv").write_text("note,x,y,task\n" + "".join(rows), encoding="utf-8")
    Path("fit.csv").write_text(
        "x,y,task\n" + "".join(row.partition(",")[2] for row in rows), encoding="utf-8"
    )
    line = "train stl fit.csv --targets y --task task --lam 1 --out m.ref"
    assert run(*line.split()).code == 0
    line = "predict m.ref odd.csv --keep note"
    assert run(*line.split()).out.count("\x1b[2J") == 6
    received = on_terminal(line)
    assert received.count(r"\x1b[2J\x9b\r\u202e") == 6
    received += on_terminal("solve stl \x1b[2Jmissing.csv")
    assert r"\x1b[2Jmissing.csv" in received
    assert not any(mark in received for mark in ("\x1b[2J", "\x9b", "\u202e"))
