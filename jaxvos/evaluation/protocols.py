"""The benchmarks' rules for which frames count and how scores are averaged."""

from collections.abc import Callable
from typing import NamedTuple

from jaxvos.evaluation.coseg import coseg
from jaxvos.evaluation.davis import davis2016, davis2017
from jaxvos.evaluation.metrics import Outcome
from jaxvos.evaluation.pairing import BY_NAME, BY_SHOT, Layout, Videos
from jaxvos.evaluation.youtube_objects import youtube_objects


class Protocol(NamedTuple):
    """How a benchmark's files pair up, and how the pairs are scored."""

    layout: Layout
    score: Callable[[Videos], Outcome]


PROTOCOLS: dict[str, Protocol] = {
    "davis2016": Protocol(BY_NAME, davis2016),
    "davis2017": Protocol(BY_NAME, davis2017),
    "youtube_objects": Protocol(BY_SHOT, youtube_objects),
    "coseg": Protocol(BY_NAME, coseg),
}
