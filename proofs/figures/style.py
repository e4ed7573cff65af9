"""What the figures share. The colours stay distinct for colour-blind readers."""

from typing import Any

from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#007A5A", "#555555"


def panels(*titles: str, height: float = 3.6, **options: Any) -> tuple[Figure, Any]:
    """Return a figure with a row of titled axes."""
    figure = Figure(figsize=(9, height), dpi=110, layout="constrained")
    row = figure.subplots(1, len(titles), **options)
    for axes, title in zip(row, titles, strict=True):
        axes.set_title(title, fontsize=11)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row
