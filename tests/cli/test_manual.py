"""Every example in the README and the guides runs as printed, and prints what is shown."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHER_LANGUAGES = {"octave": "octave", "Rscript": "r-base"}  # A program, and its package.
NOT_RUN = {"math", "text", "json", "{include}", "{toctree}"}
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page):
    return re.findall(r"^```(\S*).*?\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def other_language(block):
    return next((name for name in OTHER_LANGUAGES if f"$ {name} " in block), None)


@pytest.fixture
def console(run, tmp_path, monkeypatch):
    """Run a block of commands in a folder that has what a checkout has."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "reference").mkdir()
    shutil.copy(reference.verifier.__file__, tmp_path / "reference")
    monkeypatch.chdir(tmp_path)

    def console(block):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, shown = step.split("\n", 1)
            program, *words = shlex.split(command)
            if program == "reference":
                result = run(*words)
                code, printed = result.code, result.out + result.err
            else:
                program = sys.executable if program == "python" else program
                done = subprocess.run([program, *words], capture_output=True, text=True)
                code, printed = done.returncode, done.stdout or done.stderr * bool(done.returncode)
            assert code == 0, f"{command}\n{printed}"
            assert doctest.OutputChecker().check_output(shown, printed, FLAGS), printed

    return console


@pytest.mark.parametrize(
    "page",
    [
        page if page.stem == "README" else pytest.param(page, marks=pytest.mark.thorough)
        for page in PAGES
    ],
    ids=lambda page: page.stem,
)
def test_a_page_runs_as_printed(page, console, capsys):
    names = {}
    for language, block in blocks(page):
        if language == "python" and block.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(block, {}, page.name, None, 0)
            example.globs, report = names, []
            runner = doctest.DocTestRunner(optionflags=FLAGS, verbose=False)
            failed, _ = runner.run(example, out=report.append, clear_globs=False)
            assert not failed, "".join(report)
        elif language == "python":
            exec(block, names)
            assert capsys.readouterr().out == "", "show what it prints, with >>>"
        elif language == "console":
            if not other_language(block):
                console(block)
        elif language == "csv":
            files = [path.read_text().splitlines() for path in Path("examples").glob("*.csv")]
            assert any(set(block.splitlines()) <= set(lines) for lines in files)
        elif language == "sh":
            commands = {line.partition("#")[0].strip() for line in block.splitlines()}
            assert commands <= set((ROOT / ".ci" / "run").read_text().splitlines())
        else:
            assert language in NOT_RUN


@pytest.mark.thorough
@pytest.mark.parametrize("program", OTHER_LANGUAGES)
def test_an_example_in_another_language_runs_as_printed(program, console):
    (block,) = [b for page in PAGES for _, b in blocks(page) if other_language(b) == program]
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed; conda-forge has it as {OTHER_LANGUAGES[program]}")
    console(block)
