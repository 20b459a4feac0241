import atexit
import contextlib
import functools
import gc
import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import hypothesis
import jax
import numpy as np
import pytest
from jax._src import compiler

from jaxvos.models.pretrained import Pretrained

# Two workers share the cores, and PyTorch's threads would spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The programs of the tests in these folders run only a few times, on small arrays.
UNOPTIMISED = {"models", "ops", "superpixel", "tsai2016", "wang2017", "vision", "training", "tools"}
# But these compile the default recipe's programs, which stay in memory for the longer runs.
OPTIMISED = {"test_siglip.py", "test_tracker.py"}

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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Fails its test on a script error, or a request that leaves this machine."""
    context, faults, local = browser.new_context(), [], ("file:", "data:", "http://127.0.0.1:")
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield page
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def remembering_networks():
    """Runs a network once on each input, for tests that segment the same frames many times."""
    run, outputs = Pretrained.run, {}

    def run_once(network, function, *inputs):
        leaves, structure = jax.tree.flatten(inputs)
        arrays = map(np.asarray, leaves)
        digests = [(x.shape, x.dtype, hashlib.sha256(x.tobytes()).digest()) for x in arrays]
        key = network, function, structure, *digests
        if key not in outputs:
            outputs[key] = run(network, function, *inputs)
        return outputs[key]

    with mock.patch.object(Pretrained, "run", run_once):
        yield


@functools.cache
def quick_options():
    """Returns options with which XLA compiles three times faster, if its version knows them."""
    options = {"xla_cpu_use_fusion_emitters": False, "xla_cpu_parallel_codegen_split_count": 1}
    try:
        jax.jit(abs, compiler_options=options)(0)
    except jax.errors.JaxRuntimeError:
        return {}
    return options


@contextlib.contextmanager
def unoptimised():
    """Compiles quickly to slower machine code, here and in the processes that are started here."""
    quick, usual = quick_options(), compiler.get_compile_options
    flags = " ".join(f"--{name}={value}".lower() for name, value in quick.items())

    # XLA has read its flags by now, and JAX has no public way to give options to every compile.
    def with_options(*args, env_options_overrides=None, **kwargs):
        return usual(*args, env_options_overrides=quick | (env_options_overrides or {}), **kwargs)

    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    try:
        with (
            mock.patch.object(compiler, "get_compile_options", with_options),
            mock.patch.dict(os.environ, JAX_DISABLE_MOST_OPTIMIZATIONS="1", XLA_FLAGS=flags),
        ):
            yield
    finally:
        jax.config.update("jax_disable_most_optimizations", before)


@pytest.fixture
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
