"""What `precision="auto"` picks. The accelerators here are stand-ins with JAX's attributes."""

from types import SimpleNamespace

import jax
import pytest

from jaxvos.errors import UsageError
from jaxvos.models import compiled
from jaxvos.runner import record


@pytest.fixture(autouse=True)
def unforced(monkeypatch):
    monkeypatch.delenv("JAXVOS_PRECISION", raising=False)


def install(monkeypatch, **attributes):
    real, fake = jax.local_devices, SimpleNamespace(device_kind="fake", **attributes)
    for name in ("devices", "local_devices"):
        monkeypatch.setattr(jax, name, lambda backend=None: real() if backend else [fake])


@pytest.mark.parametrize("forced", ["float32", "bfloat16"])
def test_the_environment_decides_auto_and_nothing_else(monkeypatch, forced):
    monkeypatch.setenv("JAXVOS_PRECISION", forced)
    picked = [str(compiled.dtype_of(name)) for name in ("auto", "float32", "bfloat16")]
    assert picked == [forced, "float32", "bfloat16"]


def test_a_wrong_variable_is_named(monkeypatch):
    monkeypatch.setenv("JAXVOS_PRECISION", "half")
    with pytest.raises(UsageError, match="JAXVOS_PRECISION must be"):
        compiled.dtype_of("auto")


@pytest.mark.parametrize(
    ("capability", "native"),
    [("7.5", 0), ("8.0", 1), ("12.0", 1), ("gfx906", 0), ("gfx90a", 1), ("gfx1030", 0)],
)
def test_nvidias_and_amds_gpus(monkeypatch, capability, native):
    install(monkeypatch, platform="gpu", compute_capability=capability)
    assert compiled.dtype_of("auto") == ("bfloat16" if native else "float32")


def test_a_tpu(monkeypatch):
    install(monkeypatch, platform="tpu")
    assert compiled.dtype_of("auto") == "bfloat16"


@pytest.mark.parametrize("by_name", [False, True])
def test_the_cpu_of_a_gpu_machine_has_its_own_precision_and_record(monkeypatch, by_name):
    cpu, own = jax.devices()[0], compiled.dtype_of("auto")
    install(monkeypatch, platform="gpu", compute_capability="7.5" if own == "bfloat16" else "9.0")
    assert compiled.dtype_of("auto") != own
    with jax.default_device("cpu" if by_name else cpu):
        assert compiled.dtype_of("auto") == own
        assert record.environment()["device"]["platform"] == "cpu"
