import errno
import json
import os
import pickle
import sys
import zipfile

import numpy as np
import pytest
import scipy.sparse as sp

import reference as ref
from reference.saving import archive


@pytest.fixture(scope="module")
def solution():
    X = sp.csr_array([[1, 0, 2], [0, 1, 0.5], [1, 1, 0], [0, 0, 1]])
    return ref.solve(ref.LabelingProblem(X, [[1, 0], [0, 1], [1, 1], [0, 0]]))


@pytest.fixture
def path(solution, tmp_path):
    ref.save(solution, tmp_path / "saved")
    return tmp_path / "saved"


def rewrite(path, keys, value):
    """Change one entry of the record, or the numbers of the array there."""
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    top = node = json.loads(members["record.json"])
    *parents, last = keys.split(".")
    for key in parents:
        node = node[key]
    if callable(value):
        entry = node[last]
        numbers = np.frombuffer(members[entry["member"]], entry["type"])
        members[entry["member"]] = value(numbers).tobytes()
    else:
        node[last] = value
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in (members | {"record.json": json.dumps(top)}).items():
            new.writestr(name, data)


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        ("version", 4, "format version 4.*upgrade"),
        ("version", "1", "damaged.*version"),
        ("format", "other", "another program"),
        ("content.kind", "this.s", "damaged.*unknown"),
        ("content.problem.kind", "ridge-problem", "damaged.*not a mml-problem"),
        ("content.extra", 1, "extra.*newer release, or damaged"),
        ("content.problem.C", -1, "damaged.*C is -1"),
        ("content.certificate.gap", None, "damaged.*gap"),
        ("content.problem.Y.shape", [10**9, 10**9], "damaged.*shape"),
        ("content.problem.Y.type", "object", "damaged.*not an array of bool"),
        ("content.problem.X.indices", lambda a: a + 1, "damaged.*outside the matrix"),
        ("content.problem.X.indptr", lambda a: a[[0, 2, 1, 3, 4]], "damaged.*not in order"),
        ("content.multipliers.rows", lambda a: a - 1, "damaged.*do not fit"),
        ("content.multipliers.values", lambda a: a * np.nan, "damaged.*NaN"),
    ],
)
def test_a_wrong_record_is_refused_with_its_cause(path, keys, value, message):
    rewrite(path, keys, value)
    with pytest.raises(ref.InputError, match=message):
        ref.load(path)
    assert "this" not in sys.modules


def test_a_changed_byte_or_a_cut_is_refused_or_harmless(path, solution, behaviour):
    content, expected = path.read_bytes(), behaviour(solution)
    for k in range(0, len(content), 13):
        path.write_bytes(content[:k])
        with pytest.raises(ref.InputError, match="damaged"):
            ref.load(path)
        path.write_bytes(content[:k] + bytes([content[k] ^ 0x55]) + content[k + 1 :])
        try:
            loaded = ref.load(path)
        except ref.InputError:
            continue
        assert (behaviour(loaded), loaded.certificate) == (expected, solution.certificate)


def test_other_files_are_named_as_such(tmp_path):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([1]))
    np.savez(tmp_path / "a.npz", X=[1])
    causes = {"a.pkl": "not a saved file", "a.npz": "no record", "b": "opened", "": "ordinary"}
    for name, message in causes.items():
        with pytest.raises(ref.InputError, match=message):
            ref.load(tmp_path / name)
    with pytest.raises(ref.InputError, match="path is None"):
        ref.load(None)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_RECORD_BYTES"])
def test_the_limits_count_unpacked_bytes_on_loading_and_saving(limit, tmp_path, monkeypatch):
    X, tasks = np.zeros((2, 10_000)), ["a" * 100_000, "b"]
    problem, path = ref.MultiTaskProblem.stl(X, [0, 1], tasks, 1), tmp_path / "saved"
    ref.save(problem, path)
    assert path.stat().st_size < 50_000
    monkeypatch.setattr(archive, limit, 50_000)
    with pytest.raises(ref.TooLargeError, match="limit of 50,000"):
        ref.load(path)
    with pytest.raises(ref.TooLargeError, match="limit of 50,000"):
        ref.save(problem, path)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, solution, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ref.InputError, match="No space left"):
        ref.save(solution.problem, path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_saving_again_gives_the_same_bytes_and_keeps_the_permissions(path, solution):
    before = path.read_bytes()
    path.chmod(0o600)
    ref.save(solution, path)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (before, 0o600)
