import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import distributed
import numpy as np
import pytest

import jaxvos
from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo
from jaxvos.runner import cluster, staging
from jaxvos.runner.frames import Frames
from tests.fakes import Bright, results_in, save, square


class Mortal(Bright):
    """Kills its process at a third mask, if it is the one to remove the file `fuse`."""

    def __init__(self, fuse):
        super().__init__(version="1")
        self.fuse = fuse

    def segment(self, clip, payload, plan):
        found = super().segment(clip, payload, plan)

        def masks():
            for index, mask in enumerate(found.masks):
                if index == 2 and self._takes_the_fuse():
                    os.kill(os.getpid(), signal.SIGKILL)
                yield mask

        return found._replace(masks=masks())

    def _takes_the_fuse(self):
        try:
            self.fuse.unlink()
        except FileNotFoundError:
            return False
        return True


def test_a_cluster_gives_the_local_results_even_if_a_worker_is_killed(tmp_path, monkeypatch):
    for number in range(4):
        save(tmp_path / f"in/{number}.mp4", square(5, left=4 * number))
    (tmp_path / "in/bad.mp4").write_text("text")
    fuse = tmp_path / "fuse"

    def segment(out, **options):
        recipe = Mortal(fuse)
        results = jaxvos.segment(
            tmp_path / "in", recipe=recipe, out=tmp_path / out, progress=False, **options
        )
        assert (list(results), list(results.failures)) == ([*"0123"], ["bad"])
        assert recipe.prepared == (not options)
        return results_in(tmp_path / out)

    local = segment("local")
    monkeypatch.setattr(staging, "write_mask", lambda *_, **__: pytest.fail("the client worked"))
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as workers:
        assert segment("calm", scheduler=workers.scheduler_address) == local
        fuse.touch()
        assert segment("killed", scheduler=workers.scheduler_address) == local
        assert not fuse.exists()


def test_a_scheduler_that_does_not_answer_is_a_wrong_call(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(UsageError, match="cannot reach"):
            jaxvos.segment(square(), recipe=Bright(), out=tmp_path / "out", scheduler=address)
    assert not (tmp_path / "out").exists()


def test_a_worker_with_other_code_or_other_files_refuses(tmp_path):
    with pytest.raises(UsageError, match="another version"):
        cluster._run(print, b"", "other", tmp_path)
    with pytest.raises(UsageError, match="cannot see"):
        cluster._run(print, b"", cluster.code_digest(), tmp_path / "missing")


TWO_DEVICES = """
import threading
import jax, jaxvos, numpy as np
from flax import nnx
from jaxvos.models.compiled import bind
from tests.fakes import Bright, square

network = bind(lambda layer, x: layer(x), nnx.Linear(2, 2, rngs=nnx.Rngs(0)))
together, used = threading.Barrier(2, timeout=60), set()

class Busy(Bright):
    def discover(self, clip, tags):
        together.wait()
        used.update(network(np.ones(2)).devices())
        return super().discover(clip, tags)

videos = {str(i): square(left=i) for i in range(4)}
results = jaxvos.segment(videos, recipe=Busy(), progress=False)
assert used == set(jax.devices()) and len(used) == 2
assert list(results) == list(videos)
assert all(np.array_equal(results[n].masks, v[..., 0] > 200) for n, v in videos.items())
"""


def test_each_device_works_on_a_video_at_the_same_time():
    simulated = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"}
    command = [sys.executable, "-c", TWO_DEVICES]
    subprocess.run(command, env=os.environ | simulated, cwd=Path(__file__).parents[2], check=True)


def test_the_next_frame_is_decoded_while_the_recipe_holds_one():
    decoded = [threading.Event() for _ in range(9)]

    class Watched(ArrayVideo):
        def _read(self, frames, size):
            for number, image in zip(frames, super()._read(frames, size), strict=True):
                decoded[number].set()
                yield image

    images = Frames(Watched(square(9))).frames(range(9), (64, 48))
    np.testing.assert_array_equal(next(images), square()[0])
    assert decoded[1].wait(60)
    assert not decoded[5].is_set()
