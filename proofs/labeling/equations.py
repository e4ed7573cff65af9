"""Each equation of the MML paper, with its code, proofs and tests."""

from proofs import Equation
from proofs.labeling import dual, expected, measure, routes, search, space, walk

EQUATIONS = [
    Equation(
        "(1)",
        "The F-measure",
        primal=["reference/primal/embedding.py::embed"],
        dual=["reference/dual/labeling/kernel.py::dice_weight"],
        proofs=[measure.harmonic_mean, measure.conventions],
        tests=["tests/test_fspace.py"],
    ),
    Equation(
        "(2)",
        "Accuracy, which only [`accuracy`](../../reference/fspace.py) computes",
        primal=[],
        dual=[],
        proofs=[measure.accuracy],
        tests=["tests/test_fspace.py"],
    ),
    Equation(
        "§3",
        "The total $F$ of a rule, whose mean is [`f_measure`](../../reference/fspace.py)",
        primal=[],
        dual=[],
        proofs=[measure.conventions, expected.counterexample],
        tests=["tests/test_fspace.py", "tests/test_labeling_routes.py"],
    ),
    Equation(
        "(3)",
        "F-space",
        primal=["reference/primal/embedding.py::embed"],
        dual=["reference/dual/labeling/kernel.py::size_weights"],
        proofs=[space.size_vectors, space.exact, space.rank],
        tests=["tests/test_fspace.py"],
    ),
    Equation(
        "(4)",
        "The margin problem",
        primal=["reference/primal/labeling.py::program"],
        dual=["reference/dual/labeling/search.py::most_violated"],
        proofs=[space.distance, routes.evaluated, walk.reaches],
        tests=["tests/primal/test_labeling.py", "tests/dual/test_search.py"],
    ),
    Equation(
        "(5)",
        "Its dual",
        primal=["reference/primal/solving/labeling.py::solve"],
        dual=[
            "reference/dual/labeling/kernel.py::pair_kernel",
            "reference/dual/labeling/solver.py::solve",
        ],
        proofs=[dual.lagrangian, dual.dual_kernel, dual.weak_duality],
        tests=["tests/dual/test_labeling.py", "tests/test_labeling_routes.py"],
    ),
    Equation(
        "(6)",
        "Prediction",
        primal=["reference/solutions/decoding.py::first_best"],
        dual=[
            "reference/solutions/decoding.py::score_tables",
            "reference/solutions/decoding.py::best_sets",
        ],
        proofs=[dual.scores, search.table, search.top, search.decoder],
        tests=["tests/solutions/test_decoding.py", "tests/test_labeling_routes.py"],
    ),
]
