"""Mistakes to plant in `reference/solutions`."""

from mutants.mutant import Mistakes, by_proof, by_test

MISTAKES: Mistakes = {
    "solutions/decoding.py": [
        (
            "decoder takes the worst labels",
            "np.argsort(-Z,",
            "np.argsort(Z,",
            by_proof("code_space.decoder"),
        ),
    ],
    "solutions/factors.py": [
        (
            "D without its root",
            "sigma / sigma.sum()",
            "sigma**2 / (sigma**2).sum()",
            by_proof("code_penalty.closed_forms"),
        ),
    ],
    "solutions/labeling.py": [
        (
            "a listed pair at its bound too",
            "@ bits]] = False",
            "@ bits]] &= True",
            by_test("certificate/test_saturated", "the_bounds_are_equations_4_and_5_at_any_point"),
        ),
    ],
    "solutions/multitask.py": [
        (
            "D for Ω",
            'covariance(self.W.T, "Omega")',
            'covariance(self.W, "Omega")',
            by_test("solutions/test_multitask", "the_factors_meet_their_definitions"),
        ),
    ],
    "solutions/weighted.py": [
        ("normalisers swapped", "if GATE_HAS_C", "if not GATE_HAS_C", by_proof("model.joint")),
    ],
}
