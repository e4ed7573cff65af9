"""Turn records into Markdown tables and plotted series."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from experiments.trials import Record

MARKERS = "osD^vPX"


def grouped(records: Iterable[Record], tag: str) -> dict[Any, list[Record]]:
    """Group records by a tag's value, in order of first appearance."""
    groups: dict[Any, list[Record]] = {}
    for record in records:
        groups.setdefault(record[tag], []).append(record)
    return groups


def spread(values: Any, digits: int = 3, sign: str = "") -> str:
    """Write the mean and the sample standard deviation.

    >>> spread([1, 2, 3], 1), spread([1], 1, "+"), spread([])
    ('2.0 ± 1.0', '+1.0', 'not run')
    """
    if not len(values):
        return "not run"
    mean = f"{np.mean(values):{sign}.{digits}f}"
    return f"{mean} ± {_deviation(values):.{digits}f}" if len(values) > 1 else mean


def table(caption: str, header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> str:
    """Write a caption and a Markdown table."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([caption, "", lines[0], "|" + "---|" * len(header), *lines[1:]])


def curves(axes: Any, x: Sequence[Any], series: Mapping[str, Any], *, joined: bool = True) -> None:
    """Plot each series' mean and standard deviation. A series has a list of repeats for each x."""
    for k, (name, repeats) in enumerate(series.items()):
        shift = (k - (len(series) - 1) / 2) * (0.03 if joined else 0.12)  # Keeps the bars apart.
        axes.errorbar(
            np.arange(len(x)) + shift,
            [np.mean(values) if len(values) else np.nan for values in repeats],
            [_deviation(values) for values in repeats],
            label=name,
            marker=MARKERS[k],
            markersize=4,
            linestyle="-" if joined else "none",
            elinewidth=0.8,
        )
    axes.set_xticks(range(len(x)), x)
    axes.grid(axis="y", alpha=0.3)


def legend(figure: Any) -> None:
    """Put the legend of the first axes above the figure."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    columns = len(labels) if sum(map(len, labels)) <= 80 else 3
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False)


def _deviation(values: Any) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
