import json
from dataclasses import dataclass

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
def run(capsys):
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
