"""Problems: frozen, validated data. A problem cannot evaluate its own objective."""

from reference.problems.fridge import FSpaceRidgeProblem
from reference.problems.labeling import LabelingProblem
from reference.problems.multitask import MultiTaskProblem
from reference.problems.weighted import WeightedMultiTaskProblem

Problem = LabelingProblem | FSpaceRidgeProblem | MultiTaskProblem | WeightedMultiTaskProblem

__all__ = [
    "FSpaceRidgeProblem",
    "LabelingProblem",
    "MultiTaskProblem",
    "Problem",
    "WeightedMultiTaskProblem",
]
