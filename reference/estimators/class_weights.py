"""Fold a classifier's `class_weight` into the weights of its rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.problems import categories, checks
from reference.problems.categories import Labels
from reference.problems.checks import Floats


def with_class_weight(weights: Floats | None, class_weight: Any, y: Labels) -> Floats | None:
    """Return each row's weight times that of its class.

    "balanced" gives every class the same total weight, over all tasks, and keeps the grand total.
    """
    if class_weight is None:
        return weights
    classes, index = categories.encode(y, "y")
    weights = np.ones(len(y)) if weights is None else weights
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(index, weights)
        return weights * totals[totals > 0].mean() / np.where(totals, totals, 1)[index]
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f"class_weight is {class_weight!r:.60}; give 'balanced', or a dict from class to weight"
        )
    names = classes.tolist()
    unknown = [name for name in class_weight if name not in names]
    if unknown and not all(name in class_weight for name in names):  # A fold may lack a class.
        raise InputError(
            f"class_weight names the unknown class {unknown[0]!r}; y has {categories.show(classes)}"
        )
    factors = [
        checks.number(class_weight.get(name, 1), f"class_weight[{name!r}]", zero=True)
        for name in names
    ]
    return weights * np.array(factors)[index]
