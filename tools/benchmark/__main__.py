"""Times jaxvos beside its peer and its kernels beside their references, and prints tables.

    python -m tools.benchmark --videos=DAVIS/videos --truth=DAVIS/masks

The peer is slow, so it gets a sample of the videos, and tracks the objects that the first config
chose there. This needs the `benchmark` extra.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import app, flags, logging

from jaxvos.io import find_videos, read_tags
from tools import experiments
from tools.benchmark import pipeline
from tools.benchmark.measure import alone
from tools.benchmark.pipeline import Source

_ALL_PARTS = ("pipeline", "start", "growth", "solvers", "kernels")
_PLAN = experiments.load("benchmark")

_VIDEOS = flags.DEFINE_string("videos", None, "A folder of videos.", required=True)
_TRUTH = flags.DEFINE_string("truth", None, "Their true masks.", required=True)
_PARTS = flags.DEFINE_list("parts", ",".join(_ALL_PARTS), "The tables to make.")
_CONFIGS = flags.DEFINE_list("configs", _PLAN.configs, "To run on all videos, without tags.")
_TAGGED = flags.DEFINE_list("tagged_configs", "", "To run on the tagged videos, with their tags.")
_TAGS = flags.DEFINE_string("tags", None, "The tags file for those.")
_SAMPLE = flags.DEFINE_list("sample", _PLAN.sample, "The peer's videos.")
_SIDES = flags.DEFINE_list("peer_sides", _PLAN.peer_sides, "The sides of the peer's input.")
_SINGLE = flags.DEFINE_string(
    "single", _PLAN.single, "The video for start and growth: one subject."
)
_OUT = flags.DEFINE_string("out", None, "A folder in which to keep each run's output.")
_PLOT = flags.DEFINE_string("plot", None, "An image file for the plot of J against speed.")


def _pipeline(videos: dict[str, Source], out: Path) -> Iterator[str]:
    tagged = read_tags(_TAGS.value, [*videos]).by_video if _TAGS.value else {}
    runs: list[tuple[str, list[Source], str | None]]
    runs = [(config, [*videos.values()], None) for config in _CONFIGS.value]
    runs += [(config, [videos[name] for name in tagged], _TAGS.value) for config in _TAGGED.value]
    timings = [
        pipeline.time_jaxvos(*run, out / f"{i}-{Path(run[0]).stem}") for i, run in enumerate(runs)
    ]
    sample = [videos[name] for name in _SAMPLE.value]
    rivals = [
        alone(pipeline.time_peer, sample, timings[0].out, int(side), out / f"peer-{side}")
        for side in _SIDES.value
    ]
    ours, peers = (
        [pipeline.score(timing, _TRUTH.value, _SAMPLE.value) for timing in group]
        for group in (timings, rivals)
    )
    yield pipeline.table(ours, peers)
    yield pipeline.stage_table(timings)
    if _PLOT.value:
        pipeline.plot(ours + peers, _PLOT.value)


def _tables(videos: dict[str, Source], out: Path) -> Iterator[str]:
    if "pipeline" in _PARTS.value:
        yield from _pipeline(videos, out)
    # Imported late, since a child's peak memory starts from its parent's.
    from tools.benchmark import kernels, latency, solvers

    if "start" in _PARTS.value:
        yield latency.start_table(videos[_SINGLE.value])
    if "growth" in _PARTS.value:
        yield latency.growth_table(videos[_SINGLE.value], Path(_TRUTH.value))
    if "solvers" in _PARTS.value:
        yield solvers.greedy_table()
        yield solvers.cut_table(solvers.real_graphs([videos[name] for name in _SAMPLE.value]))
    if "kernels" in _PARTS.value:
        yield kernels.table()


def main(argv: Sequence[str]) -> None:
    """Prints each table as soon as it is known."""
    logging.set_verbosity(logging.WARNING)
    videos = {v.name: v for v in find_videos([_VIDEOS.value]) if isinstance(v, Source)}
    if argv[1:] or not (_CONFIGS.value and _SAMPLE.value) or set(_PARTS.value) - set(_ALL_PARTS):
        raise app.UsageError(f"give flags only, a config, a sample, and parts among {_ALL_PARTS}")
    if unknown := {*_SAMPLE.value, _SINGLE.value} - videos.keys():
        raise app.UsageError(f"--sample and --single must name videos, unlike {min(unknown)!r}")
    if _TAGGED.value and not _TAGS.value:
        raise app.UsageError("--tagged_configs needs --tags")
    with tempfile.TemporaryDirectory() as scratch:
        for table in _tables(videos, Path(_OUT.value or scratch)):
            print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    app.run(main)
