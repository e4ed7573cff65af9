"""Every name, argument and flag that the manual shows exists."""

import argparse
import dataclasses
import functools
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import reference as ref
from reference import cli, estimators, testing, verifier

ROOT = Path(__file__).parents[2]
# The page for contributors is about what is private, and about other tools.
PAGES = [ROOT / "README.md", *sorted({*ROOT.glob("docs/*.md")} - {ROOT / "docs/contributing.md"})]
PUBLIC = {name: getattr(m, name) for m in (ref, estimators, testing) for name in m.__all__}
RETURNED = re.findall(r"autoclass:: (\S+)", (ROOT / "docs/api.rst").read_text(encoding="utf-8"))
CLASSES = [*filter(inspect.isclass, PUBLIC.values()), *map(pkgutil.resolve_name, RETURNED)]
CALLABLES = [
    *PUBLIC.items(),
    *(m for c in CLASSES for m in inspect.getmembers(c, callable)),
]
FOREIGN = {"scoring", "sep"}  # Of scikit-learn's searches, and of Excel's first line.


def spans(page):
    """Return the code within the prose. The blocks run as examples."""
    prose = re.sub(r"(?ms)^```.*?^```|\$`.*?`\$", "", page.read_text(encoding="utf-8"))
    return re.findall(r"`([^`]+)`", prose)


def flags(parser):
    """Return the flags in the help of a command, and of those below it."""
    found = set(re.findall(r"--[\w-]+", parser.format_usage())) | {"--help"}
    for action in parser._actions:
        found |= set(action.option_strings)
        if isinstance(action, argparse._SubParsersAction):
            found = found.union(*map(flags, action.choices.values()))
    return found


@functools.cache
def arguments(function):
    try:
        return inspect.signature(function).parameters
    except ValueError:  # It is built in.
        return {}


def exists(dotted):
    owner, *path = dotted.split(".")
    if owner in PUBLIC and dataclasses.is_dataclass(PUBLIC[owner]):
        return hasattr(PUBLIC[owner], path[0]) or path[0] in PUBLIC[owner].__dataclass_fields__
    try:
        return bool(pkgutil.resolve_name(".".join(["reference", *path])))
    except (ImportError, AttributeError):
        return False


@pytest.fixture(scope="module")
def known_flags():
    scripts = [verifier.__file__, *ROOT.glob("experiments/**/*.py")]
    sources = "".join(Path(script).read_text(encoding="utf-8") for script in scripts)
    return flags(cli.parser()) | set(re.findall(r'"(--[\w-]+)"', sources))


@pytest.fixture(scope="module")
def every():
    return {argument for _, function in CALLABLES for argument in arguments(function)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_what_a_page_shows_exists(page, known_flags, every):
    missing = []
    for span in spans(page):
        if re.match(r"reference |--", span):
            missing += set(re.findall(r"(?<!\S)--[a-z][\w-]*\w(?![\w-])", span)) - known_flags
        if dotted := re.match(r"(ref|reference|[A-Z]\w+(Problem|Verdict))(\.\w+)+", span):
            missing += [span] * (not exists(dotted[0]))
        if call := re.fullmatch(r"(?:[\w.]+\.)?(\w+)\((.*)\)", span):
            meant = [arguments(function) for name, function in CALLABLES if name == call[1]]
            given = set(re.findall(r"(\w+)=", re.sub(r"\(.*\)", "", call[2])))
            if meant and not any(given <= {*each} or "options" in each for each in meant):
                missing.append(span)
        if keyword := re.fullmatch(r"([a-z_]\w+)=(\".*\"|True|False|None|)", span):
            missing += {keyword[1]} - every - FOREIGN
    assert missing == []
