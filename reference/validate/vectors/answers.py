"""Find the answers that another program has saved for the vectors, and grade them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reference.errors import InputError
from reference.io import files
from reference.validate.checking import check
from reference.validate.results.files import TABLES, Result
from reference.validate.results.presets import PRESETS
from reference.validate.vectors.cases import Case, shipped
from reference.validate.verdict import Verdict

PARTS = ("W", "intercept", "alpha", "embedding", "label_sets")
_OWN_FILE = ("", ".mat", ".npz", ".json")  # The endings of a folder or file for one case.
# An id, as it stands or as MATLAB and R respell it, and perhaps a variable after it.
_NAME = re.compile(r"(?:^|\.)([a-z]+)[-_.](\d{3})(?:[-_.](.+))?$")


@dataclass(frozen=True)
class Grade:
    """A case's verdict. Without one, the answer is "missing", or is "bad" for the `error`."""

    case: Case
    verdict: Verdict | None = None
    error: str | None = None

    @property
    def status(self) -> str:
        if self.verdict is not None:
            return self.verdict.status
        return "bad" if self.error else "missing"


class Answers:
    """A folder or a file, in which answers are named by the ids of their cases."""

    def __init__(self, path: Path) -> None:
        self._own: dict[str, list[Path]] = {}  # By id: the files and folders for that case alone.
        self._keys: dict[str, list[tuple[str, str]]] = {}  # By id: variables and their keys.
        with files.naming(path):
            entries = sorted(path.iterdir()) if path.is_dir() else [path]
            for entry in entries:
                id, rest = _split(entry.name if entry.is_dir() else entry.stem)
                if id and not rest and (entry.is_dir() or entry.suffix.lower() in _OWN_FILE):
                    self._own.setdefault(id, []).append(entry)
            if id_of_folder := path.is_dir() and _split(path.name)[0]:
                self._own.setdefault(id_of_folder, []).append(path)
            has_tables = any(entry.suffix.lower() in TABLES for entry in entries)
            if has_tables if path.is_dir() else not self._own:
                self._pooled = Result(path)
                for key in self._pooled.stored:
                    id, rest = _split(key)
                    if id:
                        self._keys.setdefault(id, []).append((rest.rpartition(".")[2] or "W", key))
            if unknown := sorted(self.ids - {case.id for case in shipped()}):
                raise InputError(f"no vector has the id {unknown[0]}; rename or remove it")
            if not self.ids:
                raise InputError(
                    "it has no answers; name each by its case's id, as in mtfl-001.mat, "
                    "mtfl-001.json, mtfl-001.csv or mtfl-001/W.csv, or as the keys of one file"
                )

    @property
    def ids(self) -> set[str]:
        """The ids that something is saved under."""
        return {*self._own, *self._keys}

    def grade(self, case: Case, tol: float) -> Grade:
        """Judge the answer to a case, if there is one."""
        try:
            parts = self._parts(case)
            return Grade(case, judge(case, parts, tol) if parts else None)
        except (InputError, OSError) as error:
            return Grade(case, error=str(error))

    def _parts(self, case: Case) -> dict[str, Any]:
        preset = PRESETS[case.model]
        variables = {**preset.variables, **preset.optional}
        spellings = {part: variables[part].split() for part in PARTS if part in variables}
        if "intercept" in spellings:
            spellings["intercept"].append("intercept")
        found = [_found(Result(path), spellings) for path in self._own.get(case.id, [])]
        if keys := self._keys.get(case.id):
            pooled = {p: [key for n, key in keys if n in names] for p, names in spellings.items()}
            if twice := [names for names in pooled.values() if len(names) > 1]:
                raise InputError(f"{' and '.join(twice[0])} stand for the same thing; keep one")
            found.append(_found(self._pooled, pooled))
        answers = [parts for parts in found if parts.keys() & {"W", "alpha"}]
        if len(answers) > 1:
            raise InputError("it has two answers, in different files; keep one")
        if not answers:
            return {}
        parts = answers[0]
        if "W" not in parts:
            return {"alpha": parts["alpha"]}
        parts.pop("alpha", None)
        return parts


def judge(case: Case, parts: dict[str, Any], tol: float, *, diagnose: bool = True) -> Verdict:
    """Check an answer. A labeling case's own sets and embedding serve if none are given."""
    if "W" in parts:
        parts = case.space() | parts
    return check(case.problem, **parts, tol=tol, diagnose=diagnose)


def _split(name: str) -> tuple[str, str]:
    """Return the id that a name holds and what follows it, or two empty strings."""
    match = _NAME.search(name)
    if not match or name.startswith("."):
        return "", ""
    is_ours = any(case.id.startswith(f"{match[1]}-") for case in shipped())
    return (f"{match[1]}-{match[2]}", match[3] or "") if is_ours else ("", "")


def _found(result: Result, spellings: dict[str, list[str]]) -> dict[str, Any]:
    variables = {part: result.find(names) for part, names in spellings.items()}
    return {part: variable[1] for part, variable in variables.items() if variable}
