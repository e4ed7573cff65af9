"""A program as text, and as LaTeX. The paper's parts have formulas; a user's have cvxpy's words."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from reference.primal.parts import nodes, variables

MAX_LINES, MAX_WIDTH = 12, 200  # Of the constraints, and of any one part.

_PLAINER = {  # Of cvxpy's text.
    r"\s+": " ",
    r"\+ -": "- ",
    r", None, False\)": ")",
    r", (\d), False\)": r", axis=\1)",
    r"quad_over_lin\(((?:(?!quad_over).)*?), 1\.0\)": r"sum_squares(\1)",
    r"(?<!\w)\((\w+(\[[^]]*\])?)\)": r"\1",
    r"\bSum\(": "sum(",
    r" - 0 >>": " >>",
}
_LATEX = {
    r"\|\|": r"\\| ",
    r"_(\w\w+)": r"_{\1}",
    r"\b(sum|ln|exp|max|min|phi|xi|delta|Omega)(?![a-zA-Z])": r"\\\1 ",
    r"(?<![\\\w{])([a-z]{2,})\b": r"\\,\\mathrm{\1}\\,",
    r"<(W[^>]*)>": r"\\langle \1 \\rangle",
    r">=": r"\\ge",
    r"<=": r"\\le",
    r"'": r"^\\top ",
    r"(\d)e\+?(-?)0*(\d+)": r"\1 \\cdot 10^{\2\3}",
}
_ESCAPES = {c: "\\" + c for c in " #$%&_{}"} | {"\\": r"\backslash ", "^": r"\hat{}", "~": r"\sim "}
_ESCAPES |= {"<": r"\lt ", ">": r"\gt "}


def described(root: Any, program: Any) -> str:
    """Return the paper's formula for a part, or else cvxpy's text with names in place of data."""
    paper, formulas = program.paper, program.paper.formulas
    if program.problem.sample_weight is None:
        formulas = {key: text.replace(" c_i", "") for key, text in formulas.items()}
    if id(root) in formulas:
        return formulas[id(root)]
    names = {key: f"({text})" for key, text in formulas.items()}
    names |= {id(paper.linear.scores): "scores", id(paper.named.get("margins")): "margins"}
    text = str(root)
    for node in nodes([root]):  # The outer ones come first.
        short = names.get(id(node))
        if short is None and not isinstance(node, cp.Parameter) and node.size > 1:
            short = _constant(node, paper.named["y"])
        if short is not None:
            text = text.replace(str(node), short)
    for pattern, replacement in _PLAINER.items():
        text = re.sub(pattern, replacement, text)
    return text if len(text) <= MAX_WIDTH else text[: MAX_WIDTH - 3] + "..."


def _constant(node: Any, y: Any) -> str | None:
    if not isinstance(node, cp.Expression) or node.variables() or node.parameters():
        return None
    value = node.value
    if not sp.issparse(value):
        if np.array_equal(value, y):
            return "y"
        if value.min() == value.max():
            return f"{value.flat[0]:.10g}"
        if value.size <= 6:
            return str(value.tolist())
    return f"array{list(node.shape)}"


def as_text(program: Any) -> str:
    """Return a program with a line for each part."""
    return "\n".join(f"{head:<12}{sign}{text}" for head, sign, text, _ in _lines(program))


def as_line(program: Any) -> str:
    """Return the objective and the constraints, on one line."""
    lines = takewhile(lambda line: line[0] != "where", _lines(program))
    words = (f" + {text}" if sign else f", {head} {text}" for head, sign, text, _ in lines)
    return "".join(words).replace(",  ", ", ").removeprefix(", minimise ")


def as_latex(program: Any) -> str:
    """Return a program for a notebook."""
    rows = [rf"\text{{{a}}} & {b}{_latex(text, ours)}" for a, b, text, ours in _lines(program)]
    return "$$\\begin{array}{ll}\n" + " \\\\\n".join(rows) + "\n\\end{array}$$"


def _lines(program: Any) -> Iterator[tuple[str, str, str, bool]]:
    """Yield each line's heading, sign and text, and whether that is one of our formulas."""
    costs, constraints = program.parts(least=False)
    for heading, sign, parts in (
        ("minimise", "+ ", costs),
        ("subject to", "", constraints[:MAX_LINES]),
    ):
        for k, part in enumerate(parts):
            is_ours = id(part) in program.paper.formulas
            yield heading * (k == 0), sign * (k > 0), described(part, program), is_ours
    if len(constraints) > MAX_LINES:
        yield "", "", f"and {len(constraints) - MAX_LINES} more", False
    for k, note in enumerate(_notes(program)):
        yield "where" * (k == 0), "", note, False


def _notes(program: Any) -> Iterator[str]:
    whole = program.cvxpy
    yield ", ".join(map(_kind, variables([program.scores, whole]).values()))
    if "embedding" in program.paper.named:
        similarity = program.similarity or getattr(program.problem, "similarity", "dice")
        yield f"scores = W x, and phi embeds the similarity {similarity}"
    else:
        yield "scores = z = x.w" + " + b" * (program.intercept is not None)
    if "v" in program.paper.variables:
        yield "U = W - [v, ..., v]"
    yield from (f"{p.name()} = {p.value!s:.60}" for p in whole.parameters())


def _kind(variable: cp.Variable) -> str:
    kinds = [name for name, value in variable.attributes.items() if value is True]
    kinds += ["PSD"] * (variable.name() in ("D", "Omega") and kinds == ["symmetric"])
    shape = " x ".join(map(str, variable.shape)) or "a number"
    return " ".join([variable.name(), "is", shape, *kinds])


def _latex(text: str, is_formula: bool) -> str:
    if not is_formula:
        return rf"\mathtt{{{text.translate(str.maketrans(_ESCAPES))}}}"
    for pattern, replacement in _LATEX.items():
        text = re.sub(pattern, replacement, text)
    return text
