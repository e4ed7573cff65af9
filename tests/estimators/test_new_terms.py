"""A term that is only declared reaches the estimators' parameters, help and saved files."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reference

DECLARATIONS = """
LOSSES["tilted"] = replace(LOSSES["squared"], formula="(y - z)^2 / tilt", parameters=("tilt",))
MODELS["nuclear"] = Model("the trace norm", lambda lam: {"trace": lam})
"""
FIELD = '    tilt: float = _parameter(Parameter(1.0, "how far the loss leans"))\n'
PROGRAM = """
import pickle
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
import reference as ref
from reference import api
from reference.estimators import MultiTaskClassifier, MultiTaskRegressor
from reference.solutions import MultiTaskSolution

# No route knows the loss, so the weight that comes back is the parameter that arrived.
api.solve = lambda problem, **_: MultiTaskSolution(problem, [[problem.tilt]])
X, y = [[1], [2], [3], [4]], [3, 6, 9, 12]
search = GridSearchCV(MultiTaskRegressor(loss="tilted", penalty="nuclear"), {"tilt": [2, 3]}, cv=2)
model = search.fit(X, y).best_estimator_
ref.save(model, "model.ref")
for copy in (ref.load("model.ref"), pickle.loads(pickle.dumps(model))):
    assert (clone(copy).tilt, copy.solution_.problem.loss_parameters) == (3, {"tilt": 3})
    assert copy.solution_.problem.penalties == {"trace": 1}
for words in ("(y - z)^2 / tilt", "how far the loss leans", "the trace norm"):
    assert words in MultiTaskRegressor.__doc__
assert "tilt" not in MultiTaskClassifier().get_params()
"""


@pytest.mark.thorough
def test_a_declared_loss_with_a_parameter_needs_no_code_in_the_estimators(tmp_path):
    package = Path(reference.__file__).parent
    shutil.copytree(package, tmp_path / "reference", ignore=shutil.ignore_patterns("__pycache__"))
    terms = tmp_path / "reference" / "problems" / "terms.py"
    before, after = terms.read_text(encoding="utf-8").split("\n\nPARAMETERS", 1)
    source = f"{before}{FIELD}\n\nPARAMETERS{after}\nfrom dataclasses import replace{DECLARATIONS}"
    terms.write_text(source, encoding="utf-8")
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, check=True)
