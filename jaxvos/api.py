"""The whole job as one call, and a way into its stages."""

import contextlib
import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from ml_collections import ConfigDict

from jaxvos import configs
from jaxvos.errors import UsageError
from jaxvos.io.excerpt import Excerpt, Sampling
from jaxvos.recipes import registry
from jaxvos.recipes.base import Clip, Keep, Recipe
from jaxvos.results import Results
from jaxvos.runner.executors import Executor, Local, default_workers
from jaxvos.runner.folder import claim
from jaxvos.runner.frames import Frames
from jaxvos.runner.inputs import PathLike, Source, Sources, check_keep, gather
from jaxvos.runner.memory import Memory
from jaxvos.runner.record import environment, identity
from jaxvos.runner.stages import Run
from jaxvos.runner.tags import Classes, assign_tags, unanswered


def segment(
    videos: Sources,
    *,
    config: PathLike | ConfigDict = "default",
    recipe: Recipe[Any, Any] | None = None,
    tags: PathLike | Mapping[str, Classes] | None = None,
    classes: Classes | None = None,
    keep: Keep = "prominent",
    fps: float | None = None,
    start: float = 0.0,
    end: float | None = None,
    frame_rate: float | None = None,
    out: PathLike | None = None,
    overlays: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Finds the objects that matter in a collection of videos, names them and masks them.

    Args:
        videos: A video file, a folder of frames, a tree of either, or a uint8 RGB array
            `[T, H, W, 3]`; a list of any of these; or arrays by name. An unnamed array is called
            "video", or "video0", "video1" and so on if there are several.
        config: A name in `jaxvos.configs.NAMED`, a config file, or a `ConfigDict`.
        recipe: A recipe that you have made yourself, which then takes the place of `config`.
        tags: A `video,tag` CSV file, or classes by video name. A video that has tags gives only
            objects of those classes.
        classes: Tags for every video.
        keep: "prominent" keeps the subjects of each shot, "all" every object that is confidently
            tracked, and "common" what recurs across the videos.
        fps: The most frames a second to take from each video.
        start: The second at which to begin in each video.
        end: The second before which to stop.
        frame_rate: The frames a second of arrays, folders of frames and raw streams.
        out: A folder for the command line's files. Work that earlier calls have left there is not
            repeated. Without one, the masks stay in memory.
        overlays: Whether `out` gets overlay videos.
        workers: How many videos this machine works on at once. Results do not depend on it. The
            default suits its cores and memory; with your own `recipe`, it is one for each device.
        scheduler: The address of a Dask scheduler, whose workers then do the work on each video.
            They must see `out` and the videos at the same paths.
        progress: Whether to show progress on standard error.

    Returns:
        Each video's objects and masks, by its name. A video that fails is logged and
        listed in `failures`, and the others are finished.

    Raises:
        UsageError: The call is wrong. Nothing has been computed or overwritten.
        WeightsError: A network's weights cannot be had.

    Examples:
        >>> import numpy as np
        >>> results = segment(np.zeros((2, 48, 64, 3), np.uint8), progress=False)
        >>> results["video"].contents, np.shape(results["video"].masks)
        ('nothing', (2, 48, 64))
    """
    if scheduler is not None and (out is None or not scheduler):
        raise UsageError(
            "a scheduler needs an address, and an output folder that its workers share"
        )
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise UsageError(f"workers must be a whole number from 1, not {workers!r}")
    sampling = Sampling(fps, start, end)
    settings = None
    if recipe is None:
        loaded_config = configs.load(config)
        settings = json.loads(loaded_config.to_json_best_effort())
        recipe = registry.build(loaded_config)
        workers = workers or default_workers()
    collection, passed_over, unreadable = gather(videos, out, frame_rate)
    if sampling != Sampling():
        collection = [Excerpt(video, sampling) for video in collection]
    check_keep(keep, recipe, collection)
    assigned = assign_tags(collection, recipe, tags, classes)

    with contextlib.ExitStack() as stack:
        if scheduler:
            from jaxvos.runner import cluster

            client = stack.enter_context(cluster.connect(scheduler))
        folder = None if out is None else stack.enter_context(claim(out, overlays=overlays))
        executor: Executor = Local(recipe, workers)
        if scheduler and folder:
            executor = cluster.Cluster(client, recipe, folder.work)
        run = Run(executor, progress=progress)
        run.open(collection, hashed=folder is not None)
        results = run.results
        results.passed_over.update(passed_over)
        results.unreadable.extend(unreadable)
        if folder:
            names = folder.assign_names(assigned, run.pending, run.sources)
            assigned = {names[name]: given for name, given in assigned.items()}
            run.rename(names)
        destination = folder or Memory()
        has_work = any(name not in destination.edited for name in run.pending)
        loaded = run.load() if has_work else environment()

        def record() -> dict[str, object]:
            return {
                "config": settings,
                "keep": keep,
                **dataclasses.asdict(sampling),
                "frame_rate": frame_rate,
                "overlays": overlays,
                "tags": {name: given for name, given in assigned.items() if given},
                **loaded,
                "seconds": results.seconds,
                "videos": list(results),
                "failures": results.failures,
                "damage": results.damage,
                "edited": results.edited,
                "notices": results.notices,
            }

        if folder:
            folder.begin(record())
        if has_work:
            run.through(
                recipe,
                destination,
                identity=identity(recipe, settings, loaded),
                tags=assigned,
                keep=keep,
            )
        if folder:
            folder.settle(results, run.pending)
        results.warnings.extend(unanswered(assigned, results))
        if folder:
            folder.end(record(), results, assigned)
    return results


def open_clip(video: Source) -> Clip:
    """Opens one video as a recipe's `discover` and `segment` take it.

    Args:
        video: A video file, a folder of frames, or a uint8 RGB array `[T, H, W, 3]`.

    Raises:
        UsageError: That is not one video.
        VideoError: It cannot be read.

    Examples:
        >>> import numpy as np
        >>> clip = open_clip(np.zeros((5, 48, 64, 3), np.uint8))
        >>> clip.size, next(clip.frames([3], (32, 24))).shape
        ((64, 48), (24, 32, 3))
    """
    first, *others = gather(video, None).videos
    if others:
        raise UsageError(f"open_clip takes one video, not {1 + len(others)}")
    return Frames(first)
