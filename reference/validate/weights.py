"""The usual ways to misread row weights, in any of the four problems."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reference.validate.hypotheses import Claim


def misread(problem: Any) -> Iterator[tuple[Claim, Any]]:
    """Yield the problem under each other reading of its row weights, if it has any."""
    if (c := problem.sample_weight) is None:
        return
    ignored = Claim("weights_ignored", "for rows that all weigh 1", "The row weights are ignored.")
    yield ignored, problem.but(sample_weight=None)
    remark = "They should count as given: a weight of k is k copies of the row."
    for words, total in (("sum to 1", 1), ("have a mean of 1", len(c))):
        claim = Claim("weights_normalized", f"for row weights that are scaled to {words}", remark)
        yield claim, problem.but(sample_weight=c / c.sum() * total)
    claim = Claim("weights_power", "for the square roots of the row weights")
    yield claim, problem.but(sample_weight=np.sqrt(c))
    if 1e-30 < c.max() < 1e30:
        remark = "That is as when X and y are multiplied by the weights, and not by their roots."
        claim = Claim("weights_power", "for the squares of the row weights", remark)
        yield claim, problem.but(sample_weight=c**2)
