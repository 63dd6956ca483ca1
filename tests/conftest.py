import os
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from hypothesis import settings

plt.switch_backend("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    if config.getoption("numprocesses", None):  # the workers and their kernels get a core each
        os.environ.update(LOKY_MAX_CPU_COUNT="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        os.environ["MALLOC_TOP_PAD_"] = str(2**26)  # so that glibc seldom hands memory back


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def reference(checkout):
    folder = checkout.parent / "shared" / "reference"
    if not folder.is_dir():
        pytest.skip("the recorded reference outputs are not beside this checkout")
    return folder


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
