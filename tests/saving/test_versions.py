"""Files of each format version must open and predict the same for ever. Never write them again."""

import json
import zipfile
from dataclasses import make_dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import reference as ref
from reference.io.dataset import Dataset
from reference.problems.checks import Floats
from reference.problems.terms import PARAMETERS
from reference.saving import archive, codec, model_records, records
from reference.training.model import digest

FOLDER = Path(__file__).parent / "version1"
EXPECTED = {
    f"{path.parent.name}/{name}": expected
    for path in sorted(FOLDER.parent.glob("version*/expected.json"))
    for name, expected in json.loads(path.read_text()).items()
}
ROUNDING = 1e-12  # Another BLAS may add in another order.


def top(path):
    return json.loads(zipfile.Path(path, "record.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_file_opens_and_predicts_the_same(name, behaviour):
    path, expected = FOLDER.parent / name, EXPECTED[name]
    loaded = ref.load(path)
    found = behaviour(loaded)
    assert path.parent.name == f"version{top(path)['version']}"
    assert type(loaded).__name__ == expected["class"]
    assert found["predicted"] == expected["predicted"]
    np.testing.assert_allclose(found["numbers"], expected["numbers"], rtol=0, atol=ROUNDING)


def test_every_kind_of_record_has_a_file():
    kinds = {record.kind for record in (*records.SAVED, *model_records.SAVED)}
    assert {top(FOLDER.parent / name)["content"]["kind"] for name in EXPECTED} == kinds


@pytest.mark.parametrize(
    ("annotation", "default", "other"), [(Floats | None, None, np.ones((1, 2))), (float, 0.0, 2.0)]
)
def test_an_added_field_changes_only_the_files_that_use_it(annotation, default, other, tmp_path):
    old = codec.Record("thing", make_dataclass("Old", [("a", float)]))
    new = codec.Record("thing", make_dataclass("New", [("a", float), ("b", annotation, default)]))

    def passed(writing, reading, b):
        writer = archive.Writer()
        with (tmp_path / "saved").open("wb") as stream:
            writer.finish(writing.write(SimpleNamespace(a=1, b=b), writer), stream)
        with (tmp_path / "saved").open("rb") as stream:
            reader = archive.Reader(stream)
            return reading.read(reader.content, reader)

    assert passed(old, new, other).b == default
    assert passed(new, old, default).a == 1
    np.testing.assert_array_equal(passed(new, new, other).b, other)
    with pytest.raises(ref.InputError, match="newer release"):
        passed(new, old, other)


def test_a_trained_model_holds_its_vocabulary_labels_and_certificate():
    model = ref.load(FOLDER / "trained-words.ref")
    assert {"goal", "late match"} <= set(model.vocabulary)
    assert model.label_names == ["politics", "sport"]
    solution = model.estimator.solution_
    fresh = ref.certify(solution.problem, solution)
    assert fresh.upper == pytest.approx(model.certificate.upper, rel=ROUNDING)


def test_a_trained_model_still_recognises_its_training_data():
    texts = ["goal in the late match", "vote on the law", "law on match fixing"]
    texts += ["試合の結果", "投票の結果", "今日は雨", "rain today"]
    assert digest(Dataset(texts=texts)) == ref.load(FOLDER / "trained-words.ref").source.digest
    X = ref.load(FOLDER / "ridge-problem.ref").X
    assert digest(Dataset(X=X)) == ref.load(FOLDER / "trained-table.ref").source.digest


def test_the_specification_names_every_kind_and_field():
    page = (Path(__file__).parents[2] / "docs" / "saved-files.md").read_text(encoding="utf-8")
    for record in codec.RECORDS.values():
        names = {record.kind, *record.fields} - PARAMETERS.keys()  # One sentence covers the terms.
        assert [name for name in names if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("name", "version"),
    [("version3/mml-saturated.ref", 3), ("version2/program.ref", 3), ("version1/mml-dual.ref", 2)],
)
def test_only_a_new_kind_of_record_raises_a_file_s_version(name, version, tmp_path):
    ref.save(ref.load(FOLDER.parent / name), tmp_path / "again.ref")
    assert top(tmp_path / "again.ref")["version"] == version
