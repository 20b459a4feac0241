import os
from pathlib import Path

import hypothesis
import jax
import pytest

# Two workers share the cores, and PyTorch's threads would spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def eager(monkeypatch):
    """Saves every checkpoint that a recipe offers."""
    monkeypatch.setattr("jaxvos.runner.shelf.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("jaxvos.runner.shelf._WORK_PER_SAVE", 0)


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("JAXVOS_DATA"):
        pytest.skip("JAXVOS_DATA does not name the development data")
    return Path(os.environ["JAXVOS_DATA"])


@pytest.fixture(scope="module")
def quick_compiles():
    """Each program runs a few times on tiny arrays, so optimising its machine code is wasted."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)
