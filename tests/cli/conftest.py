import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from reference.cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys, unforked):
    """Run a command line in this process."""

    def run(*words):
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run


@pytest.fixture
def check(run):
    """Check a result file, and return the exit code with the verdict, or with the error."""

    def check(path, preset, *settings):
        options = [word for setting in settings for word in ("--set", setting)]
        result = run("check", path, "--as", preset, "--json", *options)
        return result.code, result.json if result.out else result.err

    return check


@pytest.fixture
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def train(run):
    def train(*words):
        result = run("train", *words, "--out", "m.ref", "--json")
        assert result.code == 0, result.err
        return result.json | {"err": result.err}

    return train


@pytest.fixture
def apply(run):
    def apply(command, *words):
        result = run(command, "m.ref", *words, "--json")
        assert result.code == 0, result.err
        return result.json if command == "evaluate" else pd.DataFrame(result.json["predictions"])

    return apply
