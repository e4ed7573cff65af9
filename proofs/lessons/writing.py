"""How a lesson gets its numbers, tables and figures into its text."""

import inspect
from collections.abc import Iterable
from string import Template
from typing import Any

import numpy as np

from proofs import markup
from proofs.steps import ProofError


class _Text(Template):
    delimiter = "@"  # TeX has taken the dollar sign and the braces.


def fill(text: str, **values: Any) -> str:
    """Return the text without its indentation, and with each `@name` replaced by its value."""
    return _Text(inspect.cleandoc(text)).substitute({k: show(v) for k, v in values.items()})


def show(value: Any) -> str:
    """Return text as it is, a number to at most three decimals, or a vector of such numbers."""
    if isinstance(value, str):
        return value
    if np.ndim(value):
        return f"({', '.join(map(show, value))})"
    # The first rounding keeps a solver's last digits from deciding a tie such as 0.0625.
    return f"{round(round(float(value), 6), 3) + 0.0:.10g}".replace("-", "−")


def table(header: list[str], *columns: Iterable[Any]) -> str:
    """Return a table from its columns."""
    return markup.table(header, [list(map(show, row)) for row in zip(*columns, strict=True)])


def figure(name: str, alt: str, caption: str) -> str:
    """Return one of the images that `python -m proofs.figures` draws, above its caption."""
    alt = " ".join(alt.split())
    return f"![{alt}](figures/{name}.png)\n\n**Figure.** {inspect.cleandoc(caption)}"


def expect(holds: Any, sentence: str) -> None:
    """Fail unless the numbers bear out a sentence of the lesson."""
    if not np.all(holds):
        raise ProofError(f"a lesson says that {sentence}, but its example does not")


def close(a: Any, b: Any) -> bool:
    """Tell whether two results agree in every digit that a lesson shows, and in two more."""
    return bool(np.allclose(a, b, rtol=0, atol=1e-5))
