"""Markdown that renders on GitHub, and links that are known to lead somewhere."""

import ast
import inspect
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from proofs.claims import code_of
from proofs.steps import ProofError

ROOT = Path(__file__).resolve().parent.parent
PAGES = ROOT / "docs" / "derivations"


def display(tex: str) -> str:
    """Return a displayed formula."""
    return f"```math\n{_safe(inspect.cleandoc(tex).strip())}\n```"


def prose(text: str) -> str:
    """Return Markdown without its indentation, and with `$` and `$$` in GitHub's safe forms."""
    pieces = inspect.cleandoc(text).split("$$")
    if len(pieces) % 2 == 0:
        raise ProofError(f"a display is never closed: {text}")
    blocks = [display(p) if k % 2 else _inline(p.strip()) for k, p in enumerate(pieces)]
    return "\n\n".join(filter(None, blocks))


def table(header: list[str], rows: list[list[str]]) -> str:
    """Return a table of cells that are already Markdown."""
    lines = [header, ["---"] * len(header), *rows]
    if any("|" in cell for line in lines for cell in line):
        raise ProofError(r"a table cell holds a bar; write \lvert, \lVert or \mid")
    return "\n".join(f"| {' | '.join(' '.join(c.split()) for c in line)} |" for line in lines)


def folded(summary: str, blocks: list[str]) -> str:
    """Return blocks of Markdown that stay hidden until the reader opens them."""
    return "\n\n".join([f"<details>\n<summary>{summary}</summary>", *blocks, "</details>"])


def toctree(pages: Iterable[str]) -> str:
    """Return a comment, which GitHub hides and docs/conf.py turns into a table of contents."""
    return "\n".join(["<!-- toctree", *pages, "-->"])


def anchor(title: str) -> str:
    """Return the fragment that GitHub gives a heading."""
    return re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")


def function_link(function: Any) -> str:
    """Return a link to the file that defines `function`."""
    code = code_of(function)
    path = Path(code.co_filename).resolve().relative_to(ROOT)
    module = ".".join(path.with_suffix("").parts).removeprefix("reference.")
    return _link(f"{module}.{code.co_qualname}", path.as_posix())


def source_link(place: str) -> str:
    """Return a link for `path` or `path::name`, or raise if there is no such file or name."""
    path, _, name = place.partition("::")
    if not (ROOT / path).is_file():
        raise ProofError(f"{path} does not exist")
    body = ast.parse((ROOT / path).read_text(encoding="utf-8")).body if name else []
    for part in filter(None, name.split(".")):
        defined = {n.name: n for n in body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
        if part not in defined:
            raise ProofError(f"{path} does not define {name}")
        body = defined[part].body
    return _link(name or path.removeprefix("tests/").removeprefix("reference/"), path)


def broken_links(pages: dict[str, str]) -> list[str]:
    """Return the relative links in `pages`, by file name, that lead to no file or heading."""
    broken = []
    for name, text in pages.items():
        without_math = re.sub(r"```.*?```|\$`.*?`\$", "", text, flags=re.DOTALL)
        for path, fragment in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", without_math):
            target, file = pages.get(path or name), (PAGES / path).resolve()
            if target is None and file.is_file():
                target = file.read_text(encoding="utf-8") if fragment else ""
            headings = map(anchor, re.findall(r"^#+ (.*)", target or "", flags=re.MULTILINE))
            if target is None or (fragment and fragment not in headings):
                broken.append(f"{name} links to {path}#{fragment}".rstrip("#"))
    return broken


def _link(name: str, path: str) -> str:
    return f"[`{name}`](../../{path})"


def _inline(text: str) -> str:
    if any(line.count("$") % 2 for line in text.splitlines()):
        raise ProofError(f"inline mathematics must close on its own line: {text}")
    return re.sub(r"\$`?(.+?)`?\$", lambda match: f"$`{_safe(match[1])}`$", text)


def _safe(tex: str) -> str:
    if r"\operatorname" in tex:
        raise ProofError(rf"GitHub does not render \operatorname; use \mathrm in {tex}")
    # GitHub can take a bare < for the start of a tag, and drops a \\ that ends a line.
    tex = re.sub(r"< ?", r"\\lt ", tex)
    return re.sub(r"\\\\\n\s*", r"\\\\ ", tex)
