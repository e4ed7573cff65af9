"""Find the answers that another program has saved for the vectors, and judge them."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from reference.errors import InputError
from reference.io import files
from reference.validate.checking import check
from reference.validate.results.presets import PRESETS
from reference.validate.results.workspace import TABLES, Workspace, load
from reference.validate.vectors.cases import Case, shipped
from reference.validate.verdict import Verdict

PARTS = ("W", "intercept", "alpha", "embedding", "label_sets")
OWN_FILE = (".mat", ".npz", ".json")
# An id, as it stands or as MATLAB and R respell it, and perhaps a variable after it.
NAME = re.compile(r"(?:^|\.)([a-z]+)[-_.](\d{3})(?:[-_.](.+))?$")

Source = Path | dict[str, Any]  # A file or folder for one case alone, or its variables in a pool.


def sources(path: Path) -> dict[str, list[Source]]:
    """Return, by id, everything in a folder or a file that is named after a case."""
    found: dict[str, list[Source]] = defaultdict(list)
    with files.naming(path):
        entries = sorted(path.iterdir()) if path.is_dir() else []
        for entry in (path, *entries):
            id, rest = _split(entry.name if entry.is_dir() else entry.stem)
            if id and not rest and (entry.is_dir() or entry.suffix.lower() in OWN_FILE):
                found[id].append(entry)
        has_tables = any(entry.suffix.lower() in TABLES for entry in entries)
        if has_tables or not (path.is_dir() or found):
            for id, variables in _pooled(load(path)).items():
                found[id].append(variables)
        if unknown := sorted(found.keys() - {case.id for case in shipped()}):
            raise InputError(f"no vector has the id {unknown[0]}; rename or remove it")
        if not found:
            raise InputError(
                "it has no answers; name each by its case's id, as in mtfl-001.mat, "
                "mtfl-001.json, mtfl-001.csv or mtfl-001/W.csv, or as the keys of one file"
            )
    return found


def read(case: Case, saved: list[Source]) -> dict[str, Any]:
    """Return the answer to a case as arguments of `check`, which are none if it is missing."""
    variables, answers = PRESETS[case.model].variables, []
    for source in saved:
        workspace, parts = Workspace(load(source) if isinstance(source, Path) else source), {}
        for part in PARTS:
            if part in variables and (found := workspace.find([*variables[part].split(), part])):
                parts[part] = found.value
        if "W" in parts:
            answers.append({name: value for name, value in parts.items() if name != "alpha"})
        elif "alpha" in parts:
            answers.append({"alpha": parts["alpha"]})
    if len(answers) > 1:
        raise InputError("it has two answers, in different files; keep one")
    return answers[0] if answers else {}


def judge(case: Case, parts: dict[str, Any], tol: float, *, diagnose: bool = True) -> Verdict:
    """Check an answer. A labeling case's own sets and embedding serve if none are given."""
    if "W" in parts:
        parts = case.space() | parts
    return check(case.problem, **parts, tol=tol, diagnose=diagnose)


def _pooled(variables: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Sort variables by the id in their names. An id alone stands for W."""
    pools: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, value in Workspace(variables).variables.items():
        id, rest = _split(key)
        if id and not isinstance(value, dict):
            pools[id][f"{key.removesuffix(rest).rstrip('-_.')}.{rest or 'W'}"] = value
    return pools


def _split(name: str) -> tuple[str, str]:
    """Return the id that a name holds and what follows it, or two empty strings."""
    match = NAME.search(name)
    if not match or name.startswith("."):
        return "", ""
    is_ours = any(case.id.startswith(f"{match[1]}-") for case in shipped())
    return (f"{match[1]}-{match[2]}", match[3] or "") if is_ours else ("", "")
