"""Build the site with Sphinx, from the Markdown that GitHub shows."""

import re
from typing import Any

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


def setup(app: Any) -> None:
    """Have Sphinx read each page through `for_myst`."""
    app.connect("source-read", for_myst)
