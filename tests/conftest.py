import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from threadpoolctl import threadpool_limits

from reference.validate import hypotheses, mistakes

# Seeded and quick by default. HYPOTHESIS_PROFILE=thorough searches afresh, and for longer.
common = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("seeded", derandomize=True, max_examples=25, **common)
settings.register_profile("thorough", derandomize=False, max_examples=500, **common)
# The mutants need only the first failure among the seeded examples, and not the simplest.
first = {"phases": [Phase.explicit, Phase.generate], "report_multiple_bugs": False}
settings.register_profile("unshrunk", settings.get_profile("seeded"), **first)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# Modules and tests are never freed, and looking for garbage among them is slow.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session", autouse=True)
def no_diagnosis_breaks_down_unseen():
    """For users, an exception in a diagnosis only costs a cause. Here it fails the test."""
    mistakes.SURVIVED = hypotheses.Unaffordable


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/ and peer-results/, which are not ours to redistribute."""
    path = os.environ.get("REFERENCE_SHARED")
    if not path:
        pytest.skip("set REFERENCE_SHARED to the folder that holds the public data sets")
    return Path(path)
