"""Solutions: frozen data that can score and decode. Only a certificate says how good one is."""

from reference.solutions.bounds import Certificate
from reference.solutions.exact import ClosedForm, Exact
from reference.solutions.fridge import ExplicitFSpaceRidgeSolution, FSpaceRidgeSolution
from reference.solutions.labeling import (
    ExplicitLabelingSolution,
    LabelingSolution,
    SaturatedLabelingSolution,
)
from reference.solutions.multipliers import Multipliers
from reference.solutions.multitask import MultiTaskSolution
from reference.solutions.program import ProgramCertificate, ProgramSolution
from reference.solutions.weighted import WeightedSolution

Solution = (
    LabelingSolution
    | FSpaceRidgeSolution
    | ExplicitFSpaceRidgeSolution
    | MultiTaskSolution
    | WeightedSolution
)

__all__ = [
    "Certificate",
    "ClosedForm",
    "Exact",
    "ExplicitFSpaceRidgeSolution",
    "ExplicitLabelingSolution",
    "FSpaceRidgeSolution",
    "LabelingSolution",
    "MultiTaskSolution",
    "Multipliers",
    "ProgramCertificate",
    "ProgramSolution",
    "SaturatedLabelingSolution",
    "Solution",
    "WeightedSolution",
]
