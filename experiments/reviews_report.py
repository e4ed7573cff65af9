"""The tables and the figure of the experiment on reviews."""

from collections.abc import Callable
from typing import Any

import numpy as np

from experiments import reporting
from experiments.reporting import grouped, spread, table
from experiments.trials import Record

POOLED, TREE = "LR", "tree"
NORMALIZERS = ("nested", "joint")
RULES = ("fix", "mean", *(f"vote, {normalizer}" for normalizer in NORMALIZERS))
PENALTIES = {"mtfl": "MTFL = MTRL", "stl": "STL", TREE: "MTFL on the tree"}

Series = dict[str, Any]  # For each method, its test errors as (sizes, repeats).


def validated(repeats: list[Record], rule: str) -> list[float]:
    """Return each repeat's test error at the λ that its held-out reviews chose."""
    return [record["path"][record["chosen"][rule]][rule] for record in repeats]


def best_on_test(repeats: list[Record], rule: str) -> list[float]:
    """Return each repeat's test error at the λ whose mean test error is least, as in §6.3."""
    errors = np.array([[step[rule] for step in record["path"]] for record in repeats])
    return errors[:, errors.mean(axis=0).argmin()].tolist()


def report(records: list[Record]) -> str:
    """Write the errors under both choices of λ, the gain over LR, and the effect of stage 2."""
    header = ["Reviews a domain", *grouped(records, "size")]

    def errors(caption: str, series: Series, sign: str = "") -> str:
        rows = [[name, *(spread(v, 2, sign) for v in sizes)] for name, sizes in series.items()]
        return table(caption, header, rows)

    honest, tuned = _stage_1(records, validated), _stage_1(records, best_on_test)
    gains = {
        f"{name}, {choice}": series[POOLED] - series[name]
        for choice, series in (("validated λ", honest), ("best λ on test", tuned))
        for name in series
        if name.startswith(PENALTIES["mtfl"])
    }
    tree = {
        rule: honest[f"{PENALTIES['mtfl']}: {rule}"] - honest[f"{PENALTIES[TREE]}: {rule}"]
        for rule in RULES
    }
    return "\n\n".join(
        [
            errors("Test error in percent, with λ validated on training reviews:", honest),
            errors("The same with λ tuned on the test reviews, as in the paper:", tuned),
            errors("Gain over LR in points, repeat by repeat:", gains, "+"),
            errors("Gain of the tree over flat MTFL in points, at the validated λ:", tree, "+"),
            errors("Test error after stage 2, at the λ validated for vote:", _stage_2(records)),
            errors("Test error at the ends of the grid of λ:", _grid_ends(records)),
        ]
    )


def plot(records: list[Record], figure: Any) -> None:
    """Draw each rule's gain over LR. Pairing the repeats shows what the errors' spread hides."""
    errors, sizes = _stage_1(records, validated), list(grouped(records, "size"))
    panels = figure.subplots(1, len(PENALTIES), sharey=True)
    for axes, title in zip(panels, PENALTIES.values(), strict=True):
        gains = {rule: errors[POOLED] - errors[f"{title}: {rule}"] for rule in RULES}
        reporting.curves(axes, sizes, gains, joined=False)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(title=title, xlabel="Training reviews from each domain")
    panels[0].set_ylabel("Points of test error gained over LR")
    reporting.legend(figure)


def _by_size(records: list[Record], model: str) -> list[list[Record]]:
    return list(grouped(grouped(records, "model")[model], "size").values())


def _stage_1(records: list[Record], choose: Callable[[list[Record], str], list[float]]) -> Series:
    methods = {POOLED: (POOLED, POOLED)} | {
        f"{title}: {rule}": (model, rule) for model, title in PENALTIES.items() for rule in RULES
    }
    return {
        name: np.array([choose(repeats, rule) for repeats in _by_size(records, model)])
        for name, (model, rule) in methods.items()
    }


def _stage_2(records: list[Record]) -> Series:
    return {
        f"{title}, {normalizer}: {rule.partition(',')[0]}": [
            [record["refined"][normalizer][rule] for record in repeats if record["refined"]]
            for repeats in _by_size(records, model)
        ]
        for model, title in PENALTIES.items()
        for normalizer in NORMALIZERS
        for rule in ("fix", "mean", f"vote, {normalizer}")
    }


def _grid_ends(records: list[Record]) -> Series:
    lambdas = records[0]["lambdas"]
    return {
        f"{name}, λ = {lambdas[k]:.2g}": [
            [record["path"][k][rule] for record in repeats] for repeats in _by_size(records, model)
        ]
        for name, model, rule in ((POOLED, POOLED, POOLED), ("MTFL vote", "mtfl", "vote, nested"))
        for k in (0, -1)
    }
