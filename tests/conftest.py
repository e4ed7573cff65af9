import gc
import os
from pathlib import Path
from types import SimpleNamespace

import joblib
import pytest
from hypothesis import HealthCheck, Phase, settings
from threadpoolctl import threadpool_limits

from reference.primal.solving import solvers
from reference.validate import hypotheses, mistakes

# Seeded and quick by default. HYPOTHESIS_PROFILE=thorough searches afresh, and for longer.
common = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, max_examples=25, **common)
settings.register_profile("thorough", derandomize=False, max_examples=500, **common)
# The mutants need only the first failure among the seeded examples, and not the simplest.
first = {"phases": [Phase.explicit, Phase.generate], "report_multiple_bugs": False}
settings.register_profile("unshrunk", settings.get_profile("seeded"), **first)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

IN_THIS_PROCESS = SimpleNamespace(Parallel=lambda **_: joblib.Parallel(1), delayed=joblib.delayed)

# Modules and tests are never freed, and looking for garbage among them is slow.
gc.set_threshold(50_000)
gc.disable()


def pytest_collection_finish():
    gc.freeze()
    gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Run the conic solvers in this process, unless the test is marked `worker` or `thorough`.

    Waiting for the worker takes longer than most of these small solves do.
    """
    with pytest.MonkeyPatch.context() as patch:
        if not (item.get_closest_marker("worker") or item.get_closest_marker("thorough")):
            patch.setattr(solvers, "joblib", IN_THIS_PROCESS)
        return (yield)


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def no_diagnosis_breaks_down_unseen():
    """For users, an exception in a diagnosis only costs a cause. Here it fails the test."""
    mistakes.SURVIVED = hypotheses.Unaffordable


@pytest.fixture
def unforked(monkeypatch):
    """Parse binary files in this process, as on Windows. A fork of the tests' process is slow."""
    monkeypatch.delattr(os, "fork", raising=False)


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/ and peer-results/, which are not ours to redistribute."""
    path = os.environ.get("REFERENCE_SHARED")
    if not path:
        pytest.skip("set REFERENCE_SHARED to the folder that holds the public data sets")
    return Path(path)
