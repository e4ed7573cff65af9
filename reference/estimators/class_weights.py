"""Fold a classifier's `class_weight` into the weights of its rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from reference.errors import InputError
from reference.problems import categories, checks
from reference.problems.categories import Labels


def with_class_weight(weights: Any, class_weight: Any, y: Labels) -> Any:
    """Return each row's weight times that of its class. "balanced" is over all tasks together."""
    if class_weight is None:
        return weights
    classes, index = categories.encode(y, "y")
    weights = np.ones(len(y)) if weights is None else weights
    if isinstance(class_weight, str) and class_weight == "balanced":
        every = np.arange(len(classes))
        factors = compute_class_weight("balanced", classes=every, y=index, sample_weight=weights)
        return weights * factors[index]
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
    given = [
        checks.number(class_weight.get(name, 1), f"class_weight[{name!r}]", zero=True)
        for name in names
    ]
    return weights * np.array(given)[index]
