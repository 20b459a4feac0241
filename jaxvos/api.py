"""The whole job as one call."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any, Literal

from ml_collections import ConfigDict

from jaxvos import configs
from jaxvos.errors import UsageError
from jaxvos.recipes import registry
from jaxvos.recipes.base import Recipe
from jaxvos.results import Results
from jaxvos.runner.collect import in_memory
from jaxvos.runner.folder import claim
from jaxvos.runner.inputs import Classes, PathLike, Sources, assign_tags, gather
from jaxvos.runner.record import environment
from jaxvos.runner.stages import Run


def segment(
    videos: Sources,
    *,
    config: PathLike | ConfigDict = "default",
    recipe: Recipe[Any, Any, Any] | None = None,
    tags: PathLike | Mapping[str, Classes] | None = None,
    classes: Classes | None = None,
    keep: Literal["prominent", "all"] = "prominent",
    out: PathLike | None = None,
    overlays: bool = True,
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
        keep: "prominent" keeps the subjects of each shot, and "all" every object that is
            confidently tracked.
        out: A folder for the command line's files. Without one, the masks stay in memory.
        overlays: Whether `out` gets overlay videos.
        progress: Whether to draw progress bars.

    Returns:
        Each video's objects and masks, by its name. A video that cannot be read is logged and
        listed in `failures`, and the others are finished.

    Raises:
        UsageError: The call is wrong. Nothing has been computed or overwritten.
        WeightsError: A network's weights cannot be had.
    """
    if keep not in ("prominent", "all"):
        raise UsageError(f"keep must be 'prominent' or 'all', not {keep!r}")
    settings = None
    if recipe is None:
        settings = configs.load(config)
        recipe = registry.build(settings)
    collection = gather(videos, out)
    assigned = assign_tags(collection, recipe, tags, classes)

    with contextlib.nullcontext() if out is None else claim(out, overlays=overlays) as folder:
        run = Run(collection, progress=progress)
        with run.timed("load"):
            networks = recipe.prepare() if run.pending else {}

        def record(*, finished: bool) -> dict[str, object]:
            return {
                "finished": finished,
                "config": settings and json.loads(settings.to_json_best_effort()),
                "keep": keep,
                "tags": {name: given for name, given in assigned.items() if given},
                **networks,
                **environment(),
                "seconds": run.results.seconds,
                "videos": list(run.results),
                "failures": run.results.failures,
            }

        if folder:
            folder.write_record(record(finished=False))
        if run.pending:
            consume = folder.write_video if folder else in_memory
            run.through(recipe, consume, tags=assigned, keep_all=keep == "all")
        if folder:
            folder.write_record(record(finished=True))
    return run.results
