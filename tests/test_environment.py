"""What jaxvos assumes of JAX's cache, of Dask's workers and of pip on Windows."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

CUT_SHORT = """
import os, pathlib, jax
from jaxvos.cli.cache import keep_compiled_programs

keep_compiled_programs()
events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))

def is_a_hit():
    jax.clear_caches()
    events.clear()
    assert jax.jit(jax.numpy.negative)(2) == -2
    return "/jax/compilation_cache/cache_hits" in events

assert [is_a_hit(), is_a_hit()] == [False, True]
for entry in pathlib.Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).iterdir():
    os.truncate(entry, entry.stat().st_size // 2)
assert [is_a_hit(), is_a_hit()] == [False, True]
"""

WORKER = """
import pickle, resource, types
from jaxvos.runner import cluster

def faults():
    before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
    for _ in range(20):
        bytearray(24 << 20)
    return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

before = faults()
cluster._prepared(pickle.dumps((types.SimpleNamespace(prepare=int), None)))
assert faults() < before / 5
"""


def run(program, **variables):
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_a_cache_entry_that_was_cut_short_is_replaced_quietly(tmp_path):
    assert "Error reading" not in run(CUT_SHORT, JAX_COMPILATION_CACHE_DIR=str(tmp_path))


def test_a_worker_reuses_freed_memory_under_dasks_default():
    import distributed  # noqa: F401  It adds its defaults to Dask's config.
    from dask import config

    default = config.get("distributed.nanny.pre-spawn-environ")["MALLOC_TRIM_THRESHOLD_"]
    run(WORKER, MALLOC_TRIM_THRESHOLD_=str(default))


def test_windows_gets_an_orbax_whose_paths_fit():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    bounds = [r for r in map(Requirement, project["dependencies"]) if r.name == "orbax-checkpoint"]

    def allowed(version, platform):
        active = [
            r for r in bounds if not r.marker or r.marker.evaluate({"sys_platform": platform})
        ]
        return all(version in r.specifier for r in active)

    assert [allowed(v, "win32") for v in ("0.11.32", "0.11.34", "0.12.13")] == [True, False, False]
    assert allowed("0.12.13", "linux")
