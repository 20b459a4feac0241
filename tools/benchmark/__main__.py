"""Times jaxvos beside an earlier release and its peer, and its kernels beside their references.

    python -m tools.benchmark --videos=DAVIS/videos --truth=DAVIS/masks --baseline=CHECKOUT

The peer is slow, so it gets a sample of the videos, and tracks the objects that the first config
chose there. This needs the `benchmark` extra.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import app, flags, logging

from jaxvos.io import FileVideo, find_videos, read_tags
from tools import experiments
from tools.benchmark import commands, footage, pipeline
from tools.benchmark.measure import alone
from tools.benchmark.pipeline import Source

_ALL_PARTS = (
    *("pipeline", "peer", "footage", "commands", "start"),
    *("growth", "host", "networks", "solvers", "kernels"),
)
_PLAN = experiments.load("benchmark")

_VIDEOS = flags.DEFINE_string("videos", None, "A folder of videos.", required=True)
_TRUTH = flags.DEFINE_string("truth", None, "Their true masks.", required=True)
_PARTS = flags.DEFINE_list("parts", ",".join(_ALL_PARTS), "The tables to make.")
_CONFIGS = flags.DEFINE_list("configs", _PLAN.configs, "To run on all videos, without tags.")
_TAGGED = flags.DEFINE_list("tagged_configs", "", "To run on the tagged videos, with their tags.")
_TAGS = flags.DEFINE_string("tags", None, "The tags file for those.")
_SAMPLE = flags.DEFINE_list("sample", _PLAN.sample, "The peer's videos.")
_GRAPHS = flags.DEFINE_list("graphs", _PLAN.graphs, "The videos whose graphs are cut.")
_SIDES = flags.DEFINE_list("peer_sides", _PLAN.peer_sides, "The sides of the peer's input.")
_SINGLE = flags.DEFINE_string(
    "single", _PLAN.single, "The video for start and growth: one subject."
)
_OUT = flags.DEFINE_string("out", None, "A folder in which to keep each run's output.")
_FRAMES = flags.DEFINE_integer("peer_frames", _PLAN.peer_frames, "The peer's, from each video.")
_BASELINE = flags.DEFINE_string("baseline", None, "A checkout of an earlier release, to compare.")
_ROOM = flags.DEFINE_string("room", None, "A fixed camera's video that starts empty, for footage.")


def _pipeline(videos: dict[str, Source], baseline: Path | None, out: Path) -> Iterator[str]:
    tagged = read_tags(_TAGS.value, [*videos]).by_video if _TAGS.value else {}
    runs: list[tuple[str, list[Source], str | None]]
    runs = [(config, [*videos.values()], None) for config in _CONFIGS.value]
    runs += [(config, [videos[name] for name in tagged], _TAGS.value) for config in _TAGGED.value]
    timings = [
        pipeline.time_jaxvos(*run, out / f"{i}-{Path(run[0]).stem}") for i, run in enumerate(runs)
    ]
    rivals = [pipeline.time_jaxvos(*runs[0], out / "baseline", baseline)] if baseline else []
    ours, theirs = ([pipeline.score(t, _TRUTH.value) for t in group] for group in (timings, rivals))
    yield pipeline.table(ours, theirs)
    yield pipeline.stage_table(timings)


def _peer(sample: list[Source], out: Path) -> str:
    """All are scored on the frames that the peer takes."""
    frames, configs = _FRAMES.value, _PLAN.sample_configs.split(",")
    timings = [pipeline.time_jaxvos(name, sample, None, out / f"sample-{name}") for name in configs]
    rivals = [
        alone(pipeline.time_peer, sample, timings[0].out, int(side), frames, out / f"peer-{side}")
        for side in _SIDES.value
    ]
    rows = ([pipeline.score(t, _TRUTH.value, frames) for t in group] for group in (timings, rivals))
    return pipeline.table(*rows)


def _tables(videos: dict[str, Source], out: Path) -> Iterator[str]:
    parts, truth, single = _PARTS.value, Path(_TRUTH.value), videos[_SINGLE.value]
    sample = [videos[name] for name in _SAMPLE.value]
    baseline = Path(_BASELINE.value) if _BASELINE.value else None
    if "pipeline" in parts:
        yield from _pipeline(videos, baseline, out)
    if "peer" in parts:
        yield _peer(sample, out)
    if "footage" in parts and _ROOM.value:
        yield footage.table(sample, FileVideo(_ROOM.value), baseline, out / "footage")
    if "commands" in parts:
        yield commands.table(single, truth)
    # Imported late, since a child's peak memory starts from its parent's.
    from tools.benchmark import host, kernels, latency, networks, solvers

    if "start" in parts:
        yield latency.start_table(single)
    if "growth" in parts:
        yield latency.growth_table(single, truth)
    if "host" in parts:
        *_, once, often = latency.variants(single, truth)
        yield host.table([(single.name, single.path), once, often])
    if "networks" in parts:
        yield networks.table()
    if "solvers" in parts:
        yield solvers.greedy_table()
        yield solvers.cut_table(solvers.real_graphs([videos[name] for name in _GRAPHS.value]))
    if "kernels" in parts:
        yield kernels.table()


def main(argv: Sequence[str]) -> None:
    """Prints each table as soon as it is known."""
    logging.set_verbosity(logging.WARNING)
    videos = {v.name: v for v in find_videos([_VIDEOS.value]) if isinstance(v, Source)}
    if argv[1:] or not (_CONFIGS.value and _SAMPLE.value) or set(_PARTS.value) - set(_ALL_PARTS):
        raise app.UsageError(f"give flags only, a config, a sample, and parts among {_ALL_PARTS}")
    if unknown := {*_SAMPLE.value, *_GRAPHS.value, _SINGLE.value} - videos.keys():
        raise app.UsageError(
            f"--sample, --graphs and --single name videos, unlike {min(unknown)!r}"
        )
    if _TAGGED.value and not _TAGS.value:
        raise app.UsageError("--tagged_configs needs --tags")
    with tempfile.TemporaryDirectory() as scratch:
        for table in _tables(videos, Path(_OUT.value or scratch)):
            print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    app.run(main)
