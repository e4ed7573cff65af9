"""What every reader yields: columns with names and kinds, to which nothing has been done."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.io.names import shown
from reference.problems.checks import Floats, Ints


@dataclass(frozen=True, eq=False)
class Column:
    """A named column. Its `values` are texts, or an array of numbers or of positions in `levels`.

    A missing value is blank text, or NaN.
    """

    name: str
    values: Any
    lines: Sequence[int]  # Where each row is in the file, for messages.
    levels: Sequence[str] = ()
    stored: Ints | None = None  # The rows that `values` covers, if the others are 0.
    unclear: Collection[str] = ()  # Words that may be names here, or may mean "missing".
    place: str = "line"

    @property
    def is_text(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    def dense(self) -> Floats:
        """Return the number or the position in each row."""
        if self.stored is None:
            return self.values
        values = np.zeros(len(self.lines))
        values[self.stored] = self.values
        return values

    @cached_property
    def cells(self) -> Sequence[str]:
        """Each row's value as text."""
        if self.is_text:
            return self.values
        distinct, inverse = np.unique(self.dense(), return_inverse=True)
        words = ["" if np.isnan(x) else self._word(x) for x in distinct.tolist()]
        return [words[k] for k in inverse.tolist()]

    def _word(self, x: float) -> str:
        return self.levels[int(x)] if self.levels else str(x).removesuffix(".0")

    def refuse(self, row: int, problem: str) -> NoReturn:
        """Raise an error about one cell."""
        cell = shown(self.cells[row]) if self.cells[row].strip() else "no value"
        raise InputError(
            f"{self.place} {self.lines[row]} has {cell} in column {shown(self.name)}{problem}"
        )

    def forbid(self, is_wrong: Callable[[str], Any], problem: str) -> None:
        """Refuse the first cell that is wrong, if there is one."""
        for cell in filter(is_wrong, dict.fromkeys(self.cells)):
            self.refuse(self.cells.index(cell), problem)


@dataclass(frozen=True)
class Table:
    """A file's columns, and what its format says about them."""

    columns: Sequence[Column] = ()  # The caller's arguments and the usual names give their roles.
    roles: Mapping[str, list[Column]] = field(default_factory=dict)  # Settled by the reader.
    matrices: Dataset = field(default_factory=Dataset)  # What the file holds as a whole matrix.
    sparse: bool = False
    decimal: str = "."  # The decimal mark where no number shows it, or blank if none is safe.
    doubt: str = ""  # A likely cause of any fault that is found in the columns.

    @property
    def n_rows(self) -> int:
        if self.matrices.X is not None:
            return self.matrices.X.shape[0]
        return len(self.columns[0].lines) if self.columns else 0
