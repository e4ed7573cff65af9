"""Kazawa et al., §4.2: the ten commonest labels of Yahoo's pages, from 250 training pages."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

import reference as ref
from experiments import datasets, labelers, published, reporting
from experiments.command import Reproduction
from experiments.datasets import Labeled
from experiments.fits import Fits
from experiments.labelers import METHODS, PAPERS_METHODS
from experiments.reporting import grouped, spread, table
from experiments.trials import Record, Trial, draw

LABELS = 10
SIZES, QUICK_SIZES = (250, 2000), (25, 50)  # Training and test pages.
COLLECTIONS = {
    "full": (datasets.yahoo_full, datasets.YAHOO_FULL),
    "reduced": (datasets.yahoo_reduced, datasets.YAHOO_REDUCED),
}


def plan(root: Path, arguments: argparse.Namespace) -> list[Trial]:
    """Return a trial for each set and repeat."""
    sizes, n_sets = (QUICK_SIZES, 2) if arguments.quick else (SIZES, None)
    planned = []
    for vocabulary, (load, names) in COLLECTIONS.items():
        for name in names[:n_sets]:
            pages = load(root, name, LABELS).unit_rows()
            for repeat in range(arguments.repeats):
                tags = {"vocabulary": vocabulary, "set": name, "repeat": repeat}
                planned.append(Trial(trial, (pages, sizes, (arguments.seed, repeat)), tags))
    return planned


def trial(fits: Fits, pages: Labeled, sizes: tuple[int, int], seed: tuple[int, int]) -> Record:
    """Score every method on one random split, and describe the split as Table 1 does."""
    train, test = map(pages.rows, draw(len(pages.Y), sizes, seed)[:2])
    predicted = labelers.predictions(fits, train, test.X)
    F = {method: ref.f_measure(test.Y, Y) for method, Y in predicted.items()}
    return {"F": F, "statistics": statistics(train, test)}


def statistics(train: Labeled, test: Labeled) -> list[float]:
    """Return the columns of Table 1, in the order of `published.TABLE_1`."""
    words = np.union1d(train.X.nonzero()[1], test.X.nonzero()[1])
    Y, seen = np.vstack([train.Y, test.Y]), set(map(tuple, train.Y))
    unseen = np.mean([tuple(labels) not in seen for labels in test.Y])
    shares = np.bincount(Y.sum(axis=1).clip(max=4), minlength=5) / len(Y)
    return [len(words), len(np.unique(Y, axis=0)), 100 * unseen, *100 * shares]


def report(records: list[Record]) -> str:
    """Write Table 1's statistics and the mean F, for the full sets and for the reduced ones."""
    parts = []
    for vocabulary, chosen in grouped(records, "vocabulary").items():
        sets = grouped(chosen, "set")
        parts += [_statistics_table(vocabulary, sets), _score_table(vocabulary, sets)]
    return "\n\n".join(parts)


def plot(records: list[Record], figure: Any) -> None:
    """Draw the counterpart of the paper's Figure 3."""
    collections = {v: grouped(group, "set") for v, group in grouped(records, "vocabulary").items()}
    widths = [len(sets) for sets in collections.values()]
    panels = figure.subplots(1, 2, sharey=True, width_ratios=widths)
    for axes, (vocabulary, sets) in zip(panels, collections.items(), strict=True):
        series = {method: _scores(sets, method) for method in METHODS}
        reporting.curves(axes, list(sets), series, joined=False)
        axes.set_title(f"{vocabulary.capitalize()} vocabulary")
        axes.tick_params(axis="x", labelrotation=40, labelsize=8)
    panels[0].set_ylabel("Mean F on test pages")
    reporting.legend(figure)


def _scores(sets: dict[str, list[Record]], method: str) -> Any:
    """Return F as (sets, repeats)."""
    return np.array([[record["F"][method] for record in repeats] for repeats in sets.values()])


def _statistics_table(vocabulary: str, sets: dict[str, list[Record]]) -> str:
    header = ["Set", "Words", "Label sets", "Unseen %", "0 labels %", "1", "2", "3", "4+"]
    formats = [",.0f"] * 2 + [".1f"] * 6
    rows = []
    for name, repeats in sets.items():
        means = np.mean([record["statistics"] for record in repeats], axis=0)
        cells = zip(means, published.TABLE_1[name], formats, strict=True)
        rows.append([name, *(f"{ours:{form}} ({theirs:{form}})" for ours, theirs, form in cells)])
    caption = f"The sampled pages, {vocabulary} vocabulary, with Table 1 in brackets:"
    return table(caption, header, rows)


def _score_table(vocabulary: str, sets: dict[str, list[Record]]) -> str:
    F = {method: _scores(sets, method) for method in METHODS}
    rows = [[name, *(spread(F[method][k]) for method in METHODS)] for k, name in enumerate(sets)]
    rows.append(["Mean", *(spread(F[method].mean(axis=0)) for method in METHODS)])
    leads = (spread((F[method] - F["Tuned LR"]).mean(axis=0), sign="+") for method in METHODS)
    rows.append(["Less tuned LR", *leads])

    def wins(rivals: Any) -> int:
        return sum(F["MML"].mean(axis=1) > np.max([F[m].mean(axis=1) for m in rivals], axis=0))

    baselines = PAPERS_METHODS[1:]
    return (
        table(f"Mean F, {vocabulary} vocabulary:", ["Set", *METHODS], rows)
        + f"\n\nOf {len(sets)} sets, MML beats the paper's baselines on {wins(baselines)}, "
        f"SVM m₋/m₊ on {wins(['SVM m₋/m₊'])}, tuned LR on {wins(['Tuned LR'])} "
        f"and FSpaceRidge on {wins(['FSpaceRidge'])}."
    )


register = Reproduction(
    "web-pages", "MML §4.2: Yahoo pages with 10 labels", 5, plan, report, plot
).register
