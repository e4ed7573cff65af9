"""The certificate's families of penalties, under the papers' symbols."""

from typing import Any

from reference.certificate.multitask.penalties import Rowwise, Spectral


def spectral_sum(alpha: Any, beta: Any, gamma: Any) -> Spectral:
    """Return α‖W‖_*² + β‖W‖_* + γ‖W‖_F²."""
    return Spectral(norm=beta, square=alpha, ridge=gamma)


def sparse_sum(mu: Any, nu: Any, gamma: Any) -> Rowwise:
    """Return μ Σ_j ‖W[j, :]‖₂ + ν Σ_jc |W[j, c]| + γ‖W‖_F²."""
    return Rowwise(norm=mu, l1=nu, ridge=gamma)
