"""Each route looks a name up in its own table, so one that it lacks is never another model."""

import ast
import dataclasses
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import reference as ref
from reference.problems import labeling, terms, weighted

PACKAGE = Path(ref.__file__).parent
DECLARED = {
    "loss": terms.LOSSES,
    "term": terms.PENALTIES,
    "similarity": terms.SIMILARITIES,
    "rivals": labeling.RIVALS,
    "penalty": weighted.PENALTIES,
    "normalizer": weighted.NORMALIZERS,
}
# Every table of the names that are declared above.
TABLES = {
    "loss": """primal.losses.LOSSES dual.multitask.losses.LOSSES
        certificate.multitask.losses.LOSSES verifier.LOSSES""",
    "term": """primal.penalties.PENALTIES dual.multitask.penalties.PENALTIES
        certificate.multitask.penalties.PENALTIES verifier.PENALTIES exact.multitask.PENALTIES""",
    "similarity": """primal.embedding.SIMILARITIES dual.labeling.kernel.SIMILARITIES
        dual.labeling.kernel.ROOTS certificate.labeling.formulas.SIMILARITIES
        certificate.witness.embedded.COEFFICIENTS solutions.decoding.SIMILARITIES
        solutions.decoding.COORDINATES verifier.SIMILARITIES exact.fspace.SIMILARITIES""",
    "rivals": """primal.labeling.RIVALS dual.labeling.kernel.ONLY_NEIGHBORS
        certificate.labeling.formulas.RIVALS verifier.RIVALS""",
    "penalty": "verifier.WEIGHTED_PENALTIES",
    "normalizer": """primal.weighted.NORMALIZERS dual.weighted.IS_JOINT
        certificate.weighted.IS_NESTED
        solutions.weighted.EACH_NODE_NORMALISES solutions.weighted.GATE_HAS_C""",
}
X, y = [[1, 0], [0, 1]], [0, 1]
PROBLEMS = {
    "similarity": ref.LabelingProblem(X, X),
    "rivals": ref.LabelingProblem(X, X),
    "loss": ref.MultiTaskProblem(X, y, y, ridge=1),
    "penalty": ref.WeightedMultiTaskProblem(X, y, y, 1),
}


def syntax():
    for path in sorted(PACKAGE.rglob("*.py")):
        module = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        yield module, ast.parse(path.read_text(encoding="utf-8"))


def strings(*nodes):
    return {n.value for node in nodes for n in ast.walk(node) if isinstance(n, ast.Constant)}


@pytest.mark.parametrize(
    ("option", "table"), [(option, table) for option in TABLES for table in TABLES[option].split()]
)
def test_a_table_has_the_declared_names(option, table):
    module, name = table.rsplit(".", 1)
    assert set(getattr(import_module(f"reference.{module}"), name)) == set(DECLARED[option])


def test_no_table_of_a_route_is_missing_from_that_list():
    found = {
        f"{module}.{(node.target if isinstance(node, ast.AnnAssign) else node.targets[0]).id}"
        for module, tree in syntax()
        if module.startswith(("primal", "dual", "certificate", "solutions", "verifier", "exact"))
        for node in tree.body
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Dict)
        if any(strings(*filter(None, node.value.keys)) == set(d) for d in DECLARED.values())
    }
    assert found == set(" ".join(TABLES.values()).split())


def test_no_code_compares_the_name_of_a_loss_or_a_penalty():
    names = {*terms.LOSSES, *terms.PENALTIES}
    comparisons = [
        f"{module}:{node.lineno}"
        for module, tree in syntax()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare)
        for side in (node.left, *node.comparators)
        if isinstance(side, ast.Constant | ast.Tuple | ast.Set) and strings(side) & names
    ]
    assert not comparisons


@pytest.mark.parametrize("option", PROBLEMS)
def test_no_route_takes_an_unknown_name_for_another_model(option):
    solution, problem = ref.solve(PROBLEMS[option]), dataclasses.replace(PROBLEMS[option])
    object.__setattr__(problem, option, "new")
    for route in ("primal", "dual"):
        with pytest.raises(KeyError, match="new"):
            ref.routes.SOLVERS[route]()[type(problem)].solve(
                problem,
                tol=1e-6,
                time_limit=None,
                **{"primal": {"solver": None, "form": None}, "dual": {"progress": None}}[route],
            )
    with pytest.raises(KeyError, match="new"):
        ref.certify(problem, solution)


def test_a_multi_task_solve_loads_neither_cvxpy_nor_numba():
    code = (
        "import sys, reference as ref; ref.solve(ref.MultiTaskProblem([[1]], [1], [0], ridge=1)); "
        "sys.exit('numba' in sys.modules or 'cvxpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
