"""What importing jaxvos does to a program: nothing."""

import subprocess
import sys

import jaxvos
from tests.fakes import Bright, square

EVERYTHING = """
import importlib, pkgutil, sys
import flax.nnx, jax, optax, orbax.checkpoint
from absl import flags

def refuse(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), arguments

sys.addaudithook(refuse)
settings = dict(jax.config.values)
import jaxvos
for module in pkgutil.walk_packages(jaxvos.__path__, "jaxvos."):
    importlib.import_module(module.name)
assert "jaxvos.cli.train" in sys.modules
assert {name: jax.config.values[name] for name in settings} == settings
assert not [module for module in flags.FLAGS.flags_by_module_dict() if "jaxvos" in module]
jax.config.update("jax_num_cpu_devices", 2)  # This fails once a backend has started.
"""

KERNELS = """
import sys
import jaxvos
assert "jax" not in sys.modules
jaxvos.ops.box_area
assert not {"flax", "optax", "orbax", "cv2"} & sys.modules.keys()
"""

WITHOUT_NETWORKS = """
import sys
from jaxvos.cli.main import main
out = {out!r}
assert main(["edit", out, "video", "--object=1", "--delete"]) == 0
assert main(["export", out, "--format=coco", f"--to={{out}}.json"]) == 0
assert main(["evaluate", f"{{out}}/masks", f"--truth={{out}}/masks"]) == 0
assert not {{"jax", "scipy.optimize", "scipy.spatial"}} & sys.modules.keys()
"""


def run(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_no_module_downloads_changes_a_setting_defines_a_flag_or_starts_a_device():
    run(EVERYTHING)


def test_the_kernels_load_no_network_library():
    run(KERNELS)


def test_commands_without_networks_do_not_load_jax(tmp_path):
    jaxvos.segment(square(), out=tmp_path / "out", recipe=Bright(), progress=False)
    run(WITHOUT_NETWORKS.format(out=str(tmp_path / "out")))
