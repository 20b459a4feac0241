"""What starting costs, and what more objects and more pixels do."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

import jaxvos
from jaxvos import configs
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.io import read_mask
from jaxvos.recipes.default import Default
from tools.benchmark.measure import markdown, run_module
from tools.benchmark.pipeline import Source

_FRAMES = 36
_STRIP = 171  # Five of these are about as wide as a DAVIS frame.


def start_table(video: Source) -> str:
    """The command on a video's first second, with overlays: the first time ever, and later."""
    with tempfile.TemporaryDirectory() as scratch:

        def run(name: str) -> list[str]:
            command = "jaxvos", "segment", video.path, "--end=1", f"--out={scratch}/{name}"
            usage = run_module(
                *command, environment={"JAX_COMPILATION_CACHE_DIR": f"{scratch}/jax"}
            )
            return [name, f"{usage.seconds:.1f}"]

        return markdown(["Compilation cache", "Seconds"], [run("empty"), run("warm")])


def variants(video: Source, truth: Path) -> Iterator[tuple[str, np.ndarray]]:
    """The video at two sizes, and a strip round its subject once and five times side by side."""
    frames = np.stack(list(video.read(0, _FRAMES)))
    yield "As it is", frames
    yield "At 3840×2160", np.stack([cv2.resize(frame, (3840, 2160)) for frame in frames])
    strips = []
    for frame, stem in zip(frames, video.stems, strict=False):
        middle = np.nonzero(read_mask(truth / video.name / f"{stem}.png"))[1].mean()
        left = int(np.clip(middle - _STRIP / 2, 0, frame.shape[1] - _STRIP))
        strips.append(frame[:, left : left + _STRIP])
    subject, ground = np.stack(strips), frames[:, :, -_STRIP:]
    yield "Its subject once", np.concatenate([ground, ground, subject, ground, ground], 2)
    yield "Its subject five times", np.concatenate([subject] * 5, 2)


def growth_table(video: Source, truth: Path) -> str:
    """`default`'s three stages on arrays, so with no decoding or writing; and `jaxvos.segment`."""
    keep_compiled_programs()
    recipe = Default(configs.load())

    def stages(frames: np.ndarray) -> int:
        clip = jaxvos.open_clip(frames)
        summary, payload = recipe.discover(clip, ())
        (choice,) = recipe.select([summary], [()], keep_all=False)
        kept, masks, _ = recipe.segment(clip, payload, choice.plan)
        for _ in masks:
            pass
        return len(kept)

    def row(name: str, frames: np.ndarray) -> list[object]:
        stages(frames[:4])
        start = time.perf_counter()
        objects, middle = stages(frames), time.perf_counter()
        jaxvos.segment(frames, progress=False)
        seconds = middle - start, time.perf_counter() - middle
        return [name, objects, *(f"{1e3 * x / len(frames):.0f}" for x in seconds)]

    header = [video.name, "Objects", "ms a frame, stages", "ms a frame, `jaxvos.segment`"]
    return markdown(header, (row(*given) for given in variants(video, truth)))
