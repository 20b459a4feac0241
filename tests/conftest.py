import atexit
import contextlib
import gc
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import hypothesis
import jax
import pytest

# Two workers share the cores, and PyTorch's threads would spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# With these, XLA compiles several times faster, and its programs are about a tenth slower.
QUICK_XLA = (
    "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1 "
    "--xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true "
    "--xla_backend_extra_options=xla_cpu_disable_loop_unrolling,xla_cpu_disable_slp_vectorizer"
)
# The programs of the tests in these folders run only a few times, on small arrays.
UNOPTIMISED = {"models", "ops", "superpixel", "tsai2016", "wang2017", "vision", "training", "tools"}
# But these compile the default recipe's programs, which stay in memory for the longer runs.
OPTIMISED = {"test_siglip.py", "test_tracker.py"}


def xla_takes(flags):
    """XLA ends a process that has a flag that it does not know, so another process tries them."""
    command = [sys.executable, "-c", "from jaxlib import xla_client as x; x.CompileOptions()"]
    done = subprocess.run(command, env=os.environ | {"XLA_FLAGS": flags}, capture_output=True)
    return done.returncode == 0


if "XLA_FLAGS" not in os.environ and xla_takes(QUICK_XLA):
    os.environ["XLA_FLAGS"] = QUICK_XLA

# Imports and traces make millions of objects that last, and Python would keep searching them.
gc.set_threshold(50_000)

# The workers, and the commands and notebooks that tests start, compile each network once in all.
if not os.environ.get("JAX_COMPILATION_CACHE_DIR"):
    os.environ["JAX_COMPILATION_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="jaxvos-compiled-")
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"
    jax.config.update("jax_compilation_cache_dir", folder)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def eager(monkeypatch):
    """Saves every checkpoint that a recipe offers."""
    monkeypatch.setattr("jaxvos.runner.store.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("jaxvos.runner.store._WORK_PER_SAVE", 0)


@pytest.fixture(scope="session")
def data_dir():
    if not os.environ.get("JAXVOS_DATA"):
        pytest.skip("JAXVOS_DATA does not name the development data")
    return Path(os.environ["JAXVOS_DATA"])


@contextlib.contextmanager
def unoptimised():
    """Compiles without optimising the machine code, here and in the processes started here."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    try:
        with mock.patch.dict(os.environ, JAX_DISABLE_MOST_OPTIMIZATIONS="1"):
            yield
    finally:
        jax.config.update("jax_disable_most_optimizations", before)


@pytest.fixture(scope="module")
def quick_compiles():
    with unoptimised():
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_skipped_in_ci((yield))


def failed_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A hook, since no fixture would reach the kernels' doctests."""
    is_small = item.path.parent.name in UNOPTIMISED and item.path.name not in OPTIMISED
    with unoptimised() if is_small else contextlib.nullcontext():
        return (yield)


def pytest_collection_finish():
    gc.freeze()
