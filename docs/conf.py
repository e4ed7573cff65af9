"""Build the site with Sphinx, from the Markdown that GitHub shows."""

import re
from typing import Any

from pygments.lexers.special import TextLexer

project = html_title = "MML and wMTL"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx.ext.viewcode"]
html_theme = "furo"
html_show_copyright = False
myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4
default_role = "literal"
autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True


def for_myst(_app: Any, _page: str, source: list[str]) -> None:
    """Rewrite GitHub's inline mathematics, and the tables of contents that it hides as comments."""
    text = re.sub(r"\$`([^`]+)`\$", r"{math}`\1`", source[0])
    source[0] = re.sub(r"(?s)<!-- toctree\n(.*?)-->", r"```{toctree}\n:hidden:\n\n\1```", text)


def plain_bars(_app: Any, _kind: str, _name: str, _obj: Any, _options: Any, lines: Any) -> None:
    """Keep the |A| of a docstring from being read as a substitution."""
    lines[:] = [line.replace("|", r"\|") for line in lines]


def setup(app: Any) -> None:
    """Register the rewriting above."""
    app.connect("source-read", for_myst)
    app.connect("autodoc-process-docstring", plain_bars)
    app.add_lexer("csv", TextLexer)
