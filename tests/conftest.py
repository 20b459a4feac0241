import atexit
import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import hypothesis
import jax
import pytest

# Two workers share the cores, and PyTorch's threads would spin while they wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")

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


@contextlib.contextmanager
def unoptimised():
    """Each program runs a few times on tiny arrays, so optimising its machine code is wasted."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    try:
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
    """Does the same for the kernels' tests, and for their doctests, which no fixture reaches."""
    with unoptimised() if item.path.parent.name == "ops" else contextlib.nullcontext():
        return (yield)
