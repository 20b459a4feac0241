"""Measures what bounds an accelerator: the host's time and the networks' calls, for each frame."""

import dataclasses
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import jax

import jaxvos
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.models.compiled import ACCELERATOR_BATCHES
from jaxvos.models.pretrained import Pretrained
from tools.benchmark.measure import markdown


@dataclasses.dataclass
class Usage:
    """What a run asked of the networks.

    Attributes:
        seconds: Of CPU time.
        inputs: Frames, crops, windows and objects.
        batches: In which an accelerator takes those. Each goes there and back at most once.
    """

    seconds: float = 0.0
    inputs: int = 0
    batches: int = 0


def measure(videos: Any, **options: Any) -> tuple[jaxvos.Results, float, Usage]:
    """Returns `jaxvos.segment`'s results, its CPU seconds outside the networks, and their usage."""
    usage, run = Usage(), Pretrained.map

    def counted(
        network: Pretrained,
        function: Callable[..., Any],
        rows: Sequence[Any],
        *shared: Any,
        **how: Any,
    ) -> list[Any]:
        start = time.process_time()
        outputs: list[Any] = jax.block_until_ready(run(network, function, rows, *shared, **how))
        usage.seconds += time.process_time() - start
        usage.inputs += len(rows)
        usage.batches += math.ceil(len(rows) / ACCELERATOR_BATCHES[-1])
        return outputs

    with mock.patch.object(Pretrained, "map", counted), tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        results = jaxvos.segment(
            videos, out=out, overlays=False, workers=1, progress=False, **options
        )
        return results, time.process_time() - start - usage.seconds, usage


def table(inputs: Sequence[tuple[str, Any]]) -> str:
    """`default` on each named input, from decoding to writing, once its programs are compiled."""
    keep_compiled_programs()

    def row(name: str, videos: Any) -> list[object]:
        measure(videos, end=0.2)
        results, seconds, usage = measure(videos)
        frames = sum(len(result.times) for result in results.values())
        objects = sum(len(result.objects) for result in results.values()) / len(results)
        times = (f"{1e3 * x / frames:.0f}" for x in (seconds, usage.seconds))
        counts = (f"{x / frames:.2f}" for x in (usage.inputs, usage.batches))
        return [name, f"{objects:.1f}", *times, *counts]

    header = ["A frame of", "Objects", "Host, CPU ms", "Networks, CPU ms", "Inputs", "Batches"]
    return markdown(header, (row(*given) for given in inputs))
