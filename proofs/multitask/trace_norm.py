"""The three penalties of §3.3 and §3.4 are the squared trace norm."""

from proofs import Equal, Steps, array, check
from proofs.multitask.penalties import spectral_sum
from reference.certificate.multitask import penalties as certificate
from reference.dual.multitask import penalties as dual


@check(calls=[certificate.Family.at, dual.Norm.value])
def trace_forms() -> Steps:
    """The best covariance gives the squared trace norm."""
    sigma = array("sigma", 3, positive=True)
    trace = (sigma**2 / (sigma / sigma.sum())).sum()
    shipped = [spectral_sum(1, 0, 0).at(sigma), dual.PENALTIES["trace_squared"](1).value(sigma)]
    yield Equal(r"\lVert W \rVert_*^2", shipped, [trace, trace])
