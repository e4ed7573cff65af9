"""Draw a model's weights. matplotlib is loaded only when a picture is asked for."""

import importlib.util
import io
import warnings
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems.checks import Floats
from reference.training.features import Features
from reference.training.inspection import report
from reference.training.inspection.contents import Contents

FORMATS = ("png", "svg", "pdf")
MAX_NAMES = 40  # Along one side of a panel.
MAX_LETTERS = 36
# Names are drawn as they are spelt, and an SVG holds them as text, for its viewer's fonts.
STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "font.size": 9,
}


def format_of(path: str) -> str:
    """Return the format that the file's name asks for, if it can be drawn."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise InputError(f"--plot is {path}; give a name that ends in .png, .svg or .pdf")
    if importlib.util.find_spec("matplotlib") is None:
        raise InputError("--plot needs matplotlib; install the package's plot extra")
    return kind


def draw(found: Contents, record: dict[str, Any], top: int, kind: str) -> bytes:
    """Return a picture of the strongest features, the singular values and the correlations."""
    import matplotlib.style
    from matplotlib.figure import Figure

    relations, heights = record["relations"], [max(4, 2 + 0.16 * len(found.members[:MAX_NAMES]))]
    if any(score["strongest"] for score in record["scores"][:MAX_NAMES]):
        heights.insert(0, 2.2 + 0.2 * len(found.scores[:MAX_NAMES]))
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        figure = Figure((13, sum(heights)), layout="constrained")
        *above, below = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat
        if above and found.features:
            _strengths(above[0].subplots(), found, found.features, top)
        if len(relations["correlations"] or ()) > 1:
            left, right = below.subplots(1, 2, width_ratios=[2, 3])
            _heat(right, relations["correlations"], 1, "correlation", found.members, found.members)
            right.set_title(f"Correlation of the {found.kind}s' scores on the training rows")
        else:
            left = below.subplots()
        _singular_values(left, record["rank"])
        figure.savefig(stream := io.BytesIO(), format=kind, dpi=110)
    if kind != "svg" and any("missing from" in str(warning.message) for warning in seen):
        warnings.warn("the font lacks some letters; a .svg picture keeps them", stacklevel=2)
    return stream.getvalue()


def _strengths(axes: Any, found: Contents, features: Features, top: int) -> None:
    """Draw each score's strongest, in turn until the panel is full, and keep a score's together."""
    strengths = report.effects(found, features)[1][:MAX_NAMES]
    turns = zip_longest(*(report.strongest(row, top) for row in strengths))
    chosen = list(dict.fromkeys(j for turn in turns for j in turn if j is not None))[:MAX_NAMES]
    chosen.sort(key=lambda j: np.abs(strengths[:, j]).argmax())
    values, rows = strengths[:, chosen], [key["name"] for key, _ in found.scores[:MAX_NAMES]]
    unit, inputs = ("weight", "terms") if features.terms else ("change for 1 SD", "columns")
    columns = [report.name_of(j, features) for j in chosen]
    _heat(axes, values, abs(values).max(), unit, rows, columns)
    is_whole = len(rows) == len(found.scores)
    part = "" if is_whole else f", in the first {len(rows)} of {len(found.scores):,} scores"
    axes.set_title(f"The strongest {inputs}{part}")


def _singular_values(axes: Any, rank: dict[str, Any]) -> None:
    sigma = rank["singular_values"]
    axes.bar(np.arange(1, len(sigma) + 1), sigma)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.set_ylim(bottom=0)
    axes.set_title(f"Singular values of {rank['of']}")
    axes.set_xlabel(f"{rank['value']} of {len(sigma)} are above {rank['cutoff']:g} of the largest")


def _heat(
    axes: Any, values: Floats, limit: float, unit: str, rows: list[str], columns: list[str]
) -> None:
    style = {"cmap": "RdBu_r", "aspect": "auto", "interpolation": "nearest"}
    axes.set_facecolor("grey")  # It shows where there is no value.
    axes.figure.colorbar(axes.imshow(values, vmin=-limit, vmax=limit, **style), label=unit)
    slanted = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"}
    for axis, names, options in ((axes.yaxis, rows, {}), (axes.xaxis, columns, slanted)):
        ticks = range(0, len(names), -(-len(names) // MAX_NAMES))
        axis.set_ticks(ticks, [_label(names[i]) for i in ticks], **options)


def _label(name: str) -> str:
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)
    half = MAX_LETTERS // 2
    return text if len(text) <= MAX_LETTERS else f"{text[:half]}…{text[-half:]}"
